//! The last line of all that a deep review publishes. It names the tool and the findings, and is
//! how we know our own words again. A model's text can never be that line.

use std::sync::LazyLock;

use regex::Regex;

/// The length of a finding's id.
pub const FINGERPRINT_DIGITS: usize = 16;

const OPENING: &str = "<sub>crs deep review, by AI";
const CLOSING: &str = "</sub>";

static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)\bid:\s?`?([0-9a-f]{{{FINGERPRINT_DIGITS}}})\b")).ok()
});

pub fn write<'a>(fingerprints: impl IntoIterator<Item = &'a str>) -> String {
    let ids: String =
        fingerprints.into_iter().map(|fingerprint| format!(" · id:{fingerprint}")).collect();
    format!("{OPENING}{ids}{CLOSING}")
}

/// A body of one line: `sentence`, and then a footer with no fingerprints.
pub fn after(sentence: &str) -> String {
    format!("{sentence} {OPENING}{CLOSING}")
}

/// `body` with more lines above its last, which has the footer.
pub fn with_lines_above(body: &str, lines: impl Iterator<Item = String>) -> String {
    let (start, footer) = body.split_at(body.rfind('\n').map_or(0, |end| end + 1));
    let added: String = lines.map(|line| line + "\n\n").collect();
    format!("{start}{added}{footer}")
}

/// The fingerprints in a text's footer. `None` if it has none of ours.
pub fn read(body: &str) -> Option<Vec<String>> {
    let last = body.trim_end().lines().last().filter(|line| !line.starts_with('>'))?;
    Some(citations(last.rsplit_once(OPENING)?.1.strip_suffix(CLOSING)?))
}

/// Whether a text has a footer of ours, even if somebody has since written more below it.
pub fn is_in(body: &str) -> bool {
    body.lines().any(|line| read(line).is_some())
}

/// Every `id:<fingerprint>` in a text.
pub fn citations(text: &str) -> Vec<String> {
    CITATION
        .iter()
        .flat_map(|citation| citation.captures_iter(text))
        .map(|found| found[1].to_lowercase())
        .collect()
}
