//! Refusing a param that was meant as one of ours.
//!
//! Unknown params are ignored, for the sake of newer clients. But a `Dryrun` that was ignored would
//! publish, and an ignored `DiffId` would have lines counted in another diff.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::text;
use crate::text::WordList;

/// The params that say where a comment goes. One that a method cannot honour must not be ignored.
const PLACE_PARAMS: WordList =
    WordList("Filename Line Side StartLine StartSide Position ReplyToID ThreadID");

/// The params that name the pull request. A name that is only like one of them decides nothing of a write.
const TARGET_PARAMS: WordList = WordList("Target Dir Owner Repo Number");

/// Two names with this many letters in a row in common, such as `Unresolve` and `Resolved`, are related.
const SHARED_LETTERS: usize = 5;

/// A shorter name is one letter away from too many others that a newer client may know.
const SHORTEST_WITH_A_TYPO: usize = 6;

/// How a method treats a param that it does not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnknownParamPolicy {
    /// Any key is passed on, to be checked by the handler.
    AnyKeys,
    /// A slip for any method's param is refused.
    Ordinary,
    /// The params decide what GitHub will get, so one that is only like an own param is refused too.
    ShapesAWrite,
    /// As `ShapesAWrite`, and a `DryRun` that the method does not have is refused.
    WritesToGithub,
}

/// The names that one request's params are checked against.
pub struct KnownParamNames<'a> {
    pub method: &'a str,
    pub unknown_params: UnknownParamPolicy,
    pub own: &'a [String],
    /// Called only for a name that is not in `own`, since it reads every method's schema.
    pub of_any_method: &'a dyn Fn() -> BTreeSet<&'a str>,
}

impl<'a> KnownParamNames<'a> {
    pub fn check(&self, params: &Value) -> Result<()> {
        if self.unknown_params == UnknownParamPolicy::AnyKeys {
            return Ok(());
        }
        if self.unknown_params == UnknownParamPolicy::WritesToGithub
            && params["DryRun"] == true
            && !self.is_own("DryRun")
        {
            let cause = format!("{} has no dry run", self.method);
            return Err(Error::usage(cause, "leave out DryRun to send it, or use PreviewReview"));
        }
        let names = params.as_object().into_iter().flat_map(Map::keys);
        for name in names.filter(|name| !self.is_own(name)) {
            if let Some(hint) = self.objection_to(name) {
                let cause = format!("{} has no param \"{}\"", self.method, text::excerpt(name, 40));
                return Err(Error::usage(cause, hint));
            }
        }
        Ok(())
    }

    fn is_own(&self, name: &str) -> bool {
        self.own.iter().any(|own| own == name)
    }

    /// What to tell a client that sent an unknown param. `None` if the param can be ignored.
    fn objection_to(&self, name: &str) -> Option<String> {
        if let Some(meant) = self.meant_param(name) {
            return Some(format!("spell it {meant}"));
        }
        if self.method == "PostComment" && PLACE_PARAMS.has(name) {
            return Some("use AddComment for a reply or a comment on code".into());
        }
        name.starts_with(char::is_lowercase).then(|| "write it in PascalCase, as in DryRun".into())
    }

    fn meant_param(&self, name: &str) -> Option<&'a str> {
        let all = (self.of_any_method)();
        let is_of_another_method = all.contains(name);
        if self.unknown_params == UnknownParamPolicy::Ordinary {
            return if is_of_another_method { None } else { misspelt_param(name, &all) };
        }
        let mut own = self.own.iter().map(String::as_str).filter(|own| !TARGET_PARAMS.has(own));
        if is_of_another_method {
            return own.find(|own| name.strip_suffix('s') == Some(own));
        }
        misspelt_param(name, &all)
            .or_else(|| overlapping_param(name, &all))
            .or_else(|| own.find(|own| shares_a_stem(name, own)))
    }
}

/// The param that `name` spells, apart from letter case, separators and one slip of the keyboard.
fn misspelt_param<'a>(name: &str, params: &BTreeSet<&'a str>) -> Option<&'a str> {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).take(40).collect();
    let slips = |known: &str| strsim::osa_distance(&letters.to_lowercase(), &known.to_lowercase());
    let nearest = params.iter().copied().min_by_key(|known| slips(known))?;
    let allowed = usize::from(nearest.len() >= SHORTEST_WITH_A_TYPO);
    (slips(nearest) <= allowed).then_some(nearest)
}

/// The param that `name` is the start of, or has within it as `MergeMethod` has `Method`.
fn overlapping_param<'a>(name: &str, params: &BTreeSet<&'a str>) -> Option<&'a str> {
    let overlaps = |known: &&str| {
        name.len() >= 3 && known.starts_with(name) || known.len() >= 4 && name.contains(known)
    };
    params.iter().copied().filter(overlaps).max_by_key(|known| known.len())
}

fn shares_a_stem(name: &str, param: &str) -> bool {
    let name = name.to_lowercase();
    let param = param.to_lowercase();
    let starts = 0..=param.len().saturating_sub(SHARED_LETTERS);
    starts
        .filter_map(|start| param.get(start..start + SHARED_LETTERS))
        .any(|stem| name.contains(stem))
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    fn check(method: &str, params: &Value) -> Result<()> {
        let table = crate::protocol::all_methods();
        table.check_spelling(table.find(method).unwrap(), params)
    }

    #[test]
    fn a_misspelt_param_is_refused_and_a_new_one_is_not() {
        for (name, meant) in [
            ("Dryrun", Some("DryRun")),
            ("DRY_RUN", Some("DryRun")),
            ("DryRnu", Some("DryRun")),
            ("DiffId", Some("DiffID")),
            ("HeadSha", Some("HeadSHA")),
            ("Dry", Some("DryRun")),
            ("IsDryRun", Some("DryRun")),
            ("Colour", None),
            ("Link", None),
        ] {
            let hint = check("PublishReview", &json!({name: true})).err().map(|error| error.hint);
            assert_eq!(hint, meant.map(|meant| format!("spell it {meant}")), "{name}");
        }
        for (method, name) in [
            ("AddComment", "Lines"),
            ("AddComment", "InReplyTo"),
            ("ResolveThread", "Unresolve"),
            ("PostComment", "ReplyToID"),
        ] {
            assert!(check(method, &json!({name: true})).is_err(), "{name}");
        }
        assert!(check("DeleteComment", &json!({"ID": "1", "DiffID": "a"})).is_ok());
        assert!(check("SubmitReview", &json!({"DryRun": true})).is_err());
        assert!(check("PublishReview", &json!({"DryRun": true})).is_ok());
    }
}
