//! Whether the code bears out that a name is a flag.

use super::spelling;
use crate::text::{code, similarity};

/// Words of the calls, settings and decorators through which programs ask for a switch.
const SWITCH_WORDS: &str = "flag flags feature features toggle toggles switch switches gate gated enable \
    enabled disabled active rollout experiment variant variation treatment sample flipper waffle unleash \
    statsig growthbook openfeature launchdarkly env environ getenv setting settings config cfg on ff";

const CONDITION_WORDS: &str = "if elif elsif unless when ifdef";

/// Words that any line with a switch may have, and so name none.
const COMMON_WORDS: &str =
    "is get true false none nil null not and or else return self this def fn let const os";

/// The flag as it is spelled by a line of `texts` that checks or sets it. A comment does neither.
pub fn find_switch<'a>(flag: &str, texts: &[&'a str]) -> Option<&'a str> {
    let parts = similarity::parts(flag);
    let is_common = |part: &String| {
        [SWITCH_WORDS, CONDITION_WORDS, COMMON_WORDS].iter().any(|list| is_in(list, part))
    };
    if parts.iter().all(is_common) {
        return None;
    }
    texts.iter().find_map(|text| {
        let lines: Vec<&str> = text.lines().map(code::without_comment).collect();
        lines.iter().enumerate().find_map(|(index, line)| {
            let spelled = spelling::find(flag, &[line])?;
            // A formatter puts the argument of a long call on a line of its own.
            let is_argument_of_a_check = lines[..index].last().is_some_and(|above| {
                above.trim_end().ends_with('(') && has_word(SWITCH_WORDS, above)
            });
            (is_a_switch(line, spelled) || is_argument_of_a_check).then_some(spelled)
        })
    })
}

/// Whether the lines that a change removes ask for the flag more often than those that it adds.
pub fn removes_a_check(flag: &str, removed: &str, added: &str) -> bool {
    let checks =
        |text: &str| text.lines().filter(|line| find_switch(flag, &[line]).is_some()).count();
    checks(removed) > checks(added)
}

/// A bare `if user:` is no flag. A condition is one if the name is a string, a constant or several words.
fn is_a_switch(line: &str, spelled: &str) -> bool {
    let is_quoted =
        ['"', '\'', ':'].iter().any(|quote| line.contains(&format!("{quote}{spelled}")));
    let is_constant = !spelled.contains(char::is_lowercase);
    let is_a_name_of_its_own = is_quoted || is_constant || similarity::parts(spelled).len() > 1;
    let is_a_condition =
        has_word(CONDITION_WORDS, line) || line.contains(" ? ") || line.contains("&&");
    let is_called = line.contains(&format!("{spelled}(")) && !is_a_condition;
    has_word(SWITCH_WORDS, line) && !is_called || is_a_condition && is_a_name_of_its_own
}

fn has_word(list: &str, line: &str) -> bool {
    similarity::parts(line).iter().any(|part| is_in(list, part))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_the_code_switches_on_is_a_flag() {
        for (flag, code, expected) in [
            ("beta", "if flag(\"beta\"):", true),
            ("beta", "on = client.isEnabled(\n  'beta',\n)", true),
            ("NEW_CART", "@override_flag('new-cart', active=True)", true),
            ("new_cart", "if new_cart:", true),
            ("beta", "# behind the flag beta", false),
            ("beta", "charge()  # if flag('beta')", false),
            ("charge", "if flag('beta'):\n    charge()", false),
            ("user", "if user:", false),
            ("flag", "if flag('beta'):", false),
        ] {
            assert_eq!(find_switch(flag, &[code]).is_some(), expected, "{flag} in {code}");
        }
    }
}
