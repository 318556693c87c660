//! `noop`: the agent says that nothing needed doing.

use super::prelude::*;
use crate::shared::reports::{Filing, Report};

#[derive(Clone, Debug, Config)]
pub(crate) struct Noop {
    #[config(flatten)]
    filing: Filing,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    message: Option<String>,
}

impl Output for Noop {
    const SPEC: Spec = Spec::new(1).leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Report;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Say that nothing needs doing, and why. Call it only if you make no other call.");
        tool.require("message");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        self.filing.permissions(needs);
    }

    fn writes(&self) -> bool {
        self.filing.writes()
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Report, Refusal> {
        Report::check("nothing to do", &[("message", &arguments.message)], check)
    }

    fn preview(&self, report: &Report) -> Preview {
        report.preview()
    }

    async fn apply(&self, report: &Report, writer: &Writer<'_>) -> Result<(), Failure> {
        self.filing.file(report, writer).await
    }
}
