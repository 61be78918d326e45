//! Keeping the review of a working tree when its branch is renamed.

use super::Pulls;
use crate::error::Result;
use crate::git::Git;
use crate::pull::{LocalFacts, LocalRange, RangeHead, Target};

impl Pulls {
    /// Moves all that was written on the branch under its earlier names to the name in `facts`.
    pub(super) async fn take_over_from_former_names(
        &self,
        git: &Git,
        range: &LocalRange,
        facts: &LocalFacts,
    ) -> Result<()> {
        for former in git.former_names_of(&facts.branch).await {
            let old_key = LocalFacts { branch: former.clone(), ..facts.clone() }.rounds_key();
            let stored = self.store.targets_with_rounds(old_key.clone()).await?;
            let ranges =
                stored.iter().filter_map(|key| match Target::parse(key, range.dir.clone(), &[]) {
                    Ok(Target::Range(old)) => Some(old),
                    _ => None,
                });
            // Marks are kept under the target with no base, which may never have been opened.
            let head = RangeHead::WorkTree { branch: Some(former.clone()) };
            let with_no_base = LocalRange { dir: range.dir.clone(), base: None, head };
            let key = |range: LocalRange| Target::Range(range).key();
            let renamed = ranges
                .chain([with_no_base])
                .map(|old| (key(old.clone()), key(on_branch(old, &facts.branch))))
                .collect();
            self.store.rename_branch([old_key, facts.rounds_key()], renamed).await?;
        }
        Ok(())
    }
}

fn on_branch(range: LocalRange, branch: &str) -> LocalRange {
    let head = match range.head {
        RangeHead::Revision(_) => RangeHead::Revision(branch.into()),
        RangeHead::WorkTree { .. } => RangeHead::WorkTree { branch: Some(branch.into()) },
    };
    LocalRange { head, ..range }
}
