//! Each provider, against a loopback server or a script.

use crate::support::*;

const KEY: &str = "sk-test-key-0123";
const EASY: &str = "REVIEW_EASE: easy";

fn chat(text: &str, finish: &str) -> Reply {
    Reply::new(200, json!({"choices": [{"message": {"content": text}, "finish_reason": finish}]}))
}

fn gemini(parts: Value, finish: &str) -> Reply {
    Reply::new(200, json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}]}))
}

/// Rates the pull request on a hosted provider that gives these replies.
fn rate(world: &mut World, provider: &str, replies: Vec<Reply>) -> (Value, Vec<Request>) {
    let server = Server::replying(replies);
    world.env.extend(["GEMINI_API_KEY", "OPENROUTER_API_KEY"].map(|name| (name, KEY.to_owned())));
    let urls = ["Gemini", "OpenRouter", "OpenAI"]
        .map(|name| format!("{name}URL = '{}/v1/'\n", server.url))
        .concat();
    world.configure(&format!("[AI]\n{urls}DefaultProvider = '{provider}'\nDefaultModel = 'a/b'"));
    let ran = world.cli(&["run", EASE, PR, "--force", "--json"]);
    assert!(!format!("{ran:?}{}", world.call_log()).contains(KEY));
    (serde_json::from_str(&ran.stdout).unwrap(), server.take_requests())
}

fn last_entry(world: &World) -> String {
    world.call_log().rsplit("=== AI Feature Run ===").next().unwrap().into()
}

#[test]
fn gemini_gets_its_own_model_and_its_thoughts_are_skipped() {
    let mut world = World::with_pull();
    let parts = json!([{"text": "REVIEW_EASE: hard\n", "thought": true}, {"text": "REVIEW_"}, {"text": "EASE: easy"}]);
    let (output, requests) = rate(&mut world, "gemini", vec![gemini(parts, "STOP")]);
    assert_eq!(output["brief"], "easy");
    assert_eq!(
        (&*requests[0].url, &*requests[0].headers["x-goog-api-key"]),
        ("/v1/models/gemini-flash-latest:generateContent", KEY)
    );
    assert_holds(
        &requests[0].json()["contents"][0]["parts"][0]["text"],
        "+average = total / count",
    );
}

#[test]
fn openrouter_is_told_nothing_of_the_user_and_its_cost_is_recorded() {
    let mut world = World::with_pull();
    let usage = json!({"prompt_tokens": 700, "completion_tokens": 9, "cost": 0.0021});
    let reply = Reply::new(
        200,
        json!({"choices": [{"message": {"content": EASY}, "finish_reason": "stop"}], "usage": usage}),
    );
    let (_, requests) = rate(&mut world, "openrouter", vec![reply]);
    let mut headers: Vec<&str> = requests[0].headers.keys().map(String::as_str).collect();
    headers.sort_unstable();
    assert_eq!(
        headers.join(" "),
        "accept accept-encoding authorization content-length content-type host user-agent x-title"
    );
    assert_eq!(
        (&*requests[0].headers["x-title"], &requests[0].json()["model"]),
        ("code-review-server", &json!("a/b"))
    );
    assert_holds(world.call_log(), "700 input tokens, 9 output tokens, $0.0021");
}

#[test]
fn an_openai_server_needs_no_key_and_gets_no_other_providers() {
    let (output, requests) = rate(
        &mut World::with_pull(),
        "openai",
        vec![chat(&format!("<think>REVIEW_EASE: hard</think>{EASY}"), "stop")],
    );
    assert_eq!(
        (&output["brief"], &*requests[0].url, requests[0].headers.get("authorization")),
        (&json!("easy"), "/v1/chat/completions", None)
    );
}

#[test]
fn a_busy_server_is_tried_again_when_it_says() {
    let mut world = World::with_pull();
    let busy = vec![
        Reply::new(503, "<html>").with("Retry-After", "0"),
        Reply::new(200, json!({"error": {"code": 502}})),
        Reply::lost(),
        chat(EASY, "stop"),
    ];
    assert_eq!(rate(&mut world, "openrouter", busy).0["status"], "success");
    let hint = Reply::new(429, json!({"error": {"details": [{"retryDelay": "0.01s"}]}}));
    assert_eq!(
        rate(&mut world, "gemini", vec![hint, gemini(json!([{"text": EASY}]), "STOP")]).0["status"],
        "success"
    );
}

#[test]
fn each_hosted_failure_has_its_stage_and_is_not_tried_again() {
    let mut world = World::with_pull();
    let error = |status, error: Value| Reply::new(status, json!({"error": error}));
    let cut = json!({"choices": [{"message": {"content": EASY}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 20}});
    for (provider, reply, stage, fix) in [
        (
            "openrouter",
            error(401, json!({"message": format!("Bad key {KEY}")})),
            "http-status",
            "check OPENROUTER_API_KEY",
        ),
        ("openrouter", error(200, json!({"code": 402})), "http-status", "add credit"),
        ("openrouter", Reply::new(429, "").with("Retry-After", "3600"), "http-status", "later"),
        ("openrouter", chat(EASY, "length"), "decode", "cut off"),
        ("openrouter", chat(" ", "stop"), "empty-response", "answered nothing"),
        ("openai", Reply::new(200, "<html>"), "decode", "is not JSON"),
        ("openai", Reply::new(200, "x".repeat(5_000_000)), "decode", "larger than 4 MiB"),
        ("openai", Reply::new(200, cut), "request", "cut the prompt"),
        (
            "gemini",
            error(400, json!({"details": [{"reason": "API_KEY_INVALID"}]})),
            "http-status",
            "check GEMINI_API_KEY",
        ),
        (
            "gemini",
            error(429, json!({"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]})),
            "http-status",
            "quota",
        ),
        (
            "gemini",
            Reply::new(200, json!({"promptFeedback": {"blockReason": "SAFETY"}})),
            "empty-response",
            "blocked",
        ),
        ("gemini", gemini(json!([{"text": EASY}]), "MAX_TOKENS"), "decode", "cut off"),
    ] {
        let (output, requests) = rate(&mut world, provider, vec![reply]);
        assert_eq!((&output["status"], requests.len()), (&json!("error"), 1), "{fix}");
        assert_holds(&output["error"], fix);
        assert_holds(last_entry(&world), &format!("FAILURE at {stage}"));
    }
}

#[test]
fn a_command_runs_in_an_empty_folder_without_the_token() {
    let mut world = World::with_pull();
    world.env.insert("GH_TOKEN", "another".into());
    world.script(
        "bin/my model",
        &format!("{{ echo \"$1|$(ls -A)|\"; env; }} > \"$HOME/seen\"; echo {EASY}"),
    );
    assert_eq!(world.cli(&["run", EASE, PR, "--command", "'./bin/my model' '$(x) y'"]).code, 0);
    let seen = std::fs::read_to_string(world.path("seen")).unwrap();
    assert!(seen.starts_with("$(x) y||") && !seen.contains("_TOKEN="), "{seen}");
    ["CRS_FEATURE=review-ease", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1"]
        .iter()
        .for_each(|line| assert_holds(&seen, line));
    assert_holds(
        world.cli(&["run", EASE, PR, "--force", "--command", "no-such-model"]).stderr,
        "\"no-such-model\" was not found; install it",
    );
}

#[test]
fn the_gemini_cli_is_given_no_path_to_expand() {
    let world = World::with_pull();
    world.github.edit(1, |pull| pull["title"] = "See @a and \\@b".into());
    let cli = world.script(
        "bin/gemini",
        &format!("cat > \"$HOME/seen\"; echo '{}'", json!({"response": EASY, "stats": {}})),
    );
    assert_eq!(world.cli(&["run", EASE, PR, "--command", &cli]).code, 0);
    assert_holds(std::fs::read_to_string(world.path("seen")).unwrap(), "See \\@a and \\@b");
}

#[test]
fn a_command_that_misuses_its_pipes_hangs_nothing() {
    let world = World::new();
    world.github.open(&[("big.py", &"a line that helps to fill the pipe\n".repeat(5000))]);
    for commands in [
        "",
        "yes '' | head -c 300000; cat > /dev/null;",
        "yes | head -c 300000 >&2;",
        "sleep 600 &",
    ] {
        let model = world.script("bin/model", &format!("{commands} echo {EASY}"));
        assert_holds(
            world.cli(&["run", EASE, PR, "--force", "--command", &model]).stdout,
            "Review ease: easy",
        );
    }
}

#[test]
fn every_servers_word_for_a_normal_end_is_one() {
    let mut world = World::with_pull();
    for finish in ["eos", "eos_token", "end_turn", "stop_sequence"] {
        assert_eq!(
            rate(&mut world, "openai", vec![chat(EASY, finish)]).0["brief"],
            "easy",
            "{finish}"
        );
    }
}

#[test]
fn a_command_that_fails_with_its_reason_on_stdout_is_quoted() {
    let world = World::with_pull();
    let model = world.script("bin/model", "echo 'Not logged in'; exit 1");
    assert_holds(world.cli(&["run", EASE, PR, "--command", &model]).stderr, "Not logged in");
}

#[test]
fn a_placeholder_for_a_key_is_not_masked() {
    let mut world = World::with_pull();
    world.env.insert("OPENAI_API_KEY", "ollama".into());
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({"title": "The ollama client leaks"}))]);
    assert_eq!(world.review(&[])["findings"][0]["title"], "The ollama client leaks");
}

#[test]
fn a_command_whose_envelope_says_that_the_model_stopped_short_has_failed() {
    let world = World::with_pull();
    for (reason, said) in [("max_tokens", "cut off"), ("refusal", "did not finish")] {
        let envelope = json!({"is_error": false, "result": "easy", "stop_reason": reason});
        let model = world.script("bin/model", &format!("echo '{envelope}'"));
        assert_holds(world.cli(&["run", EASE, PR, "--command", &model]).stderr, said);
    }
}
