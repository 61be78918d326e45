//! `[[Workflows]]`: which pull requests are in which section of the list.

use jiff::{SignedDuration, Timestamp};

use super::raw::{RawConfig, RawWorkflow};
use super::read::ConfigReader;
use crate::pull::{Ci, GithubHost, PullSummary, RepoRef, ReviewRequestKind, State, Target};
use crate::text::choose;

const STALE_AFTER: SignedDuration = SignedDuration::from_hours(72);

/// A checked `[[Workflows]]` entry, which fills one section of the list.
#[derive(Debug, Clone, PartialEq)]
pub struct Workflow {
    pub section: String,
    pub sorting: Option<SortOrder>,
    pub host: GithubHost,
    pub source: WorkflowSource,
    /// The repositories to search. Empty means anywhere.
    pub repos: Vec<RepoRef>,
    /// The state that a pull request must have. `None` means any.
    pub state: Option<State>,
    /// Whether to leave out the pull requests that a section above has.
    pub is_exclusive: bool,
    filters: Vec<WorkflowFilter>,
    teams: Vec<String>,
}

/// Which pull requests a workflow searches for, before its filters apply.
#[derive(Debug, Clone, PartialEq)]
pub enum WorkflowSource {
    Repos,
    Mine,
    Requested,
    WaitingOnMe,
    WaitingOnAuthor,
    Search(String),
}

/// The order of the rows in a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SortOrder {
    NewestFirst,
    OldestFirst,
}

#[derive(Debug, Clone, PartialEq)]
enum WorkflowFilter {
    MyReviewRequested,
    Draft(bool),
    Mine(bool),
    Ci(Ci),
    Stale(bool),
    WaitingOnMe,
    WaitingOnAuthor,
    Label(String),
    Author(String),
    NotAuthor(String),
}

/// A key of the entry and what is wrong with it.
type WorkflowKeyError = (&'static str, String);

impl Workflow {
    /// An id that stays the same for as long as the workflow asks for the same rows.
    pub fn id(&self) -> String {
        let Self {
            section,
            host,
            source,
            repos,
            state,
            filters,
            teams,
            sorting: _,
            is_exclusive: _,
        } = self;
        let repos: Vec<String> = repos.iter().map(RepoRef::to_string).collect();
        let asked = format!("{:?}", (section, host.name(), source, repos, state, filters, teams));
        crate::text::digest(&asked, 16)
    }

    /// Whether the workflow's section depends on whose turn it is.
    pub fn goes_by_turn(&self) -> bool {
        let is_turn_filter = |filter: &WorkflowFilter| {
            matches!(filter, WorkflowFilter::WaitingOnMe | WorkflowFilter::WaitingOnAuthor)
        };
        matches!(self.source, WorkflowSource::WaitingOnMe | WorkflowSource::WaitingOnAuthor)
            || self.filters.iter().any(is_turn_filter)
    }

    /// Whether the pull request is on the workflow's server, and in its repositories if it names any.
    pub fn covers(&self, target: &Target) -> bool {
        let Target::Pull(pull) = target else { return false };
        pull.repo.host == self.host && (self.repos.is_empty() || self.repos.contains(&pull.repo))
    }

    /// Whether a pull request that the workflow's searches found belongs in its section.
    pub fn admits(&self, pull: &PullSummary, now: Timestamp) -> bool {
        let is_wanted_team = |asked: &String| {
            let slug = asked.split_once('/').map(|(_, slug)| slug);
            let names = |team: &String| {
                [asked.as_str(), slug.unwrap_or("")].iter().any(|n| n.eq_ignore_ascii_case(team))
            };
            slug.is_some() && self.teams.iter().any(names)
        };
        // The search goes on finding a request for a while after my review has ended it.
        let is_still_asked = pull.asked.is_some() || self.state != Some(State::Open);
        let is_mine = pull.metadata.author.has_login(&pull.me);
        let suits_the_source = match self.source {
            WorkflowSource::WaitingOnMe => pull.waits_on_me(),
            WorkflowSource::WaitingOnAuthor => !is_mine && pull.waits_on_author(),
            WorkflowSource::Requested => is_still_asked,
            WorkflowSource::Mine => is_mine,
            WorkflowSource::Repos | WorkflowSource::Search(_) => true,
        };
        suits_the_source
            && (self.teams.is_empty()
                || pull.metadata.requested_reviewers.iter().any(is_wanted_team))
            && self.filters.iter().all(|filter| filter.holds(pull, now))
    }
}

impl WorkflowFilter {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once(':').unwrap_or((text, ""));
        let value = || value.trim().to_owned();
        let filters = [
            ("FilterMyReviewRequested", Self::MyReviewRequested),
            ("FilterNotDraft", Self::Draft(false)),
            ("FilterIsDraft", Self::Draft(true)),
            ("FilterMyPRs", Self::Mine(true)),
            ("FilterNotMyPRs", Self::Mine(false)),
            ("FilterCIPassing", Self::Ci(Ci::Passing)),
            ("FilterCIFailing", Self::Ci(Ci::Failing)),
            ("FilterStale", Self::Stale(true)),
            ("FilterNotStale", Self::Stale(false)),
            ("FilterWaitingOnMe", Self::WaitingOnMe),
            ("FilterWaitingOnAuthor", Self::WaitingOnAuthor),
            ("FilterByLabel", Self::Label(value())),
            ("FilterByAuthor", Self::Author(value())),
            ("FilterExcludeAuthor", Self::NotAuthor(value())),
        ];
        match choose(name.trim(), &filters)? {
            Self::Label(value) | Self::Author(value) | Self::NotAuthor(value)
                if value.is_empty() =>
            {
                Err(format!("has {name} with no value: write {name}:NAME"))
            }
            filter => Ok(filter),
        }
    }

    fn holds(&self, pull: &PullSummary, now: Timestamp) -> bool {
        let metadata = &pull.metadata;
        match self {
            Self::MyReviewRequested => pull.asked == Some(ReviewRequestKind::Me),
            Self::Draft(wanted) => metadata.draft == *wanted,
            Self::Mine(wanted) => metadata.author.has_login(&pull.me) == *wanted,
            Self::Ci(wanted) => metadata.ci == *wanted,
            Self::Stale(wanted) => {
                (now.duration_since(metadata.updated_at) > STALE_AFTER) == *wanted
            }
            Self::WaitingOnMe => pull.waits_on_me(),
            Self::WaitingOnAuthor => pull.waits_on_author(),
            Self::Label(wanted) => {
                metadata.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted))
            }
            Self::Author(login) => metadata.author.has_login(login),
            Self::NotAuthor(login) => !metadata.author.has_login(login),
        }
    }
}

/// Checks and sorts the workflows. One with a mistake is left out, since a guess would show the
/// wrong queue.
pub(super) fn resolve(
    raw: &RawConfig,
    hosts: &[GithubHost],
    reader: &mut ConfigReader<'_>,
) -> Vec<Workflow> {
    let mut workflows = Vec::new();
    for (index, entry) in raw.workflows.iter().enumerate() {
        let place = |key| format!("Workflows[{index}].{key}");
        if entry.workflow_type.eq_ignore_ascii_case("ProjectListWorkflow") {
            reader.warning(
                &place("WorkflowType"),
                "ProjectListWorkflow needs Jira, which crs does not read; it is ignored",
            );
            continue;
        }
        match check(entry, raw, hosts) {
            Ok(workflow) => workflows
                .push(Workflow { sorting: sorting(&workflow.section, raw, reader), ..workflow }),
            Err((key, why)) => {
                reader.mistake(&place(key), &why);
            }
        }
    }
    workflows.sort_by_key(|workflow| {
        by_title(&raw.section_priority, &workflow.section).map_or(i64::MAX, |(_, rank)| *rank)
    });
    workflows
}

fn by_title<'a, T>(
    map: &'a std::collections::BTreeMap<String, T>,
    title: &str,
) -> Option<(&'a String, &'a T)> {
    map.iter().find(|(known, _)| known.to_lowercase() == title.to_lowercase())
}

fn sorting(section: &str, raw: &RawConfig, reader: &mut ConfigReader<'_>) -> Option<SortOrder> {
    let (title, name) = by_title(&raw.section_sorting, section)?;
    let sorting = choose(
        name,
        &[("newest_first", SortOrder::NewestFirst), ("oldest_first", SortOrder::OldestFirst)],
    );
    sorting.map_err(|why| reader.mistake(&format!("SectionSorting.{title}"), &why)).ok()
}

fn check(
    entry: &RawWorkflow,
    raw: &RawConfig,
    hosts: &[GithubHost],
) -> Result<Workflow, WorkflowKeyError> {
    let source = source(entry)?;
    let host = host(entry, hosts)?;
    let mut names: Vec<&String> = entry.repos.iter().chain(&entry.repo).collect();
    if names.is_empty() && matches!(source, WorkflowSource::Repos | WorkflowSource::Mine) {
        names.extend(&raw.repos);
    }
    if names.is_empty() && source == WorkflowSource::Repos {
        return Err(("Repos", "is required here, or at the top of the file".into()));
    }
    let repo = |name: &String| {
        RepoRef::parse(host, name)
            .ok_or(("Repos", format!("has \"{name}\", which is not owner/repo")))
    };
    let states = [
        ("open", Some(State::Open)),
        ("closed", Some(State::Closed)),
        ("merged", Some(State::Merged)),
        ("all", None),
    ];
    let filter = |text: &String| WorkflowFilter::parse(text).map_err(|why| ("Filters", why));
    Ok(Workflow {
        section: entry
            .section_title
            .as_ref()
            .or(entry.name.as_ref())
            .unwrap_or(&entry.workflow_type)
            .clone(),
        sorting: None,
        is_exclusive: entry.exclusive,
        repos: names.into_iter().map(repo).collect::<Result<_, _>>()?,
        state: choose(entry.pr_state.as_deref().unwrap_or("open"), &states)
            .map_err(|why| ("PRState", why))?,
        filters: entry.filters.iter().map(filter).collect::<Result<_, _>>()?,
        teams: entry.teams.clone(),
        host: host.clone(),
        source,
    })
}

fn source(entry: &RawWorkflow) -> Result<WorkflowSource, WorkflowKeyError> {
    let sources = [
        ("SyncReviewRequestsWorkflow", WorkflowSource::Repos),
        ("SingleRepoSyncReviewRequestsWorkflow", WorkflowSource::Repos),
        ("ListMyPRsWorkflow", WorkflowSource::Mine),
        ("MyReviewRequestsWorkflow", WorkflowSource::Requested),
        ("WaitingOnMeWorkflow", WorkflowSource::WaitingOnMe),
        ("WaitingOnAuthorWorkflow", WorkflowSource::WaitingOnAuthor),
        ("SearchWorkflow", WorkflowSource::Search(entry.query.clone().unwrap_or_default())),
    ];
    match choose(&entry.workflow_type, &sources).map_err(|why| ("WorkflowType", why))? {
        WorkflowSource::Search(query) if query.is_empty() => {
            Err(("Query", "is required for a SearchWorkflow".into()))
        }
        source => Ok(source),
    }
}

fn host<'a>(
    entry: &RawWorkflow,
    hosts: &'a [GithubHost],
) -> Result<&'a GithubHost, WorkflowKeyError> {
    let is_named = |host: &&GithubHost| {
        let names = |name: &String| {
            [host.name(), host.web()]
                .iter()
                .any(|n| n.eq_ignore_ascii_case(name.trim_end_matches('/')))
        };
        entry.host.as_ref().is_none_or(names)
    };
    hosts.iter().find(is_named).ok_or(("Host", "must be GithubURL or one of GithubHosts".into()))
}
