use std::sync::Arc;

use proptest::prelude::*;

use super::cohort::OutsideUse;
use super::language::{ALL, SourceLanguage};
use super::*;
use crate::diff::{Content, FileDiff, FileStatus, parse_hunks};
use crate::env::Environment;
use crate::git::Git;

type Sources<'a> = &'a [(&'a str, &'a str)];

const PAY: (&str, &str) =
    ("api/pay.py", "from lib.fees import card_fee\n\ndef pay():\n    return card_fee()\n");
const FEES: (&str, &str) = ("lib/fees.py", "def card_fee():\n    return 1\n");
const COLOURS: (&str, &str) = ("lib/colours.py", "def brand_colour():\n    return 'red'\n");
const CHECKOUT: (&str, &str) =
    ("checkout.py", "from api.pay import pay\n\ndef checkout():\n    return pay()\n");
const TEST: (&str, &str) =
    ("a/test_pay.py", "from api import pay\n\ndef test_pay():\n    assert pay.pay()\n");

fn index(sources: Sources) -> CodeIndex {
    let file = |(path, text): &(&str, &str)| {
        let language = SourceLanguage::of(path)?;
        let outline = extract::outline(language, text.as_bytes())?;
        Some(IndexedFile::new(path.to_string(), language, Arc::new(outline)))
    };
    let mut files: Vec<IndexedFile> = sources.iter().filter_map(file).collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    CodeIndex { files }
}

fn diff(path: &str, status: FileStatus, patch: &str) -> FileDiff {
    FileDiff::new(path.into(), status, Content::Text(parse_hunks(patch).unwrap()))
}

fn added((path, text): &(&str, &str)) -> FileDiff {
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    diff(path, FileStatus::Added, &format!("@@ -0,0 +1,{} @@\n{lines}", text.lines().count()))
}

fn cohorts(new: Sources, unchanged: Sources) -> Vec<Cohort> {
    let diffs: Vec<FileDiff> = new.iter().map(added).collect();
    index(&[new, unchanged].concat()).cohorts(&diffs.iter().collect::<Vec<_>>())
}

fn files(cohorts: &[Cohort]) -> Vec<String> {
    cohorts.iter().map(|cohort| cohort.files.join(" ")).collect()
}

#[test]
fn cohorts_follow_calls_and_not_folders() {
    let found = cohorts(&[COLOURS, FEES, TEST, PAY], &[CHECKOUT]);
    assert_eq!(files(&found), ["api/pay.py lib/fees.py a/test_pay.py", "lib/colours.py"]);
    assert_eq!(found[0].diagram(), ["pay (api/pay.py)", "└─ card_fee (lib/fees.py)"]);
    let path = "checkout.py".into();
    let name = "checkout".into();
    let uses = "pay".into();
    assert_eq!(found[0].reach, [OutsideUse { path, line: 4, name, uses }]);
    assert_eq!((found[0].tested, found[1].tested), (true, false));
}

/// The last file of each case defines the same name, and is not the one that is meant.
#[test]
fn each_language_finds_the_definition_that_is_meant() {
    let cases: [[(&str, &str); 3]; 9] = [
        [
            ("src/pay.rs", "use crate::fees::Fee;\nfn pay() { dbg!(Fee::new()); }"),
            ("src/fees.rs", "pub struct Fee;\nimpl Fee {\n    pub fn new() {}\n}"),
            ("src/old.rs", "pub struct Fee;\nimpl Fee {\n    pub fn new() {}\n}"),
        ],
        [
            ("src/pay.rs", "fn pay() { crate::fees::fee::<u8>(); }"),
            ("src/fees/mod.rs", "pub fn fee<T>() {}"),
            ("src/old.rs", "pub fn fee<T>() {}"),
        ],
        [PAY, FEES, ("old/rates.py", FEES.1)],
        [
            ("pay/a.go", "package pay\nimport \"x.io/fees\"\nfunc Pay() { fees.Fee() }\n"),
            ("fees/a.go", "package fees\nfunc Fee() {}\n"),
            ("old/a.go", "package old\nfunc Fee() {}\n"),
        ],
        [
            ("pay.js", "const { fee } = require('./fees');\nfunction pay() { fee(); }"),
            ("fees.js", "exports.fee = () => 1;"),
            ("old.js", "exports.fee = () => 1;"),
        ],
        [
            ("pay.ts", "import * as f from './fees';\nfunction pay(): void { f.fee(); }"),
            ("fees.ts", "export const fee = (): number => 1;"),
            ("old.ts", "export const fee = (): number => 1;"),
        ],
        [
            ("pay.tsx", "import { Fee } from './fees';\nconst Pay = () => <Fee />;"),
            ("fees.jsx", "export function Fee() { return <b />; }"),
            ("old.jsx", "export function Fee() { return <b />; }"),
        ],
        [
            ("a/Pay.java", "import b.Fees;\nclass Pay {\n  void pay() { Fees.fee(); }\n}"),
            ("b/Fees.java", "class Fees {\n  static void fee() {}\n}"),
            ("c/Fees.java", "class Fees {\n  static void fee() {}\n}"),
        ],
        [
            ("pay.rb", "def pay\n  Fees.fee\nend"),
            ("fees.rb", "class Fees\n  def self.fee\n    1\n  end\nend"),
            ("old.rb", "class Old\n  def self.fee\n    1\n  end\nend"),
        ],
    ];
    for case in cases {
        let found = cohorts(&case, &[]);
        assert_eq!(files(&found), [format!("{} {}", case[0].0, case[1].0), case[2].0.into()]);
        assert!(!found[0].calls.is_empty() && !found[1].by_path, "{found:?}");
    }
}

#[test]
fn a_name_that_may_mean_something_else_joins_nothing() {
    let cart = ("cart.py", "class Cart:\n    def get(self): pass\n    def add_line(self): pass");
    let cases: [Sources; 6] = [
        &[
            ("src/a.rs", "use crate::text::Line;\nfn a(text: u8) { b(text); }"),
            ("src/text/x.rs", "fn text() {}"),
        ],
        &[("a.py", "def a(x):\n    x.get()"), cart],
        &[
            ("a.py", "def a(x):\n    x.add_line()"),
            ("bill.py", "class Bill:\n    def add_line(self): pass"),
            cart,
        ],
        &[("a.js", "card_fee();"), FEES],
        &[("a.py", "from stripe import card_fee\ncard_fee()"), FEES],
        &[
            ("src/a.rs", "use std::process::Command;\nfn a() { Command::new(); }"),
            ("src/process.rs", "struct Command;\nimpl Command {\n    fn new() {}\n}"),
        ],
    ];
    for case in cases {
        assert_eq!(cohorts(case, &[]).len(), case.len(), "{case:?}");
    }
}

#[test]
fn only_changed_definitions_join_files() {
    let fees = ("lib/fees.py", "def card_fee():\n    return 1\ndef other():\n    return 2\n");
    for (patch, expected) in [
        ("@@ -2,1 +2,1 @@\n-    return 0\n+    return 1\n", 1),
        ("@@ -1,3 +1,2 @@\n def card_fee():\n-    log()\n     return 1\n", 1),
        ("@@ -4,1 +4,1 @@\n-    return 0\n+    return 2\n", 2),
        ("@@ -2,3 +2,2 @@\n     return 1\n-def gone(): pass\n def other():\n", 2),
    ] {
        let changed = diff(fees.0, FileStatus::Modified, patch);
        let found = index(&[PAY, fees]).cohorts(&[&added(&PAY), &changed]);
        assert_eq!(found.len(), expected, "{patch}");
    }
}

#[test]
fn a_rust_module_joins_its_parent_and_inline_tests_count() {
    let tested = "fn fee() {}\n#[cfg(test)]\nmod tests {\n    fn t() { super::fee() }\n}";
    let found = cohorts(&[("src/lib.rs", "mod fees;"), ("src/fees.rs", tested)], &[]);
    assert_eq!(files(&found), ["src/lib.rs src/fees.rs"]);
    assert!(found[0].tested);
}

#[test]
fn a_key_outlasts_moved_lines() {
    let moved = format!("# A note.\n\n{}", FEES.1);
    let key = |fees: &str| cohorts(&[PAY, (FEES.0, fees)], &[])[0].key.clone();
    assert_eq!(key(FEES.1), key(&moved));
}

#[test]
fn files_without_an_index_group_by_folder() {
    let found = cohorts(&[("lib/a.el", "(a)"), ("lib/bad.py", "def ("), ("a.md", "a"), FEES], &[]);
    assert_eq!(files(&found), ["lib/fees.py", "a.md", "lib/a.el lib/bad.py"]);
    assert_eq!(found.iter().map(|it| it.by_path).collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn lone_files_gather_and_a_title_names_what_changed_most() {
    let long = "def short():\n    pass\n\ndef long():\n    a = 1\n    return a\n";
    let lone = [("tests/test_a.py", "def test_a():\n    pass\n"), ("tests/test_b.py", "b = 1\n")];
    let notes = [("docs/a/1.md", "a"), ("docs/b/c/2.md", "b"), ("etc/3.md", "c")];
    let found = cohorts(&[&[("lib/x.py", long)], &lone[..], &notes].concat(), &[]);
    let titles: Vec<&str> = found.iter().map(|it| it.title.as_str()).collect();
    assert_eq!(titles[1..], ["long, short in lib/x.py", "Files in docs", "etc/3.md"]);
    assert_eq!(found[0].files, lone.map(|(path, _)| path));
}

#[test]
fn neighbours_mix_the_three_relations() {
    let index = index(&[PAY, FEES, COLOURS, CHECKOUT, TEST]);
    let found = index.neighbours(&[&added(&PAY)], 8);
    let seen: Vec<_> = found
        .iter()
        .map(|it| (it.name.as_str(), it.first_line, it.last_line, it.relation))
        .collect();
    let expected = [
        ("card_fee", 1, 2, NeighbourRelation::Called),
        ("checkout", 3, 4, NeighbourRelation::Caller),
        ("test_pay", 3, 4, NeighbourRelation::Test),
    ];
    assert_eq!(seen, expected);
    assert_eq!(index.neighbours(&[&added(&PAY)], 1), &found[..1]);
}

#[tokio::test]
async fn a_commit_is_indexed_alike_from_any_state_of_the_cache() {
    let repository = tempfile::tempdir().unwrap();
    let cache = tempfile::tempdir().unwrap();
    let env = Environment::current().with("GIT_CONFIG_GLOBAL", "/dev/null");
    let git = Git::new(repository.path(), &env);
    let huge = "a = 1\n".repeat(100_000);
    for (name, text) in
        [("a.py", FEES.1), ("b.py", FEES.1), ("bad.py", "def ("), ("huge.py", huge.as_str())]
    {
        std::fs::write(repository.path().join(name), text).unwrap();
    }
    for command in ["init", "add .", "-c user.name=A -c user.email=a@example.com commit -m a"] {
        git.run(&command.split(' ').collect::<Vec<_>>()).await.unwrap();
    }
    for state in ["cold", "warm", "damaged"] {
        if state == "damaged" {
            let file = std::fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap();
            std::fs::write(file.path(), "nonsense").unwrap();
        }
        let index = CodeIndex::build(&git, "HEAD", cache.path()).await.unwrap();
        let paths: Vec<&str> = index.files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, ["a.py", "b.py"], "{state}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_file_is_in_one_cohort(
        new in prop::sample::subsequence(vec![PAY, FEES, COLOURS, CHECKOUT, TEST, ("a.md", "a")], 0..=6),
    ) {
        let mut found: Vec<String> = cohorts(&new, &[]).into_iter().flat_map(|it| it.files).collect();
        let mut expected: Vec<String> = new.iter().map(|(path, _)| path.to_string()).collect();
        found.sort();
        expected.sort();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn no_text_panics(text in "(use |import |def |fn |[aBé.:(){}\"; \n]){0,20}") {
        for language in ALL {
            extract::outline(language, text.as_bytes());
        }
    }
}
