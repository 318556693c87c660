//! Shows a local run to a person.

use anstyle::Style;
use awl_local::{Progress, Report, Scenario, Verdict, Workflow};
use awl_record::events::outputs::Status as Fate;
use awl_syntax::Node;

use crate::ui::{self, BAD, BOLD, DIM, GOOD, Status, WARN, inert};

/// Prints untrusted text, each line indented.
pub(super) fn block(indent: usize, style: Style, text: &str) {
    inert(text).lines().for_each(|line| ui::result(format_args!("{:indent$}{style}{line}{style:#}", "")));
}

fn heading(text: &str) {
    ui::result(format_args!("\n{BOLD}{}{BOLD:#}", inert(text)));
}

pub(super) fn opening(workflow: &Workflow, scenario: &Scenario) {
    block(0, BOLD, &workflow.lock.policy.workflow.name);
    let model = match scenario.agent {
        Some(_) => "The model is scripted, so the run needs no key and costs nothing.",
        None => "The model is real, and its calls are billed to your key.",
    };
    block(0, DIM, &format!("GitHub is a local twin. {model}"));
}

pub(super) fn progress(progress: Progress<'_>) {
    match progress {
        Progress::JobStarted(name) => heading(name),
        Progress::JobEnded(job) => match (job.result, job.reason.as_deref().unwrap_or_default()) {
            (Verdict::Success, _) => {
                ui::result(format_args!("  {GOOD}✓{GOOD:#} {DIM}{} ms{DIM:#}", job.took.as_millis()))
            }
            (Verdict::Failure, reason) => block(2, BAD, &format!("✗ {reason}")),
            (Verdict::Skipped, _) => ui::result(format_args!("\n{DIM}{} (skipped){DIM:#}", inert(&job.name))),
        },
        Progress::StepStarted(name) => block(2, Style::new(), &format!("$ {name}")),
        Progress::StepOutput(text) => block(4, DIM, text),
        Progress::StepSkipped(name) => block(2, WARN, &format!("skipped, since it needs a runner: {name}")),
        Progress::Event(_, event) => block(2, Style::new(), &event.line().unwrap_or_default().replace('\n', "\n  ")),
    }
}

pub(super) fn report(report: &Report) {
    if !report.writes.is_empty() {
        heading("Writes");
    }
    for write in &report.writes {
        block(2, BOLD, &format!("{} {}", write.method, write.path));
        block(4, Style::new(), &awl_syntax::emit(&Node::from_json(&write.body)));
    }
    let unwritten: Vec<_> =
        report.receipts.iter().filter(|receipt| matches!(receipt.status, Fate::Staged | Fate::Blocked)).collect();
    if !unwritten.is_empty() {
        heading("Not written");
    }
    for receipt in unwritten {
        block(2, BOLD, &format!("{}: {}", receipt.status.word(), receipt.summary));
        block(4, Style::new(), receipt.text.as_deref().unwrap_or_default());
    }
    if !report.hosts.blocked.is_empty() {
        heading("Blocked hosts");
        report.hosts.blocked.iter().for_each(|host| block(2, WARN, host));
    }
    let style = if report.outcome.is_failure() { BAD } else { GOOD };
    ui::result(format_args!("\n{style}{}{style:#}: {}", report.outcome, inert(&report.reason)));
    let would = if report.scripted { "A real model would have cost" } else { "Cost:" };
    let (credits, dollars) = (report.credits, report.credits / 100.0);
    block(0, DIM, &format!("{would} {credits:.2} AI credits (USD {dollars:.4}) for {} tokens.", report.tokens));
    if let Some(record) = &report.record {
        block(0, DIM, &format!("Run record: {}", record.display()));
    }
}

pub(super) fn error(error: awl_local::Error) -> Status {
    let awl_local::Error::Invalid { sources, diagnostics } = error else { return ui::fail(&error.into()) };
    ui::message(diagnostics.render(&sources, true));
    Status::Failure
}
