//! One run at a time, its cache key, and every way in which it can end.

use crate::support::*;

fn rate(world: &World, daemon: &mut Daemon, answer: &str) -> Value {
    daemon.force(EASE);
    world.model.answer(answer);
    daemon.finished(EASE)
}

#[test]
fn nothing_runs_unless_it_is_enabled() {
    let world = World::with_pull();
    let mut daemon = world.serve();
    assert_eq!(
        column(&daemon.ask("ListAIFeatures")["features"], "enabled"),
        json!([false, false, false, false, false])
    );
    assert_eq!(
        (daemon.ask_for(EASE), daemon.ask_for("nope")),
        (json!("disabled"), json!("unknown-feature"))
    );
    assert_eq!(daemon.ask("GetAIOutput")["output"], json!({}));
    assert!(world.github.take_requests().is_empty());
}

#[test]
fn a_result_answers_only_for_its_head_and_its_discussion() {
    let world = World::with_pull();
    world.github.thread(1, "ann", "cart.py", 10, "Note.");
    assert_eq!(
        world.serve_feature(ADDRESSED, "").run(ADDRESSED)["covers_sha"],
        world.github.head(1)
    );
    let mut daemon = world.serve();
    assert_eq!(daemon.ask_for(ADDRESSED), "up-to-date");
    let changes: [&dyn Fn(); 4] = [
        &|| world.github.resolve(1, 0, "bob"),
        &|| {
            world
                .github
                .edit(1, |pull| pull["reviewThreads"][0]["comments"][0]["body"] = "Edited.".into())
        },
        &|| drop(world.github.review(1, "eve", "APPROVED", "")),
        &|| world.github.push(1, &[("new.py", "x\n")]),
    ];
    for change in changes {
        change();
        daemon.ask("SyncPR");
        assert_eq!(daemon.output(ADDRESSED)["stale"], true);
        assert_eq!(daemon.run(ADDRESSED)["stale"], false);
    }
}

#[test]
fn a_comment_or_an_amend_costs_a_code_only_feature_nothing_and_a_new_base_does() {
    let world = World::with_pull();
    let first_head = world.github.head(1);
    let mut daemon = world.serve_feature(FLAGS, "");
    daemon.force(FLAGS);
    world.model.answer(json!({"changes": []}));
    daemon.finished(FLAGS);
    world.github.comment(1, "bob", "Hello.");
    daemon.ask("SyncPR");
    assert_eq!(daemon.ask_for(FLAGS), "up-to-date");

    world.github.push(1, &[]);
    daemon.ask("SyncPR");
    assert_eq!(daemon.run(FLAGS)["covers_sha"], world.github.head(1));

    world
        .github
        .edit(1, |pull| (pull["baseRefOid"], pull["changedFiles"]) = (first_head.into(), 0.into()));
    daemon.ask("SyncPR");
    assert_eq!(daemon.output(FLAGS)["stale"], true);
}

#[test]
fn a_result_covers_what_its_run_read() {
    let world = World::with_pull();
    let (mut daemon, read) = (world.serve_feature(FLAGS, ""), world.github.head(1));
    daemon.force(FLAGS);
    let call = world.model.next_call();
    world.github.push(1, &[("new.py", "x\n")]);
    daemon.ask("SyncPR");
    call.answer(json!({"changes": []}));
    assert_eq!(
        fields(&daemon.finished(FLAGS), "covers_sha current_sha stale"),
        json!([read, world.github.head(1), true])
    );
}

#[test]
fn the_last_good_body_outlasts_a_pending_and_a_failed_run() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(EASE, "");
    let good = rate(&world, &mut daemon, "REVIEW_EASE: easy")["body"].clone();
    daemon.force(EASE);
    let call = world.model.next_call();
    assert_eq!(daemon.ask_for(EASE), "already-running");
    assert_eq!(fields(&daemon.output(EASE), "status body"), json!(["pending", good]));
    call.answer("No idea.");
    assert_eq!(fields(&daemon.finished(EASE), "status body"), json!(["error", good]));
    assert_holds(world.call_log(), "FAILURE at parse");
    assert_eq!(
        fields(&rate(&world, &mut daemon, "REVIEW_EASE: hard"), "status error report"),
        json!(["success", null, {"rating": "hard"}])
    );
}

#[test]
fn a_cancel_a_deadline_and_a_kill_each_end_the_command_with_its_children() {
    let world = World::with_pull();
    let hang = |daemon: &mut Daemon| {
        daemon.force(EASE);
        let call = world.model.next_call();
        call.run("sleep 600 & sleep 600");
        call
    };
    let mut daemon = world.serve_feature(EASE, "");
    let call = hang(&mut daemon);
    drop(daemon);
    call.wait_for_its_end();

    let mut daemon = world.serve();
    assert_eq!(daemon.output(EASE)["status"], "not-run");
    let call = hang(&mut daemon);
    assert_eq!(daemon.call("CancelAIFeature", json!({"Feature": EASE}))["okay"], true);
    assert_eq!(daemon.finished(EASE)["error"], "The run was cancelled.");
    call.wait_for_its_end();
    assert_eq!(daemon.call("CancelAIFeature", json!({"Feature": EASE}))["okay"], false);

    world.configure(&format!("Workflows = []\n[[AIFeatures]]\nID = '{EASE}'\nEnabled = true\nCommand = 'sleep 600'\nTimeoutSeconds = 1"));
    assert_holds(&world.serve().run(EASE)["error"], "took more than 1 s");
    assert_holds(world.call_log(), "FAILURE at timeout");
}

#[test]
fn two_daemons_share_one_run_and_hear_of_each_end() {
    let world = World::with_pull();
    let (mut one, mut two) = (world.serve_feature(EASE, ""), world.serve());
    one.force(EASE);
    let call = world.model.next_call();
    assert_eq!(two.ask_for(EASE), "already-running");
    call.answer("REVIEW_EASE: easy");
    assert_eq!(
        (two.finished(EASE)["brief"].clone(), one.finished(EASE)["brief"].clone()),
        (json!("easy"), json!("easy"))
    );

    one.force(EASE);
    let call = world.model.next_call();
    assert_eq!(two.call("CancelAIFeature", json!({"Feature": EASE}))["okay"], true);
    call.wait_for_its_end();
    assert_eq!(
        (two.finished(EASE)["status"].clone(), one.finished(EASE)["status"].clone()),
        (json!("success"), json!("success"))
    );

    one.force(EASE);
    world.model.next_call();
    assert_eq!(two.output(EASE)["status"], "pending");
    drop(one);
    assert_eq!(two.finished(EASE)["status"], "success");
}

#[test]
fn the_call_log_has_one_entry_a_run_and_no_secret_and_rotates() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(EASE, "");
    std::fs::File::create(world.path("home/llm_calls.log"))
        .unwrap()
        .set_len(10 * 1024 * 1024)
        .unwrap();
    rate(&world, &mut daemon, &format!("=== AI Feature Run ===\nOutcome: fine {TOKEN}"));
    let log = world.call_log();
    let names: Vec<&str> = log
        .lines()
        .filter(|line| !line.starts_with(' '))
        .filter_map(|line| Some(line.split_once(": ")?.0))
        .collect();
    assert_eq!(
        names.join(" "),
        "Time PR Trigger Feature Mode Inputs Provider Model Calls Usage Duration Outcome Answer"
    );
    assert_eq!((log.matches("=== AI Feature Run ===").count(), log.contains(TOKEN)), (1, false));
    assert!(world.path("home/llm_calls.log.1").exists());
}
