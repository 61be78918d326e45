//! Checks and their logs, and what stands against an approval or a merge.

use crate::support::*;

const PAGE: &str = "https://example.com/job";

fn job(id: u64, name: &str, conclusion: &str, run: u64) -> Value {
    let workflow_run = json!({"databaseId": run, "workflow": {"name": format!("Flow {run}")}});
    json!({"databaseId": id, "name": name, "conclusion": conclusion, "detailsUrl": PAGE, "checkSuite": {"workflowRun": workflow_run}})
}

/// A world whose one job has failed with this log, which another server holds.
fn with_log(log: Vec<u8>) -> (World, Server) {
    let world = World::with_pull();
    world.github.edit(1, |pull| pull["checks"] = json!([job(7_000_000_000, "unit", "FAILURE", 1)]));
    let store = Server::replying(vec![Reply { body: log, ..Reply::new(200, "") }]);
    world.github.fail(
        "/logs",
        usize::MAX,
        Reply::new(302, "").with("Location", &format!("{}/log?sig=1", store.url)),
    );
    (world, store)
}

fn log_of(world: &World) -> Value {
    world.open().call("GetCheckLog", json!({"Check": "7000000000"}))
}

#[test]
fn checks_come_failures_first_through_every_page_and_are_kept_for_offline() {
    let world = World::with_pull();
    let mut checks: Vec<Value> = (0..60).map(|id| job(id, "shard", "SUCCESS", 1)).collect();
    let note = |path| json!({"path": path, "message": "Zero", "annotationLevel": "FAILURE", "location": {"start": {"line": 10}}});
    checks.push(json!({"id": "S", "context": "deploy", "state": "ERROR", "isRequired": true, "annotations": {"nodes": [note("cart.py"), note(".github")]}}));
    world.github.edit(1, |pull| pull["checks"] = checks.into());
    let mut daemon = world.open();
    let listed = daemon.ask("GetChecks");
    assert_eq!(listed["checks"].as_array().unwrap().len(), 61);
    let annotations =
        json!([{"path": "cart.py", "line": 10, "message": "Zero", "level": "failure"}]);
    assert_eq!(
        fields(&listed["checks"][0], "name state required annotations"),
        json!(["deploy", "failing", true, annotations])
    );
    assert_holds(
        daemon.refusal("GetCheckLog", json!({"Check": "S"})),
        "deploy is not a job of GitHub Actions",
    );
    world.github.go_offline();
    let offline = daemon.ask("GetChecks");
    assert_eq!(offline["checks"], listed["checks"]);
    assert_holds(&offline["missing"], "as they were last fetched");
}

#[test]
fn a_log_is_plain_and_leads_to_its_cause_and_its_store_sees_no_token() {
    let rows = [
        "\x1b[32mok\x1b[0m\x1b]0;title\x07",
        "10%\r100%",
        "  File \"/home/runner/work/shop/shop/cart.py\", line 10",
        "ZeroDivisionError: no",
        "##[endgroup]",
        "##[error]Process completed",
    ];
    let log: String = rows.map(|row| format!("2026-12-01T10:00:00.1234567Z {row}\r\n")).concat();
    let (world, store) = with_log([b"\xef\xbb\xbf", log.as_bytes(), b"caf\xe9"].concat());
    let log = log_of(&world);
    let text: Vec<&str> = log["text"].as_str().unwrap().lines().collect();
    assert_eq!(text, ["ok", "100%", rows[2], rows[3], rows[5], "caf\u{fffd}"]);
    assert_eq!(
        fields(&log, "error_row places"),
        json!([4, [{"row": 3, "path": "cart.py", "line": 10}]])
    );
    assert_holds(&log["notes"], "not UTF-8");
    assert_eq!(store.take_requests().pop().unwrap().headers.get("authorization"), None);
}

#[test]
fn of_a_long_log_the_end_is_kept_and_an_expired_one_gives_its_page() {
    let (world, _store) =
        with_log((format!("{}\n", "x".repeat(999)).repeat(10_000) + "FAILED at last\n").into());
    let log = log_of(&world);
    assert!(log["text"].as_str().unwrap().len() <= 4 << 20);
    assert_holds(&log["notes"], "only its end");
    let excerpt: Vec<&str> = log["excerpt"].as_str().unwrap().lines().collect();
    assert_eq!((excerpt.len(), excerpt[99]), (100, "FAILED at last"));
    world.github.fail("/logs", 1, Reply::new(410, "{}"));
    assert_holds(
        world.open().refusal("GetCheckLog", json!({"Check": "unit"})),
        &format!("has expired; see {PAGE}"),
    );
}

#[test]
fn a_question_about_a_check_takes_its_log_along() {
    let (world, _store) = with_log("FAILED test_average\n".into());
    let mut daemon = world.serve_feature("chat", "");
    daemon.call("Ask", json!({"Question": "Why?", "Check": "7000000000"}));
    assert_holds(world.model.answer("It divides by zero."), "FAILED test_average");
}

#[test]
fn each_workflow_with_a_failed_job_runs_again_once_unless_the_head_has_moved() {
    let world = World::with_pull();
    let jobs = [
        job(1, "a", "FAILURE", 1),
        job(2, "b", "TIMED_OUT", 1),
        job(3, "c", "SUCCESS", 2),
        job(4, "d", "FAILURE", 3),
    ];
    world.github.edit(1, |pull| pull["checks"] = json!(jobs));
    let mut daemon = world.open();
    assert_holds(
        daemon.refusal("RerunChecks", json!({"HeadSHA": "a".repeat(40)})),
        "The head has moved",
    );
    world.github.fail(
        "runs/3/",
        1,
        Reply::new(403, json!({"message": "This workflow is already running"})),
    );
    let outcome = daemon.ask("RerunChecks");
    assert_eq!(outcome["okay"], false);
    assert_holds(&outcome["message"], "of Flow 1 run again. Flow 3 is still running");
    assert_eq!(
        world.github.take_requests().iter().filter(|request| request.holds("rerun")).count(),
        2
    );
}

#[test]
fn nothing_is_merged_into_another_base_than_was_shown() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.edit(1, |pull| pull["baseRefName"] = "release".into());
    let merge = json!({"HeadSHA": world.github.head(1)});
    for _ in 0..2 {
        assert_holds(daemon.refusal("MergePR", merge.clone()), "from main to release");
    }
    daemon.ask("GetPROutline");
    assert_eq!(daemon.call("MergePR", merge)["merge"], "merged");
}

#[test]
fn the_excerpt_has_a_failure_that_is_far_above_the_end_of_its_step() {
    let passing = "ok\n".repeat(300);
    let log = format!(
        "FAILED but allowed\n##[group]Run go test\n{passing}--- FAIL: TestAverage\n{passing}FAIL\n##[error]Process completed with exit code 1.\n"
    );
    let (world, _store) = with_log(log.into());
    let log = log_of(&world);
    assert_eq!(log["error_row"], 303);
    assert_holds(&log["excerpt"], "TestAverage");
    assert_holds(&log["excerpt"], "exit code 1");
    assert!(log["excerpt"].as_str().unwrap().lines().count() <= 100);
}

#[test]
fn an_approval_and_a_merge_warn_of_what_stands_against_them() {
    let world = World::with_pull();
    let mut daemon = world.open();
    assert_eq!(daemon.call("PreviewReview", json!({"Event": "APPROVE"}))["warnings"], json!([]));
    world.github.edit(1, |pull| pull["ci"] = "FAILURE".into());
    world.github.review(1, "me", "CHANGES_REQUESTED", "No.");
    world.github.review(1, "mia", "CHANGES_REQUESTED", "No.");
    world.github.thread(1, "mia", "cart.py", 10, "Zero?");
    daemon.call("SetViewed", json!({"Filename": "tax.py"}));
    let mut warnings = vec![
        "The check tests fails.",
        "Changes are requested by mia.",
        "You have not marked 2 of 3 hunks as reviewed.",
    ];
    assert_eq!(
        daemon.call("PreviewReview", json!({"Event": "APPROVE"}))["warnings"],
        json!(warnings)
    );
    assert_eq!(
        fields(&daemon.ask("PreviewReview"), "warnings approval_warnings"),
        json!([[], warnings])
    );
    warnings.push("It has 1 open thread.");
    assert_eq!(
        daemon.call("PreviewMerge", json!({"HeadSHA": world.github.head(1)}))["warnings"],
        json!(warnings)
    );
}

#[test]
fn only_a_client_that_asks_for_it_joins_a_queue_or_turns_auto_merge_on() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let later = json!({"HeadSHA": world.github.head(1), "Later": true});
    world.github.edit(1, |pull| pull["isMergeQueueEnabled"] = true.into());
    assert_holds(
        daemon.refusal("MergePR", json!({"HeadSHA": world.github.head(1)})),
        "has a merge queue",
    );
    world.github.edit(1, |pull| {
        pull["mergeStateStatus"] = "BLOCKED".into();
        pull["repository"]["autoMergeAllowed"] = true.into();
    });
    let for_the_queue =
        json!({"HeadSHA": world.github.head(1), "Later": true, "Previewed": "queued"});
    assert_holds(daemon.refusal("MergePR", for_the_queue), "has begun to block");
    assert_eq!(daemon.call("MergePR", later.clone())["merge"], "auto");
    world.github.edit(1, |pull| pull["mergeStateStatus"] = "CLEAN".into());
    let _lost = world.github.fail_write(0, true, Some(Reply::lost()));
    assert_eq!(daemon.call("MergePR", later)["merge"], "queued");
    assert_eq!(daemon.ask("GetPR")["metadata"]["state"], "open");
}

#[test]
fn a_layer_of_githubs_own_stack_is_merged_only_with_those_below_it_confirmed() {
    let world = World::with_pull();
    let layer = |position, number, state| json!({"position": position, "pullRequest": {"number": number, "state": state}});
    let layers =
        [layer(4, 9, "OPEN"), layer(3, 1, "OPEN"), layer(2, 8, "OPEN"), layer(1, 7, "MERGED")];
    world.github.edit(1, |pull| pull["stack"] = json!({"entries": {"nodes": layers}}));
    world.github.intercept(|request, _| {
        let status = if request.method == "PUT" { "pending" } else { "merged" };
        request
            .holds("merge-async")
            .then(|| Reply::new(200, json!({"status": status, "details": {"uuid": "u"}})))
    });
    let mut daemon = world.open();
    let head = world.github.head(1);
    assert_holds(
        daemon.refusal("MergePR", json!({"HeadSHA": head})),
        "GitHub would merge #8 with it",
    );
    assert_eq!(
        daemon.call("MergePR", json!({"HeadSHA": head, "WithStack": true}))["merge"],
        "merged"
    );
    assert!(world.github.take_requests().iter().any(|request| request.holds("merge-async/u")));
}
