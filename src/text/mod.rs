//! Helpers for wording, and the one function for each place where other people's text is shown.

pub mod blocks;
pub mod code;
mod keyword;
pub mod markdown;
pub mod org;
pub mod search;
pub mod secrets;
pub mod sections;
pub mod similarity;
pub mod stance;

use std::collections::HashSet;

use jiff::Timestamp;
pub use keyword::{Keyword, choose, choose_keyword};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A fixed list of words, written with spaces between them.
#[derive(Clone, Copy)]
pub struct WordList(pub &'static str);

impl WordList {
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        self.0.split(' ')
    }

    pub fn has(self, word: &str) -> bool {
        self.words().any(|known| known == word)
    }

    pub fn has_in_any_case(self, word: &str) -> bool {
        self.words().any(|known| known.eq_ignore_ascii_case(word))
    }
}

/// The text on one line, with nothing in it that could steer a terminal or reorder what follows.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The lines as one text, each ended by a newline.
pub fn from_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for line in lines {
        text.push_str(line.as_ref());
        text.push('\n');
    }
    text
}

/// Spells out control characters and direction overrides. Tabs and line ends stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The same JSON, with the characters that [`printable`] spells out written as escapes. JSON must
/// escape only the first 32 control characters, and may escape any other.
pub fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unprintable(c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn is_unprintable(c: char) -> bool {
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    changes_direction || (c.is_control() && c != '\n' && c != '\t')
}

/// One line of at most `chars` characters, and an ellipsis if there was more.
pub fn excerpt(text: &str, chars: usize) -> String {
    let line = one_line(text);
    clip(&line, chars).map_or_else(|| line.clone(), |start| format!("{}…", start.trim_end()))
}

/// The first `chars` characters, if the text has more.
pub fn clip(text: &str, chars: usize) -> Option<&str> {
    text.char_indices().nth(chars).map(|(end, _)| &text[..end])
}

/// The first `chars` characters, or the whole text if it has no more.
pub fn first_chars(text: &str, chars: usize) -> &str {
    clip(text, chars).unwrap_or(text)
}

/// The first `chars` characters, and an ellipsis if there was more. Unlike [`excerpt`], it keeps
/// the text's lines and escapes nothing.
pub fn shortened(text: &str, chars: usize) -> String {
    clip(text, chars).map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}

/// As much of the text as fits in `bytes`.
pub fn first_bytes(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Whether each line of `other` is somewhere in `text`.
pub fn has_every_line_of(text: &str, other: &str) -> bool {
    let lines: HashSet<&str> = text.lines().collect();
    other.lines().all(|line| lines.contains(line))
}

/// A phrase such as `and 3 more`, if not all items are shown.
pub fn and_more(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| format!("and {} more", total - shown))
}

/// A number with its noun, such as `1 file` or `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lays out rows of cells in columns. The first `left` columns are aligned left, and the rest
/// right.
pub fn table(rows: &[Vec<String>], left: usize) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let cell = |(column, cell): (usize, &String)| {
        if column < left {
            format!("{cell:<0$}", width(column))
        } else {
            format!("{cell:>0$}", width(column))
        }
    };
    let line = |row: &Vec<String>| {
        row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// The first `digits` of the text's hash.
pub fn digest(text: impl AsRef<[u8]>, digits: usize) -> String {
    blake3::hash(text.as_ref()).to_hex().chars().take(digits).collect()
}

/// The time from `then` to `now`, such as `5m`, `3h` or `12d`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_mins().max(0) {
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

/// The known word that `word` was probably meant to be.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = first_chars(word, 100).to_lowercase();
    let similarity = |other: &str| strsim::jaro_winkler(&word, &other.to_lowercase());
    known.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// The path, percent-encoded for use in a URL.
pub fn url_path(path: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// The path, if it is relative and cannot lead out of a repository or a URL.
pub fn inside_repository(path: &str) -> Option<&str> {
    let path = path.strip_prefix("./").unwrap_or(path);
    let is_plain =
        |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
    path.split('/').all(is_plain).then_some(path)
}

/// Stands for a `Timestamp` in the protocol's schema, where it is RFC 3339 text in UTC.
pub enum TimeText {}

impl schemars::JsonSchema for TimeText {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "TimeText".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}
