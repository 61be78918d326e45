use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::diff::{Content, Diff};
use crate::features::samples::pull;
use crate::pull::Pull;

fn judged(pull: &Pull, said: &[(&str, &str)]) -> Vec<GatingStatus> {
    let entries = said
        .iter()
        .zip(1..)
        .map(|((status, flag), id)| json!({"id": id, "status": status, "flag": flag}));
    let answer = Answer::new(json!({"changes": entries.collect::<Vec<_>>()}).to_string());
    let mut changes = changes::gather(&pull.diff);
    let (_, shown) = prompt::build(pull, &mut changes);
    judge(&mut changes, &shown, &answer).unwrap();
    changes.iter().map(|change| change.status).collect()
}

fn described(diff: &str) -> Vec<Value> {
    let fields = |change: Value| {
        json!([change["path"], change["line"], change["end_line"], change["category"]])
    };
    changes::gather(&Diff::parse(diff.as_bytes()))
        .iter()
        .map(|change| fields(json!(change)))
        .collect()
}

#[test]
fn gated_needs_a_flag_from_the_code_and_rules_are_final() {
    let pull = pull(&[("a.py", 1), ("speed.py", 1), ("c.py", 1), ("d.py", 1), ("Cargo.lock", 1)]);
    let said = [
        ("gated", "NEW_CHECKOUT"),
        ("gated", "speed"),
        ("gated", "Unleash"),
        ("no_effect", ""),
        ("gated", "new-checkout"),
    ];
    assert_eq!(
        judged(&pull, &said),
        [
            GatingStatus::Gated,
            GatingStatus::Unclear,
            GatingStatus::Unclear,
            GatingStatus::NoEffect,
            GatingStatus::Ungated
        ]
    );
}

#[test]
fn a_change_that_turns_another_ones_flag_on_has_an_effect() {
    let diff = "diff --git a/f.yml b/f.yml\n--- a/f.yml\n+++ b/f.yml\n@@ -1 +1 @@\n-beta: false\n+beta: true\n\
        diff --git a/pay.py b/pay.py\n--- a/pay.py\n+++ b/pay.py\n@@ -0,0 +1,2 @@\n+if flag('beta'):\n+    charge()\n";
    let pull = Pull { diff: Arc::new(Diff::parse(diff.as_bytes())), ..pull(&[]) };
    let statuses = judged(&pull, &[("no-effect", ""), ("gated", "beta")]);
    assert_eq!(statuses, [GatingStatus::Unclear, GatingStatus::Gated]);
}

#[test]
fn a_removed_flag_gates_nothing_and_an_unread_program_is_not_harmless() {
    let diff = "diff --git a/pay.py b/pay.py\n--- a/pay.py\n+++ b/pay.py\n\
        @@ -1,2 +1 @@\n-if flag('beta'):\n-    charge()\n+charge()\n\
        diff --git a/pay.so b/pay.so\nindex 1111111..2222222 100644\nBinary files a/pay.so and b/pay.so differ\n";
    let pull = Pull { diff: Arc::new(Diff::parse(diff.as_bytes())), ..pull(&[]) };
    assert_eq!(judged(&pull, &[("gated", "beta"), ("no-effect", "")]), [GatingStatus::Unclear; 2]);
}

#[test]
fn a_change_is_a_hunk_at_its_changed_lines() {
    let diff = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n\
        @@ -1,3 +1,4 @@\n one\n-two\n+2\n+2.5\n three\n@@ -20,2 +21 @@\n last\n-gone\n\
        diff --git a/b.py b/b.py\ndeleted file mode 100644\n--- a/b.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
    let expected = [
        json!(["a.py", 2, 3, null]),
        json!(["a.py", 21, 21, null]),
        json!(["b.py", null, null, null]),
    ];
    assert_eq!(described(diff), expected);
}

#[test]
fn a_rename_is_harmless_only_if_both_paths_are() {
    let rename =
        |from, to| format!("diff --git a/{from} b/{to}\nrename from {from}\nrename to {to}\n");
    let diff = rename("pay.py", "tests/pay.py")
        + &rename("tests/a.py", "a.py")
        + &rename("docs/a.md", "tests/a.md");
    let categories: Vec<Value> = described(&diff).iter().map(|change| change[3].clone()).collect();
    assert_eq!(categories, [Value::Null, Value::Null, json!("test")]);
}

#[test]
fn prompt() {
    let pull = pull(&[("README.md", 1), ("a.py", 2), ("tests/a.py", 1)]);
    insta::assert_snapshot!(prompt::build(&pull, &mut changes::gather(&pull.diff)).0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]
    #[test]
    fn on_cut_input_only_ungated_stands(
        cut in 0..4,
        said in prop::collection::vec(prop::sample::select(vec!["gated", "no-effect", "ungated", "?"]), 101),
    ) {
        let names: Vec<String> = (0..if cut == 0 { 101 } else { 3 }).map(|n| format!("f{n}.py")).collect();
        let lines = |n| if cut == 1 && n == 1 { 6000 } else { 1 };
        let mut pull = pull(&names.iter().enumerate().map(|(n, name)| (name.as_str(), lines(n))).collect::<Vec<_>>());
        match cut {
            2 => Arc::make_mut(&mut pull.diff).gap = Some("refused".into()),
            3 => Arc::make_mut(&mut pull.diff).files[2].content = Content::Missing("withheld".into()),
            _ => {}
        }
        let statuses = judged(&pull, &said.iter().map(|status| (*status, "new-checkout")).collect::<Vec<_>>());
        prop_assert!(statuses.iter().all(|status| matches!(status, GatingStatus::Ungated | GatingStatus::Unclear)));
        prop_assert_eq!(statuses[0] == GatingStatus::Ungated, said[0] == "ungated");
    }
}
