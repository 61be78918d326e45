//! The review list, from the store alone.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;

use super::{App, Event, org};
use crate::config::FeatureSettings;
use crate::error::Result;
use crate::features::{Feature, review_ease};
use crate::locked;
use crate::pull::{Ci, Metadata, OutgoingWrite, PullSummary, ReviewRequestKind, State, Target};
use crate::runs::{covering, key_of};
use crate::store::{ListRow, ListedVersion, ResultSummary};

#[derive(Debug, Serialize)]
pub struct ReviewList {
    #[serde(flatten)]
    pub rows: RenderedList,
    pub synced_at: Option<Timestamp>,
    syncing: bool,
    pub errors: Vec<String>,
    /// That the database was damaged, or that the rate limit is low.
    pub warning: Option<String>,
    outbox_count: usize,
}

/// The part of the list that takes long to make, and is cheap to copy.
#[derive(Debug, Clone, Serialize)]
pub struct RenderedList {
    pub content: Arc<str>,
    pub items: Arc<[ListItem]>,
    /// Distinct pull requests.
    pub count: usize,
    #[serde(skip)]
    pub sections: Vec<String>,
}

/// The last rows, with a stamp of all that they were made from.
#[derive(Default)]
pub(super) struct RenderedListCache(Mutex<Option<(String, RenderedList)>>);

#[derive(Debug, Serialize)]
pub struct ListItem {
    pub target: Target,
    pub section: String,
    pub status: &'static str,
    pub title: String,
    owner: String,
    pub repo: String,
    number: u32,
    author: String,
    url: String,
    draft: bool,
    additions: usize,
    deletions: usize,
    ci: Ci,
    approvals: usize,
    comment_count: usize,
    draft_count: usize,
    merge_conflicts: bool,
    asked: Option<ReviewRequestKind>,
    review_ease: &'static str,
    reports: Vec<ReportBrief>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Debug, Serialize)]
struct ReportBrief {
    feature: &'static str,
    name: &'static str,
    brief: String,
    stale: bool,
}

/// What the store holds of the listed pull requests, by target key.
struct ListedResults {
    versions: HashMap<String, ListedVersion>,
    briefs: HashMap<(String, String), Vec<ResultSummary>>,
}

impl App {
    pub async fn list(&self) -> Result<ReviewList> {
        // Before the rows, so that "not syncing" is never said of rows from before the sync.
        let syncing = self.is_syncing();
        let (settings, state) = (self.settings(), self.sync_state().await?);
        Ok(ReviewList {
            rows: self.rows_as_last_made().await?,
            synced_at: state.synced_at,
            syncing,
            warning: self.recovery.clone().or(self.rate_limits().warning),
            outbox_count: self.outbox().await?.len(),
            errors: settings.stalled.as_ref().map_or(state.errors, |error| vec![error.to_string()]),
        })
    }

    /// Ages are shown in minutes, so rows hold for at most one.
    async fn rows_as_last_made(&self) -> Result<RenderedList> {
        let more =
            serde_json::json!([self.settings().config.raw, Timestamp::now().as_second() / 60]);
        let stamp = self.store.list_stamp().await? + &more.to_string();
        if let Some((_, rows)) =
            locked(&self.last_rows.0).as_ref().filter(|(then, _)| *then == stamp)
        {
            return Ok(rows.clone());
        }
        let rows = self.rows().await?;
        *locked(&self.last_rows.0) = Some((stamp, rows.clone()));
        Ok(rows)
    }

    async fn rows(&self) -> Result<RenderedList> {
        let (settings, rows) = (self.settings(), self.store.list().await?);
        let stored = ListedResults {
            versions: self.store.listed_versions().await?,
            briefs: self.store.listed_briefs().await?,
        };
        let reports: Vec<_> =
            self.enabled().into_iter().filter(|(feature, _)| !feature.applied()).collect();
        let (mut items, mut seen, drafts) =
            (Vec::new(), HashSet::new(), self.store.draft_counts().await?);
        for row in rows.iter().filter(|row| seen.insert((&row.section, &row.target))) {
            let Some(target) = self.target_of_key(&row.target) else { continue };
            let (ratings, head) =
                (stored.briefs(row, review_ease::ID), &row.summary.metadata.head_sha);
            let briefs = reports
                .iter()
                .filter_map(|(feature, settings)| {
                    stored.report(row, &target, feature.as_ref(), settings)
                })
                .collect();
            let item =
                ListItem::new(self.rating(&target, head, ratings).await, briefs, target, row);
            items.push(ListItem {
                draft_count: drafts.get(&row.target).copied().unwrap_or(0),
                ..item
            });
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

    /// Takes my review into the stored rows, so that a pull request leaves the list at once.
    pub(super) async fn note_my_review_in_the_list(
        &self,
        target: &Target,
        sent: &OutgoingWrite,
    ) -> Result<()> {
        self.revise_rows(target, |summary| summary.apply_sent_review(sent, true)).await
    }

    /// Whose review is asked for: mine, by the pull request, or my team's, by the list.
    pub(super) async fn request_of_me(
        &self,
        target: &Target,
        about: &Metadata,
    ) -> Result<Option<ReviewRequestKind>> {
        if about.requested_reviewers.iter().any(|name| name.eq_ignore_ascii_case(&about.viewer)) {
            return Ok(Some(ReviewRequestKind::Me));
        }
        let rows = self.store.list().await?;
        Ok(rows.iter().filter(|row| row.target == target.key()).find_map(|row| row.summary.asked))
    }

    pub(super) async fn close_in_the_list(&self, target: &Target, state: State) -> Result<()> {
        self.revise_rows(target, |summary| summary.metadata.state = state).await?;
        self.announce(Event::ReviewsUpdated {}).await;
        Ok(())
    }

    /// Changes a pull request's rows, and drops those that their workflows would no longer list.
    async fn revise_rows(&self, target: &Target, revise: impl Fn(&mut PullSummary)) -> Result<()> {
        let (settings, mut rows) = (self.settings(), self.store.list().await?);
        rows.retain_mut(|ListRow { target: key, workflow: id, summary, .. }| {
            let workflow = settings
                .config
                .workflows
                .iter()
                .find(|workflow| *key == target.key() && workflow.id() == *id);
            workflow.is_none_or(|workflow| {
                revise(summary);
                (workflow.state != Some(State::Open) || summary.metadata.state == State::Open)
                    && workflow.admits(summary, Timestamp::now())
            })
        });
        self.store.save_list(rows).await.map(drop)
    }
}

impl ListedResults {
    fn briefs(&self, row: &ListRow, feature: &str) -> &[ResultSummary] {
        self.briefs.get(&(row.target.clone(), feature.to_owned())).map_or(&[], Vec::as_slice)
    }

    fn report(
        &self,
        row: &ListRow,
        target: &Target,
        feature: &dyn Feature,
        settings: &FeatureSettings,
    ) -> Option<ReportBrief> {
        let ListedVersion { version, updated_at, title, base_ref, .. } =
            self.versions.get(&row.target)?;
        let key = key_of(feature, settings, target, version);
        let brief = covering(self.briefs(row, feature.id()), Some(&key), |brief| brief)
            .filter(|brief| !brief.text.is_empty())?;
        // The list can know of a push or a comment that has not been fetched yet.
        let about = &row.summary.metadata;
        let has_other_code = about.head_sha != key.head_sha || about.base_ref != *base_ref;
        let has_other_terms = !key.terms.is_empty() && about.title != *title;
        let is_behind = *updated_at < about.updated_at
            && (has_other_code || has_other_terms || !feature.code_only());
        Some(ReportBrief {
            feature: feature.id(),
            name: feature.name(),
            brief: brief.text.clone(),
            stale: brief.covers != key || is_behind,
        })
    }
}

impl ListItem {
    fn new(
        review_ease: &'static str,
        reports: Vec<ReportBrief>,
        target: Target,
        row: &ListRow,
    ) -> Self {
        let about = row.summary.metadata.clone();
        Self {
            target,
            section: row.section.clone(),
            status: if about.state == State::Open { "TODO" } else { "DONE" },
            author: about.author.to_string(),
            title: about.title,
            owner: about.owner,
            repo: about.repo,
            number: about.number,
            url: about.url,
            draft: about.draft,
            additions: about.additions,
            deletions: about.deletions,
            ci: about.ci,
            approvals: row.summary.approvals,
            comment_count: row.summary.comment_count,
            draft_count: 0,
            merge_conflicts: about.merge_conflicts,
            asked: row.summary.asked,
            review_ease,
            reports,
            created_at: about.created_at,
            updated_at: about.updated_at,
        }
    }

    /// All but the repository's.
    pub fn tags(&self) -> Vec<&'static str> {
        let tags = [
            (self.draft, "draft"),
            (self.merge_conflicts, "conflict"),
            (!self.review_ease.is_empty(), self.review_ease),
        ];
        tags.into_iter().filter_map(|(holds, tag)| holds.then_some(tag)).collect()
    }

    /// Who wrote it, how large it is and how it stands.
    pub fn details(&self, now: Timestamp) -> Vec<String> {
        let counted = |count, noun| (count > 0).then(|| crate::text::count(count, noun));
        let details = [
            Some(self.author.clone()),
            Some(format!("+{} −{}", self.additions, self.deletions)),
            self.ci.mark().map(Into::into),
            counted(self.approvals, "approval"),
            counted(self.comment_count, "comment"),
            counted(self.draft_count, "unsent draft"),
            Some(crate::text::age(self.created_at, now)),
            self.asked.map(|asked| {
                if asked == ReviewRequestKind::Me { "asked you" } else { "asked your team" }.into()
            }),
        ];
        details.into_iter().flatten().collect()
    }

    /// What each stored report says. A stale one says only that.
    pub fn report_briefs(&self) -> Vec<String> {
        let describe = |report: &ReportBrief| {
            format!("{}: {}", report.name, if report.stale { "stale" } else { &report.brief })
        };
        self.reports.iter().map(describe).collect()
    }
}
