//! Refusing a param that was meant as one of ours.
//!
//! Unknown params are ignored, for the sake of newer clients. But a `Dryrun` that was ignored would
//! publish, and an ignored `DiffId` would have lines counted in another diff.

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::text::{self, WordList};

/// Every param of every method.
const PARAMS: WordList = WordList(
    "Accepted Action Approve Axis Body ByCohort Cursor DiffID Dir DryRun Emoji Event \
    Feature Filename Fingerprint Force From HeadSHA Host ID IgnoreWhitespace IncludeUnconfirmed Items \
    KeepOrphans Keys Line Lines MaxAge Method Number On Owner Plugins Position Preview Previous Reason \
    ReplyToID Repo Resolved Scope Side Since StartLine StartSide Suggestion Target ThreadID Threads To \
    Token View Viewed",
);

/// The params by which any method about a pull request names it.
const TARGET_PARAMS: WordList = WordList("Target Dir Owner Repo Number");

/// The params that say where a comment goes. One that a method cannot honour must not be ignored.
const PLACE_PARAMS: WordList =
    WordList("Filename Line Side StartLine StartSide Position ReplyToID ThreadID");

/// The methods that can write to GitHub and have no dry run, each with its own params.
const WRITES: [(&str, &str); 10] = [
    ("SubmitReview", "Event Body HeadSHA DiffID Preview KeepOrphans"),
    ("MergePR", "HeadSHA Method"),
    ("PostComment", "Body"),
    ("ResolveThread", "ThreadID Resolved"),
    ("SetReaction", "ID Emoji On"),
    ("EditComment", "ID Body Filename Line Side StartLine StartSide DiffID Since Position"),
    ("DeleteComment", "ID"),
    ("SetViewed", "Keys Filename Viewed DiffID"),
    ("RetryOutbox", ""),
    ("CancelOutbox", "ID"),
];

/// The other methods whose params decide what GitHub will get.
const DRAFTS_AND_PUBLICATIONS: [(&str, &str); 2] = [
    ("AddComment", "Body Filename Line Side StartLine StartSide DiffID Since Position ReplyToID"),
    ("PublishReview", "IncludeUnconfirmed Approve DryRun Preview"),
];

/// Two names with this many letters in a row in common, such as `Unresolve` and `Resolved`, are related.
const SHARED_LETTERS: usize = 5;

/// A shorter name is one letter away from too many others that a newer client may know.
const SHORTEST_WITH_A_TYPO: usize = 6;

pub fn check(method: &str, params: &Value) -> Result<()> {
    // Its params are config keys, which are read in any letter case and checked there.
    if method == "UpdateConfig" {
        return Ok(());
    }
    if params["DryRun"] == true && WRITES.iter().any(|(write, _)| *write == method) {
        let cause = format!("{method} has no dry run");
        return Err(Error::usage(cause, "leave out DryRun to send it, or use PreviewReview"));
    }
    let mut names = params.as_object().into_iter().flat_map(Map::keys);
    names.try_for_each(|name| check_name(method, name))
}

fn check_name(method: &str, name: &str) -> Result<()> {
    let mut writes = WRITES.iter().chain(&DRAFTS_AND_PUBLICATIONS);
    let own_params = writes.find(|(write, _)| *write == method).map(|(_, params)| WordList(params));
    if TARGET_PARAMS.has(name) || own_params.unwrap_or(PARAMS).has(name) {
        return Ok(());
    }
    let is_of_another_method = PARAMS.has(name);
    let meant = if is_of_another_method {
        own_params.and_then(|own| own.words().find(|known| name.strip_suffix('s') == Some(known)))
    } else {
        meant_param(name).or_else(|| related_param(name, own_params?))
    };
    let hint = match meant {
        Some(meant) => format!("spell it {meant}"),
        None if method == "PostComment" && PLACE_PARAMS.has(name) => {
            "use AddComment for a reply or a comment on code".into()
        }
        None if name.starts_with(char::is_lowercase) => {
            "write it in PascalCase, as in DryRun".into()
        }
        None => return Ok(()),
    };
    Err(Error::usage(format!("{method} has no param \"{}\"", text::excerpt(name, 40)), hint))
}

/// The param that `name` spells, apart from letter case, separators and one slip of the keyboard.
fn meant_param(name: &str) -> Option<&'static str> {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).take(40).collect();
    let slips = |known: &str| strsim::osa_distance(&letters.to_lowercase(), &known.to_lowercase());
    let nearest = PARAMS.words().min_by_key(|known| slips(known))?;
    let allowed = usize::from(nearest.len() >= SHORTEST_WITH_A_TYPO);
    (slips(nearest) <= allowed).then_some(nearest)
}

/// The param that `name` is the start of, has within it as `MergeMethod` has `Method`, or shares a stem with.
fn related_param(name: &str, own_params: WordList) -> Option<&'static str> {
    let overlaps = |known: &&str| {
        name.len() >= 3 && known.starts_with(name) || known.len() >= 4 && name.contains(known)
    };
    let lower_case = name.to_lowercase();
    let shares_a_stem = |known: &&str| {
        let known = known.to_lowercase();
        let starts = 0..=known.len().saturating_sub(SHARED_LETTERS);
        starts
            .filter_map(|start| known.get(start..start + SHARED_LETTERS))
            .any(|run| lower_case.contains(run))
    };
    let overlapping = PARAMS.words().filter(overlaps).max_by_key(|known| known.len());
    overlapping.or_else(|| own_params.words().find(shares_a_stem))
}

#[cfg(test)]
mod tests {
    use regex::Regex;
    use serde_json::json;

    use super::*;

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

    #[test]
    fn every_param_in_the_manual_is_listed() {
        let pages = [
            include_str!("../../docs/protocol.md"),
            include_str!("../../docs/protocol-reviewing.md"),
            include_str!("../../docs/protocol-deep-review.md"),
        ];
        let row = Regex::new(r"(?m)^\| `[A-Z]\w+` \|([^|]*)\|").unwrap();
        let param = Regex::new(r"`([A-Z][a-z]\w*|ID)`").unwrap();
        let manual = pages.concat();
        let cells = row.captures_iter(&manual).map(|found| found.get(1).unwrap().as_str());
        let named =
            cells.flat_map(|cell| param.captures_iter(cell)).map(|found| found[1].to_owned());
        let unlisted: Vec<String> = named
            .filter(|name| !manual.contains(&format!("\n| `{name}` | ")) && !PARAMS.has(name))
            .collect();
        assert_eq!(unlisted, [""; 0]);
    }
}
