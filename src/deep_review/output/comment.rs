//! Findings as comments on GitHub. A model's text cannot mention anyone, embed anything or leave
//! its code block there, and a secret that it quotes is masked.

use serde_json::Value;

use crate::config::review::FindingCategory;
use crate::deep_review::types::finding::{Finding, FindingClaim, OtherPlace};
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::wording;
use crate::diff::{Anchor, Diff, LineRef, LineSpan};
use crate::env::Environment;
use crate::pull::footer;
use crate::text::{markdown, secrets};
use crate::verify::VerificationStatus;

const NEAR_LINES: u32 = 5;
const SUGGESTION_LINES: usize = 10;
const MERGED_SUGGESTION_LINES: usize = 15;

/// The most findings in one comment, so that it outgrows neither GitHub's limit nor a reader's
/// patience.
const MERGED_AT_MOST: usize = 5;

const OTHER_PLACES: usize = 4;

/// One or more findings on one range.
pub struct InlineComment {
    pub anchor: Anchor,
    pub findings: Vec<Finding>,
    /// The range's lines as they are.
    code: String,
}

/// Hides secrets in all that a review says. One finding may repeat what another quotes.
pub struct SecretMasker<'a> {
    known: Vec<String>,
    /// The environment, which knows the user's own credentials.
    env: &'a Environment,
}

impl<'a> SecretMasker<'a> {
    pub fn new(findings: &[Finding], env: &'a Environment) -> Self {
        let quoted = |finding: &Finding| {
            let code = format!("{}\n{}", finding.claim.evidence, finding.trace.code);
            let literals = if finding.claim.category == FindingCategory::Secrets {
                secrets::literals(&code)
            } else {
                Vec::new()
            };
            [secrets::recognised(&code), literals].concat()
        };
        Self { known: findings.iter().flat_map(quoted).collect(), env }
    }

    pub fn text(&self, text: &str) -> String {
        secrets::mask(&self.env.mask_secrets(text), &self.known)
    }

    /// A copy of the review with every text masked, and without what is about the user's machine.
    pub fn review(&self, review: &ReviewResult) -> ReviewResult {
        fn visit(value: &mut Value, masker: &SecretMasker<'_>) {
            match value {
                Value::String(text) => *text = masker.text(text),
                Value::Array(items) => items.iter_mut().for_each(|item| visit(item, masker)),
                Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, masker)),
                _ => {}
            }
        }
        let bare = ReviewResult {
            streams: Vec::new(),
            notes: Vec::new(),
            model: Value::Null,
            ..review.clone()
        };
        let mut value = serde_json::json!(bare);
        visit(&mut value, self);
        // A secret that is spelled like one of our own keywords makes the masked review unreadable.
        // Its findings are then dropped.
        serde_json::from_value(value).unwrap_or_else(|_| {
            let mut emptied =
                ReviewResult { findings: Vec::new(), overview: Default::default(), ..bare };
            emptied.shed_findings();
            emptied
        })
    }

    /// A copy of the finding with its texts masked. Call this before any escaping, which would hide
    /// a secret from the search for it.
    pub fn finding(&self, finding: &Finding) -> Finding {
        let mut masked = finding.clone();
        let FindingClaim { title, body, reasoning, evidence, fix, .. } = &mut masked.claim;
        let of_fix = fix
            .iter_mut()
            .flat_map(|fix| [&mut fix.replacement, &mut fix.diff, &mut fix.prompt])
            .flatten();
        for text in [
            title,
            body,
            reasoning,
            evidence,
            &mut masked.trace.code,
            &mut masked.verification.detail,
        ]
        .into_iter()
        .chain(of_fix)
        .chain(masked.also_at.iter_mut().flat_map(|other| [&mut other.title, &mut other.body]))
        {
            *text = self.text(text);
        }
        masked
    }
}

/// Puts findings that are close in place and in priority into one comment. Each must be on lines of
/// `diff`.
pub fn group(mut findings: Vec<Finding>, diff: &Diff) -> Vec<InlineComment> {
    findings.sort_by(|a, b| (&a.claim.path, a.claim.line).cmp(&(&b.claim.path, b.claim.line)));
    let mut comments: Vec<InlineComment> = Vec::new();
    for finding in findings {
        let joined = comments
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, comment)| Some((at, comment.joined_by(&finding, diff)?)));
        match joined {
            Some((at, comment)) => comments[at] = comment,
            None => comments.extend(InlineComment::over(vec![finding], diff)),
        }
    }
    comments
}

impl InlineComment {
    /// One comment that spans all of `findings`, if there can be one.
    pub fn over(findings: Vec<Finding>, diff: &Diff) -> Option<Self> {
        let claims = || findings.iter().map(|finding| &finding.claim);
        let first = claims().filter_map(|claim| claim.line).min()?;
        let last = claims().filter_map(|claim| claim.end_line).max()?;
        let claim = claims().next()?;
        let point = |line| LineRef { side: claim.side, line };
        let anchor = diff
            .anchor(claim.path(), Some(LineSpan { start: Some(point(first)), end: point(last) }))
            .ok()?;
        Some(Self { code: diff.text(&anchor), anchor, findings })
    }

    fn joined_by(&self, finding: &Finding, diff: &Diff) -> Option<Self> {
        let claims = || self.findings.iter().map(|member| &member.claim);
        let belongs = self.findings.len() < MERGED_AT_MOST
            && claims().any(|member| {
                member.lines_apart(&finding.claim).is_some_and(|apart| apart <= NEAR_LINES)
            })
            && claims().all(|member| member.priority.distance(finding.claim.priority) <= 1);
        if !belongs {
            return None;
        }
        Self::over([&self.findings[..], std::slice::from_ref(finding)].concat(), diff)
    }

    pub fn body(&self) -> String {
        format!(
            "{}\n\n{}",
            self.words(),
            footer::write(self.findings.iter().map(|finding| finding.fingerprint.as_str()))
        )
    }

    /// The comment's text without the footer, as for a draft of the user's own.
    pub fn words(&self) -> String {
        let suggestion = self.suggestion();
        let part = |(number, finding): (usize, &Finding)| {
            let claim = &finding.claim;
            let heading = match claim.line {
                Some(line) if self.findings.len() > 1 => format!(
                    "**{number}. {}** {} (line {line})",
                    claim.priority,
                    markdown::inline(&wording::title_with_kind(claim))
                ),
                _ => format!(
                    "**{}** {}",
                    claim.priority,
                    markdown::inline(&wording::title_with_kind(claim))
                ),
            };
            let is_suggested = suggestion.is_some() && claim.replacement().is_some();
            paragraphs([
                heading,
                wording::reason(claim).join("\n"),
                if is_suggested { String::new() } else { wording::fix(finding).join("\n") },
                verification(finding),
                other_places(finding),
            ])
        };
        let suggested =
            suggestion.as_deref().map(|code| markdown::block("suggestion", code).join("\n"));
        markdown::without_mentions(&paragraphs(
            (1..).zip(&self.findings).map(part).chain(suggested),
        ))
    }

    /// The whole range with every exact replacement made, if one click can safely apply that.
    fn suggestion(&self) -> Option<String> {
        let mut lines: Vec<&str> = self.code.lines().collect();
        let first = self.anchor.span()?.first().line;
        let edits: Vec<((u32, u32), &str)> = self
            .findings
            .iter()
            .filter_map(|finding| finding.claim.lines().zip(finding.claim.replacement()))
            .collect();
        if edits.is_empty() || edits.windows(2).any(|pair| pair[0].0.1 >= pair[1].0.0) {
            return None;
        }
        for ((from, to), replacement) in edits.into_iter().rev() {
            lines.splice((from - first) as usize..=(to - first) as usize, replacement.lines());
        }
        let code = lines.join("\n");
        let limit =
            if self.findings.len() > 1 { MERGED_SUGGESTION_LINES } else { SUGGESTION_LINES };
        // What had to be masked or spelled out would be committed that way.
        let hides_a_secret = self.findings.len() > 1
            && self.findings.iter().any(|finding| finding.trace.code.contains(secrets::MASK));
        let is_verbatim = !hides_a_secret
            && !code.contains(secrets::MASK)
            && secrets::recognised(&code).is_empty()
            && crate::text::printable(&code) == code;
        (lines.len() <= limit && is_verbatim).then_some(code)
    }
}

/// A finding with its place named, for where it cannot stand beside its code.
pub fn in_full(finding: &Finding) -> String {
    let parts = [
        wording::headline(&finding.claim),
        wording::reason(&finding.claim).join("\n"),
        wording::fix(finding).join("\n"),
        verification(finding),
        other_places(finding),
    ];
    markdown::without_mentions(&paragraphs(parts))
}

/// The other places with the finding's cause that its comment names.
pub fn published_places(finding: &Finding) -> impl Iterator<Item = &OtherPlace> {
    finding.also_at.iter().filter(|other| other.is_publishable).take(OTHER_PLACES)
}

fn other_places(finding: &Finding) -> String {
    paragraphs(published_places(finding).map(|other| wording::other_place(other).join("\n")))
}

/// The line about the trial of the finding's fix. It leaves out why a fix was not tried, which is
/// about the user's machine.
fn verification(finding: &Finding) -> String {
    let may_be_shown = finding.verification.status != VerificationStatus::NotVerified
        || finding.verification.reproduced.is_some();
    let line = wording::verification(finding)
        .map(|detail| if may_be_shown { detail } else { "The fix is not verified." });
    line.map(|line| format!("<sub>{}</sub>", markdown::inline(line))).unwrap_or_default()
}

/// Joins the parts that are not empty with blank lines.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
