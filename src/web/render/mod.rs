//! From the daemon's data to HTML: the templates, and what they need worked out for them.

mod code;
mod diagram;
pub mod links;
pub mod notes;
pub mod pieces;
mod report_parts;
mod rows;

use jiff::Timestamp;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{
    Environment, Output, State, UndefinedBehavior, Value, escape_formatter, path_loader,
};

use super::assets::WebFiles;
use crate::error::{Error, Result, root_cause};
use crate::rich_text::TextContext;
use crate::text;

/// The files of `web/templates`. Whatever they print is escaped, and a field that is not there is an error.
pub struct PageTemplates(Environment<'static>);

impl PageTemplates {
    pub fn new(files: &WebFiles) -> Result<Self> {
        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        templates.set_syntax(syntax.map_err(Error::internal)?);
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.set_formatter(print_visibly);
        let built_in = files.clone();
        match &files.edited_folder {
            Some(folder) => templates.set_loader(path_loader(folder.join("templates"))),
            None => templates.set_loader(move |name| {
                Ok(built_in.read(&format!("templates/{name}")).map(String::from))
            }),
        }
        templates.add_function("url", links::url);
        templates.add_function("place", links::place);
        templates.add_filter("encoded", links::encoded);
        templates.add_filter("web_address", links::web_address);
        templates.add_filter("json", |value: Value| {
            text::visible_json(&serde_json::json!(value).to_string())
        });
        templates.add_filter("age", age);
        templates.add_filter("count_of", text::count);
        templates.add_filter("digest", |value: Value| {
            text::digest(serde_json::json!(value).to_string(), 12)
        });
        templates.add_filter("markdown", |source: &str| {
            Value::from(Serde(TextContext::default().render(source)))
        });
        templates.add_filter("coloured", code::coloured_block);
        templates.add_filter("marked_lines", code::marked_lines);
        templates.add_filter("with_marker", |code: &str, marker: &str| {
            code.lines().map(|line| format!("{marker}{line}")).collect::<Vec<_>>()
        });
        templates.add_filter("diagram", diagram::lay_out);
        templates.add_filter("report_parts", report_parts::cut);
        Ok(Self(templates))
    }

    pub fn render(&self, name: &str, context: Value) -> Result<String> {
        let rendered = self.0.get_template(name).and_then(|template| template.render(context));
        rendered.map_err(|why| Error::internal(root_cause(&why)))
    }
}

/// Escapes a value, and spells out the characters that hide or reorder text. Null prints as nothing.
fn print_visibly(
    out: &mut Output,
    state: &mut State,
    value: &Value,
) -> Result<(), minijinja::Error> {
    match value.as_str() {
        _ if value.is_none() => Ok(()),
        Some(raw) if !value.is_safe() && raw.contains(text::is_unprintable) => {
            escape_formatter(out, state, &text::printable(&raw.replace("\r\n", "\n")).into())
        }
        _ => escape_formatter(out, state, value),
    }
}

fn age(time: &str) -> String {
    time.parse().map(|then| text::age(then, Timestamp::now())).unwrap_or_default()
}
