//! `[RepoConfigs]`: whose code may run in the sandbox, and with which commands. Only the user's own
//! file can say so.

use std::path::PathBuf;

use super::raw::RawRepo;
use crate::env::Environment;

/// The user's own shell command lines. Each runs at the top of the copy.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SandboxCommands {
    pub check: Option<String>,
    pub test: Option<String>,
    pub bench: Option<String>,
    pub snapshot: Option<String>,
    /// More folders to show in the sandbox.
    pub read_only: Vec<PathBuf>,
}

/// What may run in the sandbox for one repository.
#[derive(Debug, Clone)]
pub struct SandboxPolicy {
    pub commands: SandboxCommands,
    /// Why no fix may be tried, as a clause.
    pub forbidden: Option<&'static str>,
    /// Whether the benchmark and the snapshots are forbidden too. Otherwise naming their commands
    /// is consent to run them.
    is_refused: bool,
}

/// The ways in which a table can name one repository.
#[derive(Debug, Default)]
pub struct RepoNames {
    /// `owner/repo` on the default server, and `host/owner/repo`.
    pub names: Vec<String>,
    pub clone: Option<PathBuf>,
}

impl SandboxPolicy {
    /// The policy for `repo`. A table for the clone's path outranks one for the name.
    pub fn of<'a>(
        tables: impl Iterator<Item = (&'a String, &'a RawRepo)> + Clone,
        repo: &RepoNames,
        env: &Environment,
    ) -> Self {
        let clone = repo.clone.as_ref().and_then(|clone| clone.canonicalize().ok());
        let by_path = tables.clone().find(|(key, _)| {
            key.starts_with(['/', '~'])
                && clone.is_some()
                && env.resolve(key).canonicalize().ok() == clone
        });
        let by_name = || {
            tables
                .clone()
                .find(|(key, _)| repo.names.iter().any(|name| name.eq_ignore_ascii_case(key)))
        };
        by_path.or_else(by_name).map(|(_, raw)| raw.into()).unwrap_or_default()
    }

    /// This policy with everything forbidden, for the reason `why`.
    pub fn refused(self, why: &'static str) -> Self {
        Self { forbidden: Some(why), is_refused: true, ..self }
    }

    pub fn may_measure(&self) -> Result<(), String> {
        match self.forbidden {
            Some(why) if self.is_refused => Err(why.into()),
            _ => Ok(()),
        }
    }
}

impl From<&RawRepo> for SandboxPolicy {
    fn from(raw: &RawRepo) -> Self {
        let RawRepo {
            verify,
            check_command,
            test_command,
            bench_command,
            snapshot_command,
            read_only,
        } = raw.clone();
        let read_only = read_only.into_iter().map(Into::into).collect();
        Self {
            commands: SandboxCommands {
                check: check_command,
                test: test_command,
                bench: bench_command,
                snapshot: snapshot_command,
                read_only,
            },
            forbidden: (verify != Some(true)).then_some("Verify is off for this repository"),
            is_refused: verify == Some(false),
        }
    }
}

impl Default for SandboxPolicy {
    fn default() -> Self {
        (&RawRepo::default()).into()
    }
}
