//! The REST API: a table of routes per resource, each with the permission that it needs.

mod accounts;
mod actions;
mod alerts;
mod call;
mod checks;
mod comments;
mod commits;
mod contents;
mod git_data;
mod issues;
mod labels;
mod projects;
mod pulls;
mod releases;
mod repos;
mod reviews;
mod search;
mod store;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

pub(crate) use self::accounts::app_of;
use self::call::Call;
pub(crate) use self::call::{Reply, from_base64, is_suggestion};
pub(crate) use self::search::Search;
use crate::access::{Grant, Need};
use crate::refusal::{Found, Outcome};
use crate::server::{Incoming, header};
use crate::state::{Hub, Repo, Stamp};

const TABLES: &[&[Route]] = &[
    comments::ROUTES,
    issues::ROUTES,
    labels::ROUTES,
    contents::ROUTES,
    git_data::ROUTES,
    checks::ROUTES,
    commits::ROUTES,
    reviews::ROUTES,
    pulls::ROUTES,
    repos::ROUTES,
    releases::ROUTES,
    actions::ROUTES,
    store::ROUTES,
    alerts::ROUTES,
    accounts::ROUTES,
    projects::ROUTES,
    search::ROUTES,
];

/// Stands for `issues` or `pull-requests`, whichever covers the item that the path names.
const ITEM: &str = "issues|pull-requests";

/// `pattern` is a method and a path. In the path `{name}` is one segment and `{name*}` any number.
#[derive(Clone, Copy)]
struct Route {
    pattern: &'static str,
    permission: &'static str,
    open_to_participants: bool,
    handler: Handler,
}

type InRepo = fn(&mut Repo, &Call) -> Outcome<Reply>;
type Across = fn(&mut Hub, usize, &Call) -> Outcome<Reply>;
type Global = fn(&mut Hub, &Call) -> Outcome<Reply>;

#[derive(Clone, Copy)]
enum Handler {
    Repo(InRepo),
    /// In a repository, given by its index, but reaching beyond it.
    Across(Across),
    /// In no repository. It checks access itself.
    Global(Global),
}

impl Route {
    /// A route below `/repos/{owner}/{name}`.
    const fn repo(pattern: &'static str, permission: &'static str, run: InRepo) -> Self {
        Self { pattern, permission, open_to_participants: false, handler: Handler::Repo(run) }
    }

    const fn across(pattern: &'static str, permission: &'static str, run: Across) -> Self {
        Self { pattern, permission, open_to_participants: false, handler: Handler::Across(run) }
    }

    const fn global(pattern: &'static str, run: Global) -> Self {
        Self { pattern, permission: "", open_to_participants: false, handler: Handler::Global(run) }
    }

    /// Lets any person who can see the repository make this write.
    const fn for_anyone(self) -> Self {
        Self { open_to_participants: true, ..self }
    }

    fn matches(&self, method: &str, path: &[String]) -> Option<Vec<(&'static str, String)>> {
        let pattern = self.pattern.strip_prefix(method)?.strip_prefix(" /")?;
        let mut parts = pattern.split('/').filter(|part| !part.is_empty());
        let (mut rest, mut params) = (path, Vec::new());
        while let Some(part) = parts.next() {
            let name = part.strip_prefix('{').and_then(|part| part.strip_suffix('}'));
            let many = name.and_then(|name| name.strip_suffix('*'));
            let count = if many.is_some() { rest.len().checked_sub(parts.clone().count())? } else { 1 };
            let taken = rest.split_off(..count)?;
            match many.or(name) {
                Some(name) => params.push((name, taken.join("/"))),
                None if taken[0] == part => {}
                None => return None,
            }
        }
        rest.is_empty().then_some(params)
    }

    fn check(&self, repo: &Repo, method: &str, call: &Call) -> Outcome {
        let need = match method {
            "GET" => Need::Read,
            _ if self.open_to_participants => Need::Participate,
            _ => Need::Write,
        };
        let numbered = call.number("number").and_then(|number| repo.issue(number));
        let item = numbered.or_else(|_| call.number("comment").and_then(|id| repo.comment(id)).map(|(issue, _)| issue));
        let exact = item.ok().filter(|_| self.permission == ITEM).map(|issue| issue.permission());
        call.viewer.check(repo, exact.unwrap_or(self.permission), need)
    }
}

pub(crate) fn answer(hub: &mut Hub, viewer: &Grant, request: &Incoming, path: &str, body: &Value) -> Outcome<Reply> {
    let method = if request.method() == "HEAD" { "GET" } else { request.method().as_str() };
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let segments: Vec<String> =
        segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect();
    let (index, rest) = match &segments[..] {
        [first, owner, name, rest @ ..] if first == "repos" => (Some(hub.index_of(&format!("{owner}/{name}"))?), rest),
        all => (None, all),
    };
    let routes = TABLES.iter().copied().flatten();
    let mut routes = routes.filter(|route| matches!(route.handler, Handler::Global(_)) == index.is_none());
    let (route, params) = routes.find_map(|route| Some((route, route.matches(method, rest)?))).found()?;
    let call = Call {
        viewer,
        by: Stamp::now(&viewer.login),
        url: format!("{}{}", hub.site.url, request.uri().path()),
        params,
        query: url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).into_owned().collect(),
        accept: header(request, "accept").unwrap_or_default(),
        content_type: header(request, "content-type").unwrap_or_default(),
        bytes: request.body(),
        body,
    };
    if let Some(index) = index {
        route.check(&hub.repos[index], method, &call)?;
    }
    match route.handler {
        Handler::Repo(run) => run(&mut hub.repos[index.found()?], &call),
        Handler::Across(run) => run(hub, index.found()?, &call),
        Handler::Global(run) => run(hub, &call),
    }
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Text as one segment of an address.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn encode_path(path: &str) -> String {
    path.split('/').map(encode).collect::<Vec<_>>().join("/")
}
