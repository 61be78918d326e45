//! Comparing paths, operations, parameters, bodies and responses.

use std::collections::{BTreeMap, BTreeSet};

use super::documents::DocumentNode;
use super::schemas::{MessageDirection, SchemaComparer};
use super::{ApiComparison, BeforeAndAfter};

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// Members of a path, a parameter or a media type that bind a client, and that are not compared.
const NOT_COMPARED: [&str; 7] = [
    "additionalOperations",
    "allowEmptyValue",
    "allowReserved",
    "encoding",
    "itemEncoding",
    "prefixEncoding",
    "itemSchema",
];

/// Parameters by their location, such as `query`, and by what identifies each in that location.
type ParameterMap<'a> = BTreeMap<(&'a str, String), DocumentNode<'a>>;

struct OperationComparer<'a, 'f> {
    roots: BeforeAndAfter<DocumentNode<'a>>,
    comparison: &'f mut ApiComparison,
    schemas: SchemaComparer<'a>,
}

pub fn compare<'a>(roots: BeforeAndAfter<DocumentNode<'a>>, comparison: &mut ApiComparison) {
    let mut comparer = OperationComparer { roots, comparison, schemas: SchemaComparer::default() };
    let new_routes: BTreeMap<&str, DocumentNode> = routes(roots.new).into_iter().collect();
    let routes_by_template: BTreeMap<String, &str> =
        new_routes.keys().map(|route| (template(route), *route)).collect();
    for (route, old) in routes(roots.old) {
        let renamed = || new_routes.get_key_value(*routes_by_template.get(&template(route))?);
        match new_routes.get_key_value(route).or_else(renamed) {
            Some((new_route, new)) => comparer.compare_path(
                BeforeAndAfter { old: route, new: *new_route },
                BeforeAndAfter { old, new: *new },
            ),
            None => comparer.comparison.breaks(format!("The path {route} was removed")),
        }
    }
    comparer.note_changed_entry("The document", "webhooks", roots);
    let schemes = |root: DocumentNode<'a>| {
        root.get("components").map(|all| all.entries("securitySchemes")).unwrap_or_default()
    };
    let new_schemes = schemes(roots.new);
    for (name, old) in schemes(roots.old) {
        // A scheme that was removed is reported at each operation that used it.
        if new_schemes.iter().any(|(new_name, new)| *new_name == name && !new.is_same_as(old)) {
            comparer.comparison.cannot_check(format!(
                "The security scheme {name} changed, and the two cannot be compared"
            ));
        }
    }
}

pub fn routes(root: DocumentNode<'_>) -> Vec<(&str, DocumentNode<'_>)> {
    root.entries("paths").into_iter().filter(|(route, _)| !route.starts_with("x-")).collect()
}

impl<'a> OperationComparer<'a, '_> {
    fn compare_path(
        &mut self,
        route: BeforeAndAfter<&str>,
        items: BeforeAndAfter<DocumentNode<'a>>,
    ) {
        let as_written = items;
        let Some(items) = self.resolved(route.old, items) else { return };
        self.note_uncompared_changes(route.old, items);
        for method in METHODS {
            // A path can have operations beside its `$ref`.
            let Some(old) = as_written.old.get(method).or(items.old.get(method)) else { continue };
            let place = format!("{} {}", method.to_uppercase(), route.old);
            let Some(new) = as_written.new.get(method).or(items.new.get(method)) else {
                self.comparison.breaks(format!("{place} was removed"));
                continue;
            };
            let Some(operations) = self.resolved(&place, BeforeAndAfter { old, new }) else {
                continue;
            };
            let before = parameters(route.old, items.old, operations.old);
            let after = parameters(route.new, items.new, operations.new);
            if let Some(parameters) = self.comparison.both(&place, before, after) {
                self.compare_parameters(&place, &parameters);
            }
            self.compare_body(&format!("{place}, request body"), operations);
            self.compare_responses(&place, operations);
            self.compare_security(&place, operations);
            self.note_changed_entry(&place, "callbacks", operations);
            self.note_changed_server([operations, items, self.roots]);
        }
    }

    /// Compares the security requirements. A client that met one of the old requirements must meet
    /// one of the new.
    fn compare_security(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        let before = security_choices(operations.old, self.roots.old);
        let after = security_choices(operations.new, self.roots.new);
        if !before.iter().all(|had| after.iter().any(|needed| needed.is_subset(had))) {
            self.comparison.breaks(format!("{place} needs other credentials or more scopes"));
        }
    }

    /// Notes each changed member of `NOT_COMPARED`, since what cannot be judged here must not pass.
    fn note_uncompared_changes(&mut self, place: &str, holders: BeforeAndAfter<DocumentNode<'a>>) {
        for key in NOT_COMPARED {
            if let Some(old) = holders.old.get(key)
                && !holders.new.get(key).is_some_and(|new| new.is_same_as(old))
            {
                self.comparison
                    .cannot_check(format!("{place}: its {key} changed, which is not compared"));
            }
        }
    }

    /// Notes that the mapping under `key` was not checked, if an entry of it changed or was
    /// removed. Entries may be added.
    fn note_changed_entry(
        &mut self,
        place: &str,
        key: &str,
        holders: BeforeAndAfter<DocumentNode<'a>>,
    ) {
        let kept: BTreeMap<&str, DocumentNode<'a>> = holders.new.entries(key).into_iter().collect();
        let is_kept = |(name, old): &(&str, DocumentNode<'a>)| {
            kept.get(name).is_some_and(|new| new.is_same_as(*old))
        };
        if !holders.old.entries(key).iter().all(is_kept) {
            self.comparison
                .cannot_check(format!("{place}: its {key} changed, which is not compared"));
        }
    }

    /// Notes each server that changed or was removed. An operation's servers are those of the first
    /// of its `holders` that lists any.
    fn note_changed_server(&mut self, holders: [BeforeAndAfter<DocumentNode<'a>>; 3]) {
        let servers = |holders: [DocumentNode<'a>; 3]| {
            holders
                .iter()
                .map(|holder| holder.list("servers"))
                .find(|list| !list.is_empty())
                .unwrap_or_default()
        };
        let kept = servers(holders.map(|pair| pair.new));
        for old in servers(holders.map(|pair| pair.old)) {
            if !kept.iter().any(|new| new.is_same_as(old)) {
                let url = old.text("url").unwrap_or_default();
                self.comparison.cannot_check(format!(
                    "The server {url}, which clients may use, has changed or gone"
                ));
            }
        }
    }

    fn compare_headers(&mut self, place: &str, responses: BeforeAndAfter<DocumentNode<'a>>) {
        let kept = responses.new.entries("headers");
        for (name, old) in responses.old.entries("headers") {
            let place = format!("{place}, header {name}");
            let Some((_, new)) =
                kept.iter().find(|(new_name, _)| new_name.eq_ignore_ascii_case(name))
            else {
                self.comparison.breaks(format!("{place} was removed"));
                continue;
            };
            let Some(headers) = self.resolved(&place, BeforeAndAfter { old, new: *new }) else {
                continue;
            };
            if headers.old.is("required") && !headers.new.is("required") {
                self.comparison.breaks(format!("{place} is no longer always there"));
            }
            self.compare_payload(&place, headers, MessageDirection::Response);
        }
    }

    fn compare_parameters(&mut self, place: &str, all: &BeforeAndAfter<ParameterMap<'a>>) {
        let place_of = |kind: &str, node: DocumentNode<'_>| {
            format!("{place}, {kind} parameter {}", node.text("name").unwrap_or_default())
        };
        for (key, old) in &all.old {
            let place = place_of(key.0, *old);
            match all.new.get(key) {
                Some(new) => {
                    if style_of(key.0, *old) != style_of(key.0, *new) {
                        self.comparison.cannot_check(format!(
                            "{place}: its style changed, and styles are not compared"
                        ));
                    }
                    self.compare_payload(
                        &place,
                        BeforeAndAfter { old: *old, new: *new },
                        MessageDirection::Request,
                    );
                }
                None => self.comparison.breaks(format!("{place} was removed")),
            }
        }
        // Whoever calls a path fills in its placeholders, declared or not.
        for (key, new) in all.new.iter().filter(|(key, _)| key.0 != "path") {
            if new.is("required") && !all.old.get(key).is_some_and(|old| old.is("required")) {
                self.comparison.breaks(format!("{} is now required", place_of(key.0, *new)));
            }
        }
    }

    fn compare_body(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        let body = |operation: DocumentNode<'a>| {
            operation.get("requestBody").map(DocumentNode::resolved).transpose()
        };
        let Some(bodies) = self.comparison.both(place, body(operations.old), body(operations.new))
        else {
            return;
        };
        let is_required =
            |body: Option<DocumentNode<'_>>| body.is_some_and(|body| body.is("required"));
        if is_required(bodies.new) && !is_required(bodies.old) {
            self.comparison.breaks(format!("{place} is now required"));
        }
        match (bodies.old, bodies.new) {
            (Some(old), Some(new)) => {
                self.compare_payload(place, BeforeAndAfter { old, new }, MessageDirection::Request)
            }
            (Some(_), None) => self.comparison.breaks(format!("{place} was removed")),
            (None, _) => {}
        }
    }

    fn compare_responses(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        for (status, old) in operations.old.entries("responses") {
            let place = format!("{place}, response {status}");
            match operations.new.get("responses").and_then(|all| all.get(status)) {
                _ if status.starts_with("x-") => {}
                None => self.comparison.breaks(format!("{place} was removed")),
                Some(new) => {
                    if let Some(responses) = self.resolved(&place, BeforeAndAfter { old, new }) {
                        self.compare_payload(&place, responses, MessageDirection::Response);
                        self.compare_headers(&place, responses);
                    }
                }
            }
        }
    }

    /// Compares the schemas of a parameter, body or response. It has a schema of its own, or one
    /// for each media type.
    fn compare_payload(
        &mut self,
        place: &str,
        holders: BeforeAndAfter<DocumentNode<'a>>,
        direction: MessageDirection,
    ) {
        self.compare_schema(place, holders, direction);
        self.note_uncompared_changes(place, holders);
        for (media, old) in holders.old.entries("content") {
            match holders.new.get("content").and_then(|all| all.get(media)) {
                Some(new) => {
                    self.compare_schema(place, BeforeAndAfter { old, new }, direction);
                    self.note_uncompared_changes(place, BeforeAndAfter { old, new });
                }
                None => {
                    self.comparison.breaks(format!("{place}: the media type {media} was removed"))
                }
            }
        }
    }

    fn compare_schema(
        &mut self,
        place: &str,
        holders: BeforeAndAfter<DocumentNode<'a>>,
        direction: MessageDirection,
    ) {
        let schemas = |holder: DocumentNode<'a>| holder.get("schema").into_iter().collect();
        self.schemas.compare(
            place,
            BeforeAndAfter { old: schemas(holders.old), new: schemas(holders.new) },
            direction,
            self.comparison,
        );
    }

    fn resolved(
        &mut self,
        place: &str,
        nodes: BeforeAndAfter<DocumentNode<'a>>,
    ) -> Option<BeforeAndAfter<DocumentNode<'a>>> {
        self.comparison.both(place, nodes.old.resolved(), nodes.new.resolved())
    }
}

/// Each way to be authorized for an operation, as the schemes that it needs, and each scheme with
/// each of its scopes.
fn security_choices<'a>(
    operation: DocumentNode<'a>,
    root: DocumentNode<'a>,
) -> Vec<BTreeSet<(&'a str, &'a str)>> {
    let holder = if operation.get("security").is_some() { operation } else { root };
    let needs = |choice: DocumentNode<'a>| {
        let schemes = choice.value.as_object().into_iter().flatten();
        let of_scheme = schemes.flat_map(|(scheme, scopes)| {
            let scopes = scopes.as_array().into_iter().flatten().filter_map(|scope| scope.as_str());
            scopes.chain([""]).map(|scope| (scheme.as_str(), scope))
        });
        of_scheme.collect()
    };
    let choices: Vec<_> = holder.list("security").into_iter().map(needs).collect();
    if choices.is_empty() { vec![BTreeSet::new()] } else { choices }
}

/// How a parameter's value is written: its style, and whether a list is exploded.
fn style_of<'a>(kind: &str, parameter: DocumentNode<'a>) -> (&'a str, bool) {
    let usual = if matches!(kind, "query" | "cookie") { "form" } else { "simple" };
    let style = parameter.text("style").unwrap_or(usual);
    (style, parameter.get("explode").map_or(style == "form", |_| parameter.is("explode")))
}

/// The parameters of an operation. Its own parameters override those of its path.
fn parameters<'a>(
    route: &str,
    item: DocumentNode<'a>,
    operation: DocumentNode<'a>,
) -> Result<ParameterMap<'a>, String> {
    let mut all = ParameterMap::new();
    for parameter in item.list("parameters").into_iter().chain(operation.list("parameters")) {
        let parameter = parameter.resolved()?;
        let (Some(kind), Some(name)) = (parameter.text("in"), parameter.text("name")) else {
            return Err("a parameter lacks its name or its location".into());
        };
        let identity = match (kind, route.split_once(&format!("{{{name}}}"))) {
            ("path", Some((before, _))) => template(before),
            ("header", _) => name.to_lowercase(),
            _ => name.to_owned(),
        };
        all.insert((kind, identity), parameter);
    }
    Ok(all)
}

/// A route without the names of its placeholders, which no client sends.
fn template(route: &str) -> String {
    let pieces =
        route.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest));
    pieces.collect::<Vec<_>>().join("{}")
}
