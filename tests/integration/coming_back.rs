//! Changes since my review, reviewed marks, my asks, and reading more than the diff.

use std::sync::mpsc::channel;

use crate::support::*;

const UPSTREAM: (usize, &str) = (8, "upstream = 1\nupstream = 2");

fn changed_lines(view: &Value) -> Vec<&str> {
    let texts =
        view["blocks"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str());
    texts.flat_map(str::lines).filter(|line| !line.starts_with(' ')).collect()
}

/// Onto a base that changed beside the first hunk. The author rewrites the second and drops `tax.py`.
fn rebase_and_revise(world: &World) {
    let revised =
        lines("cart", &[UPSTREAM, AVERAGE, (30, "discount = lookup(coupon) or 0"), (31, "")]);
    world.github.rebase(1, &[("cart.py", &lines("cart", &[UPSTREAM]))], &[("cart.py", &revised)]);
}

#[test]
fn after_a_rebase_only_the_authors_changes_show_and_take_comments() {
    let world = World::with_pull();
    let (mut daemon, reviewed) = (world.open(), world.github.head(1));
    assert_holds(daemon.refusal("GetChangesSince", json!({})), "submitted no review");
    daemon.submit("REQUEST_CHANGES");
    rebase_and_revise(&world);
    // A reply makes an empty review, which is no baseline. And GitHub forgets the old head.
    world.github.review(1, "me", "COMMENTED", "");
    let forgotten = reviewed.clone();
    world
        .github
        .intercept(move |request, _| request.holds(&forgotten).then(|| Reply::new(404, "{}")));
    daemon.ask("SyncPR");

    let view = daemon.ask("GetChangesSince");
    let in_cart =
        ["-discount = lookup(coupon)", "-cart_31 = 31", "+discount = lookup(coupon) or 0", "+"];
    assert_eq!(
        changed_lines(&view),
        [&in_cart[..], &["-rate = regional(zone)", "+tax_5 = 5"]].concat()
    );
    assert_eq!(fields(&view, "since/sha missing"), json!([reviewed, []]));
    let at = |side, line| json!({"Filename": "cart.py", "Side": side, "Line": line, "Since": true, "Body": "Hm."});
    assert_eq!(
        daemon.call("AddComment", at("RIGHT", 31))["code"],
        "+discount = lookup(coupon) or 0\n"
    );
    assert_eq!(daemon.call("AddComment", at("LEFT", 32))["code"], "-cart_31 = 31\n");
    assert_holds(
        daemon.refusal("AddComment", at("LEFT", 31)),
        "no longer in the pull request's diff",
    );
}

#[test]
fn a_review_from_the_browser_is_a_baseline_too() {
    let world = World::with_pull();
    world.github.review(1, "me", "APPROVED", "");
    world.github.push(1, &[("new.py", "x = 1\n")]);
    assert_eq!(changed_lines(&world.serve().ask("GetChangesSince")), ["+x = 1"]);
}

#[test]
fn a_mark_outlasts_a_rebase_and_a_whole_file_is_marked_on_github() {
    let world = World::with_pull();
    let (mut daemon, (sender, writes)) = (world.open(), channel());
    world.github.intercept(move |request, _| {
        request.holds("mutation").then(|| sender.send(request.json())).and(None)
    });
    let next_write = || {
        writes
            .recv_timeout(PATIENCE)
            .map(|write| {
                (
                    write["query"].as_str().unwrap()[9..13].to_owned(),
                    write["variables"]["path"].clone(),
                )
            })
            .unwrap()
    };
    let keys: Vec<Value> = daemon.ask("OpenPR")["blocks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|block| block["key"].clone())
        .filter(Value::is_string)
        .collect();
    assert_eq!(
        daemon.call("SetViewed", json!({"Keys": [keys[0]]}))["progress"],
        json!({"viewed": 1, "total": 3})
    );
    daemon.call("SetViewed", json!({"Filename": "tax.py"}));
    assert_eq!(next_write(), ("Mark".into(), json!("tax.py")));
    daemon.call("SetViewed", json!({"Keys": [keys[1]]}));
    assert_eq!(next_write(), ("Mark".into(), json!("cart.py")));
    daemon.call("SetViewed", json!({"Filename": "tax.py", "Viewed": false}));
    assert_eq!(next_write(), ("Unma".into(), json!("tax.py")));

    let cart = |changes: &[(usize, &str)]| format!("import a\n{}", lines("cart", changes));
    world.github.rebase(
        1,
        &[("cart.py", &cart(&[]))],
        &[("cart.py", &cart(&[AVERAGE, (30, "discount = 0")]))],
    );
    assert_eq!(daemon.ask("SyncPR")["progress"], json!({"viewed": 1, "total": 2}));
}

#[test]
fn a_new_twin_of_a_marked_hunk_does_not_pass_as_read() {
    let file = |[a, b]: [&str; 2]| {
        let block = |middle| format!("a\nb\nc\n{middle}\nd\ne\nf\n{}", lines("pad", &[]));
        block(a) + &block(b)
    };
    let world = World::with_pull();
    world.github.rebase(1, &[("t.txt", &file(["on", "on"]))], &[("t.txt", &file(["off", "on"]))]);
    let mut daemon = world.open();
    daemon.call("SetViewed", json!({"Filename": "t.txt"}));
    world.github.push(1, &[("t.txt", &file(["off", "off"]))]);
    assert_eq!(daemon.ask("SyncPR")["progress"], json!({"viewed": 0, "total": 2}));
}

#[test]
fn my_asks_come_first_and_a_silent_resolve_is_pointed_out() {
    let world = World::with_pull();
    for (author, line) in [("bob", 9), ("me", 10), ("me", 30)] {
        world.github.thread(1, author, "cart.py", line, "Please change this.");
    }
    world.github.reply(1, 2, "ann", "Done.");
    (0..3).for_each(|thread| world.github.resolve(1, thread, "ann"));
    let output = world.serve_feature(ADDRESSED, "").run(ADDRESSED);
    let items = &output["report"]["items"];
    assert_eq!(
        fields(items, "0/status 0/my_ask/resolved_silently 1/my_ask/resolved_silently 2/my_ask"),
        json!(["addressed", true, false, null])
    );
    let body = output["body"]["body_content"].as_str().unwrap();
    assert_holds(
        body,
        "## My asks (2)\n\n- `cart.py:10` **me**: Please change this.\n  Then:\n  ```diff\n  -old\n  +new\n  ```\n  Now:",
    );
    assert_holds(body, "  +discount = lookup(coupon)\n  ```\n  **ann**: Done.\n");
    assert_eq!(body.matches("Look again").count(), 1);
    assert!(output["places"][0]["thread_id"].is_string());
}

#[test]
fn more_context_and_both_sides_come_from_the_head() {
    let world = World::new();
    let new = lines("cart", &[UPSTREAM, DISCOUNT]);
    world.github.open(&[("cart.py", &new)]);
    let mut daemon = world.open();
    let context =
        daemon.call("GetHunkContext", json!({"Filename": "cart.py", "From": 29, "To": 35}));
    assert_eq!(
        context,
        json!({"old": 28, "new": 29, "text": " cart_28 = 28\n cart_29 = 29\n", "total": 41})
    );
    world.github.go_offline();
    assert_eq!(
        daemon.call("GetFileVersions", json!({"Filename": "cart.py"})),
        json!({"old": lines("cart", &[]), "new": new})
    );
    assert_holds(
        daemon.refusal(
            "GetHunkContext",
            json!({"Filename": "../x", "From": 1, "To": 2, "Since": true}),
        ),
        "no path in the repository",
    );
}

#[test]
fn the_whitespace_toggle_hides_only_white_space() {
    let world = World::new();
    world
        .github
        .open(&[("cart.py", &lines("cart", &[(9, "  cart_9 = 9"), AVERAGE, (30, "cart_30=30")]))]);
    let view = world.serve().call("OpenPR", json!({"IgnoreWhitespace": true}));
    assert_eq!(changed_lines(&view), ["-cart_10 = 10", "+average = total / count"]);
}
