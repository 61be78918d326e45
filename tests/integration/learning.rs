//! What the deep review learns of a repository, and forgetting it.

use crate::support::*;

const REMARK: &str = "An empty cart divides by zero, since the count of items is zero.";

fn learned(world: &World) -> Value {
    serde_json::from_str(&world.cli(&["learned", "acme/shop", "--json"]).stdout).unwrap()
}

/// With a merged pull request whose reviewer said the same once for each of `acted_on`.
fn with_past(acted_on: &[bool]) -> (World, Panel) {
    let world = World::with_pull();
    let past = world.github.open(&[("old.py", "x\n")]);
    for (at, is_outdated) in acted_on.iter().enumerate() {
        world.github.thread(past, "bob", "old.py", 1, REMARK);
        world
            .github
            .edit(past, |pull| pull["reviewThreads"][at]["isOutdated"] = (*is_outdated).into());
    }
    world.github.edit(past, |pull| pull["state"] = "MERGED".into());
    let panel = Panel::on(&world, "");
    (world, panel)
}

#[test]
fn past_comments_demote_or_raise_a_finding_of_their_kind_unless_it_is_protected() {
    for (acted_on, category, is_demoted, confidence) in [
        (&[false, false][..], "correctness", false, 0.9),
        (&[false, false, true], "correctness", true, 0.9),
        (&[false, false, true], "security", false, 0.9),
        (&[false, false, true, true], "correctness", false, 0.9),
        (&[false, true, true, true], "correctness", false, 0.95),
    ] {
        let (world, panel) = with_past(acted_on);
        panel.files(&[finding(json!({"category": category}))]);
        let report = world.review(&[]);
        let found = &report["findings"][0];
        assert_eq!(
            json!([found["demoted"].is_string(), found["confidence"], report["verdict"]]),
            json!([is_demoted, confidence, "hold"]),
            "{acted_on:?} {category}"
        );
    }
}

#[test]
fn a_cluster_that_is_forgotten_no_longer_reaches_a_review() {
    let (world, panel) = with_past(&[false; 3]);
    panel.files(&[finding(json!({}))]);
    world.review(&[]);
    assert_holds(panel.shown("reviewer:qa", "unwelcome comments").unwrap(), REMARK);
    assert_holds(world.cli(&["learned", "acme/shop"]).stdout, "acted on 0 of 3");
    let id = learned(&world)["clusters"][0]["id"].clone();
    assert_eq!(world.serve().call("ForgetLearned", json!({"ID": id}))["forgotten"], 3);
    assert_eq!(world.review(&["--force"])["findings"][0]["demoted"], Value::Null);
    assert_eq!(panel.shown("reviewer:qa", "unwelcome comments"), None);
    assert_eq!(world.cli(&["learned", "acme/shop", "--forget", id.as_str().unwrap()]).code, 1);
}

#[test]
fn it_takes_three_dismissals_to_demote_and_three_resolutions_to_raise() {
    for (action, last) in [("dismiss", json!([true, 0.9])), ("resolve", json!([false, 0.95]))] {
        let world = World::new();
        let panel = Panel::on(&world, "Level = 'light'");
        panel.files(&[finding(json!({}))]);
        let mut daemon = world.serve();
        for expected in [json!([false, 0.9]), json!([false, 0.9]), json!([false, 0.9]), last] {
            let target = format!(
                "acme/shop#{}",
                world.github.open(&[("cart.py", &lines("cart", &[AVERAGE]))])
            );
            daemon.call("RunAIFeature", json!({"Target": target, "Feature": REVIEW}));
            let found = daemon.finished(REVIEW)["report"]["findings"][0].clone();
            assert_eq!(
                json!([found["demoted"].is_string(), found["confidence"]]),
                expected,
                "{action}"
            );
            daemon.call(
                "UpdateFinding",
                json!({"Target": target, "Fingerprint": found["fingerprint"], "Action": action}),
            );
        }
    }
}

#[test]
fn memories_and_the_log_follow_a_review_and_all_of_it_can_be_forgotten() {
    let (world, panel) = with_past(&[]);
    panel.files(&[finding(json!({})), coupon(json!({}))]);
    let mut daemon = world.serve();
    let findings = daemon.review()["findings"].clone();
    daemon.ask("PublishReview");
    world.github.resolve(1, 0, "ann");
    world.github.push(1, &[("new.py", "x\n")]);
    daemon.review();
    for (action, signs) in
        [("dismiss", json!(["resolved", "dismissed"])), ("reopen", json!(["resolved"]))]
    {
        daemon.decide(&findings[1], action);
        assert_eq!(column(&daemon.ask("GetLearned")["memories"], "sign"), signs);
    }
    world.review(&[]);
    assert_eq!(
        fields(&learned(&world)["log"], "0/kind 0/event 1/kind 1/event 1/counts/P1 2"),
        json!(["incremental", null, "full", "COMMENT", 2, null])
    );
    assert_eq!(
        world.cli(&["learned", "acme/shop", "--forget", "all"]).stdout,
        "Forgot 1 comment.\n"
    );
    world.github.comment(1, "bob", "Hm.");
    daemon.ask("SyncPR");
    assert_eq!(fields(&learned(&world), "memories log"), json!([[], []]));
}
