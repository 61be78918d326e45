//! Reading a model's list of verdicts, in which it may skip, repeat or contradict itself.

use std::collections::HashMap;

use serde_json::Value;

use super::report::rationale;
use crate::model::{Answer, Failure};

/// The model's verdicts by item id, with `None` where it contradicted itself.
#[derive(Debug, Clone, Default)]
pub struct ItemVerdicts(HashMap<String, Option<ItemVerdict>>);

/// What the model said of one item.
#[derive(Debug, Clone, PartialEq)]
pub struct ItemVerdict {
    /// The status that the model gave, in lower case and with hyphens.
    pub status: String,
    pub flag: String,
    pub rationale: String,
}

impl ItemVerdicts {
    /// Reads `{"<key>": [{"id", "status", "flag", "rationale"}]}`.
    pub fn read(answer: &Answer, key: &str) -> Result<Self, Failure> {
        let mut verdicts = HashMap::new();
        for entry in answer.list(key)? {
            let word = |name: &str| entry[name].as_str().unwrap_or_default().trim().to_owned();
            let id = match &entry["id"] {
                Value::Number(number) => number.to_string(),
                _ => word("id"),
            };
            let status = word("status").to_lowercase().replace(['_', ' '], "-");
            let verdict = ItemVerdict {
                status,
                flag: word("flag"),
                rationale: rationale(&entry["rationale"]),
            };
            let known = verdicts.entry(id).or_insert_with(|| Some(verdict.clone()));
            known.take_if(|known| known.status != verdict.status);
        }
        Ok(Self(verdicts))
    }

    /// The verdict on the item `id`. The error says why there is none.
    pub fn on(&self, id: &str) -> Result<&ItemVerdict, &'static str> {
        let verdict = self.0.get(id).ok_or("The model gave no verdict on it.")?;
        verdict.as_ref().ok_or("The model contradicted itself on it.")
    }
}
