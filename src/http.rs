//! What every HTTP client of ours has in common.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, redirect};
use url::{Host, Url};

use crate::error::root_cause;

const MAX_REDIRECTS: usize = 5;

/// A client for `server` that follows no redirect to another origin, so that neither a credential
/// nor anybody's code can be led there.
pub fn client(server: &Url) -> Result<Client, String> {
    let origin = server.origin();
    let same_origin = redirect::Policy::custom(move |attempt| {
        if attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = Client::builder()
        .user_agent(concat!("crs/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .redirect(same_origin);
    if is_loopback(server) {
        builder = builder.no_proxy();
    }
    if server.scheme() == "http" {
        // Reading the system's certificates takes tens of milliseconds, and fails where it has none.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| root_cause(&error))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A header value that no log will print. `None` if it holds what a header cannot.
pub fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::from_str(value).ok()?;
    header.set_sensitive(true);
    Some(header)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The wait that `Retry-After` asks for, whether it gives seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = header(headers, RETRY_AFTER.as_str())?.trim();
    let seconds = value.parse().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0))
    });
    Duration::try_from_secs_f64(seconds?).ok()
}

/// The body, or `None` if it is longer than `limit`.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The wait before retry number `attempt` (from 0): doubling, with jitter.
pub fn backoff(first: Duration, attempt: u32) -> Duration {
    (first * 2u32.pow(attempt.min(6))).mul_f64(0.75 + fastrand::f64() / 2.0)
}
