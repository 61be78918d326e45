//! `crs review`.

use crate::support::*;

fn with_findings(findings: &[Value]) -> (World, Panel) {
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.files(findings);
    (world, panel)
}

#[test]
fn the_exit_code_says_whether_the_verdict_reached_fail_on() {
    for (priority, codes) in [("P2", [0, 0, 0]), ("P1", [0, 3, 0]), ("P0", [0, 3, 3])] {
        let (world, _panel) = with_findings(&[finding(json!({"priority": priority}))]);
        let flags = [&[][..], &["--fail-on", "hold"], &["--fail-on", "block"]];
        let ran = flags.map(|flags| world.cli(&[&["review", PR], flags].concat()));
        assert_eq!(ran.each_ref().map(|ran| ran.code), codes);
        assert_holds(&ran[2].stdout, "An empty cart divides by zero");
        assert_eq!(world.github.mine(), (vec![], vec![]));
    }
}

#[test]
fn a_mistake_in_the_arguments_calls_no_model() {
    let (world, panel) = with_findings(&[]);
    for (arguments, complaint) in [
        (&[PR, "--level", "deep"][..], "thorough"),
        (&[PR, "--fail-on", "ship"], "block"),
        (&[PR, "--approve"], "--publish"),
        (&[PR, "--context-file", "absent"], "Cannot read"),
        (&["main..topic-1", "--publish"], "cannot be published"),
    ] {
        let mut command = world.command(&[&["review"], arguments].concat());
        let ran = Ran::from(command.current_dir(&world.repo.dir).output().unwrap());
        assert_eq!((ran.code, &*ran.stdout), (2, ""), "{arguments:?}");
        assert_holds(ran.stderr, complaint);
    }
    assert!(panel.take_roles().is_empty());
}

#[test]
fn a_local_range_needs_no_github() {
    let (world, _panel) = with_findings(&[finding(json!({}))]);
    let mut command = world.command(&["review", "main..topic-1", "--fail-on", "hold"]);
    let ran = Ran::from(command.current_dir(&world.repo.dir).output().unwrap());
    assert_eq!(ran.code, 3, "{ran:?}");
    assert_holds(ran.stdout, "cart.py:10");
    assert!(world.github.take_requests().is_empty());
}

#[test]
fn sarif_has_each_open_finding_with_a_place_and_its_fix() {
    let (world, _panel) = with_findings(&[
        finding(json!({"fix": {"replacement": "average = 0"}})),
        coupon(json!({"priority": "P2", "line": null})),
        regional(json!({"priority": "P3", "path": null, "line": null})),
        finding(
            json!({"title": "No tests", "body": "Add some.", "category": "testing", "path": null, "line": null, "evidence": ""}),
        ),
    ]);
    let log: Value =
        serde_json::from_str(&world.cli(&["review", PR, "--format", "sarif"]).stdout).unwrap();
    assert_eq!(fields(&log, "version runs/0/properties/verdict"), json!(["2.1.0", "hold"]));
    let wanted = "level locations/0/physicalLocation/artifactLocation/uri locations/0/physicalLocation/region/startLine \
        fixes/0/artifactChanges/0/replacements/0/insertedContent/text";
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!(
        results.iter().map(|result| fields(result, wanted)).collect::<Value>(),
        json!([
            ["error", "cart.py", 10, "average = 0"],
            ["error", "cart.py", 1, null],
            ["warning", "cart.py", 1, null],
        ])
    );
}

#[test]
fn a_context_file_is_fenced_and_capped() {
    let (world, panel) = with_findings(&[]);
    std::fs::write(world.path("log"), format!("{TOKEN}{}", "é".repeat(30_000))).unwrap();
    assert_holds(world.cli(&["review", PR, "--context-file", "log"]).stderr, "first 20,000 bytes");
    let shown = panel.shown("reviewer:qa", "context from the user").unwrap();
    assert!((19_000..20_010).contains(&shown.len()) && !shown.contains(TOKEN));
}

#[test]
fn publishing_fails_while_github_lacks_it_and_running_again_sends_it_once() {
    let (world, panel) = with_findings(&[finding(json!({"priority": "P0"}))]);
    world.github.fail_write(1, false, Some(Reply::lost()));
    for (code, said) in [(1, "waits in the outbox"), (3, "Published"), (3, "already")] {
        let ran = world.cli(&["review", PR, "--publish", "--fail-on", "block"]);
        assert_eq!(ran.code, code, "{ran:?}");
        assert_holds(ran.stderr, said);
    }
    let (reviews, comments) = world.github.mine();
    assert_eq!(
        (reviews, comments.len(), panel.take_roles().len()),
        (vec!["CHANGES_REQUESTED".into()], 1, 6)
    );
}
