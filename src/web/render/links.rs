//! The addresses of pages, relative to one another. A place on a page is a query after the `#`.

use std::collections::BTreeMap;

use minijinja::Value;
use minijinja::value::Kwargs;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::app::web_opener::WebPlace;
use crate::diff::Side;
use crate::pull::Target;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

pub fn to_page(page: &str, target: &str) -> String {
    format!("{page}?target={}", encoded(target))
}

pub fn to_comment(page: &str, target: &Target, id: &str) -> String {
    format!("{}#comment={}", to_page(page, &target.to_string()), encoded(id))
}

pub fn to_place(place: &WebPlace) -> String {
    let Some(target) = &place.target else { return String::new() };
    let view = [
        ("feature", place.feature.clone()),
        ("commit", place.commit.clone()),
        ("from", place.from.clone()),
        ("to", place.to.clone()),
        ("since", place.is_since.then(|| "1".into())),
        ("whitespace", place.ignores_whitespace.then(|| "1".into())),
        ("cohorts", place.is_by_cohort.then(|| "1".into())),
    ];
    let shows_the_diff = place.path.is_some() || view.iter().any(|(_, value)| value.is_some());
    let page = match place.feature {
        Some(_) => "report",
        None if shows_the_diff => "diff",
        None => "pull",
    };
    let within = [
        ("file", place.path.clone()),
        ("line", place.line.map(|line| line.to_string())),
        ("side", (place.side == Some(Side::Left)).then(|| "LEFT".into())),
        ("diff", place.diff_id.clone()),
    ];
    let query = [("target", Some(target.to_string()))].into_iter().chain(view);
    format!("{page}{}{}", query_after('?', query), query_after('#', within))
}

/// For templates: the address of `page` with the params of `base`, which the named ones replace. One
/// that is false, null or empty is left out.
pub fn url(page: &str, base: Option<Value>, named: Kwargs) -> Result<String, minijinja::Error> {
    let mut params = BTreeMap::new();
    if let Some(base) = &base {
        for name in base.try_iter()? {
            params.insert(name.to_string(), param_text(&base.get_item(&name)?));
        }
    }
    params.extend(named_params(&named)?);
    Ok(format!("{page}{}", query_after('?', params)))
}

/// For templates: the end of an address that names a place, such as a file and a line.
pub fn place(named: Kwargs) -> Result<String, minijinja::Error> {
    Ok(query_after('#', named_params(&named)?))
}

pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

/// The address if it is that of a web page, and else nothing. Other people choose some of those that
/// GitHub gives, such as a check's.
pub fn web_address(address: Option<&str>) -> String {
    let is_a_page =
        |address: &&str| address.starts_with("https://") || address.starts_with("http://");
    address.filter(is_a_page).unwrap_or_default().to_owned()
}

fn named_params(named: &Kwargs) -> Result<Vec<(String, Option<String>)>, minijinja::Error> {
    named.args().map(|name| Ok((name.to_owned(), param_text(&named.get::<Value>(name)?)))).collect()
}

fn param_text(value: &Value) -> Option<String> {
    let is_given = value.is_true() || value.is_number();
    is_given.then(|| if *value == Value::from(true) { "1".into() } else { value.to_string() })
}

fn query_after(
    start: char,
    params: impl IntoIterator<Item = (impl AsRef<str>, Option<String>)>,
) -> String {
    let given = params.into_iter().filter_map(|(name, value)| {
        Some(format!("{}={}", encoded(name.as_ref()), encoded(&value?)))
    });
    let query = given.collect::<Vec<_>>().join("&");
    if query.is_empty() { query } else { format!("{start}{query}") }
}
