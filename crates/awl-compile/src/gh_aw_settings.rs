//! `.github/workflows/aw.json`: gh-aw's settings for a whole repository.

use std::collections::BTreeMap;

use awl_syntax::{Config, Map, Node, Setting, Toggle};
use serde::de::Error as _;

use crate::actions::RunsOn;

#[derive(Debug, Config)]
#[config(snake_case)]
pub(crate) struct RepositorySettings {
    /// Strict mode for every workflow.
    pub(crate) strict: bool,
    /// GitHub Enterprise Server has only the older artifact actions.
    pub(crate) ghes: bool,
    pub(crate) require_self_hosted_runners: bool,
    pub(crate) artifact_retention_days: Option<Setting<u16>>,
    /// The workflow that closes expired items.
    #[config(default = Toggle::On(Maintenance::default()))]
    pub(crate) maintenance: Toggle<Maintenance>,
    /// Actions to use in place of others, such as a company's mirrors.
    action_pins: Map<String>,
    container_pins: Map<Replacement>,
    #[config(rest)]
    others: Map<Node>,
}

#[derive(Debug, Config)]
#[config(snake_case)]
pub(crate) struct Maintenance {
    pub(crate) runs_on: Option<RunsOn>,
    #[config(rest)]
    others: Map<Node>,
}

#[derive(Debug, Config)]
struct Replacement {
    #[config(shorthand, required)]
    image: String,
    digest: Option<String>,
}

impl RepositorySettings {
    pub(crate) const PATH: &str = ".github/workflows/aw.json";

    pub(crate) fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let settings = Self::from_json(&json).map_err(serde_json::Error::custom)?;
        let is_on = |key: &&str| settings.others.get(*key).is_some_and(|value| value.as_bool() != Some(false));
        match ["admission", "work_queue"].into_iter().find(is_on) {
            Some(key) => Err(serde_json::Error::custom(format!("awl does not support `{key}`; remove it"))),
            None => Ok(settings),
        }
    }

    /// Each action or image that is replaced, with what replaces it.
    pub(crate) fn replacements(&self) -> BTreeMap<String, String> {
        let images = self.container_pins.iter().map(|(name, Replacement { image, digest })| {
            (name.clone(), digest.as_ref().map_or_else(|| image.clone(), |digest| format!("{image}@{digest}")))
        });
        images.chain(self.action_pins.clone()).collect()
    }

    /// The keys that tune parts of gh-aw that awl does not have.
    pub(crate) fn idle_keys(&self) -> impl Iterator<Item = String> {
        let inner = self.maintenance.get().into_iter().flat_map(|maintenance| maintenance.others.keys());
        let outer = self.others.keys().filter(|key| *key != "$schema").cloned();
        outer.chain(inner.map(|key| format!("maintenance.{key}")))
    }
}
