//! What a run takes from `awl-insight`: the export of its trace, and the `agentic-workflows` tools.

use std::sync::Arc;

use awl_insight::history::History;
use awl_insight::{WorkflowTools, otlp};
use awl_policy::Stage;
use awl_policy::observability::{IfMissing, Otlp};
use awl_policy::tools::{Trust, group};
use awl_record::{Record, Recorder};
use awl_tools::Group;

use crate::{Error, Job};

pub(crate) fn workflow_tools(job: &Job) -> Group {
    let integrity = job.policy.tools.github.get().map(|github| &github.integrity);
    let minimum =
        Trust::in_force(integrity.and_then(|rules| rules.named_minimum()), job.context.is_public() != Some(false));
    let blocks_users = integrity.is_some_and(|rules| rules.blocked_users.iter().next().is_some());
    let history = History::new(job.github(), job.temp.join("awl/runs"));
    let tools =
        WorkflowTools::new(history, job.context.repository.to_string(), minimum == Trust::None && !blocks_users);
    Group::new(group::WORKFLOWS, Arc::new(tools))
}

/// Sends a stage's spans once its record is complete.
pub(crate) struct Exporter {
    settings: Otlp,
    stage: Stage,
    call: String,
    recorder: Recorder,
}

impl Exporter {
    pub(crate) fn new(job: &Job) -> Self {
        let (settings, call) = (job.policy.observability.otlp.clone(), job.context.call.clone());
        Self { settings, stage: job.stage, call, recorder: job.recorder.clone() }
    }

    /// Says once, before the agent starts, that an endpoint has no address.
    pub(crate) fn check(&self) -> Result<(), Error> {
        const MISSING: &str = "an endpoint under `observability.otlp` has no address; set its secret";
        let is_missing =
            self.stage == Stage::Activation && self.settings.endpoint.iter().any(|it| it.url.expose().is_none());
        match self.settings.if_missing {
            IfMissing::Error if is_missing => return Err(MISSING.into()),
            IfMissing::Warn if is_missing => self.recorder.warn(MISSING),
            _ => {}
        }
        Ok(())
    }

    /// Whatever goes wrong is a warning.
    pub(crate) async fn export(self) {
        if self.settings.endpoint.iter().all(|endpoint| endpoint.url.expose().is_none()) {
            return;
        }
        let record = Record::open(self.recorder.folder());
        let failures = match record.and_then(|record| otlp::request(&self.settings, &record, self.stage, &self.call)) {
            Ok(Some(request)) => otlp::export(&self.settings, &request).await,
            Ok(None) => Vec::new(),
            Err(error) => vec![format!("the trace was not exported: {error}")],
        };
        failures.into_iter().for_each(|failure| self.recorder.warn(failure));
    }
}
