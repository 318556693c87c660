//! Changes to pull requests and branches.

use super::{Input, Mutation, Nodes, Target, issues};
use crate::access::Need::{Participate, Write};
use crate::git::{Edits, Oid};
use crate::graphql::unresolved;
use crate::graphql::value::text;
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::rest::from_base64;
use crate::state::Hub;

pub(super) const MUTATIONS: &[Mutation] = &[
    ("createPullRequest", create),
    ("updatePullRequest", |hub, input| change(hub, input, |it| issues::edit(it.repo, it.number, input))),
    ("closePullRequest", |hub, input| {
        change(hub, input, |it| it.repo.set_closed(it.number, Some("completed"), &input.by))
    }),
    ("markPullRequestReadyForReview", |hub, input| set_draft(hub, input, false)),
    ("convertPullRequestToDraft", |hub, input| set_draft(hub, input, true)),
    ("enablePullRequestAutoMerge", enable_auto_merge),
    ("mergePullRequest", merge),
    ("resolveReviewThread", |hub, input| resolve(hub, input, true)),
    ("unresolveReviewThread", |hub, input| resolve(hub, input, false)),
    ("addPullRequestReviewThreadReply", reply),
    ("createCommitOnBranch", commit),
];

fn create(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let repo = input.repository(hub, "pull-requests", Write)?;
    repo.check_may_open_pulls(input.viewer)?;
    let branches = [input.required("headRefName")?, input.required("baseRefName")?];
    let number =
        repo.open_pull(branches, None, [input.required("title")?, input.text("body").unwrap_or_default()], &input.by)?;
    repo.pull_mut(number)?.draft = input.fields["draft"] == true;
    Ok(vec![("pullRequest", repo.issue(number)?.node_id())])
}

fn change(hub: &mut Hub, input: &Input, how: impl FnOnce(&mut Target) -> Outcome) -> Outcome<Nodes> {
    let mut target = input.target(hub, "pullRequestId", &["PR"], Write)?;
    how(&mut target)?;
    target.shown_as("pullRequest")
}

/// GitHub asks this even for drafts and threads, which its documentation does not say.
fn check_may_push(input: &Input, target: &Target) -> Outcome {
    input.viewer.check(target.repo, "contents", Write)
}

fn set_draft(hub: &mut Hub, input: &Input, draft: bool) -> Outcome<Nodes> {
    change(hub, input, |target| {
        check_may_push(input, target)?;
        target.repo.pull_mut(target.number).map(|pull| pull.draft = draft)
    })
}

fn method(input: &Input) -> String {
    input.text("mergeMethod").unwrap_or("merge").to_lowercase()
}

fn enable_auto_merge(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    change(hub, input, |target| {
        check_may_push(input, target)?;
        validate(target.repo.settings.auto_merge, "Auto merge is not allowed for this repository")?;
        let pull = target.repo.pull_mut(target.number)?;
        validate(!pull.draft, "Pull request is a draft")?;
        pull.auto_merge = Some((method(input), input.by.clone()));
        Ok(())
    })
}

fn merge(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    change(hub, input, |target| {
        check_may_push(input, target)?;
        target.repo.merge_pull(target.number, &method(input), input.text("commitHeadline"), &input.by).map(drop)
    })
}

fn resolve(hub: &mut Hub, input: &Input, resolved: bool) -> Outcome<Nodes> {
    let target = input.target(hub, "threadId", &["PRRT"], Write)?;
    check_may_push(input, &target)?;
    target.repo.review_comment_mut(target.id)?.resolved = resolved;
    target.shown_as("thread")
}

fn reply(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let Target { repo, number, id, .. } = input.target(hub, "pullRequestReviewThreadId", &["PRRT"], Participate)?;
    let reply = repo.reply_to_review_comment(number, id, input.required("body")?, &input.by)?;
    Ok(vec![("comment", format!("PRRC_{reply}"))])
}

fn commit(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let [branch, message, files] = ["branch", "message", "fileChanges"].map(|field| &input.fields[field]);
    let repo = hub.repo_mut(text(&branch["repositoryNameWithOwner"]))?;
    input.viewer.check(repo, "contents", Write)?;
    let name = text(&branch["branchName"]).trim_start_matches("refs/heads/");
    let head = repo.git.branch(name).ok_or_else(|| unresolved(format_args!("a branch named '{name}'")))?;
    let expected = input.required("expectedHeadOid")?;
    if Oid::parse(expected) != Some(head) {
        return Err(Refusal::new(409, format!("Expected branch to point to \"{expected}\" but it did not.")));
    }
    let (tree, mut edits) = (repo.git.tree_of(head).found()?, Edits::new());
    for file in files["deletions"].as_array().into_iter().flatten() {
        let path = text(&file["path"]);
        validate(
            repo.git.entry_at(tree, path).is_some(),
            format!("A path was requested for deletion which does not exist: {path}"),
        )?;
        edits.push((path.to_owned(), None));
    }
    for file in files["additions"].as_array().into_iter().flatten() {
        edits.push((text(&file["path"]).to_owned(), Some(repo.git.put_file(from_base64(text(&file["contents"]))?))));
    }
    let message = format!("{}\n\n{}", text(&message["headline"]), text(&message["body"]));
    let id = repo.commit_to(input.viewer, name, &edits, &message, &input.by)?;
    Ok(vec![("commit", format!("C_{}_{id}", repo.id))])
}
