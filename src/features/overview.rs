//! The input of the features that look at a pull request as a whole.

use crate::diff::FileDiff;
use crate::model::Prompt;
use crate::pull::Pull;
use crate::text;

const MAX_DIFF_BYTES: usize = 200_000;

/// A prompt with the title, every file's name and as much of the diff as fits, and whether any of
/// the diff was left out.
pub fn prompt(instructions: &'static str, pull: &Pull) -> (Prompt, bool) {
    let mut prompt = Prompt::new(instructions);
    prompt.quote("title", &pull.metadata.title);
    prompt.quote("files", &pull.diff.files.iter().map(describe).collect::<String>());
    let mut diff = String::new();
    let mut first_skipped = None;
    for file in pull.diff.files.iter().map(FileDiff::to_string) {
        if diff.len() + file.len() <= MAX_DIFF_BYTES {
            diff += &file;
        } else {
            first_skipped.get_or_insert(file);
        }
    }
    // The start of one huge file says more than nothing.
    if let Some(file) = &first_skipped {
        diff += text::first_bytes(file, MAX_DIFF_BYTES - diff.len());
    }
    prompt.quote("diff", &diff);
    let truncated = first_skipped.is_some() || !pull.diff.is_whole();
    if truncated {
        prompt.remark(
            "The diff above is only a part of the change. The list of files shows its real size.",
        );
    }
    (prompt, truncated)
}

fn describe(file: &FileDiff) -> String {
    format!(
        "{}  (+{} -{})\n",
        text::printable(&file.path).replace('\n', "\\n"),
        file.additions(),
        file.deletions()
    )
}
