//! `visual`: image snapshots at the base and the head, compared by pixel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::CommitPair;
use crate::blocking::blocking;
use crate::deep_review::pipeline::context::ReviewInputs;
use crate::deep_review::pipeline::fixes::LazySandbox;
use crate::deep_review::types::axes::AxisResult;
use crate::diff::FileDiff;
use crate::features::report::{ImagePaths, tally};
use crate::pull::Pull;
use crate::text::{WordList, similarity};
use crate::verify::AxisGrade;
use crate::{image_diff, text};

const MAX_IMAGE_BYTES: usize = 20 * 1024 * 1024;
const IMAGES_COMPARED: usize = 200;
const IMAGES_KEPT: usize = 20;

/// A logo that changes is no regression, so an image counts only if its path has one of these.
const SNAPSHOT_WORDS: WordList = WordList(
    "snapshot snapshots snap snaps screenshot screenshots golden goldens baseline baselines visual",
);

/// By path, what is there at the base and at the head. An error is an image that cannot be read.
type SnapshotPairs = BTreeMap<String, [Option<Result<Vec<u8>, String>>; 2]>;

#[derive(Default)]
struct SnapshotResults {
    changed: Vec<String>,
    images: Vec<ImagePaths>,
    unreadable: Vec<String>,
    added_or_removed: Vec<String>,
    same: usize,
}

pub async fn check(
    pull: &Pull,
    inputs: &ReviewInputs,
    commits: &Result<CommitPair<'_>, String>,
    sandbox: &LazySandbox<'_>,
) -> Result<Option<AxisResult>, String> {
    let files: Vec<&FileDiff> = pull
        .diff
        .files
        .iter()
        .filter(|file| is_snapshot(&file.path) || is_snapshot(file.base_path()))
        .collect();
    if files.is_empty() && inputs.sandbox_policy.commands.snapshot.is_none() {
        return Ok(None);
    }
    let commits = commits.as_ref()?;
    let mut results = SnapshotResults::default();
    let folder = inputs.cache.join("images");
    // One pair at a time, since each may be large.
    for file in files.iter().take(IMAGES_COMPARED) {
        let pair = [
            committed(commits, &commits.base, file.base_path()).await,
            committed(commits, commits.head, &file.path).await,
        ];
        results =
            results.with(SnapshotPairs::from([(file.path.clone(), pair)]), folder.clone()).await?;
    }
    if files.len() > IMAGES_COMPARED {
        results.unreadable.push(format!("Only the first {IMAGES_COMPARED} images were compared"));
    }
    if inputs.sandbox_policy.commands.snapshot.is_some() {
        match rendered(inputs, commits, sandbox).await {
            Ok(pairs) => results = results.with(pairs, folder).await?,
            Err(why) => results.unreadable.push(why),
        }
    }
    Ok(Some(results.grade()))
}

fn is_snapshot(path: &str) -> bool {
    let words = similarity::parts(path);
    words.last().is_some_and(|ending| ["png", "jpg", "jpeg"].contains(&ending.as_str()))
        && words.iter().any(|word| SNAPSHOT_WORDS.has(word))
}

async fn committed(
    commits: &CommitPair<'_>,
    sha: &str,
    path: &str,
) -> Option<Result<Vec<u8>, String>> {
    let read = commits
        .git
        .file(sha, path, MAX_IMAGE_BYTES)
        .await
        .map_err(|error| error.cause)
        .transpose()?;
    Some(read.and_then(|bytes| bytes.ok_or_else(|| "it is larger than 20 MiB".into())))
}

async fn rendered(
    inputs: &ReviewInputs,
    commits: &CommitPair<'_>,
    sandbox: &LazySandbox<'_>,
) -> Result<SnapshotPairs, String> {
    inputs.sandbox_policy.may_measure()?;
    let checkout = sandbox.checkout().await?;
    let mut pairs = SnapshotPairs::new();
    for (side, sha) in [commits.base.as_str(), commits.head].into_iter().enumerate() {
        for (path, bytes) in checkout.snapshots(sha).await? {
            pairs.entry(path).or_default()[side] = Some(Ok(bytes));
        }
    }
    if pairs.is_empty() { Err("SnapshotCommand wrote no PNG file".into()) } else { Ok(pairs) }
}

impl SnapshotResults {
    async fn with(mut self, pairs: SnapshotPairs, folder: PathBuf) -> Result<Self, String> {
        let compare = move || {
            for (path, pair) in pairs {
                if let Err(why) = self.add(&path, pair, &folder) {
                    self.unreadable.push(format!("{path}: {why}"));
                }
            }
            self
        };
        blocking(compare).await.map_err(|why| why.to_string())
    }

    fn add(
        &mut self,
        path: &str,
        [before, after]: [Option<Result<Vec<u8>, String>>; 2],
        folder: &Path,
    ) -> Result<(), String> {
        let (before, after) = match (before.transpose()?, after.transpose()?) {
            (Some(before), Some(after)) => (before, after),
            (_, Some(new)) => {
                // This fails if the new image cannot be read.
                image_diff::compare(&new, &new)?;
                self.added_or_removed.push(format!("{path} is new"));
                return Ok(());
            }
            (_, None) => {
                self.added_or_removed.push(format!("{path} is gone"));
                return Ok(());
            }
        };
        let difference = image_diff::compare(&before, &after)?;
        if difference.changed == 0 && !difference.resized {
            self.same += 1;
            return Ok(());
        }
        let resized = if difference.resized { ", and its size" } else { "" };
        let detail = format!(
            "{} of {} changed{resized}",
            difference.changed,
            text::count(difference.total as usize, "pixel")
        );
        self.changed.push(format!("{path}: {detail}"));
        if self.images.len() < IMAGES_KEPT
            && let [Some(before), Some(after), Some(difference)] =
                [&before, &after, &difference.image].map(|bytes| save_image(bytes, folder))
        {
            self.images.push(ImagePaths { path: path.into(), detail, before, after, difference });
        }
        Ok(())
    }

    fn grade(self) -> AxisResult {
        let verdict = match (self.changed.len(), self.unreadable.len(), self.added_or_removed.len())
        {
            (1.., ..) => AxisGrade::Fail,
            (0, 1.., 0) if self.same == 0 => AxisGrade::Unavailable,
            (0, 1.., _) => AxisGrade::Partial,
            (0, 0, 1..) => AxisGrade::Warn,
            (0, 0, 0) => AxisGrade::Pass,
        };
        let counts = [
            (self.changed.len(), "changed"),
            (self.unreadable.len(), "not compared"),
            (self.added_or_removed.len(), "new or gone"),
            (self.same, "the same"),
        ];
        let items = [self.changed, self.unreadable, self.added_or_removed].concat();
        AxisResult {
            images: self.images,
            ..AxisResult::new(verdict, format!("Images: {}.", tally(&counts)), items)
        }
    }
}

/// Saves an image under a digest of its content, so that no text of the pull request becomes a
/// path.
fn save_image(image: &[u8], folder: &Path) -> Option<PathBuf> {
    let ending = if image.starts_with(b"\x89PNG") { "png" } else { "jpg" };
    let file = folder.join(format!("{}.{ending}", text::digest(image, 24)));
    std::fs::create_dir_all(folder).ok()?;
    std::fs::write(&file, image).ok()?;
    Some(file)
}
