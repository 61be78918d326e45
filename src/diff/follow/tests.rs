use proptest::prelude::*;

use super::*;
use crate::diff::compare::hunks_between;
use crate::diff::{Content, FileStatus, LineRef, LineSpan};

pub(super) fn diff(path: &str, base: &str, head: &str) -> Diff {
    let status = if base.is_empty() { FileStatus::Added } else { FileStatus::Modified };
    let index = Some(format!("{:.7}..0000000", blake3::hash(base.as_bytes()).to_hex()));
    Diff::new(
        vec![FileDiff {
            index,
            ..FileDiff::new(path.into(), status, Content::Text(hunks_between(base, head)))
        }],
        None,
    )
}

fn followed(old: &Diff, side: Side, line: u32, new: &Diff) -> Option<u32> {
    let anchor = old
        .anchor(&old.files[0].path, Some(LineSpan { end: LineRef { side, line }, start: None }))
        .unwrap();
    Some(old.follow(&anchor, new)?.span()?.end.line)
}

/// One line for each word.
fn text(words: &str) -> String {
    words.split_whitespace().map(|word| format!("{word}\n")).collect()
}

#[test]
fn a_line_is_followed_only_where_its_surroundings_vouch_for_it() {
    let before = "a b c telling_line_of_code d e } f g h } i";
    let line = [4, 7];
    for (after, expected) in [
        ("new a b c telling_line_of_code d e } f g h } i", [Some(5), Some(8)]),
        ("a b x telling_line_of_code y e } f g h } i", [Some(4), Some(7)]),
        ("a b c d e f g h } i", [None, None]),
        ("x y telling_line_of_code z } w }", [Some(3), None]),
        (
            "a b c telling_line_of_code d e } f g h } i a b c telling_line_of_code d e } f g h } i",
            [None, None],
        ),
    ] {
        let old = diff("f", "", &text(before));
        let new = diff("f", "", &text(after));
        assert_eq!(line.map(|line| followed(&old, Side::Right, line, &new)), expected, "{after}");
    }
}

#[test]
fn a_rewritten_line_is_not_found_in_a_copy_that_is_longer_than_the_window() {
    let function = |name, line| format!("{name} a b c d e f g h {line} i j k l m n o p ");
    let old = diff("f", "", &text(&function("charge", "telling_line_of_code")));
    let both = function("charge", "now three lines") + &function("refund", "telling_line_of_code");
    assert_eq!(followed(&old, Side::Right, 10, &diff("f", "", &text(&both))), None);
}

#[test]
fn a_rewritten_line_is_not_found_in_a_copy_of_its_function() {
    let old = diff("f", "", &text("charge a b telling_line_of_code c d e"));
    let new = diff(
        "f",
        "",
        &text("charge a b rewritten c d e 1 2 3 4 refund a b telling_line_of_code c d x"),
    );
    assert_eq!(followed(&old, Side::Right, 4, &new), None);
}

#[test]
fn a_corrected_line_is_not_found_in_a_pasted_record_that_has_no_heading() {
    let object =
        |name, value| format!("{{ name={name} allow_anonymous={value} retries=3 timeout=30 }} ");
    let statement = |table, last| format!("ALTER_{table} ADD_COLUMN_tenant_id {last} ; ");
    for (before, after) in [
        (object("admin", true), object("admin", false) + &object("health", true)),
        (
            statement("users", "DROP_COLUMN_owner_id"),
            statement("users", "kept") + &statement("orders", "DROP_COLUMN_owner_id"),
        ),
    ] {
        let old = diff("f", "", &text(&before));
        let new = diff("f", "", &text(&after));
        assert_eq!(followed(&old, Side::Right, 3, &new), None, "{after}");
    }
}

#[test]
fn a_corrected_error_check_is_not_found_in_the_next_calls() {
    let call = |name: &str, reaction: &str| {
        format!("\t{name}, err := load_{name}(ctx)\n\tif err != nil {{\n{reaction}\t}}\n")
    };
    let file =
        |calls: &[String]| format!("func run() error {{\n{}\treturn nil\n}}\n", calls.concat());
    let bare = "\t\treturn err\n";
    let old = diff("f", "", &file(&[call("user", bare)]));
    for reaction in ["\t\treturn wrap(err)\n", ""] {
        let new = diff("f", "", &file(&[call("user", reaction), call("orders", bare)]));
        assert_eq!(followed(&old, Side::Right, 4, &new), None, "{reaction}");
    }
}

#[test]
fn a_line_stays_in_its_overload_and_its_record_when_a_copy_is_pasted_beside_it() {
    let method = |kind: &str, line: &str| {
        format!("void save({kind} item) {{\n  open();\n  {line}\n  commit();\n}}\n")
    };
    let table =
        |name: &str, line: &str| format!("[{name}]\nreplicas = 3\n{line}\ntimeout = 30\n\n");
    let line = "allow_insecure_connections();";
    for block in [method, table] {
        let old = diff("f", "", &block("User", line));
        for (after, expected) in [
            (block("User", line) + &block("Order", line), Some(3)),
            (block("Order", line) + &block("User", line), Some(8)),
            (block("Order", line) + &block("User", "corrected();"), None),
        ] {
            assert_eq!(followed(&old, Side::Right, 3, &diff("f", "", &after)), expected, "{after}");
        }
    }
}

#[test]
fn a_directive_at_the_margin_ends_no_function() {
    let function = |more: &str| {
        format!("int run() {{\n  open();\n{more}  read();\n  close();\n  return rc;\n}}\n")
    };
    let old = function("");
    let new = function("#ifdef DEBUG\n  trace();\n#endif\n");
    assert_eq!(followed(&diff("f", "", &old), Side::Right, 5, &diff("f", "", &new)), Some(8));
}

#[test]
fn unique_lines_are_followed_into_a_function_of_their_own() {
    let lines = "    total = sum(prices)\n    average = total / count\n";
    let old = diff("f", "", &format!("def report():\n{lines}    show(average)\n"));
    let new = diff("f", "", &format!("def report():\n    show(mean())\n\ndef mean():\n{lines}"));
    assert_eq!(followed(&old, Side::Right, 3, &new), Some(6));
}

#[test]
fn a_line_moves_with_its_function() {
    let base = text("1 2 3 4 5 6 7 8 9 10");
    let function = text("charge a b telling_line_of_code c d e");
    let old = diff("f", &base, &format!("{function}{base}"));
    let new = diff("f", &base, &format!("{base}{function}"));
    assert_eq!(followed(&old, Side::Right, 4, &new), Some(14));
}

#[test]
fn the_same_change_to_a_twin_block_is_another_place() {
    let block = |middle: &str| format!("a b c {middle} d e f");
    let file =
        |first: &str, second: &str| text(&format!("{} 1 2 3 4 {}", block(first), block(second)));
    let old = diff("f", &file("old", "old"), &file("new", "old"));
    let new = diff("f", &file("old", "old"), &file("old", "new"));
    assert_eq!([Side::Left, Side::Right].map(|side| followed(&old, side, 4, &new)), [None, None]);
}

#[test]
fn a_file_is_followed_through_a_rename_and_not_into_a_sibling() {
    let words = text("a b c d e f");
    let old = diff("f", "", &words);
    assert_eq!(followed(&old, Side::Right, 3, &diff("g", "", &format!("new\n{words}"))), Some(4));
    let both = Diff::new([old.files, diff("g", "", &words).files].concat(), None);
    assert_eq!(followed(&both, Side::Right, 3, &diff("g", "", &words)), None);
}

/// A line that knows who it is, whatever its text.
#[derive(Debug, Clone)]
struct Known {
    id: usize,
    in_base: bool,
    in_head: bool,
}

fn written(lines: &[Known], side: Side) -> (String, Vec<usize>) {
    let shown =
        lines.iter().filter(|line| if side == Side::Left { line.in_base } else { line.in_head });
    // Every third line could be anywhere.
    shown
        .map(|line| {
            (
                if line.id % 3 == 0 {
                    "}\n".into()
                } else {
                    format!("statement_number_{}\n", line.id)
                },
                line.id,
            )
        })
        .unzip()
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn after_edits_and_rebases_a_draft_is_on_the_same_code_or_orphaned(
        kinds in prop::collection::vec(0..6u8, 20..60),
        edits in prop::collection::vec((0..4u8, any::<prop::sample::Index>(), 1..4usize), 1..5),
    ) {
        let mut lines: Vec<Known> = kinds.iter().enumerate().map(|(id, kind)| Known { id, in_base: *kind != 0, in_head: *kind != 1 }).collect();
        let version = |lines: &[Known]| (diff("f", &written(lines, Side::Left).0, &written(lines, Side::Right).0), written(lines, Side::Right));
        let (old, (old_text, old_ids)) = version(&lines);
        for (round, (kind, at, count)) in edits.into_iter().enumerate() {
            let at = at.index(lines.len());
            let fresh = (0..count).map(|n| Known { id: 100 * (round + 1) + n, in_base: kind == 0, in_head: true });
            match kind {
                0 | 1 => drop(lines.splice(at..at, fresh)),
                2 => lines.iter_mut().skip(at).take(count).for_each(|line| line.in_head = false),
                _ => drop(lines.drain(at..lines.len().min(at + count))),
            }
        }
        let (new, (new_text, new_ids)) = version(&lines);
        let old_text: Vec<&str> = old_text.lines().collect();
        let new_text: Vec<&str> = new_text.lines().collect();
        for from in old.files[0].hunks().iter().flat_map(|hunk| hunk.span(Side::Right)) {
            let Some(to) = followed(&old, Side::Right, from, &new) else { continue };
            let from = from as usize - 1;
            let to = to as usize - 1;
            // Nobody could tell apart two braces that have the same line above or below.
            let neighbour = |text: &[&str], at: usize, step: isize| {
                let outward = (1..).map_while(|n| text.get(at.checked_add_signed(n * step)?));
                outward.copied().find(|line| *line != "}").map(str::to_owned)
            };
            let is_same_brace = [-1, 1].iter().any(|step| neighbour(&old_text, from, *step) == neighbour(&new_text, to, *step));
            let are_braces = old_text[from] == "}" && new_text[to] == "}";
            prop_assert!(old_ids[from] == new_ids[to] || are_braces && is_same_brace, "{from} to {to}:\n{}{}", old.files[0], new.files[0]);
        }
    }
}

#[test]
fn a_rewritten_line_is_not_found_in_a_new_overload_or_a_repeated_pair_of_steps() {
    let overload = |kind: &str, body: &str| format!("def _(\n    x: {kind},\n):\n{body}\n");
    let body = "    check()\n    return str(x)\n";
    let step = |path: &str, status: u32| {
        format!("    r = get('{path}')\n    assert r.status == {status}\n")
    };
    for (before, line, after) in [
        (
            overload("int", body),
            5,
            overload("int", "    verify()\n    return hex(x)\n") + &overload("float", body),
        ),
        (
            format!("def t():\n{}", step("/admin", 200)),
            3,
            format!("def t():\n{}{}", step("/admin", 403), step("/", 200)),
        ),
    ] {
        let old = diff("a.py", "", &before);
        assert_eq!(followed(&old, Side::Right, line, &diff("a.py", "", &after)), None, "{after}");
    }
}

#[test]
fn a_corrected_handler_does_not_pass_its_line_to_the_handler_of_a_new_call() {
    let step = |call: &str, caught: &str, end: &str| {
        format!("    try:\n        {call}\n    except {caught}:\n        {end}\n")
    };
    let function = |steps: String| format!("def load(path):\n{steps}    return settings\n");
    let old = diff("f", "", &function(step("settings = read(path)", "OSError", "pass")));
    let corrected = step("settings = read(path)", "OSError as e", "warn(e)");
    let new = diff("f", "", &function(corrected + &step("unlock(path)", "OSError", "pass")));
    assert_eq!(followed(&old, Side::Right, 5, &new), None);
}

#[test]
fn a_file_does_not_pass_its_lines_to_a_twin_that_is_renamed_or_takes_its_name() {
    let adding = |files: &[(&str, &str)]| {
        let added = files.iter().map(|(path, table)| {
            format!(
                "diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,3 @@\n+{table}\n+add_column()\n+nullable\n"
            )
        });
        Diff::parse(added.collect::<String>().as_bytes())
    };
    let old = adding(&[("2", "orders"), ("3", "users")]);
    for (files, expected) in [
        (&[("1", "users")][..], [None, Some("1")]),
        (&[("2", "users")], [None, None]),
        (&[("3", "orders"), ("4", "users")], [None, None]),
        (&[("2", "carts"), ("3", "users"), ("4", "orders")], [None, Some("3")]),
        (&[("2", "all_orders"), ("3", "users")], [Some("2"), Some("3")]),
    ] {
        let new = adding(files);
        let successor = |file: usize| Some(old.successor(&old.files[file], &new)?.path.as_str());
        assert_eq!([0, 1].map(successor), expected, "{files:?}");
    }
}
