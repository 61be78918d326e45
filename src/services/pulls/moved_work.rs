//! Keeping the review of a working tree when its branch is renamed, or its worktree is moved or removed.

use super::Pulls;
use crate::error::Result;
use crate::git::BranchRename;
use crate::pull::{LocalFacts, LocalRange, RangeHead, Target};

impl Pulls {
    /// Moves to `here` all that was written on this branch under another name, or in a folder that is gone.
    pub(super) async fn take_over_moved_work(
        &self,
        here: &LocalRange,
        facts: &LocalFacts,
        renames: Vec<BranchRename>,
    ) -> Result<()> {
        for rename in renames {
            let old_key = LocalFacts { branch: rename.from.clone(), ..facts.clone() }.rounds_key();
            let stored = self.stored_ranges(&old_key).await?;
            // Once crs has read another branch under the old name, what is stored there is that one's.
            let is_in_use = rename.is_name_taken && self.was_read_after(&stored, rename.at).await?;
            if !stored.is_empty() && !is_in_use {
                let moves = moves_of(stored, |old| on_branch(old, &facts.branch));
                self.store.move_local_work([old_key, facts.rounds_key()], moves).await?;
            }
        }
        let mut homeless = self.stored_ranges(&facts.rounds_key()).await?;
        homeless.retain(|range| !range.dir.exists());
        if !homeless.is_empty() {
            let moves = moves_of(homeless, |old| LocalRange { dir: here.dir.clone(), ..old });
            self.store.move_local_work([facts.rounds_key(), facts.rounds_key()], moves).await?;
        }
        Ok(())
    }

    async fn stored_ranges(&self, rounds_key: &str) -> Result<Vec<LocalRange>> {
        let keys = self.store.targets_with_rounds(rounds_key.into()).await?;
        let range_of = |key: &String| match Target::parse(key, Default::default(), &[]) {
            Ok(Target::Range(range)) => Some(range),
            _ => None,
        };
        Ok(keys.iter().filter_map(range_of).collect())
    }

    async fn was_read_after(&self, ranges: &[LocalRange], second: i64) -> Result<bool> {
        for range in ranges {
            let stored = self.store.pull(&Target::Range(range.clone())).await?;
            if stored.is_some_and(|stored| stored.pull.fetched_at.as_second() > second) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The old and the new key of each range, and of the same with no base, which its marks are kept under.
fn moves_of(
    ranges: Vec<LocalRange>,
    moved: impl Fn(LocalRange) -> LocalRange,
) -> Vec<(String, String)> {
    let key = |range: LocalRange| Target::Range(range).key();
    let with_and_without_base =
        ranges.into_iter().flat_map(|range| [range.clone(), LocalRange { base: None, ..range }]);
    with_and_without_base.map(|old| (key(old.clone()), key(moved(old)))).collect()
}

fn on_branch(range: LocalRange, branch: &str) -> LocalRange {
    let head = match range.head {
        RangeHead::Revision(_) => RangeHead::Revision(branch.into()),
        RangeHead::WorkTree { .. } => RangeHead::WorkTree { branch: Some(branch.into()) },
    };
    LocalRange { head, ..range }
}
