//! What the daemon remembers of one connected client.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use crate::pull::{Pull, Target};

/// An id that tells the clients of one process apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientId(u64);

/// One connection, such as one Emacs or one browser tab.
pub struct Client {
    pub id: ClientId,
    /// The diff of each pull request that this client counts its lines in.
    last_shown: Mutex<HashMap<Target, DiffRef>>,
    last_served: Mutex<HashMap<Target, ServedTexts>>,
    /// The task that watches each working tree which this client has open.
    watches: Mutex<HashMap<Target, Arc<AbortOnDropHandle<()>>>>,
}

/// What a write may replace of a pull request, as one client was last served it.
#[derive(Debug, Clone, Default)]
pub struct ServedTexts {
    pub title: String,
    pub description: String,
    pub base_branch: String,
    /// The text of each of the user's own comments, by its id.
    pub my_comments: HashMap<String, String>,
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
            last_served: Mutex::default(),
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

    pub fn note_served(&self, target: &Target, pull: &Pull) {
        let mine = pull.discussion.comments().filter(|comment| comment.mine);
        let served = ServedTexts {
            title: pull.metadata.title.clone(),
            description: pull.metadata.body.clone(),
            base_branch: pull.metadata.base_ref.clone(),
            my_comments: mine.map(|comment| (comment.id.clone(), comment.body.clone())).collect(),
        };
        self.note_served_texts(target, served);
    }

    /// Records that the client has come to know some of the texts in another way, as by writing them.
    pub fn revise_served(&self, target: &Target, revise: impl FnOnce(&mut ServedTexts)) {
        if let Some(served) = self.last_served.lock().get_mut(target) {
            revise(served);
        }
    }

    pub fn note_served_texts(&self, target: &Target, served: ServedTexts) {
        self.last_served.lock().insert(target.clone(), served);
    }

    pub fn served_comment(&self, target: &Target, id: &str) -> Option<String> {
        self.last_served.lock().get(target)?.my_comments.get(id).cloned()
    }

    pub fn last_served(&self, target: &Target) -> Option<ServedTexts> {
        self.last_served.lock().get(target).cloned()
    }

    pub fn last_shown(&self, target: &Target) -> Option<DiffRef> {
        self.last_shown.lock().get(target).cloned()
    }
}
