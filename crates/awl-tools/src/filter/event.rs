//! The event file that the agent sees.

use std::sync::Mutex;

use serde_json::{Map, Value};

use super::rest::{Place, remove_credentials};
use super::{Filter, Withheld};
use crate::lock;

/// What is left of a withheld item: enough to tell which one it is, and nothing that its author worded.
const IDENTIFIERS: &[&str] =
    &["id", "node_id", "number", "html_url", "url", "state", "draft", "author_association", "labels", "created_at"];

/// Parts of a payload that are judged as the API's are.
const ITEMS: &[&str] = &[
    "answer",
    "comment",
    "commits",
    "discussion",
    "head_commit",
    "issue",
    "pull_request",
    "review",
    "thread",
    "workflow_run",
];
/// Parts that take write access to word, or that hold only names.
const SETTINGS: &[&str] = &[
    "assignee",
    "changes",
    "client_payload",
    "deployment",
    "deployment_status",
    "enterprise",
    "inputs",
    "installation",
    "label",
    "merge_group",
    "milestone",
    "organization",
    "pusher",
    "release",
    "repository",
    "requested_reviewer",
    "requested_team",
    "sender",
    "workflow",
];

impl Filter {
    /// The webhook payload, less what the agent's tools would withhold.
    pub async fn event(&self, event: &Value) -> Value {
        let mut event = event.clone();
        remove_credentials(&mut event);
        if !self.limits_authors() {
            return event;
        }
        let is_vouched = match (event["ref"].as_str(), event.get("pusher")) {
            (Some(pushed), Some(_)) => self.judge_revision(pushed, &self.home).await.is_ok(),
            _ => false,
        };
        let (place, withheld) = (Place { repo: Some(self.home.clone()), is_vouched }, Mutex::default());
        for (key, part) in event.as_object_mut().into_iter().flatten() {
            let verdict = match key.as_str() {
                key if SETTINGS.contains(&key) || !(part.is_object() || part.is_array()) => Ok(()),
                key if ITEMS.contains(&key) => self.sift(part, &place, &withheld).await,
                key => self.judge_unknown(&format!("the event's `{key}`"), Some(&self.home)),
            };
            if let Err(refused) = verdict {
                *part = identifiers(part, &refused);
                lock(&withheld).push(refused);
            }
        }
        let withheld = lock(&withheld);
        // An edit's payload holds the words from before it.
        if let Some(fields) = event.as_object_mut().filter(|_| !withheld.is_empty()) {
            fields.shift_remove("changes");
        }
        self.record("the event file", withheld.iter());
        event
    }
}

fn identifiers(item: &Value, refused: &Withheld) -> Value {
    let mut kept: Map<_, _> =
        IDENTIFIERS.iter().filter_map(|&key| Some((key.into(), item.get(key)?.clone()))).collect();
    for (key, inner) in [("user", "login"), ("head", "sha"), ("base", "sha"), ("pull_request", "url")] {
        if let Some(value) = item[key].get(inner) {
            kept.insert(key.into(), serde_json::json!({ inner: value }));
        }
    }
    kept.insert("withheld".into(), refused.reason.clone().into());
    kept.into()
}
