//! The review list as org text.

use jiff::Timestamp;

use super::item::ListItem;
use crate::features::review_ease::known_rating;
use crate::text::org::{literal, tag};

pub fn list(sections: &[String], items: &[ListItem], now: Timestamp) -> String {
    let mut text = String::new();
    for section in sections {
        text += &format!("* {}\n", literal(section));
        text.extend(
            items.iter().filter(|item| item.section == *section).map(|item| entry(item, now)),
        );
    }
    text
}

fn entry(item: &ListItem, now: Timestamp) -> String {
    let ListItem { target, status, .. } = item;
    let tags: String = item.tags().iter().flat_map(|tag| [tag, ":"]).collect();
    let mut entry =
        format!("** {status} {}  :{}:{tags}\n", literal(&item.title), repo_tag(&item.repo));
    // The details need no escaping: only the author comes from outside, and a login has no markup.
    entry += &format!("   [[crs:{target}][{target}]] · {}\n", item.details(now).join(" · "));
    match item.report_briefs().join(" · ") {
        briefs if briefs.is_empty() => entry,
        briefs => format!("{entry}   {}\n", literal(&briefs)),
    }
}

/// The org tag for a repository. It gets a `_` if it would otherwise mean something else: `easy`
/// would read as a rating, and `ARCHIVE` would hide the entry.
fn repo_tag(name: &str) -> String {
    let is_taken = known_rating(name).is_some() || ["draft", "conflict", "ARCHIVE"].contains(&name);
    tag(name) + if is_taken { "_" } else { "" }
}
