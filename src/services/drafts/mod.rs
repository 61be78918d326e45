//! Writing drafts, and keeping them on their code.

pub mod locate;
pub mod quote;
pub mod view;

use std::sync::Arc;

use locate::DraftLocation;
use schemars::JsonSchema;
use serde::Deserialize;
use view::{DraftView, draft_id, draft_name};

use super::base::ServiceBase;
use super::client::Client;
use super::pulls::Pulls;
use crate::diff::{Anchor, Diff, LineRef, LineSpan, Side};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::draft::{check_body, check_length, ensure_is_as_read, has_suggestion};
use crate::pull::{DiffVersion, Draft, DraftSubject, PullSnapshot, Target};
use crate::store::Store;

/// The comments that the reviewer has written and not yet sent.
pub struct Drafts {
    store: Store,
    pulls: Arc<Pulls>,
}

/// The place of a comment: a line, a range of lines or a whole file.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct CommentPlace {
    /// The file's path in the diff.
    filename: Option<String>,
    /// The line, or the last line of a range. Without it, or with 0, the comment is on the whole
    /// file.
    line: Option<u32>,
    /// The side that `Line` is counted on. The default is `RIGHT`.
    side: Option<Side>,
    /// The first line of a range. It must be in the same hunk as `Line`.
    start_line: Option<u32>,
    /// The side that `StartLine` is counted on. The default is `Side`.
    start_side: Option<Side>,
    /// The `diff_id` of the diff that the lines are counted in. The default is the diff that was
    /// last served to this client. A place in one commit, or between two versions, is carried to
    /// the whole diff, and is refused if that does not have its lines.
    #[serde(rename = "DiffID")]
    pub diff_id: Option<String>,
    /// Whether the lines are those of `GetChangesSince`.
    since: Option<bool>,
    /// A row of the diff, as clients of `code-review-server` send it. It is ignored if `Line` is
    /// given, and refused if not.
    position: Option<u32>,
}

impl Drafts {
    pub fn new(base: &ServiceBase, pulls: &Arc<Pulls>) -> Arc<Self> {
        Arc::new(Self { store: base.store.clone(), pulls: Arc::clone(pulls) })
    }

    pub async fn add(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        reply_to: Option<String>,
        body: String,
    ) -> Result<DraftView> {
        check_body(&body)?;
        let diff_id = place.diff_id.clone();
        let subject = match reply_to {
            Some(comment) => self.reply_subject(client, target, diff_id.clone(), &comment).await?,
            None => self.code_subject(client, target, place, has_suggestion(&body)).await?,
        };
        self.ensure_not_garbled(target, &subject, &body).await?;
        let draft = self.store.add_draft(target, subject, body).await?;
        self.announce_and_view(client, target, &draft, diff_id).await
    }

    /// Adds a draft whose text crs wrote, such as an adopted finding, at an anchor in `version`.
    pub async fn add_at(
        &self,
        client: &Client,
        target: &Target,
        version: &DiffVersion,
        anchor: Anchor,
        body: String,
    ) -> Result<DraftView> {
        check_body(&body)?;
        let draft = self.store.add_draft(target, subject_on_code(version, anchor), body).await?;
        self.announce_and_view(client, target, &draft, None).await
    }

    /// The lines at `place`, without their markers. Fails if a comment, or a suggestion, cannot go
    /// there.
    pub async fn check_place(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<String> {
        let (version, anchor) = self.anchor(client, target, place, is_suggestion).await?;
        let code = version.diff.text(&anchor);
        if is_suggestion {
            check_encoding(&version.diff, anchor.path(), &code)?;
        }
        Ok(code)
    }

    /// Refuses if another client has changed the draft's text since this one `read` it.
    pub async fn ensure_was_read(
        &self,
        target: &Target,
        id: &str,
        read: Option<String>,
        new: Option<&str>,
    ) -> Result<()> {
        let Some(read) = read else { return Ok(()) };
        ensure_is_as_read(
            &self.changeable_draft(target, id).await?.body,
            &read,
            new.unwrap_or_default(),
        )
    }

    pub async fn edit(
        &self,
        client: &Client,
        target: &Target,
        id: &str,
        place: CommentPlace,
        body: Option<String>,
    ) -> Result<DraftView> {
        if let Some(body) = &body {
            check_body(body)?;
        }

        let draft = self.changeable_draft(target, id).await?;
        let diff_id = place.diff_id.clone();
        let is_suggestion = has_suggestion(body.as_ref().unwrap_or(&draft.body));
        let subject = match (place.is_given(), draft.subject.latest_anchor()) {
            (true, _) => Some(self.code_subject(client, target, place, is_suggestion).await?),
            (false, Some(draft_anchor)) if is_suggestion => {
                check_suggestion(&draft_anchor.anchor)?;
                None
            }
            (false, _) => None,
        };
        let new_body = body.as_ref().unwrap_or(&draft.body);
        let new_subject = subject.as_ref().unwrap_or(&draft.subject);
        self.ensure_not_garbled(target, new_subject, new_body).await?;
        let draft =
            self.store.edit_draft(draft.id, subject, body).await?.ok_or_else(queued_draft_error)?;
        self.announce_and_view(client, target, &draft, diff_id).await
    }

    pub async fn delete(&self, client: &Client, target: &Target, id: &str) -> Result<()> {
        let draft = self.changeable_draft(target, id).await?;
        if self.store.remove_drafts(target, Some(draft.id)).await?.is_empty() {
            return Err(queued_draft_error());
        }
        self.pulls.announce_reviewer_change(target, Some(client)).await
    }

    /// Removes every draft that is not queued, and returns their ids.
    pub async fn remove_all(&self, client: &Client, target: &Target) -> Result<Vec<String>> {
        let removed = self.store.remove_drafts(target, None).await?;
        self.pulls.announce_reviewer_change(target, Some(client)).await?;
        Ok(removed.into_iter().map(draft_name).collect())
    }

    /// Refuses if another client has saved a summary since this one `read` it.
    pub async fn ensure_feedback_was_read(
        &self,
        target: &Target,
        read: Option<&str>,
    ) -> Result<()> {
        match read {
            Some(read) => ensure_is_as_read(&self.store.feedback(target).await?, read, ""),
            None => Ok(()),
        }
    }

    pub async fn set_feedback(
        &self,
        client: &Client,
        target: &Target,
        body: String,
        read: Option<String>,
    ) -> Result<()> {
        check_length(&body)?;
        self.store.replace_feedback(target, body, read).await?;
        self.pulls.announce_reviewer_change(target, Some(client)).await
    }

    /// Records where each draft is in a new diff, so that the next push is followed from there.
    pub async fn follow(&self, target: &Target, snapshot: &PullSnapshot) -> Result<()> {
        let drafts = self.store.drafts(target).await?;
        let version = snapshot.diff_version();
        let places = self.locate(target, &drafts, &version, &snapshot.pull.discussion).await?;
        let mut moves = Vec::new();
        for (draft, place) in drafts.iter().zip(places) {
            let subject = draft.subject.clone();
            let subject = match place {
                DraftLocation::At(anchor) => subject.followed_to(version.draft_anchor(anchor)),
                DraftLocation::Orphaned => subject.orphaned(),
                DraftLocation::Reply(_) | DraftLocation::Elsewhere => continue,
            };
            if subject != draft.subject {
                moves.push((draft.clone(), subject));
            }
        }
        if !moves.is_empty() {
            self.store.move_drafts(moves).await?;
        }
        Ok(())
    }

    /// Tells the other clients that `draft` was saved, and returns it with its lines counted in the
    /// diff that `diff_id` names.
    async fn announce_and_view(
        &self,
        client: &Client,
        target: &Target,
        draft: &Draft,
        diff_id: Option<String>,
    ) -> Result<DraftView> {
        self.pulls.announce_reviewer_change(target, Some(client)).await?;
        // The draft is stored already, so an expired `diff_id` must not fail the request.
        if let Some(draft_anchor) = draft.subject.latest_anchor()
            && diff_id.as_ref() == Some(&draft_anchor.diff_id)
        {
            let place = DraftLocation::At(draft_anchor.anchor.clone());
            return Ok(DraftView::new(target, draft, &place, true));
        }
        let snapshot = self.pulls.snapshot(target).await?;
        let shown = self
            .pulls
            .shown_diff(client, target, diff_id)
            .await
            .unwrap_or_else(|_| snapshot.diff_version());
        let view =
            self.views_of(target, std::slice::from_ref(draft), &snapshot, &shown).await?.pop();
        view.ok_or_else(|| Error::internal("a draft has no view"))
    }

    async fn ensure_not_garbled(
        &self,
        target: &Target,
        subject: &DraftSubject,
        body: &str,
    ) -> Result<()> {
        if !has_suggestion(body) {
            return Ok(());
        }
        match (subject, subject.latest_anchor()) {
            (DraftSubject::Thread { path, .. }, _) => {
                check_encoding(&self.pulls.snapshot(target).await?.pull.diff, path, body)
            }
            (_, Some(draft_anchor)) => {
                let diff = self.store.diff(draft_anchor.diff_id.clone()).await?;
                check_encoding(&diff, draft_anchor.anchor.path(), body)
            }
            (_, None) => Ok(()),
        }
    }

    async fn changeable_draft(&self, target: &Target, id: &str) -> Result<Draft> {
        let drafts = self.store.drafts(target).await?;
        let draft = drafts.into_iter().find(|draft| Some(draft.id) == draft_id(id));
        let draft = draft.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("{target} has no {id} any more"),
                "add the text as a new draft",
            )
        })?;
        if draft.queued_in.is_some() { Err(queued_draft_error()) } else { Ok(draft) }
    }

    async fn reply_subject(
        &self,
        client: &Client,
        target: &Target,
        diff_id: Option<String>,
        comment_id: &str,
    ) -> Result<DraftSubject> {
        let snapshot = self.pulls.snapshot(target).await?;
        let mut threads = snapshot.pull.discussion.threads.known().iter();
        let thread = threads
            .find(|thread| thread.comments().any(|comment| comment.id == comment_id))
            .ok_or_else(|| {
                Error::usage(
                    format!("No review thread of {target} has comment {comment_id}"),
                    "answer in the conversation with PostComment, or refresh",
                )
            })?;
        Ok(DraftSubject::Thread {
            id: thread.id.clone(),
            root_comment_id: thread.root.id.clone(),
            path: thread.path.clone(),
            lines: self
                .pulls
                .rewritten_lines_as_shown(client, target, diff_id, &snapshot, thread)
                .await,
        })
    }

    async fn code_subject(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<DraftSubject> {
        let (version, anchor) = self.anchor(client, target, place, is_suggestion).await?;
        Ok(subject_on_code(&version, anchor))
    }

    /// The anchor for `place` in the whole diff, with the version of that diff.
    async fn anchor(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<(DiffVersion, Anchor)> {
        let (mut version, mut anchor) = self.anchor_as_shown(client, target, place).await?;
        if version.is_partial() {
            let whole = self.pulls.snapshot(target).await?.diff_version();
            let gone = || match anchor.span() {
                Some(_) => Error::usage(
                    "The pull request's diff does not have that line now, or has others like it",
                    "comment on the file, or in the whole diff",
                ),
                None => Error::usage(
                    format!("{} is no longer among the changed files", anchor.path()),
                    "comment in the conversation instead",
                ),
            };
            let carried = self
                .pulls
                .carry(target, std::slice::from_ref(&anchor), &version, &whole)
                .await
                .pop();
            let carried = carried.transpose()?.flatten().ok_or_else(gone)?;
            if is_suggestion && whole.diff.text(&carried) != version.diff.text(&anchor) {
                return Err(Error::usage(
                    "Those lines have been indented since",
                    "make the suggestion in the whole diff",
                ));
            }
            anchor = carried;
            version = whole;
        }
        if is_suggestion {
            check_suggestion(&anchor)?;
        }
        Ok((version, anchor))
    }

    /// The anchor for `place`, with the diff that the client counts its lines in, which may be partial.
    pub async fn anchor_as_shown(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
    ) -> Result<(DiffVersion, Anchor)> {
        let (path, span) = place.path_and_span()?;
        let version = self.pulls.shown_diff(client, target, place.diff_id.clone()).await?;
        let bad_place =
            |why| Error::usage(why, "choose lines within one hunk, or comment on the whole file");
        let is_on_the_old_side_since =
            place.since == Some(true) && span.is_some_and(|span| !span.is_all_on(Side::Right));
        // Only GitHub keeps comments to the hunks.
        if target.is_local()
            && !version.is_partial()
            && !is_on_the_old_side_since
            && version.diff.anchor(path, span).is_err()
            && let Some(whole) = self.pulls.with_whole_file(target, &version, path).await?
        {
            let anchor = whole.diff.anchor(path, span).map_err(|_| {
                Error::usage(
                    format!("{path} has no such lines"),
                    "refresh, and choose lines of the file",
                )
            })?;
            return Ok((whole, anchor));
        }
        let anchor = match span {
            // The old side of the changes since a review belongs to no real file, so those lines
            // have to be followed into the pull request's diff.
            Some(span) if is_on_the_old_side_since => {
                let since = self.pulls.diff_since_review(target, &version).await?;
                let gone = || {
                    Error::usage(
                        "That line is no longer in the pull request's diff",
                        "comment on a line beside it",
                    )
                };
                let anchor_in_since = since.anchor(path, Some(span)).map_err(bad_place)?;
                since.follow(&anchor_in_since, &version.diff).ok_or_else(gone)?
            }
            _ => version.diff.anchor(path, span).map_err(bad_place)?,
        };
        Ok((version, anchor))
    }
}

impl CommentPlace {
    pub fn is_given(&self) -> bool {
        let mut lines = [self.line, self.start_line].into_iter().flatten();
        self.filename.is_some() || lines.any(|line| line > 0)
    }

    fn path_and_span(&self) -> Result<(&str, Option<LineSpan>)> {
        let path = self.filename.as_deref().filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| {
            Error::usage("The comment has no place", "give Filename or ReplyToID")
        })?;
        let side = self.side.unwrap_or_default();
        let line = self.line.filter(|line| *line > 0);
        let start_line = self.start_line.filter(|line| *line > 0);
        let position = self.position.filter(|position| *position > 0);
        if line.is_none() && start_line.or(position).is_some() {
            return Err(Error::usage(
                "StartLine or Position alone does not say which line is meant",
                "give Line and Side",
            ));
        }
        let start = start_line.map(|line| LineRef { side: self.start_side.unwrap_or(side), line });
        Ok((path, line.map(|line| LineSpan { end: LineRef { side, line }, start })))
    }
}

fn subject_on_code(version: &DiffVersion, anchor: Anchor) -> DraftSubject {
    DraftSubject::Code {
        was_orphaned: false,
        code: version.diff.code(&anchor),
        spots: vec![version.draft_anchor(anchor)],
    }
}

fn check_suggestion(anchor: &Anchor) -> Result<()> {
    let is_possible = anchor.span().is_some_and(|span| span.is_all_on(Side::Right));
    if is_possible {
        Ok(())
    } else {
        Err(Error::usage(
            "GitHub cannot apply a suggestion to deleted lines or a whole file",
            "choose lines of the new file",
        ))
    }
}

fn check_encoding(diff: &Diff, path: &str, code: &str) -> Result<()> {
    if diff.files_at(path).any(|(_, file)| file.would_be_garbled_by(code)) {
        let cause = format!(
            "{path} is not UTF-8, so a suggestion would write escapes such as \\xE9 into it"
        );
        return Err(Error::usage(cause, "describe the change in a comment instead"));
    }
    Ok(())
}

fn queued_draft_error() -> Error {
    Error::usage("That draft is part of a review in the outbox", "take the review back first")
}
