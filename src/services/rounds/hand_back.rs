//! Handing a review of local work back: the drafts become threads, and what was read becomes the
//! baseline of the next round.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::json;

use super::{Rounds, add_reply, reviewer_in};
use crate::diff::Anchor;
use crate::error::{Error, Result};
use crate::pull::draft::{check_length, is_same_text};
use crate::pull::rounds::{
    BranchRounds, Round, RoundComment, RoundThread, RoundWriter, ThreadOrigin,
};
use crate::pull::{DiffVersion, Draft, DraftSubject, PullSnapshot, ReviewEvent, Target};
use crate::rich_text::TextContext;
use crate::services::client::{Client, DiffRef};
use crate::services::drafts::locate::DraftLocation;
use crate::services::outbox::item::WriteReply;
use crate::services::outbox::submission::{ReviewSubmission, changed_meanwhile, says_nothing};
use crate::services::outbox::submit::ReviewPreview;
use crate::services::pulls::files::MAX_FILE_BYTES;
use crate::store::{HandedBack, RoundIds};
use crate::text;

/// All that a round would be made of now.
struct RoundInputs {
    read: DiffVersion,
    snapshot: PullSnapshot,
    drafts: Vec<Draft>,
    /// Each draft's place in what was read, in the order of `drafts`.
    places: Vec<DraftPlace>,
    feedback: String,
}

enum DraftPlace {
    At(Anchor),
    /// The draft's code has changed, so it goes with the code that it was last on.
    Orphaned,
    InThread(String),
    /// The thread that the draft replies in has been deleted.
    Nowhere,
}

/// A draft that is to become a thread, with the diff that its anchor is in.
struct DraftOnCode<'a> {
    draft: &'a Draft,
    version: DiffVersion,
    anchor: &'a Anchor,
}

/// What a draft adds to the rounds.
enum RoundEntry {
    Thread { draft: i64, origin: ThreadOrigin, body: String },
    Reply { thread: String, writer: RoundWriter, body: String },
}

impl Rounds {
    pub async fn preview(
        &self,
        client: &Client,
        target: &Target,
        seen: DiffRef,
        event: Option<ReviewEvent>,
    ) -> Result<ReviewPreview> {
        self.pulls.refresh_if_local(target).await?;
        let inputs = self.round_inputs(client, target, seen).await?;
        let pull = &inputs.snapshot.pull;
        let mut approval_warnings = self.outbox.reasons_not_to_approve(target, pull).await?;
        match pull.discussion.open_thread_count() {
            0 => {}
            1 => approval_warnings.push("1 thread is still open.".into()),
            open => approval_warnings.push(format!("{open} threads are still open.")),
        }
        if let Some(requested) = self.of(target).await?.requested_other_than(&target.key()) {
            approval_warnings.push(format!(
                "The agent asked for a review of {requested}, which may hold more than this."
            ));
        }
        let mut events =
            vec![ReviewEvent::Comment, ReviewEvent::Approve, ReviewEvent::RequestChanges];
        let mut warnings = Vec::from_iter(self.other_branch_warning(target).await);
        warnings.extend(self.drafts_on_other_targets(target).await?);
        if inputs.has_code_changed() {
            events.retain(|event| *event != ReviewEvent::Approve);
            warnings
                .push("The work has changed since you read it, so you cannot approve yet.".into());
        }
        let orphans =
            inputs.places.iter().filter(|place| matches!(place, DraftPlace::Orphaned)).count();
        if orphans > 0 {
            let orphans = text::count(orphans, "orphaned draft");
            warnings
                .push(format!("{orphans} will go too, with the code that each was written on."));
        }
        if event == Some(ReviewEvent::Approve) {
            warnings.extend(approval_warnings.clone());
        }
        Ok(ReviewPreview {
            target: target.clone(),
            drafts: self.drafts.views(target, &inputs.snapshot, &inputs.read).await?,
            rendered_feedback: TextContext::of(target).render(&inputs.feedback),
            pending_review: None,
            rendered_pending: BTreeMap::new(),
            events,
            warnings,
            approval_warnings,
            preview: inputs.hash(),
            current_sha: inputs.snapshot.version.head_sha,
            head_sha: inputs.read.head_sha,
            feedback: inputs.feedback,
        })
    }

    pub async fn hand_back(
        &self,
        client: &Client,
        target: &Target,
        submission: ReviewSubmission,
    ) -> Result<WriteReply> {
        let body = submission.body.clone();
        let outcome = self.store_round(client, target, submission).await;
        if let (Err(_), Some(body)) = (&outcome, body) {
            self.store.keep_as_feedback(target, body).await?;
        }
        self.pulls.announce_reviewer_change(target, None).await?;
        outcome?;
        let message = self.other_branch_warning(target).await.unwrap_or_default();
        Ok(WriteReply { message, ..WriteReply::stored() })
    }

    /// A sentence for each other target of this branch that has drafts, which this round does not take along.
    async fn drafts_on_other_targets(&self, target: &Target) -> Result<Vec<String>> {
        let (_, facts) = self.pulls.local_snapshot(target).await?;
        let counts = self.store.draft_counts().await?;
        let mut others = self.store.targets_with_rounds(facts.rounds_key()).await?;
        others.retain(|key| *key != target.key());
        let sentence = |key: &String| {
            let drafts = text::count(*counts.get(key)?, "draft");
            Some(format!(
                "You have {drafts} on {}, which will stay there.",
                self.config.target_of_key(key)?
            ))
        };
        Ok(others.iter().filter_map(sentence).collect())
    }

    /// Says so if the folder is on another branch than the one that is reviewed, and an agent may be at work
    /// there. It is shown only that branch's rounds.
    async fn other_branch_warning(&self, target: &Target) -> Option<String> {
        let Target::Range(range) = target else { return None };
        let reviewed = self.pulls.local_snapshot(target).await.ok()?.1.branch;
        let current = self.repositories.git_in(Some(&range.dir)).checked_out_branch().await.ok()?;
        if current == reviewed {
            return None;
        }
        let is_awaited = range.is_work_tree()
            || self.rounds_in(Some(&range.dir)).await.ok()?.listed_target.is_some();
        let name = range.without_its_folder();
        is_awaited.then(|| {
            format!(
                "This round is of {reviewed}, and the folder is on {current}. An agent there gets it with \
                `crs agent wait --target {name}`."
            )
        })
    }

    async fn store_round(
        &self,
        client: &Client,
        target: &Target,
        submission: ReviewSubmission,
    ) -> Result<()> {
        let event = submission.event;
        // Only an approval depends on the files as they are now.
        if event == ReviewEvent::Approve {
            self.pulls.refresh_if_local(target).await?;
        }
        let inputs = self.round_inputs(client, target, submission.seen).await?;
        if event == ReviewEvent::Approve && inputs.has_code_changed() {
            return Err(Error::usage(
                "The work has changed since you read it",
                "refresh, read what changed, and approve then",
            ));
        }
        let summary = submission.body.unwrap_or_else(|| inputs.feedback.clone());
        check_length(&summary)?;
        let (entries, handed_back) =
            self.entries_of(target, &inputs, submission.keep_orphans == Some(true)).await?;
        let mut round = Round {
            id: 0,
            target: target.key(),
            event,
            summary,
            head_sha: inputs.read.head_sha.clone(),
            at: Timestamp::now(),
        };
        if entries.is_empty() && repeats_the_last_round(&round, &self.of(target).await?) {
            return Ok(());
        }
        if submission.preview.is_some_and(|preview| preview != inputs.hash()) {
            return Err(changed_meanwhile());
        }
        let says_something = event == ReviewEvent::Approve
            || !entries.is_empty()
            || !round.summary.trim().is_empty()
            || inputs.snapshot.pull.discussion.open_thread_count() > 0;
        if !says_something {
            return Err(says_nothing());
        }

        let (_, facts) = self.pulls.local_snapshot(target).await?;
        let add_round = move |rounds: &mut BranchRounds, ids: &mut RoundIds| {
            round.id = ids.take();
            for entry in entries {
                entry.add_to(rounds, ids, &round)?;
            }
            rounds.listed_target = None;
            rounds.rounds.push(round.clone());
            Ok(round.id)
        };
        let stored =
            self.store.hand_back(target, facts.rounds_key(), handed_back, add_round).await?;
        let round_id = stored.ok_or_else(changed_meanwhile)?;
        if let Err(error) =
            self.store.replace_reviewed(target, inputs.read, round_id.to_string()).await
        {
            tracing::warn!("The baseline of {target}: {error}");
        }
        self.show_change(target, facts.rounds_key()).await;
        Ok(())
    }

    async fn round_inputs(
        &self,
        client: &Client,
        target: &Target,
        seen: DiffRef,
    ) -> Result<RoundInputs> {
        let read = self.pulls.seen_diff(client, target, seen).await?;
        let (snapshot, _) = self.pulls.local_snapshot(target).await?;
        let drafts = self.store.drafts(target).await?;
        let locations =
            self.drafts.locate(target, &drafts, &read, &snapshot.pull.discussion).await?;
        let threads = self.of(target).await?.threads;
        let is_stored = |id: &String| threads.iter().any(|thread| thread.id.to_string() == *id);
        let place =
            |(draft, location): (&Draft, DraftLocation<'_>)| match (location, &draft.subject) {
                (DraftLocation::At(anchor), _) => DraftPlace::At(anchor),
                (DraftLocation::Reply(Some(thread)), _) => DraftPlace::InThread(thread.id.clone()),
                (_, DraftSubject::Code { .. }) => DraftPlace::Orphaned,
                // The thread may be hidden, as settled before an approval. The reply brings it back.
                (_, DraftSubject::Thread { id, .. }) if is_stored(id) => {
                    DraftPlace::InThread(id.clone())
                }
                (_, DraftSubject::Thread { .. }) => DraftPlace::Nowhere,
            };
        let places = drafts.iter().zip(locations).map(place).collect();
        Ok(RoundInputs {
            read,
            feedback: self.store.feedback(target).await?,
            snapshot,
            drafts,
            places,
        })
    }

    async fn entries_of(
        &self,
        target: &Target,
        inputs: &RoundInputs,
        keeps_orphans: bool,
    ) -> Result<(Vec<RoundEntry>, HandedBack)> {
        let mut entries = Vec::new();
        let mut handed_back = HandedBack {
            drafts: Vec::new(),
            feedback: inputs.feedback.clone(),
            texts: HashMap::new(),
        };
        let mut on_code = Vec::new();
        for (draft, place) in inputs.drafts.iter().zip(&inputs.places) {
            match (place, draft.subject.latest_anchor()) {
                (DraftPlace::At(anchor), _) => {
                    on_code.push(DraftOnCode { draft, version: inputs.read.clone(), anchor });
                }
                (DraftPlace::Orphaned, Some(last)) if !keeps_orphans => {
                    let version = DiffVersion {
                        head_sha: last.head_sha.clone().unwrap_or_default(),
                        diff: self.store.diff(last.diff_id.clone()).await?,
                        ..inputs.read.clone()
                    };
                    on_code.push(DraftOnCode { draft, version, anchor: &last.anchor });
                }
                (DraftPlace::InThread(thread), _) => entries.push(RoundEntry::Reply {
                    thread: thread.clone(),
                    writer: reviewer_in(
                        &inputs.snapshot.pull,
                        thread,
                        draft.subject.lines_of_a_reply(),
                    ),
                    body: draft.body.clone(),
                }),
                (DraftPlace::Orphaned | DraftPlace::Nowhere, _) => continue,
            }
            handed_back.drafts.push(draft.clone());
        }

        let threads =
            self.new_threads(target, &inputs.read, &on_code, &mut handed_back.texts).await?;
        entries.extend(threads);
        Ok((entries, handed_back))
    }

    /// A thread for each draft on code. The text of its file is added to `texts`, by its blob id.
    async fn new_threads(
        &self,
        target: &Target,
        read: &DiffVersion,
        on_code: &[DraftOnCode<'_>],
        texts: &mut HashMap<String, String>,
    ) -> Result<Vec<RoundEntry>> {
        let clone = self
            .repositories
            .clone_of(target)
            .await
            .ok_or_else(|| Error::internal("local work has no clone"))?;
        let mut threads = Vec::new();
        for same_head in on_code.chunk_by(|a, b| a.version.head_sha == b.version.head_sha) {
            let head = &same_head[0].version.head_sha;
            let paths: Vec<&str> = same_head.iter().map(|placed| placed.anchor.path()).collect();
            let files = match clone.git().files_at(head, &paths, MAX_FILE_BYTES).await {
                Err(error) if *head == read.head_sha => return Err(error),
                // An orphan's snapshot may have been pruned. Its thread then stands with its file.
                files => files.unwrap_or_default(),
            };
            for DraftOnCode { draft, version, anchor } in same_head {
                let file = files.get(anchor.path());
                if let Some(file) = file
                    && let Some(text) = &file.text
                {
                    texts.entry(file.blob.clone()).or_insert_with(|| text.clone());
                }
                let origin = origin_of(draft, version, anchor, file.map(|file| file.blob.clone()));
                threads.push(RoundEntry::Thread {
                    draft: draft.id,
                    origin,
                    body: draft.body.clone(),
                });
            }
        }
        Ok(threads)
    }
}

impl RoundInputs {
    fn has_code_changed(&self) -> bool {
        self.snapshot.version.diff_id != self.read.diff_id
    }

    /// The hash of a preview. It leaves out the files as they are now, which an agent may still be
    /// changing.
    fn hash(&self) -> String {
        let drafts: Vec<_> = self.drafts.iter().map(|draft| (draft.id, &draft.body)).collect();
        text::digest(json!([self.read.head_sha, drafts]).to_string(), 32)
    }
}

impl RoundEntry {
    fn add_to(self, rounds: &mut BranchRounds, ids: &mut RoundIds, round: &Round) -> Result<()> {
        match self {
            Self::Reply { thread, writer, body } => {
                let thread = rounds.thread_mut(&thread).ok_or_else(changed_meanwhile)?;
                add_reply(thread, ids, writer, body, round.at);
            }
            Self::Thread { draft, origin, body } => {
                let id = ids.take();
                let writer = RoundWriter::Reviewer {
                    head_sha: origin.head_sha.clone(),
                    code_digest: None,
                    lines: None,
                };
                let comments = vec![RoundComment { id, writer, body, at: round.at }];
                rounds.threads.push(RoundThread {
                    id,
                    round: round.id,
                    draft,
                    origin,
                    is_resolved: false,
                    comments,
                    retest: None,
                });
            }
        }
        Ok(())
    }
}

fn origin_of(
    draft: &Draft,
    version: &DiffVersion,
    anchor: &Anchor,
    blob: Option<String>,
) -> ThreadOrigin {
    let span = anchor.span();
    let code = match (version.diff.code(anchor), &draft.subject) {
        // The diff does not have the lines outside its hunks.
        (in_the_diff, DraftSubject::Code { code, .. }) if in_the_diff.is_empty() => code.clone(),
        (in_the_diff, _) => in_the_diff,
    };
    let file = version.diff.file_of(anchor).or_else(|| version.diff.file_now_at(anchor.path()));
    ThreadOrigin {
        head_sha: version.head_sha.clone(),
        path: anchor.path().into(),
        lines: file.zip(span).and_then(|(file, span)| file.new_lines_of(span)),
        blob,
        span,
        code,
    }
}

/// Whether `round` says again what the last one did, with no request in between, as after a lost
/// answer to the request.
fn repeats_the_last_round(round: &Round, rounds: &BranchRounds) -> bool {
    rounds.rounds_since_the_request().last().is_some_and(|last| {
        last.event == round.event
            && last.head_sha == round.head_sha
            && (round.summary.trim().is_empty() || is_same_text(&last.summary, &round.summary))
    })
}
