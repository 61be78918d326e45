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

/// The most severe. A model that is shown more checks none of them well.
pub const FINDINGS_SHOWN: usize = 50;
const DIFF_BYTES: usize = 100_000;
const FILE_BYTES: usize = 60_000;

#[derive(Default)]
pub struct PeerPoll {
    /// Each with the position of its finding.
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
        let (role, name) = (*role, format!("peer:{role}"));
        (!shown.is_empty()).then_some(async move {
            let prompt =
                prompt(context, &shown.iter().map(|at| &findings[*at]).collect::<Vec<_>>());
            let question = CallRequest {
                phase: ReviewPhase::Peers,
                role: role.word(),
                name,
                prompt,
                max_tokens: REVIEWER_TOKENS,
            };
            (role, shown, pool.ask::<PeerAnswer>(question).await)
        })
    };
    let mut poll = PeerPoll::default();
    for (role, shown, heard) in
        join_all(ReviewerRole::at(ReviewLevel::Thorough).iter().filter_map(ask)).await
    {
        let placed = |(number, vote, reason): (usize, _, _)| {
            Some((*shown.get(number.checked_sub(1)?)?, PeerVote { role, vote, reason }))
        };
        poll.votes.extend(heard.reply.into_iter().flat_map(|ballot| ballot.0).filter_map(placed));
        let missed = |failure: Failure| {
            CoverageGap::harmless(
                Vec::new(),
                format!("peer:{role} gave no votes. {}", failure.message),
            )
        };
        poll.gaps.extend(heard.failure.map(missed));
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
    prompt::whole_files(context, &named, FILE_BYTES)
        .iter()
        .for_each(|file| prompt.quote("file", file));
    prompt.quote("diff", &listing::diff_within(named.into_iter().chain(others), DIFF_BYTES));
    prompt.quote("findings", &numbered(findings));
    prompt
}

/// One line each. Neither its author nor their confidence is given, since those are no evidence.
pub fn numbered(findings: &[&Finding]) -> String {
    let line = |(id, finding): (usize, &&Finding)| {
        let (claim, short) = (&finding.claim, |text: &str| text::excerpt(text, 700));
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
        for said in answer.list("votes")? {
            let Some(number) = parsed_findings::number(&said["id"])
                .filter(|id| id.fract() == 0.0 && *id <= FINDINGS_SHOWN as f64)
            else {
                continue;
            };
            let opinion = said["vote"]
                .as_str()
                .and_then(|vote| VoteChoice::parse_word(vote).ok())
                .unwrap_or(VoteChoice::Unsure);
            match votes.iter_mut().find(|(known, ..)| *known == number as usize) {
                Some((_, first, reason)) if *first != opinion => {
                    (*first, *reason) = (VoteChoice::Unsure, "It voted both ways.".into())
                }
                Some(_) => {}
                None => votes.push((
                    number as usize,
                    opinion,
                    text::excerpt(said["reason"].as_str().unwrap_or_default(), 600),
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
