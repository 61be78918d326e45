//! Reading a pull request from GitHub, on good days and bad.

use crate::support::*;

/// Makes the fake fail any query that names `field` as GitHub does when a token may not read it.
fn deny(world: &World, field: &'static str, path: Value) {
    let error = json!({"type": "FORBIDDEN", "path": path, "message": "Resource not accessible by personal access token"});
    world.github.fail(
        field,
        usize::MAX,
        Reply::new(200, json!({"data": {"repository": {"pullRequest": null}}, "errors": [error]})),
    );
}

#[test]
fn a_pull_request_comes_whole_in_two_requests() {
    let world = World::with_pull();
    let root = world.github.thread(1, "", "cart.py", 10, "Why? \0");
    world.github.reply(1, 0, "ann", "Because.");
    world.github.resolve(1, 0, "ann");
    world.github.thread(1, "bob", "tax.py", 5, "Old.");
    world.github.comment(1, "ci[bot]", "Red.");
    world.github.review(1, "bob", "CHANGES_REQUESTED", "No.");
    world.github.review(1, "me", "PENDING", "Not sent yet.");
    world.github.edit(1, |pull| {
        (pull["reviewThreads"][1]["isOutdated"], pull["ci"]) = (true.into(), "FAILURE".into())
    });
    let pull = world.serve().call("GetPR", json!({"Owner": "ACME", "Repo": "Shop", "Number": 1}));

    assert_eq!(
        fields(&pull, "target metadata/head_sha metadata/failing_checks"),
        json!([PR, world.github.head(1), ["tests"]])
    );
    assert_eq!(pull["diff"], world.repo.git(&["diff", "main...topic-1"]) + "\n");
    assert_eq!(
        fields(&pull["comments"][0], "id author body path line resolved_by"),
        json!([root, "ghost", "Why? ␀", "cart.py", 10, "ann"])
    );
    assert_eq!(column(&pull["comments"], "in_reply_to"), json!([null, root, null]));
    assert_eq!(fields(&pull["comments"][2], "author path"), json!(["ci[bot]", ""]));
    assert_eq!(
        fields(&pull["outdated_comments"][0], "line original_line outdated"),
        json!([null, 5, true])
    );
    assert_eq!(column(&pull["reviews"], "state"), json!(["CHANGES_REQUESTED"]));
    assert_eq!(world.github.take_requests().len(), 2);
}

#[test]
fn every_page_is_read_in_smaller_ones_after_a_timeout() {
    let world = World::with_pull();
    for n in 0..120 {
        world.github.thread(1, "bob", "cart.py", 10, "Thread.");
        world.github.reply(1, n / 119 * 119, "ann", "Reply.");
        world.github.comment(1, "bob", "Comment.");
    }
    world.github.fail("PullRequest(", 1, Reply::new(502, "<html>"));
    let pull = world.serve().ask("GetPR");
    assert_eq!((pull["comments"].as_array().unwrap().len(), &pull["missing"]), (360, &json!([])));
    assert_eq!(world.github.take_requests()[1].json()["variables"]["page"], 50);
}

#[test]
fn a_push_between_pages_starts_the_fetch_again() {
    let world = World::with_pull();
    (0..101).for_each(|_| drop(world.github.comment(1, "bob", "Comment.")));
    let moved = json!({"data": {"repository": {"pullRequest": {"headRefOid": "other"}}}});
    world.github.fail("\"commentsAfter\":\"100\"", 1, Reply::new(200, moved));
    assert_eq!(world.serve().ask("GetPR")["comments"].as_array().unwrap().len(), 101);
}

#[test]
fn a_field_that_cannot_be_read_costs_only_itself_and_is_not_empty() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Seen before.");
    let mut daemon = world.serve_feature(ADDRESSED, "");
    daemon.ask("GetPR");
    deny(&world, "reviewThreads", json!(["repository", "pullRequest", "reviewThreads"]));
    world.github.comment(1, "bob", "New.");
    let pull = daemon.ask("SyncPR");
    assert_eq!(column(&pull["comments"], "body"), json!(["Seen before.", "New."]));
    assert_holds(&pull["missing"], "Not all review threads could be loaded: GitHub refused");
    let output = daemon.run(ADDRESSED);
    assert_eq!(
        fields(&output, "status report/verdict"),
        json!(["insufficient-input", "insufficient-input"])
    );
    assert_holds(world.call_log(), "INSUFFICIENT-INPUT: missing review threads");
}

#[test]
fn threads_with_no_state_are_shown_and_not_judged() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Why?");
    deny(
        &world,
        "isResolved",
        json!(["repository", "pullRequest", "reviewThreads", "nodes", 0, "isResolved"]),
    );
    let mut daemon = world.serve_feature(ADDRESSED, "");
    assert_eq!(
        fields(&daemon.ask("GetPR"), "comments/0/body comments/0/resolved"),
        json!(["Why?", null])
    );
    assert_holds(&daemon.run(ADDRESSED)["report"]["missing"], "thread states");
}

#[test]
fn a_field_that_the_server_or_the_scopes_lack_is_asked_for_once() {
    let absent = json!({"message": "No such field", "extensions": {"code": "undefinedField", "fieldName": "subjectType"}});
    let unscoped = json!({"type": "INSUFFICIENT_SCOPES", "message": "The 'combinedSlug' field requires ['read:org']"});
    for (field, error) in [("subjectType", absent), ("combinedSlug", unscoped)] {
        let world = World::with_pull();
        world.github.fail(field, usize::MAX, Reply::new(200, json!({"errors": [error]})));
        let mut daemon = world.serve();
        assert_eq!(daemon.ask("GetPR")["missing"], json!([]));
        daemon.ask("SyncPR");
        assert_eq!(
            world.github.take_requests().iter().filter(|request| request.holds(field)).count(),
            1
        );
    }
}

#[test]
fn a_diff_that_is_too_large_comes_by_file_and_from_git() {
    let world = World::new();
    (0..130).for_each(|n| world.repo.write(&format!("gen/{n}.py"), "x = 1\n"));
    world.github.open(&[("big.py", &"long = 1\n".repeat(600)), ("logo.bin", "\0")]);
    let mut daemon = world.serve();

    world.github.fail("git-upload-pack", usize::MAX, Reply::new(500, ""));
    let pull = daemon.ask("GetPR");
    assert_eq!(
        pull["missing"],
        json!(["The changes to big.py and 1 other file could not be loaded."])
    );
    assert_holds(pull["diff"].as_str().unwrap(), "+++ b/gen/99.py\n@@ -0,0 +1 @@\n+x = 1\n");

    world.github.intercept(|_, _| None);
    let pull = daemon.ask("SyncPR");
    assert_eq!(pull["diff"], world.repo.git(&["diff", "main...topic-1"]) + "\n");
    let holders = std::process::Command::new("grep")
        .args(["-rl", TOKEN])
        .arg(world.path("home"))
        .output()
        .unwrap();
    assert_eq!(
        (holders.status.code(), holders.stdout),
        (Some(1), Vec::new()),
        "the token is in no file"
    );
}

#[test]
fn each_failure_names_its_cause_and_its_fix() {
    let mut world = World::with_pull();
    let sso = Reply::new(403, json!({"message": "SAML enforcement"}))
        .with("x-github-sso", "required; url=https://example.com/sso");
    let spent =
        Reply::new(200, json!({"errors": [{"type": "RATE_LIMITED"}]})).with("retry-after", "300");
    for (reply, wanted) in [
        (Reply::lost(), "check the network"),
        (sso, "authorize the token for the organization at https://example.com/sso"),
        (spent, "rate limit for your token is reached; try again in 5 minutes."),
        (Reply::new(200, "<html>Sign in</html>"), "a reply that is not GitHub's"),
    ] {
        world.github.fail("", usize::MAX, reply);
        assert_holds(world.serve().refusal("GetPR", json!({})), wanted);
    }
    world.github.intercept(|_, _| None);
    assert_holds(
        world.serve().refusal("GetPR", json!({"Target": "acme/nope#1"})),
        "no pull request acme/nope#1",
    );
    world.env.insert("CRS_GITHUB_TOKEN", "wrong".into());
    assert_holds(
        world.serve().refusal("GetPR", json!({})),
        "does not accept the token from CRS_GITHUB_TOKEN",
    );
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_is_not_pressed() {
    let world = World::with_pull();
    let limit = |seconds| {
        Reply::new(403, json!({"message": "secondary rate limit"})).with("retry-after", seconds)
    };
    let mut daemon = world.serve();
    world.github.fail("", 1, limit("0"));
    daemon.ask("SyncPR");
    world.github.take_requests();
    world.github.fail("", 1, limit("600"));
    (0..2).for_each(|_| assert_holds(daemon.refusal("SyncPR", json!({})), "rate limit"));
    assert_eq!(world.github.take_requests().len(), 1);
}

#[test]
fn what_is_stored_stays_readable_and_says_that_it_is_old() {
    let world = World::with_pull();
    world.serve().ask("GetPR");
    world.github.go_offline();
    let mut daemon = world.serve_feature(ADDRESSED, "");
    assert_holds(&daemon.ask("GetPR")["diff"], "+average = total / count");
    assert_eq!(daemon.note("PRUpdated")["changed"], json!(["freshness"]));
    assert_holds(&daemon.ask("GetPROutline")["refresh_error"], "Cannot reach");
    assert_holds(&daemon.run(ADDRESSED)["body"], "This run read the stored copy, fetched 0m ago");
    world.github.intercept(|_, _| None);
    daemon.ask("SyncPR");
    assert!(!daemon.output(ADDRESSED)["body"].to_string().contains("stored copy"));
}

#[test]
fn opening_a_stored_pull_request_refreshes_it_behind_the_reply() {
    let world = World::with_pull();
    let mut daemon = world.serve();
    let old = daemon.ask("GetPR")["metadata"]["head_sha"].clone();
    world.github.push(1, &[("new.py", "x = 1\n")]);
    assert_eq!(daemon.ask("GetPR")["metadata"]["head_sha"], old);
    assert_eq!(
        fields(&daemon.note("PRUpdated"), "head_sha changed"),
        json!([world.github.head(1), ["head", "diff", "metadata"]])
    );
    assert_eq!(daemon.ask("SyncPR")["updated"], false);
}

#[test]
fn a_token_goes_only_to_its_own_server() {
    let mut world = World::with_pull();
    world.env.remove("CRS_GITHUB_TOKEN");
    world.env.insert("GH_TOKEN", "for-github-com".into());
    assert_holds(world.cli(&["show", PR]).stderr, "There is no GitHub token for 127.0.0.1");
    assert!(world.github.take_requests().is_empty());

    let host = world.github.url().trim_start_matches("http://");
    world
        .script("bin/gh", &format!("test \"$*\" = 'auth token --hostname {host}' && echo {TOKEN}"));
    assert_eq!(world.cli(&["show", PR]).code, 0);

    let elsewhere = Server::replying(vec![Reply::new(200, "{}")]);
    world.github.fail("", usize::MAX, Reply::new(307, "").with("Location", &elsewhere.url));
    assert_holds(world.cli(&["show", PR]).stderr, "307");
    assert!(elsewhere.take_requests().is_empty());
}
