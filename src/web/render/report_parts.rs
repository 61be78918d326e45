//! A report's body cut into its folds and items, so that each item can have buttons of its own. The
//! words and their order are the daemon's, and so the same as in Emacs.

use std::ops::Range;

use minijinja::Value;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};

use crate::features::report::{FoldedRows, Place, PlacedRows};
use crate::rich_text::{RichText, TextContext};
use crate::runs::MarkdownBody;

/// The fields of an `AiOutput` that say what its report looks like.
#[derive(Deserialize)]
pub struct ShownReport {
    body: MarkdownBody,
    places: Vec<PlacedRows>,
    folds: Vec<FoldedRows>,
}

/// A fold, or the rows between two folds.
#[derive(Serialize)]
struct ReportSection<'a> {
    /// The fold's key and its heading, or null.
    key: Option<&'a str>,
    heading: Option<RichText>,
    parts: Vec<ReportPart<'a>>,
}

/// An item with its place, or the rows between two items.
#[derive(Serialize)]
struct ReportPart<'a> {
    place: Option<&'a Place>,
    /// How many items before it have the same place. The two together tell it from all others.
    repeats: usize,
    /// An item's first row, without its bullet. It is empty for the rows between items.
    headline: RichText,
    /// The rows after the headline.
    rendered: RichText,
}

pub fn cut(Serde(report): Serde<ShownReport>) -> Value {
    let rows: Vec<&str> = report.body.body_content.split('\n').collect();
    let unfolded = |range| ReportSection {
        key: None,
        heading: None,
        parts: parts_in(&rows, range, &report.places),
    };
    let mut sections = Vec::new();
    let mut start = 0;
    for fold in &report.folds {
        sections.push(unfolded(start..fold.first_row));
        sections.push(ReportSection {
            key: Some(&fold.key),
            heading: Some(render(&rows, fold.first_row..fold.first_row + 1)),
            parts: parts_in(&rows, fold.first_row + 1..fold.last_row + 1, &report.places),
        });
        start = fold.last_row + 1;
    }
    sections.push(unfolded(start..rows.len()));
    Serde(sections).into()
}

fn parts_in<'a>(
    rows: &[&str],
    range: Range<usize>,
    places: &'a [PlacedRows],
) -> Vec<ReportPart<'a>> {
    let between = |range| ReportPart {
        place: None,
        repeats: 0,
        headline: Vec::new(),
        rendered: render(rows, range),
    };
    let mut parts = Vec::new();
    let mut start = range.start;
    for (index, item) in
        places.iter().enumerate().filter(|(_, item)| range.contains(&item.first_row))
    {
        parts.push(between(start..item.first_row));
        start = item.last_row + 1;
        let repeats = places[..index].iter().filter(|earlier| earlier.place == item.place).count();
        let first_row = rows.get(item.first_row).copied().unwrap_or_default();
        parts.push(ReportPart {
            place: Some(&item.place),
            repeats,
            headline: TextContext::default()
                .render(first_row.strip_prefix("- ").unwrap_or(first_row)),
            rendered: render(rows, item.first_row + 1..start),
        });
    }
    parts.push(between(start..range.end));
    parts.retain(|part| part.place.is_some() || !part.rendered.is_empty());
    parts
}

fn render(rows: &[&str], range: Range<usize>) -> RichText {
    TextContext::default().render(&rows.get(range).unwrap_or_default().join("\n"))
}
