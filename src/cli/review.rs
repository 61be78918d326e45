//! `crs review`.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::{ProviderArguments, print, print_json, run, warn};
use crate::app::App;
use crate::config::CliOverrides;
use crate::config::review::{FEATURE, ReviewLevel, ReviewVerdict};
use crate::deep_review::output::report::verdict_in;
use crate::deep_review::service::publish::{PublishOptions, PublishReply, PublishState};
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::runs::RunStatus;
use crate::text;
use crate::text::Keyword;

const MAX_CONTEXT_BYTES: usize = 20_000;
const FAIL_ON_REACHED: u8 = 3;

#[derive(Debug, Args)]
pub struct ReviewArguments {
    /// owner/repo#12, a pull request's URL, main..topic, or :work
    target: String,
    /// How to print it; --json is --format json
    #[arg(long, value_enum, default_value_t = OutputFormat::Markdown)]
    format: OutputFormat,
    #[command(flatten)]
    options: ReviewOptions,
}

/// What `review` and `ci` share.
#[derive(Debug, Args)]
pub struct ReviewOptions {
    /// light, balanced or thorough, in place of the config's
    #[arg(long, value_parser = ReviewLevel::parse_word)]
    level: Option<ReviewLevel>,
    /// Review all of it again, even if the stored review is up to date
    #[arg(long)]
    pub force: bool,
    /// Send the confirmed findings to GitHub as one review; on a terminal it asks first
    #[arg(long)]
    pub publish: bool,
    /// With --publish: send the unconfirmed findings too
    #[arg(long, requires = "publish")]
    include_unconfirmed: bool,
    /// With --publish: approve, if the verdict is ship and there are no findings
    #[arg(long, requires = "publish")]
    approve: bool,
    /// Exit with 3 if the verdict is this or worse
    #[arg(long, value_parser = ["hold", "block"])]
    fail_on: Option<String>,
    /// A ticket or a log for the reviewers; the first 20,000 bytes of all together are used
    #[arg(long, value_name = "FILE")]
    context_file: Vec<PathBuf>,
    #[command(flatten)]
    provider: ProviderArguments,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum OutputFormat {
    Markdown,
    Json,
    Sarif,
}

pub async fn run(
    app: &Arc<App>,
    ReviewArguments { target, format, options }: &ReviewArguments,
    env: &Environment,
    json: bool,
) -> Result<ExitCode> {
    let target = app.repositories.resolve_target(target, None).await?;
    let overrides = options.overrides(env)?;
    if options.publish && target.is_local() {
        return Err(Error::usage(
            "A local range cannot be published",
            "leave out --publish, or name its pull request",
        ));
    }
    let output = run::to_the_end(app, &target, FEATURE, &overrides, options.force).await?;
    match if json { OutputFormat::Json } else { *format } {
        OutputFormat::Json => print_json(&output),
        OutputFormat::Sarif if output.status == RunStatus::Success => {
            print_json(&app.deep_reviews.review_as_sarif(&target, &overrides).await?)
        }
        OutputFormat::Markdown if output.status != RunStatus::Error => {
            print(&output.body.body_content)
        }
        OutputFormat::Sarif if output.status != RunStatus::Error => {
            warn(&text::one_line(&output.body.body_content))
        }
        OutputFormat::Sarif | OutputFormat::Markdown => {}
    }
    if output.status != RunStatus::Success {
        return Ok(ExitCode::FAILURE);
    }
    if options.publish && !publish(app, &target, &overrides, options).await? {
        return Ok(ExitCode::FAILURE);
    }
    Ok(options.exit_code(verdict_in(&output.report)))
}

/// Publishes the review, after asking if there is a terminal. Returns false if GitHub should have
/// it and does not.
async fn publish(
    app: &Arc<App>,
    target: &Target,
    overrides: &CliOverrides,
    options: &ReviewOptions,
) -> Result<bool> {
    let mut publish_options = options.publishing();
    if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        let preview = app
            .deep_reviews
            .publish(
                target,
                overrides,
                PublishOptions { dry_run: Some(true), ..options.publishing() },
            )
            .await?;
        if preview.state == PublishState::Preview && !ask_to_confirm(&preview) {
            warn("Nothing was published.");
            return Ok(true);
        }
        publish_options.preview = Some(preview.preview);
    }
    let published = app.deep_reviews.publish(target, overrides, publish_options).await?;
    Ok(report_publication(&published))
}

/// Says on stderr what became of the publication. Returns whether GitHub has it.
pub fn report_publication(published: &PublishReply) -> bool {
    match published.state {
        PublishState::Queued => warn(&format!(
            "The review waits in the outbox. {} Run this again to send it.",
            published.message
        )),
        PublishState::Unchanged => warn(&format!("{} {}", published.message, published.url)),
        PublishState::Sent | PublishState::Preview => {
            published
                .warnings
                .iter()
                .chain([&published.message])
                .filter(|message| !message.is_empty())
                .for_each(|message| warn(message));
            warn(&format!("Published {}", published.url));
        }
    }
    published.okay
}

/// Shows the preview on stderr, and asks the user whether to send it.
fn ask_to_confirm(preview: &PublishReply) -> bool {
    let comments = preview
        .comments
        .iter()
        .map(|comment| format!("\n── {}:{} ──\n{}\n", comment.path, comment.line, comment.body));
    let warnings = preview.warnings.iter().map(|warning| format!("{warning}\n"));
    let event = serde_json::json!(preview.event);
    let shown = format!(
        "\n── The review, as {} ──\n{}\n{}\n{}Send this under your name? [y/N] ",
        event.as_str().unwrap_or_default(),
        preview.body,
        comments.collect::<String>(),
        warnings.collect::<String>()
    );
    std::io::stderr().write_all(text::printable(&shown).as_bytes()).ok();
    std::io::stdin()
        .lines()
        .next()
        .and_then(std::result::Result::ok)
        .is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

impl ReviewOptions {
    pub fn overrides(&self, env: &Environment) -> Result<CliOverrides> {
        let mut context = Vec::new();
        for path in self.context_file.iter().map(|path| env.resolve(path)) {
            let read = std::fs::File::open(&path)
                .and_then(|file| file.take(MAX_CONTEXT_BYTES as u64 + 1).read_to_end(&mut context));
            read.map_err(|why| {
                Error::usage(
                    format!("Cannot read {} ({why})", path.display()),
                    "check the path after --context-file",
                )
            })?;
            context.push(b'\n');
        }
        if context.len() > MAX_CONTEXT_BYTES + 1 {
            warn("Only the first 20,000 bytes of --context-file are used.");
            context.truncate(MAX_CONTEXT_BYTES);
        }
        let context =
            (!context.is_empty()).then(|| env.mask_secrets(&String::from_utf8_lossy(&context)));
        Ok(CliOverrides { level: self.level, context, ..self.provider.overrides() })
    }

    pub fn publishing(&self) -> PublishOptions {
        PublishOptions {
            include_unconfirmed: Some(self.include_unconfirmed),
            approve: Some(self.approve),
            ..PublishOptions::default()
        }
    }

    pub fn exit_code(&self, verdict: Option<ReviewVerdict>) -> ExitCode {
        let limit = self.fail_on.as_deref().and_then(|word| ReviewVerdict::parse_word(word).ok());
        let is_reached = limit.zip(verdict).is_some_and(|(limit, verdict)| verdict >= limit);
        if is_reached { ExitCode::from(FAIL_ON_REACHED) } else { ExitCode::SUCCESS }
    }
}
