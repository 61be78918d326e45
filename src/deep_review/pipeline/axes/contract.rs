//! `api-contract`: what the change breaks in the repository's OpenAPI documents.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::CommitPair;
use crate::blocking::blocking;
use crate::deep_review::types::axes::AxisResult;
use crate::diff::{Content, Diff, FileDiff};
use crate::git::Git;
use crate::openapi_diff::ApiComparison;
use crate::pull::Pull;
use crate::verify::AxisGrade;
use crate::{openapi_diff, text};

const MAX_FILE_BYTES: usize = 16 * 1024 * 1024;

/// The most files of one commit that are read as documents or parts of one. `MAX_BYTES` bounds
/// their total size.
const MAX_FILES: usize = 50_000;
const MAX_BYTES: usize = 256 * 1024 * 1024;

/// Words of which a changed part of a document is likely to have one.
const OPENAPI_WORDS: [&str; 8] =
    ["openapi", "swagger", "responses", "$ref", "properties", "schema", "parameters", "enum"];

/// Texts by their paths at the head. `None` is a file that is there and is too large to read.
type LoadedTexts = BTreeMap<String, Option<String>>;

struct ApiDocument {
    root: String,
    base: LoadedTexts,
    head: LoadedTexts,
}

/// The files of one commit by their paths at the head, read as they are needed and each only once.
struct CommitFiles<'a> {
    git: &'a Git,
    sha: &'a str,
    blobs: HashMap<String, String>,
    loaded: LoadedTexts,
    /// The files that each loaded one refers to.
    references: HashMap<String, Vec<String>>,
    bytes: usize,
}

pub async fn check(
    pull: &Pull,
    commits: &Result<CommitPair<'_>, String>,
) -> Result<Option<AxisResult>, String> {
    let commits = match commits {
        Ok(commits) => commits,
        Err(why) if may_change_a_document(&pull.diff) => return Err(why.clone()),
        Err(_) => return Ok(None),
    };
    let mut base = CommitFiles::at(commits.git, &commits.base).await?;
    let mut head = CommitFiles::at(commits.git, commits.head).await?;
    base.follow_renames(&pull.diff);
    // The trees say what has changed, since the diff may not be whole.
    let paths: BTreeSet<&String> = base.blobs.keys().chain(head.blobs.keys()).collect();
    let mut changed: HashSet<String> = paths
        .into_iter()
        .filter(|path| base.blobs.get(*path) != head.blobs.get(*path))
        .cloned()
        .collect();
    let renamed = pull.diff.files.iter().filter(|file| file.base_path() != file.path);
    let (old_names, new_names): (HashSet<&str>, Vec<String>) =
        renamed.map(|file| (file.base_path(), file.path.clone())).unzip();
    changed.extend(new_names);
    let mut roots = roots(&mut base, &mut head, &changed).await?;
    roots.retain(|root| !old_names.contains(root.as_str()) || head.blobs.contains_key(root));
    let mut documents: Vec<ApiDocument> = Vec::new();
    for root in roots {
        let at_head = head.document(&root).await?;
        // What it referred to at the base can differ only if one of these files does.
        let refers_to_a_change =
            at_head.keys().any(|path| changed.contains(path) || head.refers_to_any(path, &changed));
        if refers_to_a_change || changed.contains(&root) {
            documents.push(ApiDocument { base: base.document(&root).await?, head: at_head, root });
        }
    }
    pair_up(&mut documents);
    let count = documents.len();
    let mut found = ApiComparison::default();
    for document in documents {
        let ApiComparison { breaking, unchecked } = compare(document).await?;
        found.breaking.extend(breaking);
        found.unchecked.extend(unchecked);
    }
    Ok((count > 0).then(|| grade(found, count)))
}

/// Guesses from the diff alone whether a document changes, for when there is no clone.
fn may_change_a_document(diff: &Diff) -> bool {
    let may_be_one = |file: &FileDiff| {
        let path = file.path.to_lowercase();
        let has_an_openapi_word = |text: &str| OPENAPI_WORDS.iter().any(|word| text.contains(word));
        (openapi_diff::is_candidate(&file.path) || openapi_diff::is_candidate(file.base_path()))
            && (has_an_openapi_word(&path)
                || path.contains("api.")
                || !matches!(file.content, Content::Text(_))
                || file.hunks().iter().any(|hunk| has_an_openapi_word(&hunk.text)))
    };
    diff.files.iter().any(may_be_one)
}

/// The documents at the head, and the changed files that were documents at the base.
async fn roots(
    base: &mut CommitFiles<'_>,
    head: &mut CommitFiles<'_>,
    changed: &HashSet<String>,
) -> Result<BTreeSet<String>, String> {
    let changed: Vec<String> =
        changed.iter().filter(|path| openapi_diff::is_candidate(path)).cloned().collect();
    let mut at_head = changed.clone();
    for key in openapi_diff::VERSION_KEYS {
        let holding = head.git.files_holding(head.sha, key).await.map_err(|error| error.cause)?;
        at_head.extend(holding.into_iter().filter(|path| openapi_diff::is_candidate(path)));
    }
    head.load(&at_head).await?;
    base.load(&changed).await?;
    let files = head.loaded.iter().chain(&base.loaded);
    // Of a file that is too large to read, only the search can say whether it may be one.
    let named: HashSet<&String> = at_head[changed.len()..].iter().collect();
    let is_document = |(path, text): &(&String, &Option<String>)| {
        text.as_deref().map_or(named.contains(path), openapi_diff::is_openapi)
    };
    Ok(files.filter(is_document).map(|(path, _)| path.clone()).collect())
}

impl<'a> CommitFiles<'a> {
    async fn at(git: &'a Git, sha: &'a str) -> Result<Self, String> {
        let files = git.files(sha).await.map_err(|error| error.cause)?;
        let blobs = files.into_iter().map(|file| (file.path, file.blob)).collect();
        Ok(Self {
            git,
            sha,
            blobs,
            loaded: LoadedTexts::new(),
            references: HashMap::new(),
            bytes: 0,
        })
    }

    /// Lets the base's files be found under the names that they have at the head too.
    fn follow_renames(&mut self, diff: &Diff) {
        for file in diff.files.iter().filter(|file| file.base_path() != file.path) {
            if let Some(blob) = self.blobs.get(file.base_path()).cloned() {
                self.blobs.insert(file.path.clone(), blob);
            }
        }
    }

    /// A file and all that its `$ref`s lead to, read a level at a time. Empty if there is no such file.
    async fn document(&mut self, root: &str) -> Result<LoadedTexts, String> {
        let mut document = LoadedTexts::new();
        let mut wanted = vec![root.to_owned()];
        while !wanted.is_empty() {
            self.load(&wanted).await?;
            let mut next = BTreeSet::new();
            for path in wanted {
                let Some(text) = self.loaded.get(&path) else { continue };
                let find_references =
                    || openapi_diff::referred_files(&path, text.as_deref().unwrap_or_default());
                next.extend(
                    self.references.entry(path.clone()).or_insert_with(find_references).clone(),
                );
                document.insert(path, text.clone());
            }
            wanted = next.into_iter().filter(|path| !document.contains_key(path)).collect();
        }
        Ok(document)
    }

    /// Whether the file at `path` refers to any of `others`. A deleted file is in no document at
    /// the head, and is known only by the references to it.
    fn refers_to_any(&self, path: &str, others: &HashSet<String>) -> bool {
        self.references.get(path).into_iter().flatten().any(|other| others.contains(other))
    }

    async fn load(&mut self, paths: &[String]) -> Result<(), String> {
        let unread = paths.iter().filter(|path| !self.loaded.contains_key(*path));
        let unread: BTreeMap<&String, &str> =
            unread.filter_map(|path| Some((path, self.blobs.get(path)?.as_str()))).collect();
        if unread.is_empty() {
            return Ok(());
        }
        if self.loaded.len() + unread.len() > MAX_FILES || self.bytes > MAX_BYTES {
            return Err(format!("the OpenAPI documents have over {MAX_FILES} files or 256 MiB"));
        }
        let ids: Vec<&str> = unread.values().copied().collect();
        let id_set: HashSet<&str> = ids.iter().copied().collect();
        self.git
            .fetch_missing_blobs(self.sha, |id| id_set.contains(id))
            .await
            .map_err(|error| error.cause)?;
        let contents = self.git.blobs(&ids, MAX_FILE_BYTES).await.map_err(|error| error.cause)?;
        for (path, bytes) in unread.into_keys().zip(contents) {
            self.bytes += bytes.as_ref().map_or(0, Vec::len);
            self.loaded.insert(
                path.clone(),
                bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            );
        }
        Ok(())
    }
}

/// Treats one removed and one added document as the same, rewritten past what git calls a rename.
fn pair_up(documents: &mut Vec<ApiDocument>) {
    let only = |is_wanted: fn(&ApiDocument) -> bool| {
        let mut found = (0..documents.len()).filter(|at| is_wanted(&documents[*at]));
        let first = found.next()?;
        if found.next().is_some() { None } else { Some(first) }
    };
    if let (Some(gone), Some(new)) =
        (only(|document| document.head.is_empty()), only(|document| document.base.is_empty()))
    {
        let mut base = std::mem::take(&mut documents[gone].base);
        let old_root = documents[gone].root.clone();
        let text = base.remove(&old_root).flatten();
        base.insert(documents[new].root.clone(), text);
        documents[new].base = base;
        documents.remove(gone);
    }
}

fn grade(ApiComparison { breaking, unchecked }: ApiComparison, documents: usize) -> AxisResult {
    let (verdict, detail) = match (breaking.len(), unchecked.len()) {
        (0, 0) => (
            AxisGrade::Pass,
            format!("Nothing breaks in {}.", text::count(documents, "OpenAPI document")),
        ),
        (0, parts) => {
            (AxisGrade::Partial, format!("{} could not be compared.", text::count(parts, "part")))
        }
        (changes, _) => (AxisGrade::Fail, format!("{}.", text::count(changes, "breaking change"))),
    };
    AxisResult::new(verdict, detail, [breaking, unchecked].concat())
}

async fn compare(ApiDocument { root, base, head }: ApiDocument) -> Result<ApiComparison, String> {
    if let Some((path, _)) = base.iter().chain(&head).find(|(_, text)| text.is_none()) {
        return Ok(ApiComparison {
            breaking: Vec::new(),
            unchecked: vec![format!("{path} is larger than 16 MiB")],
        });
    }
    let texts = |side: LoadedTexts| {
        side.into_iter().filter_map(|(path, text)| Some((path, text?))).collect()
    };
    blocking(move || openapi_diff::compare(&root, &texts(base), &texts(head)))
        .await
        .map_err(|why| why.to_string())
}
