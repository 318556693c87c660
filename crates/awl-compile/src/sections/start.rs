//! The Policy's `start` section.

use awl_policy::start::{Sources, StaleCheck, Start, StopAfter};
use awl_syntax::Setting;
use jiff::Timestamp;

use super::Gathering;
use crate::frontmatter::Frontmatter;
use crate::lock_path;

/// Starts the header line that records what a relative `stop-after` came to.
const DEADLINE_NOTE: &str = "Stops after ";

/// The section, and a line for the lock file's header.
pub(super) fn gather(from: &Gathering<'_>, front: &mut Frontmatter) -> (Start, Option<String>) {
    let mut gates = front.on.gates.clone();
    let note = gates.stop_after.as_mut().and_then(|stop| fix_deadline(from, stop));
    let events = || from.events.iter();
    let forks = events().filter_map(|(name, event)| {
        Some((name.clone(), event.forks.as_ref()?.iter().map(|fork| fork.value.clone()).collect()))
    });
    let texts: Vec<_> = from.local_files().filter_map(|path| Some((path, from.compiler.read(path)?))).collect();
    let texts = texts.iter().map(|(path, text)| (*path, text.as_str()));
    let sources = match gates.stale_check {
        _ if from.is_self_contained(front) => None,
        StaleCheck::Flag(false) => None,
        StaleCheck::Flag(true) => Some(Sources::new(texts)),
        StaleCheck::Full => Some(Sources::whole(texts)),
    };
    let start = Start {
        gates,
        forks: forks.collect(),
        lock_for_agent: events().filter(|(_, event)| event.lock_for_agent).map(|(name, _)| name.clone()).collect(),
        user_rate_limit: front.user_rate_limit.take(),
        sources,
    };
    (start, note)
}

/// A relative deadline counts from its first compile. Compiling again must not put it off for ever.
fn fix_deadline(from: &Gathering<'_>, stop: &mut Setting<StopAfter>) -> Option<String> {
    let relative @ StopAfter::After(_) = *stop.known()? else { return None };
    let start = format!("{DEADLINE_NOTE}{relative}, at ");
    let previous = from.compiler.read(&lock_path(from.path)).filter(|_| !from.compiler.options.refresh_stop_time);
    let kept = previous.and_then(|lock| {
        lock.lines().find_map(|line| {
            let ours = line.strip_prefix("# ")?.strip_prefix(&start);
            let gh_aws = || line.strip_prefix("# Effective stop-time: ");
            ours.or_else(gh_aws)?.trim().parse::<StopAfter>().ok()
        })
    });
    let deadline = StopAfter::At(kept.unwrap_or(relative).deadline(Timestamp::now()));
    *stop = deadline.into();
    Some(format!("{start}{deadline}"))
}
