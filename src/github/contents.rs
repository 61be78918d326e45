//! Fetching one file at one commit.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::StatusCode;
use serde_json::Value;

use super::Github;
use super::transport::JSON;
use crate::error::Result;
use crate::git::PathContent;
use crate::pull::RepoRef;

impl Github {
    /// Fetches the content of `path` at commit `sha`. `path` must have no `.` or `..` part, which a
    /// URL would resolve.
    pub async fn file(&self, repo: &RepoRef, sha: &str, path: &str) -> Result<PathContent> {
        let address = format!("/repos/{repo}/contents/{}?ref={sha}", crate::text::url_path(path));
        let reply = self.transport.get(&address, JSON).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(PathContent::Absent);
        }
        let entry: Value = self.transport.json(&reply, path)?;
        if entry["type"] != "file" {
            return Ok(PathContent::Other);
        }
        if entry["encoding"] == "base64" {
            let lines = entry["content"].as_str().unwrap_or_default();
            let decoded = STANDARD.decode(lines.split_whitespace().collect::<String>());
            return decoded.map(PathContent::File).map_err(|why| self.transport.unreadable(&why));
        }
        // GitHub gives a file of over 1 MB only in the raw media type.
        let raw = self.transport.get(&address, "application/vnd.github.raw+json").await?;
        if raw.status.is_success() {
            Ok(PathContent::File(raw.body))
        } else {
            Err(self.transport.refusal(&raw, path))
        }
    }
}
