//! A file of the user's, read and rewritten as bytes, so that all but the edited lines stay as they are.

use std::fs::{self, Permissions};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::diff::decode_text;
use crate::error::{Error, Result};
use crate::services::pulls::files::MAX_FILE_BYTES;
use crate::text;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A plain file inside a checkout, as it was when it was read.
pub struct OwnFile {
    pub location: PathBuf,
    bytes: Vec<u8>,
    permissions: Permissions,
}

impl OwnFile {
    /// Reads `path` below `root`. No link is followed on the way, since it could lead anywhere.
    pub fn read(root: &Path, path: &str) -> Result<Self> {
        let location = root.join(checked_path(path)?);
        if location.ancestors().take_while(|step| *step != root).any(Path::is_symlink) {
            return Err(cannot_edit(format!("{path} is a link, or is behind one")));
        }
        let Ok(entry) = location.metadata() else {
            return Err(Error::usage(
                format!("{} has no file {path}", root.display()),
                "check the branch out, or make the change by hand",
            ));
        };
        if !entry.is_file() || entry.len() > MAX_FILE_BYTES as u64 {
            return Err(cannot_edit(format!("{path} is over 8 MiB, or is not a plain file")));
        }
        let bytes = fs::read(&location).map_err(|why| Error::file(&location, why))?;
        Ok(Self { location, bytes, permissions: entry.permissions() })
    }

    pub fn text(&self) -> String {
        decode_text(&self.bytes)
    }

    pub fn is_utf8(&self) -> bool {
        std::str::from_utf8(&self.bytes).is_ok()
    }

    /// The file's bytes with each range of lines replaced. `edits` must be in the order from the
    /// last line to the first.
    pub fn edited(&self, edits: &[(Range<usize>, &str)]) -> Vec<u8> {
        let body = self.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.bytes);
        let mut lines: Vec<Vec<u8>> =
            body.split_inclusive(|byte| *byte == b'\n').map(Into::into).collect();
        for (range, replacement) in edits {
            let nearest_ended = lines[..range.end].iter().rfind(|line| line.ends_with(b"\n"));
            let ending = if nearest_ended.is_some_and(|line| line.ends_with(b"\r\n")) {
                "\r\n"
            } else {
                "\n"
            };
            lines.splice(
                range.clone(),
                replacement.lines().map(|line| [line, ending].concat().into_bytes()),
            );
        }
        let mut edited = lines.concat();
        if !body.ends_with(b"\n") && edited.pop_if(|last| *last == b'\n').is_some() {
            edited.pop_if(|last| *last == b'\r');
        }
        [&self.bytes[..self.bytes.len() - body.len()], &edited].concat()
    }

    pub fn ensure_writable(&self) -> Result<()> {
        if self.permissions.readonly() {
            return Err(Error::usage(
                format!("{} is read-only", self.location.display()),
                "make it writable first",
            ));
        }
        Ok(())
    }

    /// Replaces the file at one stroke, unless it has changed since it was read.
    pub fn replace_with(&self, bytes: &[u8]) -> Result<()> {
        let failed = |why| Error::file(&self.location, why);
        let mut new =
            tempfile::NamedTempFile::new_in(self.location.parent().unwrap_or(&self.location))
                .map_err(failed)?;
        new.write_all(bytes).map_err(failed)?;
        new.as_file().set_permissions(self.permissions.clone()).map_err(failed)?;
        new.as_file().sync_all().map_err(failed)?;
        if fs::read(&self.location).map_err(failed)? != self.bytes {
            return Err(Error::usage(
                format!("{} changed just now", self.location.display()),
                "try again",
            ));
        }
        new.persist(&self.location).map(drop).map_err(|why| failed(why.error))
    }
}

/// The refusal of an edit that the user has to make themselves.
pub fn cannot_edit(cause: impl Into<String>) -> Error {
    Error::usage(cause, "make the change by hand")
}

/// The path, if it stays within a checkout and out of git's own folder.
pub fn checked_path(path: &str) -> Result<&str> {
    let is_gits = |path: &&str| path.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
    text::inside_repository(path)
        .filter(|path| !is_gits(path))
        .ok_or_else(|| Error::usage("That is no path in the repository", "give one from the diff"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_edit_keeps_the_bytes_and_the_line_ends_around_it() {
        type Case = (&'static [u8], Range<usize>, &'static str, &'static [u8]);
        let cases: [Case; 5] = [
            (b"a\r\nb\r\n", 1..2, "x\ny\n", b"a\r\nx\r\ny\r\n"),
            (b"a\r\nb", 1..2, "x\ny\n", b"a\r\nx\r\ny"),
            (b"a\nb", 1..2, "", b"a"),
            (b"\xEF\xBB\xBFa\nb\n", 0..1, "x\n", b"\xEF\xBB\xBFx\nb\n"),
            (b"caf\xE9\nb\n", 1..2, "x\n", b"caf\xE9\nx\n"),
        ];
        for (bytes, range, replacement, expected) in cases {
            let file = OwnFile {
                location: PathBuf::new(),
                bytes: bytes.into(),
                permissions: Permissions::from_mode(0o644),
            };
            assert_eq!(file.edited(&[(range, replacement)]), expected);
        }
    }
}
