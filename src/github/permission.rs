//! Asking whether someone may write to a repository.
//!
//! A comment's `authorAssociation` is no test of that. A job's token cannot see a private membership,
//! and a member may have only read access.

use reqwest::StatusCode;
use serde_json::Value;

use super::Github;
use super::transport::JSON;
use crate::error::Result;
use crate::pull::RepoRef;
use crate::text;

impl Github {
    /// Whether `login` may write to `repo`. `None` if GitHub does not tell this token, as when the
    /// token's own user may not push.
    pub async fn may_write(&self, repo: &RepoRef, login: &str) -> Result<Option<bool>> {
        let path = format!("/repos/{repo}/collaborators/{}/permission", text::url_path(login));
        if let Some(known) = self.permissions.get(&path) {
            return Ok(known);
        }
        let reply = self.transport.get(&path, JSON).await?;
        let may_write = match reply.status {
            StatusCode::FORBIDDEN => None,
            StatusCode::NOT_FOUND => Some(false),
            _ => {
                let answer: Value =
                    self.transport.json(&reply, &format!("the access of {login}"))?;
                Some(matches!(answer["permission"].as_str(), Some("admin" | "write")))
            }
        };
        self.permissions.insert(path, may_write);
        Ok(may_write)
    }
}
