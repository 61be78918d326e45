//! What GitHub shows under each finding's id.
//!
//! An id is made from a finding's code, so two homes can give one id to a nit and to a grave defect on
//! the same line. A maintainer who answers an id means the finding that they could read there.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::deep_review::types::finding::{Finding, Priority};
use crate::deep_review::types::wording;
use crate::pull::markers::is_ci_comment;
use crate::pull::{Comment, Thread, footer};
use crate::text::similarity::WordStems;
use crate::text::{Keyword, markdown};

/// How a finding begins, in a comment on its lines, in a review's body and in a CI job's comment.
static HEADLINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:- )?\*\*(?:\d+\. )?(P[0-3])\*\* (?:`[^`]*` )?").ok());

/// The findings that GitHub shows, by id.
pub struct ShownFindings<'a>(HashMap<String, Vec<ShownFinding<'a>>>);

#[derive(Clone, Copy)]
struct ShownFinding<'a> {
    priority: Priority,
    /// The text from the finding's title to the next finding.
    text: &'a str,
}

impl<'a> ShownFindings<'a> {
    /// Reads the findings in `posts`, which must all be trusted.
    pub fn in_posts(posts: impl Iterator<Item = &'a Comment>) -> Self {
        let mut by_id: HashMap<String, Vec<ShownFinding<'a>>> = HashMap::new();
        for post in posts {
            if is_ci_comment(&post.body) {
                for finding in findings_in(&post.body) {
                    if let Some(id) = footer::citations(finding.text).into_iter().next() {
                        by_id.entry(id).or_default().push(finding);
                    }
                }
            }
            // A footer does not say which of its ids is which of the findings above it.
            for id in footer::read(&post.body).unwrap_or_default() {
                by_id.entry(id).or_default().extend(findings_in(&post.body));
            }
        }
        Self(by_id)
    }

    pub fn has(&self, fingerprint: &str) -> bool {
        self.0.get(fingerprint).is_some_and(|shown| !shown.is_empty())
    }

    pub fn has_the_title_of(&self, finding: &Finding) -> bool {
        let mut shown = self.0.get(&finding.fingerprint).into_iter().flatten();
        let title = markdown::inline(&finding.claim.title);
        shown.any(|shown| wording::without_kind(shown.title()).starts_with(&title))
    }

    /// Whether all that is shown under the finding's id is milder than it, or another defect.
    pub fn has_another_under_the_id_of(&self, finding: &Finding) -> bool {
        let mut shown = self.0.get(&finding.fingerprint).into_iter().flatten();
        self.has(&finding.fingerprint) && !shown.any(|shown| shown.covers(finding))
    }

    /// Whether the finding is a P0 or a P1 that GitHub shows only as a P3.
    pub fn plays_down(&self, finding: &Finding) -> bool {
        let mut shown = self.0.get(&finding.fingerprint).into_iter().flatten();
        finding.claim.priority <= Priority::P1
            && self.has_another_under_the_id_of(finding)
            && shown.any(|shown| shown.priority == Priority::P3 && shown.is_about(finding))
    }
}

impl ShownFinding<'_> {
    fn title(&self) -> &str {
        let headline = self.text.lines().next().unwrap_or_default();
        headline.split(" · ").next().unwrap_or_default()
    }

    fn covers(&self, finding: &Finding) -> bool {
        self.priority <= finding.claim.priority && self.is_about(finding)
    }

    fn is_about(&self, Finding { claim, .. }: &Finding) -> bool {
        let title = self.title();
        wording::without_kind(title).starts_with(&claim.title)
            || WordStems::of(title).says_the_same(&WordStems::of(&claim.title))
            || WordStems::of(self.text).says_the_same(&claim.words())
    }
}

/// Whether the thread began as my draft of this finding. Such a comment cites no id, so it is known
/// by its place and its words.
pub fn is_adopted_in(thread: &Thread, finding: &Finding) -> bool {
    let claim = &finding.claim;
    thread.root.mine
        && thread.path == claim.path()
        && [thread.line, thread.original_line].contains(&claim.lines().map(|(_, last)| last))
        && footer::read(&thread.root.body).is_none()
        && findings_in(&thread.root.body).iter().any(|shown| shown.covers(finding))
}

fn findings_in(body: &str) -> Vec<ShownFinding<'_>> {
    let headlines: Vec<_> =
        HEADLINE.iter().flat_map(|pattern| pattern.captures_iter(body)).collect();
    let starts = headlines.iter().map(|headline| headline.get_match().start());
    let ends = starts.skip(1).chain([body.len()]);
    let findings = headlines.iter().zip(ends).filter_map(|(headline, end)| {
        let priority = Priority::parse_word(&headline[1]).ok()?;
        Some(ShownFinding { priority, text: &body[headline.get_match().end()..end] })
    });
    findings.collect()
}
