//! The prompt for a chat's next answer: the pull request, the subject, and the messages so far.

use super::types::{Chat, ChatRole, ChatSubject, ChatSubjectKind};
use crate::deep_review::code::listing;
use crate::diff::{Diff, FileDiff};
use crate::model::Prompt;
use crate::pull::{DiffVersion, Metadata};
use crate::text;

const DIFF_BYTES: usize = 120_000;
const SUBJECT_FILE_BYTES: usize = 60_000;
const DESCRIPTION_BYTES: usize = 16_000;
const FILES_LISTED: usize = 300;

/// The room for earlier messages. The oldest are left out first.
const HISTORY_BYTES: usize = 120_000;

const AFTER_A_PUSH: &str = "The pull request has had a push since this chat began. \"diff\" is the code as \
    it is now. The subject and the earlier answers may be about code that has changed or is gone.";
const HISTORY_IS_CUT: &str = "The oldest messages of this chat are left out.";

/// `source` is the text of the subject's file at the head, if it could be read.
pub fn build(
    chat: &Chat,
    metadata: &Metadata,
    version: &DiffVersion,
    source: Option<&str>,
) -> Prompt {
    let mut prompt = Prompt::new(include_str!("prompt.md"));
    prompt.expect_prose();
    prompt.quote("title", &metadata.title);
    prompt.quote_if_any("description", text::first_bytes(&metadata.body, DESCRIPTION_BYTES));
    prompt.quote("files", &file_list(&version.diff));
    prompt.quote("diff", &diff(&version.diff, chat.about.path.as_deref(), source));
    prompt.quote_if_any("failing checks", &metadata.failing_checks.join("\n"));
    if chat.about.kind != ChatSubjectKind::Pull {
        prompt.explain_and_quote(
            "The user's questions are about this:",
            "subject",
            &subject(&chat.about),
        );
    }
    if chat.head_sha != version.head_sha {
        prompt.remark(AFTER_A_PUSH);
    }
    let first_shown = first_message_shown(chat);
    if first_shown > 0 {
        prompt.remark(HISTORY_IS_CUT);
    }
    for message in &chat.messages[first_shown..] {
        match message.role {
            ChatRole::User => prompt.add_question(&message.text),
            ChatRole::Assistant => prompt.add_answer(&message.text),
        }
    }
    prompt
}

fn first_message_shown(chat: &Chat) -> usize {
    let mut first = chat.messages.len().saturating_sub(1);
    let mut bytes = 0;
    for (index, message) in chat.messages.iter().enumerate().rev() {
        bytes += message.text.len();
        if bytes > HISTORY_BYTES {
            break;
        }
        if message.role == ChatRole::User {
            first = index;
        }
    }
    first
}

fn file_list(diff: &Diff) -> String {
    let listed = diff.files.iter().take(FILES_LISTED).map(listing::describe);
    listed.chain(text::and_more(diff.files.len(), FILES_LISTED)).collect::<Vec<_>>().join("\n")
}

/// The subject's file with as much around its changes as fits, and then the other files' diffs.
fn diff(diff: &Diff, subject_path: Option<&str>, source: Option<&str>) -> String {
    let (of_subject, others): (Vec<&FileDiff>, Vec<&FileDiff>) =
        diff.files.iter().partition(|file| Some(file.path.as_str()) == subject_path);
    let wider = match (&of_subject[..], source) {
        ([file], Some(source)) => {
            let ways_to_list = [listing::in_whole_file, listing::in_definitions];
            let mut listings = ways_to_list.into_iter().map(|list| list(file, source));
            listings.find(|listing| listing.len() <= SUBJECT_FILE_BYTES)
        }
        _ => None,
    };
    let first = wider.unwrap_or_else(|| listing::diff_within(of_subject, DIFF_BYTES));
    let room = DIFF_BYTES - first.len();
    first + &listing::diff_within(others, room)
}

fn subject(about: &ChatSubject) -> String {
    let place = match (about.kind, &about.path, about.line) {
        (ChatSubjectKind::Thread | ChatSubjectKind::Finding, Some(path), Some(line)) => {
            format!(", at {path}:{line}")
        }
        (ChatSubjectKind::Finding, Some(path), None) => format!(", in {path}"),
        _ => String::new(),
    };
    format!("{}{place}\n{}", about.label, about.text)
}
