//! The two reports, from GitHub's state to the pushed output.

use crate::support::*;

#[test]
fn github_decides_first_and_the_model_fills_the_gaps() {
    let world = World::with_pull();
    let [resolved, quiet, argued] = [10, 30, 9]
        .map(|line| world.github.thread(1, "bob", "cart.py", line, &format!("About line {line}.")));
    world.github.resolve(1, 0, "bob");
    let remark = world.github.comment(1, "bob", "Needs a ![changelog](x).");
    world.github.push(1, &[("README.md", "More.\n")]);
    world.github.reply(1, 2, "bob", "Still wrong.");
    let mut daemon = world.serve_feature(ADDRESSED, "");
    daemon.force(ADDRESSED);
    let said = [
        (&resolved, "outstanding"),
        (&quiet, "addressed"),
        (&argued, "addressed"),
        (&remark, "unclear"),
    ];
    let prompt = world.model.answer(json!({"items": said.map(|(id, status)| json!({"id": id, "status": status, "rationale": "Seen."}))}));
    let output = daemon.finished(ADDRESSED);

    assert!(
        prompt.contains("About line 30.")
            && !prompt.contains("About line 10.")
            && !prompt.contains("About line 9.")
    );
    let items = &output["report"]["items"];
    assert_eq!(
        column(items, "status"),
        json!(["addressed", "addressed", "outstanding", "unclear"])
    );
    assert_eq!(column(items, "source"), json!(["github", "model", "github", "model"]));
    assert_eq!(
        fields(&output, "report/verdict report/counts/by_model report/items/2/model_note brief"),
        json!(["outstanding", 2, "addressed: Seen.", "1 open, 1 unclear"])
    );
    assert_eq!(column(&output["outstanding"], "root_comment_id"), json!([argued, remark]));
    assert_eq!(
        fields(&output["annotations"], "0/filename 0/line 0/severity 0/source 1"),
        json!(["cart.py", 9, "warning", "ai", null])
    );
    let (body, place) = (output["body"]["body_content"].as_str().unwrap(), &output["places"][0]);
    assert_holds(
        body.lines().nth(usize::try_from(place["first_row"].as_u64().unwrap()).unwrap()).unwrap(),
        "`cart.py:9` **bob**: About line 9.",
    );
    assert_holds(body, "Needs a changelog.");
}

#[test]
fn with_nothing_undecided_no_model_is_called() {
    let world = World::with_pull();
    let mut daemon = world.serve_feature(ADDRESSED, "");
    let mut verdict = || {
        daemon.force(ADDRESSED);
        fields(&daemon.finished(ADDRESSED), "report/verdict brief")
    };
    assert_eq!(verdict(), json!(["no-comments", "✓"]));
    world.github.review(1, "bob", "CHANGES_REQUESTED", "No.");
    assert_eq!(verdict(), json!(["outstanding", "1 open"]));
    world.github.thread(1, "bob", "cart.py", 10, "Why?");
    world.github.resolve(1, 0, "ann");
    assert_eq!(verdict(), json!(["outstanding", "1 open"]));
    world.github.review(1, "bob", "APPROVED", "");
    assert_eq!(verdict(), json!(["all-addressed", "✓"]));
    assert_eq!(world.call_log().matches("Calls: 0").count(), 4);
}

#[test]
fn a_model_that_fails_leaves_a_partial_report_that_runs_again() {
    let world = World::with_pull();
    world.github.comment(1, "bob", "Please add docs.");
    let mut daemon = world.serve_feature(ADDRESSED, "");
    for (commands, stage) in [
        ("echo out of credit >&2; exit 3", "exit-status"),
        ("true", "empty-response"),
        ("echo It all looks addressed.", "parse"),
        ("echo '{\"items\": [{\"id\": 1,'", "parse"),
        ("yes", "decode"),
    ] {
        assert_eq!(daemon.ask_for(ADDRESSED), "started");
        world.model.next_call().run(commands);
        let output = daemon.finished(ADDRESSED);
        assert_eq!(fields(&output, "status report/verdict"), json!(["success", "unclear"]));
        assert_ne!(output["report"]["model"]["note"], "");
        assert_holds(
            world.call_log().rsplit("=== AI Feature Run ===").next().unwrap(),
            &format!("PARTIAL at {stage}"),
        );
    }
    assert_holds(world.call_log(), "out of credit");
    assert_holds(world.call_log(), "  | It all looks addressed.");
}

#[test]
fn flags_are_checked_against_the_code() {
    let world = World::new();
    world.github.open(&[
        ("a.py", "if flag(\"new-checkout\"):\n    go()\n"),
        ("b.py", "run()\n"),
        ("docs/a.md", "Words.\n"),
    ]);
    world.github.edit(1, |pull| pull["title"] = "Behind title_flag".into());
    let mut daemon = world.serve_feature(FLAGS, "");
    let mut judged = |second: &str| {
        daemon.force(FLAGS);
        let gated = |id, flag| json!({"id": id, "status": "gated", "flag": flag});
        world.model.answer(format!(
            "Sure:\n```json\n{}\n```",
            json!({"changes": [gated(1, "NEW_CHECKOUT"), gated(2, second)]})
        ));
        daemon.finished(FLAGS)
    };
    let output = judged("title_flag");
    assert_eq!(
        column(&output["report"]["changes"], "status"),
        json!(["gated", "unclear", "no-effect"])
    );
    assert_eq!(
        fields(&output, "report/verdict covers_digest annotations/0/severity"),
        json!(["unclear", "code-only", "info"])
    );
    assert_eq!(
        fields(&judged("newCheckout"), "report/verdict report/flags"),
        json!(["all-gated", [{"name": "new-checkout", "changes": [1, 2]}]])
    );
}

#[test]
fn with_no_key_the_rules_still_report_and_the_rest_fails() {
    let world = World::new();
    world.github.open(&[("Cargo.lock", "x\n"), ("a.py", "x\n")]);
    world.configure(&format!("Workflows = []\nAIFeatures = [{{ ID = '{FLAGS}', Enabled = true }}, {{ ID = '{EASE}', Enabled = true }}]"));
    let mut daemon = world.serve();
    let output = daemon.run(FLAGS);
    assert_eq!(column(&output["report"]["changes"], "status"), json!(["ungated", "unclear"]));
    assert_holds(&output["report"]["model"]["note"], "GEMINI_API_KEY is not set");
    assert_eq!(daemon.run(EASE)["status"], "error");
    assert_holds(world.call_log(), "FAILURE at client-init");
}

#[test]
fn a_model_that_fails_on_a_second_run_leaves_the_first_report_in_force() {
    let world = World::with_pull();
    let id = world.github.comment(1, "bob", "Please add docs.");
    let mut daemon = world.serve_feature(ADDRESSED, "");
    let outputs =
        [json!({"items": [{"id": id, "status": "outstanding"}]}), json!("Prose.")].map(|answer| {
            daemon.force(ADDRESSED);
            world.model.answer(answer);
            fields(&daemon.finished(ADDRESSED), "status report/verdict")
        });
    assert_eq!(outputs, [json!(["success", "outstanding"]), json!(["error", "outstanding"])]);
}
