//! `create-project`: makes a project.

use super::prelude::*;
use crate::shared::projects::{Address, Layout, SECRETS};

#[derive(Clone, Debug, Config)]
pub(crate) struct CreateProject {
    /// The organization or user that owns it; by default the owner of the repository.
    target_owner: String,
    /// Put before its title.
    title_prefix: String,
    #[config(flatten)]
    layout: Layout,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    title: String,
    #[config(hidden)]
    owner: Option<String>,
    #[config(hidden)]
    owner_type: Option<String>,
    /// An issue to put in it.
    item_url: Option<Reference>,
}

pub(crate) struct Write {
    owner: String,
    title: Text,
    first: Option<Item>,
}

impl Output for CreateProject {
    const SPEC: Spec = Spec::new(1).named().secrets(SECRETS);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Make a project. Give it a `temporary_id` to use it in later calls.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::OrganizationProjects);
        needs.read(Scope::Issues);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let usual = if self.target_owner.is_empty() { &check.run.context.repository.owner } else { &self.target_owner };
        // The kind of owner is looked up, so `owner_type` says nothing more.
        let Arguments { title, owner, item_url, owner_type: _owner_type } = arguments;
        Ok(Write {
            owner: admit(std::slice::from_ref(usual), "owner", owner.as_ref().unwrap_or(usual))?,
            title: check.title("title", &self.title_prefix, &title)?,
            first: item_url.map(|item| check.resolve(&item)).transpose()?,
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("make the project \"{}\" for {}", write.title, write.owner))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (live, since) = (writer.live(), writer.session.since().await);
        let owner = || live.query::<Json>(graphql!("projects"), json!({ "owner": write.owner }), "/repositoryOwner");
        // A project has nowhere to hide a key, so it is known by its title and its age.
        let find = || async {
            let is_new = |project: &Json| {
                project["createdAt"]
                    .as_str()
                    .and_then(|time| time.parse().ok())
                    .is_some_and(|made: jiff::Timestamp| made >= since)
            };
            let projects = owner().await?["projectsV2"]["nodes"].take();
            Ok(projects
                .as_array()
                .into_iter()
                .flatten()
                .find(|project| project["title"] == *write.title && is_new(project))
                .cloned())
        };
        let input = json!({ "input": { "ownerId": owner().await?["id"], "title": write.title } });
        let project = writer
            .ensure(find, || writer.mutate(graphql!("create_project"), input.clone(), "/createProjectV2/projectV2"))
            .await?;
        let (id, url) = (project["id"].as_str().unwrap_or_default(), project["url"].as_str().unwrap_or_default());
        writer.made(None, url);
        self.layout.apply(&Address::parse(url).unwrap_or_default(), writer).await?;
        match &write.first {
            Some(item) => writer.add_to_project(id, &live.issue(item).await?.node_id).await.map(drop),
            None => Ok(()),
        }
    }
}
