//! The review list as org text.

use std::collections::HashMap;

use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use super::SectionView;
use super::item::ListItem;
use crate::features::review_ease::known_rating;
use crate::text::org::{link_path, literal, tag};

/// The widest that a column gets. One long login must not push all the other rows apart.
const MAX_COLUMN_WIDTH: usize = 16;

const LINK_COLUMN: usize = 0;
const AUTHOR_COLUMN: usize = 1;

pub fn list(sections: &[SectionView], items: &[ListItem], now: Timestamp) -> String {
    let labels = link_labels(items);
    let rows: Vec<Vec<String>> = items
        .iter()
        .zip(labels)
        .map(|(item, label)| [vec![label], item.columns(now)].concat())
        .collect();
    let width_of = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width_of).collect();
    let mut text = String::new();
    for section in sections {
        text += &format!("* {}\n", literal(&section.title));
        let in_section = items.iter().zip(&rows).filter(|(item, _)| item.section == section.title);
        text.extend(in_section.map(|(item, columns)| entry(item, columns, &widths)));
    }
    text
}

/// What each item's link shows: `#12`, since the tag names the repository. If two repositories have
/// one name, it shows the whole target.
fn link_labels(items: &[ListItem]) -> Vec<String> {
    let mut repositories: HashMap<String, Vec<String>> = HashMap::new();
    for item in items.iter().filter(|item| item.local.is_none()) {
        let known = repositories.entry(repo_tag(&item.repo)).or_default();
        if !known.contains(&item.target.repository()) {
            known.push(item.target.repository());
        }
    }
    let label = |item: &ListItem| match (
        &item.local,
        repositories.get(&repo_tag(&item.repo)).map(Vec::len),
    ) {
        (Some(local), _) => local.branch.replace(']', ")"),
        (None, Some(1)) => format!("#{}", item.number),
        _ => item.target.to_string(),
    };
    items.iter().map(label).collect()
}

fn entry(item: &ListItem, columns: &[String], widths: &[usize]) -> String {
    let ListItem { target, status, .. } = item;
    let tags: String = item.tags().iter().flat_map(|tag| [tag, ":"]).collect();
    let mut entry =
        format!("** {status} {}  :{}:{tags}\n", literal(&item.title), repo_tag(&item.repo));
    let mut details = String::from("   ");
    for (index, (cell, &width)) in columns.iter().zip(widths).enumerate() {
        if width == 0 {
            continue;
        }
        let shown = match index {
            LINK_COLUMN => format!("[[crs:{}][{cell}]]", link_path(&target.to_string())),
            // Only the author of local commits needs escaping, since a login has no markup.
            AUTHOR_COLUMN if item.local.is_some() => literal(cell),
            _ => cell.clone(),
        };
        let padding = " ".repeat(width.min(MAX_COLUMN_WIDTH).saturating_sub(cell.width()) + 2);
        details += &shown;
        details += &padding;
    }
    details += &literal(&item.remarks().join(" · "));
    entry += &format!("{}\n", details.trim_end());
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
