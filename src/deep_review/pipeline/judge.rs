//! A model rules on the author's rebuttals, with the source before it.

use futures_util::future::join_all;

use super::chunk::CONTEXT_BYTES;
use super::context::ReviewContext;
use super::model_pool::{CallRequest, ModelPool, ParsedAnswer, ReviewPhase};
use super::peers;
use super::plan::REVIEWER_TOKENS;
use crate::deep_review::code::listing;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::review::RebuttalRuling;
use crate::model::{Answer, Failure, Prompt, schema};
use crate::pull::Comment;
use crate::text;

const RULINGS_A_RUN: usize = 10;
const MAX_REPLY_CHARS: usize = 4000;

struct JudgeAnswer {
    accepted: bool,
    reason: String,
}

/// Asks for a ruling on each rebuttal. A judge that fails gives none, so the finding stands and the
/// next run asks again.
pub async fn rule(
    pool: &ModelPool<'_>,
    context: &ReviewContext<'_>,
    rebuttals: Vec<(&Finding, &Comment)>,
) -> Vec<RebuttalRuling> {
    let ask = |(number, (finding, reply)): (usize, (&Finding, &Comment))| {
        let fingerprint = finding.fingerprint.clone();
        let digest = RebuttalRuling::digest_of(reply);
        let prompt = prompt(context, finding, reply);
        async move {
            let answer = match prompt {
                Some(prompt) => {
                    let name = format!("judge (reply {number})");
                    let request = CallRequest {
                        phase: ReviewPhase::Rebuttals,
                        role: "judge",
                        name,
                        prompt,
                        max_tokens: REVIEWER_TOKENS,
                    };
                    pool.ask::<JudgeAnswer>(request).await.reply?
                }
                None => JudgeAnswer {
                    accepted: false,
                    reason: "The source could not be shown to a model.".into(),
                },
            };
            Some(RebuttalRuling {
                fingerprint,
                reply: digest,
                accepted: answer.accepted,
                reason: answer.reason,
            })
        }
    };
    let calls: Vec<_> = (1..=RULINGS_A_RUN).zip(rebuttals).map(ask).collect();
    join_all(calls).await.into_iter().flatten().collect()
}

/// The judge's prompt. `None` if the source cannot be shown, since what the reply says of the
/// source cannot be trusted.
fn prompt(context: &ReviewContext<'_>, finding: &Finding, reply: &Comment) -> Option<Prompt> {
    let path = finding.claim.path();
    let file = listing::fill(
        context.head.text(path).map(|source| listing::whole(path, source)),
        CONTEXT_BYTES,
    )
    .pop()?;
    let mut prompt = Prompt::new(include_str!("prompts/judge.md"));
    let ruling = schema::object([
        ("id", schema::integer()),
        ("accepted", schema::flag()),
        ("reason", schema::text()),
    ]);
    prompt.expect_json(schema::object([("rulings", schema::list(ruling))]));
    prompt.quote("file", &file);
    prompt.quote("finding", &peers::numbered(&[finding]));
    prompt.quote("reply", text::first_chars(&reply.body, MAX_REPLY_CHARS));
    Some(prompt)
}

impl ParsedAnswer for JudgeAnswer {
    fn read(answer: &Answer) -> Result<Self, Failure> {
        let rulings = answer.list("rulings")?;
        let first = rulings.first().ok_or_else(|| answer.unreadable("ruling"))?;
        let reason = text::excerpt(first["reason"].as_str().unwrap_or_default(), 300);
        Ok(Self { accepted: rulings.iter().all(|ruling| ruling["accepted"] == true), reason })
    }

    fn in_brief(&self) -> String {
        if self.accepted { "Accepted the reply" } else { "Did not accept the reply" }.into()
    }
}
