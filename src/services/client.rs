//! What the daemon remembers of one connected client.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use crate::pull::Target;

/// An id that tells the clients of one process apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientId(u64);

/// One connection, such as one Emacs or one browser tab.
pub struct Client {
    pub id: ClientId,
    /// The diff of each pull request that this client counts its lines in.
    last_shown: Mutex<HashMap<Target, DiffRef>>,
    /// The description of each pull request as this client was last served it.
    descriptions: Mutex<HashMap<Target, String>>,
    /// Likewise, the name of its base branch.
    base_branches: Mutex<HashMap<Target, String>>,
    /// The task that watches each working tree which this client has open.
    watches: Mutex<HashMap<Target, Arc<AbortOnDropHandle<()>>>>,
}

/// The version of a pull request that the user read.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct DiffRef {
    /// The head that was read. By default, that of the diff that was last served to this client.
    #[serde(rename = "HeadSHA")]
    pub head_sha: Option<String>,
    /// The `diff_id` that the client shows. By default, the last that was served to it.
    #[serde(rename = "DiffID")]
    pub diff_id: Option<String>,
}

impl Client {
    pub fn connect() -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = ClientId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Arc::new(Self {
            id,
            last_shown: Mutex::default(),
            descriptions: Mutex::default(),
            base_branches: Mutex::default(),
            watches: Mutex::default(),
        })
    }

    pub fn hold_watch(&self, target: &Target, watch: Arc<AbortOnDropHandle<()>>) {
        self.watches.lock().insert(target.clone(), watch);
    }

    pub fn release_watch(&self, target: &Target) {
        self.watches.lock().remove(target);
    }

    pub fn note_shown(&self, target: &Target, diff: DiffRef) {
        self.last_shown.lock().insert(target.clone(), diff);
    }

    pub fn note_served(&self, target: &Target, description: &str, base_branch: &str) {
        self.note_description(target, description);
        self.note_base_branch(target, base_branch);
    }

    pub fn note_base_branch(&self, target: &Target, base_branch: &str) {
        self.base_branches.lock().insert(target.clone(), base_branch.into());
    }

    pub fn last_base_branch(&self, target: &Target) -> Option<String> {
        self.base_branches.lock().get(target).cloned()
    }

    pub fn note_description(&self, target: &Target, body: &str) {
        self.descriptions.lock().insert(target.clone(), body.into());
    }

    pub fn last_description(&self, target: &Target) -> Option<String> {
        self.descriptions.lock().get(target).cloned()
    }

    pub fn last_shown(&self, target: &Target) -> Option<DiffRef> {
        self.last_shown.lock().get(target).cloned()
    }
}
