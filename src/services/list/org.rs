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
    // Of the details only the author is another's text, and a login holds no markup.
    entry += &format!("   [[crs:{target}][{target}]] · {}\n", item.details(now).join(" · "));
    match item.report_briefs().join(" · ") {
        briefs if briefs.is_empty() => entry,
        briefs => format!("{entry}   {}\n", literal(&briefs)),
    }
}

/// A repository called `easy` must not read as a rating, nor one called `ARCHIVE` be hidden.
fn repo_tag(name: &str) -> String {
    let is_taken = known_rating(name).is_some() || ["draft", "conflict", "ARCHIVE"].contains(&name);
    tag(name) + if is_taken { "_" } else { "" }
}
