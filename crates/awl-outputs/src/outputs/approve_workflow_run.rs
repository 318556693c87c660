//! `approve-workflow-run`: lets a waiting run on a pull request start.

use awl_policy::glob_matches;
use awl_syntax::{Node, Reader};

use super::prelude::*;
use crate::change::{ProtectedFiles, some_of};

#[derive(Clone, Debug, Config)]
pub(crate) struct ApproveWorkflowRun {
    /// The workflows whose runs may be approved, by file name.
    allowed_workflows: Names,
    /// The forks whose runs may be approved. `*` is a wildcard.
    allowed_repos: Names,
    /// The pull requests whose runs may be approved, besides the one that started this run.
    allowed_pull_requests: Names,
    /// A pull request that changes protected files is refused, unless this is `allowed`.
    protected_files: ProtectedFiles,
    /// Say on the pull request that the run was approved.
    #[config(default = true)]
    comment: bool,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    run_id: u64,
}

pub(crate) struct Write {
    run: u64,
}

impl Output for ApproveWorkflowRun {
    const SPEC: Spec = Spec::new(1);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Approve a workflow run that is waiting for a maintainer.")
            .say_list("Allowed", &self.allowed_workflows);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Actions);
        needs.read(Scope::PullRequests);
        if self.comment {
            needs.write_for(Scope::PullRequests, "comment");
        }
    }

    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        if node.get("allowed-workflows").is_none() {
            reader
                .invalid(node.span, "needs `allowed-workflows`")
                .help("list the files of the workflows that it may approve");
        }
    }

    fn check(&self, arguments: Arguments, _: &mut Check<'_>) -> Result<Write, Refusal> {
        Ok(Write { run: arguments.run_id })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        self.pull_of(&fetch(write, live).await?, live).await.map(drop)
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("approve run {}", write.run))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (live, repo) = (writer.live(), &writer.run().context.repository);
        let run = fetch(write, &live).await?;
        writer.made(None, run["html_url"].as_str().unwrap_or_default());
        let has_started = || async {
            fetch(write, &live)
                .await
                .map(|run| run["status"] != "action_required" && run["conclusion"] != "action_required")
        };
        writer
            .converge(has_started, || {
                writer.github().post(route!("/repos/{repo}/actions/runs/{id}/approve", repo, write.run))
            })
            .await?;
        if !self.comment {
            return Ok(());
        }
        let words = writer.run().fill(&format!("[{{workflow_name}}]({{run_url}}) approved run {}.", write.run), &[]);
        writer.remark(&Place::Issue(&self.pull_of(&run, &live).await?), "approved", &words).await
    }
}

async fn fetch(write: &Write, live: &Live<'_>) -> Result<Json, Failure> {
    let run = live.github.get(route!("/repos/{repo}/actions/runs/{id}", live.run.context.repository, write.run));
    run.optional().await?.ok_or_else(|| Refusal(format!("there is no run {}", write.run)).into())
}

impl ApproveWorkflowRun {
    /// The pull request that the run is for, if the run may be approved.
    async fn pull_of(&self, run: &Json, live: &Live<'_>) -> Result<Item, Failure> {
        let (home, file) = (
            &live.run.context.repository,
            run["path"].as_str().and_then(|path| path.rsplit('/').next()).unwrap_or_default(),
        );
        let spelled =
            |name: &str| name.strip_suffix(".yaml").map_or_else(|| name.to_owned(), |stem| format!("{stem}.yml"));
        if !self.allowed_workflows.iter().any(|pattern| glob_matches(&spelled(pattern), &spelled(file))) {
            refuse!("only runs of {} may be approved", listed(self.allowed_workflows.iter()));
        }
        let source = run["head_repository"]["full_name"].as_str().unwrap_or_default();
        if !same_name(source, &home.to_string())
            && !self.allowed_repos.iter().any(|pattern| glob_matches(pattern, source))
        {
            refuse!("the run is from a fork that this workflow may not approve");
        }
        let triggering =
            live.run.subject().filter(|subject| subject.kind == SubjectKind::PullRequest).map(|subject| subject.number);
        let numbers: Vec<u64> =
            self.allowed_pull_requests.iter().filter_map(|number| number.parse().ok()).chain(triggering).collect();
        // A run from a fork does not list its pull request, so they are matched by commit.
        for number in numbers {
            let item = live.run.item(home, number);
            if run["head_sha"] != live.pull(&item).await?.head.sha {
                continue;
            }
            let files = live.files(&item).await?;
            let paths =
                files.iter().flat_map(|file| [&file["filename"], &file["previous_filename"]]).filter_map(Json::as_str);
            let protected: Vec<&str> = paths.filter(|path| self.protected_files.covers(path, true)).collect();
            // GitHub lists no more than 3000 files, so a longer list may hide some.
            if !protected.is_empty() || files.len() >= 3000 {
                refuse!(
                    "{item} changes protected files, or too many to tell, so a person must approve its runs: {}",
                    some_of(protected)
                );
            }
            return Ok(item);
        }
        refuse!("the run is not for the latest commit of a pull request that this workflow may approve")
    }
}
