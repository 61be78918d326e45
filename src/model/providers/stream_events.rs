//! Building a reply up from the events of a stream. Whatever shape a server gives them, nothing here
//! can panic, as indexing a `Value` of the wrong type would.

use serde_json::{Map, Value};

/// The member of an object. Any other value is first replaced by an empty object.
pub fn member<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Map::new().into();
    }
    &mut value[key]
}

/// The element of a list. An index past the end adds one element, so that no event can ask for a
/// huge list.
pub fn element(value: &mut Value, index: usize) -> &mut Value {
    let length = value.as_array().map_or(0, Vec::len);
    if index >= length {
        push(value, Value::Null);
    }
    &mut value[index.min(length)]
}

pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        other => *other = vec![item].into(),
    }
}

/// Adds `more` to the end of a string, if it is a string too.
pub fn append(text: &mut Value, more: &Value) {
    match (text, more) {
        (Value::String(text), Value::String(more)) => *text += more,
        (other, Value::String(_)) => *other = more.clone(),
        _ => {}
    }
}

/// Copies the named members of `from` that are not null.
pub fn copy_members(into: &mut Value, from: &Value, keys: &[&str]) {
    for key in keys.iter().filter(|key| !from[key].is_null()) {
        *member(into, key) = from[key].clone();
    }
}

/// The elements of a list. Anything else has none.
pub fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The `index` of an event. If it has none, that of a new element.
pub fn index_in(event: &Value) -> usize {
    event["index"].as_u64().and_then(|index| index.try_into().ok()).unwrap_or(usize::MAX)
}
