//! Text with an author: the opening of an item, a comment, a review or a release.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{IDS_PER_REPO, Repo, Stamp};
use crate::refusal::{Outcome, check_length, check_one_of, validate};

const MAX_BODY: usize = 65_536;
const REACTIONS: [&str; 8] = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

#[derive(Clone)]
pub(crate) struct Post {
    pub(crate) id: u64,
    pub(crate) author: String,
    pub(crate) body: String,
    pub(crate) created: Timestamp,
    pub(crate) updated: Timestamp,
    pub(crate) reactions: Vec<Reaction>,
    /// Why it is hidden, if it is.
    pub(crate) minimized: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Reaction {
    pub(crate) id: u64,
    pub(crate) content: String,
    pub(crate) by: Stamp,
}

impl Post {
    pub(crate) fn edit(&mut self, body: &str, at: Timestamp) -> Outcome {
        check_length("body", body, MAX_BODY)?;
        (self.body, self.updated) = (body.to_owned(), at);
        Ok(())
    }

    /// The reaction, and whether it is new.
    pub(crate) fn react(&mut self, content: &str, by: &Stamp) -> Outcome<(Reaction, bool)> {
        check_one_of("a reaction", content, &REACTIONS)?;
        if let Some(known) = self.reactions.iter().find(|known| known.content == content && known.by.login == by.login)
        {
            return Ok((known.clone(), false));
        }
        let id = self.reactions.last().map_or(self.id % IDS_PER_REPO * 1000, |last| last.id) + 1;
        let reaction = Reaction { id, content: content.to_owned(), by: by.clone() };
        self.reactions.push(reaction.clone());
        Ok((reaction, true))
    }
}

impl Repo {
    pub(super) fn new_post(&self, body: &str, by: &Stamp) -> Outcome<Post> {
        check_length("body", body, MAX_BODY)?;
        let (id, author, body) = (self.next_id(), by.login.clone(), body.to_owned());
        Ok(Post { id, author, body, created: by.at, updated: by.at, reactions: Vec::new(), minimized: None })
    }

    pub(super) fn new_comment(&self, body: &str, by: &Stamp) -> Outcome<Post> {
        validate(!body.trim().is_empty(), "Body cannot be blank")?;
        self.new_post(body, by)
    }

    /// The fields that all posts share. `kind` starts the node id.
    pub(crate) fn post_json(&self, kind: &str, post: &Post, url: String, html_url: String) -> Value {
        let mut reactions = json!({"url": format!("{url}/reactions"), "total_count": post.reactions.len()});
        for content in REACTIONS {
            reactions[content] = json!(post.reactions.iter().filter(|reaction| reaction.content == content).count());
        }
        json!({
            "id": post.id, "node_id": format!("{kind}_{}", post.id), "url": url, "html_url": html_url,
            "user": self.site.user(&post.author), "author_association": self.association(&post.author),
            "body": post.body, "created_at": post.created, "updated_at": post.updated, "reactions": reactions,
        })
    }

    pub(crate) fn reaction_json(&self, reaction: &Reaction) -> Value {
        json!({
            "id": reaction.id, "node_id": format!("REA_{}", reaction.id), "content": reaction.content,
            "user": self.site.user(&reaction.by.login), "created_at": reaction.by.at,
        })
    }
}

pub(crate) fn check_title(title: &str) -> Outcome {
    validate(!title.trim().is_empty(), "title can't be blank")?;
    check_length("title", title, 256)
}
