//! The prompt, and the record of what it held.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::items::CommentItem;
use crate::diff::{Diff, FileDiff};
use crate::model::schema;
use crate::model::{Answer, Prompt};
use crate::pull::{Comment, Pull, Thread};
use crate::text;

const INSTRUCTIONS: &str = include_str!("prompt.md");

const MAX_ITEMS: usize = 40;
const MAX_COMMENT_CHARS: usize = 2000;
const MAX_REPLIES: usize = 30;
const MAX_CONVERSATION_BYTES: usize = 40_000;
const MAX_DIFF_BYTES: usize = 150_000;
/// How many of the last lines of a thread's hunk are shown. GitHub's hunk ends at the commented
/// line, and can start far above it.
const HUNK_LINES: usize = 12;

/// What the prompt held, against which the answer is checked.
#[derive(Debug, Default)]
pub struct CommentsInPrompt {
    asked: HashSet<String>,
    items_left_out: bool,
    items_cut: HashSet<String>,
    conversation_cut: bool,
    /// Changed files whose diff was not there.
    files_left_out: Vec<FileNames>,
    files_shown: HashSet<String>,
    /// Whether the diff may have files that we do not know of.
    files_unknown: bool,
}

#[derive(Debug)]
struct FileNames {
    path: String,
    old_path: Option<String>,
}

pub fn build(pull: &Pull, items: &[CommentItem<'_>]) -> (Prompt, CommentsInPrompt) {
    let mut undecided = items.iter().filter(|item| item.is_for_the_model());
    let asked: Vec<&CommentItem<'_>> = undecided.by_ref().take(MAX_ITEMS).collect();
    let mut shown = CommentsInPrompt {
        items_left_out: undecided.next().is_some(),
        ..CommentsInPrompt::default()
    };
    let mut prompt = Prompt::new(INSTRUCTIONS);
    let verdict = schema::object([
        ("id", schema::text()),
        ("status", schema::one_of(["addressed", "outstanding", "unclear"])),
        ("rationale", schema::text()),
    ]);
    prompt.expect_json(schema::object([("items", schema::list(verdict))]));
    let metadata =
        json!({"title": pull.metadata.title, "author": pull.metadata.author.to_string()});
    prompt.quote("pull request", &metadata.to_string());
    let quoted: String = asked.iter().map(|item| format!("{}\n", shown.item(item))).collect();
    prompt.quote("items to judge", &quoted);
    prompt.quote("conversation", &shown.conversation(pull));
    prompt.quote("diff", &shown.diff(&pull.diff, &asked));
    if !shown.files_left_out.is_empty() {
        let paths: Vec<&str> =
            shown.files_left_out.iter().take(200).map(|file| file.path.as_str()).collect();
        prompt.quote("changed files whose diff is not shown", &json!(paths).to_string());
    }
    (prompt, shown)
}

impl CommentsInPrompt {
    pub fn asked(&self) -> usize {
        self.asked.len()
    }

    pub fn is_truncated(&self) -> bool {
        let diff_cut = self.files_unknown || !self.files_left_out.is_empty();
        self.items_left_out || !self.items_cut.is_empty() || self.conversation_cut || diff_cut
    }

    /// Why a verdict on this item cannot be trusted, if it cannot.
    pub fn unseen(&self, item: &CommentItem<'_>, answer: &Answer) -> Option<&'static str> {
        let mut unread = self.files_left_out.iter().filter(|file| !answer.read_whole(&file.path));
        if !self.asked.contains(&item.root_comment_id) {
            return Some("The model is asked about 40 items at most, and this was not among them.");
        }
        if self.items_cut.contains(&item.root_comment_id) {
            return Some("It is too long for the model to have seen it whole.");
        }
        let Some(Thread { path, .. }) = item.thread else {
            let is_cut = self.conversation_cut || self.files_unknown || unread.next().is_some();
            return is_cut.then_some("The model did not see all of the diff and the conversation.");
        };
        // A file that the pull request added and then renamed has no old name to know it by.
        let may_be_unknown = (self.files_unknown || unread.clone().next().is_some())
            && !self.files_shown.contains(path)
            && !answer.read_whole(path);
        let is_cut = may_be_unknown
            || unread.any(|file| file.path == *path || file.old_path.as_ref() == Some(path));
        is_cut.then_some("The model did not see its file.")
    }

    /// An item as JSON, so that no comment can pass for another item or another person's reply.
    fn item(&mut self, item: &CommentItem<'_>) -> Value {
        let id = &item.root_comment_id;
        let replies = item.thread.map_or(&[][..], |thread| &thread.replies);
        let skipped = replies.len().saturating_sub(MAX_REPLIES);
        let mut is_cut = skipped > 0;
        let comments = std::iter::once(item.root).chain(&replies[skipped..]);
        let comments: Vec<Value> =
            comments.map(|comment| comment_json(comment, &mut is_cut)).collect();
        self.asked.insert(id.clone());
        if is_cut {
            self.items_cut.insert(id.clone());
        }
        let mut entry = json!({"id": id.parse::<u64>().map_or_else(|_| json!(id), Value::from), "kind": item.kind});
        if let Some(thread) = item.thread {
            entry["path"] = json!(thread.path);
            entry["line"] = json!(thread.line);
            entry["outdated"] = json!(thread.outdated);
            entry["code_when_commented"] = json!(end_of_hunk(&thread.diff_hunk));
            if let Some(facts) = &thread.local {
                entry["code_in_its_place_now"] = json!(end_of_hunk(&facts.code_now));
                entry["its_definition_has_changed"] = json!(facts.changed_since_my_comment);
            }
        }
        entry["comments"] = comments.into();
        entry
    }

    /// All that people said outside threads, or the newest of it if it does not all fit.
    fn conversation(&mut self, pull: &Pull) -> String {
        let reviews = pull.discussion.reviews.known().iter().map(|review| &review.comment);
        let comments = pull.discussion.conversation.known().iter().chain(reviews);
        let mut comments: Vec<&Comment> =
            comments.filter(|c| !c.author.bot && !c.body.trim().is_empty()).collect();
        comments.sort_by_key(|comment| comment.created_at);
        let mut conversation = String::new();
        for comment in comments.into_iter().rev() {
            let line = format!("{}\n", comment_json(comment, &mut self.conversation_cut));
            if conversation.len() + line.len() > MAX_CONVERSATION_BYTES {
                self.conversation_cut = true;
                break;
            }
            conversation.insert_str(0, &line);
        }
        conversation
    }

    /// The diffs of the files that fit whole, starting with the files that the `asked` threads are
    /// on.
    fn diff(&mut self, diff: &Diff, asked: &[&CommentItem<'_>]) -> String {
        self.files_unknown = diff.gap.is_some();
        let mut files: Vec<&FileDiff> = diff.files.iter().collect();
        files.sort_by_key(|file| !asked.iter().any(|item| file.is_at(item.path)));
        let mut shown = String::new();
        for file in files {
            let text = file.to_string();
            if file.is_missing() || shown.len() + text.len() > MAX_DIFF_BYTES {
                self.files_left_out
                    .push(FileNames { path: file.path.clone(), old_path: file.old_path.clone() });
            } else {
                shown += &text;
                self.files_shown.insert(file.path.clone());
            }
        }
        shown
    }
}

fn comment_json(comment: &Comment, is_cut: &mut bool) -> Value {
    let clipped = text::clip(&comment.body, MAX_COMMENT_CHARS);
    *is_cut |= clipped.is_some();
    json!({"by": comment.author.to_string(), "at": comment.created_at, "text": clipped.unwrap_or(&comment.body)})
}

fn end_of_hunk(hunk: &str) -> String {
    let lines: Vec<&str> = hunk.lines().map(|line| text::first_chars(line, 200)).collect();
    lines[lines.len().saturating_sub(HUNK_LINES)..].join("\n")
}
