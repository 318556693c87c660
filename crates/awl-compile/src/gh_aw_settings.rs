//! `.github/workflows/aw.json`: gh-aw's settings for a whole repository.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::Value as Json;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct RepositorySettings {
    /// Strict mode for every workflow.
    pub(crate) strict: bool,
    /// GitHub Enterprise Server has only the older artifact actions.
    pub(crate) ghes: bool,
    pub(crate) require_self_hosted_runners: bool,
    pub(crate) artifact_retention_days: Option<Json>,
    /// `false`, or the `runs_on` of the workflow that closes expired items.
    pub(crate) maintenance: Json,
    /// Actions to use in place of others, such as a company's mirrors.
    action_pins: BTreeMap<String, String>,
    container_pins: BTreeMap<String, Replacement>,
    #[serde(flatten)]
    others: BTreeMap<String, Json>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Replacement {
    Name(String),
    Pinned { image: String, digest: String },
}

impl RepositorySettings {
    pub(crate) const PATH: &str = ".github/workflows/aw.json";

    pub(crate) fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let settings: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        match ["admission", "work_queue"]
            .into_iter()
            .find(|key| settings.others.get(*key).is_some_and(|value| *value != false))
        {
            Some(key) => Err(serde_json::Error::custom(format!("awl does not support `{key}`; remove it"))),
            None => Ok(settings),
        }
    }

    /// Each action or image that is replaced, with what replaces it.
    pub(crate) fn replacements(&self) -> BTreeMap<String, String> {
        let images = self.container_pins.iter().map(|(name, replacement)| match replacement {
            Replacement::Name(image) => (name.clone(), image.clone()),
            Replacement::Pinned { image, digest } => (name.clone(), format!("{image}@{digest}")),
        });
        images.chain(self.action_pins.clone()).collect()
    }

    /// The keys that tune parts of gh-aw that awl does not have.
    pub(crate) fn idle_keys(&self) -> impl Iterator<Item = &str> {
        self.others.keys().map(String::as_str).filter(|key| *key != "$schema")
    }
}
