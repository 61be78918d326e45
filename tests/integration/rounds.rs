//! Rounds of review with a coding agent, through `crs agent` and the daemon.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

/// The lines 2 and 6 of `stats.py` have been handed back.
fn after_a_round() -> (World, Daemon) {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.hand_back("stats.py", &[2, 6]);
    (world, daemon)
}

fn claim_all(world: &World) {
    for thread in world.open_threads().as_array().unwrap() {
        world.agent(&["reply", thread["id"].as_str().unwrap(), "Fixed.", "--done"]);
    }
}

fn changed_rows(daemon: &mut Daemon) -> Vec<String> {
    let blocks = daemon.ask("GetChangesSince")["blocks"].clone();
    let texts = blocks.as_array().unwrap().iter().filter_map(|block| block["text"].as_str());
    texts.flat_map(str::lines).filter(|row| row.starts_with(['+', '-'])).map(Into::into).collect()
}

#[test]
fn a_request_is_listed_first_until_its_round_reaches_every_agent_that_waits() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    world.agent(&["request", "--summary", "Add statistics\n\nWith a mean."]);
    assert_eq!(daemon.note("ReviewRequested")["title"], "Add statistics");
    let item = daemon.ask("GetAllReviews")["items"][0].clone();
    assert_eq!(
        fields(&item, "section title author status"),
        json!(["Local", "Add statistics", "agent", "TODO"])
    );
    assert_eq!(world.agent(&["wait", "--timeout", "0"]), json!({"waiting": true}));

    let wait = || {
        world
            .command_in_the_repository(&["agent", "wait", "--json", "--timeout", "600"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let [mut killed, first, second] = [wait(), wait(), wait()];
    killed.kill().unwrap();
    killed.wait().unwrap();
    daemon.hand_back("stats.py", &[2]);
    for agent in [first, second] {
        let round: Value =
            serde_json::from_slice(&agent.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(
            fields(&round, "event summary threads/0/line threads/0/comments/0/body"),
            json!(["REQUEST_CHANGES", "Summary.", 2, "Mend line 2."])
        );
    }
    assert_eq!(fields(&daemon.ask("GetAllReviews"), "count"), json!([0]));
    assert_eq!(fields(&daemon.ask("GetDrafts"), "drafts feedback"), json!([[], ""]));
    assert_holds(&daemon.ask("GetRoundPrompt")["text"], "> Mend line 2.");

    world.agent(&["request"]);
    assert_eq!(world.agent(&["wait", "--timeout", "0"])["waiting"], true);
    daemon.ask("DropRequest");
    assert_eq!(daemon.ask("GetAllReviews")["count"], 0);
    assert!(world.github.take_requests().is_empty());
}

#[test]
fn a_claim_stands_beside_whether_the_code_changed_and_only_the_user_resolves() {
    let (world, mut daemon) = after_a_round();
    world.repo.write("stats.py", GUARDED);
    claim_all(&world);
    let threads = world.open_threads();
    assert_eq!(
        fields(&threads[0], "line code_then code_now claimed_done code_changed remarks"),
        json!([
            3,
            "    return sum(xs) / len(xs)\n",
            "    return statistics.fmean(xs or [0])\n",
            true,
            true,
            []
        ])
    );
    assert_eq!(fields(&threads[1], "line claimed_done code_changed"), json!([7, true, false]));
    assert_holds(
        &daemon.ask("GetPROutline")["threads"][1]["local"]["remarks"],
        "says that this is done, but",
    );

    daemon.call("ResolveThread", json!({"ThreadID": threads[1]["id"]}));
    daemon.call("PostReply", json!({"ThreadID": threads[0]["id"], "Body": "Not like that."}));
    assert_eq!(column(&world.open_threads(), "claimed_done"), json!([false]));
    claim_all(&world);
    assert_eq!(column(&world.open_threads(), "code_changed"), json!([false]));
    assert_holds(&world.open_threads()[0]["remarks"], "since your reply");
}

#[test]
fn a_change_beside_the_lines_counts_and_is_shown() {
    let (world, mut daemon) = after_a_round();
    world.repo.write("stats.py", STATS.replace("    return sum", "    assert xs\n    return sum"));
    let comments = daemon.ask("GetPR")["comments"].clone();
    assert_eq!(
        fields(&comments, "0/line 0/local/code_changed 1/local/changes_around"),
        json!([3, true, ""])
    );
    assert_holds(&comments[0]["local"]["changes_around"], "+    assert xs");
}

#[test]
fn a_thread_outlasts_a_rename_a_commit_pruned_snapshots_and_the_loss_of_its_file() {
    let (world, mut daemon) = after_a_round();
    let repo = &world.repo;
    std::fs::rename(repo.dir.join("stats.py"), repo.dir.join("maths.py")).unwrap();
    assert_eq!(
        fields(&world.open_threads()[1], "path line code_changed"),
        json!(["maths.py", 6, false])
    );
    std::fs::remove_file(repo.dir.join("maths.py")).unwrap();
    assert_eq!(
        fields(&world.open_threads()[1], "line code_now code_changed"),
        json!([null, "", true])
    );
    assert_eq!(daemon.ask("GetPROutline")["stray_threads"].as_array().unwrap().len(), 2);

    drop(daemon);
    std::fs::remove_dir_all(world.path("home/snapshots")).unwrap();
    repo.commit(&[("stats.py", GUARDED)]);
    assert_eq!(column(&world.open_threads(), "line"), json!([3, 7]));
    let id = world.open_threads()[0]["id"].clone();
    repo.git(&["switch", "-qc", "other"]);
    assert_eq!(world.open_threads(), json!([]));
    assert_holds(
        world.cli_in_the_repository(&["agent", "reply", id.as_str().unwrap(), "?"]).stderr,
        "no thread",
    );
}

#[test]
fn the_next_round_shows_what_changed_even_if_the_agent_committed_it() {
    for base in ["main", "HEAD"] {
        let world = World::with_work();
        let mut daemon = world.serve();
        daemon.target = format!("{}:{base}..:work", world.repo.dir.display());
        daemon.hand_back("stats.py", &[6]);
        world.repo.commit(&[("stats.py", &STATS.replace("xs[0]", "xs[-1]"))]);
        assert_eq!(changed_rows(&mut daemon), ["-    return xs[0]", "+    return xs[-1]"]);
        assert_holds(&world.agent(&["comments"])["target"], &format!("{base}..:work"));
    }
}

#[test]
fn a_round_is_of_what_was_read_and_an_approval_only_of_what_is_there() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": "Guard it."}));
    world.repo.write("stats.py", GUARDED);
    let refusal = daemon.refusal("SubmitReview", json!({"Event": "APPROVE", "Body": "Fine."}));
    assert_holds(refusal, "has changed since you read it");
    assert_eq!(daemon.ask("GetDrafts")["feedback"], "Fine.");
    for _ in 0..2 {
        daemon.submit("COMMENT");
    }
    assert_eq!(daemon.ask("GetPROutline")["metadata"]["local"]["rounds"], 1);
    assert_eq!(fields(&world.open_threads()[0], "line code_changed"), json!([3, true]));
    assert!(changed_rows(&mut daemon).contains(&"+import statistics".to_owned()));
}

#[test]
fn an_orphaned_draft_is_handed_back_with_its_old_code() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": "Guard it."}));
    world.repo.write("stats.py", GUARDED);
    assert_eq!(daemon.ask("GetPR")["drafts"][0]["orphaned"], true);
    daemon.submit("COMMENT");
    assert_eq!(
        fields(&world.open_threads()[0], "line code_then"),
        json!([3, "    return sum(xs) / len(xs)\n"])
    );
}

#[test]
fn a_comment_on_a_deleted_line_is_done_when_the_line_is_back() {
    let world = World::with_work();
    world.repo.write("cart.py", lines("cart", &[]).replace("cart_9 = 9\n", ""));
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call(
        "AddComment",
        json!({"Filename": "cart.py", "Line": 9, "Side": "LEFT", "Body": "Keep it."}),
    );
    daemon.submit("COMMENT");
    assert_eq!(
        fields(&daemon.ask("GetPR")["comments"][0], "side line local/code_changed"),
        json!(["LEFT", 9, false])
    );
    world.repo.write("cart.py", lines("cart", &[]));
    assert_eq!(
        fields(&world.open_threads()[0], "line code_now code_changed"),
        json!([9, "cart_9 = 9\n", true])
    );
}

#[test]
fn what_was_settled_before_an_approval_is_not_shown_with_later_work() {
    let (world, mut daemon) = after_a_round();
    daemon.call("ResolveThread", json!({"ThreadID": world.open_threads()[0]["id"]}));
    daemon.submit("APPROVE");
    assert_eq!(world.agent(&["wait"])["event"], "APPROVE");
    world.agent(&["request", "--summary", "Something else"]);
    let pull = daemon.ask("GetPR");
    assert_eq!(column(&pull["comments"], "body"), json!(["Mend line 6.", "Something else"]));
    assert_eq!(fields(&pull, "metadata/title metadata/local/rounds"), json!(["Something else", 0]));
}

#[test]
fn a_claim_alone_is_never_addressed_whatever_the_model_says() {
    let (world, daemon) = after_a_round();
    drop(daemon);
    world.configure(&format!("Workflows = []\n{}", world.entry(ADDRESSED, "")));
    world.repo.write("stats.py", GUARDED);
    claim_all(&world);
    let ids = column(&world.open_threads(), "id");
    let mut daemon = world.serve_work();
    assert_eq!(daemon.ask_for(ADDRESSED), "started");
    let agree = |id: &Value| json!({"id": id, "status": "addressed", "rationale": "It says so."});
    world
        .model
        .answer(json!({"items": ids.as_array().unwrap().iter().map(agree).collect::<Value>()}));
    let output = daemon.finished(ADDRESSED);
    assert_eq!(
        fields(&output["report"]["items"], "0/status 1/status"),
        json!(["addressed", "unclear"])
    );
    assert_holds(&output["body"], "says that this is done, but");
}

#[test]
fn the_confirmed_findings_are_adopted_into_a_round_once() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    world.repo.write("cart.py", lines("cart", &[AVERAGE, DISCOUNT]));
    panel.files(&[finding(json!({})), coupon(json!({}))]);
    let mut daemon = world.serve_work();
    daemon.review();
    assert_eq!(column(&daemon.ask("AdoptFindings")["drafts"], "line"), json!([10, 30]));
    daemon.submit("REQUEST_CHANGES");
    assert_holds(&world.open_threads()[1]["comments"], "Unknown coupons raise");
    assert_eq!(daemon.ask("AdoptFindings")["drafts"], json!([]));
}

#[test]
fn a_reply_that_is_too_long_is_refused_and_none_can_pass_for_a_thread() {
    let (world, _daemon) = after_a_round();
    let id = world.open_threads()[0]["id"].as_str().unwrap().to_owned();
    let mut reply = world.command_in_the_repository(&["agent", "reply", &id, "-"]);
    let mut reply = reply.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It stops reading once it knows.
    reply.stdin.take().unwrap().write_all(&vec![b'x'; 10_000_000]).ok();
    assert_holds(Ran::from(reply.wait_with_output().unwrap()).stderr, "over 65,536 characters");

    world.agent(&["reply", &id, "- Done.\n## Thread 99: `x`"]);
    let page = world.cli_in_the_repository(&["agent", "comments"]).stdout;
    assert_eq!(page.lines().filter(|line| line.starts_with("## ")).count(), 2, "{page}");
}

#[test]
fn on_my_pull_request_a_reply_is_only_a_draft_and_on_anothers_there_is_none() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Why?");
    assert_holds(world.cli(&["agent", "comments", "--target", PR]).stderr, "not the user's own");
    world.github.make_mine(1);
    let open = world.agent(&["comments", "--target", PR]);
    assert_holds(&open["notice"], "other people's text");
    for _ in 0..2 {
        world.agent(&[
            "reply",
            open["threads"][0]["id"].as_str().unwrap(),
            "Because.",
            "--target",
            PR,
        ]);
    }
    assert_eq!(column(&world.open().ask("GetDrafts")["drafts"], "body"), json!(["Because."]));
    assert_eq!(world.github.mine(), (vec![], vec![]));
}

#[test]
fn a_renamed_branch_keeps_its_threads_drafts_and_baseline() {
    let (world, mut daemon) = after_a_round();
    daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 5, "Body": "Later."}));
    world.repo.git(&["branch", "-m", "better"]);
    world.repo.write("stats.py", GUARDED);
    assert_eq!(column(&world.open_threads(), "line"), json!([3, 7]));
    assert_eq!(fields(&daemon.ask("GetPR"), "drafts/0/line drafts/0/body"), json!([6, "Later."]));
    assert_eq!(changed_rows(&mut daemon).len(), 3);
}

#[test]
fn a_review_that_is_open_during_a_rename_of_its_branch_stays_one() {
    for agent_reads_first in [true, false] {
        let world = World::with_work();
        let mut daemon = world.serve_work();
        daemon.target = world.agent(&["request"])["target"].as_str().unwrap().into();
        daemon.ask("GetPR");
        daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": "Before."}));
        world.repo.git(&["branch", "-m", "better"]);
        if agent_reads_first {
            world.agent(&["wait", "--timeout", "0"]);
        }
        daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 5, "Body": "After."}));
        assert_holds(&daemon.ask("OpenPR")["target"], ":work@better");
        daemon.submit("REQUEST_CHANGES");
        let round = world.agent(&["wait", "--timeout", "0"]);
        let bodies = fields(&round, "threads/0/comments/0/body threads/1/comments/0/body");
        assert_eq!(bodies, json!(["Before.", "After."]));
    }
}

#[test]
fn an_agent_that_never_asked_gets_each_summary_that_it_has_missed() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    for body in ["First.", "Second."] {
        daemon.call("SubmitReview", json!({"Event": "REQUEST_CHANGES", "Body": body}));
    }
    assert_holds(&daemon.ask("GetRoundPrompt")["text"], "First.");
    assert_eq!(world.agent(&["wait"])["summary"], "First.\n\nSecond.");
    daemon.call("SubmitReview", json!({"Event": "REQUEST_CHANGES", "Body": "Third."}));
    assert_eq!(world.agent(&["wait"])["summary"], "Third.");
}

#[test]
fn both_sides_are_told_of_a_round_on_a_branch_that_the_agent_has_left() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.target = world.agent(&["request"])["target"].as_str().unwrap().into();
    daemon.ask("GetPR");
    world.repo.git(&["switch", "-qc", "other"]);
    assert_holds(&daemon.submit("REQUEST_CHANGES")["message"], "--target :work@topic");
    assert_holds(&world.agent(&["wait", "--timeout", "0"])["warning"], ":work@topic");
    assert_eq!(world.agent(&["wait", "--target", ":work@topic"])["summary"], "Summary.");
    assert_eq!(world.agent(&["wait", "--timeout", "0"]), json!({"waiting": true}));
}

#[test]
fn each_worktree_with_a_detached_head_has_rounds_of_its_own() {
    let world = World::with_work();
    world.repo.git(&["switch", "-q", "--detach"]);
    let linked = world.path("linked");
    world.repo.git(&["worktree", "add", "-q", "--detach", linked.to_str().unwrap()]);
    world.serve_work().hand_back("stats.py", &[2]);
    let there = format!("{}::work", linked.display());
    assert_eq!(world.agent(&["comments", "--target", &there])["threads"], json!([]));
    assert_eq!(column(&world.open_threads(), "line"), json!([2]));
}

#[test]
fn a_request_gives_the_round_that_was_never_waited_for() {
    let (world, mut daemon) = after_a_round();
    assert_eq!(world.agent(&["request"])["missed_round"]["summary"], "Summary.");
    daemon.hand_back("stats.py", &[5]);
    world.agent(&["wait"]);
    assert_eq!(world.agent(&["request"])["missed_round"], Value::Null);
}

#[test]
fn a_reply_in_a_resolved_thread_comes_with_its_round() {
    let (world, mut daemon) = after_a_round();
    let threads = column(&world.open_threads(), "id");
    for id in threads.as_array().unwrap() {
        daemon.call("ResolveThread", json!({"ThreadID": id}));
    }
    world.agent(&["request"]);
    daemon.call("AddComment", json!({"ReplyToID": threads[1], "Body": "This came back."}));
    daemon.submit("REQUEST_CHANGES");
    let round = world.agent(&["wait"]);
    assert_eq!(column(&round["threads"], "resolved"), json!([true]));
    assert_eq!(round["threads"][0]["comments"][1]["body"], "This came back.");
    assert_eq!(world.open_threads(), json!([]));
}

#[test]
fn a_claim_with_only_white_space_behind_it_is_pointed_out() {
    let (world, _daemon) = after_a_round();
    claim_all(&world);
    for respaced in ["len(xs)  ", "len(xs)\r"] {
        world.repo.write("stats.py", STATS.replace("len(xs)", respaced));
        assert_holds(&world.open_threads()[0]["remarks"][0], "only white space has changed");
    }
}

#[test]
fn threads_and_drafts_outlast_a_name_that_is_given_back_or_taken_again() {
    for then in [&["branch", "-m", "topic"][..], &["branch", "topic", "main"]] {
        let (world, mut daemon) = after_a_round();
        daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 5, "Body": "Later."}));
        world.repo.git(&["branch", "-m", "better"]);
        if then.contains(&"-m") {
            world.open_threads();
        }
        world.repo.git(then);
        assert_eq!(column(&world.open_threads(), "line"), json!([2, 6]), "{then:?}");
        assert_eq!(daemon.ask("SyncPR")["drafts"][0]["body"], "Later.", "{then:?}");
    }
}

#[test]
fn a_draft_outlasts_the_worktree_that_it_was_written_in() {
    let world = World::with_work();
    world.repo.commit(&[("stats.py", STATS)]);
    world.repo.git(&["switch", "-q", "main"]);
    let linked = world.path("linked").display().to_string();
    world.repo.git(&["worktree", "add", "-q", &linked, "topic"]);
    let mut there = world.serve();
    there.target = format!("{linked}::work");
    there.ask("GetPR");
    there.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": "Guard it."}));
    world.repo.git(&["worktree", "remove", &linked]);
    world.repo.git(&["switch", "-q", "topic"]);
    assert_eq!(world.serve_work().ask("GetPR")["drafts"][0]["body"], "Guard it.");
}

#[test]
fn the_agent_is_told_what_a_round_on_a_range_leaves_out() {
    let world = World::with_work();
    world.repo.commit(&[("stats.py", STATS)]);
    world.repo.write("unread.py", "x = 1\n");
    world.agent(&["request"]);
    let mut daemon = world.serve();
    daemon.target = format!("{}:main..topic", world.repo.dir.display());
    daemon.ask("GetPR");
    daemon.submit("APPROVE");
    let warnings = world.agent(&["wait"])["warnings"].to_string();
    assert_holds(&warnings, "this approves only");
    assert_holds(&warnings, "uncommitted changes are left out");
}

#[test]
fn a_commit_fixes_no_finding_in_a_review_of_uncommitted_work() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    panel.files(&[finding(
        json!({"path": "stats.py", "line": 2, "evidence": "return sum(xs) / len(xs)"}),
    )]);
    let mut daemon = world.serve();
    daemon.target = format!("{}:HEAD..:work", world.repo.dir.display());
    daemon.review();
    world.repo.commit(&[("stats.py", STATS)]);
    world.repo.write("other.py", "x = 1\n");
    panel.files(&[]);
    assert_eq!(fields(&daemon.review(), "verdict delta/fixed"), json!(["hold", 0]));
    world.repo.git(&["mv", "stats.py", "maths.py"]);
    world.repo.git(&["commit", "-qm", "Rename"]);
    assert_eq!(fields(&daemon.review(), "verdict findings/0/path"), json!(["hold", "maths.py"]));
    let (mean, first) = STATS.split_once("\n\n\n").unwrap();
    world.repo.commit(&[("maths.py", first), ("mean.py", mean)]);
    world.repo.write("other.py", "x = 2\n");
    assert_eq!(fields(&daemon.review(), "verdict findings/0/path"), json!(["hold", "mean.py"]));
    world.repo.write("mean.py", GUARDED);
    assert_eq!(fields(&daemon.review(), "verdict delta/fixed"), json!(["ship", 1]));
}

#[test]
fn a_round_that_a_wait_could_not_print_comes_with_the_next_request() {
    let (world, _daemon) = after_a_round();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    world.command_in_the_repository(&["agent", "wait"]).stdout(writer).status().unwrap();
    assert_eq!(world.agent(&["request"])["missed_round"]["summary"], "Summary.");
}

#[test]
fn on_a_trunk_without_a_remote_what_was_committed_since_a_round_is_a_change() {
    let world = World::with_work();
    let repo = &world.repo;
    repo.git(&["switch", "-q", "main"]);
    for remote in repo.git(&["remote"]).lines() {
        repo.git(&["remote", "remove", remote]);
    }
    let mut daemon = world.serve_work();
    daemon.hand_back("stats.py", &[2]);
    repo.commit(&[("stats.py", GUARDED)]);
    daemon.ask("GetPR");
    assert_eq!(changed_rows(&mut daemon).len(), 3);
}

#[test]
fn the_preview_names_the_drafts_that_the_branch_has_under_another_base() {
    let world = World::with_work();
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call("AddComment", json!({"Filename": "stats.py", "Line": 2, "Body": "Guard it."}));
    daemon.target = format!("{}:HEAD..:work", world.repo.dir.display());
    daemon.ask("GetPR");
    assert_holds(&daemon.ask("PreviewReview")["warnings"][0], "You have 1 draft on");
}

#[test]
fn each_of_two_branches_keeps_its_own_when_one_takes_the_others_name() {
    let (world, mut daemon) = after_a_round();
    world.repo.git(&["switch", "-qc", "second"]);
    daemon.hand_back("stats.py", &[1]);
    world.repo.git(&["branch", "-m", "topic", "first"]);
    world.repo.git(&["branch", "-m", "topic"]);
    for (branch, lines) in [("topic", json!([1])), ("first", json!([2, 6])), ("topic", json!([1]))]
    {
        world.repo.git(&["switch", "-q", branch]);
        assert_eq!(column(&world.open_threads(), "line"), lines, "{branch}");
    }
}

#[test]
fn a_reply_in_a_thread_that_was_settled_before_an_approval_reaches_the_agent() {
    for method in ["PostReply", "AddComment"] {
        let (world, mut daemon) = after_a_round();
        let id = world.open_threads()[0]["id"].clone();
        daemon.call("ResolveThread", json!({"ThreadID": id, "Resolved": true}));
        daemon.submit("APPROVE");
        let thread = if method == "PostReply" { "ThreadID" } else { "ReplyToID" };
        daemon.call(method, json!({thread: id, "Body": "One more."}));
        world.agent(&["request"]);
        daemon.hand_back("stats.py", &[]);
        assert_holds(world.agent(&["wait"]).to_string(), "One more.");
    }
}

#[test]
fn a_range_neither_sends_nor_judges_the_uncommitted_lines_of_a_thread() {
    let world = World::with_work();
    world.repo.commit(&[("stats.py", STATS)]);
    world.repo.write("keys.env", "KEY=uncommitted\n");
    world.serve_work().hand_back("keys.env", &[1]);
    claim_all(&world);
    let id = world.open_threads()[0]["id"].clone();
    let mut daemon = world.serve();
    daemon.target = format!("{}:main..topic", world.repo.dir.display());
    let pull = daemon.ask("GetPR");
    let comments = [&pull["comments"], &pull["outdated_comments"]]
        .map(|list| list.as_array().unwrap().clone());
    assert_eq!(fields(&comments.concat()[0], "id diff_hunk"), json!([id, ""]));
    let threads = world.agent(&["comments", "--target", "main..topic"])["threads"].clone();
    assert_eq!(threads[0]["code_changed"], false);
    assert_holds(&threads[0]["remarks"][0], "written on the working tree");
}

#[test]
fn an_answer_that_comes_after_an_approval_is_shown_with_the_next_work() {
    let (world, mut daemon) = after_a_round();
    let id = world.open_threads()[0]["id"].clone();
    daemon.call("ResolveThread", json!({"ThreadID": id, "Resolved": true}));
    daemon.submit("APPROVE");
    world.agent(&["reply", id.as_str().unwrap(), "The export needed it too."]);
    world.agent(&["request"]);
    assert_holds(daemon.ask("SyncPR").to_string(), "The export needed it too.");
}

#[test]
fn a_thread_follows_its_function_to_another_file() {
    let (world, mut daemon) = after_a_round();
    let (mean, first) = STATS.split_once("\n\n\n").unwrap();
    world.repo.write("stats.py", format!("from lists import first\n\n\n{mean}\n"));
    world.repo.write("lists.py", format!("import os\n\n\n{first}"));
    claim_all(&world);
    let threads = world.open_threads();
    assert_eq!(fields(&threads[0], "path line"), json!(["stats.py", 5]));
    assert_eq!(fields(&threads[1], "path line code_changed"), json!(["lists.py", 5, false]));
    assert_holds(&threads[1]["remarks"], "was in stats.py");

    daemon.ask("GetPR");
    daemon.call("SubmitReview", json!({"Event": "COMMENT", "Body": "It has only moved."}));
    world.repo.write("lists.py", format!("import os\n\n\n{}", first.replace("[0]", "[:1]")));
    let threads = world.open_threads();
    assert_eq!(fields(&threads[1], "path line code_changed"), json!(["lists.py", 5, true]));
}

#[test]
fn a_thread_says_when_another_file_may_have_taken_the_name_of_its_own() {
    let (world, _daemon) = after_a_round();
    world.repo.write("stats.py", STATS.replace("mean", "median"));
    assert_eq!(world.open_threads()[1]["remarks"], json!([]));
    world.repo.write("means.py", format!("import os\n{STATS}"));
    assert_holds(&world.open_threads()[1]["remarks"], "means.py has the text that this file had");
}

#[test]
fn a_suggestion_in_a_later_reply_replaces_the_lines_that_were_read_then() {
    let (world, mut daemon) = after_a_round();
    world.repo.write("stats.py", GUARDED);
    let id = daemon.ask("GetPR")["comments"][0]["id"].clone();
    let body = "```suggestion\n    return 0\n```";
    let expected = json!(["-    return statistics.fmean(xs or [0])", "+    return 0"]);
    daemon.call("AddComment", json!({"ReplyToID": id, "Body": body}));
    assert_eq!(daemon.ask("GetDrafts")["drafts"][0]["rendered"][0]["lines"], expected);
    daemon.submit("COMMENT");
    let reply = daemon.ask("GetPR")["comments"][1].clone();
    assert_eq!(reply["rendered"][0]["lines"], expected);

    world.repo.git(&["switch", "-q", "--detach"]);
    daemon.target = format!("{}::work@topic", world.repo.dir.display());
    assert_eq!(daemon.ask("CheckOutBranch")["branch"], "topic");
    let edit = daemon.call("ApplySuggestion", json!({"ID": reply["id"]}))["edits"][0].clone();
    assert_eq!(fields(&edit, "start_line new_text"), json!([3, "    return 0\n"]));
}

#[test]
fn a_thread_stays_with_its_renamed_function_beside_a_new_file_with_the_old_name() {
    let (world, _daemon) = after_a_round();
    world.repo.write("stats.py", STATS.replace("def first", "def head"));
    world.repo.write("lists.py", "def first(xs):\n    return xs[0]\n");
    assert_eq!(fields(&world.open_threads()[1], "path line"), json!(["stats.py", 6]));
}

#[test]
fn a_thread_stays_in_its_section_when_one_with_the_same_lines_moves_to_another_file() {
    let world = World::with_work();
    let section =
        |title: &str| format!("## {title}\n\nFor example:\n\n```sh\ntool {title}\n```\n\n");
    let (install, usage) = (section("install"), section("usage"));
    world.repo.write("guide.md", format!("{install}{usage}"));
    world.serve_work().hand_back("guide.md", &[3]);
    world.repo.write("guide.md", install);
    world.repo.write("usage.md", usage);
    assert_eq!(
        fields(&world.open_threads()[0], "path line code_changed"),
        json!(["guide.md", 3, false])
    );
}

#[test]
fn a_thread_follows_a_function_that_is_moved_and_corrected_at_once_and_is_in_doubt() {
    let (world, _daemon) = after_a_round();
    world.repo.write("stats.py", STATS.split_once("\n\n\n").unwrap().1);
    world.repo.write("mean.py", "def mean(xs):\n    return sum(xs) / max(1, len(xs))\n");
    let thread = &world.open_threads()[0];
    assert_eq!(fields(thread, "path line"), json!(["mean.py", 2]));
    assert_holds(&thread["remarks"][1], "its place is in doubt");
}

#[test]
fn a_thread_on_a_deleted_function_sees_it_restored_and_no_edit_of_its_neighbor() {
    let module = |names: &[&str]| {
        let function = |name: &&str| format!("def {name}():\n    run('{name}')\n");
        names.iter().map(function).collect::<Vec<_>>().join("\n\n")
    };
    let world = World::new();
    world.repo.commit(&[("t.py", &module(&["a", "b", "c"]))]);
    world.repo.write("t.py", module(&["a", "c"]));
    let mut daemon = world.serve_work();
    daemon.ask("GetPR");
    daemon.call(
        "AddComment",
        json!({"Filename": "t.py", "Line": 6, "Side": "LEFT", "Body": "Keep."}),
    );
    daemon.submit("REQUEST_CHANGES");
    for (text, expected) in [
        (module(&["a", "c"]).replace("'c'", "'d'"), json!([4, false])),
        (module(&["a", "b", "c"]), json!([6, true])),
        (module(&["a", "c", "b"]), json!([10, true])),
    ] {
        world.repo.write("t.py", &text);
        assert_eq!(fields(&world.open_threads()[0], "line code_changed"), expected, "{text}");
    }
}

#[test]
fn a_claim_with_a_change_that_may_belong_to_it_says_so() {
    for (path, text, remark) in [
        ("a.hs", "mean :: [Int] -> Int\n\nmean xs = 0\n", "cannot parse it"),
        ("a.py", "import os\nLIMIT = 0\n", "Lines near them have changed"),
    ] {
        let world = World::with_work();
        world.repo.write(path, text);
        world.serve_work().hand_back(path, &[1]);
        world.repo.write(path, text.replace('0', "1"));
        claim_all(&world);
        assert_holds(&world.open_threads()[0]["remarks"][0], remark);
    }
}

#[test]
fn a_claim_on_code_that_has_only_moved_says_so() {
    let (world, _daemon) = after_a_round();
    let (mean, first) = STATS.split_once("\n\n\n").unwrap();
    world.repo.write("stats.py", format!("{first}\n\n{mean}\n"));
    claim_all(&world);
    assert_holds(&world.open_threads()[0]["remarks"][0], "only changed places");
}

#[test]
fn a_file_that_is_gone_is_not_taken_for_a_new_one_on_its_pattern_without_doubt() {
    let route = |name: &str| {
        format!(
            "import db from './db';\nconst router = Router();\nrouter.use(auth);\nrouter.use(log);\nrouter.get(list(db.{name}));\nexport default router;\n"
        )
    };
    let world = World::with_work();
    world.repo.write("users.js", route("user"));
    let mut daemon = world.serve_work();
    daemon.hand_back("users.js", &[3]);
    daemon.call("AddComment", json!({"Filename": "users.js", "Line": 4, "Body": "Later."}));
    std::fs::remove_file(world.repo.dir.join("users.js")).unwrap();
    world.repo.write("items.js", route("item"));
    assert_holds(&world.open_threads()[0]["remarks"][1], "its place is in doubt");
    assert_eq!(daemon.ask("GetPR")["drafts"][0]["orphaned"], true);
    world.repo.write("api/users.js", route("user").replace("log", "trace").replace("list", "page"));
    assert_eq!(fields(&world.open_threads()[0], "path line"), json!(["api/users.js", 3]));
}

#[test]
fn a_suggestion_in_a_reply_replaces_no_line_that_came_after_the_reading() {
    for (is_edited_first, method) in
        [(true, "AddComment"), (false, "AddComment"), (true, "PostReply")]
    {
        let (world, mut daemon) = after_a_round();
        world.repo.write("stats.py", GUARDED);
        let read = daemon.ask("OpenPR")["diff_id"].clone();
        let id = world.open_threads()[0]["id"].clone();
        let edit = || {
            world.repo.write(
                "stats.py",
                GUARDED.replace("    return stat", "    log()\n    return 2 * stat"),
            );
            world.open_threads();
        };
        if is_edited_first {
            edit();
            daemon.ask("GetPR");
        }
        let mut reply = json!({"DiffID": read, "Body": "```suggestion\n    return 0\n```"});
        reply[if method == "PostReply" { "ThreadID" } else { "ReplyToID" }] = id;
        daemon.call(method, reply);
        edit();
        daemon.ask("GetPR");
        daemon.submit("COMMENT");
        let reply = daemon.ask("GetPR")["comments"][1]["id"].clone();
        assert_holds(
            daemon.refusal("ApplySuggestion", json!({"ID": reply})),
            "no longer as they were",
        );
    }
}

#[test]
fn the_changes_since_a_round_say_that_what_reached_the_trunk_is_left_out() {
    let (world, mut daemon) = after_a_round();
    world.repo.git(&["add", "--all"]);
    world.repo.git(&["commit", "--quiet", "--message", "Work"]);
    world.repo.git(&["branch", "--force", "main"]);
    assert_holds(daemon.ask("GetChangesSince"), "The base has moved");
}

#[test]
fn a_finding_whose_thread_is_resolved_is_named_and_can_be_handed_back_again() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    panel
        .files(&[finding(json!({"path": "stats.py", "line": 2, "evidence": "sum(xs) / len(xs)"}))]);
    let mut daemon = world.serve_work();
    let found = daemon.review()["findings"][0].clone();
    let adopt = json!({"Fingerprint": found["fingerprint"], "Action": "adopt"});
    daemon.ask("AdoptFindings");
    assert_eq!(daemon.ask("AdoptFindings")["skipped"], json!([]));
    daemon.submit("REQUEST_CHANGES");
    assert_eq!(fields(&daemon.ask("AdoptFindings"), "drafts skipped"), json!([[], []]));
    assert_holds(daemon.refusal("UpdateFinding", adopt.clone()), "handed back already");

    daemon.call("ResolveThread", json!({"ThreadID": world.open_threads()[0]["id"]}));
    assert_holds(&daemon.ask("AdoptFindings")["skipped"], "its thread is resolved");
    assert_eq!(daemon.call("UpdateFinding", adopt)["draft"]["line"], 2);
}

#[test]
fn an_undone_edit_brings_back_no_review_that_missed_an_open_finding() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    let mut daemon = world.serve_work();
    let grave =
        json!({"path": "stats.py", "line": 2, "evidence": "sum(xs) / len(xs)", "priority": "P0"});
    for (text, filed, verdict) in [
        (STATS.to_owned(), vec![], "ship"),
        (format!("{STATS}print(1)\n"), vec![finding(grave)], "block"),
        (STATS.to_owned(), vec![], "block"),
    ] {
        world.repo.write("stats.py", &text);
        panel.files(&filed);
        daemon.ask("SyncPR");
        assert_eq!(daemon.review()["verdict"], verdict, "{text}");
    }
}

#[test]
fn an_undone_edit_does_not_resolve_a_finding_that_was_filed_again() {
    let world = World::with_work();
    let panel = Panel::on(&world, "");
    panel
        .files(&[finding(json!({"path": "stats.py", "line": 2, "evidence": "sum(xs) / len(xs)"}))]);
    let mut daemon = world.serve_work();
    let report = daemon.review();
    daemon.decide(&report["findings"][0], "resolve");
    for text in [format!("{STATS}print(1)\n"), STATS.to_owned()] {
        world.repo.write("stats.py", &text);
        daemon.ask("SyncPR");
        assert_eq!(daemon.review()["verdict"], "hold", "{text}");
        panel.files(&[]);
    }
}

#[test]
fn a_thread_stays_with_its_own_of_two_identical_files_that_move() {
    let world = World::with_work();
    for folder in ["orders", "users"] {
        world.repo.write(&format!("{folder}/h.py"), STATS);
    }
    let mut daemon = world.serve_work();
    daemon.hand_back("orders/h.py", &[2]);
    for (folder, parent) in [("orders", "b"), ("users", "a")] {
        std::fs::remove_dir_all(world.repo.dir.join(folder)).unwrap();
        world.repo.write(&format!("{parent}/{folder}/api/h.py"), STATS);
    }
    assert_eq!(fields(&world.open_threads()[0], "path line"), json!(["b/orders/api/h.py", 2]));
}
