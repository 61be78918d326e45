//! Recording that the user has looked at a pull request, which ends its news in the list.

use jiff::Timestamp;

use super::PullOpener;
use crate::pull::{Pull, SeenState, Target};
use crate::services::events::Event;
use crate::store::PullVisits;

/// Whether opening a pull request begins a visit, or only shows it anew during one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum VisitKind {
    #[default]
    New,
    Continued,
}

impl PullOpener {
    pub(super) async fn note_visit(&self, target: &Target, pull: &Pull, kind: VisitKind) {
        let now = SeenState::of_pull(pull);
        self.revise_visits(target, move |visits| {
            let seen = visits.seen.take();
            if kind == VisitKind::New {
                visits.seen_before = seen.clone();
            }
            visits.seen = Some(seen.map_or(now.clone(), |seen| now.clone().joined_with(seen)));
            visits.seen_before.get_or_insert(now);
        })
        .await;
    }

    /// Counts as seen what the refresh behind an opening has brought to the screen.
    pub(super) async fn note_refresh(&self, target: &Target, pull: &Pull, opened_at: Timestamp) {
        let caught_up = SeenState::of_posts_before(pull, opened_at);
        self.revise_visits(target, move |visits| {
            visits.seen = visits.seen.take().map(|seen| seen.joined_with(caught_up));
        })
        .await;
    }

    /// A failure is only logged, since the pull request can be read without this record.
    async fn revise_visits(
        &self,
        target: &Target,
        revise: impl FnOnce(&mut PullVisits) + Send + 'static,
    ) {
        match self.store.revise_visits(target.key(), revise).await {
            Ok(true) => self.events.announce(Event::ReviewsUpdated {}).await,
            Ok(false) => {}
            Err(error) => tracing::warn!("{error}"),
        }
    }
}
