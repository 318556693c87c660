//! People, organizations and what belongs to them.

use awl_policy::tools::ToolGroup::{Context, Gists, Notifications, Orgs, Projects, Search, Stargazers, Users};

use super::{DIRECTIONS, qualify, search};
use crate::ReadError;
use crate::github::call::{Arguments, Call};
use crate::github::read::Target::{Custom, Get, Graphql};
use crate::github::read::{Read, tool};
use crate::github::trim::Answer;

const ACCOUNT_SORTS: &[&str] = &["followers", "repositories", "joined"];

pub(super) fn tools() -> Vec<Read> {
    let of_project = |read: Read| {
        read.text("owner!", "")
            .choice("owner_type", &["org", "user"])
            .number("project_number", "")
            .prepare(project_owner)
    };
    vec![
        tool("get_me", &[Context], "Reads the account behind the token. A workflow's own token has none.").get("/user"),
        tool("get_teams", &[Context], "Lists a person's teams, by organization.")
            .text("user", "The account behind the token unless given")
            .method("", Custom(|call| Box::pin(teams(call)))),
        tool("get_team_members", &[Context], "Lists a team's members.")
            .text("org!", "")
            .text("team_slug!", "")
            .paged()
            .get("/orgs/{org}/teams/{team_slug}/members"),
        search(tool("search_users", &[Users, Search], "Searches people."), ACCOUNT_SORTS)
            .prepare(|arguments| qualify(arguments, "type:user"))
            .get("/search/users?q=query&sort&order"),
        search(tool("search_orgs", &[Orgs, Search], "Searches organizations."), ACCOUNT_SORTS)
            .prepare(|arguments| qualify(arguments, "type:org"))
            .get("/search/users?q=query&sort&order"),
        tool("list_starred_repositories", &[Stargazers], "Lists the repositories that someone has starred.")
            .text("username", "")
            .choice("sort", &["created", "updated"])
            .choice("direction", DIRECTIONS)
            .paged()
            .get("/users/{username}/starred?sort&direction|/user/starred?sort&direction"),
        tool("list_gists", &[Gists], "Lists someone's gists.")
            .text("username", "")
            .text("since", "An ISO 8601 time")
            .paged()
            .get("/users/{username}/gists?since|/gists?since"),
        tool("get_gist", &[Gists], "Reads a gist.").text("gist_id!", "").get("/gists/{gist_id}"),
        tool("list_notifications", &[Notifications], "Lists the notifications of the account behind the token.")
            .text("owner", "")
            .text("repo", "Only for this repository")
            .choice("filter", &["default", "include_read_notifications", "only_participating"])
            .text("since", "An ISO 8601 time")
            .text("before", "An ISO 8601 time")
            .paged()
            .prepare(|arguments| {
                arguments.set("all", arguments.is("filter", "include_read_notifications"));
                arguments.set("participating", arguments.is("filter", "only_participating"));
            })
            .get(
                "/repos/{owner}/{repo}/notifications?all&participating&since&before\
                  |/notifications?all&participating&since&before",
            ),
        tool("get_notification_details", &[Notifications], "Reads a notification.")
            .text("notificationID!", "")
            .get("/notifications/threads/{notificationID}"),
        of_project(tool(
            "projects_list",
            &[Projects],
            "Lists projects, or a project's fields, items, views or status updates.",
        ))
        .text("query", "A filter, as in a project's own search box")
        .number("perPage", "Up to 100")
        .text("after", "Where the last page ended")
        .method("list_projects", Get("/{owners}/{owner}/projectsV2?q=query&after"))
        .method("list_project_fields", Get("/{owners}/{owner}/projectsV2/{project_number}/fields?after"))
        .method(
            "list_project_items",
            Get("/{owners}/{owner}/projectsV2/{project_number}/items?q=query&fields=field_ids&after"),
        )
        .method(
            "list_project_views",
            Graphql(include_str!("queries/project_views.graphql"), "/repositoryOwner/projectV2/views"),
        )
        .method(
            "list_project_status_updates",
            Graphql(include_str!("queries/project_updates.graphql"), "/repositoryOwner/projectV2/statusUpdates"),
        )
        .list("fields", "For items: the ids of the fields to show")
        .formerly(&[
            ("list_projects", "list_projects"),
            ("list_project_fields", "list_project_fields"),
            ("list_project_items", "list_project_items"),
        ]),
        of_project(tool(
            "projects_get",
            &[Projects],
            "Reads a project, or one of its fields, items, views or status updates.",
        ))
        .number("field_id", "")
        .number("item_id", "")
        .text("view_id", "")
        .text("status_update_id", "")
        .list("fields", "For an item: the ids of the fields to show")
        .method("get_project", Get("/{owners}/{owner}/projectsV2/{project_number}"))
        .method("get_project_field", Get("/{owners}/{owner}/projectsV2/{project_number}/fields/{field_id}"))
        .method(
            "get_project_item",
            Get("/{owners}/{owner}/projectsV2/{project_number}/items/{item_id}?fields=field_ids"),
        )
        .method("get_project_view", Graphql(include_str!("queries/project_view.graphql"), "/node"))
        .method("get_project_status_update", Graphql(include_str!("queries/project_update.graphql"), "/node"))
        .formerly(&[
            ("get_project", "get_project"),
            ("get_project_field", "get_project_field"),
            ("get_project_item", "get_project_item"),
        ]),
    ]
}

async fn teams(call: &Call<'_>) -> Result<Answer, ReadError> {
    let user = match call.arguments.text("user") {
        Some(user) => user.into(),
        None => call.get("/user", None).await?.take_json()["login"].take(),
    };
    call.with("user", user).graphql(include_str!("queries/teams.graphql"), "/user/organizations/nodes").await
}

fn project_owner(arguments: &mut Arguments) {
    arguments.set("owners", if arguments.is("owner_type", "user") { "users" } else { "orgs" });
    // For other tools, `fields` names the parts of the reply to keep.
    if let Some(ids) = arguments.0.remove("fields") {
        arguments.set("field_ids", ids);
    }
}
