//! `crs agent`.

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::{print_and_succeed, print_json, try_print, try_print_json};
use crate::agent::markdown::{self, AgentInterface};
use crate::agent::{DEFAULT_WAIT_SECONDS, GUIDE, MAX_TEXT_CHARS};
use crate::app::App;
use crate::error::{Error, Result};

/// Enough to tell that a text is too long, however many bytes its characters take.
const MAX_INPUT_BYTES: u64 = 4 * (MAX_TEXT_CHARS as u64 + 1);

#[derive(Debug, Args)]
pub struct AgentArguments {
    #[command(subcommand)]
    command: AgentCommand,
    /// Local work, or your own pull request [default: that of the branch's latest round, or :work]
    #[arg(long, global = true)]
    target: Option<String>,
}

#[derive(Debug, Subcommand)]
enum AgentCommand {
    /// Put the work in the user's review list
    Request {
        /// What the work is, or what has changed since the last round; - reads stdin
        #[arg(
            long,
            value_name = "TEXT",
            default_value = "",
            hide_default_value = true,
            allow_hyphen_values = true
        )]
        summary: String,
    },
    /// Wait for the user to hand a round back, and print it
    Wait {
        /// How long to wait before saying that nothing has come yet
        #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_WAIT_SECONDS)]
        timeout: u32,
    },
    /// Print the open threads
    Comments,
    /// Reply to a thread; on a pull request this makes a draft
    Reply {
        /// The thread's id
        id: String,
        /// The reply, in markdown; - reads stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Claim that what the thread asks for is done
        #[arg(long)]
        done: bool,
    },
    /// Print a page to save as the agent's skill
    Guide,
}

impl AgentArguments {
    /// The guide, if that is what is asked for. It needs no home and no repository.
    pub fn guide(&self, json: bool) -> Option<ExitCode> {
        let page = serde_json::json!({"guide": GUIDE});
        matches!(self.command, AgentCommand::Guide).then(|| show(&page, GUIDE, json))
    }
}

pub async fn run(app: &App, arguments: &AgentArguments, json: bool) -> Result<ExitCode> {
    let reader = AgentInterface::CommandLine;
    let target = app.agent.target(arguments.target.as_deref()).await?;
    Ok(match &arguments.command {
        AgentCommand::Request { summary } => {
            let requested = app.agent.request(&target, &text_or_stdin(summary)?).await?;
            show(&requested, &reader.requested(&requested), json)
        }
        AgentCommand::Wait { timeout } => {
            app.hear_other_processes().await?;
            let outcome = app.agent.wait(&target, Duration::from_secs((*timeout).into())).await?;
            let printed =
                if json { try_print_json(&outcome) } else { try_print(&reader.waited(&outcome)) };
            // A wait can outlive the agent that began it, whose pipe is then closed.
            if printed.is_ok() {
                app.agent.note_delivered(&target, &outcome).await?;
            }
            ExitCode::SUCCESS
        }
        AgentCommand::Comments => {
            let open = app.agent.comments(&target).await?;
            show(&open, &reader.threads(&open), json)
        }
        AgentCommand::Reply { id, text, done } => {
            let reply = app.agent.reply(&target, id, &text_or_stdin(text)?, *done).await?;
            show(&reply, &markdown::replied(&reply), json)
        }
        AgentCommand::Guide => print_and_succeed(GUIDE),
    })
}

fn show(data: &impl Serialize, markdown: &str, json: bool) -> ExitCode {
    if !json {
        return print_and_succeed(markdown);
    }
    print_json(data);
    ExitCode::SUCCESS
}

fn text_or_stdin(argument: &str) -> Result<String> {
    if argument != "-" {
        return Ok(argument.into());
    }
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes);
    read.map_err(|why| {
        Error::usage(format!("Cannot read stdin ({why})"), "give the text as an argument")
    })?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
