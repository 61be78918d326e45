//! A real git repository.

use std::path::PathBuf;
use std::process::Command;

#[derive(Clone)]
pub struct Repo {
    pub dir: PathBuf,
}

/// Forty distinct lines, with some of them replaced.
pub fn lines(name: &str, replaced: &[(usize, &str)]) -> String {
    let line = |n| {
        replaced
            .iter()
            .find(|(at, _)| *at == n)
            .map_or(format!("{name}_{n} = {n}\n"), |(_, text)| format!("{text}\n"))
    };
    (1..=40).map(line).collect()
}

impl Repo {
    pub fn new(dir: PathBuf) -> Self {
        std::fs::create_dir_all(&dir).unwrap();
        let repo = Self { dir };
        repo.git(&["init", "-q", "-b", "main"]);
        repo.git(&["config", "uploadpack.allowFilter", "true"]);
        repo.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
        repo.commit(&[("cart.py", &lines("cart", &[])), ("tax.py", &lines("tax", &[]))]);
        repo
    }

    pub fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"])
            .current_dir(&self.dir);
        git
    }

    pub fn bytes(&self, arguments: &[&str]) -> Vec<u8> {
        let output = self.command().args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "git {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&self.bytes(arguments)).trim_end().to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Commits these files, and whatever else has changed, to the current branch.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
