//! Counts what a stage has spent, and decides whether one more call may start.

use std::time::{Duration, Instant};

use awl_record::events::engine::Usage;
use tokio::sync::watch;

/// More than any engine uses. It bounds memory when there is no cap on credits.
const IN_FLIGHT_LIMIT: usize = 32;

/// Providers do not cache short prompts, so those are not misses.
const SMALLEST_CACHED_PROMPT: u64 = 4096;

/// The share of a limit from which each request carries a warning.
const WARN_FROM: f64 = 0.8;

/// Where spending stops. `None` is no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub credits: Option<f64>,
    pub turns: Option<u64>,
    /// Turns in a row that read nothing from the prompt cache.
    pub cache_misses: Option<u64>,
    /// Counts misses from the start. Otherwise they count after a first hit, since the provider may have no cache.
    pub cache_expected: bool,
    /// Only warned of here: whoever runs the agent ends it.
    pub time: Option<Duration>,
}

/// The limit that a call ran into.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum CutOff {
    #[error("the cap of {0} AI credits is spent (max-ai-credits)")]
    Credits(f64),
    #[error("all {0} turns are used (max-turns)")]
    Turns(u64),
    #[error("{0} turns in a row missed the prompt cache (max-turn-cache-misses)")]
    CacheMisses(u64),
}

/// The totals of all finished calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub credits: f64,
    pub turns: u64,
    pub usage: Usage,
    /// Set once a call has been refused for want of budget.
    pub cut_off: Option<CutOff>,
}

#[derive(Debug, Default)]
struct State {
    spend: Spend,
    in_flight: usize,
    /// The most that the calls in flight can cost.
    reserved: f64,
    cache_misses: u64,
}

#[derive(Debug)]
pub(super) struct Meter {
    limits: Limits,
    started: Instant,
    state: watch::Sender<State>,
}

/// A call's place among those in flight, held until it is dropped.
#[derive(Debug)]
pub(super) struct Ticket {
    state: watch::Sender<State>,
    reserved: f64,
}

impl Meter {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, started: Instant::now(), state: watch::Sender::default() }
    }

    /// Lets a call start that can cost up to `ceiling` credits.
    ///
    /// While the calls in flight could use up the rest, it waits for them. So however many are sent at once, only the
    /// last one admitted can pass the cap.
    pub(super) async fn admit(&self, ceiling: f64) -> Result<Ticket, CutOff> {
        let mut changes = self.state.subscribe();
        loop {
            let mut decision = None;
            self.state.send_if_modified(|state| {
                decision = self.decide(state);
                match decision {
                    Some(Ok(())) => (state.in_flight, state.reserved) = (state.in_flight + 1, state.reserved + ceiling),
                    Some(Err(cut_off)) => state.spend.cut_off = Some(cut_off),
                    None => {}
                }
                decision.is_some()
            });
            if let Some(decision) = decision {
                return decision.map(|()| Ticket { state: self.state.clone(), reserved: ceiling });
            }
            // This meter holds the sender, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }

    fn decide(&self, state: &State) -> Option<Result<(), CutOff>> {
        let Limits { credits, turns, cache_misses, .. } = self.limits;
        let reached = |spent: f64, taken: u64| {
            let credits = credits.filter(|cap| spent >= *cap).map(CutOff::Credits);
            credits.or(turns.filter(|most| taken >= *most).map(CutOff::Turns))
        };
        let has_cache = self.limits.cache_expected || state.spend.usage.cache_read > 0;
        let missed = cache_misses.filter(|most| has_cache && state.cache_misses >= *most).map(CutOff::CacheMisses);
        if let Some(cut_off) = state.spend.cut_off.or(reached(state.spend.credits, state.spend.turns)).or(missed) {
            return Some(Err(cut_off));
        }
        let at_worst = reached(state.spend.credits + state.reserved, state.spend.turns + state.in_flight as u64);
        (at_worst.is_none() && state.in_flight < IN_FLIGHT_LIMIT).then_some(Ok(()))
    }

    /// What to tell an agent that is near a limit.
    pub(super) fn warning(&self) -> Option<String> {
        let spend = self.spend();
        let shares = [
            ("budget", self.limits.credits.map(|cap| spend.credits / cap)),
            // Counting the next turn too leaves one in which to hand in the work, however few there are.
            ("turns", self.limits.turns.map(|most| (spend.turns + 2).min(most) as f64 / most as f64)),
            ("time", self.limits.time.map(|time| self.started.elapsed().div_duration_f64(time))),
        ];
        let (what, share) =
            shares.into_iter().filter_map(|(what, share)| Some((what, share?))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        (share >= WARN_FROM).then(|| {
            format!(
                "[awl] About {:.0}% of this run's {what} is used, and the run stops at the limit. Start nothing new: \
                 hand in what you have through the output tools now.",
                (share * 100.0).floor().min(99.0)
            )
        })
    }

    pub(super) fn spend(&self) -> Spend {
        self.state.borrow().spend
    }

    pub(super) async fn idle(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.in_flight == 0).await;
    }

    pub(super) async fn cut_off(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.spend.cut_off.is_some()).await;
    }
}

impl Ticket {
    /// Adds a finished call. Only one that continues a conversation can miss the cache.
    pub(super) fn charge(&self, usage: Usage, credits: f64, continues: bool) {
        self.state.send_modify(|state| {
            state.spend.credits += credits;
            state.spend.usage += usage;
            state.spend.turns += 1;
            if usage.cache_read > 0 {
                state.cache_misses = 0;
            } else if continues && usage.prompt() >= SMALLEST_CACHED_PROMPT {
                state.cache_misses += 1;
            }
        });
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            state.in_flight -= 1;
            // With none left, rounding must not leave a remainder that blocks the next call for ever.
            state.reserved = if state.in_flight == 0 { 0.0 } else { state.reserved - self.reserved };
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_call_waits_while_those_in_flight_could_reach_the_cap() {
        let meter = Meter::new(Limits { credits: Some(10.0), ..Limits::default() });
        let (first, second) = (meter.admit(6.0).await.unwrap(), meter.admit(6.0).await.unwrap());
        assert!(meter.admit(6.0).now_or_never().is_none());
        first.charge(Usage::default(), 1.0, false);
        drop(first);
        let third = meter.admit(6.0).await.unwrap();
        second.charge(Usage::default(), 6.0, false);
        third.charge(Usage::default(), 6.0, false);
        assert_eq!(meter.spend().cut_off, None);
        assert_eq!(meter.admit(0.0).await.unwrap_err(), CutOff::Credits(10.0));
    }

    #[tokio::test]
    async fn a_failed_call_is_not_a_turn() {
        let meter = Meter::new(Limits { turns: Some(1), ..Limits::default() });
        drop(meter.admit(0.0).await.unwrap());
        meter.admit(0.0).await.unwrap().charge(Usage::default(), 0.0, false);
        assert_eq!(meter.admit(0.0).await.unwrap_err(), CutOff::Turns(1));
    }

    #[tokio::test]
    async fn only_cache_misses_in_a_row_stop_the_run() {
        let meter = Meter::new(Limits { cache_misses: Some(2), ..Limits::default() });
        for (cache_read, continues) in [(0, true), (0, true), (0, true), (9, true), (0, false), (0, true), (0, true)] {
            let usage = Usage { input: 5000, cache_read, ..Usage::default() };
            meter.admit(0.0).await.unwrap().charge(usage, 0.0, continues);
        }
        assert_eq!(meter.admit(0.0).await.unwrap_err(), CutOff::CacheMisses(2));
    }

    #[tokio::test]
    async fn warns_from_four_fifths_of_the_cap() {
        let meter = Meter::new(Limits { credits: Some(100.0), turns: Some(500), ..Limits::default() });
        meter.admit(0.0).await.unwrap().charge(Usage::default(), 79.0, false);
        assert_eq!(meter.warning(), None);
        meter.admit(0.0).await.unwrap().charge(Usage::default(), 12.5, false);
        assert!(meter.warning().unwrap().starts_with("[awl] About 91% of this run's budget is used"));
    }
}
