//! GraphQL replies: judged object by object, by type.

mod query;

use std::collections::HashMap;
use std::sync::Mutex;

use awl_policy::BoxFuture;
use futures_util::future::join_all;
use serde_json::{Value, json};

use self::query::{OURS, Query, Sites, TYPE_AT};
use super::rank::{Item, label_names, login, reactions};
use super::rest::drop_refused;
use super::{Content, Filter, Filtered, ReadError, Repo, Verdict, Withheld, items, text};
use crate::lock;

/// For each query, the types seen so far, so that its further pages take one request each.
pub(super) type Learned = Mutex<HashMap<String, Sites>>;

const LEARNED_QUERIES: usize = 256;

enum Kind {
    /// A list or a wrapper, which is whatever holds it.
    Container,
    /// An account or a project, which belongs to no repository.
    Account,
    Repository,
    /// Part of a repository that takes write access to word.
    Setting,
    Authored,
    Commit,
    ProjectItem,
    /// Trusted only as part of something that has passed.
    Part,
}

fn kind(name: &str) -> Kind {
    match name {
        "Repository" => Kind::Repository,
        "Commit" => Kind::Commit,
        "ProjectV2Item" => Kind::ProjectItem,
        "CommitComment"
        | "Discussion"
        | "DiscussionComment"
        | "Issue"
        | "IssueComment"
        | "PullRequest"
        | "PullRequestReview"
        | "PullRequestReviewComment" => Kind::Authored,
        "App"
        | "Bot"
        | "IssueType"
        | "Language"
        | "License"
        | "Mannequin"
        | "Organization"
        | "ProjectV2"
        | "ProjectV2Field"
        | "ProjectV2IterationField"
        | "ProjectV2SingleSelectField"
        | "ProjectV2SingleSelectFieldOption"
        | "ProjectV2StatusUpdate"
        | "ProjectV2View"
        | "RateLimit"
        | "Team"
        | "Topic"
        | "User" => Kind::Account,
        "BranchProtectionRule"
        | "CodeOfConduct"
        | "DiscussionCategory"
        | "IssueTemplate"
        | "Label"
        | "Milestone"
        | "PullRequestTemplate"
        | "Ref"
        | "Release"
        | "ReleaseAsset"
        | "RepositoryTopic"
        | "Tag" => Kind::Setting,
        "PageInfo" | "Query" => Kind::Container,
        _ if name.starts_with("__") || name.ends_with("Connection") || name.ends_with("Edge") => Kind::Container,
        _ => Kind::Part,
    }
}

/// Where an object lies.
#[derive(Clone, Default)]
struct Place {
    repo: Option<Repo>,
    /// It is part of an item that has passed.
    is_vouched: bool,
    /// A commit here is an ancestor of one that has passed, or is in a pull request that has.
    holds_history: bool,
}

impl Filter {
    /// Runs a caller's `query`, `variables` and `operationName` for `tool`.
    pub(crate) async fn graphql(
        &self,
        tool: &str,
        request: &Value,
        previews: Option<&str>,
    ) -> Result<Filtered, ReadError> {
        let query = Query::parse(text(&request["query"]))?;
        let plain = query.text();
        if !self.limits_authors() && !self.limits_repositories() {
            return self.ask(request, previews, plain).await;
        }
        let mut sites = lock(&self.queries).get(&plain).cloned().unwrap_or_default();
        let mut filtered = self.ask(request, previews, query.extended(&sites, |kind| self.evidence(kind))).await?;
        if let Content::Json(reply) = &filtered.content
            && self.learn(&reply["data"], &mut sites)
        {
            filtered = self.ask(request, previews, query.extended(&sites, |kind| self.evidence(kind))).await?;
            let mut learned = lock(&self.queries);
            if learned.len() < LEARNED_QUERIES {
                learned.insert(plain, sites);
            }
        }
        let withheld = Mutex::default();
        if let Content::Json(reply) = &mut filtered.content
            && let Some(data) = reply.get_mut("data")
        {
            self.sift_fields(data, &Place::default(), &withheld).await?;
        }
        filtered.withheld = std::mem::take(&mut lock(&withheld));
        self.record(tool, &filtered.withheld);
        Ok(filtered)
    }

    async fn ask(&self, request: &Value, previews: Option<&str>, query: String) -> Result<Filtered, ReadError> {
        let mut body = json!({ "query": query });
        for key in ["variables", "operationName"].into_iter().filter(|key| !request[key].is_null()) {
            body[key] = request[key].clone();
        }
        let request = self.github.graphql().body(&body).idempotent();
        let request = previews.into_iter().fold(request, |request, names| request.header("graphql-features", names));
        let mut response = request.send_unchecked().await?;
        let reply = serde_json::from_slice(&std::mem::take(&mut response.body));
        let reply = reply.map_err(|error| ReadError::Invalid(format!("GitHub's reply is not JSON: {error}")))?;
        Ok(Filtered { response, content: Content::Json(reply), withheld: Vec::new() })
    }

    /// The fields that tell how far an object of this type is trusted.
    fn evidence(&self, name: &str) -> Option<String> {
        const REPOSITORY: &str = "awl_repository: repository { nameWithOwner }";
        const NUMBERED: &str = "awl_number: number awl_labels: labels(first: 100) { nodes { name } }";
        let own = match (kind(name), name) {
            (Kind::Repository, _) => return Some("awl_name: nameWithOwner".into()),
            (Kind::Commit, _) => {
                return Some(format!("awl_id: oid awl_signer: author {{ user {{ login }} }} {REPOSITORY}"));
            }
            (Kind::ProjectItem, _) => {
                let (issue, pull) = (self.evidence("Issue")?, self.evidence("PullRequest")?);
                return Some(format!(
                    "awl_content: content {{ __typename ... on Issue {{ {issue} }} ... on PullRequest {{ {pull} }} }}"
                ));
            }
            (_, "Issue" | "Discussion") => format!("{REPOSITORY} {NUMBERED}"),
            (_, "PullRequest") => format!("{REPOSITORY} {NUMBERED} awl_merged: merged awl_forked: isCrossRepository"),
            (_, "PullRequestReviewComment") => format!("{REPOSITORY} awl_pull: pullRequest {{ number }}"),
            (_, "DiscussionComment") => format!("awl_discussion: discussion {{ {REPOSITORY} }}"),
            (Kind::Authored, _) => REPOSITORY.into(),
            _ => return None,
        };
        let reactions = match self.rules.reactions {
            true => "awl_reactions: reactions(first: 100) { totalCount nodes { content user { login } } }",
            false => "",
        };
        Some(format!("awl_author: author {{ __typename login }} awl_association: authorAssociation {own} {reactions}"))
    }

    /// Adds the types in a reply that need evidence, and says whether any is new.
    fn learn(&self, value: &Value, sites: &mut Sites) -> bool {
        let mut is_new = false;
        for item in items(value) {
            is_new |= self.learn(item, sites);
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            is_new |= match key.strip_prefix(TYPE_AT).and_then(|number| number.parse().ok()) {
                Some(site) => {
                    let kind = kind(text(field));
                    matches!(kind, Kind::Repository | Kind::Commit | Kind::ProjectItem | Kind::Authored)
                        && sites.insert((site, text(field).into()))
                }
                None => self.learn(field, sites),
            };
        }
        is_new
    }

    fn sift_value<'a>(
        &'a self,
        value: &'a mut Value,
        place: &'a Place,
        withheld: &'a Mutex<Vec<Withheld>>,
    ) -> BoxFuture<'a, Verdict> {
        Box::pin(async move {
            if let Value::Array(list) = value {
                let verdicts = join_all(list.iter_mut().map(|item| self.sift_value(item, place, withheld))).await;
                drop_refused(list, verdicts, withheld);
                return Ok(());
            }
            let Some(fields) = value.as_object() else { return Ok(()) };
            let name = fields.iter().find(|(key, _)| key.starts_with(TYPE_AT)).map_or("", |(_, name)| text(name));
            let inside = self.enter(name, value, place).await?;
            self.sift_fields(value, &inside, withheld).await
        })
    }

    async fn sift_fields(&self, object: &mut Value, place: &Place, withheld: &Mutex<Vec<Withheld>>) -> Verdict {
        let Some(fields) = object.as_object_mut() else { return Ok(()) };
        let is_edge = fields.iter().any(|(key, name)| key.starts_with(TYPE_AT) && text(name).ends_with("Edge"));
        fields.retain(|key, _| !key.starts_with(OURS));
        for field in fields.values_mut().filter(|field| field.is_object() || field.is_array()) {
            match self.sift_value(field, place, withheld).await {
                Ok(()) => {}
                Err(refused) if is_edge => return Err(refused),
                Err(refused) => {
                    *field = Value::Null;
                    lock(withheld).push(refused);
                }
            }
        }
        Ok(())
    }

    /// Judges an object, and gives the place of what it holds.
    async fn enter(&self, name: &str, object: &Value, place: &Place) -> Result<Place, Withheld> {
        let within = |repo: Repo, is_vouched| Place { repo: Some(repo), is_vouched, holds_history: false };
        Ok(match kind(name) {
            Kind::Container => place.clone(),
            Kind::Account => Place::default(),
            Kind::Repository => within(self.admit_named(&object["awl_name"]).await?, false),
            Kind::Setting if place.repo.is_none() && self.limits_repositories() => {
                return Err(Withheld::new(format!("a {name}"), "its repository cannot be established"));
            }
            Kind::Setting => Place { repo: place.repo.clone(), ..Place::default() },
            Kind::Authored => within(self.judge_object(name, object).await?, true),
            Kind::ProjectItem => match text(&object["awl_content"]["__typename"]) {
                "DraftIssue" => within(self.home.clone(), true),
                content => within(self.judge_object(content, &object["awl_content"]).await?, true),
            },
            Kind::Commit => {
                let repo = self.admit_named(&object["awl_repository"]["nameWithOwner"]).await?;
                let (id, author) = (text(&object["awl_id"]), login(&object["awl_signer"]["user"]));
                self.check_not_blocked(&format!("commit {id} of {}", repo.name), author.as_deref())?;
                if !place.holds_history {
                    self.judge_revision(id, &repo).await?;
                }
                Place { holds_history: true, ..within(repo, true) }
            }
            Kind::Part => {
                if !place.is_vouched {
                    self.judge_unknown(&format!("a {name}"), place.repo.as_ref())?;
                }
                let is_blame = matches!(name, "Blame" | "BlameRange") && place.holds_history;
                Place { holds_history: is_blame || (place.is_vouched && name == "PullRequestCommit"), ..place.clone() }
            }
        })
    }

    async fn admit_named(&self, name: &Value) -> Result<Repo, Withheld> {
        let name = name.as_str().ok_or_else(|| Withheld::new("an item", "its repository cannot be established"))?;
        self.admit(name).await
    }

    async fn judge_object(&self, name: &str, object: &Value) -> Result<Repo, Withheld> {
        let holder = object.get("awl_discussion").unwrap_or(object);
        let repo = self.admit_named(&holder["awl_repository"]["nameWithOwner"]).await?;
        let given = items(&object["awl_reactions"]["nodes"]);
        let item = Item {
            name: match object["awl_number"].as_u64() {
                Some(number) => format!("{}#{number}", repo.name),
                None => format!("a comment in {}", repo.name),
            },
            author: login(&object["awl_author"]),
            association: text(&object["awl_association"]).into(),
            labels: label_names(&object["awl_labels"]["nodes"]),
            is_merged: object["awl_merged"] == true,
            is_from_own_branch: object["awl_forked"] == false,
            reactions: (object["awl_reactions"]["totalCount"] == given.len()).then(|| reactions(given)),
        };
        self.judge(&item, &repo).await?;
        // A remark on a line can quote that line, whoever wrote it.
        if name == "PullRequestReviewComment" {
            self.judge_numbered("pulls", &object["awl_pull"]["number"].to_string(), &repo).await?;
        }
        Ok(repo)
    }
}
