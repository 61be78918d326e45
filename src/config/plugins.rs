//! `[[Plugins]]`.

use super::raw::RawPlugin;
use super::read::ConfigReader;
use super::{command_words, refuse_repeats};

/// A checked `[[Plugins]]` entry, with its command split into words.
#[derive(Debug, Clone)]
pub struct PluginConfig {
    pub words: Vec<String>,
    pub entry: RawPlugin,
}

impl PluginConfig {
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// Whether the plugin's entry says that it sends code to a model.
    pub fn uses_a_model(&self) -> bool {
        self.entry.provider.is_some() || self.entry.model.is_some()
    }
}

pub(super) fn resolve(entries: &[RawPlugin], reader: &mut ConfigReader<'_>) -> Vec<PluginConfig> {
    refuse_repeats("Plugins", "Name", entries.iter().map(|entry| entry.name.as_str()), reader);
    let mut plugins = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let words = if entry.name.is_empty() {
            Err(("Name", "is required".to_owned()))
        } else {
            command_words(&entry.command).map_err(|why| ("Command", why))
        };
        match words {
            Ok(words) => plugins.push(PluginConfig { words, entry: entry.clone() }),
            Err((key, why)) => {
                reader.mistake(&format!("Plugins[{index}].{key}"), &why);
            }
        }
    }
    plugins
}
