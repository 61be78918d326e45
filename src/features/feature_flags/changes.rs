//! Cutting a diff into changes, and what the path rules say of them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::{Diff, FileDiff, FileStatus, Hunk, Side};
use crate::pull::paths::{PathCategory, category, is_media};

/// A hunk, or a whole file that a rule decides or that has no text diff.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FlagChange<'a> {
    /// The change's number in this report, counted from 1.
    pub id: usize,
    /// The file that is changed.
    pub path: &'a str,
    /// The first changed line, at the head. Absent for a whole file, and if no line is left there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The last changed line. Absent when `line` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    end_line: Option<u32>,
    /// What follows the hunk's `@@`, such as the function's name, or empty.
    pub context: &'a str,
    /// The number of added lines.
    pub added: usize,
    /// The number of removed lines.
    pub removed: usize,
    /// Whether the pull request adds the file.
    new_file: bool,
    /// Whether the pull request deletes the file.
    pub deleted_file: bool,
    /// Whether the change runs only behind a flag.
    pub status: GatingStatus,
    /// `model` if the model's verdict stood, and otherwise `rule`.
    pub source: FlagStatusDecider,
    /// The kind of file, if its path decided the status, or else null.
    pub category: Option<PathCategory>,
    /// The flag that gates the change, or null.
    pub flag: Option<String>,
    /// Why the change has this status.
    pub rationale: String,
    #[serde(skip)]
    pub file: &'a FileDiff,
    #[serde(skip)]
    pub hunk: Option<&'a Hunk>,
}

/// Whether a change runs only behind a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GatingStatus {
    Gated,
    Ungated,
    NoEffect,
    Unclear,
}

/// What decided a change's status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FlagStatusDecider {
    Rule,
    /// The model's verdict stood.
    Model,
}

/// Every change, numbered from 1, with those for the model still `unclear`.
pub fn gather(diff: &Diff) -> Vec<FlagChange<'_>> {
    let mut changes = Vec::new();
    for file in &diff.files {
        match rule(file) {
            Some(category) => changes.push(FlagChange::ruled(file, category)),
            None if file.hunks().is_empty() => changes.push(FlagChange::of_file(file)),
            None => changes.extend(file.hunks().iter().map(|hunk| FlagChange::of_hunk(file, hunk))),
        }
    }
    changes.into_iter().zip(1..).map(|(change, id)| FlagChange { id, ..change }).collect()
}

/// The category by which a path rule decides the file, if one does. Moving running code into
/// `tests` removes it from where it ran, so both paths of a rename must be harmless.
fn rule(file: &FileDiff) -> Option<PathCategory> {
    let was_harmless = match (&file.old_path, file.status) {
        (Some(old), FileStatus::Renamed) => {
            matches!(category(old), Some(PathCategory::Test | PathCategory::Docs))
        }
        _ => true,
    };
    category(&file.path).filter(|category| was_harmless || *category == PathCategory::Lockfile)
}

impl<'a> FlagChange<'a> {
    fn of_file(file: &'a FileDiff) -> Self {
        Self {
            id: 0,
            path: &file.path,
            line: None,
            end_line: None,
            context: "",
            added: 0,
            removed: 0,
            new_file: file.status == FileStatus::Added,
            deleted_file: file.status == FileStatus::Deleted,
            status: GatingStatus::Unclear,
            source: FlagStatusDecider::Rule,
            category: None,
            flag: None,
            rationale: "No model judged it.".into(),
            file,
            hunk: None,
        }
    }

    fn ruled(file: &'a FileDiff, category: PathCategory) -> Self {
        let (status, rationale) = match category {
            PathCategory::Test => (GatingStatus::NoEffect, "A test, by its path."),
            PathCategory::Docs => (GatingStatus::NoEffect, "Documentation, by its path."),
            PathCategory::Lockfile => {
                (GatingStatus::Ungated, "A lockfile: dependencies change for everyone.")
            }
        };
        let added = file.additions();
        let removed = file.deletions();
        Self {
            status,
            rationale: rationale.into(),
            category: Some(category),
            added,
            removed,
            ..Self::of_file(file)
        }
    }

    fn of_hunk(file: &'a FileDiff, hunk: &'a Hunk) -> Self {
        let (line, end_line) = changed_span(hunk).unzip();
        let added = hunk.additions();
        let removed = hunk.deletions();
        Self {
            line,
            end_line,
            context: &hunk.context,
            added,
            removed,
            hunk: Some(hunk),
            ..Self::of_file(file)
        }
    }

    /// Whether the change is to an unreadable file that may be a program or its configuration.
    pub fn may_be_an_unread_program(&self) -> bool {
        let is_executable = self.file.new_mode.as_deref() == Some("100755");
        self.file.hides_its_content() && (is_executable || !is_media(self.path))
    }

    /// The lines that the change removes, for the left side, or adds, for the right.
    pub fn lines_only_on(&self, side: Side) -> String {
        let lines = self.hunk.into_iter().flat_map(Hunk::lines);
        lines
            .filter(|line| line.is_change() && line.number(side).is_some())
            .map(|line| line.text())
            .collect()
    }

    pub fn accept(&mut self, status: GatingStatus, flag: Option<String>, rationale: &str) {
        self.status = status;
        self.source = FlagStatusDecider::Model;
        self.flag = flag;
        self.rationale = if rationale.is_empty() { "It gave no reason." } else { rationale }.into();
    }
}

/// The first and last line at the head that the hunk changes. A removal is at the line after it.
fn changed_span(hunk: &Hunk) -> Option<(u32, u32)> {
    let last_shown = hunk.span(Side::Right).last()?;
    let mut next = hunk.new_start;
    let mut span = None;
    for line in hunk.lines() {
        if line.is_change() {
            let at = next.min(last_shown);
            span = Some((span.map_or(at, |(first, _)| first), at));
        }
        next = line.new.map_or(next, |number| number + 1);
    }
    span
}

impl GatingStatus {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "gated" => Some(Self::Gated),
            "ungated" => Some(Self::Ungated),
            "no-effect" => Some(Self::NoEffect),
            "unclear" => Some(Self::Unclear),
            _ => None,
        }
    }
}
