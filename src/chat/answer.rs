//! Writing one answer: asking the model, streaming what it says, and storing what came of it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use tokio::time::Instant;

use super::types::{Chat, ChatMessage, ChatRole, StoredChats};
use super::workspace::ChatWorkspace;
use super::{Chats, places, prompt};
use crate::blocking::blocking_in_place;
use crate::config::{FeatureSettings, Mode};
use crate::deep_review::types::usage::UsageTotals;
use crate::features::Report;
use crate::home::FileLockGuard;
use crate::model::{AnswerProgress, Failure, Model, Stage, Tool};
use crate::pull::{DiffVersion, Pull, Target};
use crate::runs::{RunLogEntry, timed_out};
use crate::services::events::Event;
use crate::services::workspace::PullWorkspace;
use crate::text;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// The most of an answer that is streamed or kept. A model that writes more is in a loop.
const MAX_ANSWER_BYTES: usize = 200_000;

/// How long the subject's file is waited for. Without it the model still has the diff.
const SOURCE_TIMEOUT: Duration = Duration::from_secs(2);

const STOPPED: &str = "The answer was stopped.";

/// A chat whose last question is to be answered, with the code that the user sees.
pub struct AnswerJob {
    pub target: Target,
    pub chat: Chat,
    pub pull: Arc<Pull>,
    pub version: DiffVersion,
    pub settings: FeatureSettings,
}

/// An answer that this process is writing.
#[derive(Default)]
pub struct ActiveAnswer {
    stopped: Notify,
    streamed: Mutex<StreamedText>,
}

#[derive(Default)]
struct StreamedText {
    text: String,
    chars: usize,
}

impl ActiveAnswer {
    pub fn stop(&self) {
        self.stopped.notify_one();
    }

    /// What has been streamed so far.
    pub fn text(&self) -> String {
        self.streamed.lock().text.clone()
    }

    /// Adds what the model has written or done, and returns the event that tells of it.
    fn add(&self, job: &AnswerJob, progress: AnswerProgress) -> Option<Event> {
        let mut streamed = self.streamed.lock();
        let (delta, step) = match progress {
            AnswerProgress::Text(_) if streamed.text.len() > MAX_ANSWER_BYTES => return None,
            AnswerProgress::Text(text) => (text::printable(&text), None),
            // What the model said before a tool call must not run into what it says after.
            AnswerProgress::Step(step)
                if !streamed.text.is_empty() && !streamed.text.ends_with('\n') =>
            {
                ("\n\n".into(), Some(step))
            }
            AnswerProgress::Step(step) => (String::new(), Some(step)),
        };
        let offset = streamed.chars;
        streamed.text += &delta;
        streamed.chars += delta.chars().count();
        Some(Event::ChatProgress {
            target: job.target.to_string(),
            chat: job.chat.id.clone(),
            delta,
            offset,
            step,
        })
    }
}

impl Chats {
    /// Answers in a task of its own, which holds the chat's `lock` until the result is stored.
    pub(super) fn start_answering(self: &Arc<Self>, job: AnswerJob, lock: FileLockGuard) {
        let active = Arc::<ActiveAnswer>::default();
        self.active.send_modify(|all| drop(all.insert(job.chat.id.clone(), Arc::clone(&active))));
        let chats = Arc::clone(self);
        tokio::spawn(async move {
            let job = Arc::new(job);
            let (text, error) = chats.answer_and_store(&job, &active).await;
            let chat = job.chat.id.clone();
            chats.active.send_modify(|all| {
                all.remove(&chat);
                drop(lock);
            });
            chats
                .events
                .announce(Event::ChatFinished { target: job.target.to_string(), chat, text, error })
                .await;
        });
    }

    /// Returns the answer, or what was written of it with the reason why it is not whole.
    async fn answer_and_store(
        &self,
        job: &Arc<AnswerJob>,
        active: &Arc<ActiveAnswer>,
    ) -> (String, Option<String>) {
        let began = Instant::now();
        let timeout = job.settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let log_entry = RunLogEntry::new(&job.target, &job.settings, "a question");
        let mut model = self.watched_model(job, active, began + timeout);
        let answer = tokio::select! {
            biased;
            () = active.stopped.notified() => Err(Failure::new(Stage::Cancelled, STOPPED)),
            () = tokio::time::sleep(timeout) => Err(timed_out(timeout)),
            answer = self.ask_model(job, &mut model) => answer,
        };
        let usage = UsageTotals {
            seconds: (began.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            ..UsageTotals::of(&model.usage())
        };
        let outcome = answer.as_ref().map(|_| Report::default()).map_err(Clone::clone);
        log_entry.finish(&model, &outcome, &self.home, &self.env).await;
        let (text, error) = match answer {
            Ok(text) => (text, None),
            Err(failure) => (active.text(), Some(self.env.mask_secrets(&failure.message))),
        };
        match self.store_answer(job, text.clone(), error.clone(), usage).await {
            Ok(()) => (text, error),
            Err(failure) => (text, Some(failure.to_string())),
        }
    }

    fn watched_model(
        &self,
        job: &Arc<AnswerJob>,
        active: &Arc<ActiveAnswer>,
        deadline: Instant,
    ) -> Model {
        let mut model = Model::new(&job.settings, &self.env, deadline, Arc::new(drop));
        let events = Arc::clone(&self.events);
        let active = Arc::clone(active);
        let job = Arc::clone(job);
        model.watch_answers(Arc::new(move |progress| {
            if let Some(event) = active.add(&job, progress) {
                events.announce_here(event);
            }
        }));
        model
    }

    async fn ask_model(&self, job: &AnswerJob, model: &mut Model) -> Result<String, Failure> {
        if job.settings.mode == Mode::Agent {
            model.give_tools(Arc::new(self.workspace_for(job).await), &Tool::ALL);
        }
        let source = tokio::time::timeout(SOURCE_TIMEOUT, self.source_of_subject(job))
            .await
            .unwrap_or_default();
        let prompt = blocking_in_place(|| {
            prompt::build(&job.chat, &job.pull.metadata, &job.version, source.as_deref())
        });
        let answer = model.ask(prompt).await?.text();
        match answer.trim() {
            "" => Err(Failure::new(
                Stage::EmptyResponse,
                "The model thought, and gave no answer; ask again.",
            )),
            text if text.len() > MAX_ANSWER_BYTES => Err(Failure::new(
                Stage::Decode,
                "The answer is longer than 200 KB; ask for less, or choose another model.",
            )),
            text => Ok(text::printable(text)),
        }
    }

    async fn source_of_subject(&self, job: &AnswerJob) -> Option<String> {
        let path = job.chat.about.path.as_ref()?;
        self.pulls.head_text(&job.target, &job.version.head_sha, path).await.ok()?
    }

    async fn workspace_for(&self, job: &AnswerJob) -> ChatWorkspace {
        ChatWorkspace {
            repositories: Arc::clone(&self.repositories),
            worktrees: Arc::clone(&self.worktrees),
            target: job.target.clone(),
            pull: Arc::clone(&job.pull),
            version: job.version.clone(),
            without_clone: PullWorkspace::open(&self.repositories, &job.target, &job.version, None)
                .await,
            with_clone: OnceCell::new(),
        }
    }

    async fn store_answer(
        &self,
        job: &AnswerJob,
        text: String,
        error: Option<String>,
        usage: UsageTotals,
    ) -> crate::error::Result<()> {
        let places = places::named_in(&text, &job.version.diff);
        let answer = ChatMessage {
            role: ChatRole::Assistant,
            text,
            head_sha: job.version.head_sha.clone(),
            places,
        };
        let id = job.chat.id.clone();
        let store = move |chats: &mut StoredChats| {
            // Another process may have deleted the chat meanwhile.
            let Some(chat) = chats.find(&id) else { return };
            chat.usage.add(&usage);
            if error.is_some() {
                chat.partial_answer = answer.text;
            } else {
                chat.messages.push(answer);
            }
            chat.error = error;
        };
        self.store.change(job.target.key(), store).await
    }
}
