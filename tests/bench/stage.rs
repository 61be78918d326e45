//! A home that holds four pull requests of growing size and a list of a thousand.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Condvar, Mutex};

use crate::support::*;

/// In lines of diff.
pub const SIZES: [usize; 4] = [200, 2000, 20_000, 200_000];
const LISTED: usize = 1000;
const LINES_A_THREAD: usize = 70;

/// A file has ten hunks, each of six lines of context, one removed line and three added ones.
const HUNKS_A_FILE: usize = 10;
const LINES_A_FILE: usize = 10 * HUNKS_A_FILE;
const LINES_BETWEEN_HUNKS: usize = 20;

const COMMENT: &str = include_str!("comment.md");

const MODEL: &str = r#"cat > /dev/null
printf '%s' '{"items": [], "changes": [{"id": 1, "status": "ungated", "rationale": "It always runs."}]'
date +%s.%N > "$CRS_BENCH_STAMP"
printf '}'"#;

pub struct Stage {
    pub world: World,
    gate: Arc<(Mutex<bool>, Condvar)>,
    control_port: u16,
}

/// A world with no limits of GitHub's, whose program is `CRS_BIN` if that names another build.
pub fn world() -> World {
    let mut world = World::new();
    world.program = std::env::var_os("CRS_BIN").map_or(world.program.clone(), Into::into);
    world.github.lift_limits();
    world
}

impl Stage {
    pub fn build() -> Self {
        let world = world();
        add_pulls(&world);
        let model = world.script("bench-model", MODEL);
        let features = ["comments-addressed", "feature-flags"].map(|id| {
            format!("[[AIFeatures]]\nID = \"{id}\"\nEnabled = true\nCommand = \"{model}\"\n")
        });
        let list = "[[Workflows]]\nWorkflowType = \"MyReviewRequestsWorkflow\"\nSectionTitle = \"Review Requested\"\n";
        world.configure(&format!("{list}{}", features.concat()));
        for command in (1..=SIZES.len())
            .map(|number| vec!["show".into(), format!("acme/shop#{number}")])
            .chain([vec!["fetch".into()]])
        {
            let ran = world.cli(&command.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(ran.code, 0, "{}", ran.stderr);
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stage = Self {
            world,
            gate: Arc::default(),
            control_port: listener.local_addr().unwrap().port(),
        };
        stage.obey(listener);
        stage
    }

    pub fn variables(&self) -> Vec<(&str, String)> {
        let path = |path: std::path::PathBuf| path.display().to_string();
        let own = [
            ("CRS_BIN", path(self.world.program.clone())),
            ("CRS_BENCH_STAMP", path(self.world.path("stamp"))),
            ("CRS_BENCH_DIFFS", path(self.world.path("diffs"))),
            ("CRS_BENCH_REPO", path(self.world.repo.dir.clone())),
            ("CRS_BENCH_FLOOR", path(std::env::current_exe().unwrap())),
            ("CRS_BENCH_CONTROL", self.control_port.to_string()),
        ];
        self.world.env.clone().into_iter().chain(own).collect()
    }

    /// While held, GitHub answers nothing, so that its own work is not measured with ours.
    pub fn hold(&self, is_held: bool) {
        set(&self.gate, is_held);
    }

    pub fn diff_mebibytes(&self, number: usize) -> f64 {
        self.world.path(&format!("diffs/{number}.diff")).metadata().unwrap().len() as f64
            / 1024.0
            / 1024.0
    }

    /// Takes Emacs's orders: `hold`, `release` and `reply NUMBER`.
    fn obey(&self, listener: TcpListener) {
        let gate = Arc::clone(&self.gate);
        self.world.github.intercept(move |_, _| {
            drop(gate.1.wait_while(gate.0.lock().unwrap(), |is_held| *is_held));
            None
        });
        let (gate, github) = (Arc::clone(&self.gate), self.world.github.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                for order in
                    BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok)
                {
                    match order.trim().strip_prefix("reply ") {
                        Some(number) => {
                            drop(github.reply(number.parse().unwrap(), 0, "ann", "Done."))
                        }
                        None => set(&gate, order.trim() == "hold"),
                    }
                    stream.write_all(b"ok\n").ok();
                }
            }
        });
    }
}

fn set(gate: &(Mutex<bool>, Condvar), is_held: bool) {
    *gate.0.lock().unwrap() = is_held;
    gate.1.notify_all();
}

pub fn path_of(file: usize) -> String {
    format!("src/part_{:02}/module_{file:04}.py", file / 50)
}

/// The first added line of a hunk, in the new file.
pub fn added_line(hunk: usize) -> u32 {
    (hunk * (LINES_BETWEEN_HUNKS + 2) + LINES_BETWEEN_HUNKS / 2 + 1) as u32
}

fn source(file: usize, is_changed: bool) -> String {
    let line = |number: usize| match number % LINES_BETWEEN_HUNKS == LINES_BETWEEN_HUNKS / 2
        && is_changed
    {
        true => (0..3)
            .map(|step| format!("    total_{number} += price(item_{file}, {step})\n"))
            .collect(),
        false => format!("    value_{number} = lookup(table_{file}, {number})\n"),
    };
    (0..HUNKS_A_FILE * LINES_BETWEEN_HUNKS).map(line).collect()
}

fn add_pulls(world: &World) {
    let write = |files: usize, is_changed| -> Vec<(String, String)> {
        (0..files).map(|file| (path_of(file), source(file, is_changed))).collect()
    };
    world.repo.commit(&borrowed(&write(SIZES[3] / LINES_A_FILE, false)));
    std::fs::create_dir(world.path("diffs")).unwrap();
    for lines in SIZES {
        let files = write(lines / LINES_A_FILE, true);
        let (first_commit, second_commit) = files.split_at(files.len() / 2);
        let number = world.github.open(&borrowed(first_commit));
        world.github.push(number, &borrowed(second_commit));
        for at in (0..lines).step_by(LINES_A_THREAD) {
            let (path, line) = (path_of(at / LINES_A_FILE), added_line(at % LINES_A_FILE / 10));
            world.github.thread(number, "bob", &path, line, COMMENT);
        }
        world.github.edit(number, |pull| {
            (pull["additions"], pull["deletions"]) = (json!(lines * 3 / 10), json!(lines / 10))
        });
        std::fs::write(
            world.path(&format!("diffs/{number}.diff")),
            world.repo.bytes(&["diff", &format!("main...topic-{number}")]),
        )
        .unwrap();
    }
    (SIZES.len()..LISTED).for_each(|_| world.github.open_like(1));
}

pub fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}
