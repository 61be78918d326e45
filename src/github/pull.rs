//! Fetching a whole pull request, through every page.

use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Github;
use super::graphql::{AT_PULL, PagedQuery, pull_variables};
use super::wire::{self, WireConnection, WirePull};
use crate::diff::Diff;
use crate::error::{Error, ErrorKind, Result};
use crate::pull::{
    Commit, Discussion, FetchedPart, Listing, Metadata, PendingComment, PendingReview, Pull,
    PullRef, Review, StackLayer, Thread,
};

/// The most pages to fetch of one list. A longer list is marked as having a gap.
const MAX_PAGES: usize = 200;

const PULL: &str = include_str!("queries/pull.graphql");
const THREAD_COMMENTS: &str = include_str!("queries/thread_comments.graphql");

/// How often to start again when a push arrives half-way.
const ATTEMPTS: usize = 3;

/// The pages of one list that have arrived.
struct FetchedPages<T> {
    count: usize,
    nodes: Vec<T>,
    total: Option<usize>,
    next: NextPage,
    has_lost_a_node: bool,
}

#[derive(Clone, PartialEq)]
enum NextPage {
    First,
    After(String),
    Done,
    Failed,
}

struct PullLists {
    commits: FetchedPages<wire::CommitNode>,
    reviews: FetchedPages<wire::WireComment>,
    threads: FetchedPages<wire::WireThread>,
    comments: FetchedPages<wire::WireComment>,
    checks: FetchedPages<wire::WireCheck>,
}

impl Github {
    /// Fetches a whole pull request. The diff of `known` is reused if it still applies. Reactions
    /// cost several times what all the rest does.
    pub async fn pull(
        &self,
        pull: &PullRef,
        known: Option<&Pull>,
        reactions: bool,
    ) -> Result<Pull> {
        for _ in 0..ATTEMPTS {
            if let Some(snapshot) = self.snapshot(pull, known, reactions).await? {
                return Ok(snapshot);
            }
        }
        Err(kept_changing(pull))
    }

    /// Makes one attempt to fetch the pull request. `None` if the head moved meanwhile.
    async fn snapshot(
        &self,
        pull: &PullRef,
        known: Option<&Pull>,
        reactions: bool,
    ) -> Result<Option<Pull>> {
        let fetched_at = Timestamp::now();
        let mut query = self.query(PULL, format!("pull request {pull}"), 100)?;
        let variables = variables_for(pull, reactions);
        let repository: Value = self.ask(&mut query, &variables, "/repository").await?;
        if repository["pullRequest"].is_null() {
            return Err(self.explain(&query, query.errors.first()));
        }
        let wire::WireRepository { pull_request: first, open } = self.decode(repository)?;
        let mut metadata = first.metadata(query.error_under("head").is_some());
        let open = wire::nodes(&open).map(|other| StackLayer::of(&other.metadata(false)));
        metadata.find_stack(open.collect(), first.trunk());
        metadata.viewer = query.viewer.clone();
        if metadata.head_sha.is_empty() || metadata.base_sha.is_empty() {
            return Err(self.explain(&query, query.errors.first()));
        }
        let (lists, diff) = tokio::try_join!(
            self.all_pages(&mut query, variables, first),
            self.diff_of(pull, &metadata, known)
        )?;
        let (Some(lists), Some(diff)) = (lists, diff) else { return Ok(None) };

        metadata.failing_checks =
            lists.checks.nodes.into_iter().filter_map(wire::WireCheck::name_if_failed).collect();
        metadata.failing_checks.sort();
        metadata.failing_checks.dedup();
        let why = |field| self.failure_under(&query, field);
        let (threads, comments) = self.threads(lists.threads, reactions).await?;
        let pending = lists.reviews.nodes.iter().find_map(wire::WireComment::pending_review);
        let reviews =
            lists.reviews.published().finish(why("reviews"), wire::WireComment::convert_review);
        let discussion = Discussion {
            threads: threads.finish(why("reviewThreads"), |thread| thread),
            conversation: lists.comments.finish(why("comments"), wire::WireComment::convert),
            reviews: oldest_first(reviews),
            pending: pending.map(|review| PendingReview { comments, ..review }),
        };
        let commits = with_gap_if_head_missing(
            &metadata.head_sha,
            lists.commits.finish(why("commits"), wire::CommitNode::convert),
        );
        Ok(Some(Pull { metadata, commits, discussion, diff, fetched_at }))
    }

    /// Fetches the base and head commits, and the lists in `names`, which may be `comments` and
    /// `reviews`.
    pub(super) async fn lists(&self, pull: &PullRef, names: &[&str]) -> Result<FetchedPart> {
        let fetched_at = Timestamp::now();
        let mut query = self.query(PULL, format!("pull request {pull}"), 100)?;
        let mut variables = variables_for(pull, true);
        for list in ["commits", "reviews", "threads", "comments", "checks"] {
            variables[list] = names.contains(&list).into();
        }
        let first: WirePull = self.ask(&mut query, &variables, AT_PULL).await?;
        let base_sha = first.base_ref_oid.clone();
        let head_sha = first.head_ref_oid.clone();
        let metadata = Some(first.metadata(false));
        let lists = self.all_pages(&mut query, variables, first).await?;
        let lists = lists.ok_or_else(|| kept_changing(pull))?;
        let why = |field| self.failure_under(&query, field);
        let discussion = Discussion {
            conversation: lists.comments.finish(why("comments"), wire::WireComment::convert),
            reviews: lists
                .reviews
                .published()
                .finish(why("reviews"), wire::WireComment::convert_review),
            ..Discussion::default()
        };
        Ok(FetchedPart {
            viewer: query.viewer,
            base_sha,
            head_sha,
            metadata,
            discussion,
            fetched_at,
        })
    }

    fn failure_under(&self, query: &PagedQuery, field: &str) -> Option<String> {
        query.error_under(field).map(|error| self.explain(query, Some(error)).to_string())
    }

    async fn diff_of(
        &self,
        pull: &PullRef,
        metadata: &Metadata,
        known: Option<&Pull>,
    ) -> Result<Option<Arc<Diff>>> {
        if let Some(known) = known
            && known.metadata.base_sha == metadata.base_sha
            && known.metadata.head_sha == metadata.head_sha
            && known.diff.is_whole()
        {
            return Ok(Some(Arc::clone(&known.diff)));
        }
        Ok(self.diff(pull, metadata).await?.map(Arc::new))
    }

    async fn all_pages(
        &self,
        query: &mut PagedQuery,
        mut variables: Value,
        mut page: WirePull,
    ) -> Result<Option<PullLists>> {
        let head = page.head_ref_oid.clone();
        let mut lists = PullLists {
            commits: FetchedPages::new(),
            reviews: FetchedPages::new(),
            threads: FetchedPages::new(),
            comments: FetchedPages::new(),
            checks: FetchedPages::new(),
        };
        while page.head_ref_oid == head {
            let cursors = [
                ("checks", lists.checks.add(page.take_checks())),
                ("commits", lists.commits.add(page.commits)),
                ("reviews", lists.reviews.add(page.reviews)),
                ("threads", lists.threads.add(page.review_threads)),
                ("comments", lists.comments.add(page.comments)),
            ];
            if cursors.iter().all(|(_, cursor)| cursor.is_none()) {
                return Ok(Some(lists));
            }
            for (name, cursor) in cursors {
                variables[name] = cursor.is_some().into();
                variables[format!("{name}After")] = cursor.into();
            }
            page = self.ask(query, &variables, AT_PULL).await?;
        }
        Ok(None)
    }

    /// Fetches the remaining comments of each thread. Returns the threads, with `None` for one that
    /// is incomplete, and separately my pending comments.
    async fn threads(
        &self,
        mut threads: FetchedPages<wire::WireThread>,
        reactions: bool,
    ) -> Result<(FetchedPages<Option<Thread>>, Vec<PendingComment>)> {
        let nodes = std::mem::take(&mut threads.nodes);
        let complete = async |mut thread: wire::WireThread| {
            let comments = self.thread_comments(&mut thread, reactions).await?;
            Ok::<_, Error>((thread.pending(&comments.nodes), (thread, comments.published())))
        };
        let (pending, nodes): (Vec<_>, _) =
            try_join_all(nodes.into_iter().map(complete)).await?.into_iter().unzip();
        let mut threads: FetchedPages<(wire::WireThread, FetchedPages<_>)> =
            threads.with_nodes(nodes);
        threads.leave_out(|(_, comments)| comments.is_whole() && comments.nodes.is_empty());
        let nodes = std::mem::take(&mut threads.nodes).into_iter().map(|(thread, comments)| {
            if comments.is_whole() { thread.convert(comments.nodes) } else { None }
        });
        Ok((threads.with_nodes(nodes.collect()), pending.concat()))
    }

    async fn thread_comments(
        &self,
        thread: &mut wire::WireThread,
        reactions: bool,
    ) -> Result<FetchedPages<wire::WireComment>> {
        let mut comments = FetchedPages::new();
        let mut cursor = comments.add(thread.comments.take());
        while let Some(after) = cursor {
            let mut query = self.query(THREAD_COMMENTS, "a long review thread".into(), 100)?;
            let variables = json!({"thread": thread.id, "after": after, "reactions": reactions});
            cursor = comments.add(Some(self.ask(&mut query, &variables, "/node/comments").await?));
        }
        Ok(comments)
    }
}

impl<T> FetchedPages<T> {
    fn new() -> Self {
        Self {
            nodes: Vec::new(),
            total: None,
            next: NextPage::First,
            count: 0,
            has_lost_a_node: false,
        }
    }

    /// Takes in a page, and returns the cursor of the next.
    fn add(&mut self, page: Option<WireConnection<T>>) -> Option<String> {
        if matches!(self.next, NextPage::Done | NextPage::Failed) {
            return None;
        }
        self.count += 1;
        let cursor = page.as_ref().and_then(WireConnection::cursor);
        self.next = match cursor.clone().map(NextPage::After) {
            _ if page.is_none() => NextPage::Failed,
            // A server that hands back an earlier cursor would keep us here for ever.
            Some(next) if next == self.next || self.count == MAX_PAGES => NextPage::Failed,
            Some(next) => next,
            None => NextPage::Done,
        };
        self.has_lost_a_node |= page.as_ref().is_some_and(WireConnection::has_lost_a_node);
        self.total = page.as_ref().and_then(|page| page.total_count).or(self.total);
        self.nodes.extend(page.into_iter().flat_map(WireConnection::into_nodes));
        if self.next == NextPage::Failed { None } else { cursor }
    }

    /// Drops nodes that we do not want, without their counting as lost.
    fn leave_out(&mut self, is_unwanted: impl Fn(&T) -> bool) {
        let before = self.nodes.len();
        self.nodes.retain(|node| !is_unwanted(node));
        self.total = self.total.map(|total| total.saturating_sub(before - self.nodes.len()));
    }

    /// Whether every page and node arrived. The total is no test of this, since GitHub may count
    /// nodes that it hides.
    fn is_whole(&self) -> bool {
        self.next == NextPage::Done && !self.has_lost_a_node
    }

    fn with_nodes<U>(&self, nodes: Vec<U>) -> FetchedPages<U> {
        let Self { count, total, has_lost_a_node, .. } = *self;
        FetchedPages { nodes, count, total, has_lost_a_node, next: self.next.clone() }
    }

    /// Converts the nodes to a listing, which has a gap unless every node arrived and could be
    /// converted. If there was an error, `why`, fewer nodes than GitHub counted are a gap too.
    fn finish<U>(self, why: Option<String>, convert: impl Fn(T) -> Option<U>) -> Listing<U> {
        let arrived = self.nodes.len();
        let total = self.total;
        let is_whole =
            self.is_whole() && (why.is_none() || total.is_some_and(|total| arrived >= total));
        let items: Vec<U> = self.nodes.into_iter().filter_map(convert).collect();
        let gap = (!is_whole || items.len() < arrived).then(|| match (why, total) {
            (Some(why), _) => why,
            (None, Some(total)) => format!("GitHub gave {} of {total}.", items.len()),
            (None, None) => "GitHub did not give them.".into(),
        });
        Listing::new(items, gap)
    }
}

impl FetchedPages<wire::WireComment> {
    fn published(mut self) -> Self {
        self.leave_out(wire::WireComment::is_pending);
        self
    }
}

fn variables_for(pull: &PullRef, reactions: bool) -> Value {
    let mut variables = pull_variables(pull);
    variables["reactions"] = reactions.into();
    variables
}

fn kept_changing(pull: &PullRef) -> Error {
    let cause = format!("{pull} kept changing while it was fetched");
    Error::new(ErrorKind::Github, cause, "try again in a moment")
}

/// Sorts reviews by when they were submitted. GitHub lists them by when they were begun, and it is
/// the last one submitted that counts.
fn oldest_first(mut reviews: Listing<Review>) -> Listing<Review> {
    reviews.known_mut().sort_by_key(|review| review.comment.created_at);
    reviews
}

/// Marks a gap in `commits` if `head` is not among them. GitHub stops at 250 commits, and may not
/// say so.
fn with_gap_if_head_missing(head: &str, commits: Listing<Commit>) -> Listing<Commit> {
    match commits.whole() {
        Some(all) if !all.is_empty() && all.iter().all(|commit| commit.sha != head) => {
            Listing::new(all.to_vec(), Some(format!("GitHub lists only the first {}.", all.len())))
        }
        _ => commits,
    }
}
