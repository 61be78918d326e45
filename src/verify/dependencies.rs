//! Packages that are installed in the user's clone, and so are in no commit.

use std::io;
use std::path::{Path, PathBuf};

use super::copy::in_copy;
use super::tree::{CommitTree, below, join};
use crate::git::Git;
use crate::pull::paths::{folder_of, name_of};
use crate::sandbox::TarPacker;

const MODULES: &str = "node_modules";

/// The `node_modules` folders and the Python environment of the user's clone.
#[derive(Default)]
pub struct InstalledDependencies {
    /// Each `node_modules` by its path in the repository, and where it really is.
    modules: Vec<(String, PathBuf)>,
    environment: Option<PathBuf>,
}

impl InstalledDependencies {
    /// Finds the installed packages. A `node_modules` among the `read_only` folders stands in for
    /// the one at the top.
    pub async fn find(git: &Git, read_only: &[PathBuf]) -> Self {
        let mut found = Self::in_clone(git).await.unwrap_or_default();
        if let Some(named) = read_only.iter().find(|folder| folder.ends_with(MODULES)) {
            found.modules.retain(|(path, _)| path != MODULES);
            found.modules.push((MODULES.into(), named.clone()));
        }
        found
    }

    async fn in_clone(git: &Git) -> Option<Self> {
        let root = git.root().await.ok()?.canonicalize().ok()?;
        let tracked = git.run(&["ls-files", "-z", "--full-name"]).await.ok()?;
        let tracked = String::from_utf8_lossy(&tracked);
        // The clone may have a pull request checked out, whose files and symlinks are not packages.
        let real = |path: &str| {
            let at = root.join(path);
            let is_tracked = || tracked.split('\0').any(|file| below(path, file).is_some());
            (at.canonicalize().is_ok_and(|real| real == at) && !is_tracked()).then_some(at)
        };
        let packages = tracked.split('\0').filter(|path| name_of(path) == "package.json");
        let modules = packages.map(|manifest| join(folder_of(manifest), MODULES));
        let environments = [".venv", "venv"].into_iter().filter_map(real);
        Some(Self {
            modules: modules.filter_map(|path| real(&path).map(|at| (path, at))).collect(),
            environment: environments.into_iter().find(|at| at.join("pyvenv.cfg").is_file()),
        })
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.modules.iter().map(|(_, at)| at).chain(&self.environment).cloned().collect()
    }

    /// Gives the copy a `node_modules` of links, since tools want to write their caches there.
    pub fn link(&self, tree: &CommitTree, packer: &mut TarPacker) -> io::Result<()> {
        for (path, at) in &self.modules {
            if !tree.has(path) && tree.writable(path).is_ok() {
                link_each(at, &in_copy(path), packer)?;
            }
        }
        Ok(())
    }
}

fn link_each(folder: &Path, inside: &Path, packer: &mut TarPacker) -> io::Result<()> {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let path = entry.path();
        let link = inside.join(&name);
        let name = name.to_string_lossy();
        if let Ok(target) = path.read_link() {
            // A workspace's link to its own package then leads into the copy.
            packer.symlink(&link, &target)?;
        } else if name.starts_with('@') {
            link_each(&path, &link, packer)?;
        } else if !name.starts_with(".vite") && name != ".cache" && name != ".tmp" {
            packer.symlink(&link, &path)?;
        }
    }
    Ok(())
}
