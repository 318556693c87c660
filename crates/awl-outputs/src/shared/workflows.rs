//! Other workflows that the agent may start, each through a tool of its own.

use awl_syntax::{Config, Map, OneOrMany, Spanned};

use crate::failure::{Refusal, refuse};
use crate::shared::inputs::Input;

#[derive(Clone, Debug, Config)]
pub struct Callees {
    /// The workflows, by file name without its ending.
    pub workflows: OneOrMany<Spanned<String>>,
    /// What the compiler found of each, by that name.
    #[config(hidden)]
    pub resolved: Map<Callee>,
}

#[derive(Clone, Debug, Config)]
pub struct Callee {
    /// Its file in `.github/workflows`.
    pub file: String,
    pub description: String,
    pub inputs: Map<Input>,
}

impl Callees {
    pub(crate) fn tool_names(&self) -> Vec<String> {
        self.workflows.iter().map(|name| tool_name(name)).collect()
    }

    /// The workflow behind a tool. One in another repository is not resolved.
    pub(crate) fn of(&self, tool: &str) -> Result<(&str, Option<&Callee>), Refusal> {
        let Some(name) = self.workflows.iter().find(|name| tool_name(name) == tool) else {
            refuse!("no workflow is named `{tool}`")
        };
        Ok((name, self.resolved.get(&name.value)))
    }
}

/// A key as a tool's name, which model providers allow only letters, digits and underscores in.
pub(crate) fn tool_name(key: &str) -> String {
    key.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
