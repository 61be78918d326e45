//! Comparing paths, operations, parameters, bodies and responses.

use std::collections::BTreeMap;

use super::documents::Node;
use super::schemas::{Flow, Schemas};
use super::{Comparison, Pair};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/// By where each goes, and by what tells it from the others there.
type Parameters<'a> = BTreeMap<(&'a str, String), Node<'a>>;

struct Walk<'a, 'f> {
    found: &'f mut Comparison,
    schemas: Schemas<'a>,
}

pub fn compare(roots: Pair<Node<'_>>, found: &mut Comparison) {
    let mut walk = Walk { found, schemas: Schemas::default() };
    let exact: BTreeMap<&str, Node> = routes(roots.new).into_iter().collect();
    let alike: BTreeMap<String, &str> = exact.keys().map(|it| (template(it), *it)).collect();
    for (route, old) in routes(roots.old) {
        let renamed = || exact.get_key_value(*alike.get(&template(route))?);
        match exact.get_key_value(route).or_else(renamed) {
            Some((now, new)) => walk.path(Pair { old: route, new: *now }, Pair { old, new: *new }),
            None => walk.found.breaks(format!("The path {route} was removed")),
        }
    }
    if let Some(old) = roots.old.value.get("webhooks")
        && roots.new.value.get("webhooks") != Some(old)
    {
        walk.found.cannot_check("The webhooks changed, and webhooks are not compared".into());
    }
}

pub fn routes(root: Node<'_>) -> Vec<(&str, Node<'_>)> {
    root.entries("paths").into_iter().filter(|(route, _)| !route.starts_with("x-")).collect()
}

impl<'a> Walk<'a, '_> {
    fn path(&mut self, route: Pair<&str>, items: Pair<Node<'a>>) {
        let Some(items) = self.resolved(route.old, items) else { return };
        for method in METHODS {
            let Some(old) = items.old.get(method) else { continue };
            let place = format!("{} {}", method.to_uppercase(), route.old);
            let Some(new) = items.new.get(method) else {
                self.found.breaks(format!("{place} was removed"));
                continue;
            };
            let Some(operations) = self.resolved(&place, Pair { old, new }) else { continue };
            let before = parameters(route.old, items.old, operations.old);
            let after = parameters(route.new, items.new, operations.new);
            if let Some(parameters) = self.found.both(&place, before, after) {
                self.parameters(&place, &parameters);
            }
            self.body(&format!("{place}, request body"), operations);
            self.responses(&place, operations);
        }
    }

    fn parameters(&mut self, place: &str, all: &Pair<Parameters<'a>>) {
        let place_of = |kind: &str, node: Node<'_>| {
            format!("{place}, {kind} parameter {}", node.text("name").unwrap_or_default())
        };
        for (key, old) in &all.old {
            let place = place_of(key.0, *old);
            match all.new.get(key) {
                Some(new) => self.payload(&place, Pair { old: *old, new: *new }, Flow::Request),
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

    fn body(&mut self, place: &str, operations: Pair<Node<'a>>) {
        let body = |of: Node<'a>| of.get("requestBody").map(Node::resolved).transpose();
        let Some(bodies) = self.found.both(place, body(operations.old), body(operations.new))
        else {
            return;
        };
        let is_required = |body: Option<Node<'_>>| body.is_some_and(|body| body.is("required"));
        if is_required(bodies.new) && !is_required(bodies.old) {
            self.found.breaks(format!("{place} is now required"));
        }
        match (bodies.old, bodies.new) {
            (Some(old), Some(new)) => self.payload(place, Pair { old, new }, Flow::Request),
            (Some(_), None) => self.found.breaks(format!("{place} was removed")),
            (None, _) => {}
        }
    }

    fn responses(&mut self, place: &str, operations: Pair<Node<'a>>) {
        for (status, old) in operations.old.entries("responses") {
            let place = format!("{place}, response {status}");
            match operations.new.get("responses").and_then(|all| all.get(status)) {
                _ if status.starts_with("x-") => {}
                None => self.found.breaks(format!("{place} was removed")),
                Some(new) => {
                    if let Some(responses) = self.resolved(&place, Pair { old, new }) {
                        self.payload(&place, responses, Flow::Response);
                    }
                }
            }
        }
    }

    /// A parameter, body or response has a schema of its own, or one for each media type.
    fn payload(&mut self, place: &str, holders: Pair<Node<'a>>, flow: Flow) {
        self.schema(place, holders, flow);
        for (media, old) in holders.old.entries("content") {
            match holders.new.get("content").and_then(|all| all.get(media)) {
                Some(new) => self.schema(place, Pair { old, new }, flow),
                None => self.found.breaks(format!("{place}: the media type {media} was removed")),
            }
        }
    }

    fn schema(&mut self, place: &str, holders: Pair<Node<'a>>, flow: Flow) {
        if let Some(old) = holders.old.get("schema") {
            let new = holders.new.get("schema").into_iter().collect();
            self.schemas.compare(place, Pair { old: vec![old], new }, flow, self.found);
        }
    }

    fn resolved(&mut self, place: &str, nodes: Pair<Node<'a>>) -> Option<Pair<Node<'a>>> {
        self.found.both(place, nodes.old.resolved(), nodes.new.resolved())
    }
}

/// An operation's own parameters override those of its path.
fn parameters<'a>(
    route: &str,
    item: Node<'a>,
    operation: Node<'a>,
) -> Result<Parameters<'a>, String> {
    let mut all = Parameters::new();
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
