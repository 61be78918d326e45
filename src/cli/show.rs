//! `crs show`.

use std::process::ExitCode;

use jiff::Timestamp;

use super::{print, print_json, warn};
use crate::app::App;
use crate::error::Result;
use crate::pull::State;
use crate::services::views::comments::{CommentView, PostAction};
use crate::services::views::pull::WholePull;
use crate::text;
use crate::text::Keyword;

/// Fetches and prints a pull request. If the fetch fails, prints the stored copy and says how old
/// it is.
pub async fn run(app: &App, target: &str, json: bool) -> Result<ExitCode> {
    let target = app.repositories.resolve_target(target, None).await?;
    let snapshot = match app.pulls.fetch(&target).await {
        Ok(fetched) => fetched.snapshot,
        Err(error) => {
            let stored = app.pulls.stored(&target).await?.ok_or_else(|| error.clone())?;
            warn(&error.to_string());
            warn(&format!(
                "This is the copy that was fetched {} ago.",
                text::age(stored.pull.fetched_at, Timestamp::now())
            ));
            stored
        }
    };
    let pull = app.views.whole(&target, snapshot).await?;
    if json {
        print_json(&pull);
    } else {
        print(&render(&pull));
    }
    pull.header.missing.iter().for_each(|what| warn(what));
    Ok(ExitCode::SUCCESS)
}

fn render(pull: &WholePull) -> String {
    let metadata = &pull.header.metadata;
    let state = match metadata.state {
        State::Open if metadata.draft => "draft",
        State::Open => "open",
        State::Closed => "closed",
        State::Merged => "merged",
        State::Local => "local",
    };
    let size = format!(
        "{}, +{} −{}",
        text::count(metadata.changed_files, "file"),
        metadata.additions,
        metadata.deletions
    );
    let branches = format!("{} → {}", metadata.head_ref, metadata.base_ref);
    let conflicts = if metadata.merge_conflicts { "conflicts" } else { "" };
    let facts = [
        &metadata.author,
        state,
        &branches,
        &size,
        metadata.ci.mark().unwrap_or_default(),
        conflicts,
        metadata.review_ease.word(),
    ];
    let facts: Vec<&str> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    let mut parts = vec![format!(
        "{}\n{}\n{}\n",
        text::one_line(&metadata.title),
        pull.header.target,
        facts.join(" · ")
    )];
    parts.push(indented(&metadata.body));
    let reviews = pull.reviews.iter().filter(|review| {
        review.action != PostAction::Reviewed || !review.post.body.trim().is_empty()
    });
    parts.extend(reviews.map(|review| {
        format!("{} {}\n{}", review.post.author, review.action, indented(&review.post.body))
    }));
    parts.extend(pull.comments.iter().chain(&pull.outdated_comments).map(comment));
    parts.push(pull.diff.clone());
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn comment(comment: &CommentView) -> String {
    let facts = &comment.facts;
    let what = if comment.in_reply_to.is_some() {
        "replied".into()
    } else if facts.path.is_empty() {
        "commented".into()
    } else {
        let line = facts.line.map(|line| format!(":{line}")).unwrap_or_default();
        let outdated = if facts.outdated { ", outdated" } else { "" };
        let resolved = if facts.resolved == Some(true) { ", resolved" } else { "" };
        format!("on {}{line}{outdated}{resolved}", text::one_line(&facts.path))
    };
    format!("{} {what}\n{}", comment.post.author, indented(&comment.post.body))
}

/// `body` with a bar before each line, so that it cannot pass for our own lines or for the diff.
fn indented(body: &str) -> String {
    body.trim().lines().map(|line| format!("  │ {line}\n")).collect()
}
