//! REST replies: judged by their address first, and then item by item, by shape.

use std::sync::Mutex;

use awl_github::{Response, Route, route};
use awl_policy::BoxFuture;
use awl_policy::tools::Trust;
use futures_util::future::join_all;
use serde_json::Value;

use super::origin::{Address, Named, Origin};
use super::rank::login;
use super::{Filter, ReadError, Repo, Verdict, Withheld, items, text};
use crate::lock;

/// Parts of an item that describe it and are not items themselves.
const DETAILS: &[&str] = &["base", "head", "labels", "owner", "reactions", "repository", "user"];

/// Events whose runs take their title from something that needs write access.
const WRITERS_EVENTS: &[&str] =
    &["create", "dynamic", "merge_group", "pull_request", "push", "release", "schedule", "workflow_dispatch"];

pub(crate) struct Filtered {
    /// GitHub's status and headers, with no body.
    pub(crate) response: Response,
    pub(crate) content: Content,
    pub(crate) withheld: Vec<Withheld>,
}

pub(crate) enum Content {
    Json(Value),
    Bytes(bytes::Bytes),
}

/// Where a value lies.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub(super) repo: Option<Repo>,
    /// Commits and files here belong to something that has passed.
    pub(super) is_vouched: bool,
}

impl Filter {
    /// GETs `address` for `tool`. An error status from GitHub is a reply like any other.
    pub(crate) async fn get(&self, tool: &str, address: &str, accept: Option<&str>) -> Result<Filtered, ReadError> {
        let result = self.fetch(address, accept).await;
        match &result {
            Ok(filtered) => self.record(tool, &filtered.withheld),
            Err(ReadError::Withheld(withheld)) => self.record(tool, [withheld]),
            Err(_) => {}
        }
        result
    }

    async fn fetch(&self, address: &str, accept: Option<&str>) -> Result<Filtered, ReadError> {
        let Address { repository, origin } = Address::parse(address);
        let repo = match repository {
            None => None,
            Some(Named::ByName(name)) => Some(self.admit(&name).await?),
            Some(Named::ById(id)) => {
                let facts = self.fact(route!("/repositories/{id}", id)).await.unwrap_or_default();
                Some(self.admit(text(&facts["full_name"])).await?)
            }
        };
        let is_vouched = self.judge_origin(&origin, repo.as_ref()).await?;
        let request = self.github.get(Route::encoded(address));
        let mut response =
            if let Some(accept) = accept { request.accept(accept) } else { request }.send_unchecked().await?;
        let body = std::mem::take(&mut response.body);
        // A file's own bytes may be JSON of any shape.
        let is_file = matches!(origin, Origin::Revisions(_))
            && ["/contents/", "/readme", "/git/blobs/"].iter().any(|part| address.contains(part))
            && accept.is_some_and(|accept| accept.contains("raw"))
            && repo.is_some();
        let withheld = Mutex::default();
        let content = match serde_json::from_slice::<Value>(&body) {
            Ok(mut value) if !is_file => {
                if response.status.is_success() {
                    self.sift(&mut value, &Place { repo, is_vouched }, &withheld).await?;
                }
                remove_credentials(&mut value);
                Content::Json(value)
            }
            _ if origin == Origin::Listing && response.status.is_success() && !body.is_empty() => {
                let is_asset = address.contains("/releases/assets/") && repo.is_some();
                if !is_asset {
                    self.judge_unknown("a reply that is not JSON", repo.as_ref())?;
                }
                Content::Bytes(body)
            }
            _ => Content::Bytes(body),
        };
        Ok(Filtered { response, content, withheld: std::mem::take(&mut lock(&withheld)) })
    }

    /// Whether the origin vouches for the commits and files in the reply.
    async fn judge_origin(&self, origin: &Origin, repo: Option<&Repo>) -> Result<bool, Withheld> {
        match (origin, repo) {
            (Origin::Unknown(what), _) => self.judge_unknown(what, repo)?,
            (Origin::Feed, _) if self.minimum > Trust::None => self.judge_unknown("this list", None)?,
            (Origin::Numbered(kind, number), Some(repo)) => self.judge_numbered(kind, number, repo).await?,
            (Origin::Revisions(names), Some(repo)) => {
                for name in names {
                    self.judge_revision(name, repo).await?;
                }
            }
            (Origin::Run(run), Some(repo)) => self.judge_run(run, repo).await?,
            (Origin::Job(job), Some(repo)) if repo.floor() < self.minimum => {
                let job = self.fact(route!("/repos/{repo}/actions/jobs/{job}", repo.name, job)).await;
                self.judge_run(&job.unwrap_or_default()["run_id"].to_string(), repo).await?;
            }
            _ => {}
        }
        Ok(matches!(origin, Origin::Numbered(..) | Origin::Revisions(_)))
    }

    async fn judge_run(&self, run: &str, repo: &Repo) -> Verdict {
        if repo.floor() >= self.minimum {
            return Ok(());
        }
        match self.fact(route!("/repos/{repo}/actions/runs/{run}", repo.name, run)).await {
            Some(run) if !is_from_fork(&run, repo) => Ok(()),
            Some(run) => self.judge_revision(text(&run["head_sha"]), repo).await,
            None => self.judge_unknown("a workflow run", Some(repo)),
        }
    }

    /// Takes out of `value` what may not pass, and adds it to `withheld`. An `Err` is about `value` as a whole.
    pub(super) fn sift<'a>(
        &'a self,
        value: &'a mut Value,
        place: &'a Place,
        withheld: &'a Mutex<Vec<Withheld>>,
    ) -> BoxFuture<'a, Verdict> {
        Box::pin(async move {
            match value {
                Value::Array(list) => {
                    let verdicts = join_all(list.iter_mut().map(|item| self.sift(item, place, withheld))).await;
                    drop_refused(list, verdicts, withheld);
                    Ok(())
                }
                Value::Object(_) => self.sift_object(value, place, withheld).await,
                _ => Ok(()),
            }
        })
    }

    async fn sift_object(&self, value: &mut Value, place: &Place, withheld: &Mutex<Vec<Withheld>>) -> Verdict {
        if value["full_name"].is_string() && value["private"].is_boolean() {
            return self.admit_listed(value).await;
        }
        let mut place = place.clone();
        if let Some(name) = repository_of(value)
            && place.repo.as_ref().is_none_or(|repo| !repo.name.eq_ignore_ascii_case(name))
        {
            let repo = self.admit(name).await?;
            place = Place {
                is_vouched: place.is_vouched && place.repo.is_none() && !repo.is_fork_of_home,
                repo: Some(repo),
            };
        }
        let has = |key: &str| value.get(key).is_some();
        let is_commit = value["commit"]["message"].is_string() || (has("message") && (has("sha") || has("tree_id")));
        let is_authored = has("author_association") || (has("user") && has("body"));
        match &place.repo {
            _ if value["public"] == false && has("git_pull_url") && !self.home.is_private => {
                return Err(Withheld::new("a secret gist", "a run in a public repository reads nothing private"));
            }
            _ if value["state"] == "triage" && has("ghsa_id") => {
                self.judge_unknown("a reported vulnerability", place.repo.as_ref())?;
            }
            Some(repo) if is_commit => return self.judge_commit(value, repo, place.is_vouched).await,
            Some(repo) if is_authored => self.judge_authored(value, repo).await?,
            Some(repo) if has("head_sha") && has("run_number") => {
                self.blank_run(value, repo, withheld);
                return Ok(());
            }
            Some(repo) if has("run_id") && repo.floor() < self.minimum => blank(value, &["workflow_name"]),
            Some(repo) if has("path") && has("sha") && !place.is_vouched => {
                self.judge_unknown("a file", Some(repo))?;
            }
            Some(_) if has("path") && has("sha") => self.vouch_for(&value["sha"]),
            // A project's draft issue belongs to no repository, and takes access to the project to write.
            None if is_commit || has("author_association") => self.judge_unknown("an item", None)?,
            _ => {}
        }
        let is_project_item = value.get("content_type").is_some();
        for (key, field) in value.as_object_mut().into_iter().flatten() {
            if (field.is_object() || field.is_array())
                && !DETAILS.contains(&key.as_str())
                && let Err(refused) = self.sift(field, &place, withheld).await
            {
                // A project item's fields repeat the title of its content.
                if is_project_item {
                    return Err(refused);
                }
                *field = Value::Null;
                lock(withheld).push(refused);
            }
        }
        Ok(())
    }

    /// Like `admit`, for a repository that shows its own visibility.
    async fn admit_listed(&self, repository: &Value) -> Verdict {
        let (name, is_private) = (text(&repository["full_name"]), repository["private"] != false);
        if (self.home.is_private || !is_private) && self.rules.allows_repository(name, is_private, &self.home.name) {
            return Ok(());
        }
        self.admit(name).await.map(drop)
    }

    async fn judge_commit(&self, commit: &Value, repo: &Repo, is_vouched: bool) -> Verdict {
        let id = commit.get("sha").unwrap_or(&commit["id"]);
        self.check_not_blocked(&format!("commit {} of {}", text(id), repo.name), login(&commit["author"]).as_deref())?;
        match id.as_str() {
            _ if is_vouched => {}
            Some(id) => self.judge_revision(id, repo).await?,
            None => self.judge_unknown("a commit", Some(repo))?,
        }
        self.vouch_for(id);
        Ok(())
    }

    async fn judge_authored(&self, item: &mut Value, repo: &Repo) -> Verdict {
        self.judge_rest_item(item, repo).await?;
        self.vouch_for(&item["head"]["sha"]);
        // A maintainer's remark on a line quotes that line, whoever wrote it.
        if item.get("diff_hunk").is_some() {
            let number = text(&item["pull_request_url"]).rsplit('/').next().unwrap_or_default().to_owned();
            if self.judge_numbered("pulls", &number, repo).await.is_err() {
                blank(item, &["diff_hunk", "path"]);
            }
        }
        Ok(())
    }

    /// A run is titled after the issue, pull request or commit that started it.
    fn blank_run(&self, run: &mut Value, repo: &Repo, withheld: &Mutex<Vec<Withheld>>) {
        let name = format!("the title of run {} in {}", run["id"], repo.name);
        let is_from_fork = is_from_fork(run, repo);
        let verdict = self.check_not_blocked(&name, login(&run["actor"]).as_deref()).and_then(|()| {
            let is_by_writer = !is_from_fork && WRITERS_EVENTS.contains(&text(&run["event"]));
            if is_by_writer { Ok(()) } else { self.judge_unknown(&name, Some(repo)) }
        });
        let Err(refused) = verdict else { return };
        if is_from_fork {
            blank(run, &["head_branch", "head_commit", "head_repository", "name", "path", "referenced_workflows"]);
        } else if run["name"] == run["display_title"] {
            blank(run, &["name"]);
        }
        blank(run, &["display_title"]);
        lock(withheld).push(refused);
    }
}

pub(super) fn drop_refused(list: &mut Vec<Value>, verdicts: Vec<Verdict>, withheld: &Mutex<Vec<Withheld>>) {
    let mut passed = verdicts.iter().map(Result::is_ok);
    list.retain(|_| passed.next() == Some(true));
    lock(withheld).extend(verdicts.into_iter().filter_map(Result::err));
}

fn repository_of(value: &Value) -> Option<&str> {
    let by_address = || Some(value["repository_url"].as_str()?.split_once("/repos/")?.1);
    value["repository"]["full_name"].as_str().or_else(by_address)
}

fn is_from_fork(run: &Value, repo: &Repo) -> bool {
    repo.is_fork_of_home || !text(&run["head_repository"]["full_name"]).eq_ignore_ascii_case(&repo.name)
}

fn blank(value: &mut Value, keys: &[&str]) {
    for key in keys {
        value.get_mut(key).map(Value::take);
    }
}

/// Some replies carry a key to a private repository, or the very secret that an alert is about.
pub(super) fn remove_credentials(value: &mut Value) {
    if items(value).is_empty() && !value.is_object() {
        return;
    }
    blank(value, &["temp_clone_token", "secret"]);
    if text(&value["download_url"]).contains("token=") {
        blank(value, &["download_url"]);
    }
    match value {
        Value::Array(list) => list.iter_mut().for_each(remove_credentials),
        Value::Object(fields) => fields.values_mut().for_each(remove_credentials),
        _ => {}
    }
}
