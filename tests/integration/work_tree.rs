//! The working tree as a target: its snapshots, and watching it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn statuses(pull: &Value) -> Value {
    let files = pull["files"].as_array().unwrap().iter();
    Value::Object(
        files.map(|file| (file["path"].as_str().unwrap().into(), file["status"].clone())).collect(),
    )
}

fn every_file(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let contents = |path: PathBuf| {
        if path.is_dir() {
            every_file(&path)
        } else {
            BTreeMap::from([(path.clone(), std::fs::read(path).unwrap())])
        }
    };
    paths.flat_map(contents).collect()
}

/// Waits until the stored copy has these paths, with no request that would read the disk.
fn wait_for_paths(daemon: &mut Daemon, paths: Value) {
    while column(&daemon.ask("GetPROutline")["files"], "path") != paths {
        daemon.note("PRUpdated");
    }
}

#[test]
fn it_has_what_is_committed_staged_unstaged_and_untracked() {
    let world = World::new();
    let repo = &world.repo;
    repo.git(&["switch", "-qc", "topic"]);
    repo.commit(&[(".gitignore", "*.log\n")]);
    repo.git(&["mv", "tax.py", "duty.py"]);
    repo.write("cart.py", lines("cart", &[AVERAGE]));
    repo.write("new folder/a\"b.py", "new = 1\n");
    repo.write("build.log", "ignored\n");
    let mut daemon = world.serve_work();
    let mut expected =
        json!({"cart.py": "modified", "duty.py": "renamed", "new folder/a\"b.py": "added"});
    let uncommitted = daemon.call("GetPR", json!({"Target": "HEAD..:work", "Dir": repo.dir}));
    assert_eq!(statuses(&uncommitted), expected);
    expected[".gitignore"] = "added".into();
    let pull = daemon.ask("GetPR");
    assert_eq!(statuses(&pull), expected);
    assert_eq!(pull["target"], format!("{}::work@topic", repo.dir.display()));
    assert_eq!(fields(&daemon.ask("GetWorktree"), "path is_own"), json!([repo.dir, true]));

    let range = daemon.call("GetPR", json!({"Target": "main..topic", "Dir": repo.dir}));
    assert_holds(&range["missing"], "Uncommitted changes to 4 files are left out");
    repo.commit(&[]);
    assert_eq!(daemon.ask("GetPR")["metadata"]["head_sha"], pull["metadata"]["head_sha"]);
}

#[test]
fn the_repository_is_never_written_and_none_of_its_programs_runs() {
    let world = World::with_work();
    let repo = &world.repo;
    let panel = Panel::on(&world, "");
    repo.git(&["config", "core.splitIndex", "true"]);
    repo.git(&["add", "stats.py"]);
    let mark = format!("touch '{}'; cat", world.path("ran").display());
    let hook = world.script("src/shop/.git/hooks/post-index-change", &mark);
    repo.git(&["config", "filter.any.clean", &hook]);
    repo.git(&["config", "core.fsmonitor", &hook]);
    repo.write(".gitattributes", "* filter=any\n");
    repo.write("tax.py", lines("tax", &[]));
    let before = every_file(&repo.dir);
    let mut daemon = world.serve_work();
    daemon.hand_back("stats.py", &[2]);
    daemon.review();
    daemon.ask("GetWorktree");
    assert_holds(&panel.prompts("reviewer")[0], "return xs[0]");
    assert!(every_file(&repo.dir) == before && !world.path("ran").exists());
}

#[test]
fn what_cannot_be_read_is_named() {
    let world = World::with_work();
    let dir = &world.repo.dir;
    std::fs::File::create(dir.join("huge.bin")).unwrap().set_len(2 << 30).unwrap();
    Repo::new(dir.join("nested"));
    std::fs::remove_file(dir.join("tax.py")).unwrap();
    assert!(
        Command::new("mkfifo")
            .args(["tax.py", "pipe"])
            .current_dir(dir)
            .status()
            .unwrap()
            .success()
    );
    let pull = world.serve_work().ask("GetPR");
    assert_eq!(
        pull["missing"],
        json!([
            "huge.bin was not read: It is untracked, and over 8 MiB.",
            "nested was not read: It is a repository of its own.",
            "tax.py was not read: It is not a plain file."
        ])
    );
    assert_holds(&pull["diff"], "+def mean(xs):");
}

#[test]
fn it_works_before_the_first_commit_during_a_merge_and_in_a_linked_worktree() {
    let world = World::with_work();
    let repo = &world.repo;
    let mut daemon = world.serve_work();
    let mut open = |dir: &Path| daemon.call("GetPR", json!({"Target": ":work", "Dir": dir}));

    let fresh = world.path("fresh");
    repo.git(&["init", "-q", fresh.to_str().unwrap()]);
    std::fs::write(fresh.join("a.py"), "a = 1\n").unwrap();
    assert_eq!(statuses(&open(&fresh)), json!({"a.py": "added"}));

    repo.commit(&[("cart.py", "ours\n")]);
    let linked = Repo { dir: world.path("linked") };
    repo.git(&["worktree", "add", "-q", "--detach", linked.dir.to_str().unwrap(), "main"]);
    let theirs = linked.commit(&[("cart.py", "theirs\n")]);
    assert_eq!(
        fields(&open(&linked.dir), "metadata/local/branch files/0/path"),
        json!(["HEAD", "cart.py"])
    );

    assert!(!repo.command().args(["merge", &theirs]).output().unwrap().status.success());
    let merging = open(&repo.dir);
    assert_holds(&merging["missing"], "A merge is in progress");
    assert_holds(&merging["diff"], "+<<<<<<<");
}

#[test]
fn a_file_is_announced_when_a_rule_that_is_not_committed_stops_ignoring_it() {
    let world = World::new();
    let repo = &world.repo;
    repo.write(".git/info/exclude", "notes/\n");
    repo.write("notes/a.md", "a\n");
    repo.write("cache/.gitignore", "*\n");
    repo.write("cache/b.txt", "b\n");
    let mut daemon = world.serve_work();
    daemon.ask("OpenPR");
    repo.write("c.py", "c = 1\n");
    wait_for_paths(&mut daemon, json!(["c.py"]));
    repo.write(".git/info/exclude", "");
    wait_for_paths(&mut daemon, json!(["c.py", "notes/a.md"]));
    std::fs::remove_file(repo.dir.join("cache/.gitignore")).unwrap();
    wait_for_paths(&mut daemon, json!(["c.py", "cache/b.txt", "notes/a.md"]));
}

#[test]
fn a_change_on_disk_is_announced_also_in_a_new_folder_or_an_ignored_one_that_is_tracked() {
    let world = World::new();
    let repo = &world.repo;
    repo.commit(&[("out/kept.txt", "1\n")]);
    repo.commit(&[(".gitignore", "out/\n")]);
    let mut daemon = world.serve_work();
    daemon.ask("OpenPR");
    repo.write("a/b/c.py", "c = 1\n");
    wait_for_paths(&mut daemon, json!(["a/b/c.py"]));
    repo.write("a/b/d.py", "d = 1\n");
    wait_for_paths(&mut daemon, json!(["a/b/c.py", "a/b/d.py"]));
    std::fs::remove_dir_all(repo.dir.join("a")).unwrap();
    wait_for_paths(&mut daemon, json!([]));
    repo.write("out/kept.txt", "2\n");
    wait_for_paths(&mut daemon, json!(["out/kept.txt"]));
    repo.commit(&[]);
    wait_for_paths(&mut daemon, json!([]));
}

#[test]
fn a_target_stays_with_its_branch_and_says_when_another_is_checked_out() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.target = daemon.ask("GetPR")["target"].as_str().unwrap().into();
    world.repo.git(&["switch", "-qc", "other"]);
    world.repo.write("other.py", "other = 1\n");
    let pull = daemon.ask("GetPR");
    assert_holds(&pull["refresh_error"], "is on other now, and not on topic");
    assert_eq!(statuses(&pull), json!({"stats.py": "added"}));
}

#[test]
fn a_draft_on_any_line_of_a_changed_file_follows_its_code() {
    let world = World::with_work();
    world.repo.write("cart.py", lines("cart", &[AVERAGE]));
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.draft(30, "Outside the hunk.");
    assert_holds(
        daemon.refusal("AddComment", json!({"Filename": "cart.py", "Line": 41, "Body": "?"})),
        "no such lines",
    );
    world.repo.write("cart.py", format!("import a\n{}", lines("cart", &[AVERAGE])));
    assert_eq!(fields(&daemon.ask("GetPR")["drafts"][0], "line orphaned"), json!([31, false]));
    daemon.submit("COMMENT");
    assert_eq!(fields(&world.open_threads()[0], "line code_then"), json!([31, "cart_30 = 30\n"]));
}

#[test]
fn marks_outlast_a_commit_and_belong_to_the_branch_against_any_base() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call("SetViewed", json!({"Filename": "stats.py"}));
    world.repo.commit(&[]);
    let named = daemon.call("GetPR", json!({"Target": "main..:work", "Dir": world.repo.dir}));
    assert_eq!(named["progress"]["viewed"], 1);
    world.repo.git(&["switch", "-qc", "other"]);
    assert_eq!(daemon.ask("GetPR")["progress"]["viewed"], 0);
}

#[test]
fn the_deep_review_of_a_later_snapshot_reads_only_what_changed() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    world.repo.write("cart.py", lines("cart", &[AVERAGE]));
    let mut daemon = world.serve_work();
    daemon.review();
    panel.take_roles();
    world.repo.write("stats.py", GUARDED);
    daemon.review();
    let prompt = panel.prompts("reviewer:engineer").concat();
    assert!(prompt.contains("fmean") && !prompt.contains(AVERAGE.1), "{prompt}");
}

#[test]
fn a_filtered_file_is_named_and_not_read_and_a_lock_of_emacs_is_left_out() {
    let world = World::with_work();
    world.repo.git(&["config", "filter.crypt.clean", "tr a-z n-za-m"]);
    world.repo.commit(&[(".gitattributes", "*.key filter=crypt\n"), ("a.key", "password\n")]);
    world.repo.write("a.key", "new password\n");
    std::os::unix::fs::symlink("me@host.1", world.repo.dir.join(".#stats.py")).unwrap();
    let pull = world.serve_work().ask("GetPR");
    assert_eq!(column(&pull["files"], "path"), json!([".gitattributes", "a.key", "stats.py"]));
    assert!(!pull["diff"].as_str().unwrap().contains("password"));
    assert_holds(pull["files"].to_string(), "git filter");
}

#[test]
fn a_grave_finding_stands_under_each_target_of_its_branch_that_shows_its_code() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    let on_mean = json!({"path": "stats.py", "line": 2, "evidence": "sum(xs) / len(xs)"});
    panel.files(&[finding(on_mean)]);
    let mut daemon = world.serve_work();
    let first = daemon.review();
    panel.files(&[]);
    world.repo.commit(&[]);
    world.repo.write("note.py", "x = 1\n");
    let review_of = |target: &str| {
        let ran = world.cli_in_the_repository(&["review", target, "--json", "--force"]);
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["report"].clone()
    };
    assert_eq!(review_of("HEAD..:work")["verdict"], "ship");
    for _ in 0..2 {
        let committed = review_of("main..topic");
        assert_eq!(
            fields(&committed, "verdict findings/0/line findings/1"),
            json!(["hold", 2, null])
        );
    }

    daemon.decide(&first["findings"][0], "dismiss");
    assert_eq!(review_of(":work")["verdict"], "ship");
}

#[test]
fn a_range_is_not_clean_while_the_working_tree_knows_of_a_grave_finding_in_it() {
    let renamed = STATS.replace("mean", "average");
    for (is_reviewed_before, committed, uncommitted) in [
        (true, ("stats.py", STATS), None),
        (false, ("stats.py", &renamed), None),
        (false, ("averages.py", STATS), None),
        (false, ("stats.py", STATS), Some(GUARDED)),
    ] {
        let world = World::with_work();
        let panel = Panel::on(&world, "");
        let verdict_of = |target: &str| {
            let ran = world.cli_in_the_repository(&["review", target, "--json"]);
            serde_json::from_str::<Value>(&ran.stdout).unwrap()["report"]["verdict"].clone()
        };
        world.repo.commit(&[]);
        if is_reviewed_before {
            assert_eq!(verdict_of("main..topic"), "ship");
        }
        let on_mean = json!({"path": "stats.py", "line": 2, "evidence": "sum(xs) / len(xs)"});
        panel.files(&[finding(on_mean)]);
        assert_eq!(verdict_of(":work"), "hold");
        panel.files(&[]);
        if !is_reviewed_before {
            world.repo.git(&["rm", "-q", "stats.py"]);
            world.repo.commit(&[committed]);
        }
        if let Some(mended) = uncommitted {
            world.repo.write("stats.py", mended);
            assert_eq!(verdict_of(":work"), "ship");
        }
        assert_eq!(verdict_of("main..topic"), "hold", "{committed:?}");
    }
}
