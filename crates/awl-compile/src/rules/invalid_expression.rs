use awl_syntax::expr::{self, Expression};
use awl_syntax::{Node, Span, Value};

use super::{Findings, Rule, Subject};
use crate::expressions::is_condition;

pub(super) const RULE: Rule = Rule {
    id: "invalid-expression",
    finds: "An expression in the finished lock file that does not parse, or that reads a context or calls a function \
        which GitHub does not offer in that place. GitHub would refuse the whole file.",
    remedy: "see GitHub's table of which contexts are available where",
    check,
};

const WORKFLOW: &str = "github inputs vars";
const JOB: &str = "github inputs vars needs strategy matrix";
const STEP: &str = "github inputs vars needs strategy matrix secrets steps job runner env";

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    subject.tree.walk(&mut |keys, node| match &node.value {
        Value::String(text) if is_condition(keys) => match expr::condition_source(text) {
            Ok(source) => one(keys, &source, node.span, findings),
            Err(error) => _ = findings.error(node.span, error.to_string()),
        },
        Value::String(text) if text.contains("${{") => scalar(keys, text, node, findings),
        Value::Map(entries) => {
            for entry in entries.iter().filter(|entry| entry.key.contains("${{")) {
                findings
                    .error(entry.value.span, format!("the name `{}` holds an expression", entry.key))
                    .help("write the name out");
            }
        }
        Value::Variable(variable) => {
            findings
                .error(node.span, format!("Actions has no tag like `{variable:?}`"))
                .help("write `${{ env.NAME }}` or `${{ secrets.NAME }}`");
        }
        _ => {}
    });
}

fn scalar(keys: &[&str], text: &str, node: &Node, findings: &mut Findings<'_>) {
    if keys == ["env", awl_policy::wire::POLICY] {
        findings.error(node.span, "a key of the frontmatter holds an expression").help("only values can");
        return;
    }
    match expr::find(text) {
        Ok(found) => found.iter().for_each(|embedded| one(keys, embedded.source, node.span, findings)),
        Err(error) => {
            _ = findings.error(node.span, error.to_string()).help("to show the characters `${{`, write `${{ '${{' }}`")
        }
    }
}

fn one(keys: &[&str], source: &str, span: Span, findings: &mut Findings<'_>) {
    let expression = match Expression::parse(source) {
        Ok(expression) => expression,
        Err(error) => {
            findings.error(span, format!("in `{source}`: {error}")).help("text in an expression needs 'single quotes'");
            return;
        }
    };
    // The variables that carry a setting stand in several jobs, under names that the author never wrote.
    let is_carried = keys.last().is_some_and(|key| key.starts_with("AWL_"));
    let (offered, place) =
        (contexts(keys), || if is_carried { "this setting".into() } else { format!("`{}`", keys.join(".")) });
    for path in expression.paths().iter().filter(|path| !offered.split(' ').any(|name| name == path.context())) {
        let error = findings.error(span, format!("{} cannot read `{}`", place(), path.context()));
        match path.context() {
            _ if offered.is_empty() => error.help("no expression can stand there"),
            "secrets" if is_condition(keys) => error.help("set it under the step's `env`, and test `env.NAME`"),
            name => error.suggest(name, offered.split(' ')),
        };
    }
    if expression.uses_status() && !is_condition(keys) {
        findings
            .error(span, format!("{} cannot call a status function such as `always()`", place()))
            .help("only an `if` can");
    }
    if expression.hashes_files() && !matches!(keys, ["jobs", _, "steps", ..]) {
        findings.error(span, format!("{} cannot call `hashFiles()`", place())).help("only a step can");
    }
}

/// What GitHub lets an expression read under these keys.
fn contexts(keys: &[&str]) -> &'static str {
    match keys {
        ["run-name" | "concurrency", ..] | ["on", "workflow_call", "inputs", _, "default"] => WORKFLOW,
        ["on", "workflow_call", "outputs", _, "value"] => "github inputs vars jobs",
        ["env", ..] => "github inputs vars secrets",
        ["jobs", _, "if" | "strategy", ..] => "github inputs vars needs",
        ["jobs", _, "env" | "secrets", ..] => "github inputs vars needs strategy matrix secrets",
        ["jobs", _, "defaults", ..] => "github inputs vars needs strategy matrix env",
        ["jobs", _, "container", "credentials", ..] | ["jobs", _, "services", _, "credentials", ..] => {
            "github inputs vars secrets env"
        }
        ["jobs", _, "container", "env", ..] | ["jobs", _, "services", _, "env", ..] | ["jobs", _, "outputs", ..] => {
            STEP
        }
        ["jobs", _, "environment", "url"] | ["jobs", _, "steps", .., "if"]
            if !matches!(keys, [.., "with" | "env", _]) =>
        {
            "github inputs vars needs strategy matrix steps job runner env"
        }
        ["jobs", _, "steps", "id" | "uses" | "shell"] | ["jobs", _, "needs" | "uses"] => "",
        ["jobs", _, "steps", ..] => STEP,
        ["jobs", _, ..] => JOB,
        _ => "",
    }
}
