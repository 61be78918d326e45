//! What the discussion says about findings: maintainers' slash commands, and replies that clear a
//! finding.
//!
//! A slash command also counts in a review's body. A reply clears a finding only while it exists,
//! and the judge's ruling holds only for the head that it was made at.

use std::collections::BTreeSet;

use crate::config::review::{AxisName, DismissPolicy, ReviewSettings};
use crate::deep_review::types::decisions::{FindingOverride, SlashCommand};
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::{RebuttalRuling, ReviewResult};
use crate::pull::footer::FINGERPRINT_DIGITS;
use crate::pull::markers::{COMMAND_VERBS, is_ci_comment};
use crate::pull::{Comment, Discussion, Metadata, footer};
use crate::text;
use crate::text::{Keyword, markdown};

/// A reply with one of these accepts the finding, whatever it cites.
const AGREEMENT: &[&str] = &[
    "good catch",
    "nice catch",
    "great catch",
    "will fix",
    "i'll fix",
    "we'll fix",
    "is real",
    "must be fixed",
    "please fix",
    "still happens",
    "not fixed",
    "please look",
    "needs fixing",
    "needs to be fixed",
    "has to be fixed",
    "should be fixed",
    "still broken",
    "still fails",
    "is a blocker",
    "do not merge",
    "don't merge",
    "do not dismiss",
    "don't dismiss",
];

/// A comment that cites a finding in its writer's own words.
pub struct FindingReply<'a> {
    pub comment: &'a Comment,
    cites: Vec<String>,
    by_author: bool,
}

/// The replies in a discussion that may clear a finding.
pub struct FindingReplies<'a> {
    replies: Vec<FindingReply<'a>>,
    settings: &'a ReviewSettings,
}

/// A line that gives a slash command in its writer's own words.
struct CommandLine<'a> {
    comment: &'a Comment,
    text: String,
    /// The fingerprint of the finding that the comment's thread is about, if that is exactly one.
    thread_finding: Option<String>,
}

/// The maintainers' slash commands about findings, oldest first.
pub fn commands(discussion: &Discussion) -> Vec<SlashCommand> {
    let lines = command_lines(discussion);
    let by_maintainers = lines.iter().filter(|line| line.comment.by_maintainer);
    let mut commands: Vec<SlashCommand> = by_maintainers.filter_map(parse_command).collect();
    commands.sort_by_key(|command| command.at);
    commands
}

/// Whether a maintainer has said `/accept <axis> <head>` or `/accept <axis> <base>..<head>` of what
/// `review` measured. It must name the head, or it would also accept whatever is pushed next. With no
/// base named, it holds only until the base changes.
pub fn accepts(
    metadata: &Metadata,
    discussion: &Discussion,
    axis: AxisName,
    review: &ReviewResult,
) -> bool {
    let is_start_of = |sha: &str, start: &str| start.len() >= 7 && sha.starts_with(start);
    let merge_base = review.history.measured_against.as_deref().unwrap_or_default();
    let lines = command_lines(discussion);
    let mut by_maintainers = lines.iter().filter(|line| line.comment.by_maintainer);
    by_maintainers.any(|line| {
        let words: Vec<&str> = line.text.split_whitespace().map(without_punctuation).collect();
        let ["/accept", name, commits, ..] = words[..] else { return false };
        let has_its_base_stayed = !review.history.is_retargeted
            && metadata.timeline.base_changed_at < Some(line.comment.created_at);
        let (is_of_this_base, head) = match commits.split_once("..") {
            Some((base, head)) => (is_start_of(merge_base, base), head),
            None => (has_its_base_stayed, commits),
        };
        name == axis.word() && is_of_this_base && is_start_of(&review.head_sha, head)
    })
}

/// The people whose slash commands are ignored, since they may not write to the repository.
pub fn authors_of_ignored_commands(discussion: &Discussion) -> BTreeSet<String> {
    command_lines(discussion)
        .iter()
        .filter(|line| !line.comment.by_maintainer)
        .map(|line| line.comment.author.to_string())
        .collect()
}

/// The slash commands in the threads, the conversation and the reviews' bodies, in that order.
fn command_lines(discussion: &Discussion) -> Vec<CommandLine<'_>> {
    let mut lines = Vec::new();
    for thread in discussion.threads.known() {
        let cited = footer::read(&thread.root.body).unwrap_or_default();
        let thread_finding = if let [only] = &cited[..] { Some(only.as_str()) } else { None };
        for comment in thread.comments() {
            lines.extend(command_lines_in(comment, thread_finding));
        }
    }
    let reviews = discussion.reviews.known().iter().map(|review| &review.comment);
    for comment in discussion.conversation.known().iter().chain(reviews) {
        lines.extend(command_lines_in(comment, None));
    }
    lines
}

fn command_lines_in<'a>(
    comment: &'a Comment,
    thread_finding: Option<&str>,
) -> Vec<CommandLine<'a>> {
    let has_a_verb = COMMAND_VERBS.iter().any(|verb| comment.body.contains(verb));
    if !has_a_verb || is_ours(comment) {
        return Vec::new();
    }
    let is_command = |line: &&str| {
        line.split_whitespace().next().is_some_and(|first| COMMAND_VERBS.contains(&first))
    };
    let words = markdown::own_words(&comment.body);
    words
        .lines()
        .filter(is_command)
        .map(|line| CommandLine {
            comment,
            text: line.to_owned(),
            thread_finding: thread_finding.map(str::to_owned),
        })
        .collect()
}

fn without_punctuation(word: &str) -> &str {
    word.trim_matches(['`', ',', '.', ':'])
}

/// Parses `/dismiss` or `/undismiss`. In the thread of one finding, the command need not name it.
fn parse_command(line: &CommandLine<'_>) -> Option<SlashCommand> {
    let comment = line.comment;
    let text = line.text.trim();
    let (verb, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let (first, after) = rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
    let named = without_punctuation(first).trim_start_matches("id:").to_lowercase();
    let is_id =
        named.len() == FINGERPRINT_DIGITS && named.bytes().all(|digit| digit.is_ascii_hexdigit());
    let (fingerprint, reason) =
        if is_id { (named, after) } else { (line.thread_finding.clone()?, rest) };
    let word = match verb {
        "/dismiss" => FindingOverride::dismissed(&comment.author.to_string(), reason),
        "/undismiss" => FindingOverride::Pinned,
        _ => return None,
    };
    Some(SlashCommand { fingerprint, word, at: comment.created_at })
}

/// Whether crs wrote the comment. Such a comment cites its findings, often under a maintainer's
/// name, and must not count as a reply.
fn is_ours(comment: &Comment) -> bool {
    footer::read(&comment.body).is_some() || is_ci_comment(&comment.body)
}

impl<'a> FindingReplies<'a> {
    pub fn new(
        metadata: &Metadata,
        discussion: &'a Discussion,
        settings: &'a ReviewSettings,
    ) -> Self {
        let read = |comment: &'a Comment| {
            let words = markdown::own_words(&comment.body).to_lowercase();
            let is_a_question = words.trim_end().ends_with('?');
            let disputes = !is_a_question
                && !words.contains("/undismiss")
                && !AGREEMENT.iter().any(|phrase| words.contains(phrase));
            disputes.then(|| FindingReply {
                comment,
                cites: footer::citations(&words),
                // An agent's reply in a round can clear nothing.
                by_author: comment.author.is(&metadata.author) && metadata.local.is_none(),
            })
        };
        let may_cite = |comment: &&Comment| {
            settings.dismiss != DismissPolicy::Never
                && comment.body.to_lowercase().contains("id:")
                && !is_ours(comment)
        };
        Self {
            replies: discussion.comments().filter(may_cite).filter_map(read).collect(),
            settings,
        }
    }

    pub fn cites(&self, fingerprint: &str) -> bool {
        self.replies.iter().any(|reply| reply.cites.iter().any(|cited| cited == fingerprint))
    }

    /// Says who cleared the finding, if a reply did. The prompt and the report both use this rule.
    /// `rulings` must be those of the head in question.
    pub fn clearing(&self, finding: &Finding, rulings: &[RebuttalRuling]) -> Option<String> {
        self.replies_to(finding).find_map(|reply| {
            let author = &reply.comment.author;
            if reply.comment.by_maintainer {
                return Some(format!(
                    "Answered by {author}: {}",
                    text::excerpt(&markdown::own_words(&reply.comment.body), 200)
                ));
            }
            let ruling = rulings.iter().find(|ruling| {
                self.is_rebuttal(reply) && ruling.accepted && ruling.is_on(finding, reply.comment)
            })?;
            Some(format!("Answered by {author}, and a model agreed: {}", ruling.reason))
        })
    }

    /// The author's latest reply to a finding, if a model has yet to rule on it.
    pub fn awaiting_a_ruling(
        &self,
        finding: &Finding,
        rulings: &[RebuttalRuling],
    ) -> Option<&'a Comment> {
        let latest = self
            .replies_to(finding)
            .filter(|reply| self.is_rebuttal(reply))
            .max_by_key(|reply| reply.comment.created_at)?;
        let has_a_ruling = rulings.iter().any(|ruling| ruling.is_on(finding, latest.comment));
        if has_a_ruling { None } else { Some(latest.comment) }
    }

    /// The replies that cite the finding. There are none for a finding that no reply can clear.
    fn replies_to(&self, finding: &Finding) -> impl Iterator<Item = &FindingReply<'a>> {
        let can_be_cleared = !finding.pinned && !finding.is_protected(self.settings);
        self.replies
            .iter()
            .filter(move |reply| can_be_cleared && reply.cites.contains(&finding.fingerprint))
    }

    fn is_rebuttal(&self, reply: &FindingReply<'_>) -> bool {
        self.settings.dismiss == DismissPolicy::Adjudicated && reply.by_author
    }
}
