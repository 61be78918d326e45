//! Reading, watching and updating the config file.

use std::fs;

use crate::support::*;

fn enabled(daemon: &mut Daemon) -> Value {
    daemon.ask("ListAIFeatures")["features"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|feature| feature["enabled"] == true)
        .map(|feature| feature["id"].clone())
        .collect()
}

fn only(id: &str) -> String {
    format!("Workflows = []\nAIFeatures = [{{ ID = '{id}', Enabled = true }}]\n")
}

#[test]
fn the_provider_is_chosen_by_five_rules() {
    let mut world = World::new();
    world.env.insert("OPENROUTER_API_KEY", "unused".into());
    for (entry, defaults, resolved) in [
        (
            "Provider = 'gemini'\nCommand = 'x'",
            "DefaultCommand = 'y'",
            "gemini (gemini-flash-latest)",
        ),
        ("Command = 'x'", "DefaultProvider = 'gemini'\nDefaultCommand = 'y'", "command (x)"),
        (
            "Model = 'c/d'",
            "DefaultProvider = 'OpenRouter'\nDefaultCommand = 'y'\nDefaultModel = 'a/b'",
            "openrouter (c/d)",
        ),
        ("Model = 'a/b'", "DefaultCommand = 'y'", "command (y)"),
        ("Model = 'a/b'\nProvider = ''", "", "gemini (gemini-flash-latest)"),
    ] {
        world.configure(&format!(
            "[AI]\n{defaults}\n[[AIFeatures]]\nID = '{EASE}'\nEnabled = true\n{entry}"
        ));
        assert_holds(
            world.cli(&["config", "check"]).stdout,
            &format!("enabled: oneshot on {resolved}"),
        );
    }
}

#[test]
fn the_older_keys_stand_for_entries_that_ai_does_not_reach() {
    let world = World::new();
    let older = "ExperimentalLLMReviewEase = true\nExperimentalLLMFileOrdering = true\nAI.DefaultCommand = 'x'\n";
    world.configure(older);
    assert_eq!(
        world
            .cli(&["config", "check"])
            .stdout
            .matches("enabled, automatic: oneshot on gemini")
            .count(),
        2
    );
    world.configure(&format!("{older}ExperimentalLLMProvider = 'openrouter'\nExperimentalLLMModel = 'a/b'\n[[AIFeatures]]\nID = '{ORDER}'"));
    let shown = world.cli(&["config", "check"]).stdout;
    assert_holds(&shown, "file-ordering       off");
    assert_holds(&shown, "review-ease         enabled, automatic: oneshot on openrouter (a/b)");
}

#[test]
fn a_problem_names_its_line_and_its_key() {
    let world = World::new();
    let entry = |keys: &str| format!("[[AIFeatures]]\nID = '{EASE}'\n{keys}");
    for (toml, code, message) in [
        ("\nSleepDuration = 'soon'".into(), 1, ":3: SleepDuration must be a whole number"),
        ("Repos = [\"a/b\"\n[AI]".into(), 1, ":3: [AI] is not valid TOML"),
        (
            "SleepDuration =\u{a0}5".into(),
            1,
            ":2: SleepDuration is not valid TOML: string values must be quoted, expected literal string; the line has a no-break space",
        ),
        ("repos = []\nREPOS = []".into(), 1, ":3: Repos is set twice"),
        (
            "[AI]\nGithubURL = 'https://a.example'".into(),
            1,
            ":3: AI.GithubURL must be spelled GithubURL, and stand above",
        ),
        ("[Review]\nIgnore = ['']".into(), 1, ":3: Review.Ignore has a pattern that names nothing"),
        (entry(&entry("")), 1, ":5: AIFeatures.ID \"review-ease\" is repeated"),
        (
            entry("Mode = 'agent'"),
            1,
            ":4: AIFeatures.Mode cannot be \"agent\": choose from oneshot",
        ),
        (entry("Provider = 'skynet'"), 1, ":4: AIFeatures.Provider cannot be \"skynet\""),
        (entry("Command = 'a \"b'"), 1, ":4: AIFeatures.Command has a quote that is never closed"),
        (
            entry("Enabled = true\nProvider = 'openrouter'"),
            1,
            ":2: AIFeatures uses the provider openrouter, which needs a model",
        ),
        (
            "[[Workflows]]\nWorkflowType = 'WaitingOnMeWorkflow'\nFilters = ['FilterNope']".into(),
            1,
            ":4: Workflows.Filters cannot be",
        ),
        (
            entry("Enbled = true"),
            0,
            ":4: AIFeatures.Enbled is not a known key and is ignored; the nearest is Enabled",
        ),
        (
            "JiraDomain = 'x'\n[[Workflows]]\nWorkflowType = 'ProjectListWorkflow'".into(),
            0,
            ":2: JiraDomain is not supported",
        ),
    ] {
        world.configure(&toml);
        let ran = world.cli(&["config", "check"]);
        assert_holds(&ran.stdout, &format!("config.toml{message}"));
        assert_eq!(ran.code, code, "{message}");
    }
}

#[test]
fn a_mistake_costs_one_feature_which_takes_no_other_provider() {
    let world = World::with_pull();
    world.configure(&format!(
        "Workflows = []\n{}{}",
        world.entry(EASE, "Provider = 'skynet'"),
        world.entry(ADDRESSED, "")
    ));
    let mut daemon = world.serve();
    assert_holds(&daemon.run(EASE)["error"], "cannot be \\\"skynet\\\"");
    assert_eq!(daemon.run(ADDRESSED)["status"], "success");
}

#[test]
fn a_file_loads_however_it_was_saved() {
    let world = World::new();
    let text = format!(
        "\u{feff}repos = 'a/b'\r\n\r\n[ai]\r\nDEFAULTCOMMAND = 'cat'\r\n[[aifeatures]]\r\nid = '{EASE}'\r\nenabled = true\r\n"
    );
    let utf16 =
        |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    for bytes in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        fs::write(world.path("config.toml"), bytes).unwrap();
        assert_holds(world.cli(&["config", "check"]).stdout, "enabled: oneshot on command (cat)");
    }
    fs::write(world.path("config.toml"), world.cli(&["config", "default"]).stdout).unwrap();
    assert!(world.cli(&["config", "check"]).stdout.starts_with('✓'));
}

#[test]
fn while_no_config_has_loaded_the_store_is_readable_and_nothing_is_sent() {
    let world = World::with_pull();
    world.cli(&["show", PR]);
    world.github.take_requests();
    world.configure("SleepDuration = 'soon'");
    let mut daemon = world.serve();
    assert_holds(&daemon.ask("Hello")["config_errors"], "SleepDuration");
    assert_holds(&daemon.ask("GetPR")["diff"], "+average");
    assert_holds(&daemon.ask("SyncReviews")["errors"], "correct the file");
    assert!(world.github.take_requests().is_empty());
    world.configure("");
    assert_eq!(daemon.note("ConfigChanged")["okay"], true);
    assert_eq!(daemon.ask("SyncReviews")["okay"], true);
}

#[test]
fn a_saved_edit_applies_and_a_broken_one_leaves_the_last_good_config() {
    let mut world = World::new();
    let (link, real) = (world.path("not/yet/config.toml"), world.path("dotfiles.toml"));
    world.env.insert("CRS_CONFIG", link.to_str().unwrap().into());
    // With the default config and no token, nothing can be sent to the default server.
    world.env.remove("CRS_GITHUB_TOKEN");
    let mut daemon = world.serve();
    let mut after = |save: &dyn Fn()| {
        save();
        (daemon.note("ConfigChanged")["okay"].clone(), enabled(&mut daemon))
    };
    fs::write(&real, only(EASE)).unwrap();
    let create = || {
        fs::create_dir_all(link.parent().unwrap())
            .and_then(|()| std::os::unix::fs::symlink(&real, &link))
            .unwrap()
    };
    assert_eq!(after(&create), (json!(true), json!([EASE])));
    let rename = || {
        fs::write(world.path("new"), only(FLAGS))
            .and_then(|()| fs::rename(world.path("new"), &real))
            .unwrap()
    };
    assert_eq!(after(&rename), (json!(true), json!([FLAGS])));
    assert_eq!(
        after(&|| fs::write(&real, &only(ORDER)[..30]).unwrap()),
        (json!(false), json!([FLAGS]))
    );
    assert_eq!(after(&|| fs::write(&real, only(ORDER)).unwrap()), (json!(true), json!([ORDER])));
}

#[test]
fn an_update_keeps_comments_and_a_refused_one_writes_nothing() {
    let world = World::new();
    world.configure(&format!("# Mine.\nworkflows = []\nsleepduration = 5 # Often.\n\n# Ratings.\n[[AIFeatures]]\nID = '{EASE}' # Handy.\nModel = 'old'"));
    let (mut daemon, read) =
        (world.serve(), || fs::read_to_string(world.path("config.toml")).unwrap());
    let before = read();
    for refused in [
        json!({"SleepDuration": "soon"}),
        json!({"SleepDuraton": 1}),
        json!({"AIFeatures": [{"ID": EASE}, {"ID": EASE}]}),
        json!({"AIFeatures": [{"ID": "nope"}]}),
        json!({"AIFeatures": [{"ID": EASE, "Enabled": true, "Provider": "command"}]}),
        json!({"Plugins": [{"Name": "a", "Command": "'"}]}),
    ] {
        assert_eq!(
            (daemon.call("UpdateConfig", refused)["okay"].clone(), read()),
            (json!(false), before.clone())
        );
    }
    let changes = json!({"SleepDuration": 7, "AI": {"DefaultCommand": "cat"}, "AIFeatures": [{"ID": FLAGS}, {"ID": EASE, "Enabled": true}]});
    assert_eq!(daemon.call("UpdateConfig", changes)["config"]["SleepDuration"], 7);
    [
        "# Mine.\nworkflows = []\nsleepduration = 7 # Often.\n",
        "# Ratings.\n[[AIFeatures]]\nID = 'review-ease' # Handy.\nEnabled = true\n",
    ]
    .iter()
    .for_each(|part| assert_holds(read(), part));
    assert_eq!(enabled(&mut daemon), json!([EASE]));

    let config = daemon.ask("GetConfig")["config"].clone();
    assert_eq!(
        fields(&daemon.call("UpdateConfig", config.clone()), "okay config"),
        json!([true, config])
    );
}

#[test]
fn an_empty_string_sets_no_list_and_a_named_file_must_exist() {
    let world = World::new();
    world.configure("GithubHosts = ''\n[Review]\nIgnore = ''");
    assert_eq!(world.cli(&["config", "check"]).code, 0);
    assert_eq!(world.cli(&["--config", "typo.toml", "list"]).code, 2);
}

#[test]
fn what_is_not_supported_says_so_and_blocks_no_update() {
    let world = World::new();
    world.configure("Workflows = []\n[Chat]\nModel = 'x'\n[Webhooks]\nPort = 1\n[[AIFeatures]]\nID = 'change-diagram'\nEnabled = true");
    assert_eq!(world.cli(&["doctor"]).stdout.matches("not supported").count(), 3);
    assert_eq!(world.serve().call("UpdateConfig", json!({"SleepDuration": 5}))["okay"], true);
    assert_holds(fs::read_to_string(world.path("config.toml")).unwrap(), "change-diagram");
}
