//! Everything that the phases of one run read.

use std::collections::HashMap;
use std::path::PathBuf;

use super::guides::RepositoryGuides;
use super::profile::RepositoryProfile;
use super::triage::{FileTriage, SkipRules};
use super::{risk, triage};
use crate::blocking::blocking_in_place;
use crate::code_graph::{CodeIndex, Cohort};
use crate::config::review::{ReviewLevel, ReviewSettings};
use crate::config::{RepositoryRules, ReviewScope, SandboxPolicy};
use crate::deep_review::code::source::CommitContents;
use crate::deep_review::history::current::LiveState;
use crate::deep_review::history::feedback::FeedbackClusters;
use crate::deep_review::types::decisions::ReviewDecisions;
use crate::deep_review::types::review::{CoverageGap, DiffSize, ReviewResult};
use crate::deep_review::types::risk::RiskScore;
use crate::deep_review::types::unchecked::UncheckedFinding;
use crate::diff::FileDiff;
use crate::env::Environment;
use crate::git::Git;
use crate::pull::Pull;

const CHURN_COMMITS: usize = 10;
const CHURN_FILES: usize = 50;

/// What the application gathers for a run, so that the feature needs no store and no GitHub.
pub struct ReviewInputs {
    pub settings: ReviewSettings,
    pub rules: RepositoryRules,
    /// A clone with both ends of the pull request, or why there is none.
    pub git: Result<Git, String>,
    /// The repository's own folder for what is worth keeping from one run to the next.
    pub cache: PathBuf,
    pub sandbox_policy: SandboxPolicy,
    pub env: Environment,
    pub profile: RepositoryProfile,
    pub feedback: FeedbackClusters,
    pub earlier: Option<ReviewResult>,
    /// For local work, the newest review of each other target on the branch, with only the grave
    /// findings that are open there.
    pub of_other_targets: Vec<ReviewResult>,
    pub decisions: ReviewDecisions,
    pub reason: ReviewReason,
    /// A digest of the settings and the rules. A review builds only on one that has the same.
    pub settings_digest: String,
    /// Is told of each reviewer's findings as that reviewer ends.
    pub on_filed: Box<dyn Fn(Vec<UncheckedFinding>) + Send + Sync>,
}

/// Why a run was started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReviewReason {
    Automatic,
    Asked,
    Forced,
    /// The earlier review is current, and only rebuttals await a ruling.
    Rebuttals,
}

/// A run's inputs, with the pull request's files loaded, triaged and grouped.
pub struct ReviewContext<'a> {
    pub pull: &'a Pull,
    pub inputs: &'a ReviewInputs,
    pub head: CommitContents,
    pub readable: Vec<&'a FileDiff>,
    pub set_aside: Vec<CoverageGap>,
    pub risk: RiskScore,
    /// The code graph at the head, or why there is none.
    pub index: Result<CodeIndex, String>,
    pub cohorts: Vec<Cohort>,
    /// The base's last commits to the changed files.
    pub churn: String,
    pub guides: RepositoryGuides,
}

impl<'a> ReviewContext<'a> {
    pub async fn open(pull: &'a Pull, inputs: &'a ReviewInputs) -> Self {
        let git = inputs.git.as_ref().ok();
        let metadata = &pull.metadata;
        let paths = pull.diff.paths();
        let head = async {
            let mut head = CommitContents::at(git, &metadata.head_sha).await;
            head.load(&paths).await;
            head
        };
        let of_base = async {
            let mut base = CommitContents::at(git, &metadata.base_sha).await;
            let generated = triage::generated_marks(&mut base).await;
            (generated, RepositoryGuides::load(base, &paths).await)
        };
        let churn = async {
            git?.recent_changes(
                &metadata.base_sha,
                &paths[..paths.len().min(CHURN_FILES)],
                CHURN_COMMITS,
            )
            .await
            .ok()
        };
        let index = async {
            CodeIndex::build(inputs.git.as_ref()?, &metadata.head_sha, &inputs.cache)
                .await
                .map_err(|error| error.to_string())
        };
        let (head, (generated, guides), churn, index) = tokio::join!(head, of_base, churn, index);
        let skip_rules =
            SkipRules { ignored: [&inputs.settings.ignore, &inputs.rules.ignore], generated };
        let context = blocking_in_place(|| {
            let triage = triage::triage(&pull.diff, &skip_rules, &head);
            Self::new(pull, inputs, head, triage, index)
        });
        Self { churn: churn.unwrap_or_default(), guides, ..context }
    }

    pub fn new(
        pull: &'a Pull,
        inputs: &'a ReviewInputs,
        head: CommitContents,
        FileTriage { readable, set_aside }: FileTriage<'a>,
        index: Result<CodeIndex, String>,
    ) -> Self {
        let cohorts = index
            .as_ref()
            .map_or_else(|_| Cohort::by_path(&readable), |index| index.cohorts(&readable));
        let risk = risk::assess(pull, &readable, &inputs.profile, &inputs.rules);
        Self {
            pull,
            inputs,
            head,
            readable,
            set_aside,
            risk,
            index,
            cohorts,
            churn: String::new(),
            guides: RepositoryGuides::default(),
        }
    }

    pub fn settings(&self) -> &'a ReviewSettings {
        &self.inputs.settings
    }

    pub fn live_state(&self) -> LiveState<'a> {
        let metadata = &self.pull.metadata;
        let discussion = &self.pull.discussion;
        LiveState {
            metadata,
            discussion,
            decisions: &self.inputs.decisions,
            settings: self.settings(),
        }
    }

    pub fn scope_of(&self, path: &str) -> Option<&'a ReviewScope> {
        self.inputs.rules.scope_of(path)
    }

    pub fn level_of(&self, path: &str) -> ReviewLevel {
        let settings = self.settings();
        if settings.level_is_forced {
            return settings.level;
        }
        self.scope_of(path).and_then(|scope| scope.level).unwrap_or(settings.level)
    }

    /// Groups `files` by cohort, each group in reading order.
    pub fn groups(&self, files: &[&'a FileDiff]) -> Vec<Vec<&'a FileDiff>> {
        let mut by_path: HashMap<&str, Vec<&'a FileDiff>> = HashMap::new();
        for file in files {
            by_path.entry(&file.path).or_default().push(file);
        }
        let group = |cohort: &Cohort| {
            cohort.files.iter().filter_map(|path| by_path.remove(path.as_str())).flatten().collect()
        };
        self.cohorts.iter().map(group).collect()
    }

    /// The key of the cohort that contains `path`.
    pub fn cohort_of(&self, path: &str) -> Option<String> {
        self.cohorts
            .iter()
            .find(|cohort| cohort.files.iter().any(|file| file == path))
            .map(|cohort| cohort.key.clone())
    }

    pub fn size(&self) -> DiffSize {
        let files = &self.pull.diff.files;
        DiffSize {
            files: self.pull.diff.paths().len(),
            additions: files.iter().map(FileDiff::additions).sum(),
            deletions: files.iter().map(FileDiff::deletions).sum(),
        }
    }

    /// What limited the review without leaving code unread.
    pub fn notes(&self) -> Vec<String> {
        let missing_context = match (&self.inputs.git, &self.index) {
            (Err(why), _) => Some(format!(
                "There was no clone, so the reviewers had only the diff, grouped by path. {why}"
            )),
            (_, Err(why)) => {
                Some(format!("There was no code graph, so files are grouped by path. {why}"))
            }
            _ => None,
        };
        missing_context.into_iter().chain(self.inputs.rules.problems.iter().cloned()).collect()
    }
}
