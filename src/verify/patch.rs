//! Applying a unified diff as a model writes it.
//!
//! Such a diff often has wrong counts and no headers, which `git apply` and `diffy` refuse. So a
//! hunk is placed by its text, and its line number only chooses between equal places.

const NO_FILE: &str = "/dev/null";

/// The part of a patch that changes one file.
pub struct FilePatch<'a> {
    old: &'a str,
    new: &'a str,
    hunks: Vec<PatchHunk<'a>>,
}

#[derive(Default)]
struct PatchHunk<'a> {
    line: Option<usize>,
    /// The hunk's lines, each with its sign: a space, `-` or `+`.
    lines: Vec<(char, &'a str)>,
}

pub fn parse<'a>(text: &'a str, default_path: &'a str) -> Vec<FilePatch<'a>> {
    let mut files = vec![FilePatch { old: default_path, new: default_path, hunks: Vec::new() }];
    let mut lines = text.trim_end().lines().peekable();
    let mut hunk = PatchHunk::default();
    while let Some(line) = lines.next() {
        let new_header = if line.starts_with("--- ") {
            lines.next_if(|next| next.starts_with("+++ "))
        } else {
            None
        };
        match (new_header, line.chars().next().unwrap_or(' ')) {
            (Some(new), _) => {
                end_hunk(&mut files, &mut hunk);
                files.push(FilePatch { old: name(line), new: name(new), hunks: Vec::new() });
            }
            (_, sign @ (' ' | '-' | '+')) => hunk.lines.push((sign, line.get(1..).unwrap_or(""))),
            (_, '\\') => {}
            _ if is_framing(line) => {
                end_hunk(&mut files, &mut hunk);
                hunk.line = first_line(line);
            }
            // Context that lost its leading space.
            _ => hunk.lines.push((' ', line)),
        }
    }
    end_hunk(&mut files, &mut hunk);
    files.retain(|file| !file.hunks.is_empty());
    files
}

impl<'a> FilePatch<'a> {
    /// The path of the patched file, without git's `a/` or `b/` unless the repository has such a
    /// folder.
    pub fn path_in(&self, has_path: impl Fn(&str) -> bool) -> &'a str {
        let named = if self.new == NO_FILE { self.old } else { self.new };
        let bare = named.strip_prefix("a/").or_else(|| named.strip_prefix("b/"));
        bare.filter(|bare| has_path(bare) || !has_path(named)).unwrap_or(named)
    }

    /// The file's content after the patch. `None`, before or after, is a file that is not there.
    /// The error reads on from "the patch".
    pub fn apply(&self, old: Option<&str>) -> Result<Option<String>, &'static str> {
        let old = match (old, self.old == NO_FILE) {
            (Some(_), true) => return Err("makes a file that is there already"),
            (None, false) => return Err("changes a file that is not there"),
            (old, _) => old.unwrap_or_default(),
        };
        let lines: Vec<&str> = old.lines().collect();
        let places = self.hunks.iter().map(|hunk| Ok((hunk.place(&lines)?, hunk)));
        let mut places = places.collect::<Result<Vec<_>, &str>>()?;
        places.sort_by_key(|(start, _)| *start);
        let mut new = Vec::new();
        let mut at = 0;
        for (start, hunk) in places {
            new.extend(lines.get(at..start).ok_or("has hunks that overlap")?);
            at = start;
            for (sign, text) in &hunk.lines {
                match sign {
                    '+' => new.push(*text),
                    ' ' => new.push(lines[at]),
                    _ => {}
                }
                at += usize::from(*sign != '+');
            }
        }
        new.extend(&lines[at..]);
        Ok((self.new != NO_FILE).then(|| joined_like(old, &new)))
    }
}

impl PatchHunk<'_> {
    /// The index of the first line that the hunk covers.
    fn place(&self, lines: &[&str]) -> Result<usize, &'static str> {
        let kept = self.lines.iter().filter(|(sign, _)| *sign != '+');
        let wanted: Vec<&str> = kept.map(|(_, text)| text.trim_end()).collect();
        if wanted.is_empty() {
            let after = if lines.is_empty() { Some(0) } else { self.line };
            return after.filter(|after| *after <= lines.len()).ok_or("does not say where it adds");
        }
        let fits = |start: &usize| {
            let there = lines[*start..].iter().take(wanted.len()).map(|line| line.trim_end());
            there.eq(wanted.iter().copied())
        };
        match (0..lines.len()).filter(fits).collect::<Vec<_>>()[..] {
            [] => Err("does not match the file"),
            [only] => Ok(only),
            ref several => {
                let named = several.iter().find(|start| Some(*start + 1) == self.line);
                named.copied().ok_or("matches the file in several places")
            }
        }
    }
}

/// Joins `lines` with the line ends that `old` has, and ends the last line as `old` does.
pub fn joined_like(old: &str, lines: &[&str]) -> String {
    let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let is_ended = (old.is_empty() || old.ends_with('\n')) && !lines.is_empty();
    lines.join(end) + if is_ended { end } else { "" }
}

fn end_hunk<'a>(files: &mut [FilePatch<'a>], hunk: &mut PatchHunk<'a>) {
    let mut hunk = std::mem::take(hunk);
    // An empty line between two hunks belongs to neither.
    while hunk.lines.pop_if(|line| *line == (' ', "")).is_some() {}
    let has_changes = hunk.lines.iter().any(|line| line.0 != ' ');
    if has_changes && let Some(file) = files.last_mut() {
        file.hunks.push(hunk);
    }
}

fn is_framing(line: &str) -> bool {
    ["@@", "```", "diff --git "].iter().any(|start| line.starts_with(start))
}

fn name(header: &str) -> &str {
    header[4..].split('\t').next().unwrap_or_default().trim().trim_matches('"')
}

fn first_line(header: &str) -> Option<usize> {
    header.strip_prefix("@@ -")?.split([',', ' ']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "one\nsame\n\ntwo\nsame\n";

    fn applied(patch: &str) -> Result<String, &'static str> {
        parse(patch, "f")[0].apply(Some(OLD)).map(Option::unwrap)
    }

    #[test]
    fn a_careless_patch_is_placed_by_its_text() {
        for patch in [
            "diff --git a/f b/f\nindex 1..2\n--- a/f\n+++ b/f\n@@ -4 +4 @@\n-two\n+2\n",
            "```diff\n@@ -40,9 +40,1 @@\n same\n\n-two  \n+2\n\n```",
            "@@ ... @@\nsame\n\n-two\n+2\n\\ No newline at end of file",
            "-two\n+2",
        ] {
            assert_eq!(applied(patch).unwrap(), "one\nsame\n\n2\nsame\n", "{patch}");
        }
        let backwards = "@@ -5 +5 @@\n-same\n+last\n@@ -1,0 +2 @@\n+new";
        assert_eq!(applied(backwards).unwrap(), "one\nnew\nsame\n\ntwo\nlast\n");
    }

    #[test]
    fn a_doubtful_patch_is_refused() {
        assert_eq!(applied("-three\n+3"), Err("does not match the file"));
        assert_eq!(applied("@@ -3 +3 @@\n-same\n+x"), Err("matches the file in several places"));
        assert_eq!(applied("+x"), Err("does not say where it adds"));
        assert_eq!(applied("-two\n@@\n-two\n+2"), Err("has hunks that overlap"));
    }

    #[test]
    fn files_are_made_and_deleted() {
        let files = parse("--- /dev/null\n+++ b/new\n@@\n+x\n--- a/old\n+++ /dev/null\n-y", "f");
        let paths: Vec<&str> = files.iter().map(|file| file.path_in(|_| false)).collect();
        assert_eq!(paths, ["new", "old"]);
        assert_eq!(files[0].apply(None), Ok(Some("x\n".into())));
        assert_eq!(files[1].apply(Some("y\n")), Ok(None));
    }
}
