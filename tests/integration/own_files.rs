//! The author's side: the user's own checkout, and the suggestions and threads in it.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

const TWINS: &str = "def a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return xs[0]\n";
const SUGGESTION: &str = "Try:\n```suggestion\n    return next(iter(xs))\n```";

/// My pull request adds `TWINS`, and has a suggestion on line 6. Its branch is checked out.
fn with_a_suggestion() -> (World, Daemon, Value) {
    let world = World::new();
    world.github.open(&[("a.py", TWINS)]);
    world.github.make_mine(1);
    let id = world.github.thread(1, "bob", "a.py", 6, SUGGESTION);
    let hunk = format!("@@ -0,0 +1,6 @@\n+{}", TWINS.trim_end().replace('\n', "\n+"));
    world.github.edit(1, |pull| pull["reviewThreads"][0]["comments"][0]["diffHunk"] = hunk.into());
    world.repo.git(&["switch", "-q", "topic-1"]);
    let params = json!({"ID": id, "Dir": world.repo.dir});
    let daemon = world.open();
    (world, daemon, params)
}

fn read(world: &World, path: &str) -> Vec<u8> {
    std::fs::read(world.repo.dir.join(path)).unwrap()
}

#[test]
fn a_suggestion_finds_its_moved_line_and_keeps_line_ends_encoding_and_mode() {
    let (world, mut daemon, params) = with_a_suggestion();
    let as_saved = |text: &str| [b"# caf\xE9\r\n", text.replace('\n', "\r\n").as_bytes()].concat();
    let file = world.repo.dir.join("a.py");
    world.repo.write("a.py", as_saved(TWINS));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o750)).unwrap();
    assert_eq!(daemon.call("ApplySuggestion", params)["edits"][0]["start_line"], 7);
    assert_eq!(
        read(&world, "a.py"),
        as_saved("def a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return next(iter(xs))\n")
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(world.repo.git(&["status", "--short"]), " M a.py");
}

#[test]
fn it_goes_to_no_twin_through_no_link_and_to_no_other_branch() {
    let (world, mut daemon, params) = with_a_suggestion();
    let edited = "def a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return xs[1]\n";
    world.repo.write("a.py", edited);
    assert_holds(
        daemon.refusal("ApplySuggestion", params.clone()),
        "no longer as they were quoted",
    );
    assert_eq!(read(&world, "a.py"), edited.as_bytes());

    world.repo.write("renamed.py", TWINS);
    world.repo.write("a.py", TWINS.replace("def a(", "def c("));
    assert_holds(daemon.refusal("ApplySuggestion", params.clone()), "has the text that it had");

    std::fs::write(world.path("elsewhere.py"), TWINS).unwrap();
    std::fs::remove_file(world.repo.dir.join("a.py")).unwrap();
    symlink(world.path("elsewhere.py"), world.repo.dir.join("a.py")).unwrap();
    assert_holds(daemon.refusal("ApplySuggestion", params.clone()), "is a link");

    world.repo.git(&["switch", "-qf", "main"]);
    world.repo.write("a.py", TWINS);
    assert_holds(daemon.refusal("ApplySuggestion", params), "is not checked out");
}

#[test]
fn a_preview_reads_the_editors_text_and_writes_nothing() {
    let (world, mut daemon, mut params) = with_a_suggestion();
    let file = world.repo.dir.join("a.py");
    params["Texts"] = json!({file.to_str().unwrap(): format!("import os\n{TWINS}")});
    let edit = daemon.call("PreviewSuggestion", params)["edits"][0].clone();
    assert_eq!(
        fields(&edit, "file end_line new_text"),
        json!([file, 7, "    return next(iter(xs))\n"])
    );
    assert_eq!(read(&world, "a.py"), TWINS.as_bytes());
}

#[test]
fn a_findings_fix_is_applied_once_as_lines_or_as_a_patch() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    world.repo.write("cart.py", lines("cart", &[AVERAGE, DISCOUNT]));
    let patch = format!("@@\n+check(coupon)\n {}\n", DISCOUNT.1);
    panel.files(&[
        finding(json!({"fix": {"replacement": "average = safe(total)"}})),
        coupon(json!({"fix": {"diff": patch}})),
    ]);
    let mut daemon = world.serve_work();
    let findings = daemon.review()["findings"].clone();
    for finding in findings.as_array().unwrap() {
        let params = json!({"Fingerprint": finding["fingerprint"]});
        daemon.call("ApplySuggestion", params.clone());
        daemon.refusal("ApplySuggestion", params);
    }
    let guarded = format!("check(coupon)\n{}", DISCOUNT.1);
    assert_eq!(
        read(&world, "cart.py"),
        lines("cart", &[(10, "average = safe(total)"), (30, &guarded)]).as_bytes()
    );
}

#[test]
fn my_branch_is_checked_out_only_if_no_file_of_mine_would_be_lost() {
    let (world, mut daemon, _) = with_a_suggestion();
    let repo = &world.repo;
    let here = json!({"Dir": repo.dir});
    assert_eq!(
        fields(&daemon.call("GetWorktree", here.clone()), "path is_own"),
        json!([repo.dir, true])
    );
    repo.git(&["switch", "-q", "main"]);
    assert_eq!(
        fields(&daemon.call("FindCheckout", here.clone()), "path clone branch"),
        json!([null, repo.dir, "topic-1"])
    );

    repo.write(".git/info/exclude", "a.py\n");
    repo.write("a.py", "mine\n");
    assert_holds(daemon.refusal("CheckOutBranch", here.clone()), "changed nothing");
    assert_eq!(read(&world, "a.py"), b"mine\n");
    std::fs::remove_file(repo.dir.join("a.py")).unwrap();
    assert_eq!(daemon.call("CheckOutBranch", here)["path"], json!(repo.dir));
    assert_eq!(repo.git(&["branch", "--show-current"]), "topic-1");
}

#[test]
fn the_threads_of_the_pull_request_and_of_the_rounds_are_placed_in_my_text() {
    let (world, mut daemon, params) = with_a_suggestion();
    world.serve_work().hand_back("a.py", &[2]);
    let file = json!({"File": world.repo.dir.join("a.py"), "Text": format!("import os\n{TWINS}")});
    let threads = daemon.call("GetFileThreads", file.clone())["threads"].clone();
    assert_eq!(
        fields(&threads, "0/line 0/suggestion_id 1/line 1/suggestion_id"),
        json!([3, null, 7, params["ID"]])
    );
    let place = json!({"Dir": world.repo.dir, "Filename": "a.py", "Line": 6, "Text": file["Text"]});
    assert_eq!(daemon.call("LocateLine", place)["line"], 7);
    assert_eq!(
        daemon.call("GetFileThreads", json!({"File": world.path("config.toml")}))["threads"],
        json!([])
    );
}

#[test]
fn a_thread_that_was_written_on_an_earlier_commit_is_counted_at_the_head() {
    let (world, mut daemon, params) = with_a_suggestion();
    let commit = json!({"oid": world.github.head(1)});
    world.repo.git(&["switch", "-q", "main"]);
    let pushed = format!("def c(xs):\n    return xs[0]\n\n\n{TWINS}");
    world.github.push(1, &[("a.py", &pushed)]);
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.github.edit(1, |pull| {
        let thread = &mut pull["reviewThreads"][0];
        thread["originalLine"] = 6.into();
        thread["comments"][0]["commit"] = commit.clone();
        thread["comments"][0]["originalCommit"] = commit;
    });
    assert_eq!(daemon.ask("SyncPR")["comments"][0]["line"], 10);
    assert_eq!(daemon.call("ApplySuggestion", params)["edits"][0]["start_line"], 10);
}

#[test]
fn an_agent_gets_the_threads_of_my_pull_request_as_they_are_in_the_checkout() {
    let (world, daemon, _) = with_a_suggestion();
    world.repo.write(
        "a.py",
        "import x\ndef a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return xs[1]\n",
    );
    let threads = world.agent(&["comments", "--target", &daemon.target])["threads"].clone();
    assert_eq!(
        fields(&threads[0], "line code_now code_changed"),
        json!([7, "    return xs[1]\n", true])
    );
}

#[test]
fn the_agent_and_my_own_file_are_told_when_a_place_is_in_doubt() {
    let (world, mut daemon, _) = with_a_suggestion();
    let file = json!({"File": world.repo.dir.join("a.py")});
    assert_eq!(daemon.call("GetFileThreads", file.clone())["threads"][0]["place_in_doubt"], false);
    world
        .repo
        .write("a.py", TWINS.replace("def b", "def c") + "\n\ndef d(xs):\n    return xs[0]\n");
    assert_eq!(daemon.call("GetFileThreads", file)["threads"][0]["place_in_doubt"], true);
    let threads = world.agent(&["comments", "--target", &daemon.target])["threads"].clone();
    assert_holds(&threads[0]["remarks"][0], "its place is in doubt");
}

#[test]
fn checking_out_leaves_no_commit_of_a_detached_head_behind() {
    let (world, mut daemon, _) = with_a_suggestion();
    let here = json!({"Dir": world.repo.dir});
    world.repo.git(&["switch", "-q", "--detach", "main"]);
    world.repo.commit(&[("mine.py", "x = 1\n")]);
    assert_holds(daemon.refusal("CheckOutBranch", here.clone()), "commits that no branch has");
    world.repo.git(&["branch", "kept"]);
    assert_eq!(daemon.call("CheckOutBranch", here)["branch"], "topic-1");
}

#[test]
fn the_patch_of_a_carried_finding_goes_to_its_own_function() {
    let function = |name: &str| format!("def {name}(xs):\n    log(xs)\n    return xs[0]\n\n\n");
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    world.repo.write("a.py", function("a") + &function("b"));
    let patch = "@@ -7,2 +7,2 @@\n     log(xs)\n-    return xs[0]\n+    return first(xs)\n";
    panel.files(&[finding(
        json!({"path": "a.py", "line": 8, "evidence": "return xs[0]", "fix": {"diff": patch}}),
    )]);
    let mut daemon = world.serve_work();
    daemon.review();
    world.repo.write("a.py", function("new") + &function("a") + &function("b"));
    panel.files(&[]);
    let carried = daemon.review()["findings"][0].clone();
    daemon.call("ApplySuggestion", json!({"Fingerprint": carried["fingerprint"]}));
    let mended = function("b").replace("xs[0]", "first(xs)");
    assert_eq!(read(&world, "a.py"), (function("new") + &function("a") + &mended).as_bytes());
}

#[test]
fn a_suggestion_goes_to_its_own_function_wherever_github_has_put_its_thread() {
    let (world, mut daemon, params) = with_a_suggestion();
    world.github.review(1, "bob", "COMMENTED", "");
    world.repo.git(&["switch", "-q", "main"]);
    world
        .github
        .push(1, &[("a.py", "def b(xs):\n    return xs[0]\n\n\ndef a(xs):\n    return xs[0]\n")]);
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.github.edit(1, |pull| {
        let review = json!({"id": pull["reviews"][0]["id"]});
        let thread = &mut pull["reviewThreads"][0];
        thread["line"] = 6.into();
        thread["originalLine"] = 6.into();
        thread["comments"][0]["pullRequestReview"] = review;
    });
    daemon.ask("SyncPR");
    assert_eq!(daemon.call("ApplySuggestion", params)["edits"][0]["start_line"], 2);
}

#[test]
fn a_suggestion_goes_to_the_worktree_with_the_branch_and_not_to_one_stacked_on_it() {
    let (world, mut daemon, params) = with_a_suggestion();
    world.repo.git(&["switch", "-qc", "stacked"]);
    assert_holds(daemon.refusal("ApplySuggestion", params.clone()), "is not checked out");

    let linked = world.path("linked");
    world.repo.git(&["worktree", "add", "-q", linked.to_str().unwrap(), "topic-1"]);
    assert_eq!(
        daemon.call("ApplySuggestion", params)["edits"][0]["file"],
        json!(linked.join("a.py"))
    );
    assert_eq!(read(&world, "a.py"), TWINS.as_bytes());
}
