//! What a feature returns.

use schemars::JsonSchema;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diff::Side;
use crate::model::Failure;
use crate::text::{self, markdown};

/// The result of a run. Only the body is required.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    pub body: Body,
    pub annotations: Vec<Annotation>,
    /// The same findings as data, for scripts. It is `report` in the protocol.
    pub data: Value,
    /// What needs the reader's attention, most urgent first.
    pub outstanding: Vec<Value>,
    /// Some input did not fit in the prompt.
    pub truncated: bool,
    /// A few words for the list and the review's header. `✓` means that all is well.
    pub brief: String,
    /// That its run could read only the stored copy. It holds until the next fetch.
    pub(crate) age_warning: Option<String>,
    /// A line for the call log.
    #[serde(skip)]
    pub log_line: String,
    #[serde(skip)]
    pub(crate) outcome: ReportCompleteness,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum ReportCompleteness {
    #[default]
    Whole,
    Partial(Failure),
    Insufficient(Vec<String>),
}

/// Markdown, with the place in the diff that each item is about. Other people's text must go
/// through [`markdown::literal`] or [`markdown::code`] first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Body {
    pub(crate) markdown: String,
    pub(crate) places: Vec<PlacedRows>,
    #[serde(default)]
    pub(crate) folds: Vec<FoldedRows>,
    #[serde(skip)]
    rows: usize,
    #[serde(skip)]
    in_list: bool,
}

/// What an item of a report is about, and where a client takes the user from it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// The file, or null if the item is about none.
    pub path: Option<String>,
    /// The line in the diff that the report read, or null.
    pub line: Option<u32>,
    /// The side of the diff that `line` is counted on, or null.
    pub side: Option<Side>,
    /// The comment that the item is about, or null.
    pub comment_id: Option<String>,
    /// The review thread that the item is about, or null.
    pub thread_id: Option<String>,
    /// The fingerprint of the finding that the item is, or null.
    pub(crate) finding: Option<String>,
    /// The name of the axis that the item is about, or null.
    pub(crate) axis: Option<String>,
    /// The changed image that the item is about, or null.
    pub(crate) images: Option<ImagePaths>,
}

/// An image before a change, after it, and their difference, as three files in the home folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ImagePaths {
    /// The image's path in the repository.
    pub path: String,
    /// How much of the image changed, ready to show.
    pub detail: String,
    /// The file that holds the image before the change.
    pub before: PathBuf,
    /// The file that holds the image after the change.
    pub after: PathBuf,
    /// The file that shows which pixels differ.
    pub difference: PathBuf,
}

impl Place {
    /// A line of the new file, or with `None` the whole file.
    pub fn new(path: &str, line: Option<u32>) -> Self {
        Self { path: Some(path.into()), line, side: line.map(|_| Side::Right), ..Self::default() }
    }
}

/// Rows of a report's body that start folded. Folds do not nest.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FoldedRows {
    /// A name for the fold, which stays the same while this part of the report exists.
    pub key: String,
    /// The row of the heading, which stays visible. Rows are counted from 0.
    pub first_row: usize,
    /// The last row that is folded away.
    pub last_row: usize,
}

/// Rows of a report's body, and what they are about.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PlacedRows {
    /// The item's first row, counted from 0.
    pub first_row: usize,
    /// The item's last row.
    pub last_row: usize,
    #[serde(flatten)]
    pub place: Place,
}

/// A note under one line of the diff.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Annotation {
    /// The file's path.
    pub filename: String,
    /// The line, in the diff that the report read.
    pub line: u32,
    /// The side of the diff that `line` is counted on.
    pub side: Side,
    /// How much the note matters.
    pub severity: Severity,
    /// The note, in plain text. A finding's is its title, a blank line, and then the reason.
    pub content: String,
    /// The fingerprint of the finding that the note shows, or null.
    #[serde(default)]
    pub(crate) finding: Option<String>,
}

impl Annotation {
    /// On a line of the new file.
    pub fn new(filename: String, line: u32, severity: Severity, content: String) -> Self {
        Self { filename, line, side: Side::Right, severity, content, finding: None }
    }
}

/// How much an annotation matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Report {
    pub fn new(body: Body) -> Self {
        Self { body, ..Self::default() }
    }

    /// For a run that could judge nothing, because these things could not be loaded.
    pub fn insufficient(missing: Vec<String>) -> Self {
        let mut body = Body::titled("Not enough to go on");
        body.paragraph("Nothing was judged, because this is missing:");
        missing.iter().for_each(|what| body.item(&[markdown::literal(what)], None));
        Self {
            brief: "no input".into(),
            outcome: ReportCompleteness::Insufficient(missing),
            ..Self::new(body)
        }
    }

    /// Marks a report that had to do without its model, so that asking again runs it again.
    #[must_use]
    pub fn despite(self, failure: Option<Failure>) -> Self {
        Self {
            outcome: failure.map_or(ReportCompleteness::Whole, ReportCompleteness::Partial),
            ..self
        }
    }
}

impl Body {
    pub fn titled(title: &str) -> Self {
        let mut body = Self::default();
        body.paragraph(&format!("# {title}"));
        body
    }

    pub fn heading(&mut self, title: &str) {
        self.paragraph(&format!("## {title}"));
    }

    pub fn paragraph(&mut self, markdown: &str) {
        if self.rows > 0 {
            self.line("");
        }
        self.line(markdown);
        self.in_list = false;
    }

    /// One entry of a list: its first line, then any lines of detail.
    pub fn item(&mut self, lines: &[String], place: Option<Place>) {
        if !self.in_list && self.rows > 0 {
            self.line("");
        }
        self.in_list = true;
        let first_row = self.rows;
        self.line(&format!("- {}", lines.join("\n  ")));
        self.places.extend(place.map(|place| PlacedRows {
            first_row,
            last_row: self.rows - 1,
            place,
        }));
    }

    /// A heading whose contents start folded. `key` names it from one drawing to the next.
    pub(crate) fn fold(&mut self, key: &str, title: &str, fill: impl FnOnce(&mut Self)) {
        self.heading(title);
        let first_row = self.rows - 1;
        fill(self);
        self.folds.push(FoldedRows { key: key.into(), first_row, last_row: self.rows - 1 });
    }

    /// Says what the model could not do, and what it could not see.
    pub(crate) fn caveats(&mut self, failure: Option<&Failure>, cut: Option<&str>) {
        if let Some(failure) = failure {
            self.paragraph(&format!(
                "> **No model verdicts.** {}",
                markdown::literal(&failure.message)
            ));
        }
        if let Some(cut) = cut {
            self.paragraph(&format!("> **Not everything was seen.** {cut}"));
        }
    }

    /// Puts a warning above everything else.
    pub(crate) fn warn_first(&mut self, warning: &str) {
        self.markdown.insert_str(0, &format!("> {}\n\n", markdown::literal(warning)));
        self.rows += 2;
        for placed in &mut self.places {
            (placed.first_row, placed.last_row) = (placed.first_row + 2, placed.last_row + 2);
        }
        for fold in &mut self.folds {
            (fold.first_row, fold.last_row) = (fold.first_row + 2, fold.last_row + 2);
        }
    }

    fn line(&mut self, markdown: &str) {
        self.markdown += markdown;
        self.markdown.push('\n');
        self.rows += markdown.matches('\n').count() + 1;
    }
}

/// `2 open, 1 unclear`, leaving out what there is none of.
pub(crate) fn tally(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    present.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

/// A code span that names a file, or a line in it.
pub(crate) fn location(path: &str, line: Option<u32>) -> String {
    markdown::code(&line.map_or_else(|| path.to_owned(), |line| format!("{path}:{line}")))
}

/// A model's reason, short enough for one item.
pub(crate) fn rationale(said: &Value) -> String {
    text::excerpt(said.as_str().unwrap_or_default(), 400)
}
