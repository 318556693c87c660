//! The `features` key, and what one top-level key does to others.

use awl_syntax::{Config, Map, Node, Reader, Value};

use crate::expressions::reads_of;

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

/// Gives the top-level `github-app` to each part that names no account of its own.
pub(crate) fn share_app(frontmatter: &mut Node) {
    let Some(app) = frontmatter.get("github-app").cloned() else { return };
    let offer = |part: &mut Node| {
        let has_account = ["github-app", "github-token", "token"].iter().any(|key| part.get(key).is_some());
        if !has_account && (part.as_map().is_some() || part.is_null() || part.as_bool() == Some(true)) {
            part.set("github-app", app.clone());
        }
    };
    for key in ["on", "safe-outputs"] {
        frontmatter.get_mut(key).into_iter().for_each(offer);
    }
    frontmatter.get_mut("tools").and_then(|tools| tools.get_mut("github")).into_iter().for_each(offer);
    match frontmatter.get_mut("checkout") {
        Some(Node { value: Value::List(checkouts), .. }) => checkouts.iter_mut().for_each(offer),
        checkout => checkout.into_iter().for_each(offer),
    }
}

/// Actions has no `experiments` context, so a setting reads a variant as an output of the job that chose it.
pub(crate) fn name_experiments(frontmatter: &mut Node) {
    if frontmatter.get("experiments").is_none() {
        return;
    }
    frontmatter.walk_mut(&mut |keys, node| {
        let Value::String(text) = &mut node.value else { return };
        let names: Vec<_> =
            reads_of(keys, text, "experiments").filter_map(|path| path.segment(1).map(str::to_owned)).collect();
        for name in names {
            *text = text.replace(&format!("experiments.{name}"), &format!("needs.activation.outputs.{name}"));
        }
    });
}
