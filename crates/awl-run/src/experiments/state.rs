//! `state.json`: how often each variant has been given, in the form that gh-aw keeps it.

use std::collections::BTreeMap;

use awl_policy::experiments::Experiment;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Error;
use crate::memory::files::Files;

pub(crate) const STATE_FILE: &str = "state.json";
const VERSION: u32 = 1;
const REMEMBERED_RUNS: usize = 512;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// A file that gh-aw wrote has none.
    version: u32,
    counts: BTreeMap<String, BTreeMap<String, u64>>,
    runs: Vec<RunAssignments>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunAssignments {
    pub(super) run_id: String,
    pub(super) timestamp: String,
    pub(super) assignments: BTreeMap<String, String>,
}

impl State {
    pub(super) fn read(files: &Files) -> Result<Self, Error> {
        let Some(content) = files.get(STATE_FILE) else { return Ok(Self::default()) };
        match serde_json::from_slice::<Self>(&content.0) {
            Ok(state) if state.version <= VERSION => Ok(state),
            Ok(_) => Err(format!("the experiments' {STATE_FILE} is from a newer awl").into()),
            Err(error) => Err(format!("the experiments' {STATE_FILE} is damaged ({error}); mend or remove it").into()),
        }
    }

    pub(super) fn counts(&self, name: &str, experiment: &Experiment) -> Vec<u64> {
        let count = |variant| self.counts.get(name)?.get(variant).copied();
        experiment.variants.iter().map(|variant| count(variant).unwrap_or(0)).collect()
    }

    pub(super) fn earlier(&self, run: &str, experiment: &str) -> Option<&String> {
        self.runs.iter().find(|earlier| earlier.run_id == run)?.assignments.get(experiment)
    }
}

impl RunAssignments {
    pub(crate) fn count_in(&self, files: &mut Files) -> Result<(), Error> {
        let mut state = State::read(files)?;
        if state.runs.iter().any(|earlier| earlier.run_id == self.run_id) {
            return Ok(());
        }
        for (name, variant) in &self.assignments {
            *state.counts.entry(name.clone()).or_default().entry(variant.clone()).or_default() += 1;
        }
        state.runs.push(self.clone());
        state.runs.drain(..state.runs.len().saturating_sub(REMEMBERED_RUNS));
        state.version = VERSION;
        files.insert(STATE_FILE.into(), (serde_json::to_string_pretty(&state)? + "\n").into());
        Ok(())
    }
}
