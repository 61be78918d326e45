//! Keeping the review of a branch when it is renamed, or checked out in another worktree.

use std::collections::HashSet;
use std::sync::Arc;

use super::Pulls;
use crate::error::Result;
use crate::git::Git;
use crate::pull::{LocalFacts, LocalRange, Pull, RangeHead, Target};
use crate::store::{KnownBranchEvents, WorkMove};

impl Pulls {
    /// `target` under the present name of its branch. A review that was open during a rename still
    /// has the old one, and would otherwise be split between the two.
    pub async fn under_its_present_name(self: &Arc<Self>, target: Target) -> Result<Target> {
        let Target::Range(range) = &target else { return Ok(target) };
        let (RangeHead::Revision(branch) | RangeHead::WorkTree { branch: Some(branch) }) =
            &range.head
        else {
            return Ok(target);
        };
        let git = Git::new(&range.dir, &self.env);
        let Some(name) = git.new_name_of(branch).await else { return Ok(target) };
        // A tag, or the branch of a remote, may have the old name too.
        if !range.is_work_tree() && git.commit(branch).await?.is_some() {
            return Ok(target);
        }
        let renamed = Target::Range(on_branch(range.clone(), &name));
        // The first reading under the new name moves what is stored.
        self.snapshot(&renamed).await?;
        Ok(renamed)
    }

    /// Moves what is stored under the former names of the repository's branches to their present ones.
    /// `events` are those of the branch that is being read. All branches are looked at only if one of
    /// those is new, since a name that it has taken may have been another branch's.
    pub(super) async fn follow_renames(
        &self,
        git: &Git,
        facts: &LocalFacts,
        events: Vec<String>,
    ) -> Result<()> {
        let repository = facts.repository.display().to_string();
        let known: KnownBranchEvents = self.store.document(repository.clone()).await?;
        if events.iter().all(|event| known.0.contains(event)) {
            return Ok(());
        }
        let mut renames = git.branch_renames().await;
        renames.retain(|rename| !known.0.contains(&rename.event));
        let stored = ranges_of(self.store.targets_in_repository(repository.clone()).await?);
        let move_of = |from: &str, to: &str| {
            let rounds_key =
                |branch: &str| LocalFacts { branch: branch.into(), ..facts.clone() }.rounds_key();
            let ends = stored
                .iter()
                .map(|range| [from, to].map(|branch| on_branch(range.clone(), branch)));
            WorkMove { rounds: [from, to].map(rounds_key), targets: keys_of(ends) }
        };
        let mut seen = HashSet::new();
        let oldest: Vec<_> =
            renames.iter().rev().filter(|rename| seen.insert(&rename.branch)).collect();
        // Branches may have swapped names, so each goes by way of a name that git does not allow.
        let between = |branch: &str| format!("{branch}~");
        let away = oldest.iter().map(|rename| move_of(&rename.from, &between(&rename.branch)));
        let home = oldest.iter().map(|rename| move_of(&between(&rename.branch), &rename.branch));
        let moves = away.chain(home).collect();
        let new_events = renames.into_iter().map(|rename| rename.event).chain(events).collect();
        self.store.move_renamed_work(repository, known, new_events, moves).await
    }

    /// Moves to `here` what was written on its branch in another folder. Git lets only one worktree
    /// have a branch.
    pub(super) async fn take_over_from_other_worktrees(
        &self,
        here: &LocalRange,
        facts: &LocalFacts,
        known: Option<&Pull>,
    ) -> Result<()> {
        let mut ends = Vec::new();
        for range in ranges_of(self.store.targets_with_rounds(facts.rounds_key()).await?) {
            if range.dir == here.dir || !range.is_work_tree() && range.dir.exists() {
                continue;
            }
            // What was read there before this folder last read the branch has been moved already.
            let read_there = self.store.fetched_at(&Target::Range(range.clone())).await?;
            if known.zip(read_there).is_none_or(|(known, read_there)| known.fetched_at < read_there)
            {
                ends.push([range.clone(), LocalRange { dir: here.dir.clone(), ..range }]);
            }
        }
        if ends.is_empty() {
            return Ok(());
        }
        let rounds = [facts.rounds_key(), facts.rounds_key()];
        self.store.move_local_work(WorkMove { rounds, targets: keys_of(ends.into_iter()) }).await
    }
}

fn ranges_of(keys: Vec<String>) -> Vec<LocalRange> {
    let range_of = |key: String| match Target::parse(&key, Default::default(), &[]) {
        Ok(Target::Range(range)) => Some(range),
        _ => None,
    };
    keys.into_iter().filter_map(range_of).collect()
}

/// The old and the new key of each range, and of the same with no base, which its marks are kept under.
fn keys_of(ends: impl Iterator<Item = [LocalRange; 2]>) -> Vec<(String, String)> {
    let without_base = |range: LocalRange| LocalRange { base: None, ..range };
    let all = ends.flat_map(|ends| [ends.clone(), ends.map(without_base)]);
    let keys: HashSet<_> =
        all.map(|ends| ends.map(|range| Target::Range(range).key()).into()).collect();
    keys.into_iter().collect()
}

fn on_branch(range: LocalRange, branch: &str) -> LocalRange {
    let head = match range.head {
        RangeHead::Revision(_) => RangeHead::Revision(branch.into()),
        RangeHead::WorkTree { .. } => RangeHead::WorkTree { branch: Some(branch.into()) },
    };
    LocalRange { head, ..range }
}
