//! The reviewers check each other. Only a vote by another role confirms a finding.

use futures_util::future::join_all;
use serde_json::json;

use super::context::ReviewContext;
use super::model_pool::{CallRequest, ModelPool, ParsedAnswer, ReviewPhase};
use super::plan::REVIEWER_TOKENS;
use super::{parsed_findings, prompt};
use crate::config::review::ReviewLevel;
use crate::deep_review::code::listing;
use crate::deep_review::types::finding::status::StatusChange;
use crate::deep_review::types::finding::{Finding, PeerVote, ReviewerRole, VoteChoice, status};
use crate::deep_review::types::review::CoverageGap;
use crate::diff::FileDiff;
use crate::model::{Answer, Failure, Prompt};
use crate::text;
use crate::text::Keyword;

/// How many of the most severe findings a model is shown. With more, it checks none of them well.
pub const FINDINGS_SHOWN: usize = 50;
const DIFF_BYTES: usize = 100_000;
const FILE_BYTES: usize = 60_000;

/// The peers' votes, and a gap for each peer that failed.
#[derive(Default)]
pub struct PeerPoll {
    /// Each vote, with the position of its finding.
    votes: Vec<(usize, PeerVote)>,
    pub gaps: Vec<CoverageGap>,
}

/// A peer's votes, by the numbers that it was given.
struct PeerAnswer(Vec<(usize, VoteChoice, String)>);

pub async fn poll(
    pool: &ModelPool<'_>,
    context: &ReviewContext<'_>,
    findings: &[Finding],
) -> PeerPoll {
    let ask = |role: &ReviewerRole| {
        let is_theirs = |finding: &Finding| {
            finding.counts()
                && finding.role != *role
                && finding.level != ReviewLevel::Light
                && ReviewerRole::at(finding.level).contains(role)
        };
        let shown: Vec<usize> = (0..findings.len())
            .filter(|at| is_theirs(&findings[*at]))
            .take(FINDINGS_SHOWN)
            .collect();
        let role = *role;
        let name = format!("peer:{role}");
        (!shown.is_empty()).then_some(async move {
            let prompt =
                prompt(context, &shown.iter().map(|at| &findings[*at]).collect::<Vec<_>>());
            let request = CallRequest {
                phase: ReviewPhase::Peers,
                role: role.word(),
                name,
                prompt,
                max_tokens: REVIEWER_TOKENS,
            };
            (role, shown, pool.ask::<PeerAnswer>(request).await)
        })
    };
    let mut poll = PeerPoll::default();
    for (role, shown, result) in
        join_all(ReviewerRole::at(ReviewLevel::Thorough).iter().filter_map(ask)).await
    {
        let placed = |(number, vote, reason): (usize, _, _)| {
            Some((*shown.get(number.checked_sub(1)?)?, PeerVote { role, vote, reason }))
        };
        poll.votes.extend(result.reply.into_iter().flat_map(|answer| answer.0).filter_map(placed));
        let missed = |failure: Failure| {
            CoverageGap::harmless(
                Vec::new(),
                format!("peer:{role} gave no votes. {}", failure.message),
            )
        };
        poll.gaps.extend(result.failure.map(missed));
    }
    poll
}

impl PeerPoll {
    pub fn count(&self, findings: &mut [Finding]) {
        for (at, vote) in &self.votes {
            if vote.vote == VoteChoice::Confirm {
                status::change(&mut findings[*at], StatusChange::Confirm(vote.role.word()));
            }
            findings[*at].votes.push(vote.clone());
        }
    }
}

fn prompt(context: &ReviewContext<'_>, findings: &[&Finding]) -> Prompt {
    let mut prompt = Prompt::new(include_str!("prompts/peer.md"));
    prompt::introduce(&mut prompt, context);
    let is_named =
        |file: &&FileDiff| findings.iter().any(|finding| finding.claim.path() == file.path);
    let (named, others): (Vec<&FileDiff>, Vec<&FileDiff>) =
        context.readable.iter().copied().partition(is_named);
    for file in prompt::whole_files(context, &named, FILE_BYTES) {
        prompt.quote("file", &file);
    }
    prompt.quote("diff", &listing::diff_within(named.into_iter().chain(others), DIFF_BYTES));
    prompt.quote("findings", &numbered(findings));
    prompt
}

/// Lists the findings for a prompt, one on each line. Their authors and confidences are left out,
/// since those are no evidence.
pub fn numbered(findings: &[&Finding]) -> String {
    let line = |(id, finding): (usize, &&Finding)| {
        let claim = &finding.claim;
        let short = |text: &str| text::excerpt(text, 700);
        let mut entry = json!({
            "id": id, "path": claim.path, "line": claim.line, "end_line": claim.end_line, "side": claim.side,
            "priority": claim.priority, "title": claim.title, "evidence": short(&claim.evidence),
            "body": short(&claim.body), "reasoning": short(&claim.reasoning),
        });
        if finding.evidence_is_missing {
            entry["note"] = "Its evidence was not found anywhere in the file.".into();
        }
        format!("{entry}\n")
    };
    (1..).zip(findings).map(line).collect()
}

impl ParsedAnswer for PeerAnswer {
    fn read(answer: &Answer) -> Result<Self, Failure> {
        let mut votes: Vec<(usize, VoteChoice, String)> = Vec::new();
        for entry in answer.list("votes")? {
            let Some(number) = parsed_findings::number(&entry["id"])
                .filter(|id| id.fract() == 0.0 && *id <= FINDINGS_SHOWN as f64)
            else {
                continue;
            };
            let opinion = entry["vote"]
                .as_str()
                .and_then(|vote| VoteChoice::parse_word(vote).ok())
                .unwrap_or(VoteChoice::Unsure);
            match votes.iter_mut().find(|(known, ..)| *known == number as usize) {
                Some((_, first, reason)) if *first != opinion => {
                    *first = VoteChoice::Unsure;
                    *reason = "It voted both ways.".into();
                }
                Some(_) => {}
                None => votes.push((
                    number as usize,
                    opinion,
                    text::excerpt(entry["reason"].as_str().unwrap_or_default(), 600),
                )),
            }
        }
        Ok(Self(votes))
    }

    fn in_brief(&self) -> String {
        let count = |opinion| self.0.iter().filter(|(_, vote, _)| *vote == opinion).count();
        format!("Confirmed {}, refuted {}", count(VoteChoice::Confirm), count(VoteChoice::Refute))
    }
}
