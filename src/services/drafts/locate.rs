//! Finding where drafts are in a diff. Drafts are grouped by file, so that the time grows with the
//! number of drafts plus the size of the diff, and not with their product.

use std::cell::LazyCell;
use std::collections::HashMap;

use futures_util::future::join_all;

use super::Drafts;
use crate::diff::{Anchor, AnchorFollower, Diff, FileDiff, FileStatus, FollowedAnchor, Side};
use crate::error::Result;
use crate::pull::draft::has_suggestion;
use crate::pull::{DiffVersion, Discussion, Draft, DraftAnchor, DraftSubject, Target, Thread};
use crate::store::DiffQuery;

/// A draft that has yet to be located: its index among the drafts, and its latest anchor.
type UnlocatedDraft<'a> = (usize, &'a DraftAnchor);

/// Where a draft is in one diff.
#[derive(Debug, Clone)]
pub enum DraftLocation<'a> {
    At(Anchor),
    /// The draft is a reply in this thread. `None` if the threads could not be loaded.
    Reply(Option<&'a Thread>),
    /// The draft's code or thread is gone, or its place is ambiguous.
    Orphaned,
    /// The draft has its place in the whole diff, and this partial one does not show it.
    Elsewhere,
}

impl Drafts {
    /// The location of each draft in `version`, in the order of `drafts`.
    pub async fn locate<'a>(
        &self,
        target: &Target,
        drafts: &[Draft],
        version: &DiffVersion,
        discussion: &'a Discussion,
    ) -> Result<Vec<DraftLocation<'a>>> {
        let mut locations = Vec::new();
        let mut by_diff: HashMap<&str, Vec<UnlocatedDraft<'_>>> = HashMap::new();
        for (position, draft) in drafts.iter().enumerate() {
            let known = known_location(draft, version, discussion);
            if let (None, Some(draft_anchor)) = (&known, draft.subject.latest_anchor()) {
                by_diff.entry(&draft_anchor.diff_id).or_default().push((position, draft_anchor));
            }
            locations.push(known.unwrap_or(DraftLocation::Orphaned));
        }
        for (diff_id, unlocated) in by_diff {
            let earlier = self.store.diff(diff_id.into()).await?;
            let searches =
                group_by_file(&earlier, unlocated).into_iter().filter_map(|(old, unlocated)| {
                    let new = earlier.successor(old, &version.diff)?;
                    Some(self.find_in_file(target, version, [old, new], unlocated))
                });
            let found_by_file = join_all(searches.collect::<Vec<_>>()).await;
            let added_before = LazyCell::new(|| earlier.files_adding_each_line());
            let added_now = LazyCell::new(|| version.diff.files_adding_each_line());
            let is_new_in_some_file = |line: &str| {
                let had_it =
                    |path| added_before.get(line).is_some_and(|paths| paths.contains(path));
                added_now.get(line).is_some_and(|paths| !paths.iter().all(had_it))
            };
            for (position, found) in found_by_file.into_iter().flatten() {
                if found.lost_heading.as_deref().is_some_and(is_new_in_some_file) {
                    continue;
                }
                // Code that was seen to go has not been edited, so what differs from it is other code.
                let is_as_it_was = found.lost_heading.is_none() && found.keeps_its_paragraph;
                if drafts[position].subject.was_orphaned() && !is_as_it_was {
                    continue;
                }
                // Applying a suggestion would undo the new indentation.
                let still_fits = found.is_verbatim || !has_suggestion(&drafts[position].body);
                if still_fits && (target.is_local() || version.diff.shows(&found.anchor)) {
                    locations[position] = DraftLocation::At(found.anchor);
                }
            }
        }
        Ok(locations)
    }

    /// Follows the drafts of one file from `old` to `new`. Identical code, or the name of the
    /// function that a line is in, can be in lines that the diffs leave out. A draft that depends
    /// on those is followed in the whole files, and is not found if they cannot be loaded.
    async fn find_in_file(
        &self,
        target: &Target,
        version: &DiffVersion,
        [old, new]: [&FileDiff; 2],
        unlocated: Vec<UnlocatedDraft<'_>>,
    ) -> Vec<(usize, FollowedAnchor)> {
        let mut follower = AnchorFollower::new(old, new);
        // A draft on local work may be, or come to be, on a line outside the hunks.
        let may_be_outside = |anchor: &Anchor| {
            target.is_local() && !(old.is_whole() && new.is_whole()) && anchor.span().is_some()
        };
        let (need_whole_file, need_only_diff): (Vec<_>, Vec<_>) =
            unlocated.into_iter().partition(|(_, DraftAnchor { anchor, .. })| {
                may_be_outside(anchor) || follower.needs_whole_context(anchor)
            });
        let mut found = follow_all(&mut follower, &need_only_diff);
        if let Some((_, draft_anchor)) = need_whole_file.first()
            && let Some([old, new]) =
                self.whole_file_diffs(target, version, [old, new], draft_anchor).await
        {
            found.extend(follow_all(
                &mut AnchorFollower::of_whole_files(&old, &new),
                &need_whole_file,
            ));
        }
        found
    }

    /// Both diffs of a file, with all its lines as context. `None` if either cannot be loaded now.
    async fn whole_file_diffs(
        &self,
        target: &Target,
        version: &DiffVersion,
        [old, new]: [&FileDiff; 2],
        draft_anchor: &DraftAnchor,
    ) -> Option<[FileDiff; 2]> {
        let new_text = self.text_at(target, &version.head_sha, new).await?;
        let old = if old.has_the_base_of(new) {
            old.with_whole_context(Side::Left, &new.base_text(&new_text)?)?
        } else {
            let old_text =
                self.text_at(target, &self.head_sha_of(target, draft_anchor).await?, old).await?;
            old.with_whole_context(Side::Right, &old_text)?
        };
        Some([old, new.with_whole_context(Side::Right, &new_text)?])
    }

    async fn text_at(&self, target: &Target, head: &str, file: &FileDiff) -> Option<String> {
        if let Some(text) = file.whole_text(Side::Right) {
            return Some(text);
        }
        let text = self.pulls.head_text(target, head, &file.path).await;
        text.inspect_err(|error| tracing::info!("Drafts on {} cannot move yet: {error}", file.path))
            .ok()?
    }

    async fn head_sha_of(&self, target: &Target, draft_anchor: &DraftAnchor) -> Option<String> {
        if draft_anchor.head_sha.is_some() {
            return draft_anchor.head_sha.clone();
        }
        let query =
            DiffQuery { diff_id: Some(draft_anchor.diff_id.clone()), ..DiffQuery::default() };
        Some(self.store.seen_diff(target, query).await.ok()??.head_sha)
    }
}

fn group_by_file<'d, 's>(
    diff: &'d Diff,
    unlocated: Vec<UnlocatedDraft<'s>>,
) -> Vec<(&'d FileDiff, Vec<UnlocatedDraft<'s>>)> {
    let mut groups = HashMap::new();
    for (position, draft_anchor) in unlocated {
        let path = draft_anchor.anchor.path();
        let outside_the_hunks = || diff.file_now_at(path);
        let Some(file) = diff.file_of(&draft_anchor.anchor).or_else(outside_the_hunks) else {
            continue;
        };
        let key = (&file.path, file.status == FileStatus::Deleted);
        groups.entry(key).or_insert((file, Vec::new())).1.push((position, draft_anchor));
    }
    groups.into_values().collect()
}

fn follow_all(
    follower: &mut AnchorFollower<'_>,
    unlocated: &[UnlocatedDraft<'_>],
) -> Vec<(usize, FollowedAnchor)> {
    let follow = |(position, draft_anchor): &UnlocatedDraft<'_>| {
        Some((*position, follower.follow(&draft_anchor.anchor)?))
    };
    unlocated.iter().filter_map(follow).collect()
}

/// The location of a draft that needs no search: a reply, or a draft that has been in this diff
/// before.
fn known_location<'a>(
    draft: &Draft,
    version: &DiffVersion,
    discussion: &'a Discussion,
) -> Option<DraftLocation<'a>> {
    match &draft.subject {
        DraftSubject::Thread { id, .. } => Some(match discussion.thread(id) {
            None if discussion.threads.gap().is_none() => DraftLocation::Orphaned,
            thread => DraftLocation::Reply(thread),
        }),
        DraftSubject::Code { spots, .. } => {
            let draft_anchor =
                spots.iter().find(|draft_anchor| draft_anchor.diff_id == version.diff_id)?;
            Some(DraftLocation::At(draft_anchor.anchor.clone()))
        }
    }
}
