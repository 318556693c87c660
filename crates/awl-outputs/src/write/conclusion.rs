//! What the last job says about the run as a whole.

use awl_policy::{Level, Permissions, Repository, Scope};
use awl_record::events::outputs::Status;
use awl_syntax::{Config, Word};
use serde_json::json;

use super::markers::WriteKey;
use super::{Applied, Session, Writer};
use crate::Outputs;
use crate::failure::{Failure, Refusal, listed};
use crate::settings::FailureIssues;
use crate::shared::reports::Topic;

/// Why a run is red. `report-failure-as-issue` may list these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(snake_case)]
pub enum Cause {
    AgentFailure,
    /// The agent ran out of time, turns or credits.
    TimedOut,
    MissingSafeOutputs,
    ReportIncomplete,
    MissingTool,
    MissingData,
    /// A write was not made.
    SafeOutputFailure,
    ThreatDetection,
}

impl Applied {
    /// What in the proposals' own fate makes the run red, if anything.
    pub fn failure(&self, outputs: &Outputs) -> Option<(Cause, String)> {
        if let Some(failed) = self.with(Status::Failed).next() {
            let (count, why) = (self.with(Status::Failed).count(), failed.notes.join("; "));
            let others = if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
            return Some((Cause::SafeOutputFailure, format!("could not {}{others}: {why}", failed.summary)));
        }
        if !self.missing.is_empty() {
            return Some((
                Cause::MissingSafeOutputs,
                format!("the agent did not use {}, which is required", listed(&self.missing)),
            ));
        }
        let did_nothing = self.receipts.iter().all(|receipt| receipt.tool.starts_with("missing_"));
        let enabled = &outputs.enabled;
        let counts = |setting: Option<&awl_syntax::Setting<bool>>| setting.map_or(did_nothing, |fails| **fails);
        let reports = [
            (Cause::ReportIncomplete, true),
            (
                Cause::MissingTool,
                counts(enabled.missing_tool.get().and_then(|output| output.own.report_as_failure.as_ref())),
            ),
            (
                Cause::MissingData,
                counts(enabled.missing_data.get().and_then(|output| output.own.report_as_failure.as_ref())),
            ),
        ];
        reports.into_iter().filter(|(_, fails)| *fails).find_map(|(cause, _)| {
            let report = self.receipts.iter().find(|receipt| receipt.tool == cause.word())?;
            Some((cause, format!("the agent reported {}", report.summary)))
        })
    }
}

impl Session<'_> {
    /// Adds a failed run to an issue, if the workflow asks for that. `words` must hold nothing that is unjudged.
    pub async fn report_failure(&self, cause: Cause, words: &str) -> Result<(), Refusal> {
        let settings = &self.run.outputs.settings;
        let wanted = match &*settings.report_failure_as_issue {
            FailureIssues::All(wanted) => *wanted,
            FailureIssues::Causes(causes) => {
                let names = |prefix: &str| causes.iter().any(|name| name.strip_prefix(prefix) == Some(cause.word()));
                !names("!") && (names("") || causes.iter().all(|name| name.starts_with('!')))
            }
        };
        if !wanted {
            return Ok(());
        }
        let repo = settings.failure_issue_repo.as_ref().and_then(|repo| repo.0.parse().ok());
        let (title, footer) = (
            format!("[aw] {} failed", self.run.workflow.name),
            self.run.fill(&settings.messages.agent_failure_issue, &[]),
        );
        let topic = Topic { name: "failure", title: &title, labels: &[], footer: &footer };
        let text =
            format!("{}\n\n{}", self.about_run(words), self.run.fill(&settings.messages.agent_failure_comment, &[]));
        self.file(repo.as_ref(), &topic, text.trim_end(), *settings.group_reports).await
    }

    /// Adds a finding, or a failure of the detector, to an issue.
    pub async fn report_detection(&self, words: &str) -> Result<(), Refusal> {
        let title = format!("[aw] Detection in {}", self.run.workflow.name);
        self.file(
            None,
            &Topic { name: "detection", title: &title, labels: &[], footer: "" },
            &self.about_run(words),
            false,
        )
        .await
    }

    fn about_run(&self, words: &str) -> String {
        let context = &self.run.context;
        format!(
            "[Run {}, attempt {}]({}): {}",
            context.run_id,
            context.attempt,
            context.run_url(),
            self.run.inert(words)
        )
    }

    async fn file(
        &self,
        repo: Option<&Repository>,
        topic: &Topic<'_>,
        text: &str,
        grouped: bool,
    ) -> Result<(), Refusal> {
        if *self.run.outputs.settings.staged {
            return Ok(());
        }
        let repo = repo.unwrap_or(&self.run.context.repository);
        let attempt = async {
            let account = self.account(None, repo, &Permissions::from_iter([(Scope::Issues, Level::Write)])).await?;
            let writer =
                Writer::new(self, &account, WriteKey::new(self.run, topic.name, &self.run.context.attempt.to_string()));
            let issue = writer.report(repo, topic, text).await?;
            if grouped && issue.parent_issue_url.is_none() {
                let parent =
                    json!({ "title": "[aw] Failed runs", "body": "This gathers the issues about failed runs." });
                let has_room =
                    |parent: &crate::live::Issue| parent.sub_issues_summary["total"].as_u64().unwrap_or(0) < 100;
                let parent = writer.gathering_issue(repo, "failed runs", has_room, parent).await?;
                writer.link_sub_issue(&self.run.item(repo, parent.number), &issue).await?;
            }
            Ok(())
        };
        attempt
            .await
            .map_err(|failure: Failure| Refusal(format!("the issue about this run could not be written: {failure}")))
    }
}
