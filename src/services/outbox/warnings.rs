//! What the user should know before they approve or merge.

use super::Outbox;
use super::marks::ViewedProgress;
use crate::error::Result;
use crate::pull::{Ci, Pull, ReviewState, Target};
use crate::text;

const MAX_NAMED: usize = 10;

impl Outbox {
    /// A sentence each for failing checks, others' change requests, and hunks that are not marked.
    pub async fn reasons_not_to_approve(
        &self,
        target: &Target,
        pull: &Pull,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        match &pull.metadata.failing_checks[..] {
            [] if pull.metadata.ci == Ci::Failing => warnings.push("A check fails.".into()),
            [] => {}
            [only] => warnings.push(format!("The check {} fails.", text::excerpt(only, 100))),
            several => {
                warnings.push(format!("{} checks fail: {}.", several.len(), listed(several)))
            }
        }
        let standing = pull.discussion.standing_reviews().into_iter();
        let opposed = standing
            .filter(|review| review.state == ReviewState::ChangesRequested && !review.comment.mine);
        let names: Vec<String> = opposed.map(|review| review.comment.author.to_string()).collect();
        if !names.is_empty() {
            warnings.push(format!("Changes are requested by {}.", listed(&names)));
        }
        let marks = self.store.marks(target).await?;
        let ViewedProgress { viewed, total } = ViewedProgress::new(&pull.diff, &marks);
        if !marks.is_empty() && viewed < total {
            warnings.push(format!(
                "You have not marked {} of {} as reviewed.",
                total - viewed,
                text::count(total, "hunk")
            ));
        }
        Ok(warnings)
    }
}

fn listed(names: &[String]) -> String {
    let shown = names.iter().take(MAX_NAMED).map(|name| text::excerpt(name, 100));
    shown.chain(text::and_more(names.len(), MAX_NAMED)).collect::<Vec<_>>().join(", ")
}
