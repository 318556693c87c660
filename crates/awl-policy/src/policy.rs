//! The sections of the Policy, and which job gets each.

use awl_syntax::Config;

use crate::Stage::{self, Activation, Agent, Detection, SafeOutputs};
use crate::{budget, detection, engine, experiments, memory, network, observability, prompt, sandbox, start, tools};

/// The version of the Policy's format.
pub const VERSION: u32 = 1;

/// Who may start a run, and what it may read, reach, spend and write.
///
/// Each output keeps its settings beside its code, so `awl-outputs` supplies the type of that section.
#[derive(Clone, Debug, Config)]
pub struct Policy<Outputs> {
    pub workflow: Identity,
    pub start: start::Start,
    pub prompt: prompt::Prompt,
    pub experiments: experiments::Experiments,
    pub engine: engine::EngineConfig,
    pub budget: budget::Budget,
    pub network: network::Network,
    pub sandbox: sandbox::SandboxConfig,
    pub tools: tools::Tools,
    pub memory: memory::Memory,
    pub detection: detection::Detection,
    pub outputs: Outputs,
    pub observability: observability::Observability,
}

/// Which workflow this is.
#[derive(Clone, Debug, Config)]
pub struct Identity {
    /// The file's name without `.md`.
    pub id: String,
    /// Its title.
    pub name: String,
    pub emoji: Option<String>,
    /// Where it was installed from, as `owner/repo/path@ref`.
    pub source: Option<String>,
    /// A marker put in everything that it writes.
    pub tracker_id: Option<String>,
    /// Set by `strict: false`.
    pub lax: bool,
}

/// Narrows a section's audience for the few settings that one job alone reads.
pub(crate) fn sole_reader(path: &[&str]) -> Option<&'static [Stage]> {
    match path {
        ["budget", "max-daily-ai-credits", ..] => Some(&[Activation]),
        ["budget", "max-turns" | "max-turn-cache-misses"] => Some(&[Agent]),
        ["budget", "detection-credits"] | ["engine", "detection-model"] => Some(&[Detection]),
        _ => None,
    }
}

/// The jobs that read a section, and those of them that get its credentials.
pub(crate) fn audience(section: &str) -> (&'static [Stage], &'static [Stage]) {
    match section {
        "start" => (&[Activation, SafeOutputs], &[Activation, SafeOutputs]),
        "prompt" => (&[Activation], &[]),
        "experiments" => (&[Activation, Agent, Detection, SafeOutputs], &[]),
        "engine" => (&[Agent, Detection], &[Agent, Detection]),
        "budget" => (&[Activation, Agent, Detection], &[Activation]),
        "network" => (&[Activation, Agent, Detection, SafeOutputs], &[Agent]),
        "sandbox" => (&[Agent, Detection], &[Agent]),
        "tools" => (&[Agent], &[Agent]),
        "memory" => (&[Activation, Agent, Detection, SafeOutputs], &[Agent, SafeOutputs]),
        "detection" => (&[Agent, Detection, SafeOutputs], &[Detection]),
        "outputs" => (&[Activation, Agent, Detection, SafeOutputs], &[SafeOutputs]),
        "observability" => (&Stage::ALL, &Stage::ALL),
        _ => (&Stage::ALL, &[]),
    }
}
