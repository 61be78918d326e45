//! `crs ci`: jobs that share nothing but their comment.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use crate::support::*;

struct Jobs {
    world: World,
    panel: Panel,
    count: AtomicUsize,
}

impl Jobs {
    fn on(world: World, findings: &[Value]) -> Self {
        let panel = Panel::on(&world, "");
        panel.files(findings);
        let event = json!({"issue": {"number": 1, "pull_request": {}}, "repository": {"full_name": "acme/shop"}});
        std::fs::write(world.path("event.json"), event.to_string()).unwrap();
        Self { world, panel, count: AtomicUsize::new(0) }
    }

    fn run(&self, flags: &[&str]) -> Ran {
        self.command(flags).output().unwrap().into()
    }

    /// In an empty home.
    fn command(&self, flags: &[&str]) -> Command {
        let mut job = self.world.command(&[&["ci", "--fail-on", "hold"], flags].concat());
        job.env(
            "CRS_HOME",
            self.world.path(&format!("job-{}", self.count.fetch_add(1, Ordering::SeqCst))),
        );
        job.env("GITHUB_EVENT_NAME", "issue_comment")
            .env("GITHUB_EVENT_PATH", self.world.path("event.json"));
        job.env("GITHUB_STEP_SUMMARY", self.world.path("summary.md"));
        job
    }

    fn comments(&self) -> Vec<String> {
        self.world.github.mine().1.into_iter().filter(|body| body.starts_with("## crs")).collect()
    }

    fn id(&self) -> String {
        self.comments()[0].split("id:").nth(1).unwrap()[..16].into()
    }

    fn rewrite(&self, change: impl Fn(&str) -> String) {
        self.world.github.edit(1, |pull| {
            let ours = pull["comments"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .find(|comment| comment["viewerDidAuthor"] == true)
                .unwrap();
            ours["body"] = change(ours["body"].as_str().unwrap()).into();
        });
    }
}

#[test]
fn a_dismissal_travels_from_job_to_job_and_costs_no_call() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({}))]);
    assert_eq!(jobs.run(&[]).code, 3);
    let (id, github) = (jobs.id(), &jobs.world.github);
    jobs.panel.take_roles();
    for (author, order) in
        [("ann", "/dismiss ID"), ("boss", "> /dismiss ID"), ("boss", "```\n/dismiss ID\n```")]
    {
        github.comment(1, author, &order.replace("ID", &id));
    }
    let ran = jobs.run(&[]);
    assert_eq!(ran.code, 3);
    assert_holds(ran.stderr, "An order from ann is ignored");
    github.comment(1, "boss", &format!("/dismiss {id} It is never empty."));
    assert_eq!((jobs.run(&[]).code, jobs.panel.take_roles().len()), (0, 0));

    github.edit(1, |pull| pull["comments"].as_array_mut().unwrap().truncate(1));
    github.push(1, &[("cart.py", &lines("cart", &[(1, "import math"), AVERAGE, DISCOUNT]))]);
    assert_eq!((jobs.run(&[]).code, jobs.comments().len()), (0, 1));
    assert_holds(jobs.panel.shown("reviewer:qa", "earlier findings").unwrap(), "dismissed");
}

#[test]
fn a_dismissal_during_a_job_does_not_cover_what_that_job_grades_graver() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({"priority": "P2"}))]);
    assert_eq!(jobs.run(&[]).code, 0);
    let id = jobs.id();
    let order = format!("/dismiss {id}");
    let meeting = Arc::new(Barrier::new(2));
    let reviewer = Arc::clone(&meeting);
    jobs.panel.does("reviewer:engineer", move |call| {
        reviewer.wait();
        reviewer.wait();
        call.answer(filing(&[finding(json!({"priority": "P1"}))]));
    });
    let github = &jobs.world.github;
    github.push(1, &[("cart.py", &lines("cart", &[(1, "import math"), AVERAGE, DISCOUNT]))]);
    let mut job = jobs.command(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    meeting.wait();
    github.comment(1, "boss", &order);
    meeting.wait();
    assert_eq!(job.wait().unwrap().code(), Some(3));
    assert_eq!(jobs.run(&[]).code, 3);
    assert_eq!(jobs.id(), id);
    github.comment(1, "boss", &order);
    assert_eq!(jobs.run(&[]).code, 0);
}

#[test]
fn in_another_home_a_dismissal_covers_only_what_github_shows_under_its_id() {
    let nit = json!({"priority": "P3", "title": "Call it mean", "body": "The name is vague."});
    for (filed_later, is_comment_deleted, expected) in [
        (nit.clone(), false, "dismissed"),
        (json!({"priority": "P0"}), false, "consensus-ready"),
        (json!({"priority": "P0"}), true, "consensus-ready"),
    ] {
        let jobs = Jobs::on(World::with_pull(), &[finding(nit.clone())]);
        jobs.run(&[]);
        jobs.world.github.comment(1, "boss", &format!("/dismiss {}", jobs.id()));
        if is_comment_deleted {
            jobs.world
                .github
                .edit(1, |pull| drop(pull["comments"].as_array_mut().unwrap().remove(0)));
        }
        jobs.panel.files(&[finding(filed_later)]);
        assert_eq!(jobs.world.serve().review()["findings"][0]["status"], expected);
    }
}

#[test]
fn a_block_that_is_not_ours_or_not_whole_clears_nothing() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({}))]);
    jobs.run(&[]);
    jobs.world.github.comment(1, "boss", &format!("/dismiss {}", jobs.id()));
    jobs.run(&[]);
    let cleared = jobs.comments().remove(0);
    let block = cleared.lines().last().unwrap().to_owned();
    jobs.world.github.edit(1, |pull| pull["comments"] = json!([]));
    jobs.world.github.comment(1, "ann", &cleared);
    jobs.panel.files(&[finding(json!({"body": block, "fix": {"replacement": block}}))]);
    assert_eq!([jobs.run(&[]).code, jobs.run(&[]).code], [3, 3]);
    let damages: [fn(&str) -> String; 2] =
        [|body| body[..body.len() - 40].into(), |body| body.replace("crs-state 1", "crs-state 2")];
    for damage in damages {
        jobs.rewrite(|_| damage(&cleared));
        let ran = jobs.run(&[]);
        assert_eq!((ran.code, jobs.comments().len()), (3, 1));
        assert_holds(ran.stderr, "without the state");
    }
}

#[test]
fn two_jobs_at_once_leave_one_comment() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({}))]);
    // Neither post lands until both jobs have seen that there is no comment.
    let both = std::sync::Barrier::new(2);
    jobs.world.github.intercept(move |request, _| {
        request.holds("mutation AddComment").then(|| both.wait());
        None
    });
    let start = |home: &str| {
        let mut job = jobs.world.command(&["ci"]);
        job.env("CRS_HOME", jobs.world.path(home))
            .env("GITHUB_EVENT_NAME", "issue_comment")
            .env("GITHUB_EVENT_PATH", jobs.world.path("event.json"));
        job.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let ends = [start("one"), start("two")].map(|mut job| job.wait().unwrap().success());
    assert_eq!((ends, jobs.comments().len()), ([true; 2], 1));
}

#[test]
fn a_token_that_cannot_write_gets_the_job_summary() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({}))]);
    let refusal = json!({"data": {"done": null}, "errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]});
    jobs.world.github.fail("mutation", usize::MAX, Reply::new(200, refusal));
    assert_eq!(jobs.run(&["--publish"]).code, 3);
    assert_holds(
        std::fs::read_to_string(jobs.world.path("summary.md")).unwrap(),
        "An empty cart divides by zero",
    );
}

#[test]
fn each_scope_has_a_comment_and_the_worst_verdict_wins() {
    let world = World::new();
    world.repo.commit(&[(".crs.toml", "[[Scopes]]\nName = 'tax'\nPaths = ['tax.py']")]);
    world.github.open(&[
        ("cart.py", &lines("cart", &[AVERAGE])),
        ("tax.py", &lines("tax", &[(5, "rate = regional(zone)")])),
    ]);
    let jobs = Jobs::on(world, &[regional(json!({}))]);
    assert_eq!([jobs.run(&[]).code, jobs.run(&[]).code], [3, 3]);
    let headings: Vec<String> =
        jobs.comments().iter().map(|body| body.lines().next().unwrap().into()).collect();
    assert_eq!(
        headings,
        ["## crs deep review of `tax`: Hold", "## crs deep review of the other files: Ship"]
    );
}

#[test]
fn what_a_stacked_pull_request_supplies_stops_counting() {
    for (category, defined, code) in
        [("correctness", "lookup", 0), ("correctness", "other", 3), ("security", "lookup", 3)]
    {
        let jobs = Jobs::on(
            World::with_pull(),
            &[coupon(json!({"title": "`lookup` is not defined", "category": category}))],
        );
        let above =
            jobs.world.github.open(&[("coupons.py", &format!("def {defined}(code):\n    pass\n"))]);
        jobs.world.github.edit(above, |pull| pull["baseRefName"] = "topic-1".into());
        assert_eq!(jobs.run(&[]).code, code, "{category} {defined}");
        assert_holds(&jobs.comments()[0], "is not defined");
    }
}

#[test]
fn a_fake_a_comment_or_another_language_supplies_nothing() {
    for file in [
        ("test_coupons.py", "def lookup(code):\n    pass\n"),
        ("coupons.py", "# Later: def lookup(code)\n"),
        ("coupons.js", "function lookup(code) {}\n"),
    ] {
        let jobs =
            Jobs::on(World::with_pull(), &[coupon(json!({"title": "`lookup` is not defined"}))]);
        let above = jobs.world.github.open(&[file]);
        jobs.world.github.edit(above, |pull| pull["baseRefName"] = "topic-1".into());
        assert_eq!(jobs.run(&[]).code, 3, "{file:?}");
    }
}

#[test]
fn a_secret_that_the_state_masks_is_not_taken_for_fixed() {
    let secret = (10, "password = \"correct-horse\"");
    let world = World::with_pull();
    world.github.push(1, &[("cart.py", &lines("cart", &[secret]))]);
    let said = json!({"priority": "P0", "category": "secrets", "evidence": secret.1});
    let jobs = Jobs::on(world, &[finding(said)]);
    jobs.run(&[]);
    jobs.panel.files(&[]);
    for (line, code) in [(secret, 3), ((10, "password = vault.read()"), 0)] {
        jobs.world.github.push(1, &[("cart.py", &lines("cart", &[line, DISCOUNT]))]);
        assert_eq!(jobs.run(&[]).code, code);
    }
}

#[test]
fn a_push_with_nothing_new_is_not_published_again() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({"priority": "P0"}))]);
    jobs.run(&["--publish"]);
    jobs.world.github.push(1, &[("notes.py", "x = 1\n")]);
    assert_eq!(jobs.run(&["--publish"]).code, 3);
    assert_eq!(jobs.world.github.mine().0, ["CHANGES_REQUESTED"]);
}

#[test]
fn write_access_makes_a_maintainer_whatever_a_comment_says_of_its_author() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({}))]);
    jobs.run(&[]);
    let github = &jobs.world.github;
    // A member who may only read, and one whose membership the job's token cannot see.
    for (author, association, code) in [("eve", "MEMBER", 3), ("boss", "CONTRIBUTOR", 0)] {
        github.comment(1, author, &format!("/dismiss {} It is never empty.", jobs.id()));
        github.edit(1, |pull| {
            let order = pull["comments"].as_array_mut().unwrap().last_mut().unwrap();
            order["authorAssociation"] = association.into();
        });
        assert_eq!(jobs.run(&[]).code, code, "{author}");
    }
}

#[test]
fn no_job_gives_a_verdict_again_that_someone_has_dismissed() {
    for findings in [vec![], vec![finding(json!({"priority": "P0"}))]] {
        let jobs = Jobs::on(World::with_pull(), &findings);
        jobs.run(&["--publish", "--approve"]);
        jobs.world.github.edit(1, |pull| pull["reviews"][0]["state"] = "DISMISSED".into());
        jobs.run(&["--publish", "--approve"]);
        assert_eq!(jobs.world.github.mine().0, ["DISMISSED"]);
        jobs.world.github.push(1, &[("notes.py", "x = 1\n")]);
        jobs.run(&["--publish"]);
        assert_eq!(jobs.world.github.mine().0, ["DISMISSED"]);
    }
}

#[test]
fn a_job_discards_the_pending_review_that_an_earlier_one_left() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({"priority": "P0"}))]);
    jobs.world.github.fail("submitPullRequestReview", usize::MAX, Reply::new(502, ""));
    assert_eq!(jobs.run(&["--publish"]).code, 1);
    jobs.world.github.intercept(|_, _| None);
    assert_eq!(jobs.run(&["--publish"]).code, 3);
    assert_eq!(jobs.world.github.mine().0, ["CHANGES_REQUESTED"]);
}

#[test]
fn a_job_keeps_a_pending_review_in_which_a_person_has_reworded_a_comment() {
    let jobs = Jobs::on(World::with_pull(), &[finding(json!({"priority": "P0"}))]);
    let github = &jobs.world.github;
    github.fail("submitPullRequestReview", usize::MAX, Reply::new(502, ""));
    jobs.run(&["--publish"]);
    github.intercept(|_, _| None);
    let comment = github.edit(1, |pull| pull["reviewThreads"][0]["comments"][0].clone());
    let body = format!("My own words.\n{}", comment["body"].as_str().unwrap());
    assert!(
        github.in_the_browser("EditThreadComment", json!({"comment": comment["id"], "body": body}))
    );
    jobs.run(&["--publish"]);
    assert_holds(github.edit(1, |pull| pull.to_string()), "My own words.");
}

#[test]
fn without_its_state_a_job_dismisses_a_p0_only_under_the_title_that_was_shown() {
    for (title, code) in [("Count is zero in dev", 0), ("Count is zero in prod", 3)] {
        let titled = |title: &str| [finding(json!({"priority": "P0", "title": title}))];
        let jobs = Jobs::on(World::with_pull(), &titled("Count is zero in dev"));
        jobs.run(&[]);
        jobs.world.github.comment(1, "boss", &format!("/dismiss {}", jobs.id()));
        jobs.rewrite(|body| body.replace("crs-state 1 ", "crs-state 0 "));
        jobs.panel.files(&titled(title));
        assert_eq!(jobs.run(&[]).code, code, "{title}");
    }
}
