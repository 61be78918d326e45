//! Writing a [`FileDiff`] as git's text, and describing it in words.

use std::fmt::{self, Display, Formatter};

use super::{Content, FileDiff, FileStatus, Hunk};

pub(super) const PLAIN_MODE: &str = "100644";

impl FileDiff {
    /// Notes on what the lines of this change do not show, such as a new mode.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.mode_note().into_iter().collect();
        let is_new_or_gone = matches!(self.status, FileStatus::Added | FileStatus::Deleted);
        match &self.content {
            Content::Binary => notes.push("binary".into()),
            Content::Missing(why) => notes.push(format!("not loaded: {why}")),
            Content::Text(hunks) if hunks.is_empty() && is_new_or_gone => {
                notes.push("empty".into())
            }
            Content::Text(_) => {}
        }
        if self.escaped {
            notes.push("not UTF-8".into());
        }
        notes
    }

    fn mode_note(&self) -> Option<String> {
        if let (Some(old), Some(new)) = (&self.old_mode, &self.new_mode) {
            return Some(format!("mode {old} → {new}"));
        }
        let unchanged = self.index.as_deref().and_then(|index| index.split(' ').nth(1));
        match self.new_mode.as_deref().or(self.old_mode.as_deref()).or(unchanged)? {
            "120000" => Some("symlink".into()),
            "160000" => Some("submodule".into()),
            "100755" if self.status == FileStatus::Added => Some("executable".into()),
            _ => None,
        }
    }

    /// Everything that git prints before the first hunk.
    pub(crate) fn header(&self) -> String {
        let old_path = self.old_path.as_deref().unwrap_or(&self.path);
        let mut old = quote("a/", old_path);
        let mut new = quote("b/", &self.path);
        let mut lines = vec![format!("diff --git {old} {new}")];
        match (self.status, self.old_mode.as_deref(), self.new_mode.as_deref()) {
            (FileStatus::Added, _, mode) => {
                lines.push(format!("new file mode {}", mode.unwrap_or(PLAIN_MODE)));
                old = "/dev/null".into();
            }
            (FileStatus::Deleted, mode, _) => {
                lines.push(format!("deleted file mode {}", mode.unwrap_or(PLAIN_MODE)));
                new = "/dev/null".into();
            }
            (_, Some(old), Some(new)) => lines.push(format!("old mode {old}\nnew mode {new}")),
            _ => {}
        }
        if self.old_path.is_some() {
            let verb = if self.status == FileStatus::Copied { "copy" } else { "rename" };
            lines.push(format!("{verb} from {}", quote("", old_path)));
            lines.push(format!("{verb} to {}", quote("", &self.path)));
        }
        lines.extend(self.index.iter().map(|index| format!("index {index}")));
        if self.content == Content::Binary {
            lines.push(format!("Binary files {old} and {new} differ"));
        } else if !self.hunks().is_empty() {
            // Git ends a name that holds a space with a tab.
            let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
            lines.push(format!("--- {old}{}\n+++ {new}{}", end(&old), end(&new)));
        }
        lines.join("\n") + "\n"
    }
}

impl Display for FileDiff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.header())?;
        self.hunks().iter().try_for_each(|hunk| hunk.fmt(f))
    }
}

impl Hunk {
    /// The `@@` line, without its newline.
    pub fn header(&self) -> String {
        let range =
            |start, len| if len == 1 { format!("{start}") } else { format!("{start},{len}") };
        let old = range(self.old_start, self.old_len);
        let new = range(self.new_start, self.new_len);
        format!("@@ -{old} +{new} @@ {}", self.context).trim_end().to_owned()
    }
}

impl Display for Hunk {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.header(), self.text)
    }
}

/// Quotes as git does with `core.quotePath` off, so that a name cannot pass for more diff.
fn quote(prefix: &str, path: &str) -> String {
    if !path.contains(|c: char| c == '"' || c == '\\' || c.is_ascii_control()) {
        return format!("{prefix}{path}");
    }
    let escape = |c: char| match c {
        '"' | '\\' | '\t' | '\n' | '\r' => c.escape_default().to_string(),
        c if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{prefix}{}\"", path.chars().map(escape).collect::<String>())
}
