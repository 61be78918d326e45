//! The real files of a pull request.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

fn worktree(daemon: &mut Daemon) -> (PathBuf, Value) {
    let reply = daemon.ask("GetWorktree");
    (reply["path"].as_str().unwrap().into(), reply)
}

#[test]
fn with_no_clone_our_own_serves_and_follows_a_push_unless_the_user_has_work_there() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let (path, _) = worktree(&mut daemon);
    assert_holds(fs::read_to_string(path.join("cart.py")).unwrap(), AVERAGE.1);
    world.github.rebase(1, &[], &[("new.py", "pushed\n")]);
    assert_eq!(daemon.ask("SyncPR")["metadata"]["worktree_path"], json!(path));
    assert_eq!(
        fields(&worktree(&mut daemon).1, "head_sha note"),
        json!([world.github.head(1), null])
    );

    fs::write(path.join("new.py"), "my experiment\n").unwrap();
    world.github.push(1, &[("other.py", "x\n")]);
    daemon.ask("SyncPR");
    assert_holds(&worktree(&mut daemon).1["note"], "You have changed files there");
    assert_eq!(fs::read_to_string(path.join("new.py")).unwrap(), "my experiment\n");

    let there = Repo { dir: path.clone() };
    for step in ["commit -qam Mine", "revert --no-edit HEAD", "checkout -q HEAD~", "checkout -q -"]
    {
        there.git(&step.split(' ').collect::<Vec<_>>());
    }
    let mine = there.git(&["rev-parse", "HEAD"]);
    assert_eq!(worktree(&mut daemon).1["head_sha"], mine.trim());

    fs::remove_dir_all(&path).unwrap();
    assert!(worktree(&mut daemon).0.join("other.py").exists());
}

#[test]
fn the_users_clone_is_used_and_not_touched_and_nothing_of_the_pull_request_runs() {
    let world = World::new();
    world.repo.git(&["clone", "-q", "--no-local", ".", "../../clones/shop"]);
    let clone = Repo { dir: world.path("clones/shop") };
    clone.git(&["remote", "set-url", "origin", &format!("{}/acme/shop", world.github.url())]);
    let trap = world.script(
        "clones/shop/.git/hooks/post-checkout",
        &format!("touch {}; cat", world.path("ran").display()),
    );
    clone.git(&["config", "filter.trap.smudge", &trap]);
    clone.git(&["config", "filter.trap.required", "true"]);
    clone.write("cart.py", "staged\n");
    clone.git(&["add", "cart.py"]);
    let state = || {
        [
            &["status", "--porcelain", "--branch"][..],
            &["for-each-ref"],
            &["config", "--list", "--local"],
        ]
        .map(|command| clone.git(command))
    };
    let before = state();

    world.github.open(&[(".gitattributes", "* filter=trap\n"), ("new.py", "x\n")]);
    world.configure("Workflows = []\nRepoLocation = '~/clones'");
    let (path, _) = worktree(&mut world.open());
    assert_eq!(fs::read_to_string(path.join("new.py")).unwrap(), "x\n");
    assert_eq!(
        (state(), world.path("ran").exists(), world.path("home/clones").exists()),
        (before, false, false)
    );
}

#[test]
fn trust_is_remembered_for_a_pull_request_or_its_author() {
    let world = World::with_pull();
    world.github.open(&[("second.py", "x\n")]);
    let mut daemon = world.open();
    let of_second = |daemon: &mut Daemon| {
        daemon.call("GetWorktree", json!({"Target": "acme/shop#2"}))["trusted"].clone()
    };
    assert_eq!(worktree(&mut daemon).1["trusted"], Value::Null);
    for (scope, first, second) in
        [("pr", true, Value::Null), ("author", true, true.into()), ("none", false, Value::Null)]
    {
        assert_eq!(daemon.call("SetTrust", json!({"Scope": scope}))["trusted"], first);
        assert_eq!(of_second(&mut daemon), second, "{scope}");
    }
}

#[test]
fn auto_worktree_makes_it_behind_the_opening() {
    let world = World::with_pull();
    world.configure("Workflows = []\nAutoWorktree = true");
    let mut daemon = world.serve();
    daemon.ask("OpenPR");
    daemon.note("PRUpdated");
    let path = daemon.ask("GetPROutline")["metadata"]["worktree_path"].clone();
    assert!(PathBuf::from(path.as_str().unwrap()).join("cart.py").exists());
}
