//! The wording that a workflow may choose, and its placeholders.

use awl_syntax::{Config, Node, Reader, Setting};

use crate::Run;
use crate::common::no_effect;

/// Each is Markdown with placeholders such as `{workflow_name}` and `{run_url}`.
#[derive(Clone, Debug, Config)]
#[config(check = Messages::validate)]
pub struct Messages {
    /// Under each text.
    #[config(default = "> Written by an AI agent in [{workflow_name}]({run_url}){ai_credits_suffix}")]
    pub footer: String,
    /// After the footer, if the workflow has a `source`.
    pub footer_install: String,
    /// Above each text.
    pub body_header: String,
    /// Above each text, to say that an AI wrote it; `true` for the usual words.
    pub disclosure_header: String,
    /// The heading of a staged write's preview.
    #[config(default = "Staged: {operation}")]
    pub staged_title: String,
    /// Under that heading.
    pub staged_description: String,
    /// The status comment while the run lasts.
    #[config(default = "[{workflow_name}]({run_url}) is working on this {event_type}.")]
    pub run_started: String,
    /// The status comment after a run that succeeded.
    #[config(default = "[{workflow_name}]({run_url}) has finished.")]
    pub run_success: String,
    /// The status comment after a run that failed.
    #[config(default = "[{workflow_name}]({run_url}) {status}.")]
    pub run_failure: String,
    /// The status comment after a run that detection stopped.
    #[config(default = "[{workflow_name}]({run_url}) was stopped: its proposals did not pass detection.")]
    pub detection_failure: String,
    /// Added to the status comment for a new pull request.
    #[config(default = "Opened pull request [#{item_number}]({item_url}).")]
    pub pull_request_created: String,
    /// Added to the status comment for a new issue.
    #[config(default = "Opened issue [#{item_number}]({item_url}).")]
    pub issue_created: String,
    /// Added to the status comment for a push.
    #[config(default = "Pushed [`{short_sha}`]({commit_url}).")]
    pub commit_pushed: String,
    /// The footer of an issue about a failed run.
    pub agent_failure_issue: String,
    /// The footer of a comment on that issue.
    pub agent_failure_comment: String,
    /// End a run with a new status comment, and leave the first as it is.
    pub append_only_comments: Setting<bool>,
    #[config(hidden)]
    footer_workflow_recompile: String,
    #[config(hidden)]
    footer_workflow_recompile_comment: String,
}

impl Messages {
    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        for key in ["footer-workflow-recompile", "footer-workflow-recompile-comment"] {
            no_effect(node, reader, key, "awl opens no issues about recompiling; `awl compile --check` finds drift");
        }
    }

    pub(crate) fn headers(&self) -> [&str; 2] {
        let disclosure = match self.disclosure_header.as_str() {
            "true" => "> An AI agent wrote this, in [{workflow_name}]({run_url}). It may be wrong.",
            "false" => "",
            template => template,
        };
        [disclosure, &self.body_header]
    }

    pub(crate) fn footers(&self, run: &Run) -> [&str; 2] {
        [&self.footer, run.workflow.source.as_ref().map_or("", |_| &self.footer_install)]
    }
}

impl Run {
    /// Fills in a message's placeholders: `extra`, and those that every message has. Other braces stay as they are.
    pub fn fill(&self, template: &str, extra: &[(&str, &str)]) -> String {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece.split_once('}').and_then(|(name, rest)| {
                let given = extra.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
                Some(given.or_else(|| self.placeholder(name))? + rest)
            });
            filled.push_str(&known.unwrap_or_else(|| format!("{{{piece}")));
        }
        filled
    }

    fn placeholder(&self, name: &str) -> Option<String> {
        let (context, subject) = (&self.context, self.subject());
        let (server, repository, id) = (&context.server_url, &context.repository, &self.workflow.id);
        let credits = self.credits.filter(|credits| *credits >= 0.05).map(|credits| format!("{credits:.1}"));
        let kind = subject.map(|subject| match subject.kind {
            awl_policy::SubjectKind::Issue => "issue",
            awl_policy::SubjectKind::PullRequest => "pull request",
            awl_policy::SubjectKind::Discussion => "discussion",
        });
        let source = self.workflow.source.as_deref();
        Some(match name {
            "workflow_name" => self.workflow.name.clone(),
            "workflow_id" => id.clone(),
            "emoji" => self.workflow.emoji.clone().unwrap_or_default(),
            "run_url" | "agentic_workflow_url" => context.run_url(),
            "repository" => repository.to_string(),
            "triggering_number" => subject.map(|subject| subject.number.to_string()).unwrap_or_default(),
            "triggering_type" => kind.unwrap_or_default().into(),
            "event_type" if context.event_name.ends_with("comment") => format!("{} comment", kind.unwrap_or("commit")),
            "event_type" => kind.unwrap_or("event").into(),
            "workflow_source" => source.unwrap_or_default().into(),
            "workflow_source_url" => source.and_then(|source| source_url(server, source)).unwrap_or_default(),
            "history_link" => format!(" · [history]({server}/{repository}/actions/workflows/{id}.lock.yml)"),
            "ai_credits" | "ai_credits_formatted" => credits.unwrap_or_default(),
            "ai_credits_suffix" | "effective_tokens_suffix" => {
                credits.map(|credits| format!(" · {credits} AI credits")).unwrap_or_default()
            }
            "effective_tokens" | "effective_tokens_formatted" => String::new(),
            _ => return None,
        })
    }
}

fn source_url(server: &str, source: &str) -> Option<String> {
    let (path, git_ref) = source.rsplit_once('@').unwrap_or((source, "HEAD"));
    let [owner, name, file] = path.splitn(3, '/').collect::<Vec<_>>()[..] else { return None };
    Some(format!("{server}/{owner}/{name}/blob/{git_ref}/{file}"))
}
