//! Finding a flag's name in code, however either is written.

const SEPARATORS: &[u8] = b"_-.:/ ";

/// The first place in `code` that spells `flag`, ignoring case and separators. It must be whole
/// words there: `beta` is in `isBetaOn`, and not in `alphabetagamma`.
pub fn find<'a>(flag: &str, code: &[&'a str]) -> Option<&'a str> {
    let flag = flag.trim_matches(['"', '\'', '`', ' ']);
    let letters: Vec<u8> = flag.bytes().filter(|byte| !SEPARATORS.contains(byte)).collect();
    if !flag.contains(char::is_alphanumeric) {
        return None;
    }
    let spellings = code.iter().flat_map(|text| {
        let starts = (0..text.len()).filter(|start| is_word_edge(text.as_bytes(), *start));
        starts.filter_map(|start| text.get(start..end_of_match(text.as_bytes(), start, &letters)?))
    });
    // Words that merely stand side by side, as in a comment, do not make a name.
    spellings.into_iter().find(|found| flag.contains(' ') || !found.contains(' '))
}

/// Whether `line` spells `flag`.
pub fn is_in(flag: &str, line: &str) -> bool {
    find(flag, &[line]).is_some()
}

/// The text before and after the flag's name, if `line` spells it.
pub fn split_around<'a>(flag: &str, line: &'a str) -> Option<(&'a str, &'a str)> {
    let name = find(flag, &[line])?;
    line.split_once(name)
}

fn end_of_match(text: &[u8], start: usize, letters: &[u8]) -> Option<usize> {
    let mut at = start;
    for (index, letter) in letters.iter().enumerate() {
        if index > 0 {
            at +=
                text.get(at..)?.iter().take(2).take_while(|byte| SEPARATORS.contains(byte)).count();
        }
        if !text.get(at)?.eq_ignore_ascii_case(letter) {
            return None;
        }
        at += 1;
    }
    is_word_edge(text, at).then_some(at)
}

fn is_word_edge(text: &[u8], at: usize) -> bool {
    let (Some(before), Some(after)) =
        (at.checked_sub(1).and_then(|before| text.get(before)), text.get(at))
    else {
        return true;
    };
    let starts_hump = after.is_ascii_uppercase()
        && (!before.is_ascii_uppercase() || text.get(at + 1).is_some_and(u8::is_ascii_lowercase));
    !before.is_ascii_alphanumeric() || !after.is_ascii_alphanumeric() || starts_hump
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_separators_do_not_matter_and_word_edges_do() {
        for (flag, code, expected) in [
            ("NEW_CHECKOUT", "if flag(\"new-checkout\"):", Some("new-checkout")),
            ("new checkout", "if (isNewCheckoutOn) {", Some("NewCheckout")),
            ("`größe.v2`", "an(Größe_V2)", Some("Größe_V2")),
            ("new_checkout", "# the new checkout", None),
            ("beta", "alphabetagamma betas", None),
            ("--", "a -- b", None),
        ] {
            assert_eq!(find(flag, &[code]), expected, "{flag}");
        }
    }
}
