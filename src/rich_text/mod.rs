//! GitHub's markdown, with its subset of HTML, as blocks that any client can draw.
//!
//! Markdown and HTML can open in one and close in the other, so the markdown is first written as
//! HTML. That is parsed as a browser would, and the blocks are read from the tree.

mod autolinks;
mod html;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pull::{PendingReview, RepoRef, Target};
use crate::text;

/// The longest text that is parsed. GitHub's own limit is 65,536 characters.
const MAX_SOURCE_BYTES: usize = 512 * 1024;

/// Markdown that has been parsed: its blocks, from the top.
pub type RichText = Vec<TextBlock>;

/// One block of parsed markdown. No text in it is markup.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum TextBlock {
    /// Running text. A newline in it is a line break.
    Paragraph { spans: Vec<TextSpan> },
    /// A heading, whose `level` is from 1 to 6.
    Heading { level: u8, spans: Vec<TextSpan> },
    /// Lines to show letter for letter.
    Code {
        /// The word after the fence, such as `python` or `diff`, or empty.
        language: String,
        /// The lines, with no newline after the last.
        text: String,
    },
    /// A suggested change, as a small diff against the lines that its comment is on.
    Suggestion {
        /// Lines that start with a space, `-` or `+`. They are all `+` if the old ones are not known.
        lines: Vec<String>,
    },
    /// A quotation, or an alert.
    Quote {
        /// `note`, `tip`, `important`, `warning` or `caution`. Null for a plain quotation.
        alert: Option<String>,
        blocks: Vec<TextBlock>,
    },
    /// A list with bullets or numbers.
    List {
        /// The number of the first item. Null for bullets.
        start: Option<u32>,
        items: Vec<ListEntry>,
    },
    /// A table. Its rows may differ in length.
    Table { rows: Vec<Vec<TableCell>> },
    /// Blocks that start folded under their summary.
    Details { summary: Vec<TextSpan>, blocks: Vec<TextBlock> },
    /// The text of a footnote. The spans refer to it as `[LABEL]`.
    Footnote { label: String, blocks: Vec<TextBlock> },
    /// A horizontal line.
    Rule,
    /// A sentence of crs's own, which says why the source follows as it was typed.
    Notice { text: String },
}

/// A run of text in one style. A field that is false or null is left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TextSpan {
    /// The text. For an image it is the description, which may be empty.
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    bold: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    italic: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    strike: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    code: bool,
    /// The address that the text links to. It starts with `http://`, `https://` or `mailto:`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// The address of the image that this span is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    /// Whether `GetImage` fetches the image. Show any other as a link, since fetching it would tell
    /// a stranger that the user is reading.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fetchable: bool,
}

/// One item of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListEntry {
    /// Whether the task is done. Null unless the item is a task.
    checked: Option<bool>,
    blocks: Vec<TextBlock>,
}

/// One cell of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TableCell {
    /// Whether the cell is a heading.
    header: bool,
    align: CellAlignment,
    /// Usually one paragraph. Bots put whole folds and code in a cell.
    blocks: Vec<TextBlock>,
}

/// Where the text of a cell stands in its column.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CellAlignment {
    Left,
    Center,
    Right,
}

/// Where a text was written, which gives `#12`, `@name` and suggestions their meaning.
#[derive(Debug, Clone, Copy, Default)]
pub struct TextContext<'a> {
    /// The repository on GitHub. `None` for a local range.
    repo: Option<&'a RepoRef>,
    /// The lines that a suggestion would replace, each ending in a newline.
    commented_lines: Option<&'a str>,
}

impl<'a> TextContext<'a> {
    pub fn of(target: &'a Target) -> Self {
        let repo = match target {
            Target::Pull(pull) => Some(&pull.repo),
            Target::Range(_) => None,
        };
        Self { repo, commented_lines: None }
    }

    pub fn on_lines(self, commented_lines: Option<&'a str>) -> Self {
        Self { commented_lines, ..self }
    }

    /// The parsed body of a pending review and of each of its comments, by id.
    pub fn render_pending(self, review: Option<&PendingReview>) -> BTreeMap<String, RichText> {
        let Some(review) = review else { return BTreeMap::new() };
        let comments = review.comments.iter().map(|comment| (&comment.id, &comment.body));
        comments
            .chain([(&review.id, &review.body)])
            .map(|(id, body)| (id.clone(), self.render(body)))
            .collect()
    }

    pub fn render(self, markdown: &str) -> RichText {
        if markdown.is_empty() {
            return Vec::new();
        }
        if markdown.len() > MAX_SOURCE_BYTES {
            return as_typed(markdown, "This is over 512 KiB, so it is shown as it was typed.");
        }
        let blocks = html::parse(markdown).and_then(|page| tree::blocks_of(&page, self));
        blocks.unwrap_or_else(|TooDeep| {
            as_typed(markdown, "This nests too deeply to draw, so it is shown as it was typed.")
        })
    }
}

/// The new lines of each suggestion that a client draws for `markdown`, in order. They are read from
/// the parsed text, so that what is applied is what the user saw.
pub fn suggestions(markdown: &str) -> Vec<String> {
    suggestions_in(&TextContext::default().render(markdown))
}

fn suggestions_in(blocks: &[TextBlock]) -> Vec<String> {
    let in_block = |block: &TextBlock| match block {
        TextBlock::Suggestion { lines } => {
            let added = lines.iter().filter_map(|line| line.strip_prefix('+'));
            vec![text::from_lines(added)]
        }
        TextBlock::Quote { blocks, .. }
        | TextBlock::Details { blocks, .. }
        | TextBlock::Footnote { blocks, .. } => suggestions_in(blocks),
        TextBlock::List { items, .. } => {
            items.iter().flat_map(|item| suggestions_in(&item.blocks)).collect()
        }
        _ => Vec::new(),
    };
    blocks.iter().flat_map(in_block).collect()
}

/// The markup has more levels than any person or bot writes.
struct TooDeep;

fn as_typed(markdown: &str, why: &str) -> RichText {
    vec![
        TextBlock::Notice { text: why.into() },
        TextBlock::Code { language: String::new(), text: markdown.replace("\r\n", "\n") },
    ]
}
