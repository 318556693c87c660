//! Check runs and commit statuses.

use serde_json::{Value, json};

use super::{Repo, Stamp, merged};
use crate::git::Oid;
use crate::refusal::{Outcome, check_one_of};

const UNFINISHED: [&str; 2] = ["queued", "in_progress"];
const CONCLUSIONS: [&str; 7] =
    ["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"];

pub(crate) struct Check {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) commit: Oid,
    /// Its conclusion, or its status while it has none.
    pub(crate) result: String,
    pub(crate) external_id: Option<String>,
    /// The title, summary, text and annotations, as they were sent.
    pub(crate) output: Value,
    pub(crate) by: Stamp,
}

pub(crate) struct Status {
    pub(crate) id: u64,
    pub(crate) commit: Oid,
    pub(crate) context: String,
    pub(crate) state: String,
    pub(crate) description: Option<String>,
    pub(crate) by: Stamp,
}

/// Checks a word that is either a conclusion or the status of something unfinished.
pub(crate) fn check_result(result: &str) -> Outcome {
    check_one_of("conclusion", result, &[&CONCLUSIONS[..], &UNFINISHED].concat())
}

/// The `status` and `conclusion` that such a word stands for.
pub(crate) fn status_and_conclusion(result: &str) -> (&str, Option<&str>) {
    if UNFINISHED.contains(&result) { (result, None) } else { ("completed", Some(result)) }
}

impl Repo {
    pub(crate) fn add_check(&mut self, name: &str, commit: Oid, result: &str, by: &Stamp) -> Outcome<&mut Check> {
        check_result(result)?;
        let (id, name, result, by) = (self.next_id(), name.to_owned(), result.to_owned(), by.clone());
        Ok(self.checks.push_mut(Check { id, name, commit, result, external_id: None, output: Value::Null, by }))
    }

    pub(crate) fn check_json(&self, check: &Check) -> Value {
        let Check { id, name, commit, result, external_id, output, by } = check;
        let (status, conclusion) = status_and_conclusion(result);
        let (url, page) = (self.api(format_args!("/check-runs/{id}")), self.web(format_args!("/runs/{id}")));
        let slug = by.login.strip_suffix("[bot]").unwrap_or("github-actions");
        let app = json!({
            "id": 1, "node_id": "A_1", "slug": slug, "name": slug, "description": null, "owner": self.owner_json(),
            "external_url": self.site.url, "html_url": self.site.url, "created_at": self.created,
            "updated_at": self.created, "permissions": {}, "events": [],
        });
        json!({
            "id": id, "node_id": format!("CR_{id}"), "name": name, "head_sha": commit, "external_id": external_id,
            "status": status, "conclusion": conclusion, "started_at": by.at, "completed_at": conclusion.map(|_| by.at),
            "output": {
                "title": output["title"], "summary": output["summary"], "text": output["text"],
                "annotations_count": output["annotations"].as_array().map_or(0, Vec::len),
                "annotations_url": format!("{url}/annotations"),
            },
            "url": url, "html_url": page, "details_url": page, "check_suite": {"id": id}, "app": app, "pull_requests": [],
        })
    }

    pub(crate) fn status_json(&self, status: &Status) -> Value {
        let Status { id, commit, context, state, description, by } = status;
        let links =
            json!({"url": self.api(format_args!("/statuses/{commit}")), "avatar_url": null, "target_url": null});
        let own = json!({
            "id": id, "node_id": format!("SC_{id}"), "context": context, "state": state, "description": description,
            "creator": self.site.user(&by.login), "created_at": by.at, "updated_at": by.at,
        });
        merged(own, links)
    }
}
