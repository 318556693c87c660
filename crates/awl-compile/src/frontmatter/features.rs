//! The `features` key.

use awl_syntax::{Config, Map, Node, Reader};

/// Switches for what is risky or new.
#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct Features {
    /// Lets `sandbox.agent: false` take effect, together with `strict: false`. A reason may stand for `true`.
    pub dangerously_disable_sandbox_agent: Option<String>,
    /// Lets maintainers raise or lower an item's integrity with a reaction.
    pub integrity_reactions: bool,
    /// Flags for parts of gh-aw that awl does not have. They have no effect.
    #[config(rest)]
    pub others: Map<Node>,
}

impl Features {
    pub fn disables_sandbox(&self) -> bool {
        self.dangerously_disable_sandbox_agent.as_deref().is_some_and(|reason| !["", "false"].contains(&reason))
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        for entry in node.entries().iter().filter(|entry| self.others.contains_key(&entry.key)) {
            let message =
                format!("`features.{}` has no effect: it tunes a part of gh-aw that awl does not have", entry.key);
            reader.diagnostics.warning("no-effect", entry.key_span, message).help("remove it");
        }
    }
}
