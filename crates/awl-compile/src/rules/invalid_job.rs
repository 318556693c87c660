use std::collections::BTreeSet;

use super::{Findings, Rule, Subject};
use crate::actions::Job;
use crate::expressions::reads_in;

pub(super) const RULE: Rule = Rule {
    id: "invalid-job",
    finds: "A job or step whose id GitHub refuses, an id used twice, or an expression that reads a job \
        that does not exist.",
    remedy: "an id starts with a letter or `_`, holds letters, digits, `-` and `_`, and is used once",
    check,
};

const MAX_ID: usize = 100;

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let jobs = &subject.workflow.jobs;
    let mut seen = BTreeSet::new();
    for (id, job) in jobs {
        let span = subject.key(&format!("jobs.{id}"));
        if !is_id(id) {
            findings.error(span, format!("`{id}` cannot be the id of a job"));
        } else if !seen.insert(id.to_lowercase()) {
            findings.error(span, format!("there is already a job `{id}`, in another case"));
        }
        steps(id, job, findings);
    }
    for (path, span) in reads_in(subject.tree, "needs") {
        let Some(id) = path.segment(1).filter(|id| *id != "*") else { continue };
        // GitHub takes it as empty, and shared files do read jobs that only some of their importers have.
        if !seen.contains(&id.to_lowercase()) {
            findings
                .warning(span, format!("there is no job `{id}`, so `{path}` is always empty"))
                .help("add the job")
                .suggest(id, jobs.keys().map(String::as_str));
        }
    }
}

fn steps(job: &str, Job { steps, .. }: &Job, findings: &mut Findings<'_>) {
    let mut seen = BTreeSet::new();
    let ours_first =
        steps.iter().filter(|step| !step.is_authors()).chain(steps.iter().filter(|step| step.is_authors()));
    for id in ours_first.filter_map(|step| step.id.as_ref()) {
        if !is_id(id) {
            findings.error(id.span, format!("`{}` cannot be the id of a step", id.value));
        } else if !seen.insert(id.to_lowercase()) {
            findings
                .error(id.span, format!("the `{job}` job already has a step with the id `{}`", id.value))
                .help("rename this one");
        }
    }
}

fn is_id(id: &str) -> bool {
    id.len() <= MAX_ID
        && id.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && !id.starts_with("__")
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
