//! `merge-pull-request`: merges a pull request that has passed every gate, into a branch that is neither default nor protected.

use awl_policy::glob_matches;
use awl_syntax::Word;

use super::prelude::*;
use crate::live::variables;
use crate::shared::pulls::Pull;

#[derive(Clone, Debug, Config)]
pub(crate) struct MergePullRequest {
    /// If any are listed, the only branches that may be merged. `*` is a wildcard.
    allowed_branches: Names,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    merge_method: Method,
    commit_title: Option<String>,
    commit_message: Option<String>,
}

pub(crate) struct Write {
    item: Item,
    method: Method,
    title: Option<Text>,
    message: Option<Text>,
}

impl Output for MergePullRequest {
    const SPEC: Spec = Spec::new(1).on(PULL, "pull_request_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Merge a pull request whose checks and reviews have passed.")
            .say_list("Its branch must be named like", &self.allowed_branches);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Contents);
        needs.write(Scope::PullRequests);
        needs.read(Scope::Checks);
        needs.read(Scope::Statuses);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let title = arguments.commit_title.map(|title| check.title("commit_title", "", &title)).transpose()?;
        let message = check.optional_text("commit_message", arguments.commit_message.as_deref())?;
        Ok(Write { item: check.item()?, method: arguments.merge_method, title, message })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        if !write.item.exists() {
            refuse!("a pull request from this run has had no checks, so it cannot be merged");
        }
        self.gates(&write.item, live).await.map(drop)
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("merge {} by `{}`", write.item, write.method.word()))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let item = &write.item;
        writer.changed(item);
        let is_merged = || async { Ok(writer.live().pull(item).await?.merged) };
        if is_merged().await? {
            return Ok(());
        }
        // Naming the commit that passed the gates keeps a later push from being merged with it.
        let mut merge =
            json!({ "merge_method": write.method.word(), "sha": self.gates(item, &writer.live()).await?.head.sha });
        for (key, text) in [("commit_title", &write.title), ("commit_message", &write.message)] {
            if let Some(text) = text {
                merge[key] = json!(text);
            }
        }
        writer
            .converge(is_merged, || {
                writer.github().put(route!("/repos/{repo}/pulls/{number}/merge", item.repo, item.number)).body(&merge)
            })
            .await
    }
}

#[derive(Clone, Copy, Debug, Default, Config)]
pub(super) enum Method {
    #[default]
    Merge,
    Squash,
    Rebase,
}

impl MergePullRequest {
    async fn gates(&self, item: &Item, live: &Live<'_>) -> Result<Pull, Failure> {
        let pull = live.open_pull(item).await?;
        let base: Json =
            live.github.get(route!("/repos/{repo}/branches/{branch*}", item.repo, pull.base.branch)).json().await?;
        let checks = live.github.get(route!("/repos/{repo}/commits/{sha}/check-runs", item.repo, pull.head.sha));
        let checks: Vec<Json> = checks.under("check_runs").all().await?;
        let statuses: Json =
            live.github.get(route!("/repos/{repo}/commits/{sha}/status", item.repo, pull.head.sha)).json().await?;
        let threads: Vec<Json> = live
            .github
            .query_all(graphql!("review_threads"), variables(item), "/repository/pullRequest/reviewThreads")
            .await?;
        let reviews = live
            .reviews(item)
            .await?
            .into_iter()
            .filter(|review| matches!(&*review.state, "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED"));
        let latest: std::collections::BTreeMap<_, _> =
            reviews.map(|review| (review.user.map(|user| user.login), review.state)).collect();

        let this_run = format!("/runs/{}/", live.run.context.run_id);
        let is_ours = |check: &Json| check["details_url"].as_str().is_some_and(|url| url.contains(&this_run));
        let has_passed = |check: &Json| matches!(check["conclusion"].as_str(), Some("success" | "neutral" | "skipped"));
        let is_allowed = self.allowed_branches.iter().any(|pattern| glob_matches(pattern, &pull.head.branch));
        let is_awaited =
            pull.requested_reviewers.iter().flatten().count() + pull.requested_teams.iter().flatten().count() > 0;
        let gates = [
            (pull.draft, "it is a draft"),
            (pull.mergeable == Some(false), "it has conflicts"),
            (!self.allowed_branches.is_empty() && !is_allowed, "its branch is not an allowed one"),
            (pull.base.repo["default_branch"] == pull.base.branch, "its base is the default branch"),
            (base["protected"] == true, "its base is protected"),
            (live.run.seen_head(item).is_some_and(|seen| seen != pull.head.sha), "it has new commits"),
            (checks.iter().any(|check| !is_ours(check) && !has_passed(check)), "a check has not passed"),
            (statuses["total_count"] != 0 && statuses["state"] != "success", "a commit status has not passed"),
            (is_awaited, "a review is awaited"),
            (latest.values().any(|state| state == "CHANGES_REQUESTED"), "a reviewer has asked for changes"),
            (threads.iter().any(|thread| thread["isResolved"] != true), "a thread is unresolved"),
        ];
        let closed: Vec<_> = gates.iter().filter(|(is_closed, _)| *is_closed).map(|(_, why)| *why).collect();
        if !closed.is_empty() {
            refuse!("{item} cannot be merged: {}", closed.join("; "));
        }
        Ok(pull)
    }
}
