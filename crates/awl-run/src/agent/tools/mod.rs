//! Builds the agent's tools from the Policy.

use std::sync::Arc;

use awl_policy::Toolset;
use awl_policy::tools::group;
use awl_tools::{Filter, GithubReads, Group, Toolbox};

use crate::enclosure::{Enclosure, Plan};
use crate::{Error, Job};

pub struct Tools {
    pub toolbox: Arc<Toolbox>,
    /// What the agent must be told of them, for the end of the prompt.
    pub notes: String,
}

/// Readies every tool, and adds to `plan` what they need in the sandbox. A tool that cannot work is an error.
pub async fn start(job: &Job, _plan: &mut Plan, outputs: Arc<dyn Toolset>, prompt: &str) -> Result<Tools, Error> {
    let mut toolbox = Toolbox::new(job.recorder.clone());
    toolbox.add(Group::new(group::OUTPUTS, outputs));
    if let Some(settings) = job.policy.tools.github.get() {
        let (github, home) = (job.github_as(settings.github_token.as_ref()), job.context.repository.to_string());
        let filter = Filter::new(github, settings.integrity.clone(), &home, job.context.is_public()).await;
        let reads = GithubReads::new(settings, Arc::new(filter.recording(job.recorder.clone())), prompt);
        toolbox.add(Group::new(group::GITHUB, Arc::new(reads)).timeout(job.policy.tools.timeout()));
    }
    Ok(Tools { toolbox: Arc::new(toolbox), notes: String::new() })
}

impl Tools {
    /// Called once the engine has ended.
    pub async fn finish(self, _job: &Job, _enclosure: &Enclosure) -> Result<(), Error> {
        Ok(())
    }
}
