//! Automatic and applied runs.

use crate::support::*;

fn target(number: usize) -> String {
    format!("acme/shop#{number}")
}

fn with_automatic_ratings(pulls: usize, slots: usize) -> World {
    let world = World::new();
    (0..pulls).for_each(|n| assert!(world.github.open(&[("a.py", &format!("{n}\n"))]) > n));
    world.configure(&format!(
        "AI.MaxAutomaticRuns = {slots}\n{}",
        world.entry(EASE, "Automatic = true")
    ));
    world
}

#[test]
fn opening_starts_applied_features_and_never_waits_for_them() {
    let world = World::new();
    world.github.open(&[("a_test.go", "t\n"), ("lib/b.go", "b\n"), ("main.go", "m\n")]);
    let mut daemon = world.serve_feature(ORDER, "");
    assert_eq!(
        column(&daemon.ask("GetPR")["files"], "path"),
        json!(["lib/b.go", "main.go", "a_test.go"])
    );
    world.model.answer("1. `main.go`\n2. a_test.go\n3. invented.go");
    assert_eq!(daemon.note("PRUpdated")["changed"], json!(["order"]));
    let pull = daemon.ask("GetPR");
    assert_eq!(column(&pull["files"], "path"), json!(["main.go", "a_test.go", "lib/b.go"]));
    assert!(pull["diff"].as_str().unwrap().starts_with("diff --git a/main.go"));
    assert_eq!(daemon.output(ORDER)["status"], "success", "opening again starts nothing");
}

#[test]
fn a_sync_rates_the_list_and_the_old_rating_stays_until_the_new_one() {
    let world = with_automatic_ratings(1, 2);
    let mut daemon = world.serve();
    world.model.answer("REVIEW_EASE: easy");
    daemon.finished(EASE);
    world.github.push(1, &[("b.py", "more\n")]);
    daemon.ask("SyncReviews");
    let call = world.model.next_call();
    assert_holds(&daemon.ask("GetAllReviews")["content"], ":shop:easy:");
    call.answer("REVIEW_EASE: hard");
    daemon.finished(EASE);
    assert_eq!(daemon.ask("GetAllReviews")["items"][0]["review_ease"], "hard");
}

#[test]
fn automatic_runs_queue_and_asking_takes_one_over() {
    let world = with_automatic_ratings(2, 1);
    let mut daemon = world.serve();
    let first = world.model.next_call();
    let queued =
        daemon.take(|message| message["params"]["message"] == "Queued")["params"]["target"].clone();
    let params = json!({"Target": queued, "Feature": EASE});
    assert_eq!(daemon.call("GetAIOutput", params.clone())["output"][EASE]["status"], "pending");
    assert_eq!(daemon.call("RunAIFeature", params)["outcome"], "started");
    world.model.answer("REVIEW_EASE: hard");
    assert_eq!(daemon.note("AIRunFinished")["target"], queued);
    first.answer("REVIEW_EASE: easy");
    assert_eq!(daemon.finished(EASE)["brief"], "easy");
}

#[test]
fn a_queued_run_is_dropped_when_its_feature_is_switched_off() {
    let world = with_automatic_ratings(2, 1);
    let mut daemon = world.serve();
    let first = world.model.next_call();
    daemon.take(|message| message["params"]["message"] == "Queued");
    assert_eq!(daemon.call("UpdateConfig", json!({"AIFeatures": []}))["okay"], true);
    first.answer("REVIEW_EASE: easy");
    let mut statuses = [daemon.finished(EASE), daemon.finished(EASE)]
        .map(|output| output["status"].as_str().unwrap().to_owned());
    statuses.sort();
    assert_eq!(statuses, ["not-run", "success"]);
}

#[test]
fn a_failure_is_not_repeated_unless_someone_asks() {
    let world = with_automatic_ratings(1, 1);
    let mut daemon = world.serve();
    world.model.answer("No rating.");
    assert_eq!(daemon.finished(EASE)["status"], "error");
    daemon.ask("SyncReviews");
    // With one slot, a repeat for the first would come before the run for this one.
    world.github.open(&[("second.py", "x\n")]);
    daemon.ask("SyncReviews");
    assert_holds(world.model.answer("REVIEW_EASE: easy"), "second.py");
    assert_eq!(daemon.note("AIRunFinished")["target"], target(2));
    assert_eq!(
        (daemon.output(EASE)["status"].clone(), daemon.ask_for(EASE)),
        (json!("error"), json!("started"))
    );
}

#[test]
fn a_ninth_report_is_busy() {
    let world = World::new();
    (0..9).for_each(|n| assert!(world.github.open(&[("a.py", &format!("{n}\n"))]) > n));
    let mut daemon = world.serve_feature(FLAGS, "");
    let outcomes: Vec<Value> = (1..=9)
        .map(|n| {
            daemon.call("RunAIFeature", json!({"Target": target(n), "Feature": FLAGS}))["outcome"]
                .clone()
        })
        .collect();
    assert_eq!((&outcomes[7], &outcomes[8]), (&json!("started"), &json!("busy")));
}

#[test]
fn ai_repos_holds_on_every_path() {
    let world = World::with_pull();
    let limit = |globs: &str| {
        world.configure(&format!("AI.Repos = {globs}\n{}", world.entry(EASE, "Automatic = true")))
    };
    limit("['other/*']");
    let mut daemon = world.serve();
    daemon.ask("SyncReviews");
    daemon.ask("GetPR");
    assert_eq!(
        (daemon.output(EASE)["status"].clone(), daemon.ask_for(EASE)),
        (json!("not-run"), json!("disabled"))
    );
    for target in [PR, &format!("{}:main..topic-1", world.repo.dir.display())] {
        assert_holds(
            world.cli(&["run", EASE, target, "--command", "cat"]).stderr,
            "AI.Repos does not let the code of acme/shop",
        );
    }
    drop(daemon);
    limit("['ACME/*']");
    let _daemon = world.serve();
    assert_eq!(world.model.next_call().feature, EASE);
}

#[test]
fn the_older_servers_cache_serves_until_our_own_run_stores_a_result() {
    let world = World::with_pull();
    std::fs::create_dir(world.path("home")).unwrap();
    let path = world.path("home/codereviewserver.db");
    let rows = format!(
        "(1, 'Shop', '{}', '[\"tax.py\"]', 'hard', '2026-02-01'), (1, 'Shop', 'old', '[]', 'easy', '2026-01-01')",
        world.github.head(1)
    );
    let table =
        "DiffFileOrderingCache (pr_number, repo, sha, ordering_json, review_ease, updated_at)";
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch(&format!("CREATE TABLE {table}; INSERT INTO {table} VALUES {rows}"))
        .unwrap();
    let before = std::fs::read(&path).unwrap();
    world.configure(&format!(
        "Workflows = []\nExperimentalLLMFileOrdering = true\n{}",
        world.entry(EASE, "")
    ));
    let mut daemon = world.serve();
    assert_eq!(
        fields(&daemon.ask("GetPR"), "metadata/review_ease files/0/path"),
        json!(["hard", "tax.py"])
    );
    world.model.answer("REVIEW_EASE: medium");
    daemon.finished(EASE);
    assert_eq!(daemon.ask("GetPR")["metadata"]["review_ease"], "medium");
    assert_eq!(std::fs::read(&path).unwrap(), before);

    std::fs::write(&path, "not a database, though long enough to be taken for one").unwrap();
    assert_eq!(world.serve().ask("GetPR")["files"][0]["path"], "cart.py");
}

#[test]
fn a_push_during_a_run_gets_a_run_of_its_own() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(EASE, "");
    daemon.ask("GetPR");
    let first = world.model.next_call();
    world.github.push(1, &[("pushed.py", "x\n")]);
    daemon.ask("SyncPR");
    first.answer("REVIEW_EASE: easy");
    assert_holds(world.model.next_call().prompt, "pushed.py");
}

#[test]
fn a_queued_run_goes_to_the_provider_that_is_set_when_it_starts() {
    let world = with_automatic_ratings(2, 1);
    let mut daemon = world.serve();
    let first = world.model.next_call();
    daemon.take(|message| message["params"]["message"] == "Queued");
    let entry = json!({"ID": EASE, "Enabled": true, "Automatic": true, "Command": "echo REVIEW_EASE: hard"});
    daemon.call("UpdateConfig", json!({"AIFeatures": [entry]}));
    first.answer("REVIEW_EASE: easy");
    assert_eq!([(); 2].map(|()| daemon.finished(EASE)["brief"].clone()), ["easy", "hard"]);
}
