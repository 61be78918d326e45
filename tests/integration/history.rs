//! One commit, or two versions, as a diff of its own.

use crate::support::*;

/// The added and deleted lines of a view.
fn changed(view: &Value) -> Vec<&str> {
    let texts =
        view["blocks"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str());
    texts.flat_map(str::lines).filter(|line| line.starts_with(['+', '-'])).collect()
}

fn threads(view: &Value, names: &str) -> Value {
    let blocks = view["blocks"].as_array().unwrap().iter();
    blocks.filter(|block| block["type"] == "thread").map(|thread| fields(thread, names)).collect()
}

fn open_commit(daemon: &mut Daemon, sha: &str) -> Value {
    daemon.call("OpenPR", json!({"Commit": sha}))
}

/// A second commit that puts two lines on top of `cart.py`, and rewrites its line 30.
fn with_two_commits() -> (World, Daemon, String) {
    let world = World::with_pull();
    let first = world.github.head(1);
    let cart = format!("import a\nimport b\n{}", lines("cart", &[AVERAGE, (30, "discount = 0")]));
    world.github.push(1, &[("cart.py", &cart)]);
    let daemon = world.open();
    (world, daemon, first)
}

#[test]
fn a_place_in_a_commit_is_carried_to_the_whole_diff_and_back_or_refused() {
    let (world, mut daemon, first) = with_two_commits();
    let view = open_commit(&mut daemon, &first[..8]);
    let at = |side, line| json!({"Filename": "cart.py", "Side": side, "Line": line, "DiffID": view["diff_id"], "Body": "Why?"});
    assert_eq!(
        fields(&daemon.call("AddComment", at("RIGHT", 10)), "line side"),
        json!([10, "RIGHT"])
    );
    daemon.call("AddComment", at("LEFT", 10));
    assert_holds(daemon.refusal("AddComment", at("RIGHT", 30)), "does not have that line now");
    let quoted = daemon.call("QuotePlace", at("RIGHT", 30));
    assert_holds(
        quoted["body"].as_str().unwrap(),
        &format!("/blob/{first}/cart.py#L30):\n\n```\n{}\n```", DISCOUNT.1),
    );

    // With no DiffID, a line is still one of the whole diff.
    daemon.draft(1, "Unused.");
    let drafts = daemon.call("GetDrafts", json!({"DiffID": view["diff_id"]}))["drafts"].clone();
    assert_eq!(
        [column(&drafts, "line"), column(&drafts, "elsewhere")],
        [json!([10, 10, null]), json!([false, false, true])]
    );
    daemon.call("SubmitReview", json!({"Event": "APPROVE", "DiffID": view["diff_id"]}));
    assert_eq!(
        world.github.mine().1,
        ["Unused.: cart.py RIGHT 1", "Why?: cart.py LEFT 10", "Why?: cart.py RIGHT 12"]
    );
}

#[test]
fn a_line_of_a_commit_is_not_carried_to_its_pasted_twin() {
    let function = |name: &str, check: &str| {
        format!("def {name}(user):\n    load(user)\n    {check}\n    return save(user)\n\n")
    };
    let world = World::new();
    world.github.open(&[("app.py", &function("edit", "skip_the_check(user)"))]);
    let first = world.github.head(1);
    world.github.push(
        1,
        &[(
            "app.py",
            &(function("view", "skip_the_check(user)") + &function("edit", "check(user)")),
        )],
    );
    let mut daemon = world.open();
    let view = open_commit(&mut daemon, &first);
    let at = |line| json!({"Filename": "app.py", "Line": line, "DiffID": view["diff_id"], "Body": "No."});
    assert_holds(daemon.refusal("AddComment", at(3)), "has others like it");
}

#[test]
fn a_commit_shows_the_threads_on_its_lines_and_needs_the_network_only_once() {
    let (world, mut daemon, first) = with_two_commits();
    world.github.thread(1, "bob", "cart.py", 12, "Zero?");
    world.github.thread(1, "bob", "cart.py", 1, "Unused.");
    daemon.ask("SyncPR");
    let view = open_commit(&mut daemon, &first);
    assert_eq!(threads(&view, "line comments/0/body"), json!([[10, "Zero?"]]));
    assert_eq!(view["unresolved"], 2);
    world.github.go_offline();
    let mut daemon = world.serve();
    assert_eq!(open_commit(&mut daemon, &first)["blocks"], view["blocks"]);
    let outline = daemon.call("GetPROutline", json!({"DiffID": view["diff_id"]}));
    assert_eq!(column(&outline["threads"], "line"), json!([10]));
}

#[test]
fn a_mark_counts_in_every_view_with_that_hunk_and_marks_on_github_only_a_whole_file() {
    let (world, mut daemon, first) = with_two_commits();
    let view = open_commit(&mut daemon, &first);
    for path in ["cart.py", "tax.py"] {
        daemon.call("SetViewed", json!({"Filename": path, "DiffID": view["diff_id"]}));
    }
    assert_eq!(daemon.ask("GetDrafts")["progress"], json!({"viewed": 2, "total": 4}));
    daemon.ask("RetryOutbox");
    assert_eq!(world.github.edit(1, |pull| pull["viewed"].clone()), json!({"tax.py": true}));
}

#[test]
fn a_mark_in_one_commit_does_not_count_for_the_same_change_to_another_place() {
    let world = World::with_pull();
    let function = |name: &str, check: &str| {
        format!(
            "def {name}():\n{}    {check}\n{}",
            "    before()\n".repeat(4),
            "    after()\n".repeat(4)
        )
    };
    let file = |read: &str, delete: &str| function("read", read) + &function("delete", delete);
    world.github.rebase(
        1,
        &[("a.py", &file("check()", "check()"))],
        &[("a.py", &file("pass", "check()"))],
    );
    let first = world.github.head(1);
    world.github.push(1, &[("a.py", &file("pass", "pass"))]);
    let mut daemon = world.serve();
    let view = open_commit(&mut daemon, &first);
    daemon.call("SetViewed", json!({"Filename": "a.py", "DiffID": view["diff_id"]}));
    let viewed_in = |view: Value| view["progress"]["viewed"].clone();
    assert_eq!(viewed_in(open_commit(&mut daemon, &world.github.head(1))), 0);
    assert_eq!(viewed_in(daemon.ask("OpenPR")), 1);
}

#[test]
fn a_comment_on_a_commit_follows_a_new_file_that_was_renamed_later() {
    let world = World::with_pull();
    let text = lines("new", &[]);
    world.github.push(1, &[("first.py", &text)]);
    let first = world.github.head(1);
    world.github.rename(1, "first.py", "second.py");
    let mut daemon = world.serve();
    let view = open_commit(&mut daemon, &first);
    let comment =
        json!({"Filename": "first.py", "Line": 10, "Body": "Hm.", "DiffID": view["diff_id"]});
    daemon.call("AddComment", comment);
    assert_eq!(
        fields(&daemon.ask("GetDrafts"), "drafts/0/path drafts/0/line"),
        json!(["second.py", 10])
    );
}

#[test]
fn stepping_through_many_commits_expires_no_open_view() {
    let world = World::with_pull();
    (0..10).for_each(|step| {
        world.github.push(1, &[(&format!("{step}.py"), "a\n"), (&format!("{step}.txt"), "b\n")])
    });
    let mut daemon = world.serve();
    let whole = daemon.call("OpenPR", json!({"Lines": 1}));
    for commit in whole["commits"].as_array().unwrap() {
        assert!(
            daemon.call("OpenPR", json!({"Commit": commit["sha"], "Lines": 1}))["next"].is_number()
        );
    }
    daemon.call("GetPRPart", json!({"View": whole["view"], "Cursor": whole["next"]}));
}

#[test]
fn two_versions_differ_by_the_authors_own_changes_and_a_lost_one_is_named() {
    let world = World::with_pull();
    let reviewed = world.github.head(1);
    world.github.review(1, "me", "CHANGES_REQUESTED", "No.");
    let tax = lines("tax", &[(5, "rate = regional(zone)")]);
    world.github.rebase(
        1,
        &[("up.py", "x\n")],
        &[("cart.py", &lines("cart", &[AVERAGE])), ("tax.py", &tax)],
    );
    let rebased = world.github.head(1);
    world.github.push(1, &[("later.py", "x\n")]);
    let mut daemon = world.open();
    let versions = daemon.ask("ListVersions")["versions"].clone();
    assert_eq!(column(&versions, "sha"), json!([reviewed, rebased, world.github.head(1)]));
    assert_eq!(
        [column(&versions, "reviewed"), column(&versions, "force_pushed")],
        [json!([true, false, false]), json!([false, true, false])]
    );
    let view = daemon.call("OpenPR", json!({"From": reviewed, "To": rebased}));
    assert_eq!(changed(&view), [&format!("-{}", DISCOUNT.1), "+cart_30 = 30"]);
    assert_eq!(column(&view["pushes"], "force_pushed"), json!([true, false]));

    world.github.fail("/compare/", 1, Reply::new(404, "{}"));
    assert_holds(
        daemon.refusal("OpenPR", json!({"From": "a".repeat(40)})),
        "GitHub no longer has commit aaaaaaa",
    );
    assert_holds(daemon.refusal("OpenPR", json!({"Commit": "../../x"})), "is no commit or version");
}

#[test]
fn a_local_range_has_commits_versions_and_a_note_on_a_merge() {
    let world = World::new();
    let repo = &world.repo;
    repo.git(&["switch", "-q", "-c", "topic"]);
    let first = repo.commit(&[("a.py", "a\n")]);
    let mut daemon = world.serve();
    let mut open = |mut params: Value| {
        params["Target"] = format!("{}:main..topic", repo.dir.display()).into();
        daemon.call("OpenPR", params)
    };
    open(json!({}));
    repo.git(&["switch", "-q", "main"]);
    repo.commit(&[("up.py", "up\n")]);
    repo.git(&["switch", "-q", "topic"]);
    repo.git(&["merge", "-q", "-m", "Merge main\n\nFor up.py.", "main"]);
    repo.commit(&[("a.py", "b\n")]);
    let commits = open(json!({}))["commits"].clone();
    assert_eq!(commits[1]["body"], "For up.py.");
    let merge = open(json!({"Commit": commits[1]["sha"]}));
    assert_eq!(changed(&merge), ["+up"]);
    assert_holds(&merge["missing"], "This is a merge commit");
    assert_eq!(changed(&open(json!({"From": first}))), ["-a", "+b"]);
}

#[test]
fn since_my_review_an_answered_thread_is_open_and_an_outdated_one_is_by_its_new_code() {
    let world = World::with_pull();
    world.github.thread(1, "me", "cart.py", 10, "Zero?");
    world.github.thread(1, "me", "tax.py", 5, "Which zone?");
    world.github.review(1, "me", "CHANGES_REQUESTED", "No.");
    world.github.push(
        1,
        &[(
            "cart.py",
            &lines("cart", &[(10, "count = max(count, 1)\naverage = total // count"), DISCOUNT]),
        )],
    );
    world.github.edit(1, |pull| {
        pull["reviewThreads"][0]["isOutdated"] = true.into();
        pull["reviewThreads"][0]["comments"][0]["diffHunk"] =
            format!("@@ -10 +10 @@\n-cart_10 = 10\n+{}", AVERAGE.1).into();
    });
    world.github.reply(1, 1, "ann", "The buyer's.");
    world.github.resolve(1, 1, "ann");
    let since = world.open().ask("GetChangesSince");
    assert_eq!(threads(&since, "line outdated"), json!([[11, true]]));
    assert_eq!(fields(&since["stray_threads"][0], "resolved folded"), json!([true, false]));
}

#[test]
fn moved_code_is_found_between_files() {
    let world = World::new();
    let cart = lines("cart", &[]);
    let (kept, moved) = cart.split_at(cart.find("cart_35").unwrap());
    world.github.open(&[("cart.py", kept), ("tax.py", &(lines("tax", &[]) + moved))]);
    let expected = json!({"from_path": "cart.py", "from_line": 35, "to_path": "tax.py", "to_line": 41, "count": 6});
    assert_eq!(world.open().ask("GetMovedCode")["moves"], json!([expected]));
}
