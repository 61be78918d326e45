//! Every feature against a real OpenAI-compatible server. `make test-local-model` starts one.
//!
//! A model too small to answer well is the better test: nothing here deserves a clean verdict.

use crate::support::*;

#[test]
#[ignore = "needs a model server at CRS_TEST_OPENAI_URL"]
fn a_real_model_earns_no_clean_verdict() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "This divides by zero for an empty cart.");
    world.github.push(1, &[]);
    let url = std::env::var("CRS_TEST_OPENAI_URL").unwrap();
    let modes = [
        (ADDRESSED, "oneshot"),
        (ADDRESSED, "agent"),
        (FLAGS, "oneshot"),
        (FLAGS, "agent"),
        (ORDER, "oneshot"),
        (EASE, "oneshot"),
    ];
    for (feature, mode) in modes {
        world.configure(&format!(
            "[AI]\nOpenAIURL = '{url}'\n[[AIFeatures]]\nID = '{feature}'\nMode = '{mode}'"
        ));
        let ran = world.cli(&[
            "run",
            feature,
            PR,
            "--force",
            "--json",
            "--provider",
            "openai",
            "--model",
            "local",
        ]);
        let output: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
        let log = world.call_log();
        let entry = log.rsplit("=== AI Feature Run ===").next().unwrap();
        println!(
            "{feature}, {mode}: {}",
            entry.lines().find(|line| line.starts_with("Outcome")).unwrap()
        );
        assert_holds(entry, "input tokens");
        assert_ne!(output["brief"], "✓", "{output}");
        assert!(output["status"] == "success" || entry.contains("FAILURE at "), "{entry}");
    }
}
