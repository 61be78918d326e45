//! The images that people paste into a pull request.

use regex::Regex;
use reqwest::StatusCode;
use serde_json::json;
use url::Url;

use super::Github;
use super::download::{Download, Overflow};
use crate::error::{Error, ErrorKind, Result};
use crate::pull::RepoRef;

const MAX_IMAGE_BYTES: usize = 25 * 1024 * 1024;

impl Github {
    /// Fetches an image, whose address must be one of this server's [own](crate::pull::GithubHost::own_image).
    pub async fn image(&self, repo: &RepoRef, mut url: Url) -> Result<Vec<u8>> {
        if let ["", owner, name, "blob", rest] = url.path().splitn(5, '/').collect::<Vec<_>>()[..] {
            url.set_path(&format!("/{owner}/{name}/raw/{rest}"));
        }
        let mut image = self.download_image(url.clone()).await?;
        // Only a classic token opens a private upload. Any token gets a signed address for it.
        if image.status == StatusCode::NOT_FOUND
            && let Some(signed) = self.signed_address(repo, &url).await?
        {
            image = self.download_image(signed).await?;
        }
        let cause = match image {
            Download { is_cut: true, .. } => "The image is over 25 MiB".into(),
            Download { status: StatusCode::OK, bytes, .. } => return Ok(bytes),
            Download { status, .. } => format!("GitHub answered {status} for the image"),
        };
        Err(Error::new(ErrorKind::NotFound, cause, "open it in the browser"))
    }

    async fn download_image(&self, url: Url) -> Result<Download> {
        self.transport.download(url, MAX_IMAGE_BYTES, Overflow::Stop).await
    }

    /// The address that GitHub's own page would show an upload from. It is good for five minutes.
    async fn signed_address(&self, repo: &RepoRef, upload: &Url) -> Result<Option<Url>> {
        let markdown =
            json!({"text": format!("![]({upload})"), "mode": "gfm", "context": repo.to_string()});
        let renderer = format!("{}/markdown", self.transport.host.rest());
        let page = self.transport.read(|client, _| client.post(&renderer).json(&markdown)).await?;
        let page = String::from_utf8_lossy(&page.body);
        let source = Regex::new(r#"<img src="([^"]+)""#).map_err(Error::internal)?;
        let signed =
            source.captures(&page).and_then(|found| found[1].replace("&amp;", "&").parse().ok());
        Ok(signed.filter(|signed| signed != upload))
    }
}
