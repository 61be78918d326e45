//! What the application does for a run.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::events::Change;
use super::fetch::Reader;
use super::{App, Event};
use crate::config::FeatureSettings;
use crate::error::{Error, Kind, Result};
use crate::features::{file_ordering, review_ease};
use crate::model::Workspace;
use crate::pull::{Snapshot, Target};
use crate::runs::{AiOutput, Context, Job, Status};

#[async_trait]
impl Context for App {
    async fn fresh(
        &self,
        target: &Target,
        since: Timestamp,
        patience: Duration,
    ) -> Result<(Snapshot, Option<Error>)> {
        let patience =
            if self.store.version(target).await?.is_some() { patience } else { Duration::MAX };
        let too_slow = |_| {
            Err(Error::new(
                Kind::Network,
                "GitHub did not answer in time",
                "check the network and run it again",
            ))
        };
        match tokio::time::timeout(patience, self.fetch_since(target, since, Reader::Program))
            .await
            .unwrap_or_else(too_slow)
        {
            Ok(fetched) => Ok((fetched.snapshot, None)),
            Err(error) => self
                .store
                .pull(target)
                .await?
                .map(|stored| (stored, Some(error.clone())))
                .ok_or(error),
        }
    }

    async fn settings_now(&self, job: &Job) -> Option<FeatureSettings> {
        self.ensure_allowed(&job.target).await.ok()?;
        let settings = self.settings().config.ai.feature(job.feature.id())?.clone();
        (settings.automatic || settings.enabled && !job.trigger.is_automatic()).then_some(settings)
    }

    async fn workspace(&self, target: &Target, head: &str) -> Arc<dyn Workspace> {
        Arc::new(self.repository_at(target, head).await)
    }

    fn progress(&self, target: &Target, feature: &str, message: String) {
        self.tell(&Event::RunProgress {
            target: target.to_string(),
            feature: feature.into(),
            message,
        });
    }

    async fn finished(&self, target: &Target, output: AiOutput) {
        let (feature, head_sha) = (output.feature.clone(), output.current_sha.clone());
        let has_result = output.status == Status::Success;
        self.announce(Event::RunFinished {
            target: target.to_string(),
            feature: feature.clone(),
            output: Box::new(output),
        })
        .await;
        let applied = [(file_ordering::ID, Change::Order), (review_ease::ID, Change::Rating)];
        let changed = applied
            .into_iter()
            .filter(|(id, _)| has_result && *id == feature)
            .map(|(_, change)| change);
        self.announce_changes(target, &head_sha, changed.collect()).await;
        self.announce(Event::ReviewsUpdated {}).await;
    }
}
