//! Accounts and the organization's fixed settings.

use std::hash::{DefaultHasher, Hash, Hasher};

use awl_syntax::Map;
use serde_json::{Value, json};

use crate::refusal::{Outcome, Refusal};
use crate::world::{Field, World};

pub(crate) struct Site {
    /// The root of the web pages, the API and git alike.
    pub(crate) url: String,
    pub(crate) members: Vec<String>,
    pub(crate) teams: Map<Vec<String>>,
    /// An id is an index plus one, as for `issue_fields`.
    pub(crate) issue_types: Vec<String>,
    pub(crate) issue_fields: Map<Field>,
}

impl Site {
    pub(crate) fn new(url: String, world: &World) -> Self {
        let members = world.members.iter().chain(world.teams.values().flatten()).cloned().collect();
        let (issue_types, issue_fields) = (world.issue_types.clone(), world.issue_fields.clone());
        Self { url, members, teams: world.teams.clone(), issue_types, issue_fields }
    }

    pub(crate) fn is_member(&self, login: &str) -> bool {
        self.members.iter().any(|member| member.eq_ignore_ascii_case(login))
    }

    /// Every login exists, and its id follows from it.
    pub(crate) fn account_id(login: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        login.to_lowercase().hash(&mut hasher);
        hasher.finish() % 100_000_000 + 1
    }

    pub(crate) fn user(&self, login: &str) -> Value {
        self.account(login, if login.ends_with("[bot]") { "Bot" } else { "User" })
    }

    pub(crate) fn account(&self, login: &str, kind: &str) -> Value {
        let name = crate::rest::encode(login);
        let url = format!("{}/users/{name}", self.url);
        let mut account = json!({
            "login": login, "id": Self::account_id(login), "node_id": format!("U_{login}"), "type": kind,
            "site_admin": false, "gravatar_id": "", "url": url, "html_url": format!("{}/{name}", self.url),
        });
        let lists = "avatar events followers following gists organizations received_events repos starred subscriptions";
        for list in lists.split(' ') {
            account[format!("{list}_url")] = json!(format!("{url}/{list}"));
        }
        account
    }

    pub(crate) fn team(&self, owner: &str, slug: &str) -> Value {
        let url = format!("{}/orgs/{owner}/teams/{}", self.url, crate::rest::encode(slug));
        json!({
            "id": Self::account_id(slug), "node_id": format!("T_{slug}"), "name": slug, "slug": slug,
            "description": null, "permission": "pull", "parent": null, "type": "organization",
            "url": url, "html_url": url, "members_url": format!("{url}/members"), "repositories_url": format!("{url}/repos"),
        })
    }

    /// The id and the spelling of an issue type.
    pub(crate) fn issue_type(&self, name: &str) -> Outcome<(u64, &str)> {
        let known = (1..).zip(&self.issue_types).find(|(_, known)| known.eq_ignore_ascii_case(name));
        let (id, name) = known.ok_or_else(|| Refusal::invalid(format!("there is no issue type `{name}`")))?;
        Ok((id, name))
    }

    pub(crate) fn issue_type_json(&self, name: &str) -> Value {
        self.issue_type(name).map_or(Value::Null, |(id, name)| {
            json!({"id": id, "node_id": format!("IT_{id}"), "name": name, "description": null, "is_enabled": true})
        })
    }
}
