//! The results of the features that have no report: the order of the files, and the review ease.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::base::ServiceBase;
use super::config::LiveConfig;
use crate::error::Result;
use crate::features::review_ease::EaseRating;
use crate::features::{file_ordering, review_ease};
use crate::home::HomeFolder;
use crate::pull::{PullSnapshot, Target};
use crate::store::{LegacyCache, ResultSummary, Store};

/// Reads what the applied features have stored.
pub struct AppliedResults {
    home: HomeFolder,
    store: Store,
    config: Arc<LiveConfig>,
    legacy: OnceCell<LegacyCache>,
}

impl AppliedResults {
    pub fn new(base: &ServiceBase) -> Arc<Self> {
        Arc::new(Self {
            home: base.home.clone(),
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            legacy: OnceCell::default(),
        })
    }

    pub async fn file_order(
        &self,
        target: &Target,
        snapshot: &PullSnapshot,
    ) -> Result<Option<Vec<String>>> {
        if !self.config.current().config.ai.is_enabled(file_ordering::ID) {
            return Ok(None);
        }
        let results = self.store.feature_history(target, file_ordering::ID).await?.results;
        // An order depends only on the diff, so it still holds for an amended head.
        let for_this_diff = results.iter().find(|result| {
            result.brief.is_whole() && result.brief.covers.diff_id == snapshot.version.diff_id
        });
        Ok(match for_this_diff {
            Some(result) => file_ordering::stored_paths(&result.content["data"]),
            None => self.legacy_results().await.order(target, &snapshot.version.head_sha),
        })
    }

    pub async fn stored_rating(&self, target: &Target, head: &str) -> Result<EaseRating> {
        let results = self.store.feature_history(target, review_ease::ID).await?.results;
        let briefs: Vec<_> = results.into_iter().map(|result| result.brief).collect();
        Ok(self.rating(target, head, &briefs).await)
    }

    /// The rating of this head, or else the newest.
    pub async fn rating(
        &self,
        target: &Target,
        head: &str,
        briefs: &[ResultSummary],
    ) -> EaseRating {
        if !self.config.current().config.ai.is_enabled(review_ease::ID) {
            return EaseRating::Unrated;
        }
        let of_head = briefs.iter().filter(|brief| brief.covers.head_sha == head);
        match of_head.chain(briefs).find_map(|brief| review_ease::known_rating(&brief.text)) {
            Some(rating) => rating,
            None => self
                .legacy_results()
                .await
                .rating(target)
                .and_then(review_ease::known_rating)
                .unwrap_or_default(),
        }
    }

    /// The results that the Go program left, which serve until we have our own.
    async fn legacy_results(&self) -> &LegacyCache {
        self.legacy.get_or_init(|| LegacyCache::load(self.home.older_database())).await
    }
}
