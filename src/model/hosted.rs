//! Posting to a hosted model, with retries that stay inside the deadline.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use super::provider::MAX_ANSWER_BYTES;
use super::{Failure, ProgressStream, Stage};
use crate::env::Environment;
use crate::error::root_cause;
use crate::{http, text};

const RETRIES: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// The URL and headers with which a hosted model is asked.
pub struct ModelEndpoint {
    url: Url,
    headers: HeaderMap,
    key_variable: &'static str,
    env: Environment,
    client: OnceCell<Client>,
}

/// A failed attempt.
struct FailedRequest {
    failure: Failure,
    retry: RetryAdvice,
}

enum RetryAdvice {
    Never,
    Soon,
    After(Duration),
}

impl ModelEndpoint {
    pub fn new(base: &Url, path: &str, key_variable: &'static str, env: &Environment) -> Self {
        let mut url = base.clone();
        url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
        Self {
            url,
            headers: HeaderMap::new(),
            key_variable,
            env: env.clone(),
            client: OnceCell::new(),
        }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Result<Self, Failure> {
        let value = http::secret_header(value).ok_or_else(|| {
            Failure::new(
                Stage::ClientInit,
                format!("{} holds characters that no key has; set it again.", self.key_variable),
            )
        })?;
        self.headers.insert(HeaderName::from_static(name), value);
        Ok(self)
    }

    /// Sends the key, after `scheme`, in this header.
    pub fn with_key(self, header: &'static str, scheme: &str) -> Result<Self, Failure> {
        let name = self.key_variable;
        let key = self.env.get(name).ok_or_else(|| {
            Failure::new(
                Stage::ClientInit,
                format!(
                    "{name} is not set; export it where crs starts, or choose another provider."
                ),
            )
        })?;
        if self.url.scheme() != "https" && !http::is_loopback(&self.url) {
            let message = format!(
                "{name} would go to {} unencrypted; use https, or unset it if that server needs none.",
                self.server()
            );
            return Err(Failure::new(Stage::ClientInit, message));
        }
        let value = format!("{scheme}{key}");
        self.with_header(header, &value)
    }

    pub async fn post(
        &self,
        request: &Value,
        deadline: Instant,
        stream: &ProgressStream,
    ) -> Result<Value, Failure> {
        let build = async || {
            http::client(&self.url).map_err(|why| {
                Failure::new(
                    Stage::ClientInit,
                    format!(
                        "HTTPS cannot be set up ({why}); install the system's CA certificates."
                    ),
                )
            })
        };
        let client = self.client.get_or_try_init(build).await?;
        let mut attempt = 0;
        loop {
            let FailedRequest { failure, retry } = match self.attempt(client, request).await {
                Ok(reply) => return Ok(reply),
                Err(refusal) => refusal,
            };
            let wait = match retry {
                RetryAdvice::Never => return Err(failure),
                RetryAdvice::Soon => http::backoff(FIRST_BACKOFF, attempt),
                RetryAdvice::After(hint) => hint,
            };
            if attempt == RETRIES || wait >= deadline.saturating_duration_since(Instant::now()) {
                return Err(failure);
            }
            stream.report_message(format!(
                "{} did not answer; trying again in {:.0} s",
                self.server(),
                wait.as_secs_f64().ceil()
            ));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn attempt(&self, client: &Client, request: &Value) -> Result<Value, FailedRequest> {
        let response =
            client.post(self.url.clone()).headers(self.headers.clone()).json(request).send().await;
        let response = response.map_err(|why| self.unreachable(&why))?;
        let status = response.status();
        let hint = http::retry_after(response.headers());
        let body = http::read_body(response, MAX_ANSWER_BYTES)
            .await
            .map_err(|why| self.unreachable(&why))?;
        let body = body.ok_or_else(|| self.undecodable("is larger than 4 MiB", ""))?;
        let reply: Value =
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        // OpenRouter reports a failure of the provider behind it inside a successful response.
        let error = [&reply["error"], &reply["choices"][0]["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        if !status.is_success() || error.is_some() {
            let inner_status = error.and_then(|error| {
                StatusCode::from_u16(error["code"].as_u64()?.try_into().ok()?).ok()
            });
            let status = if status.is_success() { inner_status.unwrap_or(status) } else { status };
            return Err(self.refused(status, error.unwrap_or(&reply), hint));
        }
        if reply.is_object() {
            Ok(reply)
        } else {
            Err(self.undecodable("is not JSON", &String::from_utf8_lossy(&body)))
        }
    }

    fn refused(&self, status: StatusCode, error: &Value, hint: Option<Duration>) -> FailedRequest {
        let details = error.to_string();
        let is_quota_spent = details.contains("PerDay") || details.contains("insufficient_quota");
        let is_too_long = ["context size", "context length", "context_length"]
            .iter()
            .any(|words| details.contains(words));
        let retry = match (status.as_u16(), hint.or_else(|| retry_delay(error))) {
            _ if is_quota_spent || is_too_long => RetryAdvice::Never,
            (402 | 408 | 429 | 500.., Some(hint)) => RetryAdvice::After(hint),
            (408 | 429 | 500.., None) => RetryAdvice::Soon,
            _ => RetryAdvice::Never,
        };
        let fix = match status.as_u16() {
            code if code == 401 || details.contains("API_KEY_INVALID") => {
                format!("check {}", self.key_variable)
            }
            code if code == 402 || is_quota_spent => {
                "add credit, or wait for the quota to renew".into()
            }
            408 | 429 | 500.. if !is_too_long => "run it again later".into(),
            _ if details.contains("context") => {
                "give the model a larger context, or choose one that has it".into()
            }
            403 => "check that the key may use this model, and the provider's content rules".into(),
            _ => "check the model's name and the provider's URL".into(),
        };
        let said = error["message"]
            .as_str()
            .or(error.as_str())
            .filter(|said| !said.is_empty())
            .unwrap_or("no reason given");
        let said = text::excerpt(self.env.mask_secrets(said).trim_end_matches('.'), 300);
        FailedRequest {
            failure: Failure::new(
                Stage::HttpStatus,
                format!("{} answered {status} ({said}); {fix}.", self.server()),
            ),
            retry,
        }
    }

    fn unreachable(&self, why: &reqwest::Error) -> FailedRequest {
        let message = format!(
            "Cannot reach {} ({}); check the network and the provider's URL.",
            self.server(),
            root_cause(why)
        );
        FailedRequest { failure: Failure::new(Stage::Request, message), retry: RetryAdvice::Soon }
    }

    fn undecodable(&self, why: &str, body: &str) -> FailedRequest {
        let message = format!("The reply of {} {why}; check the provider's URL.", self.server());
        FailedRequest {
            failure: Failure::new(Stage::Decode, message).with_raw(body),
            retry: RetryAdvice::Never,
        }
    }

    fn server(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }
}

/// The wait that Gemini asks for before a retry, as in `"retryDelay": "34s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay =
        error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.trim_end_matches('s').parse().ok()?).ok()
}
