//! Whether the code bears out that a name is a flag.

use super::spelling;
use crate::text::{WordList, code, similarity};

/// Words of the calls, settings and decorators through which programs ask for a switch.
const SWITCH_WORDS: WordList = WordList(
    "flag flags feature features toggle toggles switch switches gate gated enable \
    enabled disabled active rollout experiment variant variation treatment sample flipper waffle unleash \
    statsig growthbook openfeature launchdarkly env environ getenv setting settings config cfg ff options opts",
);

pub const CONDITION_WORDS: WordList = WordList("if elif elsif unless when guard ifdef");

/// Words that any line with a switch may have, and so name none.
const COMMON_WORDS: WordList = WordList(
    "is get true false none nil null not and or else return self this def fn let const os on",
);

/// The flag as it is spelled by a line of `texts` that checks or sets it. A comment does neither.
pub fn find_switch<'a>(flag: &str, texts: &[&'a str]) -> Option<&'a str> {
    let parts = similarity::parts(flag);
    let is_common = |part: &String| {
        [SWITCH_WORDS, CONDITION_WORDS, COMMON_WORDS].iter().any(|list| list.has(part))
    };
    if parts.iter().all(is_common) {
        return None;
    }
    texts.iter().find_map(|text| switches(flag, text).first().copied())
}

/// Whether the lines that a change removes ask for the flag more often than those that it adds.
pub fn removes_a_check(flag: &str, removed: &str, added: &str) -> bool {
    switches(flag, removed).len() > switches(flag, added).len()
}

/// Whether a change adds a negation to a check of the flag, takes one away, or adds an alternative
/// to it, so that the code behind it runs for those who did not have it.
pub fn widens_a_check(flag: &str, removed: &str, added: &str) -> bool {
    let count_checks = |text: &str, is_counted: fn(&str, &str) -> bool| {
        let is_such_a_check = |line: &&str| {
            let around = spelling::split_around(flag, line);
            around.is_some_and(|(before, after)| is_counted(before, after))
        };
        text.lines().map(code::without_comment).filter(is_such_a_check).count()
    };
    let checks = switches(flag, removed).len();
    checks > 0
        && checks == switches(flag, added).len()
        && (count_checks(removed, is_negated) != count_checks(added, is_negated)
            || count_checks(removed, has_an_alternative) < count_checks(added, has_an_alternative))
}

/// Whether the line is an `if` whose block runs only with the flag on.
pub fn opens_a_gated_block(flag: &str, line: &str) -> bool {
    let around = switches(flag, line).first().and_then(|name| line.split_once(name));
    around.is_some_and(|(before, after)| {
        let is_whole = line.matches('(').count() == line.matches(')').count();
        has_word(WordList("if elif elsif"), before)
            && is_whole
            && !is_negated(before, after)
            && !has_word(WordList("disabled off"), line)
    })
}

/// Whether a check of a flag is negated, given the text before the flag's name and after it.
fn is_negated(before: &str, after: &str) -> bool {
    let operand = before.rsplit(['&', '|']).next().unwrap_or_default();
    let comparison = after.split(['&', '|']).next().unwrap_or_default().to_lowercase();
    let comparison: String = comparison.split_whitespace().collect();
    operand.contains('!')
        || has_word(WordList("not unless"), operand)
        || ["==false", "!=true", "!==true", "isfalse"].iter().any(|form| comparison.contains(form))
}

fn has_an_alternative(before: &str, after: &str) -> bool {
    [before, after].iter().any(|code| code.contains("||") || code.contains(" or "))
}

/// Whether an added line asks for the flag beside an alternative that always holds, as in
/// `if True or flag()`.
pub fn is_bypassed(flag: &str, added: &str) -> bool {
    let has_a_true_alternative = |line: &str| {
        let spaced =
            line.to_lowercase().replace("||", " or ").replace(['(', ')', ':', '{', ';'], " ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let is_true = |word: &str| matches!(word, "true" | "1");
        let starts_an_operand = |word: &str| word == "or" || CONDITION_WORDS.has(word);
        let ends_in_true = matches!(words[..], [.., "or", last] if is_true(last));
        ends_in_true
            || words
                .windows(3)
                .any(|run| starts_an_operand(run[0]) && is_true(run[1]) && run[2] == "or")
    };
    let mut lines = added.lines().map(code::without_comment);
    lines.any(|line| spelling::is_in(flag, line) && has_a_true_alternative(line))
}

/// The flag as each line of the text that checks or sets it spells it.
fn switches<'a>(flag: &str, text: &'a str) -> Vec<&'a str> {
    let lines: Vec<&str> = text.lines().map(code::without_comment).collect();
    let spelled_at = |(index, line): (usize, &&'a str)| {
        let spelled =
            spelling::find(flag, &[*line]).filter(|spelled| !is_in_a_sentence(line, spelled))?;
        // A formatter puts each argument of a long call on a line of its own.
        let opening =
            lines[..index].iter().rev().take(4).find(|above| !above.trim_end().ends_with(','));
        let is_argument_of_a_check = opening
            .is_some_and(|above| above.trim_end().ends_with('(') && has_word(SWITCH_WORDS, above));
        (is_a_switch(line, spelled) || is_argument_of_a_check).then_some(spelled)
    };
    lines.iter().enumerate().filter_map(spelled_at).collect()
}

/// Whether `spelled` is one of several words in a string, as in a log message or a docstring.
fn is_in_a_sentence(line: &str, spelled: &str) -> bool {
    let is_a_sentence = |string: &str| {
        let is_code = string.contains(['(', '{', '$', '=', '&']);
        string.contains(spelled) && string.split_whitespace().count() > 2 && !is_code
    };
    ['"', '\''].iter().any(|quote| line.split(*quote).skip(1).step_by(2).any(is_a_sentence))
}

/// Whether `line` uses `spelled` as a flag. A bare `if user:` does not. A condition does if the
/// name is a constant or several words, and is not compared as a quantity.
fn is_a_switch(line: &str, spelled: &str) -> bool {
    if line.split_whitespace().next().is_some_and(|word| WordList("import from use").has(word)) {
        return false;
    }
    let (before, after) = line.split_once(spelled).unwrap_or_default();
    let is_constant = !spelled.contains(char::is_lowercase);
    let is_a_name_of_its_own = is_constant || similarity::parts(spelled).len() > 1;
    let is_a_quantity =
        [" <", " >", " +", " -", " *", " /"].iter().any(|sign| after.starts_with(sign));
    let is_a_condition =
        has_word(CONDITION_WORDS, line) || line.contains(" ? ") || line.contains("&&");
    let is_asked_of_flags = before.ends_with('.') && has_word(SWITCH_WORDS, before);
    let is_called = after.starts_with('(') && !is_a_condition && !is_asked_of_flags;
    has_word(SWITCH_WORDS, line) && !is_called
        || is_a_condition && is_a_name_of_its_own && !is_a_quantity
}

pub fn has_word(list: WordList, line: &str) -> bool {
    similarity::parts(line).iter().any(|part| list.has(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_beside_a_true_alternative_gates_nothing() {
        for (code, expected) in [
            ("if True or flag('beta'):", true),
            ("if (flags.beta || true) {", true),
            ("if flag('beta') == True or user.is_staff:", false),
            ("if flag('beta', default=True) or forced:", false),
        ] {
            assert_eq!(is_bypassed("beta", code), expected, "{code}");
        }
    }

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
            ("new_cart", "if flag_is_active(\n  request,\n  'new_cart',\n):", true),
            ("newCart", "on = featureFlags.newCart();", true),
            ("beta", "log('the beta flag is gone')", false),
            ("click", "button.on('click', charge)", false),
            ("order_total", "if order_total > 0:", false),
            ("amount", "if row['amount']:", false),
            ("NEW_CART", "from flags import NEW_CART", false),
            ("user", "if user:", false),
            ("flag", "if flag('beta'):", false),
        ] {
            assert_eq!(find_switch(flag, &[code]).is_some(), expected, "{flag} in {code}");
        }
    }
}
