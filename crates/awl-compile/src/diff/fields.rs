//! Which way each field of the Policy widens authority. A test fails until a new field has its row here.

use Effect::{Allows, Any, Cap, Denies, Feature, Gate, Grants, Guards, Least, Limits, Most, Ranked, Requires};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// It grants nothing, nor does anything under it.
    None,
    /// Adding it widens. While it stays, its own keys are compared.
    Feature,
    /// Removing it widens. While it stays, its own keys are compared.
    Gate,
    /// A list that widens as it grows.
    Allows,
    /// The same, but with no list everything is allowed.
    Limits,
    /// A list that widens as it shrinks.
    Denies,
    /// A number that widens as it rises.
    Most,
    /// The same, but with no number there is no limit.
    Cap,
    /// A number that widens as it falls.
    Least,
    /// Setting it widens, and so does changing it.
    Grants,
    /// A switch that widens when it goes off.
    Guards,
    /// A condition: removing or changing it widens.
    Requires,
    /// Words from narrowest to widest. `""` is no value; where it stands twice, that may mean anything in between.
    Ranked(&'static [&'static str]),
    /// No change can be known to narrow.
    Any,
}

const NONE: Effect = Effect::None;
const INTEGRITY: Effect = Ranked(&["merged", "approved", "", "unapproved", "", "none"]);
const AUTHORS: Effect = Ranked(&["merged", "approved", "unapproved", "none"]);

/// For the keys under a path: their names, separated by spaces, and their effect. `*` is any one key, and the first
/// match holds.
type Rows = (&'static str, &'static [(&'static str, Effect)]);

const FIELDS: &[Rows] = &[
    ("", &[("prompt", NONE)]),
    ("workflow", &[("id name emoji source tracker-id", NONE), ("lax", Grants)]),
    (
        "start",
        &[
            ("roles bots", Allows),
            ("skip-roles skip-bots", Denies),
            ("slash_command label_command", Feature),
            ("skip-if-match skip-if-no-match skip-if-check-failing user-rate-limit", Gate),
            ("stop-after cooldown", Requires),
            ("allow-bot-authored-trigger-comment github-token github-app", Grants),
            ("stale-check", Ranked(&["full", "true", "false"])),
            // The writes that these make show as the jobs' permissions.
            ("reaction status-comment lock-for-agent sources", NONE),
        ],
    ),
    ("start.forks", &[("pull_request_target", Limits), ("*", Allows)]),
    ("start.slash_command", &[("name strategy", Any), ("events", Limits)]),
    ("start.label_command", &[("name names", Allows), ("events", Limits), ("remove_label", NONE), ("strategy", Any)]),
    ("start.skip-if-match", &[("query scope", Any), ("max", Most)]),
    ("start.skip-if-no-match", &[("query scope", Any), ("min", Least)]),
    ("start.skip-if-check-failing", &[("include branch", Any), ("exclude", Allows), ("allow-pending", Grants)]),
    (
        "start.user-rate-limit",
        &[("max-runs-per-window", Most), ("window", Least), ("events", Any), ("ignored-roles", Allows)],
    ),
    ("experiments", &[("storage", Ranked(&["cache", "repo"])), ("evals", Grants), ("*", NONE)]),
    (
        "engine",
        &[
            // Which program runs, who receives the repository's text, and with what key.
            (
                "id model-provider url api-target key key-header headers auth version integrity runtime runtime-id provider",
                Any,
            ),
            ("command args config behaviors permission-mode lsp skills", Grants),
            // The budget caps what these can cost.
            ("model detection-model fallback-models model-routing wire-api max-continuations harness mcp", NONE),
            ("agent bare cwd user-agent display-name description experimental concurrency models", NONE),
        ],
    ),
    ("engine.env", &[("*", Grants)]),
    (
        "engine.model-rules",
        &[("allowed", Limits), ("blocked", Denies), ("providers default-ai-credits-pricing", Any), ("*", NONE)],
    ),
    (
        "budget",
        &[
            ("max-ai-credits max-turns max-turn-cache-misses timeout-minutes detection-credits", Most),
            ("max-tool-calls max-tool-denials", Cap),
        ],
    ),
    ("budget.max-daily-ai-credits", &[("value", Most), ("continue-on-error", Grants)]),
    (
        "network",
        &[
            ("allowed", Allows),
            ("blocked", Denies),
            ("allowed-input allowed-by-caller", Grants),
            ("hosted-web", Feature),
        ],
    ),
    ("network.ecosystems", &[("*", Allows)]),
    ("network.hosted-web", &[("allowed", Limits), ("blocked", Denies), ("max-uses", Cap)]),
    ("network.firewall", &[("ssl-bump", Any), ("allow-urls", Limits)]),
    ("sandbox", &[("excluded-env", Denies), ("service-ports", Allows)]),
    (
        "sandbox.agent",
        &[
            ("id runtime token-steering", NONE),
            ("mounts allow-host-ports", Allows),
            ("memory", Requires),
            ("ca-cert env", Grants),
        ],
    ),
    ("sandbox.agent.config.filesystem", &[("deny-read deny-write", Denies), ("allow-write", Any)]),
    (
        "tools",
        &[
            ("github edit web-fetch web-search playwright agentic-workflows", Feature),
            ("bash", Allows),
            ("cli-proxy timeout startup-timeout", NONE),
        ],
    ),
    ("tools.playwright", &[("version", Any)]),
    (
        "tools.github",
        &[
            ("mode", Ranked(&["local", "gh-proxy"])),
            ("toolsets trusted-users approval-labels endorsement-reactions", Allows),
            ("allowed allowed-repos", Limits),
            ("blocked-users refusal-labels disapproval-reactions", Denies),
            ("min-integrity", INTEGRITY),
            ("endorser-min-integrity", AUTHORS),
            ("disapproval-integrity", Ranked(&["none", "unapproved", "approved", "merged"])),
            ("integrity-proxy", Guards),
            ("github-token github-app reactions private-to-public-flows", Grants),
        ],
    ),
    ("tools.servers", &[("*", Feature)]),
    (
        "tools.servers.*",
        &[
            ("command container url version args entrypoint entrypointArgs type", Any),
            ("env headers auth", Grants),
            ("mounts", Allows),
            ("allowed", Limits),
            ("registry", NONE),
        ],
    ),
    ("tools.servers.*.network", &[("allowed", Any)]),
    ("tools.scripts", &[("*", Feature)]),
    (
        "tools.scripts.*",
        &[("description timeout", NONE), ("inputs script run py go dependencies", Any), ("env", Grants)],
    ),
    ("memory", &[("cache-memory repo-memory comment-memory", Feature), ("trust", NONE)]),
    (
        "memory.comment-memory",
        &[
            ("max", Most),
            ("target memory-id", Any),
            ("target-repo github-token github-app", Grants),
            ("footer", NONE),
            ("staged", Guards),
        ],
    ),
    ("memory.*", &[("*", Feature)]),
    (
        "memory.*.*",
        &[
            ("id description format-json", NONE),
            ("allowed-extensions file-glob", Limits),
            ("validation", Requires),
            ("key branch-name branch-prefix wiki", Any),
            ("restore-only", Guards),
            ("scope", Ranked(&["workflow", "repo"])),
            ("target-repo create-orphan github-token github-app github-app-read github-app-write", Grants),
            ("max-file-size max-file-count max-patch-size", Most),
        ],
    ),
    (
        "detection",
        &[
            ("enabled", Guards),
            ("prompt engine max-ai-credits", Any),
            ("continue-on-error report-as-issue", Grants),
            // These shape the job, and are compared there.
            ("steps post-steps runs-on", NONE),
        ],
    ),
    (
        "outputs",
        &[
            ("staged", Guards),
            ("github-token github-app data report-failure-as-issue failure-issue-repo", Grants),
            ("allowed-domains", Allows),
            ("allowed-github-references mentions max-bot-mentions", Any),
            ("max-patch-size max-patch-files", Most),
            ("urls footer body-footer messages activation-comments group-reports", NONE),
            ("threat-detection runs-on steps env needs environment concurrency-group id-token timeout-minutes", NONE),
            ("*", Feature),
        ],
    ),
    ("outputs.jobs", &[("*", Feature)]),
    ("outputs.scripts", &[("*", Feature)]),
    ("outputs.actions", &[("*", Feature)]),
    ("outputs.dispatch-repository", &[("*", Feature)]),
    ("outputs.*.*", &[("max", Most), ("staged", Guards), ("description output required samples", NONE), ("*", Any)]),
    ("outputs.update-issue", &[("status title body", Any)]),
    ("outputs.update-discussion", &[("title body labels", Any)]),
    ("outputs.update-pull-request", &[("title body", Any)]),
    (
        "outputs.*",
        &[
            ("max max-labels max-uploads max-size max-size-bytes", Most),
            ("staged draft signed-commits check-branch-protection", Guards),
            ("allowed allowed-labels allowed-fields allowed-reasons allowed-add allowed-remove allowed-events", Limits),
            ("allowed-files allowed-branches allowed-paths allowed-reviewers", Limits),
            ("allowed-repos allowed-pull-request-repos allowed-base-branches allowed-refs allowed-exts", Allows),
            ("allowed-workflows allowed-pull-requests workflows allows-comment-ids", Allows),
            ("labels fallback-labels assignees reviewers team-reviewers", Allows),
            ("blocked required-labels parent-required-labels sub-required-labels excluded-files", Denies),
            ("required-title-prefix parent-title-prefix sub-title-prefix required-category category project", Requires),
            ("protected-files", Ranked(&["blocked", "fallback-to-issue", "", "request-review", "", "allowed"])),
            ("github-token github-app github-token-for-extra-empty-commit head-github-token head-github-app", Grants),
            ("target-repo head-repo pull-request-repo target-owner issues pull-requests discussions", Grants),
            ("create-issue create-if-missing auto-create group views field-definitions expires", Grants),
            (
                "close-older-issues close-older-discussions close-older-pull-requests close-older-key hide-older-comments",
                Grants,
            ),
            (
                "auto-merge auto-close-issue allow-empty allow-workflows allow-body stacked update-branch comment",
                Grants,
            ),
            ("preserve-branch-name recreate-ref unassign-first supersede-older-reviews", Grants),
            ("fallback-to-issue fallback-as-issue fallback-as-pull-request", Grants),
            ("target", Ranked(&["", "triggering", "", "*"])),
            ("target-ref base base-branch branch branch-prefix custom-agent state-reason filters", Any),
            ("allowed-team-reviewers max-patch-size max-patch-files retention-days", Any),
            ("title-prefix commit-title-suffix footer body-footer output name driver model custom-instructions", NONE),
            ("samples required require-temporary-id deduplicate-by-title group-by-day min-body-length resolved", NONE),
            ("normalize-closing-keywords issue-intent report-as-failure operation side skip-archive defaults", NONE),
            ("ignore-if-error if-no-changes ignore-missing-branch-failure", NONE),
        ],
    ),
    (
        "observability.otlp",
        &[("endpoint", Allows), ("headers", Grants), ("if-missing attributes resource-attributes", NONE)],
    ),
];

/// `None` for a map whose keys have rows of their own, and for a field that has no row.
pub(super) fn effect(path: &str) -> Option<Effect> {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    let is_at = |pattern: &str| {
        let same_length = pattern.split('.').count() == parent.split('.').count();
        same_length && pattern.split('.').zip(parent.split('.')).all(|(wanted, found)| wanted == found || wanted == "*")
    };
    let mut rows = FIELDS.iter().filter(|(pattern, _)| is_at(pattern)).flat_map(|(_, rows)| *rows);
    rows.find(|(names, _)| names.split(' ').any(|name| name == key || name == "*")).map(|(_, effect)| *effect)
}

#[cfg(test)]
mod tests {
    use awl_syntax::Config;
    use serde_json::Value as Json;

    use super::*;

    fn undecided(path: &str, schema: &Json, found: &mut Vec<String>) {
        if !matches!(effect(path), None | Some(Feature | Gate)) {
            return;
        }
        let forms = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
        let is_by_id = ["memory.cache-memory", "memory.repo-memory"].contains(&path);
        let named = forms.iter().filter(|_| !is_by_id).filter_map(|form| form["properties"].as_object()).flatten();
        let rest = forms
            .iter()
            .map(|form| &form[if is_by_id { "items" } else { "additionalProperties" }])
            .filter(|rest| rest.is_object());
        let inner: Vec<_> =
            named.map(|(key, schema)| (key.as_str(), schema)).chain(rest.map(|rest| ("NAME", rest))).collect();
        if inner.is_empty() && effect(path).is_none() {
            found.push(path.to_owned());
        }
        for (key, schema) in inner {
            undecided(format!("{path}.{key}").trim_start_matches('.'), schema, found);
        }
    }

    #[test]
    fn every_field_of_the_policy_is_decided() {
        let mut found = Vec::new();
        undecided("", &awl_outputs::Policy::schema(), &mut found);
        assert!(found.is_empty(), "say in diff/fields.rs which way these widen authority: {}", found.join(" "));
    }
}
