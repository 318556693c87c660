//! Projects. A part's node id is a prefix, the project's number and the part's own.

use serde_json::Value;

use super::issues::{capitalized, options};
use super::value::{Val, connection, object, text};
use super::{View, split_id, unresolved};
use crate::access::Need;
use crate::refusal::Outcome;
use crate::state::{Content, Project};

/// The number of the part that a node id such as `PVTI_1_4` names.
pub(super) fn part_number(id: &str) -> Option<u64> {
    id.split('_').nth(2)?.parse().ok()
}

impl<'a> View<'a> {
    fn projects(self) -> Outcome<&'a [Project]> {
        self.viewer.check_organization("organization-projects", "project", Need::Read).map(|()| &self.hub.projects[..])
    }

    pub(super) fn project_of(self, owner: &str, arguments: &Value) -> Outcome<Val<'a>> {
        let number = &arguments["number"];
        let found = self.projects()?.iter().find(|it| it.owner.eq_ignore_ascii_case(owner) && *number == it.number);
        found.map(|it| self.project(it)).ok_or_else(|| unresolved(format_args!("a ProjectV2 with the number {number}")))
    }

    pub(super) fn projects_of(self, owner: &str, arguments: &Value) -> Outcome<Val<'a>> {
        let owned = self.projects()?.iter().filter(|project| project.owner.eq_ignore_ascii_case(owner));
        let wanted = owned.rev().filter(|project| project.title.contains(text(&arguments["query"])));
        Ok(connection("ProjectV2", arguments, wanted.map(|project| self.project(project))))
    }

    /// The items that stand for an issue, in the projects that the viewer can see.
    pub(super) fn project_items_for(self, issue: u64, arguments: &Value) -> Val<'a> {
        let items = self.projects().unwrap_or_default().iter().filter_map(|project| {
            let (number, _) = (1..).zip(&project.items).find(|(_, item)| item.content == Content::Issue(issue))?;
            self.project_item(project, number)
        });
        connection("ProjectV2Item", arguments, items)
    }

    pub(super) fn project_part(self, id: &str) -> Option<Val<'a>> {
        let (prefix, number) = split_id(id)?;
        let project = self.projects().ok()?.iter().find(|project| project.number == number)?;
        match prefix {
            "PVT" => Some(self.project(project)),
            "PVTI" => self.project_item(project, part_number(id)?),
            "PVTF" => self.project_field(project, part_number(id)?),
            "PVTV" => self.project_view(project, part_number(id)?),
            _ => self.status_update(project, part_number(id)?),
        }
    }

    fn project(self, project: &'a Project) -> Val<'a> {
        let parts = move |kind, arguments: &Value, part: fn(Self, &'a Project, u64) -> Option<Val<'a>>| {
            connection(kind, arguments, (1..).map_while(|number| part(self, project, number)))
        };
        object!("ProjectV2", |arguments| {
            "id" => format!("PVT_{}", project.number),
            "number" => project.number,
            "title" => &project.title,
            "url" => format!("{}/orgs/{}/projects/{}", self.hub.site.url, project.owner, project.number),
            "shortDescription" | "readme" | "closedAt" => (),
            "closed" | "public" => false,
            "owner" => self.account(&project.owner),
            "creator" => self.actor(&project.by.login),
            "createdAt" | "updatedAt" => project.by.at,
            "field" => project.fields.get_index_of(text(&arguments["name"])).and_then(|at| self.project_field(project, at as u64 + 1)),
            "fields" => parts("ProjectV2FieldConfiguration", arguments, Self::project_field),
            "items" => parts("ProjectV2Item", arguments, Self::project_item),
            "views" => parts("ProjectV2View", arguments, Self::project_view),
            "statusUpdates" => parts("ProjectV2StatusUpdate", arguments, Self::status_update),
        })
    }

    fn project_field(self, project: &'a Project, number: u64) -> Option<Val<'a>> {
        let (name, field) = project.field(number)?;
        let kind = if field.options().is_empty() { "ProjectV2Field" } else { "ProjectV2SingleSelectField" };
        Some(object!(kind, |_| {
            "id" => format!("PVTF_{}_{number}", project.number),
            "name" => name,
            "dataType" => if number == 1 { "TITLE".into() } else { field.data_type().to_uppercase() },
            "options" => options("ProjectV2SingleSelectFieldOption", field),
        }))
    }

    fn project_item(self, project: &'a Project, number: u64) -> Option<Val<'a>> {
        let item = nth(&project.items, number)?;
        let issue = match item.content {
            Content::Issue(id) => self.hub.issue_by_id(id),
            Content::Draft { .. } => None,
        };
        let value = move |field: u64| {
            let (value, (_, kind)) = (item.values.get(&field)?, project.field(field)?);
            Some(object!(&format!("ProjectV2ItemField{}Value", capitalized(kind.data_type())), |_| {
                "text" | "number" | "date" | "name" => value,
                "optionId" => kind.options().iter().position(|name| value == name).map(|at| format!("option_{at}")),
                "field" => self.project_field(project, field),
            }))
        };
        Some(object!("ProjectV2Item", |arguments| {
            "id" => format!("PVTI_{}_{number}", project.number),
            "type" => issue.map_or("DRAFT_ISSUE", |(_, issue)| if issue.pull.is_some() { "PULL_REQUEST" } else { "ISSUE" }),
            "isArchived" => false,
            "project" => self.project(project),
            "creator" => self.actor(&item.by.login),
            "createdAt" | "updatedAt" => item.by.at,
            "content" => match &item.content {
                Content::Issue(_) => issue.map(|(repo, issue)| self.at(repo).item(issue)),
                Content::Draft { title, body } => Some(object!("DraftIssue", |_| {
                    "id" => format!("DI_{}_{number}", project.number),
                    "title" => title,
                    "body" => body,
                    "creator" => self.actor(&item.by.login),
                })),
            },
            "fieldValues" => connection("ProjectV2ItemFieldValue", arguments, item.values.keys().copied().filter_map(value)),
            "fieldValueByName" => project.fields.get_index_of(text(&arguments["name"])).and_then(|at| value(at as u64 + 1)),
        }))
    }

    fn project_view(self, project: &'a Project, number: u64) -> Option<Val<'a>> {
        let input = nth(&project.views, number)?;
        Some(object!("ProjectV2View", |_| {
            "id" => format!("PVTV_{}_{number}", project.number),
            "number" => number,
            "name" => &input["name"],
            "layout" => &input["layout"],
            "filter" => &input["filter"],
        }))
    }

    fn status_update(self, project: &'a Project, number: u64) -> Option<Val<'a>> {
        let (input, by) = nth(&project.updates, number)?;
        Some(object!("ProjectV2StatusUpdate", |_| {
            "id" => format!("PVTSU_{}_{number}", project.number),
            "body" => &input["body"],
            "status" => &input["status"],
            "startDate" => &input["startDate"],
            "targetDate" => &input["targetDate"],
            "creator" => self.actor(&by.login),
            "createdAt" | "updatedAt" => by.at,
            "project" => self.project(project),
        }))
    }
}

fn nth<T>(parts: &[T], number: u64) -> Option<&T> {
    parts.get(usize::try_from(number).ok()?.checked_sub(1)?)
}
