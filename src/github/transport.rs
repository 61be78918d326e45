//! HTTP to one GitHub server: the token, retries, and what its refusals mean.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::limits;
use super::limits::{RateBudget, RateLimiter};
use super::token::{self, GithubToken};
use crate::blocking::blocking;
use crate::env::Environment;
use crate::error::{Error, ErrorKind, Result, root_cause};
use crate::pull::GithubHost;
use crate::text::secrets;
use crate::{http, text};

pub const JSON: &str = "application/vnd.github+json";

const API_VERSION: (&str, &str) = ("X-GitHub-Api-Version", "2022-11-28");
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 128 * 1024 * 1024;
const MAX_CONCURRENT: usize = 8;
/// The pause that GitHub asks for between writes. An Enterprise Server has no such limit by
/// default.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(150);

/// Sends authenticated requests to one server, within its rate limits.
pub struct GithubTransport {
    pub host: GithubHost,
    pub env: Environment,
    client: OnceCell<Client>,
    token: tokio::sync::Mutex<Option<GithubToken>>,
    offered_token: Mutex<Option<GithubToken>>,
    slots: Semaphore,
    last_write: tokio::sync::Mutex<Option<Instant>>,
    limits: Mutex<RateLimiter>,
}

/// An HTTP response with its whole body.
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl GithubTransport {
    pub fn new(host: GithubHost, env: &Environment) -> Self {
        Self {
            host,
            env: env.clone(),
            client: OnceCell::new(),
            token: tokio::sync::Mutex::default(),
            offered_token: Mutex::default(),
            slots: Semaphore::new(MAX_CONCURRENT),
            last_write: tokio::sync::Mutex::default(),
            limits: Mutex::default(),
        }
    }

    pub async fn token(&self) -> Result<GithubToken> {
        let mut known = self.token.lock().await;
        if let Some(token) = &*known {
            return Ok(token.clone());
        }
        let found = token::discover(&self.host, &self.env).await;
        let token = found.or_else(|error| self.offered_token.lock().clone().ok_or(error))?;
        *known = Some(token.clone());
        Ok(token)
    }

    pub fn offer_token(&self, secret: String) {
        *self.offered_token.lock() = Some(GithubToken { secret, source: "auth-source" });
    }

    /// Sends a GraphQL request once, whatever comes of it.
    pub async fn write(&self, request: &Value) -> Result<HttpReply> {
        self.wait_for_a_turn_to_write().await;
        self.send(self.client().await?.post(self.host.graphql()).json(request)).await
    }

    /// Sends a REST request once, whatever comes of it. `path` is as for [`Self::get`].
    pub async fn write_rest(&self, method: Method, path: &str, body: &Value) -> Result<HttpReply> {
        self.wait_for_a_turn_to_write().await;
        let request = self.client().await?.request(method, format!("{}{path}", self.host.rest()));
        self.send(request.header(ACCEPT, JSON).header(API_VERSION.0, API_VERSION.1).json(body))
            .await
    }

    async fn wait_for_a_turn_to_write(&self) {
        if self.host.is_cloud() {
            let mut last_write = self.last_write.lock().await;
            if let Some(last) = *last_write {
                tokio::time::sleep_until(last + BETWEEN_WRITES).await;
            }
            *last_write = Some(Instant::now());
        }
    }

    /// Sends a REST GET request. `path` starts with a slash and is already encoded.
    pub async fn get(&self, path: &str, accept: &str) -> Result<HttpReply> {
        let url = format!("{}{path}", self.host.rest());
        self.read(|client, _| {
            client.get(&url).header(ACCEPT, accept).header(API_VERSION.0, API_VERSION.1)
        })
        .await
    }

    /// Sends a request that is safe to repeat. `build` is told how often the server has failed on it.
    pub async fn read(&self, build: impl Fn(&Client, u32) -> RequestBuilder) -> Result<HttpReply> {
        let client = self.client().await?;
        let mut server_errors = 0;
        for attempt in 0..RETRIES {
            match self.send(build(client, server_errors)).await {
                Ok(reply) if reply.status.is_server_error() => server_errors += 1,
                Err(error) if error.kind == ErrorKind::Network => {}
                Err(error) if error.kind == ErrorKind::RateLimit => continue,
                outcome => return outcome,
            }
            tokio::time::sleep(http::backoff(FIRST_BACKOFF, attempt)).await;
        }
        self.send(build(client, server_errors)).await
    }

    pub fn budgets(&self) -> Vec<RateBudget> {
        self.limits.lock().budgets(self.host.name())
    }

    /// Parses the body of a successful reply. `subject` is what was asked for, for messages.
    pub fn json<T: DeserializeOwned>(&self, reply: &HttpReply, subject: &str) -> Result<T> {
        if !reply.status.is_success() {
            return Err(self.refusal(reply, subject));
        }
        serde_json::from_slice(&reply.body).map_err(|why| self.unreadable(&why))
    }

    pub fn unreadable(&self, why: &dyn std::fmt::Display) -> Error {
        let cause = format!("{} sent a reply that is not GitHub's ({why})", self.host.name());
        Error::new(
            ErrorKind::Github,
            cause,
            "check GithubURL, and any proxy or sign-in page on the way",
        )
    }

    pub fn not_found(&self, subject: &str) -> Error {
        let cause = format!("{} has no {subject} that your token can see", self.host.name());
        Error::new(
            ErrorKind::NotFound,
            cause,
            "check the name, and that the token has access to the repository",
        )
    }

    pub fn forbidden(&self, headers: &HeaderMap, subject: &str, message: &str) -> Error {
        let sign_in =
            http::header(headers, "x-github-sso").and_then(|value| value.split_once("url="));
        let hint = match (sign_in, http::header(headers, "x-accepted-github-permissions")) {
            (Some((_, url)), _) => format!("authorize the token for the organization at {url}"),
            (None, Some(needed)) => format!("grant the token {needed}"),
            (None, None) => "give the token access (the `repo` scope, or read access to contents and write access to pull requests)".into(),
        };
        Error::new(
            ErrorKind::Auth,
            format!("GitHub refused {subject} ({})", self.quote(message)),
            hint,
        )
    }

    /// Makes a message from the server fit to show: masks the secrets in it and shortens it.
    pub fn quote(&self, message: &str) -> String {
        let used = self.token.try_lock().ok().and_then(|token| token.clone());
        let tokens: Vec<String> = used
            .into_iter()
            .chain(self.offered_token.lock().clone())
            .map(|token| token.secret)
            .collect();
        text::excerpt(
            secrets::mask(&self.env.mask_secrets(message), &tokens).trim_end_matches('.'),
            300,
        )
    }

    pub fn refusal(&self, reply: &HttpReply, subject: &str) -> Error {
        match reply.status {
            StatusCode::NOT_FOUND => self.not_found(subject),
            StatusCode::FORBIDDEN => self.forbidden(&reply.headers, subject, &reply.message()),
            status => {
                let cause = format!(
                    "GitHub answered {status} for {subject} ({})",
                    self.quote(&reply.message())
                );
                let hint = if status.is_redirection() {
                    "check GithubURL"
                } else {
                    "try again in a moment"
                };
                Error::new(ErrorKind::Github, cause, hint)
            }
        }
    }

    async fn client(&self) -> Result<&Client> {
        let build = async || {
            let api = self.host.rest().parse().map_err(Error::internal)?;
            http::client(&api).map_err(|why| {
                Error::new(
                    ErrorKind::Network,
                    format!("HTTPS cannot be set up ({why})"),
                    "install the system's CA certificates",
                )
            })
        };
        self.client.get_or_try_init(build).await
    }

    /// The value of the header `Authorization`.
    pub fn bearer(&self, token: &GithubToken) -> Result<HeaderValue> {
        http::secret_header(&format!("Bearer {}", token.secret))
            .ok_or_else(|| self.bad_token(token))
    }

    async fn send(&self, request: RequestBuilder) -> Result<HttpReply> {
        let token = self.token().await?;
        let bearer = self.bearer(&token)?;
        let _slot = self.slots.acquire().await;
        let (client, request) =
            request.header(AUTHORIZATION, bearer).timeout(REQUEST_DEADLINE).build_split();
        let request = request.map_err(|why| self.unreachable(&why))?;
        let resource = if request.url().path().ends_with("/graphql") { "graphql" } else { "core" };
        let wait = self.limits.lock().wait(resource)?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        let response = client.execute(request).await;
        let response = response.map_err(|why| self.unreachable(&why))?;
        let status = response.status();
        let headers = response.headers().clone();
        tracing::debug!("{status} from {}", response.url());
        let body = http::read_body(response, MAX_REPLY_BYTES)
            .await
            .map_err(|why| self.unreachable(&why))?;
        let reply = HttpReply {
            status,
            headers,
            body: body.ok_or_else(|| self.unreadable(&"it is over 128 MiB"))?,
        };
        // Telling takes a pass over the whole reply, which can be many megabytes.
        let (is_limited, reply) = blocking(move || (limits::is_limited(&reply), reply)).await?;
        self.limits.lock().note(self.host.name(), resource, &reply, is_limited)?;
        if status == StatusCode::UNAUTHORIZED {
            // Look again next time: the user may log in meanwhile.
            *self.token.lock().await = None;
            return Err(self.bad_token(&token));
        }
        Ok(reply)
    }

    fn bad_token(&self, token: &GithubToken) -> Error {
        let cause = format!("{} does not accept the token from {}", self.host.name(), token.source);
        Error::new(
            ErrorKind::Auth,
            cause,
            format!("replace it, or run `{}`", token::login_command(&self.host)),
        )
    }

    pub fn unreachable(&self, why: &reqwest::Error) -> Error {
        let why = root_cause(why);
        let hint = if why.to_lowercase().contains("certificate") {
            "add its authority to the system's certificates, or name them in SSL_CERT_FILE"
        } else {
            "check the network or proxy and try again"
        };
        Error::new(ErrorKind::Network, format!("Cannot reach {} ({why})", self.host.name()), hint)
    }
}

impl HttpReply {
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let message = body["message"].as_str().or(body["errors"][0]["message"].as_str());
        message.unwrap_or("no reason given").to_owned()
    }

    pub fn has_next_page(&self) -> bool {
        http::header(&self.headers, "link").is_some_and(|links| links.contains("rel=\"next\""))
    }
}
