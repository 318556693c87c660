//! The four kinds of model API, and the variables by which workflows name their keys and addresses.

use awl_syntax::{Config, Word};

use super::plain_name;
use crate::glob_matches;

/// A model API. A compatible endpoint counts as the provider whose protocol it speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Provider {
    Anthropic,
    #[config(rename = "openai", alias = "codex")]
    OpenAi,
    #[config(alias = "gemini")]
    Google,
    #[config(alias = "github", alias = "github-copilot")]
    Copilot,
}

/// OpenAI's two APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum WireApi {
    Completions,
    Responses,
}

impl Provider {
    pub fn name(self) -> &'static str {
        self.word()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("github_models") {
            return Some(Self::Copilot);
        }
        Self::try_from_node(&name.into()).ok()
    }

    /// The provider that a name such as `copilot/gpt-5` starts with, and the rest.
    pub fn split(model: &str) -> Option<(Self, &str)> {
        let (prefix, rest) = model.split_once('/')?;
        Some((Self::from_name(prefix)?, rest))
    }

    /// The secrets that hold its key, in order of preference.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::OpenAi => &["CODEX_API_KEY", "OPENAI_API_KEY"],
            Self::Google => &["GEMINI_API_KEY"],
            Self::Copilot => &["COPILOT_GITHUB_TOKEN"],
        }
    }

    /// The variables that give it another address.
    pub fn url_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_BASE_URL"],
            Self::OpenAi => &["OPENAI_BASE_URL"],
            Self::Google => &["GEMINI_API_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
            Self::Copilot => &["GITHUB_COPILOT_BASE_URL"],
        }
    }

    /// Whether `pattern`, such as `*sonnet*` or `copilot/gpt-5*`, covers this provider's `model`.
    pub fn matches(self, pattern: &str, model: &str) -> bool {
        let name = match pattern.split_once('/') {
            None => pattern,
            Some((prefix, name)) => {
                // A gateway's own names have a prefix too, as in `anthropic/claude-sonnet-5`.
                let own_prefix = model.split_once('/').is_some_and(|(own, _)| own.eq_ignore_ascii_case(prefix));
                if !(own_prefix || prefix == "*" || Self::from_name(prefix) == Some(self)) {
                    return false;
                }
                name
            }
        };
        glob_matches(&plain_name(name), &plain_name(model))
    }
}
