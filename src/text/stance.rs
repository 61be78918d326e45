//! What the words of a short English remark say about its writer's stance. They give reasons for doubt, and
//! never clear anything.

use super::WordList;
use super::similarity::parts;

const ASKING: WordList = WordList("please but before must should needs once provided");

/// `t` is what is left of "don't" and the like.
const OBJECTING: WordList = WordList(
    "not t never still however wait hold stop wrong broken breaks bug fails crashes revert disagree",
);

const AGREEING: WordList = WordList(
    "thanks thank thx ty ok okay lgtm good great nice perfect fine agree agreed sense right fair \
    yes yep ack done fixed resolved confirmed",
);

pub fn asks_for_something(remark: &str) -> bool {
    has_one_of(ASKING, remark)
}

pub fn may_object(remark: &str) -> bool {
    asks_for_something(remark) || has_one_of(OBJECTING, remark)
}

/// Whether the remark agrees and does nothing else.
pub fn only_agrees(remark: &str) -> bool {
    let has_an_agreeing_sign =
        ["👍", "✅", "🎉", "🙏", "+1"].iter().any(|sign| remark.contains(sign));
    let has_more_to_say = ["?", "```", "👎"].iter().any(|sign| remark.contains(sign));
    (has_one_of(AGREEING, remark) || has_an_agreeing_sign)
        && !may_object(remark)
        && !has_more_to_say
}

/// Whether the writer's own lines, and not those that they quote, have such a word.
fn has_one_of(list: WordList, remark: &str) -> bool {
    let own_lines = remark.lines().filter(|line| !line.starts_with('>'));
    own_lines.flat_map(parts).any(|word| list.has(&word))
}
