//! The built-in commands, each on a nested project with its real toolchain.

use std::io::Write;

use super::VerificationStatus::*;
use super::*;

/// Names a `node_modules` with jest, vitest, mocha, tsx and typescript.
const MODULES: &str = "CRS_TEST_NODE_MODULES";

/// A `half` on line 2 of `path` that is wrong below zero.
struct Project<'a> {
    files: &'a [(&'a str, &'a str)],
    path: &'a str,
    /// The right line, one that compiles and is wrong, and one that does not compile.
    lines: [&'a str; 3],
    new_test: (&'a str, &'a str),
    /// What makes the new test fail to load.
    unloadable: &'a str,
    runner: &'a str,
}

impl Project<'_> {
    async fn try_out(&self, commands: SandboxCommands) -> (Repo, SandboxedCheckout) {
        let repo = Repo::new(self.files).await;
        let checkout = repo.checkout(commands).await;
        let (path, test) = self.new_test;
        let [right, wrong, broken] = self.lines.map(|line| fix(self.path, 2, line));
        expect(&checkout, right.clone().tested(path, test), Proven, self.runner).await;
        let unloadable = format!("{test}\n{}", self.unloadable);
        let passing =
            expect(&checkout, right.tested(path, &unloadable), TestsPass, "does not load").await;
        assert_eq!(passing.passed, Some(1));
        assert_eq!(expect(&checkout, wrong, Failed, "breaks tests").await.failed, Some(1));
        expect(&checkout, broken, Failed, "does not compile").await;
        (repo, checkout)
    }
}

fn is_missing(program: &str) -> bool {
    let is_missing = Environment::current().find_program(program).is_none();
    if is_missing {
        skip(&format!("{program} is not installed"));
    }
    is_missing
}

/// CI has every tool, so there a test that cannot run has failed.
fn skip(why: &str) {
    assert!(Environment::current().get("CI").is_none(), "{why}");
    // Unlike `eprintln!`, this is not captured.
    writeln!(std::io::stderr(), "SKIPPED: {why}").unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn rust() {
    let source = "pub fn half(n: i32) -> i32 {\n    n.abs() / 2\n}\n#[test]\nfn even() { assert_eq!(half(4), 2); }\n#[cfg(any())]\nmod off;\n";
    let (_repo, checkout) = Project {
        files: &[
            ("Cargo.toml", "[workspace]\nmembers = ['maths']\nresolver = '2'\n"),
            ("maths/Cargo.toml", "[package]\nname = 'maths'\nedition = '2021'\n"),
            ("maths/src/lib.rs", source),
            ("maths/src/off.rs", "fn off() {}\n"),
        ],
        path: "maths/src/lib.rs",
        lines: ["n / 2", "n", "\"half\""],
        new_test: (
            "maths/tests/below.rs",
            "#[test]\nfn below() { assert_eq!(maths::half(-4), -2); }",
        ),
        unloadable: "use absent::thing;",
        runner: "cd maths && cargo test --test=below",
    }
    .try_out(SandboxCommands::default())
    .await;
    let unbuilt = FixAttempt { with_tests: false, ..fix("maths/src/off.rs", 1, "fn on() {}") };
    expect(&checkout, unbuilt, NotVerified, "does not read maths/src/off.rs").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn python() {
    let test = |n: i32| {
        format!(
            "import unittest\nfrom maths.half import half\nclass T(unittest.TestCase):\n    def test(self): assert half({n}) == {}\n",
            n / 2
        )
    };
    Project {
        files: &[
            ("api/pyproject.toml", ""),
            ("api/src/maths/__init__.py", ""),
            ("api/src/maths/half.py", "def half(n):\n    return abs(n) // 2\n"),
            ("api/tests/test_numbers.py", &test(4)),
            ("api/tests/test_unrelated.py", "raise SystemError"),
        ],
        path: "api/src/maths/half.py",
        lines: ["    return n // 2", "    return n", "    return ("],
        new_test: ("api/tests/test_below.py", &test(-4)),
        unloadable: "import absent",
        runner: "cd api && PYTHONPATH=src python3 -m ",
    }
    .try_out(SandboxCommands::default())
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn go() {
    if is_missing("go") {
        return;
    }
    let test = |name: &str, n: i32| {
        format!(
            "package maths\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ if Half({n}) != {} {{ t.Fatal(\"wrong\") }} }}\n",
            n / 2
        )
    };
    Project {
        files: &[
            ("api/go.mod", "module example.com/api\n"),
            ("api/maths/half.go", "package maths\nfunc Half(n int) int { return n * n / 8 }\n"),
            ("api/maths/even_test.go", &test("Even", 4)),
        ],
        path: "api/maths/half.go",
        lines: [
            "func Half(n int) int { return n / 2 }",
            "func Half(n int) int { return n }",
            "func Half(n int) int { return m }",
        ],
        new_test: ("api/maths/below_test.go", &test("Below", -4)),
        unloadable: "var _ = absent",
        runner: "cd api && go test -run '^(TestBelow)$' ./maths",
    }
    .try_out(SandboxCommands::default())
    .await;
}

/// `prelude` gives a test file its `it`, `assert` and `half`.
async fn script(
    extension: &str,
    manifest: &str,
    prelude: &str,
    runner: &str,
    commands: SandboxCommands,
) {
    let test =
        |n: i32| format!("{prelude}\nit('halves', () => assert.equal(half({n}), {}));\n", n / 2);
    let (first, broken) = match extension {
        "ts" => ("export const half = (n: number): number =>", "'half';"),
        "mjs" => ("export const half = (n) =>", "(;"),
        _ => ("exports.half = (n) =>", "(;"),
    };
    let path = format!("web/src/half.{extension}");
    Project {
        files: &[
            ("web/package.json", manifest),
            ("web/tsconfig.json", r#"{"include": ["src"], "compilerOptions": {"types": []}}"#),
            (&path, &format!("{first}\nMath.abs(n) / 2;\n")),
            (&format!("web/test/even.test.{extension}"), &test(4)),
        ],
        path: &path,
        lines: ["n / 2;", "n;", broken],
        new_test: (&format!("web/test/below.test.{extension}"), &test(-4)),
        unloadable: "absent();",
        runner,
    }
    .try_out(commands)
    .await;
}

const REQUIRES: &str = "const assert = require('assert'), { half } = require('../src/half');";

#[tokio::test(flavor = "multi_thread")]
async fn node() {
    if !is_missing("node") {
        let prelude = format!("{REQUIRES} const {{ it }} = require('node:test');");
        script("js", "{}", &prelude, "cd web && node --test", SandboxCommands::default()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_module_that_is_not_declared_as_one_is_checked_too() {
    if !is_missing("node") {
        let repo = Repo::new(&[("a.js", "export const a =\n1;\n")]).await;
        let checkout = repo.checkout(SandboxCommands::default()).await;
        expect(&checkout, fix("a.js", 2, "2;"), Compiles, "").await;
        expect(&checkout, fix("a.js", 2, "(;"), Failed, "SyntaxError").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runners_from_npm() {
    let Some(modules) = Environment::current().path(MODULES) else {
        return skip(&format!("{MODULES} is not set"));
    };
    let imports = |runner: &str, file: &str| {
        format!(
            "import assert from 'assert'; import {{ it }} from '{runner}'; import {{ half }} from '../src/{file}';"
        )
    };
    for (extension, runner, prelude) in [
        ("js", "jest", REQUIRES.into()),
        ("js", "mocha", REQUIRES.into()),
        ("mjs", "vitest", imports("vitest", "half.mjs")),
        ("ts", "vitest", imports("vitest", "half")),
        ("ts", "tsx", imports("node:test", "half")),
    ] {
        let manifest = format!(r#"{{"devDependencies": {{"{runner}": "*"}}}}"#);
        let commands =
            SandboxCommands { read_only: vec![modules.clone()], ..SandboxCommands::default() };
        script(extension, &manifest, &prelude, runner, commands).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn packages_in_the_clone_are_seen_and_its_workspace_links_lead_into_the_copy() {
    let repo = Repo::new(&[("package.json", "{}"), ("own/value", "old\n")]).await;
    repo.write(&[("node_modules/dep/value", "dep\n"), ("node_modules/@us/own", "-> ../../own")]);
    let check = "grep -x dep node_modules/dep/value && grep -x new node_modules/@us/own/value";
    let checkout = repo
        .checkout(SandboxCommands { check: Some(check.into()), ..SandboxCommands::default() })
        .await;
    expect(&checkout, fix("own/value", 1, "new"), Compiles, "").await;
}
