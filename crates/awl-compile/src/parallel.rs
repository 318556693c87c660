//! Work spread over threads of our own. A compile may block on the network, or on another thread's look-up, which a
//! shared pool that steals work does not allow for.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// As much as a main thread has, since the frontmatter's types are large.
const STACK_BYTES: usize = 16 << 20;
/// How many requests may wait for the network at once.
pub(crate) const REQUESTS: usize = 8;

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` with a whole stack, for a compile within a compile.
pub(crate) fn on_new_stack<R: Send>(work: impl FnOnce() -> R + Send) -> std::io::Result<R> {
    thread::scope(|scope| Ok(finish(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?)))
}

fn finish<R>(worker: thread::ScopedJoinHandle<'_, R>) -> R {
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The results in the order of `items`. One item starts no thread.
pub(crate) fn map<T: Send, R: Send>(
    items: Vec<T>,
    threads: impl FnOnce() -> usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if items.len() < 2 {
        return items.into_iter().map(work).collect();
    }
    let (count, queue) = (threads().min(items.len()), Mutex::new(items.into_iter().enumerate()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
        let workers: Vec<_> = (0..count).filter_map(start).collect();
        let done = workers.into_iter().flat_map(finish);
        // Anything left is work for which no thread could start.
        done.collect::<Vec<_>>().into_iter().chain(drain()).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
