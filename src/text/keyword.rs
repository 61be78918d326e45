//! Enums whose values have one spelling, in the config, a model's answer and a report alike.

use strum::VariantArray;

/// An enum that derives strum's `VariantArray` and `IntoStaticStr`.
pub trait Keyword: Copy + VariantArray + Into<&'static str> {
    const ALL: &'static [Self] = Self::VARIANTS;

    fn word(self) -> &'static str {
        self.into()
    }

    /// Reads a word in any letter case, with any white space around it. The error goes after the
    /// key in a message.
    fn parse_word(word: &str) -> Result<Self, String> {
        choose_keyword(word.trim(), Self::ALL)
    }
}

impl<T: Copy + VariantArray + Into<&'static str>> Keyword for T {}

/// As [`choose`], among some of the values of one enum.
pub fn choose_keyword<T: Keyword>(word: &str, choices: &[T]) -> Result<T, String> {
    let choices: Vec<(&str, T)> = choices.iter().map(|choice| (choice.word(), *choice)).collect();
    choose(word, &choices)
}

/// Looks up a name in any letter case. The error goes after the key in a message.
pub fn choose<T: Clone>(name: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(known, _)| *known).collect();
        format!("cannot be \"{name}\": choose from {}", names.join(", "))
    })
}
