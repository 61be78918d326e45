//! Local ranges, awkward files, and a pull request in parts.

use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

fn range(world: &World) -> Value {
    json!({"Target": "main..topic", "Dir": world.repo.dir})
}

/// Every block of a pull request, fetched in small parts.
fn blocks(daemon: &mut Daemon, mut params: Value) -> Vec<Value> {
    params["Lines"] = 1.into();
    let mut part = daemon.call("OpenPR", params);
    let (view, mut blocks) = (part["view"].clone(), Vec::new());
    loop {
        blocks.extend(part["blocks"].as_array().unwrap().clone());
        if part["next"].is_null() {
            return blocks;
        }
        part = daemon.call("GetPRPart", json!({"View": view, "Cursor": part["next"], "Lines": 7}));
    }
}

#[test]
fn a_range_needs_no_github_and_follows_its_branch() {
    let mut world = World::new();
    world.env.remove("CRS_GITHUB_TOKEN");
    std::fs::write(
        world.path(".gitconfig"),
        "[diff]\nnoprefix = true\nexternal = false\ncontext = 0\n[color]\nui = always",
    )
    .unwrap();
    world.repo.git(&["branch", "topic"]);
    world.repo.commit(&[("later-on-main.py", "x\n")]);
    world.repo.git(&["switch", "-q", "topic"]);
    world.repo.commit(&[("lib/a.py", "one\n")]);
    let mut daemon = world.serve();
    let pull =
        daemon.call("GetPR", json!({"Target": "main..topic", "Dir": world.repo.dir.join("lib")}));
    assert_eq!(
        fields(&pull, "metadata/title metadata/state files/0/path files/1"),
        json!(["Change", "local", "lib/a.py", null])
    );

    world.repo.commit(&[("lib/a.py", "two\n")]);
    assert_holds(&daemon.call("GetPR", json!({"Target": pull["target"]}))["diff"], "+two");
    assert_holds(
        daemon.refusal("GetPR", json!({"Target": "main..nope", "Dir": world.repo.dir})),
        "no branch or commit \"nope\"",
    );
    assert_holds(
        daemon.refusal("GetPR", json!({"Target": "a..b", "Dir": world.path("model")})),
        "is not in a git repository",
    );
    assert!(world.github.take_requests().is_empty());
}

#[test]
fn awkward_files_are_shown_truthfully() {
    let world = World::new();
    let (repo, at) = (&world.repo, |path: &str| world.repo.dir.join(path));
    repo.commit(&[("gone", "x\n"), ("run.sh", "x\n"), ("to-link", "y\n")]);
    repo.git(&["switch", "-q", "-c", "topic"]);
    repo.git(&["mv", "tax.py", "née \"x\".py"]);
    repo.git(&["rm", "-q", "gone", "to-link"]);
    symlink("cart.py", at("to-link")).unwrap();
    std::fs::set_permissions(at("run.sh"), std::fs::Permissions::from_mode(0o755)).unwrap();
    repo.write("latin", b"caf\xe9\n");
    repo.commit(&[
        ("a b/c d", "crlf\r\nno newline"),
        ("binary", "\0"),
        ("empty", ""),
        ("line\nbreak", "diff --git a/x b/x\n"),
    ]);

    let pull = world.serve().call("GetPR", range(&world));
    let files: Vec<Value> = pull["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| fields(file, "path status notes"))
        .collect();
    let expected = json!([
        ["a b/c d", "added", []],
        ["binary", "added", ["binary"]],
        ["empty", "added", ["empty"]],
        ["gone", "deleted", []],
        ["latin", "added", ["not UTF-8"]],
        ["line\nbreak", "added", []],
        ["née \"x\".py", "renamed", []],
        ["run.sh", "modified", ["mode 100644 → 100755"]],
        ["to-link", "modified", ["changed its type", "symlink"]],
    ]);
    assert_eq!(json!(files), expected);
    let gits = repo.git(&["-c", "core.quotePath=false", "diff", "-M", "main..topic"]);
    assert_eq!(
        pull["diff"],
        gits.replace('\u{fffd}', "\\xE9").replace("similarity index 100%\n", "") + "\n"
    );
}

#[test]
fn threads_follow_their_lines_and_claim_no_other() {
    let world = World::with_pull();
    for (path, line) in [("cart.py", 30), ("cart.py", 10), ("cart.py", 20), ("reverted.py", 1)] {
        world.github.thread(1, "bob", path, line, &format!("{path}:{line}"));
    }
    world.github.edit(1, |pull| pull["reviewThreads"][1]["diffSide"] = "LEFT".into());
    let mut daemon = world.serve();
    let blocks = blocks(&mut daemon, json!({}));
    let before_thread = blocks.windows(2).filter(|pair| pair[1]["type"] == "thread").map(|pair| {
        json!([
            pair[0]["text"].as_str().and_then(|text| text.lines().last()),
            pair[1]["comments"][0]["body"],
            pair[1]["line"]
        ])
    });
    let expected = json!([
        [null, "cart.py:20", null],
        ["-cart_10 = 10", "cart.py:10", 10],
        ["+discount = lookup(coupon)", "cart.py:30", 30]
    ]);
    assert_eq!(before_thread.collect::<Value>(), expected);
    assert_eq!(
        column(&daemon.ask("GetPROutline")["stray_threads"], "path"),
        json!(["reverted.py"])
    );
}

#[test]
fn the_parts_of_a_view_are_of_one_snapshot() {
    let world = World::with_pull();
    let mut daemon = world.serve();
    let first = daemon.call("OpenPR", json!({"Lines": 1}));
    world.github.push(1, &[("tax.py", "rewritten\n")]);
    daemon.ask("SyncPR");
    let rest = json!({"View": first["view"], "Cursor": first["next"]});
    assert_holds(daemon.call("GetPRPart", rest.clone()), "+rate = regional(zone)");
    assert_holds(daemon.refusal("GetPRPart", rest), "open it again");
}

#[test]
fn every_line_has_the_number_that_it_has_in_its_file() {
    let world = World::new();
    let daemon = std::cell::RefCell::new(world.serve());
    let line = prop_oneof![20 => "[a-c]", 1 => "(@@ -1 \\+1 @@|--- a|\\+\\+\\+ b|\\\\ x|\r|)"];
    let text = (prop::collection::vec(line, 0..320), any::<bool>())
        .prop_map(|(lines, ends)| lines.join("\n") + if ends { "\n" } else { "" });
    let config = Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |(old, new): (String, String)| {
        let span =
            format!("{}..{}", world.repo.commit(&[("f", &old)]), world.repo.commit(&[("f", &new)]));
        for block in
            blocks(&mut daemon.borrow_mut(), json!({"Target": span, "Dir": world.repo.dir}))
        {
            for (file, side, markers) in [(&old, "old", [' ', '-']), (&new, "new", [' ', '+'])] {
                let shown: Vec<&str> = block["text"]
                    .as_str()
                    .unwrap_or_default()
                    .split('\n')
                    .filter_map(|line| line.strip_prefix(markers))
                    .collect();
                let start =
                    usize::try_from(block[side].as_u64().unwrap_or(0)).unwrap().saturating_sub(1);
                prop_assert_eq!(
                    file.split('\n').skip(start).take(shown.len()).collect::<Vec<_>>(),
                    shown
                );
            }
        }
        Ok(())
    };
    TestRunner::new(config).run(&(text.clone(), text), check).unwrap();
}
