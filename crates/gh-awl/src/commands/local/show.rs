//! Shows a local run to a person.

use anstyle::Style;
use awl_local::{Live, Progress, Report, Scenario, Verdict, Workflow};
use awl_record::events::outputs::Status as Fate;
use awl_syntax::Node;

use crate::ui::{self, BAD, BOLD, DIM, GOOD, Status, WARN, inert};

/// Prints untrusted text, each line indented.
pub(super) fn block(indent: usize, style: Style, text: &str) {
    inert(text).lines().for_each(|line| ui::result(format_args!("{:indent$}{style}{line}{style:#}", "")));
}

/// Prints a unified diff in colour.
pub(super) fn diff(indent: usize, text: &str) {
    for line in text.lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => anstyle::AnsiColor::Green.on_default(),
            Some(b'-') => anstyle::AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        block(indent, style, line);
    }
}

fn heading(text: &str) {
    ui::result(format_args!("\n{BOLD}{}{BOLD:#}", inert(text)));
}

pub(super) fn opening(workflow: &Workflow, scenario: &Scenario, live: Option<&Live>) {
    block(0, BOLD, &workflow.lock.policy.workflow.name);
    let model = match scenario.agent {
        Some(_) => "The model is scripted, so the run needs no key and costs nothing.",
        None => "The model is real, and its calls are billed to your key.",
    };
    let github = match live {
        Some(live) if live.apply => format!("It reads {} and writes to it as you.", live.repository),
        Some(live) => format!("It reads {}, and writes nothing there without --apply.", live.repository),
        None => "GitHub is a local twin.".into(),
    };
    block(0, DIM, &format!("{github} {model}"));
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
        Progress::Warning(text) => ui::warning(text),
        Progress::Event(_, event) => block(2, Style::new(), &event.line().unwrap_or_default().replace('\n', "\n  ")),
    }
}

pub(super) fn report(report: &Report, live: Option<&Live>) {
    if !report.writes.is_empty() {
        heading(if live.is_some() { "Written to GitHub" } else { "Written to the twin" });
    }
    for write in report.writes.iter().filter(|write| !write.path.ends_with("/git/blobs")) {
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
    for patch in &report.patches {
        heading("Patch");
        diff(2, patch);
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

pub(super) fn error(error: &anyhow::Error) -> Status {
    let Some(awl_local::Error::Invalid { sources, diagnostics }) = error.downcast_ref() else { return ui::fail(error) };
    ui::message(diagnostics.render(sources, true));
    Status::Failure
}
