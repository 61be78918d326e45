//! Local work in the world's repository, and a coding agent on it.

use std::process::Command;

use serde_json::{Value, json};

use super::{Daemon, Ran, World};

/// Two functions, with the lines 2 and 6 to comment on.
pub const STATS: &str =
    "def mean(xs):\n    return sum(xs) / len(xs)\n\n\ndef first(xs):\n    return xs[0]\n";

/// The same with an import above, and the first function mended.
pub const GUARDED: &str = "import statistics\ndef mean(xs):\n    return statistics.fmean(xs or [0])\n\n\ndef first(xs):\n    return xs[0]\n";

impl World {
    /// On the branch `topic`, with an untracked `stats.py`.
    pub fn with_work() -> Self {
        let world = Self::new();
        world.repo.git(&["switch", "-qc", "topic"]);
        world.repo.write("stats.py", STATS);
        world
    }

    /// A daemon whose requests are about the working tree, on whichever branch it is.
    pub fn serve_work(&self) -> Daemon {
        let mut daemon = self.serve();
        daemon.target = format!("{}::work", self.repo.dir.display());
        daemon
    }

    pub fn command_in_the_repository(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.current_dir(&self.repo.dir);
        command
    }

    pub fn cli_in_the_repository(&self, arguments: &[&str]) -> Ran {
        self.command_in_the_repository(arguments).output().unwrap().into()
    }

    /// The JSON that `crs agent` prints.
    #[track_caller]
    pub fn agent(&self, arguments: &[&str]) -> Value {
        let ran = self.cli_in_the_repository(&[&["agent", "--json"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// The open threads, as the agent is given them.
    #[track_caller]
    pub fn open_threads(&self) -> Value {
        self.agent(&["comments"])["threads"].clone()
    }
}

impl Daemon {
    /// Reads the work as it is now, and hands back a round with a comment on each of these lines.
    #[track_caller]
    pub fn hand_back(&mut self, path: &str, lines: &[u32]) {
        self.ask("GetPR");
        for line in lines {
            self.call(
                "AddComment",
                json!({"Filename": path, "Line": line, "Body": format!("Mend line {line}.")}),
            );
        }
        assert_eq!(self.submit("REQUEST_CHANGES")["okay"], true);
    }
}
