//! Code as HTML, in the colours of its language and with its changed words marked.
//!
//! This is the only place where markup is written outside a template, since a diff has too many
//! words for a template's loop.

use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use minijinja::{HtmlEscape, Value, context};
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::diff::changed_words;
use crate::pull::paths::name_of;
use crate::text;

/// A longer line gets no colours. The time to find them can grow faster than its length.
const MAX_COLOURED_BYTES: usize = 1000;

/// The lines of one group that are not reached in this time get no colours.
const COLOURING_DEADLINE: Duration = Duration::from_secs(1);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The class in `code.css` for each kind of word. The first that fits is taken.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let kinds = [
        ("comment", "comment"),
        ("string", "string"),
        ("markup.raw", "string"),
        ("constant", "constant"),
        ("keyword.operator.word", "keyword"),
        ("keyword.operator.logical", "keyword"),
        ("keyword.operator", ""),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("entity.name.function", "function"),
        ("variable.function", "function"),
        ("support.function", "function"),
        ("markup.heading", "function"),
        ("entity", "type"),
        ("support.type", "type"),
        ("support.class", "type"),
    ];
    kinds.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

/// Colours consecutive lines of one file.
#[derive(Clone)]
struct LineColourer {
    /// `None` if the language is not known, or its grammar has failed.
    parser: Option<ParseState>,
    scopes: ScopeStack,
    deadline: Instant,
}

/// Where each stretch of one colour ends, with its class.
pub type LineColours = Vec<(usize, &'static str)>;

impl LineColourer {
    fn for_path(path: &str) -> Self {
        let name = name_of(path);
        let extension = name.rsplit('.').next().unwrap_or(name);
        Self::new(
            [name, extension].iter().find_map(|ending| SYNTAXES.find_syntax_by_extension(ending)),
        )
    }

    fn new(syntax: Option<&SyntaxReference>) -> Self {
        let deadline = Instant::now() + COLOURING_DEADLINE;
        Self { parser: syntax.map(ParseState::new), scopes: ScopeStack::new(), deadline }
    }

    fn colours_of(&mut self, line: &str) -> LineColours {
        if line.len() > MAX_COLOURED_BYTES || Instant::now() > self.deadline {
            return Vec::new();
        }
        let colours = self.parse(line);
        if colours.is_none() {
            self.parser = None;
        }
        colours.unwrap_or_default()
    }

    fn parse(&mut self, line: &str) -> Option<LineColours> {
        let changes = self.parser.as_mut()?.parse_line(&format!("{line}\n"), &SYNTAXES).ok()?;
        let mut colours = LineColours::new();
        for (at, change) in changes {
            self.add_stretch(&mut colours, at.min(line.len()));
            self.scopes.apply(&change).ok()?;
        }
        self.add_stretch(&mut colours, line.len());
        Some(colours)
    }

    fn add_stretch(&self, colours: &mut LineColours, end: usize) {
        if end <= colours.last().map_or(0, |(last_end, _)| *last_end) {
            return;
        }
        let class_of = |scope: &Scope| CLASSES.iter().find(|(kind, _)| kind.is_prefix_of(*scope));
        let innermost = self.scopes.as_slice().iter().rev().find_map(class_of);
        let class = innermost.map_or("", |(_, class)| class);
        match colours.last_mut() {
            Some(last) if last.1 == class => last.0 = end,
            _ => colours.push((end, class)),
        }
    }
}

/// The colours of consecutive lines of a diff, each given with its marker. Colouring is most of the
/// time that a diff takes, so the old side is read apart only from the first change to the last
/// removed line.
pub fn colours_of_both_sides(path: &str, lines: &[(&str, &str)]) -> Vec<LineColours> {
    let last_removed = lines.iter().rposition(|(marker, _)| *marker == "-");
    let mut new_side = LineColourer::for_path(path);
    let mut old_side: Option<LineColourer> = None;
    let mut colours = Vec::new();
    for (index, (marker, line)) in lines.iter().enumerate() {
        let needs_the_old_side = Some(index) <= last_removed;
        if needs_the_old_side && *marker != " " {
            old_side.get_or_insert_with(|| new_side.clone());
        }
        let old_side = old_side.as_mut().filter(|_| needs_the_old_side && *marker != "+");
        let old_colours = old_side.map(|side| side.colours_of(line)).unwrap_or_default();
        colours.push(if *marker == "-" { old_colours } else { new_side.colours_of(line) });
    }
    colours
}

/// One line as HTML. `changed` are the byte ranges to mark, in order.
pub fn line_html(line: &str, colours: &LineColours, changed: &[Range<usize>]) -> String {
    let mut html = String::new();
    let mut start = 0;
    while start < line.len() {
        let (colour_end, class) =
            colours.iter().find(|(end, _)| *end > start).copied().unwrap_or((line.len(), ""));
        let change = changed.iter().find(|bytes| bytes.end > start);
        let is_changed = change.is_some_and(|bytes| bytes.start <= start);
        let change_end =
            change.map_or(line.len(), |bytes| if is_changed { bytes.end } else { bytes.start });
        let end = colour_end.min(change_end);
        let words =
            HtmlEscape(&text::printable(line.get(start..end).unwrap_or_default())).to_string();
        match (is_changed, class) {
            (false, "") => write!(html, "{words}"),
            (false, _) => write!(html, r#"<span class="{class}">{words}</span>"#),
            (true, _) => write!(html, r#"<mark class="{class}">{words}</mark>"#),
        }
        .ok();
        start = end;
    }
    html
}

/// For templates: a block of code in a comment.
pub fn coloured_block(code: &str, language: &str) -> Value {
    let syntax = (!language.is_empty()).then(|| SYNTAXES.find_syntax_by_token(language));
    let mut colourer = LineColourer::new(syntax.flatten());
    let lines = code.lines().map(|line| line_html(line, &colourer.colours_of(line), &[]));
    Value::from_safe_string(lines.collect::<Vec<_>>().join("\n"))
}

/// For templates: the lines of a small diff, each with its `marker` and its `html`.
pub fn marked_lines(lines: Vec<String>) -> Vec<Value> {
    let split: Vec<(&str, &str)> =
        lines.iter().map(|line| line.split_at_checked(1).unwrap_or(("", line))).collect();
    let changed = changed_ranges(&split);
    let drawn = split.iter().zip(changed).map(|((marker, line), changed)| {
        context! { marker => *marker, html => Value::from_safe_string(line_html(line, &Vec::new(), &changed)) }
    });
    drawn.collect()
}

/// The changed words of each line, given with its marker. The first removed line of a change is compared
/// with its first added line, and so on.
pub fn changed_ranges(lines: &[(&str, &str)]) -> Vec<Vec<Range<usize>>> {
    let mut ranges = vec![Vec::new(); lines.len()];
    let mut removed = std::collections::VecDeque::new();
    let mut previous_marker = "";
    for (index, (marker, line)) in lines.iter().enumerate() {
        match *marker {
            "\\" => continue,
            "-" if previous_marker == "-" => removed.push_back(index),
            "-" => removed = [index].into(),
            "+" => {
                if let Some(old) = removed.pop_front() {
                    let changed = changed_words(lines[old].1, line);
                    ranges[old] = changed.removed;
                    ranges[index] = changed.added;
                }
            }
            _ => removed.clear(),
        }
        previous_marker = marker;
    }
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_line_reads_the_same_with_colours_and_marks(
            old in "(def |if |'|\"|<b>|&amp;|é|#| |x|1){0,12}",
            line in "(def |if |'|\"|<b>|&amp;|é|#| |x|1){0,12}",
        ) {
            let colours = LineColourer::for_path("a.py").colours_of(&line);
            let html = line_html(&line, &colours, &changed_words(&old, &line).added);
            let page = scraper::Html::parse_fragment(&format!("<p>{html}</p>"));
            prop_assert_eq!(page.root_element().text().collect::<String>(), line);
            prop_assert!(!html.contains("<b>"));
        }
    }

    #[test]
    fn each_side_of_a_diff_is_coloured_as_its_own_text() {
        let lines = [(" ", "x = '''"), ("-", "if a"), ("+", "'''"), (" ", "if b"), ("-", "if c")];
        let colours = colours_of_both_sides("a.py", &lines);
        let first_classes = [1, 3, 4].map(|index| colours[index][0].1);
        assert_eq!(first_classes, ["string", "keyword", "string"]);
    }

    #[test]
    fn fuzz_coloured_lines() {
        crate::fuzz::fuzz_text(&["x = f('<b>', é) # a\nx = g(\"<b>\", é) # &amp;"], |both| {
            let (old, rest) = both.split_once('\n').unwrap_or(("", both));
            let line = rest.lines().next().unwrap_or_default();
            let colours = LineColourer::for_path("a.py").colours_of(line);
            let html = line_html(line, &colours, &changed_words(old, line).added);
            let page = scraper::Html::parse_fragment(&html);
            let mut elements = page.root_element().descendent_elements().skip(1);
            assert!(elements.all(|element| ["span", "mark"].contains(&element.value().name())));
        });
    }
}
