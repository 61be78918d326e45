//! A GraphQL query from which fields can be taken out.
//!
//! One field that a server lacks, or that a token may not read, can fail a whole query. Asking
//! again without it makes it cost that field only.

use std::collections::HashSet;

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection};

use crate::error::{Error, Result};

const FRAGMENTS: &str = include_str!("queries/fragments.graphql");

type Selections = Vec<Selection<'static, String>>;

/// A parsed GraphQL query, with its fragments written out.
pub struct QueryDocument {
    query: ast::Query<'static, String>,
}

impl QueryDocument {
    /// Parses a query and writes each fragment out where it is used, so that a field has one path.
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = ast::parse_query::<String>(&format!("{text}\n{FRAGMENTS}"))
            .map(ast::Document::into_static);
        let mut query = None;
        let mut fragments = Vec::new();
        for definition in parsed.map_err(Error::internal)?.definitions {
            match definition {
                Definition::Operation(OperationDefinition::Query(found)) => query = Some(found),
                Definition::Fragment(fragment) => fragments.push(fragment),
                Definition::Operation(_) => {}
            }
        }
        let mut query = query.ok_or_else(|| Error::internal("a document has no query"))?;
        expand(&mut query.selection_set.items, &fragments);
        Ok(Self { query })
    }

    /// Takes out every field of this name. Returns whether there was one.
    pub fn remove_named(&mut self, name: &str) -> bool {
        remove(&mut self.query.selection_set.items, &mut Vec::new(), &|_, field| field == name)
    }

    /// Takes out the field at this path of the reply. Returns whether there was one.
    pub fn remove_at(&mut self, path: &[&str]) -> bool {
        remove(&mut self.query.selection_set.items, &mut Vec::new(), &|at, _| at == path)
    }

    /// The query text to send. Unused variables are left out, since they would make it invalid.
    pub fn text(&self) -> String {
        let mut query = self.query.clone();
        let declared = std::mem::take(&mut query.variable_definitions);
        let body = query.to_string();
        let leading_name =
            |rest: &str| rest.chars().take_while(char::is_ascii_alphanumeric).collect::<String>();
        let used: HashSet<String> = body.split('$').skip(1).map(leading_name).collect();
        query.variable_definitions =
            declared.into_iter().filter(|variable| used.contains(&variable.name)).collect();
        query.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn children<'a>(selection: &'a mut Selection<'static, String>) -> Option<&'a mut Selections> {
    match selection {
        Selection::Field(field) => Some(&mut field.selection_set.items),
        Selection::InlineFragment(fragment) => Some(&mut fragment.selection_set.items),
        Selection::FragmentSpread(_) => None,
    }
}

fn expand(selections: &mut Selections, fragments: &[ast::FragmentDefinition<'static, String>]) {
    for selection in selections {
        if let Selection::FragmentSpread(spread) = selection
            && let Some(fragment) =
                fragments.iter().find(|fragment| fragment.name == spread.fragment_name)
        {
            *selection = Selection::InlineFragment(ast::InlineFragment {
                position: spread.position,
                type_condition: Some(fragment.type_condition.clone()),
                directives: spread.directives.clone(),
                selection_set: fragment.selection_set.clone(),
            });
        }
        if let Some(children) = children(selection) {
            expand(children, fragments);
        }
    }
}

/// Removes the fields whose path and name `is_unwanted` accepts, and whatever that leaves empty.
fn remove(
    selections: &mut Selections,
    path: &mut Vec<String>,
    is_unwanted: &dyn Fn(&[String], &str) -> bool,
) -> bool {
    let mut removed = false;
    selections.retain_mut(|selection| {
        let depth = path.len();
        let mut should_remove = false;
        if let Selection::Field(field) = selection {
            path.push(field.alias.clone().unwrap_or_else(|| field.name.clone()));
            should_remove = is_unwanted(path, &field.name);
        }
        if !should_remove
            && let Some(children) = children(selection)
            && remove(children, path, is_unwanted)
        {
            removed = true;
            should_remove = children.is_empty();
        }
        path.truncate(depth);
        removed |= should_remove;
        !should_remove
    });
    removed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_goes_with_all_that_only_it_needed() {
        let text = "query Q($a: Int, $ab: Int) { x(n: $a) { y } mine: z(n: $ab) { y ...Who ... on Team { slug } } }";
        let mut document = QueryDocument::parse(text).unwrap();
        assert!(
            document.remove_at(&["x", "y"])
                && document.remove_named("slug")
                && document.remove_at(&["mine", "login"])
        );
        assert!(!document.remove_named("slug"));
        assert_eq!(
            document.text(),
            "query Q($ab: Int) { mine: z(n: $ab) { y ... on Actor { __typename } } }"
        );
    }
}
