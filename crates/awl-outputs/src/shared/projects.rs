//! Projects: finding one, and giving it fields and views.

use awl_github::route;
use awl_syntax::{Config, Word};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::check::Check;
use crate::common::same_name;
use crate::failure::{Failure, Refusal, refuse};
use crate::live::{Live, Nodes, graphql};
use crate::references::temporary_id;
use crate::text::Form;
use crate::write::{Marked, Writer};

/// The job's own token cannot reach projects.
pub(crate) const SECRETS: &[&str] = &["GH_AW_PROJECT_GITHUB_TOKEN"];

/// Which project, from its address. Its number is zero while it has yet to be made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Address {
    is_user: bool,
    owner: String,
    pub(crate) number: u64,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let [_, "", _, kind @ ("orgs" | "users"), owner, "projects", number, ..] =
            url.trim().split(['/', '?']).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let number = number.parse::<i32>().ok().filter(|number| *number > 0)?.unsigned_abs().into();
        Some(Self { is_user: kind == "users", owner: owner.to_lowercase(), number })
    }

    /// The project that a call names: the workflow's if it has one, or one that this run makes.
    pub(crate) fn choose(configured: &str, given: Option<&str>, check: &mut Check<'_>) -> Result<Self, Refusal> {
        if let Some(id) = given.and_then(temporary_id) {
            let named = check.ledger.named(&id, &mut check.envelope)?;
            if named.tool != "create_project" {
                refuse!("`{id}` is not a project");
            }
            return Ok(named.made.as_ref().and_then(|made| Self::parse(&made.url)).unwrap_or_default());
        }
        let Some(address) = Self::parse(given.unwrap_or(configured)) else {
            refuse!("`project` must be an address such as https://github.com/orgs/NAME/projects/1");
        };
        if !configured.is_empty() && Self::parse(configured).as_ref() != Some(&address) {
            refuse!("this workflow may change only the project {configured}");
        }
        Ok(address)
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.number == 0 {
            f.write_str("the new project")
        } else {
            write!(f, "project {} of {}", self.number, self.owner)
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Project {
    pub(crate) id: String,
    pub(crate) url: String,
    pub(crate) fields: Nodes<Json>,
    views: Nodes<Json>,
    pub(crate) status_updates: Nodes<StatusUpdate>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct StatusUpdate {
    pub(crate) id: String,
    body: Option<String>,
}

impl Marked for StatusUpdate {
    fn marked_text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

/// `story_points` and `Story Points` are one field.
pub(crate) fn is_named(node: &Json, name: &str) -> bool {
    same_name(&node["name"].as_str().unwrap_or_default().replace(['_', '-'], " "), &name.replace(['_', '-'], " "))
}

/// Fields and views that a project is given if it lacks them.
#[derive(Clone, Debug, Config)]
pub(crate) struct Layout {
    /// Fields to add.
    pub(crate) field_definitions: Vec<FieldDefinition>,
    /// Views to add.
    pub(crate) views: Vec<View>,
}

#[derive(Clone, Debug, Config)]
pub(crate) struct FieldDefinition {
    /// Its name.
    #[config(required)]
    pub(crate) name: String,
    /// Its type.
    #[config(required, alias = "data_type")]
    pub(crate) data_type: DataType,
    /// The choices of a `SINGLE_SELECT`.
    pub(crate) options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(upper_case)]
pub(crate) enum DataType {
    Text,
    Number,
    Date,
    SingleSelect,
    Iteration,
}

#[derive(Clone, Debug, Config)]
pub(crate) struct View {
    /// Its name.
    #[config(required)]
    name: String,
    /// Its layout.
    #[config(required)]
    layout: ViewLayout,
    /// A search, such as `is:open`.
    filter: String,
    /// The ids of the fields that it shows.
    #[config(alias = "visible_fields")]
    visible_fields: Vec<u64>,
    /// A note for the workflow's reader. GitHub keeps none.
    description: String,
}

#[derive(Clone, Copy, Debug, Config)]
enum ViewLayout {
    Table,
    Board,
    Roadmap,
}

impl Layout {
    /// Sanitizes the names in a layout that the agent gave.
    pub(crate) fn check(mut self, check: &mut Check<'_>) -> Result<Self, Refusal> {
        let of_fields =
            self.field_definitions.iter_mut().flat_map(|field| field.options.iter_mut().chain([&mut field.name]));
        for text in of_fields.chain(self.views.iter_mut().flat_map(|view| [&mut view.name, &mut view.filter])) {
            *text = check.text_in("name", text, Form::Line)?.to_string();
        }
        Ok(self)
    }

    pub(crate) async fn apply(&self, address: &Address, writer: &Writer<'_>) -> Result<(), Failure> {
        for field in &self.field_definitions {
            let option = |name: &String| json!({ "name": name, "color": "GRAY", "description": "" });
            let mut input = json!({ "projectId": writer.live().project(address).await?.id, "name": field.name, "dataType": field.data_type.word() });
            if field.data_type == DataType::SingleSelect {
                input["singleSelectOptions"] = field.options.iter().map(option).collect();
            }
            let holds = || async {
                Ok(writer.live().project(address).await?.fields.nodes.iter().any(|had| is_named(had, &field.name)))
            };
            writer.converge_by(holds, graphql!("create_project_field"), json!({ "input": input })).await?;
        }
        for view in &self.views {
            let mut body = json!({ "name": view.name, "layout": view.layout.word(), "filter": view.filter });
            if !view.visible_fields.is_empty() {
                body["visible_fields"] = json!(view.visible_fields);
            }
            let kind = if address.is_user { "users" } else { "orgs" };
            let holds = || async {
                Ok(writer.live().project(address).await?.views.nodes.iter().any(|had| is_named(had, &view.name)))
            };
            let route = || route!("/{kind}/{owner}/projectsV2/{number}/views", kind, address.owner, address.number);
            writer.converge(holds, || writer.github().post(route()).body(&body)).await?;
        }
        Ok(())
    }
}

impl Live<'_> {
    pub(crate) async fn project(&self, address: &Address) -> Result<Project, Failure> {
        let variables = json!({ "owner": address.owner, "number": address.number });
        let found: Option<Project> = self.query(graphql!("project"), variables, "/repositoryOwner/projectV2").await?;
        found.ok_or_else(|| {
            Refusal(format!("{address} does not exist, or the token cannot see it; set {}", SECRETS[0])).into()
        })
    }

    /// Each has an `id`, and `content` with an `id` of its own.
    pub(crate) async fn project_items(&self, project: &str) -> Result<Vec<Json>, Failure> {
        Ok(self.github.query_all(graphql!("project_items"), json!({ "id": project }), "/node/items").await?)
    }
}

impl Writer<'_> {
    /// Puts an issue or a pull request in a project, and returns its item's id.
    pub(crate) async fn add_to_project(&self, project: &str, content: &str) -> Result<String, Failure> {
        let find = || async {
            let items: Vec<Json> = self
                .live()
                .query(graphql!("project_memberships"), json!({ "id": content }), "/node/projectItems/nodes")
                .await?;
            Ok(items
                .iter()
                .find(|item| item["project"]["id"] == project)
                .and_then(|item| item["id"].as_str())
                .map(str::to_owned))
        };
        let input = json!({ "input": { "projectId": project, "contentId": content } });
        self.ensure(find, || self.mutate(graphql!("add_project_item"), input.clone(), "/addProjectV2ItemById/item/id"))
            .await
    }
}
