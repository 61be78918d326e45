//! Comments, edits, reactions, resolving and merging.

use std::sync::Once;

use crate::support::*;

fn lose_the_next_reply_to_a_write(world: &World) {
    let once = Once::new();
    world.github.intercept(move |request, apply| {
        (request.holds("mutation") && !once.is_completed())
            .then(|| once.call_once(|| drop(apply())))
            .map(|()| Reply::lost())
    });
}

#[test]
fn a_comment_whose_reply_was_lost_is_posted_once() {
    let world = World::with_pull();
    world.github.comment(1, "me", "Ping.");
    let mut daemon = world.open();
    lose_the_next_reply_to_a_write(&world);
    let states =
        [(); 2].map(|()| daemon.call("PostComment", json!({"Body": "Ping."}))["state"].clone());
    assert_eq!((states, world.github.mine().1.len()), ([json!("queued"), json!("sent")], 2));
}

#[test]
fn a_comment_that_was_seen_after_its_reply_was_lost_stays_deleted() {
    let world = World::with_pull();
    let mut daemon = world.open();
    lose_the_next_reply_to_a_write(&world);
    assert_eq!(daemon.call("PostComment", json!({"Body": "Too harsh."}))["state"], "queued");
    daemon.ask("SyncPR");
    world.github.edit(1, |pull| pull["comments"] = json!([]));
    world.let_doubts_pass();
    assert_eq!(daemon.ask("RetryOutbox")["items"], json!([]));
    assert!(world.github.mine().1.is_empty());
}

#[test]
fn a_comment_that_waits_can_be_taken_back_with_no_network() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    daemon.call("PostComment", json!({"Body": "Too harsh."}));
    let id = daemon.note("OutboxUpdated")["id"].clone();
    assert_eq!(
        fields(&daemon.call("CancelOutbox", json!({"ID": id})), "okay body"),
        json!([true, "Too harsh."])
    );
    world.github.intercept(|_, _| None);
    assert_eq!(
        (daemon.ask("RetryOutbox")["items"].clone(), world.github.mine().1),
        (json!([]), vec![])
    );
}

#[test]
fn only_my_own_comments_can_be_edited_and_deleted() {
    let world = World::with_pull();
    let theirs = world.github.thread(1, "bob", "cart.py", 10, "Why?");
    let (reply, remark) =
        (world.github.reply(1, 0, "me", "Becuase."), world.github.comment(1, "me", "Oops."));
    let mut daemon = world.open();
    assert_holds(daemon.refusal("DeleteComment", json!({"ID": theirs})), "not a comment of yours");
    daemon.call("EditComment", json!({"ID": reply, "Body": "Because."}));
    lose_the_next_reply_to_a_write(&world);
    daemon.call("DeleteComment", json!({"ID": remark}));
    assert_eq!(daemon.ask("RetryOutbox")["items"], json!([]));
    assert_eq!(column(&daemon.ask("GetPR")["comments"], "body"), json!(["Why?", "Because."]));
}

#[test]
fn resolving_and_reacting_show_at_once_and_a_refusal_is_not_queued() {
    let world = World::with_pull();
    let id = world.github.thread(1, "bob", "cart.py", 10, "Why?");
    let mut daemon = world.open();
    let thread = daemon.ask("GetPROutline")["threads"][0]["id"].clone();
    for is_on in [true, false] {
        daemon.call("ResolveThread", json!({"ThreadID": thread, "Resolved": is_on}));
        daemon.call("SetReaction", json!({"ID": id, "Emoji": "❤\u{fe0f}", "On": is_on}));
        let shown = fields(
            &daemon.ask("GetPROutline"),
            "threads/0/resolved threads/0/comments/0/reactions/0/emoji",
        );
        assert_eq!(shown, json!([is_on, is_on.then_some("❤")]));
    }
    world.github.fail(
        "mutation",
        1,
        Reply::new(200, json!({"errors": [{"type": "FORBIDDEN", "message": "Read only"}]})),
    );
    assert_holds(
        daemon.refusal("ResolveThread", json!({"ThreadID": thread})),
        "GitHub refused it (Read only)",
    );
    assert_eq!(daemon.ask("GetOutbox")["items"], json!([]));
}

#[test]
fn a_merge_is_pinned_to_the_head_that_was_seen_and_never_queued() {
    let world = World::with_pull();
    let (mut daemon, seen) = (world.open(), world.github.head(1));
    world.github.push(1, &[("late.py", "x\n")]);
    assert_holds(daemon.refusal("MergePR", json!({"HeadSHA": seen})), "The head has moved");
    let head = json!({"HeadSHA": world.github.head(1)});
    world.github.fail("mutation", 1, Reply::lost());
    assert_holds(daemon.refusal("MergePR", head.clone()), "Cannot reach");
    assert_eq!(
        (
            daemon.ask("RetryOutbox")["items"].clone(),
            daemon.ask("GetPR")["metadata"]["state"].clone()
        ),
        (json!([]), json!("open"))
    );
    lose_the_next_reply_to_a_write(&world);
    assert_eq!(daemon.call("MergePR", head)["okay"], true);
}

#[test]
fn an_edit_that_github_has_cannot_be_taken_back() {
    let world = World::with_pull();
    let id = world.github.comment(1, "me", "Old.");
    let mut daemon = world.open();
    lose_the_next_reply_to_a_write(&world);
    daemon.call("EditComment", json!({"ID": id, "Body": "New."}));
    let item = daemon.note("OutboxUpdated")["id"].clone();
    assert_eq!(daemon.call("CancelOutbox", json!({"ID": item}))["okay"], false);
}

#[test]
fn a_resolve_takes_two_requests_however_many_threads_there_are() {
    let world = World::with_pull();
    (0..120).for_each(|_| drop(world.github.thread(1, "bob", "cart.py", 10, "Why?")));
    let mut daemon = world.open();
    let thread = daemon.ask("GetPROutline")["threads"][0]["id"].clone();
    world.github.take_requests();
    assert_eq!(daemon.call("ResolveThread", json!({"ThreadID": thread}))["state"], "sent");
    assert_eq!(world.github.take_requests().len(), 2);
}
