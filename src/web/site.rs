//! What all the pages of one web server share.

use std::sync::Arc;

use super::assets::WebFiles;
use super::gate::RequestGate;
use super::permissions::PagePermissions;
use super::preferences::SavedPreferences;
use super::render::PageTemplates;
use super::tabs::OpenTabs;
use crate::app::App;
use crate::error::Result;
use crate::protocol::{self, MethodTable};

pub struct WebSite {
    pub app: Arc<App>,
    pub methods: Arc<MethodTable>,
    pub gate: RequestGate,
    pub permissions: Arc<PagePermissions>,
    pub preferences: SavedPreferences,
    pub files: WebFiles,
    pub templates: PageTemplates,
    pub tabs: OpenTabs,
}

impl WebSite {
    pub fn new(app: Arc<App>, port: u16, preferences: SavedPreferences) -> Result<Self> {
        let files = WebFiles::new(&app.env);
        Ok(Self {
            methods: Arc::new(protocol::all_methods()),
            gate: RequestGate::new(port)?,
            permissions: Arc::new(PagePermissions::new(&app)),
            preferences,
            templates: PageTemplates::new(&files)?,
            files,
            tabs: OpenTabs::default(),
            app,
        })
    }
}
