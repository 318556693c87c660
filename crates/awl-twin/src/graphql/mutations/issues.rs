//! Changes to issues, and to anything that can be labelled, hidden or reacted to.

use serde_json::Value;

use super::{Input, Mutation, Nodes, id_of};
use crate::access::Need::{Participate, Write};
use crate::graphql::posts::REACTIONS;
use crate::graphql::unknown_node;
use crate::graphql::value::text;
use crate::refusal::{Found, Outcome, Refusal, check_one_of, validate};
use crate::rest::is_suggestion;
use crate::state::{Hub, Repo};
use crate::world::Field;

const COMMENTS: &[&str] = &["IC", "DC", "PRRC", "PRR"];
const LABELABLE: &[&str] = &["I", "PR", "D"];

pub(super) const MUTATIONS: &[Mutation] = &[
    ("createIssue", create),
    ("updateIssue", update),
    ("closeIssue", close),
    ("reopenIssue", |hub, input| set_closed(hub, input, None)),
    ("addComment", comment),
    ("updateIssueComment", |hub, input| edit_comment(hub, input, "id", "issueComment")),
    ("updateDiscussionComment", |hub, input| edit_comment(hub, input, "commentId", "comment")),
    ("minimizeComment", minimize),
    ("addReaction", |hub, input| react(hub, input, true)),
    ("removeReaction", |hub, input| react(hub, input, false)),
    ("addLabelsToLabelable", add_labels),
    ("removeLabelsFromLabelable", remove_labels),
    ("replaceActorsForAssignable", |hub, input| assign(hub, input, true)),
    ("addAssigneesToAssignable", |hub, input| assign(hub, input, false)),
    ("updateIssueIssueType", set_type),
    ("setIssueFieldValue", set_fields),
    ("addSubIssue", add_sub_issue),
    ("addBlockedBy", add_blocker),
    ("lockLockable", |hub, input| lock(hub, input, true)),
    ("unlockLockable", |hub, input| lock(hub, input, false)),
];

fn label_names(repo: &Repo, input: &Input) -> Outcome<Vec<String>> {
    let name = |node: &Value| {
        let id = id_of(text(node), &["LA"])?;
        repo.labels_of(&[id]).next().map(|label| label.name.clone()).ok_or_else(|| unknown_node(text(node)))
    };
    input.list("labelIds").map(name).collect()
}

fn create(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let repo = input.repository(hub, "issues", Participate)?;
    repo.check_issues_are_on()?;
    let labels = label_names(repo, input)?;
    let number =
        repo.create_issue(None, input.required("title")?, input.text("body").unwrap_or_default(), &input.by)?;
    repo.add_labels(number, &labels, &input.by)?;
    Ok(vec![("issue", repo.issue(number)?.node_id())])
}

fn update(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "id", &["I"], Write)?;
    edit(target.repo, target.number, input)?;
    target.shown_as("issue")
}

pub(super) fn edit(repo: &mut Repo, number: u64, input: &Input) -> Outcome {
    repo.atomically(number, |repo| {
        let issue = repo.issue_mut(number)?;
        input.text("title").map_or(Ok(()), |title| issue.retitle(title))?;
        input.text("body").map_or(Ok(()), |body| issue.post.edit(body, input.by.at))
    })
}

fn close(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    if let Some(node) = input.text("duplicateIssueId") {
        hub.issue_by_id(id_of(node, &["I"])?).ok_or_else(|| unknown_node(node))?;
    }
    set_closed(hub, input, Some(&input.text("stateReason").unwrap_or("completed").to_lowercase()))
}

fn set_closed(hub: &mut Hub, input: &Input, reason: Option<&str>) -> Outcome<Nodes> {
    let target = input.target(hub, "issueId", &["I"], Write)?;
    if !is_suggestion(input.fields) {
        target.repo.set_closed(target.number, reason, &input.by)?;
    }
    target.shown_as("issue")
}

fn comment(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "subjectId", &["I", "PR"], Participate)?;
    let id = target.repo.add_comment(target.number, input.required("body")?, &input.by)?.id;
    Ok(vec![("comment", format!("IC_{id}")), ("subject", target.node)])
}

fn edit_comment(hub: &mut Hub, input: &Input, field: &str, shown: &'static str) -> Outcome<Nodes> {
    let mut target = input.target(hub, field, COMMENTS, Write)?;
    target.post()?.edit(input.required("body")?, input.by.at)?;
    target.shown_as(shown)
}

fn minimize(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let reason = input.required("classifier")?;
    check_one_of(
        "classifier",
        reason,
        &["SPAM", "ABUSE", "OFF_TOPIC", "OUTDATED", "DUPLICATE", "RESOLVED", "LOW_QUALITY"],
    )?;
    let mut target = input.target(hub, "subjectId", COMMENTS, Write)?;
    target.post()?.minimized = Some(reason.to_owned());
    target.shown_as("minimizedComment")
}

fn react(hub: &mut Hub, input: &Input, add: bool) -> Outcome<Nodes> {
    let known = REACTIONS.into_iter().find(|(name, _)| input.fields["content"] == *name);
    let (_, content) = known.ok_or_else(|| Refusal::unprocessable("Argument 'content' is not a reaction"))?;
    let mut target = input.target(hub, "subjectId", &[COMMENTS, LABELABLE].concat(), Participate)?;
    if add {
        target.post()?.react(content, &input.by)?;
    } else {
        target.post()?.reactions.retain(|reaction| reaction.content != content || reaction.by.login != input.by.login);
    }
    target.shown_as("subject")
}

fn add_labels(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "labelableId", LABELABLE, Write)?;
    target.repo.add_labels(target.number, &label_names(target.repo, input)?, &input.by)?;
    target.shown_as("labelable")
}

fn remove_labels(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "labelableId", LABELABLE, Write)?;
    for name in label_names(target.repo, input)? {
        // Unlike REST, this does not mind a label that is not there.
        _ = target.repo.remove_label(target.number, &name, &input.by);
    }
    target.shown_as("labelable")
}

fn assign(hub: &mut Hub, input: &Input, replaces: bool) -> Outcome<Nodes> {
    let target = input.target(hub, "assignableId", &["I", "PR"], Write)?;
    let ids = input.list("actorIds").chain(
        input.list("assignees").filter(|assignee| !is_suggestion(assignee)).map(|assignee| &assignee["actorId"]),
    );
    let named = ids.map(|id| text(id).trim_start_matches("U_")).chain(input.list("actorLogins").map(text));
    let logins: Vec<String> = named.map(str::to_owned).collect();
    if input.viewer.is_installation() && logins.iter().any(|login| login.starts_with("copilot")) {
        return Err(Refusal::new(403, "Assigning agents is not supported with GitHub App installation tokens."));
    }
    target.repo.issue_mut(target.number)?.assignees.retain(|_| !replaces);
    target.repo.assign(target.number, &logins)?;
    target.shown_as("assignable")
}

fn set_type(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let named = |node: &str| {
        let id = id_of(node, &["IT"])?;
        (1..)
            .zip(&hub.site.issue_types)
            .find(|(known, _)| *known == id)
            .map(|(_, name)| name.clone())
            .ok_or_else(|| unknown_node(node))
    };
    let kind = input.text("issueTypeId").map(named).transpose()?;
    let target = input.target(hub, "issueId", &["I"], Write)?;
    target.repo.issue_mut(target.number)?.kind = kind;
    target.shown_as("issue")
}

/// The name of the option with this id.
pub(super) fn option(field: &Field, id: &Value) -> Outcome<Value> {
    let name = text(id).strip_prefix("option_").and_then(|at| field.options().get(at.parse::<usize>().ok()?));
    name.map(|name| name.as_str().into()).ok_or_else(|| Refusal::invalid("The option Id does not belong to the field"))
}

fn set_fields(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "issueId", &["I"], Write)?;
    let number = target.number;
    target.repo.atomically(number, |repo| {
        input.list("issueFields").try_for_each(|entry| {
            let id = id_of(text(&entry["fieldId"]), &["IF"])?;
            let value = match repo.site.issue_field(id)?.1 {
                _ if entry["delete"] == true => return repo.set_issue_field(number, id, Value::Null),
                field @ Field::Options(_) => option(field, &entry["singleSelectOptionId"])?,
                field => entry[format!("{}Value", field.data_type())].clone(),
            };
            validate(!value.is_null(), "The value does not match the field's type")?;
            repo.set_issue_field(number, id, value)
        })
    })?;
    target.shown_as("issue")
}

/// The ids of the issue that the mutation changes and of another that the viewer can see.
fn pair(hub: &mut Hub, input: &Input, other: &str) -> Outcome<(u64, u64)> {
    let (id, other) = (input.target(hub, "issueId", &["I"], Write)?.id, input.id(other, &["I"])?);
    hub.issue_by_id(other).filter(|(repo, _)| input.viewer.can_see(repo)).found().map(|_| (id, other))
}

fn add_sub_issue(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let (parent, child) = pair(hub, input, "subIssueId")?;
    hub.link_sub_issue(parent, child, input.fields["replaceParent"] == true)?;
    Ok(vec![("issue", format!("I_{parent}")), ("subIssue", format!("I_{child}"))])
}

fn add_blocker(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let (issue, blocker) = pair(hub, input, "blockingIssueId")?;
    hub.block(issue, blocker)?;
    Ok(vec![("issue", format!("I_{issue}")), ("blockingIssue", format!("I_{blocker}"))])
}

fn lock(hub: &mut Hub, input: &Input, locked: bool) -> Outcome<Nodes> {
    let target = input.target(hub, "lockableId", &["I", "PR"], Write)?;
    target.repo.issue_mut(target.number)?.locked = locked;
    target.shown_as(if locked { "lockedRecord" } else { "unlockedRecord" })
}
