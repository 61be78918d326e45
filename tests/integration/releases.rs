//! The two promises. Each folder of `fixtures/releases` has what one release answered, offered and
//! stored, and this version must still answer, offer and open it all.
//!
//! `CRS_RECORD=VERSION` writes a new folder. A folder never changes once its release is out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use rusqlite::Connection;

use crate::support::*;

/// In place of the fake's address, and of the test's folder.
const SERVER: &str = "https://github.invalid";
const FOLDER: &str = "/home/user";

/// What the user has made, by method and JSON pointer. It must read back to the letter.
const KEPT: [(&str, &str); 8] = [
    ("GetDrafts", "/drafts"),
    ("GetDrafts", "/feedback"),
    ("GetDrafts", "/viewed"),
    ("GetPR", "/diff"),
    ("GetPR", "/comments"),
    ("GetAIOutput", "/output/deep-review/report/findings"),
    ("GetAIOutput", "/output/feature-flags/report"),
    ("GetLearned", "/memories"),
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
    let (replies, names) = (a_days_work(&world), names(&world));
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
        world
            .database()
            .execute_batch(&std::fs::read_to_string(release.join("crs.sql")).unwrap())
            .unwrap();
        let enabled = [FLAGS, REVIEW].map(|id| world.entry(id, "")).concat();
        std::fs::write(
            world.path("config.toml"),
            format!("GithubURL = '{SERVER}'\nWorkflows = []\n{enabled}"),
        )
        .unwrap();
        // With no token, nothing is asked of any server.
        let mut command = world.command(&["serve"]);
        command.env_remove("CRS_GITHUB_TOKEN");
        assert_covers(
            &kept(&mut Daemon::start(command)),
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

fn kept(daemon: &mut Daemon) -> Value {
    let mut kept: serde_json::Map<String, Value> = KEPT
        .iter()
        .map(|(method, pointer)| {
            (format!("{method}{pointer}"), daemon.ask(method).pointer(pointer).unwrap().clone())
        })
        .collect();
    kept.insert("outbox".into(), column(&daemon.ask("GetOutbox")["items"], "body"));
    kept.into()
}

/// Calls every method, and returns each reply and notification by its name.
fn a_days_work(world: &World) -> Value {
    let (panel, github) = (Panel::named(world, "panel"), &world.github);
    panel.files(&[
        finding(json!({"fix": {"replacement": "average = 0"}})),
        coupon(json!({})),
        regional(json!({})),
    ]);
    let plugin = world.script("plugin", r#"echo '{"body": {"body_type": "markdown", "body_content": "Hi."}, "annotations": [{"filename": "cart.py", "line": 10, "content": "Look."}]}'"#);
    world.configure(&format!(
        "RepoLocation = '~/src'\n{}[[AIFeatures]]\nID = '{REVIEW}'\nEnabled = true\nCommand = '{}'\n[Review.Roles.qa]\nCommand = '{1}'\n\
         [RepoConfigs.'acme/shop']\nVerify = false\n[[Plugins]]\nName = 'hello'\nCommand = '{plugin}'\nOnlyOnDemand = true",
        world.entry(FLAGS, ""),
        panel.command
    ));
    github.push(1, &[("api.json", r#"{"openapi": "3.0.3", "paths": {}}"#)]);
    let (thread, mut daemon, mut replies) =
        (github.thread(1, "bob", "tax.py", 5, "Why?"), world.serve(), json!({}));
    let mut call = |daemon: &mut Daemon, method: &str, params: Value| {
        replies[method] = daemon.call(method, params);
        replies[method].clone()
    };
    for method in "Hello SyncReviews GetAllReviews FetchQueue SyncPR RefreshPR ListAIFeatures ListPlugins GetConfig UpdateConfig GetAdjacentPR GetRateLimitStatus ListHosts GetWorktree".split(' ') {
        call(&mut daemon, method, json!({}));
    }
    call(&mut daemon, "RerunPlugins", json!({"Plugins": ["hello"]}));
    call(&mut daemon, "RunAIFeature", json!({"Feature": FLAGS}));
    world.model.answer(json!({"changes": [{"id": 1, "status": "ungated"}]}));
    daemon.finished(FLAGS);
    let findings = daemon.review()["findings"].clone();
    let screen = call(&mut daemon, "OpenPR", json!({"Lines": 1, "ByCohort": true}));
    let thread_id = call(&mut daemon, "GetPROutline", json!({}))["threads"][0]["id"].clone();
    let place = json!({"Filename": "cart.py", "StartLine": 9, "Line": 10, "Side": "RIGHT", "Body": "First."});
    let draft = call(&mut daemon, "AddComment", place.clone())["id"].clone();
    for (method, params) in [
        ("GetPRPart", json!({"View": screen["view"], "Cursor": screen["next"]})),
        ("CheckComment", place.clone()),
        ("EditComment", json!({"ID": draft, "Body": "Second."})),
        ("DeleteComment", json!({"ID": draft})),
        ("RemovePRComments", json!({})),
        ("GetHunkContext", json!({"Filename": "cart.py", "From": 1, "To": 3})),
        ("GetFileVersions", json!({"Filename": "cart.py"})),
        ("SetTrust", json!({"Scope": "pr"})),
        (
            "SetToken",
            json!({"Host": github.url().trim_start_matches("http://"), "Token": "unused-token"}),
        ),
        ("CancelAIFeature", json!({"Feature": FLAGS})),
        (
            "UpdateFinding",
            json!({"Fingerprint": findings[1]["fingerprint"], "Action": "dismiss", "Reason": "No."}),
        ),
        ("PublishReview", json!({})),
        ("CloseReview", json!({})),
        ("PostComment", json!({"Body": "Hello."})),
        ("SetReaction", json!({"ID": thread, "Emoji": "👍"})),
        ("ResolveThread", json!({"ThreadID": thread_id})),
        ("PreviewReview", json!({})),
        ("SubmitReview", json!({"Event": "COMMENT", "Body": "Read it."})),
        ("GetChangesSince", json!({})),
        ("SetViewed", json!({"Filename": "tax.py"})),
        ("AddComment", place),
        ("SetFeedback", json!({"Body": "So far so good."})),
        ("GetDrafts", json!({})),
        ("GetLearned", json!({})),
        ("GetPluginOutput", json!({})),
        ("GetAIOutput", json!({})),
        ("GetPR", json!({})),
    ] {
        call(&mut daemon, method, params);
    }
    github.go_offline();
    daemon.call("PostComment", json!({"Body": "From the train."}));
    call(&mut daemon, "RetryOutbox", json!({}));
    call(&mut daemon, "GetOutbox", json!({}));
    call(&mut daemon, "CancelOutbox", json!({"ID": "0"}));
    for name in "AIRunProgress PRUpdated ReviewsUpdated OutboxUpdated FetchProgress PluginFinished"
        .split(' ')
    {
        replies[name] = daemon.note(name);
    }
    replies["AIOutputChanged"] = daemon.changed_output();
    replies["kept"] = kept(&mut daemon);
    replies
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

fn record(world: &World, folder: &Path, replies: &Value, names: &BTreeSet<String>) {
    let host = world.github.url().trim_start_matches("http://");
    let write = |name: &str, text: String| {
        let text = text
            .replace(world.github.url(), SERVER)
            .replace(&host.replace(':', "_"), "github.invalid")
            .replace(host, "github.invalid");
        std::fs::write(
            folder.join(name),
            text.replace(world.root.path().to_str().unwrap(), FOLDER) + "\n",
        )
        .unwrap();
    };
    std::fs::create_dir_all(folder).unwrap();
    let mut replies = replies.clone();
    write("kept.json", format!("{:#}", replies.as_object_mut().unwrap().remove("kept").unwrap()));
    forget_internals(&mut replies);
    write("replies.json", format!("{replies:#}"));
    write("names.txt", names.iter().cloned().collect::<Vec<_>>().join("\n"));
    write("crs.sql", dump(&world.database()));
}

/// The protocol's page calls these the daemon's own.
fn forget_internals(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| {
                !["history", "trace", "security_was_read"].contains(&name.as_str())
            });
            fields.values_mut().for_each(forget_internals);
        }
        Value::Array(items) => {
            items.truncate(1);
            items.iter_mut().for_each(forget_internals);
        }
        _ => {}
    }
}

/// As SQL, which unlike the file can be read in a diff.
fn dump(database: &Connection) -> String {
    let texts = |sql: &str| {
        database
            .prepare(sql)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect::<Vec<String>>()
    };
    let mut statements =
        texts("SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version");
    statements.extend(texts("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'"));
    for table in texts(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'events'",
    ) {
        let values =
            texts(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"))
                .join(" || ', ' || ");
        statements.extend(texts(&format!(
            "SELECT 'INSERT INTO {table} VALUES (' || {values} || ')' FROM {table}"
        )));
    }
    statements.join(";\n") + ";"
}
