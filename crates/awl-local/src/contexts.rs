//! The contexts that Actions gives every job of a run.

use awl_syntax::Node;
use awl_syntax::expr::to_text;
use awl_twin::Delivery;
use serde_json::{Value as Json, json};

use crate::Workflow;
use crate::runner::Folders;
use crate::site::Site;

/// What the `github` context is made from.
pub(crate) struct Occasion<'a> {
    pub(crate) workflow: &'a Workflow,
    pub(crate) site: &'a Site<'a>,
    pub(crate) folders: &'a Folders,
    pub(crate) delivery: &'a Delivery,
    /// The commit that holds the workflow's sources.
    pub(crate) workflow_sha: &'a str,
    pub(crate) run_id: u64,
}

impl Occasion<'_> {
    pub(crate) fn github(&self) -> Json {
        let Delivery { name, actor, payload, git_ref, sha, head_ref, base_ref } = self.delivery;
        let (repository, api) = (self.site.twin.repository(), self.site.api_url());
        let tag = git_ref.strip_prefix("refs/tags/");
        json!({
            "actor": actor,
            "actor_id": to_text(&payload["sender"]["id"]),
            "api_url": api,
            "base_ref": base_ref,
            "event": payload,
            "event_name": name,
            "event_path": self.folders.event_file(),
            "graphql_url": format!("{api}/graphql"),
            "head_ref": head_ref,
            "ref": git_ref,
            "ref_name": git_ref.splitn(3, '/').last(),
            "ref_type": if tag.is_some() { "tag" } else { "branch" },
            "repository": repository,
            "repository_id": to_text(&payload["repository"]["id"]),
            "repository_owner": repository.split('/').next(),
            "run_attempt": "1",
            "run_id": self.run_id.to_string(),
            "run_number": "1",
            "server_url": self.site.server_url(),
            "sha": sha,
            "triggering_actor": actor,
            "workflow": self.workflow.tree.get("name").and_then(Node::text),
            "workflow_ref": format!("{repository}/{}@{git_ref}", self.workflow.lock.path),
            "workflow_sha": self.workflow_sha,
            "workspace": self.folders.workspace(),
        })
    }
}

/// The `inputs` context: what was given, typed as declared, over the defaults. An `Err` is GitHub's refusal.
pub(crate) fn inputs(on: &Node, event: &str, given: &Json) -> Result<Json, String> {
    if !matches!(event, "workflow_dispatch" | "workflow_call") {
        return Ok(json!({}));
    }
    let declared = on.get(event).and_then(|event| event.get("inputs")).map(Node::entries).unwrap_or_default();
    let mut names = given.as_object().into_iter().flat_map(|given| given.keys());
    if let Some(unknown) = names.find(|name| declared.iter().all(|input| input.key != **name)) {
        return Err(format!("the workflow has no input `{unknown}`"));
    }
    let typed = declared.iter().map(|input| {
        let (name, setting) = (&input.key, |key| input.value.get(key).and_then(Node::text));
        let text = given.get(name).map(to_text).or_else(|| setting("default").map(Into::into));
        if text.is_none() && setting("required") == Some("true") {
            return Err(format!("the input `{name}` is required"));
        }
        let text = text.unwrap_or_default();
        let value = match setting("type") {
            Some("boolean") => (text == "true").into(),
            Some("number") if event == "workflow_call" => text.parse().map_or(json!(0), Json::Number),
            _ => text.into(),
        };
        Ok((name.clone(), value))
    });
    typed.collect()
}
