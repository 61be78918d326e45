//! Text that the user is still typing, for a client that has nowhere lasting to keep it.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::base::ServiceBase;
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::store::{Store, StoredDocument};

const MAX_TEXTS_OF_A_TARGET: usize = 200;

/// Keeps half-typed texts until their client says that they are done with.
pub struct HalfTypedTexts {
    store: Store,
}

/// A text that has been neither saved as a draft nor sent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HalfTypedText {
    /// The id that the client gave it.
    pub id: String,
    /// What has been typed so far.
    pub text: String,
    /// The client's own record of what the text is for. The daemon does not read it.
    pub purpose: String,
}

/// The half-typed texts on one target, by id.
#[derive(Default, Serialize, Deserialize)]
struct TextsOfTarget(BTreeMap<String, HalfTypedText>);

impl StoredDocument for TextsOfTarget {
    const KIND: &'static str = "half-typed";
}

impl HalfTypedTexts {
    pub fn new(base: &ServiceBase) -> Arc<Self> {
        Arc::new(Self { store: base.store.clone() })
    }

    pub async fn of(&self, target: &Target) -> Result<Vec<HalfTypedText>> {
        let TextsOfTarget(texts) = self.store.document(subject(target)).await?;
        Ok(texts.into_values().collect())
    }

    /// Replaces the text with this id. An empty one is removed.
    pub async fn keep(&self, target: &Target, typed: HalfTypedText) -> Result<()> {
        let change = move |TextsOfTarget(texts): &mut TextsOfTarget| {
            texts.remove(&typed.id);
            if typed.text.is_empty() {
                return Ok(());
            }
            if texts.len() >= MAX_TEXTS_OF_A_TARGET {
                return Err(Error::usage(
                    format!("There are {MAX_TEXTS_OF_A_TARGET} half-typed texts on this already"),
                    "save or cancel some",
                ));
            }
            texts.insert(typed.id.clone(), typed);
            Ok(())
        };
        self.store.change(subject(target), change).await?
    }
}

/// Not the target's bare key, since the documents under that go when a closed pull request is pruned.
fn subject(target: &Target) -> String {
    format!("typed on {}", target.key())
}
