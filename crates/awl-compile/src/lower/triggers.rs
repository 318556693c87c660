//! The lock file's `on`, which holds only what Actions knows.

use awl_syntax::{Config, Diagnostics, Map, Node};

use super::commands::{self, Commands};
use crate::frontmatter::events::{Event, Input, InputKind};
use crate::frontmatter::{Frontmatter, Schedule, Triggers};
use crate::schedule;

pub(crate) const NETWORK_INPUT: &str = "network_allowed";

/// The events that start the workflow: those that the author named, and those that their other triggers imply.
pub(crate) fn events(id: &str, front: &Frontmatter, reads_context: bool) -> Map<Event> {
    let on = &front.on;
    let mut events = on.events.0.clone();
    if !on.schedule.is_empty() {
        events.entry("workflow_dispatch".into()).or_default();
    }
    Commands::inline(id, &on.gates).listen(&mut events);
    commands::accept_dispatch(&on.gates, reads_context, &mut events);
    if let Some(call) = events.get_mut("workflow_call").filter(|_| front.network.0.allowed_input) {
        let description = Some("More hosts or ecosystems for the agent, separated by commas".into());
        call.native.inputs.entry(NETWORK_INPUT.into()).or_insert(Input { description, ..Input::default() });
    }
    // Actions has no default type for the inputs of a call.
    for input in events.get_mut("workflow_call").into_iter().flat_map(|call| call.native.inputs.values_mut()) {
        input.kind.get_or_insert(InputKind::String);
    }
    events
}

pub(crate) fn lower(events: &Map<Event>, on: &Triggers, seed: &str, diagnostics: &mut Diagnostics) -> Map<Node> {
    let mut lowered = Map::new();
    if !on.schedule.is_empty() {
        let crons = on.schedule.iter().filter_map(|schedule| cron(schedule, seed, diagnostics));
        lowered.insert("schedule".to_owned(), Node::list(crons));
    }
    for (name, event) in events {
        let mut filters = event.native.write();
        if name == "image_version" && !event.names.is_empty() {
            filters.set("names", event.names.write());
        }
        lowered.insert(name.clone(), if filters.entries().is_empty() { Node::null() } else { filters.at(event.span) });
    }
    lowered
}

fn cron(schedule: &Schedule, seed: &str, diagnostics: &mut Diagnostics) -> Option<Node> {
    let text = &schedule.cron;
    let report = |error: schedule::ScheduleError| {
        let help = "write words such as `daily`, `weekly on monday around 9am` or `every 6h`, or five fields of cron";
        diagnostics.error("invalid-schedule", text.span, error.to_string()).help(help);
    };
    let cron = schedule::to_cron(text, &format!("{seed}\n{}", text.value)).map_err(report).ok()?;
    let words = (cron != text.value).then(|| text.value.clone());
    let mut entry = Node::map([("cron", words.into_iter().fold(Node::from(cron), Node::comment))]);
    if let Some(zone) = &schedule.timezone {
        let zones = jiff::tz::db();
        if !zones.is_definitively_empty() && zones.get(zone).is_err() {
            let message = format!("`{}` is not a time zone", zone.value);
            diagnostics.error("invalid-schedule", zone.span, message).help("use an IANA name such as `Europe/London`");
        }
        entry.set("timezone", zone.write());
    }
    Some(entry)
}
