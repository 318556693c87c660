//! `on` as one line of words, such as `push to main` or `/review`.

use awl_syntax::{Diagnostics, Node, expr};

use super::events;
use crate::schedule::{self, ScheduleError};

/// A map of triggers, and a condition that goes with them.
type Expansion = (Node, Option<String>);

/// Turns an `on` that is text or a list into a map.
pub(crate) fn expand(frontmatter: &mut Node, diagnostics: &mut Diagnostics) {
    let Some(on) = frontmatter.get_mut("on") else { return };
    if let Some(names) = on.as_list().filter(|items| items.iter().all(|item| item.as_str().is_some())) {
        let entry = |name: &Node| awl_syntax::Entry {
            key: name.text().unwrap_or_default().to_owned(),
            key_span: name.span,
            value: Node::null(),
        };
        on.value = awl_syntax::Value::Map(names.iter().map(entry).collect());
    }
    let (Some(text), span) = (on.as_str(), on.span) else { return };
    let (mut expanded, condition) = words(text.trim()).unwrap_or_else(|| match schedule::to_cron(text, "") {
        _ if ["security alert", "code scanning alert"].contains(&text.trim()) => {
            diagnostics
                .error("invalid-trigger", span, "GitHub starts no workflow for a code scanning alert")
                .help("follow the scanning workflow with `workflow_run`, or read the alerts on a schedule");
            (trigger("workflow_dispatch", []), None)
        }
        Err(ScheduleError::Unknown(_)) => {
            let message = format!("`{text}` is not an event, a schedule or a shorthand that awl knows");
            diagnostics
                .error("invalid-value", span, message)
                .help("write an event such as `issues`, a schedule such as `daily`, or a command such as `/review`")
                .suggest(text, events::names().chain(["daily", "weekly", "hourly"]));
            (trigger("workflow_dispatch", []), None)
        }
        _ => (Node::map([("schedule", text)]), None),
    });
    expanded.walk_mut(&mut |_, node| {
        node.span = span;
        if let awl_syntax::Value::Map(entries) = &mut node.value {
            entries.iter_mut().for_each(|entry| entry.key_span = span);
        }
    });
    *on = expanded;
    if let Some(condition) = condition {
        let own = frontmatter.get("if").and_then(Node::text).and_then(|text| expr::condition_source(text.trim()).ok());
        let joined = own.map_or_else(|| condition.clone(), |own| format!("({own}) && ({condition})"));
        // A condition that does not parse is left for the reader to report.
        if frontmatter.get("if").is_none() || joined != condition {
            let span = frontmatter.get("if").map_or(span, |own| own.span);
            frontmatter.set("if", Node::from(joined).at(span));
        }
    }
}

fn words(text: &str) -> Option<Expansion> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let rest = |from: usize| words[from..].join(" ");
    let only_for = |event: &str, condition: String| Some(format!("github.event_name != '{event}' || {condition}"));
    let updates = || ("types", Node::list(["opened", "synchronize", "reopened"]));
    Some(match words.as_slice() {
        [command] if command.len() > 1 && command.starts_with('/') => {
            (by_hand(Node::map([("slash_command", &command[1..])])), None)
        }
        [event] if events::names().any(|name| name == *event) => (trigger(event, []), None),
        ["label-command", _, ..] => (by_hand(Node::map([("label_command", rest(1))])), None),
        [item @ ("issue" | "pull_request" | "pull-request" | "discussion"), "labeled", _, ..] => {
            let names = Node::list(words[2..].iter().flat_map(|word| word.split(',')).filter(|name| !name.is_empty()));
            let event = if *item == "issue" { "issues".into() } else { item.replace('-', "_") };
            let mut on = trigger(&event, [one("types", "labeled"), ("names", names)]);
            on.set("workflow_dispatch", with_input("item_number", "The number of the item"));
            (on, None)
        }
        ["push", "to", _, ..] => (by_hand(trigger("push", [one("branches", &rest(2))])), None),
        ["push", "tags", _, ..] => (by_hand(trigger("push", [one("tags", &rest(2))])), None),
        ["pull" | "pull_request", "merged"] => (
            activity("pull_request", "closed"),
            only_for("pull_request", "github.event.pull_request.merged == true".into()),
        ),
        ["pull" | "pull_request", "affecting", _, ..] => {
            (by_hand(trigger("pull_request", [updates(), one("paths", &rest(2))])), None)
        }
        ["pull" | "pull_request", kind, "affecting", _, ..] => {
            (by_hand(trigger("pull_request", [one("types", kind), one("paths", &rest(3))])), None)
        }
        ["pull" | "pull_request", kind] => (activity("pull_request", kind), None),
        ["issue", kind, "labeled", _, ..] => (
            activity("issues", kind),
            only_for("issues", format!("contains(github.event.issue.labels.*.name, {})", expr::quote(&rest(3)))),
        ),
        ["issue", kind] => (activity("issues", kind), None),
        [event @ ("discussion" | "release"), kind] => (activity(event, kind), None),
        ["manual"] => (trigger("workflow_dispatch", []), None),
        ["manual", "with", "input", name] => (Node::map([("workflow_dispatch", with_input(name, name))]), None),
        ["workflow", "completed", _, ..] => {
            (trigger("workflow_run", [one("workflows", &rest(2)), one("types", "completed")]), None)
        }
        ["comment", "created"] => (activity("issue_comment", "created"), None),
        ["repository", "starred"] => (activity("watch", "started"), None),
        ["repository", "forked"] => (by_hand(trigger("fork", [])), None),
        ["dependabot", "pull", "request"] => (
            by_hand(trigger("pull_request", [updates()])),
            only_for(
                "pull_request",
                "github.actor == 'dependabot[bot]' && github.event.pull_request.user.login == 'dependabot[bot]'".into(),
            ),
        ),
        ["api", "dispatch", _, ..] => (trigger("repository_dispatch", [one("types", &rest(2))]), None),
        ["deployment" | "deployment_status", states @ ..] => {
            let states =
                states.iter().map(|word| word.trim_end_matches(',')).filter(|word| !["or", "and"].contains(word));
            let states = states.map(|word| match word {
                "failed" => "failure",
                "errored" => "error",
                "succeeded" => "success",
                word => word,
            });
            (trigger("deployment_status", [("state", Node::list(states))]), None)
        }
        _ => return None,
    })
}

fn one(key: &'static str, item: &str) -> (&'static str, Node) {
    (key, Node::list([item]))
}

fn trigger<const N: usize>(event: &str, filters: [(&str, Node); N]) -> Node {
    Node::map([(event, Node::map(filters))])
}

fn activity(event: &str, kind: &str) -> Node {
    by_hand(trigger(event, [one("types", kind)]))
}

fn by_hand(mut on: Node) -> Node {
    on.set("workflow_dispatch", Node::null());
    on
}

fn with_input(name: &str, description: &str) -> Node {
    Node::map([("inputs", Node::map([(name, Node::map([("description", description), ("type", "string")]))]))])
}
