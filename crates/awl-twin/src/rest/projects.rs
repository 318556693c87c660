//! Reading projects. They are changed over GraphQL, but only REST gives a view its filter.

use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, created, ok};
use crate::access::Need;
use crate::refusal::{Found, Outcome};
use crate::state::{Content, Hub, Item, Project, merged};
use crate::world::Field;

/// `{owners}` is `orgs` or `users`.
pub(super) const ROUTES: &[Route] = &[
    Route::global("GET /{owners}/{owner}/projectsV2", |hub, call| call.page(owned(hub, call)?, |it| show(hub, it))),
    Route::global("GET /{owners}/{owner}/projectsV2/{number}", |hub, call| ok(show(hub, named(hub, call)?))),
    Route::global("GET /{owners}/{owner}/projectsV2/{number}/fields", |hub, call| {
        call.page(fields(hub, call)?, |it| it)
    }),
    Route::global("GET /{owners}/{owner}/projectsV2/{number}/fields/{id}", |hub, call| one(fields(hub, call)?, call)),
    Route::global("GET /{owners}/{owner}/projectsV2/{number}/items", |hub, call| call.page(items(hub, call)?, |it| it)),
    Route::global("GET /{owners}/{owner}/projectsV2/{number}/items/{id}", |hub, call| one(items(hub, call)?, call)),
    Route::global("POST /{owners}/{owner}/projectsV2/{number}/views", create_view),
];

fn create_view(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    call.viewer.check_organization("organization-projects", "project", Need::Write)?;
    let (number, name, layout) = (named(hub, call)?.number, call.required("name")?, call.required("layout")?);
    let (url, creator) =
        (format!("{}/orgs/{}/projects/{number}", hub.site.url, call.param("owner")), hub.site.user(&call.by.login));
    let views = &mut hub.projects.iter_mut().find(|project| project.number == number).found()?.views;
    views.push(
        json!({"name": name, "layout": format!("{}_LAYOUT", layout.to_uppercase()), "filter": call.text("filter")}),
    );
    let id = views.len();
    created(json!({
        "id": id, "number": id, "node_id": format!("PVTV_{number}_{id}"), "name": name, "layout": layout,
        "project_url": url, "html_url": format!("{url}/views/{id}"), "creator": creator,
        "created_at": call.by.at, "updated_at": call.by.at,
        "visible_fields": [], "sort_by": [], "group_by": [], "vertical_group_by": [],
    }))
}

fn owned<'a>(hub: &'a Hub, call: &Call) -> Outcome<Vec<&'a Project>> {
    call.viewer.check_organization("organization-projects", "project", Need::Read)?;
    Ok(hub.projects.iter().filter(|project| project.owner.eq_ignore_ascii_case(call.param("owner"))).collect())
}

fn named<'a>(hub: &'a Hub, call: &Call) -> Outcome<&'a Project> {
    let number = call.number("number")?;
    owned(hub, call)?.into_iter().find(|project| project.number == number).found()
}

fn one(parts: Vec<Value>, call: &Call) -> Outcome<Reply> {
    let id = call.number("id")?;
    ok(parts.into_iter().find(|part| part["id"] == id).found()?)
}

fn show(hub: &Hub, project: &Project) -> Value {
    let Project { number, owner, title, by, .. } = project;
    json!({
        "id": number, "number": number, "node_id": format!("PVT_{number}"), "title": title, "public": false,
        "owner": hub.site.account(owner, "Organization"), "creator": hub.site.user(&by.login),
        "description": null, "short_description": null, "created_at": by.at, "updated_at": by.at,
        "closed_at": null, "deleted_at": null, "deleted_by": null,
    })
}

fn fields(hub: &Hub, call: &Call) -> Outcome<Vec<Value>> {
    let project = named(hub, call)?;
    let url = format!("{}/orgs/{}/projectsV2/{}", hub.site.url, project.owner, project.number);
    let show = |(id, (name, field)): (u64, (&String, &Field))| {
        let options = field.options().iter().enumerate().map(|(at, name)| {
            let (name, description) = (json!({"raw": name, "html": name}), json!({"raw": "", "html": ""}));
            json!({"id": format!("option_{at}"), "name": name, "description": description, "color": "GRAY"})
        });
        json!({
            "id": id, "node_id": format!("PVTF_{}_{id}", project.number), "name": name, "project_url": url,
            "data_type": field.data_type(), "options": options.collect::<Value>(),
            "created_at": project.by.at, "updated_at": project.by.at,
        })
    };
    Ok((1..).zip(&project.fields).map(show).collect())
}

fn items(hub: &Hub, call: &Call) -> Outcome<Vec<Value>> {
    let project = named(hub, call)?;
    let show = |(id, item): (u64, &Item)| {
        let (kind, content) = match &item.content {
            Content::Draft { title, body } => {
                ("DraftIssue", json!({"title": title, "body": body, "user": hub.site.user(&item.by.login)}))
            }
            Content::Issue(id) => {
                let (repo, issue) = hub.issue_by_id(*id).filter(|(repo, _)| call.viewer.can_see(repo))?;
                let kind = if issue.pull.is_some() { "PullRequest" } else { "Issue" };
                (kind, merged(repo.issue_json(issue), json!({"repository": repo.json()})))
            }
        };
        let values = item.values.iter().filter_map(|(id, value)| {
            let (name, field) = project.field(*id)?;
            Some(json!({"id": id, "name": name, "data_type": field.data_type(), "value": value}))
        });
        Some(json!({
            "id": id, "node_id": format!("PVTI_{}_{id}", project.number), "content_type": kind, "content": content,
            "fields": values.collect::<Value>(), "creator": hub.site.user(&item.by.login),
            "created_at": item.by.at, "updated_at": item.by.at, "archived_at": null,
        }))
    };
    Ok((1..).zip(&project.items).filter_map(show).collect())
}
