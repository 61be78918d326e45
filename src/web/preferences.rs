//! The little that the web client remembers from one start to the next.

use std::path::PathBuf;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::home::HomeFolder;

/// The file `web/preferences.json` in the home. Losing it costs nothing but the defaults.
pub struct SavedPreferences {
    file: PathBuf,
    values: Mutex<PreferenceValues>,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct PreferenceValues {
    port: Option<u16>,
    layout: DiffColumns,
}

/// How the two sides of a diff are laid out.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DiffColumns {
    #[default]
    Split,
    Unified,
}

impl SavedPreferences {
    pub fn load(home: &HomeFolder) -> Result<Self> {
        let folder = home.web();
        std::fs::create_dir_all(&folder).map_err(|why| Error::file(&folder, why))?;
        let file = folder.join("preferences.json");
        let saved = std::fs::read(&file).unwrap_or_default();
        let values = serde_json::from_slice(&saved).unwrap_or_default();
        Ok(Self { file, values: Mutex::new(values) })
    }

    pub fn port(&self) -> Option<u16> {
        self.values.lock().port
    }

    pub fn layout(&self) -> DiffColumns {
        self.values.lock().layout
    }

    pub fn remember_port(&self, port: u16) {
        self.change(|values| values.port = Some(port));
    }

    pub fn remember_layout(&self, layout: DiffColumns) {
        self.change(|values| values.layout = layout);
    }

    fn change(&self, change: impl FnOnce(&mut PreferenceValues)) {
        let mut values = self.values.lock();
        let before = *values;
        change(&mut values);
        if *values != before
            && let Err(why) = std::fs::write(&self.file, serde_json::json!(*values).to_string())
        {
            tracing::warn!("{}", Error::file(&self.file, why));
        }
    }
}
