//! Finding the trunk: the branch that work is merged into.
//!
//! A remote's trunk is preferred to the local one, which is often behind it: against that, other
//! people's commits would look like part of the branch. Only what git has fetched is read.

use super::Git;
use crate::error::Result;

/// The usual names of a trunk, the likeliest first.
const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// A branch that may be the trunk.
struct TrunkCandidate {
    /// The full name of the ref.
    reference: String,
    /// The short name of the branch that it is, or leads to.
    branch: String,
}

impl Git {
    /// The trunk to compare `branch` with. `None` if there is none but the branch itself.
    pub async fn trunk_for(&self, branch: &str) -> Result<Option<String>> {
        let checked_out;
        let branch = if branch == "HEAD" {
            checked_out = self.checked_out_branch().await?;
            &checked_out
        } else {
            branch
        };
        let tracked_key = format!("branch.{branch}.remote");
        let read_tracked = ["config", &tracked_key];
        let (candidates, tracked) =
            tokio::try_join!(self.trunk_candidates(), self.line_if_any(&read_tracked))?;
        let mut remotes: Vec<&str> = candidates.iter().filter_map(TrunkCandidate::remote).collect();
        remotes.dedup();
        let has_the_branch = |remote: &&str| branch.starts_with(&format!("{remote}/"));
        let own = tracked.as_deref().or_else(|| remotes.iter().copied().find(has_the_branch));
        // Another remote, such as a colleague's or one for deploying, counts only if these have no trunk.
        let mut likely: Vec<&str> = own.into_iter().chain(["origin", "upstream"]).collect();
        likely.retain(|remote| remotes.contains(remote));
        likely.dedup();

        let mut trunks = Vec::new();
        for remote in if likely.is_empty() { remotes } else { likely } {
            trunks.extend(self.trunk_of_remote(remote, branch, &candidates).await);
        }
        trunks.retain(|trunk| *trunk != branch);
        let local = || {
            USUAL_NAMES.iter().find_map(|name| named(&candidates, &format!("refs/heads/{name}")))
        };
        let trunk = self.nearest(branch, trunks).await.or_else(local);
        Ok(trunk.filter(|trunk| *trunk != branch).map(Into::into))
    }

    async fn trunk_candidates(&self) -> Result<Vec<TrunkCandidate>> {
        let format = "--format=%(refname) %(refname:short) %(symref:short)";
        let mut args = vec!["for-each-ref".to_owned(), format.into(), "refs/remotes/*/HEAD".into()];
        for name in USUAL_NAMES {
            args.extend([format!("refs/heads/{name}"), format!("refs/remotes/*/{name}")]);
        }
        let listed = self.run(&args.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        let candidate = |line: &str| {
            let mut names = line.split_whitespace();
            Some(TrunkCandidate { reference: names.next()?.into(), branch: names.last()?.into() })
        };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(candidate).collect())
    }

    /// A remote's `HEAD` names its trunk, but can be missing, or left from before a rename. So
    /// another usual name wins if `branch` was begun from there.
    async fn trunk_of_remote<'a>(
        &self,
        remote: &str,
        branch: &str,
        candidates: &'a [TrunkCandidate],
    ) -> Option<&'a str> {
        let names = ["HEAD"].iter().chain(&USUAL_NAMES);
        let mut existing =
            names.filter_map(|name| named(candidates, &format!("refs/remotes/{remote}/{name}")));
        let mut trunks = vec![existing.next()?];
        for other in existing.collect::<Vec<_>>() {
            if !trunks.contains(&other) && self.commits_added(branch, other).await > 0 {
                trunks.push(other);
            }
        }
        self.nearest(branch, trunks).await
    }

    /// The first of `bases` to which `branch` adds the fewest commits. The trunk of a fork falls
    /// behind the original's, as a local one does.
    async fn nearest<'a>(&self, branch: &str, bases: Vec<&'a str>) -> Option<&'a str> {
        if let [only] = bases[..] {
            return Some(only);
        }
        let mut counted = Vec::new();
        for base in bases {
            counted.push((self.commits_added(branch, base).await, base));
        }
        counted.into_iter().min_by_key(|(count, _)| *count).map(|(_, base)| base)
    }

    /// How many commits `branch` has that `base` lacks, or 0 if git cannot say.
    async fn commits_added(&self, branch: &str, base: &str) -> usize {
        let span = format!("{base}..{branch}");
        let count = self.line(&["rev-list", "--count", "--end-of-options", &span, "--"]).await;
        count.ok().and_then(|count| count.parse().ok()).unwrap_or(0)
    }
}

impl TrunkCandidate {
    fn remote(&self) -> Option<&str> {
        Some(self.reference.strip_prefix("refs/remotes/")?.rsplit_once('/')?.0)
    }
}

fn named<'a>(candidates: &'a [TrunkCandidate], reference: &str) -> Option<&'a str> {
    candidates
        .iter()
        .find(|candidate| candidate.reference == reference)
        .map(|found| found.branch.as_str())
}
