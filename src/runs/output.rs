//! `AIOutput`: what a client is told of one feature on one pull request.

use crate::features::report::{FoldedRows, PlacedRows};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RunRequest;
use super::cache::{covering, has_failed_on};
use crate::features::{Annotation, Report};
use crate::store::{FeatureHistory, ResultQuality};

/// What is stored in place of a failure's cause.
pub(super) const CANCELLED: &str = "The run was cancelled.";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AiOutput {
    pub feature: String,
    pub name: String,
    pub status: RunStatus,
    pub body: MarkdownBody,
    pub error: Option<String>,
    cancelled: bool,
    pub brief: String,
    places: Vec<PlacedRows>,
    folds: Vec<FoldedRows>,
    annotations: Vec<AiAnnotation>,
    pub report: Value,
    outstanding: Vec<Value>,
    truncated: bool,
    covers_sha: String,
    covers_digest: String,
    pub current_sha: String,
    current_digest: String,
    diff_id: String,
    pub stale: bool,
    #[schemars(with = "Option<crate::text::TimeText>")]
    updated_at: Option<Timestamp>,
    serial: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    NotRun,
    Pending,
    Success,
    Error,
    InsufficientInput,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarkdownBody {
    pub body_type: String,
    pub body_content: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct AiAnnotation {
    source: String,
    feature: String,
    #[serde(flatten)]
    annotation: Annotation,
}

/// The report that the job's client is shown, as its run left it.
pub(super) fn stored_report(job: &RunRequest, attempts: &FeatureHistory) -> Report {
    let current = attempts.current.as_ref().map(|version| job.key(version));
    let result = covering(&attempts.results, current.as_ref(), |result| &result.brief);
    result.and_then(|result| Report::deserialize(&result.content).ok()).unwrap_or_default()
}

impl AiOutput {
    pub(super) fn new(
        job: &RunRequest,
        attempts: &FeatureHistory,
        mut report: Report,
        is_pending: bool,
        serial: Timestamp,
    ) -> Self {
        let feature = &job.feature;
        let current = attempts.current.as_ref().map(|version| job.key(version));
        let result = covering(&attempts.results, current.as_ref(), |result| &result.brief);
        let is_covered =
            result.is_some_and(|result| Some(&result.brief.covers) == current.as_ref());
        // A failure on other inputs is no news once the pull request is back at what a result covers.
        let matters =
            !is_covered || current.as_ref().is_some_and(|key| has_failed_on(attempts, key));
        let failure = attempts.failure.as_ref().filter(|_| matters && !is_pending);
        let covers =
            result.map(|result| &result.brief.covers).or(failure.map(|failure| &failure.covers));
        let stale = covers.zip(current.as_ref()).is_some_and(|(covers, current)| covers != current);
        let (covers, current) = (covers.cloned().unwrap_or_default(), current.unwrap_or_default());
        if let Some(warning) = report
            .age_warning
            .take()
            .filter(|_| result.map(|result| result.updated_at) >= attempts.fetched_at)
        {
            report.body.warn_first(&warning);
        }
        let annotate = |annotation| AiAnnotation {
            source: "ai".into(),
            feature: feature.id().into(),
            annotation,
        };
        Self {
            feature: feature.id().into(),
            name: feature.name().into(),
            status: match result.map(|result| result.brief.quality) {
                _ if is_pending => RunStatus::Pending,
                _ if failure.is_some() => RunStatus::Error,
                None => RunStatus::NotRun,
                Some(ResultQuality::InsufficientInput) => RunStatus::InsufficientInput,
                Some(ResultQuality::Whole | ResultQuality::Partial) => RunStatus::Success,
            },
            body: MarkdownBody::new(report.body.markdown),
            error: failure.map(|failure| failure.message.clone()),
            cancelled: failure.is_some_and(|failure| failure.message == CANCELLED),
            brief: report.brief,
            places: report.body.places,
            folds: report.body.folds,
            annotations: report.annotations.into_iter().map(annotate).collect(),
            report: report.data,
            outstanding: report.outstanding,
            truncated: report.truncated,
            covers_sha: covers.head_sha,
            covers_digest: covers.digest,
            current_sha: current.head_sha,
            current_digest: current.digest,
            diff_id: covers.diff_id,
            stale,
            updated_at: result.map(|result| result.updated_at),
            serial: serial.as_microsecond(),
        }
    }

    /// For a run whose end could not be stored.
    pub(super) fn failed(self, message: String) -> Self {
        Self { status: RunStatus::Error, error: Some(message), ..self }
    }
}

impl MarkdownBody {
    pub fn new(body_content: String) -> Self {
        Self { body_type: "markdown".into(), body_content }
    }
}
