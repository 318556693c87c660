//! `close-pull-request`: closes a pull request without merging it.

use super::prelude::*;
use crate::shared::closing::Farewell;

#[derive(Clone, Debug, Config)]
pub(crate) struct ClosePullRequest {
    #[config(flatten)]
    farewell: Farewell,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// A comment that says why.
    body: Option<String>,
}

pub(crate) struct Write {
    item: Item,
    body: Option<Body>,
}

impl Output for ClosePullRequest {
    const SPEC: Spec = Spec::new(1).on(PULL, "pull_request_number").with_body();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        self.farewell.describe(tool.say("Close a pull request without merging it."));
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write { item: check.item()?, body: self.farewell.check(arguments.body.as_deref(), check)? })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("close {}", write.item)).with(write.body.as_ref())
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        writer.changed(&write.item);
        writer.say(&Place::Issue(&write.item), write.body.as_ref()).await?;
        writer.close_unplanned(&write.item, true).await
    }
}
