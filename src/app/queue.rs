//! Working through the list: the next pull request, offline work, tokens and limits.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use jiff::Timestamp;
use serde::Serialize;

use super::fetch::Reader;
use super::{App, Event};
use crate::diff::{FileDiff, Side};
use crate::error::{Error, Kind, Result};
use crate::github::Budget;
use crate::pull::{Asked, Host, ReviewOrder, State, Summary, Target};
use crate::store::ListRow;
use crate::{desktop, locked, text};

const FETCHES_AT_ONCE: usize = 3;

/// For more context while offline. Each costs a request.
const FILES_FOR_OFFLINE: usize = 30;

/// More new requests than this are announced as one.
const MAX_NOTIFICATIONS: usize = 3;

#[derive(Debug, Serialize)]
pub struct FetchedQueue {
    pub okay: bool,
    pub fetched: usize,
    pub errors: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct RateLimits {
    budgets: Vec<Budget>,
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct HostView {
    name: String,
    api: String,
    has_token: bool,
}

impl App {
    /// The pull request after, or before, this one in the list, and its title.
    pub async fn adjacent(
        &self,
        target: &Target,
        is_previous: bool,
    ) -> Result<Option<(Target, String)>> {
        let mut queue = self.queue().await?;
        let Some(at) = queue.iter().position(|(listed, _)| listed == target) else {
            return Ok(queue.into_iter().next());
        };
        let wanted = if is_previous { at.checked_sub(1) } else { Some(at + 1) };
        Ok(wanted.filter(|index| *index < queue.len()).map(|index| queue.swap_remove(index)))
    }

    /// Syncs, and stores all that reading the list's pull requests needs.
    pub async fn fetch_queue(&self) -> Result<FetchedQueue> {
        let (since, mut errors) = (Timestamp::now(), self.sync().await?);
        let (queue, done) = (self.queue().await?, &AtomicUsize::new(0));
        let total = queue.len();
        let fetch = |(target, _): (Target, String)| async move {
            let outcome = self.fetch_for_offline(&target, since).await;
            self.tell(&Event::FetchProgress {
                done: done.fetch_add(1, Ordering::SeqCst) + 1,
                total,
            });
            outcome.err().map(|error| format!("{target}: {error}"))
        };
        let failures: Vec<Option<String>> = futures_util::stream::iter(queue)
            .map(fetch)
            .buffer_unordered(FETCHES_AT_ONCE)
            .collect()
            .await;
        let fetched = failures.iter().filter(|failure| failure.is_none()).count();
        errors.extend(failures.into_iter().flatten());
        self.tidy_if_due().await?;
        Ok(FetchedQueue { okay: errors.is_empty(), fetched, errors })
    }

    pub fn rate_limits(&self) -> RateLimits {
        let budgets: Vec<Budget> =
            locked(&self.remotes).values().flat_map(|remote| remote.budgets()).collect();
        let warning = budgets
            .iter()
            .filter(|budget| budget.remaining * 10 < budget.limit)
            .min_by_key(|budget| budget.remaining)
            .map(|low| {
                let (left, wait) = (low.remaining, text::age(Timestamp::now(), low.resets_at));
                format!("The rate limit on {} is low: {left} left for the next {wait}.", low.host)
            });
        RateLimits { budgets, warning }
    }

    /// Whether enough of each limit is left to spend some on what nobody asked for.
    pub(super) fn can_spare_requests(&self, host: &Host) -> bool {
        self.remote(host).is_ok_and(|remote| {
            remote.budgets().iter().all(|budget| budget.remaining * 2 > budget.limit)
        })
    }

    pub async fn hosts(&self) -> Result<Vec<HostView>> {
        let mut hosts = Vec::new();
        for host in self.settings().config.hosts.iter().filter(|_| self.ensure_configured().is_ok())
        {
            let api =
                if host.is_cloud() { format!("api.{}", host.name()) } else { host.name().into() };
            hosts.push(HostView {
                name: host.name().into(),
                api,
                has_token: self.remote(host)?.token().await.is_ok(),
            });
        }
        Ok(hosts)
    }

    pub fn offer_token(self: &Arc<Self>, name: &str, token: String) -> Result<()> {
        let settings = self.settings();
        let unknown = || {
            Error::new(
                Kind::Usage,
                "That server is not in the config",
                "give a name from ListHosts",
            )
        };
        self.remote(
            settings.config.hosts.iter().find(|host| host.name() == name).ok_or_else(unknown)?,
        )?
        .offer_token(token);
        self.in_background(|app| async move { app.sync_and_fetch_ahead().await.map(drop) });
        Ok(())
    }

    /// Takes my review into the stored rows, so that a pull request leaves the list at once.
    pub(super) async fn note_my_review_in_the_list(
        &self,
        target: &Target,
        order: &ReviewOrder,
    ) -> Result<()> {
        self.revise_rows(target, |summary| summary.reckon_with(order, true)).await
    }

    pub(super) async fn drop_from_the_list(&self, target: &Target) -> Result<()> {
        self.revise_rows(target, |summary| summary.metadata.state = State::Merged).await?;
        self.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Announces pull requests that ask for my review and did not at the last sync.
    pub(super) async fn announce_requests(&self, before: &[ListRow], now: &[ListRow]) {
        let mut known: HashSet<&String> = before
            .iter()
            .filter(|row| row.summary.asked.is_some())
            .map(|row| &row.target)
            .collect();
        let new: Vec<&Summary> = now
            .iter()
            .filter(|row| row.summary.asked.is_some() && known.insert(&row.target))
            .map(|row| &row.summary)
            .collect();
        if new.len() > MAX_NOTIFICATIONS {
            return desktop::notify(
                "Reviews requested",
                &text::count(new.len(), "new pull request"),
                &self.env,
            )
            .await;
        }
        for Summary { metadata: about, asked, .. } in new {
            let title = if *asked == Some(Asked::Me) {
                "Review requested"
            } else {
                "Review requested of your team"
            };
            desktop::notify(
                title,
                &format!(
                    "{}/{}#{} by {}: {}",
                    about.owner, about.repo, about.number, about.author, about.title
                ),
                &self.env,
            )
            .await;
        }
    }

    /// Changes a pull request's rows, and drops those that their workflows would no longer list.
    async fn revise_rows(&self, target: &Target, revise: impl Fn(&mut Summary)) -> Result<()> {
        let (settings, mut rows) = (self.settings(), self.store.list().await?);
        rows.retain_mut(|ListRow { target: key, workflow: id, summary, .. }| {
            let workflow = settings
                .config
                .workflows
                .iter()
                .find(|workflow| *key == target.key() && workflow.id() == *id);
            workflow.is_none_or(|workflow| {
                revise(summary);
                (workflow.state != Some(State::Open) || summary.metadata.state == State::Open)
                    && workflow.admits(summary, Timestamp::now())
            })
        });
        self.store.save_list(rows).await.map(drop)
    }

    /// Each listed pull request once, with its title.
    async fn queue(&self) -> Result<Vec<(Target, String)>> {
        let mut seen = HashSet::new();
        let items = self.list().await?.rows.items;
        Ok(items
            .iter()
            .filter(|item| seen.insert(&item.target))
            .map(|item| (item.target.clone(), item.title.clone()))
            .collect())
    }

    async fn fetch_for_offline(&self, target: &Target, since: Timestamp) -> Result<()> {
        let snapshot = self.fetch_since(target, since, Reader::Person).await?.snapshot;
        // The rest only makes reading better, so a failure in it is none of the whole.
        self.since(target, &snapshot, &snapshot.reading()).await.ok();
        let has_more_text =
            |file: &&FileDiff| !file.hunks().is_empty() && file.whole_text(Side::Right).is_none();
        for file in snapshot.pull.diff.files.iter().filter(has_more_text).take(FILES_FOR_OFFLINE) {
            if matches!(target, Target::Pull(pull) if self.can_spare_requests(&pull.repo.host)) {
                self.head_text(target, &snapshot.version.head_sha, &file.path).await.ok();
            }
        }
        Ok(())
    }
}
