//! One level of a schema, with `$ref`, `allOf`, `oneOf` and `anyOf` worked out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::constraints::is_constraint;
use super::documents::DocumentNode;

const MAX_DEPTH: usize = 64;
const MAX_ALTERNATIVES: usize = 256;
const MAX_STEPS: usize = 5_000_000;

/// One form that a value may take. Each list holds schemas that all apply.
#[derive(Clone, Default)]
pub struct SchemaShape<'a> {
    /// The names of the types that the value may have. `None` allows any type.
    pub types: Option<BTreeSet<&'a str>>,
    pub properties: BTreeMap<&'a str, Vec<DocumentNode<'a>>>,
    pub required: BTreeSet<&'a str>,
    pub items: Vec<DocumentNode<'a>>,
    /// The schemas of `additionalProperties`.
    pub values: Vec<DocumentNode<'a>>,
    /// The values that `enum` and `const` allow. `None` allows any value of its type.
    pub listed_values: Option<Vec<&'a Value>>,
    /// The settings of each other keyword that rules out values of the right type.
    pub constraints: BTreeMap<&'a str, Vec<DocumentNode<'a>>>,
    /// The `$ref`s that this shape was made from, which tell alternatives apart.
    pub sources: BTreeSet<&'a str>,
    /// The defaults, which a server takes for a value that a request leaves out.
    pub defaults: Vec<&'a Value>,
    /// The values of the discriminator's property that choose among the alternatives of a `oneOf`
    /// or an `anyOf`.
    pub kinds: BTreeSet<&'a str>,
    /// Whether this shape is an alternative of a `oneOf`, which refuses a value that another
    /// alternative allows too.
    pub is_exclusive: bool,
    is_circular: bool,
}

/// Counts the work of a whole comparison, since a few lines of schema can multiply without end.
#[derive(Default)]
pub struct WorkBudget {
    spent: usize,
}

impl WorkBudget {
    pub fn spend(&mut self, steps: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > MAX_STEPS {
            Err("the schemas are too large to compare".into())
        } else {
            Ok(())
        }
    }
}

/// The forms of a value to which all these schemas apply.
pub fn alternatives<'a>(
    schemas: &[DocumentNode<'a>],
    budget: &mut WorkBudget,
) -> Result<Vec<SchemaShape<'a>>, String> {
    let mut shapes = vec![SchemaShape::default()];
    for schema in schemas {
        let more = expand(*schema, &[], budget)?;
        shapes = combine(&shapes, &more, budget)?;
    }
    if shapes.iter().any(|shape| shape.is_circular && shape.types.is_none()) {
        return Err("a circular $ref never reaches a schema".into());
    }
    Ok(shapes)
}

fn expand<'a>(
    node: DocumentNode<'a>,
    ancestors: &[usize],
    budget: &mut WorkBudget,
) -> Result<Vec<SchemaShape<'a>>, String> {
    // A parent may list its children while each child includes the parent, which adds nothing.
    if ancestors.contains(&node.id()) {
        return Ok(vec![SchemaShape { is_circular: true, ..SchemaShape::default() }]);
    }
    if ancestors.len() >= MAX_DEPTH {
        return Err("a schema is nested too deeply".into());
    }
    if !node.value.is_object() && !node.value.is_boolean() {
        return Err("a schema is not a mapping".into());
    }
    let ancestors = [ancestors, &[node.id()][..]].concat();
    let own = SchemaShape::from_own_keywords(node);
    budget.spend(own.size())?;
    let mut shapes = vec![own];
    for part in node.target()?.into_iter().chain(node.list("allOf")) {
        let more = expand(part, &ancestors, budget)?;
        shapes = combine(&shapes, &more, budget)?;
    }
    for keyword in ["oneOf", "anyOf"] {
        let mut choices = Vec::new();
        for choice in node.list(keyword) {
            for mut shape in expand(choice, &ancestors, budget)? {
                shape.is_exclusive |= keyword == "oneOf";
                add_choice(&mut choices, shape);
            }
            check_count(choices.len())?;
        }
        if !choices.is_empty() {
            shapes = combine(&shapes, &choices, budget)?;
        }
    }
    if node.is("nullable") {
        for types in shapes.iter_mut().filter_map(|shape| shape.types.as_mut()) {
            types.insert("null");
        }
    }
    Ok(shapes)
}

/// Adds `shape` to `choices`. Alternatives that only list values of one type are one `enum`,
/// however it is written.
fn add_choice<'a>(choices: &mut Vec<SchemaShape<'a>>, shape: SchemaShape<'a>) {
    if !shape.is_only_a_list() {
        choices.push(shape);
        return;
    }
    let is_list_of_same_types =
        |known: &&mut SchemaShape<'a>| known.is_only_a_list() && known.types == shape.types;
    match choices.iter_mut().find(is_list_of_same_types) {
        Some(known) => {
            known
                .listed_values
                .get_or_insert_default()
                .extend(shape.listed_values.into_iter().flatten());
        }
        None => choices.push(shape),
    }
}

/// The values that the property of this schema's discriminator can have. An alternative that the
/// mapping does not name goes by the name of its schema.
fn kinds_of(node: DocumentNode<'_>) -> BTreeSet<&str> {
    let Some(discriminator) = node.get("discriminator") else { return BTreeSet::new() };
    let mapping = discriminator.entries("mapping");
    let is_mapped = |choice: &DocumentNode<'_>| {
        let target = choice.target().ok().flatten().map(DocumentNode::id);
        mapping
            .iter()
            .any(|(_, mapped)| mapped.mapped_schema().ok().map(DocumentNode::id) == target)
    };
    let choices = [node.list("oneOf"), node.list("anyOf")].concat();
    let unmapped = choices.into_iter().filter(|choice| !is_mapped(choice));
    let names = unmapped.filter_map(|choice| choice.text("$ref")?.rsplit('/').next());
    names.chain(mapping.iter().map(|(kind, _)| *kind)).collect()
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The values that two lists both allow.
fn common_values<'a>(
    ours: Option<&Vec<&'a Value>>,
    theirs: Option<&Vec<&'a Value>>,
) -> Option<Vec<&'a Value>> {
    match (ours, theirs) {
        (Some(ours), Some(theirs)) => {
            Some(ours.iter().copied().filter(|value| theirs.contains(value)).collect())
        }
        _ => ours.or(theirs).cloned(),
    }
}

fn combine<'a>(
    left: &[SchemaShape<'a>],
    right: &[SchemaShape<'a>],
    budget: &mut WorkBudget,
) -> Result<Vec<SchemaShape<'a>>, String> {
    check_count(left.len() * right.len())?;
    let mut shapes = Vec::new();
    for one in left {
        for other in right {
            budget.spend(one.size() + other.size())?;
            shapes.push(one.intersect(other));
        }
    }
    Ok(shapes)
}

/// Whether every value of the type `name` has one of `types`.
pub fn allows(types: &BTreeSet<&str>, name: &str) -> bool {
    types.contains(name) || name == "integer" && types.contains("number")
}

fn check_count(alternatives: usize) -> Result<(), String> {
    if alternatives > MAX_ALTERNATIVES {
        return Err(format!("a schema has over {MAX_ALTERNATIVES} alternatives"));
    }
    Ok(())
}

impl<'a> SchemaShape<'a> {
    pub fn size(&self) -> usize {
        let schemas: usize = self.properties.values().map(Vec::len).sum();
        let types = self.types.as_ref().map_or(0, BTreeSet::len);
        let names = self.required.len() + self.sources.len() + self.constraints.len();
        1 + schemas + types + names + self.items.len() + self.values.len()
    }

    /// Splits this shape into one for each of its types, since each may go to another alternative
    /// of the other side.
    pub fn by_type(&self) -> Vec<Self> {
        let types: Vec<&'a str> =
            self.types.iter().flatten().copied().filter(|name| *name != "null").collect();
        if types.len() < 2 {
            return vec![self.clone()];
        }
        let of_type = |name: &'a str| {
            let mut shape = Self { types: Some([name].into()), ..self.clone() };
            if let Some(values) = &mut shape.listed_values {
                values.retain(|value| allows(&[name].into(), type_of(value)));
            }
            if name != "array" {
                shape.items.clear();
            }
            if name != "object" {
                shape.properties.clear();
                shape.required.clear();
            }
            shape
        };
        types.into_iter().map(of_type).collect()
    }

    fn is_only_a_list(&self) -> bool {
        self.listed_values.is_some() && self.constraints.is_empty() && self.properties.is_empty()
    }

    /// The shape that a schema's own keywords give, without its `$ref`, `allOf`, `oneOf` and
    /// `anyOf`.
    fn from_own_keywords(node: DocumentNode<'a>) -> Self {
        let strings = |key: &str| -> BTreeSet<&'a str> {
            node.list(key).into_iter().filter_map(|word| word.value.as_str()).collect()
        };
        let schema = |key: &str| -> Vec<DocumentNode<'a>> {
            // `additionalProperties: false` is compared as a constraint.
            let is_a_schema = |found: &DocumentNode<'_>| {
                found.value.is_object() || key == "items" && found.value.is_boolean()
            };
            node.get(key).filter(is_a_schema).into_iter().collect()
        };
        let mut types = strings("type");
        types.extend(node.text("type"));
        // Many documents leave out a type that goes without saying, and adding it changes nothing.
        let implied = [("properties", "object"), ("items", "array")];
        if types.is_empty() {
            types.extend(implied.iter().find(|(key, _)| node.get(key).is_some()).map(|it| it.1));
        }
        let enumerated =
            node.get("enum").and_then(|list| Some(list.value.as_array()?.iter().collect()));
        let constant = node.get("const").map(|only| vec![only.value]);
        let mut listed_values = common_values(enumerated.as_ref(), constant.as_ref());
        if types.is_empty() {
            types.extend(listed_values.iter().flatten().map(|value| type_of(value)));
        }
        // Only the types say whether null is allowed, so that each way of writing it compares alike.
        if let Some(values) = &mut listed_values {
            if !values.iter().any(|value| value.is_null()) {
                types.remove("null");
            }
            values.retain(|value| !value.is_null());
        }
        let properties = node.entries("properties").into_iter();
        let members = node.value.as_object().into_iter().flatten();
        let constraints = members.filter(|(keyword, value)| is_constraint(keyword, value));
        Self {
            constraints: constraints
                .map(|(keyword, _)| (keyword.as_str(), node.get(keyword).into_iter().collect()))
                .collect(),
            types: (!types.is_empty() || *node.value == false).then_some(types),
            properties: properties.map(|(name, schema)| (name, vec![schema])).collect(),
            required: strings("required"),
            items: schema("items"),
            values: schema("additionalProperties"),
            sources: node.text("$ref").into_iter().collect(),
            listed_values,
            defaults: node.value.get("default").into_iter().collect(),
            kinds: kinds_of(node),
            is_exclusive: false,
            is_circular: false,
        }
    }

    fn intersect(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.types = match (&self.types, &other.types) {
            (Some(ours), Some(theirs)) => {
                let allowed_by_both = |name: &&&str| allows(ours, name) && allows(theirs, name);
                Some(ours.union(theirs).filter(allowed_by_both).copied().collect())
            }
            (ours, theirs) => ours.clone().or_else(|| theirs.clone()),
        };
        for (name, schemas) in &other.properties {
            both.properties.entry(*name).or_default().extend(schemas.iter().copied());
        }
        for (keyword, settings) in &other.constraints {
            both.constraints.entry(*keyword).or_default().extend(settings.iter().copied());
        }
        both.required.extend(other.required.iter().copied());
        both.items.extend(other.items.iter().copied());
        both.values.extend(other.values.iter().copied());
        both.sources.extend(other.sources.iter().copied());
        both.listed_values =
            common_values(self.listed_values.as_ref(), other.listed_values.as_ref());
        both.defaults.extend(&other.defaults);
        both.kinds.extend(&other.kinds);
        both.is_exclusive |= other.is_exclusive;
        both.is_circular |= other.is_circular;
        both
    }
}
