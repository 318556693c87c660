//! Finding and opening the account's own pull requests.

use std::future::ready;

use awl_github::route;
use awl_policy::Repository;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{Writer, send};
use crate::failure::Failure;
use crate::live::Issue;

impl Writer<'_> {
    /// This account's pull requests among those that `list` gives, as far as they were changed after `since`.
    async fn own_pulls(&self, list: awl_github::Request, since: Timestamp) -> Result<Vec<Issue>, Failure> {
        let login = self.account.login().await?;
        let listed = list.items::<Issue>().try_take_while(|pull| ready(Ok(pull.updated_at >= since)));
        let own = listed.try_filter(|pull| ready(pull.user.as_ref().is_some_and(|user| user.login == login)));
        Ok(own.map_ok(Issue::into_pull).try_collect().await?)
    }

    /// The pull requests that this account may have made in this run. The list of issues has them too, but not for a
    /// token that may read only pull requests.
    pub(crate) async fn recent_pulls(&self, repo: &Repository) -> Result<Vec<Issue>, Failure> {
        let list = self.pulls(repo, "all").query("sort", "updated").query("direction", "desc");
        self.own_pulls(list, self.session.since().await).await
    }

    /// This account's open pull requests, newest first.
    pub(crate) async fn open_pulls(&self, repo: &Repository) -> Result<Vec<Issue>, Failure> {
        self.own_pulls(self.pulls(repo, "open"), Timestamp::MIN).await
    }

    fn pulls(&self, repo: &Repository, state: &str) -> awl_github::Request {
        self.github().get(route!("/repos/{repo}/pulls", repo)).query("state", state)
    }

    /// The open pull request from a branch, written `owner:name`.
    pub(crate) async fn pull_from(&self, repo: &Repository, head: &str) -> Result<Option<Issue>, Failure> {
        let found: Vec<Issue> = self.pulls(repo, "open").query("head", head).json().await?;
        Ok(found.into_iter().next().map(Issue::into_pull))
    }

    /// Opens a pull request whose body carries this write's key. Some plans have no drafts in private repositories.
    pub(crate) async fn open_pull(&self, repo: &Repository, pull: &Json) -> Result<Issue, Failure> {
        let list = || async {
            Ok(self.pull_from(repo, pull["head"].as_str().unwrap_or_default()).await?.into_iter().collect())
        };
        let post = |pull: &Json| send::<Issue>(self.github().post(route!("/repos/{repo}/pulls", repo)).body(pull));
        let opened = match self.create_new(&self.key, list, || post(pull)).await {
            Err(failure) if failure.to_string().contains("Draft pull requests are not supported") => {
                let mut plain = pull.clone();
                plain["draft"] = json!(false);
                self.note("the repository has no draft pull requests, so it is not one");
                self.create_new(&self.key, list, || post(&plain)).await
            }
            opened => opened,
        }?;
        self.made(opened.number, &opened.html_url);
        Ok(opened.into_pull())
    }
}
