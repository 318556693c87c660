//! The GraphQL API, over the same state and rules as REST.

mod accounts;
mod discussions;
mod execute;
mod git;
mod issues;
mod mutations;
mod posts;
mod projects;
mod pulls;
mod repos;
mod value;

use graphql_parser::query::{Definition, OperationDefinition};
use serde_json::{Map, Value, json};

use self::execute::{Document, Operation};
use self::value::{Val, connection, list, object, text};
use crate::access::{Grant, Need};
use crate::git::Oid;
use crate::refusal::{Found, Outcome, Refusal};
use crate::rest::Search;
use crate::state::{Hub, Repo, now};

/// The twin as one token sees it.
#[derive(Clone, Copy)]
struct View<'a> {
    hub: &'a Hub,
    viewer: &'a Grant,
}

/// The same, within one repository.
#[derive(Clone, Copy)]
struct Place<'a> {
    view: View<'a>,
    repo: &'a Repo,
}

pub(crate) fn is_mutation(body: &[u8]) -> bool {
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    parse(&request).is_ok_and(|document| {
        document.definitions.iter().any(|it| matches!(it, Definition::Operation(OperationDefinition::Mutation(_))))
    })
}

fn parse(request: &Value) -> Result<Document<'_>, String> {
    graphql_parser::parse_query(text(&request["query"])).map_err(|error| error.to_string())
}

/// The reply's body, and whether anything changed.
pub(crate) fn answer(hub: &mut Hub, viewer: &Grant, request: &Value) -> Outcome<(Value, bool)> {
    if viewer.is_anonymous() {
        return Err(Refusal::new(401, "This endpoint requires you to be authenticated."));
    }
    let malformed = |message: String| Ok((json!({"errors": [{"message": message}]}), false));
    let document = match parse(request) {
        Ok(document) => document,
        Err(message) => return malformed(message),
    };
    let mut operation = match Operation::choose(&document, request) {
        Ok(operation) => operation,
        Err(message) => return malformed(message),
    };
    let (top, mut changed) = ([operation.selections], false);
    let data = if operation.is_mutation {
        let mut data = Map::new();
        for wanted in operation.wanted("Mutation", &top) {
            let field = wanted.fields[0];
            let outcome = mutations::run(hub, viewer, field.name, &operation.arguments(field)["input"]);
            changed |= outcome.is_ok();
            let payload = Val::from(outcome.map(|nodes| mutations::payload(View { hub, viewer }, field.name, nodes)));
            data.insert(wanted.key.to_owned(), operation.complete_at(json!(wanted.key), payload, &wanted.fields));
        }
        Value::Object(data)
    } else {
        operation.select(&View { hub, viewer }.root(), &top)
    };
    let mut reply = json!({"data": data});
    if !operation.errors.is_empty() {
        reply["errors"] = json!(operation.errors);
    }
    Ok((reply, changed))
}

fn unresolved(what: impl std::fmt::Display) -> Refusal {
    Refusal::new(404, format!("Could not resolve to {what}."))
}

fn unknown_node(id: &str) -> Refusal {
    unresolved(format_args!("a node with the global id of '{id}'"))
}

/// The prefix and the number of a node id such as `IC_1000005`.
fn split_id(id: &str) -> Option<(&str, u64)> {
    let mut parts = id.split('_');
    Some((parts.next()?, parts.next()?.parse().ok()?))
}

impl<'a> View<'a> {
    fn root(self) -> Val<'a> {
        object!("Query", |arguments| {
            "viewer" => self.account_of_kind("User", &self.viewer.login),
            "user" => self.account_of_kind("User", text(&arguments["login"])),
            "organization" => self.organization(text(&arguments["login"])),
            "repositoryOwner" => self.account(text(&arguments["login"])),
            "repository" => self.named(&format!("{}/{}", text(&arguments["owner"]), text(&arguments["name"]))).map(Place::repository),
            "node" => self.node(text(&arguments["id"])),
            "nodes" => list(arguments["ids"].as_array().into_iter().flatten().map(|id| self.node(text(id)).into())),
            "search" => self.search(arguments),
            "rateLimit" => object!("RateLimit", |_| { "cost" => 1, "limit" | "remaining" => 5000, "used" => 0, "resetAt" => now(), }),
            // `gh` asks which newer features the server has. With none listed, it asks only for the older ones.
            "__type" => object!("__Type", |_| { "fields" | "enumValues" | "inputFields" => list([]), }),
        })
    }

    fn at(self, repo: &'a Repo) -> Place<'a> {
        Place { view: self, repo }
    }

    fn named(self, name: &str) -> Outcome<Place<'a>> {
        let repo =
            self.hub.index_of(name).ok().map(|index| &self.hub.repos[index]).filter(|it| self.viewer.can_see(it));
        repo.map(|repo| self.at(repo)).ok_or_else(|| unresolved(format_args!("a Repository with the name '{name}'")))
    }

    fn node(self, id: &str) -> Outcome<Val<'a>> {
        self.find_node(id).ok_or_else(|| unknown_node(id))
    }

    fn find_node(self, id: &str) -> Option<Val<'a>> {
        if let Some(login) = id.strip_prefix("U_") {
            return Some(self.account(login));
        }
        let (prefix, number) = split_id(id)?;
        if prefix.starts_with("PVT") {
            return self.project_part(id);
        }
        let index = if matches!(prefix, "R" | "C") {
            usize::try_from(number).ok()?.checked_sub(1)
        } else {
            self.hub.holder_of(number)
        };
        let place = self.named(&self.hub.repos.get(index?)?.name).ok()?;
        let repo = place.repo;
        Some(match prefix {
            "R" => place.repository(),
            "C" => place.git_object(Oid::parse(id.rsplit('_').next()?)?)?,
            "I" | "PR" => place.item(self.hub.issue_by_id(number)?.1),
            "IC" => repo.comment(number).map(|(issue, comment)| place.comment(issue, comment)).ok()?,
            "LA" => place.label(repo.labels.iter().find(|label| label.id == number)?),
            "D" | "DC" | "DIC" => place.discussion_part(prefix, number)?,
            "PRR" | "PRRC" | "PRRT" => place.review_part(prefix, number)?,
            _ => return None,
        })
    }

    fn search(self, arguments: &Value) -> Val<'a> {
        let search = Search::parse(text(&arguments["query"]));
        let found: Vec<Val> = match text(&arguments["type"]) {
            "REPOSITORY" => {
                let repos = search.repos(self.hub, self.viewer, "metadata").into_iter();
                repos
                    .filter(|repo| search.matches(&[&repo.name], |_, _| None))
                    .map(|repo| self.at(repo).repository())
                    .collect()
            }
            "DISCUSSION" => {
                let repos = search.repos(self.hub, self.viewer, "discussions").into_iter();
                let all = repos.flat_map(|repo| repo.discussions.values().rev().map(move |item| (repo, item)));
                let matching = all.filter(|(_, item)| search.matches(&[&item.title, &item.post.body], |_, _| None));
                matching.map(|(repo, item)| self.at(repo).discussion(item)).collect()
            }
            _ => search
                .issues(self.hub, self.viewer)
                .into_iter()
                .map(|(repo, issue)| self.at(repo).item(issue))
                .collect(),
        };
        connection("SearchResultItem", arguments, found)
    }
}

impl<'a> Place<'a> {
    /// The value, if the viewer may read this kind of thing here.
    fn guarded(self, permission: &str, value: impl FnOnce() -> Val<'a>) -> Val<'a> {
        self.view.viewer.check(self.repo, permission, Need::Read).map(|()| value()).into()
    }

    fn numbered(self, what: &str, arguments: &Value, find: impl FnOnce(u64) -> Option<Val<'a>>) -> Outcome<Val<'a>> {
        let number = arguments["number"].as_u64().found()?;
        find(number).ok_or_else(|| unresolved(format_args!("{what} with the number of {number}")))
    }
}
