//! Where toolchains and package caches live outside the system's folders.

use std::path::PathBuf;

use crate::env::Environment;

/// A tool's folder. Only its `parts` are shown, since credentials often lie beside them.
struct KnownToolchain {
    variable: &'static str,
    default: Option<&'static str>,
    parts: &'static [&'static str],
}

const WHOLE: &[&str] = &[""];

const TOOLS: &[KnownToolchain] = &[
    tool("RUSTUP_HOME", "~/.rustup", &["toolchains", "settings.toml"]),
    tool("CARGO_HOME", "~/.cargo", &["bin", "registry", "git"]),
    tool(
        "PYENV_ROOT",
        "~/.pyenv",
        &["bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"],
    ),
    tool("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", WHOLE),
    tool("NVM_DIR", "~/.nvm", &["versions"]),
    tool("MISE_DATA_DIR", "~/.local/share/mise", &["installs"]),
    tool("HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew", &["bin", "lib", "opt", "Cellar"]),
    KnownToolchain { variable: "GOROOT", default: None, parts: WHOLE },
    KnownToolchain {
        variable: "VIRTUAL_ENV",
        default: None,
        parts: &["bin", "lib", "lib64", "pyvenv.cfg"],
    },
    KnownToolchain { variable: "CONDA_PREFIX", default: None, parts: &["bin", "lib"] },
    KnownToolchain { variable: "RUNNER_TOOL_CACHE", default: None, parts: WHOLE },
];

const fn tool(
    variable: &'static str,
    default: &'static str,
    parts: &'static [&'static str],
) -> KnownToolchain {
    KnownToolchain { variable, default: Some(default), parts }
}

/// A tool that is installed.
pub struct InstalledToolchain {
    /// The environment variable that tells the tool where its folder is, since the sandbox has
    /// another home folder.
    pub variable: &'static str,
    pub folder: PathBuf,
    pub shown: Vec<PathBuf>,
}

pub fn installed(env: &Environment) -> Vec<InstalledToolchain> {
    let listed = TOOLS.iter().filter_map(|tool| {
        let folder = env.path(tool.variable).or_else(|| Some(env.resolve(tool.default?)))?;
        let shown = tool.parts.iter().map(|part| folder.join(part)).collect();
        Some(InstalledToolchain { variable: tool.variable, folder, shown })
    });
    let mut tools: Vec<InstalledToolchain> =
        listed.chain([go_modules(env), user_site(env)]).collect();
    tools.retain_mut(|tool| {
        tool.shown.retain(|part| part.exists());
        !tool.shown.is_empty()
    });
    tools
}

fn go_modules(env: &Environment) -> InstalledToolchain {
    let first = env.get("GOPATH").and_then(|paths| paths.split(':').next()).unwrap_or("~/go");
    let folder = env.path("GOMODCACHE").unwrap_or_else(|| env.resolve(first).join("pkg/mod"));
    InstalledToolchain { variable: "GOMODCACHE", shown: vec![folder.clone()], folder }
}

/// The folders that `pip install --user` fills.
fn user_site(env: &Environment) -> InstalledToolchain {
    let folder = env.path("PYTHONUSERBASE").unwrap_or_else(|| env.resolve("~/.local"));
    let versions = folder.join("lib").read_dir().into_iter().flatten().flatten();
    let shown = versions.map(|version| version.path().join("site-packages")).collect();
    InstalledToolchain { variable: "PYTHONUSERBASE", folder, shown }
}
