//! Writing drafts, and keeping them on their code.

pub mod locate;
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
use crate::pull::draft::{check_body, check_length, has_suggestion};
use crate::pull::{DiffVersion, Draft, DraftSubject, PullSnapshot, Target};
use crate::store::Store;

/// The comments that the reviewer has written and not yet sent.
pub struct Drafts {
    store: Store,
    pulls: Arc<Pulls>,
}

/// Where a client says that a comment goes.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct CommentPlace {
    filename: Option<String>,
    line: Option<u32>,
    side: Option<Side>,
    start_line: Option<u32>,
    start_side: Option<Side>,
    #[serde(rename = "DiffID")]
    diff_id: Option<String>,
    /// The lines are those of the changes since my last review.
    since: Option<bool>,
    /// The Go program's way, which counts rows of the diff.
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
            Some(comment) => self.reply_subject(target, &comment).await?,
            None => self.code_subject(client, target, place, has_suggestion(&body)).await?,
        };
        self.ensure_not_garbled(target, &subject, &body).await?;
        let draft = self.store.add_draft(target, subject, body).await?;
        self.drafted(client, target, &draft, diff_id).await
    }

    /// For text that we wrote ourselves, at an anchor of `reading`.
    pub async fn add_at(
        &self,
        client: &Client,
        target: &Target,
        reading: &DiffVersion,
        anchor: Anchor,
        body: String,
    ) -> Result<DraftView> {
        check_body(&body)?;
        let draft = self.store.add_draft(target, on_code(reading, anchor), body).await?;
        self.drafted(client, target, &draft, None).await
    }

    /// The lines at a place, without their markers, if a comment or a suggestion can go there.
    pub async fn check_place(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<String> {
        let (reading, anchor) = self.anchor(client, target, place, is_suggestion).await?;
        let code = reading.diff.text(&anchor);
        if is_suggestion {
            check_encoding(&reading.diff, anchor.path(), &code)?;
        }
        Ok(code)
    }

    pub async fn edit(
        &self,
        client: &Client,
        target: &Target,
        id: &str,
        place: CommentPlace,
        body: Option<String>,
    ) -> Result<DraftView> {
        body.as_deref().map_or(Ok(()), check_body)?;

        let (draft, diff_id) = (self.changeable_draft(target, id).await?, place.diff_id.clone());
        let is_suggestion = has_suggestion(body.as_ref().unwrap_or(&draft.body));
        let subject = match (place.is_given(), draft.subject.latest_anchor()) {
            (true, _) => Some(self.code_subject(client, target, place, is_suggestion).await?),
            (false, Some(spot)) if is_suggestion => {
                check_suggestion(&spot.anchor).map(|()| None)?
            }
            (false, _) => None,
        };
        let new_body = body.as_ref().unwrap_or(&draft.body);
        self.ensure_not_garbled(target, subject.as_ref().unwrap_or(&draft.subject), new_body)
            .await?;
        let draft = self.store.edit_draft(draft.id, subject, body).await?.ok_or_else(is_queued)?;
        self.drafted(client, target, &draft, diff_id).await
    }

    pub async fn delete(&self, client: &Client, target: &Target, id: &str) -> Result<()> {
        let draft = self.changeable_draft(target, id).await?;
        if self.store.remove_drafts(target, Some(draft.id)).await?.is_empty() {
            return Err(is_queued());
        }
        self.pulls.announce_reviewer_change(target, Some(client)).await
    }

    /// Removes every draft that is not queued, and returns their ids.
    pub async fn remove_all(&self, client: &Client, target: &Target) -> Result<Vec<String>> {
        let removed = self.store.remove_drafts(target, None).await?;
        self.pulls.announce_reviewer_change(target, Some(client)).await?;
        Ok(removed.into_iter().map(draft_name).collect())
    }

    pub async fn set_feedback(&self, client: &Client, target: &Target, body: String) -> Result<()> {
        check_length(&body)?;
        self.store.set_feedback(target, body).await?;
        self.pulls.announce_reviewer_change(target, Some(client)).await
    }

    /// Records where each draft is in a new diff, so that the next push is followed from there.
    pub async fn follow(&self, target: &Target, snapshot: &PullSnapshot) -> Result<()> {
        let drafts = self.store.drafts(target).await?;
        let reading = snapshot.diff_version();
        let places = self.locate(target, &drafts, &reading, &snapshot.pull.discussion).await?;
        let mut moves = Vec::new();
        for (draft, place) in drafts.iter().zip(places) {
            if let DraftLocation::At(anchor) = place {
                let spot = reading.draft_anchor(anchor);
                moves.push((draft.clone(), draft.subject.clone().followed_to(spot)));
            }
        }
        if !moves.is_empty() {
            self.store.move_drafts(moves).await?;
        }
        Ok(())
    }

    async fn drafted(
        &self,
        client: &Client,
        target: &Target,
        draft: &Draft,
        diff_id: Option<String>,
    ) -> Result<DraftView> {
        self.pulls.announce_reviewer_change(target, Some(client)).await?;
        // The draft is stored, so from here on nothing may say that it is not.
        if let Some(spot) =
            draft.subject.latest_anchor().filter(|spot| diff_id.as_ref() == Some(&spot.diff_id))
        {
            return Ok(DraftView::new(draft, &DraftLocation::At(spot.anchor.clone()), true));
        }
        let snapshot = self.pulls.snapshot(target).await?;
        let shown = self
            .pulls
            .shown_diff(client, target, diff_id)
            .await
            .unwrap_or_else(|_| snapshot.diff_version());
        let place = self
            .locate(target, std::slice::from_ref(draft), &shown, &snapshot.pull.discussion)
            .await?
            .pop();
        Ok(DraftView::new(
            draft,
            &place.unwrap_or(DraftLocation::Orphaned),
            shown.diff_id == snapshot.version.diff_id,
        ))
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
            (_, Some(spot)) => check_encoding(
                &*self.store.diff(spot.diff_id.clone()).await?,
                spot.anchor.path(),
                body,
            ),
            (_, None) => Ok(()),
        }
    }

    async fn changeable_draft(&self, target: &Target, id: &str) -> Result<Draft> {
        let draft = self
            .store
            .drafts(target)
            .await?
            .into_iter()
            .find(|draft| Some(draft.id) == draft_id(id));
        let draft = draft.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("{target} has no {id} any more"),
                "add the text as a new draft",
            )
        })?;
        if draft.queued_in.is_some() { Err(is_queued()) } else { Ok(draft) }
    }

    async fn reply_subject(&self, target: &Target, comment_id: &str) -> Result<DraftSubject> {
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
        })
    }

    async fn code_subject(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<DraftSubject> {
        let (reading, anchor) = self.anchor(client, target, place, is_suggestion).await?;
        Ok(on_code(&reading, anchor))
    }

    async fn anchor(
        &self,
        client: &Client,
        target: &Target,
        place: CommentPlace,
        is_suggestion: bool,
    ) -> Result<(DiffVersion, Anchor)> {
        let (path, span) = place.read()?;
        let reading = self.pulls.shown_diff(client, target, place.diff_id.clone()).await?;
        let elsewhere =
            |why| Error::usage(why, "choose lines within one hunk, or comment on the whole file");
        let anchor =
            match span.filter(|span| place.since == Some(true) && !span.is_all_on(Side::Right)) {
                None => reading.diff.anchor(path, span).map_err(elsewhere)?,
                Some(span) => {
                    let since = self
                        .pulls
                        .changes_since_review(target, &self.pulls.snapshot(target).await?, &reading)
                        .await?
                        .diff;
                    let gone = || {
                        Error::usage(
                            "That line is no longer in the pull request's diff",
                            "comment on a line beside it",
                        )
                    };
                    since
                        .follow(&since.anchor(path, Some(span)).map_err(elsewhere)?, &reading.diff)
                        .ok_or_else(gone)?
                }
            };
        if is_suggestion {
            check_suggestion(&anchor)?;
        }
        Ok((reading, anchor))
    }
}

impl CommentPlace {
    fn is_given(&self) -> bool {
        let mut lines = [self.line, self.start_line].into_iter().flatten();
        self.filename.is_some() || lines.any(|line| line > 0)
    }

    fn read(&self) -> Result<(&str, Option<LineSpan>)> {
        let path = self.filename.as_deref().filter(|path| !path.is_empty());
        let path = path.ok_or_else(|| {
            Error::usage("The comment has no place", "give Filename or ReplyToID")
        })?;
        let (side, [line, start_line, position]) = (
            self.side.unwrap_or_default(),
            [self.line, self.start_line, self.position].map(|n| n.filter(|n| *n > 0)),
        );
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

fn on_code(reading: &DiffVersion, anchor: Anchor) -> DraftSubject {
    DraftSubject::Code {
        code: reading.diff.code(&anchor),
        spots: vec![reading.draft_anchor(anchor)],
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

fn is_queued() -> Error {
    Error::usage("That draft is part of a review in the outbox", "take the review back first")
}
