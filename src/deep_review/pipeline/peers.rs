//! The reviewers check each other. Only a vote by another role confirms a finding.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde_json::json;

use super::context::ReviewContext;
use super::model_pool::{CallRequest, ModelPool, ParsedAnswer, ReviewPhase};
use super::plan::REVIEWER_TOKENS;
use super::{parsed_findings, prompt};
use crate::deep_review::code::listing;
use crate::deep_review::types::finding::status::StatusChange;
use crate::deep_review::types::finding::{
    Finding, PeerVote, Priority, ReviewerRole, VoteChoice, status,
};
use crate::deep_review::types::review::CoverageGap;
use crate::diff::Side;
use crate::model::{Answer, Failure, Prompt, schema};
use crate::text;
use crate::text::Keyword;

/// How many findings a peer checks in one conversation. With more, it checks none of them well.
const FINDINGS_A_CALL: usize = 25;

/// How many of the most severe findings are voted on.
const FINDINGS_VOTED_ON: usize = 150;
const CODE_BYTES: usize = 100_000;

/// The peers' votes, and a gap for each peer that failed.
#[derive(Default)]
pub struct PeerPoll {
    /// Each vote, with the position of its finding.
    votes: Vec<(usize, PeerVote)>,
    pub gaps: Vec<CoverageGap>,
}

/// A peer's votes, by the numbers that it was given.
struct PeerAnswer(Vec<(usize, VoteChoice, String)>);

/// The positions of the findings that each role is to vote on.
type VoteAssignments = BTreeMap<ReviewerRole, Vec<usize>>;

/// Has one other role vote on each finding, and all of them on a P0. If that one gives no vote, the next is
/// asked, since a finding with no vote is not published.
pub async fn poll(
    pool: &ModelPool<'_>,
    context: &ReviewContext<'_>,
    findings: &[Finding],
) -> PeerPoll {
    let mut poll = PeerPoll::default();
    let mut due: Vec<usize> = (0..findings.len()).filter(|at| findings[*at].counts()).collect();
    due.retain(|at| !voters_of(&findings[*at]).is_empty());
    let left_out = due.split_off(due.len().min(FINDINGS_VOTED_ON));
    if !left_out.is_empty() {
        let why =
            format!("Nobody voted on the {}.", text::count(left_out.len(), "least severe finding"));
        poll.gaps.push(CoverageGap::harmless(Vec::new(), why));
    }
    let mut assignments = VoteAssignments::new();
    for at in due {
        let voters = voters_of(&findings[at]);
        let wanted = if findings[at].claim.priority == Priority::P0 { voters.len() } else { 1 };
        for role in voters.into_iter().take(wanted) {
            assignments.entry(role).or_default().push(at);
        }
    }
    let unheard = poll.ask(pool, context, findings, &assignments, "").await;
    let mut reassignments = VoteAssignments::new();
    for at in unheard.into_iter().filter(|at| findings[*at].claim.priority != Priority::P0) {
        if let Some(next) = voters_of(&findings[at]).get(1) {
            reassignments.entry(*next).or_default().push(at);
        }
    }
    poll.ask(pool, context, findings, &reassignments, " (standing in)").await;
    poll
}

/// The roles that may vote on a finding, from the one after its author's, so that the work is spread.
fn voters_of(finding: &Finding) -> Vec<ReviewerRole> {
    let mut roles = ReviewerRole::at(finding.level).to_vec();
    if roles.len() == 1 {
        return Vec::new();
    }
    let author = roles.iter().position(|role| *role == finding.role);
    roles.rotate_left(author.unwrap_or(0));
    roles.retain(|role| *role != finding.role);
    roles
}

impl PeerPoll {
    /// Asks for the votes, all at once. Returns the positions of the findings that got none.
    async fn ask(
        &mut self,
        pool: &ModelPool<'_>,
        context: &ReviewContext<'_>,
        findings: &[Finding],
        assignments: &VoteAssignments,
        name_suffix: &str,
    ) -> Vec<usize> {
        let mut calls = Vec::new();
        for (&role, positions) in assignments {
            for (part, shown) in (1..).zip(positions.chunks(FINDINGS_A_CALL)) {
                let part = if positions.len() > FINDINGS_A_CALL {
                    format!(" (part {part})")
                } else {
                    String::new()
                };
                let name = format!("peer:{role}{part}{name_suffix}");
                let theirs: Vec<&Finding> = shown.iter().map(|at| &findings[*at]).collect();
                let request = CallRequest {
                    phase: ReviewPhase::Peers,
                    role: role.word(),
                    name: name.clone(),
                    prompt: prompt(context, &theirs, pool.has_tools()),
                    max_tokens: REVIEWER_TOKENS,
                };
                calls.push(
                    async move { (role, name, shown, pool.ask::<PeerAnswer>(request).await) },
                );
            }
        }
        let mut unheard = Vec::new();
        for (role, name, shown, result) in join_all(calls).await {
            let placed = |(number, vote, reason): (usize, _, _)| {
                Some((*shown.get(number.checked_sub(1)?)?, PeerVote { role, vote, reason }))
            };
            let votes: Vec<(usize, PeerVote)> =
                result.reply.into_iter().flat_map(|answer| answer.0).filter_map(placed).collect();
            unheard.extend(shown.iter().filter(|at| votes.iter().all(|(voted, _)| voted != *at)));
            self.votes.extend(votes);
            if let Some(failure) = result.failure {
                let why = format!("{name} gave no votes. {}", failure.message);
                self.gaps.push(CoverageGap::harmless(Vec::new(), why));
            }
        }
        unheard
    }

    pub fn count(&self, findings: &mut [Finding]) {
        for (at, vote) in &self.votes {
            if vote.vote == VoteChoice::Confirm {
                status::change(&mut findings[*at], StatusChange::Confirm(vote.role.word()));
            }
            findings[*at].votes.push(vote.clone());
        }
    }
}

fn prompt(context: &ReviewContext<'_>, findings: &[&Finding], has_tools: bool) -> Prompt {
    let mut prompt = Prompt::new(include_str!("prompts/peer.md"));
    let vote = schema::object([
        ("id", schema::integer()),
        ("reason", schema::text()),
        ("vote", schema::one_of(VoteChoice::ALL.iter().map(|vote| vote.word()))),
    ]);
    prompt.expect_json(schema::object([("votes", schema::list(vote))]));
    prompt::introduce(&mut prompt, context);
    prompt.quote("files", &prompt::file_list(context, None, None));
    let mut paths: Vec<&str> = Vec::new();
    for path in findings.iter().map(|finding| finding.claim.path()) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let room_for_each = CODE_BYTES / paths.len().max(1);
    let code = paths
        .iter()
        .map(|path| code_of(context, path, findings, if has_tools { 0 } else { room_for_each }));
    prompt.quote("diff", &listing::fill(code, CODE_BYTES).concat());
    prompt.quote("findings", &numbered(findings));
    prompt
}

/// The code of the findings in one file: the definitions that they are in, or the whole file if that
/// fits in `room_for_all`, which is for a peer that cannot look further by itself.
fn code_of(
    context: &ReviewContext<'_>,
    path: &str,
    findings: &[&Finding],
    room_for_all: usize,
) -> String {
    let source = context.head.text(path).unwrap_or_default();
    let claims = findings.iter().map(|finding| &finding.claim).filter(|claim| claim.path() == path);
    let spans: Option<Vec<(Side, u32, u32)>> =
        claims.map(|claim| claim.lines().map(|(first, last)| (claim.side, first, last))).collect();
    match (context.pull.diff.files.iter().rfind(|file| file.path == path), spans) {
        (Some(file), _) if source.len() < room_for_all => listing::in_whole_file(file, source),
        (Some(file), Some(spans)) => listing::around(file, source, &spans),
        (Some(file), None) => listing::in_definitions(file, source),
        (None, _) if source.is_empty() => String::new(),
        (None, _) => listing::whole(path, source),
    }
}

/// Lists the findings for a prompt, one on each line. Their authors and confidences are left out,
/// since those are no evidence.
pub fn numbered(findings: &[&Finding]) -> String {
    let line = |(id, finding): (usize, &&Finding)| {
        let claim = &finding.claim;
        let short = |text: &str| text::excerpt(text, 700);
        let mut entry = json!({
            "id": id, "path": claim.path, "line": claim.line, "end_line": claim.end_line, "side": claim.side,
            "kind": claim.kind, "priority": claim.priority, "title": claim.title, "evidence": short(&claim.evidence),
            "body": short(&claim.body), "failure_path": short(&claim.reasoning),
        });
        if finding.evidence_is_missing {
            entry["note"] = "Its evidence was not found anywhere in the file. A reviewer can misquote a real defect, so check the real code.".into();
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
                .filter(|id| id.fract() == 0.0 && *id <= FINDINGS_A_CALL as f64)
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
