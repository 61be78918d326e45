//! Running tree-sitter on one file, within limits, and keeping what its query captures.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{
    Node, ParseOptions, ParseState, Parser, Point, QueryCapture, QueryCursor, QueryCursorOptions,
    QueryCursorState, StreamingIterator, Tree,
};

use super::language::SourceLanguage;
use super::outline::LineRange;

/// The time allowed for one file: a hundred times what an honest file of the largest size takes.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The captures of one file, each kind in the order of the text.
#[derive(Default)]
pub struct SyntaxCaptures {
    pub blocks: Vec<SyntaxBlock>,
    pub words: Vec<(SourceRange, IdentifierRole)>,
    pub imports: Vec<SourceRange>,
    pub tests: Vec<LineRange>,
}

/// A part of a file, in bytes and in lines.
pub struct SourceRange {
    pub bytes: Range<usize>,
    pub lines: LineRange,
}

/// A captured definition or scope, with the bytes of its name and of its owner's.
pub struct SyntaxBlock {
    pub range: SourceRange,
    pub kind: SyntaxBlockKind,
    pub name: Range<usize>,
    pub owner: Option<Range<usize>>,
}

/// Whether a block was captured as `@item`, `@type` or `@scope`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SyntaxBlockKind {
    Item,
    Type,
    Scope,
}

/// Whether an identifier was captured as `@word`, `@member`, `@call` or `@module`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdentifierRole {
    Word,
    Member,
    Call,
    Module,
}

/// What the language's query captures in `source`, or `None` if it has a syntax error or takes too
/// long.
pub fn capture(language: SourceLanguage, source: &str) -> Option<SyntaxCaptures> {
    let query = language.query()?;
    let deadline = Instant::now() + TIME_LIMIT;
    let tree = parse(language, source, deadline).filter(|tree| !tree.root_node().has_error())?;
    let mut captures = SyntaxCaptures::default();
    let mut progress = |_: &QueryCursorState| until(deadline);
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let mut cursor = QueryCursor::new();
    let mut matches =
        cursor.matches_with_options(query, tree.root_node(), source.as_bytes(), options);
    while let Some(found) = matches.next() {
        if Instant::now() >= deadline {
            break;
        }
        captures.add(found.captures(), query.capture_names(), source);
    }
    captures.blocks.sort_by_key(|block| (block.range.bytes.start, block.name.start));
    captures.words.sort_by_key(|(range, _)| range.bytes.start);
    captures.imports.sort_by_key(|range| range.bytes.start);
    (Instant::now() < deadline).then_some(captures)
}

fn parse(language: SourceLanguage, source: &str, deadline: Instant) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.grammar()).ok()?;
    let bytes = source.as_bytes();
    let mut read = |offset: usize, _: Point| bytes.get(offset..).unwrap_or_default();
    let mut progress = |_: &ParseState| until(deadline);
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options))
}

fn until(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

impl SyntaxCaptures {
    fn add(&mut self, found: &[QueryCapture<'_>], labels: &[&str], source: &str) {
        let label = |capture: &QueryCapture<'_>| labels[capture.index as usize];
        let part = |wanted: &str| {
            found.iter().find(|capture| label(capture) == wanted).map(|part| part.node.byte_range())
        };
        let block = |node: Node<'_>, kind: SyntaxBlockKind| {
            Some(SyntaxBlock {
                range: range_of(node),
                kind,
                name: part("name")?,
                owner: part("owner"),
            })
        };
        for capture in found {
            let node = capture.node;
            match label(capture) {
                "word" => self.words.push((range_of(node), IdentifierRole::Word)),
                "member" => self.words.push((range_of(node), IdentifierRole::Member)),
                "call" => self.words.push((range_of(node), IdentifierRole::Call)),
                "module" => self.words.push((range_of(node), IdentifierRole::Module)),
                "item" => self.blocks.extend(block(node, SyntaxBlockKind::Item)),
                "type" => self.blocks.extend(block(node, SyntaxBlockKind::Type)),
                "scope" => self.blocks.extend(block(node, SyntaxBlockKind::Scope)),
                "import" => self.imports.push(range_of(node)),
                "attribute" => self.add_test(node, source),
                _ => {}
            }
        }
    }

    /// Records the lines of the test, or the module of tests, that a Rust attribute marks.
    fn add_test(&mut self, attribute: Node<'_>, source: &str) {
        let text = source.get(attribute.byte_range()).unwrap_or_default();
        let first = range_of(attribute).lines.first;
        let is_test = matches!(text, "#[test]" | "#[cfg(test)]") || text.ends_with("::test]");
        if !is_test || self.tests.last().is_some_and(|outer| outer.last >= first) {
            return;
        }
        let item = std::iter::successors(Some(attribute), |node| node.next_named_sibling())
            .take(20)
            .find(|node| !matches!(node.kind(), "attribute_item" | "line_comment"));
        if let Some(item) = item {
            self.tests.push(LineRange { first, last: range_of(item).lines.last });
        }
    }
}

fn range_of(node: Node<'_>) -> SourceRange {
    let line = |point: Point| point.row as u32 + 1;
    let lines = LineRange { first: line(node.start_position()), last: line(node.end_position()) };
    SourceRange { bytes: node.byte_range(), lines }
}
