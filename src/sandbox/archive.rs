//! Files on their way into the sandbox.

use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::fs::FileExt;
use std::path::Path;

use tar::{EntryType, Header};
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The two empty blocks that end a tar stream.
pub(super) const END_MARK: [u8; 1024] = [0; 1024];

/// Tar entries in a file, with paths below [`super::BOX`].
pub struct TarArchive {
    file: File,
    bytes: u64,
}

/// Writes files and symlinks into a [`TarArchive`].
pub struct TarPacker {
    builder: tar::Builder<BufWriter<File>>,
    modified: u64,
}

impl TarArchive {
    /// The archive that `tar` wrote in an earlier run. It has its own end mark, so it must be the
    /// last input.
    pub fn kept(file: File) -> io::Result<Self> {
        Ok(Self { bytes: file.metadata()?.len(), file })
    }

    pub(super) async fn send(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let mut buffer = vec![0; 256 * 1024];
        let mut sent = 0;
        while sent < self.bytes {
            let wanted = (self.bytes - sent).min(buffer.len() as u64) as usize;
            self.file.read_exact_at(&mut buffer[..wanted], sent)?;
            to.write_all(&buffer[..wanted]).await?;
            sent += wanted as u64;
        }
        Ok(())
    }
}

impl TarPacker {
    /// Packs into a nameless file in `folder`. Every entry has the Unix time `modified`.
    pub fn new(folder: &Path, modified: u64) -> io::Result<Self> {
        let file = BufWriter::new(tempfile::tempfile_in(folder)?);
        Ok(Self { builder: tar::Builder::new(file), modified })
    }

    pub fn file(&mut self, path: &Path, mode: u32, content: &[u8]) -> io::Result<()> {
        let mut header = self.header(EntryType::Regular, mode, content.len());
        self.builder.append_data(&mut header, path, content)
    }

    pub fn symlink(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let mut header = self.header(EntryType::Symlink, 0o777, 0);
        self.builder.append_link(&mut header, path, target)
    }

    pub fn finish(self) -> io::Result<TarArchive> {
        let file = self.builder.into_inner()?.into_inner()?;
        // Without their end marks, several archives make one stream.
        Ok(TarArchive { bytes: file.metadata()?.len() - END_MARK.len() as u64, file })
    }

    fn header(&self, kind: EntryType, mode: u32, size: usize) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(size as u64);
        header.set_mtime(self.modified);
        header
    }
}
