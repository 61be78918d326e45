//! Fetching a log or an image. GitHub redirects to a store on another server, which must not see the
//! token.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, LOCATION};
use reqwest::{Response, StatusCode};
use url::Url;

use super::transport::GithubTransport;
use crate::error::{Error, ErrorKind, Result};
use crate::http;

const DEADLINE: Duration = Duration::from_secs(180);
const MAX_SERVERS: usize = 4;

/// The body of a download, as far as it was kept.
pub struct Download {
    pub status: StatusCode,
    pub bytes: Vec<u8>,
    /// Whether the body was longer than the limit.
    pub is_cut: bool,
}

/// What to do with a body that is longer than the limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    KeepTheEnd,
    Stop,
}

impl GithubTransport {
    /// Fetches `url`. The token goes with it only if it is an address of this server, and never
    /// follows a redirect to another.
    pub async fn download(
        &self,
        mut url: Url,
        limit: usize,
        overflow: Overflow,
    ) -> Result<Download> {
        let is_ours =
            |address: String| address.parse().is_ok_and(|own: Url| own.origin() == url.origin());
        let is_ours = is_ours(self.host.rest()) || is_ours(self.host.web().into());
        let mut bearer = if is_ours { Some(self.bearer(&self.token().await?)?) } else { None };
        for _ in 0..MAX_SERVERS {
            let client = http::client(&url).map_err(Error::internal)?;
            let mut request = client.get(url.clone()).timeout(DEADLINE);
            if let Some(bearer) = bearer.take() {
                request = request.header(AUTHORIZATION, bearer);
            }
            let response = request.send().await.map_err(|why| self.unreachable(&why))?;
            let location = http::header(response.headers(), LOCATION.as_str());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return read(response, limit, overflow).await.map_err(|why| self.unreachable(&why));
            };
            let is_as_safe = |next: &Url| next.scheme() == "https" || next.scheme() == url.scheme();
            let next = url.join(location).ok().filter(is_as_safe);
            url = next
                .ok_or_else(|| self.unreadable(&"it redirects to an address that is not https"))?;
        }
        Err(Error::new(ErrorKind::Github, "GitHub redirects without end", "try again in a moment"))
    }
}

async fn read(
    mut response: Response,
    limit: usize,
    overflow: Overflow,
) -> reqwest::Result<Download> {
    let mut download = Download { status: response.status(), bytes: Vec::new(), is_cut: false };
    while let Some(chunk) = response.chunk().await? {
        download.bytes.extend_from_slice(&chunk);
        download.is_cut |= download.bytes.len() > limit;
        if download.is_cut && overflow == Overflow::Stop {
            break;
        }
        if download.bytes.len() > 2 * limit {
            download.bytes.drain(..limit);
        }
    }
    download.bytes.drain(..download.bytes.len().saturating_sub(limit));
    Ok(download)
}
