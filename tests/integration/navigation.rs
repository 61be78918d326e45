//! From a name to its definitions and references, and git's own history in a worktree.

use crate::support::*;

const FILES: [(&str, &str); 4] = [
    ("prices.py", "def total(items):\n    return sum(items)\n"),
    (
        "stock.py",
        "def total(bins):\n    return len(bins)\n\n\ndef count(bins):\n    return total(bins)\n",
    ),
    (
        "pay.py",
        "from prices import total\n\n\ndef pay(items):\n    return total(items)  # shop-due\n",
    ),
    ("shop.el", "(shop-due total)\n(defun shop-due (x) x)\n"),
];

fn find(daemon: &mut Daemon, method: &str, params: Value) -> Value {
    let found = daemon.call(method, params);
    found["locations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|place| fields(place, "path line certain"))
        .collect()
}

#[test]
fn the_graph_tells_a_name_from_its_namesake_and_a_search_serves_other_languages() {
    let world = World::new();
    world.github.open(&FILES);
    let mut daemon = world.open();
    let call = json!({"Name": "total", "Filename": "pay.py", "Line": 5});
    assert_eq!(find(&mut daemon, "FindDefinitions", call.clone()), json!([["prices.py", 1, true]]));
    world.github.go_offline();
    let references = find(&mut daemon, "FindReferences", call);
    let certain = json!([["pay.py", 1, true], ["pay.py", 5, true], ["prices.py", 1, true]]);
    assert_eq!(references.as_array().unwrap()[..3], certain.as_array().unwrap()[..]);
    assert!(!references.to_string().contains("stock.py"), "{references}");
    assert_eq!(
        find(&mut daemon, "FindDefinitions", json!({"Name": "total"})),
        json!([["prices.py", 1, false], ["stock.py", 1, false]])
    );
    assert_eq!(
        find(&mut daemon, "FindDefinitions", json!({"Name": "shop-due"})),
        json!([["shop.el", 2, false]])
    );
}

#[test]
fn neither_a_parameter_nor_a_method_of_an_unknown_value_is_certain() {
    let world = World::new();
    let library =
        "def handler():\n    pass\n\n\nclass Cart:\n    def total_price(self):\n        pass\n";
    let user = "from lib import Cart, handler\n\n\ndef run(handler, order):\n    handler()\n    order.total_price()\n";
    world.github.open(&[("lib.py", library), ("main.py", user)]);
    let mut daemon = world.open();
    for (name, line, defined_at) in [("handler", 5, 1), ("total_price", 6, 6)] {
        let call = json!({"Name": name, "Filename": "main.py", "Line": line});
        assert_eq!(
            find(&mut daemon, "FindDefinitions", call),
            json!([["lib.py", defined_at, false]])
        );
    }
}

#[test]
fn git_blames_in_our_worktree_of_a_private_repository_and_no_file_gets_the_token() {
    let world = World::with_pull();
    std::fs::write(world.path(".gitconfig"), "[credential]\nhelper = store\n").unwrap();
    let worktree = world.open().ask("GetWorktree")["path"].as_str().unwrap().to_owned();
    let run = |program: &str, arguments: &[&str]| -> Ran {
        let mut command = std::process::Command::new(program);
        command.args(arguments).env_clear().envs(&world.env).env("GIT_TERMINAL_PROMPT", "0");
        command.current_dir(&worktree).output().unwrap().into()
    };
    let log = run("git", &["log", "-p", "cart.py"]);
    assert_holds(log.stdout + &log.stderr, "-cart_10 = 10");
    assert_eq!(run("grep", &["-rl", TOKEN, world.root.path().to_str().unwrap()]).stdout, "");
}
