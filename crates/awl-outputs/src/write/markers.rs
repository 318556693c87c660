//! Hidden comments at the end of each published text, by which a later attempt or run knows it.

use crate::Run;
use crate::handover::short_digest;

pub(crate) const WORKFLOW: &str = "gh-aw-workflow-id";
pub(crate) const TRACKER: &str = "gh-aw-tracker-id";
pub(crate) const CLOSE_KEY: &str = "gh-aw-close-key";
pub(crate) const EXPIRES: &str = "gh-aw-expires";
/// Names an issue that gathers others, or that gathers reports.
pub(crate) const GROUP: &str = "awl-group";
/// The workflow that called the one which wrote the text.
pub(crate) const CALLER: &str = "awl-caller";
const WRITE: &str = "awl-write";

pub(crate) fn marker(name: &str, value: &str) -> String {
    format!("<!-- {name}: {} -->", plain(value))
}

/// A value that cannot end the comment.
fn plain(value: &str) -> String {
    value.trim().replace(['<', '>', '\r', '\n'], "_")
}

/// A text, and the markers that end it. Only those count: an agent can quote one in a block of code.
pub(crate) fn split(body: &str) -> (&str, Vec<&str>) {
    let (mut text, mut markers) = (body.trim_end(), Vec::new());
    loop {
        let (before, line) = text.rsplit_once('\n').unwrap_or(("", text));
        if !(line.starts_with("<!-- ") && line.ends_with(" -->") && line.contains(": ")) {
            markers.reverse();
            return (text, markers);
        }
        markers.push(line);
        text = before.trim_end();
    }
}

pub(crate) fn value<'a>(body: &'a str, name: &str) -> Option<&'a str> {
    let mut markers = split(body).1.into_iter().rev();
    markers
        .find_map(|marker| marker.strip_prefix("<!-- ")?.strip_prefix(name)?.strip_prefix(": ")?.strip_suffix(" -->"))
}

pub(crate) fn has(body: &str, name: &str, wanted: &str) -> bool {
    value(body, name) == Some(&plain(wanted))
}

/// Whether a text came from this workflow. Callers that share a reusable one each have their own texts.
pub(crate) fn is_from(run: &Run, body: &str) -> bool {
    has(body, WORKFLOW, &run.workflow.id)
        && value(body, CALLER).is_none_or(|caller| caller == plain(&run.context.caller))
}

/// Names one write: its run, the call of the workflow within that run, its output and its proposal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WriteKey {
    pub(crate) run: String,
    pub(crate) output: String,
    pub(crate) proposal: String,
}

impl WriteKey {
    pub(crate) fn new(run: &Run, output: &str, proposal: &str) -> Self {
        let context = &run.context;
        let call = short_digest(format!("{}\0{}\0{}", context.repository, run.workflow.id, context.call));
        Self { run: format!("{}.{}", context.run_id, &call[..8]), output: output.into(), proposal: proposal.into() }
    }

    /// The key of a further write that this one leads to. It does not count towards `max`.
    pub(crate) fn part(&self, name: &str) -> Self {
        Self { output: format!("{}/{name}", self.output), ..self.clone() }
    }

    pub(crate) fn marker(&self) -> String {
        marker(WRITE, &self.to_string())
    }

    /// The last line of a commit message.
    pub(crate) fn trailer(&self) -> String {
        format!("{WRITE}: {self}")
    }

    /// Every key in a text. One that has been edited holds several.
    pub(crate) fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.lines().filter_map(|line| {
            Self::parse(line.trim().trim_start_matches("<!-- ").strip_prefix(WRITE)?.strip_prefix(": ")?)
        })
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        Some(Self { run: words.next()?.into(), output: words.next()?.into(), proposal: words.next()?.into() })
    }
}

impl std::fmt::Display for WriteKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}", self.run, self.output, self.proposal)
    }
}
