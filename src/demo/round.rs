//! The demo's round with a scripted agent, which makes one false claim. It is played through the real
//! services, in a linked worktree of the demo's clone.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::FIXTURES;
use super::samples::{ScriptedAnswers, ScriptedVerdict, unpack};
use crate::app::App;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::services::client::Client;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SampleRound {
    pub title: String,
    branch: String,
    /// The summary of the round that is handed back.
    review: String,
    second_request: String,
    threads: Vec<SampleRoundThread>,
    pub model: ScriptedAnswers,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SampleRoundThread {
    path: String,
    /// Some text of the line that the thread is on.
    at: String,
    comment: String,
    claim: String,
    verdict: ScriptedVerdict,
}

impl SampleRound {
    pub fn load() -> Result<Self> {
        let text = FIXTURES.get_file("round/round.toml").map_or(&[][..], |file| file.contents());
        toml::from_slice(text).map_err(Error::internal)
    }

    /// Has the agent ask for a review in `dir`, hands a round back, and has it ask again.
    pub async fn play(&self, app: &App, clone: &Git, dir: &Path) -> Result<()> {
        clone
            .run(&[
                "worktree",
                "add",
                "--quiet",
                "-b",
                &self.branch,
                &dir.to_string_lossy(),
                "main",
            ])
            .await?;
        unpack("round/first", dir)?;
        let target = app.repositories.resolve_target(":work", Some(dir)).await?;
        app.agent.request(&target, &self.title).await?;

        let reviewer = Client::connect();
        for thread in &self.threads {
            let file = dir.join(&thread.path);
            let text = std::fs::read_to_string(&file).map_err(|why| Error::file(&file, why))?;
            let line =
                text.lines().position(|line| line.contains(&thread.at)).map(|index| index + 1);
            let place = params(json!({"Filename": thread.path, "Line": line}))?;
            app.drafts.add(&reviewer, &target, place, None, thread.comment.clone()).await?;
        }
        app.rounds
            .hand_back(
                &reviewer,
                &target,
                params(json!({"Event": "REQUEST_CHANGES", "Body": self.review}))?,
            )
            .await?;

        unpack("round/second", dir)?;
        let open = app.agent.comments(&target).await?.threads;
        for (thread, sample) in open.into_iter().zip(&self.threads) {
            app.rounds.reply_as_agent(&target, thread.id, sample.claim.clone(), true).await?;
        }
        app.agent.request(&target, &self.second_request).await.map(drop)
    }

    /// The scripted verdict on each item of a prompt of `comments-addressed`, by the item's id.
    pub fn verdicts(&self, prompt: &str) -> Vec<(String, ScriptedVerdict)> {
        let on_the_summary =
            || ("outstanding".into(), "One of the three comments is still open.".into());
        let judge = |item: Value| {
            let text = item["comments"][0]["text"].as_str()?;
            let thread = self.threads.iter().find(|thread| thread.comment == text);
            let verdict = thread
                .map(|thread| thread.verdict.clone())
                .or_else(|| (text == self.review).then(on_the_summary));
            Some((item["id"].to_string(), verdict?))
        };
        prompt
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter_map(judge)
            .collect()
    }
}

fn params<T: serde::de::DeserializeOwned>(given: Value) -> Result<T> {
    serde_json::from_value(given).map_err(Error::internal)
}
