//! What passes through the twin: its log, its rate limits and injected faults.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::refusal::{Outcome, Refusal};

/// A changing request that the twin accepted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Write {
    pub method: String,
    /// Without the query, and without an Enterprise Server's `/api/v3`.
    pub path: String,
    pub body: Value,
}

/// Any request that reached the twin, with its reply.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub query: String,
    /// Whose token it carried; empty for none.
    pub login: String,
    #[serde(serialize_with = "json_or_null")]
    pub body: Bytes,
    pub status: u16,
    /// The reply, if it was JSON.
    #[serde(serialize_with = "json_or_null")]
    pub reply: Bytes,
}

fn json_or_null<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::from_slice::<&RawValue>(bytes).ok().serialize(serializer)
}

/// Something that goes wrong with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// GitHub does nothing and answers with this status.
    Status(u16),
    /// GitHub does nothing and answers with this status and JSON.
    Answer(u16, &'static str),
    /// GitHub does the work, then answers with this status.
    StatusAfterwards(u16),
    /// GitHub does the work, and the connection breaks.
    LostReply,
    /// GitHub does the work and never answers. Wait for [`Twin::stalled`](crate::Twin::stalled), then kill the caller.
    Stall,
    /// The secondary rate limit refuses it, and asks for a wait of this many seconds.
    RateLimit(u32),
}

/// How many requests each login may make. The default is far more than a run needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimits {
    /// The primary limit: requests per window, counted apart for REST and GraphQL.
    pub requests: u32,
    /// The secondary limit: changing requests per window.
    pub writes: u32,
    /// Whole seconds, since GitHub's headers can say no less.
    pub window: Duration,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self { requests: 1_000_000, writes: 1_000_000, window: Duration::from_secs(3600) }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    pub(crate) limit: u32,
    pub(crate) used: u32,
    pub(crate) reset: i64,
}

#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) writes: Vec<Write>,
    pub(crate) exchanges: Vec<Exchange>,
    /// By the index that the request will have among the exchanges.
    pub(crate) faults: BTreeMap<usize, Fault>,
    pub(crate) limits: RateLimits,
    pub(crate) allowances: HashMap<(String, &'static str), Allowance>,
}

impl Traffic {
    /// What is left in the current window of `core`, `graphql` or `writes`.
    pub(crate) fn allowance(&mut self, login: &str, resource: &'static str, now: Timestamp) -> &mut Allowance {
        let allowance = self.allowances.entry((login.to_owned(), resource)).or_default();
        if now.as_second() >= allowance.reset {
            let limit = if resource == "writes" { self.limits.writes } else { self.limits.requests };
            let window = i64::try_from(self.limits.window.as_secs()).unwrap_or(i64::MAX);
            *allowance = Allowance { limit, used: 0, reset: now.as_second().saturating_add(window) };
        }
        allowance
    }

    /// Counts a request against both limits.
    pub(crate) fn admit(&mut self, login: &str, resource: &'static str, changes: bool, now: Timestamp) -> Outcome {
        if !self.allowance(login, resource, now).take() {
            return Err(Refusal::new(403, format!("API rate limit exceeded for {login}.")));
        }
        let writes = self.allowance(login, "writes", now);
        if changes && !writes.take() { Err(secondary_limit(writes.reset - now.as_second())) } else { Ok(()) }
    }
}

impl Allowance {
    pub(crate) fn remaining(&self) -> u32 {
        self.limit - self.used
    }

    fn take(&mut self) -> bool {
        let any = self.remaining() > 0;
        self.used += u32::from(any);
        any
    }
}

pub(crate) fn secondary_limit(wait_seconds: i64) -> Refusal {
    Refusal::new(403, "You have exceeded a secondary rate limit.").with_header("retry-after", wait_seconds)
}
