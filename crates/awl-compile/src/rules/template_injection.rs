use awl_syntax::Node;
use awl_syntax::expr::{self, ContextPath, Embedded};

use super::{Findings, Rule, Subject};
use crate::actions::{Step, Workflow};
use crate::expressions::braced;
use crate::shell::{self, Quoting};

pub(super) const RULE: Rule = Rule {
    id: "template-injection",
    finds: "Text that an outsider can write, such as an issue's title, pasted by `${{ }}` into a script, where it \
        becomes code. In a shell or PowerShell script awl moves each such expression to a variable for you, as gh-aw \
        does. The rule reports those that it cannot move: in a quoted here-document, another language, or \
        `actions/github-script`.",
    remedy: "set the value under the step's `env`, and read that variable in the script",
    check,
};

/// Last names of the values that hold only digits, hexadecimal or a word of GitHub's choosing.
const INERT: &[&str] = &[
    "action",
    "api_url",
    "arch",
    "conclusion",
    "event_name",
    "head_sha",
    "id",
    "job",
    "number",
    "os",
    "outcome",
    "repository",
    "repository_id",
    "repository_owner",
    "result",
    "run_attempt",
    "run_id",
    "run_number",
    "server_url",
    "sha",
    "temp",
    "tool_cache",
    "workspace",
];
/// Last names of the fields of an event that hold whatever their author typed.
const TYPED: &[&str] = &[
    "body",
    "description",
    "display_title",
    "email",
    "head_branch",
    "label",
    "message",
    "name",
    "page_name",
    "ref",
    "title",
];

fn is_inert(path: &ContextPath) -> bool {
    let is_given = ["inputs", "github.event.inputs", "github.event.client_payload", "*.*.outputs"]
        .iter()
        .any(|start| path.starts_with(start));
    let is_fact = ["github", "runner", "needs", "steps", "job"].contains(&path.context());
    is_fact
        && !is_given
        && path.segments().last().is_some_and(|name| INERT.contains(&name.as_str()))
        && !path.is("github.event.repository")
}

fn is_outsiders(path: &ContextPath) -> bool {
    let is_ours = ["repository", "inputs", "organization", "label", "release", "workflow"]
        .iter()
        .any(|part| path.segment(2) == Some(part));
    let is_typed = path.segments().last().is_some_and(|name| TYPED.contains(&name.as_str()))
        && !path.starts_with("github.event.pull_request.base");
    path.is("github.head_ref")
        || (path.starts_with("github.event.*.*") && is_typed && !is_ours)
        || ["text", "title", "body"].iter().any(|name| {
            path.is(&format!("needs.activation.outputs.{name}")) || path.is(&format!("steps.sanitized.outputs.{name}"))
        })
}

fn paths(embedded: &Embedded<'_>) -> Vec<ContextPath> {
    embedded.parse().map(|expression| expression.paths()).unwrap_or_default()
}

/// Moves the expressions in the author's scripts to variables, wherever the script can still read them.
pub(crate) fn hoist(workflow: &mut Workflow) {
    for job in workflow.jobs.values_mut() {
        let on_windows = job.runs_on.iter().flat_map(|runner| runner.labels()).any(|label| label.contains("windows"));
        let default = job.defaults.as_ref().and_then(|defaults| defaults.run.shell.as_deref());
        let default = default.unwrap_or(if on_windows { "pwsh" } else { "bash" });
        job.steps.iter_mut().filter(|step| step.env.computed().is_none()).for_each(|step| hoist_in(step, default));
    }
}

fn hoist_in(step: &mut Step, default_shell: &str) {
    let Some(script) = step.run.as_mut().filter(|script| script.contains("${{")) else { return };
    let program = step.shell.as_deref().unwrap_or(default_shell).split([' ', '.']).next().unwrap_or_default();
    let is_powershell = ["pwsh", "powershell"].contains(&program);
    if !is_powershell && !["bash", "sh"].contains(&program.rsplit('/').next().unwrap_or_default()) {
        return;
    }
    let source = script.value.clone();
    let quoting = shell::quoting(&source, is_powershell);
    // A script with any expression left counts as one, and so has a length limit.
    let is_long = source.len() > expr::MAX_LENGTH / 2;
    let mut quoting = quoting.into_iter();
    script.value = expr::replace(&source, |embedded| {
        let quoting = quoting.next().unwrap_or(Quoting::Literal);
        if quoting == Quoting::Literal
            || (!is_long && paths(embedded).iter().all(is_inert))
            || embedded.parse().is_err()
        {
            return source[embedded.range.clone()].to_owned();
        }
        let value = braced(embedded.source);
        let stem = variable_name(embedded.source);
        let mut names = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}_{count}") });
        let name = names.find(|name| step.env.text(name).is_none_or(|present| present == value)).unwrap_or_default();
        step.env.set(&name, Node::from(value).at(script.span));
        match (quoting, is_powershell) {
            (Quoting::Single, false) => format!("'\"${{{name}}}\"'"),
            (_, false) => format!("${{{name}}}"),
            (_, true) => format!("${{env:{name}}}"),
        }
    });
}

/// Not `GITHUB_…` or `RUNNER_…`, which a step cannot set.
fn variable_name(source: &str) -> String {
    let words = source.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words = words.filter(|word| !["github", "event", "outputs", "needs", "steps"].contains(word));
    ["EXPR"].into_iter().chain(words.take(5)).collect::<Vec<_>>().join("_").to_ascii_uppercase()
}

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    for step in subject.workflow.jobs.values().flat_map(|job| &job.steps) {
        let javascript = step.with.get("script").filter(|_| step.is_action("actions/github-script"));
        let scripts = step
            .run
            .iter()
            .map(|script| (script.as_str(), script.span))
            .chain(javascript.map(|script| (script.text(), script.0.span)));
        for (script, span) in scripts {
            for embedded in expr::find(script).unwrap_or_default() {
                // JSON is a JavaScript literal, and a comparison gives only `true` or `false`.
                let source = embedded.source.to_ascii_lowercase();
                let is_literal = javascript.is_some()
                    && source.starts_with("tojson(")
                    && !script[..embedded.range.start].ends_with(['\'', '"', '`']);
                let is_test = !source.contains("||")
                    && ["contains(", "startswith(", "endswith(", " == ", " != "]
                        .iter()
                        .any(|sign| source.contains(sign));
                if let Some(path) =
                    paths(&embedded).iter().find(|path| is_outsiders(path)).filter(|_| !is_literal && !is_test)
                {
                    findings.strict(span, format!("whoever writes `{path}` can run code in this step"));
                }
            }
        }
    }
}
