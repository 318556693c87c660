//! The real `gh` can read the twin, and the twin's answers to it fit GitHub's schemas.

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::process::Run;
use crate::rig::{Rig, schemas};

pub(super) const TOOLS: &[&str] = &["api-schemas", "gh", "node"];

/// A command, and words that it must print.
const COMMANDS: &[(&str, &str)] = &[
    ("repo view octo/demo", "one of everything"),
    ("repo view octo/demo --json name,defaultBranchRef,visibility,isArchived,latestRelease,labels,milestones", "main"),
    ("repo list octo", "octo/demo"),
    ("issue list", "Crash on start"),
    ("issue list --state closed", "An old report"),
    ("issue list --label bug --search panics", "Crash on start"),
    (
        "issue list --json number,title,body,author,labels,assignees,comments,createdAt,closedAt,milestone,url",
        "reproduce",
    ),
    ("issue view 1", "It panics at once."),
    ("issue view 1 --comments", "I can reproduce it."),
    ("issue view 1 --json state,stateReason,reactionGroups,closedByPullRequestsReferences,projectItems", "HEART"),
    ("pr list", "Fix the crash"),
    ("pr list --state all --search crash --json number,headRefName,mergedAt,isDraft,reviewDecision", "APPROVED"),
    ("pr view 3", "Fixes #1"),
    ("pr view fix --comments", "Looks right."),
    ("pr view 3 --json files,commits,reviews,latestReviews,reviewRequests,statusCheckRollup,mergeable", "src/lib.rs"),
    ("pr view 4 --json isCrossRepository,headRepository,headRepositoryOwner,headRefOid,mergeStateStatus", "visitor"),
    ("pr diff 3", "+fn two() {}"),
    ("pr checks 3", "build"),
    ("label list", "question"),
    ("release list", "v1.0.0"),
    ("release view v1.0.0", "The first release."),
    ("release download v1.0.0 --pattern notes.txt --output -", "Notes"),
    ("workflow list", "CI"),
    ("workflow view ci.yml --yaml", "workflow_dispatch"),
    ("run list --status failure", "11"),
    ("run view 11", "build"),
    ("run view 11 --log-failed", "one test failed"),
    ("run download 11 --name report", ""),
    ("search issues crash --repo octo/demo", "Crash on start"),
    ("search prs --repo octo/demo --author visitor", "Fix the crash"),
    ("variable list", "north"),
    ("api repos/octo/demo/labels?per_page=2 --paginate --jq .[].name", "wontfix"),
    ("issue create --title Filed --body Text --label bug", "/issues/7"),
    ("issue comment 7 --body Noted", "#issuecomment-"),
    ("issue edit 7 --add-label question --title Refiled", "/issues/7"),
    ("issue close 7", ""),
    ("pr create --head topic --base main --title Topic --body Text", "/pull/8"),
    ("pr merge 8 --squash", ""),
    ("workflow run ci.yml", ""),
    ("secret set NEW_KEY --body sealed", ""),
];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let twin = schemas::full_twin()?;
    let (token, folder, socket) = (twin.admin_token(), rig.folder("gh")?, std::env::temp_dir().join("twin.sock"));
    twin.listen_at(&socket)?;
    std::fs::write(folder.join("config.yml"), format!("version: 1\nhttp_unix_socket: {}\n", socket.display()))?;

    let mut failures = Vec::new();
    for (arguments, expected) in COMMANDS {
        let mut gh = Command::new("gh");
        gh.args(arguments.split(' ')).current_dir(&folder).env("GH_CONFIG_DIR", &folder).env("GH_TOKEN", &token);
        gh.envs([("GH_REPO", twin.repository()), ("GH_TELEMETRY", "false"), ("GH_NO_UPDATE_NOTIFIER", "1")]);
        let finished = gh.finish().await?;
        if finished.code != Some(0) || !finished.stdout.contains(expected) {
            failures.push(format!("gh {arguments}\n{}{}", finished.stdout, finished.stderr));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    ensure!(std::fs::read_to_string(folder.join("report.txt"))? == "The report", "the artifact differs");
    ensure!(
        twin.secret(Some(twin.repository()), "NEW_KEY").as_deref() == Some("sealed"),
        "gh's sealed box did not open"
    );
    ensure!(twin.file(twin.repository(), "main", "topic.txt").is_some(), "the pull request was not merged");
    let mut report = schemas::check(rig, &schemas::exchanges_of(rig, &twin)?).await?;
    // gh's own queries give one key different types in different fragments, which GitHub lets pass.
    report.problems.retain(|problem| !problem.contains("they return conflicting types"));
    report.ensure_clean()
}
