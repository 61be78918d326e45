//! Turning a fix into the new contents of files.

use std::collections::BTreeMap;

use super::copy::clause;
use super::{FixEdit, SandboxedCheckout, patch};

const MAX_FILE_BYTES: usize = 8 * 1024 * 1024;

/// New contents by path. `None` deletes the file.
pub type FileChanges = BTreeMap<String, Option<String>>;

/// The files that `edit` changes, with their new contents. The error is a clause that says why the
/// fix cannot be applied.
pub async fn changes(
    checkout: &SandboxedCheckout,
    edit: &FixEdit,
    default_path: &str,
) -> Result<FileChanges, String> {
    let mut changes = FileChanges::new();
    match edit {
        FixEdit::Lines { path, first, last, replacement } => {
            let path = checkout.head.tree.writable(path)?;
            let old =
                read(checkout, path).await?.ok_or_else(|| format!("{path} is not in the head"))?;
            let new = replace_lines(&old, *first as usize, *last as usize, replacement)
                .ok_or_else(|| format!("{path} has no lines {first} to {last}"))?;
            changes.insert(path.into(), Some(new));
        }
        FixEdit::Patch(text) => {
            for file in patch::parse(text, default_path) {
                let path = checkout
                    .head
                    .tree
                    .writable(file.path_in(|path| checkout.head.tree.has(path)))?;
                let old = match changes.remove(path) {
                    Some(earlier) => earlier,
                    None => read(checkout, path).await?,
                };
                let new = file
                    .apply(old.as_deref())
                    .map_err(|why| format!("its patch of {path} {why}"))?;
                changes.insert(path.into(), new);
            }
        }
    }
    without_unchanged(checkout, changes).await
}

async fn without_unchanged(
    checkout: &SandboxedCheckout,
    changes: FileChanges,
) -> Result<FileChanges, String> {
    let mut changed = FileChanges::new();
    for (path, new) in changes {
        if read(checkout, &path).await? != new {
            changed.insert(path, new);
        }
    }
    if changed.is_empty() { Err("it changes nothing".into()) } else { Ok(changed) }
}

/// A file as the head has it.
pub async fn read(checkout: &SandboxedCheckout, path: &str) -> Result<Option<String>, String> {
    let Some(entry) = checkout.head.tree.entries.get(path) else { return Ok(None) };
    let blobs = checkout.git.blobs(&[&entry.blob], MAX_FILE_BYTES).await.map_err(clause)?;
    let text = blobs.into_iter().flatten().next().and_then(|blob| String::from_utf8(blob).ok());
    text.map(Some).ok_or_else(|| format!("{path} is too large or is not UTF-8 text"))
}

fn replace_lines(old: &str, first: usize, last: usize, replacement: &str) -> Option<String> {
    let mut lines: Vec<&str> = old.lines().collect();
    if first == 0 || first > last || last > lines.len() {
        return None;
    }
    lines.splice(first - 1..last, replacement.lines());
    Some(patch::joined_like(old, &lines))
}

#[cfg(test)]
mod tests {
    use super::replace_lines;

    #[test]
    fn lines_are_replaced_in_the_files_own_line_ends() {
        assert_eq!(
            replace_lines("a\r\nb\r\nc\r\n", 2, 2, "x\ny\n").unwrap(),
            "a\r\nx\r\ny\r\nc\r\n"
        );
        assert_eq!(replace_lines("a\nb", 1, 1, "").unwrap(), "b");
        for (first, last) in [(0, 1), (2, 1), (2, 3)] {
            assert_eq!(replace_lines("a\nb\n", first, last, "x"), None);
        }
    }
}
