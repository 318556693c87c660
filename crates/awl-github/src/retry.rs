//! When to wait and ask again.

use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::{GraphqlError, Response};

/// GitHub asks for at least this long after a secondary limit that names no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

/// How long a client keeps trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// Tries of one request that fails for a passing reason, the first included.
    pub attempts: u32,
    /// The pause after the first failure. It doubles each time.
    pub backoff: Duration,
    /// The most that one request waits for rate limits in all; beyond it the request fails at once.
    pub rate_limit_wait: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { attempts: 4, backoff: Duration::from_millis(500), rate_limit_wait: Duration::from_secs(300) }
    }
}

impl Patience {
    /// One try and no waiting.
    pub const NONE: Self = Self { attempts: 1, backoff: Duration::ZERO, rate_limit_wait: Duration::ZERO };

    pub(crate) fn pause_after(&self, failures: u32) -> Duration {
        let full = self.backoff.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        full.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

/// How long GitHub wants us to wait, if this reply is a refusal by either rate limit.
pub(crate) fn rate_limit_wait(response: &Response, graphql: bool) -> Option<Duration> {
    let number = |name| response.header(name)?.parse::<u64>().ok();
    let stated = number("retry-after").map(Duration::from_secs);
    let exhausted = number("x-ratelimit-remaining") == Some(0);
    let limited = match response.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => stated.is_some() || response.text().contains("rate limit"),
        StatusCode::OK if graphql => is_rate_limited_query(response),
        _ => false,
    };
    let until_reset = || {
        // The reset time is on GitHub's clock, which ours may not match.
        let sent = response.header("date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let now = u64::try_from(sent.unwrap_or_else(Timestamp::now).as_second()).ok()?;
        let reset = number("x-ratelimit-reset").filter(|_| exhausted)?;
        Some(Duration::from_secs(reset.saturating_sub(now).max(1)))
    };
    limited.then(|| stated.or_else(until_reset).unwrap_or(UNSTATED_WAIT))
}

fn is_rate_limited_query(response: &Response) -> bool {
    #[derive(serde::Deserialize)]
    struct Reply {
        data: Option<serde::de::IgnoredAny>,
        errors: Vec<GraphqlError>,
    }
    // With any data, part of the request ran, and sending it again could repeat a write.
    serde_json::from_slice::<Reply>(&response.body).is_ok_and(|reply| {
        let limit = |error: &GraphqlError| error.kind.as_deref().is_some_and(|kind| kind.starts_with("RATE_LIMIT"));
        reply.data.is_none() && reply.errors.iter().any(limit)
    })
}
