//! One pull request in the review list.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::features::review_ease::EaseRating;
use crate::pull::{Ci, ReviewRequestKind, State, Target};
use crate::store::ListRow;
use crate::text::Keyword;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListItem {
    pub target: Target,
    pub section: String,
    pub status: OrgKeyword,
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
    pub draft_count: usize,
    merge_conflicts: bool,
    asked: Option<ReviewRequestKind>,
    review_ease: EaseRating,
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

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReportBrief {
    pub feature: &'static str,
    pub name: &'static str,
    pub brief: String,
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
            status: if metadata.state == State::Open { OrgKeyword::Todo } else { OrgKeyword::Done },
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
            review_ease,
            reports,
            created_at: metadata.created_at,
            updated_at: metadata.updated_at,
        }
    }

    /// All but the repository's.
    pub fn tags(&self) -> Vec<&'static str> {
        let tags = [
            (self.draft, "draft"),
            (self.merge_conflicts, "conflict"),
            (self.review_ease != EaseRating::Unrated, self.review_ease.word()),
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
