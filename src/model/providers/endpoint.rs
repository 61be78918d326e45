//! Posting to a hosted model and reading its reply, with retries that stay inside the deadline.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use super::hosted::ApiFormat;
use super::refusal::{FailedRequest, RetryAdvice, ServerRefusal};
use super::{MAX_ANSWER_BYTES, ProviderCall};
use crate::env::Environment;
use crate::error::root_cause;
use crate::http;
use crate::model::{Failure, Stage};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// The retries for a server that is down or broken, which take about eight seconds.
const RETRIES: u32 = 4;

/// The retries for a server that is only busy, which take about five minutes.
const PATIENT_RETRIES: u32 = 11;

/// The limit on a stream's size. Its events wrap each few letters in far more JSON.
const MAX_STREAM_BYTES: usize = 16 * MAX_ANSWER_BYTES;

/// The address and headers with which a hosted model is asked.
pub struct ModelEndpoint {
    base: Url,
    headers: HeaderMap,
    key_variable: &'static str,
    env: Environment,
    client: OnceCell<Client>,
}

/// One request to a model's API.
pub struct ApiRequest {
    /// The path below the provider's URL, with any query.
    pub path: String,
    pub body: Value,
}

impl ModelEndpoint {
    pub fn new(base: &Url, key_variable: &'static str, env: &Environment) -> Self {
        Self {
            base: base.clone(),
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
        if self.base.scheme() != "https" && !http::is_loopback(&self.base) {
            let message = format!(
                "{name} would go to {} unencrypted; use https, or unset it if that server needs none.",
                self.server()
            );
            return Err(Failure::new(Stage::ClientInit, message));
        }
        let value = format!("{scheme}{key}");
        self.with_header(header, &value)
    }

    /// Sends the request until it is answered. A streamed reply is returned in the shape of a whole one.
    pub async fn post(
        &self,
        request: &ApiRequest,
        format: &dyn ApiFormat,
        call: &ProviderCall<'_>,
    ) -> Result<Value, FailedRequest> {
        let mut retries = 0;
        loop {
            let failed = match self.attempt(request, format, call).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let time_left = call.deadline.saturating_duration_since(Instant::now());
            let Some(wait) = wait_before(retries, failed.retry).filter(|wait| *wait < time_left)
            else {
                return Err(failed);
            };
            let seconds = wait.as_secs_f64().ceil();
            (call.on_wait)(format!(
                "{} is busy or out of reach; trying again in {seconds:.0} s",
                self.server()
            ));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        request: &ApiRequest,
        format: &dyn ApiFormat,
        call: &ProviderCall<'_>,
    ) -> Result<Value, FailedRequest> {
        let post = self.client().await?.post(self.url_of(request));
        let response = post.headers(self.headers.clone()).json(&request.body).send().await;
        let response = response.map_err(|why| self.unreachable(&why))?;
        let content_type = http::header(response.headers(), CONTENT_TYPE.as_str());
        let is_a_stream = content_type.is_some_and(|kind| kind.starts_with("text/event-stream"));
        if is_a_stream && response.status().is_success() {
            return self.read_stream(response, format, call).await;
        }
        let reply = self.read_whole(response).await?;
        if let Some(on_text) = call.on_text {
            on_text(&format.read(&reply).text);
        }
        Ok(reply)
    }

    async fn read_whole(&self, response: Response) -> Result<Value, FailedRequest> {
        let status = response.status();
        let headers = response.headers().clone();
        let body = http::read_body(response, MAX_ANSWER_BYTES)
            .await
            .map_err(|why| self.unreachable(&why))?;
        let body = body.ok_or_else(|| self.undecodable("is larger than 4 MiB", ""))?;
        let reply: Value =
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        self.ensure_no_error(status, &headers, &reply)?;
        if reply.is_object() {
            Ok(reply)
        } else {
            Err(self.undecodable("is not JSON", &String::from_utf8_lossy(&body)))
        }
    }

    async fn read_stream(
        &self,
        response: Response,
        format: &dyn ApiFormat,
        call: &ProviderCall<'_>,
    ) -> Result<Value, FailedRequest> {
        let chunks = stream::try_unfold((response, 0), |(mut response, bytes)| async move {
            let chunk =
                response.chunk().await?.filter(|chunk| bytes + chunk.len() <= MAX_STREAM_BYTES);
            Ok::<_, reqwest::Error>(chunk.map(|chunk| {
                let bytes = bytes + chunk.len();
                (chunk, (response, bytes))
            }))
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(chunks));
        let mut reply = Value::Null;
        let mut text = String::new();
        while let Some(event) = events.next().await {
            // A reply that breaks off has no reason for stopping, which its reader takes for a failure.
            let Ok(event) = event else { break };
            // What is not JSON, such as the `[DONE]` at the end, says nothing of the answer.
            let Ok(event) = serde_json::from_str(&event.data.unwrap_or_default()) else { continue };
            if let Err(failed) = self.ensure_no_error(StatusCode::OK, &HeaderMap::new(), &event) {
                return Err(failed.after_text(&text));
            }
            let piece = format.add_event(&mut reply, &event);
            text += &piece;
            if text.len() > MAX_ANSWER_BYTES {
                return Err(self.undecodable("is larger than 4 MiB", ""));
            }
            if let Some(on_text) = call.on_text {
                on_text(&piece);
            }
        }
        Ok(reply)
    }

    fn ensure_no_error(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        reply: &Value,
    ) -> Result<(), FailedRequest> {
        match ServerRefusal::in_reply(status, headers, reply) {
            Some(refusal) => Err(refusal.explain(self.server(), self.key_variable, &self.env)),
            None => Ok(()),
        }
    }

    async fn client(&self) -> Result<&Client, FailedRequest> {
        let client = self.client.get_or_try_init(async || http::client(&self.base)).await;
        client.map_err(|why| {
            let message =
                format!("HTTPS cannot be set up ({why}); install the system's CA certificates.");
            FailedRequest::new(Failure::new(Stage::ClientInit, message), RetryAdvice::Never)
        })
    }

    fn url_of(&self, request: &ApiRequest) -> Url {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    fn unreachable(&self, why: &reqwest::Error) -> FailedRequest {
        let message = format!(
            "Cannot reach {} ({}); check the network and the provider's URL.",
            self.server(),
            root_cause(why)
        );
        FailedRequest::new(Failure::new(Stage::Request, message), RetryAdvice::Briefly)
    }

    fn undecodable(&self, why: &str, body: &str) -> FailedRequest {
        let message = format!("The reply of {} {why}; check the provider's URL.", self.server());
        FailedRequest::new(Failure::new(Stage::Decode, message).with_raw(body), RetryAdvice::Never)
    }

    fn server(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }
}

/// The wait before another try, after this many `retries`. `None` if there is to be none.
fn wait_before(retries: u32, advice: RetryAdvice) -> Option<Duration> {
    let backoff = (FIRST_BACKOFF * 2_u32.pow(retries)).min(LONGEST_BACKOFF);
    // Calls that were refused together must not come back together.
    let with_jitter = |wait: Duration| {
        wait.saturating_add(wait.min(LONGEST_BACKOFF).mul_f64(fastrand::f64() / 4.0))
    };
    let wait = match advice {
        RetryAdvice::Briefly if retries < RETRIES => backoff,
        RetryAdvice::Patiently if retries < PATIENT_RETRIES => backoff,
        RetryAdvice::After(hint) if retries < RETRIES => hint,
        RetryAdvice::After(hint) if retries < PATIENT_RETRIES => {
            hint.max(FIRST_BACKOFF * 2_u32.pow(retries - RETRIES))
        }
        _ => return None,
    };
    Some(with_jitter(wait))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_server_is_waited_for_through_minutes_and_a_broken_one_for_seconds() {
        let seconds = |advice| {
            (0..).map_while(|retries| wait_before(retries, advice)).sum::<Duration>().as_secs()
        };
        assert!((7..10).contains(&seconds(RetryAdvice::Briefly)));
        assert!((300..380).contains(&seconds(RetryAdvice::Patiently)));
        assert!((63..80).contains(&seconds(RetryAdvice::After(Duration::ZERO))));
    }
}
