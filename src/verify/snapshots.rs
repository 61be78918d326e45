//! The images that `SnapshotCommand` makes at a commit.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};

use super::{SandboxedCheckout, counts};
use crate::sandbox::KeptOutput;
use crate::text;

const MIB: u64 = 1024 * 1024;
const MAX_IMAGES: usize = 200;
const MAX_IMAGE_BYTES: u64 = 16 * MIB;
const MAX_BYTES: u64 = 128 * MIB;

/// The command that marks the start of the run. It waits for the file system's coarse clock to move
/// on, so that any write is after the mark.
const MARK: &str =
    r#"touch ../mark; until touch ../now; [ -n "$(find ../now -newer ../mark)" ]; do :; done"#;

/// The command that packs the images written after the mark. It goes by the time of the last
/// change, which `cp -p` and `mv` cannot hide. `find` follows no symlink.
const PACK: &str = "cd work && find . -type f -iname '*.png' -cnewer ../mark -print0 \
    | tar --null --hard-dereference -T - -cf -";

impl SandboxedCheckout {
    /// The PNG files that the command wrote, by path. They are not checked to be images.
    ///
    /// The error is a clause. Too many or too large is an error, never a shorter list.
    pub async fn snapshots(&self, sha: &str) -> Result<BTreeMap<String, Vec<u8>>, String> {
        let _lock = super::checkout::TURN.lock().await;
        let command = self.commands.snapshot.as_deref().ok_or("no SnapshotCommand is set")?;
        let problem = |what: String| format!("at {sha:.7}, SnapshotCommand {what}");
        let other = self.other_copy(sha).await?;
        let file = self.scratch_file().map_err(|why| problem(format!("has no room ({why})")))?;
        let keep = KeptOutput { command: PACK, into: &file, max_bytes: MAX_BYTES };
        let copy = other.as_ref().unwrap_or(&self.head);
        let command = format!("{MARK}\n{command}");
        let ran = self.run(copy, None, &command, Some(keep)).await;
        let ran = ran.map_err(|stop| problem(stop.to_string()))?;
        if ran.code != 0 {
            return Err(problem(format!("failed ({})", counts::complaint(&ran.output, ran.code))));
        }
        if !ran.is_kept {
            return Err(problem(format!(
                "wrote images that are unreadable or over {} MiB in all",
                MAX_BYTES / MIB
            )));
        }
        unpack(file).map_err(problem)
    }
}

fn unpack(mut file: File) -> Result<BTreeMap<String, Vec<u8>>, String> {
    let unreadable = |why: std::io::Error| format!("wrote images that cannot be read ({why})");
    file.rewind().map_err(unreadable)?;
    let mut archive = tar::Archive::new(BufReader::new(file));
    let mut images = BTreeMap::new();
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_file = entry.header().entry_type().is_file();
        let path = if is_file { text::inside_repository(&name) } else { None };
        let path = path.ok_or_else(|| {
            format!("wrote an image with the odd name {}", text::excerpt(&name, 120))
        })?;
        if entry.size() > MAX_IMAGE_BYTES {
            return Err(format!("wrote {path}, which is over {} MiB", MAX_IMAGE_BYTES / MIB));
        }
        if images.len() == MAX_IMAGES {
            return Err(format!("wrote over {MAX_IMAGES} images"));
        }
        let mut image = Vec::new();
        entry.read_to_end(&mut image).map_err(unreadable)?;
        images.insert(path.to_owned(), image);
    }
    Ok(images)
}
