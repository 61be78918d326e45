//! What one reviewer reads in one conversation, and how much code around it there is room for.

use super::context::ReviewContext;
use crate::deep_review::code::listing::{self, FileListing};
use crate::deep_review::types::finding::ReviewerRole;
use crate::diff::{FileDiff, FileStatus};
use crate::model::BYTES_A_TOKEN;
use crate::pull::paths;

pub const CONTEXT_BYTES: usize = 30_000 * BYTES_A_TOKEN;
pub const NEIGHBOURS: usize = 8;
const FEWER_NEIGHBOURS: usize = 4;

/// Some files' diffs, and the roles that read them.
#[derive(Debug, Clone)]
pub struct ReviewChunk<'a> {
    /// The chunk's diffs. There is at least one, and all are of one scope.
    pub pieces: Vec<FileListing<'a>>,
    pub roles: Vec<ReviewerRole>,
    pub max_tokens: usize,
    /// Definitions from outside the chunk, the most relevant first.
    pub related: Vec<String>,
}

/// The code that a chunk's reviewers are shown. No line is in it twice.
pub struct ChunkCode {
    pub related: String,
    pub diff: String,
}

/// How much context is given up for the budget's sake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContextTrim {
    Nothing,
    FewerNeighbours,
    DiffOnly,
}

impl<'a> ReviewChunk<'a> {
    pub fn files(&self) -> Vec<&'a FileDiff> {
        let mut files: Vec<&FileDiff> = self.pieces.iter().map(|piece| piece.file).collect();
        files.dedup_by_key(|file| &file.path);
        files
    }

    /// The size of the chunk's diff and its context.
    pub fn bytes(&self, context: &ReviewContext<'_>, trim: ContextTrim) -> usize {
        let ChunkCode { related, diff } = self.code(context, trim);
        related.len() + diff.len()
    }

    /// The chunk's code. Room goes to the definitions around the changes, then to related code, and
    /// then to the rest of each file. A quarter of the call is left for instructions and tools.
    pub fn code(&self, context: &ReviewContext<'_>, trim: ContextTrim) -> ChunkCode {
        let mut listings: Vec<String> =
            self.pieces.iter().map(|piece| piece.text.clone()).collect();
        let neighbours = match trim {
            ContextTrim::Nothing => NEIGHBOURS,
            ContextTrim::FewerNeighbours => FEWER_NEIGHBOURS,
            ContextTrim::DiffOnly => {
                return ChunkCode { related: String::new(), diff: listings.concat() };
            }
        };
        let diff_bytes = listings.iter().map(String::len).sum();
        let mut room =
            (self.max_tokens * BYTES_A_TOKEN * 3 / 4).saturating_sub(diff_bytes).min(CONTEXT_BYTES);
        room = self.widen(context, &mut listings, listing::in_definitions, room);
        let related =
            listing::fill(self.related.iter().take(neighbours).cloned(), room / 3).concat();
        self.widen(context, &mut listings, listing::in_whole_file, room - related.len());
        ChunkCode { related, diff: listings.concat() }
    }

    /// Replaces the listings of source files with wider ones, the cheapest first. Returns the room
    /// that is left.
    fn widen(
        &self,
        context: &ReviewContext<'_>,
        listings: &mut [String],
        list: fn(&FileDiff, &str) -> String,
        mut room: usize,
    ) -> usize {
        let mut wider = Vec::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            if let Some(source) = source_to_show(context, piece) {
                let text = list(piece.file, source);
                wider.push((text.len().saturating_sub(listings[index].len()), index, text));
            }
        }
        wider.sort();
        for (cost, index, text) in wider {
            let Some(left) = room.checked_sub(cost) else { break };
            room = left;
            listings[index] = text;
        }
        room
    }
}

/// The file's text at the head, if it is source with more to it than this piece of its diff.
fn source_to_show<'c>(context: &'c ReviewContext<'_>, piece: &FileListing<'_>) -> Option<&'c str> {
    let file = piece.file;
    let has_more =
        !matches!(file.status, FileStatus::Added | FileStatus::Deleted) && !file.hunks().is_empty();
    if has_more && piece.is_whole && paths::is_source(&file.path) {
        context.head.text(&file.path)
    } else {
        None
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
