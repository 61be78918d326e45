//! What the process was started with. `main` reads it once and it is passed down as a value.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::text::WordList;

/// The variables, working folder and program path of this process.
#[derive(Clone)]
pub struct Environment {
    vars: Arc<BTreeMap<OsString, OsString>>,
    pub(crate) cwd: PathBuf,
    pub(crate) program: PathBuf,
}

impl Environment {
    /// Reads the environment of the running process.
    pub fn current() -> Self {
        Self {
            vars: Arc::new(std::env::vars_os().collect()),
            cwd: std::env::current_dir().unwrap_or_else(|_| "/".into()),
            program: std::env::current_exe().unwrap_or_else(|_| "crs".into()),
        }
    }

    /// The trimmed value of a variable. `None` if it is unset or only white space.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let value = self.vars.get(OsStr::new(name))?.to_str()?.trim();
        (!value.is_empty()).then_some(value)
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|path| self.resolve(path))
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.vars.iter()
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.vars).insert(name.into(), value.into());
        self
    }

    pub(crate) fn user_home(&self) -> PathBuf {
        self.get("HOME").map_or_else(|| self.cwd.clone(), PathBuf::from)
    }

    /// Expands a leading `~` and makes the path absolute.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.user_home().join(rest),
            Err(_) => self.cwd.join(path),
        }
    }

    /// Finds a program as a shell would.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        if name.contains('/') {
            return Some(self.resolve(name)).filter(|path| is_executable(path));
        }
        std::env::split_paths(self.get("PATH")?)
            .map(|folder| self.resolve(folder.join(name)))
            .find(|path| is_executable(path))
    }

    /// Replaces the value of every variable that looks like a credential.
    pub(crate) fn mask_secrets(&self, text: &str) -> String {
        const SHORTEST_SECRET: usize = 6;
        let mut masked = text.to_owned();
        for name in self.vars.keys().filter_map(|name| name.to_str()) {
            if !name.ends_with("_TOKEN") && !name.ends_with("_KEY") {
                continue;
            }
            let Some(value) = self.get(name) else { continue };
            let is_harmless = is_placeholder(value) || is_a_field_name(name, value);
            if value.len() >= SHORTEST_SECRET && !is_harmless {
                masked = masked.replace(value, crate::text::secrets::MASK);
            }
        }
        masked
    }
}

/// Whether a value is what people put in a key's place for a server that needs none, such as `ollama`
/// or `not-needed`. Masking it would garble every text that has the word.
fn is_placeholder(value: &str) -> bool {
    const LONGEST_WORD: usize = 11;
    const WORDS: WordList = WordList(
        "sk no not set needed required used key api token dummy none empty fake local \
        placeholder lm studio llama cpp ollama your here change me",
    );
    let is_one_word = value.len() <= LONGEST_WORD
        && value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && crate::text::similarity::parts(value).len() == 1;
    is_one_word || value.split(['-', '_', '.']).all(|word| WORDS.has_in_any_case(word))
}

/// Whether a variable is like `SORT_KEY=created_at`, which is a key in another sense.
fn is_a_field_name(name: &str, value: &str) -> bool {
    const USES: WordList =
        WordList("SORT PARTITION PRIMARY FOREIGN CACHE LOOKUP GROUP INDEX ROUTING");
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let last_word = name.strip_suffix("_KEY").and_then(|start| start.rsplit('_').next());
    is_plain && last_word.is_some_and(|word| USES.has(word))
}

fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
