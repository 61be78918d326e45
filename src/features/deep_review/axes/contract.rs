//! `api-contract`: what the change breaks in the repository's OpenAPI documents.

use std::collections::{BTreeMap, BTreeSet};

use super::{Axis, Ends, Grade};
use crate::contract::{self, Comparison};
use crate::diff::FileDiff;
use crate::git::Git;
use crate::pull::Pull;
use crate::text;

const MAX_DOCUMENT_BYTES: usize = 16 * 1024 * 1024;
const MAX_FILES: usize = 500;

/// Texts by their paths at the head. `None` is a file that is there and cannot be read.
type Loaded = BTreeMap<String, Option<String>>;

struct Document {
    root: String,
    base: Loaded,
    head: Loaded,
}

pub async fn check(pull: &Pull, ends: &Result<Ends<'_>, String>) -> Result<Option<Axis>, String> {
    let changed: Vec<&FileDiff> = pull
        .diff
        .files
        .iter()
        .filter(|file| {
            contract::is_candidate(&file.path) || contract::is_candidate(file.base_path())
        })
        .collect();
    let may_be_one = |file: &&FileDiff| {
        let path = file.path.to_lowercase();
        ["openapi", "swagger", "api."].iter().any(|word| path.contains(word))
            || file
                .hunks()
                .iter()
                .any(|hunk| hunk.text.contains("openapi") || hunk.text.contains("responses"))
    };
    let ends = match ends {
        _ if changed.is_empty() => return Ok(None),
        Err(why) if changed.iter().any(may_be_one) => return Err(why.clone()),
        Err(_) => return Ok(None),
        Ok(ends) => ends,
    };
    let mut documents: Vec<Document> = Vec::new();
    for root in roots(ends, &changed).await? {
        let at_base = |path: &str| {
            changed
                .iter()
                .find(|file| file.path == path)
                .map_or(path, |file| file.base_path())
                .to_owned()
        };
        let (base, head) = (
            load(ends.git, &ends.base, &root, &at_base).await?,
            load(ends.git, ends.head, &root, &str::to_owned).await?,
        );
        let is_touched = changed
            .iter()
            .any(|file| base.contains_key(&file.path) || head.contains_key(&file.path));
        let is_document = |side: &Loaded| {
            side.get(&root).is_some_and(|text| text.as_deref().is_none_or(contract::is_openapi))
        };
        if is_touched && (is_document(&base) || is_document(&head)) {
            documents.push(Document { root, base, head });
        }
    }
    pair_up(&mut documents);
    let (mut found, count) = (Comparison::default(), documents.len());
    for document in documents {
        let Comparison { breaking, unchecked } = compare(document).await?;
        found.breaking.extend(breaking);
        found.unchecked.extend(unchecked);
    }
    Ok((count > 0).then(|| grade(found, count)))
}

/// One document that went and one that came are the same one, rewritten past what git calls a rename.
fn pair_up(documents: &mut Vec<Document>) {
    let only = |is_wanted: fn(&Document) -> bool| {
        let mut found = (0..documents.len()).filter(|at| is_wanted(&documents[*at]));
        found.next().filter(|_| found.next().is_none())
    };
    if let (Some(gone), Some(new)) =
        (only(|document| document.head.is_empty()), only(|document| document.base.is_empty()))
    {
        let (mut base, old_root) =
            (std::mem::take(&mut documents[gone].base), documents[gone].root.clone());
        let text = base.remove(&old_root).flatten();
        base.insert(documents[new].root.clone(), text);
        documents[new].base = base;
        documents.remove(gone);
    }
}

fn grade(Comparison { breaking, unchecked }: Comparison, documents: usize) -> Axis {
    let (verdict, detail) = match (breaking.len(), unchecked.len()) {
        (0, 0) => (
            Grade::Pass,
            format!("Nothing breaks in {}.", text::count(documents, "OpenAPI document")),
        ),
        (0, parts) => {
            (Grade::Partial, format!("{} could not be compared.", text::count(parts, "part")))
        }
        (changes, _) => (Grade::Fail, format!("{}.", text::count(changes, "breaking change"))),
    };
    Axis::new(verdict, detail, [breaking, unchecked].concat())
}

/// The files that may be documents: the changed ones, and those that could refer to a changed one.
async fn roots(ends: &Ends<'_>, changed: &[&FileDiff]) -> Result<BTreeSet<String>, String> {
    let at_head =
        ends.git.files_holding(ends.head, "openapi", &[]).await.map_err(|error| error.cause)?;
    let before: Vec<&str> = changed.iter().take(MAX_FILES).map(|file| file.base_path()).collect();
    let at_base = ends
        .git
        .files_holding(&ends.base, "openapi", &before)
        .await
        .map_err(|error| error.cause)?;
    let were_documents = changed
        .iter()
        .filter(|file| at_base.iter().any(|path| path == file.base_path()))
        .map(|file| file.path.clone());
    let roots: BTreeSet<String> = at_head
        .into_iter()
        .filter(|path| contract::is_candidate(path))
        .chain(were_documents)
        .collect();
    if roots.len() > MAX_FILES || changed.len() > MAX_FILES && !roots.is_empty() {
        return Err(format!("over {MAX_FILES} files may be OpenAPI documents"));
    }
    Ok(roots)
}

/// A file and all that its `$ref`s lead to. `stored_as` gives a path's name at that commit.
async fn load(
    git: &Git,
    sha: &str,
    root: &str,
    stored_as: &(dyn Fn(&str) -> String + Sync),
) -> Result<Loaded, String> {
    let (mut loaded, mut wanted) = (Loaded::new(), vec![root.to_owned()]);
    while let Some(path) = wanted.pop().filter(|_| loaded.len() < MAX_FILES) {
        if loaded.contains_key(&path) {
            continue;
        }
        let Some(bytes) = git
            .file(sha, &stored_as(&path), MAX_DOCUMENT_BYTES)
            .await
            .map_err(|error| error.cause)?
        else {
            continue;
        };
        let text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let follows = |text: &&String| path != root || contract::is_openapi(text);
        wanted.extend(
            text.iter().filter(follows).flat_map(|text| contract::referred_files(&path, text)),
        );
        loaded.insert(path, text);
    }
    Ok(loaded)
}

async fn compare(Document { root, base, head }: Document) -> Result<Comparison, String> {
    if let Some((path, _)) = base.iter().chain(&head).find(|(_, text)| text.is_none()) {
        return Ok(Comparison {
            breaking: Vec::new(),
            unchecked: vec![format!("{path} is larger than 16 MiB")],
        });
    }
    let texts =
        |side: Loaded| side.into_iter().filter_map(|(path, text)| Some((path, text?))).collect();
    tokio::task::spawn_blocking(move || contract::compare(&root, &texts(base), &texts(head)))
        .await
        .map_err(|why| why.to_string())
}
