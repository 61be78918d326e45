//! `crs eval`.

use crate::support::*;

fn evaluate(world: &World, dir: &str) -> Value {
    serde_json::from_str(&world.cli(&["eval", dir, "--json"]).stdout).unwrap()
}

#[test]
fn findings_are_scored_before_and_after_the_votes() {
    let world = World::new();
    let labels = "[[defects]]\npath = 'cart.py'\nline = 10\npriority = 'P1'\ndescription = 'It divides by zero for an empty cart.'\n\
                  [[defects]]\npath = 'cart.py'\nline = 20\npriority = 'P2'\n";
    for (name, text) in [
        ("case.toml", labels.into()),
        ("base/cart.py", lines("cart", &[])),
        ("head/cart.py", lines("cart", &[AVERAGE, DISCOUNT])),
    ] {
        Repo { dir: world.path("cases/one") }.write(name, text);
    }
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({})), coupon(json!({}))]);
    panel.says(
        "peer",
        json!({"votes": [{"id": 1, "vote": "confirm"}, {"id": 2, "vote": "refute"}]}),
    );
    let evaluation = evaluate(&world, "cases");
    let scores = "before_votes/precision/value before_votes/recall/value after_votes/precision/value after_votes/recall/value";
    assert_eq!(fields(&evaluation["scores"][0], scores), json!([0.5, 0.5, 1.0, 0.5]));
    assert_eq!(
        (column(&evaluation["scores"], "of"), &evaluation["usage"]["calls"]),
        (json!(["all", "P1", "P2", "engineer"]), &json!(5))
    );

    panel.fails("reviewer");
    let failed = world.cli(&["eval", "cases"]);
    assert_eq!(failed.code, 1);
    assert_holds(failed.stdout, "1 of the reviews failed");
}

#[test]
fn a_judge_matches_other_words_and_a_baseline_is_scored_beside_the_review() {
    let world = World::new();
    let labels = "[[defects]]\npath = 'cart.py'\nline = 30\ndescription = 'Mistyped vouchers crash checkout.'\n";
    let cases = Repo { dir: world.path("cases/one") };
    cases.write("case.toml", labels);
    cases.write("head/cart.py", lines("cart", &[AVERAGE, DISCOUNT]));
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({})), coupon(json!({"priority": "P3"}))]);
    panel.says("baseline", json!({"findings": [{"path": "cart.py", "line": 10, "title": "Zero"}]}));
    panel.says(
        "eval-judge",
        json!({"matches": [{"finding": 2, "defect": 1}, {"finding": 9, "defect": 1}]}),
    );
    assert_eq!(evaluate(&world, "cases")["scores"][0]["with_folded"]["recall"]["value"], 0.0);
    let judged: Value = serde_json::from_str(
        &world.cli(&["eval", "cases", "--judge", "--baseline", "--json"]).stdout,
    )
    .unwrap();
    let names = "scores/0/with_folded/recall/value scores/0/after_votes/recall/value baseline/score/findings baseline/score/recall/value";
    assert_eq!(
        fields(&judged, &format!("{names} judge_usage/calls")),
        json!([1.0, 0.0, 1, 0.0, 2])
    );
    panel.fails("eval-judge");
    let failed = world.cli(&["eval", "cases", "--judge"]);
    assert_eq!(failed.code, 1);
    assert_holds(failed.stderr, "The judge failed");
}

#[test]
fn each_shipped_case_has_its_defects_in_its_own_files() {
    let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/eval");
    for case in cases.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let labels: Value =
            toml::from_slice(&std::fs::read(case.join("case.toml")).unwrap()).unwrap();
        assert_eq!(labels["labelled_by"], "model");
        for defect in labels["defects"].as_array().into_iter().flatten() {
            let file =
                std::fs::read_to_string(case.join("head").join(defect["path"].as_str().unwrap()))
                    .unwrap();
            assert!(
                defect["end_line"].as_u64().unwrap() <= file.lines().count() as u64,
                "{}",
                case.display()
            );
        }
    }
}

#[test]
fn a_commit_that_was_fixed_later_becomes_a_case() {
    let world = World::new();
    let origin = world.repo.commit(&[("cart.py", &lines("cart", &[AVERAGE]))]);
    for (subject, line) in [
        ("Fix a typo", (10, AVERAGE.1)),
        ("Fix the empty cart", (10, "average = total / max(count, 1)")),
    ] {
        world.repo.write("cart.py", format!("import math\n{}", lines("cart", &[line])));
        world.repo.git(&["commit", "-qam", subject]);
    }
    let mined = world
        .command(&["eval", "--mine", "../../cases"])
        .current_dir(&world.repo.dir)
        .output()
        .unwrap();
    assert_holds(Ran::from(mined).stdout, "1 new case");
    let panel = Panel::on(&world, "");
    panel.files(&[finding(json!({}))]);
    assert_eq!(
        fields(&evaluate(&world, "cases"), "cases/0/name scores/0/after_votes/f1/value"),
        json!([origin[..12], 1.0])
    );
}
