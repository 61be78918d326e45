use proptest::prelude::*;
use serde_json::{Value, json};

use super::context::{ReviewContext, ReviewInputs, ReviewReason};
use super::earlier::EarlierReview;
use super::parsed_findings::ParsedFindings;
use super::profile::RepositoryProfile;
use super::triage::SkipRules;
use super::{check, duplicates, empty_review, plan, triage};
use crate::config::review::{ReviewSettings, ReviewVerdict};
use crate::config::{PathPatterns, RepositoryRules, SandboxPolicy};
use crate::deep_review::code::anchor::LineIndex;
use crate::deep_review::code::source::CommitContents;
use crate::deep_review::history::feedback;
use crate::deep_review::output::comment::SecretMasker;
use crate::deep_review::output::publication;
use crate::deep_review::output::publication::{PublishChoices, ReviewedAndCurrent};
use crate::deep_review::types::axes::AxisResults;
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::finding::status::StatusChange;
use crate::deep_review::types::finding::{
    Finding, FindingClaim, FindingStatus, ReviewerRole, status,
};
use crate::deep_review::types::review::{CoverageGap, ReviewResult};
use crate::deep_review::types::{finding, verdict};
use crate::diff::Diff;
use crate::env::Environment;
use crate::features::samples;
use crate::model::Answer;
use crate::pull::Pull;
use crate::text::Keyword;

const DIFF: &str = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n\
    @@ -1,4 +1,5 @@\n import os\n-check_the_owner(user)\n+mean = total / count\n+log.info(\"done here\")\n \n x = 1\n\
    @@ -20,2 +21,3 @@ def f():\n y = 2\n+log.info(\"done here\")\n z = 3\n";

fn pull() -> Pull {
    Pull { diff: Diff::parse(DIFF.as_bytes()).into(), ..samples::pull(&[]) }
}

fn inputs() -> ReviewInputs {
    ReviewInputs {
        settings: ReviewSettings::default(),
        rules: RepositoryRules::default(),
        git: Err(String::new()),
        cache: std::path::PathBuf::new(),
        sandbox_policy: SandboxPolicy::default(),
        env: Environment::current(),
        profile: RepositoryProfile::default(),
        feedback: feedback::FeedbackClusters::default(),
        earlier: None,
        of_other_targets: Vec::new(),
        decisions: ReviewDecisions::default(),
        reason: ReviewReason::Asked,
        settings_digest: String::new(),
        on_filed: Box::new(drop),
    }
}

fn context<'a>(pull: &'a Pull, inputs: &'a ReviewInputs) -> ReviewContext<'a> {
    let skip_rules = SkipRules {
        ignored: [&inputs.settings.ignore, &inputs.rules.ignore],
        generated: Vec::new(),
    };
    let head = CommitContents::of(&[(
        "a.py",
        "import os\nmean = total / count\nunchanged_call(far_away)\n",
    )]);
    let triage = triage::triage(&pull.diff, &skip_rules, &head);
    ReviewContext::new(pull, inputs, head, triage, Err(String::new()))
}

fn filing(findings: &[Value]) -> ParsedFindings {
    let whole = |fields: &Value| {
        let mut said = json!({
            "kind": "bug", "priority": "P1", "category": "correctness", "confidence": 0.9, "path": "a.py", "line": 2,
            "evidence": "mean = total / count", "title": "Count can be zero", "body": "It raises.",
        });
        said.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        said
    };
    ParsedFindings::read(&Answer::new(
        json!({"findings": findings.iter().map(whole).collect::<Vec<_>>()}).to_string(),
    ))
    .unwrap()
}

fn claim(fields: Value) -> FindingClaim {
    filing(&[fields]).claims.pop().unwrap()
}

fn checked(claims: Vec<(ReviewerRole, FindingClaim)>) -> Vec<Finding> {
    let pull = pull();
    let inputs = inputs();
    check(&context(&pull, &inputs), &LineIndex::new(&pull.diff), &EarlierReview::default(), claims)
}

fn one(fields: Value) -> Finding {
    checked(vec![(ReviewerRole::Engineer, claim(fields))]).remove(0)
}

#[test]
fn a_finding_stands_on_what_it_quotes() {
    for (fields, expected) in [
        (json!({}), "RIGHT 2 2"),
        (json!({"line": 999}), "RIGHT 2 2"),
        (json!({"line": "22", "path": "./a.py"}), "RIGHT 2 2"),
        (json!({"line": 9, "path": "b/a.py"}), "RIGHT 2 2"),
        (json!({"line": 9, "evidence": "2 +mean = total/count\n3 +log.info"}), "RIGHT 2 3"),
        (json!({"line": 2, "end_line": 22}), "RIGHT 2 2"),
        (json!({"line": 9, "evidence": "check_the_owner(user)"}), "LEFT 2 2"),
        (json!({"line": 9, "evidence": "import os"}), "RIGHT 1 1"),
        (json!({"line": 22, "evidence": "log.info(\"done here\")"}), "RIGHT 22 22"),
        (json!({"line": 9, "evidence": "log.info(\"done here\")"}), "RIGHT null null"),
        (json!({"line": 9, "evidence": "invented(code)"}), "RIGHT null null, missing"),
        (json!({"evidence": "invented(code)"}), "RIGHT 2 2, missing"),
        (json!({"evidence": "unchanged_call(far_away)"}), "RIGHT 2 2"),
        (json!({"line": 4_294_967_295_u64, "end_line": -1, "evidence": ""}), "RIGHT null null"),
    ] {
        let Finding { claim, evidence_is_missing, .. } = one(fields.clone());
        let place = format!(
            "{} {} {}",
            json!(claim.side).as_str().unwrap(),
            json!(claim.line),
            json!(claim.end_line)
        );
        assert_eq!(
            place + if evidence_is_missing { ", missing" } else { "" },
            expected,
            "{fields}"
        );
    }
}

#[test]
fn only_a_fix_that_fits_its_lines_is_exact() {
    let fix = |fields: Value| one(fields).claim.fix.map(|fix| fix.exact);
    assert_eq!(fix(json!({"line": 9, "fix": {"replacement": "mean = 0"}})), Some(true));
    assert_eq!(
        fix(json!({"line": 9, "end_line": 11, "fix": {"replacement": "mean = 0"}})),
        Some(false)
    );
    let misquoted = json!({"evidence": "unchanged_call(far_away)", "fix": {"replacement": "f()"}});
    assert_eq!(fix(misquoted), Some(false));
    assert_eq!(fix(json!({"fix": {"replacement": "mean = total / count\n"}})), None);
    assert_eq!(fix(json!({"fix": {"replacement": " ", "diff": "-a\n+a\n"}})), None);
}

#[test]
fn a_fingerprint_outlasts_wording_and_not_another_defect() {
    let id = |fields: Value| one(fields).fingerprint;
    assert_eq!(
        id(json!({})),
        id(
            json!({"title": "Other", "priority": "P2", "line": 7, "evidence": "  mean = total/count"})
        )
    );
    assert_ne!(id(json!({})), id(json!({"category": "security"})));
    assert_ne!(
        id(json!({"evidence": "x = 1"})),
        id(json!({"evidence": "x = 1", "title": "Other"}))
    );
}

#[test]
fn a_malformed_finding_is_dropped_alone() {
    let filing =
        filing(&[json!({}), json!({"confidence": 90}), json!({"priority": "p3", "kind": "nit"})]);
    assert_eq!(
        (
            filing.claims.len(),
            filing.malformed.iter().map(|one| one.is_minor()).collect::<Vec<_>>()
        ),
        (1, vec![false, true])
    );
}

#[test]
fn duplicates_merge_into_the_most_severe_and_confirm_nothing() {
    let reworded =
        json!({"category": "stability", "title": "A zero count raises", "priority": "P0"});
    let other = json!({"category": "quality", "title": "Rename this variable", "body": "The name misleads."});
    let findings = checked(vec![
        (ReviewerRole::Engineer, claim(json!({}))),
        (ReviewerRole::Qa, claim(reworded)),
        (ReviewerRole::Architect, claim(other)),
    ]);
    let merged: Vec<_> = findings
        .iter()
        .map(|finding| (finding.role, finding.duplicate_of.is_some(), finding.is_confirmed()))
        .collect();
    assert_eq!(
        merged,
        [
            (ReviewerRole::Qa, false, false),
            (ReviewerRole::Engineer, true, false),
            (ReviewerRole::Architect, false, false)
        ]
    );
}

#[test]
fn nobody_confirms_their_own_finding() {
    let mut finding = one(json!({}));
    status::change(&mut finding, StatusChange::Confirm("engineer"));
    assert_eq!(finding.state.status(), FindingStatus::Open);
    let mut forged = json!(finding);
    (forged["status"], forged["confirmed_by"]) = ("consensus-ready".into(), json!(["engineer"]));
    let mut forged: Finding = serde_json::from_value(forged).unwrap();
    assert!(!forged.is_confirmed());
    status::change(&mut forged, StatusChange::Audit);
    assert_eq!(forged.state.status(), FindingStatus::Open);
}

#[test]
fn only_the_base_can_excuse_a_file() {
    let modified = |path: &str, lines: &str| {
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{lines}")
    };
    let binary = |path: &str, mode: &str| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\nindex 0000000..1111111\nBinary files /dev/null and b/{path} differ\n"
        )
    };
    let edit = "@@ -1 +1 @@\n-a\n+b\n";
    let diff = [
        modified("claims.py", "@@ -1 +1,2 @@\n+# @generated\n a\n"),
        modified("was.go", "@@ -1,2 +1,2 @@\n // Code generated by x. DO NOT EDIT.\n-a\n+b\n"),
        modified("app.min.js", edit),
        modified("vendor/lib.min.js", edit),
        modified("Cargo.lock", edit),
        "diff --git a/vendor/x.py b/x.py\nsimilarity index 100%\nrename from vendor/x.py\nrename to x.py\n".into(),
        binary("logo.png", "100644"),
        binary("tool.v2", "100755"), binary("plain", "100644"), binary("A.kt", "100644"),
    ];
    let (diff, ignore) =
        (Diff::parse(diff.concat().as_bytes()), PathPatterns::new(&["vendor".into()]).unwrap());
    let triage = triage::triage(
        &diff,
        &SkipRules { ignored: [&ignore, &ignore], generated: Vec::new() },
        &CommitContents::default(),
    );
    assert_eq!(
        triage.readable.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(),
        ["claims.py", "x.py"]
    );
    let holding: Vec<String> =
        triage.set_aside.into_iter().filter(|gap| gap.holds).flat_map(|gap| gap.paths).collect();
    assert_eq!(holding, ["app.min.js", "tool.v2", "plain", "A.kt"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_prompt() {
    let pull = pull();
    let rules = RepositoryRules::parse("guidelines = 'No floats for money.'");
    let inputs = ReviewInputs { rules, ..inputs() };
    let mut context = context(&pull, &inputs);
    let round_scope = EarlierReview::default().round_scope(&context, &[]);
    insta::assert_snapshot!(
        "prompt",
        plan::plan(&mut context, &round_scope).await.tasks[0].prompt.to_string()
    );
}

fn claims() -> impl Strategy<Value = Vec<(ReviewerRole, FindingClaim)>> {
    let places =
        [(2, "mean = total / count"), (3, "log.info"), (22, "done here"), (9, "invented(code)")];
    let titles = ["Count can be zero", "A zero count raises", "Rename this"];
    let fields = (0..3_usize, 0..4_usize, 0..4_usize, 0..3_usize, 0..3_usize, 0..=20_u8);
    let claim = move |(role, priority, place, title, category, confidence): (
        usize,
        usize,
        usize,
        usize,
        usize,
        u8,
    )| {
        let ((line, evidence), category) =
            (places[place], ["correctness", "security", "quality"][category]);
        let fields = json!({
            "priority": format!("P{priority}"), "line": line, "evidence": evidence, "title": titles[title],
            "category": category, "confidence": f64::from(confidence) / 20.0,
        });
        (ReviewerRole::ALL[role], claim(fields))
    };
    prop::collection::vec(fields.prop_map(claim), 0..7)
}

fn review(findings: Vec<Finding>) -> ReviewResult {
    let pull = pull();
    let inputs = inputs();
    let context = context(&pull, &inputs);
    ReviewResult { findings, ..empty_review(&context) }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn another_finding_or_a_lost_reviewer_never_softens_the_verdict(claims in claims(), more in claims(), pair in (0..7_usize, 0..7_usize)) {
        let before = verdict::decide(&checked(claims.clone()), &[], &AxisResults::new()).verdict;
        let mut all = checked([claims.clone(), more.clone()].concat());
        prop_assert_eq!(all.len(), claims.len() + more.len());
        if pair.0.max(pair.1) < all.len() {
            duplicates::merge_pairs(&mut all, &[pair], &|_, _| true);
        }
        prop_assert!(verdict::decide(&all, &[], &AxisResults::new()).verdict >= before);
        // A reviewer that fails is no better than one that found nothing, and is never a pass.
        let lost = verdict::decide(&checked(claims), &[CoverageGap::holding(Vec::new(), "failed")], &AxisResults::new()).verdict;
        prop_assert!(lost >= before.max(ReviewVerdict::Hold));
    }

    #[test]
    fn nothing_unconfirmed_is_published_by_default(claims in claims(), voters in prop::collection::vec(0..5_usize, 7)) {
        let mut findings = checked(claims);
        for (index, (finding, voter)) in findings.iter_mut().zip(voters).enumerate() {
            finding.claim.title = format!("Title{index}.");
            if voter < 3 {
                status::change(finding, StatusChange::Confirm(ReviewerRole::ALL[voter].word()));
            }
        }
        let pull = pull();
let inputs = inputs();
        let now = context(&pull, &inputs).live_state();
        let presented = now.apply_to(review(findings.clone()));
        let env = crate::env::Environment::current();
        let diffs = ReviewedAndCurrent { reviewed: &pull.diff, current: &pull.diff };
        let masker = SecretMasker::new(&[], &env);
        let sent = publication::prepare(&presented, now, diffs, PublishChoices::default(), &masker);
        let said = [sent.body, sent.whole_body].into_iter().chain(sent.remarks.iter().map(crate::deep_review::output::comment::InlineComment::body)).collect::<String>();
        let is_due = |finding: &Finding| finding.demoted.is_none() && finding.state.confirmed_by().iter().any(|who| who != finding.role.word());
        for finding in &findings {
            prop_assert_eq!(said.contains(&finding.claim.title), is_due(finding));
        }
        let blocks = findings.iter().any(|finding| is_due(finding) && finding.claim.priority == finding::Priority::P0);
        prop_assert_eq!(sent.event == crate::pull::ReviewEvent::RequestChanges, blocks);
    }

    #[test]
    fn any_answer_lands_on_lines_of_the_diff_or_on_none(line in 0..30_u32, end in 0..30_u32, left: bool, evidence in "(mean|log.info|x = 1|\n|é| |y|\\+|2){0,4}") {
        let finding = one(json!({"line": line, "end_line": end, "side": if left { "LEFT" } else { "RIGHT" }, "evidence": evidence}));
        prop_assert!(pull().diff.anchor("a.py", finding.claim.span()).is_ok());
    }
}
