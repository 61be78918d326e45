//! A deep review on its way to GitHub: what it holds, and that it arrives once.

use crate::support::*;

/// Beginning the review, and the submit.
const WRITES: usize = 2;

fn reviewed(review: &str, findings: &[Value]) -> (World, Panel, Daemon) {
    let (world, panel, daemon, _) = after_a_review(review, findings);
    (world, panel, daemon)
}

fn preview(daemon: &mut Daemon) -> Value {
    daemon.call("PublishReview", json!({"DryRun": true}))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn assert_published(world: &World, reviews: usize, comments: usize) {
    let (states, posted) = world.github.mine();
    assert_eq!((states, posted.len()), (vec!["COMMENTED".to_owned(); reviews], comments));
}

#[test]
fn what_was_previewed_is_what_goes_and_it_goes_once() {
    let (world, _panel, mut daemon) = reviewed("", &[finding(json!({})), regional(json!({}))]);
    let (stale, findings) = (preview(&mut daemon), daemon.report()["findings"].clone());
    daemon.decide(&findings[1], "dismiss");
    assert_holds(
        daemon.refusal("PublishReview", json!({"Preview": stale["preview"]})),
        "changed since its preview",
    );
    assert_published(&world, 0, 0);

    let seen = preview(&mut daemon);
    assert_eq!(daemon.call("PublishReview", json!({"Preview": seen["preview"]}))["state"], "sent");
    let sent =
        "reviews/0/body reviews/0/commit/oid reviewThreads/0/comments/0/body reviewThreads/0/line";
    assert_eq!(
        world.github.edit(1, |pull| fields(pull, sent)),
        fields(&seen, "body commit comments/0/body comments/0/line")
    );
    assert_holds(
        &seen["comments"][0]["body"],
        &format!("id:{}", text(&findings[0]["fingerprint"])),
    );
    assert_eq!(fields(&daemon.report(), "stage findings/0/published"), json!(["completed", true]));
    assert_eq!(daemon.ask("PublishReview")["state"], "unchanged");
    assert_published(&world, 1, 1);

    daemon.decide(&findings[1], "reopen");
    assert_eq!(column(&daemon.ask("PublishReview")["comments"], "path"), json!(["tax.py"]));
    assert_published(&world, 2, 2);
}

#[test]
fn only_what_is_confirmed_and_undemoted_goes_unless_the_user_widens_it() {
    let findings = [finding(json!({})), coupon(json!({})), regional(json!({"confidence": 0.5}))];
    let (_world, _panel, mut daemon) = reviewed("Level = 'light'", &findings);
    let findings = daemon.report()["findings"].clone();
    daemon.decide(&findings[0], "confirm");
    let narrow = preview(&mut daemon);
    assert_eq!(column(&narrow["comments"], "line"), json!([10]));
    assert!(
        !text(&narrow["body"]).contains("coupons") && !text(&narrow["body"]).contains("Exports")
    );
    let wide = daemon.call("PublishReview", json!({"IncludeUnconfirmed": true, "DryRun": true}));
    assert_eq!(column(&wide["comments"], "line"), json!([10, 30]));
}

#[test]
fn the_event_follows_from_what_the_author_is_shown() {
    for (review, priority, author, approve, event) in [
        ("", Some("P0"), "ann", true, "REQUEST_CHANGES"),
        ("", Some("P0"), "me", false, "COMMENT"),
        ("Level = 'light'", Some("P0"), "ann", true, "COMMENT"),
        ("", Some("P1"), "ann", false, "COMMENT"),
        ("RequestChangesOn = 'hold'", Some("P1"), "ann", false, "REQUEST_CHANGES"),
        ("", Some("P2"), "ann", true, "COMMENT"),
        ("", None, "ann", false, "COMMENT"),
        ("", None, "me", true, "COMMENT"),
        ("MaxTokens = 10", None, "ann", true, "COMMENT"),
        ("", None, "ann", true, "APPROVE"),
    ] {
        let findings =
            Vec::from_iter(priority.map(|priority| finding(json!({"priority": priority}))));
        let (world, _panel, mut daemon) = reviewed(review, &findings);
        world.github.edit(1, |pull| {
            pull["author"]["login"] = author.into();
            pull["viewerDidAuthor"] = (author == "me").into();
        });
        let sent = daemon.call("PublishReview", json!({"Approve": approve}));
        assert_eq!(sent["event"], event, "{review} {priority:?} {author}");
        assert_eq!(text(&sent["body"]).lines().count() == 1, event == "APPROVE");
    }
}

#[test]
fn the_users_own_review_neither_goes_with_it_nor_is_lost() {
    let (world, _panel, mut daemon) = reviewed("", &[finding(json!({}))]);
    daemon.draft(30, "Mine.");
    daemon.call("SetFeedback", json!({"Body": "My summary."}));
    assert!(!daemon.ask("PublishReview").to_string().contains("My summary."));
    assert_published(&world, 1, 1);
    let state = daemon.ask("GetDrafts");
    assert_eq!(
        fields(&state, "drafts/0/body drafts/0/queued feedback"),
        json!(["Mine.", false, "My summary."])
    );
}

#[test]
fn a_pending_review_of_the_users_refuses_it_now_or_on_its_way() {
    for is_on_its_way in [false, true] {
        let (world, _panel, mut daemon) = reviewed("", &[finding(json!({}))]);
        if is_on_its_way {
            world.github.fail_write(0, false, Some(Reply::lost()));
            assert_eq!(daemon.ask("PublishReview")["state"], "queued");
            world.let_doubts_pass();
        }
        world.github.begin_review("tax.py", 5, "Half a thought.");
        assert_holds(daemon.refusal("PublishReview", json!({})), "pending review of your own");
        assert_eq!(world.github.mine(), (vec!["PENDING".into()], vec![]));
        assert_eq!(
            world.github.edit(1, |pull| column(&pull["reviewThreads"], "path")),
            json!(["tax.py"])
        );
    }
}

#[test]
fn after_a_push_it_is_pinned_to_its_head_and_what_lost_its_line_is_in_the_body() {
    let (world, _panel, mut daemon) = reviewed("", &[finding(json!({})), coupon(json!({}))]);
    let read = world.github.head(1);
    world.github.push(1, &[("cart.py", &format!("import a\n{}", lines("cart", &[AVERAGE])))]);
    let sent = daemon.ask("PublishReview");
    assert_eq!((&sent["commit"], column(&sent["comments"], "line")), (&json!(read), json!([10])));
    assert_holds(&sent["body"], "The lookup has no default.");
    assert_holds(&sent["warnings"], "The head has moved");
}

#[test]
fn a_head_that_moved_is_not_approved_and_one_that_is_gone_is_not_published() {
    let (world, _panel, mut daemon) = reviewed("", &[]);
    world.github.push(1, &[("backdoor.py", "open_sesame()\n")]);
    assert_eq!(
        daemon.call("PublishReview", json!({"Approve": true, "DryRun": true}))["event"],
        "COMMENT"
    );
    world.github.rebase(1, &[], &[("backdoor.py", "open_wider()\n")]);
    assert_holds(daemon.refusal("PublishReview", json!({})), "force-push");
    assert_published(&world, 0, 0);
}

#[test]
fn when_github_refuses_a_place_every_finding_goes_in_the_body_and_only_once() {
    let (world, _panel, mut daemon) = reviewed("", &[finding(json!({})), regional(json!({}))]);
    world.github.refuse_comments_on("tax.py");
    assert_eq!(fields(&daemon.ask("PublishReview"), "state comments"), json!(["sent", []]));
    let body = world.github.edit(1, |pull| pull["reviews"][0]["body"].clone());
    ["the count is zero", "a domestic rate"].iter().for_each(|reason| assert_holds(&body, reason));
    assert_eq!(daemon.ask("PublishReview")["state"], "unchanged");
    assert_published(&world, 1, 0);
}

#[test]
fn neighbours_share_a_numbered_comment_unless_their_priorities_are_far_apart() {
    let next = |priority| {
        coupon(
            json!({"priority": priority, "line": 12, "evidence": "cart_12 = 12", "fix": {"replacement": "b"}}),
        )
    };
    let first = finding(json!({"priority": "P0", "fix": {"replacement": "a"}}));
    let merged = preview(&mut reviewed("", &[first.clone(), next("P1")]).2)["comments"].clone();
    assert_eq!(fields(&merged, "0/start_line 0/line 1"), json!([10, 12, null]));
    ["**1. P0**", "**2. P1**", "```suggestion\na\ncart_11 = 11\nb\n```"]
        .iter()
        .for_each(|part| assert_holds(text(&merged[0]["body"]), part));
    assert_eq!(
        column(&preview(&mut reviewed("", &[first, next("P2")]).2)["comments"], "line"),
        json!([10, 12])
    );
}

#[test]
fn only_a_short_replacement_of_the_lines_it_quotes_is_a_suggestion() {
    let shifted = "average = total / count\ncart_11 = 11";
    for (changes, expected) in [
        (json!({"fix": {"replacement": "a\n".repeat(10)}}), json!([true, null, 10])),
        (json!({"fix": {"replacement": "a\n".repeat(11)}}), json!([false, null, 10])),
        (json!({"fix": {"diff": "-average = total / count\n+a\n"}}), json!([false, null, 10])),
        (json!({"fix": {"replacement": "a"}, "line": 1, "end_line": 3}), json!([false, null, 10])),
        (
            json!({"fix": {"replacement": "a"}, "line": 9, "evidence": "never(written, here)"}),
            json!([false, null, 9]),
        ),
        (
            json!({"fix": {"replacement": "a\nb"}, "line": 9, "end_line": 10, "evidence": shifted}),
            json!([true, 10, 11]),
        ),
    ] {
        let (_world, _panel, mut daemon) = reviewed("", &[finding(changes.clone())]);
        let comment = &preview(&mut daemon)["comments"][0];
        let is_suggested = text(&comment["body"]).contains("```suggestion");
        assert_eq!(
            json!([is_suggested, comment["start_line"], comment["line"]]),
            expected,
            "{changes}"
        );
    }
}

#[test]
fn a_models_text_mentions_nobody_embeds_nothing_and_tells_no_secret() {
    const LEAK: &str = "password = \"correct-horse-battery\"";
    let said = format!(
        "Ask @everyone ![x](https://example.com/x.png) <!-- hidden {TOKEN} correct-horse-battery"
    );
    let world = World::with_pull();
    world.github.push(1, &[("keys.py", &format!("{LEAK}\n"))]);
    let panel = Panel::on(&world, "");
    panel.files(&[
        finding(json!({"path": "keys.py", "line": 1, "category": "secrets", "evidence": LEAK, "fix": {"replacement": format!("{LEAK}  # old")}})),
        coupon(json!({"title": said, "body": said, "fix": {"diff": "-a\n+b\n```\n# Outside"}})),
        regional(json!({"line": null, "body": said})),
    ]);
    panel.says("lead", json!({"summary": said, "strengths": [said]}));
    world.review(&["--publish"]);
    let posted = world.github.edit(1, |pull| fields(pull, "reviews reviewThreads").to_string());
    for banned in [" @everyone", " ![x](", " <!--", TOKEN, "correct-horse-battery", "```suggestion"]
    {
        assert!(!posted.contains(banned), "{banned} in {posted}");
    }
    assert_holds(posted, "````diff");
    assert_published(&world, 1, 2);
}

#[test]
fn a_lost_reply_or_a_kill_at_any_write_makes_one_review() {
    let steps = (0..WRITES).flat_map(|step| [(step, false), (step, true)]);
    for ((step, is_applied), is_killed) in steps.flat_map(|step| [(step, false), (step, true)]) {
        for line in [json!(10), Value::Null] {
            let (world, _panel, mut daemon) = reviewed("", &[finding(json!({"line": line}))]);
            let reached = world.github.fail_write(step, is_applied, (!is_killed).then(Reply::lost));
            let id = daemon.send("PublishReview", json!({}));
            reached.recv_timeout(PATIENCE).unwrap();
            if is_killed {
                drop(daemon);
                world.let_doubts_pass();
                daemon = world.serve();
            } else {
                assert_eq!(daemon.reply(id)["result"]["state"], "queued");
                world.let_doubts_pass();
            }
            (0..2).for_each(|_| assert_eq!(daemon.ask("PublishReview")["okay"], true));
            assert_published(&world, 1, usize::from(line == 10));
        }
    }
}

#[test]
fn two_processes_that_publish_at_once_make_one_review() {
    let (world, _panel, daemon) = reviewed("", &[finding(json!({}))]);
    let mut daemons = [daemon, world.serve()];
    let ids = daemons.each_mut().map(|daemon| daemon.send("PublishReview", json!({})));
    for (daemon, id) in daemons.iter_mut().zip(ids) {
        assert_eq!(daemon.reply(id)["result"]["okay"], true);
    }
    assert_published(&world, 1, 1);
}

#[test]
fn a_teammates_crs_has_said_it_already_and_a_strangers_footer_hushes_nothing() {
    for (author, comments) in [("boss", 0), ("eve", 1), ("ann", 1)] {
        for is_inline in [true, false] {
            let (world, _panel, mut daemon) = reviewed("", &[finding(json!({}))]);
            let body = preview(&mut daemon)["comments"][0]["body"].clone();
            if is_inline {
                world.github.thread(1, author, "cart.py", 10, text(&body));
            } else {
                world.github.review(1, author, "COMMENTED", text(&body));
            }
            daemon.ask("PublishReview");
            assert_published(&world, 1, comments);
        }
    }
}

#[test]
fn it_is_not_my_last_review_and_leaves_the_pull_request_in_my_queue() {
    let (world, panel, mut daemon) = reviewed("", &[finding(json!({}))]);
    daemon.submit("COMMENT");
    world.github.push(1, &[("later.py", "unread()\n")]);
    daemon.review();
    assert_eq!(daemon.ask("PublishReview")["state"], "sent");
    assert_eq!(column(&daemon.ask("GetChangesSince")["files"], "path"), json!(["later.py"]));
    world.configure(&format!(
        "[[AIFeatures]]\nID = '{REVIEW}'\nEnabled = true\nCommand = '{}'",
        panel.command
    ));
    let mut daemon = world.serve();
    daemon.ask("SyncReviews");
    assert_eq!(column(&daemon.ask("GetAllReviews")["items"], "section"), json!(["Waiting On Me"]));
}

#[test]
fn an_approval_that_the_token_may_not_give_goes_as_a_comment() {
    let (world, _panel, mut daemon) = reviewed("", &[]);
    world.github.edit(1, |pull| pull["barsApproval"] = true.into());
    let sent = daemon.call("PublishReview", json!({"Approve": true}));
    assert_eq!(fields(&sent, "state event"), json!(["sent", "COMMENT"]));
    assert_holds(&sent["warnings"], "approv");
    assert_published(&world, 1, 0);
}

#[test]
fn a_publication_that_went_out_on_a_retry_is_logged_as_published() {
    let (world, _panel, mut daemon) = reviewed("", &[finding(json!({}))]);
    let _reached = world.github.fail_write(0, false, Some(Reply::lost()));
    assert_eq!(daemon.ask("PublishReview")["state"], "queued");
    assert_eq!(daemon.ask("GetLearned")["log"][0]["event"], Value::Null);
    world.let_doubts_pass();
    assert_eq!(daemon.ask("RetryOutbox")["items"], json!([]));
    assert_eq!(daemon.ask("GetLearned")["log"][0]["event"], "COMMENT");
}
