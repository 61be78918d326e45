//! The review list, from the store alone.

pub mod item;
mod org;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use item::{ListItem, ReportBrief};
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::applied_results::AppliedResults;
use super::base::ServiceBase;
use super::catalog::FeatureCatalog;
use super::config::LiveConfig;
use super::events::{Event, Events};
use crate::config::FeatureSettings;
use crate::error::Result;
use crate::features::{Feature, review_ease};
use crate::pull::{Metadata, OutgoingWrite, PullSummary, ReviewRequestKind, State, Target};
use crate::runs::{cache_key, result_for_key};
use crate::store::{ListRow, ListedVersion, ResultSummary, Store};

/// The stored rows of the review list, and their org text.
pub struct PullList {
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    catalog: Arc<FeatureCatalog>,
    applied_results: Arc<AppliedResults>,
    /// The last rendering, with a stamp that changes whenever any of its inputs does.
    last_rendered: Mutex<Option<(String, RenderedList)>>,
}

/// The pull requests of the list, as org text and as data.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RenderedList {
    /// The list as org text, with a heading for each section.
    pub content: Arc<str>,
    /// The list as data, in the order of `content`.
    pub items: Arc<[ListItem]>,
    /// The number of distinct pull requests.
    pub count: usize,
    #[serde(skip)]
    pub sections: Vec<String>,
}

/// What the store holds of the listed pull requests, by target key.
struct ListedResults {
    versions: HashMap<String, ListedVersion>,
    briefs: HashMap<(String, String), Vec<ResultSummary>>,
}

impl PullList {
    pub fn new(
        base: &ServiceBase,
        catalog: &Arc<FeatureCatalog>,
        applied_results: &Arc<AppliedResults>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: base.store.clone(),
            events: Arc::clone(&base.events),
            config: Arc::clone(&base.config),
            catalog: Arc::clone(catalog),
            applied_results: Arc::clone(applied_results),
            last_rendered: Mutex::default(),
        })
    }

    /// The list, rendered again only if its inputs have changed. Ages are shown in minutes, so a
    /// rendering is reused for a minute at most.
    pub async fn rendered(&self) -> Result<RenderedList> {
        let minute = Timestamp::now().as_second() / 60;
        let other_inputs = serde_json::json!([self.config.current().config.raw, minute]);
        let stamp = self.store.list_stamp().await? + &other_inputs.to_string();
        if let Some((_, rows)) =
            self.last_rendered.lock().as_ref().filter(|(then, _)| *then == stamp)
        {
            return Ok(rows.clone());
        }
        let rows = self.render().await?;
        *self.last_rendered.lock() = Some((stamp, rows.clone()));
        Ok(rows)
    }

    async fn render(&self) -> Result<RenderedList> {
        let settings = self.config.current();
        let rows = self.store.list().await?;
        let stored = ListedResults {
            versions: self.store.listed_versions().await?,
            briefs: self.store.listed_briefs().await?,
        };
        let reports: Vec<_> =
            self.catalog.enabled().into_iter().filter(|(feature, _)| !feature.applied()).collect();
        let draft_counts = self.store.draft_counts().await?;
        let mut items = Vec::new();
        let mut seen = HashSet::new();
        for row in rows.iter().filter(|row| seen.insert((&row.section, &row.target))) {
            let Some(target) = self.config.target_of_key(&row.target) else { continue };
            let ratings = stored.briefs(row, review_ease::ID);
            let head = &row.summary.metadata.head_sha;
            let briefs = reports
                .iter()
                .filter_map(|(feature, settings)| {
                    stored.report_brief(row, &target, feature.as_ref(), settings)
                })
                .collect();
            let rating = self.applied_results.rating(&target, head, ratings).await;
            let mut item = ListItem::new(rating, briefs, target, row);
            item.draft_count = draft_counts.get(&row.target).copied().unwrap_or(0);
            items.push(item);
        }
        let mut seen = HashSet::new();
        let titles = settings
            .config
            .workflows
            .iter()
            .map(|workflow| &workflow.section)
            .chain(rows.iter().map(|row| &row.section));
        let sections: Vec<String> = titles.filter(|title| seen.insert(*title)).cloned().collect();
        items.sort_by_key(|item| sections.iter().position(|title| *title == item.section));
        Ok(RenderedList {
            content: org::list(&sections, &items, Timestamp::now()).into(),
            count: items.iter().map(|item| &item.target).collect::<HashSet<_>>().len(),
            items: items.into(),
            sections,
        })
    }

    /// Applies my sent review to the stored rows, so that the pull request leaves the list without
    /// waiting for a sync.
    pub async fn note_my_review(&self, target: &Target, sent: &OutgoingWrite) -> Result<()> {
        let sent = sent.clone();
        self.revise_rows(target, move |summary| summary.apply_sent_review(&sent, true)).await
    }

    /// Whether my review is requested, and how. `metadata` shows a request by name, but only the
    /// list's rows show one through a team.
    pub async fn request_of_me(
        &self,
        target: &Target,
        metadata: &Metadata,
    ) -> Result<Option<ReviewRequestKind>> {
        if metadata
            .requested_reviewers
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&metadata.viewer))
        {
            return Ok(Some(ReviewRequestKind::Me));
        }
        let rows = self.store.list().await?;
        Ok(rows.iter().filter(|row| row.target == target.key()).find_map(|row| row.summary.asked))
    }

    pub async fn note_closed(&self, target: &Target, state: State) -> Result<()> {
        self.revise_rows(target, move |summary| summary.metadata.state = state).await?;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Changes a pull request's rows, and drops those that their workflows would no longer list.
    async fn revise_rows(
        &self,
        target: &Target,
        revise: impl Fn(&mut PullSummary) + Send + 'static,
    ) -> Result<()> {
        let settings = self.config.current();
        let key = target.key();
        let revise_and_keep = move |row: &mut ListRow| {
            if row.target != key {
                return true;
            }
            let mut workflows = settings.config.workflows.iter();
            let Some(workflow) = workflows.find(|workflow| workflow.id() == row.workflow) else {
                return true;
            };
            revise(&mut row.summary);
            let has_closed =
                workflow.state == Some(State::Open) && row.summary.metadata.state != State::Open;
            !has_closed && workflow.admits(&row.summary, Timestamp::now())
        };
        self.store.revise_list(move |rows| rows.retain_mut(revise_and_keep)).await
    }

    /// The pull request after `target` in the list, or before it, with its title. It is the first
    /// one if `target` is not listed.
    pub async fn adjacent(
        &self,
        target: &Target,
        is_previous: bool,
    ) -> Result<Option<(Target, String)>> {
        let mut queue = self.queue().await?;
        let Some(at) = queue.iter().position(|(listed, _)| listed == target) else {
            return Ok(queue.into_iter().next());
        };
        let wanted = if is_previous { at.checked_sub(1) } else { Some(at + 1) };
        Ok(wanted.filter(|index| *index < queue.len()).map(|index| queue.swap_remove(index)))
    }

    /// Each listed pull request once, with its title.
    pub async fn queue(&self) -> Result<Vec<(Target, String)>> {
        let mut seen = HashSet::new();
        let items = self.rendered().await?.items;
        Ok(items
            .iter()
            .filter(|item| seen.insert(&item.target))
            .map(|item| (item.target.clone(), item.title.clone()))
            .collect())
    }
}

impl ListedResults {
    fn briefs(&self, row: &ListRow, feature: &str) -> &[ResultSummary] {
        self.briefs.get(&(row.target.clone(), feature.to_owned())).map_or(&[], Vec::as_slice)
    }

    fn report_brief(
        &self,
        row: &ListRow,
        target: &Target,
        feature: &dyn Feature,
        settings: &FeatureSettings,
    ) -> Option<ReportBrief> {
        let ListedVersion { version, updated_at, title, base_ref, .. } =
            self.versions.get(&row.target)?;
        let key = cache_key(feature, settings, target, version);
        let brief = result_for_key(self.briefs(row, feature.id()), Some(&key), |brief| brief)
            .filter(|brief| !brief.text.is_empty())?;
        // The list can know of a push or a comment that has not been fetched yet.
        let metadata = &row.summary.metadata;
        let has_other_code = metadata.head_sha != key.head_sha || metadata.base_ref != *base_ref;
        let has_other_title = !key.terms.is_empty() && metadata.title != *title;
        let is_behind = *updated_at < metadata.updated_at
            && (has_other_code || has_other_title || !feature.code_only());
        Some(ReportBrief {
            feature: feature.id(),
            name: feature.name(),
            brief: brief.text.clone(),
            stale: brief.covers != key || is_behind,
        })
    }
}
