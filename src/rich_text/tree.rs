//! From a tree of HTML to blocks.

use scraper::{ElementRef, Html};
use url::Url;

use super::{
    CellAlignment, ListEntry, TableCell, TextBlock, TextContext, TextSpan, TooDeep, autolinks,
};
use crate::diff;
use crate::text::WordList;

/// The deepest element that is read. It keeps the blocks within what a JSON parser takes.
const MAX_DEPTH: usize = 48;

/// The tags that only end one paragraph and start another.
const PARAGRAPH_TAGS: WordList =
    WordList("caption center dd div dl dt figcaption figure li p summary");

const ALERTS: WordList = WordList("note tip important warning caution");

/// Collects the blocks of one container, such as the whole text, a quotation or a cell.
struct BlockReader<'a> {
    context: TextContext<'a>,
    depth: usize,
    /// Whether this is inside a quotation, whose words are somebody else's.
    is_quoted: bool,
    blocks: Vec<TextBlock>,
    /// The spans of the paragraph that is being read.
    spans: Vec<TextSpan>,
}

pub fn blocks_of(page: &Html, context: TextContext<'_>) -> Result<Vec<TextBlock>, TooDeep> {
    let reader =
        BlockReader { context, depth: 0, is_quoted: false, blocks: Vec::new(), spans: Vec::new() };
    reader.blocks_in(page.root_element(), None)
}

impl BlockReader<'_> {
    /// A reader for a container inside this one.
    fn inner(&self) -> Self {
        Self { blocks: Vec::new(), spans: Vec::new(), depth: self.depth + 1, ..*self }
    }

    /// The blocks inside `element`, without those of its child `left_out`.
    fn blocks_in(
        &self,
        element: ElementRef<'_>,
        left_out: Option<ElementRef<'_>>,
    ) -> Result<Vec<TextBlock>, TooDeep> {
        let mut inner = self.inner();
        inner.read_children(element, left_out, &TextSpan::default())?;
        inner.end_paragraph();
        Ok(inner.blocks)
    }

    /// The running text inside `element`, and the other blocks that it holds.
    fn title_in(
        &self,
        element: ElementRef<'_>,
    ) -> Result<(Vec<TextSpan>, Vec<TextBlock>), TooDeep> {
        let mut title = Vec::new();
        let mut rest = Vec::new();
        for block in self.blocks_in(element, None)? {
            match block {
                TextBlock::Paragraph { spans } | TextBlock::Heading { spans, .. }
                    if title.is_empty() =>
                {
                    title = spans
                }
                other => rest.push(other),
            }
        }
        Ok((title, rest))
    }

    /// Reads the children of `element`. `style` is a span with no text, in the style that holds here.
    fn read_children(
        &mut self,
        element: ElementRef<'_>,
        left_out: Option<ElementRef<'_>>,
        style: &TextSpan,
    ) -> Result<(), TooDeep> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(TooDeep);
        }
        for child in element.children() {
            if let Some(text) = child.value().as_text() {
                self.add_text(text, style);
            } else if let Some(child) = ElementRef::wrap(child)
                && Some(child) != left_out
            {
                self.read_element(child, style)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn read_element(&mut self, element: ElementRef<'_>, style: &TextSpan) -> Result<(), TooDeep> {
        if let Some(blocks) = self.as_blocks(element)? {
            self.end_paragraph();
            self.blocks.extend(blocks);
            return Ok(());
        }
        let mut style = style.clone();
        match element.value().name() {
            "br" => self.add_line_break(),
            "img" => self.add_image(element, &style),
            "video" => {
                let url = self.address(element.attr("src"));
                self.add_span(TextSpan { text: "video".into(), url, ..style.clone() });
            }
            "sup" if has_class(element, "footnote-reference") => {
                self.add_span(TextSpan { text: format!("[{}]", text_in(element)), ..style });
                return Ok(());
            }
            // Without a sign, an exponent would read as more digits.
            "sup" if self.ends_in_a_word() => self.add_text("^", &style),
            "b" | "strong" | "dt" => style.bold = true,
            "i" | "em" | "cite" | "var" => style.italic = true,
            "s" | "del" | "strike" => style.strike = true,
            "code" | "kbd" | "samp" | "tt" => style.code = true,
            "a" => style.url = self.address(element.attr("href")),
            _ => {}
        }
        let is_paragraph = PARAGRAPH_TAGS.has(element.value().name());
        if is_paragraph {
            self.end_paragraph();
        }
        self.read_children(element, None, &style)?;
        if is_paragraph {
            self.end_paragraph();
        }
        Ok(())
    }

    /// The blocks that `element` is, or `None` if it only holds running text or other blocks.
    fn as_blocks(&self, element: ElementRef<'_>) -> Result<Option<Vec<TextBlock>>, TooDeep> {
        let name = element.value().name();
        let block = match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                let (spans, rest) = self.title_in(element)?;
                let heading = TextBlock::Heading { level: name[1..].parse().unwrap_or(6), spans };
                return Ok(Some([vec![heading], rest].concat()));
            }
            "table" => return self.table(element).map(Some),
            "ul" | "ol" => self.list(element)?,
            "details" => self.details(element)?,
            "pre" => self.code(element),
            "hr" => TextBlock::Rule,
            "blockquote" => {
                let is_its_kind =
                    |kind: &&str| has_class(element, &format!("markdown-alert-{kind}"));
                let alert: Option<String> = ALERTS.words().find(is_its_kind).map(Into::into);
                let is_quoted = self.is_quoted || alert.is_none();
                let reader = Self { is_quoted, depth: self.depth, ..self.inner() };
                TextBlock::Quote { alert, blocks: reader.blocks_in(element, None)? }
            }
            "div" if has_class(element, "footnote-definition") => {
                let label = child_named(element, "sup");
                let blocks = self.blocks_in(element, label)?;
                TextBlock::Footnote { label: label.map(text_in).unwrap_or_default(), blocks }
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![block]))
    }

    fn list(&self, list: ElementRef<'_>) -> Result<TextBlock, TooDeep> {
        if self.depth > MAX_DEPTH {
            return Err(TooDeep);
        }
        let mut items = Vec::new();
        for node in list.children() {
            match ElementRef::wrap(node) {
                Some(item) if item.value().name() == "li" => {
                    let first_paragraph = child_named(item, "p").unwrap_or(item);
                    let checkbox = child_named(first_paragraph, "input");
                    let checked = checkbox.map(|checkbox| checkbox.attr("checked").is_some());
                    items.push(ListEntry { checked, blocks: self.blocks_in(item, None)? });
                }
                // A list that was never closed holds all that follows it.
                element => {
                    let mut stray = self.inner();
                    if let Some(element) = element {
                        stray.read_element(element, &TextSpan::default())?;
                    } else if let Some(text) = node.value().as_text() {
                        stray.add_text(text, &TextSpan::default());
                    }
                    stray.end_paragraph();
                    match items.last_mut() {
                        Some(last) => last.blocks.append(&mut stray.blocks),
                        None if stray.blocks.is_empty() => {}
                        None => items.push(ListEntry { checked: None, blocks: stray.blocks }),
                    }
                }
            }
        }
        let first = list.attr("start").and_then(|start| start.parse().ok()).unwrap_or(1);
        Ok(TextBlock::List { start: (list.value().name() == "ol").then_some(first), items })
    }

    /// The table, after its caption if it has one.
    fn table(&self, table: ElementRef<'_>) -> Result<Vec<TextBlock>, TooDeep> {
        let mut blocks = Vec::new();
        let mut rows = Vec::new();
        for part in table.child_elements() {
            if part.value().name() == "caption" {
                blocks.extend(self.blocks_in(part, None)?);
                continue;
            }
            for row in part.child_elements() {
                rows.push(
                    row.child_elements().map(|cell| self.cell(cell)).collect::<Result<_, _>>()?,
                );
            }
        }
        blocks.push(TextBlock::Table { rows });
        Ok(blocks)
    }

    fn cell(&self, cell: ElementRef<'_>) -> Result<TableCell, TooDeep> {
        let align = match cell.attr("align").or(cell.attr("style")).unwrap_or_default() {
            "right" | "text-align: right" => CellAlignment::Right,
            "center" | "text-align: center" => CellAlignment::Center,
            _ => CellAlignment::Left,
        };
        Ok(TableCell {
            header: cell.value().name() == "th",
            align,
            blocks: self.blocks_in(cell, None)?,
        })
    }

    fn details(&self, details: ElementRef<'_>) -> Result<TextBlock, TooDeep> {
        let title = child_named(details, "summary");
        let (mut summary, mut blocks) =
            title.map(|title| self.title_in(title)).transpose()?.unwrap_or_default();
        if summary.is_empty() {
            summary.push(TextSpan { text: "Details".into(), ..TextSpan::default() });
        }
        blocks.extend(self.blocks_in(details, title)?);
        Ok(TextBlock::Details { summary, blocks })
    }

    fn code(&self, pre: ElementRef<'_>) -> TextBlock {
        let classes = child_named(pre, "code").and_then(|code| code.attr("class"));
        let named = classes.and_then(|classes| classes.strip_prefix("language-"));
        let language = named.or(pre.attr("lang")).unwrap_or_default();
        let text = text_in(pre);
        // Whoever quotes a suggestion may be arguing against it, so it cannot be applied as theirs.
        if language == "suggestion" && !self.is_quoted {
            let old = self.context.commented_lines.unwrap_or_default();
            return TextBlock::Suggestion { lines: diff::marked_lines(old, &text) };
        }
        let text = text.strip_suffix('\n').unwrap_or(&text).to_owned();
        TextBlock::Code { language: language.to_lowercase(), text }
    }

    fn ends_in_a_word(&self) -> bool {
        self.spans.last().is_some_and(|span| span.text.ends_with(char::is_alphanumeric))
    }

    fn add_text(&mut self, text: &str, style: &TextSpan) {
        if style.code {
            // Bots put a zero-width space in a name, so that GitHub notifies nobody.
            return self
                .add_span(TextSpan { text: text.replace("@\u{200b}", "@"), ..style.clone() });
        }
        let mut collapsed = String::new();
        let mut follows_a_space =
            self.spans.last().is_none_or(|last| last.text.ends_with([' ', '\n']));
        for c in text.chars() {
            let is_space = c.is_ascii_whitespace();
            if !(is_space && follows_a_space) {
                collapsed.push(if is_space { ' ' } else { c });
            }
            follows_a_space = is_space;
        }
        for span in autolinks::spans_of(&collapsed, style, self.context.repo) {
            self.add_span(span);
        }
    }

    fn add_line_break(&mut self) {
        if !self.spans.is_empty() {
            self.add_span(TextSpan { text: "\n".into(), ..TextSpan::default() });
        }
    }

    fn add_image(&mut self, image: ElementRef<'_>, style: &TextSpan) {
        let text = crate::text::one_line(image.attr("alt").unwrap_or_default());
        let address = self.address(image.attr("src")).filter(|url| url.starts_with("http"));
        let fetchable = address
            .as_ref()
            .zip(self.context.repo)
            .is_some_and(|(address, repo)| repo.host.own_image(address).is_some());
        self.add_span(TextSpan { text, image: address, fetchable, ..style.clone() });
    }

    /// Adds a span, as part of the last one if they look alike.
    fn add_span(&mut self, span: TextSpan) {
        let look = |span: &TextSpan| (span.bold, span.italic, span.strike, span.code);
        match self.spans.last_mut() {
            _ if span.image.is_some() => self.spans.push(span),
            _ if span.text.is_empty() => {}
            Some(last)
                if last.image.is_none() && look(last) == look(&span) && last.url == span.url =>
            {
                last.text += &span.text
            }
            _ => self.spans.push(span),
        }
    }

    fn end_paragraph(&mut self) {
        while let Some(last) = self.spans.last_mut()
            && !last.code
            && last.image.is_none()
        {
            last.text.truncate(last.text.trim_end().len());
            if !last.text.is_empty() {
                break;
            }
            self.spans.pop();
        }
        if !self.spans.is_empty() {
            self.blocks.push(TextBlock::Paragraph { spans: std::mem::take(&mut self.spans) });
        }
    }

    /// The whole address that a link stands for, if it is safe to open.
    fn address(&self, written: Option<&str>) -> Option<String> {
        let written = written.filter(|written| !written.is_empty() && !written.starts_with('#'))?;
        let page =
            self.context.repo.and_then(|repo| Url::parse(&format!("{}/pull/", repo.url())).ok());
        let url = Url::options().base_url(page.as_ref()).parse(written).ok()?;
        matches!(url.scheme(), "http" | "https" | "mailto").then(|| url.into())
    }
}

fn child_named<'a>(element: ElementRef<'a>, name: &str) -> Option<ElementRef<'a>> {
    element.child_elements().find(|child| child.value().name() == name)
}

fn has_class(element: ElementRef<'_>, class: &str) -> bool {
    element.attr("class") == Some(class)
}

/// All the text inside `element`, as it is.
fn text_in(element: ElementRef<'_>) -> String {
    let mut text = String::new();
    for node in element.descendants().map(|node| node.value()) {
        if let Some(part) = node.as_text() {
            text += part;
        } else if node.as_element().is_some_and(|element| element.name() == "br") {
            text.push('\n');
        }
    }
    text
}
