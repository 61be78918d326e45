use proptest::prelude::*;

use super::*;

const TWINS: &str = "def a(xs):\n    return xs[0]\n\n\ndef b(xs):\n    return xs[0]\n";

/// The last line that stands for line `line` of `then`, and whether its surroundings changed.
fn track(path: &str, then: &str, line: usize, now: &str) -> (usize, bool) {
    let range = line - 1..line;
    let then = OutlinedText::new(path, then);
    let now = OutlinedText::new(path, now);
    let tracked = then.track(std::slice::from_ref(&range), &now).remove(0);
    (
        tracked.lines.end,
        then.digest_around(&range) != then.later_digest(&range, &now, &tracked.lines),
    )
}

#[test]
fn a_change_counts_only_in_the_definition_of_the_line() {
    let first_mended = TWINS.replacen("xs[0]", "next(iter(xs))", 1);
    assert_eq!(track("a.py", TWINS, 2, &first_mended), (2, true));
    assert_eq!(track("a.py", TWINS, 6, &first_mended), (6, false));
    let guarded = TWINS.replacen("    return", "    assert xs\n    return", 1);
    assert_eq!(track("a.py", TWINS, 2, &guarded), (3, true));
    assert_eq!(track("a.py", TWINS, 6, &guarded), (7, false));
}

#[test]
fn deleted_code_has_changed_though_a_twin_is_left() {
    let store =
        |name: &str| format!("class {name}:\n    def close(self):\n        self.db.close()\n");
    let both = format!("{}\n\n{}", store("Users"), store("Orders"));
    assert!(track("a.py", &both, 8, &store("Users")).1);
    assert_eq!(track("a.py", &both, 3, &store("Users")), (3, false));
    let slug = "def slug(s):\n    return s.lower()\n\n\n";
    assert!(track("a.py", &format!("{slug}{slug}{TWINS}"), 6, &format!("{slug}{TWINS}")).1);
}

#[test]
fn a_thread_keeps_to_its_route_through_an_edit_of_every_route() {
    let route = |name: &str| {
        format!(
            "app.get('/{name}', (req, res) => {{\n  const rows = db.all('{name}');\n  res.json(rows);\n}});\n\n"
        )
    };
    let then = ["users", "orders", "items"].map(route).concat();
    let grown = route("carts") + &then;
    for now in [grown.replace('\'', "\""), grown.replace("app.", "router.").replace("db.", "pool.")]
    {
        assert_eq!(track("a.js", &then, 8, &now), (13, true), "{now}");
    }
}

#[test]
fn a_thread_keeps_to_its_branch_or_test_when_the_first_line_of_that_is_edited() {
    let guards = |conditions: &[&str]| {
        let guard = |condition: &&str| format!("    if {condition}:\n        return None\n");
        format!("def log_in(user):\n{}", conditions.iter().map(guard).collect::<String>())
    };
    let then = guards(&["not user", "user.banned", "user.expired"]);
    let now = guards(&["not user", "user.locked", "user.is_banned()", "user.expired"]);
    assert_eq!(track("a.py", &then, 5, &now), (7, true));
    let (then, now) = (OutlinedText::new("a.py", &then), OutlinedText::new("a.py", &now));
    assert!(!then.track_one(4..5, &now).is_certain);

    let test = |name: &str| {
        format!("def test_{name}():\n    get('/{name}')\n    assert status() == 200\n\n")
    };
    let then = ["users", "login", "items"].map(test).concat();
    let methods: String =
        then.replace("():", "(self):").lines().map(|line| format!("    {line}\n")).collect();
    assert_eq!(track("a.py", &then, 7, &format!("class TestApi:\n{methods}")).0, 8);
}

#[test]
fn a_thread_keeps_to_its_step_or_is_in_doubt() {
    let step = |path: &str, status: u32| {
        format!("    res = get('/{path}')\n    assert res.status == {status}\n")
    };
    let test = |middle: String| {
        format!("def test_flow():\n{}{middle}{}", step("login", 200), step("bye", 200))
    };
    let now = test(step("orders", 201) + &step("cart", 200));
    assert_eq!(track("a.py", &test(step("orders", 200)), 5, &now), (5, true));

    let guarded =
        |call: &str| format!("    try:\n        {call}()\n    except Exception:\n        pass\n");
    let then = format!("def f():\n{}", ["log", "charge", "mail"].map(guarded).concat());
    let now = format!("def f():\n    charge()\n{}", ["log", "mail"].map(guarded).concat());
    let (then, now) = (OutlinedText::new("a.py", &then), OutlinedText::new("a.py", &now));
    let tracked = then.track_one(8..9, &now);
    assert!(!tracked.is_certain);
    assert!(tracked.lines.is_empty() || tracked.is_in_doubt);
}

#[test]
fn a_thread_on_the_first_line_of_like_blocks_keeps_to_its_block() {
    let button = |action: &str| format!("  <Button\n    onClick={{{action}}}\n  />\n");
    let page = |actions: &[&str]| {
        format!("<Bar>\n{}</Bar>\n", actions.iter().copied().map(button).collect::<String>())
    };
    let then = page(&["save", "destroy", "cancel"]);
    assert_eq!(track("a.jsx", &then, 5, &page(&["save", "copy", "destroy", "cancel"])).0, 8);

    let reordered = page(&["save", "cancel", "destroy"]);
    let collapsed = page(&["save", "copy", "cancel"]) + "<Button onClick={destroy} />\n";
    let [then, reordered, collapsed] =
        [&then, &reordered, &collapsed].map(|text| OutlinedText::new("a.jsx", text));
    assert_eq!(then.track_one(4..7, &reordered).lines, 7..10);
    let first_line = then.track_one(4..5, &collapsed);
    assert!(!first_line.is_certain && (first_line.lines == (11..12) || first_line.is_in_doubt));
}

#[test]
fn a_thread_on_several_lines_does_not_follow_one_of_them_to_a_new_function() {
    let then = "def test_create():\n    res = post(json={})\n    assert res.status == 200\n";
    let mended = then.replace("{}", "ORDER").replace("200", "201");
    let now = format!("{mended}\n\n{}", then.replace("create", "empty").replace("200", "400"));
    let tracked = OutlinedText::new("a.py", then).track_one(1..3, &OutlinedText::new("a.py", &now));
    assert_eq!(tracked.lines, 1..3);
}

#[test]
fn a_pasted_copy_does_not_take_the_line() {
    let pasted =
        format!("def c(xs):\n    return xs[0]\n\n\n{}", TWINS.replacen("xs[0]", "xs[-1]", 1));
    assert_eq!(track("a.py", TWINS, 2, &pasted), (6, true));
}

#[test]
fn a_mended_line_keeps_its_thread_beside_a_pasted_sibling() {
    for (path, record) in [
        (
            "a.yml",
            "- name: NAME\n  image: base\n  env:\n    mode: prod\n  retries: VALUE\n  log: true\n\n",
        ),
        ("a.sh", "# NAME\ncd build\nmake\nmake check\nsleep VALUE\ncd ..\n\n"),
        (
            "b.yml",
            "- image: base\n  user: root\n  env:\n    mode: prod\n  retries: VALUE\n  name: NAME\n\n",
        ),
        ("a.md", "## NAME\n\nRun it.\n\nIt is VALUE.\n\nEnd.\n"),
        ("a.js", "it('NAME', () => {\n  make();\n  run();\n  stop();\n  check(VALUE);\n});\n\n"),
    ] {
        let with = |name: &str, value: &str| record.replace("NAME", name).replace("VALUE", value);
        let then = [with("a", "0"), with("b", "0"), with("c", "0")].concat();
        let now = [with("a", "0"), with("b", "3"), with("new", "0"), with("c", "0")].concat();
        assert_eq!(track(path, &then, 12, &now), (12, true), "{path}");
        let now = [with("a", "0"), with("new", "0"), with("b", "3"), with("c", "0")].concat();
        assert_eq!(track(path, &then, 12, &now), (19, true), "{path}");
    }
}

#[test]
fn one_common_line_makes_no_function_the_same_as_another() {
    let charge = "def charge(order):\n    amount = order.total\n    if not amount:\n        return None\n\n\n";
    let rest = "def stop(app):\n    app.close()\n\n\ndef start(app):\n    app.open()\n\n\n";
    let parse = "def parse(text):\n    if not text:\n        return None\n    return int(text)\n";
    assert_eq!(track("a.py", &format!("{charge}{rest}"), 2, &format!("{rest}{parse}")).0, 0);
}

#[test]
fn a_line_is_certain_in_a_renamed_function_only_if_that_is_otherwise_the_same() {
    let then = "def order(key):\n    row = db.orders.get(key)\n    if row is None:\n        log(key)\n        return None\n";
    let renamed = then.replace("def order", "def item");
    for (now, expected) in [(&renamed, true), (&renamed.replace("orders", "items"), false)] {
        let tracked =
            OutlinedText::new("a.py", then).track_one(4..5, &OutlinedText::new("a.py", now));
        assert_eq!((tracked.lines, tracked.is_certain), (4..5, expected));
    }
}

#[test]
fn a_mended_line_keeps_its_thread_beside_a_new_block_with_its_old_text() {
    let step = |call: &str, end: &str| {
        format!("    try:\n        {call}\n    except OSError:\n        {end}\n")
    };
    let run = |steps: &[String]| format!("def run(p):\n{}    return p\n", steps.concat());
    let then = run(&[step("save(p)", "pass")]);
    let [mended, new] = [step("save(p)", "raise"), step("mkdir(p)", "pass")];
    assert_eq!(track("a.py", &then, 5, &run(&[mended.clone(), new.clone()])), (5, true));
    assert_eq!(track("a.py", &then, 5, &run(&[new.clone(), mended])), (9, true));
    let logged = step("save(p)", "log(e)").replace("OSError", "OSError as e");
    assert_eq!(track("a.py", &then, 5, &run(&[logged, new.clone()])), (5, true));
    let both = [step("save(p)", "pass"), new];
    let swapped = run(&[both[1].clone(), both[0].clone()]);
    assert_eq!(track("a.py", &run(&both), 5, &swapped), (9, true));

    let effect = |guard: &str, call: &str| {
        format!("  use(() => {{\n    if (!user) {guard};\n    {call}(user);\n  }});\n\n")
    };
    let page = |effects: &[String]| format!("function Page(user) {{\n{}}}\n", effects.concat());
    let now = page(&[effect("return", "identify"), effect("clear()", "fetch")]);
    assert_eq!(track("a.js", &page(&[effect("return", "fetch")]), 3, &now), (8, true));
}

#[test]
fn a_line_is_not_certain_in_another_route_that_has_taken_its_place() {
    let route = |name: &str, table: &str| {
        format!(
            "app.get('/{name}', (req, res) => {{\n  const row = db.{table}.get(req.id);\n  if (!row) return res.sendStatus(404);\n  res.json(row);\n}});\n"
        )
    };
    let then = route("carts", "carts");
    for (now, expected) in [(route("v2/carts", "carts"), true), (route("users", "users"), false)] {
        let tracked =
            OutlinedText::new("a.js", &then).track_one(2..3, &OutlinedText::new("a.js", &now));
        assert_eq!(tracked.is_certain, expected, "{now}");
    }
}

#[test]
fn a_title_is_of_its_section_and_a_line_of_its_statement_or_paragraph() {
    for (path, then, inside, outside) in [
        ("a.toml", "[db]\nhost = 'a'\n\n[web]\nport = 1\n", "host", "port"),
        ("a.md", "## Install\n\nRun it.\n\n## Use\n\nCall it.\n", "Run", "Call"),
        (
            "a.md",
            "## Install\n```\n# get it\n```\n### Linux\nRun it.\n## Use\nCall it.\n",
            "Run",
            "Call",
        ),
        ("a.rst", "Install\n=======\n\nRun it.\n\nUse\n===\n\nCall it.\n", "Run", "Call"),
        ("a.py", "@route('/a')\ndef a():\n    pay()\n\n\ndef b():\n    rest()\n", "pay", "rest"),
        (
            "a.c",
            "int a()\n{\n  get();\nout:\n  free();\n}\nint b()\n{\n  rest();\n}\n",
            "free",
            "rest",
        ),
        (
            "a.py",
            "@cases(\n    [1],\n)\ndef a():\n    pay()\n\n\ndef b():\n    rest()\n",
            "pay",
            "rest",
        ),
        ("a.hpp", "class A {\npublic:\n  pay();\n};\nvoid rest();\n", "pay", "rest"),
        (
            "a.el",
            "(defun a ()\n  \"Do.\n\nMore.\"\n  (pay))\n\n(defun b ()\n  (rest))\n",
            "pay",
            "rest",
        ),
        ("a.sql", "WITH a AS (x)\n\nSELECT pay;\n\nSELECT rest;\n", "pay", "rest"),
        ("a.md", "It takes a\nminute.\n- An item\n", "minute", "item"),
        ("a.sql", "DELETE FROM users\nWHERE old;\nVACUUM;\n", "old", "VACUUM"),
    ] {
        assert_eq!(track(path, then, 1, &then.replace(inside, "other")), (1, true), "{then}");
        assert_eq!(track(path, then, 1, &then.replace(outside, "other")), (1, false), "{then}");
    }
}

#[test]
fn a_label_an_attribute_or_a_here_document_divides_no_definition() {
    for (path, then) in [
        ("a.c", "int a()\n{\n  int first;\nout:\n  return 1;\n}\n"),
        ("a.hpp", "class A {\npublic:\n  first();\nprivate:\n  char* p;\n};\n"),
        ("a.cs", "class A {\n  [Get(first)]\n  void F()\n  {\n    G();\n  }\n}\n"),
        ("a.sh", "a() {\n  first <<EOF\ntext\nEOF\n  last\n}\n"),
    ] {
        assert_eq!(track(path, then, 5, &then.replace("first", "other")), (5, true), "{path}");
    }
}

#[test]
fn a_wrapped_decorator_is_part_of_its_function() {
    let then = "def a():\n    call(\n    )\n@cases(\n    [1],\n)\ndef b(n):\n    pay(n)\n";
    assert_eq!(track("a.py", then, 8, &then.replace("[1]", "[1, 2]")), (8, true));
    assert_eq!(track("a.py", then, 8, &then.replace("call", "other")), (8, false));
}

#[test]
fn other_line_ends_are_no_change() {
    assert_eq!(track("a.py", TWINS, 2, &TWINS.replace('\n', "\r\n")), (2, false));
}

#[test]
fn without_a_grammar_the_indentation_shows_the_definition() {
    let then = "class A {\n  fun a(x) {\n    if (x) {\n      pay(x)\n    }\n  }\n  fun b() {\n    rest()\n  }\n}\n";
    assert_eq!(track("a.kt", then, 4, &then.replace("rest()", "sleep()")), (4, false));
    assert_eq!(track("a.kt", then, 4, &then.replace("    if", "    check(x)\n    if")), (5, true));
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn tracked_lines_exist_and_certain_ones_are_the_same(
        then in "((def [ab]\\(\\):|class C:| {0,8}[xy] = [12]|# c|)\n){0,9}",
        now in "((def [ab]\\(\\):|class C:| {0,8}[xy] = [12]|# c|)\n){0,9}",
        start in 0..10usize,
        length in 0..3usize,
    ) {
        let then = OutlinedText::new("a.py", &then);
        let now = OutlinedText::new("a.py", &now);
        let range = start.min(then.line_count())..(start + length).min(then.line_count());
        let tracked = then.track(std::slice::from_ref(&range), &now).remove(0);
        prop_assert!(now.lines.get(tracked.lines.clone()).is_some());
        prop_assert!(!tracked.is_certain || then.text_of(&range) == now.text_of(&tracked.lines));
        prop_assert!(now.surroundings(&tracked.lines).end <= now.line_count());
    }
}

#[test]
fn fuzz_tracking() {
    let records = "# a\n[t]\n- name: a\n  env: {\n    x: 1\n  }\n\n---\nkind: A\nname: b\n## c\n";
    let samples = [format!("{TWINS}§{TWINS}"), format!("{records}§{records}")];
    crate::fuzz::fuzz_text(&samples.each_ref().map(String::as_str), |both| {
        let (then, now) = both.split_once('§').unwrap_or((both, TWINS));
        let path = ["a.py", "a.yml", "a.md", "a.toml"][both.len() % 4];
        let then = OutlinedText::new(path, then);
        let now = OutlinedText::new(path, now);
        let row = both.len() / 4 % then.line_count().max(1);
        let range = row..then.line_count().min(row + 1);
        let tracked = then.track_one(range.clone(), &now);
        assert!(now.lines.get(now.surroundings(&tracked.lines)).is_some());
        assert!(!tracked.is_certain || then.text_of(&range) == now.text_of(&tracked.lines));
    });
}
