//! Finding the `path:line`s in an answer, so that a client can lead to them.

use std::sync::LazyLock;

use regex::Regex;

use super::types::NamedPlace;
use crate::diff::{Diff, LineRef, LineSpan, Side};
use crate::text;

const MAX_PLACES: usize = 100;

static PATH_AND_LINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"([\w.@+/-]*[\w+]):([1-9]\d{0,6})\b").ok());

pub fn named_in(answer: &str, diff: &Diff) -> Vec<NamedPlace> {
    let mut places = Vec::new();
    for found in PATH_AND_LINE.iter().flat_map(|pattern| pattern.captures_iter(answer)) {
        let (Some(path), Ok(line)) = (path_meant(&found[1], diff), found[2].parse()) else {
            continue;
        };
        let span = LineSpan { start: None, end: LineRef { side: Side::Right, line } };
        let is_in_diff = diff.anchor(path, Some(span)).is_ok();
        let place = NamedPlace { text: found[0].into(), path: path.into(), line, is_in_diff };
        if !places.contains(&place) {
            places.push(place);
        }
        if places.len() == MAX_PLACES {
            break;
        }
    }
    places
}

/// The changed file that `written` is the path or the only ending of, or else `written` if it looks
/// like a file's path, and not like a host or a time.
fn path_meant<'a>(written: &'a str, diff: &'a Diff) -> Option<&'a str> {
    let written = text::inside_repository(written)?;
    let paths = diff.paths();
    let ending = format!("/{written}");
    let ending_alike: Vec<&str> =
        paths.iter().copied().filter(|path| path.ends_with(&ending)).collect();
    match ending_alike[..] {
        _ if paths.contains(&written) => Some(written),
        [only] => Some(only),
        _ => {
            let (_, file_ending) = written.rsplit_once('.')?;
            file_ending.starts_with(char::is_alphabetic).then_some(written)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_file_and_a_line() {
        let diff = Diff::parse(b"diff --git a/shop/a.py b/shop/a.py\n--- a/shop/a.py\n+++ b/shop/a.py\n@@ -1 +1 @@\n-a\n+b\n");
        let answer = "See `a.py:1`, shop/a.py:40 and lib/b.rb:7. Not 12:30, 10.0.0.1:80, ../c.py:1 or http://x.org:80.";
        let found: Vec<String> = named_in(answer, &diff)
            .iter()
            .map(|place| format!("{} {} {}", place.text, place.path, place.is_in_diff))
            .collect();
        assert_eq!(
            found,
            ["a.py:1 shop/a.py true", "shop/a.py:40 shop/a.py false", "lib/b.rb:7 lib/b.rb false"]
        );
    }

    #[test]
    fn fuzz_places() {
        crate::fuzz::fuzz_text(&["See `shop/a.py:1`, ./b.rb:70 and ../c.py:1."], |answer| {
            for place in named_in(answer, &Diff::default()) {
                assert!(answer.contains(&place.text));
                assert!(place.path.split('/').all(|part| !["", ".."].contains(&part)));
            }
        });
    }
}
