//! `crs ask`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::{ProviderArguments, print, print_json, show_progress, warn};
use crate::app::App;
use crate::chat::ChatQuestion;
use crate::error::{Error, Result};
use crate::runs::age_warning;
use crate::services::client::Client;
use crate::services::events::{Event, EventStream};
use crate::services::pulls::FetchPurpose;
use crate::text;

#[derive(Debug, Args)]
pub struct AskArguments {
    /// owner/repo#12, a pull request's URL, main..topic, or :work
    target: String,
    /// What you want to know
    question: String,
    /// Continue this chat, in place of beginning one
    #[arg(long, value_name = "ID")]
    chat: Option<String>,
    #[command(flatten)]
    provider: ProviderArguments,
}

pub async fn run(app: &Arc<App>, arguments: &AskArguments, json: bool) -> Result<ExitCode> {
    let target = app.repositories.resolve_target(&arguments.target, None).await?;
    let settings = app.chats.consented_settings(&arguments.provider.overrides())?;
    let spinner = show_progress(app, &format!("Fetching {target}"));
    let client = Client::connect();
    let events = app.events.subscribe(&client);
    let ask = async {
        if let Err(error) =
            app.pulls.fetch_since(&target, Timestamp::now(), FetchPurpose::Program).await
        {
            let stored = app.pulls.snapshot(&target).await?;
            spinner.suspend(|| warn(&age_warning(&stored.pull, &error)));
        }
        spinner.set_message("Asking");
        let question = ChatQuestion {
            question: arguments.question.clone(),
            chat: arguments.chat.clone(),
            ..ChatQuestion::default()
        };
        app.chats.ask(&client, &target, question, settings).await
    };
    let id = ask.await.inspect_err(|_| spinner.finish_and_clear())?;
    // Streamed text has not been checked, so a program gets only the whole answer.
    let streamed = follow(events, &spinner, !json && std::io::stdout().is_terminal()).await;
    let view = app.chats.views(&target).await?.into_iter().find(|view| view.chat.id == id);
    let view = view.ok_or_else(|| Error::usage("The chat was deleted meanwhile", "ask again"))?;
    let answer = if view.chat.error.is_none() { view.chat.messages.last() } else { None };
    match answer {
        _ if json => print_json(&view),
        Some(answer) if !streamed.trim_end().ends_with(&answer.text) => {
            print(&format!("{}\n", answer.text))
        }
        _ => {}
    }
    if let Some(error) = &view.chat.error {
        warn(&format!("{error} The question is kept; to go on, add --chat {id}"));
        return Ok(ExitCode::FAILURE);
    }
    if std::io::stderr().is_terminal() {
        warn(&format!("To go on, add --chat {id}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Shows the answer's progress until it ends. Returns the text that was printed.
async fn follow(mut events: EventStream, spinner: &ProgressBar, prints_text: bool) -> String {
    let mut printed = String::new();
    while let Some(event) = events.next().await {
        match event {
            Event::ChatProgress { delta, step, .. } => {
                if prints_text && !delta.is_empty() {
                    spinner.finish_and_clear();
                    print(&delta);
                    std::io::stdout().flush().ok();
                    printed += &delta;
                }
                if let Some(step) = step {
                    spinner.set_message(text::one_line(&step));
                }
            }
            Event::ChatFinished { .. } => break,
            _ => {}
        }
    }
    spinner.finish_and_clear();
    if !printed.is_empty() && !printed.ends_with('\n') {
        print("\n");
    }
    printed
}
