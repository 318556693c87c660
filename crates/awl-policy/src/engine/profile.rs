//! What the compiler must know of each engine. How one runs is in `awl-engines`.

use super::Provider::{self, Anthropic, Copilot, Google, OpenAi};

/// The fixed facts about an engine.
#[derive(Debug)]
pub struct Profile {
    pub id: &'static str,
    /// The providers that it can call, its default first.
    pub providers: &'static [Provider],
    /// Which of the keys that only some engines take it takes.
    pub keys: &'static [&'static str],
    /// The repository's files and folders that it reads as instructions or settings.
    pub paths: &'static [&'static str],
}

/// Every engine that awl knows.
pub const PROFILES: &[Profile] = &[
    Profile {
        id: "copilot",
        providers: &[Copilot, OpenAi, Anthropic],
        keys: &["version", "integrity", "command", "args", "max-continuations", "lsp"],
        paths: &["CLAUDE.md", "GEMINI.md", ".claude/", ".github/instructions/", ".github/lsp.json"],
    },
    Profile {
        id: "claude",
        providers: &[Anthropic, Copilot],
        keys: &["version", "integrity", "command", "args", "permission-mode", "lsp", "web-search"],
        paths: &["CLAUDE.md", ".claude/"],
    },
    Profile {
        id: "codex",
        providers: &[OpenAi, Copilot],
        keys: &["version", "integrity", "command", "args", "config", "web-search"],
        paths: &["AGENTS.override.md", ".codex/"],
    },
    Profile {
        id: "gemini",
        providers: &[Google],
        keys: &["version", "integrity", "command", "args", "web-search"],
        paths: &["GEMINI.md", ".gemini/"],
    },
    Profile {
        id: "pi",
        providers: &[Copilot, Anthropic, OpenAi, Google],
        keys: &["version", "integrity", "command", "args"],
        paths: &["CLAUDE.md", ".pi/"],
    },
    Profile { id: "builtin", providers: &[Anthropic, OpenAi, Google, Copilot], keys: &[], paths: &["CLAUDE.md"] },
];

/// An engine that a workflow defines.
pub(super) const DEFINED: Profile = Profile {
    id: "defined",
    providers: &[Copilot, Anthropic, OpenAi, Google],
    keys: &["version", "command", "args"],
    paths: &[],
};

pub(super) const SHARED_PATHS: &[&str] =
    &["AGENTS.md", ".agents/", ".github/agents/", ".github/skills/", ".github/copilot-instructions.md"];

impl Profile {
    pub fn find(id: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.id == id)
    }

    pub fn takes(&self, key: &str) -> bool {
        self.keys.contains(&key)
    }
}
