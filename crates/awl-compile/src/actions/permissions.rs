//! The `permissions` of a job.

use awl_policy::{Level, Permissions, Scope};
use awl_syntax::config::{Json, any_of};
use awl_syntax::{Config, Node, Reader, Word};

/// What a token may do. It is printed with the reason for each scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenPermissions(pub Permissions);

/// What `read-all` and `write-all` cover. Later scopes are left out: not every host knows them.
const CLASSIC: [Scope; 12] = [
    Scope::Actions,
    Scope::Attestations,
    Scope::Checks,
    Scope::Contents,
    Scope::Deployments,
    Scope::Discussions,
    Scope::Issues,
    Scope::Packages,
    Scope::Pages,
    Scope::PullRequests,
    Scope::SecurityEvents,
    Scope::Statuses,
];

impl Config for TokenPermissions {
    fn accepts(node: &Node) -> bool {
        node.as_map().is_some() || node.as_str().is_some()
    }

    fn expected() -> String {
        "`read-all` or a map of scopes".into()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let everything = match node.as_str() {
            Some("read-all") => Level::Read,
            Some("write-all") => Level::Write,
            Some(word) => {
                reader.mismatch(node, &Self::expected()).suggest(word, ["read-all", "write-all"]);
                return None;
            }
            None => node.get("all").and_then(|level| reader.read_at("all", level)).unwrap_or_default(),
        };
        let mut levels: Vec<_> = CLASSIC.iter().map(|&scope| (scope, everything)).collect();
        for entry in node.entries().iter().filter(|entry| entry.key != "all") {
            let Some(&scope) = Scope::ALL.iter().find(|scope| scope.word() == entry.key) else {
                let message = format!("unknown permission `{}`", entry.key);
                let known = Scope::ALL.iter().map(Word::word);
                reader
                    .diagnostics
                    .error("unknown-key", entry.key_span, message)
                    .help("remove it")
                    .suggest(&entry.key, known);
                continue;
            };
            match (scope, reader.read_at(&entry.key, &entry.value)) {
                (Scope::IdToken | Scope::CopilotRequests, Some(Level::Read))
                | (Scope::Models | Scope::VulnerabilityAlerts, Some(Level::Write)) => {
                    let problem = format!("cannot give `{scope}` the level {}", entry.value.describe());
                    reader.invalid(entry.value.span, problem).help("GitHub has no such level for this scope");
                }
                (_, Some(_)) if !scope.is_for_jobs() => {
                    let message =
                        format!("`{scope}` has no effect: a job's token has no such permission to give or withhold");
                    reader
                        .diagnostics
                        .warning("no-effect", entry.key_span, message)
                        .help("ask for it under `github-app.permissions`");
                }
                (_, Some(level)) => {
                    levels.retain(|&(other, _)| other != scope);
                    levels.push((scope, level));
                }
                (_, None) => {}
            }
        }
        Some(Self(levels.into_iter().collect()))
    }

    fn write(&self) -> Node {
        Node::map(self.0.iter().filter(|(scope, _)| scope.is_for_jobs()).map(|(scope, grant)| {
            let reason = if grant.reasons.is_empty() { "the author's choice".into() } else { grant.reasons.join(", ") };
            (scope.word(), grant.level.write().comment(reason))
        }))
    }

    fn schema() -> Json {
        let scopes = Scope::ALL.iter().map(Word::word).chain(["all"]);
        let properties: Json = scopes.map(|scope| (scope, Level::schema())).collect();
        any_of([
            serde_json::json!({ "type": "string", "enum": ["read-all", "write-all"] }),
            serde_json::json!({ "type": "object", "properties": properties, "additionalProperties": false }),
        ])
    }
}
