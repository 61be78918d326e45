//! The definitions outside a chunk that its reviewers most need: from the code graph, or by a
//! search for a language that the graph does not know.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::chunk::{NEIGHBOURS, ReviewChunk};
use super::context::ReviewContext;
use crate::blocking::blocking_in_place;
use crate::code_graph::{Neighbour, NeighbourRelation};
use crate::deep_review::code::blocks::{self, MAX_DEFINITION_LINES, SourceLines};
use crate::deep_review::code::listing;
use crate::diff::FileDiff;
use crate::pull::paths;
use crate::text::search::{CodeSearch, FoundLine, SearchKind};

/// How many chunks are given neighbours. No budget pays for more.
const CHUNKS_WITH_NEIGHBOURS: usize = 30;
const NAMES_SEARCHED: usize = 8;

/// A name with more uses than this is too common for a search to tell which of them are meant.
const MAX_USES: usize = 30;

/// A line outside the chunk that has a name which the chunk defines.
struct NameUse {
    name: String,
    line: FoundLine,
}

pub async fn find_related(context: &mut ReviewContext<'_>, chunks: Vec<&mut ReviewChunk<'_>>) {
    for chunk in chunks.into_iter().take(CHUNKS_WITH_NEIGHBOURS) {
        let Ok(index) = &context.index else { return };
        let files = chunk.files();
        let mut neighbours = blocking_in_place(|| index.neighbours(&files, NEIGHBOURS));
        let is_outside_the_graph =
            |file: &&FileDiff| paths::is_source(&file.path) && !index.has_file(&file.path);
        let unindexed: Vec<&FileDiff> =
            files.iter().copied().filter(is_outside_the_graph).collect();
        let mut uses = uses_of_changed_names(context, &unindexed).await;
        uses.retain(|found| files.iter().all(|file| file.path != found.line.path));
        let of_neighbours = neighbours.iter().map(|neighbour| &neighbour.path);
        let paths: Vec<&String> =
            of_neighbours.chain(uses.iter().map(|found| &found.line.path)).collect();
        context.head.load(&paths).await;
        neighbours.extend(uses.iter().filter_map(|found| user_of(context, found)));
        chunk.related = whole_definitions(context, &neighbours);
    }
}

/// Lists each neighbour whole, unless it is too long or has lines of one before it.
fn whole_definitions(context: &ReviewContext<'_>, neighbours: &[Neighbour]) -> Vec<String> {
    let mut shown: Vec<&Neighbour> = Vec::new();
    for neighbour in neighbours {
        let overlaps = |other: &&Neighbour| {
            other.path == neighbour.path
                && other.first_line <= neighbour.last_line
                && neighbour.first_line <= other.last_line
        };
        let length = neighbour.last_line.saturating_sub(neighbour.first_line) as usize;
        if length < MAX_DEFINITION_LINES && !shown.iter().any(overlaps) {
            shown.push(neighbour);
        }
    }
    let list = |neighbour: &Neighbour| {
        let relation = match neighbour.relation {
            NeighbourRelation::Called => "which the change uses",
            NeighbourRelation::Caller => "which uses what changed",
            NeighbourRelation::Test => "a test of what changed",
        };
        let heading = format!("{}: {}, {relation}", neighbour.path, neighbour.name);
        let source = context.head.text(&neighbour.path)?;
        Some(listing::numbered(&heading, source, neighbour.first_line, neighbour.last_line))
    };
    shown.into_iter().filter_map(list).collect()
}

/// The uses of the names that these files change: the first of each name, then the second, and so
/// on.
async fn uses_of_changed_names(context: &ReviewContext<'_>, files: &[&FileDiff]) -> Vec<NameUse> {
    let Ok(git) = &context.inputs.git else { return Vec::new() };
    let names: BTreeSet<&str> =
        files.iter().flat_map(|file| changed_names(context, file)).collect();
    // The longest names are the least likely to mean something else.
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.truncate(NAMES_SEARCHED);
    let head_sha = &context.pull.metadata.head_sha;
    let searches = names.iter().map(|name| {
        git.search(head_sha, CodeSearch { text: name, kind: SearchKind::Name, path: None })
    });
    let found = join_all(searches.collect::<Vec<_>>()).await;
    let mut ranked = Vec::new();
    for (name, lines) in names.into_iter().zip(found) {
        let mut lines = lines.unwrap_or_default();
        // In Lisp, `cart-total` is not used by `cart-total-price`.
        let longer_name = format!("{name}-");
        lines.retain(|line| {
            line.is_match && paths::is_source(&line.path) && !line.text.contains(&longer_name)
        });
        if lines.len() <= MAX_USES {
            ranked.extend(
                lines.into_iter().map(|line| NameUse { name: name.into(), line }).enumerate(),
            );
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, found)| found).collect()
}

/// The names of the definitions that a file's diff changes or removes.
fn changed_names<'a>(context: &'a ReviewContext<'_>, file: &'a FileDiff) -> Vec<&'a str> {
    let source = SourceLines::of(context.head.text(&file.path).unwrap_or_default());
    let changes =
        file.hunks().iter().flat_map(listing::positioned).filter(|(_, line)| line.is_change());
    let mut names = Vec::new();
    for (position, line) in changes {
        let is_removed_at_the_margin =
            line.new.is_none() && !line.text().starts_with(char::is_whitespace);
        names.extend(if is_removed_at_the_margin {
            blocks::defined_name(line.text())
        } else {
            source.name_around(position)
        });
    }
    names
}

fn user_of(context: &ReviewContext<'_>, NameUse { name, line }: &NameUse) -> Option<Neighbour> {
    let source = SourceLines::of(context.head.text(&line.path)?);
    let lines = source.definition_around(line.number).unwrap_or(line.number..=line.number);
    let is_a_test = paths::is_test(&line.path);
    Some(Neighbour {
        path: line.path.clone(),
        name: format!("the code that names {name}"),
        first_line: *lines.start(),
        last_line: *lines.end(),
        relation: if is_a_test { NeighbourRelation::Test } else { NeighbourRelation::Caller },
    })
}
