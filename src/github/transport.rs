//! HTTP to one GitHub server: the token, retries, rate limits, and what its refusals mean.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::token::{self, Token};
use crate::env::Environment;
use crate::error::{Error, Kind, Result, root_cause};
use crate::pull::Host;
use crate::text::secrets;
use crate::{http, locked, text};

pub const JSON: &str = "application/vnd.github+json";

const REQUEST_DEADLINE: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 128 * 1024 * 1024;
const MAX_CONCURRENT: usize = 8;
/// GitHub allows 80, shared with all else that the user does.
const WRITES_A_MINUTE: usize = 60;
/// Every limit of GitHub's ends within this time, whatever a header says.
const LONGEST_LIMIT: Duration = Duration::from_secs(3600);
const RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(150);

/// A limit that ends within this time is waited out. For a longer one the user is told.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Transport {
    pub host: Host,
    pub env: Environment,
    client: OnceCell<Client>,
    token: tokio::sync::Mutex<Option<Token>>,
    offered_token: Mutex<Option<Token>>,
    slots: Semaphore,
    /// When the last writes went out. An Enterprise Server has no such limit by default.
    written: tokio::sync::Mutex<VecDeque<Instant>>,
    /// Pressing on while limited risks a ban.
    limited_until: Mutex<Option<Timestamp>>,
    /// By resource, such as `graphql`.
    budgets: Mutex<HashMap<String, Budget>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Budget {
    pub host: String,
    pub resource: String,
    pub limit: i64,
    pub remaining: i64,
    pub resets_at: Timestamp,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Transport {
    pub fn new(host: Host, env: &Environment) -> Self {
        Self {
            host,
            env: env.clone(),
            client: OnceCell::new(),
            token: tokio::sync::Mutex::default(),
            offered_token: Mutex::default(),
            slots: Semaphore::new(MAX_CONCURRENT),
            written: tokio::sync::Mutex::default(),
            limited_until: Mutex::default(),
            budgets: Mutex::default(),
        }
    }

    pub async fn token(&self) -> Result<Token> {
        let mut known = self.token.lock().await;
        match &*known {
            Some(token) => Ok(token.clone()),
            None => {
                let found = token::discover(&self.host, &self.env).await;
                Ok(known
                    .insert(
                        found.or_else(|error| locked(&self.offered_token).clone().ok_or(error))?,
                    )
                    .clone())
            }
        }
    }

    pub fn offer_token(&self, secret: String) {
        *locked(&self.offered_token) = Some(Token { secret, source: "auth-source" });
    }

    /// Sends a GraphQL request once, whatever comes of it.
    pub async fn write(&self, request: &Value) -> Result<Reply> {
        let mut written = self.written.lock().await;
        if written.len() == WRITES_A_MINUTE
            && let Some(oldest) = written.pop_front()
        {
            tokio::time::sleep_until(oldest + Duration::from_secs(60)).await;
        }
        written.extend(self.host.is_cloud().then(Instant::now));
        drop(written);
        self.send(self.client().await?.post(self.host.graphql()).json(request)).await
    }

    /// A REST read. `path` starts with a slash and is already encoded.
    pub async fn get(&self, path: &str, accept: &str) -> Result<Reply> {
        let url = format!("{}{path}", self.host.rest());
        self.read(|client, _| {
            client.get(&url).header(ACCEPT, accept).header("X-GitHub-Api-Version", "2022-11-28")
        })
        .await
    }

    /// Sends a request that is safe to repeat. `build` is told how often the server has failed on it.
    pub async fn read(&self, build: impl Fn(&Client, u32) -> RequestBuilder) -> Result<Reply> {
        let client = self.client().await?;
        let mut server_errors = 0;
        for attempt in 0..RETRIES {
            match self.send(build(client, server_errors)).await {
                Ok(reply) if reply.status.is_server_error() => server_errors += 1,
                Err(error) if error.kind == Kind::Network => {}
                Err(error) if error.kind == Kind::RateLimit => continue,
                outcome => return outcome,
            }
            tokio::time::sleep(http::backoff(FIRST_BACKOFF, attempt)).await;
        }
        self.send(build(client, server_errors)).await
    }

    /// Those that have not been renewed since. While we are told to stay away, nothing is left.
    pub fn budgets(&self) -> Vec<Budget> {
        let barred = locked(&self.limited_until).map(|resets_at| Budget {
            host: self.host.name().into(),
            resource: "all".into(),
            limit: 1,
            remaining: 0,
            resets_at,
        });
        locked(&self.budgets)
            .values()
            .cloned()
            .chain(barred)
            .filter(|budget| budget.resets_at > Timestamp::now())
            .collect()
    }

    /// The body of a successful reply. `subject` is what was asked for.
    pub fn json<T: DeserializeOwned>(&self, reply: &Reply, subject: &str) -> Result<T> {
        if !reply.status.is_success() {
            return Err(self.refusal(reply, subject));
        }
        serde_json::from_slice(&reply.body).map_err(|why| self.unreadable(&why))
    }

    pub fn unreadable(&self, why: &dyn std::fmt::Display) -> Error {
        let cause = format!("{} sent a reply that is not GitHub's ({why})", self.host.name());
        Error::new(Kind::Github, cause, "check GithubURL, and any proxy or sign-in page on the way")
    }

    pub fn not_found(&self, subject: &str) -> Error {
        let cause = format!("{} has no {subject} that your token can see", self.host.name());
        Error::new(
            Kind::NotFound,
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
        Error::new(Kind::Auth, format!("GitHub refused {subject} ({})", self.quote(message)), hint)
    }

    /// The server's own words, fit to show.
    pub fn quote(&self, message: &str) -> String {
        let used = self.token.try_lock().ok().and_then(|token| token.clone());
        let tokens: Vec<String> = used
            .into_iter()
            .chain(locked(&self.offered_token).clone())
            .map(|token| token.secret)
            .collect();
        text::excerpt(
            secrets::mask(&self.env.mask_secrets(message), &tokens).trim_end_matches('.'),
            300,
        )
    }

    pub fn refusal(&self, reply: &Reply, subject: &str) -> Error {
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
                Error::new(Kind::Github, cause, hint)
            }
        }
    }

    async fn client(&self) -> Result<&Client> {
        let build = async || {
            let api = self.host.rest().parse().map_err(Error::internal)?;
            http::client(&api).map_err(|why| {
                Error::new(
                    Kind::Network,
                    format!("HTTPS cannot be set up ({why})"),
                    "install the system's CA certificates",
                )
            })
        };
        self.client.get_or_try_init(build).await
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let token = self.token().await?;
        let bearer = http::secret_header(&format!("Bearer {}", token.secret));
        let bearer = bearer.ok_or_else(|| self.bad_token(&token))?;
        let _slot = self.slots.acquire().await;
        self.wait_out_limit().await?;
        let response = request.header(AUTHORIZATION, bearer).timeout(REQUEST_DEADLINE).send().await;
        let response = response.map_err(|why| self.unreachable(&why))?;
        let (status, headers) = (response.status(), response.headers().clone());
        tracing::debug!("{status} from {}", response.url());
        let body = http::read_body(response, MAX_REPLY_BYTES)
            .await
            .map_err(|why| self.unreachable(&why))?;
        let reply = Reply {
            status,
            headers,
            body: body.ok_or_else(|| self.unreadable(&"it is over 128 MiB"))?,
        };
        self.note_budget(&reply.headers);
        if let Some(wait) = reply.rate_limit() {
            *locked(&self.limited_until) = Timestamp::now().checked_add(wait).ok();
            return Err(rate_limited(wait));
        }
        if status == StatusCode::UNAUTHORIZED {
            // Look again next time: the user may log in meanwhile.
            *self.token.lock().await = None;
            return Err(self.bad_token(&token));
        }
        Ok(reply)
    }

    async fn wait_out_limit(&self) -> Result<()> {
        let until = *locked(&self.limited_until);
        match until
            .and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok())
        {
            Some(wait) if wait > PATIENCE => return Err(rate_limited(wait)),
            Some(wait) => tokio::time::sleep(wait).await,
            None => {}
        }
        Ok(())
    }

    fn note_budget(&self, headers: &HeaderMap) -> Option<Budget> {
        let number =
            |name: &str| http::header(headers, &format!("x-ratelimit-{name}"))?.parse().ok();
        let budget = Budget {
            host: self.host.name().into(),
            resource: http::header(headers, "x-ratelimit-resource").unwrap_or("core").into(),
            limit: number("limit")?,
            remaining: number("remaining")?,
            resets_at: Timestamp::from_second(number("reset")?).ok()?,
        };
        locked(&self.budgets).insert(budget.resource.clone(), budget)
    }

    fn bad_token(&self, token: &Token) -> Error {
        let cause = format!("{} does not accept the token from {}", self.host.name(), token.source);
        Error::new(
            Kind::Auth,
            cause,
            format!("replace it, or run `{}`", token::login_command(&self.host)),
        )
    }

    fn unreachable(&self, why: &reqwest::Error) -> Error {
        let why = root_cause(why);
        let hint = if why.to_lowercase().contains("certificate") {
            "add its authority to the system's certificates, or name them in SSL_CERT_FILE"
        } else {
            "check the network or proxy and try again"
        };
        Error::new(Kind::Network, format!("Cannot reach {} ({why})", self.host.name()), hint)
    }
}

impl Reply {
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let message = body["message"].as_str().or(body["errors"][0]["message"].as_str());
        message.unwrap_or("no reason given").to_owned()
    }

    pub fn has_next_page(&self) -> bool {
        http::header(&self.headers, "link").is_some_and(|links| links.contains("rel=\"next\""))
    }

    /// How long to stay away, if this reply says that we asked too much.
    fn rate_limit(&self) -> Option<Duration> {
        const LONGEST_REFUSAL: usize = 4096;
        let header = |name| http::header(&self.headers, name);
        let is_spent = header("x-ratelimit-remaining") == Some("0");
        let says_so = || {
            let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
            let kind = body["errors"][0]["type"].as_str().unwrap_or_default();
            kind.starts_with("RATE_LIMIT") || self.message().to_lowercase().contains("rate limit")
        };
        let is_limited = match self.status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => is_spent || header("retry-after").is_some() || says_so(),
            // GraphQL refuses with a success.
            StatusCode::OK => self.body.len() < LONGEST_REFUSAL && says_so(),
            _ => false,
        };
        let reset =
            header("x-ratelimit-reset").filter(|_| is_spent).and_then(|at| at.parse::<i64>().ok());
        let until_reset =
            reset.map(|at| at.saturating_sub(Timestamp::now().as_second()).max(1).unsigned_abs());
        is_limited.then(|| {
            http::retry_after(&self.headers)
                .unwrap_or(Duration::from_secs(until_reset.unwrap_or(60)))
                .min(LONGEST_LIMIT)
        })
    }
}

fn rate_limited(wait: Duration) -> Error {
    let minutes = usize::try_from(wait.as_secs().div_ceil(60).max(1)).unwrap_or(usize::MAX);
    let hint = format!("try again in {}", text::count(minutes, "minute"));
    Error::new(Kind::RateLimit, "GitHub's rate limit for your token is reached", hint)
}
