//! What the user does with a finding. None of it calls a model or reaches GitHub.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DeepReviews;
use super::stored::StoredReview;
use crate::config::CliOverrides;
use crate::config::review::{AxisName, ReviewVerdict};
use crate::deep_review::history::current::CurrentDeepReview;
use crate::deep_review::output::comment::{InlineComment, SecretMasker};
use crate::deep_review::output::{comment, publication};
use crate::deep_review::types::decisions::{FindingAction, FindingEdit, ReviewDecisions};
use crate::deep_review::types::finding::Finding;
use crate::diff::Side;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{DeliveryState, Discussion, GithubWrite, OutgoingWrite, Target, footer};
use crate::runs::AiOutput;
use crate::services::checkouts::suggestions::Suggestion;
use crate::services::client::Client;
use crate::services::drafts::view::{DraftView, draft_name};
use crate::text::{self, markdown};
use crate::verify::{AxisGrade, FixEdit};

const HANDED_BACK_OTHERWISE: &str = "It was handed back in other words or in another file, or its \
    thread is resolved; reply there, or adopt it by itself.";

/// The limits on an edited finding, so that several still fit in one comment on GitHub.
const MAX_TITLE_CHARS: usize = 200;
const MAX_BODY_CHARS: usize = 6000;

/// An action on one finding.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct FindingUpdate {
    /// The finding's fingerprint. That of a duplicate stands for the finding that it merged into.
    fingerprint: String,
    /// What to do with the finding.
    action: FindingAction,
    /// Why the finding is dismissed. Only `dismiss` uses it. By default there is none.
    reason: Option<String>,
    /// The new title, in one line. Only `edit` uses it. By default the title stays.
    title: Option<String>,
    /// The new text, in markdown. Only `edit` uses it. By default the text stays.
    body: Option<String>,
}

/// A finding and its review after an action.
#[derive(Debug, Serialize, JsonSchema)]
pub struct UpdatedFinding {
    /// The pull request or local range.
    target: Target,
    /// Always true.
    okay: bool,
    /// The finding after the action.
    finding: Finding,
    /// The review's verdict after the action.
    verdict: ReviewVerdict,
    /// The whole output of the deep review after the action.
    output: AiOutput,
    /// The draft that `adopt` made. Null after any other action.
    draft: Option<DraftView>,
}

/// The drafts that the confirmed findings have become.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AdoptedFindings {
    /// The new drafts.
    drafts: Vec<DraftView>,
    /// A sentence for each confirmed finding that could not be adopted.
    skipped: Vec<String>,
    /// The whole output of the deep review afterwards.
    output: AiOutput,
}

impl DeepReviews {
    /// Adopts each confirmed finding that a publication would send.
    pub async fn adopt_confirmed(
        &self,
        client: &Client,
        target: &Target,
    ) -> Result<AdoptedFindings> {
        let stored_review = self.required_review(target, &CliOverrides::default()).await?;
        let review = stored_review.current_review().review;
        let mut drafts = Vec::new();
        let mut skipped = self.handed_back_otherwise(&stored_review, &review.findings).await?;
        for finding in
            review.findings.iter().filter(|finding| finding.is_unsent() && finding.is_confirmed())
        {
            let fingerprint = finding.fingerprint.clone();
            let update = FindingUpdate {
                fingerprint,
                action: FindingAction::Adopt,
                reason: None,
                title: None,
                body: None,
            };
            match self.update_finding(client, target, update).await {
                Ok(updated) => drafts.extend(updated.draft),
                Err(error) => {
                    skipped.push(format!("{}: {error}", text::excerpt(&finding.claim.title, 80)))
                }
            }
        }
        Ok(AdoptedFindings {
            drafts,
            skipped,
            output: self.review_output(target, &CliOverrides::default()).await?,
        })
    }

    /// A sentence for each open finding of local work that was adopted, and that neither a draft nor
    /// an open thread shows as it is now. The agent would otherwise not hear of it.
    async fn handed_back_otherwise(
        &self,
        stored_review: &StoredReview,
        findings: &[Finding],
    ) -> Result<Vec<String>> {
        let target = &stored_review.job.target;
        if !target.is_local() {
            return Ok(Vec::new());
        }
        let drafts = self.store.drafts(target).await?;
        let is_out_of_sight = |finding: &&Finding| {
            let adopted_as = stored_review.decisions.on(&finding.fingerprint).draft;
            finding.counts()
                && finding.adopted
                && drafts.iter().all(|draft| Some(draft_name(draft.id)) != adopted_as)
                && !has_an_open_thread(finding, &stored_review.discussion)
        };
        let sentence = |finding: &Finding| {
            format!("{}: {HANDED_BACK_OTHERWISE}", text::excerpt(&finding.claim.title, 80))
        };
        Ok(findings.iter().filter(is_out_of_sight).map(sentence).collect())
    }

    /// The fix of the finding with this fingerprint, for the user's own files.
    pub async fn fix_of(&self, target: &Target, fingerprint: &str) -> Result<Suggestion> {
        let (finding, commit) = self.finding(target, fingerprint).await?;
        let no_fix = || {
            Error::usage("That finding has no fix that can be applied", "make the change by hand")
        };
        let edit = finding.claim.edit().ok_or_else(no_fix)?;
        // A fix is for the code that its reviewer saw, and the finding may have been carried on
        // since.
        if let FixEdit::Lines { first, last, path, .. } = &edit {
            let text = self.pulls.head_text(target, &commit, path).await?.unwrap_or_default();
            let lines = text
                .lines()
                .skip((*first as usize).saturating_sub(1))
                .take((last + 1).saturating_sub(*first) as usize);
            if finding.claim.side == Side::Left
                || finding.trace.filed_at != commit && !lines.eq(finding.trace.code.lines())
            {
                return Err(no_fix());
            }
        }
        // A patch names its own lines, which are those of the head that it was written at.
        let commit =
            if matches!(edit, FixEdit::Patch(_)) { finding.trace.filed_at.clone() } else { commit };
        Ok(Suggestion::Fix { commit, path: finding.claim.path().into(), edit })
    }

    pub async fn update_finding(
        &self,
        client: &Client,
        target: &Target,
        FindingUpdate { fingerprint, action, reason, title, body }: FindingUpdate,
    ) -> Result<UpdatedFinding> {
        let edit = if action == FindingAction::Edit {
            checked_edit(title, body)?
        } else {
            FindingEdit::default()
        };
        // Two presses of one key must not make two drafts.
        let _lock = self.locks.findings(target).take().await?;
        let stored_review = self.required_review(target, &CliOverrides::default()).await?;
        let current_review = stored_review.current_review();
        let finding = primary_finding(&current_review, &fingerprint)?;
        if action == FindingAction::Resolve && finding.pinned {
            return Err(Error::usage("The finding is pinned", "dismiss it, or reopen it first"));
        }
        if [
            FindingAction::Dismiss,
            FindingAction::Resolve,
            FindingAction::Adopt,
            FindingAction::Edit,
        ]
        .contains(&action)
            && self.waits_in_the_outbox(target, &finding).await?
        {
            return Err(Error::usage(
                "That finding is part of a review in the outbox",
                "take the review back first",
            ));
        }
        let draft = if action == FindingAction::Adopt {
            Some(self.adopt_finding(client, &stored_review, &finding).await?)
        } else {
            None
        };
        let detail = draft.as_ref().map(|draft| draft.id.clone()).or(reason).unwrap_or_default();
        let decided = finding.clone();
        let record = move |decisions: &mut ReviewDecisions| {
            decisions.record_edit(&decided.fingerprint, edit);
            decisions.record(&decided, action, &detail, Timestamp::now())
        };
        self.store.change(target.key(), record).await?;
        self.stored_reviews.learn_from_action(target, &finding, action).await?;
        let output = self.announce_review(&stored_review.job).await?;
        let current_review =
            self.required_review(target, &CliOverrides::default()).await?.current_review();
        let finding = primary_finding(&current_review, &fingerprint)?;
        Ok(UpdatedFinding {
            target: target.clone(),
            okay: true,
            finding,
            verdict: current_review.outcome.verdict,
            output,
            draft,
        })
    }

    /// The finding with this fingerprint as it now stands, and the head of its review. A finding
    /// that was carried over was filed at an earlier one.
    pub async fn finding(&self, target: &Target, fingerprint: &str) -> Result<(Finding, String)> {
        let current_review =
            self.required_review(target, &CliOverrides::default()).await?.current_review();
        Ok((primary_finding(&current_review, fingerprint)?, current_review.review.head_sha))
    }

    /// Marks the review as dealt with, though nothing of it was published.
    pub async fn close_review(&self, target: &Target) -> Result<AiOutput> {
        let waiting = self.outbox.reviews_in(target, &[DeliveryState::Queued]).await?;
        if waiting.iter().any(|item| !item.write.is_users_review()) {
            return Err(Error::usage(
                "Its publication waits in the outbox, and would still be sent",
                "take that back first",
            ));
        }
        let StoredReview { job, review, .. } =
            self.required_review(target, &CliOverrides::default()).await?;
        self.store
            .change(target.key(), move |decisions: &mut ReviewDecisions| {
                decisions.closed = Some(review.head_sha)
            })
            .await?;
        self.announce_review(&job).await
    }

    /// Turns a failing axis into a warning for the reviewed diff, or takes that back.
    pub async fn accept_axis(
        &self,
        target: &Target,
        name: AxisName,
        accepted: bool,
    ) -> Result<AiOutput> {
        let StoredReview { job, review, .. } =
            self.required_review(target, &CliOverrides::default()).await?;
        if review.axes.get(&name).is_none_or(|axis| axis.verdict != AxisGrade::Fail) {
            return Err(Error::usage(
                format!("No measurement of {name} has failed"),
                "only such an axis can be accepted; dismiss a finding instead",
            ));
        }
        let record = move |decisions: &mut ReviewDecisions| {
            decisions.accepted_axes.remove(&name);
            if accepted {
                decisions.accepted_axes.insert(name, review.commits_to_accept().join(".."));
            }
        };
        self.store.change(target.key(), record).await?;
        self.announce_review(&job).await
    }

    async fn waits_in_the_outbox(&self, target: &Target, finding: &Finding) -> Result<bool> {
        let holds_it = |item: &OutgoingWrite| match &item.write {
            GithubWrite::Review(queued_review) => queued_review
                .prepared
                .as_ref()
                .and_then(|prepared| footer::read(&prepared.whole_body))
                .is_some_and(|cited| cited.contains(&finding.fingerprint)),
            _ => false,
        };
        Ok(self.outbox.reviews_in(target, &[DeliveryState::Queued]).await?.iter().any(holds_it))
    }

    /// Makes a draft on the finding's lines if the current diff still has them, and else on its
    /// file.
    async fn adopt_finding(
        &self,
        client: &Client,
        stored_review: &StoredReview,
        finding: &Finding,
    ) -> Result<DraftView> {
        let target = &stored_review.job.target;
        let snapshot = self.pulls.snapshot(target).await?;
        let shown = self.pulls.shown_diff(client, target, None).await?;
        let drafts = self.drafts.views(target, &snapshot, &shown).await?;
        let earlier = stored_review.decisions.on(&finding.fingerprint).draft;
        if let Some(draft) = drafts.into_iter().find(|draft| Some(&draft.id) == earlier.as_ref()) {
            return Ok(draft);
        }
        if target.is_local() && has_an_open_thread(finding, &snapshot.pull.discussion) {
            return Err(Error::usage(
                "That finding has been handed back already",
                "reply in its thread",
            ));
        }
        if !target.is_local() && finding.published && !finding.is_merely_minor() {
            return Err(Error::usage("That finding is on GitHub already", "reply to it there"));
        }

        let current = snapshot.diff_version();
        let reviewed = self.reviewed_diff(stored_review, &snapshot).await;
        let masked = SecretMasker::new(&stored_review.review.findings, &self.env).finding(finding);
        let on_lines = reviewed.ok().and_then(|reviewed| {
            let anchor = publication::place_now(
                finding,
                publication::ReviewedAndCurrent { reviewed: &reviewed, current: &current.diff },
            )?;
            Some((anchor, InlineComment::over(vec![masked.clone()], &reviewed)?.words()))
        });
        let on_file = || {
            current
                .diff
                .anchor(finding.claim.path(), None)
                .ok()
                .map(|anchor| (anchor, comment::in_full(&masked)))
        };
        let nowhere = || {
            Error::usage(
                "The finding is about no file of the diff",
                "put it in your review's summary instead",
            )
        };
        let (anchor, body) = on_lines.or_else(on_file).ok_or_else(nowhere)?;
        let draft = self.drafts.add_at(client, target, &current, anchor, body).await?;
        // This client asked from the report, so its review of the pull request has yet to hear of
        // the draft.
        self.pulls.announce_reviewer_change(target, None).await?;
        Ok(draft)
    }
}

fn checked_edit(title: Option<String>, body: Option<String>) -> Result<FindingEdit> {
    let edit = FindingEdit { title: title.as_deref().map(text::one_line), body };
    if edit.is_empty() {
        return Err(Error::usage("The edit has no text", "give Title, Body or both"));
    }
    for (name, text, limit) in
        [("title", &edit.title, MAX_TITLE_CHARS), ("text", &edit.body, MAX_BODY_CHARS)]
    {
        if text.as_ref().is_some_and(|text| text.chars().count() > limit) {
            let cause = format!("A finding's {name} can have {limit} characters");
            return Err(Error::usage(cause, "shorten it, or adopt the finding as a draft"));
        }
    }
    Ok(edit)
}

/// The finding with this fingerprint, or the one that it is a duplicate of.
fn primary_finding(current_review: &CurrentDeepReview, fingerprint: &str) -> Result<Finding> {
    let findings = &current_review.review.findings;
    let wanted = fingerprint.trim().trim_start_matches("id:");
    let named = findings.iter().find(|finding| finding.fingerprint == wanted);
    let first = named.map(|finding| finding.duplicate_of.as_ref().unwrap_or(&finding.fingerprint));
    let found = findings
        .iter()
        .find(|finding| Some(&finding.fingerprint) == first && finding.duplicate_of.is_none());
    found.cloned().ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            format!("The review has no finding \"{}\"", text::excerpt(wanted, 40)),
            "refresh the report",
        )
    })
}

/// Whether an unresolved thread on the finding's file began with its title.
fn has_an_open_thread(finding: &Finding, discussion: &Discussion) -> bool {
    let title = markdown::inline(&finding.claim.title);
    discussion.threads.known().iter().any(|thread| {
        thread.resolved != Some(true)
            && thread.path == finding.claim.path()
            && thread.root.body.contains(&title)
    })
}
