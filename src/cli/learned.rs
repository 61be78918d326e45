//! `crs learned`.

use std::process::ExitCode;

use clap::Args;

use super::{print_and_succeed, print_json};
use crate::app::App;
use crate::deep_review::service::stored::learning::LearnedFeedback;
use crate::error::Result;
use crate::text;

const LOG_ROWS_SHOWN: usize = 20;

#[derive(Debug, Args)]
pub struct LearnedArguments {
    /// owner/repo, or the folder of a clone for what its local ranges have taught
    #[arg(default_value = ".")]
    repository: String,
    /// Forget the cluster or memory with this id, or everything with "all"
    #[arg(long, value_name = "ID")]
    forget: Option<String>,
}

pub async fn run(app: &App, arguments: &LearnedArguments, json: bool) -> Result<ExitCode> {
    let repository = app.stored_reviews.repository_named(&arguments.repository).await?;
    let (value, rendered) = match &arguments.forget {
        Some(id) => {
            let forgotten = app.stored_reviews.forget(repository, id.clone()).await?;
            (
                serde_json::json!({"forgotten": forgotten}),
                format!("Forgot {}.\n", text::count(forgotten, "comment")),
            )
        }
        None => {
            let learned = app.stored_reviews.learned(repository).await?;
            (serde_json::json!(learned), render(&learned))
        }
    };
    if json {
        print_json(&value);
        return Ok(ExitCode::SUCCESS);
    }
    Ok(print_and_succeed(&rendered))
}

fn render(learned: &LearnedFeedback) -> String {
    let clusters = learned.clusters.iter().map(|cluster| {
        format!(
            "  {}  acted on {} of {}  {}\n",
            cluster.id,
            cluster.acted_on,
            cluster.count,
            text::excerpt(&cluster.example, 70)
        )
    });
    let memories = learned.memories.iter().rev().map(|memory| {
        format!("  {}  {:<9}  {}\n", memory.id, memory.sign, text::excerpt(&memory.text, 75))
    });
    let log = learned.log.iter().take(LOG_ROWS_SHOWN).map(|row| {
        let published = if row.event.is_some() { ", published" } else { "" };
        format!(
            "  {}  {}  {:.7}  {}, {}{published}\n",
            row.at.strftime("%F %R"),
            row.target,
            row.head_sha,
            row.kind,
            row.verdict
        )
    });
    let parts: [(&str, String); 3] = [
        ("Kinds of comment", clusters.collect()),
        ("Comments and findings", memories.collect()),
        ("Last reviews", log.collect()),
    ];
    let shown: Vec<String> = parts
        .iter()
        .filter(|(_, rows)| !rows.is_empty())
        .map(|(title, rows)| format!("{title}\n{rows}"))
        .collect();
    if shown.is_empty() {
        format!("Nothing has been learned of {} yet.\n", learned.repository)
    } else {
        shown.join("\n")
    }
}
