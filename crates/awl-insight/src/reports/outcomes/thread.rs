//! An item as it now stands on GitHub, with what has been said on it.

use awl_github::{Client, Error, route};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rules::Rule;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Account {
    pub(super) login: String,
}

/// An issue, a pull request, a comment or a review, as far as it matters here.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Item {
    pub(super) user: Option<Account>,
    pub(super) author: Option<Account>,
    pub(super) html_url: String,
    #[serde(alias = "submitted_at")]
    pub(super) created_at: Option<Timestamp>,
    pub(super) title: Option<String>,
    pub(super) body: Option<String>,
    pub(super) state: String,
    pub(super) state_reason: Option<String>,
    pub(super) closed_at: Option<Timestamp>,
    pub(super) closed_by: Option<Account>,
    pub(super) merged_at: Option<Timestamp>,
    pub(super) pull_request: Option<Box<Item>>,
    pub(super) labels: Vec<Named>,
    pub(super) assignees: Option<Vec<Account>>,
    pub(super) milestone: Option<serde::de::IgnoredAny>,
    pub(super) reactions: Reactions,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub(super) name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reactions {
    pub(super) total_count: u64,
    #[serde(rename = "-1")]
    pub(super) down: u64,
    pub(super) confused: u64,
}

/// An issue, a pull request or a discussion, and what has been said on it.
pub(super) struct Thread {
    pub(super) item: Item,
    pub(super) comments: Vec<Item>,
    pub(super) reviews: Vec<Item>,
    pub(super) commits: Vec<Item>,
}

pub(super) fn is_person(account: Option<&Account>) -> bool {
    account.is_some_and(|account| !account.login.is_empty() && !account.login.ends_with("[bot]"))
}

impl Thread {
    /// Reads only what the rule needs.
    pub(super) async fn read(github: &Client, repo: &str, number: u64, rule: Rule) -> Result<Self, Error> {
        let item: Item = github.get(route!("/repos/{repo}/issues/{number}", repo, number)).json().await?;
        let is_discussed = matches!(rule, Rule::Opened | Rule::Pushed | Rule::Commented | Rule::AskedForReview);
        let is_reviewed = is_discussed && rule != Rule::Commented && item.pull_request.is_some();
        let is_merged = item.pull_request.as_ref().is_some_and(|pull| pull.merged_at.is_some());
        let list =
            |wanted: bool, route| async move { if wanted { github.get(route).all().await } else { Ok(Vec::new()) } };
        Ok(Self {
            comments: list(is_discussed, route!("/repos/{repo}/issues/{number}/comments", repo, number)).await?,
            reviews: list(is_reviewed, route!("/repos/{repo}/pulls/{number}/reviews", repo, number)).await?,
            commits: list(
                rule == Rule::Opened && is_merged,
                route!("/repos/{repo}/pulls/{number}/commits", repo, number),
            )
            .await?,
            item,
        })
    }

    /// `None` if it has been deleted.
    pub(super) async fn read_discussion(github: &Client, repo: &str, number: u64) -> Result<Option<Self>, Error> {
        let (owner, name) = repo.split_once('/').unwrap_or_default();
        let (mut after, mut comments) = (Value::Null, Vec::new());
        let item = |post: &Value| Item::deserialize(as_rest(post)).unwrap_or_default();
        loop {
            let variables = json!({"owner": owner, "name": name, "number": number, "after": after});
            let reply: Value = match github.query(include_str!("discussion.graphql"), variables).await {
                Err(Error::Graphql(errors)) if errors.iter().any(|error| error.message.contains("to a Discussion")) => {
                    return Ok(None);
                }
                reply => reply?,
            };
            let (discussion, nodes) =
                (&reply["repository"]["discussion"], |list: &Value| list["nodes"].as_array().cloned());
            for comment in nodes(&discussion["comments"]).unwrap_or_default() {
                comments
                    .extend([item(&comment)].into_iter().chain(nodes(&comment["replies"]).iter().flatten().map(item)));
            }
            let page = &discussion["comments"]["pageInfo"];
            if page["hasNextPage"] != true || page["endCursor"] == after {
                return Ok(Some(Self { item: item(discussion), comments, reviews: Vec::new(), commits: Vec::new() }));
            }
            after = page["endCursor"].clone();
        }
    }
}

/// A discussion or a comment on one, under the names that the REST API gives an issue's fields.
fn as_rest(post: &Value) -> Value {
    let groups = || post["reactionGroups"].as_array().into_iter().flatten();
    let count = |group: &Value| group["reactors"]["totalCount"].as_u64().unwrap_or_default();
    let of_kind = |content: &str| groups().filter(|group| group["content"] == content).map(count).sum::<u64>();
    let suffix = if post["author"]["__typename"] == "Bot" { "[bot]" } else { "" };
    json!({
        "user": {"login": post["author"]["login"].as_str().map(|login| format!("{login}{suffix}")).unwrap_or_default()},
        "html_url": post["url"],
        "created_at": post["createdAt"],
        "title": post["title"],
        "body": post["body"],
        "state": if post["closed"] == true { "closed" } else { "open" },
        "labels": post["labels"]["nodes"].as_array().cloned().unwrap_or_default(),
        "reactions": {"total_count": groups().map(count).sum::<u64>(), "-1": of_kind("THUMBS_DOWN"), "confused": of_kind("CONFUSED")},
    })
}
