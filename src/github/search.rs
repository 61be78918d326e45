//! Searching for the pull requests of the list.

use std::collections::HashSet;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::graphql::{FieldError, PagedQuery};
use super::wire::{self, WireConnection, WirePull};
use super::{Github, SearchTerms};
use crate::error::{Error, ErrorKind, Result};
use crate::http;
use crate::pull::{PullSummary, RepoRef, ReviewState};
use crate::text::WordList;

const LIST: &str = include_str!("queries/list.graphql");

const ADVANCED: &str = "ISSUE_ADVANCED";

/// The rows in one page. With checks and sizes in them, about 50 rows take longer than GitHub
/// allows a query.
const PAGE_SIZE: u32 = 25;

/// The fields without which a row is lost, or a filter may drop it wrongly.
const DECIDING_FIELDS: WordList = WordList(
    "number url state isDraft updatedAt author viewerDidAuthor labels \
    reviewRequests headRefOid myReview lastReviews lastComments",
);

/// The pull requests that a search found, and what it may have missed.
#[derive(Debug, Clone, Default)]
pub struct SearchMatches {
    /// The token's user.
    pub viewer: String,
    pub pulls: Vec<PullSummary>,
    /// Why a pull request that is not here may still match.
    pub gap: Option<Error>,
    /// Whether some of `pulls` lack a field that a filter may use.
    pub lacks_fields: bool,
}

impl Github {
    /// Searches for pull requests, and returns the first `limit` matches.
    pub async fn search(&self, terms: &SearchTerms, limit: usize) -> Result<SearchMatches> {
        if !self.lacks_advanced_search.load(Ordering::Relaxed) {
            match self.search_with(LIST, &terms.advanced(), limit).await {
                Err(error) if error.cause.contains(ADVANCED) => {
                    self.lacks_advanced_search.store(true, Ordering::Relaxed);
                }
                // If GitHub limits operators, fall back to the plain search, which needs none to
                // name many repositories.
                Err(error) if error.cause.contains("operators") && !terms.has_operators() => {}
                outcome => return outcome,
            }
        }
        if terms.has_operators() {
            let cause = "This server's search has no AND, OR or brackets";
            return Err(Error::new(
                ErrorKind::Config,
                cause,
                "make a workflow for each part of the Query",
            ));
        }
        self.search_with(&LIST.replace(ADVANCED, "ISSUE"), &terms.plain(), limit).await
    }

    async fn search_with(
        &self,
        document: &str,
        terms: &str,
        limit: usize,
    ) -> Result<SearchMatches> {
        let mut query = self.query(document, "the list of pull requests".into(), PAGE_SIZE)?;
        let mut found = SearchMatches::default();
        let mut seen = HashSet::new();
        let mut after: Option<String> = None;
        for _ in 0..limit {
            let variables = json!({"query": terms, "after": after});
            let search: WireConnection<WirePull> =
                match self.ask(&mut query, &variables, "/search").await {
                    Ok(page) => page,
                    // The pages that have arrived are worth keeping.
                    Err(error) if after.is_some() => {
                        return Ok(SearchMatches { gap: Some(error), ..found });
                    }
                    Err(error) => return Err(error),
                };
            let total = search.total_count.unwrap_or(0);
            after = search.cursor();
            found.viewer = query.viewer.clone();
            let field_error = query.errors.iter().find(|error| may_hide_a_row(error));
            found.lacks_fields = field_error.is_some();
            let field_gap = field_error.map(|error| self.explain(&query, Some(error)));
            found.gap = found.gap.or_else(|| needs_sign_on(&query)).or(field_gap);
            let pulls =
                search.into_nodes().map(|pull| summary(&pull, query.error_under("head").is_some()));
            // Rows move between pages while we read.
            found.pulls.extend(
                pulls.filter(|pull| {
                    pull.metadata.number > 0 && seen.insert(pull.metadata.url.clone())
                }),
            );
            if after.is_none() && total > SEARCH_LIMIT {
                let cause = format!(
                    "GitHub gives only {SEARCH_LIMIT} of the {total} pull requests that match"
                );
                found.gap = Some(Error::new(
                    ErrorKind::Github,
                    cause,
                    "narrow the workflow with Repos or a Query",
                ));
            }
            if after.is_none() || found.pulls.len() >= limit {
                break;
            }
        }
        Ok(found)
    }

    /// Returns an error for each repository that a search cannot find. The search itself does not
    /// report them.
    pub async fn unsearchable(&self, repos: &[RepoRef]) -> Result<Vec<(RepoRef, Error)>> {
        let field = |(index, repo): (usize, &RepoRef)| {
            format!(
                "r{index}: repository(owner: \"{}\", name: \"{}\") {{ nameWithOwner }}",
                repo.owner, repo.name
            )
        };
        let fields: Vec<String> = repos.iter().enumerate().map(field).collect();
        let mut query = self.query(
            &format!("query Repositories {{ {} }}", fields.join(" ")),
            "the repositories".into(),
            1,
        )?;
        let names: Value = self.ask(&mut query, &json!({}), "").await?;
        let mut errors = Vec::new();
        for (index, repo) in repos.iter().enumerate() {
            let alias = format!("r{index}");
            let subject = format!("repository {repo}");
            let error = match (names[&alias]["nameWithOwner"].as_str(), query.error_under(&alias)) {
                (Some(name), _) if name.eq_ignore_ascii_case(&repo.to_string()) => continue,
                (Some(name), _) => Error::new(
                    ErrorKind::Config,
                    format!("{repo} is now {name}"),
                    "use the new name in Repos",
                ),
                (None, Some(why)) if why.kind != "NOT_FOUND" => {
                    self.transport.forbidden(&query.headers, &subject, &why.message)
                }
                (None, _) => self.transport.not_found(&subject),
            };
            errors.push((repo.clone(), error));
        }
        Ok(errors)
    }

    /// The token's user, and where the token came from.
    pub async fn viewer(&self) -> Result<(String, &'static str)> {
        let mut query =
            self.query("query Viewer { viewer { login } }", "your account".into(), 1)?;
        let login: String = self.ask(&mut query, &json!({}), "/viewer/login").await?;
        let token = self.transport.token().await?;
        Ok((login, token.source))
    }
}

/// The most results that GitHub gives for one search, however many matches it counts.
pub const SEARCH_LIMIT: usize = 1000;

fn needs_sign_on(query: &PagedQuery) -> Option<Error> {
    let cause = "GitHub hides the pull requests of an organization that needs single sign-on";
    let header = http::header(&query.headers, "x-github-sso")?;
    if !header.starts_with("partial-results") {
        return None;
    }
    Some(Error::new(ErrorKind::Auth, cause, "authorize the token for it in your GitHub settings"))
}

fn may_hide_a_row(error: &FieldError) -> bool {
    match error.fields()[..] {
        ["search", "nodes"] | ["search", "nodes", "repository", ..] => true,
        ["search", "nodes", field] => DECIDING_FIELDS.has(field),
        _ => false,
    }
}

fn summary(pull: &WirePull, checks_failed: bool) -> PullSummary {
    let posts = wire::nodes(&pull.last_reviews)
        .chain(wire::nodes(&pull.last_comments))
        .chain(&pull.my_review);
    PullSummary {
        metadata: pull.metadata(checks_failed),
        approvals: wire::nodes(&pull.verdicts)
            .filter(|review| review.state == Some(ReviewState::Approved))
            .count(),
        comment_count: pull.total_comments_count.unwrap_or(0),
        asked: None,
        me: String::new(),
        asks_a_team: pull.asks_a_team(),
        head_committed_at: pull.head_commit().and_then(|head| head.committed_date),
        head_committer: pull
            .head_commit()
            .and_then(|head| head.committer["user"]["login"].as_str().map(Into::into)),
        remarks: posts.filter_map(wire::WireComment::remark).collect(),
        remarks_known_since: remarks_known_since(pull),
    }
}

/// The time from which the row has every review and comment. `None` if it has them all.
fn remarks_known_since(pull: &WirePull) -> Option<Timestamp> {
    // Only my latest review comes with its body. If it is pending or a deep review, my earlier ones
    // may be deep reviews that cannot be recognized.
    if pull.my_review.as_ref().is_some_and(|review| review.is_pending() || review.is_deep_review())
    {
        return Some(Timestamp::MAX);
    }
    let oldest_if_cut = |last: &Option<WireConnection<wire::WireComment>>| {
        if last.as_ref()?.total_count? <= wire::nodes(last).count() {
            return None;
        }
        wire::nodes(last).filter_map(wire::WireComment::remark).map(|remark| remark.at).min()
    };
    oldest_if_cut(&pull.last_reviews).max(oldest_if_cut(&pull.last_comments))
}
