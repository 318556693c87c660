use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "reserved-name",
    finds: "A variable for a whole workflow, or for one of awl's jobs, whose name starts with `AWL_`. Those carry the \
        Policy, so setting one would change what a run does without the Policy showing it.",
    remedy: "give it another name",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let ours = subject.front.jobs.keys().filter(|id| crate::lower::is_built_in(id)).map(|id| format!("jobs.{id}.env"));
    for key in ["env", "safe-outputs.env", "container.env"].map(String::from).into_iter().chain(ours) {
        let Some(variables) = subject.written.find(&key) else { continue };
        for entry in variables.entries().iter().filter(|entry| entry.key.to_ascii_uppercase().starts_with("AWL_")) {
            findings.error(entry.key_span, format!("`{}` is one of awl's own names", entry.key));
        }
        if variables.as_str().is_some() {
            findings
                .error(variables.span, format!("`{key}` could set any name, even one of awl's own"))
                .help("write each name out");
        }
    }
}
