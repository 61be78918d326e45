//! Setting up a model in one command.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

fn config_text(world: &World) -> String {
    std::fs::read_to_string(world.path("config.toml")).unwrap()
}

fn enabled(daemon: &mut Daemon) -> Vec<String> {
    let choices = daemon.ask("GetSetupChoices");
    let features = choices["features"].as_array().unwrap().iter();
    features
        .filter(|feature| feature["enabled"] == true)
        .map(|feature| feature["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn it_finds_a_program_and_a_key_keeps_the_rest_of_the_file_and_tries_the_model() {
    let mut world = World::new();
    world.env.insert("OPENROUTER_API_KEY", "sk-or-0123456789".into());
    world.script("bin/llm", "cat > /dev/null; echo Hello");
    world.configure("# Mine.\nWorkflows = []\n[[AIFeatures]]\nid = 'feature-flags' # Kept.\nenabled = true\nMode = 'agent'");
    let mut daemon = world.serve();
    let sources = column(&daemon.ask("GetSetupChoices")["sources"], "id").to_string();
    assert!(
        sources.contains("\"llm\"")
            && sources.contains("openrouter")
            && !sources.contains("anthropic"),
        "{sources}"
    );

    let before = config_text(&world);
    assert_holds(
        daemon.refusal("SetUpModel", json!({"Source": "openrouter", "Features": ["chat"]})),
        "needs a model",
    );
    assert_holds(
        daemon.refusal("SetUpModel", json!({"Source": "llm", "Features": ["chta"]})),
        "no feature \"chta\"",
    );
    assert_eq!(config_text(&world), before);

    let outcome =
        daemon.call("SetUpModel", json!({"Source": "llm", "Features": ["chat", "review-ease"]}));
    assert_eq!(outcome["okay"], true, "{outcome}");
    assert_eq!(enabled(&mut daemon), ["review-ease", "chat"]);
    for kept in
        ["# Mine.", "id = 'feature-flags' # Kept.", "Mode = 'agent'", "DefaultCommand = \"llm -n\""]
    {
        assert_holds(config_text(&world), kept);
    }
}

#[test]
fn it_says_which_features_keep_a_model_of_their_own() {
    let world = World::new();
    world.configure("Workflows = []\n[[AIFeatures]]\nID = 'deep-review'\nCommand = 'other'");
    let choices = world.serve().ask("GetSetupChoices");
    assert_holds(&choices["sources"][0]["disclosure"], "another model to deep-review");
}

#[test]
fn the_command_asks_and_writes_nothing_before_a_yes() {
    let world = World::new();
    let model = world.script("ask", "cat > /dev/null; echo No credit >&2; exit 1");
    let answer = |last: &str| -> Ran {
        let mut command = world.command(&["setup"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        write!(child.stdin.take().unwrap(), "command\n{model}\n1, chat\n{last}").unwrap();
        child.wait_with_output().unwrap().into()
    };
    let before = config_text(&world);
    assert_holds(
        answer("\n").stderr,
        "its title, description, diff and comments go to that program",
    );
    assert_eq!(answer("").code, 2);
    assert_eq!(config_text(&world), before);
    let ran = answer("y\n");
    assert_eq!(ran.code, 1);
    assert_holds(ran.stdout, "No credit");
    assert_eq!(enabled(&mut world.serve()), ["comments-addressed", "chat"]);
}
