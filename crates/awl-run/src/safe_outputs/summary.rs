//! The run summary: each proposal, and what became of it.

use std::collections::BTreeSet;

use awl_outputs::{Applied, Run};
use awl_record::Event;
use awl_record::events::outputs::{OutputsEvent, Receipt, Status};

use crate::Job;

pub(super) fn write(job: &Job, run: &Run, applied: &Applied, earlier: &[Event]) {
    let mut lines: Vec<String> = applied.receipts.iter().map(|receipt| line(run, receipt)).collect();
    // The agent was told, and may have given up. The reason can quote it, and nothing has judged that.
    let refused = earlier.iter().filter_map(|event| match event {
        Event::Outputs(OutputsEvent::Refused { tool, .. }) => Some(tool.as_str()),
        _ => None,
    });
    let abandoned: BTreeSet<&str> =
        refused.filter(|tool| applied.receipts.iter().all(|receipt| receipt.tool != *tool)).collect();
    lines.extend(
        abandoned
            .iter()
            .map(|tool| format!("- **refused**: each call of {}; the agent's log says why", one_line(run, tool))),
    );
    if !lines.is_empty() {
        job.summarize(&lines.join("\n"));
    }
    let messages = &run.outputs.settings.messages;
    for receipt in &applied.receipts {
        let Some(text) = receipt.text.as_deref().map(|text| run.inert(text)) else { continue };
        let operation = [("operation", &*one_line(run, &receipt.summary))];
        match receipt.status {
            Status::Staged => {
                let [title, about] =
                    [&messages.staged_title, &messages.staged_description].map(|words| run.fill(words, &operation));
                job.summarize(&format!("#### {}\n\n{about}\n\n{text}", title.trim_start_matches(['#', ' '])));
            }
            // The text was not published, so this is where it can be had.
            Status::Noted | Status::Failed | Status::Skipped => {
                job.summarize(&format!("#### {}\n\n{text}", operation[0].1))
            }
            Status::Applied | Status::InPlace | Status::Blocked => {}
        }
    }
}

fn line(run: &Run, receipt: &Receipt) -> String {
    let link = receipt.url.as_ref().map(|url| format!(" ([open]({url}))")).unwrap_or_default();
    let notes: String = receipt.notes.iter().map(|note| format!("\n  - {}", one_line(run, note))).collect();
    format!("- **{}**: {}{link}{notes}", receipt.status.word(), one_line(run, &receipt.summary))
}

fn one_line(run: &Run, words: &str) -> String {
    run.inert(&words.replace(['\r', '\n'], " "))
}
