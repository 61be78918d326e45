//! Chat: the user's questions about a pull request, which a model answers with tools that only read.
//!
//! A question is stored before any model is asked, so nothing that goes wrong can lose it.

mod answer;
mod places;
mod prompt;
mod subject;
pub mod types;
mod workspace;

use std::collections::HashMap;
use std::sync::Arc;

use answer::{ActiveAnswer, AnswerJob};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;
use types::{Chat, ChatMessage, ChatRole, ChatSubject, ChatView, StoredChats};

use crate::config::{CHAT, CliOverrides, FeatureSettings};
use crate::deep_review::service::DeepReviews;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::home::{FileLock, HomeFolder};
use crate::pull::{DiffVersion, PullSnapshot, Target};
use crate::rich_text::TextContext;
use crate::services::base::ServiceBase;
use crate::services::catalog::FeatureCatalog;
use crate::services::checks::PullChecks;
use crate::services::client::Client;
use crate::services::config::LiveConfig;
use crate::services::drafts::{CommentPlace, Drafts};
use crate::services::events::{Event, Events};
use crate::services::pulls::Pulls;
use crate::services::repositories::Repositories;
use crate::services::worktrees::Worktrees;
use crate::store::Store;
use crate::text;

const MAX_QUESTION_BYTES: usize = 100_000;
const MAX_ANSWERS_AT_ONCE: usize = 8;
const NEVER_ANSWERED: &str = "crs stopped before it had the answer; ask again.";

/// Keeps the chats, and has their questions answered.
pub struct Chats {
    env: Environment,
    home: HomeFolder,
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    catalog: Arc<FeatureCatalog>,
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    drafts: Arc<Drafts>,
    checks: Arc<PullChecks>,
    deep_reviews: Arc<DeepReviews>,
    /// The answers that this process is writing, by the id of their chat.
    active: watch::Sender<HashMap<String, Arc<ActiveAnswer>>>,
}

/// A question, with the chat that it continues or what a new one is about.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ChatQuestion {
    /// What the user typed.
    pub question: String,
    /// The chat to continue. By default a new one begins, about the first of the following that is
    /// given, or else about the whole pull request.
    pub chat: Option<String>,
    /// A finding of the deep review.
    pub fingerprint: Option<String>,
    /// A review thread.
    #[serde(rename = "ThreadID")]
    pub thread_id: Option<String>,
    /// The `id` or the name of a check. The model gets the part of its log that tells what failed.
    pub check: Option<String>,
    #[serde(flatten)]
    pub place: CommentPlace,
}

impl Chats {
    #[expect(
        clippy::too_many_arguments,
        reason = "a question can be about any part of a pull request"
    )]
    pub fn new(
        base: &ServiceBase,
        catalog: &Arc<FeatureCatalog>,
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
        drafts: &Arc<Drafts>,
        checks: &Arc<PullChecks>,
        deep_reviews: &Arc<DeepReviews>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            home: base.home.clone(),
            store: base.store.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            catalog: Arc::clone(catalog),
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            drafts: Arc::clone(drafts),
            checks: Arc::clone(checks),
            deep_reviews: Arc::clone(deep_reviews),
            active: watch::Sender::default(),
        })
    }

    /// Chat's settings, if the config enables it.
    pub fn enabled_settings(&self) -> Result<FeatureSettings> {
        let settings = self.settings()?;
        self.catalog.ensure_enabled(&settings)?;
        Ok(settings)
    }

    /// Chat's settings for the command line, where asking is consent if a provider is chosen.
    pub fn consented_settings(&self, overrides: &CliOverrides) -> Result<FeatureSettings> {
        let settings = self.settings()?.overridden(overrides, &self.config.current().config.raw);
        self.catalog.ensure_provider_is_chosen(&settings)?;
        Ok(settings)
    }

    /// Stores a question and starts to answer it. Returns the id of its chat at once.
    pub async fn ask(
        self: &Arc<Self>,
        client: &Client,
        target: &Target,
        asked: ChatQuestion,
        settings: FeatureSettings,
    ) -> Result<String> {
        let question = asked.question.trim().to_owned();
        check_question(&question)?;
        self.catalog.ensure_allowed(target).await?;
        if self.active.borrow().len() >= MAX_ANSWERS_AT_ONCE {
            return Err(Error::usage(
                "Eight questions are being answered",
                "ask again when one has ended, or stop one",
            ));
        }
        let snapshot = self.pulls.snapshot(target).await?;
        let version = self.pulls.shown_diff(client, target, asked.place.diff_id.clone()).await?;
        let (id, new_chat) = match asked.chat.clone().filter(|id| !id.is_empty()) {
            Some(id) => (id, None),
            None => {
                let about = self.subject_of(client, target, &snapshot, &version, asked).await?;
                let chat = empty_chat(about, &version);
                (chat.id.clone(), Some(chat))
            }
        };
        let lock = self.lock_of(&id).try_take()?.ok_or_else(|| {
            Error::usage(
                "That chat is still answering its last question",
                "wait for it, or stop it",
            )
        })?;
        let wanted = id.clone();
        let head_sha = version.head_sha.clone();
        let whole_head_sha = version.is_partial().then(|| snapshot.version.head_sha.clone());
        let add_question = move |chats: &mut StoredChats| {
            chats.0.extend(new_chat);
            let chat = chats.find(&wanted)?;
            chat.add_question(question, head_sha);
            chat.whole_head_sha = whole_head_sha;
            Some(chat.clone())
        };
        let chat = self
            .store
            .change(target.key(), add_question)
            .await?
            .ok_or_else(|| no_such_chat(target, &id))?;
        self.start_answering(
            AnswerJob { target: target.clone(), chat, pull: snapshot.pull, version, settings },
            lock,
        );
        self.announce_change(client, target).await;
        Ok(id)
    }

    pub async fn views(&self, target: &Target) -> Result<Vec<ChatView>> {
        let head_sha = self.store.version(target).await?.map(|version| version.head_sha);
        let mut chats: StoredChats = self.store.document(target.key()).await?;
        let (answering, ended): (Vec<String>, Vec<String>) = chats
            .0
            .iter()
            .filter(|chat| chat.awaits_an_answer())
            .map(|chat| chat.id.clone())
            .partition(|id| self.lock_of(id).is_held());
        // An answer may have been stored since the first reading, just before its lock was freed.
        if !ended.is_empty() {
            chats = self.store.document(target.key()).await?;
        }
        let view = |mut chat: Chat| {
            let answering = answering.contains(&chat.id) && chat.awaits_an_answer();
            if ended.contains(&chat.id) && chat.awaits_an_answer() {
                chat.error = Some(NEVER_ANSWERED.into());
            }
            if answering && let Some(active) = self.active.borrow().get(&chat.id) {
                chat.partial_answer = active.text();
            }
            let last_head = chat.messages.last().map(|message| &message.head_sha);
            let outdated = head_sha.is_some()
                && chat.whole_head_sha.as_ref().or(last_head) != head_sha.as_ref();
            let render = |message: &ChatMessage| match message.role {
                ChatRole::User => Vec::new(),
                ChatRole::Assistant => TextContext::of(target).render(&message.text),
            };
            ChatView {
                rendered: chat.messages.iter().map(render).collect(),
                chat,
                answering,
                outdated,
            }
        };
        Ok(chats.0.into_iter().map(view).collect())
    }

    /// Stops a chat's answer, and returns whether one was being written. Waits for one of this process
    /// to end; another process is only asked to stop.
    pub async fn stop(&self, target: &Target, id: &str) -> bool {
        if self.stop_here(id) {
            self.wait_for_answer(id).await;
            return true;
        }
        let is_in_another_process = self.lock_of(id).is_held();
        if is_in_another_process {
            self.events.request_cancel(target, id).await;
        }
        is_in_another_process
    }

    /// Stops a chat's answer if this process is writing it, and returns whether it is.
    pub fn stop_here(&self, id: &str) -> bool {
        self.active.borrow().get(id).inspect(|active| active.stop()).is_some()
    }

    pub async fn delete(&self, client: &Client, target: &Target, id: &str) -> Result<()> {
        // The answer of another pull request's chat must not be stopped.
        let mut chats: StoredChats = self.store.document(target.key()).await?;
        chats.find(id).ok_or_else(|| no_such_chat(target, id))?;
        self.stop(target, id).await;
        let wanted = id.to_owned();
        let remove =
            move |chats: &mut StoredChats| chats.0.extract_if(.., |chat| chat.id == wanted).count();
        if self.store.change(target.key(), remove).await? == 0 {
            return Err(no_such_chat(target, id));
        }
        self.announce_change(client, target).await;
        Ok(())
    }

    /// Stops every answer, and waits until each has been stored as stopped.
    pub async fn shut_down(&self) {
        self.active.borrow().values().for_each(|active| active.stop());
        self.active.subscribe().wait_for(HashMap::is_empty).await.ok();
    }

    async fn wait_for_answer(&self, id: &str) {
        self.active.subscribe().wait_for(|active| !active.contains_key(id)).await.ok();
    }

    fn settings(&self) -> Result<FeatureSettings> {
        self.config.ensure_loaded()?;
        let settings = self.config.current().config.ai.feature(CHAT).cloned();
        settings.ok_or_else(|| Error::internal("chat has no settings"))
    }

    async fn subject_of(
        &self,
        client: &Client,
        target: &Target,
        snapshot: &PullSnapshot,
        version: &DiffVersion,
        asked: ChatQuestion,
    ) -> Result<ChatSubject> {
        let given = |name: Option<String>| name.filter(|name| !name.is_empty());
        if let Some(fingerprint) = given(asked.fingerprint) {
            let (finding, reviewed_head) = self.deep_reviews.finding(target, &fingerprint).await?;
            Ok(ChatSubject::finding(&finding, reviewed_head == version.head_sha))
        } else if let Some(id) = given(asked.thread_id) {
            ChatSubject::thread(&snapshot.pull, &id)
        } else if let Some(name) = given(asked.check) {
            let Ok(check) = self.checks.find(target, &name).await else {
                return Ok(ChatSubject::unlisted_check(&snapshot.pull.metadata, &name));
            };
            let log = self.checks.log(target, &check).await;
            Ok(ChatSubject::check(&check, log.map(|log| self.env.mask_secrets(&log.excerpt))))
        } else if asked.place.is_given() {
            let anchored = self.drafts.anchor_as_shown(client, target, asked.place).await;
            let (version, anchor) = anchored.map_err(|error| match error.kind {
                ErrorKind::Usage => Error::usage(
                    error.cause.trim_end_matches(", where GitHub takes no comment"),
                    "ask about lines within one hunk, a file or the whole pull request",
                ),
                _ => error,
            })?;
            Ok(ChatSubject::code(&version.diff, &anchor))
        } else {
            Ok(ChatSubject::pull())
        }
    }

    /// The lock that is held while a chat's question is answered. It is only ever tried.
    fn lock_of(&self, id: &str) -> FileLock {
        self.home.lock(&format!("chat {id}"))
    }

    async fn announce_change(&self, client: &Client, target: &Target) {
        self.events
            .announce_from(Some(client.id), Event::ChatsChanged { target: target.to_string() })
            .await;
    }
}

fn empty_chat(about: ChatSubject, version: &DiffVersion) -> Chat {
    Chat {
        id: format!("chat-{:010x}", fastrand::u64(..1 << 40)),
        head_sha: version.head_sha.clone(),
        whole_head_sha: None,
        diff_id: version.diff_id.clone(),
        about,
        messages: Vec::new(),
        error: None,
        partial_answer: String::new(),
        usage: Default::default(),
        created_at: Timestamp::now(),
    }
}

fn check_question(question: &str) -> Result<()> {
    match question.len() {
        0 => Err(Error::usage("The question is empty", "type one")),
        1..=MAX_QUESTION_BYTES => Ok(()),
        bytes => Err(Error::usage(
            format!("The question has {bytes} bytes, and the limit is {MAX_QUESTION_BYTES}"),
            "shorten it",
        )),
    }
}

fn no_such_chat(target: &Target, id: &str) -> Error {
    Error::new(
        ErrorKind::NotFound,
        format!("{target} has no chat \"{}\"", text::excerpt(id, 40)),
        "ask in a new one",
    )
}
