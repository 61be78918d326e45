//! A reviewer's prompt. It goes from what never changes to what always does, so that a provider can
//! cache its start: instructions, the repository, learned feedback, then the pull request.

use std::collections::HashSet;

use super::context::ReviewContext;
use crate::blocking::blocking_in_place;
use crate::code_graph::{Neighbour, NeighbourRelation};
use crate::deep_review::code::listing;
use crate::deep_review::code::listing::FileListing;
use crate::deep_review::types::finding::ReviewerRole;
use crate::diff::{FileDiff, FileStatus};
use crate::model::{BYTES_A_TOKEN, Prompt};
use crate::text;

pub const CONTEXT_BYTES: usize = 30_000 * BYTES_A_TOKEN;
const NEIGHBOURS: usize = 8;
const FEWER_NEIGHBOURS: usize = 4;
const NEIGHBOUR_LINES: u32 = 80;
const MAX_DESCRIPTION_BYTES: usize = 16_000;
const MAX_GUIDELINE_BYTES: usize = 12_000;
const FILES_LISTED: usize = 300;
const CROSS_CUTTING_DIFF_BYTES: usize = 50_000 * BYTES_A_TOKEN;

/// How many chunks are given neighbours. No budget pays for more.
const CHUNKS_WITH_NEIGHBOURS: usize = 30;

/// What a round is to read, and what it knows from the rounds before.
pub struct RoundScope<'a> {
    pub files: Vec<&'a FileDiff>,
    pub is_increment: bool,
    /// The block of earlier findings, or nothing.
    pub prior: String,
}

/// What one reviewer reads in one conversation.
#[derive(Debug, Clone)]
pub struct ReviewChunk<'a> {
    /// The chunk's diffs. There is at least one, and all are of one scope.
    pub pieces: Vec<FileListing<'a>>,
    pub roles: Vec<ReviewerRole>,
    pub max_tokens: usize,
    /// Definitions from outside the chunk, the most relevant first.
    pub related: Vec<String>,
}

/// How much context is given up for the budget's sake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContextTrim {
    Nothing,
    FewerNeighbours,
    DiffOnly,
}

pub fn prompt(
    context: &ReviewContext<'_>,
    round_scope: &RoundScope<'_>,
    role: ReviewerRole,
    chunk: Option<&ReviewChunk<'_>>,
    trim: ContextTrim,
) -> Prompt {
    let rules_for_prior =
        (!round_scope.prior.is_empty()).then_some(include_str!("prompts/earlier.md"));
    let parts = [include_str!("prompts/reviewer.md"), role_instructions(role)]
        .into_iter()
        .chain(rules_for_prior);
    let mut prompt = Prompt::of_parts(&parts.collect::<Vec<_>>());
    let files = chunk.map(ReviewChunk::files);
    prompt.quote_if_any(
        "repository",
        &repository(context, files.as_deref().unwrap_or(&round_scope.files)),
    );
    prompt.quote_if_any("unwelcome comments", &context.inputs.feedback.for_reviewers());
    introduce(&mut prompt, context);
    prompt.quote_if_any(
        "context from the user",
        context.settings().context.as_deref().unwrap_or_default(),
    );
    prompt.quote("files", &file_list(context, files.as_deref(), Some(round_scope)));
    prompt.quote_if_any("recent history", &context.churn);
    if let Some(chunk) = chunk {
        let (related, whole) = chunk.context(context, trim);
        prompt.quote_if_any("related code", &related.concat());
        for file in &whole {
            prompt.quote("file", file);
        }
        prompt.quote(
            "diff",
            &chunk.pieces.iter().map(|piece| piece.text.as_str()).collect::<String>(),
        );
    }
    prompt.quote_if_any("earlier findings", &round_scope.prior);
    prompt
}

pub fn cross_cutting(context: &ReviewContext<'_>, round_scope: &RoundScope<'_>) -> Prompt {
    let mut prompt =
        prompt(context, round_scope, ReviewerRole::CrossCutting, None, ContextTrim::DiffOnly);
    prompt.quote(
        "diff",
        &listing::diff_within(
            context.groups(&round_scope.files).concat(),
            CROSS_CUTTING_DIFF_BYTES,
        ),
    );
    prompt
}

/// Adds the pull request's title and description to the prompt.
pub fn introduce(prompt: &mut Prompt, context: &ReviewContext<'_>) {
    let metadata = &context.pull.metadata;
    prompt.quote("title", &metadata.title);
    prompt.quote_if_any("description", text::first_bytes(&metadata.body, MAX_DESCRIPTION_BYTES));
}

/// Every changed file, with why it is not among those `shown` if it is not.
pub fn file_list(
    context: &ReviewContext<'_>,
    shown: Option<&[&FileDiff]>,
    round_scope: Option<&RoundScope<'_>>,
) -> String {
    let has =
        |files: &[&FileDiff], file: &FileDiff| files.iter().any(|known| known.path == file.path);
    let remark =
        |file: &FileDiff| match context.set_aside.iter().find(|gap| gap.paths.contains(&file.path))
        {
            Some(gap) => format!(" [set aside: {}]", gap.why),
            None if round_scope.is_some_and(|round_scope| !has(&round_scope.files, file)) => {
                " [unchanged since it was last reviewed]".into()
            }
            None if shown.is_some_and(|shown| !has(shown, file)) => {
                " [read in another part of the review]".into()
            }
            None => String::new(),
        };
    let files = &context.pull.diff.files;
    let listed = files
        .iter()
        .take(FILES_LISTED)
        .map(|file| format!("{}{}\n", listing::describe(file), remark(file)));
    let more = text::and_more(files.len(), FILES_LISTED).map(|more| more + "\n");
    listed.chain(more).collect()
}

/// Lists each file whole, where that says more than its diff and there is room.
pub fn whole_files(context: &ReviewContext<'_>, files: &[&FileDiff], room: usize) -> Vec<String> {
    let changed =
        files.iter().filter(|file| file.status != FileStatus::Added && !file.hunks().is_empty());
    listing::fill(
        changed.filter_map(|file| Some(listing::whole(&file.path, context.head.text(&file.path)?))),
        room,
    )
}

pub async fn find_related(context: &mut ReviewContext<'_>, chunks: Vec<&mut ReviewChunk<'_>>) {
    let Ok(index) = &context.index else { return };
    let found: Vec<Vec<Neighbour>> = blocking_in_place(|| {
        let first_chunks = chunks.iter().take(CHUNKS_WITH_NEIGHBOURS);
        first_chunks.map(|chunk| index.neighbours(&chunk.files(), NEIGHBOURS)).collect()
    });
    context
        .head
        .load(&found.iter().flatten().map(|neighbour| &neighbour.path).collect::<Vec<_>>())
        .await;
    for (chunk, neighbours) in chunks.into_iter().zip(found) {
        chunk.related =
            neighbours.iter().filter_map(|neighbour| definition(context, neighbour)).collect();
    }
}

fn definition(context: &ReviewContext<'_>, neighbour: &Neighbour) -> Option<String> {
    let relation = match neighbour.relation {
        NeighbourRelation::Called => "which the change uses",
        NeighbourRelation::Caller => "which uses what changed",
        NeighbourRelation::Test => "a test of what changed",
    };
    let heading = format!("{}: {}, {relation}", neighbour.path, neighbour.name);
    let last = neighbour.last_line.min(neighbour.first_line.saturating_add(NEIGHBOUR_LINES));
    Some(listing::numbered(
        &heading,
        context.head.text(&neighbour.path)?,
        neighbour.first_line,
        last,
    ))
}

fn repository(context: &ReviewContext<'_>, files: &[&FileDiff]) -> String {
    let mut seen = HashSet::new();
    let scopes = files
        .iter()
        .filter_map(|file| context.scope_of(&file.path))
        .filter(|scope| seen.insert(&scope.name));
    let guidelines = [("Guidelines".to_owned(), &context.inputs.rules.guidelines)]
        .into_iter()
        .chain(scopes.map(|scope| {
            (format!("Guidelines for {}", text::one_line(&scope.name)), &scope.guidelines)
        }))
        .filter(|(_, text)| !text.is_empty())
        .map(|(title, text)| {
            format!("\n# {title}\n{}\n", text::first_bytes(text, MAX_GUIDELINE_BYTES))
        });
    std::iter::once(context.inputs.profile.conventions.clone()).chain(guidelines).collect()
}

fn role_instructions(role: ReviewerRole) -> &'static str {
    match role {
        ReviewerRole::Engineer => include_str!("prompts/engineer.md"),
        ReviewerRole::Qa => include_str!("prompts/qa.md"),
        ReviewerRole::Architect => include_str!("prompts/architect.md"),
        ReviewerRole::Security => include_str!("prompts/security.md"),
        ReviewerRole::Performance => include_str!("prompts/performance.md"),
        ReviewerRole::CrossCutting => include_str!("prompts/cross-cutting.md"),
    }
}

impl<'a> ReviewChunk<'a> {
    fn files(&self) -> Vec<&'a FileDiff> {
        let mut files: Vec<&FileDiff> = self.pieces.iter().map(|piece| piece.file).collect();
        files.dedup_by_key(|file| &file.path);
        files
    }

    /// The size of the chunk's diff and its context.
    pub fn bytes(&self, context: &ReviewContext<'_>, trim: ContextTrim) -> usize {
        let (related, whole) = self.context(context, trim);
        self.diff_bytes() + related.iter().chain(&whole).map(String::len).sum::<usize>()
    }

    fn diff_bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.text.len()).sum()
    }

    /// The chunk's neighbours and its whole files. A quarter of the call is left for instructions
    /// and tools.
    fn context(
        &self,
        context: &ReviewContext<'_>,
        trim: ContextTrim,
    ) -> (Vec<String>, Vec<String>) {
        let neighbours = match trim {
            ContextTrim::Nothing => NEIGHBOURS,
            ContextTrim::FewerNeighbours => FEWER_NEIGHBOURS,
            ContextTrim::DiffOnly => return Default::default(),
        };
        let room = (self.max_tokens * BYTES_A_TOKEN * 3 / 4)
            .saturating_sub(self.diff_bytes())
            .min(CONTEXT_BYTES);
        let related = listing::fill(self.related.iter().take(neighbours).cloned(), room / 3);
        let whole = whole_files(
            context,
            &self.files(),
            room - related.iter().map(String::len).sum::<usize>(),
        );
        (related, whole)
    }
}

impl ContextTrim {
    pub fn note(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::FewerNeighbours => Some("The reviewers were shown less related code"),
            Self::DiffOnly => Some("The reviewers were shown the diff without the code around it"),
        }
    }
}
