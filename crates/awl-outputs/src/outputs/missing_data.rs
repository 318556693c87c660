//! `missing-data`: the agent says that it lacked information, instead of making it up.

use super::prelude::*;
use crate::shared::reports::{Filing, Report};

#[derive(Clone, Debug, Config)]
pub(crate) struct MissingData {
    #[config(flatten)]
    filing: Filing,
    /// Whether a report fails the run. By default it does when the agent did nothing else.
    pub(crate) report_as_failure: Option<Setting<bool>>,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// What is missing.
    data_type: Option<String>,
    reason: Option<String>,
    context: Option<String>,
    alternatives: Option<String>,
}

impl Output for MissingData {
    const SPEC: Spec = Spec::new(20).reviewable().leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Report;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Report information that the task needs and you cannot get. Never make it up.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        self.filing.permissions(needs);
    }

    fn writes(&self) -> bool {
        self.filing.writes()
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Report, Refusal> {
        Report::check(
            "missing data",
            &[
                ("data_type", &arguments.data_type),
                ("reason", &arguments.reason),
                ("context", &arguments.context),
                ("alternatives", &arguments.alternatives),
            ],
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
