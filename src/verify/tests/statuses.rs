use super::VerificationStatus::*;
use super::*;
use crate::sandbox::SandboxLimits;

const STATS: (&str, &str) = ("stats.py", "def mean(xs):\n    return sum(xs) / len(xs)\n");
const GOOD: &str = "    return sum(xs) / len(xs) if xs else 0";

fn test(body: &str) -> String {
    format!(
        "import os, unittest\nfrom stats import mean\nclass T(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
    )
}

fn unittest() -> SandboxCommands {
    SandboxCommands { test: Some("python3 -m unittest".into()), ..SandboxCommands::default() }
}

async fn stats(more: &[(&str, &str)]) -> Repo {
    let existing = test("assert mean([1, 3]) == 2");
    Repo::new(&[&[STATS, ("test_stats.py", &existing)], more].concat()).await
}

fn good() -> FixAttempt {
    fix("stats.py", 2, GOOD)
}

fn proof() -> FixAttempt {
    good().tested("test_empty.py", &test("assert mean([]) == 0"))
}

#[tokio::test(flavor = "multi_thread")]
async fn each_status_is_reached_with_the_users_command_and_with_ours() {
    for commands in [unittest(), SandboxCommands::default()] {
        let repo = stats(&[]).await;
        let checkout = repo.checkout(commands).await;
        let proven = expect(&checkout, proof(), Proven, "1 existing test passed").await;
        assert_eq!((proven.reproduced, proven.compiles), (Some(true), Some(true)));
        let passing = expect(&checkout, good(), TestsPass, "(1 passed, `python3 -m ").await;
        assert_eq!((passing.passed, passing.failed), (Some(1), Some(0)));
        expect(&checkout, FixAttempt { with_tests: false, ..proof() }, Compiles, "py_compile")
            .await;
        let wrong = expect(&checkout, fix("stats.py", 2, "    return 0"), Failed, "1 failed").await;
        let broken =
            expect(&checkout, fix("stats.py", 2, "    return ("), Failed, "SyntaxError").await;
        assert_eq!((wrong.compiles, broken.compiles), (Some(true), Some(false)));
        expect(&checkout, fix("stats.py", 9, "x"), NotVerified, "has no lines 9 to 9").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_test_proves_nothing_unless_it_runs_fails_and_then_passes() {
    let repo = stats(&[]).await;
    let checkout = repo.checkout(unittest()).await;
    let passes = test("assert mean([2]) == 2");
    let never = test("assert False");
    for (path, content, said, reproduced) in [
        ("test_new.py", passes.as_str(), "not reproduced", Some(false)),
        ("test_new.py", &never, "does not pass with the fix either", None),
        ("test_new.py", "from stats import mean\nmean([])\n", "does not load", None),
        ("test_new.py", "", "no test of the new file ran", None),
        ("test_stats.py", &test("assert mean([]) == 0"), "not a new file", None),
    ] {
        let verification = expect(&checkout, good().tested(path, content), TestsPass, said).await;
        assert_eq!(verification.reproduced, reproduced);
    }
    let alone =
        expect(&checkout, FixAttempt { edit: None, ..proof() }, NotVerified, "fails on the head")
            .await;
    assert_eq!(alone.reproduced, Some(true));
    // The user's command does not look there.
    expect(&checkout, good().tested("tests/test_new.py", &test("mean([])")), Proven, "tests/")
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proof_needs_every_existing_test_as_it_was_and_none_skipped() {
    let caller = "import unittest, report\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertRaises(ZeroDivisionError, report.mean, [])\n";
    let repo =
        stats(&[("report.py", "from stats import mean\n"), ("test_report.py", caller)]).await;
    expect(&repo.checkout(SandboxCommands::default()).await, proof(), Failed, "breaks tests").await;

    let repo = stats(&[]).await;
    let checkout = repo.checkout(unittest()).await;
    let skips =
        test("pass") + "    def test_more(self):\n        mean([])\n        self.skipTest('')\n";
    expect(&checkout, good().tested("test_new.py", &skips), TestsPass, "does not pass").await;
    let patch = "--- a/stats.py\n+++ b/stats.py\n@@\n-    return sum(xs) / len(xs)\n+    return 0\n\
        --- a/test_stats.py\n+++ b/test_stats.py\n@@\n-        assert mean([1, 3]) == 2\n+        pass\n";
    let rewrites = FixAttempt { edit: Some(FixEdit::Patch(patch.into())), ..proof() };
    expect(&checkout, rewrites, TestsPass, "changes test_stats.py too").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_wrong_before_is_not_blamed_on_the_fix() {
    let repo = stats(&[("test_other.py", "import not_installed_anywhere\n"), ("a.txt", "a")]).await;
    let checkout = repo.checkout(unittest()).await;
    let stuck =
        expect(&checkout, proof(), NotVerified, "No module named 'not_installed_anywhere'").await;
    assert_eq!((stuck.reproduced, stuck.compiles), (Some(true), Some(true)));
    expect(&checkout, fix("stats.py", 2, "    return 0"), Failed, "breaks tests").await;
    let absent =
        SandboxCommands { test: Some("no-such-tool".into()), ..SandboxCommands::default() };
    expect(&repo.checkout(absent).await, good(), NotVerified, "needs a tool").await;
    expect(
        &repo.checkout(SandboxCommands::default()).await,
        fix("a.txt", 1, "b"),
        NotVerified,
        "CheckCommand",
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_test_is_no_pass() {
    let repo = Repo::new(&[STATS]).await;
    expect(&repo.checkout(unittest()).await, good(), Compiles, "no test that ran").await;
    expect(&repo.checkout(SandboxCommands::default()).await, good(), Compiles, "no related test")
        .await;
    let silent =
        SandboxCommands { test: Some("python3 -m unittest 2>/dev/null".into()), ..unittest() };
    let repo = stats(&[]).await;
    expect(&repo.checkout(silent).await, good(), Compiles, "no test that ran").await;
    let leaves = fix("stats.py", 2, "    import os; os._exit(0)");
    expect(&repo.checkout(unittest()).await, leaves, NotVerified, "fewer tests run").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_path_must_stay_in_the_copy() {
    let repo = stats(&[("link", "-> /tmp"), ("alias.py", "-> stats.py")]).await;
    let checkout = repo.checkout(unittest()).await;
    for (path, said) in [
        ("../test_a.py", "outside the copy"),
        ("/tmp/test_a.py", "outside the copy"),
        (".git/hooks/a", "outside the copy"),
        ("link/test_a.py", "through a symlink"),
        ("alias.py", "through a symlink"),
    ] {
        expect(&checkout, good().tested(path, ""), NotVerified, said).await;
        expect(&checkout, fix(path, 1, "x"), NotVerified, said).await;
        let edit = Some(FixEdit::Patch(format!("--- /dev/null\n+++ {path}\n+x")));
        expect(&checkout, FixAttempt { edit, ..good() }, NotVerified, said).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_patch_can_add_change_and_delete() {
    let repo = stats(&[
        ("old.py", "x = 1\n"),
        ("test_gone.py", &test("assert os.path.exists('old.py') != os.path.exists('safe.py')")),
    ])
    .await;
    let patch = "@@\n-    return sum(xs) / len(xs)\n+    import safe; return safe.over(sum(xs), len(xs))\n\
        --- /dev/null\n+++ b/safe.py\n+over = lambda a, b: b and a / b\n--- a/old.py\n+++ /dev/null\n-x = 1";
    let attempt = FixAttempt { edit: Some(FixEdit::Patch(patch.into())), ..proof() };
    expect(&repo.checkout(unittest()).await, attempt, Proven, "2 existing tests").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_test_that_reaches_a_limit_is_not_verified() {
    let repo = stats(&[]).await;
    let mut checkout = repo.checkout(unittest()).await;
    checkout.sandbox =
        checkout.sandbox.limited(SandboxLimits { output: 1024 * 1024, ..SandboxLimits::default() });
    let endless = good().tested("test_new.py", "while True: print('x' * 999)");
    expect(&checkout, endless, NotVerified, "output limit of 1 MiB").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_copy_is_the_commit_whatever_its_attributes_and_the_clone_say() {
    let attributes = "test_stats.py export-ignore\nid export-subst\n";
    let checks =
        test("assert open('id').read() == '$Format:%H$' and not os.path.exists('untracked')");
    let repo =
        stats(&[(".gitattributes", attributes), ("id", "$Format:%H$"), ("test_id.py", &checks)])
            .await;
    repo.write(&[("stats.py", "edited by the user"), ("untracked", "")]);
    expect(&repo.checkout(unittest()).await, good(), TestsPass, "2 passed").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_unchanged_commit_leaves_anything_and_only_for_itself() {
    let repo = stats(&[]).await;
    // It reports as many tests as there have been runs whose cache it sees.
    let counter = r#"echo >> $BOX/cache/runs; echo "$(wc -l < $BOX/cache/runs) passed in 0s""#;
    let commands = SandboxCommands { test: Some(counter.into()), ..SandboxCommands::default() };
    for _ in 0..2 {
        let checkout = repo.checkout(commands.clone()).await;
        expect(&checkout, good(), TestsPass, "(2 passed").await;
        expect(&checkout, good(), TestsPass, "(2 passed").await;
    }
    repo.commit(&[("another", "")]).await;
    expect(&repo.checkout(commands).await, good(), TestsPass, "(2 passed").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remembered_pass_is_tried_again_before_a_fix_is_blamed() {
    let repo = stats(&[]).await;
    let extra = Repo::new(&[("library", "")]).await;
    let test = Some(format!("cat {} && python3 -m unittest", extra.path("library").display()));
    let commands =
        SandboxCommands { test, read_only: vec![extra.path("")], ..SandboxCommands::default() };
    expect(&repo.checkout(commands.clone()).await, good(), TestsPass, "").await;
    fs::remove_file(extra.path("library")).unwrap();
    expect(&repo.checkout(commands).await, good(), NotVerified, "already fails").await;
}
