//! What GitHub has said of its rate limits, and how long we must stay away.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::transport::HttpReply;
use crate::error::{Error, ErrorKind, Result};
use crate::{http, text};

/// The wait when GitHub does not say how long to wait. It doubles with each refusal in a row.
const FIRST_WAIT: Duration = Duration::from_secs(60);

/// The longest wait. Every limit of GitHub's ends within this time, whatever a header says.
const LONGEST_LIMIT: Duration = Duration::from_secs(3600);

/// The longest limit that is waited out. For a longer one the user is told.
const LONGEST_SILENT_WAIT: Duration = Duration::from_secs(10);

/// The resource name for a secondary limit, which bars every resource.
const EVERY_RESOURCE: &str = "all";

/// The state of one server's rate limits.
#[derive(Default)]
pub struct RateLimiter {
    /// The last known budget of each resource, such as `graphql`.
    budgets: HashMap<String, RateBudget>,
    /// When each limited resource may be used again. Sending requests while limited risks a ban.
    barred_until: HashMap<&'static str, Timestamp>,
    refusals_in_a_row: u32,
}

/// What is left of one rate limit, and when it resets.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RateBudget {
    /// The GitHub server.
    pub host: String,
    /// GitHub's name for the limit, such as `core` or `graphql`. It is `all` while GitHub bars
    /// every request.
    pub resource: String,
    /// How much may be used in one period.
    pub limit: i64,
    /// How much is left in this period.
    pub remaining: i64,
    /// When the next period starts.
    #[schemars(with = "crate::text::TimeText")]
    pub resets_at: Timestamp,
}

#[derive(Deserialize)]
struct ErrorsOnly {
    errors: Vec<serde_json::Value>,
}

impl RateLimiter {
    /// How long to wait before a request. An error if that is too long.
    pub fn wait(&self, resource: &str) -> Result<Duration> {
        let bars = [resource, EVERY_RESOURCE].map(|name| self.barred_until.get(name));
        let left = bars.into_iter().flatten().max().map(|at| at.duration_since(Timestamp::now()));
        match left.and_then(|left| Duration::try_from(left).ok()).unwrap_or_default() {
            wait if wait > LONGEST_SILENT_WAIT => Err(rate_limited(wait)),
            wait => Ok(wait),
        }
    }

    /// Records the limits that a reply reports. Returns an error if it `is_limited`.
    pub fn note(
        &mut self,
        host: &str,
        resource: &'static str,
        reply: &HttpReply,
        is_limited: bool,
    ) -> Result<()> {
        if let Some(budget) = budget(host, reply) {
            self.budgets.insert(budget.resource.clone(), budget);
        }
        let is_spent = is_spent(reply);
        if !is_limited {
            self.refusals_in_a_row = 0;
            return Ok(());
        }
        let reset = if is_spent { number(reply, "reset") } else { None };
        let until_reset = reset.map(|at| at.saturating_sub(Timestamp::now().as_second()).max(1));
        let wait = http::retry_after(&reply.headers)
            .or(until_reset.map(|seconds| Duration::from_secs(seconds.unsigned_abs())))
            .unwrap_or(FIRST_WAIT * 2u32.pow(self.refusals_in_a_row.min(6)))
            .min(LONGEST_LIMIT);
        let barred = if is_spent { resource } else { EVERY_RESOURCE };
        let now = Timestamp::now();
        let until = self.barred_until.entry(barred).or_default();
        // Requests that were under way together are one refusal.
        if *until <= now {
            self.refusals_in_a_row += 1;
        }
        *until = now.checked_add(wait).unwrap_or(now).max(*until);
        Err(rate_limited(wait))
    }

    /// The budgets that have not reset since they were reported. While a secondary limit lasts,
    /// they include one for every resource with nothing left.
    pub fn budgets(&self, host: &str) -> Vec<RateBudget> {
        let barred = self.barred_until.get(EVERY_RESOURCE).map(|until| RateBudget {
            host: host.into(),
            resource: EVERY_RESOURCE.into(),
            limit: 1,
            remaining: 0,
            resets_at: *until,
        });
        let all = self.budgets.values().cloned().chain(barred);
        all.filter(|budget| budget.resets_at > Timestamp::now()).collect()
    }
}

fn number(reply: &HttpReply, name: &str) -> Option<i64> {
    http::header(&reply.headers, &format!("x-ratelimit-{name}"))?.parse().ok()
}

fn budget(host: &str, reply: &HttpReply) -> Option<RateBudget> {
    Some(RateBudget {
        host: host.into(),
        resource: http::header(&reply.headers, "x-ratelimit-resource").unwrap_or("core").into(),
        limit: number(reply, "limit")?,
        remaining: number(reply, "remaining")?,
        resets_at: Timestamp::from_second(number(reply, "reset")?).ok()?,
    })
}

pub fn is_limited(reply: &HttpReply) -> bool {
    let mentions_limit = |message: &str| {
        let message = message.to_lowercase();
        // "Submitted too quickly" is how GitHub words its limit on creating content.
        message.contains("rate limit") || message.contains("submitted too quickly")
    };
    let is_limit_error = |error: &serde_json::Value| {
        error["type"].as_str().is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
            || error["message"].as_str().or(error.as_str()).is_some_and(mentions_limit)
    };
    let has_limit_error = || {
        serde_json::from_slice(&reply.body)
            .is_ok_and(|ErrorsOnly { errors }| errors.iter().any(is_limit_error))
    };
    match reply.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => {
            is_spent(reply)
                || reply.headers.contains_key("retry-after")
                || mentions_limit(&reply.message())
                || has_limit_error()
        }
        // GraphQL reports a rate limit with the status 200.
        StatusCode::OK => has_limit_error(),
        StatusCode::UNPROCESSABLE_ENTITY => mentions_limit(&reply.message()) || has_limit_error(),
        _ => false,
    }
}

fn is_spent(reply: &HttpReply) -> bool {
    http::header(&reply.headers, "x-ratelimit-remaining") == Some("0")
}

fn rate_limited(wait: Duration) -> Error {
    let minutes = usize::try_from(wait.as_secs().div_ceil(60).max(1)).unwrap_or(usize::MAX);
    let hint = format!("try again in {}", text::count(minutes, "minute"));
    Error::new(ErrorKind::RateLimit, "GitHub's rate limit for your token is reached", hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refuse(limits: &mut RateLimiter, resource: &'static str, headers: &[(&'static str, &str)]) {
        let header = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        let headers = headers.iter().map(header).collect();
        let reply = HttpReply { status: StatusCode::TOO_MANY_REQUESTS, headers, body: Vec::new() };
        assert!(limits.note("host", resource, &reply, is_limited(&reply)).is_err());
    }

    #[test]
    fn a_spent_budget_bars_itself_and_a_short_bar_does_not_lift_a_long_one() {
        let mut limits = RateLimiter::default();
        refuse(&mut limits, "core", &[("x-ratelimit-remaining", "0"), ("retry-after", "600")]);
        assert!(limits.wait("core").is_err() && limits.wait("graphql").is_ok());
        refuse(&mut limits, "core", &[("retry-after", "600")]);
        refuse(&mut limits, "core", &[("retry-after", "1")]);
        assert!(limits.wait("graphql").is_err());
    }

    #[test]
    fn with_no_word_on_how_long_the_wait_doubles() {
        let mut limits = RateLimiter::default();
        refuse(&mut limits, "core", &[("retry-after", "0")]);
        refuse(&mut limits, "core", &[]);
        assert_eq!(limits.wait("core").unwrap_err().hint, "try again in 2 minutes");
    }
}
