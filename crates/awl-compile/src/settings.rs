//! `.github/aw/awl.json`: which binary the lock files run, and where runners get it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// The contents of `.github/aw/awl.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The version of this file's format.
    pub version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<RuntimePin>,
    /// The `owner/repo` that scatters schedules, so that forks and renamed clones compile the same bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The hosts that an ecosystem name stands for, beyond those that the runner's package clients report.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ecosystems: BTreeMap<String, Vec<String>>,
}

/// One release of awl, as built for each architecture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimePin {
    pub version: String,
    pub binaries: BTreeMap<Arch, Binary>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    X86_64,
    Aarch64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    /// The digest of the binary itself, once decompressed.
    pub sha256: String,
    #[serde(flatten)]
    pub source: BinarySource,
}

/// Where the gzipped binary is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BinarySource {
    /// A git blob in the workflow's own repository.
    Blob(String),
    Url(String),
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("its format is version {0}, and this awl reads version {FORMAT}")]
    Format(u32),
    #[error("`runtime.binaries` names no architecture")]
    NoBinary,
    #[error("`{0}` is not a SHA-256 digest of 64 hexadecimal digits")]
    Digest(String),
    #[error("`{0}` is not the id of a git blob")]
    Blob(String),
    #[error("`{0}` is not an HTTPS address")]
    Url(String),
    #[error("`{0}` is not a version")]
    Version(String),
}

impl Default for Settings {
    fn default() -> Self {
        Self { version: FORMAT, runtime: None, repository: None, ecosystems: BTreeMap::new() }
    }
}

impl Settings {
    pub const PATH: &str = ".github/aw/awl.json";

    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let settings: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        if settings.version != FORMAT {
            return Err(SettingsError::Format(settings.version));
        }
        settings.runtime.iter().try_for_each(RuntimePin::check)?;
        Ok(settings)
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

impl RuntimePin {
    /// These values are printed into every lock file, so none may carry anything but what it claims to be.
    fn check(&self) -> Result<(), SettingsError> {
        if self.version.is_empty() || !self.version.bytes().all(|b| b.is_ascii_alphanumeric() || b".-+".contains(&b)) {
            return Err(SettingsError::Version(self.version.clone()));
        }
        if self.binaries.is_empty() {
            return Err(SettingsError::NoBinary);
        }
        self.binaries.values().try_for_each(Binary::check)
    }
}

impl Binary {
    fn check(&self) -> Result<(), SettingsError> {
        if !is_hex(&self.sha256, 64) {
            return Err(SettingsError::Digest(self.sha256.clone()));
        }
        match &self.source {
            BinarySource::Blob(id) if !is_hex(id, 40) && !is_hex(id, 64) => Err(SettingsError::Blob(id.clone())),
            BinarySource::Url(url) if !is_download_address(url) => Err(SettingsError::Url(url.clone())),
            _ => Ok(()),
        }
    }
}

impl Arch {
    /// The name that `uname -m` and Rust give it.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }
}

pub(crate) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Plain HTTP is for a mirror on the runner itself.
fn is_download_address(url: &str) -> bool {
    ["https://", "http://127.0.0.1:", "http://localhost:"].iter().any(|start| url.starts_with(start))
        && url.bytes().all(|byte| byte.is_ascii_graphic() && !b"{}'\"`\\".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_binary(fields: &str) -> Result<Settings, SettingsError> {
        let digest = "a".repeat(64);
        Settings::parse(&format!(
            r#"{{"version":1,"runtime":{{"version":"0.1.0","binaries":{{"x86_64":{{"sha256":"{digest}",{fields}}}}}}}}}"#
        ))
    }

    #[test]
    fn both_sources_survive_a_round_trip() {
        for fields in [format!(r#""blob":"{}""#, "b".repeat(40)), r#""url":"https://example.com/awl.gz""#.to_owned()] {
            let settings = with_binary(&fields).unwrap();
            assert_eq!(Settings::parse(&settings.to_json()).unwrap(), settings);
        }
    }

    #[test]
    fn values_that_could_run_are_refused() {
        assert!(matches!(with_binary(r#""url":"https://example.com/${{secrets.A}}""#), Err(SettingsError::Url(_))));
        assert!(matches!(with_binary(r#""url":"http://example.com/awl.gz""#), Err(SettingsError::Url(_))));
        assert!(matches!(with_binary(r#""blob":"../../contents""#), Err(SettingsError::Blob(_))));
    }

    #[test]
    fn a_later_format_is_refused() {
        assert!(matches!(Settings::parse(r#"{"version":2}"#), Err(SettingsError::Format(2))));
    }
}
