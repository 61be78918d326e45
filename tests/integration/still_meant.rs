//! A write that waits goes out only while it still means what the user meant.

use crate::support::*;

/// Leaves a write in the outbox, with no daemon running and GitHub well again.
fn queue(world: &World, method: &str, params: Value) {
    let mut daemon = world.open();
    world.github.go_offline();
    assert_eq!(daemon.call(method, params)["state"], "queued");
    drop(daemon);
    world.github.intercept(|_, _| None);
}

/// Why the one item is stopped, or null if it went out.
fn outcome(world: &World) -> Value {
    let items = world.serve().ask("RetryOutbox")["items"].clone();
    assert!(items[0].is_null() || items[0]["state"] == "stopped", "{items}");
    items[0]["message"].clone()
}

fn review(event: &str) -> Value {
    json!({"Event": event, "Body": "Summary."})
}

#[test]
fn a_new_base_stops_only_an_approval() {
    for (event, sent) in [("APPROVE", vec![]), ("REQUEST_CHANGES", vec!["CHANGES_REQUESTED"])] {
        let world = World::with_pull();
        world.repo.git(&["branch", "stack", "topic-1"]);
        world.github.push(1, &[("top.py", "read()\n")]);
        world.github.retarget(1, "stack");
        queue(&world, "SubmitReview", review(event));
        world.github.retarget(1, "main");
        assert_eq!(outcome(&world).to_string().contains("A new base"), sent.is_empty());
        assert_eq!(world.github.mine().0, sent);
    }
}

#[test]
fn a_verdict_does_not_undo_a_later_one_from_the_browser() {
    for (event, later, is_sent) in [
        ("APPROVE", "CHANGES_REQUESTED", false),
        ("REQUEST_CHANGES", "APPROVED", false),
        ("REQUEST_CHANGES", "DISMISSED", false),
        ("APPROVE", "COMMENTED", true),
        ("COMMENT", "CHANGES_REQUESTED", true),
    ] {
        let world = World::with_pull();
        queue(&world, "SubmitReview", review(event));
        world.github.review(1, "me", later, "On second thoughts.");
        assert_eq!(outcome(&world).is_null(), is_sent, "{event} after {later}");
        assert_eq!(world.github.mine().0.len(), 1 + usize::from(is_sent));
    }
}

#[test]
fn nothing_goes_out_under_another_account() {
    for (method, params) in
        [("SubmitReview", review("COMMENT")), ("PostComment", json!({"Body": "Hi."}))]
    {
        let world = World::with_pull();
        queue(&world, method, params);
        world.github.log_in_as("other");
        assert_holds(outcome(&world), "It was written as me, and the token is now other's");
        assert_eq!(world.github.mine(), (vec![], vec![]));
    }
}

#[test]
fn an_edit_or_a_deletion_does_not_undo_a_later_edit() {
    for method in ["EditComment", "DeleteComment"] {
        let world = World::with_pull();
        let id = world.github.comment(1, "me", "First.");
        queue(&world, method, json!({"ID": id, "Body": "Second."}));
        world.github.edit(1, |pull| pull["comments"][0]["body"] = "Third.".into());
        assert_holds(outcome(&world), "since been edited");
        assert_eq!(world.github.mine().1, ["Third."]);
    }
}

#[test]
fn a_resolve_outlasts_a_push_but_not_my_later_reply() {
    for has_replied in [false, true] {
        let world = World::with_pull();
        world.github.thread(1, "bob", "cart.py", 10, "Why?");
        let thread = world.github.edit(1, |pull| pull["reviewThreads"][0]["id"].clone());
        queue(&world, "ResolveThread", json!({"ThreadID": thread}));
        world.github.push(1, &[("later.py", "x\n")]);
        has_replied.then(|| world.github.reply(1, 0, "me", "Wait, it is still wrong."));
        assert_eq!(outcome(&world).is_null(), !has_replied);
        let is_resolved =
            world.github.edit(1, |pull| pull["reviewThreads"][0]["isResolved"].clone());
        assert_eq!(is_resolved, !has_replied);
    }
}

#[test]
fn a_publication_stops_when_its_report_has_changed() {
    let (world, panel, mut daemon, _) = after_a_review("", &[]);
    world.github.fail("mutation", usize::MAX, Reply::new(401, "{}"));
    assert_eq!(daemon.call("PublishReview", json!({"Approve": true}))["state"], "queued");
    panel.files(&[finding(json!({"priority": "P0"}))]);
    assert_eq!(world.review(&["--force"])["verdict"], "block");
    world.github.intercept(|_, _| None);
    assert_holds(outcome(&world), "The deep review has changed");
    assert_eq!(world.github.mine(), (vec![], vec![]));
}

#[test]
fn after_a_lost_reply_our_comments_are_known_beside_those_from_the_browser() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "From Emacs.");
    world.github.fail_write(0, true, Some(Reply::lost()));
    daemon.submit("COMMENT");
    drop(daemon);
    let pending = world.github.edit(1, |pull| pull["reviews"][0]["id"].clone());
    let thread = json!({"pullRequestReviewId": pending, "path": "tax.py", "line": 5, "body": "From the browser."});
    assert!(world.github.in_the_browser("AddThread", json!({"input": thread})));
    assert_holds(outcome(&world), "written more in a pending review");
    world.open().submit("COMMENT");
    assert_eq!(
        world.github.mine().1,
        ["From Emacs.: cart.py RIGHT 10", "From the browser.: tax.py RIGHT 5"]
    );
}

#[test]
fn sent_is_said_only_of_what_github_has_now() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.submit("COMMENT");
    world.github.begin_review("tax.py", 5, "One more.");
    daemon.submit("COMMENT");
    assert_eq!(world.github.mine().1, ["One more.: tax.py RIGHT 5"]);
}

#[test]
fn a_write_in_doubt_delays_no_other() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.fail("Unlucky", usize::MAX, Reply::new(504, ""));
    daemon.call("PostComment", json!({"Body": "Unlucky."}));
    assert_eq!(daemon.submit("APPROVE")["state"], "sent");
    let tries =
        world.github.take_requests().iter().filter(|request| request.holds("Unlucky")).count();
    assert_eq!(tries, 1);
}

#[test]
fn a_misspelt_dry_run_is_refused() {
    let (world, _panel, mut daemon, _) = after_a_review("", &[finding(json!({}))]);
    assert_holds(daemon.refusal("PublishReview", json!({"Dryrun": true})), "spell it DryRun");
    assert_eq!(world.github.mine(), (vec![], vec![]));
}

#[test]
fn a_comment_that_the_first_release_left_in_doubt_is_not_posted_again() {
    let world = World::with_pull();
    std::fs::create_dir(world.path("home")).unwrap();
    let database = world.database();
    let stored = include_str!("../../fixtures/releases/0.1.0/crs.sql");
    database.execute_batch(&stored.replace("https://github.invalid", world.github.url())).unwrap();
    let tried = json!({"comment": {"body": "From the train.", "earlier": [], "tried_at": jiff::Timestamp::now()}});
    database.execute("UPDATE outbox SET write = ? WHERE id = 7", [tried.to_string()]).unwrap();
    let mut daemon = world.serve();
    daemon.ask("SyncPR");
    world.github.comment(1, "me", "From the train.");
    assert_eq!(daemon.ask("RetryOutbox")["items"], json!([]));
    assert_eq!(world.github.mine().1, ["From the train."]);
}

#[test]
fn what_i_have_since_said_in_the_browser_is_not_said_again() {
    let world = World::with_pull();
    queue(&world, "PostComment", json!({"Body": "/deploy staging"}));
    world.github.comment(1, "me", "/deploy staging");
    assert_holds(outcome(&world), "posted the same text");
    assert_eq!(world.github.mine().1, ["/deploy staging"]);
}

/// Leaves a review whose one draft is in a pending review on GitHub, with no daemon running.
fn begin_and_fail(world: &World) {
    let mut daemon = world.open();
    daemon.draft(10, "Rude.");
    world.github.fail("SubmitReview", usize::MAX, Reply::new(401, "{}"));
    assert_eq!(daemon.submit("COMMENT")["state"], "queued");
    drop(daemon);
    world.github.intercept(|_, _| None);
}

#[test]
fn a_comment_that_i_reword_in_the_browser_replaces_its_draft() {
    let world = World::with_pull();
    begin_and_fail(&world);
    world.github.edit(1, |pull| pull["reviewThreads"][0]["comments"][0]["body"] = "Polite.".into());
    assert_holds(outcome(&world), "written more in a pending review");
    world.open().submit("COMMENT");
    assert_eq!(world.github.mine().1, ["Polite.: cart.py RIGHT 10"]);
}

#[test]
fn a_comment_that_we_took_back_is_not_one_that_i_reworded() {
    let world = World::with_pull();
    begin_and_fail(&world);
    let review = world.github.edit(1, |pull| pull["reviews"][0]["id"].clone());
    let beside =
        json!({"pullRequestReviewId": review, "path": "cart.py", "line": 10, "body": "Also this."});
    assert!(world.github.in_the_browser("AddThread", json!({"input": beside})));
    // GitHub deletes our comment, and its reply is lost.
    let deleted = world.github.fail_write(0, true, None);
    let mut daemon = world.serve();
    daemon.send("RetryOutbox", json!({}));
    deleted.recv().unwrap();
    drop(daemon);
    world.github.intercept(|_, _| None);
    assert_holds(outcome(&world), "written more in a pending review");
    assert_eq!(column(&world.open().ask("GetDrafts")["drafts"], "body"), json!(["Rude."]));
}

#[test]
fn what_was_begun_under_an_account_goes_before_its_next_review() {
    let world = World::with_pull();
    begin_and_fail(&world);
    world.github.log_in_as("other");
    assert_holds(outcome(&world), "the token is now other's");
    world.github.log_in_as("me");
    let mut daemon = world.open();
    daemon.ask("RemovePRComments");
    daemon.submit("APPROVE");
    assert_eq!(world.github.mine(), (vec!["APPROVED".into()], vec![]));
}

#[test]
fn the_same_verdict_answers_a_new_request() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.submit("APPROVE");
    world.github.ask_review_of(1, &["me"]);
    daemon.submit("APPROVE");
    assert_eq!(world.github.mine().0, ["APPROVED", "APPROVED"]);
}

#[test]
fn a_publication_resolves_no_thread_in_which_i_have_since_replied() {
    let (world, panel, mut daemon, _) = after_a_review("", &[finding(json!({}))]);
    daemon.ask("PublishReview");
    world.github.push(1, &[("cart.py", &lines("cart", &[(10, "average = mean(prices)")]))]);
    panel.files(&[]);
    daemon.review();
    world.github.fail("mutation", usize::MAX, Reply::new(401, "{}"));
    assert_eq!(daemon.ask("PublishReview")["state"], "queued");
    world.github.reply(1, 0, "me", "Still wrong. Keep this open.");
    world.github.intercept(|_, _| None);
    daemon.ask("RetryOutbox");
    assert_holds(outcome(&world), "since replied in the thread");
}

#[test]
fn a_queued_draft_that_i_have_since_posted_in_the_browser_is_not_posted_again() {
    let world = World::with_pull();
    world.open().draft(10, "Guard this.");
    queue(&world, "SubmitReview", review("COMMENT"));
    world.github.thread(1, "me", "cart.py", 10, "Guard this.");
    assert_holds(outcome(&world), "same text as one of its drafts");
    assert_eq!(world.github.mine().1, ["Guard this.: cart.py RIGHT 10"]);
}

#[test]
fn a_daemon_sends_what_another_left_waiting() {
    let world = World::with_pull();
    let mut survivor = world.open();
    queue(&world, "PostComment", json!({"Body": "Looks right."}));
    let sent = survivor.take(|message| message["params"]["state"] == "sent");
    assert_eq!(sent["method"], "OutboxUpdated");
}

#[test]
fn a_text_that_only_the_store_has_seen_is_not_overwritten() {
    let world = World::with_pull();
    let id = world.github.comment(1, "me", "One.");
    let mut daemon = world.open();
    world.github.edit(1, |pull| {
        pull["comments"][0]["body"] = "One, and two.".into();
        pull["title"] = "Newer".into();
    });
    daemon.ask("RefreshPR");
    assert_holds(
        daemon.refusal("EditComment", json!({"ID": id, "Body": "1."})),
        "edited elsewhere",
    );
    assert_holds(daemon.refusal("DeleteComment", json!({"ID": id})), "edited elsewhere");
    assert_holds(daemon.refusal("UpdatePR", json!({"Title": "Mine"})), "title has changed");

    daemon.ask("GetPR");
    let began_earlier = json!({"ID": id, "Body": "1.", "OldBody": "One."});
    assert_holds(daemon.refusal("EditComment", began_earlier), "edited elsewhere");
    for body in ["1, and 2.", "1, 2 and 3."] {
        assert_eq!(daemon.call("EditComment", json!({"ID": id, "Body": body}))["state"], "sent");
    }
}

#[test]
fn a_waiting_update_does_not_make_a_change_again_that_was_made_and_undone() {
    for (label, is_sent) in [("Docs", false), ("bug", true)] {
        let world = World::with_pull();
        queue(&world, "UpdatePR", json!({"AddLabels": ["docs"]}));
        let events = ["LabeledEvent", "UnlabeledEvent"]
            .map(|kind| json!({"__typename": kind, "label": {"name": label}}));
        world.github.edit(1, |pull| pull["fieldChanges"] = json!({"nodes": events}));
        assert_eq!(outcome(&world).is_null(), is_sent, "{label}");
        assert_eq!(world.github.edit(1, |pull| pull["labels"]["nodes"][0].is_object()), is_sent);
    }
}

#[test]
fn a_waiting_approval_does_not_pass_over_my_later_objection() {
    type Later = fn(&World) -> String;
    let cases: [(Later, bool); 4] = [
        (|world| world.github.review(1, "me", "COMMENTED", "Wait, do not merge."), false),
        (|world| world.github.comment(1, "me", "Please hold off."), false),
        (|world| world.github.thread(1, "me", "cart.py", 10, "Zero?"), false),
        (|world| world.github.comment(1, "me", "Thanks for this."), true),
    ];
    for (later, is_sent) in cases {
        let world = World::with_pull();
        queue(&world, "SubmitReview", review("APPROVE"));
        later(&world);
        assert_eq!(outcome(&world).to_string().contains("would pass over"), !is_sent);
        assert_eq!(world.github.mine().0.contains(&"APPROVED".to_owned()), is_sent);
    }
}

#[test]
fn an_update_that_is_made_undone_and_made_again_offline_ends_as_it_was_last_asked() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    for is_a_draft in [true, false, true] {
        daemon.call("UpdatePR", json!({"Draft": is_a_draft}));
    }
    drop(daemon);
    world.github.intercept(|_, _| None);
    assert_eq!(outcome(&world), Value::Null);
    assert_eq!(world.github.edit(1, |pull| pull["isDraft"].clone()), true);
}

#[test]
fn a_waiting_approval_heeds_what_i_write_after_it_in_the_outbox() {
    for is_written_after in [true, false] {
        let world = World::with_pull();
        let mut daemon = world.open();
        world.github.go_offline();
        let mut writes =
            [("SubmitReview", review("APPROVE")), ("PostComment", json!({"Body": "Wait for CI."}))];
        if !is_written_after {
            writes.reverse();
        }
        for (method, params) in writes {
            daemon.call(method, params);
        }
        drop(daemon);
        world.github.intercept(|_, _| None);
        assert_eq!(outcome(&world).is_null(), !is_written_after);
        assert_eq!(world.github.mine().0.is_empty(), is_written_after);
    }
}

#[test]
fn a_waiting_approval_heeds_a_later_draft_that_objects() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    daemon.call("SubmitReview", review("APPROVE"));
    daemon.draft(10, "Wait, this is wrong.");
    drop(daemon);
    world.github.intercept(|_, _| None);
    assert_holds(outcome(&world), "would pass over");
}

#[test]
fn a_comment_that_is_said_again_after_another_goes_again() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    for body in ["/hold", "/hold", "/unhold", "/hold"] {
        daemon.call("PostComment", json!({"Body": body}));
    }
    drop(daemon);
    world.github.intercept(|_, _| None);
    assert_eq!(outcome(&world), Value::Null);
    let posted = world.github.edit(1, |pull| column(&pull["comments"], "body"));
    assert_eq!(posted, json!(["/hold", "/unhold", "/hold"]));
}
