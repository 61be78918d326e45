//! Who is asked in a deep review, in what order, and what code makes of their answers.

use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};

use crate::support::*;

fn reviewers(panel: &Panel) -> String {
    let roles = panel.take_roles();
    roles.iter().filter_map(|role| role.strip_prefix("reviewer:")).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_level_picks_the_reviewers_and_what_is_unfolded() {
    for (level, roles, unfolded, status) in [
        ("light", "engineer", [true, false, false], "open"),
        ("balanced", "architect engineer qa", [true, true, false], "consensus-ready"),
        ("thorough", "architect engineer performance qa security", [true; 3], "consensus-ready"),
    ] {
        let world = World::with_pull();
        let panel = Panel::on(&world, &format!("Level = '{level}'"));
        panel.files(&[
            finding(json!({})),
            coupon(json!({"priority": "P2"})),
            regional(json!({"priority": "P3"})),
        ]);
        let findings = &world.review(&[])["findings"];
        assert_eq!(reviewers(&panel), roles);
        assert_eq!([0, 1, 2].map(|at| findings[at]["demoted"].is_null()), unfolded, "{level}");
        assert_eq!(findings[0]["status"], status);
    }
}

#[test]
fn security_joins_for_its_surfaces_alone_and_only_from_medium_risk() {
    for (path, is_tested, score, roles) in [
        ("auth.py", false, 5, "engineer security"),
        ("auth.py", true, 3, "engineer"),
        ("author.py", false, 2, "engineer"),
    ] {
        let world = World::new();
        world.github.open(&[(path, "let_in(user)\n"), ("plain.py", "harmless()\n")]);
        world.github.push(1, &[(if is_tested { "tests/test_a.py" } else { "b.py" }, "x\n")]);
        let panel = Panel::on(&world, "Level = 'light'");
        assert_eq!(world.review(&[])["risk"]["score"], score);
        for prompt in panel.prompts("reviewer:security") {
            assert!(prompt.contains("let_in(user)") && !prompt.contains("harmless()"));
        }
        assert_eq!(reviewers(&panel), roles);
    }
}

#[test]
fn a_role_can_have_a_model_of_its_own() {
    let world = World::with_pull();
    let other = Panel::named(&world, "other");
    let panel = Panel::on(&world, &format!("[Review.Roles.qa]\nCommand = '{}'", other.command));
    panel.files(&[finding(json!({}))]);
    world.review(&[]);
    assert_eq!(other.take_roles(), ["peer:qa", "reviewer:qa"]);
    assert_eq!(panel.take_roles(), ["lead", "reviewer:architect", "reviewer:engineer"]);
}

#[test]
fn a_reviewers_tools_read_the_head_commit_and_show_in_its_stream() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    let read = json!({"name": "read_file", "arguments": {"path": "tax.py"}});
    panel.says_in_turn("reviewer:qa", &[format!("TOOL_CALL {read}"), filing(&[])]);
    let mut daemon = world.open();
    let worktree = daemon.ask("GetWorktree")["path"].clone();
    std::fs::write(format!("{}/tax.py", worktree.as_str().unwrap()), "my experiment\n").unwrap();
    let report = daemon.review();
    assert_holds(panel.shown("reviewer:qa", "its result").unwrap(), "rate = regional(zone)");
    assert!(!panel.prompts("").concat().contains("my experiment"));
    let step = daemon.take(|message| message["params"]["message"] == "read_file tax.py");
    assert_eq!(step["params"]["stream"], "reviewer:qa");
    assert_eq!(
        column(&report["streams"], "name"),
        json!(["reviewer:architect", "reviewer:engineer", "reviewer:qa", "lead"])
    );
    assert_holds(&report["streams"][2], "read_file tax.py");
    assert_eq!(fields(&report["usage"], "calls tool_calls"), json!([5, 1]));
    assert_eq!(
        column(&report["usage"]["phases"], "phase"),
        json!(["context", "reviewers", "lead"])
    );
}

#[test]
fn a_bad_answer_gets_one_repair_turn_which_cannot_make_a_grave_finding_vanish() {
    let sound = || coupon(json!({"priority": "P2"}));
    let with = |priority| filing(&[sound(), json!({"title": "Half", "priority": priority})]);
    for (first, second, expected) in [
        ("Looks fine.".into(), filing(&[sound()]), json!(["ship", 1, []])),
        (with("P0"), filing(&[]), json!(["hold", 0, [true]])),
        (with("critical"), filing(&[sound(), sound()]), json!(["hold", 2, [true]])),
        ("P0: there is no check for zero.".into(), filing(&[]), json!(["hold", 0, [true]])),
        ("I found no issues that rise to P0 or P1.".into(), filing(&[]), json!(["ship", 0, []])),
        (
            json!({"plan": "I cannot review this.", "findings": []}).to_string(),
            "Sorry.".into(),
            json!(["hold", 0, [true]]),
        ),
        ("I'm sorry, I can't review this code.".into(), filing(&[]), json!(["hold", 0, [true]])),
        (
            format!("I could not read the diff. {}", filing(&[])),
            filing(&[]),
            json!(["hold", 0, [true]]),
        ),
        (format!("I found a P0. {}", filing(&[])), filing(&[]), json!(["hold", 0, [true]])),
        (
            format!("If all is well I say {}. But it crashes.", filing(&[])),
            format!("<thought>The form is {} so far</thought>", filing(&[])),
            json!(["hold", 0, [true]]),
        ),
        (
            format!("{}\nThe lookup crashes for an empty coupon.", filing(&[])),
            filing(&[sound()]),
            json!(["ship", 1, []]),
        ),
        (
            format!(r#"{{"findings": [{{"priority": "P0", "title": "A "b""}}]}} {}"#, filing(&[])),
            filing(&[]),
            json!(["hold", 0, [true]]),
        ),
        (with("P3"), filing(&[]), json!(["ship", 0, []])),
        (with("P0"), with("P0"), json!(["hold", 1, [true]])),
        (with("P3"), with("P3"), json!(["ship", 1, [false]])),
        ("Looks fine.".into(), "It does.".into(), json!(["hold", 0, [true]])),
    ] {
        let world = World::with_pull();
        let panel = Panel::on(&world, "");
        panel.says_in_turn("reviewer:qa", &[first.clone(), second]);
        let report = world.review(&[]);
        let filed = report["findings"].as_array().unwrap().len();
        assert_eq!(
            json!([report["verdict"], filed, column(&report["coverage"], "holds")]),
            expected
        );
        assert_eq!(
            (panel.prompts("reviewer:qa").len(), panel.shown("reviewer:qa", "your answer")),
            (2, Some(first))
        );
    }
}

#[test]
fn reviewers_work_all_at_once_and_then_the_peers_with_the_lead() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    let (sender, arrived) = channel();
    let all_three = Arc::new(Barrier::new(3));
    for who in ["reviewer", "peer", "lead"] {
        let (sender, all_three) = (sender.clone(), Arc::clone(&all_three));
        panel.does(who, move |call| {
            sender.send(who).unwrap();
            all_three.wait();
            let findings = Vec::from_iter(
                (call.role == "reviewer:qa").then(|| finding(json!({"priority": "P0"}))),
            );
            call.answer(json!({"findings": findings, "votes": [], "summary": "Fine."}));
        });
    }
    world.open().review();
    let mut order: Vec<&str> = arrived.try_iter().collect();
    order[3..].sort_unstable();
    assert_eq!(order, ["reviewer", "reviewer", "reviewer", "lead", "peer", "peer"]);
}

#[test]
fn beyond_the_concurrency_a_reviewer_waits_and_with_no_findings_no_peer_is_asked() {
    let world = World::with_pull();
    world.configure(&format!(
        "Workflows = []\n{}[Review]\nConcurrency = 2",
        world.entry(REVIEW, "")
    ));
    let mut daemon = world.serve();
    daemon.force(REVIEW);
    let (first, second) = (world.model.next_call(), world.model.next_call());
    let waiting = daemon.take(|message| message["params"]["state"] == "waiting");
    first.answer(filing(&[]));
    let third = world.model.next_call();
    assert_eq!(waiting["params"]["stream"], third.role);
    [second, third].iter().for_each(|call| call.answer(filing(&[])));
    let last = world.model.next_call();
    assert_eq!(last.role, "lead");
    last.answer(json!({"summary": "Fine."}));
    assert_eq!(
        fields(&daemon.finished(REVIEW)["report"], "verdict usage/calls"),
        json!(["ship", 4])
    );
}

#[test]
fn a_refutation_is_a_disagreement_and_the_lead_only_pairs_findings() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({"priority": "P0"})), coupon(json!({}))]);
    let rounding = json!({"priority": "P2", "category": "quality", "title": "Cents are lost", "body": "Round it."});
    panel.says("reviewer:qa", filing(&[finding(rounding)]));
    panel.says(
        "peer:architect",
        json!({"votes": [{"id": 2, "vote": "refute", "reason": "It has one."}]}),
    );
    panel.says("lead", json!({"summary": "Ship it.", "duplicates": [[1, 2], [1, 3]], "verdict": "ship", "findings": []}));
    let report = world.review(&[]);
    let first = &report["findings"][0]["fingerprint"];
    assert_eq!(column(&report["findings"], "duplicate_of"), json!([null, first, first]));
    assert_eq!(column(&report["disagreements"], "kind"), json!(["refuted", "priority"]));
    assert_eq!(fields(&report, "verdict confidence summary"), json!(["block", 0.9, "Ship it."]));
}

#[test]
fn the_review_stands_without_its_lead_and_its_peers() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({"priority": "P2"}))]);
    ["lead", "peer"].into_iter().for_each(|who| panel.fails(who));
    let report = world.review(&[]);
    assert_eq!(fields(&report, "verdict summary findings/0/status"), json!(["ship", "", "open"]));
    assert_eq!(column(&report["coverage"], "holds"), json!([false, false, false]));
}

#[test]
fn a_grave_finding_beside_an_empty_list_is_filed() {
    let grave = finding(json!({"priority": "P0"}));
    for answer in [
        format!("{}\nWait, I missed one: {grave}", filing(&[])),
        json!({"findings": [], "issues": [grave]}).to_string(),
    ] {
        let world = World::with_pull();
        Panel::on(&world, "").says("reviewer:qa", answer);
        assert_eq!(world.review(&[])["verdict"], "block");
    }
}

#[test]
fn a_grave_finding_beside_a_tool_call_is_filed() {
    let world = World::with_pull();
    let read = json!({"name": "read_file", "arguments": {"path": "tax.py"}});
    let first = format!("{}\nTOOL_CALL {read}", filing(&[finding(json!({"priority": "P0"}))]));
    Panel::on(&world, "").says_in_turn("reviewer:qa", &[first, filing(&[])]);
    assert_eq!(world.review(&[])["verdict"], "block");
}
