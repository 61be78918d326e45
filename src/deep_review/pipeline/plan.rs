//! Who reads what: a large pull request in parts, and all of it within the budget.

use std::collections::HashSet;

use super::chunk::{ContextTrim, ReviewChunk};
use super::context::ReviewContext;
use super::prompt::RoundScope;
use super::{prompt, related, risk};
use crate::blocking::blocking_in_place;
use crate::deep_review::code::listing;
use crate::deep_review::code::listing::FileListing;
use crate::deep_review::types::finding::ReviewerRole;
use crate::deep_review::types::review::CoverageGap;
use crate::deep_review::types::risk::RiskTier;
use crate::diff::FileDiff;
use crate::model::{BYTES_A_TOKEN, Prompt};
use crate::pull::paths;
use crate::text;

const CHUNK_CHANGES: usize = 1000;
const CHUNK_FILES: usize = 20;
const TOKENS_A_ROLE: usize = 200_000;
pub const REVIEWER_TOKENS: usize = 80_000;
const SECURITY_TOKENS: usize = 30_000;

/// The share of a call that its diff may fill. The rest is for instructions, context and tools.
const DIFF_SHARE: f64 = 0.55;

/// The share of the budget for the reviewers' first calls. The rest is for tools, peers and the lead.
const REVIEWERS_SHARE: f64 = 0.85;

/// One reviewer's reading of one chunk.
pub struct ReviewerTask {
    pub role: ReviewerRole,
    /// The name of the task's stream.
    pub name: String,
    pub prompt: Prompt,
    pub paths: Vec<String>,
    pub max_tokens: usize,
}

/// The reviewers' tasks, and what the budget left out.
pub struct ReviewPlan {
    pub tasks: Vec<ReviewerTask>,
    pub gaps: Vec<CoverageGap>,
    pub notes: Vec<String>,
}

/// The whole run's budget, in tokens.
pub fn budget(context: &ReviewContext<'_>) -> usize {
    let levels = context.readable.iter().map(|file| context.level_of(&file.path));
    let roles = ReviewerRole::at(levels.max().unwrap_or(context.settings().level)).len();
    context.settings().max_tokens.unwrap_or(TOKENS_A_ROLE * roles)
}

pub async fn plan<'a>(context: &mut ReviewContext<'a>, round_scope: &RoundScope<'a>) -> ReviewPlan {
    let mut chunks = ordinary_chunks(context, round_scope);
    let mut extra = security_chunks(context, round_scope);
    related::find_related(context, chunks.iter_mut().chain(&mut extra).collect()).await;
    blocking_in_place(|| within_budget(context, round_scope, chunks, extra))
}

/// Makes a plan that fits the budget. It gives up neighbours first, then the `extra` security pass,
/// then all context, and code last.
fn within_budget(
    context: &ReviewContext<'_>,
    round_scope: &RoundScope<'_>,
    mut chunks: Vec<ReviewChunk<'_>>,
    mut extra: Vec<ReviewChunk<'_>>,
) -> ReviewPlan {
    let without_code = prompt::shared_part(context, round_scope, None, ContextTrim::DiffOnly);
    let fixed = prompt::with_brief(without_code, ReviewerRole::Engineer, &[]).len();
    let cost = |chunk: &ReviewChunk<'_>, trim| {
        chunk.roles.len() * (fixed + chunk.bytes(context, trim)) / BYTES_A_TOKEN
    };
    let cross_cutting = (chunks.len() > 1).then(|| prompt::cross_cutting(context, round_scope));
    let budget = (budget(context) as f64 * REVIEWERS_SHARE) as usize;
    let cross_cutting = cross_cutting.filter(|prompt| prompt.len() / BYTES_A_TOKEN <= budget / 2);
    let room = budget - cross_cutting.as_ref().map_or(0, |prompt| prompt.len() / BYTES_A_TOKEN);
    let fits = |chunks: &[&[ReviewChunk<'_>]], trim| {
        chunks.iter().copied().flatten().map(|chunk| cost(chunk, trim)).sum::<usize>() <= room
    };

    let mut plan = ReviewPlan { tasks: Vec::new(), gaps: cut_lines(&chunks), notes: Vec::new() };
    if chunks.len() > 1 && cross_cutting.is_none() {
        plan.gaps.push(CoverageGap::holding(
            Vec::new(),
            over_budget("The pass across the parts was left out"),
        ));
    }
    let trim = [ContextTrim::Nothing, ContextTrim::FewerNeighbours]
        .into_iter()
        .find(|trim| fits(&[&chunks, &extra], *trim));
    let trim = trim.unwrap_or_else(|| {
        plan.leave_out(std::mem::take(&mut extra), "The extra security pass was left out");
        if fits(&[&chunks], ContextTrim::FewerNeighbours) {
            ContextTrim::FewerNeighbours
        } else {
            ContextTrim::DiffOnly
        }
    });
    plan.notes.extend(trim.note().map(over_budget));
    let mut left = room;
    let unaffordable = chunks.extract_if(.., |chunk| {
        let Some(rest) = left.checked_sub(cost(chunk, trim)) else { return true };
        left = rest;
        false
    });
    plan.leave_out(unaffordable.collect(), "Not read");
    plan.assign(context, round_scope, &[chunks, extra].concat(), trim);
    plan.tasks.extend(cross_cutting.map(|prompt| ReviewerTask {
        role: ReviewerRole::CrossCutting,
        name: format!("reviewer:{}", ReviewerRole::CrossCutting),
        prompt,
        paths: Vec::new(),
        max_tokens: REVIEWER_TOKENS,
    }));
    plan
}

impl ReviewPlan {
    fn leave_out(&mut self, chunks: Vec<ReviewChunk<'_>>, what: &str) {
        if !chunks.is_empty() {
            self.gaps.push(CoverageGap::holding(
                paths_of(chunks.iter().flat_map(|chunk| &chunk.pieces)),
                over_budget(what),
            ));
        }
    }

    fn assign(
        &mut self,
        context: &ReviewContext<'_>,
        round_scope: &RoundScope<'_>,
        chunks: &[ReviewChunk<'_>],
        trim: ContextTrim,
    ) {
        for (index, chunk) in chunks.iter().enumerate() {
            let shared_part = prompt::shared_part(context, round_scope, Some(chunk), trim);
            for role in &chunk.roles {
                let parts = |chunks: &[ReviewChunk<'_>]| {
                    chunks.iter().filter(|chunk| chunk.roles.contains(role)).count()
                };
                let part = if parts(chunks) > 1 {
                    format!(" (part {})", parts(&chunks[..=index]))
                } else {
                    String::new()
                };
                self.tasks.push(ReviewerTask {
                    role: *role,
                    name: format!("reviewer:{role}{part}"),
                    prompt: prompt::with_brief(shared_part.clone(), *role, &chunk.roles),
                    paths: paths_of(chunk.pieces.iter()),
                    max_tokens: chunk.max_tokens,
                });
            }
        }
    }
}

/// The chunks for the level's roles, in the order in which the budget pays for them: those with a
/// security surface first, and those with only tests and docs last.
fn ordinary_chunks<'a>(
    context: &ReviewContext<'a>,
    round_scope: &RoundScope<'a>,
) -> Vec<ReviewChunk<'a>> {
    let roles = |path: &str| {
        let roles = ReviewerRole::at(context.level_of(path)).iter().copied();
        roles.filter(|role| *role != ReviewerRole::Security || !round_scope.is_increment).collect()
    };
    let mut chunks = split(context, &round_scope.files, REVIEWER_TOKENS, roles);
    chunks.sort_by_key(|chunk| {
        let has_surface =
            chunk.pieces.iter().any(|piece| risk::is_surface(piece.file, &context.inputs.rules));
        (!has_surface, chunk.pieces.iter().all(|piece| paths::category(&piece.file.path).is_some()))
    });
    chunks
}

/// The chunks for the security surfaces that `security` does not read as one of the level's roles.
fn security_chunks<'a>(
    context: &ReviewContext<'a>,
    round_scope: &RoundScope<'a>,
) -> Vec<ReviewChunk<'a>> {
    let is_due = |file: &&FileDiff| {
        let has_the_role =
            ReviewerRole::at(context.level_of(&file.path)).contains(&ReviewerRole::Security);
        risk::is_surface(file, &context.inputs.rules)
            && if has_the_role {
                round_scope.is_increment
            } else {
                context.risk.tier > RiskTier::Low
            }
    };
    // The risk may have risen only with this push, and then `security` has read no surface yet.
    let has_read = context.inputs.earlier.as_ref().is_some_and(|earlier| earlier.security_was_read);
    let files: Vec<&FileDiff> = if has_read { &round_scope.files } else { &context.readable }
        .iter()
        .copied()
        .filter(is_due)
        .collect();
    split(context, &files, SECURITY_TOKENS, |_| vec![ReviewerRole::Security])
}

/// Keeps a scope's files apart from the others, and a group of related files together if it fits.
fn split<'a>(
    context: &ReviewContext<'a>,
    files: &[&'a FileDiff],
    max_tokens: usize,
    roles: impl Fn(&str) -> Vec<ReviewerRole>,
) -> Vec<ReviewChunk<'a>> {
    let max_bytes = ((max_tokens * BYTES_A_TOKEN) as f64 * DIFF_SHARE) as usize;
    let fits = |pieces: &[&[FileListing<'_>]]| {
        let all = || pieces.iter().copied().flatten();
        all().count() <= CHUNK_FILES
            && all().map(|piece| piece.changes).sum::<usize>() <= CHUNK_CHANGES
            && all().map(|piece| piece.text.len()).sum::<usize>() <= max_bytes
    };
    let scope_name = |file: &FileDiff| context.scope_of(&file.path).map(|scope| &scope.name);
    let mut chunks: Vec<ReviewChunk<'a>> = Vec::new();
    for mut group in context.groups(files) {
        group.sort_by_key(|file| scope_name(file));
        for of_a_scope in group.chunk_by(|a, b| scope_name(a) == scope_name(b)) {
            let first = of_a_scope[0];
            let pieces = of_a_scope.iter().copied().flat_map(listing::pieces).collect::<Vec<_>>();
            for together in pieces.chunks(if fits(&[&pieces]) { pieces.len() } else { 1 }) {
                let open = chunks
                    .iter_mut()
                    .rfind(|chunk| scope_name(chunk.pieces[0].file) == scope_name(first));
                match open.filter(|chunk| fits(&[&chunk.pieces, together])) {
                    Some(chunk) => chunk.pieces.extend_from_slice(together),
                    None => chunks.push(ReviewChunk {
                        pieces: together.to_vec(),
                        roles: roles(&first.path),
                        max_tokens,
                        related: Vec::new(),
                    }),
                }
            }
        }
    }
    chunks
}

fn cut_lines(chunks: &[ReviewChunk<'_>]) -> Vec<CoverageGap> {
    let paths =
        paths_of(chunks.iter().flat_map(|chunk| &chunk.pieces).filter(|piece| piece.is_cut));
    let why = format!(
        "{} a changed line too long to read",
        if paths.len() == 1 { "Has" } else { "Have" }
    );
    if paths.is_empty() { Vec::new() } else { vec![CoverageGap::holding(paths, why)] }
}

fn paths_of<'a>(pieces: impl Iterator<Item = &'a FileListing<'a>>) -> Vec<String> {
    let mut seen = HashSet::new();
    pieces.map(|piece| &piece.file.path).filter(|path| seen.insert(*path)).cloned().collect()
}

fn over_budget(what: &str) -> String {
    format!("{what}, to stay within Review.MaxTokens")
}

/// Why an automatic run does not start, if it does not.
pub fn too_many_files(context: &ReviewContext<'_>) -> Option<String> {
    let files = context.readable.len();
    let limit = context.settings().max_files;
    (files > limit).then(|| {
        format!("It changes {}, and Review.MaxFiles is {limit}, so no review was started unasked. Run it yourself, and it reads what the budget allows.", text::count(files, "file"))
    })
}
