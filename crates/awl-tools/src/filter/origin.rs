//! What a REST address says about where its content comes from. An address that is not known here is not trusted.

use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub(super) repository: Option<Named>,
    pub(super) origin: Origin,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Named {
    ByName(String),
    /// As in the links to further pages.
    ById(String),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// Settings, or items that each name their author.
    Listing,
    /// Part of `issues/N` or `pulls/N`.
    Numbered(&'static str, String),
    /// Made of these revisions. An empty name is the default branch.
    Revisions(Vec<String>),
    /// The steps of a workflow run, which a pull request from a fork can name as it likes.
    Run(String),
    Job(String),
    /// Words that anyone may have written, in whichever repository each entry names.
    Feed,
    Unknown(&'static str),
}

/// What only people with write access can word, and lists of items with authors.
const LISTINGS: &[&str] = &[
    "assignees",
    "code-quality",
    "code-scanning",
    "codeowners",
    "collaborators",
    "comments",
    "community",
    "contributors",
    "dependabot",
    "deployments",
    "environments",
    "forks",
    "issue-types",
    "labels",
    "languages",
    "milestones",
    "pages",
    "properties",
    "releases",
    "rules",
    "rulesets",
    "secret-scanning",
    "security-advisories",
    "stargazers",
    "stats",
    "subscribers",
    "tags",
    "teams",
    "topics",
    "traffic",
];

const ACCOUNT_LISTINGS: &[&str] = &[
    "followers",
    "following",
    "issue-fields",
    "issue-types",
    "issues",
    "members",
    "memberships",
    "orgs",
    "projectsV2",
    "public_members",
    "repos",
    "security-advisories",
    "starred",
];

impl Address {
    pub(super) fn parse(path_and_query: &str) -> Self {
        let (path, query) = path_and_query.split_once('?').unwrap_or((path_and_query, ""));
        let path = percent_decode_str(path).decode_utf8_lossy();
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let (repository, rest) = match &parts[..] {
            ["repos", owner, name, rest @ ..] => (Named::ByName(format!("{owner}/{name}")), rest),
            ["repositories", id, rest @ ..] => (Named::ById((*id).into()), rest),
            _ => return Self { repository: None, origin: outside_repositories(&parts) },
        };
        Self { repository: Some(repository), origin: in_repository(rest, query) }
    }
}

fn outside_repositories(parts: &[&str]) -> Origin {
    match parts {
        ["search", "commits" | "code"] => Origin::Revisions(Vec::new()),
        [] | ["search" | "advisories" | "licenses" | "gitignore", ..] | ["user" | "issues" | "meta" | "rate_limit"] => {
            Origin::Listing
        }
        ["users" | "orgs", _] | ["user", "teams"] => Origin::Listing,
        ["orgs", _, "teams"] | ["orgs", _, "teams", _] | ["orgs", _, "teams", _, "members" | "repos"] => {
            Origin::Listing
        }
        ["orgs", _, "code-scanning" | "dependabot" | "secret-scanning", "alerts"] => Origin::Listing,
        ["user", what, ..] | ["users" | "orgs", _, what, ..] if ACCOUNT_LISTINGS.contains(what) => Origin::Listing,
        ["notifications"] | ["notifications", "threads", _] | ["gists"] | ["gists", _] | ["users", _, "gists"] => {
            Origin::Feed
        }
        _ => Origin::Unknown("this part of GitHub"),
    }
}

fn in_repository(parts: &[&str], query: &str) -> Origin {
    // A parameter may be given twice, and GitHub need not take the one that we would. `;` once stood for `&`.
    let revisions = |key: &str| {
        let query = query.replace(';', "&");
        let given = url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name.contains(key));
        Origin::Revisions(given.map(|(_, value)| value.into_owned()).chain([String::new()]).collect())
    };
    let revision = |name: &[&str]| Origin::Revisions(vec![name.join("/")]);
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match parts {
        ["issues", "events", ..] => Origin::Unknown("the list of events"),
        ["issues", number, "timeline" | "events"] => Origin::Numbered("issues", (*number).into()),
        ["pulls", number] | ["pulls", number, "files" | "commits"] if is_number(number) => {
            Origin::Numbered("pulls", (*number).into())
        }
        ["pulls"] | ["pulls", "comments", ..] | ["issues", ..] => Origin::Listing,
        ["pulls", _, "reviews" | "comments" | "requested_reviewers" | "merge", ..] => Origin::Listing,
        ["commits"] => revisions("sha"),
        ["commits", _, "comments" | "pulls" | "branches-where-head"] => Origin::Listing,
        ["commits", name @ .., "status" | "statuses" | "check-runs" | "check-suites"] if !name.is_empty() => {
            revision(name)
        }
        ["commits" | "statuses" | "tarball" | "zipball", name @ ..] => revision(name),
        ["contents" | "readme" | "license", ..] => revisions("ref"),
        ["git", "commits" | "trees" | "blobs", name @ ..] => revision(name),
        ["compare", range @ ..] => Origin::Revisions(range.join("/").split("...").map(Into::into).collect()),
        [] | ["branches", ..] | ["git", "ref" | "refs" | "matching-refs" | "tags", ..] => Origin::Listing,
        ["actions", .., "logs"] => Origin::Unknown("a log"),
        ["actions", "artifacts", _, _] => Origin::Unknown("an artifact"),
        ["actions", "runs", run, .., "jobs" | "artifacts"] => Origin::Run((*run).into()),
        ["actions", "jobs", job] => Origin::Job((*job).into()),
        ["actions", "runs" | "workflows" | "cache", ..] => Origin::Listing,
        [what, ..] if LISTINGS.contains(what) => Origin::Listing,
        _ => Origin::Unknown("this part of the repository"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_every_revision_that_it_could_mean() {
        let origin = |rest: &str| Address::parse(&format!("/repos/octo/demo/{rest}")).origin;
        let revisions = |names: &[&str]| Origin::Revisions(names.iter().map(|&name| name.into()).collect());
        assert_eq!(
            origin("contents/a.md?ref=main&ref=refs%2Fpull%2F1%2Fhead"),
            revisions(&["main", "refs/pull/1/head", ""])
        );
        assert_eq!(origin("commits/feature/x/status"), revisions(&["feature/x"]));
        assert_eq!(origin("compare/main...fork:topic"), revisions(&["main", "fork:topic"]));
        assert_eq!(origin("%70ulls//7/files/"), Origin::Numbered("pulls", "7".into()));
        for unknown in ["pulls/7.diff", "actions/jobs/1/logs", "issues/events", "events", "something-new"] {
            assert!(matches!(origin(unknown), Origin::Unknown(_)), "{unknown}");
        }
    }
}
