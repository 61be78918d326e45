//! The images in other people's text and in a diff, as files that are safe for a client to draw.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{ImageError, ImageReader, Limits};
use schemars::JsonSchema;
use serde::Serialize;

use super::base::ServiceBase;
use super::pulls::{Pulls, require_github_pull};
use super::remotes::Remotes;
use super::worktrees::Worktrees;
use crate::blocking::blocking;
use crate::diff::Side;
use crate::error::{Error, Result};
use crate::git::{PathContent, UserClone};
use crate::home::HomeFolder;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::pull::{DiffVersion, Target};
use crate::text;

/// The most memory that an image may take once it is unpacked: about 30 million pixels.
const MAX_UNPACKED_BYTES: u64 = 128 * 1024 * 1024;

/// Fetches the images that a pull request's own server holds, and reads those that it changes.
pub struct PullImages {
    home: HomeFolder,
    remotes: Arc<Remotes>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    /// One image of a pull request at a time, which bounds the memory that a page of them takes.
    turns: KeyedSemaphore<Target>,
}

/// An image on this machine.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ImageFile {
    /// The file, which is a whole PNG, JPEG, GIF or WebP.
    path: PathBuf,
    /// The width in pixels.
    width: u32,
    /// The height in pixels.
    height: u32,
}

impl PullImages {
    pub fn new(
        base: &ServiceBase,
        remotes: &Arc<Remotes>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
    ) -> Arc<Self> {
        Arc::new(Self {
            home: base.home.clone(),
            remotes: Arc::clone(remotes),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            turns: KeyedSemaphore::default(),
        })
    }

    pub async fn get(&self, target: &Target, address: &str) -> Result<ImageFile> {
        let repo = &require_github_pull(target)?.repo;
        let url = repo.host.own_image(address).ok_or_else(|| {
            let cause = format!("{} does not hold that image, and fetching it would tell its server that you are reading", repo.host.name());
            Error::usage(cause, "open it in the browser if you want to")
        })?;
        let path = self.cached_path(url.as_str());
        // An upload never changes, but a file on a branch does.
        let is_upload = !url.as_str().contains("/raw") && !url.path().contains("/blob/");
        if is_upload && let Some(known) = stored_image(&path) {
            return Ok(known);
        }
        let _turn = self.turns.take(target.clone()).await;
        let bytes = self.remotes.for_host(&repo.host)?.image(repo, url).await?;
        blocking(move || check_and_store(path, &bytes)).await?
    }

    /// The file at `path` as it is on one side of `shown`.
    pub async fn of_changed_file(
        &self,
        target: &Target,
        shown: &DiffVersion,
        path: &str,
        side: Side,
        is_since: bool,
    ) -> Result<ImageFile> {
        let absent = || {
            Error::usage(
                format!("{path} is not on that side of the diff"),
                "choose a changed image",
            )
        };
        let snapshot = self.pulls.snapshot(target).await?;
        let since = match is_since {
            true => Some(self.pulls.changes_since_review(target, &snapshot, shown).await?),
            false => None,
        };
        let (diff, base) = match &since {
            Some(since) => (&since.diff, &since.baseline.sha),
            None => (&*shown.diff, &shown.base_sha),
        };
        let (_, file) = diff.files_at(path).next().ok_or_else(absent)?;
        let name = [&target.key(), base, &shown.head_sha, &format!("{side:?} {path}")];
        let cached = self.cached_path(&name.map(String::as_str).join(" "));
        if let Some(known) = stored_image(&cached) {
            return Ok(known);
        }
        let _turn = self.turns.take(target.clone()).await;
        let git = self.worktrees.repository_for_review(target, &snapshot.pull.metadata).await?;
        let (commit, path) = match side {
            Side::Right => (shown.head_sha.clone(), path),
            Side::Left if is_since || shown.is_partial() => (base.clone(), file.base_path()),
            Side::Left => {
                (git.merge_base(&shown.base_sha, &shown.head_sha).await?, file.base_path())
            }
        };
        let PathContent::File(bytes) = UserClone::from(git).read(&commit, path).await? else {
            return Err(absent());
        };
        blocking(move || check_and_store(cached, &bytes)).await?
    }

    fn cached_path(&self, name: &str) -> PathBuf {
        self.home.caches().join("images").join(text::digest(name, 32))
    }
}

fn check_and_store(path: PathBuf, bytes: &[u8]) -> Result<ImageFile> {
    let (width, height) = checked_size(bytes)?;
    write_whole(&path, bytes).map_err(|why| Error::file(&path, why))?;
    Ok(ImageFile { path, width, height })
}

fn stored_image(path: &Path) -> Option<ImageFile> {
    let (width, height) =
        ImageReader::open(path).ok()?.with_guessed_format().ok()?.into_dimensions().ok()?;
    Some(ImageFile { path: path.into(), width, height })
}

/// The width and height of an image, once it has unpacked without a fault.
fn checked_size(bytes: &[u8]) -> Result<(u32, u32)> {
    let mut reader =
        ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(Error::internal)?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_UNPACKED_BYTES);
    reader.limits(limits);
    let cause = match reader.decode() {
        Ok(image) => return Ok((image.width(), image.height())),
        // An SVG can load other files, and can take any time to draw.
        Err(ImageError::Unsupported(_)) => {
            "It is not a PNG, JPEG, GIF or WebP, but something else such as an SVG or a video"
        }
        Err(ImageError::Limits(_)) => "The image has too many pixels to show",
        Err(_) => "The image is broken",
    };
    Err(Error::usage(cause, "open it in the browser"))
}

/// Writes the file so that no reader finds a part of it.
fn write_whole(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|refused| refused.error)
}
