//! When a stored result answers a request.

use super::{RunRequest, RunTrigger};
use crate::config::{FeatureSettings, Mode};
use crate::features::Feature;
use crate::pull::{PullVersion, Target};
use crate::store::{FeatureHistory, ResultQuality, ResultSummary, StoredResult};
use crate::text;

/// The part of a pull request's version that this feature's results depend on.
pub fn cache_key(
    feature: &dyn Feature,
    settings: &FeatureSettings,
    target: &Target,
    version: &PullVersion,
) -> PullVersion {
    let digest = if feature.code_only() { "code-only".into() } else { version.digest.clone() };
    let terms = settings.digest(target).map(|digest| text::digest(&(digest + &version.terms), 32));
    PullVersion { digest, terms: terms.unwrap_or_default(), ..version.clone() }
}

/// The result that covers `key`, or else the newest. `results` must come newest first.
pub fn result_for_key<'a, T>(
    results: &'a [T],
    key: Option<&PullVersion>,
    brief: impl Fn(&T) -> &ResultSummary,
) -> Option<&'a T> {
    results.iter().find(|result| Some(&brief(result).covers) == key).or(results.first())
}

/// Whether the job has anything to do, going by the store.
pub fn is_due(history: &FeatureHistory, job: &RunRequest) -> bool {
    let key = job.current_key(history);
    // A run that lacked its input does not count as tried once the input has changed, even under
    // the same head.
    let counts_as_tried = |brief: &&ResultSummary| {
        brief.quality != ResultQuality::InsufficientInput || Some(&brief.covers) == key.as_ref()
    };
    let results = history
        .results
        .iter()
        .map(|result| &result.brief)
        .filter(counts_as_tried)
        .map(|brief| &brief.covers);
    let mut tried = results.chain(history.failure.iter().map(|failure| &failure.covers));
    match (&job.trigger, key.clone()) {
        (RunTrigger::Synced(head), _) => !tried.any(|covers| covers.head_sha == *head),
        (RunTrigger::Forced | RunTrigger::Continued, _) | (_, None) => true,
        (RunTrigger::Opened, Some(key)) => !tried.any(|covers| *covers == key),
        (RunTrigger::Applied, Some(key)) => {
            whole_results(history).all(|result| result.brief.covers != key)
        }
        (RunTrigger::Asked, Some(key)) => {
            has_failed_on(history, &key)
                || whole_results(history).all(|result| result.brief.covers != key)
        }
    }
}

/// A result that saves this run its model call, now that the pull request has been fetched.
pub fn reusable<'a>(
    history: &'a FeatureHistory,
    key: &PullVersion,
    job: &RunRequest,
) -> Option<&'a StoredResult> {
    if matches!(job.trigger, RunTrigger::Forced | RunTrigger::Continued)
        || has_failed_on(history, key)
    {
        return None;
    }
    // An agent or a deep review has read files outside the diff, which a rebase can change.
    let reads_diff_alone =
        job.feature.code_only() && job.settings.mode == Mode::Oneshot && key.terms.is_empty();
    whole_results(history).find(|result| {
        result.brief.covers == *key
            || reads_diff_alone && result.brief.covers.diff_id == key.diff_id
    })
}

pub fn has_failed_on(history: &FeatureHistory, key: &PullVersion) -> bool {
    history.failure.as_ref().is_some_and(|failure| failure.covers == *key)
}

fn whole_results(history: &FeatureHistory) -> impl Iterator<Item = &StoredResult> {
    history.results.iter().filter(|result| result.brief.quality == ResultQuality::Whole)
}
