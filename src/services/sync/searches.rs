//! From workflows to searches, and from what those found to rows of the list.
//!
//! Workflows share their searches and filter here, so more of them cost few more requests.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use futures_util::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::config::{Config, SortOrder, Workflow, WorkflowSource};
use crate::error::{Error, Result};
use crate::github::{SEARCH_LIMIT, SearchMatches, SearchTerms};
use crate::pull::{
    GithubHost, OutgoingWrite, PullPart, PullRef, PullSummary, RecentPost, RepoRef,
    ReviewRequestKind, State, Target,
};
use crate::services::remotes::Remotes;
use crate::store::{ListRow, PullVisits, Store};

const REPOS_PER_SEARCH: usize = 20;

/// The most results of a search that is not limited to open pull requests. Closed ones only grow in
/// number, so only the latest are listed.
const CLOSED_LIMIT: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct SearchRequest {
    host: GithubHost,
    terms: SearchTerms,
    limit: usize,
}

/// What the searches of one sync have found.
pub struct SearchResults {
    username: Option<String>,
    found: HashMap<SearchRequest, Result<SearchMatches>>,
    unsearchable: HashMap<RepoRef, Error>,
    /// The reviews that we have sent, which a search may not know of yet.
    sent_reviews: Vec<OutgoingWrite>,
    /// Whether GitHub has ended a request for my review because a deep review was published.
    has_ended_request: bool,
    began: Timestamp,
}

/// The remarks that the last sync fetched separately.
#[derive(Default)]
pub struct FetchedRemarks(Mutex<HashMap<RemarksKey, Vec<RecentPost>>>);

/// A pull request's URL and its time of update.
type RemarksKey = (String, Timestamp);

impl SearchResults {
    pub async fn run(
        store: &Store,
        remotes: &Remotes,
        remarks: &FetchedRemarks,
        config: &Config,
    ) -> Result<Self> {
        let has_ended_request = store
            .sent_reviews()
            .await?
            .iter()
            .any(|sent| sent.basis.as_ref().is_some_and(|basis| basis.asked.is_some()));
        let mut searches = Self {
            username: config.username.clone(),
            found: HashMap::new(),
            unsearchable: HashMap::new(),
            sent_reviews: Vec::new(),
            has_ended_request,
            began: Timestamp::now(),
        };
        let wanted: HashSet<SearchRequest> = config
            .workflows
            .iter()
            .flat_map(|flow| {
                searches
                    .searches_for(flow)
                    .into_iter()
                    .chain([searches.review_requests_search(&flow.host)])
            })
            .collect();
        let run = async |search: SearchRequest| {
            let found =
                async { remotes.for_host(&search.host)?.search(&search.terms, search.limit).await }
                    .await;
            (search, found)
        };
        searches.found = join_all(wanted.into_iter().map(run)).await.into_iter().collect();
        searches.complete_remarks(remotes, remarks, config, &store.listed_visits().await?).await;
        for host in &config.hosts {
            let without_results = searches.repos_without_results(config, host);
            if !without_results.is_empty()
                && let Ok(remote) = remotes.for_host(host)
            {
                searches
                    .unsearchable
                    .extend(remote.unsearchable(&without_results).await.unwrap_or_default());
            }
        }
        // These are read last, so that a review that was sent during the searches is among them.
        searches.sent_reviews = store.sent_reviews().await?;
        Ok(searches)
    }

    /// Fetches all remarks of the pull requests for which they could change whose turn it is or be
    /// news, once for each update. A search gives only the last few, which may all be by bots.
    async fn complete_remarks(
        &mut self,
        remotes: &Remotes,
        last_fetched: &FetchedRemarks,
        config: &Config,
        visits: &HashMap<String, PullVisits>,
    ) {
        let lacking = self.pulls_lacking_remarks(config, visits);
        let known = std::mem::take(&mut *last_fetched.0.lock());
        let fetch = async |(key, pull): (_, PullRef)| {
            let remarks = match known.get(&key) {
                Some(remarks) => Ok(remarks.clone()),
                None => all_remarks(remotes, &pull).await,
            };
            (key, remarks)
        };
        let fetched: HashMap<_, _> =
            join_all(lacking.into_iter().map(fetch)).await.into_iter().collect();
        for found in self.found.values_mut().flatten() {
            for pull in &mut found.pulls {
                match fetched.get(&remarks_key(pull)) {
                    Some(Ok(remarks)) => {
                        pull.remarks = remarks.clone();
                        pull.remarks_known_since = None;
                    }
                    Some(Err(error)) => {
                        found.gap.get_or_insert_with(|| error.clone());
                        found.lacks_fields = true;
                    }
                    None => {}
                }
            }
        }
        let succeeded = fetched.into_iter().filter_map(|(key, remarks)| Some((key, remarks.ok()?)));
        *last_fetched.0.lock() = succeeded.collect();
    }

    /// The pull requests whose other remarks could change whose turn it is, or be news.
    fn pulls_lacking_remarks(
        &self,
        config: &Config,
        visits: &HashMap<String, PullVisits>,
    ) -> HashMap<RemarksKey, PullRef> {
        let by_turn = config.workflows.iter().filter(|workflow| workflow.goes_by_turn());
        let searches: HashSet<SearchRequest> =
            by_turn.flat_map(|workflow| self.searches_for(workflow)).collect();
        let mut lacking = HashMap::new();
        for (search, found) in &self.found {
            let Ok(found) = found else { continue };
            let me = self.username.as_ref().unwrap_or(&found.viewer);
            for pull in found.pulls.iter().filter(|pull| pull.remarks_known_since.is_some()) {
                let Some(name) = pull.pull_ref(&search.host) else { continue };
                let seen = visits
                    .get(&name.url())
                    .and_then(|visits| visits.snoozed.as_ref().or(visits.seen.as_ref()));
                if searches.contains(search) && pull.lacks_deciding_remarks(me)
                    || seen.is_some_and(|seen| pull.may_hide_a_reply(seen))
                {
                    lacking.insert(remarks_key(pull), name);
                }
            }
        }
        lacking
    }

    /// The workflow's rows and what went wrong. An old row that may still belong there is kept.
    pub fn rows(&self, workflow: &Workflow, old_rows: &[ListRow]) -> (Vec<ListRow>, Vec<Error>) {
        let id = workflow.id();
        let now = Timestamp::now();
        let mut rows = Vec::new();
        let mut errors = Vec::new();
        let mut seen = HashSet::new();
        for outcome in
            self.searches_for(workflow).iter().filter_map(|search| self.found.get(search))
        {
            let found = match outcome {
                Ok(found) => found,
                Err(error) => {
                    errors.push(error.clone());
                    continue;
                }
            };
            errors.extend(found.gap.clone());
            let me = self.username.as_ref().unwrap_or(&found.viewer);
            for summary in &found.pulls {
                let Some(pull) = summary.pull_ref(&workflow.host) else { continue };
                let target = Target::Pull(pull);
                let is_in_scope = workflow.covers(&target);
                let target = target.key();
                let writes = self.sent_reviews.iter().filter(|item| item.target == target);
                let summary = self.completed_summary(&workflow.host, summary, me, writes);
                let belongs = is_in_scope && workflow.admits(&summary, now);
                // A field that GitHub left out may be the one that would have admitted it.
                if !belongs && found.lacks_fields {
                    continue;
                }
                let is_new = seen.insert(target.clone());
                if is_new && belongs {
                    rows.push(ListRow {
                        workflow: id.clone(),
                        section: workflow.section.clone(),
                        target,
                        summary,
                    });
                }
            }
        }
        let may_still_belong = |row: &&ListRow| {
            let is_unsearchable = row
                .summary
                .pull_ref(&workflow.host)
                .is_some_and(|pull| self.unsearchable.contains_key(&pull.repo));
            row.workflow == id
                && !seen.contains(&row.target)
                && (is_unsearchable || !errors.is_empty())
        };
        rows.extend(old_rows.iter().filter(may_still_belong).cloned());
        errors
            .extend(workflow.repos.iter().filter_map(|repo| self.unsearchable.get(repo)).cloned());
        sort(&mut rows, workflow.sorting);
        (rows, errors)
    }

    /// The `rows` that were kept although every search answered without them.
    pub fn unconfirmed<'a>(&self, rows: &'a [ListRow]) -> Vec<&'a ListRow> {
        if self.found.values().any(Result::is_err) {
            return Vec::new();
        }
        let found = self.found.values().flatten().flat_map(|found| &found.pulls);
        let urls: HashSet<&String> = found.map(|pull| &pull.metadata.url).collect();
        rows.iter().filter(|row| !urls.contains(&row.summary.metadata.url)).collect()
    }

    /// The summary that a search found, completed with who is asked to review and with the reviews
    /// of mine that the search may not know of yet.
    fn completed_summary<'a>(
        &self,
        host: &GithubHost,
        found: &PullSummary,
        me: &str,
        writes: impl Iterator<Item = &'a OutgoingWrite>,
    ) -> PullSummary {
        let mut summary = PullSummary {
            asked: self.request_kind(host, found, me),
            me: me.into(),
            ..found.clone()
        };
        for sent in writes {
            let sent_at = sent.sent_review().and_then(|review| review.sent_at);
            summary.apply_sent_review(sent, sent_at >= Some(self.began));
        }
        summary
    }

    /// The searches that fill a workflow's section.
    fn searches_for(&self, workflow: &Workflow) -> Vec<SearchRequest> {
        let search = |terms: &str| SearchRequest::new(&workflow.host, workflow.state, terms, &[]);
        let me = self.me();
        let in_repos = |terms: &str| -> Vec<SearchRequest> {
            let chunks = workflow.repos.chunks(REPOS_PER_SEARCH);
            chunks
                .map(|repos| SearchRequest::new(&workflow.host, workflow.state, terms, repos))
                .collect()
        };
        let reviewed = search(&format!("reviewed-by:{me} -author:{me}"));
        match &workflow.source {
            WorkflowSource::Repos => in_repos(""),
            WorkflowSource::Mine if workflow.repos.is_empty() => {
                vec![search(&format!("author:{me}"))]
            }
            WorkflowSource::Mine => in_repos(&format!("author:{me}")),
            WorkflowSource::Requested
                if self.has_ended_request && workflow.state == Some(State::Open) =>
            {
                vec![search(&format!("review-requested:{me}")), reviewed]
            }
            WorkflowSource::Requested => vec![search(&format!("review-requested:{me}"))],
            // A request goes away with my review, after which these two find the pull request.
            WorkflowSource::WaitingOnMe => vec![
                search(&format!("review-requested:{me}")),
                reviewed,
                search(&format!("commenter:{me} -author:{me} -reviewed-by:{me}")),
            ],
            WorkflowSource::WaitingOnAuthor => vec![reviewed],
            WorkflowSource::Search(query) if workflow.repos.is_empty() => vec![search(query)],
            WorkflowSource::Search(query) => in_repos(query),
        }
    }

    /// The search for requests for my review. It finds those made of my teams too, so we need not
    /// know which teams those are.
    fn review_requests_search(&self, host: &GithubHost) -> SearchRequest {
        SearchRequest::new(host, Some(State::Open), &format!("review-requested:{}", self.me()), &[])
    }

    fn me(&self) -> &str {
        self.username.as_deref().unwrap_or("@me")
    }

    /// Whether the review is requested of me or of a team of mine, if of either.
    fn request_kind(
        &self,
        host: &GithubHost,
        pull: &PullSummary,
        me: &str,
    ) -> Option<ReviewRequestKind> {
        if pull.metadata.requests_review_of(me) {
            return Some(ReviewRequestKind::Me);
        }
        if !pull.asks_a_team {
            return None;
        }
        let requested = self.found.get(&self.review_requests_search(host))?.as_ref().ok()?;
        requested
            .pulls
            .iter()
            .any(|other| other.metadata.node_id == pull.metadata.node_id)
            .then_some(ReviewRequestKind::Team)
    }

    /// The configured repositories in which nothing was found, and which may therefore not exist.
    fn repos_without_results(&self, config: &Config, host: &GithubHost) -> Vec<RepoRef> {
        let mut answered = self
            .found
            .iter()
            .filter(|(search, _)| search.host == *host)
            .flat_map(|(_, found)| found)
            .peekable();
        if answered.peek().is_none() {
            return Vec::new();
        }
        let mut seen: HashSet<RepoRef> = answered
            .flat_map(|found| &found.pulls)
            .filter_map(|pull| Some(pull.pull_ref(host)?.repo))
            .collect();
        let named =
            config.workflows.iter().filter(|flow| flow.host == *host).flat_map(|flow| &flow.repos);
        named.filter(|repo| seen.insert((*repo).clone())).cloned().collect()
    }
}

impl SearchRequest {
    /// Builds a search from `query`. A state or an order that the query names itself is kept.
    fn new(host: &GithubHost, state: Option<State>, query: &str, repos: &[RepoRef]) -> Self {
        let mut terms = SearchTerms::parse(query);
        terms.add_repos(repos);
        terms.require("is:pr");
        if let Some(state) = state
            && !terms.names(&["is:open", "is:closed", "is:merged", "state:"])
        {
            terms.require(match state {
                State::Closed => "is:closed",
                State::Merged => "is:merged",
                State::Open | State::Local => "is:open",
            });
        }
        for (key, default) in [("archived:", "archived:false"), ("sort:", "sort:updated-desc")] {
            if !terms.names(&[key]) {
                terms.require(default);
            }
        }
        let is_open = terms.names(&["is:open", "state:open"]);
        Self { host: host.clone(), terms, limit: if is_open { SEARCH_LIMIT } else { CLOSED_LIMIT } }
    }
}

fn remarks_key(pull: &PullSummary) -> RemarksKey {
    (pull.metadata.url.clone(), pull.metadata.updated_at)
}

async fn all_remarks(remotes: &Remotes, pull: &PullRef) -> Result<Vec<RecentPost>> {
    let fetched =
        remotes.for_host(&pull.repo.host)?.part(pull, PullPart::ConversationAndReviews).await?;
    Ok(RecentPost::deciding_in(&fetched.discussion))
}

fn sort(rows: &mut [ListRow], sorting: Option<SortOrder>) {
    rows.sort_by_key(|row| Reverse((row.summary.metadata.updated_at, row.summary.metadata.number)));
    match sorting {
        Some(SortOrder::NewestFirst) => {
            rows.sort_by_key(|row| Reverse(row.summary.metadata.created_at))
        }
        Some(SortOrder::OldestFirst) => rows.sort_by_key(|row| row.summary.metadata.created_at),
        None => {}
    }
}
