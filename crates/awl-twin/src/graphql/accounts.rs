//! People, bots and organizations.

use serde_json::Value;

use super::value::{Val, admits, connection, object};
use super::{View, unresolved};
use crate::refusal::Outcome;
use crate::rest::encode;
use crate::state::Site;

impl<'a> View<'a> {
    fn is_organization(self, login: &str) -> bool {
        self.hub.repos.iter().any(|repo| repo.owner().eq_ignore_ascii_case(login) && !repo.settings.personal)
    }

    pub(super) fn account(self, login: &str) -> Val<'a> {
        let kind = if self.is_organization(login) { "Organization" } else { "User" };
        self.account_of_kind(if login.ends_with("[bot]") { "Bot" } else { kind }, login)
    }

    /// Whoever did something, which is never an organization.
    pub(super) fn actor(self, login: &str) -> Val<'a> {
        self.account_of_kind(if login.ends_with("[bot]") { "Bot" } else { "User" }, login)
    }

    pub(super) fn organization(self, login: &str) -> Outcome<Val<'a>> {
        let found = self.is_organization(login).then(|| self.account(login));
        found.ok_or_else(|| unresolved(format_args!("an Organization with the login of '{login}'")))
    }

    pub(super) fn account_of_kind(self, kind: &'static str, login: &str) -> Val<'a> {
        let (login, site) = (login.to_owned(), &self.hub.site);
        object!(kind, |arguments| {
            "id" => format!("U_{login}"),
            "databaseId" => Site::account_id(&login),
            // Unlike REST, GraphQL names a bot without its suffix.
            "login" => if kind == "Bot" { login.trim_end_matches("[bot]") } else { &login },
            "name" => (),
            "url" | "avatarUrl" => format!("{}/{}", site.url, encode(&login)),
            "repositories" => {
                let owned = self.hub.visible_to(self.viewer).filter(|repo| repo.owner().eq_ignore_ascii_case(&login));
                connection("Repository", arguments, owned.map(|repo| self.at(repo).repository()))
            },
            "projectV2" => self.project_of(&login, arguments),
            "projectsV2" => self.projects_of(&login, arguments),
            "issueTypes" => self.issue_types(arguments),
            "issueFields" => self.issue_fields(arguments),
            "organizations" => {
                let own = site.is_member(&login).then(|| self.account(self.hub.repos[0].owner()));
                connection("Organization", arguments, own)
            },
            "teams" => {
                let wanted = site.teams.iter().filter(|(_, members)| {
                    arguments["userLogins"].is_null() || members.iter().any(|member| admits(&arguments["userLogins"], member))
                });
                connection("Team", arguments, wanted.map(|(slug, _)| self.team(slug)))
            },
        })
    }

    pub(super) fn team(self, slug: &'a str) -> Val<'a> {
        object!("Team", |_| {
            "id" => format!("T_{slug}"),
            "name" | "slug" => slug,
            "description" => (),
            "organization" => self.account(self.hub.repos[0].owner()),
        })
    }

    pub(super) fn people(self, arguments: &Value, logins: impl IntoIterator<Item = &'a String>) -> Val<'a> {
        connection("User", arguments, logins.into_iter().map(|login| self.actor(login)))
    }
}
