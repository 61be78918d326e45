//! AI features. Each is a pure core around one model call, and knows nothing of the store,
//! GitHub or the config file.

pub(crate) mod comments_addressed;
pub(crate) mod feature_flags;
pub(crate) mod file_ordering;
pub(crate) mod overview;
pub(crate) mod report;
pub(crate) mod review_ease;
#[cfg(test)]
pub(crate) mod samples;
mod verdicts;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

pub(crate) use report::ReportCompleteness;
pub use report::{Annotation, Body, Place, Report, Severity};

use crate::config::{FeatureOffer, Mode};
use crate::model::{Failure, Model, Tool};
use crate::pull::Pull;

/// One piece of AI work on one pull request. Caching, scheduling, storage and every client
/// come with it.
#[async_trait]
pub trait Feature: Send + Sync {
    /// What the config and the protocol call it, such as `review-ease`.
    fn id(&self) -> &'static str;

    fn name(&self) -> &'static str;

    /// The question that it answers.
    fn description(&self) -> &'static str {
        ""
    }

    /// The first is the default.
    fn modes(&self) -> &'static [Mode] {
        &[Mode::Oneshot]
    }

    /// What its model may use in agent mode.
    fn tools(&self) -> &'static [Tool] {
        &[Tool::ReadFile]
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(300)
    }

    /// It does not read the discussion, so a new comment leaves its result fresh.
    fn code_only(&self) -> bool {
        false
    }

    /// It has no report to open: its result shows in the list or the diff.
    fn applied(&self) -> bool {
        false
    }

    /// It should run only when the user names it.
    fn costly(&self) -> bool {
        false
    }

    async fn run(&self, given: Given<'_>) -> Result<Report, Failure>;
}

/// What a run has to work with.
#[non_exhaustive]
pub struct Given<'a> {
    pub pull: &'a Pull,
    pub model: &'a Model,
    pub(crate) inputs: Option<ExtraInputs>,
}

/// What was gathered for a feature that needs more than the pull request. Only it knows the type.
pub(crate) type ExtraInputs = Box<dyn Any + Send + Sync>;

/// The features that a program offers.
#[derive(Clone)]
pub struct Registry(Vec<Arc<dyn Feature>>);

impl Registry {
    /// The features of this module, each of which is one conversation with a model.
    pub(crate) fn simple_features() -> Self {
        Self(Vec::new())
            .with(comments_addressed::CommentsAddressed)
            .with(feature_flags::FeatureFlags)
            .with(file_ordering::FileOrdering)
            .with(review_ease::ReviewEase)
    }

    /// Adds a feature, in place of any with the same id.
    #[must_use]
    pub fn with(mut self, feature: impl Feature + 'static) -> Self {
        self.0.retain(|known| known.id() != feature.id());
        self.0.push(Arc::new(feature));
        self
    }

    pub(crate) fn all(&self) -> &[Arc<dyn Feature>] {
        &self.0
    }

    pub(crate) fn offers(&self) -> Vec<FeatureOffer> {
        self.0
            .iter()
            .map(|feature| FeatureOffer { id: feature.id(), modes: feature.modes() })
            .collect()
    }
}
