//! The command line: arguments in, text or JSON out.

mod agent;
mod ask;
mod checks;
mod ci;
mod demo;
mod eval;
mod fetch;
mod git_credential;
mod learned;
mod list;
mod logging;
mod manual;
mod mcp;
mod progress;
mod review;
mod run;
mod setup;
mod show;
mod web;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};
use serde::Serialize;

use crate::app::App;
use crate::config::{self, CliOverrides};
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::features::Registry;
use crate::home::HomeFolder;
use crate::web::WebServer;
use crate::{protocol, server, text};
use progress::show_progress;

/// Submitting a review nests many futures, which in a debug build take more than the default of 2 MiB.
/// Only the pages that are touched cost memory.
const WORKER_STACK_BYTES: usize = 16 * 1024 * 1024;

/// Code review in Emacs and the browser, with AI that can be trusted.
#[derive(Debug, Parser)]
#[command(
    name = "crs",
    version,
    after_help = "A TARGET is owner/repo#12, a pull request's URL, its number inside a clone, a local range \
        such as main..topic, or :work for everything on this branch, committed or not.\n\n\
        The exit code is 0 when done, 1 after a failure, 2 for wrong usage, and 3 if --fail-on is reached."
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// The config file [default: $CRS_CONFIG, or ~/.config/codereviewserver.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON, as the protocol's matching method gives it
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum CliCommand {
    /// Try crs on sample pull requests, with no token, key or network
    Demo(demo::DemoArguments),
    /// Sync the review list and print it
    List,
    /// Store every listed pull request, for working offline
    Fetch,
    /// Print one pull request
    Show {
        /// owner/repo#12, a pull request's URL, main..topic, or :work
        target: String,
    },
    /// Serve the queue and the reviews to your browser
    Web(web::WebArguments),
    /// Run an AI feature on a pull request and print its report
    Run(run::RunArguments),
    /// Run a deep review: several reviewers, one verdict
    Review(review::ReviewArguments),
    /// Run a deep review from a GitHub Actions job, and keep a comment up to date
    Ci(review::ReviewOptions),
    /// Ask a model a question about a pull request
    Ask(ask::AskArguments),
    /// For a coding agent: ask for the user's review, wait for it, and answer its comments
    Agent(agent::AgentArguments),
    /// Serve the same to a coding agent as an MCP server on stdio
    Mcp,
    /// Score the deep review against changes whose defects are known
    Eval(eval::EvalArguments),
    /// List what the deep review has learned of a repository, or forget some of it
    Learned(learned::LearnedArguments),
    /// Choose a model and the AI features, write the config, and try it
    Setup(setup::SetupArguments),
    /// Check or start a config file
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Check the token, git, Emacs and the models, and say how to fix each problem
    Doctor {
        /// Also make one tiny call to each model that an enabled feature uses
        #[arg(long)]
        probe: bool,
    },
    /// Run the daemon on stdio, as Emacs does
    Serve,
    /// Print the protocol as JSON Schema
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as in `crs man | man -l -`
    Man,
    /// The credential helper of crs's own clones
    #[command(hide = true)]
    GitCredential { server: String, action: String },
    /// The demo's scripted model
    #[command(hide = true)]
    DemoModel {
        #[arg(long)]
        pause: bool,
    },
}

#[derive(Debug, Subcommand)]
enum ConfigCommand {
    /// Validate the file and show what each feature resolves to
    Check,
    /// Print a commented default
    Default,
}

#[derive(Debug, Args)]
struct ProviderArguments {
    /// The provider, in place of the config's
    #[arg(long, value_parser = config::PROVIDER_NAMES)]
    provider: Option<String>,
    /// A program that reads the prompt on stdin and answers on stdout
    #[arg(long)]
    command: Option<String>,
    /// The model's name, for any provider but command
    #[arg(long)]
    model: Option<String>,
}

/// Runs this process's command line with these features. Only this reads the environment.
pub fn main(registry: Registry) -> ExitCode {
    let cli = Cli::parse();
    let env = &Environment::current();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(WORKER_STACK_BYTES)
        .enable_all()
        .build();
    let outcome = runtime.map_err(Error::internal).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli, env, registry));
        // A thread may be waiting on another process's lock, which must not delay the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        warn(&error.to_string());
        ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
    })
}

async fn dispatch(cli: Cli, env: &Environment, registry: Registry) -> Result<ExitCode> {
    let is_daemon = matches!(cli.command, CliCommand::Serve);
    let start = async || start(env, cli.config.as_deref(), registry.clone(), is_daemon).await;
    match &cli.command {
        CliCommand::Demo(arguments) => demo::run(arguments, env, registry.clone(), cli.json).await,
        CliCommand::List => list::run(&*start().await?, cli.json).await,
        CliCommand::Fetch => fetch::run(&*start().await?, cli.json).await,
        CliCommand::Show { target } => show::run(&*start().await?, target, cli.json).await,
        CliCommand::Web(arguments) => web::run(start().await?, arguments).await,
        CliCommand::Run(arguments) => run::run(&start().await?, arguments, cli.json).await,
        CliCommand::Review(arguments) => {
            review::run(&start().await?, arguments, env, cli.json).await
        }
        CliCommand::Ci(options) => ci::run(&start().await?, options, env, cli.json).await,
        CliCommand::Ask(arguments) => ask::run(&start().await?, arguments, cli.json).await,
        CliCommand::Agent(arguments) => match arguments.guide(cli.json) {
            Some(code) => Ok(code),
            None => agent::run(&*start().await?, arguments, cli.json).await,
        },
        CliCommand::Mcp => mcp::run(start().await?).await,
        CliCommand::Eval(arguments) => eval::run(&*start().await?, arguments, env, cli.json).await,
        CliCommand::Learned(arguments) => learned::run(&*start().await?, arguments, cli.json).await,
        CliCommand::Config(ConfigCommand::Check) => {
            Ok(checks::print(&start().await?.check_config(), cli.json))
        }
        CliCommand::Config(ConfigCommand::Default) => Ok(print_and_succeed(config::DEFAULT_TEXT)),
        CliCommand::Doctor { probe } => {
            let app = start().await?;
            let mut checks = app.doctor().await;
            if *probe {
                checks.extend(app.probe_models().await);
            }
            Ok(checks::print(&checks, cli.json))
        }
        CliCommand::Serve => {
            let app = start().await?;
            let _web_server = WebServer::on_demand(&app);
            server::serve_stdio(app).await?;
            Ok(ExitCode::SUCCESS)
        }
        CliCommand::Schema => {
            print_json(&protocol::schema());
            Ok(ExitCode::SUCCESS)
        }
        CliCommand::Completions { shell } => Ok(manual::completions(*shell)),
        CliCommand::Setup(arguments) => setup::run(&*start().await?, arguments, cli.json).await,
        CliCommand::GitCredential { server, action } => {
            git_credential::run(server, action, cli.config.as_deref(), env, &registry).await
        }
        CliCommand::Man => manual::man(),
        CliCommand::DemoModel { pause } => {
            crate::demo::answer_stdin(env, *pause).map(|()| ExitCode::SUCCESS)
        }
    }
}

async fn start(
    env: &Environment,
    config: Option<&std::path::Path>,
    registry: Registry,
    is_daemon: bool,
) -> Result<Arc<App>> {
    // A daemon starts without the file, since its client may yet write it.
    if !is_daemon && let Some(missing) = config.filter(|path| !env.resolve(path).exists()) {
        return Err(Error::usage(
            format!("There is no file {}", missing.display()),
            "check --config",
        ));
    }
    let home = HomeFolder::open(env)?;
    logging::start(&home, env, is_daemon);
    let app = App::new(env, home, config, registry, crate::demo::stand_in(env)?).await?;
    if !is_daemon && let Some(notice) = &app.store_recovery {
        warn(notice);
    }
    Ok(app)
}

impl ProviderArguments {
    fn overrides(&self) -> CliOverrides {
        CliOverrides {
            provider: self.provider.clone(),
            command: self.command.clone(),
            model: self.model.clone(),
            ..CliOverrides::default()
        }
    }
}

/// Prints `text`, and returns the exit code for success.
fn print_and_succeed(text: &str) -> ExitCode {
    print(text);
    ExitCode::SUCCESS
}

/// Writes to stdout with control characters made harmless, so that other people's text cannot
/// control the terminal. A closed pipe is no error.
fn print(text: &str) {
    try_print(text).ok();
}

fn try_print(text: &str) -> std::io::Result<()> {
    std::io::stdout().write_all(text::printable(&text.replace("\r\n", "\n")).as_bytes())
}

fn print_json(value: &impl Serialize) {
    try_print_json(value).ok();
}

fn try_print_json(value: &impl Serialize) -> std::io::Result<()> {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    writeln!(std::io::stdout(), "{}", text::visible_json(&json))
}

fn warn(message: &str) {
    writeln!(std::io::stderr(), "crs: {}", text::printable(message)).ok();
}
