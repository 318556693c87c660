//! Mutations. Each changes the state, and names the nodes that its payload shows.

mod discussions;
mod issues;
mod projects;
mod pulls;

use serde_json::Value;

use super::execute::unserved;
use super::value::{Val, object, text};
use super::{View, split_id, unknown_node};
use crate::access::{Grant, Need};
use crate::refusal::{Outcome, Refusal};
use crate::state::{Hub, Post, Repo, Stamp};

/// The node id that each field of the payload stands for.
pub(super) type Nodes = Vec<(&'static str, String)>;

type Mutation = (&'static str, fn(&mut Hub, &Input) -> Outcome<Nodes>);

const TABLES: [&[Mutation]; 4] = [issues::MUTATIONS, pulls::MUTATIONS, discussions::MUTATIONS, projects::MUTATIONS];

struct Input<'a> {
    viewer: &'a Grant,
    by: Stamp,
    fields: &'a Value,
}

/// A node that a mutation is about.
struct Target<'a> {
    repo: &'a mut Repo,
    /// The number of the issue, pull request or discussion that it is or belongs to.
    number: u64,
    id: u64,
    node: String,
}

pub(super) fn run(hub: &mut Hub, viewer: &Grant, name: &str, fields: &Value) -> Outcome<Nodes> {
    let (_, change) =
        TABLES.into_iter().flatten().find(|(known, _)| *known == name).ok_or_else(|| unserved("Mutation", name))?;
    change(hub, &Input { viewer, by: Stamp::now(&viewer.login), fields })
}

pub(super) fn payload<'a>(view: View<'a>, mutation: &str, nodes: Nodes) -> Val<'a> {
    Val::object(&format!("{}Payload", super::issues::capitalized(mutation)), move |field, _| {
        let node = |name: &str| nodes.iter().find(|(known, _)| *known == name).map(|(_, id)| Val::from(view.node(id)));
        match field {
            "clientMutationId" => Some(().into()),
            "commentEdge" => node("comment").map(|node| object!("IssueCommentEdge", |_| { "node" => node.clone(), })),
            _ => node(field),
        }
    })
}

impl Input<'_> {
    fn text(&self, field: &str) -> Option<&str> {
        self.fields[field].as_str()
    }

    fn required(&self, field: &str) -> Outcome<&str> {
        self.text(field).ok_or_else(|| Refusal::unprocessable(format!("Argument '{field}' is required")))
    }

    fn list(&self, field: &str) -> impl Iterator<Item = &Value> {
        self.fields[field].as_array().into_iter().flatten()
    }

    /// The number in the node id at `field`, which must have one of these prefixes.
    fn id(&self, field: &str, prefixes: &[&str]) -> Outcome<u64> {
        id_of(self.required(field)?, prefixes)
    }

    /// The repository at `repositoryId`, if the viewer may write this kind of thing there.
    fn repository<'h>(&self, hub: &'h mut Hub, permission: &str, need: Need) -> Outcome<&'h mut Repo> {
        let id = self.id("repositoryId", &["R"])?;
        let repo = hub.repos.iter_mut().find(|repo| repo.id == id && !repo.deleted);
        let repo = repo.ok_or_else(|| unknown_node(text(&self.fields["repositoryId"])))?;
        self.viewer.check(repo, permission, need).map(|()| repo)
    }

    /// The node at `field`, if it has one of these prefixes and the viewer may change it.
    fn target<'h>(&self, hub: &'h mut Hub, field: &str, prefixes: &[&str], need: Need) -> Outcome<Target<'h>> {
        let (node, id) = (self.required(field)?, self.id(field, prefixes)?);
        let index = hub.holder_of(id).ok_or_else(|| unknown_node(node))?;
        let repo = &mut hub.repos[index];
        let issue = repo.issues.values().find(|issue| {
            let reviews = issue.pull.iter().flat_map(|pull| pull.reviews.iter().map(|review| &review.post));
            let threads = issue.pull.iter().flat_map(|pull| pull.comments.iter().map(|comment| &comment.post));
            [&issue.post].into_iter().chain(&issue.comments).chain(reviews).chain(threads).any(|post| post.id == id)
        });
        let discussion = || {
            repo.discussions.values().find(|it| it.post.id == id || it.comments.iter().any(|(post, _)| post.id == id))
        };
        let found =
            issue.map(|it| (it.number, it.permission())).or_else(|| Some((discussion()?.number, "discussions")));
        let (number, permission) = found.ok_or_else(|| unknown_node(node))?;
        self.viewer.check(repo, permission, need)?;
        Ok(Target { repo, number, id, node: node.to_owned() })
    }
}

fn id_of(node: &str, prefixes: &[&str]) -> Outcome<u64> {
    split_id(node).filter(|(prefix, _)| prefixes.contains(prefix)).map(|(_, id)| id).ok_or_else(|| unknown_node(node))
}

impl Target<'_> {
    fn post(&mut self) -> Outcome<&mut Post> {
        let mut posts: Vec<&mut Post> = Vec::new();
        if let Some(issue) = self.repo.issues.get_mut(&self.number) {
            posts.extend([&mut issue.post].into_iter().chain(&mut issue.comments));
            for pull in &mut issue.pull.as_mut_slice().iter_mut() {
                posts.extend(pull.reviews.iter_mut().map(|review| &mut review.post));
                posts.extend(pull.comments.iter_mut().map(|comment| &mut comment.post));
            }
        } else if let Some(discussion) = self.repo.discussions.get_mut(&self.number) {
            posts
                .extend([&mut discussion.post].into_iter().chain(discussion.comments.iter_mut().map(|(post, _)| post)));
        }
        posts.into_iter().find(|post| post.id == self.id).ok_or_else(|| unknown_node(&self.node))
    }

    /// A payload that shows this node.
    fn shown_as(self, field: &'static str) -> Outcome<Nodes> {
        Ok(vec![(field, self.node)])
    }
}
