//! The person's real repository: events made from its items, and worlds copied from it.

use awl_github::{Client, route};
use awl_policy::Repository;
use awl_syntax::expr::to_text;
use awl_syntax::{Config, Map};
use awl_twin::{Delivery, Event, World};
use serde_json::{Value as Json, json};

use crate::Error;

/// How many of an item's comments and changed files a copied world holds.
const MOST_COPIED: usize = 30;
const MOST_FILE_BYTES: usize = 64 << 10;

pub struct Live {
    pub github: Client,
    /// The token of `github`. No job gets it without `apply`.
    pub token: String,
    pub repository: Repository,
    /// Whether writes reach GitHub.
    pub apply: bool,
}

fn text(value: &Json) -> String {
    to_text(value).into_owned()
}

impl Live {
    async fn get(&self, path: &str) -> Result<Json, Error> {
        Ok(self.github.get(route!("/repos/{repo}/{path*}", self.repository, path)).json().await?)
    }

    async fn first_page(&self, path: &str, size: usize) -> Result<Vec<Json>, Error> {
        Ok(self
            .github
            .get(route!("/repos/{repo}/{path*}", self.repository, path))
            .query("per_page", size)
            .json()
            .await?)
    }

    async fn about(&self) -> Result<Json, Error> {
        Ok(self.github.get(route!("/repos/{repo}", self.repository)).json().await?)
    }

    pub(crate) async fn variables(&self) -> Result<Map<String>, Error> {
        let listed = self.github.get(route!("/repos/{repo}/actions/variables", self.repository)).under("variables");
        Ok(listed
            .all::<Json>()
            .await?
            .iter()
            .map(|variable| (text(&variable["name"]), text(&variable["value"])))
            .collect())
    }

    /// What Actions would be told if the person caused `event` now. `local` is the commit of their checkout.
    pub(crate) async fn deliver(&self, event: &Event, local: &str) -> Result<Delivery, Error> {
        let (repository, sender) =
            tokio::try_join!(self.about(), async { Ok(self.github.get(route!("/user")).json::<Json>().await?) })?;
        let branch = text(&repository["default_branch"]);
        // A pull request can only be opened on a commit that GitHub has.
        let sha = if self.apply {
            text(&self.get(&format!("git/ref/heads/{branch}")).await?["object"]["sha"])
        } else {
            local.to_owned()
        };
        let mut delivery = Delivery {
            name: event.name.clone(),
            actor: text(&sender["login"]),
            payload: json!({"action": event.action, "repository": repository, "sender": sender}),
            git_ref: format!("refs/heads/{branch}"),
            sha,
            head_ref: String::new(),
            base_ref: String::new(),
        };
        let payload = &mut delivery.payload;
        match event.pull_request.or(event.issue) {
            Some(number) if event.name.starts_with("pull_request") => {
                let pull = self.get(&format!("pulls/{number}")).await?;
                (delivery.head_ref, delivery.base_ref) = (text(&pull["head"]["ref"]), text(&pull["base"]["ref"]));
                if event.name != "pull_request_target" {
                    (delivery.git_ref, delivery.sha) = (format!("refs/pull/{number}/head"), text(&pull["head"]["sha"]));
                }
                (payload["number"], payload["pull_request"]) = (number.into(), pull);
            }
            Some(number) => payload["issue"] = self.get(&format!("issues/{number}")).await?,
            None => {}
        }
        if let Some(run) = event.run {
            payload["workflow_run"] = self.get(&format!("actions/runs/{run}")).await?;
        }
        if let Some(remark) = &event.comment {
            payload["comment"] =
                json!({"body": remark.body, "user": payload["sender"], "author_association": "COLLABORATOR"});
        }
        if let Some(label) = &event.label {
            payload["label"] = json!({"name": label});
        }
        Ok(delivery)
    }

    /// A world with the repository's labels, the actor's role, and the issues and pull requests of these numbers.
    pub async fn world(&self, actor: &str, numbers: impl IntoIterator<Item = u64>) -> Result<World, Error> {
        let (about, labels) = tokio::try_join!(self.about(), self.first_page("labels", 100))?;
        let mut world = json!({
            "repository": self.repository.to_string(),
            "visibility": if about["private"] == true { "private" } else { "public" },
            "default-branch": about["default_branch"],
            "labels": names(&labels.into()),
        });
        let (mut collaborators, mut issues, mut pulls) = (json!({}), Vec::new(), Vec::new());
        for number in numbers {
            let item = match self.get(&format!("issues/{number}")).await {
                Err(Error::GitHub(error)) if error.is_not_found() => continue,
                item => item?,
            };
            let comments = self.first_page(&format!("issues/{number}/comments"), MOST_COPIED).await?;
            for post in comments.iter().chain([&item]) {
                if matches!(post["author_association"].as_str(), Some("OWNER" | "MEMBER" | "COLLABORATOR")) {
                    collaborators[text(&post["user"]["login"])] = "write".into();
                }
            }
            let post = |post: &Json| json!({"author": post["user"]["login"], "body": text(&post["body"])});
            let mut copy = post(&item);
            for (key, value) in [
                ("number", &item["number"]),
                ("title", &item["title"]),
                ("state", &item["state"]),
                ("labels", &names(&item["labels"])),
            ] {
                copy[key] = value.clone();
            }
            copy["comments"] = comments.iter().map(post).collect();
            if item["pull_request"].is_object() {
                copy["files"] = self.changed_files(number).await?;
                pulls.push(copy);
            } else {
                issues.push(copy);
            }
        }
        // Only someone who can push may ask about roles. For anyone else, what the items say must do.
        if let Ok(role) = self.get(&format!("collaborators/{actor}/permission")).await
            && let Some(role @ ("admin" | "maintain" | "write" | "triage")) = role["role_name"].as_str()
        {
            collaborators[actor] = role.into();
        }
        (world["collaborators"], world["issues"], world["pull-requests"]) =
            (collaborators, issues.into(), pulls.into());
        World::from_json(&world)
            .map_err(|error| Error::Unusable(format!("GitHub's answers do not make a world: {error}")))
    }

    /// The text files of a pull request, as its head has them.
    async fn changed_files(&self, number: u64) -> Result<Json, Error> {
        let head = text(&self.get(&format!("pulls/{number}")).await?["head"]["sha"]);
        let mut files = json!({});
        for file in self.first_page(&format!("pulls/{number}/files"), MOST_COPIED).await? {
            let path = text(&file["filename"]);
            if file["status"] == "removed" {
                files[path] = Json::Null;
                continue;
            }
            let request =
                self.github.get(route!("/repos/{repo}/contents/{path*}", self.repository, path)).query("ref", &head);
            match request.raw().limit(MOST_FILE_BYTES).bytes().await {
                Ok(bytes) => std::str::from_utf8(&bytes).into_iter().for_each(|text| files[&path] = text.into()),
                Err(awl_github::Error::TooLarge { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(files)
    }
}

fn names(labels: &Json) -> Json {
    labels.as_array().into_iter().flatten().map(|label| label["name"].clone()).collect()
}
