//! The prompt, and the record of what it held.

use std::collections::HashSet;

use serde_json::json;

use super::changes::FlagChange;
use crate::diff::{FileDiff, Hunk};
use crate::model::Prompt;
use crate::model::schema;
use crate::pull::Pull;
use crate::pull::paths::PathCategory;

const INSTRUCTIONS: &str = include_str!("prompt.md");

const MAX_CHANGES: usize = 100;
const MAX_BYTES: usize = 150_000;
const MAX_NAMED: usize = 200;

/// What the prompt held, against which the answer is checked.
#[derive(Debug, Default)]
pub struct ChangesInPrompt {
    /// The ids of the changes that the model was asked about.
    pub asked: HashSet<usize>,
    /// Whether a change that needed judging was left out.
    pub is_cut: bool,
    /// The code of each hunk as it is after the change, without the title, the paths or our own words.
    pub code: Vec<String>,
    bytes: usize,
}

/// Builds the prompt. Each change that is left out gets the reason as its rationale.
pub fn build(pull: &Pull, changes: &mut [FlagChange<'_>]) -> (Prompt, ChangesInPrompt) {
    let mut shown =
        ChangesInPrompt { is_cut: pull.diff.gap.is_some(), ..ChangesInPrompt::default() };
    let mut prompt = Prompt::new(INSTRUCTIONS);
    let verdict = schema::object([
        ("id", schema::integer()),
        ("status", schema::one_of(["gated", "ungated", "no-effect", "unclear"])),
        ("flag", schema::text()),
        ("rationale", schema::text()),
    ]);
    prompt.expect_json(schema::object([("changes", schema::list(verdict))]));
    prompt.quote("title", &pull.metadata.title);
    let to_judge = changes.iter_mut().filter(|change| change.category.is_none());
    let quoted: String = to_judge.filter_map(|change| shown.ask_about(change)).collect();
    prompt.quote("changes to judge", &quoted);

    let mut tests = String::new();
    let mut named = Vec::new();
    for change in changes.iter().filter(|change| change.category.is_some()) {
        let is_test = change.category == Some(PathCategory::Test);
        if is_test
            && let Some(text) =
                shown.admit(change.file.to_string(), change.file, change.file.hunks())
        {
            tests += &text;
        } else {
            named.push(change.path);
        }
    }
    if !tests.is_empty() {
        prompt.quote("changed tests, for context only", &tests);
    }
    if !named.is_empty() {
        named.truncate(MAX_NAMED);
        prompt.quote("other changed files, not to be judged", &json!(named).to_string());
    }
    if shown.is_cut {
        prompt.remark("The pull request has more changes than these.");
    }
    (prompt, shown)
}

impl ChangesInPrompt {
    fn ask_about(&mut self, change: &mut FlagChange<'_>) -> Option<String> {
        let hunks = change.hunk.map_or(&[][..], std::slice::from_ref);
        // No line of a diff starts with `#`, so no code can pass for this heading.
        let text = format!(
            "# Change {}\n{}{}\n",
            change.id,
            change.file.header(),
            change.hunk.map(Hunk::to_string).unwrap_or_default()
        );
        let has_place = self.asked.len() < MAX_CHANGES && !change.file.is_missing();
        let admitted = if has_place { self.admit(text, change.file, hunks) } else { None };
        if admitted.is_some() {
            self.asked.insert(change.id);
        } else {
            self.is_cut = true;
            change.rationale = if change.file.is_missing() {
                "Its diff could not be loaded."
            } else {
                "It did not fit in the prompt."
            }
            .into();
        }
        admitted
    }

    /// The text, if there is room for it. Its hunks then count as seen.
    fn admit(&mut self, text: String, file: &FileDiff, hunks: &[Hunk]) -> Option<String> {
        if self.bytes + text.len() > MAX_BYTES {
            return None;
        }
        self.bytes += text.len();
        // A hunk's heading is a line of the old file, which an earlier hunk may have removed.
        let lines = file.hunks().iter().flat_map(Hunk::lines);
        let removed: HashSet<&str> =
            lines.filter(|line| line.new.is_none()).map(|line| line.text().trim()).collect();
        for hunk in hunks {
            if !removed.contains(hunk.context.as_str()) {
                self.code.push(hunk.context.clone());
            }
            self.code.push(
                hunk.lines().filter(|line| line.new.is_some()).map(|line| line.text()).collect(),
            );
        }
        Some(text)
    }
}
