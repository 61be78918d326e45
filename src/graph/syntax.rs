//! Running tree-sitter on one file, within limits, and keeping what its query captures.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{
    Node, ParseOptions, ParseState, Parser, Point, QueryCapture, QueryCursor, QueryCursorOptions,
    QueryCursorState, StreamingIterator, Tree,
};

use super::language::Language;
use super::outline::Lines;

/// A hundred times what an honest file of the largest size takes.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The captures of one file, each kind in the order of the text.
#[derive(Default)]
pub struct Captures {
    pub blocks: Vec<Block>,
    pub words: Vec<(Spot, Role)>,
    pub imports: Vec<Spot>,
    pub tests: Vec<Lines>,
}

pub struct Spot {
    pub bytes: Range<usize>,
    pub lines: Lines,
}

pub struct Block {
    pub spot: Spot,
    pub shape: Shape,
    pub name: Range<usize>,
    pub owner: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Item,
    Type,
    Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Word,
    Member,
    Call,
    Module,
}

/// `None` for a file that has a syntax error or takes too long.
pub fn capture(language: Language, source: &str) -> Option<Captures> {
    let query = language.query()?;
    let deadline = Instant::now() + TIME_LIMIT;
    let tree = parse(language, source, deadline).filter(|tree| !tree.root_node().has_error())?;
    let mut captures = Captures::default();
    let mut progress = |_: &QueryCursorState| until(deadline);
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let mut cursor = QueryCursor::new();
    let mut matches =
        cursor.matches_with_options(query, tree.root_node(), source.as_bytes(), options);
    while let Some(found) = matches.next().filter(|_| Instant::now() < deadline) {
        captures.add(found.captures(), query.capture_names(), source);
    }
    captures.blocks.sort_by_key(|block| (block.spot.bytes.start, block.name.start));
    captures.words.sort_by_key(|(spot, _)| spot.bytes.start);
    captures.imports.sort_by_key(|spot| spot.bytes.start);
    (Instant::now() < deadline).then_some(captures)
}

fn parse(language: Language, source: &str, deadline: Instant) -> Option<Tree> {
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

impl Captures {
    fn add(&mut self, found: &[QueryCapture<'_>], labels: &[&str], source: &str) {
        let label = |capture: &QueryCapture<'_>| labels[capture.index as usize];
        let part = |wanted: &str| {
            found.iter().find(|capture| label(capture) == wanted).map(|part| part.node.byte_range())
        };
        let block = |node: Node<'_>, shape: Shape| {
            Some(Block { spot: spot(node), shape, name: part("name")?, owner: part("owner") })
        };
        for capture in found {
            let node = capture.node;
            match label(capture) {
                "word" => self.words.push((spot(node), Role::Word)),
                "member" => self.words.push((spot(node), Role::Member)),
                "call" => self.words.push((spot(node), Role::Call)),
                "module" => self.words.push((spot(node), Role::Module)),
                "item" => self.blocks.extend(block(node, Shape::Item)),
                "type" => self.blocks.extend(block(node, Shape::Type)),
                "scope" => self.blocks.extend(block(node, Shape::Scope)),
                "import" => self.imports.push(spot(node)),
                "attribute" => self.add_test(node, source),
                _ => {}
            }
        }
    }

    /// Rust marks a test, or a module of tests, with an attribute before it.
    fn add_test(&mut self, attribute: Node<'_>, source: &str) {
        let text = source.get(attribute.byte_range()).unwrap_or_default();
        let first = spot(attribute).lines.first;
        let is_test = matches!(text, "#[test]" | "#[cfg(test)]") || text.ends_with("::test]");
        if !is_test || self.tests.last().is_some_and(|outer| outer.last >= first) {
            return;
        }
        let item = std::iter::successors(Some(attribute), |node| node.next_named_sibling())
            .take(20)
            .find(|node| !matches!(node.kind(), "attribute_item" | "line_comment"));
        self.tests.extend(item.map(|item| Lines { first, last: spot(item).lines.last }));
    }
}

fn spot(node: Node<'_>) -> Spot {
    let line = |point: Point| point.row as u32 + 1;
    let lines = Lines { first: line(node.start_position()), last: line(node.end_position()) };
    Spot { bytes: node.byte_range(), lines }
}
