//! The example calls of a workflow's outputs, as the turns of a scenario.

use awl_syntax::expr::{Error, Scope};
use awl_twin::Turn;
use serde_json::Value as Json;

use crate::{Scenario, Workflow};

impl Scenario {
    /// Replaces the turns. A sample's `patch` becomes a commit on its `branch`.
    pub fn use_samples(&mut self, workflow: &Workflow) {
        let samples = workflow.lock.policy.outputs.samples().into_iter().enumerate();
        let turns = samples.map(|(index, (tool, arguments))| {
            let mut turn = Turn::call(tool, arguments);
            if let Some(Json::String(patch)) = turn.with.shift_remove("patch") {
                let branch = turn.with.entry("branch".into()).or_insert_with(|| format!("sample-{}", index + 1).into());
                self.patches.insert(branch.as_str().unwrap_or_default().to_owned(), patch);
            }
            turn
        });
        self.agent = Some(turns.collect());
    }
}

/// Puts the run's values in place of the expressions in the turns' arguments.
pub(crate) fn evaluate(turns: &mut [Turn], contexts: &Json) -> Result<(), Error> {
    fn fill(value: &mut Json, scope: &Scope<'_>) -> Result<(), Error> {
        match value {
            Json::String(text) => scope.interpolate(text).map(|filled| *text = filled),
            Json::Array(items) => items.iter_mut().try_for_each(|item| fill(item, scope)),
            Json::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, scope)),
            _ => Ok(()),
        }
    }
    turns.iter_mut().flat_map(|turn| turn.with.values_mut()).try_for_each(|value| fill(value, &Scope::new(contexts)))
}
