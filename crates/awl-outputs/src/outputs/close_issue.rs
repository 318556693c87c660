//! `close-issue`: closes an issue, with a comment.

use awl_syntax::{OneOrMany, Word};

use super::prelude::*;
use crate::shared::closing::Farewell;
use crate::shared::intent::{Intent, IntentArguments, IntentSetting};

#[derive(Clone, Debug, Config)]
pub(crate) struct CloseIssue {
    /// The reason, or the reasons that the agent may choose from.
    state_reason: OneOrMany<Reason>,
    #[config(flatten)]
    farewell: Farewell,
    #[config(flatten)]
    intent: IntentSetting,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// A comment that says why.
    body: Option<String>,
    state_reason: Option<Reason>,
    /// The issue that this one repeats.
    duplicate_of: Option<Reference>,
    #[config(flatten)]
    intent: IntentArguments,
}

pub(crate) struct Write {
    item: Item,
    body: Option<Body>,
    reason: Reason,
    original: Option<Item>,
    intent: Intent,
}

impl Output for CloseIssue {
    const SPEC: Spec = Spec::new(1).on(ISSUE, "issue_number").with_body();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        self.farewell.describe(tool.say("Close an issue."));
        self.intent.describe(tool);
        tool.choose_from("state_reason", self.state_reason.iter().map(Word::word));
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Issues);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let implied = arguments.duplicate_of.as_ref().map(|_| Reason::Duplicate);
        let reason =
            arguments.state_reason.or(implied).or(self.state_reason.first().copied()).unwrap_or(Reason::Completed);
        let (item, original) =
            (check.item()?, arguments.duplicate_of.map(|original| check.resolve(&original)).transpose()?);
        if original.as_ref().is_some_and(|original| original.is(&item) || reason != Reason::Duplicate) {
            refuse!("`duplicate_of` must name another issue, and goes only with the reason `duplicate`");
        }
        Ok(Write {
            reason: choose(&self.state_reason, "state_reason", reason)?,
            body: self.farewell.check(arguments.body.as_deref(), check)?,
            intent: self.intent.check(&arguments.intent, check)?,
            item,
            original,
        })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        match write.original.as_ref().filter(|original| original.exists()) {
            Some(original) => live.issue(original).await.map(drop),
            None => Ok(()),
        }
    }

    fn preview(&self, write: &Write) -> Preview {
        write.intent.preview(format!("close {} as `{}`", write.item, write.reason.word())).with(write.body.as_ref())
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let item = &write.item;
        writer.changed(item);
        writer.say(&Place::Issue(item), write.body.as_ref()).await?;
        let original = match &write.original {
            Some(original) => Some(writer.live().issue(original).await?),
            None => None,
        };
        write.intent.prepare(writer);
        // Only GraphQL takes the reason for a closing.
        if let Some(mut input) = write.intent.for_graphql("isSuggestion") {
            input["issueId"] = writer.live().issue(item).await?.node_id.into();
            input["stateReason"] = write.reason.word().to_uppercase().into();
            input["duplicateIssueId"] = json!(original.map(|original| original.node_id));
            let is_closed = || async { Ok(!writer.live().issue(item).await?.is_open()) };
            return writer.converge_by(is_closed, graphql!("close_issue"), json!({ "input": input })).await;
        }
        let mut changes = json!({ "state": "closed", "state_reason": write.reason.word() });
        if let Some(original) = original {
            changes["duplicate_issue_id"] = original.id.into();
        }
        writer.edit_issue(item, |issue| !issue.is_open(), &changes).await
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(snake_case)]
enum Reason {
    Completed,
    NotPlanned,
    Duplicate,
}
