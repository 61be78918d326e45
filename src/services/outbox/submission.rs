//! What one review holds, and whether it may go.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, ErrorKind, Result};
use crate::pull::draft::check_length;
use crate::pull::{DiffVersion, Draft, PendingReview, PullSnapshot, QueuedReview, ReviewEvent};
use crate::services::client::DiffRef;
use crate::text;

const READ_AGAIN: &str = "refresh, read what changed, and submit again";

/// A review to submit. It takes every draft and any pending review along.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ReviewSubmission {
    /// The verdict.
    pub event: ReviewEvent,
    /// The review's summary, which replaces the feedback. The default is the feedback.
    pub body: Option<String>,
    /// The feedback that `Body` replaces. If another client has saved a different one, the review is refused.
    /// By default nothing is compared.
    pub old_body: Option<String>,
    #[serde(flatten)]
    pub seen: DiffRef,
    /// The `preview` that `PreviewReview` gave. If the review has changed since, it is refused with
    /// the error kind `expired`. Without this, whatever pending review GitHub has at that moment
    /// goes too.
    pub preview: Option<String>,
    /// Whether to submit although some drafts are orphaned. They then stay behind. By default the
    /// review is refused, or for local work they go too, with the code that they were written on.
    pub keep_orphans: Option<bool>,
}

/// All that a review would be made of if it were submitted now.
pub struct SubmissionInputs {
    pub read: DiffVersion,
    pub snapshot: PullSnapshot,
    /// The error of the fetch, if it failed and `snapshot` is the stored copy.
    pub unfetched: Option<Error>,
    /// The drafts, each with whether it is orphaned.
    pub drafts: Vec<(Draft, bool)>,
}

impl SubmissionInputs {
    /// Says how the code differs from what was read, if it does.
    fn changed_code(&self) -> Option<String> {
        self.snapshot.version.change_since(&self.read.head_sha, &self.read.diff_id)
    }

    fn orphan_count(&self) -> usize {
        self.drafts.iter().filter(|(_, is_orphaned)| *is_orphaned).count()
    }

    pub fn pending(&self) -> Option<&PendingReview> {
        self.snapshot.pull.discussion.pending.as_ref()
    }

    /// The hash of a preview. It covers all that the preview shows, except the verdict and the
    /// summary, which the reviewer chooses there.
    pub fn hash(&self) -> String {
        let drafts: Vec<_> = self
            .drafts
            .iter()
            .map(|(draft, is_orphaned)| {
                (draft.id, &draft.body, draft.subject.latest_anchor(), is_orphaned)
            })
            .collect();
        let shown = json!([
            self.read.head_sha,
            self.snapshot.version.head_sha,
            self.snapshot.version.diff_id,
            drafts,
            self.pending()
        ]);
        text::digest(shown.to_string(), 32)
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(change) = self.changed_code() {
            warnings.push(format!("{change}, so you cannot approve yet."));
        }
        if self.orphan_count() > 0 {
            let orphans = text::count(self.orphan_count(), "orphaned draft");
            warnings.push(format!("{orphans} will stay behind."));
        }
        if let Some(pending) = self.pending() {
            warnings.push("The review that you began on GitHub goes out with this one.".into());
            if let Some(commit) = &pending.commit
                && *commit != self.snapshot.version.head_sha
            {
                warnings.push(format!(
                    "That review is of the older commit {commit:.7}, so GitHub will count this one for that commit."
                ));
            }
        }
        if let Some(error) = &self.unfetched {
            warnings.push(format!("{}, so the review will wait in the outbox.", error.cause));
        }
        warnings
    }

    pub fn check_event(&self, event: ReviewEvent) -> Result<()> {
        if event != ReviewEvent::Comment && self.snapshot.pull.metadata.mine {
            return Err(Error::usage(
                "GitHub lets you only comment on your own pull request",
                "submit it as a comment",
            ));
        }
        match self.changed_code() {
            Some(change) if event == ReviewEvent::Approve => Err(Error::usage(change, READ_AGAIN)),
            _ => Ok(()),
        }
    }

    pub fn queued_review(
        &self,
        submission: &ReviewSubmission,
        body: String,
    ) -> Result<QueuedReview> {
        self.check_event(submission.event)?;
        check_length(&body)?;
        if submission.preview.as_ref().is_some_and(|preview| *preview != self.hash()) {
            return Err(changed_meanwhile());
        }
        if self.orphan_count() > 0 && submission.keep_orphans != Some(true) {
            let cause = format!(
                "The code of {} is gone",
                text::count(self.orphan_count(), "orphaned draft")
            );
            return Err(Error::usage(
                cause,
                "place or delete each, or submit with KeepOrphans to leave them behind",
            ));
        }
        let has_pending = self
            .pending()
            .is_some_and(|review| !review.comments.is_empty() || !review.body.trim().is_empty());
        if submission.event != ReviewEvent::Approve
            && body.trim().is_empty()
            && self.drafts.len() == self.orphan_count()
            && !has_pending
        {
            return Err(says_nothing());
        }
        let DiffVersion { head_sha, diff_id, .. } = self.read.clone();
        Ok(QueuedReview {
            event: submission.event,
            body,
            head_sha,
            diff_id,
            seen: self.pending().cloned(),
            plan: None,
            prepared: None,
            url: String::new(),
            sent_at: None,
        })
    }
}

pub fn has_pending_review() -> Error {
    let cause = "You have a pending review of your own on GitHub, which would go out with this one";
    Error::usage(cause, "submit or discard it first")
}

pub fn another_review_waits() -> Error {
    Error::usage(
        "Another review of this pull request is in the outbox",
        "let it go, or take it back",
    )
}

pub fn changed_meanwhile() -> Error {
    Error::new(ErrorKind::Expired, "The review has changed since its preview", "look at it again")
}

pub fn says_nothing() -> Error {
    Error::usage("The review says nothing", "write a summary or a comment first")
}
