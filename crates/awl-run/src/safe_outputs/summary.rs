//! The run summary: each proposal, and what became of it.

use awl_outputs::{Applied, Run};
use awl_record::events::outputs::{Receipt, Status};

use crate::Job;

pub(super) fn write(job: &Job, run: &Run, applied: &Applied) {
    let lines: Vec<String> = applied.receipts.iter().map(|receipt| line(run, receipt)).collect();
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
