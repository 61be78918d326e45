//! Parsing git's text into a [`Diff`].

use std::fmt::Write;

use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchKind, PatchSet};

use super::{Content, Diff, FileDiff, FileStatus, Hunk};

const FILE_START: &[u8] = b"diff --git ";

/// The reason why a part of a diff could not be parsed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DiffSyntaxError(String);

impl Diff {
    /// Reads git's format. A file that cannot be read is left out and named in `gap`, and the
    /// others are kept.
    pub fn parse(input: &[u8]) -> Self {
        let mut diff = Self::default();
        let sections = sections(input);
        if sections.is_empty() && !input.trim_ascii().is_empty() {
            diff.gap = Some("the text is not a git diff".into());
        }
        for section in sections {
            match parse_file(section) {
                Ok(file) => diff.files.push(file),
                Err(why) => {
                    let name = header_lines(section).next().unwrap_or_default();
                    diff.gap = Some(format!("`{name}` could not be read: {why}"));
                }
            }
        }
        diff
    }
}

/// Reads hunks that have no file header, as GitHub's list of files gives them.
pub fn parse_hunks(patch: &str) -> Result<Vec<Hunk>, DiffSyntaxError> {
    let terminated = format!("{}\n", patch.strip_suffix('\n').unwrap_or(patch));
    let patch = diffy::Patch::from_bytes(terminated.as_bytes())
        .map_err(|e| DiffSyntaxError(e.to_string()))?;
    patch.hunks().iter().map(|hunk| convert_hunk(hunk, &mut false)).collect()
}

/// Decodes a whole file in the same way as its lines in a diff.
pub fn decode_text(bytes: &[u8]) -> String {
    decode(bytes, &mut false)
}

/// Whether the text has what [`decode_text`] writes for a byte that is not UTF-8.
pub fn has_escaped_byte(text: &str) -> bool {
    text.split("\\x").skip(1).any(|rest| {
        rest.get(..2)
            .is_some_and(|digits| u8::from_str_radix(digits, 16).is_ok_and(|byte| byte >= 0x80))
    })
}

/// Splits the input into one slice for each file. No line of a hunk can start with `FILE_START`.
fn sections(input: &[u8]) -> Vec<&[u8]> {
    let mut starts = Vec::new();
    let mut offset = 0;
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        if line.starts_with(FILE_START) {
            starts.push(offset);
        }
        offset += line.len();
    }
    starts.push(input.len());
    starts.windows(2).map(|pair| &input[pair[0]..pair[1]]).collect()
}

fn header_lines(section: &[u8]) -> impl Iterator<Item = String> {
    let lines = section.split(|byte| *byte == b'\n').take_while(|line| !line.starts_with(b"@@"));
    lines.take(12).map(|line| String::from_utf8_lossy(line).trim_end().to_owned())
}

fn parse_file(section: &[u8]) -> Result<FileDiff, DiffSyntaxError> {
    let patch = PatchSet::parse_bytes(section, ParseOptions::gitdiff())
        .next()
        .ok_or_else(|| DiffSyntaxError("it is empty".into()))?
        .map_err(|error| DiffSyntaxError(error.to_string()))?;
    let mut escaped = false;
    let content = match patch.patch() {
        PatchKind::Binary(_) => Content::Binary,
        PatchKind::Text(text) => {
            let hunks = text.hunks().iter().map(|hunk| convert_hunk(hunk, &mut escaped));
            Content::Text(hunks.collect::<Result<_, _>>()?)
        }
    };
    let header: Vec<String> = header_lines(section).collect();
    let field = |names: &[&str]| {
        let mut values = header.iter().flat_map(|line| names.iter().map(|n| line.strip_prefix(n)));
        values.find_map(|value| value.map(str::to_owned))
    };
    let (status, old_path, path) = status_and_paths(&patch);
    Ok(FileDiff {
        path: decode(path, &mut escaped),
        old_path: old_path.map(|path| decode(path, &mut escaped)),
        status,
        old_mode: field(&["old mode ", "deleted file mode "]),
        new_mode: field(&["new mode ", "new file mode "]),
        index: field(&["index "]),
        content,
        escaped,
    })
}

/// The file's status, the path that it was renamed or copied from, and its path.
fn status_and_paths<'a>(
    patch: &'a FilePatch<'_, [u8]>,
) -> (FileStatus, Option<&'a [u8]>, &'a [u8]) {
    let without_prefix = |path: &'a [u8], prefix: &[u8]| path.strip_prefix(prefix).unwrap_or(path);
    match patch.operation() {
        FileOperation::Create(path) => (FileStatus::Added, None, without_prefix(path, b"b/")),
        FileOperation::Delete(path) => (FileStatus::Deleted, None, without_prefix(path, b"a/")),
        FileOperation::Modify { modified, .. } => {
            (FileStatus::Modified, None, without_prefix(modified, b"b/"))
        }
        FileOperation::Rename { from, to } => (FileStatus::Renamed, Some(from), to),
        FileOperation::Copy { from, to } => (FileStatus::Copied, Some(from), to),
    }
}

fn convert_hunk(hunk: &diffy::Hunk<'_, [u8]>, escaped: &mut bool) -> Result<Hunk, DiffSyntaxError> {
    let mut text = String::new();
    for line in hunk.lines() {
        let (marker, bytes) = match line {
            diffy::Line::Context(bytes) => (' ', bytes),
            diffy::Line::Delete(bytes) => ('-', bytes),
            diffy::Line::Insert(bytes) => ('+', bytes),
        };
        text.push(marker);
        decode_into(&mut text, bytes, escaped);
        if !bytes.ends_with(b"\n") {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
    let number =
        |n: usize| u32::try_from(n).map_err(|_| DiffSyntaxError(format!("line {n} is too far")));
    let context = hunk.function_context().unwrap_or_default();
    Ok(Hunk {
        old_start: number(hunk.old_range().start())?,
        old_len: number(hunk.old_range().len())?,
        new_start: number(hunk.new_range().start())?,
        new_len: number(hunk.new_range().len())?,
        context: decode(context.trim_ascii(), &mut false),
        text,
    })
}

fn decode(bytes: &[u8], escaped: &mut bool) -> String {
    let mut text = String::new();
    decode_into(&mut text, bytes, escaped);
    text
}

/// Appends `bytes` to `text`, with an escape such as `\xE9` for each byte that is not UTF-8. Unlike
/// a replacement character, an escape still shows a change from one bad byte to another.
fn decode_into(text: &mut String, bytes: &[u8], escaped: &mut bool) {
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(text, "\\x{byte:02X}").ok();
            *escaped = true;
        }
    }
}
