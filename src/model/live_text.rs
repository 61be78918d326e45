//! Showing an answer while it is written, without its thinking, its tool calls or a secret.

use std::sync::Arc;

use super::answer::THINKING;
use super::tools::MARKER;
use crate::env::Environment;

/// Is told of an answer as it comes.
pub type AnswerWatcher = Arc<dyn Fn(AnswerProgress) + Send + Sync>;

/// The next thing that a model has written or done.
#[derive(Debug, Clone, PartialEq)]
pub enum AnswerProgress {
    /// More text. It has not been checked, and the whole answer replaces it in the end.
    Text(String),
    /// A tool call or a wait, in a few words.
    Step(String),
}

/// Turns the pieces of one reply into text to show. It works by whole words, so that no key or tag
/// is split between two pieces.
#[derive(Default)]
pub(super) struct LiveText {
    unfinished_word: String,
    has_begun: bool,
    is_within_a_line: bool,
    hidden_until: Option<HiddenUntil>,
}

#[derive(Clone, Copy)]
enum HiddenUntil {
    Text(&'static str),
    /// A reply that starts with a brace is a tool call, or a program's JSON around the answer.
    TheEnd,
}

impl LiveText {
    /// What can be shown now that `piece` has come.
    pub fn push(&mut self, piece: &str, env: &Environment) -> String {
        let whole = piece.trim_end_matches(|c| !ends_a_word(c));
        if whole.is_empty() {
            self.unfinished_word += piece;
            return String::new();
        }
        let unfinished = &piece[whole.len()..];
        let words = std::mem::replace(&mut self.unfinished_word, unfinished.into()) + whole;
        let words = words.split_inclusive(ends_a_word);
        env.mask_secrets(&words.map(|word| self.visible_part(word)).collect::<String>())
    }

    /// What is left to show once the reply has ended.
    pub fn finish(&mut self, env: &Environment) -> String {
        let word = std::mem::take(&mut self.unfinished_word);
        env.mask_secrets(self.visible_part(&word))
    }

    fn visible_part<'w>(&mut self, mut word: &'w str) -> &'w str {
        loop {
            if self.hidden_until.is_none() && !self.is_within_a_line {
                self.hidden_until = self.hidden_by(word);
            }
            match self.hidden_until {
                None => break,
                Some(HiddenUntil::TheEnd) => return "",
                Some(HiddenUntil::Text(end)) => {
                    let Some((_, rest)) = word.split_once(end) else { return "" };
                    self.hidden_until = None;
                    word = rest;
                }
            }
        }
        let is_blank = word.trim().is_empty();
        self.has_begun |= !is_blank;
        self.is_within_a_line = !word.ends_with('\n') && (self.is_within_a_line || !is_blank);
        if self.has_begun { word } else { "" }
    }

    /// What the first word of a line hides.
    fn hidden_by(&self, word: &str) -> Option<HiddenUntil> {
        if word.trim_start_matches('`').starts_with(MARKER) {
            return Some(HiddenUntil::Text("\n"));
        }
        if !self.has_begun && word.starts_with('{') {
            return Some(HiddenUntil::TheEnd);
        }
        let thinking = THINKING.iter().find(|(open, _)| word.starts_with(open));
        thinking.map(|(_, close)| HiddenUntil::Text(close))
    }
}

/// Keys and tags are ASCII, and some languages are written with no spaces.
fn ends_a_word(c: char) -> bool {
    c.is_ascii_whitespace() || !c.is_ascii()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_with_no_spaces_is_shown_as_it_comes() {
        assert_eq!(LiveText::default().push("除以零", &Environment::current()), "除以零");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_same_is_shown_wherever_the_reply_is_cut(piece_chars in 1..40_usize) {
            let env = Environment::current().with("SOME_API_KEY", "sk-0123456789");
            for (reply, expected) in [
                ("<think>a\nb</think>\nIt is sk-0123456789, née {x}.", "It is [secret], née {x}."),
                ("I will look.\nTOOL_CALL {\"name\": \"a\"}\n", "I will look.\n"),
                ("{\"result\": \"Yes it is.\"}", ""),
            ] {
                let mut live = LiveText::default();
                let chars: Vec<char> = reply.chars().collect();
                let pieces = chars.chunks(piece_chars).map(String::from_iter);
                let shown: String = pieces.map(|piece| live.push(&piece, &env)).collect();
                prop_assert_eq!(shown + &live.finish(&env), expected);
            }
        }
    }
}
