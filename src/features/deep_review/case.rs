//! Everything that the phases of one run read.

use std::collections::HashMap;
use std::path::PathBuf;

use super::catalogue::Catalogue;
use super::decisions::Decisions;
use super::present::Now;
use super::profile::Profile;
use super::review::{Gap, Review, Size};
use super::risk::{self, Risk};
use super::source::Source;
use super::triage::{self, Excuses, Triage};
use crate::config::review::{Level, ReviewSettings};
use crate::config::{RepositoryRules, Scope, Trials};
use crate::diff::FileDiff;
use crate::env::Environment;
use crate::git::Git;
use crate::graph::{Cohort, Index};
use crate::pull::Pull;

const CHURN_COMMITS: usize = 10;
const CHURN_FILES: usize = 50;

/// What the application gathers for a run, so that the feature needs no store and no GitHub.
pub struct Dossier {
    pub settings: ReviewSettings,
    pub rules: RepositoryRules,
    /// A clone with both ends of the pull request, or why there is none.
    pub git: Result<Git, String>,
    /// The repository's own folder for what is worth keeping from one run to the next.
    pub cache: PathBuf,
    pub trials: Trials,
    pub env: Environment,
    pub profile: Profile,
    pub catalogue: Catalogue,
    pub earlier: Option<Review>,
    pub decisions: Decisions,
    pub occasion: Occasion,
    /// A digest of the settings and the rules. A review builds only on one that has the same.
    pub terms: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Automatic,
    Asked,
    Forced,
    /// The earlier review is current, and only rebuttals await a ruling.
    Rebuttals,
}

pub struct Case<'a> {
    pub pull: &'a Pull,
    pub dossier: &'a Dossier,
    pub head: Source,
    pub readable: Vec<&'a FileDiff>,
    pub set_aside: Vec<Gap>,
    pub risk: Risk,
    /// The code graph at the head, or why there is none.
    pub index: Result<Index, String>,
    pub cohorts: Vec<Cohort>,
    /// The base's last commits to these files.
    pub churn: String,
}

impl<'a> Case<'a> {
    pub async fn open(pull: &'a Pull, dossier: &'a Dossier) -> Self {
        let (git, about, paths) = (dossier.git.as_ref().ok(), &pull.metadata, pull.diff.paths());
        let head = async {
            let mut head = Source::at(git, &about.head_sha).await;
            head.load(&paths).await;
            head
        };
        let marks =
            async { triage::generated_marks(&mut Source::at(git, &about.base_sha).await).await };
        let churn = async {
            git?.recent_changes(
                &about.base_sha,
                &paths[..paths.len().min(CHURN_FILES)],
                CHURN_COMMITS,
            )
            .await
            .ok()
        };
        let index = async {
            Index::build(dossier.git.as_ref()?, &about.head_sha, &dossier.cache)
                .await
                .map_err(|error| error.to_string())
        };
        let (head, generated, churn, index) = tokio::join!(head, marks, churn, index);
        let excuses =
            Excuses { ignored: [&dossier.settings.ignore, &dossier.rules.ignore], generated };
        let triage = triage::triage(&pull.diff, &excuses, &head);
        Self { churn: churn.unwrap_or_default(), ..Self::new(pull, dossier, head, triage, index) }
    }

    pub fn new(
        pull: &'a Pull,
        dossier: &'a Dossier,
        head: Source,
        Triage { readable, set_aside }: Triage<'a>,
        index: Result<Index, String>,
    ) -> Self {
        let cohorts = index
            .as_ref()
            .map_or_else(|_| Cohort::by_path(&readable), |index| index.cohorts(&readable));
        let risk = risk::assess(pull, &readable, &dossier.profile, &dossier.rules);
        Self {
            pull,
            dossier,
            head,
            readable,
            set_aside,
            risk,
            index,
            cohorts,
            churn: String::new(),
        }
    }

    pub fn settings(&self) -> &'a ReviewSettings {
        &self.dossier.settings
    }

    pub fn now(&self) -> Now<'a> {
        let (about, discussion) = (&self.pull.metadata, &self.pull.discussion);
        Now { about, discussion, decisions: &self.dossier.decisions, settings: self.settings() }
    }

    pub fn scope_of(&self, path: &str) -> Option<&'a Scope> {
        self.dossier.rules.scope_of(path)
    }

    pub fn level_of(&self, path: &str) -> Level {
        let own = self.scope_of(path).and_then(|scope| scope.level);
        own.filter(|_| !self.settings().level_is_forced).unwrap_or(self.settings().level)
    }

    /// These files by cohort, each in reading order.
    pub fn groups(&self, files: &[&'a FileDiff]) -> Vec<Vec<&'a FileDiff>> {
        let mut by_path: HashMap<&str, Vec<&'a FileDiff>> = HashMap::new();
        files.iter().for_each(|file| by_path.entry(&file.path).or_default().push(file));
        let group = |cohort: &Cohort| {
            cohort.files.iter().filter_map(|path| by_path.remove(path.as_str())).flatten().collect()
        };
        self.cohorts.iter().map(group).collect()
    }

    /// Its key.
    pub fn cohort_of(&self, path: &str) -> Option<String> {
        self.cohorts
            .iter()
            .find(|cohort| cohort.files.iter().any(|file| file == path))
            .map(|cohort| cohort.key.clone())
    }

    pub fn size(&self) -> Size {
        let files = &self.pull.diff.files;
        Size {
            files: self.pull.diff.paths().len(),
            additions: files.iter().map(FileDiff::additions).sum(),
            deletions: files.iter().map(FileDiff::deletions).sum(),
        }
    }

    /// What limited the review without leaving code unread.
    pub fn notes(&self) -> Vec<String> {
        let alone = match (&self.dossier.git, &self.index) {
            (Err(why), _) => Some(format!(
                "There was no clone, so the reviewers had only the diff, grouped by path. {why}"
            )),
            (_, Err(why)) => {
                Some(format!("There was no code graph, so files are grouped by path. {why}"))
            }
            _ => None,
        };
        alone.into_iter().chain(self.dossier.rules.problems.iter().cloned()).collect()
    }
}
