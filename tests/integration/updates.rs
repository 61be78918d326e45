//! Replying at once, and changing a pull request's own fields.

use crate::support::*;

fn with_thread() -> (World, Daemon, Value) {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Zero?");
    let mut daemon = world.open();
    let thread = daemon.ask("GetPR")["comments"][0]["thread_id"].clone();
    (world, daemon, thread)
}

fn is_resolved(world: &World) -> bool {
    world.github.edit(1, |pull| pull["reviewThreads"][0]["isResolved"] == true)
}

/// Tries the outbox until nothing waits, as if the time of doubt had passed.
fn drain(world: &World, daemon: &mut Daemon) -> Value {
    for _ in 0..3 {
        world.let_doubts_pass();
        daemon.ask("RetryOutbox");
    }
    daemon.ask("GetOutbox")["items"].clone()
}

#[test]
fn a_reply_goes_once_and_resolves_whichever_step_fails_or_is_killed() {
    for (step, is_applied, is_killed) in (0..8).map(|bits| (bits & 1, bits & 2 > 0, bits & 4 > 0)) {
        let (world, mut daemon, thread) = with_thread();
        daemon.draft(30, "Not yet.");
        let failed = world.github.fail_write(step, is_applied, (!is_killed).then(Reply::lost));
        let sent = daemon
            .send("PostReply", json!({"ThreadID": thread, "Body": "Fixed.", "Resolve": true}));
        failed.recv_timeout(PATIENCE).unwrap();
        if is_killed {
            kill(daemon.id());
            daemon.reply_unless_it_ends(sent);
            world.let_doubts_pass();
            daemon = world.serve();
        }
        assert_eq!(drain(&world, &mut daemon), json!([]));
        assert_eq!(world.github.mine(), (vec![], vec!["Fixed.: cart.py RIGHT 10".to_owned()]));
        assert!(is_resolved(&world), "{step} {is_applied} {is_killed}");
        assert_eq!(
            column(&daemon.ask("GetPROutline")["threads"][0]["comments"], "body"),
            json!(["Zero?", "Fixed."])
        );
        assert_eq!(column(&daemon.ask("GetDrafts")["drafts"], "body"), json!(["Not yet."]));
    }
}

#[test]
fn a_reply_joins_no_pending_review_and_a_waiting_one_keeps_its_text() {
    let (world, mut daemon, thread) = with_thread();
    let reply = json!({"ThreadID": thread, "Body": "Fixed.", "Resolve": true});
    world.github.go_offline();
    assert_eq!(daemon.call("PostReply", reply.clone())["state"], "queued");
    world.github.begin_review("tax.py", 5, "Half done.");
    world.github.intercept(|_, _| None);
    assert_eq!(fields(&drain(&world, &mut daemon)[0], "state body"), json!(["stopped", "Fixed."]));
    assert_holds(daemon.refusal("PostReply", reply), "You have a pending review");
    assert!(world.github.mine().1.is_empty() && !is_resolved(&world));
}

#[test]
fn a_waiting_reply_does_not_resolve_over_an_objection_that_came_meanwhile() {
    let (world, mut daemon, thread) = with_thread();
    world.github.go_offline();
    daemon.call("PostReply", json!({"ThreadID": thread, "Body": "Done.", "Resolve": true}));
    world.github.reply(1, 0, "bob", "No, it is still broken.");
    world.github.intercept(|_, _| None);
    assert_holds(&drain(&world, &mut daemon)[0]["message"], "bob has since replied");
    assert!(world.github.mine().1.len() == 1 && !is_resolved(&world));
}

#[test]
fn a_resolve_follows_my_waiting_replies_and_not_one_that_i_wrote_elsewhere() {
    for has_replied_elsewhere in [false, true] {
        let (world, mut daemon, thread) = with_thread();
        world.github.go_offline();
        daemon.call("PostReply", json!({"ThreadID": thread, "Body": "One."}));
        daemon.call("PostReply", json!({"ThreadID": thread, "Body": "Two.", "Resolve": true}));
        if has_replied_elsewhere {
            world.github.reply(1, 0, "me", "Wait, it is not fixed.");
        }
        world.github.intercept(|_, _| None);
        drain(&world, &mut daemon);
        assert_eq!(is_resolved(&world), !has_replied_elsewhere);
    }
}

#[test]
fn a_title_that_was_seen_after_its_reply_was_lost_stays_undone() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let title = world.github.edit(1, |pull| pull["title"].clone());
    let _lost = world.github.fail_write(0, true, Some(Reply::lost()));
    assert_eq!(daemon.call("UpdatePR", json!({"Title": "Mine"}))["state"], "queued");
    daemon.ask("SyncPR");
    world.github.edit(1, |pull| pull["title"] = title.clone());
    assert_eq!(drain(&world, &mut daemon), json!([]));
    assert_eq!(world.github.edit(1, |pull| pull["title"].clone()), title);
}

#[test]
fn an_update_in_doubt_holds_up_none_of_another_field() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.fail("Mine", usize::MAX, Reply::lost());
    assert_eq!(daemon.call("UpdatePR", json!({"Title": "Mine"}))["state"], "queued");
    assert_eq!(daemon.call("UpdatePR", json!({"Draft": true}))["state"], "sent");
}

#[test]
fn an_update_makes_each_change_once_through_a_lost_reply() {
    for step in 0..7 {
        let world = World::with_pull();
        world.github.edit(1, |pull| pull["labels"]["nodes"] = json!([{"name": "bug"}]));
        let mut daemon = world.open();
        let _lost = world.github.fail_write(step, true, Some(Reply::lost()));
        let update = json!({
            "Title": "New", "Body": "Mine.", "Draft": true, "RemoveLabels": ["bug"], "AddLabels": ["docs"],
            "AddAssignees": ["@boss"], "AddReviewers": ["boss", "acme/core"],
        });
        daemon.call("UpdatePR", update);
        assert_eq!(drain(&world, &mut daemon), json!([]));
        let expected =
            json!(["New", "Mine.", true, ["docs"], ["boss"], ["me", "boss", "acme/core"]]);
        for method in ["GetPROutline", "SyncPR"] {
            assert_eq!(
                fields(
                    &daemon.ask(method)["metadata"],
                    "title body draft labels assignees requested_reviewers"
                ),
                expected
            );
        }
        assert_eq!(
            world.github.take_requests().iter().filter(|request| request.is_a_write()).count(),
            7
        );
    }
}

#[test]
fn a_description_that_changed_since_it_was_served_is_not_overwritten() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.call("UpdatePR", json!({"Body": "Mine."}));
    daemon.call("UpdatePR", json!({"Body": "Mine, again."}));
    world.github.edit(1, |pull| pull["body"] = "Mia's words.".into());
    daemon.ask("RefreshPR");
    assert_holds(
        daemon.refusal("UpdatePR", json!({"Body": "No.", "Title": "No"})),
        "The description has changed",
    );
    daemon.ask("GetPROutline");
    daemon.refusal("UpdatePR", json!({"Body": "No.", "OldBody": "Mine, again."}));
    assert_eq!(
        world.github.edit(1, |pull| fields(pull, "title body")),
        json!(["Change 1", "Mia's words."])
    );
}

#[test]
fn a_name_that_github_would_invent_drop_or_refuse_is_named() {
    let world = World::with_pull();
    let mut daemon = world.open();
    assert_holds(
        daemon.refusal("UpdatePR", json!({"Title": "New", "AddLabels": ["doc"]})),
        "acme/shop has no label \"doc\"",
    );
    assert_eq!(daemon.ask("SyncPR")["metadata"]["title"], "Change 1");
    assert_holds(
        daemon.refusal("UpdatePR", json!({"AddAssignees": ["stranger"]})),
        "GitHub did not assign stranger",
    );
    let refusal = daemon.refusal("UpdatePR", json!({"Title": "New", "AddReviewers": ["stranger"]}));
    assert_holds(refusal, "from collaborators), after these were done: set the title to “New”");
    assert_holds(daemon.refusal("UpdatePR", json!({"RemoveLabels": ["."]})), "changes nothing");
    world.github.fail(
        "labels\":[",
        1,
        Reply::new(403, json!({"message": "Must have triage access"})),
    );
    assert_holds(
        daemon.refusal("UpdatePR", json!({"AddLabels": ["docs"]})),
        "Must have triage access",
    );
}

#[test]
fn names_come_from_the_pull_request_first_and_from_it_alone_offline() {
    let (world, mut daemon, _) = with_thread();
    let mut names = |kind, text| {
        column(&daemon.call("CompleteName", json!({"Kind": kind, "Text": text}))["names"], "value")
    };
    assert_eq!(names("mention", "bo"), json!(["bob", "boss"]));
    assert_eq!(names("reviewer", ""), json!(["bob", "me", "boss"]));
    world.github.go_offline();
    assert_eq!(names("mention", "bo"), json!(["bob"]));
}
