//! The entry that every run leaves in `llm_calls.log`.

use std::fmt::Display;
use std::time::Instant;

use jiff::Timestamp;

use super::{RunRequest, RunTrigger};
use crate::blocking::blocking;
use crate::config::FeatureSettings;
use crate::env::Environment;
use crate::features::{Report, ReportCompleteness};
use crate::home::HomeFolder;
use crate::model::{Failure, Model, TokenCounts};
use crate::pull::{Pull, PullVersion, Target};
use crate::text;

const MAX_RAW_CHARS: usize = 20_000;

pub struct RunLogEntry {
    text: String,
    began: Instant,
    provider: String,
}

impl RunLogEntry {
    /// Begins an entry. `trigger` says in a few words why the model is asked.
    pub fn new(target: &Target, settings: &FeatureSettings, trigger: &str) -> Self {
        let provider = settings.provider_name.clone();
        let mut entry =
            Self { text: "=== AI Feature Run ===\n".into(), began: Instant::now(), provider };
        entry.field("Time", format!("{:.0}", Timestamp::now()));
        entry.field("PR", target);
        entry.field("Trigger", trigger);
        entry.field("Feature", settings.id);
        entry.field("Mode", settings.mode.name());
        entry
    }

    pub(super) fn of_run(job: &RunRequest) -> Self {
        let trigger = match job.trigger {
            RunTrigger::Asked => "asked for",
            RunTrigger::Forced => "asked for, forced",
            RunTrigger::Continued => "asked for, to add to the stored result",
            RunTrigger::Applied => "applied, on opening",
            RunTrigger::Opened => "automatic, on opening",
            RunTrigger::Synced(_) => "automatic, after a sync",
        };
        Self::new(&job.target, &job.settings, trigger)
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

    /// Completes the entry and appends it to the log.
    pub async fn finish(
        mut self,
        model: &Model,
        result: &Result<Report, Failure>,
        home: &HomeFolder,
        env: &Environment,
    ) {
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
        let home = home.clone();
        let text = env.mask_secrets(&self.text) + "\n";
        if let Ok(Err(error)) =
            blocking(move || home.append_to_log(&home.call_log(), text.as_bytes())).await
        {
            tracing::error!("{error}");
        }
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
        let shown =
            text::printable(text::first_chars(raw, MAX_RAW_CHARS)).replace("=== AI", "= = AI");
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
