//! What stands under the lines of a diff: threads, drafts, pending comments and annotations.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::diff::Side;
use crate::services::views::blocks::DiffBlock;

/// One note. `data` is the daemon's, and has at least a `path`, a `side` and a `line`.
#[derive(Clone, Serialize)]
pub struct DiffNote {
    kind: &'static str,
    data: Value,
}

/// The notes of a page that is drawn whole, as it must be for a browser without scripts.
#[derive(Default)]
pub struct NotesByLine(HashMap<NotePosition, Vec<DiffNote>>);

/// A file, and a line of it unless the note is on the whole file.
type NotePosition = (String, Option<(Side, u32)>);

impl DiffNote {
    pub fn of_threads_in(blocks: &[DiffBlock]) -> Vec<Self> {
        let threads = blocks.iter().filter(|block| matches!(block, DiffBlock::Thread(_)));
        threads.map(|thread| Self { kind: "thread", data: json!(thread) }).collect()
    }

    pub fn of_threads(outline: &Value) -> Vec<Self> {
        Self::all("thread", &outline["threads"]).collect()
    }

    /// The drafts and pending comments that have a place in this diff. The others are listed above it.
    pub fn of_reviewer(outline: &Value) -> Vec<Self> {
        let has_a_place =
            |draft: &Self| draft.data["orphaned"] == false && draft.data["elsewhere"] == false;
        let drafts = Self::all("draft", &outline["drafts"]).filter(has_a_place);
        let pending = Self::all("pending", &outline["pending_review"]["comments"]);
        drafts.chain(pending.filter(|comment| !comment.data["line"].is_null())).collect()
    }

    pub fn of_annotations(reply: &Value) -> Vec<Self> {
        Self::all("annotation", &reply["annotations"]).collect()
    }

    fn all<'a>(kind: &'static str, list: &'a Value) -> impl Iterator<Item = Self> + use<'a> {
        list.as_array().into_iter().flatten().map(move |data| Self { kind, data: data.clone() })
    }
}

impl NotesByLine {
    /// Among the changes since a review the old lines' numbers belong to no real file, so with
    /// `is_since` no note stands by one.
    pub fn new(notes: Vec<DiffNote>, is_since: bool) -> Self {
        let mut by_line: HashMap<NotePosition, Vec<DiffNote>> = HashMap::new();
        for note in notes {
            let path = note.data["path"].as_str().unwrap_or_default().to_owned();
            let side = if note.data["side"] == "LEFT" { Side::Left } else { Side::Right };
            let line = note.data["line"].as_u64().and_then(|line| u32::try_from(line).ok());
            let line = line.filter(|_| !is_since || side == Side::Right);
            by_line.entry((path, line.map(|line| (side, line)))).or_default().push(note);
        }
        Self(by_line)
    }

    pub fn at(&self, path: &str, line: Option<(Side, u32)>) -> &[DiffNote] {
        if self.0.is_empty() {
            return &[];
        }
        self.0.get(&(path.to_owned(), line)).map_or(&[], Vec::as_slice)
    }
}
