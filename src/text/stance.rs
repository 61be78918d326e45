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

/// Words that go with agreement, and add nothing to it.
const COURTEOUS: WordList = WordList(
    "1 a ah oh all i it s is that this the to me you for now looks look sounds makes works see got much \
    very so lot many better fix fixing change update quick awesome cool",
);

/// `ll` is what is left of "I'll".
const PROMISING: WordList = WordList("will ll tomorrow later soon");

pub fn asks_for_something(remark: &str) -> bool {
    has_one_of(ASKING, remark)
}

pub fn may_object(remark: &str) -> bool {
    asks_for_something(remark) || has_one_of(OBJECTING, remark)
}

pub fn promises_a_change(remark: &str) -> bool {
    has_one_of(PROMISING, remark)
}

/// Whether the remark agrees and has no plain objection. It may still have one in other words.
pub fn seems_to_agree(remark: &str) -> bool {
    let has_an_agreeing_sign =
        ["👍", "✅", "🎉", "🙏", "+1"].iter().any(|sign| remark.contains(sign));
    let has_more_to_say = ["?", "```", "~~", "👎"].iter().any(|sign| remark.contains(sign));
    (has_one_of(AGREEING, remark) || has_an_agreeing_sign)
        && !may_object(remark)
        && !has_more_to_say
}

/// Whether the remark agrees and says nothing else.
pub fn only_agrees(remark: &str) -> bool {
    seems_to_agree(remark)
        && own_words(remark).all(|word| AGREEING.has(&word) || COURTEOUS.has(&word))
}

fn has_one_of(list: WordList, remark: &str) -> bool {
    own_words(remark).any(|word| list.has(&word))
}

/// The words of the writer's own lines, and not of those that they quote.
fn own_words(remark: &str) -> impl Iterator<Item = String> {
    let own_lines = remark.lines().filter(|line| !line.starts_with('>'));
    own_lines.flat_map(parts)
}
