//! Who a token stands for, and what it may do.

use std::collections::BTreeMap;

use crate::refusal::{Outcome, Refusal};
use crate::state::Repo;
use crate::world::Role;

pub(crate) const ACTIONS_BOT: &str = "github-actions[bot]";

/// What a token is issued for.
#[derive(Clone, Debug)]
pub struct Grant {
    pub(crate) login: String,
    holder: Holder,
}

#[derive(Clone, Debug)]
enum Holder {
    Anonymous,
    /// A job or an App. `owner/*` stands for all of an owner's repositories.
    Installation {
        repositories: Vec<String>,
        may_write: BTreeMap<String, bool>,
    },
    /// A person with a classic token.
    Person {
        scopes: Vec<String>,
        admin_everywhere: bool,
    },
    /// An App itself, which may only ask for installation tokens.
    App,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Read,
    /// A write that any person who can see the repository may make, such as a comment.
    Participate,
    Write,
}

/// Permissions whose data is never public.
const CONFIDENTIAL: [&str; 6] =
    ["administration", "secrets", "variables", "security-events", "vulnerability-alerts", "secret-scanning-alerts"];

impl Grant {
    /// A job's `GITHUB_TOKEN`. Permissions are pairs such as `("issues", "write")`.
    pub fn job(repository: &str, permissions: &[(&str, &str)]) -> Self {
        Self::app("github-actions", &[repository], permissions)
    }

    /// An installation token of the App with this slug. `owner/*` names all of an owner's repositories.
    pub fn app(slug: &str, repositories: &[&str], permissions: &[(&str, &str)]) -> Self {
        let granted = permissions.iter().filter(|(_, level)| *level != "none");
        let may_write = granted.map(|(scope, level)| (scope.replace('_', "-"), *level != "read")).collect();
        let repositories = repositories.iter().map(|name| name.to_lowercase()).collect();
        Self { login: format!("{slug}[bot]"), holder: Holder::Installation { repositories, may_write } }
    }

    /// A person's token, which can do what their role in each repository allows.
    pub fn user(login: &str) -> Self {
        let scopes = ["repo", "workflow", "admin:org", "project", "delete_repo"].map(String::from).into();
        Self { login: login.to_owned(), holder: Holder::Person { scopes, admin_everywhere: false } }
    }

    /// A person who is an administrator of every repository.
    pub fn admin(login: &str) -> Self {
        let mut grant = Self::user(login);
        if let Holder::Person { admin_everywhere, .. } = &mut grant.holder {
            *admin_everywhere = true;
        }
        grant
    }

    /// Narrows a person's token to these classic scopes.
    #[must_use]
    pub fn with_scopes(mut self, only: &[&str]) -> Self {
        if let Holder::Person { scopes, .. } = &mut self.holder {
            *scopes = only.iter().map(|scope| (*scope).to_owned()).collect();
        }
        self
    }

    pub(crate) fn anonymous() -> Self {
        Self { login: String::new(), holder: Holder::Anonymous }
    }

    pub(crate) fn app_itself(slug: &str) -> Self {
        Self { login: slug.to_owned(), holder: Holder::App }
    }

    pub(crate) fn is_anonymous(&self) -> bool {
        matches!(self.holder, Holder::Anonymous)
    }

    pub(crate) fn is_app_itself(&self) -> bool {
        matches!(self.holder, Holder::App)
    }

    pub(crate) fn is_installation(&self) -> bool {
        matches!(self.holder, Holder::Installation { .. })
    }

    pub(crate) fn is_job(&self) -> bool {
        self.login == ACTIONS_BOT
    }

    pub(crate) fn scopes(&self) -> Option<&[String]> {
        match &self.holder {
            Holder::Person { scopes, .. } => Some(scopes),
            _ => None,
        }
    }

    fn has_scope(&self, scope: &str) -> bool {
        self.scopes().is_some_and(|scopes| scopes.iter().any(|held| held == scope))
    }

    pub(crate) fn role_in(&self, repo: &Repo) -> Option<Role> {
        match self.holder {
            Holder::Person { admin_everywhere: true, .. } => Some(Role::Admin),
            Holder::Person { .. } => repo.role_of(&self.login),
            _ => None,
        }
    }

    fn is_installed_on(&self, repo: &Repo) -> bool {
        let Holder::Installation { repositories, .. } = &self.holder else { return false };
        let covers = |name: &String| match name.strip_suffix("/*") {
            Some(owner) => owner.eq_ignore_ascii_case(repo.owner()),
            None => name.eq_ignore_ascii_case(&repo.name),
        };
        repositories.iter().any(covers)
    }

    pub(crate) fn can_see(&self, repo: &Repo) -> bool {
        repo.is_public()
            || self.is_app_itself()
            || self.is_installed_on(repo)
            || (self.has_scope("repo") && self.role_in(repo).is_some())
    }

    fn holds(&self, permission: &str, need: Need) -> bool {
        let Holder::Installation { may_write, .. } = &self.holder else { return false };
        match may_write.get(permission) {
            Some(may_write) => *may_write || need == Need::Read,
            None => permission == "metadata" && need == Need::Read,
        }
    }

    /// Checks access to a repository under any one of `permissions`, written as `issues|pull-requests`.
    pub(crate) fn check(&self, repo: &Repo, permissions: &str, need: Need) -> Outcome {
        if !self.can_see(repo) {
            return Err(Refusal::not_found());
        }
        if need != Need::Read && repo.settings.archived {
            return Err(Refusal::new(403, "Repository was archived so is read-only."));
        }
        let confidential = CONFIDENTIAL.contains(&permissions);
        let only_finds_its_installation = self.is_app_itself() && permissions == "metadata";
        if need == Need::Read && (repo.is_public() || only_finds_its_installation) && !confidential {
            return Ok(());
        }
        match self.holder {
            Holder::Anonymous | Holder::App => Err(Refusal::new(401, "Requires authentication")),
            Holder::Installation { .. } => {
                let allowed = self.is_installed_on(repo) && permissions.split('|').any(|one| self.holds(one, need));
                if allowed { Ok(()) } else { Err(not_accessible(permissions, need)) }
            }
            Holder::Person { .. } if !self.has_scope("repo") => Err(missing_scope("repo")),
            Holder::Person { .. } => {
                let least = match need {
                    _ if permissions == "administration" => Role::Admin,
                    Need::Read | Need::Participate if !confidential => return Ok(()),
                    _ if permissions.contains("issues") => Role::Triage,
                    _ => Role::Write,
                };
                let enough = self.role_in(repo) >= Some(least);
                if enough { Ok(()) } else { Err(Refusal::new(403, "Must have push access to repository")) }
            }
        }
    }

    /// Checks access to something that no repository owns: an App needs the permission, a person the scope.
    pub(crate) fn check_organization(&self, permission: &str, scope: &str, need: Need) -> Outcome {
        match self.holder {
            Holder::Anonymous | Holder::App => Err(Refusal::new(401, "Requires authentication")),
            Holder::Installation { .. } if self.is_job() || !self.holds(permission, need) => {
                Err(not_accessible(permission, need))
            }
            Holder::Person { .. } if !self.has_scope(scope) => Err(missing_scope(scope)),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_workflow_change(&self, path: &str) -> Outcome {
        let (who, lacks) = match self.holder {
            Holder::Person { .. } if !self.has_scope("workflow") => ("a Personal Access Token", "`workflow` scope"),
            Holder::Installation { .. } if self.is_job() || !self.holds("workflows", Need::Write) => {
                ("a GitHub App", "`workflows` permission")
            }
            _ => return Ok(()),
        };
        Err(Refusal::new(403, format!("refusing to allow {who} to create or update workflow `{path}` without {lacks}")))
    }
}

fn not_accessible(permissions: &str, need: Need) -> Refusal {
    let level = if need == Need::Read { "read" } else { "write" };
    let accepted: Vec<String> =
        permissions.split('|').map(|one| format!("{}={level}", one.replace('-', "_"))).collect();
    Refusal::new(403, "Resource not accessible by integration")
        .with_header("x-accepted-github-permissions", accepted.join("; "))
}

fn missing_scope(scope: &str) -> Refusal {
    Refusal::new(403, "Resource not accessible by personal access token").with_header("x-accepted-oauth-scopes", scope)
}
