//! What all the writes of one job share: tokens, and what is known of earlier attempts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use awl_github::{App, Client, route};
use awl_policy::{Permissions, Repository, Scope, Stage};
use awl_record::Recorder;
use awl_syntax::config::Json;
use awl_syntax::{Credential, Word};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::OnceCell;

use super::markers::WriteKey;
use crate::Run;
use crate::failure::{Failure, refuse};
use crate::live::{graphql, pick};
use awl_policy::GitHubApp;

/// Allows for the runner's clock being ahead of GitHub's.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(30);
/// GitHub lets a run be re-run for 30 days.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(36 * 24);

pub struct Session<'a> {
    pub(crate) run: &'a Run,
    pub(crate) recorder: &'a Recorder,
    /// Where files that outlive the job go.
    pub(crate) record: &'a Path,
    /// How long to wait before looking for a write whose answer was lost.
    pub settle: Duration,
    /// In warn mode, what to say at the top of each text.
    pub(crate) caution: Option<String>,
    /// With the job's own token.
    pub(super) job: Arc<Account>,
    started: Timestamp,
    since: OnceCell<Timestamp>,
    may_have_written: OnceCell<bool>,
    written: Mutex<BTreeSet<WriteKey>>,
    accounts: tokio::sync::Mutex<BTreeMap<String, Arc<Account>>>,
}

/// Who a write is made as.
pub(crate) struct Account {
    pub(crate) github: Client,
    login: OnceCell<String>,
    /// The token was made for this job, and ends with it.
    minted: bool,
}

impl Account {
    fn new(github: Client) -> Arc<Self> {
        Arc::new(Self { github, login: OnceCell::new(), minted: false })
    }

    /// Its name as the REST API spells it, such as `github-actions[bot]`.
    pub(crate) async fn login(&self) -> Result<&str, Failure> {
        let ask = || async {
            pick(self.github.query(graphql!("viewer"), serde_json::json!({})).await?, "/viewer/login", false)
        };
        Ok(self.login.get_or_try_init(ask).await?)
    }
}

impl<'a> Session<'a> {
    /// `github` has the job's own token.
    pub fn new(run: &'a Run, github: Client, recorder: &'a Recorder, record: &'a Path) -> Self {
        let (since, may_have_written, written, accounts) = Default::default();
        let (job, started, settle) = (Account::new(github), Timestamp::now(), Duration::from_secs(2));
        Self { run, recorder, record, settle, caution: None, job, started, since, may_have_written, written, accounts }
    }

    pub(crate) fn is_rerun(&self) -> bool {
        self.run.context.attempt > 1
    }

    /// The keys of this run's writes, as far as they have been seen.
    pub(super) fn written(&self) -> MutexGuard<'_, BTreeSet<WriteKey>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A time before any write of this run, which bounds the lists that are searched for one.
    pub(crate) async fn since(&self) -> Timestamp {
        let first_attempt = || async {
            let context = &self.run.context;
            let request =
                self.job.github.get(route!("/repos/{repo}/actions/runs/{id}", context.repository, context.run_id));
            let created = request.json::<Json>().await.ok().and_then(|run| run["created_at"].as_str()?.parse().ok());
            created.unwrap_or(self.started - LONGEST_RUN)
        };
        let start = if self.is_rerun() { *self.since.get_or_init(first_attempt).await } else { self.started };
        Timestamp::from_second((start - CLOCK_SLACK).as_second()).unwrap_or(start)
    }

    /// Whether any earlier attempt got a verdict that let it write. If that cannot be found out, one may have.
    pub(crate) async fn may_have_written(&self) -> bool {
        let look = || async {
            let (repo, id) = (&self.run.context.repository, self.run.context.run_id);
            for attempt in 1..self.run.context.attempt {
                let route = route!("/repos/{repo}/actions/runs/{id}/attempts/{attempt}/jobs", repo, id, attempt);
                let Ok(jobs) = self.job.github.get(route).under("jobs").all::<Json>().await else { return true };
                let is_detection =
                    |job: &&Json| job["name"].as_str().is_some_and(|name| name.ends_with(Stage::Detection.job()));
                if jobs.is_empty() || jobs.iter().filter(is_detection).any(|job| job["conclusion"] == "success") {
                    return true;
                }
            }
            false
        };
        *self.may_have_written.get_or_init(look).await
    }

    /// The account for a write: the output's own App or token, else the section's, else the job's token.
    pub(crate) async fn account(
        &self,
        own: Option<(&Credential, Option<&GitHubApp>)>,
        repo: &Repository,
        needs: &Permissions,
    ) -> Result<Arc<Account>, Failure> {
        let settings = &self.run.outputs.settings;
        for (token, app) in [own, Some((&settings.github_token, settings.github_app.as_ref()))].into_iter().flatten() {
            if let Some(app) = app
                && let Some(account) = self.install(app, repo, needs).await?
            {
                return Ok(account);
            }
            if let Some(token) = token.expose() {
                return Ok(self.account_of(token).await);
            }
        }
        Ok(Arc::clone(&self.job))
    }

    pub(crate) async fn account_of(&self, token: &str) -> Arc<Account> {
        let mut accounts = self.accounts.lock().await;
        Arc::clone(accounts.entry(token.to_owned()).or_insert_with(|| Account::new(self.job.github.with_token(token))))
    }

    /// A token of the App's, with only the permissions and the repository that the write needs.
    pub(crate) async fn install(
        &self,
        app: &GitHubApp,
        repo: &Repository,
        needs: &Permissions,
    ) -> Result<Option<Arc<Account>>, Failure> {
        let (Some(id), Some(key)) = (app.client_id.expose(), app.private_key.expose()) else {
            if app.ignore_if_missing {
                return Ok(None);
            }
            refuse!(
                "the `client-id` or `private-key` of `github-app` is empty; check that its secret or variable is set"
            );
        };
        let owner = app.owner.as_ref().unwrap_or(&repo.owner);
        let repositories = match &app.repositories[..] {
            [] => vec![repo.name.clone()],
            [all] if all == "*" => Vec::new(),
            names => names.to_vec(),
        };
        let needed = needs.iter().filter(|(scope, _)| *scope != Scope::IdToken);
        let mut permissions: BTreeMap<String, String> =
            needed.map(|(scope, grant)| (scope.to_string(), grant.level.word().to_owned())).collect();
        permissions.extend(app.permissions.clone());
        // A request that names no permission is given all of the App's.
        permissions.insert(Scope::Metadata.to_string(), "read".into());
        let permissions: Vec<_> = permissions.into_iter().filter(|(_, level)| level != "none").collect();

        let name = format!("{id} {owner} {repositories:?} {permissions:?}");
        let mut accounts = self.accounts.lock().await;
        if !accounts.contains_key(&name) {
            let issued = App::new(id, key)?.token(&self.job.github, owner, &repositories, &permissions).await?;
            self.recorder.mask([issued.token.as_str()]);
            let github = self.job.github.with_token(&issued.token);
            accounts.insert(name.clone(), Arc::new(Account { github, login: issued.login.into(), minted: true }));
        }
        Ok(accounts.get(&name).cloned())
    }

    /// Revokes the tokens that were made for this job.
    pub async fn close(self) {
        let minted: Vec<_> = self.accounts.into_inner().into_values().filter(|account| account.minted).collect();
        for account in minted {
            if let Err(error) = account.github.revoke_installation_token().await {
                self.recorder.warn(format!("an App's token was not revoked, and lasts for up to an hour: {error}"));
            }
        }
    }
}
