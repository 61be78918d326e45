//! A deep review after a push: what is read again, what is carried, and what is never said twice.

use crate::support::*;

const GUARDED: (usize, &str) = (10, "average = total / max(count, 1)");

fn reviewed(findings: &[Value]) -> (World, Panel, Daemon, Value) {
    let (world, panel, daemon, report) = after_a_review("", findings);
    panel.files(&[]);
    (world, panel, daemon, report["findings"].clone())
}

fn push_cart(world: &World, changes: &[(usize, &str)]) {
    world.github.push(1, &[("cart.py", &lines("cart", changes))]);
}

/// A push that touches nothing that was there before.
fn push_elsewhere(world: &World) {
    world.github.push(1, &[("note.py", &format!("after = '{}'\n", world.github.head(1)))]);
}

fn was_full(panel: &Panel) -> bool {
    panel.shown("reviewer:engineer", "diff").unwrap().contains("regional(zone)")
}

fn reworded(changes: Value) -> Value {
    let mut said = finding(changes);
    said["category"] = "stability".into();
    said["title"] = "Dividing by a count of zero fails for an empty cart".into();
    said
}

fn comments(world: &World) -> usize {
    world.github.mine().1.len()
}

#[test]
fn five_rounds_read_only_what_changed_and_the_sixth_reads_it_all() {
    let (world, panel, mut daemon, _) = reviewed(&[finding(json!({}))]);
    for expected in [false, false, false, false, false, true, false] {
        push_elsewhere(&world);
        let report = daemon.review();
        assert_eq!(was_full(&panel), expected);
        assert_eq!(
            fields(&report, "verdict findings/0/round findings/0/status findings/0/line"),
            json!(["hold", "still-open", "consensus-ready", 10])
        );
    }
}

#[test]
fn it_is_full_after_an_incomplete_review_a_lost_head_other_terms_or_when_forced() {
    let (world, panel, _, _) = reviewed(&[]);
    let is_full = |flags: &[&str]| {
        push_elsewhere(&world);
        world.review(flags);
        was_full(&panel)
    };
    panel.fails("reviewer:qa");
    assert!(!is_full(&[]));
    panel.says("reviewer:qa", filing(&[]));
    assert_eq!([is_full(&[]), is_full(&[]), is_full(&["--force"])], [true, false, true]);
    world.github.rebase(
        1,
        &[("up.py", "x\n")],
        &[("tax.py", &lines("tax", &[(5, "rate = regional(zone)")]))],
    );
    assert_eq!([is_full(&[]), is_full(&[]), is_full(&["--level", "light"])], [true, false, true]);
}

#[test]
fn in_an_increment_security_reads_only_the_surfaces_that_changed() {
    let world = World::with_pull();
    world.github.push(1, &[("session.py", "old_surface()\n")]);
    let panel = Panel::on(&world, "Level = 'thorough'");
    world.review(&[]);
    world.github.push(1, &[("auth.py", "new_surface()\n"), ("plain.py", "harmless()\n")]);
    world.review(&[]);
    let diff = panel.shown("reviewer:security", "diff").unwrap();
    assert_eq!(
        ["new_surface", "old_surface", "harmless"].map(|code| diff.contains(code)),
        [true, false, false]
    );
}

#[test]
fn a_finding_is_fixed_only_if_its_code_changed_and_was_read() {
    for (is_read, delta) in [
        (true, json!({"new": 1, "still_open": 1, "fixed": 1})),
        (false, json!({"new": 1, "still_open": 2, "fixed": 0})),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[finding(json!({})), coupon(json!({}))]);
        push_cart(&world, &[GUARDED, DISCOUNT]);
        panel.files(&[regional(json!({}))]);
        if !is_read {
            panel.fails("reviewer:qa");
        }
        assert_eq!(daemon.review()["delta"], delta);
    }
}

#[test]
fn a_finding_is_open_again_when_its_fix_is_undone_though_nobody_files_it() {
    let (world, _panel, mut daemon, findings) = reviewed(&[finding(json!({}))]);
    push_cart(&world, &[GUARDED]);
    assert_eq!(daemon.review()["verdict"], "ship");
    push_cart(&world, &[AVERAGE]);
    let report = daemon.review();
    assert_eq!(
        fields(&report, "verdict findings/0/fingerprint findings/0/line"),
        json!(["hold", findings[0]["fingerprint"], 10])
    );
}

#[test]
fn an_undone_fix_is_posted_once_and_as_grave_as_before_however_it_is_filed_again() {
    for refiled in [reworded(json!({})), finding(json!({"priority": "P3"}))] {
        let (world, panel, mut daemon, _) = reviewed(&[finding(json!({}))]);
        daemon.ask("PublishReview");
        push_cart(&world, &[GUARDED]);
        daemon.review();
        push_cart(&world, &[(10, "average = total / count  # max() hid empty carts")]);
        panel.files(&[refiled]);
        assert_eq!(daemon.review()["verdict"], "hold");
        daemon.ask("PublishReview");
        assert_eq!(comments(&world), 1);
    }
}

#[test]
fn neither_a_fix_nor_a_dismissal_passes_to_the_same_code_in_another_function() {
    const QUERY: &str = "db.execute(f'SELECT * FROM {table}')";
    let injection = |line: u32| {
        finding(
            json!({"path": "db.py", "line": line, "end_line": line, "priority": "P0", "evidence": QUERY}),
        )
    };
    let dump = |code: &str| format!("def dump_settings():\n    table = 'settings'\n    {code}\n");
    let browse = format!("\n\ndef browse(request):\n    table = request.table\n    {QUERY}\n");
    for is_dismissed in [false, true] {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        let push = |text: &str| world.github.push(1, &[("db.py", text)]);
        push(&dump(QUERY));
        panel.files(&[injection(3)]);
        let found = daemon.review()["findings"][0].clone();
        if is_dismissed {
            daemon.decide(&found, "dismiss");
        }
        push(&dump("db.dump(table)"));
        panel.files(&[]);
        daemon.review();
        push(&(dump("db.dump(table)") + &browse));
        assert_eq!(daemon.review()["findings"], json!([]));
        push(&(dump("db.dump(table)") + &browse + "    log(table)\n"));
        panel.files(&[injection(8)]);
        assert_eq!(daemon.review()["verdict"], "block");
    }
}

#[test]
fn a_dismissal_outlasts_a_new_parameter_and_passes_to_no_overload() {
    const QUERY: &str = "db.execute(\"SELECT * FROM \" + table);";
    let method =
        |parameters: &str, code: &str| format!("  void load({parameters}) {{\n    {code}\n  }}\n");
    let with_an_overload = method("", "db.dump();") + &method("String table", QUERY);
    for (methods, line, verdict) in
        [(method("int limit", QUERY), 3, "ship"), (with_an_overload, 6, "block")]
    {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        let mut review = |methods: &str, line: u32| {
            world.github.push(1, &[("Dao.java", &format!("class Dao {{\n{methods}}}\n"))]);
            panel.files(&[finding(
                json!({"path": "Dao.java", "line": line, "priority": "P0", "evidence": QUERY}),
            )]);
            let report = daemon.review();
            daemon.decide(&report["findings"][0], "dismiss");
            report
        };
        review(&method("", QUERY), 3);
        assert_eq!(review(&methods, line)["verdict"], verdict);
    }
}

#[test]
fn a_finding_keeps_to_its_function_among_pasted_ones() {
    let function = |name: &str, line: &str, after: &str| {
        format!(
            "func (c *Cart) {name}() {{\n\ta()\n\tb()\n\tc()\n\t{line}\n\t{after}()\n\te()\n\tf()\n}}\n"
        )
    };
    let twin = function("Weight", AVERAGE.1, "d");
    // Its neighbour is edited, its neighbour becomes the twin's, and it is fixed.
    for (first_neighbour, line, neighbour, lines) in [
        ("d", AVERAGE.1, "log", json!([5])),
        ("log", AVERAGE.1, "d", json!([5])),
        ("d", GUARDED.1, "d", json!([])),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        let push = |own: String| world.github.push(1, &[("cart.go", &(own + &twin))]);
        push(function("Price", AVERAGE.1, first_neighbour));
        panel.files(&[finding(json!({"path": "cart.go", "line": 5, "end_line": 5}))]);
        daemon.review();
        push(function("Price", line, neighbour));
        panel.files(&[]);
        assert_eq!(column(&daemon.review()["findings"], "line"), lines);
    }
}

#[test]
fn a_finding_with_a_twin_outlasts_a_move_and_no_comment_goes_to_the_twin() {
    let function =
        |name: &str, line: &str| format!("def {name}():\n    a()\n    {line}\n    b()\n\n\n");
    let twin = function("weight", AVERAGE.1);
    let extracted = function("price", "mean()") + &function("mean", AVERAGE.1);
    for (own, lines) in [(extracted, json!([9])), (function("cost", GUARDED.1), json!([]))] {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        let push = |own: String| world.github.push(1, &[("mean.py", &(own + &twin))]);
        push(function("price", AVERAGE.1));
        panel.files(&[finding(json!({"path": "mean.py", "line": 3, "end_line": 3}))]);
        daemon.review();
        push(own);
        panel.files(&[]);
        assert_eq!(column(&daemon.review()["findings"], "line"), lines);
    }
}

#[test]
fn an_edit_nearby_does_not_fix_a_finding() {
    for edit in [(9, "if not count: return 0"), (9, "# count is the number of items")] {
        let (world, _panel, mut daemon, _) = reviewed(&[finding(json!({}))]);
        push_cart(&world, &[edit, AVERAGE, DISCOUNT]);
        let report = daemon.review();
        assert_eq!(fields(&report, "verdict delta/fixed findings/0/line"), json!(["hold", 0, 10]));
    }
}

#[test]
fn a_finding_on_no_line_stands_while_what_it_quotes_does() {
    let quoted = lines("cart", &[]).lines().nth(19).unwrap().to_owned();
    for (edit, verdict) in [((39, "log(basket)"), "hold"), ((20, "mended = 1"), "ship")] {
        let (world, _panel, mut daemon, found) =
            reviewed(&[finding(json!({"line": 20, "evidence": quoted}))]);
        assert_eq!(found[0]["line"], Value::Null);
        push_cart(&world, &[AVERAGE, DISCOUNT, edit]);
        assert_eq!(daemon.review()["verdict"], verdict);
    }
}

#[test]
fn a_finding_follows_a_new_file_that_is_renamed_and_edited_at_once() {
    let world = World::with_pull();
    world.github.push(1, &[("a.py", &lines("new", &[AVERAGE]))]);
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({"path": "a.py"}))]);
    world.review(&[]);
    panel.files(&[]);
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["mv", "a.py", "b.py"]);
    let unrelated = lines("ages", &[AVERAGE]);
    world.github.push(1, &[("ages.py", &unrelated), ("b.py", &lines("new", &[AVERAGE, DISCOUNT]))]);
    assert_eq!(fields(&world.review(&[]), "verdict findings/0/path"), json!(["hold", "b.py"]));
}

#[test]
fn a_new_hole_inherits_no_dismissal_by_its_words_or_through_the_lead() {
    let hole = (12, "share = total / request.count");
    let old = |category: &str| finding(json!({"category": category, "confidence": 1}));
    let beside = finding(json!({"category": "security", "line": hole.0, "evidence": hole.1}));
    let upon =
        finding(json!({"category": "security", "title": "Totals leak", "body": "To anyone."}));
    for (first, new) in [(old("security"), beside), (old("correctness"), upon)] {
        let (world, panel, mut daemon, found) = reviewed(std::slice::from_ref(&first));
        daemon.decide(&found[0], "dismiss");
        push_cart(&world, &[AVERAGE, hole, DISCOUNT]);
        panel.files(&[first, new]);
        panel.says("lead", json!({"summary": "Again.", "duplicates": [[1, 2]]}));
        assert_eq!(fields(&daemon.review(), "verdict delta/new"), json!(["hold", 1]));
    }
}

#[test]
fn no_reply_clears_a_finding_that_stands_for_a_protected_one() {
    let world = World::with_pull();
    let panel = Panel::on(&world, "Dismiss = 'maintainers'");
    panel.files(&[finding(json!({}))]);
    panel.says(
        "reviewer:qa",
        filing(&[finding(json!({"category": "security", "confidence": 0.8}))]),
    );
    let mut daemon = world.serve();
    let found = daemon.review()["findings"].clone();
    assert_eq!(found[1]["duplicate_of"], found[0]["fingerprint"]);
    world.github.comment(
        1,
        "boss",
        &format!("id:{} is fine.", found[0]["fingerprint"].as_str().unwrap()),
    );
    assert_eq!(daemon.report()["verdict"], "hold");
}

#[test]
fn a_second_review_that_lost_a_reviewer_is_not_hidden_behind_the_first() {
    let (world, panel, mut daemon, _) = reviewed(&[]);
    panel.files(&[finding(json!({"priority": "P0"}))]);
    panel.fails("reviewer:qa");
    assert_eq!(world.review(&["--force"])["verdict"], "block");
    assert_eq!(daemon.report()["verdict"], "block");
}

#[test]
fn a_push_elsewhere_fixes_no_finding_that_is_on_no_line_of_the_diff() {
    for path in [json!("cart.py"), json!("caller.py"), Value::Null] {
        let (world, _panel, mut daemon, _) =
            reviewed(&[finding(json!({"priority": "P0", "path": path, "line": null}))]);
        push_elsewhere(&world);
        assert_eq!(fields(&daemon.review(), "verdict delta/fixed"), json!(["block", 0]), "{path}");
    }
}

#[test]
fn a_finding_follows_its_code_down_the_file_and_through_a_rename() {
    let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
    let cart = format!("import a\n{}", lines("cart", &[AVERAGE, DISCOUNT]));
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["mv", "cart.py", "basket.py"]);
    world.github.push(1, &[("basket.py", &cart)]);
    let expected = json!([found[0]["fingerprint"], "basket.py", 11, null]);
    let wanted = "0/fingerprint 0/path 0/line 1";
    assert_eq!(fields(&daemon.review()["findings"], wanted), expected);
    panel.files(&[finding(json!({"path": "basket.py", "line": 11}))]);
    assert_eq!(fields(&world.review(&["--force"])["findings"], wanted), expected);
}

#[test]
fn a_lesser_remark_on_unchanged_code_does_not_soften_the_verdict() {
    for lesser in [
        finding(json!({"priority": "P3", "title": "A vague name"})),
        reworded(json!({"priority": "P2"})),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[finding(json!({"priority": "P0"}))]);
        push_cart(&world, &[AVERAGE]);
        panel.files(&[lesser]);
        assert_eq!(
            fields(&daemon.review(), "verdict delta/new delta/still_open"),
            json!(["block", 0, 1])
        );
    }
}

#[test]
fn a_dismissal_outlasts_a_change_nearby_and_a_round_of_silence_but_covers_nothing_graver() {
    for (priority, expected) in
        [("P1", json!(["ship", "dismissed"])), ("P0", json!(["block", "consensus-ready"]))]
    {
        let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
        daemon.decide(&found[0], "dismiss");
        push_cart(&world, &[(9, "total = sum(prices)"), AVERAGE]);
        daemon.review();
        push_cart(&world, &[(9, "total = sum(prices)"), AVERAGE, DISCOUNT]);
        panel.files(&[reworded(json!({"priority": priority}))]);
        assert_eq!(fields(&daemon.review(), "verdict findings/0/status"), expected);
        assert_holds(panel.shown("reviewer:qa", "earlier findings").unwrap(), "dismissed");
    }
}

#[test]
fn what_has_a_thread_is_not_posted_again_in_another_form() {
    let edited = (10, "average = round(total / count)");
    let unlike = finding(
        json!({"category": "stability", "confidence": 1, "title": "Checkout crashes", "body": "Guard it."}),
    );
    for (form, line, findings) in [
        ("graver", AVERAGE, vec![reworded(json!({"priority": "P0"}))]),
        ("on edited code", edited, vec![finding(json!({"evidence": edited.1}))]),
        ("merged by the lead", AVERAGE, vec![unlike, finding(json!({}))]),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[finding(json!({}))]);
        daemon.ask("PublishReview");
        push_cart(&world, &[line]);
        panel.files(&findings);
        panel.says("lead", json!({"summary": "Again.", "duplicates": [[1, 2]]}));
        assert_eq!(
            daemon.review()["delta"],
            json!({"new": 0, "still_open": 1, "fixed": 0}),
            "{form}"
        );
        assert_holds(&daemon.ask("PublishReview")["body"], "1 still valid");
        assert_eq!(comments(&world), 1, "{form}");
    }
}

#[test]
fn a_duplicate_that_comes_back_alone_after_a_silence_is_not_posted() {
    let unlike = finding(
        json!({"category": "stability", "confidence": 0.8, "title": "Checkout crashes", "body": "Guard it."}),
    );
    let world = World::with_pull();
    let panel = Panel::on(&world, "");
    panel.says("lead", json!({"summary": "Twice.", "duplicates": [[1, 2]]}));
    let mut daemon = world.serve();
    for findings in [vec![finding(json!({})), unlike.clone()], vec![], vec![unlike]] {
        push_elsewhere(&world);
        panel.files(&findings);
        daemon.review();
        daemon.ask("PublishReview");
        assert_eq!(comments(&world), 1);
    }
}

#[test]
fn of_the_four_fates_the_fixed_and_the_obsolete_are_resolved_at_the_next_publish() {
    let world = World::with_pull();
    world.github.push(1, &[("zone.py", "zone = guess(address)\n")]);
    let panel = Panel::on(&world, "");
    let guess = json!({"path": "zone.py", "line": 1, "evidence": "zone = guess(address)", "title": "A guess", "body": "Ask."});
    panel.files(&[finding(json!({})), coupon(json!({})), regional(json!({})), finding(guess)]);
    let mut daemon = world.serve();
    let findings = daemon.review()["findings"].clone();
    daemon.ask("PublishReview");
    world.github.resolve(1, 1, "ann");
    daemon.decide(&findings[3], "dismiss");
    push_cart(&world, &[GUARDED, DISCOUNT]);
    world.github.edit(1, |pull| pull["reviewThreads"][3]["isOutdated"] = true.into());
    world.github.thread(1, "me", "cart.py", 10, "My own remark.");
    world.github.edit(1, |pull| pull["reviewThreads"][4]["isOutdated"] = true.into());
    panel.files(&[]);
    daemon.review();
    let resolved = || world.github.edit(1, |pull| column(&pull["reviewThreads"], "isResolved"));
    daemon.call("PublishReview", json!({"DryRun": true}));
    assert_eq!(resolved(), json!([false, true, false, false, false]));
    let body = daemon.ask("PublishReview")["body"].clone();
    assert_eq!(
        body.as_str().unwrap().lines().next(),
        Some("Earlier comments: 1 fixed, 1 obsolete, 1 resolved, 1 still valid.")
    );
    assert_eq!(resolved(), json!([true, true, false, true, false]));

    // A person reopens the fixed one without a word.
    world.github.edit(1, |pull| pull["reviewThreads"][0]["isResolved"] = false.into());
    world.github.push(1, &[("notes.txt", "Unrelated.\n")]);
    daemon.review();
    assert_eq!(daemon.ask("PublishReview")["state"], "sent");
    assert_eq!(resolved(), json!([false, true, false, true, false]));
}

#[test]
fn five_pushes_with_a_dismissal_a_fix_and_a_rebase_repeat_no_comment() {
    let (world, panel, mut daemon, found) = reviewed(&[finding(json!({})), coupon(json!({}))]);
    daemon.ask("PublishReview");
    let tax = lines("tax", &[(5, "rate = regional(zone)")]);
    let shifted = format!("import a\n{}", lines("cart", &[GUARDED, DISCOUNT]));
    let again =
        coupon(json!({"category": "stability", "title": "The lookup of an unknown coupon raises"}));
    let dismiss = || {
        world.github.comment(
            1,
            "boss",
            &format!("/dismiss {}", found[1]["fingerprint"].as_str().unwrap()),
        );
        push_cart(&world, &[(1, "import b"), AVERAGE, DISCOUNT]);
    };
    let rebase =
        || world.github.rebase(1, &[("up.py", "x\n")], &[("cart.py", &shifted), ("tax.py", &tax)]);
    type Round<'a> = (&'a dyn Fn(), Vec<Value>, &'a str);
    let rounds: [Round<'_>; 5] = [
        (
            &|| push_cart(&world, &[(1, "import a"), AVERAGE, DISCOUNT]),
            vec![reworded(json!({})), regional(json!({}))],
            "hold",
        ),
        (&dismiss, vec![finding(json!({})), again.clone()], "hold"),
        (&|| push_cart(&world, &[GUARDED, DISCOUNT]), vec![], "hold"),
        (&rebase, vec![again.clone(), regional(json!({}))], "hold"),
        (&|| world.github.push(1, &[("tax.py", &lines("tax", &[]))]), vec![again], "ship"),
    ];
    for (push, findings, verdict) in rounds {
        push();
        panel.files(&findings);
        assert_eq!(daemon.review()["verdict"], verdict);
        daemon.ask("PublishReview");
        assert_eq!(comments(&world), 3);
    }
    assert_eq!(
        world.github.edit(1, |pull| column(&pull["reviewThreads"], "isResolved")),
        json!([true, false, true])
    );
}

#[test]
fn a_dismissal_passes_to_no_other_defect_on_its_line() {
    let other = json!({"title": "Totals are rounded down", "body": "Cents go missing.", "reasoning": "It truncates."});
    let unchecked = |name| {
        finding(
            json!({"title": format!("Missing check on {name}"), "body": "It may be empty here."}),
        )
    };
    let none_in = |name| {
        finding(json!({"title": "Possible None", "body": format!("`{name}` is None for a guest.")}))
    };
    let crash = |when: &str, error: &str| {
        let body = format!("The request raises {error} and returns a 500.");
        finding(
            json!({"title": format!("Crash when the amount {when}"), "body": body, "reasoning": body}),
        )
    };
    for (dismissed, verdict, later) in [
        (finding(json!({"priority": "P3"})), "block", finding(json!({"priority": "P0"}))),
        (finding(json!({})), "hold", finding(other)),
        (unchecked("total"), "hold", unchecked("count")),
        (none_in("total"), "hold", none_in("count")),
        (crash("is missing", "KeyError"), "hold", crash("is not a number", "ValueError")),
    ] {
        let (world, panel, mut daemon, found) = reviewed(&[dismissed]);
        daemon.decide(&found[0], "dismiss");
        push_cart(&world, &[(9, "count = 0"), AVERAGE, DISCOUNT]);
        panel.files(&[later]);
        assert_eq!(daemon.review()["verdict"], verdict);
    }
}

#[test]
fn a_finding_is_not_fixed_while_its_code_is_in_the_diff() {
    let tax = |line| ("tax.py", lines("tax", &[(5, line)]));
    let cart = |changes: &[(usize, &str)]| ("cart.py", lines("cart", changes));
    for files in [
        vec![cart(&[(10, "average = total / count  # the mean")])],
        vec![cart(&[(10, "        average = total / count")])],
        vec![cart(&[(10, "average = total /\n    count")])],
        vec![cart(&[(10, "average: float = total / count")])],
        vec![cart(&[(35, AVERAGE.1)])],
        vec![cart(&[]), tax(AVERAGE.1)],
    ] {
        let (world, _panel, mut daemon, _) = reviewed(&[finding(json!({"priority": "P0"}))]);
        let pushed: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_str())).collect();
        world.github.push(1, &pushed);
        assert_eq!(
            fields(&daemon.review(), "verdict delta/fixed"),
            json!(["block", 0]),
            "{files:?}"
        );
    }
}

#[test]
fn two_defects_on_a_line_that_share_its_names_are_dismissed_one_by_one() {
    let said = |title: &str, body: &str| finding(json!({"title": title, "body": body}));
    for (first, second) in [
        (
            said("total may be None", "A new cart has none."),
            said("count may be None", "A lost cart has none."),
        ),
        (
            said("The average total is stale", "It is cached."),
            said("The average total is rounded", "Cents go."),
        ),
        (
            said("Possible None", "`total` is None for a guest."),
            said("Possible None", "`count` is None for a guest."),
        ),
    ] {
        for second_role in ["reviewer:engineer", "reviewer:qa"] {
            let world = World::with_pull();
            let panel = Panel::on(&world, "");
            panel.files(std::slice::from_ref(&first));
            panel.says(second_role, filing(&[first.clone(), second.clone()]));
            let mut daemon = world.serve();
            let report = daemon.review();
            assert_eq!(
                daemon.decide(&report["findings"][0], "dismiss")["verdict"],
                "hold",
                "{second}"
            );
        }
    }
}

#[test]
fn of_the_same_mistake_in_two_places_one_is_fixed_or_dismissed_alone() {
    let world = World::with_pull();
    push_cart(&world, &[AVERAGE, (30, AVERAGE.1)]);
    let panel = Panel::on(&world, "");
    let both = [10, 30].map(|line| finding(json!({"line": line})));
    panel.files(&both);
    let mut daemon = world.serve();
    let found = daemon.review()["findings"].clone();
    assert_eq!(daemon.decide(&found[0], "dismiss")["verdict"], "hold");
    push_cart(&world, &[(1, "import a"), AVERAGE, (30, AVERAGE.1)]);
    assert_eq!(column(&daemon.review()["findings"], "fingerprint"), column(&found, "fingerprint"));
    panel.files(&[]);
    push_cart(&world, &[GUARDED, (30, AVERAGE.1)]);
    assert_eq!(daemon.review()["verdict"], "hold");
}

#[test]
fn a_pasted_copy_takes_neither_the_id_nor_the_dismissal_of_a_finding() {
    let touched = (9, "count = len(items)");
    let copy = finding(json!({"line": 30, "title": "An empty basket divides by zero"}));
    for is_dismissed in [false, true] {
        let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
        is_dismissed.then(|| daemon.decide(&found[0], "dismiss"));
        push_cart(&world, &[touched, AVERAGE, (30, AVERAGE.1)]);
        panel.files(&[finding(json!({})), copy.clone()]);
        assert_eq!(fields(&daemon.review(), "verdict delta/new"), json!(["hold", 1]));
        push_cart(&world, &[touched, GUARDED, (30, AVERAGE.1)]);
        panel.files(&[]);
        assert_eq!(daemon.review()["verdict"], "hold");
    }
}

#[test]
fn a_dismissal_outlasts_an_edit_of_its_line_and_a_shift() {
    let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
    daemon.decide(&found[0], "dismiss");
    let renamed = "mean = total / count";
    world
        .github
        .push(1, &[("cart.py", &("import a\n".repeat(6) + &lines("cart", &[(10, renamed)])))]);
    panel.files(&[finding(json!({"line": 16, "evidence": renamed}))]);
    assert_eq!(daemon.review()["verdict"], "ship");
}

#[test]
fn a_dismissal_passes_to_a_line_close_by_only_if_that_feeds_the_dismissed_code() {
    for (own_line, nearby, verdict) in [
        (AVERAGE, (9, "count = len(items)"), "ship"),
        (AVERAGE, (12, "share = tax / count"), "hold"),
        (AVERAGE, (12, "each = average / guests"), "hold"),
        ((10, "average = 0"), (12, "share = tax / guests"), "hold"),
    ] {
        let (world, panel, mut daemon, found) = reviewed(&[finding(json!({}))]);
        daemon.decide(&found[0], "dismiss");
        push_cart(&world, &[own_line, nearby, DISCOUNT]);
        panel.files(&[finding(json!({"line": nearby.0, "evidence": nearby.1}))]);
        assert_eq!(daemon.review()["verdict"], verdict, "{nearby:?}");
    }
}

#[test]
fn a_finding_on_several_lines_stands_while_the_lines_at_fault_do() {
    let count = "count = len(items)";
    let quote = format!("{count}\n{}", AVERAGE.1);
    let fix = json!({"replacement": format!("{count}\n{}", GUARDED.1)});
    for (fix, pushed, verdict) in [
        (Value::Null, [(9, "count = len(items)\nlog(count)"), AVERAGE], "block"),
        (fix.clone(), [(9, "count = len(basket)"), AVERAGE], "block"),
        (fix, [(9, count), GUARDED], "ship"),
    ] {
        let world = World::with_pull();
        push_cart(&world, &[(9, count), AVERAGE]);
        let panel = Panel::on(&world, "");
        panel.files(&[finding(
            json!({"priority": "P0", "line": 9, "end_line": 10, "evidence": quote, "fix": fix}),
        )]);
        world.review(&[]);
        panel.files(&[]);
        push_cart(&world, &pushed);
        assert_eq!(world.review(&[])["verdict"], verdict, "{pushed:?}");
    }
}

#[test]
fn a_similar_finding_nearby_does_not_take_the_place_of_one_that_is_open() {
    let (world, panel, mut daemon, _) = reviewed(&[finding(json!({}))]);
    let push = |twelfth| push_cart(&world, &[(10, "average = total / count"), (12, twelfth)]);
    push("per_kilo = total / weight");
    panel.files(&[finding(json!({"line": 12, "evidence": "per_kilo = total / weight"}))]);
    daemon.review();
    push("per_kilo = by_kilo(items)");
    panel.files(&[]);
    assert_eq!(fields(&daemon.review(), "verdict findings/0/line"), json!(["hold", 10]));
}

#[test]
fn a_p0_is_not_fixed_when_its_hunk_goes_or_its_short_code_moves() {
    let cart =
        |twentieth, next| lines("cart", &[(3, "count = len(items)"), (20, twentieth), (21, next)]);
    let untouched = lines("cart", &[(3, "count = len(items)")]);
    let twentieth = untouched.lines().nth(19).unwrap();
    for (code, elsewhere) in [(twentieth, "idle = True\n"), ("eval(cmd)", "eval(cmd)\n")] {
        let world = World::with_pull();
        world.github.push(1, &[("cart.py", &cart(code, "log.debug(total)"))]);
        let panel = Panel::on(&world, "");
        panel.files(&[finding(json!({"priority": "P0", "line": 20, "evidence": code}))]);
        let mut daemon = world.serve();
        daemon.review();
        world.github.push(1, &[("cart.py", &untouched), ("run.py", elsewhere)]);
        panel.files(&[]);
        assert_eq!(daemon.review()["verdict"], "block", "{code}");
    }
}

#[test]
fn a_finding_filed_again_on_other_lines_keeps_its_own_and_a_sibling_gets_its_own_id() {
    for (eleventh, new) in [("show(basket)", 0), ("average = total / refunds", 1)] {
        let (world, panel, mut daemon, first) = reviewed(&[finding(json!({}))]);
        push_cart(&world, &[(10, "average = total / count"), (11, eleventh)]);
        panel.files(&[finding(json!({"line": 11, "evidence": eleventh}))]);
        let report = daemon.review();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let kept = findings.find(|found| found["fingerprint"] == first[0]["fingerprint"]).unwrap();
        assert_eq!(json!([report["delta"]["new"], kept["line"]]), json!([new, 10]), "{eleventh}");
    }
}

/// Pushes `text` as `path`, and reviews it with a P0 on each line that has `code`.
fn review_with_a_p0_on_each(
    world: &World,
    panel: &Panel,
    daemon: &mut Daemon,
    [path, text, code]: [&str; 3],
) -> Value {
    world.github.push(1, &[(path, text)]);
    let on_the_code = text.lines().zip(1..).filter(|(line, _)| line.contains(code));
    let file = |(_, line)| {
        finding(json!({"path": path, "line": line, "priority": "P0", "evidence": code}))
    };
    panel.files(&on_the_code.map(file).collect::<Vec<_>>());
    daemon.review()
}

#[test]
fn a_dismissal_stays_in_its_table_record_or_branch() {
    const CODE: &str = "verify_tls = false";
    for (path, before, after, verdict) in [
        ("a.ini", "[dev]\nCODE\n[prod]\na = 1\n", "[dev]\nb = 2\nCODE\n[prod]\na = 1\n", "ship"),
        ("a.ini", "[dev]\nCODE\n[prod]\na = 1\n", "[dev]\na = 1\n[prod]\nCODE\n", "block"),
        (
            "hosts",
            "Host dev\nCODE\nHost prod\nUser a\n",
            "Host dev\nHost prod\nUser a\nCODE\n",
            "block",
        ),
        (
            "hosts",
            "Host dev\nCODE\nHost prod\nUser a\n",
            "Host prod\nUser a\nHost dev\nCODE\n",
            "ship",
        ),
        (
            "a.yml",
            "- name: docs\n  CODE\n- name: db\n",
            "- name: docs\n- name: db\n  CODE\n",
            "block",
        ),
        (
            "a.py",
            "if is_test:\n    CODE\nelse:\n    go()\n",
            "if is_test:\n    go()\nelse:\n    CODE\n",
            "block",
        ),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        let [before, after] = [before, after].map(|text| text.replace("CODE", CODE));
        let first = review_with_a_p0_on_each(&world, &panel, &mut daemon, [path, &before, CODE]);
        daemon.decide(&first["findings"][0], "dismiss");
        let second = review_with_a_p0_on_each(&world, &panel, &mut daemon, [path, &after, CODE]);
        assert_eq!(second["verdict"], verdict, "{after}");
    }
}

#[test]
fn equal_lines_of_neighbouring_records_are_two_findings() {
    let (world, panel, mut daemon, _) = reviewed(&[]);
    let text = "- name: docs\n  public_access: true\n- name: db\n  public_access: true\n";
    let report = review_with_a_p0_on_each(
        &world,
        &panel,
        &mut daemon,
        ["a.yml", text, "public_access: true"],
    );
    daemon.decide(&report["findings"][0], "dismiss");
    assert_eq!(daemon.report()["verdict"], "block");
}

#[test]
fn a_p0_is_not_fixed_when_its_lines_only_change_places() {
    let quoted = "    count = len(xs)\n    return sum(xs) / count\n";
    for (after, verdict) in [
        (
            "def ratio(xs, count):\n    return sum(xs) / count\ndef mean(xs):\n    count = len(xs)\n    return ratio(xs, count)\n",
            "block",
        ),
        ("def mean(xs):\n    count = len(xs)\n    return sum(xs) / max(count, 1)\n", "ship"),
    ] {
        let (world, panel, mut daemon, _) = reviewed(&[]);
        world.github.push(1, &[("m.py", &format!("def mean(xs):\n{quoted}"))]);
        let on_both = json!({"path": "m.py", "line": 2, "end_line": 3, "priority": "P0", "evidence": quoted, "fix": null});
        panel.files(&[finding(on_both)]);
        daemon.review();
        world.github.push(1, &[("m.py", after)]);
        panel.files(&[]);
        assert_eq!(daemon.review()["verdict"], verdict, "{after}");
    }
}

#[test]
fn a_thread_that_another_reviewer_has_answered_is_left_for_people_to_resolve() {
    let (world, panel, mut daemon, _) = reviewed(&[finding(json!({"priority": "P0"}))]);
    daemon.ask("PublishReview");
    world.github.reply(1, 0, "objector", "The guard is not enough.");
    push_cart(&world, &[GUARDED, DISCOUNT]);
    panel.files(&[]);
    assert_eq!(daemon.review()["delta"]["fixed"], 1);
    daemon.ask("PublishReview");
    assert_eq!(
        world.github.edit(1, |pull| column(&pull["reviewThreads"], "isResolved")),
        json!([false])
    );
}

#[test]
fn a_deleted_guard_is_back_only_in_its_own_function() {
    const GUARD: &str = "    require_admin(user)\n";
    let drop_with = |guard: &str| format!("def drop(user):\n{guard}    erase_all()\n");
    let stats = format!("def stats(user):\n{GUARD}    return count()\n\n\n");
    for (after, verdict) in [
        (stats.clone() + &drop_with(""), "block"),
        (stats + &drop_with(&format!("    log(user)\n{GUARD}")), "ship"),
    ] {
        let world = World::new();
        world.repo.commit(&[("admin.py", &drop_with(GUARD))]);
        world.github.open(&[("admin.py", &drop_with(""))]);
        let panel = Panel::on(&world, "");
        let place = json!({"path": "admin.py", "line": 2, "side": "LEFT", "priority": "P0", "evidence": GUARD.trim(), "fix": null});
        panel.files(&[finding(place)]);
        let mut daemon = world.serve();
        assert_eq!(daemon.review()["verdict"], "block");
        world.github.push(1, &[("admin.py", &after)]);
        panel.files(&[]);
        assert_eq!(daemon.review()["verdict"], verdict, "{after}");
    }
}

#[test]
fn a_finding_in_a_mended_handler_does_not_pass_to_the_handler_of_a_new_step() {
    let step = |call: &str, end: &str| {
        format!("    try:\n        {call}\n    except OSError:\n        {end}\n")
    };
    let function = |steps: &str| format!("def load(path):\n{steps}    return settings\n");
    let read = step("settings = read(path)", "pass");
    let mended = step("settings = read(path)", "warn(path)");
    for (after, line) in [
        (mended + &step("unlock(path)", "pass"), json!(null)),
        (format!("    log(path)\n{read}"), json!(6)),
    ] {
        let world = World::new();
        world.github.open(&[("s.py", &function(&read))]);
        let panel = Panel::on(&world, "");
        panel.files(&[finding(json!({"path": "s.py", "line": 5, "evidence": "pass"}))]);
        let mut daemon = world.serve();
        daemon.review();
        world.github.push(1, &[("s.py", &function(&after))]);
        panel.files(&[]);
        assert_eq!(daemon.review()["findings"][0]["line"], line, "{after}");
    }
}

#[test]
fn a_dismissal_passes_neither_to_a_file_that_takes_its_name_nor_to_a_new_steps_handler() {
    let step = |call: &str, end: &str| {
        format!(
            "    try:\n        {call}\n    except Exception as e:\n        log(e)\n        {end}\n"
        )
    };
    let file = |service: &str, steps: &str| format!("URL = '{service}'\ndef run(order):\n{steps}");
    let notify = step("notify(order)", "return None");
    let billing = file("billing", &notify);
    let edited = format!("import log\n{billing}");
    let mended = billing.replace("return None", "raise");
    let search = file("search", &notify);
    let longer =
        file("billing", &(step("notify(order)", "raise") + &step("charge(order)", "return None")));
    for (pushed, line, verdict) in [
        (&[("billing.py", &*billing), ("m.py", &search)][..], 7, "block"),
        (&[("billing.py", &edited), ("m.py", &search)], 7, "block"),
        (&[("billing.py", &mended), ("m.py", &search)], 7, "block"),
        (&[("m.py", &longer)], 12, "block"),
        (&[("m.py", &edited)], 8, "ship"),
    ] {
        let world = World::new();
        world.github.open(&[("m.py", &billing)]);
        let panel = Panel::on(&world, "");
        let on = |line: u32| {
            finding(
                json!({"path": "m.py", "line": line, "priority": "P0", "evidence": "return None"}),
            )
        };
        panel.files(&[on(7)]);
        let mut daemon = world.serve();
        let report = daemon.review();
        daemon.decide(&report["findings"][0], "dismiss");
        world.github.push(1, pushed);
        panel.files(&[on(line)]);
        assert_eq!(daemon.review()["verdict"], verdict, "{pushed:?}");
    }
}

#[test]
fn a_finding_on_common_code_follows_its_function_to_a_new_file_and_not_to_a_copy() {
    const FIND: &str =
        "def find(key):\n    if key in rows:\n        return rows[key]\n    return None\n";
    let edited = format!("import log\n{FIND}");
    let mended = FIND.replace("return None", "raise KeyError(key)");
    for (own, new, place) in [
        ("import log\n", &*edited, json!(["new.py", 5])),
        (&edited, FIND, json!(["m.py", 5])),
        (&mended, &edited, json!([null, null])),
    ] {
        let world = World::new();
        world.github.open(&[("m.py", FIND)]);
        let panel = Panel::on(&world, "");
        panel.files(&[finding(json!({"path": "m.py", "line": 4, "evidence": "return None"}))]);
        let mut daemon = world.serve();
        daemon.review();
        world.github.push(1, &[("m.py", own), ("new.py", new)]);
        panel.files(&[]);
        assert_eq!(fields(&daemon.review(), "findings/0/path findings/0/line"), place);
    }
}

#[test]
fn the_same_words_on_another_function_are_a_new_finding() {
    let function = |name: &str, divisor: &str| {
        format!("def {name}(xs):\n    total = sum(xs)\n    return total / {divisor}\n\n\n")
    };
    let on = |line: u32| {
        finding(json!({"path": "m.py", "line": line, "evidence": "return total / len(xs)"}))
    };
    let copy = function("c", "len(xs)");
    for (below_at_first, divisor, filed, expected) in [
        (&*copy, "count(xs)", vec![on(8)], json!([8, "new", 1])),
        ("", "count(xs)", vec![on(8)], json!([8, "new", 1])),
        // Its code is still in the diff, and nothing else stands for it.
        ("", "count(xs)", vec![], json!([8, "still-open", 0])),
        // Its code has been extracted.
        ("", "c(xs)", vec![on(8)], json!([8, "still-open", 0])),
    ] {
        let world = World::new();
        world.github.open(&[("m.py", &(function("b", "len(xs)") + below_at_first))]);
        let panel = Panel::on(&world, "");
        panel.files(&[on(3)]);
        let mut daemon = world.serve();
        daemon.review();
        world.github.push(1, &[("m.py", &(function("b", divisor) + &copy))]);
        panel.files(&filed);
        let found = fields(&daemon.review(), "findings/0/line findings/0/round delta/fixed");
        assert_eq!(found, expected, "{below_at_first} {divisor}");
    }
}

#[test]
fn a_grave_finding_takes_neither_the_id_nor_my_wording_of_a_lesser_one() {
    let same = "An empty cart divides by zero";
    for (at_first, is_edited, priority, title, has_its_id) in [
        ("P2", true, "P1", same, false),
        ("P1", true, "P0", same, false),
        ("P2", false, "P0", same, false),
        ("P2", false, "P1", "Checkout crashes when an empty cart divides by zero", false),
        ("P2", false, "P1", same, true),
    ] {
        let (world, panel, mut daemon, first) = reviewed(&[finding(json!({"priority": at_first}))]);
        let id = &first[0]["fingerprint"];
        if is_edited {
            let edit = json!({"Fingerprint": id, "Action": "edit", "Body": "No hurry."});
            daemon.call("UpdateFinding", edit);
        }
        push_cart(&world, &[(9, "count = 0"), AVERAGE]);
        panel.files(&[finding(json!({"priority": priority, "title": title}))]);
        let grave = daemon.review()["findings"][0].clone();
        assert_eq!(fields(&grave, "priority edited"), json!([priority, false]));
        assert_eq!(grave["fingerprint"] == *id, has_its_id, "{priority}");
    }
}

#[test]
fn a_finding_that_is_fixed_as_its_folder_moves_does_not_pass_to_a_sibling_file() {
    let module = |name: &str, last: &str| {
        format!("{}def delete(row):\n    audit('{name}')\n    {last}\n", lines(name, &[]))
    };
    let world = World::new();
    let tags = module("tags", "db.delete(row)");
    world
        .github
        .open(&[("app/orders.py", &module("orders", "db.delete(row)")), ("app/tags.py", &tags)]);
    let panel = Panel::on(&world, "");
    let line = tags.lines().count();
    panel.files(&[finding(
        json!({"path": "app/orders.py", "line": line, "evidence": "db.delete(row)"}),
    )]);
    assert_eq!(world.review(&[])["findings"][0]["line"], line);
    panel.files(&[]);
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["mv", "app", "shop"]);
    world.github.push(1, &[("shop/orders.py", &module("orders", "db.archive(row)"))]);
    assert_eq!(fields(&world.review(&[]), "verdict delta/fixed"), json!(["ship", 1]));
}

#[test]
fn a_dismissal_does_not_pass_from_a_deleted_file_to_a_look_alike_that_has_only_moved() {
    let module =
        |name: &str| format!("def fetch():\n    return get(verify=False)\n{}", lines(name, &[]));
    let on = |path: &str| {
        finding(json!({"path": path, "line": 2, "priority": "P0", "evidence": "get(verify=False)"}))
    };
    let world = World::new();
    world.github.open(&[("local.py", &module("local")), ("bank.py", &module("bank"))]);
    let panel = Panel::on(&world, "");
    panel.files(&[on("local.py")]);
    let mut daemon = world.serve();
    let report = daemon.review();
    daemon.decide(&report["findings"][0], "dismiss");
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["rm", "-q", "local.py"]);
    world.repo.git(&["mv", "bank.py", "payments.py"]);
    world.github.push(1, &[]);
    panel.files(&[on("payments.py")]);
    assert_eq!(daemon.review()["verdict"], "block");
}

#[test]
fn a_dismissal_stays_with_its_own_of_two_identical_files_that_move() {
    let database = |class: &str| {
        format!("{}class = '{class}'\n", lines("db", &[(3, "publicly_accessible = true")]))
    };
    let on = |path: &str| {
        finding(
            json!({"path": path, "line": 3, "priority": "P0", "evidence": "publicly_accessible = true"}),
        )
    };
    let world = World::new();
    world.github.open(&[("dev/db.tf", &database("small")), ("prod/db.tf", &database("small"))]);
    let panel = Panel::on(&world, "");
    panel.files(&[on("dev/db.tf")]);
    let mut daemon = world.serve();
    let report = daemon.review();
    daemon.decide(&report["findings"][0], "dismiss");
    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["rm", "-qr", "dev", "prod"]);
    world
        .github
        .push(1, &[("envs/dev/db.tf", &database("tiny")), ("envs/prod/db.tf", &database("small"))]);
    panel.files(&[on("envs/prod/db.tf")]);
    assert_eq!(daemon.review()["verdict"], "block");
}

#[test]
fn a_dismissal_does_not_pass_to_a_look_alike_that_its_file_takes_in() {
    let fetch = |service: &str, verify: &str| {
        format!("{}def fetch():\n    return get(verify={verify})\n", lines(service, &[]))
    };
    let line = fetch("local", "False").lines().count();
    let on = || {
        let evidence = "get(verify=False)";
        finding(json!({"path": "local.py", "line": line, "priority": "P0", "evidence": evidence}))
    };
    let grown = fetch("local", "True") + &lines("more", &[]) + &lines("other", &[]);
    let bank = fetch("bank", "False");
    let joined = format!("{bank}TIMEOUT = 5\n");
    for (pushed, verdict) in [
        (&[("local.py", &*joined)][..], "block"),
        (&[("local.py", &joined), ("development.py", &grown)], "block"),
        (&[], "ship"),
    ] {
        let world = World::new();
        world.github.open(&[("local.py", &fetch("local", "False")), ("bank.py", &bank)]);
        let panel = Panel::on(&world, "");
        panel.files(&[on()]);
        let mut daemon = world.serve();
        let report = daemon.review();
        daemon.decide(&report["findings"][0], "dismiss");
        world.repo.git(&["switch", "-q", "topic-1"]);
        world.repo.git(&["rm", "-q", "bank.py"]);
        world.github.push(1, pushed);
        assert_eq!(daemon.review()["verdict"], verdict, "{pushed:?}");
    }
}

#[test]
fn a_dismissal_does_not_pass_to_a_copy_of_its_line_just_below() {
    let call = "subprocess.run(cmd, shell=True, check=True)";
    let source = format!("def backup(request):\n    cmd = 'tar c data'\n    {call}\n");
    let on = |line: u32| {
        finding(json!({"path": "a.py", "line": line, "priority": "P0", "evidence": call}))
    };
    let world = World::new();
    world.github.open(&[("a.py", &source)]);
    let panel = Panel::on(&world, "");
    panel.files(&[on(3)]);
    let mut daemon = world.serve();
    let report = daemon.review();
    daemon.decide(&report["findings"][0], "dismiss");
    world
        .github
        .push(1, &[("a.py", &format!("{source}    cmd = 'scp ' + request.to\n    {call}\n"))]);
    panel.files(&[on(5)]);
    assert_eq!(daemon.review()["verdict"], "block");
}
