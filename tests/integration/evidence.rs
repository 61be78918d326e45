//! What code adds to the reviewers' opinions: fixes that were tried, cohorts, and gates.

use std::io::Write;

use crate::support::*;

const TEST: &str = "import unittest\nfrom stats import mean\nclass Mean(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(mean(INPUT), OUTPUT)\n";
const MEAN: &str = "    return sum(items) / len(items)";

fn test_of(input: &str, output: &str) -> String {
    TEST.replace("INPUT", input).replace("OUTPUT", output)
}

fn with(base: &[(&str, &str)], head: &[(&str, &str)], review: &str) -> (World, Panel) {
    let world = World::new();
    world.repo.commit(base);
    world.github.open(head);
    let panel = Panel::on(&world, review);
    (world, panel)
}

/// Most containers have no sandbox. The test then says that it was skipped, or fails in CI.
#[expect(clippy::explicit_write, reason = "the test harness hides what `eprintln!` prints")]
fn has_sandbox(world: &World) -> bool {
    let has = world.cli(&["doctor"]).stdout.contains("bubblewrap starts");
    if !has {
        assert!(std::env::var_os("CI").is_none(), "there is no sandbox here");
        writeln!(std::io::stderr(), "SKIPPED: there is no sandbox here").unwrap();
    }
    has
}

fn api(paths: &[&str]) -> String {
    let path = |path: &&str| {
        format!(
            "  {path}:\n    get:\n      responses:\n        '200':\n          $ref: 'parts.yaml#/Fine'\n"
        )
    };
    format!("openapi: 3.0.3\npaths:\n{}", paths.iter().map(path).collect::<String>())
}

fn parts(kind: &str) -> String {
    format!(
        "Fine:\n  description: Fine\n  content:\n    application/json:\n      schema: {{type: {kind}}}\n"
    )
}

fn png(colour: u8) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::GrayImage::from_pixel(4, 4, image::Luma([colour]))
        .write_to(&mut bytes, image::ImageFormat::Png)
        .unwrap();
    bytes.into_inner()
}

#[test]
fn a_fix_is_proven_or_withdrawn_and_the_comment_says_so() {
    let head = [
        ("stats.py", format!("def mean(items):\n{MEAN}\n")),
        ("test_stats.py", test_of("[1, 3]", "2")),
    ];
    let settings = "[RepoConfigs.'acme/shop']\nVerify = true\nTestCommand = 'python3 -m unittest'";
    let (world, panel) = with(&[], &[(head[0].0, &head[0].1), (head[1].0, &head[1].1)], "");
    let on_mean = |category: &str, replacement: &str| {
        let test = json!({"path": "test_empty.py", "content": test_of("[]", "0")});
        finding(
            json!({"path": "stats.py", "line": 2, "evidence": MEAN, "category": category, "fix": {"replacement": replacement}, "test": test}),
        )
    };
    panel.files(&[
        on_mean("correctness", &format!("{MEAN} if items else 0")),
        on_mean("quality", "    return ("),
    ]);
    assert_holds(&world.review(&[])["findings"][0]["verification"]["detail"], "Verify is off");
    if !has_sandbox(&world) {
        return;
    }
    panel.configure(&world, settings);
    let findings = world.review(&["--publish"])["findings"].clone();
    let outcomes: Vec<Value> = findings
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| fields(finding, "verification/status demoted fix/exact"))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([["proven", null, true], ["failed", "Its fix does not compile", null]])
    );
    assert_holds(world.github.mine().1.concat(), "Proven: the new test fails without the fix");
    assert_holds(world.cli(&["review", PR, "--format", "sarif"]).stdout, "\"proven\"");
}

fn write_mean(world: &World, line: &str) {
    world.repo.write("stats.py", format!("def mean(items):\n{line}\n"));
}

/// A proven finding on the line `MEAN` has been handed back. `None` without a sandbox.
fn after_a_proof() -> Option<(World, Panel, Daemon)> {
    let world = World::with_work();
    let panel = Panel::on(
        &world,
        "[RepoConfigs.'acme/shop']\nVerify = true\nTestCommand = 'python3 -m unittest'",
    );
    if !has_sandbox(&world) {
        return None;
    }
    let mended = format!("{MEAN} if items else 0");
    write_mean(&world, MEAN);
    world.repo.write("test_stats.py", test_of("[1, 3]", "2"));
    let test = json!({"path": "test_empty.py", "content": test_of("[]", "0")});
    panel.files(&[finding(json!({"path": "stats.py", "line": 2, "evidence": MEAN, "fix": {"replacement": mended}, "test": test}))]);
    let mut daemon = world.serve_work();
    assert_eq!(daemon.review()["findings"][0]["verification"]["status"], "proven");
    daemon.ask("AdoptFindings");
    daemon.submit("REQUEST_CHANGES");
    panel.files(&[]);
    Some((world, panel, daemon))
}

#[test]
fn a_proof_outlasts_a_milder_refiling_and_shows_when_the_defect_is_back() {
    let Some((world, panel, mut daemon)) = after_a_proof() else { return };
    let falsely_fixed = "    return sum(items) // len(items)";
    let refiled =
        json!({"path": "stats.py", "line": 2, "evidence": falsely_fixed, "priority": "P2"});
    for (line, filed, verdict) in [
        (falsely_fixed, vec![finding(refiled)], "hold"),
        ("    return 1 / len(items) * sum(items)", vec![], "hold"),
        ("    return sum(items) / max(len(items), 1)", vec![], "ship"),
        ("    return len(items) ** -1 * sum(items)", vec![], "hold"),
        ("    return sum(items) / (len(items) or 1)", vec![], "ship"),
    ] {
        write_mean(&world, line);
        panel.files(&filed);
        daemon.ask("SyncPR");
        assert_eq!(daemon.review()["verdict"], verdict, "{line}");
    }
}

#[test]
fn a_proof_stands_under_another_target_while_its_test_fails_there() {
    for (committed, verdict) in [
        ("def mean(items):\n    return 1 / len(items) * sum(items)\n", "hold"),
        ("def mean(items):\n    return sum(items) / max(len(items), 1)\n", "ship"),
        ("def total(items):\n    return sum(items)\n", "ship"),
        ("def _of(xs):\n    return 1 / len(xs) * sum(xs)\n\n\nmean = _of\n", "hold"),
    ] {
        let Some((world, _panel, _daemon)) = after_a_proof() else { return };
        world.repo.commit(&[("stats.py", committed)]);
        world.repo.write("stats.py", format!("{committed}print('not committed')\n"));
        for _ in 0..2 {
            let ran = world.cli_in_the_repository(&["review", "main..topic", "--json", "--force"]);
            let output: Value = serde_json::from_str(&ran.stdout).unwrap();
            assert_eq!(
                fields(&output, "report/verdict report/findings/1"),
                json!([verdict, null]),
                "{committed}"
            );
        }
    }
}

#[test]
fn a_proven_findings_test_runs_again_for_its_thread_and_for_the_next_review() {
    let Some((world, _panel, mut daemon)) = after_a_proof() else { return };
    write_mean(&world, "    return 1 / len(items)\nimport not_installed");
    daemon.ask("SyncPR");
    let report = daemon.review();
    assert_holds(&report["findings"][0]["verification"]["detail"], "could not be run again");

    for (line, passes, open) in [
        ("    return 1 / len(items) * sum(items)", false, 1),
        ("    return sum(items) / max(len(items), 1)", true, 0),
    ] {
        write_mean(&world, line);
        if passes {
            // With the test passing, the old line in another function is not the finding's.
            world
                .repo
                .write("other.py", format!("def average(items):\n    assert items\n{MEAN}\n"));
        }
        world.agent(&["request"]);
        daemon.ask("OpenPR");
        while daemon.ask("GetPROutline")["threads"][0]["local"]["test_passes"] != passes {
            daemon.note("PRUpdated");
        }
        assert_eq!(daemon.review()["findings"].as_array().unwrap().len(), open);
        daemon.call("RunAIFeature", json!({"Feature": REVIEW, "Force": true}));
        assert_eq!(daemon.finished(REVIEW)["report"]["findings"].as_array().unwrap().len(), open);
    }
}

#[test]
fn a_breaking_api_change_blocks_until_it_is_accepted_for_that_head() {
    let base = [("api.yaml", api(&["/cart"])), ("parts.yaml", parts("string"))];
    let (world, _panel) = with(
        &[(base[0].0, &base[0].1), (base[1].0, &base[1].1)],
        &[("parts.yaml", &parts("array"))],
        "",
    );
    let mut daemon = world.serve();
    assert_eq!(
        fields(&daemon.review(), "verdict axes/api-contract/verdict axes/api-contract/gated"),
        json!(["block", "fail", true])
    );
    assert_holds(daemon.refusal("AcceptAxis", json!({"Axis": "correctness"})), "No measurement");
    let accepted = daemon.call("AcceptAxis", json!({"Axis": "api-contract"}));
    assert_eq!(
        fields(&accepted, "verdict output/report/axes/api-contract/verdict"),
        json!(["ship", "warn"])
    );

    let first = world.github.head(1);
    world.github.push(1, &[("notes.py", "x = 1\n")]);
    world.github.comment(1, "boss", &format!("/accept api-contract {first:.7}"));
    assert_eq!(daemon.review()["verdict"], "block");
    world.github.comment(1, "boss", &format!("/accept api-contract {:.7}", world.github.head(1)));
    assert_eq!(daemon.report()["verdict"], "ship");
}

#[test]
fn an_accepted_break_covers_none_that_a_change_of_base_brings() {
    let world = World::new();
    let first = world.repo.commit(&[
        ("api.yaml", &api(&["/cart", "/login", "/old"])),
        ("parts.yaml", &parts("string")),
    ]);
    world.repo.git(&["branch", "release"]);
    world.repo.commit(&[("api.yaml", &api(&["/cart", "/old"]))]);
    world.github.open(&[("api.yaml", &api(&["/cart"]))]);
    let _panel = Panel::on(&world, "");
    let head = world.github.head(1);
    let mut daemon = world.serve();
    daemon.review();
    daemon.call("AcceptAxis", json!({"Axis": "api-contract"}));
    world.github.comment(1, "boss", &format!("/accept api-contract {head:.7}"));
    assert_eq!(daemon.report()["verdict"], "ship");

    world.github.retarget(1, "release");
    assert_eq!(daemon.review()["verdict"], "block");
    assert_eq!(world.review(&["--force"])["verdict"], "block");
    let in_a_new_home = |name: &str| {
        let mut command = world.command(&["review", PR, "--fail-on", "block"]);
        command.env("CRS_HOME", world.path(name)).output().unwrap().status.code()
    };
    assert_eq!(in_a_new_home("before"), Some(3));
    assert_eq!(daemon.call("AcceptAxis", json!({"Axis": "api-contract"}))["verdict"], "ship");
    daemon.call("AcceptAxis", json!({"Axis": "api-contract", "Accepted": false}));
    assert_eq!(daemon.report()["verdict"], "block");
    world.github.comment(1, "boss", &format!("/accept api-contract {first:.7}..{head:.7}"));
    assert_eq!(daemon.report()["verdict"], "ship");
    assert_eq!(in_a_new_home("after"), Some(0));
}

#[test]
fn a_contract_that_a_failed_fetch_left_unchecked_is_compared_when_asked_again() {
    let (world, panel) = with(
        &[("api.yaml", &api(&["/cart", "/old"])), ("parts.yaml", &parts("string"))],
        &[("api.yaml", &api(&["/cart"]))],
        "",
    );
    world.configure(&format!(
        "Workflows = []\n[[AIFeatures]]\nID = '{REVIEW}'\nEnabled = true\nCommand = '{}'",
        panel.command
    ));
    let outcome = || fields(&world.review(&[]), "verdict axes/api-contract/verdict");
    world.github.intercept(|request, _| {
        request.holds("git-upload-pack").then(|| Reply::new(502, "Bad gateway"))
    });
    assert_eq!(outcome(), json!(["hold", "unavailable"]));
    world.github.intercept(|_, _| None);
    assert_eq!(outcome(), json!(["block", "fail"]));
}

#[test]
fn a_document_that_cannot_be_compared_holds_and_a_rewritten_one_passes() {
    let as_json = json!({"openapi": "3.0.3", "paths": {"/cart": {"get": {"responses": {"200": {"$ref": "parts.yaml#/Fine"}}}}}}).to_string();
    for (head, expected) in [
        (("api.yaml", "openapi: 3.0.3\npaths: {a: [}"), ["hold", "partial"]),
        (("api.json", &as_json), ["ship", "pass"]),
    ] {
        let world = World::new();
        world.repo.commit(&[("api.yaml", &api(&["/cart"])), ("parts.yaml", &parts("string"))]);
        world.repo.git(&["rm", "-q", "api.yaml"]);
        world.github.open(&[head]);
        let _panel = Panel::on(&world, "");
        assert_eq!(
            fields(&world.review(&[]), "verdict axes/api-contract/verdict"),
            json!(expected)
        );
    }
}

#[test]
fn a_changed_snapshot_gates_only_if_asked_to() {
    for (after, gates, expected) in [
        (png(9), "[]", ["ship", "fail"]),
        (png(9), "['visual']", ["block", "fail"]),
        (b"\x89PNG\0".to_vec(), "['visual']", ["hold", "unavailable"]),
    ] {
        let world = World::new();
        world.repo.write("snapshots/home.png", png(0));
        world.repo.commit(&[]);
        world.repo.write("snapshots/home.png", after);
        world.github.open(&[]);
        let _panel = Panel::on(&world, &format!("GatedAxes = {gates}"));
        let report = world.review(&[]);
        assert_eq!(fields(&report, "verdict axes/visual/verdict"), json!(expected));
        let difference = report["axes"]["visual"]["images"][0]["difference"].as_str();
        assert_eq!(
            difference.is_some_and(|file| std::path::Path::new(file).is_file()),
            expected[1] == "fail"
        );
    }
}

#[test]
fn a_benchmark_that_is_added_later_is_run_and_gates() {
    let (world, panel) = with(&[("times", "sum 10\n")], &[("times", "sum 30\n")], "");
    assert_eq!(world.review(&[])["verdict"], "ship");
    panel.configure(
        &world,
        "GatedAxes = ['performance']\n[RepoConfigs.'acme/shop']\nBenchCommand = 'cat times'",
    );
    let expected = if has_sandbox(&world) { ["block", "fail"] } else { ["hold", "unavailable"] };
    assert_eq!(fields(&world.review(&[]), "verdict axes/performance/verdict"), json!(expected));
}

#[test]
fn files_group_by_their_calls_with_no_model() {
    let files = [
        ("a/pay.py", "from z.fees import fee\ndef pay():\n    return fee()\n"),
        ("m/colours.py", "def brand():\n    pass\n"),
        ("z/fees.py", "def fee():\n    return 1\n"),
    ];
    let (world, panel) =
        with(&[("shop.py", "from a.pay import pay\ndef checkout():\n    pay()\n")], &files, "");
    let screen = world.serve().call("OpenPR", json!({"ByCohort": true}));
    assert_eq!(column(&screen["files"], "path"), json!(["a/pay.py", "z/fees.py", "m/colours.py"]));
    assert_eq!(
        fields(&screen["cohorts"][0], "reach/0/name diagram/1"),
        json!(["checkout", "└─ fee (z/fees.py)"])
    );
    assert!(panel.take_roles().is_empty());
    world.review(&[]);
    assert_holds(panel.shown("reviewer:engineer", "related code").unwrap(), "def checkout");
}

#[test]
fn a_test_that_only_names_what_the_fix_adds_proves_nothing() {
    let stats = format!("def mean(items):\n{MEAN}\n");
    let settings = "[RepoConfigs.'acme/shop']\nVerify = true\nTestCommand = 'python3 -m unittest'";
    let (world, panel) =
        with(&[], &[("stats.py", &stats), ("test_stats.py", &test_of("[1]", "1"))], settings);
    if !has_sandbox(&world) {
        return;
    }
    let test = json!({"path": "test_new.py", "content": test_of("[]", "0").replace("mean", "mean_or_zero")});
    let fix = json!({"replacement": format!("{MEAN}\ndef mean_or_zero(items):\n    return 0")});
    panel.files(&[finding(
        json!({"path": "stats.py", "line": 2, "evidence": MEAN, "fix": fix, "test": test}),
    )]);
    let verification = &world.review(&[])["findings"][0]["verification"];
    assert_eq!(verification["status"], "tests-pass", "{verification}");
}

#[test]
fn a_break_is_found_in_a_document_of_many_files() {
    let world = World::new();
    let route = |method| format!("{method}:\n  responses:\n    '200': {{description: Fine}}\n");
    let mut root = "openapi: 3.0.3\npaths:\n".to_owned();
    for number in 0..600 {
        root += &format!("  /{number}: {{$ref: routes/{number}.yaml}}\n");
        world.repo.write(&format!("routes/{number}.yaml"), route("get"));
    }
    world.repo.commit(&[("api.yaml", &root)]);
    world.github.open(&[("routes/599.yaml", &route("put"))]);
    let _panel = Panel::on(&world, "");
    assert_eq!(world.review(&[])["axes"]["api-contract"]["verdict"], "fail");
}
