//! `mark-pull-request-as-ready-for-review`: takes a pull request out of draft.

use super::prelude::*;

#[derive(Clone, Debug, Config)]
pub(crate) struct MarkPullRequestAsReadyForReview {}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// A comment that says why it is ready.
    reason: Option<String>,
}

pub(crate) struct Write {
    item: Item,
    body: Option<Body>,
}

impl Output for MarkPullRequestAsReadyForReview {
    const SPEC: Spec = Spec::new(1).on(PULL, "pull_request_number").with_body().needs_push();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Mark a draft pull request as ready for review.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write { item: check.item()?, body: check.optional_body("reason", arguments.reason.as_deref())? })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("mark {} as ready for review", write.item)).with(write.body.as_ref())
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        writer.changed(&write.item);
        writer.set_draft(&write.item, false).await?;
        writer.say(&Place::Issue(&write.item), write.body.as_ref()).await
    }
}
