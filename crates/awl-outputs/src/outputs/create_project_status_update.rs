//! `create-project-status-update`: posts a status update on a project.

use awl_syntax::Word;

use super::prelude::*;
use crate::shared::projects::{Address, SECRETS};

#[derive(Clone, Debug, Config)]
pub(crate) struct CreateProjectStatusUpdate {
    /// The address of the project. Without one, the agent chooses among those that the token reaches.
    project: String,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// Its address, or a temporary id.
    project: Option<String>,
    /// Markdown.
    #[config(required)]
    body: String,
    status: Health,
    /// As YYYY-MM-DD.
    start_date: Option<String>,
    target_date: Option<String>,
}

pub(crate) struct Write {
    project: Address,
    body: Body,
    health: Health,
    dates: [Option<jiff::civil::Date>; 2],
}

impl Output for CreateProjectStatusUpdate {
    const SPEC: Spec = Spec::new(10).with_body().reviewable().secrets(SECRETS);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Post a status update on a project.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::OrganizationProjects);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let date = |given: Option<String>| {
            given.map(|date| date.parse().map_err(|_| Refusal("a date is written YYYY-MM-DD".into()))).transpose()
        };
        Ok(Write {
            project: Address::choose(&self.project, arguments.project.as_deref(), check)?,
            body: check.body("body", &arguments.body)?,
            health: arguments.status,
            dates: [date(arguments.start_date)?, date(arguments.target_date)?],
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("report {} as `{}`", write.project, write.health.word())).with(Some(&write.body))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let project = writer.live().project(&write.project).await?;
        let input = json!({ "input": {
            "projectId": project.id,
            "body": writer.publish(&write.body, &[]),
            "status": write.health.word(),
            "startDate": write.dates[0],
            "targetDate": write.dates[1],
        }});
        let list = || async { Ok(writer.live().project(&write.project).await?.status_updates.nodes) };
        let post = || {
            writer.mutate(graphql!("create_project_status"), input.clone(), "/createProjectV2StatusUpdate/statusUpdate")
        };
        let update = writer.create(&writer.key, list, post).await?;
        writer.made_node(crate::references::Made { number: None, url: project.url, node_id: Some(update.id) });
        Ok(())
    }
}

#[derive(Clone, Copy, Default, Config)]
#[config(upper_case)]
enum Health {
    #[default]
    OnTrack,
    AtRisk,
    OffTrack,
    Complete,
    Inactive,
}
