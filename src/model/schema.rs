//! JSON schemas for answers, in the one form that every provider accepts: each property is required,
//! an optional one may be null, and there are no others.

use serde_json::{Map, Value, json};

/// An object whose keys the model writes in this order.
pub fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let required = properties.each_ref().map(|(name, _)| *name).to_vec();
    let properties: Map<String, Value> =
        properties.into_iter().map(|(name, schema)| (name.into(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub fn optional(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Value {
    json!({"type": "string", "enum": words.into_iter().collect::<Vec<_>>()})
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn integer() -> Value {
    json!({"type": "integer"})
}

pub fn number() -> Value {
    json!({"type": "number"})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}
