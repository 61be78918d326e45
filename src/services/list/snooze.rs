//! Putting a pull request aside until there is news.

use super::PullList;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{SeenState, Target};
use crate::services::events::Event;
use crate::store::{ListRow, PullVisits};

/// The title of the section that snoozed pull requests stand in.
pub const SNOOZED_SECTION: &str = "Snoozed";

impl PullList {
    pub async fn snooze(&self, target: &Target) -> Result<()> {
        let rows = self.store.list().await?;
        let listed = rows.iter().find(|row| row.target == target.key());
        // The row is what the user decides on. The stored copy may have news that they have not seen.
        let state = match listed {
            Some(row) => SeenState::of_summary(&row.summary),
            None => {
                let unknown = || {
                    Error::new(
                        ErrorKind::NotFound,
                        format!("{target} is not in the list"),
                        "sync, or open it first",
                    )
                };
                SeenState::of_pull(&self.store.pull(target).await?.ok_or_else(unknown)?.pull)
            }
        };
        let snooze = move |visits: &mut PullVisits| {
            visits.snoozed = Some(visits.seen.iter().cloned().fold(state, SeenState::joined_with));
        };
        self.store.revise_visits(target.key(), snooze).await?;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    pub async fn wake(&self, target: &Target) -> Result<()> {
        self.store.revise_visits(target.key(), |visits| visits.snoozed = None).await?;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Ends the snooze of each of `rows` that has news, so that it stays awake if the news is undone.
    pub async fn wake_those_with_news(&self, rows: &[ListRow]) -> Result<()> {
        let visits = self.store.listed_visits().await?;
        for row in rows {
            if visits
                .get(&row.target)
                .is_some_and(|visits| visits.snoozed.is_some() && !is_snoozed(row, visits))
            {
                self.store
                    .revise_visits(row.target.clone(), |visits| visits.snoozed = None)
                    .await?;
            }
        }
        Ok(())
    }
}

pub fn is_snoozed(row: &ListRow, visits: &PullVisits) -> bool {
    visits.snoozed.as_ref().is_some_and(|state| row.summary.news_since(state).is_empty())
}
