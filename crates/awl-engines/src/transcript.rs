//! The one event stream that every engine writes, and the limits that are counted on it.

use std::collections::HashMap;

use awl_record::Recorder;
use awl_record::events::engine::EngineEvent;
use serde_json::Value;
use tokio::sync::watch;

/// How much an engine may put in the record. It is held in memory too, and an agent can print without end.
const RECORDED_BYTES: usize = 64 << 20;

/// Charged for each event, so that a flood of empty ones also ends.
const EVENT_BYTES: usize = 256;

/// Records what the agent says and does. Clones share their state.
#[derive(Clone)]
pub struct Transcript {
    recorder: Recorder,
    max_calls: Option<u64>,
    max_denials: Option<u64>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// The name of each call that has no result yet.
    open: HashMap<String, String>,
    calls: u64,
    denials: u64,
    bytes: usize,
    stop: Option<String>,
    lost: Option<String>,
}

impl Transcript {
    pub fn new(recorder: Recorder, max_calls: Option<u64>, max_denials: Option<u64>) -> Self {
        Self { recorder, max_calls, max_denials, state: watch::Sender::default() }
    }

    fn emit(&self, bytes: usize, event: EngineEvent) {
        self.state.send_modify(|state| {
            state.bytes += bytes + EVENT_BYTES;
            if state.bytes > RECORDED_BYTES {
                state.stop.get_or_insert_with(|| format!("the engine printed more than {} MiB", RECORDED_BYTES >> 20));
            }
        });
        if self.state.borrow().bytes <= RECORDED_BYTES {
            self.recorder.emit(event);
        }
    }

    pub(crate) fn say(&self, text: &str) {
        if !text.trim().is_empty() {
            self.emit(text.len(), EngineEvent::Message { text: text.to_owned() });
        }
    }

    pub(crate) fn log(&self, text: &str) {
        if !text.trim().is_empty() {
            self.emit(text.len(), EngineEvent::Log { text: text.to_owned() });
        }
    }

    pub(crate) fn call(&self, id: &str, name: &str, arguments: Value) {
        self.state.send_modify(|state| {
            state.calls += 1;
            state.open.insert(id.to_owned(), name.to_owned());
            if let Some(most) = self.max_calls.filter(|most| state.calls > *most) {
                state.stop.get_or_insert_with(|| format!("all {most} tool calls are used (max-tool-calls)"));
            }
        });
        let bytes = id.len() + name.len() + arguments.to_string().len();
        self.emit(bytes, EngineEvent::ToolCall { id: id.to_owned(), name: name.to_owned(), arguments });
    }

    pub(crate) fn result(&self, id: &str, ok: bool, output: &str) {
        let mut name = None;
        self.state.send_modify(|state| name = state.open.remove(id));
        let (id, name) = (id.to_owned(), name.unwrap_or_default());
        self.emit(id.len() + output.len(), EngineEvent::ToolResult { id, name, ok, output: output.to_owned() });
    }

    /// Counts a command that the shell's list refused.
    pub(crate) fn denied(&self) {
        self.state.send_modify(|state| {
            state.denials += 1;
            if let Some(most) = self.max_denials.filter(|most| state.denials >= *most) {
                state.stop.get_or_insert_with(|| format!("{most} commands were refused (max-tool-denials)"));
            }
        });
    }

    /// Notes that a tool the workflow promised cannot work, which fails the run whatever the agent makes of it.
    pub(crate) fn lose(&self, reason: &str) {
        self.state.send_modify(|state| state.lost = state.lost.take().or_else(|| Some(reason.to_owned())));
    }

    pub fn lost(&self) -> Option<String> {
        self.state.borrow().lost.clone()
    }

    pub fn calls(&self) -> u64 {
        self.state.borrow().calls
    }

    /// The limit that has been passed, if one has.
    pub fn stop(&self) -> Option<String> {
        self.state.borrow().stop.clone()
    }

    /// Waits until a limit is passed or a tool is lost.
    pub async fn stopped(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.stop.is_some() || state.lost.is_some()).await;
    }
}
