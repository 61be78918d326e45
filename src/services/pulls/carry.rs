//! Carrying places between a partial diff and the whole one.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;

use super::Pulls;
use crate::blocking::blocking;
use crate::diff::{Anchor, FileDiff, FileWithText, Side};
use crate::error::Result;
use crate::pull::{DiffVersion, Target};

/// Where an anchor is in the other diff. `None` if that does not show its lines, and an error if the
/// files that would tell could not be loaded.
pub type CarriedAnchor = Result<Option<Anchor>>;

impl Pulls {
    /// Where each of the `anchors` of `from` is in `to`, in their order.
    pub async fn carry(
        &self,
        target: &Target,
        anchors: &[Anchor],
        from: &DiffVersion,
        to: &DiffVersion,
    ) -> Vec<CarriedAnchor> {
        let mut carried: Vec<CarriedAnchor> = Vec::new();
        let mut need_texts: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, anchor) in anchors.iter().enumerate() {
            let known = carry_by_diffs_alone(anchor, from, to);
            if known.is_none() {
                need_texts.entry(anchor.path()).or_default().push(index);
            }
            carried.push(Ok(known.flatten()));
        }
        let in_one_file = async |indexes: Vec<usize>| {
            let anchors = indexes.iter().map(|index| anchors[*index].clone()).collect();
            (indexes, self.carry_through_texts(target, anchors, from, to).await)
        };
        for (indexes, found) in join_all(need_texts.into_values().map(in_one_file)).await {
            for (position, index) in indexes.into_iter().enumerate() {
                carried[index] = match &found {
                    Ok(found) => Ok(found.get(position).cloned().flatten()),
                    Err(error) => Err(error.clone()),
                };
            }
        }
        carried
    }

    /// Carries anchors that are all in one file.
    async fn carry_through_texts(
        &self,
        target: &Target,
        anchors: Vec<Anchor>,
        from: &DiffVersion,
        to: &DiffVersion,
    ) -> Result<Vec<Option<Anchor>>> {
        let Some((old, new)) = anchors.first().and_then(|anchor| files_of(anchor, from, to)) else {
            return Ok(Vec::new());
        };
        let (old_text, new_text) = tokio::try_join!(
            self.new_text(target, from, &old.path),
            self.new_text(target, to, &new.path)
        )?;
        let [old, new] = [old.clone(), new.clone()];
        let [old_diff, new_diff] = [Arc::clone(&from.diff), Arc::clone(&to.diff)];
        blocking(move || {
            let other = FileWithText { diff: &new_diff, file: &new, new_text: &new_text };
            FileWithText { diff: &old_diff, file: &old, new_text: &old_text }
                .carry(&anchors, &other)
        })
        .await
    }
}

/// Where an anchor is in `to`, if that can be said without the files' texts. The inner `None` means
/// that it is nowhere.
fn carry_by_diffs_alone(
    anchor: &Anchor,
    from: &DiffVersion,
    to: &DiffVersion,
) -> Option<Option<Anchor>> {
    let Some((old, new)) = files_of(anchor, from, to) else { return Some(None) };
    let Some(span) = old.span_preferring_new_side(anchor) else {
        return Some(to.diff.anchor(&new.path, None).ok());
    };
    let has_same_new_text =
        from.head_sha == to.head_sha && old.path == new.path || old.has_the_result_of(new);
    if has_same_new_text && span.is_all_on(Side::Right) {
        return Some(to.diff.anchor(&new.path, Some(span)).ok());
    }
    let code = from.diff.text(anchor);
    let is_shown = |line: &str| new.hunks().iter().any(|hunk| hunk.text.contains(line.trim()));
    if code.lines().all(is_shown) { None } else { Some(None) }
}

fn files_of<'a>(
    anchor: &Anchor,
    from: &'a DiffVersion,
    to: &'a DiffVersion,
) -> Option<(&'a FileDiff, &'a FileDiff)> {
    let old = from.diff.file_of(anchor)?;
    Some((old, to.diff.counterpart(old, &from.diff)?))
}
