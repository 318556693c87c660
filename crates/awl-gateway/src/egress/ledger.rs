//! Counts every decision, and records each kind once, so that a loop of requests cannot flood the record.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use awl_record::Recorder;
use awl_record::events::egress::{Access, EgressEvent};

use super::{Refusal, Target};

/// Past this many destinations, further ones are counted together.
const MAX_DESTINATIONS: usize = 2000;
const OTHER_HOSTS: &str = "(other hosts)";
const MAX_UNREAD: usize = 8;

pub(super) struct Ledger {
    recorder: Recorder,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    tallies: BTreeMap<Access, Arc<Tally>>,
    unread: Vec<String>,
}

#[derive(Default)]
pub(super) struct Tally {
    count: AtomicU64,
    pub sent: AtomicU64,
    pub received: AtomicU64,
}

impl Ledger {
    pub(super) fn new(recorder: Recorder) -> Self {
        Self { recorder, book: Mutex::default() }
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn allowed(&self, target: &Target) -> Arc<Tally> {
        self.count(Access { host: target.host.to_string(), port: Some(target.port), refused: None, remedy: None })
    }

    pub(super) fn refused(&self, refusal: Refusal) -> Refusal {
        self.count(refusal.access.clone());
        let (text, mut book) = (refusal.to_string(), self.book());
        if book.unread.len() < MAX_UNREAD && !book.unread.contains(&text) {
            book.unread.push(text);
        }
        refusal
    }

    fn count(&self, mut access: Access) -> Arc<Tally> {
        let mut book = self.book();
        // Refusals cost the agent nothing, so they must not crowd out the hosts that it did reach.
        let room = if access.refused.is_some() { MAX_DESTINATIONS / 2 } else { MAX_DESTINATIONS };
        if book.tallies.len() >= room && !book.tallies.contains_key(&access) {
            access = Access { host: OTHER_HOSTS.into(), port: None, remedy: None, ..access };
        }
        let tally = Arc::clone(book.tallies.entry(access.clone()).or_default());
        drop(book);
        if tally.count.fetch_add(1, Relaxed) == 0 {
            self.recorder.emit(EgressEvent::Decided(access));
        }
        tally
    }

    pub(super) fn take_refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.book().unread)
    }

    pub(super) fn close(&self) {
        let tallies = std::mem::take(&mut self.book().tallies);
        for (access, tally) in tallies {
            let [count, sent, received] =
                [&tally.count, &tally.sent, &tally.received].map(|number| number.load(Relaxed));
            self.recorder.emit(EgressEvent::Total { access, count, sent, received });
        }
    }
}
