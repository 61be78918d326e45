//! Going from a name to its definitions and references at a pull request's head. Nothing of the pull
//! request runs, so it needs no trust.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::pulls::Pulls;
use super::repositories::Repositories;
use super::worktrees::Worktrees;
use crate::blocking::blocking;
use crate::code_graph::{CodeIndex, NameUses};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::pull::Target;
use crate::text;
use crate::text::search::{CodeSearch, FoundLine, SearchKind};

const MAX_LOCATIONS: usize = 1000;
const MAX_NAME_CHARS: usize = 200;
const MAX_LINE_CHARS: usize = 300;

/// The words that introduce a definition, in the languages that the graph does not know as well.
const DEFINING_WORDS: &str = r"def\w*|fn|fun|func|function|sub|proc|class|struct|enum|union|trait|interface|type|typedef|module|macro|const|static|let|var|val";

/// Finds names in the code of pull requests.
pub struct CodeNavigator {
    repositories: Arc<Repositories>,
    pulls: Arc<Pulls>,
    worktrees: Arc<Worktrees>,
    /// The graph that was used last, with its commit.
    last_index: Mutex<Option<(String, Arc<CodeIndex>)>>,
}

/// The lines that were found for a name.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FoundLocations {
    /// The commit whose files the lines are in.
    head_sha: String,
    /// The first 1,000 lines, the certain ones first.
    locations: Vec<CodeLocation>,
    /// The number of lines that were found.
    total: usize,
}

/// One line of a file.
#[derive(Debug, Serialize, JsonSchema)]
struct CodeLocation {
    path: String,
    line: u32,
    /// The line's first 300 characters.
    text: String,
    /// True if the code graph says so. False if the line only has the same word.
    certain: bool,
}

/// All that is known of one name at the head.
struct NameMatches {
    head_sha: String,
    lines: Vec<FoundLine>,
    uses: NameUses,
}

impl CodeNavigator {
    pub fn new(
        repositories: &Arc<Repositories>,
        pulls: &Arc<Pulls>,
        worktrees: &Arc<Worktrees>,
    ) -> Arc<Self> {
        Arc::new(Self {
            repositories: Arc::clone(repositories),
            pulls: Arc::clone(pulls),
            worktrees: Arc::clone(worktrees),
            last_index: Mutex::default(),
        })
    }

    pub async fn definitions(
        &self,
        target: &Target,
        name: &str,
        place: Option<(String, u32)>,
    ) -> Result<FoundLocations> {
        let NameMatches { head_sha, lines, uses } = self.look_up(target, name, place).await?;
        let line_of = |(path, first, last): &(String, u32, u32)| {
            let named = lines
                .iter()
                .find(|line| line.path == *path && (*first..=*last).contains(&line.number));
            let start = || FoundLine {
                path: path.clone(),
                number: *first,
                text: String::new(),
                is_match: false,
            };
            (named.cloned().unwrap_or_else(start), uses.is_certain)
        };
        let mut found: Vec<(FoundLine, bool)> =
            uses.definitions.iter().take(MAX_LOCATIONS).map(line_of).collect();
        if found.is_empty() {
            let name = regex::escape(name);
            let defines = format!(
                r"\b({DEFINING_WORDS})\W+(mut )?{name}($|[^\w-])|^\s*{name}\s*(:?=[^=]|:\s|\(\)\s*\{{)|^\w[^=;(]*[\s*]{name}\("
            );
            let defines = Regex::new(&defines).map_err(Error::internal)?;
            let has_a_definition = lines.iter().any(|line| defines.is_match(&line.text));
            let likely =
                lines.into_iter().filter(|line| !has_a_definition || defines.is_match(&line.text));
            found.extend(likely.map(|line| (line, false)));
        }
        Ok(FoundLocations::new(head_sha, found))
    }

    /// Every line with the name, but those where the graph knows it to mean something else.
    pub async fn references(
        &self,
        target: &Target,
        name: &str,
        place: Option<(String, u32)>,
    ) -> Result<FoundLocations> {
        let NameMatches { head_sha, lines, uses } = self.look_up(target, name, place).await?;
        let judge = |line: FoundLine| {
            let place = (line.path.clone(), line.number);
            let is_its_definition = uses
                .definitions
                .iter()
                .any(|(path, first, _)| (path, *first) == (&line.path, line.number));
            let is_reference = is_its_definition || uses.references.contains(&place);
            (is_reference || !uses.namesakes.contains(&place))
                .then_some((line, is_reference && uses.is_certain))
        };
        Ok(FoundLocations::new(head_sha, lines.into_iter().filter_map(judge).collect()))
    }

    async fn look_up(
        &self,
        target: &Target,
        name: &str,
        place: Option<(String, u32)>,
    ) -> Result<NameMatches> {
        if name.is_empty()
            || name.chars().count() > MAX_NAME_CHARS
            || name.contains(char::is_control)
        {
            return Err(Error::usage("That is no name", "give one word of the code"));
        }
        let metadata = self.pulls.snapshot(target).await?.pull.metadata.clone();
        let git = self.worktrees.repository_with_head(target, &metadata).await?;
        let search = CodeSearch { text: name, kind: SearchKind::Name, path: None };
        let (lines, index) = tokio::join!(
            git.search(&metadata.head_sha, search),
            self.index(target, &git, &metadata.head_sha)
        );
        let mut lines = lines?;
        lines.retain(|line| line.is_match);
        let name = name.to_owned();
        blocking(move || {
            let place = place.as_ref().map(|(path, line)| (path.as_str(), *line));
            let uses = match index {
                Ok(index) => index.uses_of(&name, place, &binding_lines(&name, &lines)?),
                Err(error) => {
                    tracing::warn!("There is no code graph: {error}");
                    NameUses::default()
                }
            };
            Ok(NameMatches { head_sha: metadata.head_sha, lines, uses })
        })
        .await?
    }

    async fn index(&self, target: &Target, git: &Git, sha: &str) -> Result<Arc<CodeIndex>> {
        if let Some((_, index)) = self.last_index.lock().as_ref().filter(|(known, _)| known == sha)
        {
            return Ok(Arc::clone(index));
        }
        let index =
            Arc::new(CodeIndex::build(git, sha, &self.repositories.cache_folder(target)).await?);
        *self.last_index.lock() = Some((sha.into(), Arc::clone(&index)));
        Ok(index)
    }
}

/// The numbers of the lines, by their path, that may give `name` to a parameter or a variable. A name
/// that begins with a capital is taken for a type or a constant.
fn binding_lines<'l>(name: &str, lines: &'l [FoundLine]) -> Result<HashMap<&'l str, Vec<u32>>> {
    let mut by_path: HashMap<&str, Vec<u32>> = HashMap::new();
    if name.starts_with(char::is_uppercase) {
        return Ok(by_path);
    }
    let name = regex::escape(name);
    let binds =
        format!(r"(^|[^\w.:]){name}(\s*(=($|[^=])|:($|[^:])|[,;)}}\]|])|\s+(in|of|func)\b)");
    let binds = Regex::new(&binds).map_err(Error::internal)?;
    for line in lines.iter().filter(|line| binds.is_match(&line.text)) {
        by_path.entry(&line.path).or_default().push(line.number);
    }
    Ok(by_path)
}

impl FoundLocations {
    /// Each line comes with whether it is certain.
    fn new(head_sha: String, mut lines: Vec<(FoundLine, bool)>) -> Self {
        lines.sort_by_key(|(_, is_certain)| !is_certain);
        let location = |(line, certain): (FoundLine, bool)| CodeLocation {
            text: text::first_chars(&line.text, MAX_LINE_CHARS).into(),
            path: line.path,
            line: line.number,
            certain,
        };
        Self {
            head_sha,
            total: lines.len(),
            locations: lines.into_iter().take(MAX_LOCATIONS).map(location).collect(),
        }
    }
}
