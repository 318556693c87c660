//! One run in full.

mod layout;

use std::collections::{BTreeMap, HashMap};

use awl_policy::Stage;
use awl_record::events::egress::{Access, EgressEvent};
use awl_record::events::engine::{EngineEvent, Usage};
use awl_record::events::outputs::{OutputsEvent, Receipt, Verdict};
use awl_record::events::tools::ToolsEvent;
use awl_record::{Entry, Event, Note};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::{Evidence, Summary};

#[derive(Default, Serialize)]
pub struct Audit {
    /// How the run ended and why, in one line.
    pub headline: String,
    #[serde(flatten)]
    pub summary: Summary,
    /// The jobs of every attempt; for a local run, its stages.
    pub timeline: Vec<Period>,
    pub models: Vec<ModelUse>,
    /// The cap that the agent ran under.
    pub credit_cap: Option<f64>,
    pub prompt: Option<String>,
    pub calls: Vec<Call>,
    /// What the agent said last.
    pub last_words: Option<String>,
    pub hosts: Vec<Host>,
    pub withheld: Vec<Withheld>,
    pub proposals: Vec<Proposal>,
    /// Calls of an output that the workflow's settings did not allow.
    pub refused: Vec<Refused>,
    pub verdicts: Vec<Verdict>,
    /// Memory, experiments, evals and warnings, as the log gave them.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Period {
    pub name: String,
    pub started_at: Timestamp,
    pub completed_at: Timestamp,
    pub conclusion: Option<String>,
}

/// What one stage spent on one model, over all attempts.
#[derive(Serialize)]
pub struct ModelUse {
    pub stage: Stage,
    pub model: String,
    pub requests: u64,
    /// Requests that the provider refused or did not answer.
    pub failed: u64,
    pub usage: Usage,
    pub credits: f64,
    /// Whether any of it was reckoned from the size of a reply, or charged at the rate for unknown models.
    pub estimated: bool,
}

#[derive(Serialize)]
pub struct Call {
    pub at: Timestamp,
    pub tool: String,
    pub arguments: Value,
    /// `None` if the run ended before the call did.
    pub ok: Option<bool>,
    pub seconds: Option<f64>,
    pub output: String,
}

#[derive(Serialize)]
pub struct Host {
    #[serde(flatten)]
    pub access: Access,
    /// `None` if the run ended before the gateway had added them up.
    pub count: Option<u64>,
    pub bytes: Option<u64>,
}

#[derive(Serialize)]
pub struct Withheld {
    pub tool: String,
    pub item: String,
    pub author: Option<String>,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Proposal {
    pub id: String,
    #[serde(rename = "type")]
    pub tool: String,
    pub summary: String,
    /// `None` if the last job never came to it.
    pub receipt: Option<Receipt>,
}

#[derive(Serialize)]
pub struct Refused {
    #[serde(rename = "type")]
    pub tool: String,
    pub reason: String,
}

/// What later events add to.
#[derive(Default)]
struct Pending {
    /// By id, the place of each call that has no result yet.
    calls: HashMap<String, usize>,
    /// By id, the places of the proposals that have no receipt yet.
    proposals: HashMap<String, Vec<usize>>,
    hosts: BTreeMap<Access, Host>,
}

impl Pending {
    fn host(&mut self, access: Access) -> &mut Host {
        self.hosts.entry(access.clone()).or_insert(Host { access, count: None, bytes: None })
    }
}

impl Audit {
    pub fn new(evidence: &Evidence) -> Self {
        let summary = evidence.summary();
        let (timeline, models, prompt) = (timeline(evidence), models(evidence), evidence.prompt());
        let mut audit = Self { headline: headline(&summary), summary, timeline, models, prompt, ..Self::default() };
        let mut pending = Pending::default();
        for pass in evidence.standing() {
            pass.entries.iter().for_each(|entry| audit.note(pass.record.stage, entry, &mut pending));
        }
        audit.hosts = pending.hosts.into_values().collect();
        audit
    }

    fn note(&mut self, stage: Stage, Entry { at, event }: &Entry, pending: &mut Pending) {
        match event.clone() {
            Event::Engine(event) if stage == Stage::Agent => self.note_agent(*at, event, pending),
            Event::Egress(EgressEvent::Decided(access)) => _ = pending.host(access),
            Event::Egress(EgressEvent::Total { access, count, sent, received }) => {
                let host = pending.host(access);
                host.count = Some(host.count.unwrap_or_default().saturating_add(count));
                host.bytes = Some(host.bytes.unwrap_or_default().saturating_add(sent).saturating_add(received));
            }
            Event::Tools(ToolsEvent::Withheld { tool, item, author, reason }) => {
                self.withheld.push(Withheld { tool, item, author, reason });
            }
            Event::Outputs(OutputsEvent::Proposed { id, tool, summary }) => {
                pending.proposals.entry(id.clone()).or_default().push(self.proposals.len());
                self.proposals.push(Proposal { id, tool, summary, receipt: None });
            }
            Event::Outputs(OutputsEvent::Refused { tool, reason }) => self.refused.push(Refused { tool, reason }),
            Event::Outputs(OutputsEvent::Verdict(verdict)) => self.verdicts.push(verdict),
            Event::Outputs(OutputsEvent::Receipt(receipt)) => {
                let Receipt { id, tool, summary, .. } = receipt.clone();
                match pending.proposals.get_mut(&id).and_then(Vec::pop) {
                    Some(at) => self.proposals[at].receipt = Some(receipt),
                    None => self.proposals.push(Proposal { id, tool, summary, receipt: Some(receipt) }),
                }
            }
            Event::Tools(_) | Event::Note(Note::Warning { .. }) | Event::Engine(EngineEvent::ModelRefused { .. }) => {
                self.notes.extend(event.line());
            }
            _ => {}
        }
    }

    fn note_agent(&mut self, at: Timestamp, event: EngineEvent, pending: &mut Pending) {
        match event {
            EngineEvent::ToolCall { id, name, arguments } => {
                pending.calls.insert(id, self.calls.len());
                self.calls.push(Call { at, tool: name, arguments, ok: None, seconds: None, output: String::new() });
            }
            EngineEvent::ToolResult { id, ok, output, .. } => {
                if let Some(call) = pending.calls.remove(&id).map(|at| &mut self.calls[at]) {
                    (call.ok, call.seconds, call.output) =
                        (Some(ok), Some(at.duration_since(call.at).as_secs_f64()), output);
                }
            }
            EngineEvent::Message { text } => self.last_words = Some(text),
            EngineEvent::Spent { cap, .. } => self.credit_cap = cap,
            EngineEvent::ModelRefused { .. } | EngineEvent::Routed { .. } => self.notes.extend(event.line()),
            _ => {}
        }
    }
}

impl Call {
    /// The command, if this is a call of any engine's shell.
    pub(crate) fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().or(self.arguments["cmd"].as_str())
    }
}

fn headline(run: &Summary) -> String {
    let (name, reason) =
        (format!("{} run {}", run.listing.workflow, run.listing.id), run.reason.as_ref().or(run.gaps.first()));
    let reason = reason.map(|reason| reason.split_whitespace().collect::<Vec<_>>().join(" ")).unwrap_or_default();
    match run.succeeded() {
        _ if reason.is_empty() => format!("{name}: {}", run.result()),
        Some(true) => format!("{name} succeeded ({reason})"),
        _ => format!("{name} {}: {reason}", run.result()),
    }
}

fn timeline(evidence: &Evidence) -> Vec<Period> {
    if !evidence.jobs.is_empty() {
        let jobs = evidence.jobs.iter().filter_map(|job| {
            let (name, conclusion, started_at) = (job.name.clone(), job.conclusion.clone(), job.started_at?);
            Some(Period { name, started_at, completed_at: job.completed_at.unwrap_or_else(Timestamp::now), conclusion })
        });
        return jobs.collect();
    }
    let stages = evidence.passes.iter().map(|pass| Period {
        name: pass.record.stage.job().to_owned(),
        started_at: pass.record.started,
        completed_at: pass.record.finished,
        conclusion: Some(if pass.record.conclusion.is_failure() { "failure" } else { "success" }.into()),
    });
    stages.collect()
}

fn models(evidence: &Evidence) -> Vec<ModelUse> {
    let mut uses = BTreeMap::new();
    for (stage, entry) in evidence.events() {
        let Event::Engine(EngineEvent::ModelCall(call)) = &entry.event else { continue };
        let used = uses.entry((stage, &call.model)).or_insert_with(|| {
            let (model, usage) = (call.model.clone(), Usage::default());
            ModelUse { stage, model, requests: 0, failed: 0, usage, credits: 0.0, estimated: false }
        });
        used.requests += 1;
        used.failed += u64::from(call.status.is_none_or(|status| status >= 300));
        used.usage += call.usage;
        used.credits += call.credits;
        used.estimated |= call.estimated || call.unpriced;
    }
    uses.into_values().collect()
}
