//! What the user does with a deep review before any of it is published.

use crate::support::*;

fn reviewed(findings: &[Value]) -> (World, Panel, Daemon, Value) {
    let (world, panel, daemon, report) = after_a_review("Level = 'light'", findings);
    (world, panel, daemon, report["findings"][0].clone())
}

#[test]
fn the_stage_goes_from_the_run_to_the_users_closing() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(REVIEW, "[Review]\nLevel = 'light'");
    daemon.force(REVIEW);
    let call = world.model.next_call();
    assert_eq!(daemon.output(REVIEW)["report"], json!({"stage": "in-progress", "unchecked": []}));
    call.answer(filing(&[]));
    world.model.answer(json!({"summary": "Fine."}));
    assert_eq!(daemon.finished(REVIEW)["report"]["stage"], "awaiting-approval");
    assert_eq!(daemon.ask("CloseReview")["output"]["report"]["stage"], "completed");
    assert_eq!(world.github.mine(), (vec![], vec![]));
}

#[test]
fn each_decision_recomputes_the_verdict_with_no_call_and_no_post() {
    let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
    panel.take_roles();
    for (action, expected) in [
        ("confirm", json!(["consensus-ready", ["user"], false, "hold"])),
        ("dismiss", json!(["dismissed", ["user"], false, "ship"])),
        ("reopen", json!(["open", [], false, "hold"])),
        ("resolve", json!(["resolved", [], false, "ship"])),
        ("pin", json!(["open", [], true, "hold"])),
        ("dismiss", json!(["dismissed", [], false, "ship"])),
    ] {
        let updated = daemon.decide(&found, action);
        assert_eq!(
            fields(&updated, "finding/status finding/confirmed_by finding/pinned verdict"),
            expected,
            "{action}"
        );
        assert_eq!(daemon.changed_output()["output"]["report"]["verdict"], expected[3]);
    }
    assert_eq!(world.review(&[])["verdict"], "ship");
    assert_eq!((panel.take_roles(), world.github.mine()), (vec![], (vec![], vec![])));
    assert_holds(
        daemon.refusal("UpdateFinding", json!({"Fingerprint": "0", "Action": "pin"})),
        "no finding",
    );
}

#[test]
fn a_later_review_opens_what_was_resolved_and_not_what_was_dismissed() {
    let (world, _panel, mut daemon, found) = reviewed(&[finding(json!({})), coupon(json!({}))]);
    let second = daemon.report()["findings"][1].clone();
    daemon.decide(&found, "resolve");
    daemon.decide(&second, "dismiss");
    world.github.push(1, &[("cart.py", &lines("cart", &[(1, "import a"), AVERAGE, DISCOUNT]))]);
    assert_eq!(column(&daemon.review()["findings"], "status"), json!(["open", "dismissed"]));
}

#[test]
fn an_adopted_finding_is_one_draft_of_the_users_and_is_not_published_as_well() {
    let (world, _panel, mut daemon, found) =
        reviewed(&[finding(json!({"fix": {"replacement": "average = 0"}}))]);
    let draft = daemon.decide(&found, "adopt")["draft"].clone();
    assert_eq!(daemon.decide(&found, "adopt")["draft"]["id"], draft["id"]);
    assert_holds(draft["body"].as_str().unwrap(), "```suggestion\naverage = 0\n```");
    assert_eq!(
        daemon.call("PublishReview", json!({"IncludeUnconfirmed": true}))["comments"],
        json!([])
    );
    daemon.submit("COMMENT");
    assert_eq!(
        world.github.mine().1,
        [format!("{}: cart.py RIGHT 10", draft["body"].as_str().unwrap())]
    );
}

#[test]
fn a_finding_whose_draft_is_deleted_can_be_published_again() {
    let (_world, _panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
    let draft = daemon.decide(&found, "adopt")["draft"].clone();
    daemon.call("DeleteComment", json!({"ID": draft["id"]}));
    let preview = daemon.call("PublishReview", json!({"IncludeUnconfirmed": true, "DryRun": true}));
    assert_eq!(column(&preview["comments"], "line"), json!([10]));
}

#[test]
fn after_a_push_an_adopted_finding_follows_its_code_or_goes_on_its_file() {
    let (world, _panel, mut daemon, found) = reviewed(&[finding(json!({})), coupon(json!({}))]);
    world.github.push(1, &[("cart.py", &format!("import a\n{}", lines("cart", &[AVERAGE])))]);
    let second = daemon.report()["findings"][1].clone();
    let places =
        [found, second].map(|finding| daemon.decide(&finding, "adopt")["draft"]["line"].clone());
    assert_eq!(places, [json!(11), Value::Null]);
}
