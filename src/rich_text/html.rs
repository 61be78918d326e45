//! From markdown to a tree of HTML.

use std::collections::HashMap;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser};
use regex::{Captures, Regex};
use scraper::Html;

use super::TooDeep;
use crate::text::WordList;

/// The most elements that may be open at once. The parser's time grows with the square of that.
const MAX_OPEN_ELEMENTS: usize = 64;

/// The tags that GitHub draws, or drops while keeping their text.
const KNOWN_TAGS: WordList = WordList(
    "a abbr b bdo blockquote br caption center cite code dd del details dfn div dl dt em figcaption \
    figure font g-emoji h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p picture pre q relative-time \
    s samp small source span strike strong sub summary sup table tbody td tfoot th thead time tr tt \
    u ul var video wbr",
);

/// The tags that need no closing tag.
const SELF_CLOSING_TAGS: WordList =
    WordList("br dd dt hr img input li p source tbody td tfoot th thead tr wbr");

/// The start of a tag. Group 1 is the slash of a closing tag, and group 2 is the name.
static TAG_START: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"<(/?)([A-Za-z][^\s/<>]*)").ok());

pub fn parse(markdown: &str) -> Result<Html, TooDeep> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_GFM;
    let events = Parser::new_ext(markdown, options).map(|event| match event {
        // In a comment, unlike in a file, GitHub keeps every line break.
        Event::SoftBreak => Event::HardBreak,
        Event::Html(tags) => Event::Html(with_unknown_tags_as_text(&tags).into()),
        Event::InlineHtml(tag) => Event::InlineHtml(with_unknown_tags_as_text(&tag).into()),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    ensure_shallow(&html)?;
    Ok(Html::parse_fragment(&html))
}

/// Escapes what only looks like a tag, as in `Vec<T>`. GitHub drops that, and with it the writer's
/// meaning.
fn with_unknown_tags_as_text(html: &str) -> String {
    let escape = |tag: &Captures<'_>| {
        let name = &tag[2];
        // `Box<S>` and `List<Table>` name types, and `<BR>` does not.
        let is_in_capitals = name.len() > 1 && !name.contains(char::is_lowercase);
        let is_a_tag = KNOWN_TAGS.has(name) || is_in_capitals && KNOWN_TAGS.has_in_any_case(name);
        let opening = if is_a_tag { "<" } else { "&lt;" };
        format!("{opening}{}{}", &tag[1], &tag[2])
    };
    TAG_START.as_ref().map_or(html.into(), |tag| tag.replace_all(html, escape).into())
}

fn ensure_shallow(html: &str) -> Result<(), TooDeep> {
    let mut open: HashMap<String, usize> = HashMap::new();
    for tag in TAG_START.iter().flat_map(|tag| tag.captures_iter(html)) {
        if SELF_CLOSING_TAGS.has_in_any_case(&tag[2]) {
            continue;
        }
        let count = open.entry(tag[2].to_lowercase()).or_default();
        *count = if tag[1].is_empty() { *count + 1 } else { count.saturating_sub(1) };
        if open.values().sum::<usize>() > MAX_OPEN_ELEMENTS {
            return Err(TooDeep);
        }
    }
    Ok(())
}
