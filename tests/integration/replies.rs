//! What people have said about a finding, as the report and the next reviewers get it.

use crate::support::*;

struct Talk {
    world: World,
    panel: Panel,
    id: String,
}

impl Talk {
    fn about(review: &str, filed: Value) -> Self {
        let world = World::with_pull();
        let panel = Panel::on(&world, &format!("Level = 'light'\n{review}"));
        panel.files(&[filed]);
        let id = world.review(&[])["findings"][0]["fingerprint"].as_str().unwrap().into();
        Self { world, panel, id }
    }

    /// `ID` stands for the finding's fingerprint.
    fn say(&self, author: &str, body: &str) {
        self.world.github.comment(1, author, &body.replace("ID", &self.id));
    }

    fn status(&self) -> Value {
        self.world.review(&[])["findings"][0]["status"].clone()
    }

    fn delete_comments(&self) {
        self.world.github.edit(1, |pull| pull["comments"] = json!([]));
    }
}

fn prior(panel: &Panel, who: &str) -> Vec<Value> {
    let block = panel.shown(who, "earlier findings").unwrap();
    block.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| line.into())).collect()
}

#[test]
fn on_every_path_each_reviewer_and_the_report_get_the_same_statuses() {
    let scopes = "[[Scopes]]\nName = 'tax'\nPaths = ['tax.py']\n[[Scopes]]\nName = 'cart'\nPaths = ['cart.py']\n";
    let statuses = json!(["dismissed", "answered", "open", "open"]);
    for (rules, is_daemon) in [("", true), ("", false), (scopes, true), (scopes, false)] {
        let world = World::new();
        world.repo.commit(&[(".crs.toml", rules)]);
        let push = |mark| {
            [
                ("cart.py", lines("cart", &[(1, mark), AVERAGE, DISCOUNT])),
                ("tax.py", lines("tax", &[(5, "rate = regional(zone)"), (40, mark)])),
            ]
        };
        world.github.open(&push("first").each_ref().map(|(path, text)| (*path, &**text)));
        let panel = Panel::on(&world, "Dismiss = 'maintainers'");
        panel.votes("unsure");
        let slow = json!({"category": "performance", "title": "Slow", "body": "Cache it."});
        panel.files(&[finding(json!({})), coupon(json!({})), regional(json!({})), regional(slow)]);
        let mut daemon = is_daemon.then(|| world.serve());
        let mut review = |is_forced: bool| {
            let report = match &mut daemon {
                Some(daemon) => {
                    daemon.ask("SyncPR");
                    let asked =
                        daemon.call("RunAIFeature", json!({"Feature": REVIEW, "Force": is_forced}));
                    let is_started = asked["outcome"] == "started";
                    let output =
                        if is_started { daemon.finished(REVIEW) } else { asked["output"].clone() };
                    output["report"].clone()
                }
                None => world.review(if is_forced { &["--force"] } else { &[] }),
            };
            let findings = report["findings"].as_array().unwrap().iter();
            findings.filter(|finding| finding["duplicate_of"].is_null()).cloned().collect::<Value>()
        };
        let found = review(false);
        assert_eq!(panel.shown("reviewer", "earlier findings"), None);
        for (at, said) in
            [(0, "/dismiss "), (1, "It cannot happen: id:"), (2, "No: id:"), (2, "/undismiss ")]
        {
            world.github.comment(
                1,
                "boss",
                &format!("{said}{}", found[at]["fingerprint"].as_str().unwrap()),
            );
        }
        panel.take_roles();
        assert_eq!(
            (column(&review(false), "status"), panel.take_roles()),
            (statuses.clone(), vec![])
        );

        world.github.push(1, &push("second").each_ref().map(|(path, text)| (*path, &**text)));
        for is_forced in [false, true] {
            assert_eq!(column(&review(is_forced), "status"), statuses);
            assert_eq!(column(&prior(&panel, "reviewer").into(), "status"), statuses);
            let block = panel.shown("reviewer", "earlier findings").unwrap();
            assert!(panel.prompts("reviewer").iter().all(|prompt| prompt.contains(&block)));
            assert_eq!(panel.prompts("reviewer:cross-cutting").is_empty(), rules.is_empty());
            assert_eq!(panel.shown("lead", "earlier findings"), None);
            panel.take_roles();
        }
    }
}

#[test]
fn forty_earlier_findings_are_listed_one_a_line_and_the_settled_ones_first() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "Level = 'light'");
    let one = |n| {
        finding(json!({"evidence": "", "title": format!("Defect {n}\n{}", "long ".repeat(90))}))
    };
    panel.files(&(0..43).map(one).collect::<Vec<_>>());
    let last = world.review(&[])["findings"][42].clone();
    world.serve().decide(&last, "dismiss");
    world.review(&["--force"]);
    let entries = prior(&panel, "reviewer");
    assert_eq!(
        (&entries[0]["status"], &entries[40..]),
        (&json!("dismissed"), &[json!("3 more are left out.")][..])
    );
    assert!(entries[0]["title"].as_str().unwrap().chars().count() <= 200);
}

#[test]
fn only_a_maintainers_own_words_that_cite_a_finding_set_it_aside() {
    let talk = Talk::about("Dismiss = 'maintainers'", finding(json!({})));
    for (author, body, status) in [
        ("eve", "Wrong: id:ID", "open"),
        ("ann", "Wrong: id:ID", "open"),
        ("boss", "Wrong.", "open"),
        ("boss", "Good catch, will fix id:ID", "open"),
        ("boss", "id:ID is a blocker. Do not merge.", "open"),
        ("boss", "Can id:ID really happen?", "open"),
        ("boss", "> id:ID\n\nWhat is this?", "open"),
        ("boss", "```\nid:ID\n```", "open"),
        ("boss", "Wrong: id:ID", "answered"),
        ("eve", "/dismiss ID", "open"),
        ("ann", "/dismiss ID", "open"),
        ("boss", "> /dismiss ID", "open"),
        ("boss", "```\n/dismiss ID\n```", "open"),
        ("boss", "/dismiss ID It cannot be empty.", "dismissed"),
    ] {
        talk.delete_comments();
        talk.say(author, body);
        assert_eq!(talk.status(), status, "{author}: {body}");
    }
}

#[test]
fn no_reply_clears_by_default_nor_what_is_protected_and_an_order_does() {
    let lenient = "Dismiss = 'adjudicated'\nProtectedCategories = ['tests']";
    for (review, changes) in [
        ("", json!({})),
        (lenient, json!({"priority": "P0"})),
        (lenient, json!({"category": "security"})),
        (lenient, json!({"category": "secrets"})),
        (lenient, json!({"category": "tests"})),
    ] {
        let talk = Talk::about(review, finding(changes));
        ["boss", "ann"].iter().for_each(|author| talk.say(author, "Wrong: id:ID"));
        assert_eq!((talk.status(), talk.panel.prompts("judge").len()), (json!("open"), 0));
        talk.say("boss", "/dismiss ID");
        assert_eq!(talk.status(), "dismissed");
    }
}

#[test]
fn a_pin_outlives_its_comment_and_only_a_later_dismissal_lifts_it() {
    let talk = Talk::about("Dismiss = 'maintainers'", finding(json!({})));
    for (body, status) in [
        ("/dismiss ID", "dismissed"),
        ("/undismiss ID", "open"),
        ("Wrong: id:ID", "open"),
        ("/dismiss ID", "dismissed"),
        ("Anyway.", "dismissed"),
    ] {
        talk.delete_comments();
        talk.say("boss", body);
        assert_eq!(talk.status(), status, "{body}");
    }
}

#[test]
fn a_model_rules_once_on_the_authors_rebuttal_and_only_for_that_head() {
    let talk = Talk::about("Dismiss = 'adjudicated'", finding(json!({})));
    let rules = |accepted| {
        talk.panel.says(
            "judge",
            json!({"rulings": [{"id": 1, "accepted": accepted, "reason": "I read it."}]}),
        )
    };
    talk.say("eve", "It is never empty: id:ID");
    talk.panel.take_roles();
    assert_eq!((talk.status(), talk.panel.take_roles()), (json!("open"), vec![]));
    talk.say("ann", "It is never empty: id:ID");
    talk.panel.fails("judge");
    assert_eq!(talk.status(), "open");
    rules(true);
    assert_eq!([talk.status(), talk.status()], ["answered", "answered"]);
    assert_holds(talk.panel.shown("judge", "file").unwrap(), AVERAGE.1);
    assert_eq!(talk.panel.take_roles(), ["judge", "judge"]);

    talk.world.github.push(1, &[("caller.py", "average([])\n")]);
    assert_eq!(talk.world.serve().report()["findings"][0]["status"], "open");
    rules(false);
    assert_eq!([talk.status(), talk.status()], ["open", "open"]);
    assert_eq!(
        (&prior(&talk.panel, "reviewer")[0]["status"], talk.panel.prompts("judge").len()),
        (&json!("open"), 1)
    );
}
