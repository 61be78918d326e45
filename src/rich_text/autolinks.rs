//! What GitHub makes of plain words: addresses, `#12`, `@name`, commits and emoji names.

use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::{Captures, Regex};

use super::TextSpan;
use crate::pull::RepoRef;

static SHORTHAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes = [
        r":(?<emoji>[a-z0-9_+-]+):",
        r"(?<repo>[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+)?#(?<number>[0-9]+)",
        r"@(?<login>[A-Za-z0-9][A-Za-z0-9_-]*)(?:/(?<team>[A-Za-z0-9_-]+))?",
        r"(?<commit>[0-9a-f]{7,40})",
    ];
    Regex::new(&shapes.join("|")).ok()
});

/// The spans of some running text. Text that is a link already only gets its emoji.
pub fn spans_of(text: &str, style: &TextSpan, repo: Option<&RepoRef>) -> Vec<TextSpan> {
    if style.url.is_some() {
        return with_shorthands(text, style, None);
    }
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false);
    let mut spans = Vec::new();
    let mut done = 0;
    for link in finder.links(text) {
        // Any other dotted word, such as `cart.py`, is more often a name than a site.
        let url = match link.as_str() {
            url if url.starts_with("http://") || url.starts_with("https://") => url.to_owned(),
            site if site.starts_with("www.") => format!("http://{site}"),
            _ => continue,
        };
        spans.extend(with_shorthands(&text[done..link.start()], style, repo));
        spans.push(TextSpan { text: link.as_str().into(), url: Some(url), ..style.clone() });
        done = link.end();
    }
    spans.extend(with_shorthands(&text[done..], style, repo));
    spans
}

fn with_shorthands(text: &str, style: &TextSpan, repo: Option<&RepoRef>) -> Vec<TextSpan> {
    // A zero-width space only keeps GitHub from making a link.
    let plain = |text: &str| TextSpan { text: text.replace('\u{200b}', ""), ..style.clone() };
    let mut spans = Vec::new();
    let mut done = 0;
    for found in SHORTHAND.iter().flat_map(|shorthand| shorthand.captures_iter(text)) {
        let whole = found.get_match();
        let is_part_of_a_word = text[..whole.start()].ends_with(continues_a_word)
            || text[whole.end()..].starts_with(char::is_alphanumeric);
        let span = match found.name("emoji") {
            _ if is_part_of_a_word => None,
            Some(name) => {
                emojis::get_by_shortcode(name.as_str()).map(|emoji| plain(emoji.as_str()))
            }
            None => repo
                .and_then(|repo| page_of(&found, &text[whole.end()..], repo))
                .map(|url| TextSpan { url: Some(url), ..plain(whole.as_str()) }),
        };
        if let Some(span) = span {
            spans.extend([plain(&text[done..whole.start()]), span]);
            done = whole.end();
        }
    }
    spans.push(plain(&text[done..]));
    spans
}

fn continues_a_word(c: char) -> bool {
    c.is_alphanumeric() || "_-/#".contains(c)
}

/// The web page that a reference stands for. `after` is the text that follows it.
fn page_of(reference: &Captures<'_>, after: &str, repo: &RepoRef) -> Option<String> {
    let group = |name: &str| reference.name(name).map(|found| found.as_str());
    let server = repo.host.web();
    if let Some(number) = group("number") {
        let named =
            group("repo").map_or(Some(repo.clone()), |name| RepoRef::parse(&repo.host, name));
        return Some(format!("{}/issues/{number}", named?.url()));
    }
    if let Some(login) = group("login") {
        return Some(match group("team") {
            Some(team) => format!("{server}/orgs/{login}/teams/{team}"),
            None => format!("{server}/{login}"),
        });
    }
    // GitHub asks the repository whether it has the commit. We go by the word's form.
    let sha = group("commit")?;
    let is_like_a_sha = matches!(sha.len(), 7..=12 | 40)
        && sha.contains(char::is_numeric)
        && sha.contains(char::is_alphabetic)
        && !after.starts_with(['-', '_']);
    is_like_a_sha.then(|| format!("{}/commit/{sha}", repo.url()))
}
