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

/// By where each goes, and by what tells it from the others there.
type ParameterMap<'a> = BTreeMap<(&'a str, String), DocumentNode<'a>>;

struct OperationComparer<'a, 'f> {
    roots: BeforeAndAfter<DocumentNode<'a>>,
    found: &'f mut ApiComparison,
    schemas: SchemaComparer<'a>,
}

pub fn compare<'a>(roots: BeforeAndAfter<DocumentNode<'a>>, found: &mut ApiComparison) {
    let mut walk = OperationComparer { roots, found, schemas: SchemaComparer::default() };
    let exact: BTreeMap<&str, DocumentNode> = routes(roots.new).into_iter().collect();
    let alike: BTreeMap<String, &str> = exact.keys().map(|it| (template(it), *it)).collect();
    for (route, old) in routes(roots.old) {
        let renamed = || exact.get_key_value(*alike.get(&template(route))?);
        match exact.get_key_value(route).or_else(renamed) {
            Some((now, new)) => walk
                .path(BeforeAndAfter { old: route, new: *now }, BeforeAndAfter { old, new: *new }),
            None => walk.found.breaks(format!("The path {route} was removed")),
        }
    }
    walk.note_changed_entry("The document", "webhooks", roots);
    let schemes = |root: DocumentNode<'a>| {
        root.get("components").map(|all| all.entries("securitySchemes")).unwrap_or_default()
    };
    let new_schemes = schemes(roots.new);
    for (name, old) in schemes(roots.old) {
        // One that is gone shows where an operation used it.
        if new_schemes.iter().any(|(now, new)| *now == name && !new.is_same_as(old)) {
            walk.found.cannot_check(format!(
                "The security scheme {name} changed, and the two cannot be compared"
            ));
        }
    }
}

pub fn routes(root: DocumentNode<'_>) -> Vec<(&str, DocumentNode<'_>)> {
    root.entries("paths").into_iter().filter(|(route, _)| !route.starts_with("x-")).collect()
}

impl<'a> OperationComparer<'a, '_> {
    fn path(&mut self, route: BeforeAndAfter<&str>, items: BeforeAndAfter<DocumentNode<'a>>) {
        let as_written = items;
        let Some(items) = self.resolved(route.old, items) else { return };
        self.note_uncompared_changes(route.old, items);
        for method in METHODS {
            // A path can have operations beside its `$ref`.
            let Some(old) = as_written.old.get(method).or(items.old.get(method)) else { continue };
            let place = format!("{} {}", method.to_uppercase(), route.old);
            let Some(new) = as_written.new.get(method).or(items.new.get(method)) else {
                self.found.breaks(format!("{place} was removed"));
                continue;
            };
            let Some(operations) = self.resolved(&place, BeforeAndAfter { old, new }) else {
                continue;
            };
            let before = parameters(route.old, items.old, operations.old);
            let after = parameters(route.new, items.new, operations.new);
            if let Some(parameters) = self.found.both(&place, before, after) {
                self.parameters(&place, &parameters);
            }
            self.body(&format!("{place}, request body"), operations);
            self.responses(&place, operations);
            self.security(&place, operations);
            self.note_changed_entry(&place, "callbacks", operations);
            self.note_changed_server([operations, items, self.roots]);
        }
    }

    /// A client that met one of the old requirements must meet one of the new.
    fn security(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        let before = security_choices(operations.old, self.roots.old);
        let after = security_choices(operations.new, self.roots.new);
        if !before.iter().all(|had| after.iter().any(|needed| needed.is_subset(had))) {
            self.found.breaks(format!("{place} needs other credentials or more scopes"));
        }
    }

    /// What cannot be judged here must not pass.
    fn note_uncompared_changes(&mut self, place: &str, holders: BeforeAndAfter<DocumentNode<'a>>) {
        for key in NOT_COMPARED {
            if let Some(old) = holders.old.get(key)
                && !holders.new.get(key).is_some_and(|new| new.is_same_as(old))
            {
                self.found
                    .cannot_check(format!("{place}: its {key} changed, which is not compared"));
            }
        }
    }

    /// The same for a mapping, to which more may be added.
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
            self.found.cannot_check(format!("{place}: its {key} changed, which is not compared"));
        }
    }

    /// An operation's servers are those of the first of its `holders` that lists any.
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
                self.found.cannot_check(format!(
                    "The server {url}, which clients may use, has changed or gone"
                ));
            }
        }
    }

    fn headers(&mut self, place: &str, responses: BeforeAndAfter<DocumentNode<'a>>) {
        let kept = responses.new.entries("headers");
        for (name, old) in responses.old.entries("headers") {
            let place = format!("{place}, header {name}");
            let Some((_, new)) = kept.iter().find(|(now, _)| now.eq_ignore_ascii_case(name)) else {
                self.found.breaks(format!("{place} was removed"));
                continue;
            };
            let Some(headers) = self.resolved(&place, BeforeAndAfter { old, new: *new }) else {
                continue;
            };
            if headers.old.is("required") && !headers.new.is("required") {
                self.found.breaks(format!("{place} is no longer always there"));
            }
            self.payload(&place, headers, MessageDirection::Response);
        }
    }

    fn parameters(&mut self, place: &str, all: &BeforeAndAfter<ParameterMap<'a>>) {
        let place_of = |kind: &str, node: DocumentNode<'_>| {
            format!("{place}, {kind} parameter {}", node.text("name").unwrap_or_default())
        };
        for (key, old) in &all.old {
            let place = place_of(key.0, *old);
            match all.new.get(key) {
                Some(new) => {
                    if spelling_of(key.0, *old) != spelling_of(key.0, *new) {
                        self.found.cannot_check(format!(
                            "{place}: its style changed, and styles are not compared"
                        ));
                    }
                    self.payload(
                        &place,
                        BeforeAndAfter { old: *old, new: *new },
                        MessageDirection::Request,
                    );
                }
                None => self.found.breaks(format!("{place} was removed")),
            }
        }
        // Whoever calls a path fills in its placeholders, declared or not.
        for (key, new) in all.new.iter().filter(|(key, _)| key.0 != "path") {
            if new.is("required") && !all.old.get(key).is_some_and(|old| old.is("required")) {
                self.found.breaks(format!("{} is now required", place_of(key.0, *new)));
            }
        }
    }

    fn body(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        let body =
            |of: DocumentNode<'a>| of.get("requestBody").map(DocumentNode::resolved).transpose();
        let Some(bodies) = self.found.both(place, body(operations.old), body(operations.new))
        else {
            return;
        };
        let is_required =
            |body: Option<DocumentNode<'_>>| body.is_some_and(|body| body.is("required"));
        if is_required(bodies.new) && !is_required(bodies.old) {
            self.found.breaks(format!("{place} is now required"));
        }
        match (bodies.old, bodies.new) {
            (Some(old), Some(new)) => {
                self.payload(place, BeforeAndAfter { old, new }, MessageDirection::Request)
            }
            (Some(_), None) => self.found.breaks(format!("{place} was removed")),
            (None, _) => {}
        }
    }

    fn responses(&mut self, place: &str, operations: BeforeAndAfter<DocumentNode<'a>>) {
        for (status, old) in operations.old.entries("responses") {
            let place = format!("{place}, response {status}");
            match operations.new.get("responses").and_then(|all| all.get(status)) {
                _ if status.starts_with("x-") => {}
                None => self.found.breaks(format!("{place} was removed")),
                Some(new) => {
                    if let Some(responses) = self.resolved(&place, BeforeAndAfter { old, new }) {
                        self.payload(&place, responses, MessageDirection::Response);
                        self.headers(&place, responses);
                    }
                }
            }
        }
    }

    /// A parameter, body or response has a schema of its own, or one for each media type.
    fn payload(
        &mut self,
        place: &str,
        holders: BeforeAndAfter<DocumentNode<'a>>,
        flow: MessageDirection,
    ) {
        self.schema(place, holders, flow);
        self.note_uncompared_changes(place, holders);
        for (media, old) in holders.old.entries("content") {
            match holders.new.get("content").and_then(|all| all.get(media)) {
                Some(new) => {
                    self.schema(place, BeforeAndAfter { old, new }, flow);
                    self.note_uncompared_changes(place, BeforeAndAfter { old, new });
                }
                None => self.found.breaks(format!("{place}: the media type {media} was removed")),
            }
        }
    }

    fn schema(
        &mut self,
        place: &str,
        holders: BeforeAndAfter<DocumentNode<'a>>,
        flow: MessageDirection,
    ) {
        let schemas = |holder: DocumentNode<'a>| holder.get("schema").into_iter().collect();
        self.schemas.compare(
            place,
            BeforeAndAfter { old: schemas(holders.old), new: schemas(holders.new) },
            flow,
            self.found,
        );
    }

    fn resolved(
        &mut self,
        place: &str,
        nodes: BeforeAndAfter<DocumentNode<'a>>,
    ) -> Option<BeforeAndAfter<DocumentNode<'a>>> {
        self.found.both(place, nodes.old.resolved(), nodes.new.resolved())
    }
}

/// Each way to be let in, as the schemes that it needs, and each scheme with each of its scopes.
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
fn spelling_of<'a>(kind: &str, parameter: DocumentNode<'a>) -> (&'a str, bool) {
    let usual = if matches!(kind, "query" | "cookie") { "form" } else { "simple" };
    let style = parameter.text("style").unwrap_or(usual);
    (style, parameter.get("explode").map_or(style == "form", |_| parameter.is("explode")))
}

/// An operation's own parameters override those of its path.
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
