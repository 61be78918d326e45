//! The commands, as a person or a script sees them.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn show_prints_other_peoples_text_as_text() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Why?\x1b[2J\ndiff --git a/forged b/forged");
    let shown =
        world.cli(&["show", &format!("{}/acme/shop/pull/1/files", world.github.url())]).stdout;
    assert!(
        shown.starts_with("Change 1\nacme/shop#1\nann · open · topic-1 → main · 2 files"),
        "{shown}"
    );
    assert_holds(&shown, "bob on cart.py:10\n  │ Why?\\u{1b}[2J\n  │ diff --git a/forged");
    assert_eq!(world.path("home").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn offline_the_stored_copy_is_printed_and_no_copy_is_a_failure() {
    let world = World::with_pull();
    world.configure("");
    let commands = [&["list"][..], &["show", PR]];
    for (is_online, code, is_printed) in [(false, 1, false), (true, 0, true), (false, 0, true)] {
        world.github.fail("", if is_online { 0 } else { usize::MAX }, Reply::lost());
        for ran in commands.map(|arguments| world.cli(arguments)) {
            assert_eq!(
                (ran.code, ran.stdout.contains("Change 1"), ran.stderr.contains("Cannot reach")),
                (code, is_printed, !is_online),
                "{ran:?}"
            );
        }
    }
}

#[test]
fn wrong_usage_exits_with_two() {
    let world = World::new();
    for arguments in [&["nope"][..], &["show"], &["show", "nonsense"], &["run", "nope", PR]] {
        assert_eq!(world.cli(arguments).code, 2, "{arguments:?}");
    }
}

#[test]
fn an_exported_key_alone_sends_no_code_anywhere() {
    let mut world = World::with_pull();
    let gemini = Server::replying(vec![Reply::new(400, "{}")]);
    world.env.insert("GEMINI_API_KEY", "exported".into());
    world.configure(&format!("AI.GeminiURL = '{}'", gemini.url));
    let ran = world.cli(&["run", EASE, PR, "--model", "a/b"]);
    assert_eq!((ran.code, gemini.take_requests().len()), (1, 0));
    assert_holds(ran.stderr, "No provider is chosen for review-ease; pass --provider");
    world.cli(&["run", EASE, PR, "--provider", "gemini"]);
    assert_eq!(gemini.take_requests().len(), 1);
}

#[test]
fn run_fetches_first_and_calls_the_model_only_for_what_is_new() {
    let world = World::with_pull();
    let run = |rating: &str| {
        world.cli(&["run", EASE, PR, "--command", &format!("echo REVIEW_EASE: {rating}")]).stdout
    };
    assert_eq!(
        (run("easy"), run("hard")),
        ("# Review ease: easy\n".into(), "# Review ease: easy\n".into())
    );
    world.github.push(1, &[("new.py", "x\n")]);
    assert_eq!(run("hard"), "# Review ease: hard\n");
}

#[test]
fn the_doctor_gives_each_problem_its_fix() {
    let mut world = World::new();
    let healthy = world.cli(&["doctor"]);
    assert_eq!(healthy.code, 0, "{healthy:?}");
    assert_holds(healthy.stdout, "me on 127.0.0.1");
    world.env.insert("CRS_GITHUB_TOKEN", "wrong".into());
    let entry = |id, command| {
        format!("[[AIFeatures]]\nID = '{id}'\nEnabled = true\nCommand = '{command}'\n")
    };
    let claude = world.script("bin/claude", "");
    let safe = format!("{claude} -p --tools \"\" --strict-mcp-config");
    world.configure(
        &[entry(EASE, format!("{claude} -p")), entry(ORDER, safe), entry(FLAGS, "absent".into())]
            .concat(),
    );
    let ran = world.cli(&["doctor"]);
    assert_eq!((ran.code, ran.stdout.matches("with its tools on").count()), (1, 1));
    ["add --tools \"\"", "\"absent\" was not found", "does not accept the token"]
        .iter()
        .for_each(|fix| assert_holds(&ran.stdout, fix));
}

#[test]
fn a_database_from_a_newer_version_is_refused_and_left_alone() {
    let world = World::new();
    world.cli(&["list"]);
    rusqlite::Connection::open(world.path("home/crs.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = std::fs::read(world.path("home/crs.db")).unwrap();
    assert_holds(world.cli(&["list"]).stderr, "was written by a newer crs; upgrade crs");
    assert_eq!(std::fs::read(world.path("home/crs.db")).unwrap(), before);
}

#[test]
fn the_demo_prints_its_list_and_reports_and_touches_nothing_of_the_users() {
    let world = World::new();
    let ran = world.cli(&["demo"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
    for part in [
        "scripted stand-in",
        "[hard]",
        "Comments addressed: 3 open, 1 unclear · Feature flags: 2 ungated",
        "All that runs is behind a flag",
        "`shop/backoff.py:17`",
    ] {
        assert_holds(&ran.stdout, part);
    }
    assert!(!world.path("home").exists() && world.github.take_requests().is_empty());

    let own = world.cli(&["demo", "--command", "echo REVIEW_EASE: medium"]).stdout;
    assert_eq!((own.contains("scripted"), own.matches("[medium]").count()), (false, 8));
}

#[test]
fn the_demos_model_answers_the_doctors_probe() {
    let world = World::new();
    let folder = world.path("demo");
    let prepared = world.cli(&["demo", "--prepare", folder.to_str().unwrap()]).stdout;
    let variables = prepared.lines().filter_map(|line| line.split_once('='));
    let ran: Ran = world.command(&["doctor", "--probe"]).envs(variables).output().unwrap().into();
    assert_holds(ran.stdout, "✓ probe");
}
