//! The lead says what the pull request does. It sees only this round's findings and none of their
//! fates, so it inherits no decision, and it can neither add, drop nor regrade one.

use serde_json::{Value, json};

use super::context::ReviewContext;
use super::model_pool::{CallRequest, ModelPool, ParsedAnswer, ReviewPhase};
use super::plan::REVIEWER_TOKENS;
use super::{parsed_findings, prompt};
use crate::deep_review::code::listing;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::ReviewOverview;
use crate::model::{Answer, Failure, Prompt, schema};
use crate::text;

const DIFF_BYTES: usize = 120_000;

/// How many of the most severe findings the lead is shown.
const FINDINGS_SHOWN: usize = 100;
const STRENGTHS: usize = 3;

/// The lead's overview, and the duplicates that it sees.
#[derive(Default)]
pub struct LeadAnswer {
    pub overview: ReviewOverview,
    /// Pairs of positions of findings that the lead takes for the same.
    pub duplicates: Vec<(usize, usize)>,
}

pub async fn lead(
    pool: &ModelPool<'_>,
    context: &ReviewContext<'_>,
    findings: &[Finding],
) -> Result<LeadAnswer, Failure> {
    let shown: Vec<usize> =
        (0..findings.len()).filter(|at| findings[*at].counts()).take(FINDINGS_SHOWN).collect();
    let mut prompt = Prompt::new(include_str!("prompts/lead.md"));
    prompt.expect_json(schema::object([
        ("summary", schema::text()),
        ("walkthrough", schema::text()),
        ("strengths", schema::list(schema::text())),
        ("duplicates", schema::list(schema::list(schema::integer()))),
    ]));
    prompt::introduce(&mut prompt, context);
    prompt.quote("files", &prompt::file_list(context, None, None));
    prompt.quote(
        "diff",
        &listing::diff_within(context.groups(&context.readable).concat(), DIFF_BYTES),
    );
    let listed = (1..).zip(&shown).map(|(id, at)| in_brief(id, &findings[*at]));
    prompt.quote_if_any("findings", &listed.collect::<String>());
    let request = CallRequest {
        phase: ReviewPhase::Lead,
        role: "lead",
        name: "lead".into(),
        prompt,
        max_tokens: REVIEWER_TOKENS,
    };
    let result = pool.ask::<LeadAnswer>(request).await;
    if let Some(failure) = result.failure {
        return Err(failure);
    }
    let lead = result.reply.unwrap_or_default();
    let position = |number: usize| shown.get(number.checked_sub(1)?).copied();
    Ok(LeadAnswer {
        duplicates: lead
            .duplicates
            .iter()
            .filter_map(|(a, b)| position(*a).zip(position(*b)))
            .collect(),
        ..lead
    })
}

/// One line with enough of a finding to tell whether another has the same cause.
fn in_brief(id: usize, Finding { claim, .. }: &Finding) -> String {
    let body = text::excerpt(&claim.body, 400);
    format!(
        "{}\n",
        json!({"id": id, "path": claim.path, "line": claim.line, "title": claim.title, "body": body})
    )
}

impl ParsedAnswer for LeadAnswer {
    fn read(answer: &Answer) -> Result<Self, Failure> {
        let object = answer.object("summary")?;
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let strengths = list(&object["strengths"])
            .into_iter()
            .filter_map(|strength| Some(text::excerpt(strength.as_str()?, 300)));
        let pairs = |group: &Value| {
            let numbers: Vec<usize> = list(group)
                .iter()
                .filter_map(parsed_findings::number)
                .map(|number| number as usize)
                .collect();
            numbers.iter().skip(1).map(|other| (numbers[0], *other)).collect::<Vec<_>>()
        };
        let overview = ReviewOverview {
            summary: parsed_findings::prose(&object["summary"]),
            walkthrough: parsed_findings::prose(&object["walkthrough"]),
            strengths: strengths.filter(|strength| !strength.is_empty()).take(STRENGTHS).collect(),
        };
        Ok(Self {
            overview,
            duplicates: list(&object["duplicates"])
                .iter()
                .flat_map(pairs)
                .take(FINDINGS_SHOWN)
                .collect(),
        })
    }

    fn in_brief(&self) -> String {
        "Wrote the summary".into()
    }
}
