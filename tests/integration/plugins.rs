//! Plugins.

use crate::support::*;

/// A daemon with one plugin, which notes its arguments and environment and then runs `commands`.
fn with_plugin(world: &World, keys: &str, commands: &str) -> Daemon {
    let plugin = world.script(
        "bin/lint",
        &format!("printf '%s|' \"$@\" > \"$HOME/arguments\"; env > \"$HOME/env\"\n{commands}"),
    );
    world.configure(&format!(
        "Workflows = []\n[[Plugins]]\nName = 'lint'\nCommand = '{plugin}'\n{keys}"
    ));
    world.serve()
}

fn noted(world: &World, name: &str) -> String {
    std::fs::read_to_string(world.path(name)).unwrap()
}

#[test]
fn a_plugin_runs_once_for_a_head_and_annotates_it() {
    let world = World::with_pull();
    let annotations = json!([{"filename": "cart.py", "line": 10, "severity": "info", "content": "Look"}, {"line": "bad"}]);
    let said = json!({"body": {"body_type": "markdown", "body_content": "Hi"}, "annotations": annotations});
    let mut daemon = with_plugin(
        &world,
        "IncludeBranch = true\nIncludeDiff = true\nModel = 'a/b'",
        &format!("echo '{said}'"),
    );
    daemon.ask("GetPR");
    assert_eq!(
        fields(&daemon.note("PluginFinished"), "plugin output/status output/body/body_content"),
        json!(["lint", "success", "Hi"])
    );
    assert!(noted(&world, "arguments").starts_with("--owner|acme|--repo|shop|--number|1|--call-type|automatic|--branch|topic-1|--diff|diff --git"));
    assert!(
        noted(&world, "env").contains("CRS_LLM_MODEL=a/b") && !noted(&world, "env").contains(TOKEN)
    );
    assert_eq!(
        fields(&daemon.ask("GetPR")["annotations"], "0/source 0/plugin 0/line 1"),
        json!(["plugin", "lint", 10, null])
    );
    assert_eq!(daemon.ask("GetPluginOutput")["output"]["lint"]["status"], "success");

    world.github.push(1, &[("new.py", "x\n")]);
    daemon.ask("SyncPR");
    assert_eq!(daemon.note("PluginFinished")["output"]["head_sha"], world.github.head(1));
}

#[test]
fn an_on_demand_plugin_waits_to_be_named() {
    let world = World::with_pull();
    let mut daemon = with_plugin(&world, "OnlyOnDemand = true", "echo '{\"plain\": \"text\"}'");
    daemon.ask("GetPR");
    assert_eq!(daemon.ask("RerunPlugins")["output"]["lint"]["status"], "deferred");
    for call_type in ["explicit", "rerun"] {
        daemon.call("RerunPlugins", json!({"Plugins": ["lint"]}));
        assert_eq!(
            daemon.note("PluginFinished")["output"]["body"]["body_content"],
            "{\"plain\": \"text\"}\n"
        );
        assert_holds(noted(&world, "arguments"), call_type);
    }
    assert_holds(
        daemon.refusal("RerunPlugins", json!({"Plugins": ["nope"]})),
        "There is no plugin \"nope\"",
    );
}

#[test]
fn a_value_too_long_for_an_argument_is_whole_in_its_file() {
    let world = World::new();
    world.github.open(&[("big.py", &"a line that helps to pass the limit\n".repeat(5000))]);
    let mut daemon = with_plugin(&world, "IncludeDiff = true", "grep -c helps \"$CRS_DIFF_FILE\"");
    daemon.ask("GetPR");
    assert_holds(
        daemon.note("PluginFinished")["output"]["result"].as_str().unwrap(),
        "5000\n\n\n`--diff` was not passed: it is too long",
    );
    assert!(!noted(&world, "arguments").contains("--diff"));
}

#[test]
fn a_failing_plugin_says_why() {
    let world = World::with_pull();
    let mut daemon = with_plugin(&world, "", "echo no rules file >&2; exit 2");
    daemon.ask("GetPluginOutput");
    let output = daemon.note("PluginFinished")["output"].clone();
    assert_eq!(output["status"], "error");
    assert_holds(&output["result"], "no rules file");
}
