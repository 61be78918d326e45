//! What publishing a review would send. Nothing here sends it.

use super::comment;
use super::comment::{InlineComment, SecretMasker, paragraphs};
use super::sections::{closing, folded, section, summary};
use crate::config::review::ReviewVerdict;
use crate::deep_review::code::anchor;
use crate::deep_review::history::current::{CurrentDeepReview, LiveState};
use crate::deep_review::types::finding::{Finding, Priority};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::{verdict, wording};
use crate::diff::{Anchor, Diff};
use crate::features::report::tally;
use crate::pull::{Comment, ReviewState, Thread, footer};
use crate::text::{Keyword, markdown};
use crate::{pull, text, verify};

/// The room for findings in full, so that the rest of a body always fits in GitHub's 65,536
/// characters.
const FINDINGS_BYTES: usize = 36_000;
const LISTED_AGAIN: usize = 30;
const RESOLUTIONS_NOTED: usize = 100;
const MINOR_NOTES: usize = 20;
const MINOR_NOTE_CHARS: usize = 300;

/// What the user chose for a publication, and what has happened since the review.
#[derive(Debug, Clone, Copy, Default)]
pub struct PublishChoices {
    pub include_unconfirmed: bool,
    pub approve: bool,
    pub minor_notes: bool,
    /// Today's diff is not the one that was reviewed, which a new base can bring about too.
    pub has_another_diff: bool,
    /// A newer review is under way, and may have found what this one missed.
    pub is_run_again: bool,
}

/// The pull request's diff at the reviewed head, and as it is now.
#[derive(Clone, Copy)]
pub struct ReviewedAndCurrent<'a> {
    pub reviewed: &'a Diff,
    pub current: &'a Diff,
}

/// The GitHub review that publishing would send.
pub struct Publication {
    pub event: pull::ReviewEvent,
    pub body: String,
    /// The body with every finding in full, for when GitHub refuses a comment's place.
    pub whole_body: String,
    pub remarks: Vec<InlineComment>,
    /// Our threads whose finding is fixed or whose line is gone.
    pub resolves: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether the publication has a finding that GitHub does not have yet.
    pub has_news: bool,
}

/// What became of a thread of ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ThreadOutcome {
    ResolvedByAPerson,
    Obsolete,
    Fixed,
    StillValid,
}

/// The findings that a body tells of.
struct PublicationContents<'a> {
    current: &'a CurrentDeepReview,
    masker: &'a SecretMasker<'a>,
    /// The findings to send, masked.
    fresh: Vec<Finding>,
    /// The findings that are on GitHub already, masked.
    known: Vec<Finding>,
    /// The confirmed P3s to send as one folded list, masked.
    minor_notes: Vec<Finding>,
    thread_outcomes: Vec<(&'a Thread, ThreadOutcome)>,
}

pub fn prepare(
    current: &CurrentDeepReview,
    live_state: LiveState<'_>,
    diffs: ReviewedAndCurrent<'_>,
    choices: PublishChoices,
    masker: &SecretMasker<'_>,
) -> Publication {
    let live = || current.review.findings.iter().filter(|finding| finding.counts());
    let (due, unconfirmed): (Vec<&Finding>, Vec<&Finding>) = live()
        .filter(|finding| finding.is_unsent())
        .partition(|finding| finding.is_confirmed() || choices.include_unconfirmed);
    let (fitting, waiting) = split_by_room(due);
    let placed = fitting
        .iter()
        .filter(|finding| place_now(finding, diffs).is_some())
        .map(|finding| masker.finding(finding));
    let remarks = comment::group(placed.collect(), diffs.reviewed);
    let minor_notes =
        if choices.minor_notes { unsent_minor_notes(&current.review) } else { Vec::new() };
    let contents = PublicationContents {
        minor_notes: minor_notes.into_iter().map(|finding| masker.finding(finding)).collect(),
        fresh: fitting.into_iter().map(|finding| masker.finding(finding)).collect(),
        known: live()
            .filter(|finding| finding.published && !finding.is_merely_minor())
            .map(|finding| masker.finding(finding))
            .collect(),
        thread_outcomes: thread_outcomes(current, live_state),
        current,
        masker,
    };
    let obstacle = obstacle_to_approving(current, live_state, choices);
    let event = contents.event(live_state, choices.approve && obstacle.is_none());
    let is_quiet = event == pull::ReviewEvent::Approve && live_state.settings.quiet_approve;
    let to_resolve: Vec<&Thread> = contents
        .thread_outcomes
        .iter()
        .filter(|(_, outcome)| matches!(outcome, ThreadOutcome::Obsolete | ThreadOutcome::Fixed))
        .map(|(thread, _)| *thread)
        .collect();
    let resolves: Vec<String> = to_resolve.iter().map(|thread| thread.id.clone()).collect();
    let body = |remarks: &[InlineComment]| {
        let shown = if is_quiet { quiet_approval(&current.review) } else { contents.body(remarks) };
        let notes = to_resolve.iter().take(RESOLUTIONS_NOTED).map(|thread| resolution_note(thread));
        footer::with_lines_above(&shown, notes)
    };
    let counted = |number: usize, noun: &str, what: &str| {
        (number > 0).then(|| format!("{} {what}.", text::count(number, noun)))
    };
    let over_the_limit = live().filter(|finding| finding.is_over_its_roles_limit()).count();
    let refused_approval = if choices.approve { obstacle } else { None };
    let warnings = [
        moved_head_warning(&current.review.head_sha, &live_state.metadata.head_sha),
        refused_approval.map(|why| format!("This does not approve: {why}.")),
        change_request_warning(event, live_state).map(str::to_owned),
        counted(unconfirmed.len(), "finding", "will be left out as unconfirmed"),
        counted(
            over_the_limit,
            "finding",
            "will be left out, since a reviewer filed too many; adopt any that should go",
        ),
        counted(waiting.len(), "finding", "will wait for another review, since this one is full"),
        counted(resolves.len(), "thread", "of ours will be resolved, as fixed or obsolete"),
    ];
    Publication {
        event,
        body: body(&remarks),
        whole_body: body(&[]),
        has_news: !contents.fresh.is_empty() || !contents.minor_notes.is_empty() && !is_quiet,
        warnings: warnings.into_iter().flatten().collect(),
        remarks,
        resolves,
    }
}

/// Splits the findings into those that a body has room for, and those that must wait.
fn split_by_room(findings: Vec<&Finding>) -> (Vec<&Finding>, Vec<&Finding>) {
    let mut room = FINDINGS_BYTES;
    let mut fitting = Vec::new();
    let mut waiting = Vec::new();
    for finding in findings {
        let bytes = comment::in_full(finding).len() + 200;
        if bytes <= room {
            room -= bytes;
            fitting.push(finding);
        } else {
            waiting.push(finding);
        }
    }
    (fitting, waiting)
}

/// The most useful of the minor notes that have been neither published nor adopted.
fn unsent_minor_notes(review: &ReviewResult) -> Vec<&Finding> {
    let is_unsent_note =
        |finding: &&Finding| finding.is_a_minor_note() && !finding.published && !finding.adopted;
    let mut notes: Vec<&Finding> = review.findings.iter().filter(is_unsent_note).collect();
    notes.sort_by_key(|finding| finding.rank_when_folded());
    notes.truncate(MINOR_NOTES);
    notes
}

fn moved_head_warning(reviewed: &str, head: &str) -> Option<String> {
    if reviewed == head {
        return None;
    }
    Some(format!(
        "The head has moved to {head:.7}. This review is of {reviewed:.7}, and is pinned to that."
    ))
}

/// What publishing as `event` does to my earlier request for changes, if the user may not expect
/// it.
fn change_request_warning(
    event: pull::ReviewEvent,
    live_state: LiveState<'_>,
) -> Option<&'static str> {
    let does_mine_stand = live_state.my_standing_review() == Some(ReviewState::ChangesRequested);
    match event {
        pull::ReviewEvent::Comment if does_mine_stand => Some(
            "Your earlier request for changes still stands, until you approve or someone dismisses it.",
        ),
        pull::ReviewEvent::Approve if has_my_own_change_request(live_state) => {
            Some("This approval replaces the request for changes that you wrote yourself.")
        }
        _ => None,
    }
}

/// Where the finding's lines are in the current diff, if the reviewed diff has the code that it was
/// filed on there.
pub fn place_now(
    finding: &Finding,
    ReviewedAndCurrent { reviewed, current }: ReviewedAndCurrent<'_>,
) -> Option<Anchor> {
    let as_reviewed = reviewed.anchor(finding.claim.path(), Some(finding.claim.span()?)).ok()?;
    let code = reviewed.text(&as_reviewed);
    if anchor::squeeze(&code) != anchor::squeeze(&finding.trace.code) {
        return None;
    }
    // The text must be exactly the same, or the finding's suggestion would undo a change of
    // indentation.
    reviewed.follow(&as_reviewed, current).filter(|moved| current.text(moved) == code)
}

fn has_my_own_change_request(live_state: LiveState<'_>) -> bool {
    live_state.discussion.standing_reviews().into_iter().any(|review| {
        review.comment.mine
            && review.state == ReviewState::ChangesRequested
            && !review.is_deep_review()
    })
}

fn obstacle_to_approving(
    current: &CurrentDeepReview,
    live_state: LiveState<'_>,
    choices: PublishChoices,
) -> Option<&'static str> {
    let has_findings =
        current.review.findings.iter().any(|finding| finding.counts() && finding.demoted.is_none());
    let obstacles = [
        (live_state.metadata.mine, "the pull request is your own"),
        (
            current.review.head_sha != live_state.metadata.head_sha,
            "the head has moved since the review",
        ),
        (choices.has_another_diff, "a new base has changed the diff since the review"),
        (
            live_state.was_dismissed_in_a_job(&current.review.head_sha),
            "someone has dismissed the review of this head",
        ),
        (choices.is_run_again, "a newer review is still running"),
        (current.outcome.verdict != ReviewVerdict::Ship, "the verdict is not Ship"),
        (has_findings, "there are open findings"),
    ];
    obstacles.into_iter().find_map(|(is_there, why)| is_there.then_some(why))
}

fn thread_outcomes<'a>(
    CurrentDeepReview { review, .. }: &CurrentDeepReview,
    live_state: LiveState<'a>,
) -> Vec<(&'a Thread, ThreadOutcome)> {
    // A thread that is open after a publication resolved it has been reopened by a person.
    let was_resolved_before = |thread: &Thread| {
        let note = resolution_note(thread);
        live_state
            .my_deep_reviews()
            .any(|review| review.comment.body.lines().any(|line| line == note))
    };
    let outcome = |thread: &'a Thread| {
        let cited = footer::read(&thread.root.body)
            .filter(|cited| thread.root.mine && !cited.is_empty())?;
        let is_among = |findings: &[Finding], id: &String| {
            findings.iter().any(|finding| finding.fingerprint == *id && finding.state.is_live())
        };
        if thread.resolved? {
            return Some((thread, ThreadOutcome::ResolvedByAPerson));
        }
        // A reviewer who has answered may disagree with the fix, or have reopened the thread.
        let is_a_reviewers =
            |reply: &Comment| !reply.mine && reply.author.login != live_state.metadata.author.login;
        let has_a_reviewer_answered = thread.replies.iter().any(is_a_reviewers);
        // A review of an older head cannot say what has become of the code since.
        let outcome = if review.head_sha != live_state.metadata.head_sha
            || cited.iter().any(|id| is_among(&review.findings, id))
        {
            ThreadOutcome::StillValid
        } else if has_a_reviewer_answered || was_resolved_before(thread) {
            return None;
        } else if cited.iter().any(|id| is_among(&review.history.fixed, id)) {
            ThreadOutcome::Fixed
        } else if thread.outdated {
            ThreadOutcome::Obsolete
        } else {
            return None;
        };
        Some((thread, outcome))
    };
    live_state.discussion.threads.known().iter().filter_map(outcome).collect()
}

/// A hidden line by which a later publication knows that this one has resolved `thread`.
fn resolution_note(thread: &Thread) -> String {
    format!("<!-- crs-resolves {} -->", thread.root.id)
}

fn quiet_approval(review: &ReviewResult) -> String {
    footer::after(&format!("Ship: nothing to raise in {:.7}.", review.head_sha))
}

fn is_in_one_of(remarks: &[InlineComment], finding: &Finding) -> bool {
    let mut inline = remarks.iter().flat_map(|remark| &remark.findings);
    inline.any(|inline| inline.fingerprint == finding.fingerprint)
}

impl PublicationContents<'_> {
    fn shown_to_the_author(&self) -> impl Iterator<Item = &Finding> {
        self.fresh.iter().chain(&self.known)
    }

    /// Chooses the review's event. Findings that the author is not shown do not request changes.
    fn event(&self, live_state: LiveState<'_>, approves: bool) -> pull::ReviewEvent {
        match verdict::decide(self.shown_to_the_author(), &[], &self.current.review.axes).verdict {
            _ if approves => pull::ReviewEvent::Approve,
            verdict
                if verdict >= live_state.settings.request_changes_on
                    && !live_state.metadata.mine =>
            {
                pull::ReviewEvent::RequestChanges
            }
            _ => pull::ReviewEvent::Comment,
        }
    }

    /// The review's body. It has in full the findings that are not in `remarks`.
    fn body(&self, remarks: &[InlineComment]) -> String {
        let review = &self.current.review;
        let sections = Priority::ALL.iter().map(|priority| self.section_of(*priority, remarks));
        let parts = [self.threads(), self.verdict(), summary(review, self.masker)]
            .into_iter()
            .chain(sections)
            .chain([
                self.list_of_minor_notes(),
                section("Verified", self.verified()),
                closing(review, self.masker),
            ]);
        let apart = self
            .fresh
            .iter()
            .filter(|finding| !is_in_one_of(remarks, finding))
            .chain(&self.minor_notes)
            .map(|finding| finding.fingerprint.as_str());
        format!("{}\n\n{}", markdown::without_mentions(&paragraphs(parts)), footer::write(apart))
    }

    /// The body's section for one priority: a headline for each finding that is in `remarks` or was
    /// raised before, and then the others in full.
    fn section_of(&self, priority: Priority, remarks: &[InlineComment]) -> String {
        let has_the_priority = |finding: &&Finding| finding.claim.priority == priority;
        let (inline, apart): (Vec<&Finding>, Vec<&Finding>) = self
            .fresh
            .iter()
            .filter(has_the_priority)
            .partition(|finding| is_in_one_of(remarks, finding));
        let mut headlines = Vec::new();
        for finding in inline {
            headlines.push(format!("- {}", wording::headline(&finding.claim)));
        }
        for finding in self.known.iter().take(LISTED_AGAIN).filter(has_the_priority) {
            headlines.push(format!("- {} (raised before)", wording::headline(&finding.claim)));
        }
        let mut parts = vec![headlines.join("\n")];
        parts.extend(apart.into_iter().map(comment::in_full));
        section(wording::meaning(priority), paragraphs(parts))
    }

    fn list_of_minor_notes(&self) -> String {
        let line = |Finding { claim, .. }: &Finding| {
            let body = markdown::inline(&text::excerpt(&claim.body, MINOR_NOTE_CHARS));
            format!("- {} · {body}", wording::headline(claim))
                .trim_end_matches([' ', '·'])
                .to_owned()
        };
        let lines: Vec<String> = self.minor_notes.iter().map(line).collect();
        folded(&format!("Minor notes ({})", lines.len()), lines.join("\n"))
    }

    fn verified(&self) -> String {
        let count = |status| {
            self.fresh.iter().filter(|finding| finding.verification.status == status).count()
        };
        let counts = tally(&[
            (count(verify::VerificationStatus::Proven), "proven by a test"),
            (count(verify::VerificationStatus::TestsPass), "with the tests passing"),
            (count(verify::VerificationStatus::Compiles), "only compiled"),
            (count(verify::VerificationStatus::Failed), "failed and withdrawn"),
        ]);
        if counts.is_empty() { counts } else { format!("Fixes tried in a sandbox: {counts}.") }
    }

    fn threads(&self) -> String {
        let count =
            |wanted| self.thread_outcomes.iter().filter(|(_, outcome)| *outcome == wanted).count();
        let counts = tally(&[
            (count(ThreadOutcome::Fixed), "fixed"),
            (count(ThreadOutcome::Obsolete), "obsolete"),
            (count(ThreadOutcome::ResolvedByAPerson), "resolved"),
            (count(ThreadOutcome::StillValid), "still valid"),
        ]);
        if counts.is_empty() { counts } else { format!("Earlier comments: {counts}.") }
    }

    /// The verdict's heading and counts. It never says Ship of what the report holds, nor Block for
    /// what the author is not shown.
    fn verdict(&self) -> String {
        let CurrentDeepReview { outcome, review, .. } = self.current;
        let by_itself =
            verdict::decide(self.shown_to_the_author(), &review.coverage, &review.axes).verdict;
        let verdict = by_itself.max(outcome.verdict.min(ReviewVerdict::Hold));
        let counts =
            Some(wording::counts(self.shown_to_the_author())).filter(|counts| !counts.is_empty());
        let none = if self.minor_notes.is_empty() { "No findings" } else { "Only minor notes" };
        let why = if verdict > by_itself {
            "\n\nIt is held for findings that are not included here."
        } else {
            ""
        };
        format!(
            "## {}\n\n{} · {}{why}",
            wording::title(verdict),
            counts.as_deref().unwrap_or(none),
            wording::size(review)
        )
    }
}
