//! Gathering what a deep review needs to know of its repository and its past.

use std::path::PathBuf;

use crate::app::App;
use crate::config::review::ReviewSettings;
use crate::config::{RepoNames, RepositoryRules, SandboxPolicy};
use crate::error::Result;
use crate::features::deep_review::catalogue::FeedbackClusters;
use crate::features::deep_review::{RepositoryProfile, ReviewInputs, RunReason};
use crate::git::{Git, PathContent, UserClone};
use crate::pull::{GithubHost, Metadata, PullSnapshot, RulesFile, Target};
use crate::runs::{RunRequest, RunTrigger};
use crate::store::StoredDocument;
use crate::text;

impl StoredDocument for RepositoryProfile {
    const KIND: &'static str = "profile";
}

impl App {
    pub(in crate::app) async fn review_inputs(
        &self,
        job: &RunRequest,
        settings: &ReviewSettings,
        snapshot: &PullSnapshot,
    ) -> Result<ReviewInputs> {
        let (target, about) = (&job.target, &snapshot.pull.metadata);
        let of_repository = async {
            let git = self.review_space(target, about).await;
            let profile = match &git {
                Ok(git) => self
                    .profile(target, about, git)
                    .await
                    .inspect_err(|error| tracing::warn!("{error}"))
                    .ok(),
                Err(_) => None,
            };
            (git.map_err(|error| error.to_string()), profile.unwrap_or_default())
        };
        let ((git, profile), lessons) =
            tokio::join!(of_repository, self.lessons_after_harvest(target));
        let file = about.rules.as_ref().map_or("", |rules| &rules.text);
        let mut rules = RepositoryRules::parse(file);
        if !about.has_current_rules() {
            rules
                .problems
                .push(format!("{} could not be read at the base.", RepositoryRules::FILE));
        }
        let newest = self.newest_review(target).await?;
        let current = self
            .stored_review(job)
            .await?
            .filter(|standing| standing.brief.covers == job.key(&snapshot.version));
        let occasion = match job.trigger {
            RunTrigger::Forced => RunReason::Forced,
            RunTrigger::Continued if current.is_some() => RunReason::Rebuttals,
            _ if job.trigger.is_automatic() => RunReason::Automatic,
            _ => RunReason::Asked,
        };
        Ok(ReviewInputs {
            settings: settings.clone(),
            cache: self.cache_of(target),
            trials: match self.sandbox_policy(target).await {
                trials if settings.is_unattended && about.from_fork => {
                    trials.refused("a fork's code does not run in CI")
                }
                trials => trials,
            },
            env: self.env.clone(),
            catalogue: FeedbackClusters::new(&lessons?, &target.key()),
            earlier: current.map(|standing| standing.review).or(newest.map(|(_, review)| review)),
            decisions: self.store.document(target.key()).await?,
            terms: text::digest(&(job.settings.terms(target).unwrap_or_default() + file), 32),
            rules,
            git,
            profile,
            occasion,
        })
    }

    /// Reads the base's rules, unless they are those of this base already. After a failure the
    /// last ones stay, marked as of another base.
    pub(in crate::app) async fn load_rules(&self, target: &Target, about: &mut Metadata) {
        if about.has_current_rules() {
            return;
        }
        let text = match self
            .repository_at(target, &about.base_sha)
            .await
            .entry(RepositoryRules::FILE)
            .await
        {
            Ok(PathContent::File(bytes)) => RepositoryRules::text_of(&bytes),
            Ok(PathContent::Absent | PathContent::Other) => String::new(),
            Err(error) => {
                tracing::warn!("{} of {target}: {error}", RepositoryRules::FILE);
                about.rules.get_or_insert_default();
                return;
            }
        };
        about.rules = Some(RulesFile { base_sha: about.base_sha.clone(), text });
    }

    pub(in crate::app) fn cache_of(&self, target: &Target) -> PathBuf {
        self.home.caches().join(text::digest(target.repository(), 16))
    }

    async fn sandbox_policy(&self, target: &Target) -> SandboxPolicy {
        let settings = self.settings();
        let (tables, default) = (
            &settings.config.raw.repo_configs,
            settings.config.hosts.first().map_or("", GithubHost::name),
        );
        if tables.is_empty() {
            return SandboxPolicy::default();
        }
        let (clone, remotes) = match target {
            Target::Pull(pull) => (
                self.users_clone(&pull.repo).await,
                vec![(pull.repo.host.name().to_owned(), pull.repo.to_string())],
            ),
            Target::Range(range) => {
                let clone = UserClone::at(&range.dir, &self.env);
                let remotes = clone.remotes().await;
                (Some(clone), remotes)
            }
        };
        // A remote's address has lost its port.
        let is_default =
            |host: &str| [default, default.split(':').next().unwrap_or_default()].contains(&host);
        let names = remotes.into_iter().flat_map(|(host, name)| {
            [Some(format!("{host}/{name}")), is_default(&host).then_some(name)]
        });
        let repo = RepoNames {
            names: names.flatten().collect(),
            clone: clone.map(|clone| clone.dir().into()),
        };
        SandboxPolicy::of(tables.iter(), &repo, &self.env)
    }

    /// One for each base branch, since a stacked pull request's base is its author's own work.
    async fn profile(
        &self,
        target: &Target,
        about: &Metadata,
        git: &Git,
    ) -> Result<RepositoryProfile> {
        let subject = format!("{} {}", target.repository(), about.base_ref);
        let stored: RepositoryProfile = self.store.document(subject.clone()).await?;
        if stored.still_holds(git, &about.base_sha).await {
            return Ok(stored);
        }
        let built = RepositoryProfile::build(git, &about.base_sha).await?;
        self.store
            .change(subject, move |stored: &mut RepositoryProfile| {
                *stored = built;
                stored.clone()
            })
            .await
    }
}
