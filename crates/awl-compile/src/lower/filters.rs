//! The filters that Actions lacks, as a condition on the first job, so that a rejected event starts no runner.

use awl_syntax::{Map, Word, expr};

use super::commands::Commands;
use crate::actions::Condition;
use crate::frontmatter::Triggers;
use crate::frontmatter::events::{self, Event};

pub(super) fn condition(id: &str, events: &Map<Event>, on: &Triggers) -> Option<Condition> {
    let commands = Commands::inline(id, &on.gates);
    let is_alone = events.len() == 1 && on.schedule.is_empty();
    let for_each_event = events.iter().filter_map(|(name, event)| {
        let filters = Condition::all(wanted(name, event, on, &commands).into_iter().chain(for_event(name, event, on)))?;
        Some(if is_alone { filters } else { Condition::new(format!("github.event_name != '{name}'")).or(filters) })
    });
    let labels = (!on.labels.is_empty()).then(|| {
        Condition::new("github.event.label == null").or(Condition::one_of("github.event.label.name", &on.labels))
    });
    Condition::all(for_each_event.chain(labels))
}

/// The event is one that the author listed, or may carry a command.
fn wanted(name: &str, event: &Event, on: &Triggers, commands: &Commands<'_>) -> Option<Condition> {
    let Some(command) = commands.may_be_in(name) else { return labels(name, event) };
    let Some(listed) = on.event(name) else { return Some(command) };
    let types: Vec<&str> = listed.native.types.iter().map(|kind| kind.as_str()).collect();
    let types = if types.is_empty() { events::default_types(name).collect() } else { types };
    let listed =
        labels(name, listed).into_iter().fold(Condition::one_of("github.event.action", &types), Condition::and);
    Some(command.or(listed))
}

fn labels(name: &str, event: &Event) -> Option<Condition> {
    (!event.names.is_empty() && name != "image_version").then(|| {
        let names: Vec<&str> = event.names.iter().map(|name| name.as_str()).collect();
        let named = Condition::one_of("github.event.label.name", &names);
        let types = &event.native.types;
        let only_labels = !types.is_empty() && types.iter().all(|kind| kind.ends_with("labeled"));
        if only_labels { named } else { Condition::new("!endsWith(github.event.action, 'labeled')").or(named) }
    })
}

fn for_event(name: &str, event: &Event, on: &Triggers) -> Vec<Condition> {
    let mut filters = Vec::new();
    filters.extend(event.draft.map(|draft| Condition::new(format!("github.event.pull_request.draft == {draft}"))));
    // Answering forks is what `pull_request_target` is for, so there the filter has no default.
    if (name == "pull_request" && on.event(name).is_some()) || event.forks.is_some() {
        filters.extend(forks(event));
    }
    // Expressions have no arithmetic, so only the top of a stack can be told from the rest.
    if event.max_stack == Some(1) {
        let stack = "github.event.pull_request.stack";
        filters.push(Condition::new(format!("{stack} == null || {stack}.position == {stack}.size")));
    }
    if name == "workflow_run" {
        filters.push(Condition::new("github.event.workflow_run.repository.id == github.event.repository.id"));
        filters.push(Condition::new("github.event.workflow_run.head_repository.id == github.event.repository.id"));
    }
    filters.extend(words("github.event.workflow_run.conclusion", &event.conclusion));
    filters.extend(words("github.event.deployment_status.state", &event.state));
    if let Some(skipped) = on.skip_author_associations.get(name) {
        let skipped = words(&format!("github.event.{}.author_association", authored_part(name)), skipped);
        filters.extend(skipped.map(|skipped| Condition::new(format!("!({})", skipped.as_str()))));
    }
    filters
}

fn words(left: &str, words: &[impl Word]) -> Option<Condition> {
    (!words.is_empty()).then(|| Condition::one_of(left, &words.iter().map(Word::word).collect::<Vec<_>>()))
}

/// The part of an event's payload that its actor wrote.
fn authored_part(event: &str) -> &'static str {
    match event {
        "issues" => "issue",
        "discussion" => "discussion",
        "pull_request_review" => "review",
        "pull_request" | "pull_request_target" => "pull_request",
        _ => "comment",
    }
}

fn forks(event: &Event) -> Option<Condition> {
    const HEAD: &str = "github.event.pull_request.head.repo";
    let mut allowed = Condition::new(format!("{HEAD}.id == github.event.repository.id"));
    for pattern in event.forks.iter().flat_map(|patterns| patterns.iter()) {
        allowed = allowed.or(Condition::new(match pattern.strip_suffix('*') {
            Some("") => return None,
            Some(start) => format!("startsWith({HEAD}.full_name, {})", expr::quote(start)),
            None => format!("{HEAD}.full_name == {}", expr::quote(pattern)),
        }));
    }
    Some(allowed)
}
