//! The run's model conversations: a few at a time, each with a stream, a deadline and a record of
//! its usage.

use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::deep_review::types::usage::{CallTranscript, PhaseTotals, ReviewUsage, UsageTotals};
use crate::error::Result;
use crate::model::{
    Answer, CallSpec, Failure, Model, ModelUsage, ProgressState, ProgressStep, Prompt, Stage,
    TokenAllowance,
};
use crate::text;

const MAX_QUOTED_ANSWER_BYTES: usize = 60_000;

/// Runs the model conversations of one review, and keeps their transcripts and usage.
pub struct ModelPool<'a> {
    model: &'a Model,
    slots: Semaphore,
    began: Instant,
    budget: usize,
    transcripts: Mutex<Vec<(ReviewPhase, CallTranscript)>>,
    phases: Mutex<Vec<PhaseUsage>>,
}

/// One step of a deep review, by which its cost is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewPhase {
    Context,
    Reviewers,
    Peers,
    Lead,
    Verification,
    Axes,
    Rebuttals,
}

/// A request for one conversation with a model.
pub struct CallRequest {
    pub phase: ReviewPhase,
    /// The role, as the config names it.
    pub role: &'static str,
    pub name: String,
    pub prompt: Prompt,
    pub max_tokens: usize,
}

/// A type that a model's answer is parsed into.
pub trait ParsedAnswer: Sized {
    /// Whether an answer that is unreadable or has faults gets one more turn.
    const IS_REPAIRED: bool = false;

    fn read(answer: &Answer) -> Result<Self, Failure>;

    fn faults(&self) -> Vec<String> {
        Vec::new()
    }

    /// Combines this repaired answer with the first answer's text and what could be read of it.
    fn after_repair(self, _first_text: &str, _first: Option<Self>) -> Self {
        self
    }

    /// The last line of the conversation's stream.
    fn in_brief(&self) -> String;
}

/// The result of one conversation. Both fields are set if a first answer could be read in part and
/// its repair could not.
pub struct CallResult<T> {
    pub reply: Option<T>,
    pub failure: Option<Failure>,
}

struct PhaseUsage {
    phase: ReviewPhase,
    usage: ModelUsage,
    began: Instant,
    ended: Instant,
}

impl<'a> ModelPool<'a> {
    /// `began` is when the run began to gather its context.
    pub fn new(model: &'a Model, concurrency: usize, budget: usize, began: Instant) -> Self {
        Self {
            model,
            slots: Semaphore::new(concurrency),
            began,
            budget,
            transcripts: Mutex::default(),
            phases: Mutex::default(),
        }
    }

    pub fn has_tools(&self) -> bool {
        self.model.has_tools()
    }

    pub fn announce(&self, message: impl Into<String>) {
        self.model.stream().report_message(message);
    }

    /// When a phase must end, so that one that hangs does not take the rest with it.
    pub fn deadline(&self, phase: ReviewPhase) -> Instant {
        let share = if phase <= ReviewPhase::Reviewers { 0.65 } else { 0.95 };
        self.began + self.model.deadline().saturating_duration_since(self.began).mul_f64(share)
    }

    pub async fn ask<T: ParsedAnswer>(
        &self,
        CallRequest { phase, role, name, prompt, max_tokens }: CallRequest,
    ) -> CallResult<T> {
        let deadline = self.deadline(phase);
        let allowance = TokenAllowance { tokens_a_call: max_tokens, tokens_a_run: self.budget };
        let role_name = match phase {
            ReviewPhase::Reviewers => format!("reviewer:{role}"),
            ReviewPhase::Peers => format!("peer:{role}"),
            _ => role.to_owned(),
        };
        let spec = CallSpec {
            role,
            role_name,
            name: name.clone(),
            has_tools: phase != ReviewPhase::Lead,
            deadline,
            allowance,
        };
        let model = self.model.for_call(spec);
        let began = Instant::now();
        if self.slots.available_permits() == 0 {
            model
                .stream()
                .report_step(ProgressStep::new("Waiting for a free slot", ProgressState::Waiting));
        }
        let conversation = async {
            let _slot = self.slots.acquire().await;
            converse::<T>(&model, prompt).await
        };
        let result = tokio::time::timeout_at(deadline, conversation)
            .await
            .unwrap_or_else(|_| Err(out_of_time()).into());
        let (state, message) = match (&result.failure, &result.reply) {
            (Some(failure), _) => (ProgressState::Failed, failure.message.clone()),
            (None, reply) => {
                (ProgressState::Done, reply.as_ref().map(T::in_brief).unwrap_or_default())
            }
        };
        model.stream().report_step(ProgressStep::new(message, state));
        self.transcripts
            .lock()
            .push((phase, CallTranscript { name, state, steps: model.stream().steps() }));
        self.record_usage(phase, model.own_usage(), began);
        result
    }

    /// Runs work in the sandbox until the deadline for verification. An error is a clause that says
    /// what went wrong.
    pub async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let late = |_| Err("the review ran out of time".into());
        tokio::time::timeout_at(self.deadline(ReviewPhase::Verification), work)
            .await
            .unwrap_or_else(late)
    }

    /// Records work that started at `began` and has just ended.
    pub fn record_usage(&self, phase: ReviewPhase, usage: ModelUsage, began: Instant) {
        self.phases.lock().push(PhaseUsage { phase, usage, began, ended: Instant::now() });
    }

    /// Every conversation so far, by phase and then by name.
    pub fn transcripts(&self) -> Vec<CallTranscript> {
        let mut transcripts = self.transcripts.lock().clone();
        transcripts.sort_by_cached_key(|(phase, transcript)| (*phase, transcript.name.clone()));
        transcripts.into_iter().map(|(_, transcript)| transcript).collect()
    }

    pub fn usage(&self) -> ReviewUsage {
        let mut records = self.phases.lock();
        records.sort_by_key(|record| record.phase);
        let of_phase = |records: &[PhaseUsage]| {
            let began = records.iter().map(|record| record.began).min()?;
            let ended = records.iter().map(|record| record.ended).max()?;
            Some(PhaseTotals {
                phase: records[0].phase.to_string(),
                spent: totals_of(records, ended - began),
            })
        };
        ReviewUsage {
            total: totals_of(&records, self.began.elapsed()),
            phases: records.chunk_by(|a, b| a.phase == b.phase).filter_map(of_phase).collect(),
        }
    }
}

async fn converse<T: ParsedAnswer>(model: &Model, mut prompt: Prompt) -> CallResult<T> {
    let answer = model.converse(&mut prompt).await;
    let first = answer.as_ref().map_err(Clone::clone).and_then(T::read);
    let faults = match &first {
        Ok(reply) => reply.faults(),
        // An empty list after a refusal would pass for a review.
        Err(failure) if failure.is_refusal => Vec::new(),
        Err(failure)
            if matches!(failure.stage, Stage::Parse | Stage::Decode | Stage::EmptyResponse) =>
        {
            vec!["It is not one whole JSON object in the form that was asked for.".into()]
        }
        Err(_) => Vec::new(),
    };
    if faults.is_empty() || !T::IS_REPAIRED {
        return first.into();
    }
    model.stream().report_message("Asking it to repair its answer");
    let first_text = answer
        .map_or_else(|failure| failure.raw.unwrap_or_default(), |answer| answer.text_or_thinking());
    prompt.add_answer(text::first_bytes(&first_text, MAX_QUOTED_ANSWER_BYTES));
    prompt.quote("what is wrong with it", &text::excerpt(&faults.join("; "), 4000));
    prompt.remark(include_str!("prompts/repair.md"));
    match model.ask_once(&mut prompt).await.and_then(|answer| T::read(&answer)) {
        Ok(repaired) => Ok(repaired.after_repair(&first_text, first.ok())).into(),
        Err(failure) => CallResult { reply: first.ok(), failure: Some(failure) },
    }
}

fn out_of_time() -> Failure {
    Failure::new(
        Stage::Timeout,
        "It did not answer in its share of the time; run it again, or raise TimeoutSeconds.",
    )
}

impl<T> From<Result<T, Failure>> for CallResult<T> {
    fn from(outcome: Result<T, Failure>) -> Self {
        Self { failure: outcome.as_ref().err().cloned(), reply: outcome.ok() }
    }
}

fn totals_of(records: &[PhaseUsage], time: Duration) -> UsageTotals {
    let mut spent = UsageTotals {
        seconds: (time.as_secs_f64() * 100.0).round() / 100.0,
        ..UsageTotals::default()
    };
    for PhaseUsage { usage, .. } in records {
        spent.add(&UsageTotals::of(usage));
    }
    spent
}
