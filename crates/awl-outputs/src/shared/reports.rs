//! Reports about the run itself. They go to its summary, and to an issue only if the workflow asks.

use awl_policy::{Repository, Scope};
use awl_syntax::{Config, Setting};
use serde_json::json;

use crate::check::Check;
use crate::common::Names;
use crate::failure::{Failure, Refusal, refuse};
use crate::live::Issue;
use crate::output::Preview;
use crate::permissions::Needs;
use crate::text::Text;
use crate::write::{Place, Writer};

#[derive(Clone, Debug, Config)]
pub(crate) struct Filing {
    /// Also add each report to an issue, which is opened if need be.
    #[config(alias = "report-as-issue")]
    create_issue: Setting<bool>,
    /// The start of that issue's title.
    title_prefix: Option<String>,
    /// Its labels.
    labels: Names,
}

/// What the agent reported.
pub(crate) struct Report {
    /// Its kind in words, such as "missing tool".
    kind: &'static str,
    headline: Text,
    details: String,
}

impl Report {
    /// `parts` are the arguments, each with its label. The first that is given is the headline.
    pub(crate) fn check(
        kind: &'static str,
        parts: &[(&str, &Option<String>)],
        check: &mut Check<'_>,
    ) -> Result<Self, Refusal> {
        let mut given = Vec::new();
        for (label, raw) in parts {
            given.extend(check.optional_text(label, raw.as_deref())?.map(|text| (*label, text)));
        }
        let Some((_, headline)) = given.first().cloned() else {
            refuse!("the report is empty; give its `{}`", parts[0].0)
        };
        let details = given[1..].iter().map(|(label, text)| format!("\n\n**{}**: {text}", label.replace('_', " ")));
        let report = Self { kind, headline, details: details.collect() };
        if report.headline.chars().count() + report.details.chars().count() > 60_000 {
            refuse!("the report is over 60000 characters; shorten it");
        }
        Ok(report)
    }

    pub(crate) fn preview(&self) -> Preview {
        let line = self.headline.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let short: String = line.chars().take(200).collect();
        let is_whole = short == self.headline.trim() && self.details.is_empty();
        Preview::new(format!("{}: {short}", self.kind))
            .with((!is_whole).then(|| format!("{}{}", self.headline, self.details)))
    }
}

impl Filing {
    pub(crate) fn writes(&self) -> bool {
        self.create_issue.known() != Some(&false)
    }

    pub(crate) fn permissions(&self, needs: &mut Needs<'_>) {
        if self.writes() {
            needs.write(Scope::Issues);
        }
    }

    pub(crate) async fn file(&self, report: &Report, writer: &Writer<'_>) -> Result<(), Failure> {
        let run = writer.run();
        let prefix = self.title_prefix.clone().unwrap_or_else(|| format!("[{}]", report.kind));
        let title = format!("{} {}", prefix.trim_end(), run.workflow.name);
        let signature = run.fill("> Reported by an AI agent in [{workflow_name}]({run_url})", &[]);
        let caution = writer.session.caution.as_ref().map(|caution| format!("{caution}\n\n")).unwrap_or_default();
        let text = format!("{caution}{}{}\n\n{signature}", report.headline, report.details);
        let topic = Topic { name: report.kind, title: &title, labels: &self.labels, footer: "" };
        writer.report(&run.context.repository, &topic, &text).await.map(drop)
    }
}

/// An issue that gathers one workflow's reports of one kind.
pub(crate) struct Topic<'a> {
    pub(crate) name: &'a str,
    pub(crate) title: &'a str,
    pub(crate) labels: &'a [String],
    pub(crate) footer: &'a str,
}

impl Writer<'_> {
    /// Adds a comment to the topic's issue, so that a daily workflow does not open one every day.
    pub(crate) async fn report(&self, repo: &Repository, topic: &Topic<'_>, text: &str) -> Result<Issue, Failure> {
        let workflow = &self.run().workflow;
        let about = format!(
            "Each comment below is a report from `{}`. If you close this, the next report opens another.",
            workflow.id
        );
        let issue = json!({ "title": topic.title, "body": format!("{about}\n\n{}", topic.footer).trim_end(), "labels": topic.labels });
        let issue = self.gathering_issue(repo, &format!("{} {}", workflow.id, topic.name), u64::MAX, issue).await?;
        let item = self.run().item(repo, issue.number);
        let comment = self.comment(&Place::Issue(&item), &self.key, &self.mark(text, &self.key, &[])).await?;
        self.made(issue.number, comment.link());
        Ok(issue)
    }
}
