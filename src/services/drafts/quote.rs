//! A comment on a whole file that stands in for one on lines where GitHub takes none.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CommentPlace, Drafts};
use crate::diff::{LineSpan, Side};
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::services::client::Client;
use crate::text::{self, markdown};

const MAX_QUOTED_LINES: usize = 100;

/// The start of a comment on a whole file, about some of its lines.
#[derive(Debug, Serialize, JsonSchema)]
pub struct QuotedPlace {
    /// The file's path in the whole diff, to give `AddComment` as `Filename` with no line and no
    /// `DiffID`.
    path: String,
    /// Markdown that links the lines and quotes them. The user's words go after it.
    body: String,
}

impl Drafts {
    pub async fn quote(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
    ) -> Result<QuotedPlace> {
        let (path, span) = place.path_and_span()?;
        let span = span.ok_or_else(|| Error::usage("There is no line to quote", "give Line"))?;
        let shown = self.pulls.shown_diff(client, target, place.diff_id.clone()).await?;
        let whole = self.pulls.snapshot(target).await?.diff_version();
        let is_since = place.since == Some(true);
        let since =
            if is_since { Some(self.pulls.diff_since_review(target, &shown).await?) } else { None };
        let diff = since.as_ref().unwrap_or(&shown.diff);
        let file = diff
            .files_at(path)
            .last()
            .and_then(|(_, file)| whole.diff.counterpart(file, diff))
            .ok_or_else(|| {
                Error::usage(
                    format!("{path} is not among the pull request's changed files"),
                    "comment in the conversation instead",
                )
            })?;
        let is_new_side = span.is_all_on(Side::Right);
        let code = match diff.anchor(path, Some(span)) {
            Ok(anchor) if is_new_side => diff.text(&anchor),
            Ok(anchor) => diff.code(&anchor),
            Err(_) if is_new_side => {
                let text = self.pulls.new_text(target, &shown, path).await?;
                let numbered = text.split_inclusive('\n').zip(1..);
                numbered
                    .filter(|(_, number)| (span.first().line..=span.end.line).contains(number))
                    .map(|(line, _)| line)
                    .collect()
            }
            Err(why) => return Err(Error::usage(why, "choose lines of one hunk")),
        };
        if code.is_empty() || code.lines().count() > MAX_QUOTED_LINES {
            return Err(Error::usage(
                format!("{path} has no such lines, or they are over {MAX_QUOTED_LINES}"),
                "choose fewer",
            ));
        }
        let lead = lead_in(target, &shown.head_sha, path, span);
        let quoted = markdown::block(if is_new_side { "" } else { "diff" }, &code).join("\n");
        Ok(QuotedPlace { path: file.path.clone(), body: format!("{lead}:\n\n{quoted}\n\n") })
    }
}

/// The words above a quotation, which say where it is from. For a pull request they link there.
fn lead_in(target: &Target, sha: &str, path: &str, span: LineSpan) -> String {
    let is_new_side = span.is_all_on(Side::Right);
    let lines = match (span.first().line, span.end.line) {
        (first, last) if first == last => format!("L{last}"),
        (first, last) => format!("L{first}-L{last}"),
    };
    let lead = if is_new_side {
        format!("About {} at {sha:.7}", markdown::code(&format!("{path}#{lines}")))
    } else {
        format!("About this change to {}, up to {sha:.7}", markdown::code(path))
    };
    match target {
        Target::Pull(pull) if is_new_side => {
            format!("[{lead}]({}/blob/{sha}/{}#{lines})", pull.repo.url(), text::url_path(path))
        }
        Target::Pull(pull) => format!("[{lead}]({}/commit/{sha})", pull.repo.url()),
        Target::Range(_) => lead,
    }
}
