//! The default list: its four sections, what is new in it, stacks, snoozing, and finding what it lacks.

use crate::support::*;

fn serve(world: &World) -> Daemon {
    world.configure("");
    world.serve()
}

/// The fields of each item, after a sync.
fn listed(daemon: &mut Daemon, names: &str) -> Value {
    assert_eq!(daemon.ask("SyncReviews")["okay"], true);
    let list = daemon.ask("GetAllReviews");
    list["items"].as_array().unwrap().iter().map(|item| fields(item, names)).collect()
}

fn news(daemon: &mut Daemon) -> Value {
    listed(daemon, "news")[0][0].clone()
}

fn stack_on(world: &World, number: usize, parent: usize) {
    world.github.edit(number, |pull| pull["baseRefName"] = format!("topic-{parent}").into());
}

#[test]
fn a_pull_request_stands_once_and_moves_to_its_author_with_my_review() {
    let world = World::with_pull();
    world.github.open(&[("b.py", "b\n")]);
    world.github.ask_review_of(2, &["acme/core"]);
    world.github.open(&[("c.py", "c\n")]);
    world.github.ask_review_of(3, &[]);
    world.github.edit(3, |pull| pull["author"]["login"] = "me".into());
    let mut daemon = serve(&world);
    assert_eq!(
        listed(&mut daemon, "section number news"),
        json!([
            ["Waiting On Me", 1, ["new"]],
            ["Review Requested", 2, ["new"]],
            ["My Pull Requests", 3, []]
        ])
    );
    daemon.ask("OpenPR");
    daemon.submit("APPROVE");
    let list = daemon.ask("GetAllReviews");
    assert_eq!(column(&list["sections"], "count"), json!([0, 1, 1, 1]));
    assert_eq!(daemon.ask("GetAdjacentPR")["target"], "acme/shop#2");
}

#[test]
fn after_a_review_the_next_is_the_one_that_followed_and_not_one_that_i_passed_over() {
    let world = World::with_pull();
    world.github.open(&[("b.py", "x\n")]);
    world.github.open(&[("c.py", "x\n")]);
    world.github.edit(2, |pull| pull["updatedAt"] = "2020-01-01T00:00:00Z".into());
    let mut daemon = serve(&world);
    assert_eq!(listed(&mut daemon, "number"), json!([[3], [1], [2]]));
    daemon.ask("OpenPR");
    daemon.submit("APPROVE");
    assert_eq!(daemon.ask("GetAdjacentPR")["target"], "acme/shop#2");
}

#[test]
fn news_is_what_other_people_did_and_is_marked_for_one_visit() {
    let world = World::with_pull();
    let mut daemon = serve(&world);
    assert_eq!(daemon.ask("OpenPR")["news"]["posts"], json!([]));
    world.github.comment(1, "me", "Mine.");
    world.github.comment(1, "ci[bot]", "Built.");
    assert_eq!(news(&mut daemon), json!([]));

    let seen_head = world.github.head(1);
    let comment = world.github.comment(1, "ann", "Done.");
    (0..20).for_each(|_| drop(world.github.comment(1, "ci[bot]", "Built.")));
    world.github.push(1, &[("b.py", "b\n")]);
    world.github.ask_review_of(1, &["me"]);
    assert_eq!(news(&mut daemon), json!(["pushed", "replied", "re-requested"]));

    daemon.ask("RefreshPR");
    let marked = json!({"posts": [comment], "threads": [], "commits": [world.github.head(1)], "last_seen_head": seen_head});
    assert_eq!(daemon.ask("OpenPR")["news"], marked);
    assert_eq!(news(&mut daemon), json!([]));
    assert_eq!(daemon.call("OpenPR", json!({"KeepNews": true}))["news"], marked);
    assert_eq!(daemon.ask("GetPROutline")["news"], marked);
    assert_eq!(daemon.ask("OpenPR")["news"]["posts"], json!([]));
}

#[test]
fn a_stored_first_screen_has_the_news_and_ends_it() {
    let world = World::with_pull();
    world.github.edit(1, |pull| pull["additions"] = 5000.into());
    let mut daemon = serve(&world);
    daemon.ask("OpenPR");
    let comment = world.github.comment(1, "ann", "Done.");
    assert_eq!(news(&mut daemon), json!(["replied"]));
    daemon.ask("RefreshPR");
    assert!(daemon.hang_up());
    let mut daemon = world.serve();
    assert_eq!(daemon.ask("OpenPR")["news"]["posts"], json!([comment]));
    while daemon.ask("GetAllReviews")["items"][0]["news"] != json!([]) {
        daemon.note("ReviewsUpdated");
    }
}

#[test]
fn a_snooze_outlasts_a_restart_and_a_bot_and_ends_for_good_with_news() {
    let world = World::with_pull();
    let mut daemon = serve(&world);
    listed(&mut daemon, "section");
    daemon.ask("SnoozePR");
    world.github.comment(1, "ci[bot]", "Built.");
    let mut daemon = world.serve();
    assert_eq!(listed(&mut daemon, "section snoozed"), json!([["Snoozed", true]]));
    assert_eq!(
        daemon.ask("GetAllReviews")["sections"][4],
        json!({"title": "Snoozed", "count": 1, "folded": true})
    );
    world.github.comment(1, "ann", "Ping.");
    assert_eq!(listed(&mut daemon, "section"), json!([["Waiting On Me"]]));
    world.github.edit(1, |pull| pull["comments"] = json!([]));
    assert_eq!(listed(&mut daemon, "section"), json!([["Waiting On Me"]]));
}

#[test]
fn a_stack_stands_together_and_its_headers_name_the_layers_that_are_not_listed() {
    let world = World::with_pull();
    for path in ["b.py", "c.py", "d.py"] {
        world.github.open(&[(path, "x\n")]);
    }
    stack_on(&world, 3, 1);
    stack_on(&world, 4, 3);
    let mut daemon = serve(&world);
    let rows = json!([[1, null], [3, PR], [4, "acme/shop#3"], [2, null]]);
    assert_eq!(listed(&mut daemon, "number parent"), rows);
    assert_eq!(daemon.ask("GetAdjacentPR")["target"], "acme/shop#3");
    world.github.ask_review_of(3, &[]);
    assert_eq!(column(&daemon.ask("SyncPR")["metadata"]["stack"], "number"), json!([1, 3, 4]));

    stack_on(&world, 1, 4);
    world.github.ask_review_of(3, &["me"]);
    assert_eq!(listed(&mut daemon, "number").as_array().unwrap().len(), 4);
}

#[test]
fn nothing_is_stacked_on_the_trunk_or_on_a_forks_branch_of_the_same_name() {
    let world = World::with_pull();
    for path in ["b.py", "c.py"] {
        world.github.open(&[(path, "x\n")]);
    }
    world.github.edit(2, |pull| {
        pull["headRefName"] = "main".into();
        pull["baseRefName"] = "release".into();
    });
    world.github.edit(3, |pull| {
        pull["headRefName"] = "release".into();
        pull["isCrossRepository"] = true.into();
    });
    let mut daemon = serve(&world);
    assert_eq!(listed(&mut daemon, "parent"), json!([[null], [null], [null]]));
    assert_eq!(daemon.ask("SyncPR")["metadata"]["stack"], json!([]));
}

#[test]
fn a_pull_request_is_found_by_a_search_a_number_or_its_branch() {
    let world = World::with_pull();
    let mut daemon = world.serve();
    let found = daemon.call("SearchPRs", json!({"Query": "author:ann"}));
    assert_eq!(column(&found["items"], "target"), json!([PR]));
    assert_holds(found["content"].as_str().unwrap(), "[[crs:acme/shop#1][#1]]  ann");
    assert_eq!(daemon.ask("GetAllReviews")["count"], 0);

    let clone = &world.repo.dir;
    assert_eq!(daemon.call("OpenPR", json!({"Target": "#1", "Dir": clone}))["target"], PR);
    assert_holds(daemon.refusal("OpenPR", json!({"Target": "1"})), "is not in a clone");
    assert_eq!(daemon.ask("ListKnownPRs")["pulls"], json!([{"target": PR, "title": "Change 1"}]));
    assert_holds(
        daemon.refusal("FindBranchPR", json!({"Dir": clone})),
        "The branch main has no pull request",
    );
    world.repo.git(&["switch", "-q", "topic-1"]);
    assert_eq!(daemon.call("FindBranchPR", json!({"Dir": clone}))["target"], PR);

    let origin = world.repo.git(&["config", "remote.origin.url"]);
    let upstream = origin.trim().replace("acme/shop", "vendor/shop");
    world.repo.git(&["remote", "add", "upstream", &upstream]);
    world.repo.git(&["config", "branch.topic-1.remote", "origin"]);
    world.repo.git(&["config", "branch.topic-1.merge", "refs/pull/1/head"]);
    assert_eq!(daemon.call("FindBranchPR", json!({"Dir": clone}))["target"], PR);
}
