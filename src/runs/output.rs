//! `AIOutput`: what a client is told of one feature on one pull request.

use crate::features::report::{FoldedRows, PlacedRows};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RunRequest;
use super::cache::{has_failed_on, result_for_key};
use crate::features::{Annotation, Report};
use crate::store::{FeatureHistory, ResultQuality};

/// The message that is stored as the failure of a cancelled run.
pub(super) const CANCELLED: &str = "The run was cancelled.";

/// What one feature has made of one pull request, and how its run stands.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AiOutput {
    /// The feature's id.
    pub feature: String,
    /// The feature's name, to show.
    pub name: String,
    /// How the run stands.
    pub status: RunStatus,
    /// The report to show. While a run is pending and after one fails, this is the last good body,
    /// or empty.
    pub body: MarkdownBody,
    /// Why the last run failed, with the fix, or null.
    pub error: Option<String>,
    /// True if the last run did not fail but was cancelled. `status` is then `error`.
    cancelled: bool,
    /// The result in a few words for a header, such as `✓` or `2 open`. It is empty if there is no
    /// result.
    pub brief: String,
    /// What the rows of the body are about.
    pub places: Vec<PlacedRows>,
    /// The rows of the body that start out folded.
    pub folds: Vec<FoldedRows>,
    /// Notes on lines of the diff. Their lines are those of `covers_sha`.
    pub annotations: Vec<AiAnnotation>,
    /// The result as data, in a shape that depends on the feature, or null if there is none.
    pub report: Value,
    /// What needs the reader's attention, most urgent first, in a shape that depends on the
    /// feature.
    outstanding: Vec<Value>,
    /// True if some of the input did not fit in the prompt.
    truncated: bool,
    /// The head commit that the result read or, with no result, that the failed run read. It is
    /// empty if there is neither.
    covers_sha: String,
    /// A digest of the discussion that the result read. It is `code-only` for a feature that does
    /// not depend on the discussion.
    covers_digest: String,
    /// The head commit that the store holds now, or empty if the pull request is not stored.
    pub current_sha: String,
    /// The digest of the discussion that the store holds now, to compare with `covers_digest`.
    current_digest: String,
    /// The id of the diff that the result read. Draw the annotations only in that diff.
    pub diff_id: String,
    /// True if what the result depends on has changed since it was read.
    pub stale: bool,
    /// When the result was stored, or null if there is none.
    #[schemars(with = "Option<crate::text::TimeText>")]
    updated_at: Option<Timestamp>,
    /// A number that grows with time. A reply and a notification can cross, so keep the output with
    /// the greater one.
    serial: i64,
}

/// How a feature's run on a pull request stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    /// There is no result, and no run is under way.
    NotRun,
    /// A run is queued or running.
    Pending,
    /// There is a result. It may be stale.
    Success,
    /// The last run failed or was cancelled. `error` says why.
    Error,
    /// The run could not load something that it needs. The body says what.
    InsufficientInput,
}

/// A text to show, with its format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarkdownBody {
    /// The format. It is `markdown`, unless a plugin names another.
    pub body_type: String,
    /// The text.
    pub body_content: String,
}

/// A feature's note on one line of the diff.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AiAnnotation {
    /// Always `ai`.
    source: String,
    /// The feature's id.
    feature: String,
    #[serde(flatten)]
    pub annotation: Annotation,
}

/// The report that the job's client is shown, as its run left it.
pub(super) fn stored_report(job: &RunRequest, history: &FeatureHistory) -> Report {
    let current = job.current_key(history);
    let result = result_for_key(&history.results, current.as_ref(), |result| &result.brief);
    result.and_then(|result| Report::deserialize(&result.content).ok()).unwrap_or_default()
}

impl AiOutput {
    pub(super) fn new(
        job: &RunRequest,
        history: &FeatureHistory,
        mut report: Report,
        is_pending: bool,
        serial: Timestamp,
    ) -> Self {
        let feature = &job.feature;
        let current = job.current_key(history);
        let result = result_for_key(&history.results, current.as_ref(), |result| &result.brief);
        let is_covered =
            result.is_some_and(|result| Some(&result.brief.covers) == current.as_ref());
        // A failure on other inputs is not shown once the pull request is back at what a result
        // covers.
        let failure_matters =
            !is_covered || current.as_ref().is_some_and(|key| has_failed_on(history, key));
        let failure = if failure_matters && !is_pending { history.failure.as_ref() } else { None };
        let covers =
            result.map(|result| &result.brief.covers).or(failure.map(|failure| &failure.covers));
        let stale = covers.zip(current.as_ref()).is_some_and(|(covers, current)| covers != current);
        let covers = covers.cloned().unwrap_or_default();
        let current = current.unwrap_or_default();
        // The warning holds only until the next fetch.
        if let Some(warning) = report.age_warning.take()
            && result.map(|result| result.updated_at) >= history.fetched_at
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

    /// This output as an error, for a run whose end could not be stored.
    pub(super) fn failed(self, message: String) -> Self {
        Self { status: RunStatus::Error, error: Some(message), ..self }
    }
}

impl MarkdownBody {
    pub fn new(body_content: String) -> Self {
        Self { body_type: "markdown".into(), body_content }
    }
}
