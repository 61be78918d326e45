//! Indexing a commit: what the cache lacks is read in batches and parsed on every core.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::cache::{CachedOutline, OutlineCache};
use super::file::IndexedFile;
use super::language::SourceLanguage;
use super::{CodeIndex, extract};
use crate::blocking::blocking;
use crate::error::{Error, Result};
use crate::git::{Git, TreeEntry};
use crate::pull::paths;

/// The largest file that is indexed. Larger ones are generated, and their syntax trees would fill
/// the memory.
const MAX_FILE_BYTES: usize = 512 * 1024;
const BATCH_FILES: usize = 128;
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "vendor"];

struct SourceFile {
    file: TreeEntry,
    language: SourceLanguage,
    /// The cache key: the language and the blob, since the same bytes parse differently as another
    /// language.
    key: String,
}

struct ParseJob {
    key: String,
    language: SourceLanguage,
    content: Vec<u8>,
}

impl CodeIndex {
    /// Indexes the commit `sha`. A cache that cannot be read or written slows this down, and does
    /// not fail it.
    pub async fn build(git: &Git, sha: &str, cache_dir: &Path) -> Result<Self> {
        let (files, (path, mut cache)) = tokio::try_join!(git.files(sha), async {
            let args = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
            let path = OutlineCache::path(cache_dir, &git.line(&args).await?);
            blocking(move || (path.clone(), OutlineCache::load(&path))).await
        })?;
        let sources: Vec<SourceFile> = files.into_iter().filter_map(SourceFile::new).collect();
        let fresh = read_and_parse(git, &not_in_cache(&sources, &cache)).await?;
        blocking(move || {
            if !fresh.is_empty() {
                let used: HashSet<&str> =
                    sources.iter().map(|source| source.key.as_str()).collect();
                cache.renew(fresh, |key| used.contains(key));
                if let Err(error) = cache.save(&path) {
                    tracing::warn!("cannot write {}: {error}", path.display());
                }
            }
            assemble(sources, &cache)
        })
        .await
    }
}

impl SourceFile {
    fn new(file: TreeEntry) -> Option<Self> {
        let language = SourceLanguage::of(&file.path)?;
        let is_foreign = file.path.split('/').any(|part| FOREIGN_FOLDERS.contains(&part));
        if is_foreign || paths::looks_generated(&file.path) {
            return None;
        }
        Some(Self { key: format!("{}{}", language as u8, file.blob), language, file })
    }
}

fn not_in_cache<'a>(sources: &'a [SourceFile], cache: &OutlineCache) -> Vec<&'a SourceFile> {
    let known = cache.by_key();
    let mut seen = HashSet::new();
    let lacking = sources.iter().filter(|source| !known.contains_key(source.key.as_str()));
    lacking.filter(|source| seen.insert(source.key.clone())).collect()
}

fn assemble(sources: Vec<SourceFile>, cache: &OutlineCache) -> CodeIndex {
    let known = cache.by_key();
    let file = |source: SourceFile| {
        let outline = Option::clone(*known.get(source.key.as_str())?)?;
        Some(IndexedFile::new(source.file.path, source.language, outline))
    };
    CodeIndex { files: sources.into_iter().filter_map(file).collect() }
}

/// Makes the outlines of `sources`. Git reads each batch while the one before it is parsed.
async fn read_and_parse(git: &Git, sources: &[&SourceFile]) -> Result<Vec<CachedOutline>> {
    let mut entries = Vec::new();
    let mut waiting: Vec<ParseJob> = Vec::new();
    for batch in sources.chunks(BATCH_FILES) {
        let jobs = std::mem::take(&mut waiting);
        let parsing = blocking(move || parse_all(jobs));
        let (parsed, next) = tokio::try_join!(parsing, read(git, batch))?;
        entries.extend(parsed?);
        waiting = next;
    }
    entries.extend(blocking(move || parse_all(waiting)).await??);
    Ok(entries)
}

/// Reads the blobs of a batch. One that git does not give is left out of the cache too, since a
/// later fetch may bring it.
async fn read(git: &Git, batch: &[&SourceFile]) -> Result<Vec<ParseJob>> {
    let ids: Vec<&str> = batch.iter().map(|source| source.file.blob.as_str()).collect();
    let contents = git.blobs(&ids, MAX_FILE_BYTES).await?;
    let mut jobs = Vec::new();
    for (source, content) in batch.iter().zip(contents) {
        let Some(content) = content else { continue };
        jobs.push(ParseJob { key: source.key.clone(), language: source.language, content });
    }
    // The longest first, so that the cores finish together.
    jobs.sort_by_key(|job| std::cmp::Reverse(job.content.len()));
    Ok(jobs)
}

/// Parses on every core, in a pool of its own so that no thread stays behind in an idle daemon.
fn parse_all(jobs: Vec<ParseJob>) -> Result<Vec<CachedOutline>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(Error::internal)?;
    let parse =
        |job: ParseJob| (job.key, extract::outline(job.language, &job.content).map(Arc::new));
    Ok(pool.install(|| jobs.into_par_iter().with_max_len(1).map(parse).collect()))
}
