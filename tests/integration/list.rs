//! Workflows, syncing and the org list.

use crate::support::*;

/// `Section: number` for each row after a sync that must succeed.
fn synced(daemon: &mut Daemon) -> Vec<String> {
    assert_eq!(daemon.ask("SyncReviews")["errors"], json!([]));
    let list = daemon.ask("GetAllReviews");
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| format!("{}: {}", item["section"].as_str().unwrap(), item["number"]))
        .collect()
}

fn with_pulls(count: usize) -> World {
    let world = World::new();
    (0..count).for_each(|n| assert_eq!(world.github.open(&[("a.py", &format!("{n}\n"))]), n + 1));
    world.configure("");
    world
}

#[test]
fn the_default_list_has_what_is_asked_of_me_and_my_teams() {
    let world = with_pulls(3);
    world.github.ask_review_of(2, &["acme/core"]);
    world.github.ask_review_of(3, &["eve", "acme/other"]);
    let mut daemon = world.serve();
    assert_eq!(synced(&mut daemon), ["Waiting On Me: 1", "Review Requested: 2"]);
    assert_eq!(column(&daemon.ask("GetAllReviews")["items"], "asked"), json!(["me", "team"]));
}

#[test]
fn what_i_reviewed_comes_back_on_a_push_or_an_answer() {
    let world = with_pulls(4);
    for number in 1..=4 {
        world.github.ask_review_of(number, &[]);
        world.github.review(number, "me", "CHANGES_REQUESTED", "No.");
    }
    let mut daemon = world.serve();
    let mut waiting_on_me = || {
        let (mine, theirs): (Vec<String>, Vec<String>) =
            synced(&mut daemon).into_iter().partition(|row| row.starts_with("Waiting On Me"));
        assert!(theirs.iter().all(|row| row.starts_with("Waiting On Author")));
        assert_eq!(mine.len() + theirs.len(), 4);
        mine
    };
    assert!(waiting_on_me().is_empty());
    world.github.push(1, &[("b.py", "fixed\n")]);
    world.github.comment(2, "ann", "Why not?");
    world.github.comment(3, "ci[bot]", "Green.");
    world.github.review(4, "eve", "APPROVED", "");
    assert_eq!(waiting_on_me(), ["Waiting On Me: 2", "Waiting On Me: 1"]);
    world.github.comment(2, "me", "Because.");
    assert_eq!(waiting_on_me(), ["Waiting On Me: 1"]);
}

#[test]
fn each_filter_picks_its_pull_requests() {
    let world = with_pulls(4);
    world.github.edit(1, |pull| {
        (pull["isDraft"], pull["ci"], pull["updatedAt"]) =
            (true.into(), "FAILURE".into(), "2020-01-01T00:00:00Z".into())
    });
    world.github.edit(2, |pull| {
        (pull["author"]["login"], pull["labels"]["nodes"]) = ("me".into(), json!([{"name": "Bug"}]))
    });
    world.github.edit(3, |pull| pull["author"] = json!({"__typename": "Bot", "login": "renovate"}));
    [(2, "eve"), (3, "acme/core"), (4, "eve")]
        .iter()
        .for_each(|(number, who)| world.github.ask_review_of(*number, &[who]));
    world.github.review(4, "me", "COMMENTED", "Hm.");
    let cases = [
        (
            "Filters = ['FilterIsDraft', 'FilterCIFailing', 'FilterStale', 'FilterMyReviewRequested']",
            "1",
        ),
        (
            "Filters = ['FilterNotDraft', 'FilterCIPassing', 'FilterNotStale', 'FilterNotMyPRs']",
            "34",
        ),
        ("Filters = ['FilterMyPRs', 'FilterByLabel:bug']", "2"),
        ("Filters = 'FilterByAuthor:renovate[bot]'", "3"),
        ("Filters = 'FilterExcludeAuthor:ANN'", "23"),
        ("Filters = 'FilterWaitingOnMe'", "1"),
        ("Filters = 'FilterWaitingOnAuthor'", "4"),
        ("Teams = ['core']", "3"),
    ];
    let entry = |(index, (keys, _)): (usize, &(&str, &str))| {
        format!(
            "[[Workflows]]\nWorkflowType = 'SyncReviewRequestsWorkflow'\nName = 's{index}'\n{keys}\n"
        )
    };
    world.configure(&format!(
        "Repos = ['acme/shop']\n{}",
        cases.iter().enumerate().map(entry).collect::<String>()
    ));
    let mut rows = synced(&mut world.serve());
    rows.sort();
    let expected = cases.iter().enumerate().flat_map(|(index, (_, numbers))| {
        numbers.chars().map(move |number| format!("s{index}: {number}"))
    });
    assert_eq!(rows, expected.collect::<Vec<_>>());
}

#[test]
fn sections_have_their_rank_and_their_order() {
    let world = with_pulls(3);
    world.github.edit(3, |pull| pull["author"]["login"] = "me".into());
    (1..=2).for_each(|number| world.github.edit(number, |pull| pull["isDraft"] = true.into()));
    world.configure(
        "SectionPriority = { Drafts = 1, Mine = 2 }\nSectionSorting = { Drafts = 'oldest_first' }\nWorkflows = [
           { WorkflowType = 'ListMyPRsWorkflow', SectionTitle = 'Mine' },
           { WorkflowType = 'SearchWorkflow', SectionTitle = 'Drafts', Query = 'draft:true' }]",
    );
    assert_eq!(synced(&mut world.serve()), ["Drafts: 1", "Drafts: 2", "Mine: 3"]);
}

#[test]
fn a_failed_sync_keeps_the_list_and_says_why() {
    let world = with_pulls(1);
    let mut daemon = world.serve();
    synced(&mut daemon);
    let hidden = json!({"data": {"viewer": {"login": "me"}, "search": {"nodes": []}}});
    let broken = |field: &str| {
        let error =
            json!({"type": "FORBIDDEN", "path": ["search", "nodes", 0, field], "message": "No."});
        Reply::new(200, json!({"data": {"search": {"nodes": [null]}}, "errors": [error]}))
    };
    for (reply, why) in [
        (Reply::lost(), "Cannot reach"),
        (broken("repository"), "GitHub refused"),
        (broken("reviewRequests"), "GitHub refused"),
        (Reply::new(200, hidden).with("x-github-sso", "partial-results"), "single sign-on"),
    ] {
        world.github.fail("", usize::MAX, reply);
        assert_eq!(daemon.ask("SyncReviews")["okay"], false);
        let list = daemon.ask("GetAllReviews");
        assert_eq!((&list["count"], list["errors"].as_array().unwrap().len()), (&json!(1), 1));
        assert_holds(&list["errors"], why);
    }
}

#[test]
fn an_unknown_repository_is_named_and_stops_no_other() {
    let world = with_pulls(1);
    world.configure("[[Workflows]]\nWorkflowType = 'SyncReviewRequestsWorkflow'\nRepos = ['acme/nope', 'acme/shop']");
    let mut daemon = world.serve();
    assert_holds(&daemon.ask("SyncReviews")["errors"], "no repository acme/nope");
    assert_eq!(daemon.ask("GetAllReviews")["count"], 1);
}

#[test]
fn an_unchanged_list_costs_five_requests_and_no_write_but_the_time() {
    let world = with_pulls(1);
    (1..50).for_each(|_| world.github.open_like(1));
    assert_eq!(world.cli(&["list"]).code, 0);
    world.github.take_requests();
    let database = world.database();
    for table in ["list_rows", "pulls", "events"] {
        let trap = format!(
            "CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT raise(FAIL, 'written'); END"
        );
        database.execute_batch(&trap).unwrap();
    }
    let ran = world.cli(&["list"]);
    assert_eq!((ran.code, ran.stderr.as_str(), world.github.take_requests().len()), (0, "", 5));
}

#[test]
fn what_is_listed_is_fetched_ahead_and_opens_with_no_network() {
    let world = with_pulls(1);
    let (asked, for_the_diff) = std::sync::mpsc::channel();
    world.github.intercept(move |request, _| {
        request.url.contains("/compare/").then(|| asked.send(()));
        None
    });
    let mut daemon = world.serve();
    for_the_diff.recv_timeout(PATIENCE).unwrap();
    world.github.go_offline();
    assert_eq!(daemon.ask("OpenPR")["file_count"], 1);
}

#[test]
fn a_row_is_org_and_its_title_is_text() {
    let world = with_pulls(1);
    world.github.edit(1, |pull| {
        (pull["title"], pull["isDraft"], pull["mergeable"]) =
            ("[#A] x\n* y :hard:".into(), true.into(), "CONFLICTING".into());
    });
    world.github.review(1, "bob", "APPROVED", "");
    let mut daemon = world.serve();
    synced(&mut daemon);
    let content = daemon.ask("GetAllReviews")["content"].as_str().unwrap().replace('\u{200b}', "|");
    let row = "** TODO [|#A] x * y |:hard:|  :shop:draft:conflict:\n   [[crs:acme/shop#1][#1]]  ann  +0 −0  CI ✓  9h  new · asked you · 1 approval\n";
    assert_eq!(
        content.replace("10h", "9h"),
        format!(
            "* Waiting On Me\n{row}* Review Requested\n* My Pull Requests\n* Waiting On Author\n"
        )
    );
}

#[test]
fn a_row_stays_while_the_field_that_it_is_filtered_by_fails() {
    let world = with_pulls(1);
    let mut daemon = world.serve();
    synced(&mut daemon);
    let found = world
        .github
        .edit(1, |pull| json!({"number": 1, "url": pull["url"], "repository": pull["repository"]}));
    let error = json!({"type": "FORBIDDEN", "path": ["search", "nodes", 0, "reviewRequests"]});
    let reply = json!({"data": {"search": {"nodes": [found]}}, "errors": [error]});
    world.github.fail("", usize::MAX, Reply::new(200, reply));
    assert_eq!(daemon.ask("SyncReviews")["okay"], false);
    assert_eq!(daemon.ask("GetAllReviews")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_merged_pull_request_leaves_a_list_that_is_never_whole() {
    let world = with_pulls(1);
    let mut daemon = world.serve();
    synced(&mut daemon);
    world.github.intercept(|_, answer| Some(answer().with("x-github-sso", "partial-results")));
    world.github.edit(1, |pull| pull["state"] = "MERGED".into());
    daemon.ask("SyncReviews");
    while daemon.ask("GetAllReviews")["count"] != 0 {
        daemon.note("ReviewsUpdated");
    }
}

#[test]
fn an_answer_behind_many_comments_of_bots_still_waits_on_me() {
    let world = with_pulls(1);
    world.github.ask_review_of(1, &[]);
    world.github.review(1, "me", "CHANGES_REQUESTED", "No.");
    world.github.comment(1, "ann", "Please look again.");
    (0..20).for_each(|_| drop(world.github.comment(1, "ci[bot]", "Green.")));
    assert_eq!(synced(&mut world.serve()), ["Waiting On Me: 1"]);
}

#[test]
fn a_tick_is_stale_once_a_thread_is_reopened() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "Why?");
    world.github.resolve(1, 0, "bob");
    world.configure(&world.entry(ADDRESSED, ""));
    let mut daemon = world.serve();
    let badge = |daemon: &mut Daemon| {
        fields(&daemon.ask("GetAllReviews"), "items/0/reports/0/brief items/0/reports/0/stale")
    };
    daemon.ask("FetchQueue");
    daemon.run(ADDRESSED);
    assert_eq!(badge(&mut daemon), json!(["✓", false]));
    // GitHub does not count this as an update of the pull request.
    world.github.edit(1, |pull| pull["reviewThreads"][0]["isResolved"] = false.into());
    daemon.ask("SyncReviews");
    while badge(&mut daemon) != json!(["✓", true]) {
        daemon.note("ReviewsUpdated");
    }
}

#[test]
fn a_search_that_overloads_github_is_asked_in_smaller_pages_from_then_on() {
    let world = with_pulls(1);
    (0..19).for_each(|_| world.github.open_like(1));
    let is_heavy = |request: &Request| {
        request.holds("ReviewList") && request.json()["variables"]["page"].as_u64() > Some(10)
    };
    world.github.intercept(move |request, _| is_heavy(request).then(|| Reply::new(502, "<html>")));
    let mut daemon = world.serve();
    assert_eq!(synced(&mut daemon).len(), 20);
    world.github.take_requests();
    synced(&mut daemon);
    assert!(!world.github.take_requests().iter().any(is_heavy));
}

#[test]
fn a_query_with_or_keeps_to_its_repositories() {
    let world = with_pulls(2);
    world.github.edit(2, |pull| pull["author"]["login"] = "eve".into());
    world.configure("[[Workflows]]\nWorkflowType = 'SearchWorkflow'\nSectionTitle = 'Either'\nQuery = 'draft:true OR author:ann'\nRepos = ['acme/shop']");
    assert_eq!(synced(&mut world.serve()), ["Either: 1"]);
    let bracketed = "(draft:true OR author:ann) repo:acme/shop";
    assert!(world.github.take_requests().iter().any(|request| request.holds(bracketed)));
}

#[test]
fn a_row_shows_the_checks_that_a_refresh_has_found_before_the_next_sync() {
    let world = World::with_pull();
    world.configure("");
    let mut daemon = world.open();
    daemon.ask("SyncReviews");
    assert_holds(&daemon.ask("GetAllReviews")["content"], "CI ✓");
    world.github.edit(1, |pull| pull["ci"] = "FAILURE".into());
    daemon.ask("SyncPR");
    assert_holds(&daemon.ask("GetAllReviews")["content"], "CI ✗");
}
