//! Conversations with each hosted provider: tools, caching, schemas, and the ways back from them.

use crate::support::*;

const NOTHING: &str = r#"{"plan": "Read it.", "findings": [], "summary": "It averages."}"#;
const UNGATED: &str =
    r#"{"changes": [{"id": 1, "status": "ungated"}, {"id": 2, "status": "ungated"}]}"#;
const AGENT: &str = "Mode = 'agent'";

fn read_last_lines() -> (&'static str, Value) {
    ("read_file", json!({"path": "cart.py", "start_line": 39, "end_line": 40}))
}

fn run(world: &World, feature: &str) -> Value {
    let ran = world.cli(&["run", feature, PR, "--force", "--json"]);
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
}

fn refusal(status: u16, message: &str) -> Turn {
    Turn::Answers(Reply::new(status, json!({"error": {"message": message}})))
}

#[test]
fn every_native_call_is_answered_though_it_names_no_tool_or_is_one_too_many() {
    let mut world = World::with_pull();
    for vendor in VENDORS {
        let mut calls = vec![("shell", json!({"command": "ls"}))];
        calls.extend(vec![read_last_lines(); 4]);
        let server =
            world.host(vendor, FLAGS, AGENT, in_turn(vec![Turn::Calls(calls), says(UNGATED)]));
        let output = run(&world, FLAGS);
        assert_eq!(
            fields(&output["report"], "verdict model/note model/tool_calls"),
            json!(["ungated", "", 4]),
            "{vendor}"
        );
        let requests = server.take_requests();
        assert!(
            !requests[0].holds("TOOL_CALL")
                && requests[0].json()["tools"] == requests[1].json()["tools"]
        );
        for text in ["39 cart_39 = 39", "there is no such tool", "only the first four calls"] {
            assert!(requests[1].holds(text), "{vendor}: {text}");
        }
    }
}

#[test]
fn the_last_turn_declares_the_same_tools_and_forbids_them() {
    let mut world = World::with_pull();
    for vendor in VENDORS {
        let server = world.host(vendor, FLAGS, AGENT, |_| Turn::Calls(vec![read_last_lines()]));
        assert_holds(&run(&world, FLAGS)["report"]["model"]["note"], "still calling tools");
        let forbids = |request: &Request| request.holds("\"none\"") || request.holds("\"NONE\"");
        let forbidden: Vec<bool> = server.take_requests().iter().map(forbids).collect();
        assert_eq!(forbidden, [false, false, false, false, false, true], "{vendor}");
    }
}

#[test]
fn a_server_that_refuses_tools_gets_them_in_words_from_then_on() {
    let mut world = World::with_pull();
    for (vendor, status) in VENDORS.into_iter().zip([400, 400, 500, 404]) {
        let call = r#"TOOL_CALL {"name": "read_file", "arguments": {"path": "tax.py"}}"#;
        let turns = vec![refusal(status, "tools are not supported"), says(call), says(UNGATED)];
        let server = world.host(vendor, FLAGS, AGENT, in_turn(turns));
        assert_eq!(
            fields(&run(&world, FLAGS)["report"], "verdict model/tool_calls"),
            json!(["ungated", 1]),
            "{vendor}"
        );
        let has_tools: Vec<bool> = server
            .take_requests()
            .iter()
            .map(|request| request.json()["tools"].is_array())
            .collect();
        assert_eq!(has_tools, [true, false, false]);
    }
}

#[test]
fn one_call_has_a_schema_and_no_mark_and_does_without_the_schema_if_need_be() {
    let mut world = World::with_pull();
    for vendor in VENDORS {
        let server = world.host(
            vendor,
            FLAGS,
            "",
            in_turn(vec![refusal(400, "Bad request"), says(UNGATED)]),
        );
        assert_eq!(run(&world, FLAGS)["report"]["verdict"], "ungated", "{vendor}");
        let requests = server.take_requests();
        assert!(
            requests[0].holds("additionalProperties") && !requests[1].holds("additionalProperties")
        );
        assert!(!requests[0].holds("cache_control"));
    }
}

#[test]
fn a_call_that_gemini_cannot_read_is_followed_by_a_turn_with_no_tools() {
    let mut world = World::with_pull();
    let broken =
        Reply::new(200, json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}));
    let server =
        world.host("gemini", FLAGS, AGENT, in_turn(vec![Turn::Answers(broken), says(UNGATED)]));
    assert_eq!(run(&world, FLAGS)["report"]["verdict"], "ungated");
    assert!(!server.take_requests()[1].holds("read_file"));
}

#[test]
fn gemini_is_asked_to_go_on() {
    let mut world = World::with_pull();
    let first = json!({"content": {"parts": [{"text": "REVIEW_EA"}]}, "finishReason": "CONTINUATION", "continuationToken": "more"});
    let turns =
        vec![Turn::Answers(Reply::new(200, json!({"candidates": [first]}))), says("SE: easy")];
    let server = world.host("gemini", EASE, "", in_turn(turns));
    assert_eq!(run(&world, EASE)["brief"], "easy");
    assert_eq!(server.take_requests()[1].json()["continuationToken"], "more");
}

#[test]
fn the_reviewers_share_a_marked_start_and_cached_tokens_are_shown() {
    let mut world = World::with_pull();
    for vendor in ["anthropic", "openrouter"] {
        let server = world.host(vendor, REVIEW, "", |_| says(NOTHING));
        let output = run(&world, REVIEW);
        assert_eq!(output["report"]["verdict"], "ship");
        assert_holds(&output["body"]["body_content"], "k cached)");
        let requests = server.take_requests();
        let start_of = |request: &Request| {
            let body = request.json();
            let user = body["messages"].as_array().unwrap().last().unwrap();
            (body["tools"].clone(), body["session_id"].clone(), user["content"][0].clone())
        };
        let start = start_of(&requests[0]);
        assert!(start.2["cache_control"].is_object() && start.2.to_string().contains(AVERAGE.1));
        assert!(
            requests[1..3]
                .iter()
                .all(|request| start_of(request) == start && request.body != requests[0].body)
        );
    }
}

#[test]
fn a_server_that_refuses_cache_marks_is_asked_without() {
    let mut world = World::with_pull();
    let script = |request: &Request| {
        if request.holds("cache_control") {
            refusal(400, "cache_control: unknown field")
        } else {
            says(NOTHING)
        }
    };
    let server = world.host("anthropic", REVIEW, "", script);
    assert_eq!(run(&world, REVIEW)["report"]["verdict"], "ship");
    let requests = server.take_requests();
    assert_eq!(requests.iter().filter(|request| request.holds("cache_control")).count(), 1);
    assert!(requests[1].json()["tools"].is_array());
}

#[test]
fn a_refusal_is_quoted_and_not_repaired_into_a_clean_review() {
    let mut world = World::with_pull();
    for (vendor, cause) in
        VENDORS.into_iter().zip(["cyber, Declined", "PROHIBITED_CONTENT", "Declined", "Declined"])
    {
        let is_first_to_qa = |request: &Request| {
            request.holds("Your role: QA") && !request.holds("could not be used")
        };
        world.host(vendor, REVIEW, "", move |request| {
            if is_first_to_qa(request) { Turn::Refuses } else { says(NOTHING) }
        });
        let report = &run(&world, REVIEW)["report"];
        assert_eq!(report["verdict"], "hold", "{vendor}");
        assert_holds(&report["coverage"], cause);
    }
}

#[test]
fn a_stream_that_stops_after_a_whole_clean_answer_earns_no_verdict() {
    let mut world = World::with_pull();
    world.host("anthropic", REVIEW, "", |_| Turn::BreaksOff(NOTHING.into()));
    let output = run(&world, REVIEW);
    assert_eq!(output["status"], "error");
    assert_holds(&output["error"], "broke off");
}

#[test]
fn an_overload_within_a_stream_is_tried_again_and_a_final_error_is_quoted() {
    let mut world = World::with_pull();
    let event = r#"data: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}"#;
    let overloaded =
        Reply::new(200, format!("{event}\n\n")).with("Content-Type", "text/event-stream");
    world.host(
        "anthropic",
        EASE,
        "",
        in_turn(vec![Turn::Answers(overloaded), says("REVIEW_EASE: easy")]),
    );
    assert_eq!(run(&world, EASE)["brief"], "easy");
    let vague = json!({"error": {"message": "Provider returned error", "metadata": {"error_type": "invalid", "raw": "No such region"}}});
    for (vendor, reply, said) in [
        ("openrouter", Reply::new(403, vague), "invalid: No such region"),
        (
            "openai",
            Reply::new(429, json!({"error": {"message": "Request too large for m"}})),
            "tokens a minute",
        ),
        (
            "anthropic",
            Reply::new(400, json!({"error": {"message": "prompt is too long"}})),
            "larger context",
        ),
        ("anthropic", Reply::new(529, "{}").with("x-should-retry", "false"), "529"),
    ] {
        let server = world.host(vendor, EASE, "", move |_| Turn::Answers(reply.clone()));
        assert_holds(&run(&world, EASE)["error"], said);
        assert_eq!(server.take_requests().len(), 1, "{said}");
    }
}

#[test]
fn the_limit_on_output_and_the_extra_body_reach_each_request() {
    let mut world = World::with_pull();
    let keys = "MaxOutputTokens = 777\nExtraBody = { generationConfig = { thinkingConfig = { level = 0.5 } }, stop = ['x'] }";
    let limits = ["max_tokens", "generationConfig/maxOutputTokens", "max_tokens", "max_tokens"];
    for (vendor, limit) in VENDORS.into_iter().zip(limits) {
        let server = world.host(vendor, EASE, keys, |_| says("REVIEW_EASE: easy"));
        assert_eq!(run(&world, EASE)["brief"], "easy");
        let names = format!("{limit} generationConfig/thinkingConfig/level stop");
        assert_eq!(
            fields(&server.take_requests()[0].json(), &names),
            json!([777, 0.5, ["x"]]),
            "{vendor}"
        );
    }
    let turns = vec![refusal(400, "Use max_completion_tokens instead"), says("REVIEW_EASE: easy")];
    let server = world.host("openai", EASE, keys, in_turn(turns));
    assert_eq!(run(&world, EASE)["brief"], "easy");
    assert_eq!(
        fields(&server.take_requests()[1].json(), "max_tokens max_completion_tokens"),
        json!([null, 777])
    );
}

#[test]
fn only_a_probe_calls_the_model_and_it_sends_no_code() {
    let mut world = World::with_pull();
    let server =
        world.host("anthropic", REVIEW, "[Review.Roles.lead]\nModel = 'wrong'", |request| {
            if request.json()["model"] == "m" {
                says("Ready")
            } else {
                refusal(404, "model: wrong")
            }
        });
    assert_eq!((world.cli(&["doctor"]).code, server.take_requests().len()), (0, 0));
    let probed = world.cli(&["doctor", "--probe"]);
    assert_eq!((probed.code, server.take_requests().len()), (1, 2));
    assert_holds(&probed.stdout, "m answered in");
    assert_holds(&probed.stdout, "wrong: 127.0.0.1 answered 404");
}

#[test]
fn the_doctor_says_that_gemini_ignores_a_model() {
    let world = World::new();
    world.configure(&format!("[[AIFeatures]]\nID = '{EASE}'\nEnabled = true\nModel = 'pro'"));
    assert_holds(
        world.cli(&["config", "check"]).stdout,
        "Model is ignored, since the provider is gemini; set GeminiModel",
    );
}
