//! Refusing a param that was meant as one of ours.
//!
//! Unknown params are ignored, for the sake of newer clients. But a `Dryrun` that was ignored would
//! publish, and an ignored `DiffId` would have lines counted in another diff.

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::text;

/// Every param of every method.
const PARAMS: &str = "Accepted Action Approve Axis Body ByCohort Cursor DiffID Dir DryRun Emoji Event \
    Feature Filename Fingerprint Force From HeadSHA Host ID IgnoreWhitespace IncludeUnconfirmed Items \
    KeepOrphans Keys Line Lines MaxAge Method Number On Owner Plugins Position Preview Previous Reason \
    ReplyToID Repo Resolved Scope Side Since StartLine StartSide Suggestion Target ThreadID Threads To \
    Token View Viewed";

/// The methods that can write to GitHub and have no dry run.
const WRITES: &str = "SubmitReview MergePR PostComment ResolveThread SetReaction EditComment \
    DeleteComment SetViewed RetryOutbox CancelOutbox";

/// The other methods whose params decide what GitHub will get.
const DRAFTS_AND_PUBLICATIONS: [&str; 2] = ["AddComment", "PublishReview"];

/// A shorter name is one letter away from too many others that a newer client may know.
const SHORTEST_WITH_A_TYPO: usize = 6;

pub fn check(method: &str, params: &Value) -> Result<()> {
    // Its params are config keys, which are read in any letter case and checked there.
    if method == "UpdateConfig" {
        return Ok(());
    }
    if params["DryRun"] == true && WRITES.split(' ').any(|write| write == method) {
        let cause = format!("{method} has no dry run");
        return Err(Error::usage(cause, "leave out DryRun to send it, or use PreviewReview"));
    }
    let mut names = params.as_object().into_iter().flat_map(Map::keys);
    names.try_for_each(|name| check_name(method, name))
}

fn check_name(method: &str, name: &str) -> Result<()> {
    if PARAMS.split(' ').any(|known| known == name) {
        return Ok(());
    }
    let can_write = WRITES.split(' ').chain(DRAFTS_AND_PUBLICATIONS).any(|write| write == method);
    let hint = match meant_param(name).or_else(|| overlapping_param(name).filter(|_| can_write)) {
        Some(meant) => format!("spell it {meant}"),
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
    let nearest = PARAMS.split(' ').min_by_key(|known| slips(known))?;
    let allowed = usize::from(nearest.len() >= SHORTEST_WITH_A_TYPO);
    (slips(nearest) <= allowed).then_some(nearest)
}

/// The param that `name` is the start of, or that is within it, as `Method` is in `MergeMethod`.
fn overlapping_param(name: &str) -> Option<&'static str> {
    let overlaps = |known: &&str| {
        name.len() >= 3 && known.starts_with(name) || known.len() >= 4 && name.contains(known)
    };
    PARAMS.split(' ').filter(overlaps).max_by_key(|known| known.len())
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
            .filter(|name| {
                !manual.contains(&format!("\n| `{name}` | "))
                    && !PARAMS.split(' ').any(|known| known == name)
            })
            .collect();
        assert_eq!(unlisted, [""; 0]);
    }
}
