//! Agent mode and its tools.

use crate::support::*;

fn call(name: &str, argument: &str) -> String {
    let key = if name == "read_file" { "path" } else { "query" };
    format!("TOOL_CALL {}\n", json!({"name": name, "arguments": {key: argument}}))
}

fn agent(world: &World, feature: &str, location: &str) -> Daemon {
    world.configure(&format!(
        "Workflows = []\nRepoLocation = '~/{location}'\n{}",
        world.entry(feature, "Mode = 'agent'")
    ));
    let mut daemon = world.serve();
    daemon.force(feature);
    daemon
}

fn gated(flag: &str) -> Value {
    json!({"changes": [{"id": 1, "status": "gated", "flag": flag}]})
}

#[test]
fn what_the_tools_show_counts_as_seen() {
    let world = World::new();
    world.repo.commit(&[
        ("caller.py", "if flag(\"far-away\"):\n    helper()\n"),
        ("many.py", &"--needle\n".repeat(70)),
    ]);
    world.github.open(&[("helper.py", "def helper(): pass\n")]);
    let mut daemon = agent(&world, FLAGS, "src");
    world.model.answer(call("search_code", "helper(") + &call("search_code", "--needle"));
    let prompt = world.model.answer(call("read_file", "./caller.py"));
    assert_holds(&prompt, "caller.py:2:    helper()");
    assert_holds(&prompt, "many.py:60:--needle\n[10 more are not shown.]");
    assert!(
        world.model.answer(gated("far_away")).starts_with(&prompt),
        "each prompt extends the last, for caches"
    );
    assert_eq!(
        fields(&daemon.finished(FLAGS)["report"], "verdict model/turns model/tool_calls"),
        json!(["all-gated", 3, 3])
    );
    daemon.take(|message| message["params"]["message"] == "read_file ./caller.py");
}

#[test]
fn a_search_for_a_flag_does_not_make_it_exist() {
    let world = World::new();
    world.github.open(&[("a.py", "go()\n")]);
    let mut daemon = agent(&world, FLAGS, "src");
    world.model.answer(call("search_code", "invented_flag"));
    assert_holds(world.model.answer(gated("invented_flag")), "No line holds that text.");
    assert_eq!(daemon.finished(FLAGS)["report"]["verdict"], "unclear");
}

#[test]
fn nothing_outside_the_head_can_be_read_and_a_bad_call_ends_nothing() {
    let world = World::new();
    std::fs::write(world.path("secret"), "TOP-SECRET").unwrap();
    std::os::unix::fs::symlink(world.root.path(), world.repo.dir.join("link")).unwrap();
    world.github.open(&[]);
    world.repo.write("untracked", "TOP-SECRET");
    let mut daemon = agent(&world, FLAGS, "src");
    let reads =
        |paths: &[&str]| paths.iter().map(|path| call("read_file", path)).collect::<String>();
    world.model.answer(reads(&[
        "../../secret",
        world.path("secret").to_str().unwrap(),
        "link",
        "link/secret",
    ]));
    world.model.answer(reads(&["untracked", ".git/config", ":(glob)*"]));
    world.model.answer(format!(
        "TOOL_CALL {{broken\n{}{}",
        call("shell", "ls"),
        call("search_code", "ab")
    ));
    let prompt = world.model.answer(json!({"changes": []}));
    assert_eq!((prompt.matches("\nError: ").count(), prompt.contains("TOP-SECRET")), (10, false));
    assert_eq!(daemon.finished(FLAGS)["report"]["model"]["note"], "");
}

#[test]
fn the_sixth_turn_is_the_last() {
    let world = World::with_pull();
    let mut daemon = agent(&world, FLAGS, "src");
    let prompts: Vec<String> =
        (0..6).map(|_| world.model.answer(call("read_file", "cart.py"))).collect();
    assert_eq!(
        prompts.iter().position(|prompt| prompt.contains("Give your final answer now.")),
        Some(5)
    );
    assert_eq!(
        fields(&daemon.finished(FLAGS)["report"], "verdict model/turns"),
        json!(["unclear", 6])
    );
}

#[test]
fn a_clone_without_the_head_cannot_be_searched_and_files_come_from_github() {
    let world = World::with_pull();
    let stale = Repo::new(world.path("stale/acme/shop"));
    stale.git(&["remote", "add", "origin", "git@127.0.0.1:Acme/shop.git"]);
    let _daemon = agent(&world, FLAGS, "stale");
    world.model.answer(call("search_code", "average") + &call("read_file", "cart.py"));
    let prompt = world.model.next_call().prompt;
    assert_holds(&prompt, "Error: the search could not run");
    assert_holds(&prompt, "\n40 cart_40 = 40\n");
}

#[test]
fn a_file_read_whole_makes_up_for_its_diff_being_left_out() {
    let world = World::new();
    world.repo.commit(&[("big.py", &"a long line that will be removed\n".repeat(6000))]);
    world.github.open(&[("big.py", "short = 1\n")]);
    let id = world.github.thread(1, "bob", "big.py", 1, "Shorten this.");
    world.github.push(1, &[]);
    let addressed = json!({"items": [{"id": id, "status": "addressed"}]});
    let mut daemon = agent(&world, ADDRESSED, "nowhere");
    assert!(!world.model.answer(&addressed).contains("search_code"));
    assert_eq!(
        fields(&daemon.finished(ADDRESSED), "report/verdict truncated"),
        json!(["unclear", true])
    );
    daemon.force(ADDRESSED);
    world.model.answer(call("read_file", "big.py"));
    world.model.answer(&addressed);
    assert_eq!(daemon.finished(ADDRESSED)["report"]["verdict"], "all-addressed");
}

#[test]
fn a_range_or_the_old_side_of_a_file_is_not_the_file_read_whole() {
    let world = World::new();
    world.repo.commit(&[("lib/old.py", "if flag(\"gone\"):\n    run()\n")]);
    world.github.open(&[("lib/old.py", "run()\n")]);
    let mut daemon = agent(&world, FLAGS, "src");
    let read = |arguments: Value| {
        format!("TOOL_CALL {}\n", json!({"name": "read_file", "arguments": arguments}))
    };
    world.model.answer(
        read(json!({"path": "lib/old.py", "side": "base", "end_line": 1}))
            + &read(json!({"path": "lib/old.py", "start_line": 5})),
    );
    let prompt = world.model.answer(gated("gone"));
    assert_holds(&prompt, "1 if flag(\"gone\"):\n[The file has 2 lines.]");
    assert_holds(&prompt, "Error: there are no such lines. The file has 1.");
    assert_ne!(daemon.finished(FLAGS)["report"]["verdict"], "all-gated");
}

#[test]
fn a_reviewer_can_list_files_search_a_folder_and_find_a_names_users() {
    let world = World::new();
    let caller = "def pay():\n    a()\n    b()\n    total(cart)\n    c()\n    subtotal(cart)\n";
    world.repo.commit(&[("shop/pay.py", caller), ("other/sum.py", "total(x)\n")]);
    world.github.open(&[("new.txt", "x\n")]);
    let panel = Panel::on(&world, "Level = 'light'");
    let calls = [
        json!({"name": "list_files", "arguments": {"path": "shop/"}}),
        json!({"name": "search_code", "arguments": {"query": "b()", "path": "shop"}}),
        json!({"name": "find_references", "arguments": {"name": "total", "path": "shop"}}),
    ];
    panel.says_in_turn(
        "reviewer",
        &[calls.map(|call| format!("TOOL_CALL {call}\n")).concat(), filing(&[])],
    );
    world.review(&[]);
    let prompt = panel.prompts("reviewer").pop().unwrap();
    assert_holds(&prompt, "\">\nshop/pay.py\n</");
    assert_holds(
        &prompt,
        "shop/pay.py-2-    a()\nshop/pay.py:3:    b()\nshop/pay.py-4-    total(cart)\nshop/pay.py-5-    c()\n</",
    );
    assert_holds(&prompt, "shop/pay.py-1-def pay():\nshop/pay.py:4:    total(cart)\n</");
}
