//! Discussions, their categories and comments.

use serde_json::Value;

use super::Place;
use super::posts::order;
use super::value::{Val, admits, connection, object};
use crate::state::{Discussion, Post};

impl<'a> Place<'a> {
    pub(super) fn discussions(self, arguments: &Value) -> Val<'a> {
        let wanted = |it: &&Discussion| {
            admits(&arguments["categoryId"], &format!("DIC_{}", it.category))
                && admits(&arguments["states"], if it.closed.is_some() { "CLOSED" } else { "OPEN" })
        };
        let mut found: Vec<&Discussion> = self.repo.discussions.values().filter(wanted).collect();
        order(&mut found, arguments, true, |discussion| &discussion.post);
        connection("Discussion", arguments, found.into_iter().map(|discussion| self.discussion(discussion)))
    }

    pub(super) fn categories(self, arguments: &Value) -> Val<'a> {
        connection("DiscussionCategory", arguments, self.repo.categories.iter().map(|(id, _)| self.category(*id)))
    }

    fn category(self, id: u64) -> Val<'a> {
        let json = self.repo.category_json(id);
        object!("DiscussionCategory", |_| {
            "id" => &json["node_id"],
            "name" => &json["name"],
            "slug" => &json["slug"],
            "description" | "emoji" => "",
            "isAnswerable" => &json["is_answerable"],
        })
    }

    pub(super) fn discussion_part(self, prefix: &str, id: u64) -> Option<Val<'a>> {
        let mut all = self.repo.discussions.values();
        let part = match prefix {
            "D" => self.discussion(all.find(|discussion| discussion.post.id == id)?),
            "DC" => all.find_map(|it| {
                Some(self.discussion_comment(it, it.comments.iter().find(|(post, _)| post.id == id)?))
            })?,
            _ => self.category(self.repo.categories.iter().find(|(known, _)| *known == id)?.0),
        };
        Some(self.guarded("discussions", || part))
    }

    pub(super) fn discussion(self, discussion: &'a Discussion) -> Val<'a> {
        let object = object!("Discussion", |arguments| {
            "number" => discussion.number,
            "title" => &discussion.title,
            "url" => self.repo.web(format_args!("/discussions/{}", discussion.number)),
            "category" => self.category(discussion.category),
            "closed" => discussion.closed.is_some(),
            "closedAt" => discussion.closed.as_ref().map(|(_, at)| *at),
            "stateReason" => discussion.closed.as_ref().map(|(reason, _)| reason),
            "locked" | "isAnswered" => false,
            "answer" | "answerChosenAt" | "answerChosenBy" => (),
            "upvoteCount" => 0,
            "labels" => self.labels(arguments, self.repo.labels_of(&discussion.labels)),
            "comments" => self.replies(discussion, None, arguments),
            + self.post("D", &discussion.post)
        });
        self.guarded("discussions", || object)
    }

    fn replies(self, discussion: &'a Discussion, to: Option<u64>, arguments: &Value) -> Val<'a> {
        let comments = discussion.comments.iter().filter(|(_, parent)| *parent == to);
        connection("DiscussionComment", arguments, comments.map(|comment| self.discussion_comment(discussion, comment)))
    }

    fn discussion_comment(self, discussion: &'a Discussion, (post, parent): &'a (Post, Option<u64>)) -> Val<'a> {
        object!("DiscussionComment", |arguments| {
            "url" => &self.repo.discussion_comment_json(discussion, post, *parent)["html_url"],
            "discussion" => self.discussion(discussion),
            "isAnswer" => false,
            "upvoteCount" => 0,
            "replyTo" => parent.and_then(|id| self.discussion_part("DC", id)),
            "replies" => self.replies(discussion, Some(post.id), arguments),
            + self.post("DC", post)
        })
    }
}
