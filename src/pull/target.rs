//! Names for what is reviewed, and for the servers that it lives on.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use url::Url;

use super::LocalRange;
use crate::error::{Error, ErrorKind, Result};
use crate::{http, text};

/// The other names under which github.com serves uploads and files.
const IMAGE_HOSTS_OF_GITHUB: [&str; 3] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
    "raw.githubusercontent.com",
];

/// A GitHub server.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct GithubHost {
    url: Url,
    /// Whether this is the server of `GithubURL`, whose pull requests go by `owner/repo#12`.
    pub is_default: bool,
}

/// A repository on a server. Names are in lower case, since GitHub matches them in any.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RepoRef {
    pub host: GithubHost,
    pub owner: String,
    pub name: String,
}

/// A pull request, named by its repository and its number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PullRef {
    pub repo: RepoRef,
    pub number: u32,
}

/// What is reviewed: a pull request, or local work.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Pull(PullRef),
    Range(LocalRange),
}

impl GithubHost {
    pub fn parse(text: &str, is_default: bool) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/');
        let full = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        let url = Url::parse(&full).map_err(|why| format!("is not a URL ({why})"))?;
        if url.scheme() != "https" && !(url.scheme() == "http" && http::is_loopback(&url)) {
            return Err("must start with https://, since the token is sent there".into());
        }
        if !url.username().is_empty() || url.password().is_some() || url.path() != "/" {
            return Err(
                "must be the server's address alone, as in https://github.example.com".into()
            );
        }
        Ok(Self { url, is_default })
    }

    /// The host name, with its port if it has one.
    pub fn name(&self) -> &str {
        self.url.authority()
    }

    /// Whether the host of a git remote may be this server. An alias from `~/.ssh/config` can stand
    /// for it, as in `github.com-work`.
    pub fn may_be_named(&self, remote_host: &str) -> bool {
        remote_host.starts_with(self.url.host_str().unwrap_or_default())
            || !remote_host.contains('.')
    }

    /// The address of the server's web pages, without a final slash.
    pub fn web(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    /// Whether GitHub runs this server, as opposed to an Enterprise Server.
    pub fn is_cloud(&self) -> bool {
        self.name() == "github.com" || self.name().ends_with(".ghe.com")
    }

    /// The address of an image, if it is one that this server holds: an upload, or a file of a
    /// repository.
    pub fn own_image(&self, address: &str) -> Option<Url> {
        let url = Url::parse(address).ok().filter(|url| url.username().is_empty())?;
        let parts: Vec<&str> = url.path_segments()?.collect();
        let is_own = if url.origin() == self.url.origin() {
            matches!(
                parts[..],
                ["user-attachments", "assets", _]
                    | ["storage", "user", ..]
                    | [_, _, "assets" | "raw" | "blob", _, ..]
            )
        } else {
            self.name() == "github.com"
                && url.scheme() == "https"
                && IMAGE_HOSTS_OF_GITHUB.contains(&url.authority())
        };
        is_own.then_some(url)
    }

    pub fn rest(&self) -> String {
        if self.is_cloud() {
            format!("https://api.{}", self.name())
        } else {
            format!("{}/api/v3", self.web())
        }
    }

    pub fn graphql(&self) -> String {
        format!("{}/graphql", self.rest().trim_end_matches("/v3"))
    }
}

impl RepoRef {
    /// Reads `owner/repo`. What passes is safe in a URL, a search and a path.
    pub fn parse(host: &GithubHost, full_name: &str) -> Option<Self> {
        let is_name = |name: &str| {
            !matches!(name, "" | "." | "..")
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (owner, name) = full_name.trim().split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| Self {
            host: host.clone(),
            owner: owner.to_lowercase(),
            name: name.to_lowercase(),
        })
    }

    /// The relative path under which this repository's files go in a folder of ours.
    pub fn folder(&self) -> PathBuf {
        [&self.host.name().replace(':', "_"), &self.owner, &self.name].iter().collect()
    }

    pub fn url(&self) -> String {
        format!("{}/{self}", self.host.web())
    }

    pub fn git_url(&self) -> String {
        format!("{}/{self}.git", self.host.web())
    }
}

impl Target {
    /// Reads any spelling of a target. A range that names no folder is in `dir`.
    /// The first of `hosts` is the default one.
    pub fn parse(text: &str, dir: PathBuf, hosts: &[GithubHost]) -> Result<Self> {
        let text = text.trim();
        let target = if text.starts_with("https://") || text.starts_with("http://") {
            parse_url(text, hosts)?.map(Self::Pull)
        } else if LocalRange::may_be_named_by(text) {
            LocalRange::parse(text, dir).map(Self::Range)
        } else {
            let (name, number) = text.split_once('#').unwrap_or_default();
            hosts.first().and_then(|host| pull_ref(host, name, number)).map(Self::Pull)
        };
        target.ok_or_else(|| {
            Error::usage(
                format!("\"{}\" names nothing to review", text::excerpt(text, 120)),
                "give owner/repo#12, a pull request's URL, a range such as main..topic, or :work",
            )
        })
    }

    /// The key that the store keeps this target under. Unlike the canonical name it always holds
    /// the host.
    pub fn key(&self) -> String {
        match self {
            Self::Pull(pull) => pull.url(),
            Self::Range(_) => self.to_string(),
        }
    }

    /// The key that the store keeps this target's reviewed marks under. A branch's working tree has
    /// the same marks against any base.
    pub fn marks_key(&self) -> String {
        match self.as_work_tree() {
            Some(range) => LocalRange { base: None, ..range.clone() }.to_string(),
            None => self.key(),
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self, Self::Range(_))
    }

    /// The range, if it ends at the working tree.
    pub fn as_work_tree(&self) -> Option<&LocalRange> {
        match self {
            Self::Range(range) if range.is_work_tree() => Some(range),
            _ => None,
        }
    }

    /// The key that the store keeps this target's repository under: an address, or a folder.
    pub fn repository(&self) -> String {
        match self {
            Self::Pull(pull) => pull.repo.url(),
            Self::Range(range) => range.dir.display().to_string(),
        }
    }
}

impl PullRef {
    pub fn url(&self) -> String {
        format!("{}/pull/{}", self.repo.url(), self.number)
    }
}

fn pull_ref(host: &GithubHost, full_name: &str, number: &str) -> Option<PullRef> {
    // GraphQL's integers have 32 bits and a sign.
    let number = u32::try_from(number.parse::<i32>().ok()?).ok().filter(|number| *number > 0)?;
    Some(PullRef { repo: RepoRef::parse(host, full_name)?, number })
}

fn parse_url(text: &str, hosts: &[GithubHost]) -> Result<Option<PullRef>> {
    let Ok(url) = Url::parse(text) else { return Ok(None) };
    let [_, owner, repo, "pull", number, ..] = url.path().split('/').collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    let name = url.authority().trim_start_matches("www.");
    let host = hosts.iter().find(|host| host.name() == name).ok_or_else(|| {
        let cause =
            format!("{} is not a server that crs is set up for", url.host_str().unwrap_or(""));
        Error::new(ErrorKind::Config, cause, "name it in GithubURL or GithubHosts")
    })?;
    let number = number.trim_end_matches(".diff").trim_end_matches(".patch");
    Ok(pull_ref(host, &format!("{owner}/{repo}"), number))
}

impl fmt::Display for RepoRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for PullRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // With two dots in it, the short name would be read as a range.
        if self.repo.host.is_default && !self.repo.to_string().contains("..") {
            write!(f, "{}#{}", self.repo, self.number)
        } else {
            f.write_str(&self.url())
        }
    }
}

/// The canonical name, which [`Target::parse`] reads back with no other help.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(pull) => pull.fmt(f),
            Self::Range(range) => range.fmt(f),
        }
    }
}

impl schemars::JsonSchema for Target {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Target".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Target> {
        let hosts = [("github.com", true), ("git.corp:8443", false)];
        Target::parse(
            text,
            "/src/a b".into(),
            &hosts.map(|(url, first)| GithubHost::parse(url, first).unwrap()),
        )
    }

    #[test]
    fn spellings_have_one_canonical_name() {
        for (text, canonical) in [
            (" Acme/Shop#12 ", "acme/shop#12"),
            ("https://github.com/Acme/shop/pull/12/files?w=1#diff-1", "acme/shop#12"),
            ("https://github.com/acme/shop/pull/12/files/a..b", "acme/shop#12"),
            ("https://git.corp:8443/a/b/pull/1", "https://git.corp:8443/a/b/pull/1"),
            ("main...origin/fix#1", "/src/a b:main..origin/fix#1"),
            ("main..", "/src/a b:main..HEAD"),
            (":work", "/src/a b::work"),
            ("HEAD..:work", "/src/a b:HEAD..:work"),
            ("/x:y:main...:work@me/fix@2", "/x:y:main..:work@me/fix@2"),
            ("/x:work", "/x::work"),
            ("/x:work@{1}..work", "/x:work@{1}..work"),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        let urls = ["https://github.com/a/b/issues/1", "https://other.example/a/b/pull/1"];
        for text in [
            "",
            "a/b",
            "a/b#0",
            "a b/c#1",
            "a/b#9999999999",
            "--output=x..b",
            "main:work",
            "-x..:work",
            ":work..main",
        ]
        .iter()
        .chain(&urls)
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn each_kind_of_server_has_its_addresses() {
        for (url, rest, graphql) in [
            ("https://github.com/", "https://api.github.com", "https://api.github.com/graphql"),
            ("acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
            ("https://git.corp", "https://git.corp/api/v3", "https://git.corp/api/graphql"),
        ] {
            let host = GithubHost::parse(url, true).unwrap();
            assert_eq!((host.rest().as_str(), host.graphql().as_str()), (rest, graphql));
        }
        assert!(GithubHost::parse("http://git.corp", true).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_canonical_name_reads_back(text in "(/x:)?[aB/.-]{0,6}(#|\\.\\.|)(:work@?)?[a-b0-9/:]{0,4}") {
            if let Ok(target) = parse(&text) {
                prop_assert_eq!(parse(&target.to_string()).unwrap(), target);
            }
        }
    }

    #[test]
    fn a_revision_cannot_borrow_the_dots_of_its_range() {
        assert!(parse("main....topic").is_err() && parse("a..b..c").is_err());
    }

    #[test]
    fn a_repository_with_two_dots_keeps_its_url() {
        let url = "https://github.com/acme/a..b/pull/12";
        assert_eq!(parse(url).unwrap().to_string(), url);
    }

    #[test]
    fn fuzz_targets() {
        let samples = [
            "Acme/shop#12",
            "https://github.com/acme/shop/pull/12/files?w=1#diff",
            "main..origin/topic",
            "/src/shop:a~1...b",
            "/src/shop:main..:work@topic",
        ];
        crate::fuzz::fuzz_text(&samples, |text| {
            if let Ok(target) = parse(text) {
                assert_eq!(parse(&target.to_string()).map(|again| again.key()), Ok(target.key()));
            }
        });
    }
}
