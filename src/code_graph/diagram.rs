//! A cohort's calls, drawn as text and as Mermaid.

use std::collections::HashSet;

use super::cohort::Cohort;
use crate::text;

const MAX_LABEL: usize = 100;

impl Cohort {
    /// A tree of callers and what they call. What a definition calls is drawn only once.
    pub fn diagram(&self) -> Vec<String> {
        let is_called = |name: &str| self.calls.iter().any(|call| call.to == name);
        let mut roots: Vec<&str> = self.calls.iter().map(|call| call.from.as_str()).collect();
        // A definition that is called starts a tree only if it is part of a cycle.
        roots.sort_by_key(|name| is_called(name));
        let mut drawn = HashSet::new();
        let mut lines = Vec::new();
        for root in roots {
            if drawn.insert(root) {
                lines.push(text::excerpt(root, MAX_LABEL));
                self.draw_callees(root, "", &mut drawn, &mut lines);
            }
        }
        lines
    }

    /// A flowchart without its code fence. Empty if there are no calls.
    pub fn mermaid(&self) -> String {
        if self.calls.is_empty() {
            return String::new();
        }
        let mut names: Vec<&str> = Vec::new();
        let mut arrows = String::new();
        for call in &self.calls {
            let from = node_number(&mut names, &call.from);
            let to = node_number(&mut names, &call.to);
            arrows += &format!("  n{from} --> n{to}\n");
        }
        let node = |(at, name): (usize, &str)| format!("  n{at}[\"{}\"]\n", mermaid_label(name));
        let nodes: String = names.into_iter().enumerate().map(node).collect();
        format!("flowchart LR\n{nodes}{arrows}")
    }

    fn draw_callees<'a>(
        &'a self,
        caller: &str,
        indent: &str,
        drawn: &mut HashSet<&'a str>,
        lines: &mut Vec<String>,
    ) {
        let mut calls = self.calls.iter().filter(|call| call.from == caller).peekable();
        while let Some(call) = calls.next() {
            let (branch, stem) =
                if calls.peek().is_some() { ("├─ ", "│  ") } else { ("└─ ", "   ") };
            lines.push(format!("{indent}{branch}{}", text::excerpt(&call.to, MAX_LABEL)));
            if drawn.insert(&call.to) {
                self.draw_callees(&call.to, &format!("{indent}{stem}"), drawn, lines);
            }
        }
    }
}

fn node_number<'a>(names: &mut Vec<&'a str>, name: &'a str) -> usize {
    names.iter().position(|known| *known == name).unwrap_or_else(|| {
        names.push(name);
        names.len() - 1
    })
}

/// A name as a Mermaid label. All but a few harmless characters become entities, so no name can end
/// its quotes or its fence.
fn mermaid_label(name: &str) -> String {
    let escape = |c: char| {
        let is_harmless = c.is_ascii_alphanumeric() || " _./()-".contains(c);
        if is_harmless { c.to_string() } else { format!("#{};", u32::from(c)) }
    };
    text::excerpt(name, MAX_LABEL).chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::code_graph::cohort::CohortCall;

    fn calling(calls: &[(&str, &str)]) -> Cohort {
        let call =
            |(from, to): &(&str, &str)| CohortCall { from: from.to_string(), to: to.to_string() };
        Cohort { calls: calls.iter().map(call).collect(), ..Cohort::default() }
    }

    #[test]
    fn a_tree_starts_at_the_callers_and_survives_cycles() {
        let cohort = calling(&[("b", "c"), ("a", "b"), ("a", "c"), ("x", "y"), ("y", "x")]);
        assert_eq!(cohort.diagram(), ["a", "├─ b", "│  └─ c", "└─ c", "x", "└─ y", "   └─ x"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_name_leaves_its_label(name in "[ -~\n\u{202e}é]{1,30}") {
            let shape = r#"^flowchart LR\n  n0\["[\w ./()#;-]*"\]\n  n0 --> n0\n$"#;
            let chart = calling(&[(name.as_str(), name.as_str())]).mermaid();
            prop_assert!(regex::Regex::new(shape).unwrap().is_match(&chart), "{}", chart);
        }
    }
}
