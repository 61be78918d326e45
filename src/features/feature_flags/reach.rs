//! Whether a hunk shows new code standing beside a flag's block, where the flag does not reach it.

use std::collections::HashSet;

use super::evidence;
use crate::diff::{Hunk, Side};
use crate::text::code;
use crate::text::sections::indentation;

/// A line of code on one side of a hunk.
struct CodeLine<'a> {
    text: &'a str,
    depth: usize,
    is_change: bool,
}

/// Where a line stands in relation to a check of the flag above it.
#[derive(Clone, Copy, PartialEq)]
enum FlagReach {
    /// It is in the block that runs if the flag is on.
    Inside,
    /// It follows that block, or is in its `else`.
    Beside,
    /// The hunk does not show it in the same block as a check.
    Unknown,
}

/// Whether the hunk adds a line beside the block of a check of `flag`, which did not run without the flag before.
pub fn adds_code_beside_the_block(flag: &str, hunk: &Hunk) -> bool {
    let before = with_their_reach(flag, hunk, Side::Left);
    let ran_anyway: HashSet<&str> = before
        .iter()
        .filter(|(_, reach)| *reach != FlagReach::Inside)
        .map(|(line, _)| line.text)
        .collect();
    with_their_reach(flag, hunk, Side::Right).iter().any(|(line, reach)| {
        *reach == FlagReach::Beside
            && line.is_change
            && !ran_anyway.contains(line.text)
            && code::names(line.text).any(|name| !matches!(name, "else" | "end" | "fi"))
    })
}

fn with_their_reach<'a>(flag: &str, hunk: &'a Hunk, side: Side) -> Vec<(CodeLine<'a>, FlagReach)> {
    let mut check_depth = None;
    let mut is_in_the_block = false;
    let mut lines = Vec::new();
    for line in code_lines(hunk, side) {
        let is_still_inside =
            is_in_the_block && check_depth.is_some_and(|depth| line.depth > depth);
        let reach = if is_still_inside {
            FlagReach::Inside
        } else if evidence::opens_a_gated_block(flag, line.text) {
            // What follows a top-level check is mostly definitions, which run only when called.
            check_depth = Some(line.depth).filter(|depth| *depth > 0);
            FlagReach::Inside
        } else if check_depth.is_some_and(|depth| line.depth >= depth) {
            FlagReach::Beside
        } else {
            check_depth = None;
            FlagReach::Unknown
        };
        is_in_the_block = reach == FlagReach::Inside;
        lines.push((line, reach));
    }
    lines
}

fn code_lines(hunk: &Hunk, side: Side) -> impl Iterator<Item = CodeLine<'_>> {
    let on_the_side = hunk.lines().filter(move |line| line.number(side).is_some());
    on_the_side.filter_map(|line| {
        let code = code::without_comment(line.text());
        // A brace on a line of its own stands as deep as the check that it belongs to.
        let depth = indentation(line.text()).filter(|_| !matches!(code.trim(), "" | "{"))?;
        Some(CodeLine { text: code.trim(), depth, is_change: line.is_change() })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::hunks_between;

    #[test]
    fn only_new_code_outside_the_block_counts() {
        let plain = "def f():\n    old()\n";
        let gated = "def f():\n    if flag('beta'):\n        a()\n        b()\n";
        for (old, new, expected) in [
            (gated, gated.replace("        b()", "    b()"), true),
            (gated, format!("{gated}    c()\n"), true),
            (gated, format!("{gated}    else:\n        c()\n"), true),
            (gated, format!("{gated}        c()\n"), false),
            (gated, format!("{gated}def g():\n    c()\n"), false),
            (plain, format!("{gated}    else:\n        old()\n"), false),
            (plain, format!("{plain}    if not flag('beta'):\n        return\n    c()\n"), false),
            (plain, format!("{plain}    if (flag('beta'))\n    {{\n        c();\n    }}\n"), false),
        ] {
            let hunks = hunks_between(old, &new);
            assert_eq!(adds_code_beside_the_block("beta", &hunks[0]), expected, "{new}");
        }
    }
}
