//! How a feature that is more than one model call takes part in its runs.

use async_trait::async_trait;

use crate::error::Result;
use crate::features::{ExtraInputs, Report};
use crate::git::Git;
use crate::pull::PullSnapshot;
use crate::runs::RunRequest;
use crate::services::pulls::FetchPurpose;

/// Gathers a feature's inputs from the store and git, and keeps its report current between runs.
/// A feature that needs only the pull request has no driver.
#[async_trait]
pub trait FeatureDriver: Send + Sync {
    /// The id of the feature that this drives.
    fn feature_id(&self) -> &'static str;

    /// The purpose of a fetch for one of the feature's runs, which decides what is fetched.
    fn fetch_purpose(&self) -> FetchPurpose;

    /// Whether a result includes what the last one found, so that even a partial one replaces it.
    fn builds_on_earlier_results(&self) -> bool;

    /// Whether a run would have something to do although the stored result is current.
    async fn has_work_left(&self, job: &RunRequest) -> Result<bool>;

    /// Gathers what a run needs besides the pull request.
    async fn gather_inputs(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<GatheredInputs>;

    /// The stored report, with what has happened since its run.
    async fn current_report(
        &self,
        job: &RunRequest,
        stored: Report,
        is_pending: bool,
    ) -> Result<Report>;

    /// Removes the older results that must not be served again, now that a new one has been saved.
    async fn remove_superseded_results(&self, job: &RunRequest) -> Result<()>;

    /// Called after a run that left a result, before clients are told.
    async fn note_result(&self, job: &RunRequest) -> Result<()>;
}

/// What a driver has gathered for one run.
pub struct GatheredInputs {
    pub inputs: ExtraInputs,
    /// A clone that has the head, for the model's tools to read from.
    pub clone: Option<Git>,
}
