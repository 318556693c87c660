//! The fields that everything with an author and a body shares.

use serde_json::Value;

use super::Place;
use super::value::{Val, admits, connection, list, object};
use crate::state::Post;

/// GraphQL's names for reactions, and REST's.
pub(super) const REACTIONS: [(&str, &str); 8] = [
    ("THUMBS_UP", "+1"),
    ("THUMBS_DOWN", "-1"),
    ("LAUGH", "laugh"),
    ("HOORAY", "hooray"),
    ("CONFUSED", "confused"),
    ("HEART", "heart"),
    ("ROCKET", "rocket"),
    ("EYES", "eyes"),
];

impl<'a> Place<'a> {
    pub(super) fn post(self, prefix: &'static str, post: &'a Post) -> Val<'a> {
        let Self { view, repo } = self;
        object!("Comment", |arguments| {
            "id" => format!("{prefix}_{}", post.id),
            "databaseId" => post.id,
            "fullDatabaseId" => post.id.to_string(),
            "author" => view.actor(&post.author),
            "authorAssociation" => repo.association(&post.author),
            "body" | "bodyText" | "bodyHTML" => &post.body,
            "createdAt" | "publishedAt" => post.created,
            "updatedAt" => post.updated,
            "lastEditedAt" | "editor" => (),
            "includesCreatedEdit" => false,
            "isMinimized" => post.minimized.is_some(),
            "minimizedReason" => post.minimized.as_ref().map(|reason| reason.to_lowercase().replace('_', "-")),
            "viewerDidAuthor" => post.author == view.viewer.login,
            "repository" => self.repository(),
            "reactions" => self.reactions(post, arguments),
            "reactionGroups" => list(REACTIONS.map(|(name, content)| {
                let reactors = move || post.reactions.iter().filter(move |it| it.content == content).map(|it| &it.by.login);
                object!("ReactionGroup", |arguments| {
                    "content" => name,
                    "users" | "reactors" => view.people(arguments, reactors()),
                    "viewerHasReacted" => reactors().any(|login| *login == view.viewer.login),
                })
            })),
        })
    }

    fn reactions(self, post: &'a Post, arguments: &Value) -> Val<'a> {
        let named =
            post.reactions.iter().filter_map(|it| Some((REACTIONS.iter().find(|known| known.1 == it.content)?.0, it)));
        let wanted = named.filter(|(name, _)| admits(&arguments["content"], name)).map(|(name, reaction)| {
            object!("Reaction", |_| {
                "id" => format!("REA_{}", reaction.id),
                "databaseId" => reaction.id,
                "content" => name,
                "user" => self.view.account_of_kind("User", &reaction.by.login),
                "createdAt" => reaction.by.at,
            })
        });
        connection("Reaction", arguments, wanted)
    }
}

/// Sorts by an `orderBy` argument. Without one, the oldest come first unless `newest_first`.
pub(super) fn order<T>(items: &mut [T], arguments: &Value, newest_first: bool, post: impl Fn(&T) -> &Post) {
    let by = &arguments["orderBy"];
    items.sort_by_key(|item| if by["field"] == "UPDATED_AT" { post(item).updated } else { post(item).created });
    if by["direction"].as_str().map_or(newest_first, |direction| direction == "DESC") {
        items.reverse();
    }
}
