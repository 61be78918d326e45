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

#[test]
#[ignore = "needs a model server at CRS_TEST_OPENAI_URL"]
fn a_real_server_streams_an_answer_and_takes_a_tools_result() {
    let world = World::new();
    world.github.open(&[("a.py", "mean = total / count\n")]);
    let url = std::env::var("CRS_TEST_OPENAI_URL").unwrap();
    // `tests/local-model.jinja` makes a tiny model answer this with a tool call.
    let reading = "Read a.py";
    for (provider, question) in
        [("openai", "What is a mean?"), ("openai", reading), ("anthropic", reading)]
    {
        world.configure(&format!(
            "Workflows = []\n[AI]\nOpenAIURL = '{url}'\nAnthropicURL = '{url}'\n[[AIFeatures]]\nID = 'chat'\n\
             Enabled = true\nProvider = '{provider}'\nModel = 'local'\nMaxOutputTokens = 100\nExtraBody = {{ temperature = 0 }}"
        ));
        let mut command = world.command(&["serve"]);
        command.env("ANTHROPIC_API_KEY", "none");
        let mut daemon = Daemon::start(command);
        daemon.call("Ask", json!({"Question": question}));
        let mut deltas = 0;
        let mut steps = Vec::new();
        let end = loop {
            let message = daemon.take(|message| {
                message["method"].as_str().is_some_and(|name| name.starts_with("Chat"))
            });
            let params = &message["params"];
            if message["method"] == "ChatFinished" {
                break params.clone();
            }
            deltas += usize::from(params["delta"] != "");
            steps.extend(params["step"].as_str().map(str::to_owned));
        };
        println!(
            "{provider}, {question}: {deltas} pieces, steps {steps:?}, error {}",
            end["error"]
        );
        assert!(!end["error"].to_string().contains(" answered "), "{end}");
        assert!(steps.iter().all(|step| !step.contains("refused")), "{steps:?}");
        if question == reading {
            assert!(steps.iter().any(|step| step.contains("a.py")), "{steps:?}");
        } else {
            assert!(deltas > 1, "{end}");
        }
    }
}
