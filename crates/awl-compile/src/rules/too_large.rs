use awl_syntax::expr::MAX_LENGTH;

use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "too-large",
    finds: "What is over one of GitHub's limits: 500 KB for a workflow file, 21,000 characters for a value with an \
        expression in it, 128 KiB for a variable, and 25 inputs for a dispatch.",
    remedy: "move long text to a file in the repository",
    check,
};

const MAX_FILE_BYTES: usize = 500_000;
/// Linux counts the name, the `=` and the final zero too.
const MAX_VARIABLE_BYTES: usize = 128 * 1024 - 2;
const MAX_INPUTS: usize = 25;

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    if subject.text.len() > MAX_FILE_BYTES {
        findings.error(
            subject.key("on"),
            format!("the lock file has {} bytes, and GitHub takes {MAX_FILE_BYTES}", subject.text.len()),
        );
    }
    let inputs = subject.tree.find("on.workflow_dispatch.inputs").map_or(0, |inputs| inputs.entries().len());
    if inputs > MAX_INPUTS {
        let message = format!("the workflow has {inputs} inputs, and GitHub takes {MAX_INPUTS}");
        findings
            .error(subject.key("on.workflow_dispatch.inputs"), message)
            .help("pass several values as one input of JSON");
    }
    subject.tree.walk(&mut |keys, node| {
        let Some(text) = node.as_str().filter(|text| text.len() > MAX_LENGTH / 2) else { return };
        // GitHub turns such a value into one call of `format`, doubling its quotes and braces.
        let length = text.encode_utf16().count() + text.matches(['\'', '{', '}']).count();
        if (text.contains("${{") || crate::expressions::is_condition(keys)) && length > MAX_LENGTH {
            findings.error(
                node.span,
                format!("a value with an expression has {length} characters, and GitHub takes {MAX_LENGTH}"),
            );
        }
        if let [.., "env", name] = keys
            && name.len() + text.len() > MAX_VARIABLE_BYTES
        {
            findings.error(
                node.span,
                format!("the variable `{name}` has {} bytes, and a process takes 128 KiB", text.len()),
            );
        }
    });
}
