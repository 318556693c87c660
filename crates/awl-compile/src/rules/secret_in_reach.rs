use awl_syntax::Span;

use super::{Findings, Rule, Subject};
use crate::actions::Step;
use crate::expressions::reads_of;

pub(super) const RULE: Rule = Rule {
    id: "secret-in-reach",
    finds: "A secret put where the agent would look for it: in the `env` of the workflow, of the agent's job or of \
        the engine, or written to `GITHUB_ENV` by a step before the agent. An error in strict mode. With \
        `strict: false`, awl still keeps the workflow's and the job's secret variables from the agent.",
    remedy: "set it on the one step, MCP server or output that needs it",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    for key in ["env", "jobs.agent.env", "container.env"] {
        for entry in subject.written.find(key).into_iter().flat_map(awl_syntax::Node::entries) {
            let is_excluded = subject.front.excluded_env.contains(&entry.key);
            if !is_excluded && entry.value.as_str().is_some_and(holds_secret) {
                findings.strict(
                    entry.value.span,
                    format!("`{key}.{}` gives a secret to the whole of the agent's job", entry.key),
                );
            }
        }
    }
    for (name, _) in subject.policy.engine.env.iter().filter(|(_, value)| holds_secret(value)) {
        findings.strict(
            subject.key(&format!("engine.env.{name}")),
            format!("`engine.env.{name}` gives a secret to the agent"),
        );
    }
    let [before, _] = subject.around_agent();
    for (step, script) in before.filter_map(|step| Some((step, step.run.as_ref()?))) {
        let exported = |name: &str| script.lines().any(|line| line.contains("GITHUB_ENV") && is_expanded(line, name));
        for (name, span) in secrets_of(step).into_iter().filter(|(name, _)| exported(name)) {
            findings.strict(
                span.or(script.span),
                format!("`{name}` is a secret, and this step exports it to the rest of the job"),
            );
        }
    }
}

/// The job's own token is left out: in the agent's job it can only read.
fn holds_secret(text: &str) -> bool {
    reads_of(&[], text, "secrets").any(|path| !path.is("secrets.GITHUB_TOKEN"))
}

/// The step's variables and inputs that hold a secret.
pub(super) fn secrets_of(step: &Step) -> Vec<(&str, Span)> {
    let values = step.env.iter().chain(step.with.iter()).filter(|(_, value)| holds_secret(value.text()));
    values.map(|(name, value)| (name.as_str(), value.0.span)).collect()
}

fn is_expanded(line: &str, name: &str) -> bool {
    line.match_indices(name).any(|(at, _)| {
        let continues = line[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        !continues && (line[..at].ends_with('$') || line[..at].ends_with("${"))
    })
}
