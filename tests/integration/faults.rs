//! A machine that fails us: the disk, the database, the home folder. Nothing written may be lost.

use std::os::unix::fs::FileExt;

use crate::support::*;

fn with_a_draft() -> World {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Keep me.");
    assert!(daemon.hang_up());
    world
}

fn drafts(daemon: &mut Daemon) -> Value {
    column(&daemon.ask("GetPR")["drafts"], "body")
}

fn kept_aside(world: &World) -> Vec<Vec<u8>> {
    let files = world.path("home").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_one = |path: &std::path::PathBuf| {
        path.to_str().is_some_and(|name| {
            name.contains(".damaged-") && !name.ends_with("-wal") && !name.ends_with("-shm")
        })
    };
    files.filter(is_one).map(|path| std::fs::read(path).unwrap()).collect()
}

#[test]
fn a_file_that_is_no_database_is_kept_aside() {
    let world = with_a_draft();
    world.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let rubbish = b"not a database, but perhaps somebody's notes".repeat(200);
    std::fs::write(world.path("home/crs.db"), &rubbish).unwrap();
    let ran = world.cli(&["show", PR]);
    assert_eq!((ran.code, kept_aside(&world)), (0, vec![rubbish]));
    assert_holds(ran.stderr, "Not all drafts could be rescued");
}

#[test]
fn damage_that_shows_later_costs_no_draft() {
    let world = with_a_draft();
    let database = world.database();
    let place = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'pulls'";
    let offset: u64 = database.query_row(place, [], |row| row.get(0)).unwrap();
    drop(database);
    std::fs::File::options()
        .write(true)
        .open(world.path("home/crs.db"))
        .unwrap()
        .write_all_at(&[0xff; 64], offset)
        .unwrap();
    let mut daemon = world.serve();
    assert_holds(daemon.refusal("GetPR", json!({})), "start crs again");
    assert!(daemon.hang_up());
    let mut daemon = world.serve();
    assert_holds(&daemon.ask("GetAllReviews")["warning"], "Your drafts were rescued");
    assert_eq!((drafts(&mut daemon), kept_aside(&world).len()), (json!(["Keep me."]), 1));
    assert_eq!(daemon.ask("GetPR")["drafts"][0]["line"], 10);
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let world = with_a_draft();
    world.database().execute_batch("PRAGMA user_version = 9999").unwrap();
    let before = std::fs::read(world.path("home/crs.db")).unwrap();
    let ran = world.cli(&["show", PR]);
    assert_holds(ran.stderr, "upgrade crs");
    assert_eq!((ran.code, std::fs::read(world.path("home/crs.db")).unwrap() == before), (1, true));
}

#[test]
fn a_locked_database_refuses_a_draft_and_takes_it_later() {
    let world = with_a_draft();
    let (mut daemon, database) = (world.open(), world.database());
    daemon.ask("SyncReviews");
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let draft = json!({"Filename": "cart.py", "Line": 30, "Body": "Later."});
    assert_holds(daemon.refusal("AddComment", draft.clone()), "keeps it locked");
    assert_eq!(drafts(&mut daemon), json!(["Keep me."]));
    drop(database);
    daemon.call("AddComment", draft);
    assert_eq!(drafts(&mut daemon), json!(["Keep me.", "Later."]));
}

#[test]
fn a_full_disk_refuses_a_draft_and_loses_none() {
    let world = with_a_draft();
    // Past this size a write fails, as on a full disk.
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$0\" serve"])
        .arg(&world.program)
        .env_clear()
        .envs(&world.env);
    let (mut daemon, mut kept) = (Daemon::start(limited), vec!["Keep me.".to_owned()]);
    let refusal = loop {
        let body = format!("{} {}", kept.len(), "x".repeat(60_000));
        let id =
            daemon.send("AddComment", json!({"Filename": "cart.py", "Line": 30, "Body": body}));
        match daemon.reply(id)["error"]["message"].as_str() {
            Some(refusal) => break refusal.to_owned(),
            None => kept.push(body),
        }
        assert!(kept.len() < 100, "the disk never filled");
    };
    assert_holds(refusal, "free disk space");
    drop(daemon);
    assert_eq!(drafts(&mut world.serve()), json!(kept));
}

#[test]
fn a_home_that_cannot_be_made_is_named() {
    let mut world = World::new();
    world.env.insert("CRS_HOME", world.path("config.toml/home").display().to_string());
    let ran = world.cli(&["list"]);
    assert_eq!(ran.code, 1);
    assert_holds(&ran.stderr, "config.toml/home");
    assert_holds(&ran.stderr, "check its permissions");
}

#[test]
fn two_daemons_and_the_command_line_share_a_home() {
    let world = World::with_pull();
    let mut daemons = [world.open(), world.open()];
    let shows: Vec<_> = (0..4)
        .map(|_| world.command(&["show", PR]).stdout(std::process::Stdio::null()).spawn().unwrap())
        .collect();
    let send = |at: usize| {
        (
            at % 2,
            daemons[at % 2].send(
                "AddComment",
                json!({"Filename": "cart.py", "Line": 10, "Body": format!("Draft {at}")}),
            ),
        )
    };
    for (daemon, id) in (0..40).map(send).collect::<Vec<_>>() {
        assert!(daemons[daemon].reply(id)["error"].is_null());
    }
    assert!(shows.into_iter().all(|mut show| show.wait().unwrap().success()));
    let submit = json!({"Event": "COMMENT", "Body": "Summary."});
    let sent = [0, 1].map(|at| daemons[at].send("SubmitReview", submit.clone()));
    assert_eq!(
        [0, 1].map(|at| daemons[at].reply(sent[at])["result"]["okay"].clone()),
        [true, true]
    );
    let (reviews, comments) = world.github.mine();
    assert_eq!((reviews.len(), comments.len()), (1, 40));
}

#[test]
fn a_comment_that_lands_late_is_not_posted_again_after_a_restart() {
    let world = World::with_pull();
    world.github.fail("mutation", 1, Reply::lost());
    let mut daemon = world.open();
    assert_eq!(daemon.call("PostComment", json!({"Body": "Once."}))["state"], "queued");
    drop(daemon);
    // It lands just after the next look has found nothing.
    let (github, has_landed) = (world.github.clone(), std::sync::Once::new());
    world.github.intercept(move |request, answer| {
        let reply = answer();
        has_landed.call_once(|| {
            drop(request.holds("PullRequest").then(|| github.comment(1, "me", "Once.")))
        });
        Some(reply)
    });
    world.serve().ask("RetryOutbox");
    assert_eq!(world.github.mine().1, ["Once."]);
}

#[test]
fn a_daemon_acknowledges_no_draft_into_a_file_that_was_set_aside() {
    let world = with_a_draft();
    let mut daemon = world.open();
    std::fs::rename(world.path("home/crs.db"), world.path("home/aside")).unwrap();
    let draft = json!({"Filename": "cart.py", "Line": 30, "Body": "Lost?"});
    assert_holds(daemon.refusal("AddComment", draft), "start crs again");
}

#[test]
fn one_bad_page_costs_only_the_drafts_on_it() {
    let world = World::with_pull();
    let mut daemon = world.open();
    (0..30).for_each(|at| drop(daemon.draft(10, &format!("Draft {at}. {}", "x".repeat(900)))));
    assert!(daemon.hang_up());
    world.database().execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let mut bytes = std::fs::read(world.path("home/crs.db")).unwrap();
    let middle = bytes.windows(9).position(|text| text == b"Draft 15.").unwrap();
    bytes[middle / 4096 * 4096..][..64].fill(0xff);
    std::fs::write(world.path("home/crs.db"), bytes).unwrap();
    assert_eq!(world.cli(&["show", PR]).code, 1);
    let left = drafts(&mut world.serve()).as_array().unwrap().len();
    assert!((25..30).contains(&left), "{left}");
}

#[test]
fn a_fetch_is_announced_even_if_a_step_after_its_commit_fails() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Zero?");
    let refuse_moves =
        "CREATE TRIGGER no_moves BEFORE UPDATE ON drafts BEGIN SELECT raise(ABORT, 'no'); END";
    world.database().execute_batch(refuse_moves).unwrap();
    world.github.push(1, &[("notes.txt", "More.\n")]);

    assert_eq!(daemon.ask("RefreshPR")["updated"], true);
    assert_eq!(daemon.note("PRUpdated")["changed"][0], "head");
    assert_holds(std::fs::read_to_string(world.path("home/crs.log")).unwrap(), "The drafts of");
}
