//! When to wait and ask again.

use std::collections::VecDeque;
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use tokio::time::Instant;

use crate::Response;
use crate::graphql::is_rate_limited;

/// GitHub asks for at least this long after a secondary limit that names no time, and for more each time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

/// GitHub's secondary limit on requests that make content.
const WRITES_A_MINUTE: usize = 80;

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

/// When the latest writes were sent. A token that keeps running into the secondary limit may be banned.
#[derive(Default)]
pub(crate) struct Pace(VecDeque<Instant>);

impl Pace {
    /// Books a write, and says how long it must wait.
    pub(crate) fn book(&mut self, now: Instant) -> Duration {
        let oldest = if self.0.len() == WRITES_A_MINUTE { self.0.pop_front() } else { None };
        let turn = oldest.map_or(now, |sent| now.max(sent + Duration::from_secs(60)));
        self.0.push_back(turn);
        turn - now
    }
}

/// How long GitHub wants us to wait, if this reply is a refusal by either rate limit. `before` counts earlier ones.
pub(crate) fn rate_limit_wait(response: &Response, graphql: bool, before: u32) -> Option<Duration> {
    let number = |name| response.header(name)?.parse::<u64>().ok();
    let stated = number("retry-after").map(Duration::from_secs);
    let exhausted = number("x-ratelimit-remaining") == Some(0);
    let limited = match response.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => stated.is_some() || response.text().contains("rate limit"),
        StatusCode::OK if graphql => is_rate_limited(response),
        _ => false,
    };
    let until_reset = || {
        // The reset time is on GitHub's clock, which ours may not match.
        let sent = response.header("date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let now = u64::try_from(sent.unwrap_or_else(Timestamp::now).as_second()).ok()?;
        let reset = number("x-ratelimit-reset").filter(|_| exhausted)?;
        Some(Duration::from_secs(reset.saturating_sub(now).max(1)))
    };
    limited.then(|| stated.or_else(until_reset).unwrap_or(UNSTATED_WAIT.saturating_mul(2u32.saturating_pow(before))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_eighty_first_write_in_a_minute_waits_for_the_first_to_be_a_minute_old() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut book = |second| pace.book(start + Duration::from_secs(second)).as_secs();
        assert!((0..WRITES_A_MINUTE).all(|_| book(0) == 0));
        assert_eq!([book(10), book(70)], [50, 0]);
    }

    #[test]
    fn a_limit_that_names_no_time_is_waited_out_for_longer_each_time() {
        let wait = |status: u16, body: &'static str, before| {
            let response = Response { status: status.try_into().unwrap(), headers: <_>::default(), body: body.into() };
            rate_limit_wait(&response, true, before).map(|wait| wait.as_secs())
        };
        let secondary = r#"{"errors": [{"message": "You have exceeded a secondary rate limit."}]}"#;
        assert_eq!([wait(403, secondary, 0), wait(200, secondary, 2)], [Some(60), Some(240)]);
        let hasty = r#"{"data": {"addComment": null}, "errors": [{"message": "was submitted too quickly"}]}"#;
        assert_eq!(wait(200, hasty, 0), Some(60));
        let partial = r#"{"data": {"addComment": {}}, "errors": [{"type": "RATE_LIMITED", "message": ""}]}"#;
        assert_eq!(wait(200, partial, 0), None);
    }
}
