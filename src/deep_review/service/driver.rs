//! The deep review's part in its runs: gathering what it needs to know of its repository and its past,
//! and presenting the result.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::stored::StoredReviews;
use super::unchecked::RunningReviews;
use crate::blocking::blocking;
use crate::config::review::{FEATURE, ReviewSettings};
use crate::config::{RepoNames, RepositoryRules, SandboxPolicy};
use crate::deep_review::history::current::{LiveState, PendingDeepReview, ReviewStage};
use crate::deep_review::history::feedback::FeedbackClusters;
use crate::deep_review::output::report;
use crate::deep_review::pipeline::context::{ReviewInputs, ReviewReason};
use crate::deep_review::pipeline::profile::RepositoryProfile;
use crate::deep_review::types::review::ReviewResult;
use crate::deep_review::types::unchecked::UncheckedFinding;
use crate::env::Environment;
use crate::error::{Error, Result};
use crate::features::Report;
use crate::git::{Git, UserClone};
use crate::pull::{GithubHost, Metadata, PullSnapshot, Target};
use crate::runs::{FeatureRunner, RunRequest, RunStatus, RunTrigger};
use crate::services::ai::driver::{FeatureDriver, GatheredInputs};
use crate::services::background::in_background;
use crate::services::base::ServiceBase;
use crate::services::config::LiveConfig;
use crate::services::events::{Event, Events};
use crate::services::pulls::FetchPurpose;
use crate::services::repositories::Repositories;
use crate::services::worktrees::Worktrees;
use crate::store::{Store, StoredDocument};
use crate::text;

/// Gathers the inputs of a deep review's run, and makes the report from its result.
pub struct DeepReviewDriver {
    env: Environment,
    store: Store,
    config: Arc<LiveConfig>,
    runner: Arc<FeatureRunner>,
    repositories: Arc<Repositories>,
    worktrees: Arc<Worktrees>,
    stored_reviews: Arc<StoredReviews>,
    events: Arc<Events>,
    running: RunningReviews,
}

impl StoredDocument for RepositoryProfile {
    const KIND: &'static str = "profile";
}

#[async_trait]
impl FeatureDriver for DeepReviewDriver {
    fn feature_id(&self) -> &'static str {
        FEATURE
    }

    fn fetch_purpose(&self) -> FetchPurpose {
        FetchPurpose::ProgramWithRules
    }

    fn builds_on_earlier_results(&self) -> bool {
        true
    }

    async fn gather_inputs(
        &self,
        job: &RunRequest,
        snapshot: &PullSnapshot,
    ) -> Result<GatheredInputs> {
        let inputs = self.review_inputs(job, review_settings(job)?, snapshot).await?;
        Ok(GatheredInputs { clone: inputs.git.clone().ok(), inputs: Box::new(inputs) })
    }

    async fn current_report(
        &self,
        job: &RunRequest,
        stored: Report,
        is_pending: bool,
    ) -> Result<Report> {
        let target = &job.target;
        let settings = review_settings(job)?;
        let running = is_pending.then(|| {
            if self.runner.is_queued(target, FEATURE) {
                ReviewStage::Requested
            } else {
                ReviewStage::InProgress
            }
        });
        let unchecked = self.running.filed_on(target);
        let (Ok(review), Some((metadata, discussion))) = (
            ReviewResult::deserialize(&stored.data),
            self.store.metadata_and_discussion(target).await?,
        ) else {
            return Ok(match running {
                Some(stage) => report::pending(&PendingDeepReview { stage, unchecked }),
                None => Report { data: Value::Null, ..stored },
            });
        };
        let decisions = self.store.document(target.key()).await?;
        let mut current = LiveState {
            metadata: &metadata,
            discussion: &discussion,
            decisions: &decisions,
            settings,
        }
        .apply_to(review);
        current.stage = running.unwrap_or(current.stage);
        current.unchecked = unchecked;
        Ok(Report { age_warning: stored.age_warning, ..report::report(&current) })
    }

    /// Whether the job's stored review is current, and the author has disputed a finding since.
    async fn has_work_left(&self, job: &RunRequest) -> Result<bool> {
        let Some(stored_review) = self.stored_reviews.shown_by(job).await? else {
            return Ok(false);
        };
        let is_current = self
            .store
            .version(&job.target)
            .await?
            .is_some_and(|version| job.key(&version) == stored_review.brief.covers);
        Ok(is_current
            && stored_review.brief.is_whole()
            && !stored_review.live_state().rebuttals(&stored_review.review).is_empty())
    }

    async fn remove_superseded_results(&self, job: &RunRequest) -> Result<()> {
        self.stored_reviews.remove_superseded(&job.target).await
    }

    async fn note_result(&self, job: &RunRequest) -> Result<()> {
        let Some(stored) = self.stored_reviews.shown_by(job).await? else { return Ok(()) };
        self.stored_reviews.outdate_other_targets(&stored).await?;
        self.stored_reviews.log_review(&job.target, &stored.current_review()).await
    }
}

impl DeepReviewDriver {
    pub fn new(
        base: &ServiceBase,
        runner: &Arc<FeatureRunner>,
        repositories: &Arc<Repositories>,
        worktrees: &Arc<Worktrees>,
        stored_reviews: &Arc<StoredReviews>,
    ) -> Arc<Self> {
        Arc::new(Self {
            env: base.env.clone(),
            store: base.store.clone(),
            config: Arc::clone(&base.config),
            runner: Arc::clone(runner),
            repositories: Arc::clone(repositories),
            worktrees: Arc::clone(worktrees),
            stored_reviews: Arc::clone(stored_reviews),
            events: Arc::clone(&base.events),
            running: RunningReviews::default(),
        })
    }

    async fn review_inputs(
        &self,
        job: &RunRequest,
        settings: &ReviewSettings,
        snapshot: &PullSnapshot,
    ) -> Result<ReviewInputs> {
        let target = &job.target;
        let metadata = &snapshot.pull.metadata;
        let of_repository = async {
            let git = self.worktrees.repository_for_review(target, metadata).await;
            let profile = match &git {
                Ok(git) => self
                    .profile(target, metadata, git)
                    .await
                    .inspect_err(|error| tracing::warn!("{error}"))
                    .ok(),
                Err(_) => None,
            };
            (git.map_err(|error| error.to_string()), profile.unwrap_or_default())
        };
        let ((git, profile), history) =
            tokio::join!(of_repository, self.stored_reviews.feedback_history(target));
        let rules_text = metadata.rules.as_ref().map_or("", |rules| &rules.text);
        let mut rules = RepositoryRules::parse(rules_text);
        if !metadata.has_current_rules() {
            rules
                .problems
                .push(format!("{} could not be read at the base.", RepositoryRules::FILE));
        }
        let newest = self.stored_reviews.newest(target).await?;
        let current = self
            .stored_reviews
            .shown_by(job)
            .await?
            .filter(|stored_review| stored_review.brief.covers == job.key(&snapshot.version));
        let reason = match job.trigger {
            RunTrigger::Forced => ReviewReason::Forced,
            RunTrigger::Continued if current.is_some() => ReviewReason::Rebuttals,
            _ if job.trigger.is_automatic() => ReviewReason::Automatic,
            _ => ReviewReason::Asked,
        };
        let history = history?;
        let key = target.key();
        let feedback = blocking(move || FeedbackClusters::new(&history, &key)).await?;
        let mut sandbox_policy = self.sandbox_policy(target).await;
        if settings.is_unattended && metadata.from_fork {
            sandbox_policy = sandbox_policy.refused("a fork's code does not run in CI");
        }
        let settings_digest = job.settings.digest(target).unwrap_or_default();
        Ok(ReviewInputs {
            settings: settings.clone(),
            cache: self.repositories.cache_folder(target),
            sandbox_policy,
            env: self.env.clone(),
            feedback,
            earlier: current
                .map(|stored_review| stored_review.review)
                .or(newest.map(|(_, review)| review)),
            of_other_targets: self
                .stored_reviews
                .open_under_other_targets(target, &snapshot.pull, settings)
                .await?,
            decisions: self.store.document(target.key()).await?,
            settings_digest: text::digest(&(settings_digest + rules_text), 32),
            on_filed: self.show_as_filed(job),
            rules,
            git,
            profile,
            reason,
        })
    }

    /// Makes the function that shows a run's findings to this process's clients as they are filed.
    fn show_as_filed(&self, job: &RunRequest) -> Box<dyn Fn(Vec<UncheckedFinding>) + Send + Sync> {
        let filed = self.running.begin(&job.target);
        let runner = Arc::clone(&self.runner);
        let events = Arc::clone(&self.events);
        let job = job.clone();
        Box::new(move |findings| {
            if !filed.add(findings) {
                return;
            }
            let events = Arc::clone(&events);
            let job = job.clone();
            in_background(&runner, |runner| async move {
                let output = Box::new(runner.output(&job).await?);
                if output.status == RunStatus::Pending {
                    events.announce_here(Event::OutputChanged {
                        target: job.target.to_string(),
                        feature: FEATURE.into(),
                        output,
                    });
                }
                Ok(())
            });
        })
    }

    pub(super) async fn sandbox_policy(&self, target: &Target) -> SandboxPolicy {
        let settings = self.config.current();
        let tables = &settings.config.raw.repo_configs;
        let default = settings.config.hosts.first().map_or("", GithubHost::name);
        if tables.is_empty() {
            return SandboxPolicy::default();
        }
        let (clone, remotes) = match target {
            Target::Pull(pull) => (
                self.repositories.users_clone(&pull.repo).await,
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

    /// Loads or builds the repository's profile. Each base branch has its own, since a stacked pull
    /// request's base is its author's own work.
    async fn profile(
        &self,
        target: &Target,
        metadata: &Metadata,
        git: &Git,
    ) -> Result<RepositoryProfile> {
        let subject = format!("{} {}", target.repository(), metadata.base_ref);
        let stored: RepositoryProfile = self.store.document(subject.clone()).await?;
        if stored.still_holds(git, &metadata.base_sha).await {
            return Ok(stored);
        }
        let built = RepositoryProfile::build(git, &metadata.base_sha).await?;
        self.store
            .change(subject, move |stored: &mut RepositoryProfile| {
                *stored = built;
                stored.clone()
            })
            .await
    }
}

fn review_settings(job: &RunRequest) -> Result<&ReviewSettings> {
    job.settings.review.as_ref().ok_or_else(|| Error::internal("the deep review has no settings"))
}
