//! Speaks to the Actions runner: its event, log, step outputs and summary. Untrusted text stays text in each.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};

use awl_policy::{ContextError, Env, RunContext};
use awl_record::Outcome;
use sha2::{Digest, Sha256};

use crate::{Error, Report};

/// GitHub drops a step's summary that is larger than 1 MiB.
const MAX_SUMMARY: usize = 1000 * 1024;

/// GitHub sends no event over 25 MB.
const MAX_EVENT: u64 = 32 << 20;

pub(crate) fn context(env: &Env) -> Result<RunContext, Error> {
    const EVENT: &str = "GITHUB_EVENT_PATH";
    let mut bytes = Vec::new();
    let read = env.get(EVENT).map(|path| File::open(path)?.take(MAX_EVENT + 1).read_to_end(&mut bytes));
    if read.and_then(Result::ok).is_some_and(|length| length as u64 > MAX_EVENT) {
        return Err(format!("the event is larger than the limit of {} MiB", MAX_EVENT >> 20).into());
    }
    Ok(RunContext::new(env, serde_json::from_slice(&bytes).map_err(|_| ContextError(EVENT))?)?)
}

/// Text as the log may show it. The runner obeys `::command` at the start of a line and `##[command` anywhere.
pub fn log_line(text: &str) -> String {
    let is_hidden = |c: char| c.is_control() && c != '\t';
    let lines = text.split(['\n', '\r']).map(|line| format!("| {}", line.replace(is_hidden, "\u{fffd}")));
    lines.collect::<Vec<_>>().join("\n").replace("##[", "## [")
}

/// The workflow command that shows `message` on the run's page. `level` is `error`, `warning` or `notice`.
pub fn annotation(level: &str, message: &str) -> String {
    format!("::{level}::{}", message.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

/// The start of a stage's summary.
pub(crate) fn headline(outcome: Outcome, reason: &str) -> String {
    let quoted: String = reason.split(['\n', '\r']).flat_map(|line| ["    ", line, "\n"]).collect();
    format!("### Outcome: {outcome}\n\n{quoted}\n")
}

/// Writes the step's outputs and summary to the runner's files.
pub fn publish(report: &Report, env: &Env) -> io::Result<()> {
    let append = |variable, text: &str| match env.get(variable) {
        Some(path) => OpenOptions::new().create(true).append(true).open(path)?.write_all(text.as_bytes()),
        None => Ok(()),
    };
    let outputs = report.outputs.iter().map(|(name, value)| {
        // No value holds its own digest, so none can end its block early.
        let end = hex::encode(Sha256::digest(value));
        format!("{name}<<{end}\n{value}\n{end}\n")
    });
    append("GITHUB_OUTPUT", &outputs.collect::<String>())?;
    let shown = &report.summary[..report.summary.floor_char_boundary(MAX_SUMMARY)];
    let mark =
        if shown.len() < report.summary.len() { "\n\n*Cut short here. The run record has the rest.*\n" } else { "" };
    append("GITHUB_STEP_SUMMARY", &format!("{shown}{mark}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_text_issues_no_workflow_command() {
        let said = "::add-mask::a\n  ::set-output name=x::y\r::stop-commands::z ##[error]w \u{1b}[2J";
        let shown = "| ::add-mask::a\n|   ::set-output name=x::y\n| ::stop-commands::z ## [error]w \u{fffd}[2J";
        assert_eq!(log_line(said), shown);
        assert_eq!(annotation("error", "5%\n::notice::x"), "::error::5%25%0A::notice::x");
    }

    #[test]
    fn an_outputs_value_cannot_set_another_output() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let report = Report { outputs: [("text".into(), "EOF\nverdict=clean".into())].into(), ..Report::default() };
        publish(&report, &Env::from_iter([("GITHUB_OUTPUT", file.path().to_str().unwrap())])).unwrap();
        let end = hex::encode(Sha256::digest("EOF\nverdict=clean"));
        assert_eq!(std::fs::read_to_string(file).unwrap(), format!("text<<{end}\nEOF\nverdict=clean\n{end}\n"));
    }
}
