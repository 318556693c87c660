//! How far an item, a pull request or a revision is trusted.

use awl_github::{Route, route};
use awl_policy::tools::{Reaction, Trust};
use awl_syntax::Config;
use serde_json::Value;

use super::{Filter, Repo, Verdict, Withheld, items, text};
use crate::lock;

/// Accounts that act only as a repository's own settings and workflows tell them to.
const PLATFORM_BOTS: &[&str] = &[
    "copilot",
    "copilot-pull-request-reviewer",
    "copilot-swe-agent",
    "dependabot",
    "github-actions",
    "github-merge-queue",
];

/// What is known of something that a person wrote.
#[derive(Debug, Default)]
pub(super) struct Item {
    pub(super) name: String,
    /// An app's login ends in `[bot]`.
    pub(super) author: Option<String>,
    pub(super) association: String,
    pub(super) labels: Vec<String>,
    pub(super) is_merged: bool,
    /// A pull request from a branch of the repository itself, which takes write access to push.
    pub(super) is_from_own_branch: bool,
    /// Each reaction with the login of who gave it; `None` if they could not all be read.
    pub(super) reactions: Option<Vec<(String, String)>>,
}

/// The login of a REST user or a GraphQL actor, which spell a bot's differently.
pub(super) fn login(user: &Value) -> Option<String> {
    let login = user["login"].as_str().filter(|login| *login != "ghost")?;
    let is_bot = user["type"] == "Bot" || user["__typename"] == "Bot";
    Some(if is_bot && !login.ends_with("[bot]") { format!("{login}[bot]") } else { login.to_owned() })
}

pub(super) fn label_names(labels: &Value) -> Vec<String> {
    items(labels).iter().filter_map(|label| label["name"].as_str().or(label.as_str())).map(Into::into).collect()
}

pub(super) fn reactions(list: &[Value]) -> Vec<(String, String)> {
    list.iter().filter_map(|reaction| Some((text(&reaction["content"]).into(), login(&reaction["user"])?))).collect()
}

impl Item {
    fn base(&self, repo: &Repo) -> Trust {
        let Some(author) = &self.author else { return if self.is_merged { Trust::Merged } else { repo.floor() } };
        let is_platform = author.to_lowercase().strip_suffix("[bot]").is_some_and(|app| PLATFORM_BOTS.contains(&app));
        let earned = match self.association.as_str() {
            _ if repo.is_fork_of_home => Trust::None,
            _ if self.is_merged => Trust::Merged,
            _ if self.is_from_own_branch || is_platform => Trust::Approved,
            "OWNER" | "MEMBER" | "COLLABORATOR" => Trust::Approved,
            "CONTRIBUTOR" | "FIRST_TIME_CONTRIBUTOR" => Trust::Unapproved,
            _ => Trust::None,
        };
        earned.max(repo.floor())
    }
}

impl Filter {
    pub(super) fn check_not_blocked(&self, item: &str, author: Option<&str>) -> Verdict {
        match author.filter(|author| self.rules.blocked_users.contains(author)) {
            Some(author) => {
                Err(Withheld { author: Some(author.into()), ..Withheld::new(item, "its author is blocked") })
            }
            None => Ok(()),
        }
    }

    pub(super) async fn judge(&self, item: &Item, repo: &Repo) -> Verdict {
        self.check_not_blocked(&item.name, item.author.as_deref())?;
        if self.minimum == Trust::None {
            return Ok(());
        }
        let (level, why) = self.rank(item, repo).await;
        if level >= self.minimum {
            return Ok(());
        }
        let reason = format!("{why} gives it integrity {level}, and `min-integrity` is {}", self.minimum);
        Err(Withheld { item: item.name.clone(), author: item.author.clone(), reason })
    }

    /// An item's level, and what decided it.
    async fn rank(&self, item: &Item, repo: &Repo) -> (Trust, &'static str) {
        let rules = &self.rules;
        if item.labels.iter().any(|label| rules.refusal_labels.contains(label)) {
            return (Trust::None, "a refusal label");
        }
        // In a fork, its owner can label and react at will.
        let is_moderated = !repo.is_fork_of_home;
        let mut level = item.base(repo);
        if item.author.as_ref().is_some_and(|author| rules.trusted_users.contains(author))
            || (is_moderated && item.labels.iter().any(|label| rules.approval_labels.contains(label)))
        {
            level = level.max(Trust::Approved);
        }
        // To most tokens, a member who does not show their membership looks like an outsider.
        if level < self.minimum
            && self.minimum <= Trust::Approved
            && let Some(author) = item.author.as_ref().filter(|_| repo.name.eq_ignore_ascii_case(&self.home.name))
            && self.standing(author, repo).await >= Trust::Approved
        {
            level = Trust::Approved;
        }
        if rules.reactions && is_moderated {
            let Some(reactions) = &item.reactions else { return (Trust::None, "a failure to read its reactions") };
            if self.has_reaction(reactions, &rules.disapproval_reactions, repo).await {
                return (level.min(rules.disapproval_integrity), "a maintainer's reaction");
            }
            if level < self.minimum && self.has_reaction(reactions, &rules.endorsement_reactions, repo).await {
                level = level.max(Trust::Approved);
            }
        }
        (level, if item.author.is_some() { "its author's standing" } else { "having no known author" })
    }

    async fn has_reaction(&self, given: &[(String, String)], wanted: &[Reaction], repo: &Repo) -> bool {
        for (content, user) in given {
            if Reaction::from_json(&content.as_str().into()).is_ok_and(|reaction| wanted.contains(&reaction))
                && !self.rules.blocked_users.contains(user)
                && self.standing(user, repo).await >= self.rules.endorser_min_integrity
            {
                return true;
            }
        }
        false
    }

    /// A person's role in a repository, as a level.
    async fn standing(&self, user: &str, repo: &Repo) -> Trust {
        let route = route!("/repos/{repo}/collaborators/{user}/permission", repo.name, user);
        let Some(role) = self.fact(route).await else { return Trust::None };
        match (text(&role["role_name"]), text(&role["permission"])) {
            ("maintain", _) | (_, "admin") => Trust::Merged,
            (_, "write") => Trust::Approved,
            ("triage", _) => Trust::Unapproved,
            _ => Trust::None,
        }
    }

    /// Judges an issue, pull request, review or comment as the REST API and webhooks give it.
    pub(super) async fn judge_rest_item(&self, value: &Value, repo: &Repo) -> Verdict {
        let number = value["number"].as_u64();
        let is_pull = value["head"].is_object() || value["pull_request"].is_object();
        let mut item = Item {
            name: match number {
                Some(number) => format!("{}#{number}", repo.name),
                None => format!("comment {} in {}", value["id"].as_u64().unwrap_or_default(), repo.name),
            },
            author: login(&value["user"]),
            association: text(&value["author_association"]).into(),
            labels: label_names(&value["labels"]),
            is_merged: value["merged_at"].is_string() || value["pull_request"]["merged_at"].is_string(),
            is_from_own_branch: is_from_own_branch(value, repo),
            reactions: self.rest_reactions(value, repo).await,
        };
        let verdict = self.judge(&item, repo).await;
        // A pull request that is listed as an issue does not show where its branch is.
        if let (Err(_), Some(number)) = (&verdict, number.filter(|_| is_pull && !value["head"].is_object()))
            && let Some(pull) = self.fact(route!("/repos/{repo}/pulls/{number}", repo.name, number)).await
        {
            (item.is_from_own_branch, item.is_merged) =
                (is_from_own_branch(&pull, repo), pull["merged_at"].is_string());
            return self.judge(&item, repo).await;
        }
        verdict
    }

    async fn rest_reactions(&self, value: &Value, repo: &Repo) -> Option<Vec<(String, String)>> {
        if !self.rules.reactions || self.minimum == Trust::None || value["reactions"]["total_count"] == 0 {
            return Some(Vec::new());
        }
        let route = match (value["reactions"]["url"].as_str(), value["head"].is_object()) {
            (Some(url), _) => Route::encoded(&url[url.find("/repos/")?..]),
            (None, true) => route!("/repos/{repo}/issues/{number}/reactions", repo.name, value["number"].as_u64()?),
            (None, false) => return Some(Vec::new()),
        };
        let _turn = self.lookups.acquire().await;
        self.github.get(route).all::<Value>().await.ok().map(|list| reactions(&list))
    }

    /// Judges `issues/N` or `pulls/N`, for the sake of what belongs to it.
    pub(super) async fn judge_numbered(&self, kind: &str, number: &str, repo: &Repo) -> Verdict {
        if !self.limits_authors() {
            return Ok(());
        }
        match self.fact(route!("/repos/{repo}/{kind}/{number}", repo.name, kind, number)).await {
            Some(item) => self.judge_rest_item(&item, repo).await,
            None => Err(Withheld::new(format!("an item of {}", repo.name), "it does not exist, or cannot be read")),
        }
    }

    /// Judges a branch, tag or commit by how it came into the repository: anyone can put any name on a commit.
    pub(super) async fn judge_revision(&self, revision: &str, repo: &Repo) -> Verdict {
        let name = revision.strip_prefix("refs/").unwrap_or(revision);
        if let ["pull", number, "head" | "merge"] = name.split('/').collect::<Vec<_>>()[..] {
            return self.judge_numbered("pulls", number, repo).await;
        }
        if repo.floor() >= self.minimum || (!repo.is_fork_of_home && self.is_trusted_revision(name, repo).await) {
            return Ok(());
        }
        let shown = if is_object_id(name) { format!("commit {name}") } else { "a revision".into() };
        let reason = format!(
            "it is not known to be on a branch or in a pull request that `min-integrity: {}` trusts",
            self.minimum
        );
        Err(Withheld::new(format!("{shown} of {}", repo.name), reason))
    }

    async fn is_trusted_revision(&self, name: &str, repo: &Repo) -> bool {
        if matches!(name, "" | "HEAD") || lock(&self.vouched).contains(name) {
            return true;
        }
        // That is a branch of a fork, which can move once it has been judged.
        if name.contains(':') || name.contains("..") {
            return false;
        }
        let Some(facts) = self.fact(route!("/repos/{repo}", repo.name)).await else { return false };
        let (default, branch) = (text(&facts["default_branch"]), name.strip_prefix("heads/").unwrap_or(name));
        let trusts_writers = self.minimum <= Trust::Approved;
        if branch == default {
            return true;
        }
        if trusts_writers && !is_object_id(name) {
            let tag = name.strip_prefix("tags/").unwrap_or(name);
            for full in [format!("heads/{branch}"), format!("tags/{tag}")] {
                if self.fact(route!("/repos/{repo}/git/ref/{name*}", repo.name, full)).await.is_some() {
                    return true;
                }
            }
        }
        let compare = route!("/repos/{repo}/compare/{base*}...{head*}", repo.name, default, name);
        if self.fact(compare).await.is_some_and(|found| matches!(text(&found["status"]), "behind" | "identical")) {
            return true;
        }
        if !is_object_id(name) {
            return false;
        }
        let pulls = self.fact(route!("/repos/{repo}/commits/{id}/pulls", repo.name, name)).await.unwrap_or_default();
        for pull in items(&pulls) {
            let is_ours = text(&pull["base"]["repo"]["full_name"]).eq_ignore_ascii_case(&repo.name);
            if is_ours && self.judge_rest_item(pull, repo).await.is_ok() {
                return true;
            }
        }
        let heads = route!("/repos/{repo}/commits/{id}/branches-where-head", repo.name, name);
        trusts_writers && self.fact(heads).await.is_some_and(|branches| !items(&branches).is_empty())
    }

    /// Remembers that a git object was part of something that passed.
    pub(super) fn vouch_for(&self, id: &Value) {
        if self.minimum > Trust::None && is_object_id(text(id)) {
            lock(&self.vouched).insert(text(id).into());
        }
    }
}

fn is_from_own_branch(pull: &Value, repo: &Repo) -> bool {
    text(&pull["head"]["repo"]["full_name"]).eq_ignore_ascii_case(&repo.name)
}

fn is_object_id(name: &str) -> bool {
    (7..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
