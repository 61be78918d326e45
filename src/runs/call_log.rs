//! The entry that every run leaves in `llm_calls.log`.

use std::fmt::Display;
use std::time::Instant;

use jiff::Timestamp;

use super::{RunRequest, RunTrigger};
use crate::features::{Report, ReportCompleteness};
use crate::model::{Failure, Model, TokenCounts};
use crate::pull::{Pull, PullVersion};
use crate::text;

const MAX_RAW_CHARS: usize = 20_000;

pub struct RunLogEntry {
    text: String,
    began: Instant,
    provider: String,
}

impl RunLogEntry {
    pub fn new(job: &RunRequest) -> Self {
        let provider = job.settings.provider_name.clone();
        let mut entry =
            Self { text: "=== AI Feature Run ===\n".into(), began: Instant::now(), provider };
        entry.field("Time", format!("{:.0}", Timestamp::now()));
        entry.field("PR", &job.target);
        entry.field(
            "Trigger",
            match job.trigger {
                RunTrigger::Asked => "asked for",
                RunTrigger::Forced => "asked for, forced",
                RunTrigger::Continued => "asked for, to add to the stored result",
                RunTrigger::Applied => "applied, on opening",
                RunTrigger::Opened => "automatic, on opening",
                RunTrigger::Synced(_) => "automatic, after a sync",
            },
        );
        entry.field("Feature", job.feature.id());
        entry.field("Mode", job.settings.mode.name());
        entry
    }

    pub fn note_inputs(&mut self, pull: &Pull, key: &PullVersion) {
        let counts = [
            text::count(pull.diff.files.len(), "file"),
            text::count(pull.discussion.threads.known().len(), "thread"),
            text::count(pull.discussion.conversation.known().len(), "comment"),
            text::count(pull.discussion.reviews.known().len(), "review"),
        ];
        self.field(
            "Inputs",
            format!("head {:.12}, digest {:.12}, {}", key.head_sha, key.digest, counts.join(", ")),
        );
    }

    pub fn finish(mut self, model: &Model, result: &Result<Report, Failure>) -> String {
        self.field("Provider", self.provider.clone());
        self.field(
            "Model",
            model.name().unwrap_or_else(|failure| format!("none: {}", failure.message)),
        );
        let usage = model.usage();
        self.field("Calls", usage.calls);
        if usage.calls > 0 {
            self.field(
                "Usage",
                format!(
                    "{} prompt bytes, {}{}",
                    usage.prompt_bytes,
                    text::count(usage.tool_calls, "tool call"),
                    format_token_counts(usage.tokens)
                ),
            );
        }
        self.field("Duration", format!("{:.1} s", self.began.elapsed().as_secs_f64()));
        match result {
            Ok(report) => self.report(report),
            Err(failure) => self.failure("FAILURE", failure),
        }
        self.text + "\n"
    }

    fn report(&mut self, report: &Report) {
        match &report.outcome {
            ReportCompleteness::Whole => self.field("Outcome", "SUCCESS"),
            ReportCompleteness::Partial(failure) => self.failure("PARTIAL", failure),
            ReportCompleteness::Insufficient(missing) => {
                self.field("Outcome", format!("INSUFFICIENT-INPUT: missing {}", missing.join("; ")))
            }
        }
        if !report.log_line.is_empty() {
            self.field("Result", &report.log_line);
        }
    }

    fn failure(&mut self, outcome: &str, failure: &Failure) {
        self.field("Outcome", format!("{outcome} at {}: {}", failure.stage, failure.message));
        let Some(raw) = failure.raw.as_deref().filter(|raw| !raw.is_empty()) else { return };
        self.field("Answer", format!("{} bytes", raw.len()));
        // Each line is marked and our heading is broken up, so that an answer cannot pass for an
        // entry.
        let shown = text::printable(text::clip(raw, MAX_RAW_CHARS).unwrap_or(raw))
            .replace("=== AI", "= = AI");
        self.text.extend(shown.lines().flat_map(|line| ["  | ", line, "\n"]));
    }

    fn field(&mut self, name: &str, value: impl Display) {
        self.text += &format!("{name}: {}\n", text::one_line(&value.to_string()));
    }
}

/// The tokens and the cost that are known, each after a comma.
fn format_token_counts(tokens: TokenCounts) -> String {
    let counts = [(tokens.input, "input"), (tokens.cached, "cached"), (tokens.output, "output")];
    let counts =
        counts.into_iter().filter_map(|(count, kind)| Some(format!(", {} {kind} tokens", count?)));
    counts.chain(tokens.cost.map(|cost| format!(", ${cost}"))).collect()
}
