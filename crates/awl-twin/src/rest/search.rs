//! Search. Words match as substrings, and qualifiers that the twin does not know match everything.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::{Call, Reply};
use super::{Route, contents};
use crate::access::{Grant, Need};
use crate::git::Kind;
use crate::refusal::{Outcome, Refusal};
use crate::state::{Hub, Issue, Repo, merged};

pub(super) const ROUTES: &[Route] = &[
    Route::global("GET /search/issues", issues),
    Route::global("GET /search/code", code),
    Route::global("GET /search/commits", commits),
    Route::global("GET /search/repositories", repositories),
    Route::global("GET /search/users", users),
];

const PLACES: [&str; 4] = ["repo", "org", "user", "owner"];

/// A parsed query. A bare word has no qualifier.
pub(crate) struct Search(Vec<Term>);

struct Term {
    negated: bool,
    qualifier: String,
    value: String,
}

impl Search {
    pub(crate) fn parse(query: &str) -> Self {
        let mut quoted = false;
        let words = query.split(move |c: char| {
            quoted ^= c == '"';
            !quoted && (c.is_whitespace() || c == '(' || c == ')')
        });
        let terms = words.filter(|word| !matches!(*word, "" | "AND")).map(|word| {
            let (negated, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
            let (qualifier, value) = word.split_once(':').filter(|_| !word.starts_with('"')).unwrap_or(("", word));
            Term { negated, qualifier: qualifier.to_lowercase(), value: value.replace('"', "").to_lowercase() }
        });
        Self(terms.collect())
    }

    /// The repositories that the query names, or all, as far as the viewer may read this kind of thing in them.
    pub(crate) fn repos<'a>(&self, hub: &'a Hub, viewer: &'a Grant, permission: &str) -> Vec<&'a Repo> {
        let places: Vec<&Term> =
            self.0.iter().filter(|term| PLACES.contains(&&*term.qualifier) && !term.negated).collect();
        let holds = |repo: &Repo, term: &Term| {
            term.value.eq_ignore_ascii_case(if term.qualifier == "repo" { &repo.name } else { repo.owner() })
        };
        let named =
            hub.visible_to(viewer).filter(|repo| places.is_empty() || places.iter().any(|term| holds(repo, term)));
        named.filter(|repo| viewer.check(repo, permission, Need::Read).is_ok()).collect()
    }

    /// `qualifies` answers for the qualifiers that it knows.
    pub(crate) fn matches(&self, text: &[&str], qualifies: impl Fn(&str, &str) -> Option<bool>) -> bool {
        let text = text.join("\n").to_lowercase();
        self.0.iter().all(|Term { negated, qualifier, value }| {
            let found = if qualifier.is_empty() { Some(text.contains(value)) } else { qualifies(qualifier, value) };
            found.is_none_or(|found| found != *negated)
        })
    }

    /// Issues and pull requests, newest first.
    pub(crate) fn issues<'a>(&self, hub: &'a Hub, viewer: &'a Grant) -> Vec<(&'a Repo, &'a Issue)> {
        let repos = self.repos(hub, viewer, "metadata").into_iter();
        let all = repos.flat_map(|repo| repo.issues.values().rev().map(move |issue| (repo, issue)));
        let readable = all.filter(|(repo, issue)| viewer.check(repo, issue.permission(), Need::Read).is_ok());
        readable.filter(|(repo, issue)| self.matches_issue(repo, issue, viewer)).collect()
    }

    fn matches_issue(&self, repo: &Repo, issue: &Issue, viewer: &Grant) -> bool {
        let places =
            self.0.iter().find(|term| term.qualifier == "in").map_or("title,body,comments", |term| &term.value);
        let mut text = Vec::new();
        text.extend(places.contains("title").then_some(&*issue.title));
        text.extend(places.contains("body").then_some(&*issue.post.body));
        text.extend(issue.comments.iter().filter(|_| places.contains("comments")).map(|comment| &*comment.body));
        let pull = issue.pull.as_ref();
        let merge = pull.and_then(|pull| pull.merge.as_ref());
        self.matches(&text, |qualifier, value| {
            let is = |login: &String| match value.strip_prefix("app/") {
                Some(app) => *login == format!("{app}[bot]"),
                None => login.eq_ignore_ascii_case(if value == "@me" { &viewer.login } else { value }),
            };
            let wears = |name| repo.label(name).is_some_and(|label| issue.labels.contains(&label.id));
            Some(match (qualifier, value) {
                ("is" | "type", "issue") => pull.is_none(),
                ("is" | "type", "pr" | "pull-request") => pull.is_some(),
                ("is" | "state", "open" | "closed") => issue.state() == value,
                ("is", "merged") => merge.is_some(),
                ("is", "unmerged") => pull.is_some() && merge.is_none(),
                ("is", "draft") | ("draft", "true") => pull.is_some_and(|pull| pull.draft),
                ("draft", "false") => pull.is_some_and(|pull| !pull.draft),
                ("no", "label") => issue.labels.is_empty(),
                ("no", "assignee") => issue.assignees.is_empty(),
                ("no", "milestone") => issue.milestone.is_none(),
                ("label", _) => value.split(',').any(wears),
                ("author", _) => is(&issue.post.author),
                ("assignee", _) => issue.assignees.iter().any(is),
                ("commenter", _) => issue.comments.iter().any(|comment| is(&comment.author)),
                ("head", _) => pull.is_some_and(|pull| pull.head.to_lowercase().starts_with(value)),
                ("base", _) => pull.is_some_and(|pull| pull.base.eq_ignore_ascii_case(value)),
                ("created", _) => in_range(issue.post.created, value),
                ("updated", _) => in_range(issue.post.updated, value),
                ("closed", _) => issue.closed.as_ref().is_some_and(|closed| in_range(closed.at, value)),
                ("merged", _) => merge.is_some_and(|(_, by)| in_range(by.at, value)),
                _ => return None,
            })
        })
    }
}

/// Whether a time is in a range such as `>=2026-01-31` or `2026-01-01..2026-02-01T12:00:00Z`.
pub(super) fn in_range(time: Timestamp, range: &str) -> bool {
    // A date stands for its whole day, so each bound has a first and a last moment.
    let bound = |text: &str, at: &str| text.parse::<Timestamp>().or_else(|_| format!("{text}T{at}Z").parse()).ok();
    let from = |text| bound(text, "00:00:00").is_none_or(|first| time >= first);
    let to = |text| bound(text, "23:59:59").is_none_or(|last| time <= last);
    let date = range.trim_start_matches(['<', '>', '=']);
    match (&range[..range.len() - date.len()], date.split_once("..")) {
        (">=", _) => from(date),
        ("<=", _) => to(date),
        (">", _) => !to(date),
        ("<", _) => !from(date),
        (_, Some((first, last))) => from(first) && to(last),
        _ => from(date) && to(date),
    }
}

fn asked(call: &Call) -> Outcome<Search> {
    call.query("q").map(Search::parse).ok_or_else(|| Refusal::invalid("q missing"))
}

fn results<T>(call: &Call, found: impl IntoIterator<Item = T>, show: impl Fn(T) -> Value) -> Outcome<Reply> {
    let wrap = |page, total| json!({"total_count": total, "incomplete_results": false, "items": page, "search_type": "lexical"});
    call.paged(found, |item| merged(show(item), json!({"score": 1})), wrap)
}

fn issues(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let mut found = asked(call)?.issues(hub, call.viewer);
    if call.query("order") == Some("asc") {
        found.reverse();
    }
    results(call, found, |(repo, issue)| merged(repo.issue_json(issue), json!({"body": issue.post.body})))
}

fn code(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let (search, mut found) = (asked(call)?, Vec::new());
    for repo in search.repos(hub, call.viewer, "contents") {
        let Some((head, tree)) = repo.head().and_then(|head| Some((head, repo.git.tree_of(head)?))) else { continue };
        for (path, entry) in repo.git.walk(tree).into_iter().filter(|(_, entry)| entry.mode.kind() == Kind::Blob) {
            let (content, lower) = (repo.git.blob(entry.id).unwrap_or_default(), path.to_lowercase());
            let qualifies = |qualifier: &str, value: &str| match qualifier {
                "path" | "filename" => Some(lower.contains(value.trim_matches('/'))),
                "extension" => Some(lower.ends_with(&format!(".{value}"))),
                _ => None,
            };
            if search.matches(&[&String::from_utf8_lossy(&content)], qualifies) {
                found.push((repo, head, path, entry));
            }
        }
    }
    results(call, found, |(repo, head, path, entry)| {
        merged(contents::summary(repo, head, &path, entry), json!({"repository": repo.json()}))
    })
}

fn commits(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let search = asked(call)?;
    let repos = search.repos(hub, call.viewer, "contents").into_iter();
    let all = repos.flat_map(|repo| repo.git.log(repo.head()).map(move |(id, commit)| (repo, id, commit)));
    let found = all.filter(|(_, _, commit)| {
        search.matches(&[&commit.message], |qualifier, value| {
            (qualifier == "author").then(|| commit.author.login() == Some(value))
        })
    });
    results(call, found, |(repo, id, commit)| merged(repo.commit_json(id, &commit), json!({"repository": repo.json()})))
}

fn repositories(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let search = asked(call)?;
    let found = search.repos(hub, call.viewer, "metadata").into_iter().filter(|repo| {
        let text = [&repo.name, repo.settings.description.as_deref().unwrap_or_default()];
        search.matches(&text, |qualifier, value| match (qualifier, value) {
            ("is", "public" | "private") => Some(repo.is_public() == (value == "public")),
            ("archived", _) => Some(repo.settings.archived == (value == "true")),
            _ => None,
        })
    });
    results(call, found, Repo::json)
}

fn users(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let (search, mut accounts) = (asked(call)?, BTreeMap::new());
    for repo in hub.visible_to(call.viewer) {
        let people = repo.collaborators.keys().chain(repo.issues.values().map(|issue| &issue.post.author));
        accounts.extend(people.map(|login| (login.as_str(), hub.site.user(login))));
        accounts.insert(repo.owner(), repo.owner_json());
    }
    let found = accounts.into_iter().filter(|(login, account)| {
        let is_person = account["type"] == "User";
        search.matches(&[login], |qualifier, value| (qualifier == "type").then(|| is_person == (value == "user")))
    });
    results(call, found, |(_, account)| account)
}
