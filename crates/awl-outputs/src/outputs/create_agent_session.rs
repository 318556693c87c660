//! `create-agent-session`: gives Copilot's coding agent a task.

use super::prelude::*;

#[derive(Clone, Debug, Config)]
pub(crate) struct CreateAgentSession {
    /// The branch that it starts from.
    base: String,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// The task, in Markdown.
    #[config(required)]
    body: String,
}

pub(crate) struct Write {
    repo: Repository,
    task: Text,
}

impl Output for CreateAgentSession {
    const SPEC: Spec = Spec::new(1)
        .in_repository()
        .secrets(&["COPILOT_GITHUB_TOKEN", crate::shared::assignees::AGENT_SECRET])
        .leaves(Trace::Nothing);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Give the Copilot coding agent a task.");
    }

    fn permissions(&self, _: &mut Needs<'_>) {}

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write { repo: check.repo(), task: check.body("body", &arguments.body)?.text })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("start the coding agent in {}", write.repo)).with(Some(&write.task))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let mut task = json!({ "prompt": write.task, "create_pull_request": true });
        if !self.base.is_empty() {
            task["base_ref"] = json!(self.base);
        }
        let task = writer
            .at_most_once(|| writer.github().post(route!("/agents/repos/{repo}/tasks", write.repo)).body(&task))
            .await?;
        writer.made(None, task["html_url"].as_str().unwrap_or_default());
        Ok(())
    }
}
