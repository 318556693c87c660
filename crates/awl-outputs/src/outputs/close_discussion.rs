//! `close-discussion`: closes a discussion, with a comment.

use awl_syntax::Word;

use super::prelude::*;
use crate::shared::closing::Farewell;

#[derive(Clone, Debug, Config)]
pub(crate) struct CloseDiscussion {
    /// Only discussions in this category.
    required_category: String,
    #[config(flatten)]
    farewell: Farewell,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// A comment that says why.
    body: Option<String>,
    reason: Reason,
}

pub(crate) struct Write {
    item: Item,
    body: Option<Body>,
    reason: Reason,
}

impl Output for CloseDiscussion {
    const SPEC: Spec = Spec::new(1).on(DISCUSSION, "discussion_number").with_body();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        self.farewell.describe(tool.say("Close a discussion."));
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Discussions);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write {
            item: check.item()?,
            body: self.farewell.check(arguments.body.as_deref(), check)?,
            reason: arguments.reason,
        })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        if self.required_category.is_empty() || !write.item.exists() {
            return Ok(());
        }
        let category = live.discussion(&write.item).await?.category;
        if ![&category.name, &category.slug].iter().any(|name| same_name(name, &self.required_category)) {
            refuse!("{} is not in the category `{}`, which this workflow requires", write.item, self.required_category);
        }
        Ok(())
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("close {} as `{}`", write.item, write.reason.word())).with(write.body.as_ref())
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (item, discussion) = (&write.item, writer.live().discussion(&write.item).await?);
        writer.made(item.number, &discussion.url);
        writer.say(&Place::discussion(item, &discussion.id), write.body.as_ref()).await?;
        writer.close_discussion(item, &discussion.id, write.reason.word()).await
    }
}

#[derive(Clone, Copy, Default, Config)]
#[config(upper_case)]
enum Reason {
    /// GitHub has no reason of its own for an answered question.
    #[default]
    #[config(alias = "ANSWERED")]
    Resolved,
    Duplicate,
    Outdated,
}
