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

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ReviewSubmission {
    pub event: ReviewEvent,
    pub body: Option<String>,
    #[serde(flatten)]
    pub seen: DiffRef,
    pub preview: Option<String>,
    pub keep_orphans: Option<bool>,
}

/// All that a review would be made of, as of now.
pub struct SubmissionInputs {
    pub read: DiffVersion,
    pub snapshot: PullSnapshot,
    /// Why the snapshot is only the stored one.
    pub unfetched: Option<Error>,
    /// Each with whether it is orphaned.
    pub drafts: Vec<(Draft, bool)>,
}

impl SubmissionInputs {
    /// Says how the code differs from what was read, if it does.
    fn changed_code(&self) -> Option<String> {
        self.snapshot.version.change_since(&self.read.head_sha, &self.read.diff_id)
    }

    fn orphans(&self) -> usize {
        self.drafts.iter().filter(|(_, is_orphaned)| *is_orphaned).count()
    }

    pub fn pending(&self) -> Option<&PendingReview> {
        self.snapshot.pull.discussion.pending.as_ref()
    }

    /// Changes with anything that a preview shows and the reviewer did not choose in it.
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
        let now = &self.snapshot.version.head_sha;
        let warnings = [
            self.changed_code().map(|change| format!("{change}, so you cannot approve yet.")),
            (self.orphans() > 0).then(|| format!("{} will stay behind.", text::count(self.orphans(), "orphaned draft"))),
            self.pending().map(|_| "The review that you began on GitHub goes out with this one.".into()),
            self.pending().and_then(|review| review.commit.as_ref()).filter(|commit| *commit != now).map(|commit| {
                format!("That review is of the older commit {commit:.7}, so GitHub will count this one for that commit.")
            }),
            self.unfetched.as_ref().map(|error| format!("{}, so the review will wait in the outbox.", error.cause)),
        ];
        warnings.into_iter().flatten().collect()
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

    pub fn order(&self, submission: &ReviewSubmission, body: String) -> Result<QueuedReview> {
        self.check_event(submission.event)?;
        check_length(&body)?;
        if submission.preview.as_ref().is_some_and(|preview| *preview != self.hash()) {
            return Err(changed_meanwhile());
        }
        if self.orphans() > 0 && submission.keep_orphans != Some(true) {
            let cause = format!(
                "{} lost the code that it was on",
                text::count(self.orphans(), "orphaned draft")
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
            && self.drafts.len() == self.orphans()
            && !has_pending
        {
            return Err(Error::usage(
                "The review says nothing",
                "write a summary or a comment first",
            ));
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
