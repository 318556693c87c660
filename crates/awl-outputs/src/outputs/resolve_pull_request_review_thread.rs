//! `resolve-pull-request-review-thread`: marks a thread on a pull request as resolved.

use super::prelude::*;
use crate::common::Target;

#[derive(Clone, Debug, Config)]
pub(crate) struct ResolvePullRequestReviewThread {}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// Its node id, which starts with `PRRT_`.
    #[config(required)]
    thread_id: String,
}

pub(crate) struct Write {
    repo: Repository,
    /// The pull request, unless the thread alone says which.
    item: Option<Item>,
    thread: String,
    wanted: crate::common::Items,
}

impl Output for ResolvePullRequestReviewThread {
    const SPEC: Spec = Spec::new(10).on(PULL, "pull_request_number").implied().needs_push();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Resolve a review thread.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let item = check.envelope.item.clone().filter(|_| check.handler.target() != Some(Target::Any));
        Ok(Write {
            repo: check.repo(),
            item,
            thread: crate::references::node_id("thread_id", &arguments.thread_id)?,
            wanted: check.common().items.clone(),
        })
    }

    /// A node id can name a thread anywhere that the token reaches.
    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        let node: Json = live.query(graphql!("review_thread"), json!({ "id": write.thread }), "/node").await?;
        let is_here =
            node["repository"]["nameWithOwner"].as_str().is_some_and(|name| same_name(name, &write.repo.to_string()));
        let number = node["pullRequest"]["number"]
            .as_u64()
            .filter(|number| is_here && write.item.as_ref().is_none_or(|item| item.number == *number));
        let Some(item) = number.map(|number| live.run.item(&write.repo, number)) else {
            refuse!("`{}` is not a thread on a pull request that this workflow may change", write.thread);
        };
        Ok(live.require(
            &item,
            &live.outline(&item, PULL).await?,
            &write.wanted.required_labels,
            &write.wanted.required_title_prefix,
        )?)
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("resolve the thread `{}`", write.thread))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let live = writer.live();
        let is_resolved =
            || live.query::<bool>(graphql!("review_thread"), json!({ "id": write.thread }), "/node/isResolved");
        writer
            .converge_by(
                is_resolved,
                graphql!("resolve_review_thread"),
                json!({ "input": { "threadId": write.thread } }),
            )
            .await
            .map_err(crate::shared::pulls::explain_push_access)
    }
}
