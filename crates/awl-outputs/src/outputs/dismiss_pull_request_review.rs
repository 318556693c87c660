//! `dismiss-pull-request-review`: dismisses a review that the workflow's own account gave.

use super::prelude::*;
use crate::shared::fields::Scalar;

#[derive(Clone, Debug, Config)]
pub(crate) struct DismissPullRequestReview {}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// Its number, or `auto` for each of your requests for changes.
    review_id: Option<Scalar>,
    /// Why it no longer holds.
    #[config(required, alias = "message")]
    justification: String,
}

pub(crate) struct Write {
    item: Item,
    review: Option<u64>,
    message: Text,
}

impl Output for DismissPullRequestReview {
    const SPEC: Spec = Spec::new(10).on(PULL, "pull_request_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Dismiss a review that this workflow gave.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let review = arguments.review_id.filter(|id| id.0 != "auto").map(|id| id.0.parse::<u64>());
        let Ok(review) = review.transpose() else { refuse!("`review_id` must be a number, or `auto`") };
        Ok(Write { item: check.item()?, review, message: check.body("justification", &arguments.justification)?.text })
    }

    fn preview(&self, write: &Write) -> Preview {
        let which = write.review.map_or("its own requests for changes".into(), |id| format!("review {id}"));
        Preview::new(format!("dismiss {which} on {}", write.item)).with(Some(&write.message))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        writer.changed(&write.item);
        let (login, mut reviews) = (writer.account.login().await?, writer.live().reviews(&write.item).await?);
        reviews.retain(|review| {
            review.is_by(login) && write.review.map_or(review.state == "CHANGES_REQUESTED", |id| id == review.id)
        });
        if let (Some(id), true) = (write.review, reviews.is_empty()) {
            refuse!("{} has no review {id} by `{login}`, and a workflow may dismiss only its own", write.item);
        }
        for review in reviews {
            writer.dismiss(&write.item, review.id, &write.message).await?;
        }
        Ok(())
    }
}
