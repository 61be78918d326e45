//! The two promises. Each folder of `fixtures/releases` has what one release answered, offered and
//! stored, and this version must still answer, offer and open it all.
//!
//! `CRS_RECORD=VERSION` writes a new folder. A folder never changes once its release is out.

mod days_work;
mod record;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use days_work::{DaysWork, WORK};
use record::record;
use regex::Regex;

use crate::support::*;

/// In place of the fake's address, and of the test's folder.
const SERVER: &str = "https://github.invalid";
const FOLDER: &str = "/home/user";

/// What the user has made, by method and JSON pointer. It must read back to the letter.
const KEPT: [(&str, &str); 10] = [
    ("GetDrafts", "/drafts"),
    ("GetDrafts", "/feedback"),
    ("GetDrafts", "/viewed"),
    ("GetPR", "/diff"),
    ("GetPR", "/comments"),
    ("GetAIOutput", "/output/deep-review/report/findings"),
    ("GetAIOutput", "/output/feature-flags/report"),
    ("GetLearned", "/memories"),
    ("GetHalfTyped", "/texts"),
    ("GetChats", "/chats"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn releases() -> Vec<PathBuf> {
    let folders: Vec<PathBuf> = root()
        .join("fixtures/releases")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!folders.is_empty());
    folders
}

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn what_a_release_answered_and_offered_is_still_there() {
    let world = World::with_pull();
    let replies = DaysWork::replies_in(&world);
    let names = names(&world);
    let schema: Value = serde_json::from_str(&world.cli(&["schema"]).stdout).unwrap();
    let methods = schema["methods"].as_object().unwrap().keys();
    assert_eq!(methods.filter(|method| replies[method].is_null()).collect::<Vec<_>>(), [""; 0]);
    if let Ok(version) = std::env::var("CRS_RECORD") {
        record(&world, &root().join("fixtures/releases").join(version), &replies, &names);
    }
    for release in releases() {
        assert_covers(&replies, &read(release.join("replies.json")), false, "");
        let offered = std::fs::read_to_string(release.join("names.txt")).unwrap();
        assert_eq!(
            offered.lines().filter(|name| !names.contains(*name)).collect::<Vec<_>>(),
            [""; 0]
        );
    }
}

#[test]
fn what_a_release_stored_still_opens() {
    // The other test is writing the folder.
    let is_recording = std::env::var("CRS_RECORD").is_ok();
    for release in if is_recording { Vec::new() } else { releases() } {
        let world = World::new();
        std::fs::create_dir(world.path("home")).unwrap();
        let stored = std::fs::read_to_string(release.join("crs.sql")).unwrap();
        let stored = stored.replace(FOLDER, world.root.path().to_str().unwrap());
        world.database().execute_batch(&stored).unwrap();
        world.repo.write("stats.py", STATS);
        let enabled = [FLAGS, REVIEW, "chat"].map(|id| world.entry(id, "")).concat();
        std::fs::write(
            world.path("config.toml"),
            format!("GithubURL = '{SERVER}'\nWorkflows = []\n{enabled}"),
        )
        .unwrap();
        // With no token, nothing is asked of any server.
        let mut command = world.command(&["serve"]);
        command.env_remove("CRS_GITHUB_TOKEN");
        assert_covers(
            &kept(&world, &mut Daemon::start(command)),
            &read(release.join("kept.json")),
            true,
            "",
        );
    }
}

/// `now` has every field of `then`, of the same type, and if `is_exact` with the same value.
#[track_caller]
fn assert_covers(now: &Value, then: &Value, is_exact: bool, at: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (name, then) in then {
                assert_covers(
                    now.get(name).unwrap_or_else(|| panic!("{at}/{name} is gone")),
                    then,
                    is_exact,
                    &format!("{at}/{name}"),
                );
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert!(
                if is_exact { now.len() == then.len() } else { then.is_empty() || !now.is_empty() },
                "{at} has lost entries"
            );
            now.iter()
                .zip(then)
                .take(if is_exact { usize::MAX } else { 1 })
                .for_each(|(now, then)| assert_covers(now, then, is_exact, at));
        }
        _ if is_exact => assert_eq!(now, then, "{at}"),
        _ => assert!(
            then.is_null() || std::mem::discriminant(now) == std::mem::discriminant(then),
            "{at} was {then} and is {now}"
        ),
    }
}

fn kept(world: &World, daemon: &mut Daemon) -> Value {
    let mut kept: serde_json::Map<String, Value> = KEPT
        .iter()
        .map(|(method, pointer)| {
            (format!("{method}{pointer}"), daemon.ask(method).pointer(pointer).unwrap().clone())
        })
        .collect();
    kept.insert("outbox".into(), column(&daemon.ask("GetOutbox")["items"], "body"));
    kept.insert("rounds".into(), world.agent(&["comments", "--target", WORK])["threads"].clone());
    kept.into()
}

/// Each command's flags, and the package's commands and options.
fn names(world: &World) -> BTreeSet<String> {
    let all = |pattern: &str, text: &str| {
        Regex::new(pattern)
            .unwrap()
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect::<Vec<_>>()
    };
    let commands = all(r"(?m)^  ([a-z]+)  ", &world.cli(&["--help"]).stdout);
    let flags = commands.iter().flat_map(|command| {
        all(r"(?m)^ +(?:-\w, )?(--[a-z-]+)", &world.cli(&["help", command]).stdout)
            .into_iter()
            .map(move |flag| format!("crs {command} {flag}"))
    });
    let lisp: String = root()
        .join("elisp")
        .read_dir()
        .unwrap()
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap_or_default())
        .collect();
    let is_promised = |form: &&str| {
        form.starts_with("defcustom")
            || form.starts_with("defalias")
            || form.starts_with("define-obsolete-function-alias")
            || form.starts_with("defun") && form.contains("\n  (interactive")
    };
    let of_emacs =
        lisp.split("\n(").filter(is_promised).flat_map(|form| all(r"^[\w-]+ '?(crs[\w-]*)", form));
    flags.chain(of_emacs.filter(|name| !name.contains("--"))).collect()
}
