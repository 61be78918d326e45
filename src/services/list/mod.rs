//! The review list, from the store alone.

pub mod item;
mod org;
mod snooze;
mod stacks;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use item::{ListItem, ReportBrief};
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use snooze::{SNOOZED_SECTION, is_snoozed};

use super::applied_results::AppliedResults;
use super::base::ServiceBase;
use super::catalog::FeatureCatalog;
use super::config::LiveConfig;
use super::events::{Event, Events};
use crate::config::{FeatureSettings, Workflow, WorkflowSource};
use crate::error::Result;
use crate::features::{Feature, review_ease};
use crate::pull::{Ci, Metadata, OutgoingWrite, PullSummary, ReviewRequestKind, State, Target};
use crate::runs::{cache_key, result_for_key};
use crate::store::{ListRow, ListedVersion, PullVisits, ResultSummary, Store};

const LOCAL_SECTION: &str = "Local";

/// The stored rows of the review list, and their org text.
pub struct PullList {
    store: Store,
    events: Arc<Events>,
    config: Arc<LiveConfig>,
    catalog: Arc<FeatureCatalog>,
    applied_results: Arc<AppliedResults>,
    /// The last rendering, with a stamp that changes whenever any of its inputs does.
    last_rendered: Mutex<Option<(String, RenderedList)>>,
    /// The pull request that my last review was sent for, until I go on from it.
    just_reviewed: Mutex<Option<ReviewedRow>>,
}

/// A row that my review has moved, with those that were below it in its section.
struct ReviewedRow {
    target: Target,
    followers: Vec<Target>,
}

/// The pull requests of the list, as org text and as data.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RenderedList {
    /// The list as org text, with a heading for each section.
    pub content: Arc<str>,
    /// The list as data, in the order of `content`.
    pub items: Arc<[ListItem]>,
    /// The web page of each item, for a client that does without `items`.
    urls: Arc<[String]>,
    /// The number of distinct pull requests.
    pub count: usize,
    /// The sections, in the order of `content`.
    pub sections: Vec<SectionView>,
}

/// One section of the list.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SectionView {
    pub title: String,
    /// The number of its items.
    count: usize,
    /// Whether to show it folded at first, because it has the snoozed pull requests.
    folded: bool,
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
            just_reviewed: Mutex::default(),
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
        let workflows = &settings.config.workflows;
        let mut rows = self.store.list().await?;
        let visits = self.store.listed_visits().await?;
        let mut listed = HashSet::new();
        let mut snoozed = HashSet::new();
        rows.retain_mut(|row| {
            if visits.get(&row.target).is_some_and(|visits| is_snoozed(row, visits)) {
                row.section = SNOOZED_SECTION.into();
                return snoozed.insert(row.target.clone());
            }
            let is_first = listed.insert(row.target.clone());
            is_first
                || !workflows
                    .iter()
                    .any(|workflow| workflow.is_exclusive && workflow.id() == row.workflow)
        });
        let requested = self.requested_rows().await?;
        let first = (!requested.is_empty()).then(|| LOCAL_SECTION.to_owned());
        rows.splice(..0, requested);
        let mut items = self.items_of(&rows, &visits).await?;
        items.iter_mut().for_each(|item| item.snoozed = snoozed.contains(&item.target.key()));
        let awake = items.iter().filter(|item| !item.snoozed).map(|item| item.section.clone());
        let last = (!snoozed.is_empty()).then(|| SNOOZED_SECTION.to_owned());
        let of_workflows = workflows.iter().map(|workflow| workflow.section.clone());
        let titles = first.into_iter().chain(of_workflows).chain(awake).chain(last).collect();
        Ok(RenderedList::new(titles, items))
    }

    /// A row for each piece of local work whose review an agent waits for.
    async fn requested_rows(&self) -> Result<Vec<ListRow>> {
        let row = |(key, mut metadata): (String, Metadata)| {
            let Some(Target::Range(range)) = self.config.target_of_key(&key) else { return None };
            metadata.repo = range.dir.file_name()?.to_string_lossy().into();
            metadata.created_at = metadata.updated_at;
            let summary = PullSummary {
                metadata,
                asked: Some(ReviewRequestKind::Me),
                ..PullSummary::default()
            };
            Some(ListRow {
                workflow: String::new(),
                section: LOCAL_SECTION.into(),
                target: key,
                summary,
            })
        };
        Ok(self.store.requested_work().await?.into_iter().filter_map(row).collect())
    }

    /// Rows that a search has found, as a list with the one section `title`.
    pub async fn render_found(&self, title: String, rows: &[ListRow]) -> Result<RenderedList> {
        let mut visits = HashMap::new();
        for row in rows {
            if let Some(target) = self.config.target_of_key(&row.target) {
                visits.insert(row.target.clone(), self.store.visits(&target).await?);
            }
        }
        Ok(RenderedList::new(vec![title], self.items_of(rows, &visits).await?))
    }

    /// The items of `rows`, each once in its section, with each stack together.
    async fn items_of(
        &self,
        rows: &[ListRow],
        visits: &HashMap<String, PullVisits>,
    ) -> Result<Vec<ListItem>> {
        let stored = ListedResults {
            versions: self.store.listed_versions().await?,
            briefs: self.store.listed_briefs().await?,
        };
        let reports: Vec<_> =
            self.catalog.enabled().into_iter().filter(|(feature, _)| !feature.applied()).collect();
        let draft_counts = self.store.draft_counts().await?;
        let mut seen = HashSet::new();
        let rows = rows.iter().filter(|row| seen.insert((&row.section, &row.target)));
        let rows: Vec<(Target, &ListRow)> =
            rows.filter_map(|row| Some((self.config.target_of_key(&row.target)?, row))).collect();
        let branches: Vec<_> = rows
            .iter()
            .map(|(target, row)| (target, &row.summary.metadata, stored.parent_number(row)))
            .collect();
        let parents = stacks::parents(&branches);
        let mut items = Vec::new();
        for (target, row) in rows {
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
            if !item.target.is_local() {
                item.news = row
                    .summary
                    .news(visits.get(&row.target).and_then(|visits| visits.seen.as_ref()));
            }
            item.parent = parents.get(&item.target).cloned();
            items.push(item);
        }
        stacks::gather(&mut items, &parents);
        Ok(items)
    }

    /// Applies my sent review to the stored rows, so that the pull request leaves the list without
    /// waiting for a sync.
    pub async fn note_my_review(&self, target: &Target, sent: &OutgoingWrite) -> Result<()> {
        if sent.write.is_users_review() {
            let items = self.rendered().await?.items;
            let mut rows = items.iter().skip_while(|item| item.target != *target);
            let section = rows.next().map(|item| &item.section);
            let below = rows.take_while(|item| Some(&item.section) == section);
            let followers = below.map(|item| item.target.clone()).collect();
            *self.just_reviewed.lock() = Some(ReviewedRow { target: target.clone(), followers });
        }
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
        if metadata.requests_review_of(&metadata.viewer) {
            return Ok(Some(ReviewRequestKind::Me));
        }
        let rows = self.store.list().await?;
        Ok(rows.iter().filter(|row| row.target == target.key()).find_map(|row| row.summary.asked))
    }

    pub async fn note_closed(&self, target: &Target, state: State) -> Result<()> {
        let rows = self.store.list().await?;
        let mut own_rows = rows.iter().filter(|row| row.target == target.key());
        if own_rows.all(|row| row.summary.metadata.state == state) {
            return Ok(());
        }
        self.revise_rows(target, move |summary| summary.metadata.state = state).await?;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Shows in the rows what a fetch has learned of the checks, without waiting for a sync.
    pub async fn note_ci(&self, target: &Target, ci: Ci) -> Result<()> {
        self.revise_rows(target, move |summary| summary.metadata.ci = ci).await?;
        self.events.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Changes a pull request's rows, and drops those that their workflows would no longer list. If it
    /// now waits on its author, it gets a row there.
    async fn revise_rows(
        &self,
        target: &Target,
        revise: impl Fn(&mut PullSummary) + Send + 'static,
    ) -> Result<()> {
        let settings = self.config.current();
        let key = target.key();
        let target = target.clone();
        let revise_list = move |rows: &mut Vec<ListRow>| {
            for row in rows.iter_mut().filter(|row| row.target == key) {
                revise(&mut row.summary);
            }
            let workflows = &settings.config.workflows;
            add_to_waiting_on_author(rows, workflows, &target);
            rows.retain(|row| row.target != key || is_still_listed(row, workflows));
        };
        self.store.revise_list(revise_list).await
    }

    /// The pull request after `target` in the list, or before it, with its title. If I have just
    /// reviewed `target`, it is the one that followed it, or else the first. Snoozed ones are passed over.
    pub async fn adjacent(
        &self,
        target: &Target,
        is_previous: bool,
    ) -> Result<Option<(Target, String)>> {
        let items = self.rendered().await?.items;
        let mut seen = HashSet::new();
        let awake = items.iter().filter(|item| !item.snoozed || item.target == *target);
        let queue: Vec<&ListItem> = awake.filter(|item| seen.insert(&item.target)).collect();
        let reviewed =
            self.just_reviewed.lock().take_if(|last| !is_previous && last.target == *target);
        let in_its_place = || {
            let followed_it = |item: &&&ListItem| {
                !item.waits_on_author
                    && reviewed.as_ref().is_some_and(|row| row.followers.contains(&item.target))
            };
            let stacked_on_it = queue.iter().find(|item| item.parent.as_ref() == Some(target));
            stacked_on_it.or_else(|| queue.iter().find(followed_it)).or(queue.first())
        };
        let found = match queue.iter().position(|item| item.target == *target) {
            None => in_its_place(),
            Some(at) if is_previous => at.checked_sub(1).and_then(|before| queue.get(before)),
            // My review has moved it down the list, past those that still wait for me.
            Some(at) if at > 0 && queue[at].waits_on_author && reviewed.is_some() => in_its_place(),
            Some(at) => queue.get(at + 1),
        };
        Ok(found.map(|item| (item.target.clone(), item.title.clone())))
    }

    /// Each listed pull request once.
    pub async fn targets(&self) -> Result<Vec<Target>> {
        let items = self.rendered().await?.items;
        let mut targets: Vec<Target> = items.iter().map(|item| item.target.clone()).collect();
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.clone()));
        Ok(targets)
    }
}

impl RenderedList {
    /// `titles` are those of the sections in their order, and may repeat.
    fn new(mut titles: Vec<String>, mut items: Vec<ListItem>) -> Self {
        let mut seen = HashSet::new();
        titles.retain(|title| seen.insert(title.clone()));
        items.sort_by_key(|item| titles.iter().position(|title| *title == item.section));
        let section = |title: String| {
            let own = || items.iter().filter(|item| item.section == title);
            SectionView { count: own().count(), folded: own().any(|item| item.snoozed), title }
        };
        let sections: Vec<SectionView> = titles.into_iter().map(section).collect();
        Self {
            content: org::list(&sections, &items, Timestamp::now()).into(),
            count: items.iter().map(|item| &item.target).collect::<HashSet<_>>().len(),
            urls: items.iter().map(|item| item.url.clone()).collect(),
            items: items.into(),
            sections,
        }
    }
}

impl ListedResults {
    /// The parent that the last fetch found, unless the base has changed since.
    fn parent_number(&self, row: &ListRow) -> Option<u32> {
        let stored = self.versions.get(&row.target)?;
        stored.parent_number.filter(|_| stored.base_ref == row.summary.metadata.base_ref)
    }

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

/// Copies a row of `target` to each workflow that lists what waits on its author, and lacks one.
/// The caller drops the copies that such a workflow does not admit.
fn add_to_waiting_on_author(rows: &mut Vec<ListRow>, workflows: &[Workflow], target: &Target) {
    let key = target.key();
    let Some(original) = rows.iter().find(|row| row.target == key).cloned() else { return };
    for workflow in workflows {
        if workflow.source != WorkflowSource::WaitingOnAuthor || !workflow.covers(target) {
            continue;
        }
        let id = workflow.id();
        if !rows.iter().any(|row| row.target == key && row.workflow == id) {
            let section = workflow.section.clone();
            rows.push(ListRow { workflow: id, section, ..original.clone() });
        }
    }
}

/// Whether the workflow that found `row` would list it as it is now.
fn is_still_listed(row: &ListRow, workflows: &[Workflow]) -> bool {
    let is_open = row.summary.metadata.state == State::Open;
    workflows.iter().filter(|workflow| workflow.id() == row.workflow).all(|workflow| {
        let has_closed = workflow.state == Some(State::Open) && !is_open;
        !has_closed && workflow.admits(&row.summary, Timestamp::now())
    })
}
