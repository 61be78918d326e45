//! What a repository's people do with review comments: which kinds they act on, and which they do not.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::review::ReviewSettings;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::verdict::rounded;
use crate::text;
use crate::text::similarity::WordStems;

/// The fewest memories that make a cluster. One or two dismissals are not yet a habit.
const MIN_CLUSTER: usize = 3;
const UNWELCOME_BELOW: f64 = 0.5;
const WELCOME_FROM: f64 = 0.75;
const RESOLVED_IN_PULLS: usize = 3;
const BONUS: f64 = 0.05;
const MEMORIES_KEPT: usize = 1000;
const MEMORY_CHARS: usize = 300;
const CLUSTERS_IN_A_PROMPT: usize = 10;

/// What became of a past comment or finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FeedbackKind {
    ActedOn,
    Ignored,
    Dismissed,
    Resolved,
}

/// A memory: a past comment or finding, and what became of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeedbackEntry {
    /// The memory's id, which `ForgetLearned` takes.
    pub id: String,
    /// What became of the comment or finding.
    pub sign: FeedbackKind,
    /// The pull request that it was on: its address, or the name of a local range.
    pub pull: String,
    /// The start of the comment or finding.
    pub text: String,
}

/// All that is remembered of one repository.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedbackHistory {
    /// The memories, oldest first.
    pub memories: Vec<FeedbackEntry>,
    /// The ids that the user asked to forget, so that they are not learned again.
    forgotten: BTreeSet<String>,
}

/// A repository's memories, grouped by what they say, for weighing new findings.
#[derive(Debug, Clone, Default)]
pub struct FeedbackClusters {
    pub clusters: Vec<FeedbackCluster>,
    /// Findings of ours that were resolved in other pull requests, each with its pull request.
    resolved: Vec<(String, WordStems)>,
}

/// A kind of comment: memories that say about the same.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FeedbackCluster {
    /// The cluster's id, which `ForgetLearned` takes.
    pub id: String,
    /// The text of the cluster's oldest memory.
    pub example: String,
    /// The number of memories in the cluster.
    pub count: usize,
    /// How many of the memories were acted on.
    pub acted_on: usize,
    /// The ids of the cluster's memories.
    pub memories: Vec<String>,
    #[serde(skip)]
    words: Vec<WordStems>,
}

impl FeedbackEntry {
    /// Makes a memory. `name` tells it from the others of its pull request, and is a comment's id
    /// or a fingerprint.
    pub fn new(kind: FeedbackKind, pull: &str, name: &str, text: &str) -> Self {
        Self {
            id: Self::id(pull, name),
            sign: kind,
            pull: pull.into(),
            text: text::excerpt(text, MEMORY_CHARS),
        }
    }

    pub fn id(pull: &str, name: &str) -> String {
        text::digest(format!("{pull} {name}"), 10)
    }
}

impl FeedbackHistory {
    /// Adds a memory, or replaces an earlier one with the same id.
    pub fn learn(&mut self, memory: FeedbackEntry) {
        match self.memories.iter_mut().find(|known| known.id == memory.id) {
            Some(known) => *known = memory,
            None if self.forgotten.contains(&memory.id) => {}
            None => self.memories.push(memory),
        }
        self.memories.drain(..self.memories.len().saturating_sub(MEMORIES_KEPT));
    }

    /// Removes the memory of a decision that was taken back. It can be learned again.
    pub fn unlearn(&mut self, id: &str) {
        self.memories.retain(|memory| memory.id != id);
    }

    /// Forgets a memory or a cluster for good, or with no id all of them. Returns how many memories.
    pub fn forget(&mut self, id: Option<&str>) -> usize {
        let cluster = FeedbackClusters::new(self, "")
            .clusters
            .into_iter()
            .find(|cluster| Some(cluster.id.as_str()) == id);
        let members = cluster.map(|cluster| cluster.memories).unwrap_or_default();
        let gone = self.memories.extract_if(.., |memory| {
            id.is_none_or(|id| memory.id == id || members.contains(&memory.id))
        });
        let ids: Vec<String> = gone.map(|memory| memory.id).collect();
        self.forgotten.extend(ids.iter().cloned());
        ids.len()
    }
}

impl FeedbackClusters {
    /// Groups the memories for a review of the pull request whose key is `pull`.
    pub fn new(history: &FeedbackHistory, pull: &str) -> Self {
        let mut feedback = Self::default();
        for memory in &history.memories {
            let words = WordStems::of(&memory.text);
            match memory.sign {
                FeedbackKind::Resolved if memory.pull == pull => {}
                FeedbackKind::Resolved => feedback.resolved.push((memory.pull.clone(), words)),
                FeedbackKind::ActedOn | FeedbackKind::Ignored | FeedbackKind::Dismissed => {
                    feedback.add(memory, words)
                }
            }
        }
        feedback.clusters.retain(|cluster| cluster.count >= MIN_CLUSTER);
        feedback.clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.count));
        feedback
    }

    fn add(&mut self, memory: &FeedbackEntry, words: WordStems) {
        let at =
            self.clusters.iter().position(|cluster| cluster.holds(&words)).unwrap_or_else(|| {
                let id = format!("c{}", memory.id);
                let example = memory.text.clone();
                self.clusters.push(FeedbackCluster {
                    id,
                    example,
                    count: 0,
                    acted_on: 0,
                    memories: Vec::new(),
                    words: Vec::new(),
                });
                self.clusters.len() - 1
            });
        let cluster = &mut self.clusters[at];
        cluster.count += 1;
        cluster.acted_on += usize::from(memory.sign == FeedbackKind::ActedOn);
        cluster.memories.push(memory.id.clone());
        cluster.words.push(words);
    }

    /// A line for each kind of comment that is mostly ignored.
    pub fn for_reviewers(&self) -> String {
        let unwelcome = self
            .clusters
            .iter()
            .filter(|cluster| cluster.rate() < UNWELCOME_BELOW)
            .take(CLUSTERS_IN_A_PROMPT);
        unwelcome
            .map(|cluster| {
                format!(
                    "Acted on {} of {} times: {}\n",
                    cluster.acted_on, cluster.count, cluster.example
                )
            })
            .collect()
    }

    /// Raises a finding of a welcome kind, and demotes one of an unwelcome kind unless it is protected.
    pub fn weigh(&self, finding: &mut Finding, settings: &ReviewSettings) {
        let words = finding.claim.words();
        let cluster = self.clusters.iter().find(|cluster| cluster.holds(&words));
        let resolved_in: HashSet<&String> = self
            .resolved
            .iter()
            .filter(|(_, theirs)| words.says_the_same(theirs))
            .map(|(pull, _)| pull)
            .collect();
        let is_welcome = cluster.is_some_and(|cluster| cluster.rate() >= WELCOME_FROM);
        let is_often_resolved = resolved_in.len() >= RESOLVED_IN_PULLS;
        for earns_a_bonus in [is_welcome, is_often_resolved] {
            if earns_a_bonus {
                finding.claim.confidence = rounded((finding.claim.confidence + BONUS).min(1.0));
            }
        }
        if let Some(cluster) = cluster
            && cluster.rate() < UNWELCOME_BELOW
            && !finding.is_protected(settings)
        {
            finding.demote(format!(
                "Comments like it were acted on {} of {} times in this repository",
                cluster.acted_on, cluster.count
            ));
        }
    }
}

impl FeedbackCluster {
    fn rate(&self) -> f64 {
        self.acted_on as f64 / self.count as f64
    }

    /// Whether `words` belong in this cluster. They must be like most members, so that a chain of
    /// near misses does not become one cluster.
    fn holds(&self, words: &WordStems) -> bool {
        2 * self.words.iter().filter(|member| member.says_the_same(words)).count()
            > self.words.len()
    }
}
