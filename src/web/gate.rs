//! Who gets in: only a request with the secret, for our own host, and from our own pages.
//!
//! The secret is the first part of every path. A cookie would also go to every other server on this
//! machine, since browsers do not tell ports apart for those.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN, UPGRADE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::site::WebSite;
use crate::error::{Error, Result};

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS_OF_EVERY_REPLY: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub struct RequestGate {
    secret: String,
    port: u16,
}

impl RequestGate {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self { secret: random_name()?, port })
    }

    /// The path that every page is under, without a final slash.
    pub fn root_path(&self) -> String {
        format!("/{}", self.secret)
    }

    /// The address of the list, which the other pages are relative to.
    pub fn root_url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secret)
    }

    fn refusal_of(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(HeaderValue::as_bytes);
        // Another site can make its own name lead to 127.0.0.1, but cannot change the name that is sent.
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let Some(host) = own_hosts.iter().find(|host| header(HOST) == Some(host.as_bytes())) else {
            return Some(
                "That is not this server's name. Use the address that crs printed, with the same port.",
            );
        };
        let given = request.uri().path().split('/').nth(1).unwrap_or_default();
        if !bool::from(given.as_bytes().ct_eq(self.secret.as_bytes())) {
            return Some(
                "This address lacks the secret of this server, which is new at each start. \
                Use the one that `crs web` printed, or run M-x crs-open-web again.",
            );
        }
        let only_reads =
            matches!(*request.method(), Method::GET | Method::HEAD) && header(UPGRADE).is_none();
        let is_from_our_page = match header(ORIGIN) {
            Some(origin) => origin == format!("http://{host}").as_bytes(),
            None => only_reads,
        };
        (!is_from_our_page).then_some("Only the pages of crs may ask for that.")
    }
}

pub async fn check(State(site): State<Arc<WebSite>>, request: Request, next: Next) -> Response {
    let mut response = match site.gate.refusal_of(&request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS_OF_EVERY_REPLY {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// 128 random bits from the operating system, in hexadecimal.
pub fn random_name() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
