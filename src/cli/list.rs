//! `crs list`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::{print, print_json, warn};
use crate::app::App;
use crate::error::Result;
use crate::services::list::SectionView;
use crate::services::sync::ReviewList;
use crate::text;

/// Syncs and prints the list. If the sync fails, prints the last list, and fails only if there is
/// none or the config does not load.
pub async fn run(app: &App, json: bool) -> Result<ExitCode> {
    let errors = app.sync.sync_now().await.unwrap_or_else(|error| vec![error.to_string()]);
    let list = app.sync.review_list().await?;
    let has_list = list.synced_at.is_some() || list.rows.count > 0;
    if json {
        print_json(&list);
    } else if has_list {
        print(&render(&list));
    }
    for error in &errors {
        warn(error);
    }
    // After a recovery the warning is about the damaged database, which was reported at startup.
    if app.store_recovery.is_none()
        && let Some(warning) = &list.warning
    {
        warn(warning);
    }
    if !errors.is_empty()
        && let Some(at) = list.synced_at
    {
        warn(&format!("The last whole sync was {} ago.", text::age(at, Timestamp::now())));
    }
    Ok(if has_list && app.config.ensure_loaded().is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

pub fn render(list: &ReviewList) -> String {
    let now = Timestamp::now();
    let section = |SectionView { title, .. }: &SectionView| {
        let mut text = format!("{}\n", text::one_line(title));
        let mut items = list.rows.items.iter().filter(|item| item.section == *title).peekable();
        if items.peek().is_none() {
            text += "  (none)\n";
        }
        for item in items {
            let tags: String = item.tags().iter().map(|tag| format!(" [{tag}]")).collect();
            text += &format!("  {}  {}{tags}\n", item.target, text::one_line(&item.title));
            let mut details = [item.columns(now), item.remarks(), item.report_briefs()].concat();
            details.retain(|detail| !detail.is_empty());
            text += &format!("      {}\n", details.join(" · "));
        }
        text
    };
    if list.rows.sections.is_empty() {
        return "The config has no workflows, so there is no list.\n".into();
    }
    list.rows.sections.iter().map(section).collect::<Vec<_>>().join("\n")
}
