//! Finding out which of the comments that bear on findings come from a maintainer.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::Pulls;
use crate::error::Result;
use crate::pull::markers::{needs_a_maintainer, only_reopens};
use crate::pull::{Comment, Discussion, Target};

/// The most people whose access is looked up in one fetch, so that comments by many strangers
/// cannot use up the rate limit.
const MAX_ACCESS_LOOKUPS: usize = 50;

impl Pulls {
    /// Corrects `by_maintainer` on the posts for which it matters, by asking GitHub for each
    /// author's real access. The association that comes with a post is only a hint.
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
            if logins.len() < MAX_ACCESS_LOOKUPS && !logins.contains(login) {
                logins.push(login.clone());
            }
        }
        let look_up_access = async |login: String| {
            let may_write = remote.may_write(&pull.repo, &login).await;
            if let Err(error) = &may_write {
                tracing::warn!("What {login} says against a finding does not count yet: {error}");
            }
            (login, may_write)
        };
        let access: HashMap<String, Result<Option<bool>>> =
            join_all(logins.into_iter().map(look_up_access)).await.into_iter().collect();
        for post in posts {
            match post.author.login.as_ref().and_then(|login| access.get(login)) {
                Some(Ok(Some(may_write))) => post.by_maintainer = *may_write,
                // In doubt, an order may reopen a finding, and may not clear one.
                Some(Err(_)) => post.by_maintainer = only_reopens(&post.body),
                Some(Ok(None)) | None => {}
            }
        }
    }
}
