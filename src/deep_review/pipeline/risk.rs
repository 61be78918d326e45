//! How much could go wrong, scored from what a pull request touches.

use super::profile::RepositoryProfile;
use crate::config::RepositoryRules;
use crate::deep_review::types::risk::{RiskScore, RiskSignal, RiskTier};
use crate::diff::{FileDiff, Hunk};
use crate::pull::paths::PathCategory;
use crate::pull::{Pull, paths};
use crate::text;
use crate::text::{WordList, code, similarity};

/// The words that make a path a security surface. Only whole words count, so `author` and `cryptic`
/// do not.
const SURFACE_WORDS: WordList = WordList(
    "auth authn authz oauth oauth2 login logins sso saml jwt acl rbac session sessions \
    crypto cipher ciphers password passwords credential credentials permission permissions payment payments \
    billing sql security",
);
const SURFACE_STEMS: [&str; 5] = ["authentica", "authoriz", "authoris", "cryptogra", "encrypt"];

/// The words that make a changed line a security surface. Code says `session` or `sql` of too many
/// harmless things for those to be among them.
const SURFACE_WORDS_IN_CODE: WordList = WordList(
    "auth authn authz oauth oauth2 sso saml jwt csrf cors rbac password passwords passwd credential \
    credentials bcrypt argon2 hmac cipher decrypt",
);
const RISKY_CALLS: [&str; 8] = [
    "innerHTML",
    "dangerouslySetInnerHTML",
    "shell=True",
    "pickle.load",
    "os.system(",
    "child_process",
    "verify=False",
    "InsecureSkipVerify",
];
const CI_PLACES: [&str; 5] =
    [".github/workflows/", ".github/actions/", ".gitlab-ci.yml", ".circleci/", "Jenkinsfile"];

pub fn assess(
    pull: &Pull,
    files: &[&FileDiff],
    profile: &RepositoryProfile,
    rules: &RepositoryRules,
) -> RiskScore {
    let count = |test: &dyn Fn(&FileDiff) -> bool| files.iter().filter(|file| test(file)).count();
    let surfaces = count(&|file| is_surface(file, rules));
    let hot = count(&|file| profile.hot_files.contains(file.base_path()));
    let added: usize = files.iter().map(|file| file.additions()).sum();
    let has_test = pull.diff.files.iter().any(|file| paths::is_test(&file.path));
    let signals = [
        (text::count(surfaces, "security-surface path"), 3 * surfaces),
        (text::count(hot, "hot file"), hot),
        (
            format!("{added} added lines"),
            2 * usize::from(added > 300) + 2 * usize::from(added > 600),
        ),
        ("no test changed".into(), 2 * usize::from(!has_test)),
        ("no description".into(), usize::from(pull.metadata.body.trim().is_empty())),
        ("a single commit".into(), usize::from(pull.commits.known().len() == 1)),
    ];
    let signals: Vec<RiskSignal> = signals
        .into_iter()
        .filter(|(_, points)| *points > 0)
        .map(|(what, points)| RiskSignal { what, points })
        .collect();
    let score = signals.iter().map(|signal| signal.points).sum();
    let tier = match score {
        0..=3 => RiskTier::Low,
        4..=7 => RiskTier::Medium,
        _ => RiskTier::High,
    };
    RiskScore { score, tier, signals }
}

/// Whether the file is a security surface: by its old name or its new one, or by what it changes.
pub fn is_surface(file: &FileDiff, rules: &RepositoryRules) -> bool {
    let is_named = |path: &str| rules.security_paths.matches(path) || is_named_like_a_surface(path);
    is_named(&file.path) || is_named(file.base_path()) || changes_sensitive_code(file)
}

fn is_named_like_a_surface(path: &str) -> bool {
    let is_style_or_icon =
        paths::ending_of(path).is_some_and(|ending| WordList("css scss less svg").has(ending));
    CI_PLACES.iter().any(|place| path.starts_with(place))
        || paths::category(path) != Some(PathCategory::Docs)
            && !is_style_or_icon
            && has_a_word_of(SURFACE_WORDS, path)
}

fn changes_sensitive_code(file: &FileDiff) -> bool {
    let is_sensitive = |line: &str| {
        has_a_word_of(SURFACE_WORDS_IN_CODE, line)
            || RISKY_CALLS.iter().any(|call| line.contains(call))
    };
    let mut changes = file.hunks().iter().flat_map(Hunk::lines).filter(|line| line.is_change());
    paths::is_source(&file.path)
        && paths::category(&file.path).is_none()
        && changes.any(|line| is_sensitive(code::without_comment(line.text())))
}

fn has_a_word_of(words: WordList, text: &str) -> bool {
    let is_telling =
        |word: &String| words.has(word) || SURFACE_STEMS.iter().any(|stem| word.starts_with(stem));
    similarity::parts(text).iter().any(is_telling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surfaces_go_by_whole_words() {
        let surfaces = "auth/a.py src/UserSession.java db/001.sql .github/workflows/ci.yml lib/authorization.rb";
        assert!(surfaces.split(' ').all(is_named_like_a_surface));
        assert!(
            !"authors.py docs/payments.md src/obsession.rs".split(' ').any(is_named_like_a_surface)
        );
    }
}
