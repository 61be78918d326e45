//! How alike two short texts about code are, by the words that they share.

use std::collections::BTreeSet;

use super::WordList;

/// The likeness at or above which two texts are taken to say the same. `docs/deep-review.md` has
/// how often that is so.
pub const SAME: f64 = 0.35;

const MIN_WORD_CHARS: usize = 3;
const ENDINGS: [&str; 5] = ["ing", "ed", "es", "s", "e"];

/// Words that any remark on code may have.
const FILLER: WordList = WordList(
    "the and for that this with from are was were not but can could will would should \
    may might when which while where has have had its into than then they them there these those been \
    being does did instead because also only all any use used uses using via without due cause causes \
    causing lead leads leading potential potentially issue code line method function",
);

/// The stems of a text's words, with identifiers taken apart.
#[derive(Debug, Clone, Default)]
pub struct WordStems(BTreeSet<String>);

impl WordStems {
    pub fn of(text: &str) -> Self {
        let is_significant =
            |word: &String| word.chars().count() >= MIN_WORD_CHARS && !FILLER.has(word);
        Self(parts(text).into_iter().filter(is_significant).map(stem).collect())
    }

    /// The cosine similarity of the two sets of stems, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.0.intersection(&other.0).count();
        shared as f64 / ((self.0.len() * other.0.len()).max(1) as f64).sqrt()
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    pub fn says_the_same(&self, other: &Self) -> bool {
        self.likeness(other) >= SAME
    }
}

/// Whether the text of a file has lost a word that only its old path has, and gained one that only its
/// new path has. `items.js` is then `users.js` renamed throughout, or else another file on its pattern.
pub fn has_another_subject(paths: [&str; 2], texts: [&str; 2]) -> bool {
    let [old_path, new_path] = paths.map(WordStems::of);
    let [old, new] = texts.map(WordStems::of);
    let lost = old.without(&new).likeness(&old_path.without(&new_path));
    let gained = new.without(&old).likeness(&new_path.without(&old_path));
    lost > 0.0 && gained > 0.0
}

/// The words of a text or a path in lower case, split also at `snake_case` and `camelCase`.
pub fn parts(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        if c.is_uppercase() && (previous.is_lowercase() || previous.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn stem(word: String) -> String {
    let shorter = ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending));
    shorter
        .into_iter()
        .find(|stem| stem.len() >= MIN_WORD_CHARS)
        .map_or_else(|| word.clone(), Into::into)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_rewording_is_the_same_and_another_defect_is_not() {
        let said =
            WordStems::of("retryCharge reuses no idempotency key, so a card is charged twice");
        assert!(said.says_the_same(&WordStems::of(
            "Retrying charges the card twice: the idempotency keys differ"
        )));
        assert!(!said.says_the_same(&WordStems::of("retry_charge sleeps after the last attempt")));
    }

    /// Each pair of wordings in one pull request, and whether they were matched to one defect.
    fn pairs(pull: &Value) -> Vec<(f64, bool)> {
        let defects = pull["matched"].as_array().unwrap().iter().enumerate();
        let wordings: Vec<(usize, &str)> = defects
            .flat_map(|(defect, matched)| {
                matched["wordings"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(move |said| (defect, said["text"].as_str().unwrap()))
            })
            .collect();
        let later = |(at, a): (usize, &(usize, &str))| {
            let others = wordings[at + 1..].iter().filter(|b| a.0 == b.0 || a.1 != b.1);
            others
                .map(|b| (WordStems::of(a.1).likeness(&WordStems::of(b.1)), a.0 == b.0))
                .collect::<Vec<_>>()
        };
        wordings.iter().enumerate().flat_map(later).collect()
    }

    #[test]
    #[ignore = "needs CRS_WORDINGS: see docs/deep-review.md"]
    fn precision_and_recall_on_judged_wordings() {
        let text = std::fs::read_to_string(std::env::var("CRS_WORDINGS").unwrap()).unwrap();
        let pulls: Vec<Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for (half, name) in ["tuning", "held out"].into_iter().enumerate() {
            let pairs: Vec<(f64, bool)> =
                pulls.iter().skip(half).step_by(2).flat_map(pairs).collect();
            let count = |wanted: &dyn Fn(f64, bool) -> bool| {
                pairs.iter().filter(|pair| wanted(pair.0, pair.1)).count() as f64
            };
            let hits = count(&|likeness, is_same| is_same && likeness >= SAME);
            let precision = hits / count(&|likeness, _| likeness >= SAME);
            let recall = hits / count(&|_, is_same| is_same);
            println!(
                "{name}: {} pairs, {} same, precision {precision:.2}, recall {recall:.2}",
                pairs.len(),
                count(&|_, is_same| is_same)
            );
            assert!(precision > 0.7 && recall > 0.6);
        }
    }
}
