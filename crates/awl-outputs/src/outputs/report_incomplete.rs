//! `report-incomplete`: the agent says that it could not do the task, which fails the run.

use super::prelude::*;
use crate::shared::reports::{Filing, Report};

#[derive(Clone, Debug, Config)]
pub(crate) struct ReportIncomplete {
    #[config(flatten)]
    filing: Filing,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    reason: Option<String>,
    details: Option<String>,
}

impl Output for ReportIncomplete {
    const SPEC: Spec = Spec::new(5).reviewable().leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Report;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Report that the task could not be done, such as when a tool or a service failed. It fails the run.");
        tool.require("reason");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        self.filing.permissions(needs);
    }

    fn writes(&self) -> bool {
        self.filing.writes()
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Report, Refusal> {
        Report::check("incomplete", &[("reason", &arguments.reason), ("details", &arguments.details)], check)
    }

    fn preview(&self, report: &Report) -> Preview {
        report.preview()
    }

    async fn apply(&self, report: &Report, writer: &Writer<'_>) -> Result<(), Failure> {
        self.filing.file(report, writer).await
    }
}
