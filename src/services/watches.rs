//! Taking a new snapshot of each working tree that a client has open, whenever its files change.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::base::ServiceBase;
use super::client::Client;
use super::events::ChangedPart;
use super::pulls::Pulls;
use crate::blocking::blocking;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Git, WatchEvent, WorkTreeWatcher};
use crate::pull::{LocalRange, Target};

/// How long events must pause before the files are read. One save is a burst of events.
const SETTLE: Duration = Duration::from_millis(10);

/// The longest that a stream of events can put a snapshot off.
const MAX_DELAY: Duration = Duration::from_secs(1);

/// Watches the working trees that clients have open.
pub struct WorkTreeWatches {
    env: Environment,
    pulls: Arc<Pulls>,
    /// Only a daemon has clients to tell.
    is_on: AtomicBool,
    /// Each watch ends when the last client that holds it lets go.
    watches: Mutex<HashMap<Target, Weak<AbortOnDropHandle<()>>>>,
    /// Why a working tree is not watched.
    problems: Mutex<HashMap<Target, String>>,
}

impl WorkTreeWatches {
    pub fn new(base: &ServiceBase, pulls: &Arc<Pulls>) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            pulls: Arc::clone(pulls),
            is_on: AtomicBool::new(false),
            watches: Mutex::default(),
            problems: Mutex::default(),
        })
    }

    pub fn turn_on(&self) {
        self.is_on.store(true, Ordering::Relaxed);
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Watches `target`, if it is a working tree, until `client` closes it or goes.
    pub fn watch_for(self: &Arc<Self>, client: &Client, target: &Target) {
        let Some(range) = target.as_work_tree().filter(|_| self.is_on()) else { return };
        let mut watches = self.watches.lock();
        watches.retain(|_, watch| watch.strong_count() > 0);
        let running =
            watches.get(target).and_then(Weak::upgrade).filter(|watch| !watch.is_finished());
        let watch = running.unwrap_or_else(|| {
            let task = tokio::spawn(Arc::clone(self).watch_or_say_why_not(range.clone()));
            Arc::new(AbortOnDropHandle::new(task))
        });
        watches.insert(target.clone(), Arc::downgrade(&watch));
        client.hold_watch(target, watch);
    }

    /// A sentence that says why changes to `target` are not announced, if they are not.
    pub fn problem(&self, target: &Target) -> Option<String> {
        self.problems.lock().get(target).cloned()
    }

    async fn watch_or_say_why_not(self: Arc<Self>, range: LocalRange) {
        let target = Target::Range(range.clone());
        let Err(error) = self.watch(&range, &target).await else { return };
        let sentence = format!("Not watching for changes. {error}");
        let before = self.problems.lock().insert(target.clone(), sentence.clone());
        if before != Some(sentence)
            && let Ok(Some(stored)) = self.pulls.stored(&target).await
        {
            self.pulls
                .announce_changes(&target, &stored.version.head_sha, vec![ChangedPart::Metadata])
                .await;
        }
    }

    async fn watch(&self, range: &LocalRange, target: &Target) -> Result<()> {
        let git = Git::new(&range.dir, &self.env);
        loop {
            let (folders, tracked) = tokio::try_join!(git.folders(), git.tracked_but_ignored())?;
            let (sender, mut events) = mpsc::unbounded_channel();
            let dir = range.dir.clone();
            let start = move || WorkTreeWatcher::start(&dir, folders, &tracked, sender);
            let mut watcher = blocking(start).await?.map_err(cannot_watch)?;
            self.problems.lock().remove(target);
            // What changed while the watches were being set made no event.
            self.take_snapshot(target).await;
            loop {
                let burst = next_burst(&mut events).await;
                let effects;
                (effects, watcher) = blocking(move || (watcher.take_in(burst), watcher)).await?;
                let effects = effects.map_err(cannot_watch)?;
                if effects.needs_new_watches {
                    break;
                }
                if effects.needs_a_snapshot {
                    self.take_snapshot(target).await;
                }
                if effects.has_index_changed && !watcher.covers(&git.tracked_but_ignored().await?) {
                    break;
                }
            }
        }
    }

    /// Starts no AI feature, since that would be a model call for each save.
    async fn take_snapshot(&self, target: &Target) {
        // A failure is kept, and shown with the target.
        self.pulls.fetch(target).await.ok();
    }
}

/// Waits for an event, and returns it with those that follow at once.
async fn next_burst(events: &mut UnboundedReceiver<WatchEvent>) -> Vec<WatchEvent> {
    let mut burst: Vec<WatchEvent> = events.recv().await.into_iter().collect();
    let latest = Instant::now() + MAX_DELAY;
    while Instant::now() < latest
        && let Ok(Some(event)) = timeout_at(Instant::now() + SETTLE, events.recv()).await
    {
        burst.push(event);
    }
    burst
}

fn cannot_watch(why: notify::Error) -> Error {
    if matches!(why.kind, notify::ErrorKind::MaxFilesWatch) {
        let cause = "The working tree has more folders than the system lets crs watch";
        return Error::new(
            ErrorKind::Storage,
            cause,
            "raise fs.inotify.max_user_watches, or refresh by hand",
        );
    }
    Error::new(ErrorKind::Storage, format!("The system refused a watch ({why})"), "refresh by hand")
}
