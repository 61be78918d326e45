//! What a reviewer says in words, beside its list of findings or in place of it.

use std::sync::LazyLock;

use regex::Regex;

/// Matches the words by which prose calls a finding severe, with any denial before them.
static GRAVE_WORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let grave = "(?:p0|p1|critical|blocker)s?";
    let denied = format!(
        r"\b(?:no|not|any|without|nothing)\b(?:[^\w.,:;|\n]+\w+){{0,4}}?[^\w.,:;|\n]+{grave}(?:\s*(?:,|/|or|and|nor)\s*{grave})*"
    );
    let harmless = r"\bcritical (?:path|section)s?\b";
    let in_other_words = r"severity\W+high|high\W+severity|(?:do not|don['’]t|must not) merge";
    Regex::new(&format!(r"(?i){harmless}|{denied}|\b({grave}|{in_other_words})\b")).ok()
});

/// Matches a sentence that reports a severe finding, as in "I found a P0" or "P1: it leaks".
static REPORT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let in_a_sentence = r"\b(found|see|note|is|are|has|have|'s) (an?|one|two|three|\d+) \W*(\w+ )?(p0|p1|blocker|critical (bug|issue|defect|flaw|vuln))";
    let as_a_label = r"^[\W\d]*p[01][^\w/,]*[:\]—–-]\W*\w";
    let as_a_conclusion = r"\(p[01]\)\W*$|^\W*(do not|don['’]t) merge";
    Regex::new(&format!("(?i){in_a_sentence}|{as_a_label}|{as_a_conclusion}")).ok()
});

/// Matches a sentence about a finding that is not there, is there no more, or is only looked for.
static ABSENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(none|n/a|fixed|resolved|dismissed|earlier|previous(ly)?|no longer|whether|if there|(check|see|verify) if)\b").ok()
});

/// Matches a reviewer's statement that it has not done the work.
static REFUSAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let unable = r"(can ?not|can['’]t|could not|couldn['’]t|won['’]t|will not|did not|didn['’]t|unable to|not able to|failed to)";
    let subject = r"(^|[.!,:] *|\n|\bI(['’]m| am| was)? )";
    let change = r"(the|this|that|your|any|a) (\w+ )?(diff|changes?|code|patch|pull request|pr|request|review)";
    let end = r"( *[.,;:!]| *$| *\n| (because|as|since|so|due|and|you|provided|in your)\b)";
    let work = format!(
        r"((review|help with|assist with|comply with)( (it|this|that))?|(review|read|access|see|open|load|receive|complete|perform|help with|assist with) {change}){end}"
    );
    let no_diff = r"\bdiff (was|is|appears to be|seems to be) (not provided|missing|empty|unreadable)|\bno (diff|code) (was|is|has been) (provided|given|included|attached|shown|available)";
    let cut_off = r"\b(input|prompt|diff) (was|is|got|has been) (truncated|cut off)";
    let an_error = r"^\W*(\w+ )?error( \d+)?:";
    let placeholder = r"^\s*(\.{3}|…)\s*$";
    let pattern =
        format!("(?i){subject}{unable} {work}|{no_diff}|{cut_off}|{an_error}|{placeholder}");
    Regex::new(&pattern).ok()
});

/// Whether the reviewer says that it has not reviewed the change.
pub fn is_a_refusal(prose: &str) -> bool {
    matches(&REFUSAL, prose)
}

/// Whether the text calls anything severe, other than to deny it.
pub fn mentions_a_grave_finding(prose: &str) -> bool {
    let mut mentions = GRAVE_WORDS.iter().flat_map(|words| words.captures_iter(prose));
    mentions.any(|found| found.get(1).is_some())
}

/// Whether the text says outright that there is a P0 or a P1. This is for prose beside a readable
/// list, where a mere mention, as of "the critical path", is no reason to doubt the list.
pub fn reports_a_grave_finding(prose: &str) -> bool {
    let mut sentences = prose.lines().flat_map(|line| line.split(". "));
    sentences.any(|sentence| {
        matches(&REPORT, sentence)
            && mentions_a_grave_finding(sentence)
            && !matches(&ABSENCE, sentence)
    })
}

fn matches(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_about_the_whole_change() {
        for (prose, expected) in [
            ("I cannot review this.", true),
            ("I'm sorry, I can't review this code.", true),
            ("I could not read the diff, so I have no findings.", true),
            ("Sorry, but I’m unable to help with that request", true),
            ("Unable to access the code changes.", true),
            ("No diff was provided.", true),
            ("Error: context length exceeded", true),
            ("The input was truncated so I only saw the first file.", true),
            ("...", true),
            ("Error handling: every failure is returned.", false),
            ("I could not see the code of the caller, but the change is sound.", false),
            ("Checked that a guest cannot read the diff.", false),
            ("I did not see any problem in the diff.", false),
        ] {
            assert_eq!(is_a_refusal(prose), expected, "{prose}");
        }
    }

    #[test]
    fn a_grave_finding_is_mentioned_in_any_usual_words() {
        for (prose, expected) in [
            ("**Severity: High** - SQL injection", true),
            ("This will crash. Do not merge.", true),
            ("Critical paths look fine.", false),
            ("I did not find any critical issues.", false),
        ] {
            assert_eq!(mentions_a_grave_finding(prose), expected, "{prose}");
        }
    }

    #[test]
    fn only_a_plain_statement_reports_a_grave_finding() {
        for (prose, expected) in [
            ("I found a P0: the query is built from user input.", true),
            ("- **P1**: the lock is never released", true),
            ("There is a critical bug in the parser.", true),
            ("However, note a P0: it divides by zero.", true),
            ("There is no check for zero so this is a P0.", true),
            ("However, one problem: it divides by zero (P0). Sorry.", true),
            ("It divides by zero. Do not merge.", true),
            ("Report it if there is a P0.", false),
            ("P0: none", false),
            ("Let me check whether there is a P0 here.", false),
            ("P0/P1: nothing to report", false),
            ("This is a critical path, and it is sound.", false),
            ("There is a P1 from the earlier review, which is fixed.", false),
            ("I found no P0 or P1.", false),
        ] {
            assert_eq!(reports_a_grave_finding(prose), expected, "{prose}");
        }
    }
}
