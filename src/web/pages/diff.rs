//! The diff. Its page holds only the first screen, so that it takes the same time at any size.
//!
//! The page's scripts then fetch the `outline` of the rest, with an empty box for each group of
//! lines, and fill those with `lines`, the nearest first. All `notes` come apart from the lines,
//! since they change.

use std::ops::Range;

use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pull::{frame_around, offered};
use crate::blocking::blocking;
use crate::error::{Error, ErrorKind, Result};
use crate::services::pulls::read_version::ReadVersion;
use crate::services::views::blocks::DiffBlock;
use crate::web::preferences::DiffColumns;
use crate::web::render::notes::{DiffNote, NotesByLine};
use crate::web::render::pieces::{self, DiffPiece, LineGroup, StreamedDiff};
use crate::web::request::{PageRequest, with_fields};

/// In a diff with more changed lines, a group of lines is fetched only when it comes near the screen.
const MAX_LINES_LOADED_AT_ONCE: u64 = 30_000;

/// The headings and empty boxes in one reply. Drawing more would keep the page from answering a key.
const PIECES_OF_AN_OUTLINE: usize = 150;
const MAX_GROUPS_ASKED: usize = 20;
const LINES_OF_A_PAGE_WITHOUT_SCRIPTS: usize = 5000;

/// What `OpenPR` and `GetPRPart` give of the diff.
#[derive(Deserialize)]
struct SomeBlocks {
    blocks: Vec<DiffBlock>,
    next: Option<usize>,
}

pub async fn first_screen(page: PageRequest) -> Result<Response> {
    let layout = chosen_layout(&page);
    let mut outline = open_view(&page).await?;
    let first = SomeBlocks::deserialize(&outline).map_err(Error::internal)?;
    outline["blocks"].take();
    let read = ReadVersion::of(&outline);
    let read_before = note_as_read(&page, &read, &outline["scope"]).await?;

    let mut notes = DiffNote::of_threads_in(&first.blocks);
    let mut shown = pieces::cut(first.blocks, None, layout);
    let diff = page.tab.diff.get_or_init(|| StreamedDiff {
        view: outline["view"].as_str().unwrap_or_default().into(),
        next: first.next,
        diff_id: outline["diff_id"].as_str().unwrap_or_default().into(),
        read: read.clone(),
        cohorts: outline["cohorts"].clone(),
        last_path: pieces::last_path(&shown),
        layout,
        rest: Default::default(),
    });
    let mut next_piece = first.next.map(|_| 0);
    // A browser without scripts follows links to the rest.
    if page.has("piece") {
        let rest = rest_of(&page, diff).await?;
        let range =
            pieces::filling(&rest.pieces, page.required("piece")?, LINES_OF_A_PAGE_WITHOUT_SCRIPTS);
        shown = rest.pieces[range.clone()].to_vec();
        notes = rest.threads.clone();
        next_piece = (range.end < rest.pieces.len()).then_some(range.end);
    }
    notes.extend(DiffNote::of_reviewer(&outline));
    let notes = NotesByLine::new(notes, page.has("since"));
    let sections = blocking(move || pieces::draw(&shown, layout, &notes)).await?;

    let metadata = &outline["metadata"];
    let size: u64 =
        ["additions", "deletions"].iter().filter_map(|count| metadata[count].as_u64()).sum();
    let data = json!({
        "pr": outline,
        "offered": offered(&page).await?,
        "outputs": {},
        "read": read,
        "read_before": read_before,
        "diff_id": diff.diff_id,
        "cohorts": diff.cohorts,
        "layout": layout,
        "sections": sections,
        "next_piece": next_piece,
        "loads_all": size <= MAX_LINES_LOADED_AT_ONCE,
    });
    page.page("diff.html", data).await
}

pub async fn outline(page: PageRequest) -> Result<Response> {
    let diff = diff_of(&page)?;
    let rest = &rest_of(&page, diff).await?.pieces;
    let start = page.required::<usize>("piece")?.min(rest.len());
    let range: Range<usize> = start..rest.len().min(start + PIECES_OF_AN_OUTLINE);
    let data = json!({
        "sections": pieces::outline(&rest[range.clone()], start, diff.layout),
        "next_piece": (range.end < rest.len()).then_some(range.end),
        "previous_path": pieces::last_path(&rest[..start]).or(diff.last_path.clone()).unwrap_or_default(),
        "diff_id": diff.diff_id,
        "cohorts": diff.cohorts,
    });
    page.part("parts/diff-outline.html", data).await
}

pub async fn lines(page: PageRequest) -> Result<Response> {
    let diff = diff_of(&page)?;
    let rest = &rest_of(&page, diff).await?.pieces;
    let asked = page.param("pieces").unwrap_or_default().split(',').take(MAX_GROUPS_ASKED);
    let groups = asked.filter_map(|index| match rest.get(index.parse::<usize>().ok()?)? {
        DiffPiece::Lines(group) => Some(group.clone()),
        _ => None,
    });
    draw_groups(&page, groups.collect(), json!({})).await
}

/// Lines of the new file that the diff leaves out.
pub async fn context(page: PageRequest) -> Result<Response> {
    #[derive(Deserialize)]
    struct ContextLines {
        old: u32,
        new: u32,
        text: String,
        total: usize,
    }
    let path: String = page.required("file")?;
    let params = json!({
        "Filename": path,
        "From": page.required::<u32>("first")?,
        "To": page.required::<u32>("last")?,
        "Since": page.has("since"),
        "DiffID": diff_of(&page)?.diff_id,
    });
    let found: ContextLines = page.ask_for("GetHunkContext", params).await?;
    let groups = vec![LineGroup::of_context(&path, found.old, found.new, &found.text)];
    draw_groups(&page, groups, json!({"lines_of_file": found.total})).await
}

/// The header and the notes as they are now. With `threads`, which may be `none`, only those threads come.
pub async fn notes(page: PageRequest) -> Result<Response> {
    let shown_diff = &diff_of(&page)?.diff_id;
    let threads: Option<Vec<&str>> = page.param("threads").map(|ids| ids.split(',').collect());
    let view = json!({"DiffID": shown_diff, "Since": page.has("since"), "Threads": threads});
    let (outline, annotations, reviewer) = tokio::try_join!(
        page.ask("GetPROutline", view),
        page.ask("GetAnnotations", json!({"DiffID": shown_diff})),
        page.ask("GetDrafts", json!({"DiffID": shown_diff})),
    )?;
    // After a push, the outline's drafts are counted in the new diff, and the page shows the old one.
    let outline = with_fields(outline, reviewer);
    let mut notes = DiffNote::of_threads(&outline);
    notes.extend(DiffNote::of_reviewer(&outline));
    notes.extend(DiffNote::of_annotations(&annotations));
    let data = json!({
        "notes": notes,
        "diff_id": shown_diff,
        "current": ReadVersion::of(&outline),
        "read": diff_of(&page)?.read,
    });
    page.part("parts/diff-notes.html", with_fields(frame_around(&page, outline).await?, data)).await
}

/// One side of a changed file as plain text, for a line that is too long to draw.
pub async fn whole_file(page: PageRequest) -> Result<Response> {
    let params = json!({"Filename": page.param("file"), "DiffID": page.param("diff")});
    let versions = page.ask("GetFileVersions", params).await?;
    let side = if page.param("side") == Some("LEFT") { "old" } else { "new" };
    Ok(versions[side].as_str().unwrap_or_default().to_owned().into_response())
}

/// Records `shown` as read, unless the page has only a part of it that may leave out what is new since the
/// version that was read before. Returns that version if the whole diff has now taken its place.
async fn note_as_read(
    page: &PageRequest,
    shown: &ReadVersion,
    scope: &Value,
) -> Result<Option<ReadVersion>> {
    let pulls = &page.site.app.pulls;
    let before = pulls.read_version(page.target()?).await?;
    let is_newly_read = before.as_ref().is_none_or(|before| {
        let shows_the_push = scope["from"] == before.head_sha && scope["to"] == shown.head_sha;
        before != shown && (scope.is_null() || shows_the_push)
    });
    if is_newly_read {
        pulls.note_read_version(page.target()?, shown.clone()).await?;
    }
    Ok(before.filter(|before| scope.is_null() && before.diff_id != shown.diff_id))
}

/// The layout that the address names, which is from then on the default.
fn chosen_layout(page: &PageRequest) -> DiffColumns {
    if let Ok(layout) = page.required("layout") {
        page.site.preferences.remember_layout(layout);
    }
    page.site.preferences.layout()
}

async fn open_view(page: &PageRequest) -> Result<Value> {
    let screen = json!({
        "IgnoreWhitespace": page.has("whitespace"),
        "ByCohort": page.has("cohorts"),
        "KeepNews": page.has("news"),
        // How many lines the page itself holds. The benchmark's floor is a whole diff in one page.
        "Lines": page.required::<usize>("lines").ok().map(|lines| lines.min(LINES_OF_A_PAGE_WITHOUT_SCRIPTS)),
    });
    if page.has("since") {
        return page.ask("GetChangesSince", screen).await;
    }
    let scope =
        json!({"Commit": page.param("commit"), "From": page.param("from"), "To": page.param("to")});
    page.ask("OpenPR", with_fields(screen, scope)).await
}

fn diff_of(page: &PageRequest) -> Result<&StreamedDiff> {
    page.tab.diff.get().ok_or_else(|| {
        Error::new(ErrorKind::Usage, "That page shows no diff", "open the diff first")
    })
}

/// All that follows the first screen. It is taken whole and at once, since the daemon keeps few views.
async fn rest_of<'a>(page: &PageRequest, diff: &'a StreamedDiff) -> Result<&'a pieces::RestOfDiff> {
    let fetch = async || {
        let mut blocks = Vec::new();
        let mut next = diff.next;
        while let Some(cursor) = next {
            let params = json!({"View": diff.view, "Cursor": cursor, "Lines": 20_000});
            let part: SomeBlocks = page.ask_for("GetPRPart", params).await?;
            blocks.extend(part.blocks);
            next = part.next;
        }
        let last_path = diff.last_path.clone();
        let layout = diff.layout;
        let threads = DiffNote::of_threads_in(&blocks);
        blocking(move || pieces::RestOfDiff {
            pieces: pieces::cut(blocks, last_path, layout),
            threads,
        })
        .await
    };
    diff.rest.get_or_try_init(fetch).await
}

async fn draw_groups(page: &PageRequest, groups: Vec<LineGroup>, more: Value) -> Result<Response> {
    let diff = diff_of(page)?;
    let layout = diff.layout;
    let draw = move || {
        let drawn = groups.iter().map(|group| group.draw(layout, &NotesByLine::default()));
        drawn.collect::<Vec<Value>>()
    };
    page.part(
        "parts/diff-lines.html",
        with_fields(json!({"groups": blocking(draw).await?, "diff_id": diff.diff_id}), more),
    )
    .await
}
