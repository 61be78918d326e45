//! Drafting, and drafts following their code.

use crate::support::*;

const IMPORTS: &str = "import a\nimport b\nimport c\n";

fn places(state: &Value) -> Value {
    state["drafts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|draft| fields(draft, "path line orphaned"))
        .collect()
}

#[test]
fn what_github_would_refuse_is_refused_while_drafting() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let suggestion = "Try:\n````suggestion\nx\n````";
    for (given, why) in [
        (json!({"Line": 20}), "outside the diff"),
        (json!({"StartLine": 10, "Line": 30}), "spans two hunks"),
        (json!({"StartLine": 11, "Line": 10}), "ends before it starts"),
        (json!({"Filename": "other.py"}), "not among the changed files"),
        (json!({"Line": 10, "Side": "LEFT", "Body": suggestion}), "deleted lines"),
        (json!({"Body": suggestion}), "whole file"),
        (json!({"Line": 10, "Body": " \n"}), "empty"),
        (json!({"Line": 10, "Body": "é".repeat(65_537)}), "65,536"),
        (json!({"Position": 4}), "give Line and Side"),
        (json!({"ReplyToID": 7}), "No review thread"),
    ] {
        let mut params = json!({"Filename": "cart.py", "Body": "Text."});
        params.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
        assert_holds(daemon.refusal("AddComment", params), why);
    }
    let range = json!({"Filename": "cart.py", "StartLine": 9, "Line": 10, "Suggestion": true});
    assert_eq!(daemon.call("CheckComment", range)["code"], "cart_9 = 9\naverage = total / count\n");
    assert_eq!(daemon.ask("GetDrafts")["drafts"], json!([]));
}

#[test]
fn drafts_and_the_summary_outlast_a_kill_and_need_no_network() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world.github.go_offline();
    let ids =
        [(10, "One."), (11, "Two."), (12, "Three.")].map(|(line, body)| daemon.draft(line, body));
    daemon.call("EditComment", json!({"ID": ids[0], "Body": "Edited."}));
    daemon.call("DeleteComment", json!({"ID": ids[1]}));
    daemon.call("SetFeedback", json!({"Body": "So far."}));
    drop(daemon);
    let mut daemon = world.serve();
    let pull = daemon.ask("GetPR");
    assert_eq!(
        (column(&pull["drafts"], "body"), &pull["feedback"]),
        (json!(["Edited.", "Three."]), &json!("So far."))
    );
    assert_eq!(daemon.ask("RemovePRComments")["removed"], json!([ids[0], ids[2]]));
}

#[test]
fn a_draft_follows_a_rebase_and_a_rename_or_is_orphaned_until_it_is_placed() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let old_diff = daemon.ask("OpenPR")["diff_id"].clone();
    daemon.draft(10, "Moves.");
    let orphan = daemon.draft(30, "Loses its line.");
    let cart = format!("{IMPORTS}{}", lines("cart", &[AVERAGE]));
    world.github.rebase(
        1,
        &[("cart.py", &format!("{IMPORTS}{}", lines("cart", &[])))],
        &[("cart.py", &cart)],
    );
    assert_eq!(
        places(&daemon.ask("SyncPR")),
        json!([["cart.py", 13, false], ["cart.py", null, true]])
    );
    assert_eq!(
        places(&daemon.call("GetDrafts", json!({"DiffID": old_diff}))),
        json!([["cart.py", 10, false], ["cart.py", 30, false]])
    );

    world.repo.git(&["switch", "-q", "topic-1"]);
    world.repo.git(&["mv", "cart.py", "basket.py"]);
    world.github.push(1, &[]);
    let state = daemon.ask("SyncPR");
    assert_eq!(places(&state), json!([["basket.py", 13, false], ["cart.py", null, true]]));
    assert_eq!(
        fields(&state["drafts"][1], "original_line code"),
        json!([30, "+discount = lookup(coupon)\n"])
    );

    assert_holds(daemon.refusal("SubmitReview", json!({"Event": "COMMENT"})), "1 orphaned draft");
    daemon.call("SubmitReview", json!({"Event": "COMMENT", "KeepOrphans": true}));
    assert_eq!(world.github.mine().1, ["Moves.: basket.py RIGHT 13"]);
    assert_holds(daemon.refusal("EditComment", json!({"ID": orphan, "Line": 14})), "give Filename");
    let placed =
        daemon.call("EditComment", json!({"ID": orphan, "Filename": "basket.py", "Line": 14}));
    assert_eq!(fields(&placed, "body line orphaned"), json!(["Loses its line.", 14, false]));
}

#[test]
fn a_line_is_counted_in_the_diff_that_was_shown_and_not_in_a_newer_one() {
    let world = World::with_pull();
    let mut daemon = world.open();
    world
        .github
        .push(1, &[("cart.py", &format!("{IMPORTS}{}", lines("cart", &[AVERAGE, DISCOUNT])))]);
    daemon.ask("RefreshPR");
    daemon.draft(10, "On the average.");
    assert_eq!(places(&daemon.ask("GetPR")), json!([["cart.py", 13, false]]));
    assert_holds(
        daemon.refusal(
            "AddComment",
            json!({"Filename": "cart.py", "Line": 10, "Body": "x", "DiffID": "unknown"}),
        ),
        "open it again",
    );
}

#[test]
fn another_daemon_on_the_same_home_hears_of_a_draft() {
    let world = World::with_pull();
    let (mut one, mut two) = (world.open(), world.serve());
    one.draft(10, "Shared.");
    assert_eq!(two.note("PRUpdated")["changed"], json!(["reviewer"]));
    assert_eq!(column(&two.ask("GetDrafts")["drafts"], "body"), json!(["Shared."]));
}

#[test]
fn a_draft_follows_a_line_that_was_indented_but_its_suggestion_does_not() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Zero?");
    daemon.draft(10, "```suggestion\naverage = 0\n```");
    let indented = format!("    {}", AVERAGE.1);
    world.github.push(1, &[("cart.py", &lines("cart", &[(10, &indented)]))]);
    assert_eq!(
        places(&daemon.ask("SyncPR")),
        json!([["cart.py", 10, false], ["cart.py", null, true]])
    );
}

#[test]
fn a_draft_follows_a_line_that_the_base_has_taken_in() {
    let world = World::with_pull();
    let mut daemon = world.open();
    daemon.draft(10, "Zero?");
    let revised = lines("cart", &[AVERAGE, (11, "print(average)")]);
    world.github.rebase(1, &[("cart.py", &lines("cart", &[AVERAGE]))], &[("cart.py", &revised)]);
    assert_eq!(places(&daemon.ask("SyncPR")), json!([["cart.py", 10, false]]));
}

#[test]
fn after_a_rebase_a_draft_does_not_move_to_a_twin_that_its_diff_never_showed() {
    let table = |name, value| {
        format!(
            "[env.{name}]\nreplicas = 3\nallow_insecure_tls = {value}\ntimeout = 30\nregion = 'eu'\n\n"
        )
    };
    let file = |top: &str, prod, dev| format!("{top}{}{}", table("prod", prod), table("dev", dev));
    let world = World::new();
    world.repo.commit(&[("cart.py", &file("", false, false))]);
    world.github.open(&[("cart.py", &file("", true, false))]);
    let mut daemon = world.open();
    daemon.draft(3, "Never in production.");
    let [base, head] = [false, true].map(|dev| file("# Licence\n", false, dev));
    world.github.rebase(1, &[("cart.py", &base)], &[("cart.py", &head)]);
    assert_eq!(places(&daemon.ask("SyncPR")), json!([["cart.py", null, true]]));
}

#[test]
fn no_suggestion_writes_escapes_into_a_file_that_is_not_utf8() {
    let world = World::new();
    world.repo.write("menu.py", b"dish = 'caf\xe9'\nprice = 3\n");
    world.github.open(&[]);
    let mut daemon = world.open();
    let on = |line: u32| json!({"Filename": "menu.py", "Line": line, "Suggestion": true});
    assert_holds(daemon.refusal("CheckComment", on(1)), "is not UTF-8");
    assert_eq!(daemon.call("CheckComment", on(2))["code"], "price = 3\n");
    let pasted =
        json!({"Filename": "menu.py", "Line": 2, "Body": "```suggestion\n'caf\\xE9'\n```"});
    assert_holds(daemon.refusal("AddComment", pasted), "is not UTF-8");
}

#[test]
fn an_orphan_returns_only_to_its_own_function() {
    const FIRST: &str = "def first():\n    return one\n\n\n";
    let with = |name: &str| {
        format!(
            "{FIRST}def {name}(url):\n    reply = requests.get(url, verify=False)\n    return reply\n"
        )
    };
    let world = World::new();
    world.github.open(&[("m.py", &with("health"))]);
    let mut daemon = world.open();
    daemon.call("AddComment", json!({"Filename": "m.py", "Line": 6, "Body": "Only localhost."}));
    for (pushed, line) in [
        (FIRST.to_owned(), None),
        (with("charge"), None),
        (with("health").replace("return reply", "bill(reply)"), None),
        (format!("import os\n{}", with("health")), Some(7)),
    ] {
        world.github.push(1, &[("m.py", &pushed)]);
        assert_eq!(daemon.ask("SyncPR")["drafts"][0]["line"], json!(line), "{pushed}");
    }
}

#[test]
fn a_draft_follows_its_renamed_function_and_not_a_look_alike_of_one_that_has_left() {
    let function = |name: &str| {
        format!(
            "def {name}(x):\n    conn = connect()\n    rows = conn.query(x)\n    conn.close()\n"
        )
    };
    for (elsewhere, line) in [("pass\n".to_owned(), json!(3)), (function("users"), Value::Null)] {
        let world = World::new();
        world.github.open(&[("a.py", &function("users"))]);
        let mut daemon = world.open();
        daemon.call("AddComment", json!({"Filename": "a.py", "Line": 3, "Body": "About users."}));
        world.github.push(1, &[("a.py", &function("orders")), ("users.py", &elsewhere)]);
        assert_eq!(daemon.ask("SyncPR")["drafts"][0]["line"], line);
    }
}

#[test]
fn an_edit_does_not_replace_what_another_client_has_made_of_the_draft() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let id = daemon.draft(10, "One.");
    world.open().call("EditComment", json!({"ID": id, "Body": "One, and two.", "OldBody": "One."}));
    for method in ["EditComment", "DeleteComment"] {
        let mut params = json!({"ID": id, "OldBody": "One."});
        if method == "EditComment" {
            params["Body"] = "1.".into();
        }
        assert_holds(daemon.refusal(method, params), "edited elsewhere");
    }
    assert_eq!(daemon.ask("GetDrafts")["drafts"][0]["body"], "One, and two.");
}
