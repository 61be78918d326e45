//! More findings must not mean more noise: votes, one cause at two places, minor notes and edits.

use std::sync::{Arc, Barrier};

use crate::support::*;

fn preview(daemon: &mut Daemon, options: Value) -> Value {
    let mut params = json!({"DryRun": true});
    params.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    daemon.call("PublishReview", params)
}

/// A review in which the lead gives these two findings one cause.
fn paired(first: Value, second: Value, votes: [&str; 2]) -> (World, Panel, Daemon, Value) {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.files(&[first, second]);
    panel
        .says("peer", json!({"votes": [{"id": 1, "vote": votes[0]}, {"id": 2, "vote": votes[1]}]}));
    panel.says("lead", json!({"summary": "It averages.", "duplicates": [[2, 1]]}));
    let mut daemon = world.serve();
    let report = daemon.review();
    (world, panel, daemon, report)
}

#[test]
fn one_peer_votes_but_all_on_a_p0_and_another_stands_in_for_one_that_fails() {
    let (_world, panel, mut daemon, report) =
        after_a_review("", &[finding(json!({"priority": "P0"})), coupon(json!({}))]);
    assert_eq!(column(&report["findings"], "confirmed_by"), json!([["qa", "architect"], ["qa"]]));
    panel.fails("peer:qa");
    daemon.force(REVIEW);
    assert_eq!(
        column(&daemon.finished(REVIEW)["report"]["findings"], "confirmed_by"),
        json!([["architect"], ["architect"]])
    );
}

#[test]
fn nothing_under_seventy_is_published_unless_the_user_confirms_it() {
    let unsure = |priority, confidence| json!({"priority": priority, "confidence": confidence});
    let findings =
        [finding(unsure("P2", 0.72)), coupon(unsure("P2", 0.68)), regional(unsure("P3", 0.6))];
    let (_world, _panel, mut daemon, report) = after_a_review("Level = 'thorough'", &findings);
    assert_eq!(
        column(&preview(&mut daemon, json!({"IncludeUnconfirmed": true}))["comments"], "line"),
        json!([10])
    );
    daemon.decide(&report["findings"][1], "confirm");
    assert_eq!(column(&preview(&mut daemon, json!({}))["comments"], "line"), json!([10, 30]));
}

#[test]
fn one_cause_is_one_comment_and_its_other_place_outlasts_the_fix_of_the_first() {
    let (world, panel, mut daemon, _) =
        paired(regional(json!({})), finding(json!({"priority": "P2"})), ["confirm"; 2]);
    let comments = preview(&mut daemon, json!({}))["comments"].clone();
    assert_eq!(column(&comments, "path"), json!(["tax.py"]));
    assert_holds(
        &comments[0]["body"],
        "at `cart.py:10`: An empty cart divides by zero\\nWith no items",
    );
    daemon.ask("PublishReview");
    panel.files(&[]);
    world.github.push(1, &[("tax.py", &lines("tax", &[(5, "rate = by_country(zone)")]))]);
    assert_eq!(
        fields(&daemon.review(), "delta/fixed findings/0/path findings/0/duplicate_of"),
        json!([1, "cart.py", null])
    );
}

#[test]
fn the_lead_can_neither_hide_a_confirmed_finding_nor_publish_a_refuted_one() {
    let (_world, _panel, mut daemon, _) =
        paired(regional(json!({})), finding(json!({"priority": "P2"})), ["refute", "confirm"]);
    assert_eq!(column(&preview(&mut daemon, json!({}))["comments"], "path"), json!(["cart.py"]));
    let (_world, _panel, mut daemon, _) =
        paired(regional(json!({})), finding(json!({"priority": "P2"})), ["confirm", "refute"]);
    assert!(!preview(&mut daemon, json!({})).to_string().contains("empty cart"));
    let hole = finding(json!({"priority": "P2", "category": "security"}));
    let (.., report) = paired(regional(json!({})), hole, ["confirm"; 2]);
    assert_eq!(column(&report["findings"], "duplicate_of"), json!([null, null]));
}

#[test]
fn the_lead_cannot_merge_two_grave_findings_that_blame_different_code() {
    let none_in = |name| {
        finding(json!({"title": format!("{name} is None for a guest"), "body": "It then raises."}))
    };
    let (_world, _panel, mut daemon, report) =
        paired(none_in("total"), none_in("count"), ["confirm"; 2]);
    assert_eq!(daemon.decide(&report["findings"][0], "dismiss")["verdict"], "hold");
}

#[test]
fn minor_notes_are_asked_for_published_once_and_in_no_quiet_approval() {
    let minor = json!({"priority": "P3", "kind": "question"});
    let (world, _panel, mut daemon, _) =
        after_a_review("", &[finding(minor), coupon(json!({"priority": "P3", "confidence": 0.6}))]);
    assert!(!preview(&mut daemon, json!({})).to_string().contains("Minor notes"));
    let approval = preview(&mut daemon, json!({"MinorNotes": true, "Approve": true}));
    assert!(
        approval["event"] == "APPROVE" && !approval["body"].to_string().contains("Minor notes")
    );
    let sent = daemon.call("PublishReview", json!({"MinorNotes": true}));
    assert_eq!(fields(&sent, "event comments minor_notes"), json!(["COMMENT", [], true]));
    assert_holds(
        &sent["body"],
        "<details><summary>Minor notes (1)</summary>\\n\\n- **P3** `cart.py:10` Question: An empty cart",
    );
    assert_eq!(daemon.call("PublishReview", json!({"MinorNotes": true}))["state"], "unchanged");
    assert_eq!(world.github.mine().0, ["COMMENTED"]);
}

#[test]
fn two_hundred_findings_give_twenty_notes_and_a_report_that_opens_with_the_grave_one() {
    let note = |number: usize| {
        finding(
            json!({"priority": "P3", "line": null, "evidence": "", "title": format!("Nit {number}")}),
        )
    };
    let findings: Vec<Value> = (0..199).map(note).chain([coupon(json!({}))]).collect();
    let (_world, panel, mut daemon, report) = after_a_review("MinorNotes = true", &findings);
    assert_eq!(fields(&report, "verdict findings/0/status"), json!(["hold", "consensus-ready"]));
    assert_eq!(panel.prompts("peer").len(), 6);
    assert_holds(&report["coverage"], "Nobody voted on the 50 least severe findings");
    let publication = preview(&mut daemon, json!({}));
    assert_eq!(column(&publication["comments"], "line"), json!([30]));
    assert_holds(&publication["body"], "Minor notes (20)");
}

#[test]
fn an_edit_is_what_is_published_and_outlasts_a_new_run() {
    let (_world, _panel, mut daemon, report) = after_a_review("", &[finding(json!({}))]);
    let found = &report["findings"][0];
    let edit =
        |body: &str| json!({"Fingerprint": found["fingerprint"], "Action": "edit", "Body": body});
    daemon.call("UpdateFinding", edit("Could you guard this?"));
    daemon.decide(found, "reopen");
    daemon.force(REVIEW);
    assert_eq!(daemon.finished(REVIEW)["report"]["findings"][0]["edited"], true);
    assert_holds(
        &preview(&mut daemon, json!({}))["comments"][0]["body"],
        "divides by zero\\n\\nCould you guard this?",
    );
    assert_holds(daemon.refusal("UpdateFinding", edit(&"x".repeat(7000))), "6000 characters");
    assert_eq!(daemon.call("UpdateFinding", edit(""))["finding"]["body"], found["body"]);
}

#[test]
fn a_finding_shows_when_its_reviewer_ends_and_the_verdict_only_at_the_end() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({}))]);
    let (sender, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    panel.does("reviewer:qa", move |call| {
        held.lock().unwrap().recv().ok();
        call.answer(filing(&[]));
    });
    let mut daemon = world.serve();
    daemon.force(REVIEW);
    let output = daemon.note("AIOutputChanged")["output"].clone();
    assert_eq!(
        fields(&output, "status report/verdict report/unchecked/0/line"),
        json!(["pending", null, 10])
    );
    assert_holds(&output["body"]["body_content"], "not yet checked");
    drop(sender);
    assert_eq!(
        fields(&daemon.finished(REVIEW), "report/verdict report/unchecked"),
        json!(["hold", []])
    );
}

#[test]
fn a_duplicate_on_part_of_the_lines_is_published_and_outlasts_a_fix_of_the_rest() {
    let both = json!({"line": 9, "end_line": 10, "evidence": "cart_9 = 9\naverage = total / count",
        "title": "The ninth value is wrong", "body": "It is off by one.",
        "fix": {"replacement": "cart_9 = 10\naverage = total / count"}});
    let world = World::with_pull();
    let push = |ninth| {
        let cart = lines("cart", &[(9, ninth), (10, "average = total / count")]);
        world.github.push(1, &[("cart.py", &cart)]);
    };
    push("cart_9 = 9");
    let panel = Panel::on(&world, "");
    panel.files(&[finding(both), finding(json!({}))]);
    panel.says("lead", json!({"summary": "It averages.", "duplicates": [[1, 2]]}));
    let mut daemon = world.serve();
    daemon.review();
    let comments = preview(&mut daemon, json!({}))["comments"].clone();
    assert_holds(&comments[0]["body"], "An empty cart divides by zero");
    panel.files(&[]);
    push("cart_9 = 10");
    assert_eq!(fields(&daemon.review(), "verdict findings/0/line"), json!(["hold", 10]));
}

#[test]
fn an_edit_somewhere_in_its_file_does_not_fix_a_p0_on_no_line() {
    for path in [json!("cart.py"), json!(null)] {
        let no_code =
            finding(json!({"priority": "P0", "path": path, "line": null, "evidence": ""}));
        let (world, panel, mut daemon, _) = after_a_review("", &[no_code]);
        panel.files(&[]);
        world.github.push(1, &[("cart.py", &lines("cart", &[(38, "unrelated = 1")]))]);
        daemon.ask("SyncPR");
        daemon.force(REVIEW);
        let report = &daemon.finished(REVIEW)["report"];
        assert_eq!(fields(report, "verdict delta/fixed"), json!(["block", 0]));
    }
}

#[test]
fn nothing_is_approved_while_the_review_runs_again() {
    let (_world, panel, mut daemon, _) = after_a_review("", &[]);
    assert_eq!(preview(&mut daemon, json!({"Approve": true}))["event"], "APPROVE");
    let previewed = Arc::new(Barrier::new(2));
    let lead_waits = Arc::clone(&previewed);
    panel.does("lead", move |call| {
        lead_waits.wait();
        call.answer(json!({"summary": "Fine."}));
    });
    daemon.force(REVIEW);
    let during = preview(&mut daemon, json!({"Approve": true}));
    previewed.wait();
    assert_eq!(during["event"], "COMMENT");
    assert_holds(&during["warnings"], "still running");
}

#[test]
fn a_minor_note_that_turns_out_grave_is_published_in_full_once() {
    let (_world, panel, mut daemon, _) =
        after_a_review("MinorNotes = true", &[finding(json!({"priority": "P3"}))]);
    daemon.ask("PublishReview");
    panel.files(&[finding(json!({"priority": "P0"}))]);
    daemon.force(REVIEW);
    let found = daemon.finished(REVIEW)["report"]["findings"][0].clone();
    assert_eq!(column(&daemon.ask("PublishReview")["comments"], "line"), json!([10]));
    assert_eq!(daemon.ask("PublishReview")["state"], "unchanged");
    let adopt = json!({"Fingerprint": found["fingerprint"], "Action": "adopt"});
    assert_holds(daemon.refusal("UpdateFinding", adopt), "on GitHub already");
}

#[test]
fn a_p0_beside_a_tool_call_is_kept_or_holds_the_verdict() {
    let p0 = finding(json!({"priority": "P0"}));
    let call = json!({"name": "read_file", "arguments": {"path": "cart.py"}});
    let made_up_call = json!({"name": "report_finding", "arguments": p0});
    for (first, verdict) in [
        (format!("I found a P0: it divides by zero.\nTOOL_CALL {call}"), "hold"),
        (format!("TOOL_CALL {made_up_call}"), "block"),
        (
            format!("TOOL_CALL {}", json!({"name": "report", "arguments": {"it": p0.to_string()}})),
            "hold",
        ),
        (format!("Let me check whether there is a P0 here.\nTOOL_CALL {call}"), "ship"),
    ] {
        let world = World::with_pull();
        let panel = Panel::on(&world, "");
        panel.does("reviewer:qa", move |call| match call.prompt.contains("its result") {
            true => call.answer(filing(&[])),
            false => call.answer(&first),
        });
        assert_eq!(world.review(&[])["verdict"], verdict);
    }
}

#[test]
fn a_merged_duplicate_outlasts_an_idle_round_and_then_a_fix_that_spares_its_line() {
    let world = World::with_pull();
    let push = |tenth, eleventh| {
        world.github.push(1, &[("cart.py", &lines("cart", &[(10, tenth), (11, eleventh)]))]);
    };
    let (average, per_kilo) = ("average = total / count", "per_kilo = total / weight");
    push(average, per_kilo);
    let panel = Panel::on(&world, "");
    let wider = json!({"priority": "P1", "confidence": 0.8, "line": 10, "end_line": 11,
        "evidence": format!("{average}\n{per_kilo}"), "title": "Downloads crash", "body": "They weigh nothing.",
        "fix": {"replacement": format!("{average}\nper_kilo = 0")}});
    panel.files(&[finding(json!({"priority": "P0"})), finding(wider)]);
    panel.says("lead", json!({"summary": "It averages.", "duplicates": [[1, 2]]}));
    let mut daemon = world.serve();
    daemon.review();
    panel.files(&[]);
    world.github.push(1, &[("note.py", "idle = True\n")]);
    daemon.review();
    push("average = total / max(1, items)", per_kilo);
    assert_eq!(
        fields(&daemon.review(), "verdict findings/0/title"),
        json!(["hold", "Downloads crash"])
    );
}

#[test]
fn a_finding_that_went_out_as_my_own_comment_is_not_published_again() {
    let (world, _panel, mut daemon, report) = after_a_review("", &[finding(json!({}))]);
    let found = &report["findings"][0];
    daemon.ask("OpenPR");
    daemon.decide(found, "adopt");
    daemon.submit("COMMENT");
    daemon.ask("SyncPR");
    daemon.decide(found, "reopen");
    daemon.ask("PublishReview");
    assert_eq!(world.github.mine().1.len(), 1);
}

#[test]
fn a_waiting_approval_is_stopped_by_a_new_run() {
    let (world, panel, mut daemon, _) = after_a_review("", &[]);
    world.github.fail("mutation", usize::MAX, Reply::new(401, "{}"));
    assert_eq!(daemon.call("PublishReview", json!({"Approve": true}))["state"], "queued");
    let retried = Arc::new(Barrier::new(2));
    let lead_waits = Arc::clone(&retried);
    panel.does("lead", move |call| {
        lead_waits.wait();
        call.answer(json!({"summary": "Fine."}));
    });
    daemon.force(REVIEW);
    world.github.intercept(|_, _| None);
    let items = daemon.ask("RetryOutbox")["items"].clone();
    retried.wait();
    assert_holds(&items[0]["message"], "newer deep review is running");
    assert_eq!(world.github.mine(), (vec![], vec![]));
}
