//! The demo: sample pull requests in a real git repository, served in GitHub's place through the
//! real store and runner, with a scripted model.

mod model;
mod remote;
mod round;
mod samples;
mod writes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};
pub use model::answer_stdin;
use parking_lot::Mutex;
use remote::{DemoRemote, DemoState};
use serde_json::json;

use crate::app::App;
use crate::config::{CliOverrides, ConfigFile};
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::features::Registry;
use crate::git::Git;
use crate::services::remotes::GithubStandIn;

static FIXTURES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo");
static EMACS_PACKAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/elisp");

/// The environment variable that names the demo's folder. With it set, crs asks no server for
/// anything.
const FOLDER_VARIABLE: &str = "CRS_DEMO";
const STATE_FILE: &str = "world.json";
const CLONE: &str = "src/shop";
const AGENTS_WORKTREE: &str = "agent/shop";
const REPO_URL: &str = "https://demo.invalid/acme/shop";

/// How fast the scripted model answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnswerSpeed {
    Instant,
    /// Slowly enough that one sees a report arrive while reading on.
    Visible,
}

/// Builds the demo in an empty folder, and returns the variables under which crs uses it.
pub async fn prepare(
    folder: &Path,
    overrides: &CliOverrides,
    speed: AnswerSpeed,
    env: &Environment,
) -> Result<[(&'static str, PathBuf); 3]> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::usage(
            format!("{} is not empty", folder.display()),
            "name a new folder",
        ));
    }
    let config = folder.join("config.toml");
    write(&config, FIXTURES.get_file("config.toml").map_or(&[], |file| file.contents()))?;
    let is_scripted = overrides.provider.is_none() && overrides.command.is_none();
    let program = env.program.to_string_lossy();
    let script = shell_words::join(
        [&program, "demo-model"]
            .into_iter()
            .chain((speed == AnswerSpeed::Visible).then_some("--pause")),
    );
    let command = if is_scripted { Some(script) } else { overrides.command.clone() };
    let ai = json!({"DefaultProvider": overrides.provider, "DefaultCommand": command, "DefaultModel": overrides.model, "OpenAIURL": users_openai_url(env)});
    let changes = [("RepoLocation".into(), json!(folder.join("src"))), ("AI".into(), ai)]
        .into_iter()
        .collect();
    ConfigFile::locate(Some(&config), env, Registry::builtin().offers()).update(&changes).map_err(
        |errors| {
            Error::usage(
                format!("The demo cannot use that provider ({})", errors[..1].concat()),
                "give it --model or --command",
            )
        },
    )?;

    let model = if is_scripted {
        "the model is a scripted stand-in"
    } else {
        "your own model is judging the samples"
    };
    let pulls = samples::commit_all(&folder.join(CLONE), env).await?;
    let state = DemoState { notice: format!("Demo: nothing goes to GitHub, and {model}."), pulls };
    write(&folder.join(STATE_FILE), json!(state).to_string().as_bytes())?;
    Ok([
        ("CRS_HOME", folder.join("home")),
        ("CRS_CONFIG", config),
        (FOLDER_VARIABLE, folder.to_owned()),
    ])
}

/// Adds a round with a scripted agent to a demo that is prepared, and that `app` runs on.
pub async fn add_agents_round(app: &App, folder: &Path) -> Result<()> {
    let clone = Git::new(folder.join(CLONE), &app.env);
    round::SampleRound::load()?.play(app, &clone, &folder.join(AGENTS_WORKTREE)).await
}

/// The demo in GitHub's place, if the environment names one.
pub fn stand_in(env: &Environment) -> Result<Option<GithubStandIn>> {
    let Some(folder) = env.path(FOLDER_VARIABLE) else { return Ok(None) };
    let git = Git::new(folder.join(CLONE), env);
    let remote = DemoRemote { file: folder.join(STATE_FILE), git, writing: Mutex::default() };
    Ok(Some(GithubStandIn { notice: remote.load_state()?.notice, remote: Arc::new(remote) }))
}

/// Writes the Emacs package into `folder`. Returns the file that loads it and opens the list.
pub fn unpack_emacs_package(folder: &Path) -> Result<PathBuf> {
    let folder = folder.join("elisp");
    for file in EMACS_PACKAGE
        .files()
        .filter(|file| file.path().extension().is_some_and(|ending| ending == "el"))
    {
        write(&folder.join(file.path()), file.contents())?;
    }
    let init = folder.join("init.el");
    write(&init, include_bytes!("init.el"))?;
    Ok(init)
}

/// The `OpenAIURL` of the user's own config, which `--provider openai` needs and no flag gives.
fn users_openai_url(env: &Environment) -> Option<String> {
    ConfigFile::locate(None, env, Registry::builtin().offers()).load().config?.raw.ai.openai_url
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(path, contents))
        .map_err(|why| Error::file(path, why))
}
