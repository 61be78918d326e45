//! A stored review as it stands now, with every decision and reply since its run applied.

use std::collections::{BTreeSet, HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::current_axes::current_axes;
use super::replies::FindingReplies;
use super::shown::{ShownFindings, is_adopted_in};
use super::{replies, same_cause};
use crate::config::review::ReviewSettings;
use crate::deep_review::types::decisions::{FindingOverride, ReviewDecisions};
use crate::deep_review::types::disagreements::Disagreement;
use crate::deep_review::types::finding::status::StatusChange;
use crate::deep_review::types::finding::{Finding, FindingRound, Priority, USER, status};
use crate::deep_review::types::review::{RebuttalRuling, ReviewResult};
use crate::deep_review::types::unchecked::UncheckedFinding;
use crate::deep_review::types::verdict::VerdictDecision;
use crate::deep_review::types::{disagreements, verdict};
use crate::pull::{Comment, Discussion, Metadata, footer};
use crate::{pull, text};

/// How far a deep review has come. It is `requested` while its run is queued, `in-progress` while
/// that runs, then `awaiting-approval`, and `completed` once it is published or closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewStage {
    Requested,
    InProgress,
    AwaitingApproval,
    Completed,
}

/// Everything that affects a review and can change without a run.
#[derive(Clone, Copy)]
pub struct LiveState<'a> {
    pub metadata: &'a Metadata,
    pub discussion: &'a Discussion,
    pub decisions: &'a ReviewDecisions,
    pub settings: &'a ReviewSettings,
}

/// The `report` of the feature `deep-review` during its first run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PendingDeepReview {
    /// `requested` or `in-progress`.
    pub stage: ReviewStage,
    /// What the reviewers that have ended have filed.
    pub unchecked: Vec<UncheckedFinding>,
}

/// The `report` of the feature `deep-review`: the last result, with every decision and reply since
/// applied. Fields that are not listed are the daemon's own, and may change.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CurrentDeepReview {
    #[serde(flatten)]
    pub outcome: VerdictDecision,
    /// How far the review has come.
    pub stage: ReviewStage,
    #[serde(flatten)]
    pub review: ReviewResult,
    /// The points on which the reviewers differ. Empty if there are none.
    pub disagreements: Vec<Disagreement>,
    /// How the findings compare with those of the review before.
    pub delta: FindingDelta,
    /// While a new run is under way, what its reviewers have filed so far. Otherwise empty.
    pub unchecked: Vec<UncheckedFinding>,
}

/// How a review's findings compare with those of the review before.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct FindingDelta {
    /// The number of open findings that the review before did not have.
    pub new: usize,
    /// The number of open findings that the review before had too.
    pub still_open: usize,
    /// The number of earlier findings that this review found fixed.
    pub fixed: usize,
}

impl CurrentDeepReview {
    /// A digest that changes with the verdict, and with anything that decides whether a finding is
    /// published.
    pub fn digest(&self) -> String {
        let describe = |finding: &Finding| {
            let Finding { fingerprint, claim, demoted, adopted, .. } = finding;
            json!([fingerprint, claim.priority, finding.is_confirmed(), demoted.is_some(), adopted])
                .to_string()
        };
        let counting = self.review.findings.iter().filter(|finding| finding.counts());
        let findings: BTreeSet<String> = counting.map(describe).collect();
        text::digest(json!([self.outcome.verdict, findings]).to_string(), 32)
    }
}

impl<'a> LiveState<'a> {
    pub fn apply_to(self, mut review: ReviewResult) -> CurrentDeepReview {
        review.findings = self.current_findings(&review);
        review.axes =
            current_axes(&review, self.settings, self.decisions, self.metadata, self.discussion);
        let of_round = |round| {
            review
                .findings
                .iter()
                .filter(|finding| finding.counts() && finding.round == round)
                .count()
        };
        let is_done = self.decisions.closed.as_ref() == Some(&review.head_sha)
            || self.published_at(&review.head_sha).next().is_some();
        CurrentDeepReview {
            outcome: verdict::decide(&review.findings, &review.coverage, &review.axes),
            stage: if is_done { ReviewStage::Completed } else { ReviewStage::AwaitingApproval },
            disagreements: disagreements::among(&review.findings),
            delta: FindingDelta {
                new: of_round(FindingRound::New),
                still_open: of_round(FindingRound::StillOpen),
                fixed: review.history.newly_fixed,
            },
            unchecked: Vec::new(),
            review,
        }
    }

    /// The review's findings in their order, each with the status that it has now.
    pub fn current_findings(self, review: &ReviewResult) -> Vec<Finding> {
        let mut decisions = self.decisions.clone();
        decisions.apply_commands(&replies::commands(self.discussion));
        let replies = self.replies();
        let published = self.cited_in(self.review_posts());
        let threads = self.discussion.threads.known();
        let has_a_thread = |finding: &Finding| {
            self.cited_in(threads.iter().map(|thread| &thread.root)).contains(&finding.fingerprint)
        };
        let shown = self.shown();
        let mut findings = review.findings.clone();
        for finding in findings.iter_mut().filter(|finding| finding.duplicate_of.is_none()) {
            let was_only_a_minor_note = shown.plays_down(finding) && !has_a_thread(finding);
            decide(finding, &decisions, &replies, self.rulings(review), &shown);
            let is_due_in_full =
                was_only_a_minor_note && shown.has_another_under_the_id_of(finding);
            let is_cited = published.contains(&finding.fingerprint) && !is_due_in_full;
            finding.published =
                is_cited || threads.iter().any(|thread| is_adopted_in(thread, finding));
        }
        same_cause::join(&mut findings, self.settings);
        let leading: HashMap<String, _> = findings
            .iter()
            .filter(|finding| finding.duplicate_of.is_none())
            .map(|finding| (finding.fingerprint.clone(), finding.state.clone()))
            .collect();
        for finding in &mut findings {
            let first = finding.duplicate_of.as_ref().and_then(|first| leading.get(first));
            status::change(
                finding,
                first.and_then(|first| first.closing()).unwrap_or(StatusChange::Audit),
            );
        }
        findings
    }

    /// The findings that the author disputes and no model has ruled on, each with the reply.
    pub fn rebuttals(self, review: &ReviewResult) -> Vec<(Finding, &'a Comment)> {
        let replies = self.replies();
        let disputed = |finding: Finding| {
            replies.awaiting_a_ruling(&finding, self.rulings(review)).map(|reply| (finding, reply))
        };
        self.current_findings(review)
            .into_iter()
            .filter(Finding::counts)
            .filter_map(disputed)
            .collect()
    }

    /// My reviews on GitHub that are deep reviews of this head.
    pub fn published_at(self, head: &str) -> impl Iterator<Item = &'a pull::Review> {
        self.my_deep_reviews().filter(move |review| review.commit.as_deref() == Some(head))
    }

    /// Whether a job's review of this head was dismissed. That is a person's word, which no later job overrules.
    pub fn was_dismissed_in_a_job(self, head: &str) -> bool {
        self.settings.is_unattended
            && self.published_at(head).any(|review| review.state == pull::ReviewState::Dismissed)
    }

    pub fn was_my_last_verdict_dismissed(self) -> bool {
        let states = self.my_deep_reviews().map(|review| review.state);
        states.filter(|state| *state != pull::ReviewState::Commented).last()
            == Some(pull::ReviewState::Dismissed)
    }

    pub fn my_deep_reviews(self) -> impl Iterator<Item = &'a pull::Review> {
        self.discussion
            .reviews
            .known()
            .iter()
            .filter(|review| review.comment.mine && review.is_deep_review())
    }

    /// My approval or change request that GitHub still counts.
    pub fn my_standing_review(self) -> Option<pull::ReviewState> {
        self.discussion
            .standing_reviews()
            .into_iter()
            .find(|review| review.comment.mine)
            .map(|review| review.state)
    }

    /// Whether the discussion answers an id under which it shows no finding, so that nobody can say
    /// what was meant. A grave finding must be shown under its very title, since the same code in another
    /// place has the same id.
    pub fn answers_an_unknown_finding(self, finding: &Finding) -> bool {
        let fingerprint = &finding.fingerprint;
        let commands = replies::commands(self.discussion);
        let is_answered = commands.iter().any(|command| command.fingerprint == *fingerprint)
            || self.replies().cites(fingerprint);
        let is_shown = || {
            let is_grave =
                finding.claim.priority == Priority::P0 || finding.is_protected(self.settings);
            if is_grave {
                self.shown().has_the_title_of(finding)
            } else {
                self.shown().has(fingerprint)
            }
        };
        is_answered && !is_shown()
    }

    fn cited_in(self, posts: impl Iterator<Item = &'a Comment>) -> HashSet<String> {
        let believed = posts.filter(|post| self.is_believed(post));
        believed.filter_map(|post| footer::read(&post.body)).flatten().collect()
    }

    fn shown(self) -> ShownFindings<'a> {
        let conversation = self.discussion.conversation.known().iter();
        let believed = conversation.filter(move |post| self.is_believed(post));
        ShownFindings::in_posts(self.review_posts().chain(believed))
    }

    /// The first comments of threads and the bodies of reviews, as far as they are believed.
    fn review_posts(self) -> impl Iterator<Item = &'a Comment> {
        let roots = self.discussion.threads.known().iter().map(|thread| &thread.root);
        let bodies = self.discussion.reviews.known().iter().map(|review| &review.comment);
        roots.chain(bodies).filter(move |post| self.is_believed(post))
    }

    /// Whether a post's footer is trusted. Mine is, and so is that of a teammate's crs or a CI job.
    /// A stranger's is not, or it could keep a finding from being published.
    fn is_believed(self, post: &Comment) -> bool {
        post.mine
            || (post.by_maintainer || post.author.bot) && !post.author.is(&self.metadata.author)
    }

    fn replies(self) -> FindingReplies<'a> {
        FindingReplies::new(self.metadata, self.discussion, self.settings)
    }

    /// The review's rulings, or none if the head has moved: a ruling holds only for the head that
    /// it was made at.
    fn rulings(self, review: &ReviewResult) -> &[RebuttalRuling] {
        if review.head_sha == self.metadata.head_sha { &review.history.rulings } else { &[] }
    }
}

fn decide(
    finding: &mut Finding,
    decisions: &ReviewDecisions,
    replies: &FindingReplies<'_>,
    rulings: &[RebuttalRuling],
    shown: &ShownFindings<'_>,
) {
    let decision = decisions.on(&finding.fingerprint);
    let was_shown_as_filed = !shown.has_another_under_the_id_of(finding);
    decision.edit.apply_to(finding);
    let is_what_others_saw = was_shown_as_filed || !shown.has_another_under_the_id_of(finding);
    finding.pinned = decision.word == Some(FindingOverride::Pinned);
    finding.adopted = decision.draft.is_some();
    finding.supplied_by =
        if finding.pinned { None } else { decisions.supplied.get(&finding.fingerprint).copied() };
    if decision.confirmed {
        status::change(finding, StatusChange::Confirm(USER));
        finding.forget_low_confidence();
    }
    if let Some(FindingOverride::Dismissed(because)) = &decision.word
        && decision
            .dismissed_as
            .map_or(is_what_others_saw, |priority| priority <= finding.claim.priority)
    {
        status::change(finding, StatusChange::Dismiss(because));
    }
    if decision.resolved.as_ref() == Some(&finding.trace.filed_at) && !finding.pinned {
        status::change(finding, StatusChange::Resolve("Resolved by you"));
    }
    if is_what_others_saw && let Some(because) = replies.clearing(finding, rulings) {
        status::change(finding, StatusChange::Answer(&because));
    }
}
