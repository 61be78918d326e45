//! What can be seen from inside: a list of what is allowed, so that nothing shows by oversight.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{BOX, toolchains};
use crate::env::Environment;
use crate::home::HomeFolder;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store";

/// What programs need from `/etc`. The rest of it has passwords, keys and registry tokens.
const SETTINGS: &str = "alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime os-release \
    fonts mime.types protocols services ssl/certs";

/// Settings that the user's own builds put below `/usr`, which can hold tokens as `/etc` does.
const LOCAL_SETTINGS: [&str; 2] = ["/usr/etc", "/usr/local/etc"];

/// The files and folders that are covered where they stand at the top of a folder that the user
/// shows.
const CREDENTIALS: &str = "credentials credentials.toml .npmrc .netrc .pypirc pip.conf .env \
    .git .git-credentials .ssh .aws .gnupg settings.xml gradle.properties";

const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// The folders and environment variables that a sandbox is given.
#[derive(Clone)]
pub struct VisibleFolders {
    shown: Vec<PathBuf>,
    /// The paths that are covered wherever a shown folder contains them.
    hidden: Vec<PathBuf>,
    user_home: PathBuf,
    crs_home: PathBuf,
    path: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
}

impl VisibleFolders {
    pub fn new(env: &Environment) -> Self {
        let user_home = real_path(&env.user_home());
        let crs_home = real_path(&HomeFolder::location(env));
        let settings = SETTINGS.split(' ').map(|name| Path::new("/etc").join(name));
        let system = SYSTEM.split(' ').map(PathBuf::from).chain(settings);
        let local_settings = LOCAL_SETTINGS.map(PathBuf::from);
        let mut view = Self {
            shown: system.filter(|path| path.exists()).collect(),
            hidden: [user_home.clone(), crs_home.clone()]
                .into_iter()
                .chain(local_settings)
                .collect(),
            path: std::env::split_paths(env.get("PATH").unwrap_or_default()).collect(),
            variables: Vec::new(),
            user_home,
            crs_home,
        };
        for tool in toolchains::installed(env) {
            if !tool.shown.iter().any(|part| view.is_private(part)) {
                view.variables.push((tool.variable, tool.folder.into()));
                view.shown.extend(tool.shown);
            }
        }
        view
    }

    pub fn show_extra(&mut self, folder: &Path) -> Result<(), String> {
        let refuse = |why: &str, fix: &str| {
            Err(format!("the sandbox's read-only folder {} {why}; {fix}", folder.display()))
        };
        if !folder.is_absolute() || !folder.exists() {
            return refuse("does not exist", "give its full path, or take it out of the config");
        }
        if self.is_private(folder) {
            return refuse("would show private files", "name only the folder that the tests need");
        }
        self.hidden.extend(CREDENTIALS.split(' ').map(|name| real_path(folder).join(name)));
        let bin = folder.join("bin");
        if bin.is_dir() {
            self.path.insert(0, bin);
        }
        self.shown.push(folder.to_owned());
        Ok(())
    }

    /// Adds the mounts and the variables to a `bwrap` command.
    pub fn apply(&self, bwrap: &mut Command) {
        let mut shown: Vec<&PathBuf> = self.shown.iter().collect();
        // Outer folders first: a toolchain can lie in a home folder that lies in `/usr`.
        shown.sort();
        shown.dedup();
        shown.retain(|path| !self.is_shown_already(path));
        for path in &shown {
            // As root, `bwrap` would make the folders on the way for root alone.
            if let Some(parent) = path.parent() {
                bwrap.arg("--dir").arg(parent);
            }
            bwrap.arg("--ro-bind").args([path, path]);
            for secret in self.covered(path) {
                cover(bwrap, &secret);
            }
        }
        for path in shown.iter().flat_map(|path| self.covered(path)) {
            if path.is_dir() {
                bwrap.arg("--remount-ro").arg(path);
            }
        }
        bwrap.args(["--setenv", "HOME", &format!("{BOX}/home")]);
        bwrap.args(["--setenv", "PATH"]).arg(self.search_path());
        for (name, value) in &self.variables {
            bwrap.args(["--setenv", name]).arg(value);
        }
    }

    /// Whether an outer folder shows `path`. If so it must not be mounted a second time: it may be
    /// a symlink, and `bwrap` refuses those.
    fn is_shown_already(&self, path: &Path) -> bool {
        let mut outer = self.shown.iter().filter(|outer| *outer != path && path.starts_with(outer));
        outer.any(|outer| !self.covered(outer).any(|hidden| path.starts_with(hidden)))
    }

    /// The hidden paths below `shown`, by the name that they would have inside.
    fn covered(&self, shown: &Path) -> impl Iterator<Item = PathBuf> {
        let outside = real_path(shown);
        let present = self.hidden.iter().filter(|path| path.exists() && !path.is_symlink());
        present.filter_map(move |path| Some(shown.join(path.strip_prefix(&outside).ok()?)))
    }

    fn search_path(&self) -> OsString {
        let is_shown = |folder: &&PathBuf| self.shown.iter().any(|shown| folder.starts_with(shown));
        let folders = self.path.iter().filter(is_shown).map(PathBuf::as_path);
        std::env::join_paths(folders.chain(SYSTEM_PATH.map(Path::new)))
            .unwrap_or_else(|_| SYSTEM_PATH.join(":").into())
    }

    fn is_private(&self, path: &Path) -> bool {
        let path = real_path(path);
        let is_machine = |top: &&str| path.starts_with(top);
        self.user_home.starts_with(&path)
            || path.starts_with(&self.crs_home)
            || ["/proc", "/sys", "/dev"].iter().any(is_machine)
            || ["/etc", "/run", "/tmp", "/var"].iter().any(|whole| path == Path::new(whole))
    }
}

fn cover(bwrap: &mut Command, path: &Path) {
    let nothing: &[&str] = if path.is_dir() { &["--tmpfs"] } else { &["--ro-bind", "/dev/null"] };
    bwrap.args(nothing).arg(path);
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
