//! `unassign-from-user`: takes people off an issue or a pull request.

use super::prelude::*;
use crate::shared::assignees::People;

#[derive(Clone, Debug, Config)]
pub(crate) struct UnassignFromUser {
    #[config(flatten)]
    choices: Choices,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(flatten)]
    people: People,
}

pub(crate) struct Write {
    item: Item,
    people: Vec<String>,
}

impl Output for UnassignFromUser {
    const SPEC: Spec = Spec::new(1).on(ISSUE_OR_PULL, "issue_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Unassign people.")
            .say_list("Allowed", &self.choices.allowed)
            .say_list("Never", &self.choices.blocked);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write_to_issues_or_trigger();
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write { item: check.item()?, people: arguments.people.check(&self.choices)? })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("unassign {} from {}", listed(&write.people), write.item))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        writer.changed(&write.item);
        writer.unassign(&write.item, &write.people).await
    }
}
