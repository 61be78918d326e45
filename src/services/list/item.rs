//! One pull request in the review list.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::features::review_ease::EaseRating;
use crate::pull::{Ci, LocalFacts, NewsKind, ReviewDecision, ReviewRequestKind, State, Target};
use crate::store::ListRow;
use crate::text::{self, Keyword};

const LABELS_SHOWN: usize = 3;

/// One pull request in one section of the list. A pull request that is in several sections has an
/// item in each.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ListItem {
    pub target: Target,
    /// The title of the section.
    pub section: String,
    pub status: OrgKeyword,
    pub title: String,
    owner: String,
    /// The repository's name, without its owner. For local work, the name of its folder.
    pub repo: String,
    /// The pull request's number, or 0 for local work.
    pub number: u32,
    /// The author's login, or `ghost` for a deleted account.
    author: String,
    /// The pull request's web page.
    pub(super) url: String,
    /// Whether the pull request is a draft in GitHub's sense: not ready for review.
    draft: bool,
    /// The number of added lines.
    additions: usize,
    /// The number of deleted lines.
    deletions: usize,
    /// The combined state of the head's checks.
    ci: Ci,
    /// The number of reviewers whose latest verdict is an approval.
    approvals: usize,
    /// The number of comments, as GitHub counts them.
    comment_count: usize,
    /// The number of the user's unsent drafts.
    pub draft_count: usize,
    /// Whether GitHub says that the head conflicts with the base.
    merge_conflicts: bool,
    /// Whether the user's review is requested by name or through a team. Null if it is not
    /// requested.
    asked: Option<ReviewRequestKind>,
    /// What people other than the user have done since the user last opened it.
    pub news: Vec<NewsKind>,
    /// What the base branch's rules make of the reviews. Null if they demand none.
    decision: Option<ReviewDecision>,
    labels: Vec<String>,
    /// The pull request that it is stacked on, or null.
    pub parent: Option<Target>,
    /// Whether it is put aside until there is news.
    pub snoozed: bool,
    #[serde(skip)]
    pub waits_on_author: bool,
    /// What stands for local work in place of a number: its branch, and the round that is due.
    #[serde(skip)]
    pub local: Option<LocalFacts>,
    /// The rating by `review-ease`, or empty if there is none.
    review_ease: EaseRating,
    /// The briefs of the enabled features that have a stored report.
    reports: Vec<ReportBrief>,
    #[schemars(with = "crate::text::TimeText")]
    created_at: Timestamp,
    #[schemars(with = "crate::text::TimeText")]
    updated_at: Timestamp,
}

/// The keyword of a pull request's headline: `DONE` once it has closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum OrgKeyword {
    Todo,
    Done,
}

/// The result of one feature's report, in a few words.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReportBrief {
    /// The feature's id.
    pub feature: &'static str,
    /// The feature's name, ready to show.
    pub name: &'static str,
    /// The result, such as `✓` or `2 open`.
    pub brief: String,
    /// Whether the pull request has changed since the report read it.
    pub stale: bool,
}

impl ListItem {
    pub fn new(
        review_ease: EaseRating,
        reports: Vec<ReportBrief>,
        target: Target,
        row: &ListRow,
    ) -> Self {
        let metadata = row.summary.metadata.clone();
        Self {
            target,
            section: row.section.clone(),
            status: if matches!(metadata.state, State::Open | State::Local) {
                OrgKeyword::Todo
            } else {
                OrgKeyword::Done
            },
            author: metadata.author.to_string(),
            title: metadata.title,
            owner: metadata.owner,
            repo: metadata.repo,
            number: metadata.number,
            url: metadata.url,
            draft: metadata.draft,
            additions: metadata.additions,
            deletions: metadata.deletions,
            ci: metadata.ci,
            approvals: row.summary.approvals,
            comment_count: row.summary.comment_count,
            draft_count: 0,
            merge_conflicts: metadata.merge_conflicts,
            asked: row.summary.asked,
            news: Vec::new(),
            decision: metadata.decision,
            labels: metadata.labels,
            parent: None,
            snoozed: false,
            waits_on_author: row.summary.waits_on_author(),
            local: metadata.local,
            review_ease,
            reports,
            created_at: metadata.created_at,
            updated_at: metadata.updated_at,
        }
    }

    /// The org tags of the headline, except the one that names the repository.
    pub fn tags(&self) -> Vec<&'static str> {
        let tags = [
            (self.draft, "draft"),
            (self.merge_conflicts, "conflict"),
            (self.review_ease != EaseRating::Unrated, self.review_ease.word()),
        ];
        tags.into_iter().filter_map(|(holds, tag)| holds.then_some(tag)).collect()
    }

    /// What every row has, to be shown in columns: the author, the size, the checks and the age.
    pub fn columns(&self, now: Timestamp) -> Vec<String> {
        vec![
            self.author.clone(),
            format!("+{} −{}", self.additions, self.deletions),
            self.ci.mark().unwrap_or_default().into(),
            text::age(self.created_at, now),
        ]
    }

    /// Why the row is there, and then how its review stands.
    pub fn remarks(&self) -> Vec<String> {
        let counted = |count, noun| (count > 0).then(|| text::count(count, noun));
        let asked = self.asked.map(|asked| match asked {
            ReviewRequestKind::Me => "asked you".into(),
            ReviewRequestKind::Team => "asked your team".into(),
        });
        let decision = match self.decision {
            Some(ReviewDecision::Approved) => Some("approved".into()),
            Some(ReviewDecision::ChangesRequested) => Some("changes requested".into()),
            Some(ReviewDecision::ReviewRequired) | None => counted(self.approvals, "approval"),
        };
        let parent = match &self.parent {
            Some(Target::Pull(parent)) => Some(format!("on #{}", parent.number)),
            _ => None,
        };
        let labels = self.labels.iter().take(LABELS_SHOWN).map(|label| text::excerpt(label, 30));
        let labels: Vec<String> =
            labels.chain(text::and_more(self.labels.len(), LABELS_SHOWN)).collect();
        let labels = (!labels.is_empty()).then(|| format!("({})", labels.join(", ")));
        let state = [
            asked,
            self.local.as_ref().map(|local| format!("round {}", local.rounds + 1)),
            counted(self.draft_count, "unsent draft"),
            decision,
            parent,
            counted(self.comment_count, "comment"),
            labels,
        ];
        self.news.iter().map(NewsKind::to_string).chain(state.into_iter().flatten()).collect()
    }

    /// The name and the brief of each stored report. A stale report has `stale` in place of its
    /// brief.
    pub fn report_briefs(&self) -> Vec<String> {
        let describe = |report: &ReportBrief| {
            format!("{}: {}", report.name, if report.stale { "stale" } else { &report.brief })
        };
        self.reports.iter().map(describe).collect()
    }
}
