//! Framing, dialects, bad messages and shutting down.

use std::io::Write;
use std::process::Stdio;
use std::sync::{Arc, Barrier};

use crate::support::*;

fn exchange(world: &World, input: &str) -> Vec<Value> {
    let mut daemon = world
        .command(&["serve"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    daemon.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let ran = Ran::from(daemon.wait_with_output().unwrap());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_bad_message_gets_an_error_and_the_daemon_goes_on() {
    let world = World::new();
    let mut daemon = world.serve();
    let deep = "[".repeat(100_000);
    for (body, code) in [
        (&b"{not json"[..], -32700),
        (b"\xff", -32700),
        (deep.as_bytes(), -32700),
        (b"[]", -32600),
        (br#"{"method": 5}"#, -32600),
    ] {
        daemon.write(body);
        assert_eq!(daemon.take(|message| message.get("error").is_some())["error"]["code"], code);
    }
    assert_holds(daemon.refusal("GetPr", json!({})), "the nearest is GetPR");
    assert_holds(daemon.refusal("RunAIFeature", json!({})), "missing field `Feature`");
    assert_holds(
        daemon.refusal("GetPR", json!({"Owner": "acme"})),
        "give Target, or Owner, Repo and Number",
    );
    assert_eq!(daemon.ask("Hello")["protocol"], 1);
}

#[test]
fn a_batch_gets_a_reply_for_each_id_of_any_kind() {
    let hello = |id: Value| json!({"jsonrpc": "2.0", "id": id, "method": "Hello", "params": null});
    let batch = json!([hello(json!(-1)), {"jsonrpc": "2.0", "method": "Hello"}, hello(json!("é"))]);
    let replies = exchange(&World::new(), &format!("{}\n{batch}\n", hello(json!(1))));
    assert_eq!(
        column(replies.iter().find(|reply| reply.is_array()).unwrap(), "id"),
        json!([-1, "é"])
    );
}

#[test]
fn the_older_dialect_gets_its_own_replies_and_no_notifications() {
    let request = |id, method: &str, params| json!({"id": id, "method": format!("RPCHandler.{method}"), "params": [params]});
    let input = format!(
        "{}\n{}",
        request(1, "SyncReviews", json!({})),
        request(2, "GetPR", json!({"Owner": "a", "Repo": "b", "Number": 1}))
    );
    let mut replies = exchange(&World::new(), &input);
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(replies.len(), 2);
    assert_eq!(replies[0], json!({"id": 1, "result": {"okay": true, "errors": []}, "error": null}));
    assert_holds(replies[1]["error"].as_str().unwrap(), "no pull request a/b#1");
}

#[test]
fn a_slow_request_delays_no_other() {
    let world = World::with_pull();
    let gate = Arc::new(Barrier::new(2));
    let held = Arc::clone(&gate);
    world
        .github
        .intercept(move |request, _| request.holds("PullRequest(").then(|| held.wait()).and(None));
    let mut daemon = world.serve();
    let slow = daemon.send("GetPR", json!({}));
    assert_eq!(daemon.ask("GetAllReviews")["items"], json!([]));
    gate.wait();
    assert_eq!(daemon.reply(slow)["result"]["target"], PR);
}

#[test]
fn closing_stdin_stops_the_runs_and_leaves_nothing_behind() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(EASE, "");
    daemon.force(EASE);
    let call = world.model.next_call();
    assert!(daemon.hang_up());
    call.wait_for_its_end();
    assert_holds(world.call_log(), "FAILURE at cancelled");
    assert_eq!(world.serve().output(EASE)["status"], "not-run");
}

#[test]
fn many_requests_that_need_the_same_lock_are_all_answered() {
    let world = World::new();
    let mut daemon = world.serve();
    // More than the runtime has threads for work that blocks.
    let sent: Vec<u64> = (0..600).map(|_| daemon.send("UpdateConfig", json!({}))).collect();
    sent.into_iter().for_each(|id| assert_eq!(daemon.reply(id)["result"]["okay"], true));
}
