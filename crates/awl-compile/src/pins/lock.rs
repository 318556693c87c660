//! `.github/aw/actions-lock.json`, in gh-aw's format.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Serialize};

use crate::settings::is_hex;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PinFile {
    /// By `owner/repo/path@ref`.
    #[serde(default)]
    pub entries: BTreeMap<String, ActionPin>,
    /// By the image's name as it was written.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub containers: BTreeMap<String, ImagePin>,
    /// The commit that each remote import's `owner/repo@ref` stood for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub imports: BTreeMap<String, String>,
    /// What other tools keep here.
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ActionPin {
    pub repo: String,
    pub version: String,
    pub sha: String,
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ImagePin {
    pub image: String,
    pub digest: String,
    #[serde(default)]
    pub pinned_image: String,
}

impl PinFile {
    pub const PATH: &str = ".github/aw/actions-lock.json";

    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        let mut file: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        // gh-aw leaves an empty value where a look-up failed.
        file.entries.retain(|_, pin| !pin.sha.is_empty());
        file.containers.retain(|_, pin| !pin.digest.is_empty());
        let bad_action = file.entries.iter().find(|(_, pin)| !is_hex(&pin.sha, 40)).map(|(name, _)| name);
        let bad_image = file.containers.iter().find(|(_, pin)| !is_digest(&pin.digest)).map(|(name, _)| name);
        let bad_import = file.imports.iter().find(|(_, commit)| !is_hex(commit, 40)).map(|(name, _)| name);
        match bad_action.or(bad_image).or(bad_import) {
            Some(name) => Err(serde_json::Error::custom(format!("the pin of `{name}` is not a commit or a digest"))),
            None => Ok(file),
        }
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|digits| is_hex(digits, 64))
}
