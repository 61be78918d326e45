//! What all the pages of one web server share.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::assets::WebFiles;
use super::gate::RequestGate;
use super::permissions::PagePermissions;
use super::preferences::SavedPreferences;
use super::read_version::ReadVersion;
use super::render::PageTemplates;
use super::tabs::OpenTabs;
use crate::app::App;
use crate::error::Result;
use crate::protocol::{self, MethodTable};
use crate::pull::Target;

const READ_VERSIONS_KEPT: NonZeroUsize = NonZeroUsize::new(1000).unwrap();

pub struct WebSite {
    pub app: Arc<App>,
    pub methods: Arc<MethodTable>,
    pub gate: RequestGate,
    pub permissions: Arc<PagePermissions>,
    pub preferences: SavedPreferences,
    pub files: WebFiles,
    pub templates: PageTemplates,
    pub tabs: OpenTabs,
    /// The version of each target whose diff was last shown. A review or a merge that is begun on
    /// another page is of that version, and not of a push that nobody has looked at.
    pub read_versions: Mutex<LruCache<Target, ReadVersion>>,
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
            read_versions: Mutex::new(LruCache::new(READ_VERSIONS_KEPT)),
            app,
        })
    }
}
