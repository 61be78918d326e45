//! Finding where drafts are in a diff, at a cost of the drafts plus the diff and not their product.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::Drafts;
use crate::diff::{Anchor, AnchorFollower, Diff, FileDiff, FileStatus, FollowedAnchor, Side};
use crate::error::Result;
use crate::pull::draft::has_suggestion;
use crate::pull::{DiffVersion, Discussion, Draft, DraftAnchor, DraftSubject, Target, Thread};
use crate::store::DiffQuery;

/// A draft that has yet to be found: its position among the drafts, and where it last was.
type UnlocatedDraft<'a> = (usize, &'a DraftAnchor);

/// Where a draft is in one diff.
#[derive(Debug, Clone)]
pub enum DraftLocation<'a> {
    At(Anchor),
    /// With its thread, unless the threads could not be loaded.
    Reply(Option<&'a Thread>),
    Orphaned,
}

impl Drafts {
    /// One place for each draft, in their order.
    pub async fn locate<'a>(
        &self,
        target: &Target,
        drafts: &[Draft],
        reading: &DiffVersion,
        discussion: &'a Discussion,
    ) -> Result<Vec<DraftLocation<'a>>> {
        let mut places = Vec::new();
        let mut by_diff: HashMap<&str, Vec<UnlocatedDraft<'_>>> = HashMap::new();
        for (position, draft) in drafts.iter().enumerate() {
            let known = known_place(draft, reading, discussion);
            if let (None, Some(spot)) = (&known, draft.subject.latest_anchor()) {
                by_diff.entry(&spot.diff_id).or_default().push((position, spot));
            }
            places.push(known.unwrap_or(DraftLocation::Orphaned));
        }
        for (diff_id, unfound) in by_diff {
            let earlier = self.store.diff(diff_id.into()).await?;
            let searches = by_file(&earlier, unfound).into_iter().filter_map(|(old, unfound)| {
                let new = earlier.successor(old, &reading.diff)?;
                Some(self.find_in_file(target, reading, [old, new], unfound))
            });
            for (position, found) in
                join_all(searches.collect::<Vec<_>>()).await.into_iter().flatten()
            {
                // Applying a suggestion would undo the new indentation.
                let still_fits = found.is_verbatim || !has_suggestion(&drafts[position].body);
                if still_fits && reading.diff.shows(&found.anchor) {
                    places[position] = DraftLocation::At(found.anchor);
                }
            }
        }
        Ok(places)
    }

    /// Follows the drafts of one file. A twin, or the name of the function that a line is in, can be
    /// anywhere in the file, so none moves on the word of two diffs that leave lines out.
    async fn find_in_file(
        &self,
        target: &Target,
        reading: &DiffVersion,
        [old, new]: [&FileDiff; 2],
        unfound: Vec<UnlocatedDraft<'_>>,
    ) -> Vec<(usize, FollowedAnchor)> {
        let mut follower = AnchorFollower::new(old, new);
        let (unsettled, settled): (Vec<_>, Vec<_>) =
            unfound.into_iter().partition(|(_, spot)| follower.needs_whole_context(&spot.anchor));
        let mut found = follow_all(&mut follower, &settled);
        if let Some((_, spot)) = unsettled.first()
            && let Some([old, new]) = self.whole_versions(target, reading, [old, new], spot).await
        {
            found.extend(follow_all(&mut AnchorFollower::of_whole_files(&old, &new), &unsettled));
        }
        found
    }

    /// Both versions of a file with all their lines. `None` if one cannot be had now.
    async fn whole_versions(
        &self,
        target: &Target,
        reading: &DiffVersion,
        [old, new]: [&FileDiff; 2],
        spot: &DraftAnchor,
    ) -> Option<[FileDiff; 2]> {
        let new_text = self.text_at(target, &reading.head_sha, new).await?;
        let old = if old.has_the_base_of(new) {
            old.with_whole_context(Side::Left, &new.base_text(&new_text)?)?
        } else {
            let old_text = self.text_at(target, &self.head_of(target, spot).await?, old).await?;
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

    async fn head_of(&self, target: &Target, spot: &DraftAnchor) -> Option<String> {
        if spot.head_sha.is_some() {
            return spot.head_sha.clone();
        }
        let which = DiffQuery { diff_id: Some(spot.diff_id.clone()), ..DiffQuery::default() };
        Some(self.store.seen_diff(target, which).await.ok()??.head_sha)
    }
}

fn by_file<'d, 's>(
    diff: &'d Diff,
    unfound: Vec<UnlocatedDraft<'s>>,
) -> Vec<(&'d FileDiff, Vec<UnlocatedDraft<'s>>)> {
    let mut groups = HashMap::new();
    for (position, spot) in unfound {
        let Some(file) = diff.file_of(&spot.anchor) else { continue };
        let key = (&file.path, file.status == FileStatus::Deleted);
        groups.entry(key).or_insert((file, Vec::new())).1.push((position, spot));
    }
    groups.into_values().collect()
}

fn follow_all(
    follower: &mut AnchorFollower<'_>,
    unfound: &[UnlocatedDraft<'_>],
) -> Vec<(usize, FollowedAnchor)> {
    let follow =
        |(position, spot): &UnlocatedDraft<'_>| Some((*position, follower.follow(&spot.anchor)?));
    unfound.iter().filter_map(follow).collect()
}

/// The place of a reply, or of a draft that has been in this diff before.
fn known_place<'a>(
    draft: &Draft,
    reading: &DiffVersion,
    discussion: &'a Discussion,
) -> Option<DraftLocation<'a>> {
    match &draft.subject {
        DraftSubject::Thread { id, .. } => Some(match discussion.thread(id) {
            None if discussion.threads.gap().is_none() => DraftLocation::Orphaned,
            thread => DraftLocation::Reply(thread),
        }),
        DraftSubject::Code { spots, .. } => {
            let spot = spots.iter().find(|spot| spot.diff_id == reading.diff_id)?;
            Some(DraftLocation::At(spot.anchor.clone()))
        }
    }
}
