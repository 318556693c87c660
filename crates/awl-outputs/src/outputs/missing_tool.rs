//! `missing-tool`: the agent says that it lacked a tool or a permission.

use super::prelude::*;
use crate::shared::reports::{Filing, Report};

#[derive(Clone, Debug, Config)]
pub(crate) struct MissingTool {
    #[config(flatten)]
    filing: Filing,
    /// Whether a report fails the run. By default it does when the agent did nothing else.
    pub(crate) report_as_failure: Option<Setting<bool>>,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    tool: Option<String>,
    /// What it is needed for.
    reason: Option<String>,
    alternatives: Option<String>,
}

impl Output for MissingTool {
    const SPEC: Spec = Spec::new(20).reviewable().leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Report;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Report a tool or a permission that the task needs and you lack.");
        tool.require("reason");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        self.filing.permissions(needs);
    }

    fn writes(&self) -> bool {
        self.filing.writes()
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Report, Refusal> {
        Report::check(
            "missing tool",
            &[("tool", &arguments.tool), ("reason", &arguments.reason), ("alternatives", &arguments.alternatives)],
            check,
        )
    }

    fn preview(&self, report: &Report) -> Preview {
        report.preview()
    }

    async fn apply(&self, report: &Report, writer: &Writer<'_>) -> Result<(), Failure> {
        self.filing.file(report, writer).await
    }
}
