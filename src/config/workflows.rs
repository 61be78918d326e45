//! `[[Workflows]]`: which pull requests are in which section of the list.

use jiff::{SignedDuration, Timestamp};

use super::read::{Reader, choose};
use super::schema::{Raw, RawWorkflow};
use crate::pull::{Asked, Ci, Host, RepoRef, State, Summary};

const STALE_AFTER: SignedDuration = SignedDuration::from_hours(72);

#[derive(Debug, Clone, PartialEq)]
pub struct Workflow {
    pub section: String,
    pub sorting: Option<Sorting>,
    pub host: Host,
    pub source: Source,
    /// Empty means anywhere.
    pub repos: Vec<RepoRef>,
    /// `None` means any.
    pub state: Option<State>,
    filters: Vec<Filter>,
    teams: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Repos,
    Mine,
    Requested,
    WaitingOnMe,
    Search(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sorting {
    NewestFirst,
    OldestFirst,
}

#[derive(Debug, Clone, PartialEq)]
enum Filter {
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
type Fault = (&'static str, String);

impl Workflow {
    /// The same for as long as the workflow asks for the same rows.
    pub fn id(&self) -> String {
        let Self { section, host, source, repos, state, filters, teams, sorting: _ } = self;
        let repos: Vec<String> = repos.iter().map(RepoRef::to_string).collect();
        let asked = format!("{:?}", (section, host.name(), source, repos, state, filters, teams));
        crate::text::digest(&asked, 16)
    }

    /// Whether its section depends on whose turn it is.
    pub fn goes_by_turn(&self) -> bool {
        let is_of_turns =
            |filter: &Filter| matches!(filter, Filter::WaitingOnMe | Filter::WaitingOnAuthor);
        self.source == Source::WaitingOnMe || self.filters.iter().any(is_of_turns)
    }

    /// Whether a pull request that the workflow's searches found belongs in its section.
    pub fn admits(&self, pull: &Summary, now: Timestamp) -> bool {
        let is_wanted_team = |asked: &String| {
            let slug = asked.split_once('/').map(|(_, slug)| slug);
            let names = |team: &String| {
                [asked.as_str(), slug.unwrap_or("")].iter().any(|n| n.eq_ignore_ascii_case(team))
            };
            slug.is_some() && self.teams.iter().any(names)
        };
        // The search goes on finding a request for a while after my review has ended it.
        let is_still_asked = pull.asked.is_some() || self.state != Some(State::Open);
        (self.source != Source::WaitingOnMe || pull.waits_on_me())
            && (self.source != Source::Requested || is_still_asked)
            && (self.teams.is_empty()
                || pull.metadata.requested_reviewers.iter().any(is_wanted_team))
            && self.filters.iter().all(|filter| filter.holds(pull, now))
    }
}

impl Filter {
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

    fn holds(&self, pull: &Summary, now: Timestamp) -> bool {
        let about = &pull.metadata;
        match self {
            Self::MyReviewRequested => pull.asked == Some(Asked::Me),
            Self::Draft(wanted) => about.draft == *wanted,
            Self::Mine(wanted) => about.author.has_login(&pull.me) == *wanted,
            Self::Ci(wanted) => about.ci == *wanted,
            Self::Stale(wanted) => (now.duration_since(about.updated_at) > STALE_AFTER) == *wanted,
            Self::WaitingOnMe => pull.waits_on_me(),
            Self::WaitingOnAuthor => pull.waits_on_author(),
            Self::Label(wanted) => {
                about.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted))
            }
            Self::Author(login) => about.author.has_login(login),
            Self::NotAuthor(login) => !about.author.has_login(login),
        }
    }
}

/// A workflow with a mistake is left out, since a guess would show the wrong queue.
pub(super) fn resolve(raw: &Raw, hosts: &[Host], reader: &mut Reader<'_>) -> Vec<Workflow> {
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
            Err((key, why)) => drop(reader.mistake(&place(key), &why)),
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

fn sorting(section: &str, raw: &Raw, reader: &mut Reader<'_>) -> Option<Sorting> {
    let (title, name) = by_title(&raw.section_sorting, section)?;
    let sorting = choose(
        name,
        &[("newest_first", Sorting::NewestFirst), ("oldest_first", Sorting::OldestFirst)],
    );
    sorting.map_err(|why| reader.mistake(&format!("SectionSorting.{title}"), &why)).ok()
}

fn check(entry: &RawWorkflow, raw: &Raw, hosts: &[Host]) -> Result<Workflow, Fault> {
    let source = source(entry)?;
    let host = host(entry, hosts)?;
    let mut names: Vec<&String> = entry.repos.iter().chain(&entry.repo).collect();
    if names.is_empty() && matches!(source, Source::Repos | Source::Mine) {
        names.extend(&raw.repos);
    }
    if names.is_empty() && source == Source::Repos {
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
    let filter = |text: &String| Filter::parse(text).map_err(|why| ("Filters", why));
    Ok(Workflow {
        section: entry
            .section_title
            .as_ref()
            .or(entry.name.as_ref())
            .unwrap_or(&entry.workflow_type)
            .clone(),
        sorting: None,
        repos: names.into_iter().map(repo).collect::<Result<_, _>>()?,
        state: choose(entry.pr_state.as_deref().unwrap_or("open"), &states)
            .map_err(|why| ("PRState", why))?,
        filters: entry.filters.iter().map(filter).collect::<Result<_, _>>()?,
        teams: entry.teams.clone(),
        host: host.clone(),
        source,
    })
}

fn source(entry: &RawWorkflow) -> Result<Source, Fault> {
    let sources = [
        ("SyncReviewRequestsWorkflow", Source::Repos),
        ("SingleRepoSyncReviewRequestsWorkflow", Source::Repos),
        ("ListMyPRsWorkflow", Source::Mine),
        ("MyReviewRequestsWorkflow", Source::Requested),
        ("WaitingOnMeWorkflow", Source::WaitingOnMe),
        ("SearchWorkflow", Source::Search(entry.query.clone().unwrap_or_default())),
    ];
    match choose(&entry.workflow_type, &sources).map_err(|why| ("WorkflowType", why))? {
        Source::Search(query) if query.is_empty() => {
            Err(("Query", "is required for a SearchWorkflow".into()))
        }
        source => Ok(source),
    }
}

fn host<'a>(entry: &RawWorkflow, hosts: &'a [Host]) -> Result<&'a Host, Fault> {
    let is_named = |host: &&Host| {
        let names = |name: &String| {
            [host.name(), host.web()]
                .iter()
                .any(|n| n.eq_ignore_ascii_case(name.trim_end_matches('/')))
        };
        entry.host.as_ref().is_none_or(names)
    };
    hosts.iter().find(is_named).ok_or(("Host", "must be GithubURL or one of GithubHosts".into()))
}
