//! `create-pull-request`: puts the agent's commits on a new branch, and opens a pull request from it.

use awl_policy::glob_matches;
use awl_syntax::{Node, Reader, Word};

use super::merge_pull_request::Method;
use super::prelude::*;
use crate::Run;
use crate::attach::{Attachment, Collector};
use crate::change::{Allowed, Change, CodeRules, Destination, Protection, Remote, some_of};
use crate::handover::short_digest;
use crate::ledger::Fact;
use crate::shared::assignees::is_copilot;
use crate::shared::code::{self, branch_name};
use crate::shared::opening::{Lifetime, Opening};
use crate::shared::pulls::pull_route;
use crate::text::Form;

#[derive(Clone, Debug, Config)]
pub(crate) struct CreatePullRequest {
    #[config(flatten)]
    opening: Opening,
    /// Whether it is a draft. The agent cannot change that.
    #[config(default = Setting::new(true))]
    draft: Setting<bool>,
    /// The branch to merge into; by default the one that the run is on, or is for.
    base_branch: String,
    /// Other branches that the agent may choose to merge into. `*` is a wildcard.
    allowed_base_branches: Names,
    /// Let a pull request merge into the branch of an earlier one from this run.
    #[config(default = true)]
    stacked: bool,
    /// Put before the name of each branch.
    branch_prefix: String,
    /// If any are listed, the only names that the agent may give the branch.
    allowed_branches: Names,
    /// Add no suffix to the name.
    preserve_branch_name: Setting<bool>,
    /// With `preserve-branch-name`, overwrite a branch that has the name already.
    recreate_ref: Setting<bool>,
    /// Who is asked to review; `copilot` is Copilot.
    reviewers: Names,
    /// The teams that are asked to review.
    team_reviewers: Names,
    /// Who is assigned.
    assignees: Names,
    /// Merge it once its checks pass: `true`, or the method.
    auto_merge: Setting<AutoMerge>,
    /// If an issue started the run, have the merge close it.
    #[config(default = Setting::new(true))]
    auto_close_issue: Setting<bool>,
    /// Open it even if nothing has changed.
    allow_empty: Setting<bool>,
    /// Close the pull requests that earlier runs opened.
    close_older_pull_requests: Setting<bool>,
    /// If GitHub refuses the branch or the pull request, open an issue that leads to the work.
    #[config(default = true)]
    fallback_as_issue: bool,
    /// The labels of that issue, if not the pull request's.
    fallback_labels: Option<Names>,
    #[config(flatten)]
    rules: CodeRules,
}

#[derive(Clone, Copy, Debug, Config)]
enum AutoMerge {
    Switch(bool),
    By(Method),
}

impl Default for AutoMerge {
    fn default() -> Self {
        Self::Switch(false)
    }
}

#[derive(Config)]
pub(crate) struct Arguments {
    #[config(required)]
    title: String,
    /// Markdown: what changed, why, and how it was tested.
    #[config(required)]
    body: String,
    /// Your local branch; by default the current one.
    branch: Option<String>,
    /// The branch to merge into.
    base: Option<String>,
    labels: Vec<String>,
    #[config(hidden)]
    draft: Option<bool>,
}

pub(crate) struct Write {
    repo: Repository,
    title: Text,
    body: Body,
    labels: Vec<String>,
    branch: String,
    /// `None` for the repository's default branch.
    base: Option<String>,
    allowed: Allowed,
}

impl Output for CreatePullRequest {
    const SPEC: Spec = Spec::new(1)
        .in_repository()
        .with_body_and_data()
        .named()
        .reviewable()
        .sets(&["created_pr_number", "created_pr_url"]);
    type Arguments = Arguments;
    type Write = Write;

    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        self.rules.validate(node, reader);
        if self.preserve_branch_name.known() == Some(&false) {
            crate::common::no_effect(
                node,
                reader,
                "recreate-ref",
                "without `preserve-branch-name`, each branch is new",
            );
        }
    }

    fn complete(&mut self, personal_token: bool) {
        self.rules.complete(personal_token);
    }

    fn lifetime(&self) -> Option<Setting<Lifetime>> {
        self.opening.expires.clone()
    }

    fn describe(&self, tool: &mut ToolSpec) {
        self.opening.describe(tool.say("Open a pull request from your commits. Commit first."));
        self.rules.describe(tool);
        tool.say_list("The branch must be named like", &self.allowed_branches)
            .say_list("Allowed bases", &self.allowed_base_branches);
        if self.allowed_base_branches.is_empty() {
            tool.hide("base");
        }
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        code::permissions(&self.rules, needs);
        needs.write(Scope::PullRequests);
        if self.fallback_as_issue {
            needs.write_for(Scope::Issues, "fallback-as-issue");
        }
    }

    fn excluded_files(&self) -> Option<&[String]> {
        Some(&self.rules.excluded_files)
    }

    async fn attach(
        &self,
        arguments: &Arguments,
        collector: &mut Collector<'_>,
    ) -> Result<Option<Attachment>, Refusal> {
        let base = arguments.base.clone().or_else(|| self.usual_base(collector.live.run, &collector.envelope.repo));
        let onto = Some(base.unwrap_or_else(|| "HEAD".into()));
        let destination =
            Destination { local: arguments.branch.clone(), upstream: onto.clone(), onto, published: Vec::new() };
        self.rules.capture(collector, destination).await
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let (repo, allowed) = (check.repo(), self.rules.check(check, true)?);
        let base = self.base(arguments.base, check)?;
        let local = arguments.branch.or_else(|| allowed.claim.branch.clone()).unwrap_or_default();
        let branch = self.branch(&local, base.as_deref(), check)?;
        check.facts.push(Fact::Branch {
            names: vec![branch.clone(), local],
            tip: allowed.claim.tip,
            proposal: check.id(),
        });
        if arguments.draft.is_some_and(|draft| draft != *self.draft) {
            check.note("the workflow decides whether it is a draft");
        }

        let text = check.text_in("body", &arguments.body, Form::Closing)?;
        let issue = check
            .run
            .subject()
            .filter(|subject| subject.kind == SubjectKind::Issue && repo == check.run.context.repository);
        let fixes = issue
            .filter(|_| *self.auto_close_issue && !crate::text::closes_any(&text))
            .map(|issue| format!("Fixes #{}", issue.number));
        Ok(Write {
            body: allowed.announce(check.frame("body", text)?.followed_by(fixes.unwrap_or_default()))?,
            title: check.title("title", &self.opening.title_prefix, &arguments.title)?,
            labels: self.opening.labels(&arguments.labels, check)?,
            repo,
            branch,
            base,
            allowed,
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        let files = if write.allowed.change.is_empty() { "nothing".into() } else { write.allowed.files() };
        let text = format!("{}\n\n{}", write.body, write.allowed.excerpt(usize::MAX));
        Preview::new(format!("open the pull request \"{}\", which changes {files}", write.title)).with(Some(text))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        if write.allowed.change.is_empty() && !*self.allow_empty {
            return Err(code::no_changes(&self.rules, writer));
        }
        let remote = Remote::head(writer, &self.rules, &write.repo).await;
        let opened = match writer.recall(&writer.key, || writer.recent_issues(&write.repo)).await? {
            Some(issue) if issue.pull_request.is_none() => {
                writer.made(issue.number, &issue.html_url);
                return Ok(());
            }
            Some(pull) => Some(pull),
            None => self.open(write, &remote, writer).await?,
        };
        let Some(pull) = opened else { return Ok(()) };
        writer.made(pull.number, &pull.html_url);
        writer.output("created_pr_number", pull.number);
        writer.output("created_pr_url", &pull.html_url);
        self.follow_up(write, &pull, writer).await?;
        remote.start_ci(&self.rules, &write.allowed, &write.branch).await
    }

    fn keep(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Refusal> {
        write.allowed.keep_noted(writer).map(drop)
    }
}

impl CreatePullRequest {
    fn usual_base(&self, run: &Run, repo: &Repository) -> Option<String> {
        let context = &run.context;
        let of_run =
            context.event["pull_request"]["base"]["ref"].as_str().or(context.git_ref.strip_prefix("refs/heads/"));
        Some(self.base_branch.as_str())
            .filter(|base| !base.is_empty())
            .or(of_run.filter(|_| *repo == context.repository))
            .map(str::to_owned)
    }

    fn base(&self, asked: Option<String>, check: &mut Check<'_>) -> Result<Option<String>, Refusal> {
        let usual = self.usual_base(check.run, &check.repo());
        let Some(asked) = asked.filter(|asked| !asked.is_empty() && Some(asked) != usual.as_ref()) else {
            return Ok(usual);
        };
        for fact in check.ledger.facts.iter().filter(|_| self.stacked) {
            if let Fact::Branch { names, proposal, .. } = fact
                && names.contains(&asked)
            {
                check.envelope.after.push(proposal.clone());
                return Ok(names.first().cloned());
            }
        }
        if branch_name(&asked) != asked
            || !self.allowed_base_branches.iter().any(|pattern| glob_matches(pattern, &asked))
        {
            let choices = listed(usual.iter().chain(self.allowed_base_branches.iter()));
            refuse!("`{asked}` is not an allowed base; leave `base` out, or choose from: {choices}");
        }
        Ok(Some(asked))
    }

    fn branch(&self, local: &str, base: Option<&str>, check: &Check<'_>) -> Result<String, Refusal> {
        let name = Some(branch_name(local)).filter(|name| !name.is_empty() && Some(name.as_str()) != base);
        let fits = |name: &String| self.allowed_branches.iter().any(|pattern| glob_matches(pattern, name));
        if !self.allowed_branches.is_empty() && !name.as_ref().is_some_and(fits) {
            refuse!(
                "the branch must be named like {}; pass such a name as `branch`",
                listed(self.allowed_branches.iter())
            );
        }
        let salt = short_digest(markers::WriteKey::new(check.run, "", &check.id()).to_string());
        let name = match name {
            Some(name) if *self.preserve_branch_name => name,
            name => format!("{}-{}", name.as_ref().unwrap_or(&check.run.workflow.id), &salt[..8]),
        };
        Ok(branch_name(&format!("{}{}", self.branch_prefix, name.strip_prefix(&self.branch_prefix).unwrap_or(&name))))
    }

    /// The pull request, or `None` if an issue stands in for it.
    async fn open(&self, write: &Write, remote: &Remote<'_>, writer: &Writer<'_>) -> Result<Option<Issue>, Failure> {
        let Write { repo, allowed, body, branch, .. } = write;
        let people: Vec<_> = self.assignees.iter().filter(|login| !is_copilot(login)).collect();
        let labels = self.fallback_labels.as_ref().map_or(&write.labels, |labels| labels);
        let mut issue = json!({ "title": write.title, "labels": labels, "assignees": people });
        if self.rules.protection() == Protection::FallbackToIssue && !allowed.protected.is_empty() {
            allowed
                .hand_to_people(writer, repo, "This change touches protected files, so it was not pushed.", body, issue)
                .await?;
            writer.note("it touches protected files, so an issue was opened instead");
            return Ok(None);
        }

        let base = match self.push(write, remote, writer).await {
            Ok(base) => base,
            Err(failure)
                if self.fallback_as_issue && (failure.is_denial() || matches!(failure, Failure::Refused(_))) =>
            {
                let why = format!(
                    "This change could not be pushed: {}",
                    writer.run().inert(&failure.to_string().replace('\n', " "))
                );
                allowed.hand_to_people(writer, repo, &why, body, issue).await?;
                return Err(failure);
            }
            Err(failure) => return Err(failure),
        };

        let head = format!("{}:{branch}", remote.repo.owner);
        let text = writer.publish(body, &self.opening.markers(Lifetime::FOR_EVER));
        if *self.preserve_branch_name
            && let Some(pull) = writer.pull_from(repo, &head).await?
        {
            let item = writer.run().item(repo, pull.number);
            let holds = || async { Ok(writer.live().issue(&item).await?.keys().contains(&writer.key)) };
            writer
                .converge(holds, || {
                    writer.github().patch(pull_route(&item)).body(&json!({ "title": write.title, "body": text }))
                })
                .await?;
            writer.note("the branch had an open pull request, which was updated");
            return Ok(Some(pull));
        }
        let draft = *self.draft || writer.session.caution.is_some();
        let link = format!("{}/{repo}/compare/{base}...{head}?expand=1", writer.run().context.server_url);
        match writer
            .open_pull(repo, &json!({ "title": write.title, "body": text, "head": head, "base": base, "draft": draft }))
            .await
        {
            Ok(pull) => Ok(Some(pull)),
            Err(failure) => {
                writer.note(format!("the work is on the branch `{branch}`; open the pull request at {link}"));
                if !(self.fallback_as_issue && failure.is_denial()) {
                    return Err(failure);
                }
                let why = writer.run().inert(&failure.to_string().replace('\n', " "));
                let notice = format!(
                    "> [!NOTE]\n> The work is on the branch `{branch}`. [Open the pull request]({link}), which the workflow could not: {why}"
                );
                issue["body"] =
                    writer.publish(&body.clone().headed(notice), &self.opening.markers(Lifetime::FOR_EVER)).into();
                let issue = writer.open_issue(repo, &writer.key, &issue).await?;
                writer.made(issue.number, &issue.html_url);
                writer.note(format!("an issue was opened instead, since {failure}"));
                Ok(None)
            }
        }
    }

    /// The branch to merge into, and the change as it goes onto that.
    async fn place(&self, write: &Write, writer: &Writer<'_>) -> Result<(String, Change), Failure> {
        let target = Remote::new(writer, &write.repo);
        let base = match &write.base {
            Some(base) => base.clone(),
            None => target.default_branch().await?,
        };
        let Some(base_tip) = target.tip(&base).await? else { refuse!("the base branch `{base}` does not exist") };
        let change = write.allowed.change.or_empty_commit(&write.title);
        target.admit_merges(&change, &[base_tip.sha]).await?;
        if target.contains(base_tip.sha, change.base).await? {
            return Ok((base, change));
        }
        // As it stands, the pull request would hold commits that nothing has checked.
        let conflict = match target.transplant(&change, &base_tip).await {
            Err(Failure::Refused(conflict)) => conflict,
            moved => return Ok((base, moved?)),
        };
        // Work on what the run's own pull request adds can only go to that one's branch.
        let item = writer.run().subject().map(|subject| writer.run().item(&write.repo, subject.number));
        let Some(item) = item.filter(|item| item.kind == Some(SubjectKind::PullRequest) && self.base_branch.is_empty())
        else {
            return Err(conflict.into());
        };
        let head = writer.live().open_pull(&item).await?.head;
        let is_here = head.repo["full_name"].as_str().is_some_and(|name| same_name(name, &write.repo.to_string()));
        if !is_here || !target.contains(head.sha.parse()?, change.base).await? {
            return Err(conflict.into());
        }
        writer.note(format!("the change builds on {item}, so it is proposed to the branch of that"));
        Ok((head.branch, change))
    }

    /// Puts the commits on the branch, and returns the name of the base.
    async fn push(&self, write: &Write, remote: &Remote<'_>, writer: &Writer<'_>) -> Result<String, Failure> {
        let (branch, (base, mut change)) = (&write.branch, self.place(write, writer).await?);
        if writer.recall(&writer.key, || remote.history(branch)).await?.is_some() {
            return Ok(base);
        }
        let existing = remote.tip(branch).await?;
        if let Some(tip) = &existing {
            let (pull, login) = (
                writer.pull_from(&write.repo, &format!("{}:{branch}", remote.repo.owner)).await?,
                writer.account.login().await?,
            );
            let is_theirs = pull.and_then(|pull| pull.user).is_some_and(|author| author.login != login);
            let is_off_limits = is_theirs || *branch == base || *branch == remote.default_branch().await?;
            match remote.remainder(&change, tip, &writer.key).await? {
                Some(rest) => change = rest,
                None if !is_off_limits && (!*self.preserve_branch_name || *self.recreate_ref) => {}
                None if !is_off_limits && tip.sha == change.base && writer.session.is_rerun() => {}
                None => refuse!("the branch `{branch}` exists already"),
            }
        }
        remote.push(&change, branch, existing.map(|tip| tip.sha), *self.rules.signed_commits, &writer.key).await?;
        Ok(base)
    }

    async fn follow_up(&self, write: &Write, pull: &Issue, writer: &Writer<'_>) -> Result<(), Failure> {
        let (item, warned) = (writer.run().item(&write.repo, pull.number), writer.session.caution.is_some());
        let labels: Vec<Json> =
            write.labels.iter().map(String::as_str).chain(warned.then_some("needs-review")).map(Json::from).collect();
        let people: Vec<Json> =
            self.assignees.iter().filter(|login| !is_copilot(login)).map(|login| json!(login)).collect();
        if !labels.is_empty() {
            writer.add_labels(&item, &labels).await?;
        }
        let protected = some_of(write.allowed.protected.iter().map(String::as_str));
        if warned || !protected.is_empty() {
            let why = if warned {
                "Detection did not pass this change".into()
            } else {
                format!("This changes protected files ({protected})")
            };
            let key = writer.key.part("review");
            let body = format!("{why}, so a person must review it before it is merged.\n\n{}", key.marker());
            writer.review(&item, &key, json!({ "event": "REQUEST_CHANGES", "body": body })).await?;
        } else if !matches!(*self.auto_merge, AutoMerge::Switch(false)) {
            let method = if let AutoMerge::By(method) = *self.auto_merge { method } else { Method::Squash };
            let input = json!({ "input": { "pullRequestId": writer.live().pull(&item).await?.node_id, "mergeMethod": method.word().to_uppercase() } });
            let holds =
                || async { writer.live().pull(&item).await.map(|pull| pull.merged || !pull.auto_merge.is_null()) };
            // GitHub refuses it for a draft, and for a branch with no rule to wait for. The pull request stands.
            match writer.converge_by(holds, graphql!("enable_auto_merge"), input).await {
                Err(failure) if failure.is_denial() => writer.note(format!("auto-merge is not on: {failure}")),
                enabled => enabled?,
            }
        }
        if !people.is_empty() {
            writer.assign(&item, &people).await?;
        }
        if !self.reviewers.is_empty() || !self.team_reviewers.is_empty() {
            writer.request_reviews(&item, &self.reviewers, &self.team_reviewers).await?;
        }
        if *self.close_older_pull_requests && !warned {
            self.opening.close_older(&write.repo, pull.number, true, writer).await?;
        }
        Ok(())
    }
}
