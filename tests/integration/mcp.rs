//! `crs mcp`, spoken to as an MCP client would.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::support::*;

struct McpClient {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl McpClient {
    fn start(world: &World) -> Self {
        let mut server = world
            .command_in_the_repository(&["mcp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client =
            Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "crs");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].clone()
    }

    fn tools(&mut self) -> Value {
        column(&self.request("tools/list", json!({}))["result"]["tools"], "name")
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

#[test]
fn an_agent_goes_through_a_round() {
    let world = World::with_work();
    let mut agent = McpClient::start(&world);
    assert_eq!(
        agent.tools(),
        json!(["request_review", "wait_for_review", "list_comments", "reply"])
    );
    assert!(agent.call("deep_review", json!({})).is_null());
    assert_eq!(
        agent.call("request_review", json!({"summary": "Statistics"}))["structuredContent"]["changed_files"],
        1
    );
    assert_eq!(
        agent.call("wait_for_review", json!({"timeout": 0}))["structuredContent"]["waiting"],
        true
    );

    world.serve_work().hand_back("stats.py", &[2]);
    let round = agent.call("wait_for_review", json!({}));
    assert_holds(&round["content"][0]["text"], "Mend line 2.");
    let id = &round["structuredContent"]["threads"][0]["id"];
    let replied = agent.call("reply", json!({"id": id, "text": "Done.", "done": true}));
    assert_holds(&replied["content"][0]["text"], "says that this is done, but");
    for wrong in [json!({"id": 99, "text": "?"}), json!({"id": id, "text": "?", "resolve": true})] {
        assert_eq!(agent.call("reply", wrong)["isError"], true);
    }
    let comments =
        &agent.call("list_comments", json!({}))["structuredContent"]["threads"][0]["comments"];
    assert_eq!(column(comments, "author"), json!(["reviewer", "agent"]));
}

#[test]
fn the_deep_review_is_a_tool_if_it_is_enabled() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    world.repo.write("cart.py", lines("cart", &[AVERAGE]));
    panel.files(&[finding(json!({}))]);
    let mut agent = McpClient::start(&world);
    assert_eq!(agent.tools()[4], "deep_review");
    assert_holds(&agent.call("deep_review", json!({}))["content"], "An empty cart divides by zero");
    panel.take_roles();
    assert_holds(&agent.call("deep_review", json!({}))["content"], "An empty cart divides by zero");
    assert_eq!(panel.take_roles(), [""; 0]);
}

#[test]
fn the_deep_review_of_a_range_says_what_that_leaves_out() {
    let world = World::with_work();
    Panel::on(&world, "").files(&[]);
    world.repo.commit(&[("stats.py", STATS)]);
    world.repo.write("stats.py", GUARDED);
    let review = McpClient::start(&world).call("deep_review", json!({"target": "main..topic"}));
    assert_holds(&review["content"], "Uncommitted changes to 1 file are left out");
}

#[test]
fn a_round_for_a_client_that_has_gone_comes_with_the_next_request() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    let mut agent = McpClient::start(&world);
    agent.call("request_review", json!({}));
    let wait = json!({"name": "wait_for_review", "arguments": {}});
    agent.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": wait}));
    drop(agent.server.stdin.take());
    daemon.hand_back("stats.py", &[2]);
    agent.server.wait().unwrap();
    assert_eq!(world.agent(&["request"])["missed_round"]["summary"], "Summary.");
}
