//! Which values a prompt may use, and where each comes from.

use crate::expr::ContextPath;

/// Where a run gets a value that its prompt uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A fact about the run, such as `github.repository`.
    Run,
    /// A field of the event.
    Event,
    /// Activation's own outputs, as `steps.sanitized.outputs.*` or `needs.activation.outputs.*`.
    Sanitized,
    /// A value that only Actions knows, which the lock file must pass in.
    Carried,
    /// The variant that an experiment chose.
    Experiment,
    /// What the importing file gave under `with`.
    ImportInput,
}

const RUN_FACTS: &[&str] = &[
    "actor",
    "event_name",
    "job",
    "owner",
    "repository",
    "repository_owner",
    "run_attempt",
    "run_id",
    "run_number",
    "server_url",
    "sha",
    "workflow",
    "workspace",
];

/// Last names of event fields that hold a number, an identifier or a short label rather than free text.
const EVENT_FIELDS: &[&str] = &[
    "action",
    "after",
    "before",
    "conclusion",
    "default_branch",
    "environment",
    "event",
    "head_sha",
    "html_url",
    "id",
    "number",
    "run_id",
    "run_number",
    "sha",
    "state",
    "status",
    "tag_name",
    "title",
];

impl Origin {
    /// `None` for what a prompt may not use.
    pub fn of(path: &ContextPath) -> Option<Self> {
        let segments = path.segments();
        let is = |patterns: &[&str]| patterns.iter().any(|pattern| path.is(pattern));
        let ends_in =
            |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(&segments[segments.len() - 1]));
        if segments.iter().any(|segment| segment == "*") {
            return None;
        }
        Some(match path.context() {
            _ if is(&["steps.sanitized.outputs.*", "needs.activation.outputs.*"]) => {
                ends_in(&["text", "title", "body", "slash_command", "label_command"]).then_some(Self::Sanitized)?
            }
            "needs" | "steps" if segments.len() > 2 => Self::Carried,
            "inputs" | "env" if segments.len() == 2 => Self::Carried,
            "experiments" if segments.len() == 2 => Self::Experiment,
            _ if path.starts_with("github.aw.import-inputs.*") || path.starts_with("github.aw.inputs.*") => {
                Self::ImportInput
            }
            _ if path.is("github.*") && ends_in(RUN_FACTS) => Self::Run,
            _ if path.starts_with("github.event.*") && ends_in(EVENT_FIELDS) => Self::Event,
            _ if path.is("github.event.inputs.*") || path.starts_with("github.event.client_payload.*") => Self::Event,
            _ if is(&["github.event.release.name", "github.event.discussion.category.name"]) => Self::Event,
            _ => return None,
        })
    }
}

/// What to write instead of `path`.
pub(super) fn remedy(path: &ContextPath) -> &'static str {
    match path.context() {
        "secrets" => "the agent must never see a secret; give it to a tool or a step instead",
        _ if path.starts_with("github.token") => "the agent must never see a token; the `github` tool reads for it",
        "vars" => "set it under `env` in the frontmatter and use `env.NAME`",
        _ if path.is("github.event.*.body") => "use `steps.sanitized.outputs.text`, `.title` or `.body`",
        _ => {
            "a prompt may use the event's numbers, ids, states and titles, facts such as `github.repository`, and `inputs`, `env`, `needs` and `steps` by name"
        }
    }
}

/// The values that prompts use most, for an editor to offer.
pub const COMMON_VALUES: &[&str] = &[
    "steps.sanitized.outputs.text",
    "steps.sanitized.outputs.title",
    "steps.sanitized.outputs.body",
    "github.actor",
    "github.event_name",
    "github.repository",
    "github.repository_owner",
    "github.run_id",
    "github.server_url",
    "github.workflow",
    "github.workspace",
    "github.event.comment.id",
    "github.event.discussion.number",
    "github.event.issue.number",
    "github.event.issue.title",
    "github.event.pull_request.base.sha",
    "github.event.pull_request.head.sha",
    "github.event.pull_request.number",
    "github.event.pull_request.title",
    "github.event.release.tag_name",
    "github.event.repository.default_branch",
    "github.event.workflow_run.conclusion",
    "github.event.workflow_run.head_sha",
    "github.event.workflow_run.html_url",
    "github.event.workflow_run.id",
];
