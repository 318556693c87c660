use awl_syntax::{Config, Value};

use super::{Findings, Rule, Subject};
use crate::frontmatter::events::{self, Event, Input, InputKind};

pub(super) const RULE: Rule = Rule {
    id: "invalid-trigger",
    finds: "A trigger that GitHub refuses, or that can never fire: no event at all, a filter beside its `-ignore` \
        twin, a pattern that matches nothing, or an input whose type and default disagree.",
    remedy: "see GitHub's reference for the event",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let on = &subject.front.on;
    if subject.workflow.on.is_empty() && subject.written.get("on").is_some() {
        findings
            .error(subject.key("on"), "`on` names nothing that starts a run")
            .help("add an event, such as `workflow_dispatch:`");
    }
    for (name, event) in &on.events.0 {
        patterns(name, event, findings);
        event.native.inputs.iter().for_each(|(input, settings)| self::input(name, input, settings, findings));
        if name == "workflow_run" && event.native.workflows.is_empty() {
            findings.error(event.span, "`workflow_run` names no workflow to follow").help("add `workflows: [NAME]`");
        }
        for (output, _) in event.native.outputs.iter().filter(|(_, fields)| !fields.contains_key("value")) {
            findings.error(
                subject.key(&format!("on.workflow_call.outputs.{output}")),
                format!("the output `{output}` has no `value`"),
            );
        }
    }
    for name in on.skip_author_associations.keys().filter(|name| events::names().all(|known| known != *name)) {
        let span = subject.key(&format!("on.skip-author-associations.{name}"));
        findings.error(span, format!("`{name}` is not an event")).suggest(name, events::names());
    }
}

fn patterns(name: &str, event: &Event, findings: &mut Findings<'_>) {
    let native = &event.native;
    let pairs = [
        ("branches", &native.branches, &native.branches_ignore),
        ("tags", &native.tags, &native.tags_ignore),
        ("paths", &native.paths, &native.paths_ignore),
    ];
    for (key, wanted, ignored) in pairs {
        if let Some(first) = ignored.first().filter(|_| !wanted.is_empty()) {
            let message = format!("`{name}` cannot have both `{key}` and `{key}-ignore`");
            findings
                .error(first.span, message)
                .help(format!("list them all under `{key}`, with `!` before those to leave out"));
        }
        for pattern in wanted.iter().chain(ignored.iter()) {
            let text = pattern.strip_prefix('!').unwrap_or(pattern);
            let problem = match text {
                "" => "it is empty",
                _ if text.starts_with("./") || text.starts_with('/') => "it must not start with `./` or `/`",
                _ if key != "paths" && text.contains([' ', '~', '^', ':']) => {
                    "a ref's name holds no space, `~`, `^` or `:`"
                }
                _ if text.replace("\\[", "").rsplit_once('[').is_some_and(|(_, rest)| !rest.contains(']')) => {
                    "its `[` is not closed"
                }
                _ => continue,
            };
            findings.error(pattern.span, format!("`{}` can match nothing", pattern.value)).help(problem);
        }
    }
}

fn input(event: &str, name: &str, input: &Input, findings: &mut Findings<'_>) {
    let default =
        input.default.as_ref().filter(|default| !default.text().is_empty() && !default.text().contains("${{"));
    let is_call = event == "workflow_call";
    let (span, problem) = match (input.kind, default) {
        (Some(InputKind::Choice | InputKind::Environment), _) if is_call => {
            (input.span, "must be a `string`, `number` or `boolean`")
        }
        (Some(InputKind::Choice), _) if input.options.is_empty() => (input.span, "is a `choice` with no `options`"),
        (Some(InputKind::Choice), Some(default)) if !input.options.iter().any(|option| option == default.text()) => {
            (default.0.span, "has a default that is not among its `options`")
        }
        (Some(InputKind::Boolean), Some(default)) if !bool::accepts(&default.0) => {
            (default.0.span, "needs `true` or `false` as its default")
        }
        (Some(InputKind::Number), Some(default))
            if !matches!(default.0.value, Value::Number(_)) && !f64::accepts(&default.0) =>
        {
            (default.0.span, "needs a number as its default")
        }
        (kind, _) if kind != Some(InputKind::Choice) && !input.options.is_empty() => {
            (input.span, "has `options`, but is not a `choice`")
        }
        _ => return,
    };
    findings.error(span, format!("the input `{name}` {problem}"));
}
