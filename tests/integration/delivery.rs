//! One review, delivered once, whatever fails on the way.

use crate::support::*;

const DELIVERED: [&str; 5] = [
    "Deleted.: cart.py LEFT 10",
    "File.: tax.py RIGHT",
    "Line.: cart.py RIGHT 10",
    "Range.: cart.py RIGHT 29 31",
    "Reply.: tax.py RIGHT 5",
];

/// Beginning the review, the comment on a file, the reply, and the submit.
const WRITES: usize = 4;

fn with_every_kind_of_draft() -> (World, Daemon) {
    let world = World::with_pull();
    let root = world.github.thread(1, "bob", "tax.py", 5, "Why?");
    let mut daemon = world.open();
    daemon.draft(10, "Line.");
    daemon.call(
        "AddComment",
        json!({"Filename": "cart.py", "StartLine": 29, "Line": 31, "Body": "Range."}),
    );
    daemon.call(
        "AddComment",
        json!({"Filename": "cart.py", "Line": 10, "Side": "LEFT", "Body": "Deleted."}),
    );
    daemon.call("AddComment", json!({"Filename": "tax.py", "Body": "File."}));
    daemon.call("AddComment", json!({"ReplyToID": root, "Body": "Reply."}));
    (world, daemon)
}

#[track_caller]
fn assert_delivered_once(world: &World, daemon: &mut Daemon) {
    assert_eq!(
        world.github.mine(),
        (vec!["APPROVED".into()], DELIVERED.map(String::from).to_vec())
    );
    assert_eq!(
        fields(&daemon.ask("GetDrafts"), "drafts feedback outbox pending_review"),
        json!([[], "", [], null])
    );
}

#[test]
fn every_kind_of_draft_lands_in_one_review_and_asking_again_sends_nothing() {
    let (world, mut daemon) = with_every_kind_of_draft();
    let preview = daemon.ask("PreviewReview");
    assert_eq!((world.github.mine(), &preview["warnings"]), ((vec![], vec![]), &json!([])));
    let sent = daemon.call(
        "SubmitReview",
        json!({"Event": "APPROVE", "Body": "Summary.", "Preview": preview["preview"]}),
    );
    assert_eq!(fields(&sent, "okay state url"), json!([true, "sent", "https://example.com/made"]));
    assert_eq!(
        world.github.take_requests().iter().filter(|request| request.holds("mutation")).count(),
        WRITES
    );
    assert_eq!(world.serve().submit("APPROVE"), sent);
    assert_delivered_once(&world, &mut daemon);
    daemon.draft(11, "Later.");
    daemon.submit("APPROVE");
    assert_eq!(world.github.mine().0.len(), 2);
}

#[test]
fn a_failure_at_any_step_loses_nothing_and_posts_nothing_twice() {
    let faults = [
        (Reply::lost(), true),
        (Reply::new(502, ""), true),
        (Reply::new(502, ""), false),
        (Reply::new(401, "{}"), false),
    ];
    for (step, (reply, is_applied)) in
        (0..WRITES).flat_map(|step| faults.clone().map(|fault| (step, fault)))
    {
        let (world, mut daemon) = with_every_kind_of_draft();
        world.github.fail_write(step, is_applied, Some(reply));
        assert_eq!(fields(&daemon.submit("APPROVE"), "okay state"), json!([false, "queued"]));
        world.let_doubts_pass();
        assert_eq!(daemon.submit("APPROVE")["okay"], true);
        assert_delivered_once(&world, &mut daemon);
    }
}

#[test]
fn after_a_kill_at_any_step_the_next_daemon_finishes_it() {
    for (step, is_applied) in (0..WRITES).flat_map(|step| [(step, false), (step, true)]) {
        let (world, mut daemon) = with_every_kind_of_draft();
        let reached = world.github.fail_write(step, is_applied, None);
        daemon.send("SubmitReview", json!({"Event": "APPROVE", "Body": "Summary."}));
        reached.recv_timeout(PATIENCE).unwrap();
        drop(daemon);
        world.let_doubts_pass();
        let mut daemon = world.serve();
        assert_eq!(daemon.note("OutboxUpdated")["state"], "sent");
        assert_delivered_once(&world, &mut daemon);
    }
}

#[test]
fn taking_back_at_any_step_leaves_nothing_on_github_unless_it_is_too_late() {
    for step in 0..WRITES {
        let (world, mut daemon) = with_every_kind_of_draft();
        world.github.fail_write(step, true, Some(Reply::lost()));
        daemon.submit("APPROVE");
        let id = daemon.ask("GetOutbox")["items"][0]["id"].clone();
        if daemon.call("CancelOutbox", json!({"ID": id}))["okay"] == true {
            assert_eq!((world.github.mine(), step < WRITES - 1), ((vec![], vec![]), true));
            assert_eq!(
                fields(&daemon.ask("GetDrafts"), "drafts/4/queued feedback"),
                json!([false, "Summary."])
            );
            daemon.submit("APPROVE");
        }
        assert_delivered_once(&world, &mut daemon);
    }
}

#[test]
fn offline_a_review_waits_visibly_and_goes_with_the_next_sync() {
    let (world, mut daemon) = with_every_kind_of_draft();
    world.github.go_offline();
    assert_holds(&daemon.submit("APPROVE")["message"], "Cannot reach");
    let state = daemon.ask("GetDrafts");
    assert_eq!(
        fields(&state, "outbox/0/summary outbox/0/state drafts/0/queued"),
        json!(["Approval: Summary.", "queued", true])
    );
    assert_holds(
        daemon.refusal("DeleteComment", json!({"ID": state["drafts"][0]["id"]})),
        "take the review back first",
    );
    assert_holds(daemon.refusal("SubmitReview", json!({"Event": "COMMENT"})), "in the outbox");
    world.github.intercept(|_, _| None);
    daemon.ask("SyncReviews");
    daemon.take(|message| message["params"]["state"] == "sent");
    assert_delivered_once(&world, &mut daemon);
}

#[test]
fn an_approval_of_a_head_that_moved_is_refused_or_stopped() {
    let (world, mut daemon) = with_every_kind_of_draft();
    world.github.push(1, &[("backdoor.py", "open_sesame()\n")]);
    assert_eq!(daemon.ask("PreviewReview")["events"], json!(["COMMENT", "REQUEST_CHANGES"]));
    assert_holds(
        daemon.refusal("SubmitReview", json!({"Event": "APPROVE", "Body": "Summary."})),
        "The head has moved",
    );
    assert_eq!(daemon.ask("GetPR")["feedback"], "Summary.");

    world.github.fail_write(1, true, Some(Reply::lost()));
    daemon.submit("APPROVE");
    world.github.push(1, &[("backdoor.py", "open_wider()\n")]);
    assert_eq!(daemon.ask("RetryOutbox")["items"][0]["state"], "stopped");
    assert_eq!(world.github.mine(), (vec![], vec![]));
    assert_eq!(
        fields(&daemon.ask("GetDrafts"), "drafts/4/queued feedback"),
        json!([false, "Summary."])
    );
}

#[test]
fn a_comment_is_pinned_to_the_commit_that_was_read_or_after_a_force_push_follows() {
    let cart = format!("import a\n{}", lines("cart", &[AVERAGE, DISCOUNT]));
    for is_forced in [false, true] {
        let world = World::with_pull();
        let (mut daemon, read) = (world.open(), world.github.head(1));
        daemon.draft(10, "Line.");
        if is_forced {
            world.github.rebase(1, &[], &[("cart.py", &cart)])
        } else {
            world.github.push(1, &[("cart.py", &cart)])
        }
        daemon.submit("COMMENT");
        let sent =
            world.github.edit(1, |pull| fields(pull, "reviews/0/commit/oid reviewThreads/0/line"));
        assert_eq!(
            sent,
            if is_forced { json!([world.github.head(1), 11]) } else { json!([read, 10]) }
        );
    }
}

#[test]
fn a_review_begun_in_the_browser_is_shown_joined_and_never_discarded() {
    let world = World::with_pull();
    world.github.begin_review("tax.py", 5, "From the browser.");
    world.github.edit(1, |pull| pull["reviews"][0]["body"] = "Begun.".into());
    let mut daemon = world.open();
    assert_eq!(
        fields(&daemon.ask("GetPR"), "comments pending_review/comments/0/line"),
        json!([[], 5])
    );
    daemon.draft(10, "From Emacs.");
    world.github.fail_write(1, false, Some(Reply::lost()));
    daemon.submit("COMMENT");
    world.let_doubts_pass();
    let id = daemon.ask("GetOutbox")["items"][0]["id"].clone();
    daemon.call("CancelOutbox", json!({"ID": id}));
    assert_eq!(
        column(&daemon.ask("GetDrafts")["pending_review"]["comments"], "body"),
        json!(["From the browser."])
    );
    daemon.submit("COMMENT");
    assert_eq!(
        world.github.mine().1,
        ["From Emacs.: cart.py RIGHT 10", "From the browser.: tax.py RIGHT 5"]
    );
    assert_eq!(
        world.github.edit(1, |pull| column(&pull["reviews"], "body")),
        json!(["Begun.\n\nSummary."])
    );
}

#[test]
fn what_was_not_previewed_does_not_go_out() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let preview = daemon.ask("PreviewReview")["preview"].clone();
    daemon.draft(10, "Added since.");
    assert_holds(
        daemon.refusal("SubmitReview", json!({"Event": "COMMENT", "Preview": preview})),
        "changed since its preview",
    );

    world.github.go_offline();
    daemon.submit("COMMENT");
    world.github.begin_review("tax.py", 5, "Half a thought.");
    world.github.intercept(|_, _| None);
    assert_holds(
        &daemon.ask("RetryOutbox")["items"][0]["message"],
        "written more in a pending review",
    );
    assert_eq!(world.github.mine(), (vec!["PENDING".into()], vec![]));
}

#[test]
fn drafts_do_not_join_a_pending_review_whose_lines_are_counted_differently() {
    let world = World::with_pull();
    world.github.begin_review("tax.py", 5, "From the browser.");
    world.github.push(1, &[("cart.py", &format!("import a\n{}", lines("cart", &[AVERAGE])))]);
    let mut daemon = world.open();
    daemon.draft(11, "From Emacs.");
    assert_holds(
        daemon.refusal("SubmitReview", json!({"Event": "COMMENT"})),
        "is of an older commit",
    );
    assert_eq!(
        (world.github.mine().0, daemon.ask("GetDrafts")["drafts"][0]["queued"].clone()),
        (vec!["PENDING".into()], json!(false))
    );
}

#[test]
fn a_comment_that_github_drops_without_an_error_stops_the_review() {
    let (world, mut daemon) = with_every_kind_of_draft();
    world.github.fail_write(
        1,
        false,
        Some(Reply::new(200, json!({"data": {"done": {"made": null}}}))),
    );
    assert_holds(
        daemon.refusal("SubmitReview", json!({"Event": "APPROVE", "Body": "Summary."})),
        "did not accept a comment's place",
    );
    assert_eq!(world.github.mine(), (vec![], vec![]));
    daemon.submit("APPROVE");
    assert_delivered_once(&world, &mut daemon);
}

#[test]
fn of_a_review_submitted_in_the_browser_half_way_the_rest_stay_drafts() {
    let (world, mut daemon) = with_every_kind_of_draft();
    world.github.fail_write(0, true, Some(Reply::lost()));
    daemon.submit("APPROVE");
    world.github.edit(1, |pull| {
        *pull = serde_json::from_str(&pull.to_string().replace("PENDING", "COMMENTED")).unwrap()
    });
    daemon.ask("RetryOutbox");
    assert_eq!(
        (world.github.mine().1.len(), column(&daemon.ask("GetDrafts")["drafts"], "body")),
        (3, json!(["File.", "Reply."]))
    );
    assert_eq!(
        fields(&daemon.ask("GetDrafts"), "feedback outbox/0/state"),
        json!(["Summary.", "stopped"])
    );
}

#[test]
fn an_empty_review_and_approving_my_own_are_refused_before_anything_is_sent() {
    let world = World::with_pull();
    world.github.edit(1, |pull| pull["viewerDidAuthor"] = true.into());
    let mut daemon = world.open();
    assert_holds(daemon.refusal("SubmitReview", json!({"Event": "COMMENT"})), "says nothing");
    assert_holds(
        daemon.refusal("SubmitReview", json!({"Event": "APPROVE"})),
        "your own pull request",
    );
    assert!(!world.github.take_requests().iter().any(|request| request.holds("mutation")));
}

#[test]
fn losing_sight_of_the_pull_request_half_way_does_not_make_us_forget_what_was_sent() {
    let (world, mut daemon) = with_every_kind_of_draft();
    world.github.fail_write(WRITES - 1, true, Some(Reply::new(502, "")));
    daemon.submit("APPROVE");
    world.github.fail("", usize::MAX, Reply::new(404, "{}"));
    assert_eq!(daemon.ask("RetryOutbox")["items"][0]["state"], "queued");
    world.github.intercept(|_, _| None);
    daemon.submit("APPROVE");
    assert_delivered_once(&world, &mut daemon);
}

#[test]
fn a_draft_that_is_added_while_a_review_waits_can_join_it() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    daemon.submit("APPROVE");
    daemon.draft(10, "One more thing.");
    world.github.intercept(|_, _| None);
    daemon.submit("APPROVE");
    assert_eq!((world.github.mine().0.len(), world.github.mine().1.len()), (1, 1));
}

#[test]
fn an_earlier_review_is_not_repeated_unless_another_verdict_came_between() {
    let world = World::with_pull();
    let mut daemon = world.open();
    for event in ["APPROVE", "COMMENT", "APPROVE", "REQUEST_CHANGES", "APPROVE"] {
        daemon.submit(event);
    }
    assert_eq!(world.github.mine().0, ["APPROVED", "COMMENTED", "CHANGES_REQUESTED", "APPROVED"]);
}

#[test]
fn a_verdict_that_was_overturned_on_github_can_be_given_again() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.submit("APPROVE");
    world.github.edit(1, |pull| pull["reviews"][0]["state"] = "DISMISSED".into());
    daemon.ask("SyncPR");
    daemon.submit("APPROVE");
    assert_eq!(world.github.mine().0, ["DISMISSED", "APPROVED"]);
}

#[test]
fn the_same_stored_summary_is_not_sent_twice() {
    let world = World::with_pull();
    let mut daemon = world.open();
    for _ in 0..2 {
        daemon.call("SetFeedback", json!({"Body": "Summary."}));
        daemon.call("SubmitReview", json!({"Event": "COMMENT"}));
    }
    assert_eq!(world.github.mine().0, ["COMMENTED"]);
}

#[test]
fn a_comment_that_was_deleted_from_the_waiting_review_is_not_put_back() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Too harsh.");
    world.github.fail_write(1, false, Some(Reply::lost()));
    daemon.submit("COMMENT");
    world.let_doubts_pass();
    world.github.edit(1, |pull| pull["reviewThreads"] = json!([]));
    assert_holds(&daemon.ask("RetryOutbox")["items"][0]["message"], "deleted on GitHub");
    assert_eq!(world.github.mine(), (vec![], vec![]));
}

#[test]
fn what_another_emacs_was_shown_is_not_what_i_read() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.push(1, &[("backdoor.py", "open_sesame()\n")]);
    world.open();
    assert_holds(daemon.refusal("SubmitReview", json!({"Event": "APPROVE"})), "The head has moved");
}

#[test]
fn a_viewed_mark_that_fails_holds_up_no_review() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.fail("MarkViewed", usize::MAX, Reply::new(502, ""));
    daemon.call("SetViewed", json!({"Filename": "tax.py"}));
    assert_eq!(daemon.submit("APPROVE")["okay"], true);
}

#[test]
fn a_force_push_that_i_did_not_read_still_waits_on_me_after_my_review() {
    let world = World::with_pull();
    world.configure("");
    let mut daemon = world.open();
    world.github.rebase(
        1,
        &[],
        &[("cart.py", &lines("cart", &[AVERAGE, DISCOUNT])), ("unread.py", "x\n")],
    );
    world.github.fail_write(1, true, Some(Reply::lost()));
    daemon.submit("COMMENT");
    daemon.ask("RetryOutbox");
    daemon.ask("SyncReviews");
    assert_eq!(column(&daemon.ask("GetAllReviews")["items"], "section"), json!(["Waiting On Me"]));
    assert_holds(&daemon.ask("GetChangesSince")["files"], "unread.py");
}

#[test]
fn a_reply_that_lands_after_the_next_look_is_not_sent_again() {
    let (world, mut daemon) = with_every_kind_of_draft();
    let (looked, may_land) = std::sync::mpsc::channel();
    let (github, may_land) = (world.github.clone(), std::sync::Mutex::new(Some(may_land)));
    world.github.intercept(move |request, answer| {
        let first = request.holds("mutation Reply").then(|| may_land.lock().unwrap().take());
        if let Some(Some(may_land)) = first {
            let (github, late) = (github.clone(), request.clone());
            std::thread::spawn(move || may_land.recv().map(|()| github.apply(&late)));
            return Some(Reply::new(504, ""));
        }
        let (reply, has_failed) = (answer(), may_land.lock().unwrap().is_none());
        has_failed.then(|| looked.send(()));
        Some(reply)
    });
    assert_eq!(daemon.submit("APPROVE")["state"], "queued");
    daemon.submit("APPROVE");
    assert_delivered_once(&world, &mut daemon);
}

#[test]
fn a_thread_that_github_accepts_and_never_shows_stays_a_draft() {
    let (world, mut daemon) = with_every_kind_of_draft();
    let accepted = json!({"data": {"done": {"made": {"id": "T_none"}}}});
    world.github.fail("mutation AddThread", 1, Reply::new(200, accepted));
    assert_holds(daemon.refusal("SubmitReview", json!({"Event": "APPROVE"})), "dropped one");
    assert_eq!(world.github.mine(), (vec![], vec![]));
    daemon.submit("APPROVE");
    assert_delivered_once(&world, &mut daemon);
}
