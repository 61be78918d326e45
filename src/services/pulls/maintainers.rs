//! Finding out which of the comments that bear on findings come from a maintainer.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::Pulls;
use crate::pull::markers::needs_a_maintainer;
use crate::pull::{Comment, Discussion, Target};

/// In one fetch, so that a crowd of strangers cannot use up the rate limit.
const PEOPLE_ASKED_ABOUT: usize = 50;

impl Pulls {
    /// Replaces GitHub's association by the writer's real access, wherever that decides anything.
    pub async fn confirm_maintainers(&self, target: &Target, discussion: &mut Discussion) {
        let Target::Pull(pull) = target else { return };
        let Ok(remote) = self.remotes.for_host(&pull.repo.host) else { return };
        let mut posts: Vec<&mut Comment> = discussion
            .posts_mut()
            .filter(|post| !post.author.bot && needs_a_maintainer(post))
            .collect();
        posts.sort_by_key(|post| !post.by_maintainer);
        let mut logins: Vec<String> = Vec::new();
        for login in posts.iter().filter_map(|post| post.author.login.as_ref()) {
            if logins.len() < PEOPLE_ASKED_ABOUT && !logins.contains(login) {
                logins.push(login.clone());
            }
        }
        let ask = async |login: String| {
            let may_write = remote.may_write(&pull.repo, &login).await.unwrap_or_else(|error| {
                tracing::warn!("What {login} says of findings does not count yet: {error}");
                Some(false)
            });
            (login, may_write)
        };
        let access: HashMap<String, Option<bool>> =
            join_all(logins.into_iter().map(ask)).await.into_iter().collect();
        for post in posts {
            let may_write = post.author.login.as_ref().and_then(|login| *access.get(login)?);
            post.by_maintainer = may_write.unwrap_or(post.by_maintainer);
        }
    }
}
