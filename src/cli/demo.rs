//! `crs demo`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::web::{self, ServingArguments};
use super::{ProviderArguments, list, print, print_and_succeed, print_json, start, warn};
use crate::app::App;
use crate::config::CliOverrides;
use crate::demo::{self, AnswerSpeed};
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::features::Registry;
use crate::process;

#[derive(Debug, Args)]
pub struct DemoArguments {
    #[command(flatten)]
    provider: ProviderArguments,
    /// Only build the demo in DIR, and print the variables under which crs uses it
    #[arg(long, value_name = "DIR")]
    prepare: Option<PathBuf>,
    /// With --prepare: add the round with a scripted agent, which the demo otherwise always has
    #[arg(long, requires = "prepare")]
    agent: bool,
    /// Show the samples in your browser, as `crs web` does
    #[arg(long, conflicts_with = "prepare")]
    web: bool,
    #[command(flatten)]
    serving: ServingArguments,
}

pub async fn run(
    arguments: &DemoArguments,
    env: &Environment,
    registry: Registry,
    json: bool,
) -> Result<ExitCode> {
    let overrides = arguments.provider.overrides();
    if let Some(folder) = &arguments.prepare {
        let folder = env.resolve(folder);
        let variables = demo::prepare(&folder, &overrides, AnswerSpeed::Instant, env).await?;
        if arguments.agent {
            let app = start(&with_variables(env, &variables), None, registry, false).await?;
            demo::add_agents_round(&app, &folder).await?;
        }
        let lines = variables.iter().map(|(name, path)| format!("{name}={}\n", path.display()));
        return Ok(print_and_succeed(&lines.collect::<String>()));
    }
    let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let emacs = if has_terminal && !json { env.find_program("emacs") } else { None };
    let folder = tempfile::Builder::new()
        .prefix("crs-demo-")
        .tempdir()
        .map_err(|why| Error::file(&std::env::temp_dir(), why))?;
    let speed =
        if emacs.is_some() || arguments.web { AnswerSpeed::Visible } else { AnswerSpeed::Instant };
    let variables = demo::prepare(folder.path(), &overrides, speed, env).await?;
    let env = with_variables(env, &variables);
    let app = start(&env, None, registry.clone(), false).await?;
    demo::add_agents_round(&app, folder.path()).await?;
    if arguments.web {
        return web::serve(app, None, &arguments.serving).await;
    }
    match emacs {
        Some(emacs) => open_in_emacs(&emacs, folder.path(), &env).await,
        None => print_everything(&app, registry, json).await,
    }
}

fn with_variables(env: &Environment, variables: &[(&str, PathBuf)]) -> Environment {
    variables.iter().fold(env.clone(), |env, (name, path)| env.with(name, path))
}

async fn open_in_emacs(emacs: &Path, folder: &Path, env: &Environment) -> Result<ExitCode> {
    let mut command = process::users_command(emacs, env);
    command
        .args(["-Q", "-nw", "-l"])
        .arg(demo::unpack_emacs_package(folder)?)
        .env("CRS_PROGRAM", &env.program);
    let status = command.status().await.map_err(|why| Error::file(emacs, why))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn print_everything(app: &App, registry: Registry, json: bool) -> Result<ExitCode> {
    app.sync.sync_now().await?;
    let mut reports = String::new();
    let mut failed = false;
    for item in app.sync.review_list().await?.rows.items.iter() {
        for feature in registry.all() {
            let (output, _) = app
                .ai
                .run_to_the_end(&item.target, feature.id(), &CliOverrides::default(), false)
                .await?;
            if let Some(error) = &output.error {
                warn(&format!("{} on {}: {error}", feature.id(), item.target));
                failed = true;
            }
            if !feature.applied() {
                reports += &format!(
                    "\n━━ {} · {} ━━\n\n{}",
                    item.target,
                    feature.name(),
                    output.body.body_content
                );
            }
        }
    }
    app.shut_down().await;
    let list = app.sync.review_list().await?;
    if json {
        print_json(&list);
    } else {
        print(&format!(
            "{}\n\n{}{reports}",
            app.remotes.notice().unwrap_or_default(),
            list::render(&list)
        ));
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
