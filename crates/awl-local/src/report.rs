//! What came of a local run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use awl_outputs::Outputs;
use awl_record::events::egress::EgressEvent;
use awl_record::events::engine::EngineEvent;
use awl_record::events::outputs::{OutputsEvent, Receipt, Status};
use awl_record::{Event, Outcome, ReadError, Record};
use awl_twin::Write;
use serde::Serialize;
use serde_json::Value as Json;

use crate::{JobReport, Verdict, recording};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub workflow: String,
    pub outcome: Outcome,
    pub reason: String,
    /// Whether the model's turns came from the scenario.
    pub scripted: bool,
    /// The text that the agent was given.
    pub prompt: String,
    pub turns: Vec<ToolTurn>,
    /// The proposals that were applied, staged or noted, each with its `type`.
    pub outputs: Vec<Json>,
    /// What became of every proposal.
    pub receipts: Vec<Receipt>,
    /// Each changing request that GitHub accepted.
    pub writes: Vec<Write>,
    /// The changes to code that were proposed, as diffs.
    pub patches: Vec<String>,
    pub hosts: Hosts,
    /// Spent over all stages.
    pub credits: f64,
    pub tokens: u64,
    pub jobs: Vec<JobReport>,
    /// The folder that holds the run record.
    pub record: Option<PathBuf>,
    /// What `expect.files` asks about, as the run left it.
    #[serde(skip)]
    pub(crate) files: Json,
}

/// One call of a tool, and the text that the model got back.
#[derive(Clone, Debug, Serialize)]
pub struct ToolTurn {
    #[serde(skip)]
    id: String,
    pub tool: String,
    pub arguments: Json,
    pub ok: bool,
    pub output: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Hosts {
    pub allowed: BTreeSet<String>,
    pub blocked: BTreeSet<String>,
}

impl Report {
    /// A run that could not start.
    pub fn failed(workflow: &str, reason: String) -> Self {
        Self { reason, ..Self::new(workflow, false) }
    }

    pub(crate) fn new(workflow: &str, scripted: bool) -> Self {
        Self {
            workflow: workflow.to_owned(),
            outcome: Outcome::Failed,
            reason: String::new(),
            scripted,
            prompt: String::new(),
            turns: Vec::new(),
            outputs: Vec::new(),
            receipts: Vec::new(),
            writes: Vec::new(),
            hosts: Hosts::default(),
            credits: 0.0,
            tokens: 0,
            jobs: Vec::new(),
            record: None,
            patches: Vec::new(),
            files: Json::Null,
        }
    }

    pub(crate) fn skipped(self, reason: String) -> Self {
        Self { outcome: Outcome::Skipped, reason, ..self }
    }

    /// Fills in what the stages recorded, and settles the outcome.
    pub(crate) fn read_record(&mut self, folder: &Path, outputs: &Outputs) -> Result<(), ReadError> {
        self.patches = recording::patches(folder, outputs);
        let record = match Record::open(folder) {
            Err(ReadError::Absent(_)) => None,
            record => Some(record?),
        };
        if let Some(record) = &record {
            self.prompt = record.prompt()?.unwrap_or_default();
            record.events()?.into_iter().for_each(|(_, event)| self.note(event));
        }
        let steps: Vec<_> = self.jobs.iter_mut().flat_map(|job| job.events.drain(..)).collect();
        steps.into_iter().for_each(|event| self.note(event));
        let concluded =
            record.as_ref().and_then(Record::conclusion).and_then(|end| Some((end.outcome?, end.reason.clone())));
        let first = |result| self.jobs.iter().find(|job| job.result == result).and_then(|job| job.reason.clone());
        let agent_ran = self.jobs.iter().any(|job| job.name == "agent" && job.result == Verdict::Success);
        (self.outcome, self.reason) = match (concluded, first(Verdict::Failure)) {
            (Some((Outcome::Blocked, reason)), _) => (Outcome::Blocked, reason),
            (_, Some(reason)) => (Outcome::Failed, reason),
            (Some(concluded), None) => concluded,
            (None, None) if agent_ran => (Outcome::NothingToDo, "the agent proposed nothing".into()),
            (None, None) => (Outcome::Skipped, first(Verdict::Skipped).unwrap_or_default()),
        };
        Ok(())
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Engine(EngineEvent::ToolCall { id, name, arguments }) => {
                self.turns.push(ToolTurn { id, tool: name, arguments, ok: false, output: String::new() });
            }
            Event::Engine(EngineEvent::ToolResult { id, ok, output, .. }) => {
                if let Some(turn) = self.turns.iter_mut().rfind(|turn| turn.id == id) {
                    (turn.ok, turn.output) = (ok, output);
                }
            }
            Event::Engine(EngineEvent::ModelCall(call)) => {
                self.credits += call.credits;
                self.tokens += call.usage.tokens();
            }
            Event::Egress(EgressEvent::Decided(access)) => {
                let list = if access.refused.is_some() { &mut self.hosts.blocked } else { &mut self.hosts.allowed };
                list.insert(access.host);
            }
            Event::Outputs(OutputsEvent::Receipt(receipt)) => {
                if matches!(receipt.status, Status::Applied | Status::InPlace | Status::Staged | Status::Noted) {
                    let kind = ("type".to_owned(), receipt.item["type"].clone());
                    self.outputs.push(
                        std::iter::once(kind).chain(receipt.item.as_object().cloned().unwrap_or_default()).collect(),
                    );
                }
                self.receipts.push(receipt);
            }
            _ => {}
        }
    }
}
