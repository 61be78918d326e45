//! A `command` model that hands each call to the test, and does what the test then says.

use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};

use super::PATIENCE;

/// It and its children hold `alive` open, so the end of that pipe is the end of them all.
const SCRIPT: &str = r#"here="${0%/*}"; call=$(mktemp -d "$here/call.XXXXXX")
cat > "$call/prompt"
mkfifo "$call/orders" "$call/alive"
printf %s "$CRS_ROLE" > "$call/role"
echo "$CRS_FEATURE $call" > "$here/calls"
exec 9> "$call/alive"
eval "$(cat "$call/orders")""#;

pub struct Model {
    command: String,
    calls: Receiver<Call>,
}

pub struct Call {
    pub feature: String,
    pub role: String,
    pub prompt: String,
    dir: PathBuf,
    alive: File,
}

impl Model {
    pub fn new(dir: &Path) -> Self {
        let command = super::script(&dir.join("model"), SCRIPT);
        assert!(Command::new("mkfifo").arg(dir.join("calls")).status().unwrap().success());
        // Open for writing too, so that it does not end after each call.
        let announcements =
            OpenOptions::new().read(true).write(true).open(dir.join("calls")).unwrap();
        let (sender, calls) = channel();
        std::thread::spawn(move || {
            for line in BufReader::new(announcements).lines().map_while(Result::ok) {
                let (feature, dir) = line
                    .split_once(' ')
                    .map(|(feature, dir)| (feature.into(), PathBuf::from(dir)))
                    .unwrap();
                let (prompt, alive) = (
                    fs::read_to_string(dir.join("prompt")).unwrap(),
                    File::open(dir.join("alive")).unwrap(),
                );
                let role = fs::read_to_string(dir.join("role")).unwrap();
                sender.send(Call { feature, role, prompt, dir, alive }).ok();
            }
        });
        Self { command, calls }
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    #[track_caller]
    pub fn next_call(&self) -> Call {
        self.calls.recv_timeout(PATIENCE).expect("the model was not called")
    }

    pub fn into_calls(self) -> impl Iterator<Item = Call> {
        self.calls.into_iter()
    }

    /// Waits for a call, answers it, and returns its prompt.
    #[track_caller]
    pub fn answer(&self, answer: impl ToString) -> String {
        let call = self.next_call();
        call.answer(answer);
        call.prompt
    }
}

impl Call {
    pub fn answer(&self, answer: impl ToString) {
        fs::write(self.dir.join("answer"), answer.to_string()).unwrap();
        self.run("cat \"$call/answer\"");
    }

    /// Makes the model's program run these shell commands.
    pub fn run(&self, commands: &str) {
        fs::write(self.dir.join("orders"), commands).unwrap();
    }

    /// Returns when the program and all its children have ended.
    #[track_caller]
    pub fn wait_for_its_end(mut self) {
        let (sender, ended) = channel();
        std::thread::spawn(move || {
            sender.send(std::io::copy(&mut self.alive, &mut std::io::sink()).is_ok())
        });
        assert_eq!(ended.recv_timeout(PATIENCE), Ok(true), "the model's program lives on");
    }
}
