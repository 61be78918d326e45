//! A sealed world for one test: a home, a config, a repository, GitHub and a model.

mod daemon;
mod github;
mod local;
mod model;
mod panel;
mod repo;
mod server;
mod vendor;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

pub use daemon::{Daemon, kill, read_message};
pub use github::{Github, TOKEN};
pub use local::{GUARDED, STATS};
pub use model::{Call, Model};
pub use panel::{Panel, REVIEW, after_a_review, coupon, filing, finding, regional};
pub use repo::{Repo, lines};
pub use serde_json::{Value, json};
pub use server::{Reply, Request, Server};
pub use vendor::{Turn, VENDORS, in_turn, says};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const ADDRESSED: &str = "comments-addressed";
pub const FLAGS: &str = "feature-flags";
pub const ORDER: &str = "file-ordering";
pub const EASE: &str = "review-ease";

/// The pull request that `World::with_pull` opens.
pub const PR: &str = "acme/shop#1";

/// Its two changes to `cart.py`.
pub const AVERAGE: (usize, &str) = (10, "average = total / count");
pub const DISCOUNT: (usize, &str) = (30, "discount = lookup(coupon)");

pub struct World {
    pub root: tempfile::TempDir,
    pub repo: Repo,
    pub github: Github,
    pub model: Model,
    pub env: HashMap<&'static str, String>,
    pub program: PathBuf,
}

impl World {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name).to_str().unwrap().to_owned();
        let repo = Repo::new(root.path().join("src/shop"));
        let env = HashMap::from([
            ("PATH", format!("{}:{}", at("bin"), std::env::var("PATH").unwrap())),
            ("HOME", at("")),
            ("CRS_HOME", at("home")),
            ("CRS_CONFIG", at("config.toml")),
            ("CRS_GITHUB_TOKEN", TOKEN.into()),
        ]);
        let (github, model) = (Github::new(&repo), Model::new(&root.path().join("model")));
        repo.git(&["remote", "add", "origin", &format!("{}/acme/shop.git", github.url())]);
        let world =
            Self { root, repo, github, model, env, program: env!("CARGO_BIN_EXE_crs").into() };
        world.configure("Workflows = []");
        // The machine's own `gh` may be logged in.
        world.script("bin/gh", "exit 1");
        world
    }

    /// With a pull request that changes lines 10 and 30 of `cart.py` and line 5 of `tax.py`.
    pub fn with_pull() -> Self {
        let world = Self::new();
        let cart = lines("cart", &[AVERAGE, DISCOUNT]);
        world.github.open(&[
            ("cart.py", &cart),
            ("tax.py", &lines("tax", &[(5, "rate = regional(zone)")])),
        ]);
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes the config, with the fake as its server.
    pub fn configure(&self, toml: &str) {
        std::fs::write(
            self.path("config.toml"),
            format!("GithubURL = \"{}\"\n{toml}\n", self.github.url()),
        )
        .unwrap();
    }

    /// An entry that enables a feature on the test's model. `more` adds keys to it.
    pub fn entry(&self, id: &str, more: &str) -> String {
        format!(
            "[[AIFeatures]]\nID = \"{id}\"\nEnabled = true\nCommand = \"{}\"\n{more}\n",
            self.model.command()
        )
    }

    /// A daemon with one feature enabled and no list to sync.
    pub fn serve_feature(&self, id: &str, more: &str) -> Daemon {
        self.configure(&format!("Workflows = []\n{}", self.entry(id, more)));
        self.serve()
    }

    /// A daemon that has shown the pull request.
    pub fn open(&self) -> Daemon {
        let mut daemon = self.serve();
        daemon.ask("SyncPR");
        daemon
    }

    pub fn serve(&self) -> Daemon {
        Daemon::start(self.command(&["serve"]))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).env_clear().envs(&self.env).current_dir(self.root.path());
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn script(&self, name: &str, text: &str) -> String {
        script(&self.path(name), text)
    }

    pub fn database(&self) -> rusqlite::Connection {
        let database = rusqlite::Connection::open(self.path("home/crs.db")).unwrap();
        database.busy_timeout(PATIENCE).unwrap();
        database
    }

    /// Skips the seconds for which GitHub may still apply a write whose reply was lost.
    pub fn let_doubts_pass(&self) {
        let sql = "UPDATE outbox SET may_land_until = 0 WHERE may_land_until IS NOT NULL";
        self.database().execute(sql, []).unwrap();
    }

    pub fn call_log(&self) -> String {
        std::fs::read_to_string(self.path("home/llm_calls.log")).unwrap()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Writes a shell script and returns its path.
fn script(path: &Path, text: &str) -> String {
    // Written by a child: while a thread of ours has a file open for writing, nobody can run it.
    let write =
        "mkdir -p \"${0%/*}\" && printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod +x \"$0\"";
    assert!(Command::new("sh").args(["-c", write]).arg(path).arg(text).status().unwrap().success());
    path.to_str().unwrap().into()
}

/// The seeds of a property test: `CRS_CASES` of them, or else `quick`, from `CRS_SEED` on.
pub fn seeds(quick: u64) -> std::ops::Range<u64> {
    let first = setting("CRS_SEED", 1);
    first..first + setting("CRS_CASES", quick)
}

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// One field of each entry of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

/// Several fields of one value, by JSON pointer without the first slash.
pub fn fields(value: &Value, names: &str) -> Value {
    names
        .split(' ')
        .map(|name| value.pointer(&format!("/{name}")).cloned().unwrap_or_default())
        .collect()
}

#[track_caller]
pub fn assert_holds(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text:.4000}");
}
