//! Discussions. They are served over GraphQL; their JSON form is the one in webhook payloads.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::posts::check_title;
use super::{Post, Repo, Stamp, merged};
use crate::refusal::{Found, Outcome, validate};

pub(crate) struct Discussion {
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) post: Post,
    pub(crate) category: u64,
    /// Why and when.
    pub(crate) closed: Option<(String, Timestamp)>,
    pub(crate) labels: Vec<u64>,
    /// Each with the id of the comment that it replies to, if any.
    pub(crate) comments: Vec<(Post, Option<u64>)>,
}

impl Repo {
    pub(crate) fn discussion(&self, number: u64) -> Outcome<&Discussion> {
        self.discussions.get(&number).found()
    }

    pub(crate) fn discussion_mut(&mut self, number: u64) -> Outcome<&mut Discussion> {
        self.discussions.get_mut(&number).found()
    }

    pub(crate) fn create_discussion(
        &mut self,
        number: Option<u64>,
        category: u64,
        title: &str,
        body: &str,
        by: &Stamp,
    ) -> Outcome<u64> {
        validate(self.settings.has_discussions, "Discussions are not enabled for this repository")?;
        check_title(title)?;
        let (post, title) = (self.new_post(body, by)?, title.to_owned());
        let number = self.take_number(number)?;
        let discussion =
            Discussion { number, title, post, category, closed: None, labels: Vec::new(), comments: Vec::new() };
        self.discussions.insert(number, discussion);
        Ok(number)
    }

    pub(crate) fn add_discussion_comment(
        &mut self,
        number: u64,
        reply_to: Option<u64>,
        body: &str,
        by: &Stamp,
    ) -> Outcome<&mut Post> {
        let post = self.new_comment(body, by)?;
        let discussion = self.discussion_mut(number)?;
        let is_top_level = |id| discussion.comments.iter().any(|(post, parent)| post.id == id && parent.is_none());
        validate(reply_to.is_none_or(is_top_level), "Parent comment is already in a thread, cannot reply to it")?;
        discussion.post.updated = discussion.post.updated.max(by.at);
        Ok(&mut discussion.comments.push_mut((post, reply_to)).0)
    }

    pub(crate) fn category_json(&self, id: u64) -> Value {
        let name = self.categories.iter().find(|(known, _)| *known == id).map_or("", |(_, name)| name);
        let slug = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
        json!({
            "id": id, "node_id": format!("DIC_{id}"), "name": name, "slug": slug, "description": "", "emoji": "",
            "is_answerable": name == "Q&A", "repository_id": self.id, "created_at": self.created, "updated_at": self.created,
        })
    }

    pub(crate) fn discussion_json(&self, discussion: &Discussion) -> Value {
        let path = format!("/discussions/{}", discussion.number);
        let own = json!({
            "number": discussion.number, "title": discussion.title, "category": self.category_json(discussion.category),
            "state": if discussion.closed.is_some() { "closed" } else { "open" }, "locked": false,
            "labels": self.labels_json(&discussion.labels), "comments": discussion.comments.len(),
            "repository_url": self.api(""), "answer_html_url": null,
        });
        merged(self.post_json("D", &discussion.post, self.api(&path), self.web(&path)), own)
    }

    pub(crate) fn discussion_comment_json(&self, discussion: &Discussion, post: &Post, parent: Option<u64>) -> Value {
        let page = self.web(format_args!("/discussions/{}#discussioncomment-{}", discussion.number, post.id));
        let own = json!({"discussion_id": discussion.post.id, "parent_id": parent, "repository_url": self.name});
        merged(self.post_json("DC", post, page.clone(), page), own)
    }
}
