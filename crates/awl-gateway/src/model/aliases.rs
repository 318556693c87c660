//! Turns an alias into the newest model that the provider offers and the workflow permits.

use awl_policy::engine::{ModelName, Models, Provider, plain_name};

use super::catalog::{CATALOG, undated};

/// Deeper than any sensible chain of aliases; it ends a cycle.
const DEPTH_LIMIT: usize = 8;

/// Models that a provider lists but that cannot hold a conversation with tools.
const NOT_FOR_CHAT: [&str; 8] = ["embed", "image", "audio", "tts", "realtime", "transcribe", "search", "decision"];

pub(super) struct Aliases<'a> {
    pub(super) models: &'a Models,
    pub(super) provider: Provider,
    pub(super) family: &'a str,
}

impl<'a> Aliases<'a> {
    pub(super) fn entries(&self, name: &str) -> Option<&'a [String]> {
        self.models.aliases.get(name).or_else(|| CATALOG.aliases.get(name)).map(Vec::as_slice)
    }

    /// Whether only the provider's list can say what `name` means.
    pub(super) fn needs_list(&self, name: &str) -> bool {
        name.contains('*') || self.entries(name).is_some()
    }

    pub(super) fn resolve(&self, name: &ModelName, offered: &[String]) -> Option<ModelName> {
        self.search(name, offered, &mut Vec::new())
    }

    fn search(&self, name: &ModelName, offered: &[String], path: &mut Vec<String>) -> Option<ModelName> {
        let matching = offered.iter().filter(|id| {
            let for_chat = NOT_FOR_CHAT.iter().all(|kind| name.id.contains(kind) || !id.contains(kind));
            for_chat
                && id.starts_with(self.family)
                && self.provider.matches(&name.id, id)
                && self.models.permits(self.provider, id)
        });
        // A real model beats an alias of the same name.
        if let Some(id) = matching.max_by_key(|id| recency(id)) {
            return Some(ModelName { id: id.clone(), effort: name.effort.clone() });
        }
        if path.len() == DEPTH_LIMIT || path.contains(&name.id) {
            return None;
        }
        let entries = self.entries(&name.id)?;
        path.push(name.id.clone());
        let found = entries.iter().find_map(|entry| {
            let entry = ModelName::parse(entry);
            self.search(&ModelName { effort: name.effort.clone().or(entry.effort), ..entry }, offered, path)
        });
        path.pop();
        found
    }
}

/// Orders by version, then prefers the plain name to its variants and snapshots.
fn recency(id: &str) -> impl Ord + use<> {
    let name = plain_name(id);
    let version: Vec<u64> = undated(&name).split('-').filter_map(|part| part.parse().ok()).collect();
    (version, std::cmp::Reverse(name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(models: &Models, provider: Provider, name: &str, offered: &[&str]) -> Option<String> {
        let offered: Vec<_> = offered.iter().map(ToString::to_string).collect();
        Aliases { models, provider, family: "" }
            .resolve(&ModelName::parse(name), &offered)
            .map(|found| found.to_string())
    }

    #[test]
    fn the_newest_match_wins_and_the_effort_survives() {
        let offered = ["claude-opus-4-20250514", "claude-opus-4-10", "claude-opus-4-8", "claude-haiku-4-5"];
        let resolve = |name| resolve(&Models::default(), Provider::Anthropic, name, &offered);
        assert_eq!(resolve("opus?effort=low").unwrap(), "claude-opus-4-10?effort=low");
        assert_eq!(resolve("opusplan").unwrap(), "claude-opus-4-10?effort=high");
        assert_eq!(resolve("small").unwrap(), "claude-haiku-4-5");
        assert_eq!(resolve("sonnet"), None);
    }

    #[test]
    fn a_real_model_beats_an_alias() {
        let offered = ["gpt-5", "gpt-5.5", "gpt-5.6-audio"];
        assert_eq!(resolve(&Models::default(), Provider::OpenAi, "gpt-5", &offered).unwrap(), "gpt-5");
        assert_eq!(resolve(&Models::default(), Provider::OpenAi, "gpt-5", &offered[1..]).unwrap(), "gpt-5.5");
    }

    #[test]
    fn the_workflow_adds_aliases_and_blocks_models() {
        let mut models = Models { blocked: vec!["*-5.5".into()], ..Models::default() };
        models.aliases.insert("mine".into(), vec!["mine".into(), "openai/gpt*".into(), "copilot/*sonnet*".into()]);
        let offered = ["gpt-5", "claude-sonnet-5.5", "claude-sonnet-4.6"];
        assert_eq!(resolve(&models, Provider::Copilot, "mine", &offered).unwrap(), "claude-sonnet-4.6");
    }

    #[test]
    fn the_defaults_resolve_for_every_provider() {
        for provider in [Provider::Anthropic, Provider::OpenAi, Provider::Google, Provider::Copilot] {
            for name in ["agent", "detection", "largest"] {
                let aliases = Aliases { models: &Models::default(), provider, family: "" };
                assert!(aliases.resolve(&ModelName::parse(name), CATALOG.offered(provider)).is_some(), "{name}");
            }
        }
    }
}
