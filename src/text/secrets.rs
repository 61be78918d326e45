//! Hiding credentials in text that is about to leave the machine.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[secret]";

/// The patterns of known credentials. Each has one group, which is the secret itself.
const SHAPES: [&str; 9] = [
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|pypi-)[\w-]{12,})",
    r"\b((?:sk|rk|whsec)[-_][\w-]{16,})",
    r"\b((?:AKIA|ASIA)[0-9A-Z]{16})",
    r"\b(AIza[\w-]{30,})",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
    r"://[^\s:/@]+:([^\s/@${]{4,})@",
    r"(?i)\bbearer ([\w.~+/-]{20,})",
    r#"(?i)(?:password|passwd|secret|token|api_?key|access_?key|private_?key)\w*["']?\s*(?::=|=>|[:=])\s*["']([^\s"'${]{8,})["']"#,
];

/// The pattern of what a finding about a secret may be quoting: a string, or the value of a
/// setting.
const LITERALS: &str = r#"(?m)["']([^\s"']{6,})["']|[:=]\s*([^\s"'()\[\]]{8,})\s*$"#;

static KNOWN: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SHAPES.iter().filter_map(|shape| Regex::new(shape).ok()).collect());
static LITERAL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(LITERALS).ok());

/// The parts of the text that have a credential's shape.
pub fn recognised(text: &str) -> Vec<String> {
    KNOWN.iter().flat_map(|shape| shape.captures_iter(text)).filter_map(secret_of).collect()
}

/// Every literal in code that is known to hold a secret.
pub fn literals(code: &str) -> Vec<String> {
    LITERAL.iter().flat_map(|shape| shape.captures_iter(code)).filter_map(secret_of).collect()
}

/// Hides these secrets, and any that [`recognised`] finds.
pub fn mask(text: &str, known: &[String]) -> String {
    let mut secrets = [known.to_vec(), recognised(text)].concat();
    secrets.retain(|secret| !secret.is_empty());
    // The longest go first, since masking a short secret inside a long one would leave the rest of
    // the long one showing.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
}

fn secret_of(found: Captures<'_>) -> Option<String> {
    found.iter().skip(1).flatten().next().map(|secret| secret.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_code_is_not() {
        assert_eq!(KNOWN.len(), SHAPES.len());
        let token = format!("ghp_{}", "a1".repeat(18));
        for (text, expected) in [
            (format!("uses {token}."), "uses [secret]."),
            ("DB_PASSWORD = \"correct-horse\"".into(), "DB_PASSWORD = \"[secret]\""),
            ("postgres://app:horse@db/shop".into(), "postgres://app:[secret]@db/shop"),
            ("token = os.environ[\"API_TOKEN\"]".into(), "token = os.environ[\"API_TOKEN\"]"),
        ] {
            assert_eq!(mask(&text, &[]), expected);
        }
        assert_eq!(literals("login('plain-words')\nKEY=abcdefgh1"), ["plain-words", "abcdefgh1"]);
    }
}
