//! Changes to discussions.

use super::{Input, Mutation, Nodes, id_of};
use crate::access::Need::{Participate, Write};
use crate::graphql::unknown_node;
use crate::refusal::{Outcome, check_one_of};
use crate::state::{Hub, Repo, check_title};

pub(super) const MUTATIONS: &[Mutation] = &[
    ("createDiscussion", create),
    ("updateDiscussion", update),
    ("closeDiscussion", |hub, input| set_closed(hub, input, Some(input.text("reason").unwrap_or("RESOLVED")))),
    ("reopenDiscussion", |hub, input| set_closed(hub, input, None)),
    ("addDiscussionComment", comment),
];

fn category(repo: &Repo, node: &str) -> Outcome<u64> {
    Some(id_of(node, &["DIC"])?)
        .filter(|id| repo.categories.iter().any(|(known, _)| known == id))
        .ok_or_else(|| unknown_node(node))
}

fn create(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let repo = input.repository(hub, "discussions", Participate)?;
    let category = category(repo, input.required("categoryId")?)?;
    let number =
        repo.create_discussion(None, category, input.required("title")?, input.required("body")?, &input.by)?;
    Ok(vec![("discussion", format!("D_{}", repo.discussion(number)?.post.id))])
}

fn update(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "discussionId", &["D"], Write)?;
    let category = input.text("categoryId").map(|node| category(target.repo, node)).transpose()?;
    let discussion = target.repo.discussion_mut(target.number)?;
    let title = input.text("title").unwrap_or(&discussion.title).to_owned();
    check_title(&title)?;
    input.text("body").map_or(Ok(()), |body| discussion.post.edit(body, input.by.at))?;
    (discussion.title, discussion.category) = (title, category.unwrap_or(discussion.category));
    target.shown_as("discussion")
}

fn set_closed(hub: &mut Hub, input: &Input, reason: Option<&str>) -> Outcome<Nodes> {
    reason.map_or(Ok(()), |reason| check_one_of("reason", reason, &["RESOLVED", "OUTDATED", "DUPLICATE"]))?;
    let target = input.target(hub, "discussionId", &["D"], Write)?;
    target.repo.discussion_mut(target.number)?.closed = reason.map(|reason| (reason.to_owned(), input.by.at));
    target.shown_as("discussion")
}

fn comment(hub: &mut Hub, input: &Input) -> Outcome<Nodes> {
    let target = input.target(hub, "discussionId", &["D"], Participate)?;
    let parent = input.text("replyToId").map(|node| id_of(node, &["DC"])).transpose()?;
    let id = target.repo.add_discussion_comment(target.number, parent, input.required("body")?, &input.by)?.id;
    Ok(vec![("comment", format!("DC_{id}"))])
}
