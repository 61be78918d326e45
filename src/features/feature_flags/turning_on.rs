//! The ways in which a change turns a flag on, so that all the code behind the flag runs.

use std::sync::LazyLock;

use regex::Regex;

use super::evidence::{CONDITION_WORDS, has_word};
use super::spelling;
use crate::text::sections::indentation;
use crate::text::{WordList, code};

const ON_VALUES: WordList = WordList("true on enabled 100");
const OFF_VALUES: WordList = WordList("false off disabled 0");

/// Matches a comparison that holds unless somebody has turned the flag off.
static UNLESS_OFF: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i)!==?\s*["'](false|off|0)["']"#).ok());

/// Matches a literal after an assignment, a colon, a comma or an operator that gives a default.
static GIVEN_VALUE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:[^=!<>]=>?|:-|\?\?|[:,])\s*["']?(true|false|on|off|enabled|disabled|100|0)["'%]?\s*(?:[,;)}\]]|:?$)"#).ok()
});

/// Whether a change that replaces the lines `removed` by `added` turns the flag on.
pub fn turns_it_on(flag: &str, removed: &str, added: &str) -> bool {
    enables_it_by_a_call(flag, added)
        || makes_it_on_by_default(flag, removed, added)
        || takes_it_off_a_list(flag, removed, added)
        || sets_it_to_on(flag, removed, added)
}

/// Whether a line passes the flag to `enable` or `activate`, as in `Flipper.enable(:beta)`.
fn enables_it_by_a_call(flag: &str, added: &str) -> bool {
    added.lines().map(code::without_comment).any(|line| {
        let Some((before, _)) = spelling::split_around(flag, line) else { return false };
        let call = before.trim_end_matches(['(', ':', '"', '\'', ' ']);
        call.ends_with(".enable") || call.ends_with(".activate")
    })
}

/// Whether the flag joins a crate's `default = [...]`, or gains a check such as `!== 'false'`.
fn makes_it_on_by_default(flag: &str, removed: &str, added: &str) -> bool {
    let is_on_by_default = |line: &str| {
        line.starts_with("default = [")
            || UNLESS_OFF.as_ref().is_some_and(|pattern| pattern.is_match(line))
    };
    lines_naming(flag, added).any(is_on_by_default)
        && !lines_naming(flag, removed).any(is_on_by_default)
}

/// Whether the flag leaves a YAML list, which may be that of the flags that are off.
fn takes_it_off_a_list(flag: &str, removed: &str, added: &str) -> bool {
    let is_a_list_item = |line: &str| line.starts_with("- ") && !line.contains(':');
    lines_naming(flag, removed).any(is_a_list_item)
        && !lines_naming(flag, added).any(is_a_list_item)
}

/// Whether the flag, its default or its rollout gains a value such as `true` or `100`.
fn sets_it_to_on(flag: &str, removed: &str, added: &str) -> bool {
    is_given_one_of(ON_VALUES, flag, added)
        && !is_given_one_of(OFF_VALUES, flag, added)
        && !is_given_one_of(ON_VALUES, flag, removed)
}

fn is_given_one_of(values: WordList, flag: &str, text: &str) -> bool {
    let text = with_calls_unwrapped(text);
    let mut given = lines_that_may_set(flag, &text).into_iter().filter_map(value_given_in);
    given.any(|value| values.has(&value))
}

/// The trimmed code of each line that names the flag outside a comment.
fn lines_naming<'a>(flag: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = text.lines().map(code::without_comment);
    lines.filter(move |line| spelling::is_in(flag, line)).map(str::trim)
}

/// The text with the arguments of each call on one line, where a formatter has given each its own.
fn with_calls_unwrapped(text: &str) -> String {
    let mut unwrapped = String::new();
    let mut is_in_a_call = false;
    for line in text.lines() {
        let code = code::without_comment(line).trim_end();
        is_in_a_call = code.ends_with('(') || is_in_a_call && code.ends_with(',');
        unwrapped += if is_in_a_call { code } else { line };
        unwrapped.push(if is_in_a_call { ' ' } else { '\n' });
    }
    unwrapped
}

/// The lines that name the flag and, in a record that defines it, the keys that say whether it is
/// on.
fn lines_that_may_set<'a>(flag: &str, text: &'a str) -> Vec<&'a str> {
    const STATE_KEYS: WordList = WordList(
        "enabled active on default value rollout percent percentage state prod production everyone",
    );
    let mut record_depth = None;
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let code = code::without_comment(line);
        let depth = indentation(line);
        if spelling::is_in(flag, code) {
            // The other keys of a record stand beside its `name` or its table's title, and below
            // any other heading.
            let is_a_key = has_word(WordList("name key id"), code) || code.starts_with('[');
            let least_depth = depth.map(|depth| depth + usize::from(!is_a_key));
            record_depth = if has_word(CONDITION_WORDS, code) { None } else { least_depth };
            found.push(code);
        } else if record_depth.is_none() || depth < record_depth || code.starts_with('[') {
            record_depth = None;
        } else if has_word(STATE_KEYS, code.split([':', '=']).next().unwrap_or_default()) {
            found.push(code);
        }
    }
    found
}

/// The last literal that a line assigns or passes, in lower case. One that it compares is no value.
fn value_given_in(line: &str) -> Option<String> {
    let values = GIVEN_VALUE.iter().flat_map(|pattern| pattern.captures_iter(line));
    values.last().map(|found| found[1].to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::feature_flags::evidence::widens_a_check;

    #[test]
    fn a_change_that_lets_the_flagged_code_run_is_noticed() {
        for (removed, added, expected) in [
            ("BETA = False", "BETA = True", true),
            ("", "  beta: true,", true),
            ("if flag('beta', default=False):", "if flag('beta', default=True):", true),
            ("rollout('beta', 0)", "rollout('beta', 100)", true),
            ("if flag('beta'):", "if not flag('beta'):", true),
            ("if (!flags.beta) {", "if (flags.beta) {", true),
            ("if (flag('beta')) {", "if (flag('beta') === false) {", true),
            ("if (flag('beta') && user) {", "if (flag('beta') || user) {", true),
            ("", "Flipper.enable(:beta)", true),
            ("", "beta:\n  owner: ann\n  enabled: true", true),
            ("", "- name: beta\n  rollout: 100", true),
            ("", "FLAGS['beta'] = Flag(\n    default=True,\n)", true),
            ("", "beta:\n  enabled: false\nother:\n  enabled: true", false),
            ("", "if flag('beta'):\n    active = True", false),
            ("", "[flags.beta]\nenabled = true", true),
            ("", "[flags.beta]\nowner = 'a'\n[flags.other]\nenabled = true", false),
            ("", "beta:\n  dev: false\n  production: true", true),
            ("", "if (flags.get('beta') ?? true) {", true),
            ("", "if (env.BETA !== 'false') {", true),
            ("", "BETA: ${BETA:-true}", true),
            ("", "if (variation(\n  'beta',\n  user,\n  true,\n)) {", true),
            ("", "if (variation(\n  'beta',\n  user,\n  false,\n)) {", false),
            ("default = []", "default = ['beta']", true),
            ("  - beta", "", true),
            ("", "BETA = False", false),
            ("", "if flag('beta') == True:", false),
            ("", "if not flag('beta'):", false),
            ("", "BETA = os.getenv('BETA', 'false') == 'true'", false),
            ("if flag('beta'):", "if flag('beta') and not guest:", false),
        ] {
            let lets_it_run =
                turns_it_on("beta", removed, added) || widens_a_check("beta", removed, added);
            assert_eq!(lets_it_run, expected, "{added}");
        }
    }
}
