//! A run in a few hundred bytes, which is what the cache keeps and most reports read.

use std::collections::{BTreeMap, BTreeSet};

use awl_policy::Stage;
use awl_record::events::egress::EgressEvent;
use awl_record::events::engine::{EngineEvent, Usage};
use awl_record::events::outputs::{Judgement, OutputsEvent, Receipt, Status};
use awl_record::events::tools::ToolsEvent;
use awl_record::{Event, Outcome, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Evidence, Job};

const PHRASE_LENGTH: usize = 80;

/// What GitHub's list of runs says of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub repository: String,
    pub id: u64,
    pub attempt: u32,
    /// The workflow's file without its ending.
    pub workflow: String,
    pub url: String,
    pub event: String,
    pub actor: String,
    pub branch: String,
    pub created_at: Timestamp,
    /// `None` until the run has ended.
    pub conclusion: Option<String>,
    /// Of the last attempt.
    pub duration_seconds: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub listing: Listing,
    pub outcome: Option<Outcome>,
    /// Why it ended as it did.
    pub reason: Option<String>,
    /// Over all attempts, as is `spend`.
    pub billed_minutes: Option<u64>,
    pub spend: Option<Spend>,
    pub activity: Option<Box<Activity>>,
    /// Why something here is `None`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// What the model proxy metered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// The agent's model calls.
    pub turns: u64,
    /// Of all stages, as are `credits` and `usage`.
    pub tokens: u64,
    pub credits: f64,
    /// The part of `credits` that the detection job spent.
    pub detection_credits: f64,
    pub usage: Usage,
}

/// What the run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub engine: Option<String>,
    pub model: Option<String>,
    pub verdict: Option<Judgement>,
    pub tool_calls: u64,
    /// How many items the integrity filter kept from the agent.
    pub withheld: u64,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub blocked_hosts: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    /// By experiment, where the run counts towards it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, String>,
    /// The evals that were answered yes or no.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub evals: BTreeMap<String, bool>,
}

/// A proposal and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    #[serde(rename = "type")]
    pub tool: String,
    pub status: Status,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The labels or people that it named, by which to tell later whether it has lasted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The title and the first words that an edit wrote, for the same purpose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phrases: Vec<String>,
}

impl Listing {
    pub(crate) fn of_record(record: &Record) -> Self {
        let (Some(first), Some(last)) = (record.stages.first(), record.stages.last()) else { return Self::default() };
        let (run, failed) = (&last.run, record.conclusion().is_some_and(|end| end.is_failure()));
        Self {
            repository: run.repository.clone(),
            id: run.id,
            attempt: run.attempt,
            workflow: run.workflow.clone(),
            url: String::new(),
            event: run.event.clone(),
            actor: run.actor.clone(),
            branch: run.git_ref.trim_start_matches("refs/heads/").to_owned(),
            created_at: first.started,
            conclusion: Some(if failed { "failure" } else { "success" }.into()),
            duration_seconds: Some(last.finished.duration_since(first.started).as_secs_f64()),
        }
    }

    /// Whether a job-level condition turned the event away, so that no runner started.
    pub(crate) fn is_skipped(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("skipped" | "action_required"))
    }
}

impl Summary {
    /// A run of which only the listing is known.
    pub(crate) fn unread(listing: Listing, why: impl Into<String>) -> Self {
        Self { listing, gaps: vec![why.into()], ..Self::default() }
    }

    pub fn credits(&self) -> Option<f64> {
        self.spend.map(|spend| spend.credits)
    }

    pub fn outputs(&self) -> &[Output] {
        self.activity.as_ref().map_or(&[], |activity| &activity.outputs)
    }

    /// Whether the run was green. One that was cancelled, turned away or is still going says nothing either way.
    pub fn succeeded(&self) -> Option<bool> {
        match self.listing.conclusion.as_deref()? {
            _ if self.outcome == Some(Outcome::Skipped) => None,
            "success" => Some(true),
            "failure" | "timed_out" | "startup_failure" => Some(false),
            _ => None,
        }
    }

    /// Its outcome, or GitHub's word where the record has none.
    pub fn result(&self) -> String {
        let github = || self.listing.conclusion.clone().unwrap_or_else(|| "running".into());
        self.outcome.map_or_else(github, |outcome| outcome.to_string())
    }
}

impl Evidence {
    pub fn summary(&self) -> Summary {
        let mut gaps = self.gaps.clone();
        if gaps.is_empty() {
            gaps.extend(self.unrecorded().map(|stage| format!("the job {} left no record", stage.job())));
        }
        // Only two stages spend, so the loss of another's record leaves the cost known.
        let spenders_known = self.unrecorded().all(|stage| !matches!(stage, Stage::Agent | Stage::Detection));
        let is_accounted_for = !self.passes.is_empty() && self.jobs.iter().any(|job| job.is(Stage::Activation));
        let is_whole =
            spenders_known && self.listing.conclusion.is_some() && (self.gaps.is_empty() || is_accounted_for);
        let (outcome, reason) = self.ending();
        let lacks_jobs = self.jobs.is_empty() && (self.had_runners() || !self.passes.is_empty());
        Summary {
            listing: self.listing.clone(),
            outcome,
            reason,
            billed_minutes: self.jobs.iter().map(Job::billed_minutes).sum::<Option<u64>>().filter(|_| !lacks_jobs),
            spend: is_whole.then(|| self.spend()),
            activity: is_whole.then(|| Box::new(self.activity())),
            gaps,
        }
    }

    fn ending(&self) -> (Option<Outcome>, Option<String>) {
        let settled =
            self.standing().filter_map(|pass| Some((pass.record.conclusion.outcome?, &pass.record.conclusion.reason)));
        let all: Vec<_> = settled.collect();
        let recorded = all.iter().find(|(outcome, _)| outcome.is_failure()).or(all.last());
        match (recorded, self.listing.conclusion.as_deref()) {
            (Some((outcome, reason)), _) if outcome.is_failure() && self.unrecorded().next().is_none() => {
                (Some(*outcome), Some((*reason).clone()))
            }
            // The cause may lie outside the stages: a step of the author's, a lost runner, a cancellation.
            (_, Some("failure" | "timed_out" | "startup_failure" | "cancelled")) => {
                let failure = recorded.filter(|(outcome, _)| outcome.is_failure());
                let mut failed_jobs = self.jobs.iter().filter_map(Job::failure);
                let is_cancelled = self.listing.conclusion.as_deref() == Some("cancelled");
                let outcome = failure.map_or(Outcome::Failed, |(outcome, _)| *outcome);
                (
                    (!is_cancelled).then_some(outcome),
                    failed_jobs.next().or(failure.map(|(_, reason)| (*reason).clone())),
                )
            }
            _ => recorded.map(|(outcome, reason)| (*outcome, (*reason).clone())).unzip(),
        }
    }

    fn spend(&self) -> Spend {
        let mut spend = Spend::default();
        for (stage, entry) in self.events() {
            let Event::Engine(EngineEvent::ModelCall(call)) = &entry.event else { continue };
            spend.usage += call.usage;
            spend.credits += call.credits;
            match stage {
                Stage::Detection => spend.detection_credits += call.credits,
                _ => spend.turns += u64::from(stage == Stage::Agent && call.status.is_some_and(|status| status < 300)),
            }
        }
        Spend { tokens: spend.usage.tokens(), ..spend }
    }

    fn activity(&self) -> Activity {
        let mut activity = Activity::default();
        let applied = self.events().filter_map(|(_, entry)| match &entry.event {
            Event::Outputs(OutputsEvent::Receipt(receipt)) if receipt.status == Status::Applied => {
                Some(receipt.id.as_str())
            }
            _ => None,
        });
        let applied: BTreeSet<&str> = applied.collect();
        let standing =
            self.standing().flat_map(|pass| pass.entries.iter().map(|entry| (pass.record.stage, &entry.event)));
        for (stage, event) in standing {
            match event {
                Event::Engine(EngineEvent::Started { engine, model, .. }) if stage == Stage::Agent => {
                    (activity.engine, activity.model) = (Some(engine.clone()), Some(model.clone()));
                }
                Event::Engine(EngineEvent::ToolCall { .. }) if stage == Stage::Agent => activity.tool_calls += 1,
                Event::Egress(EgressEvent::Decided(access)) if access.refused.is_some() => {
                    activity.blocked_hosts.insert(access.host.clone());
                }
                Event::Tools(ToolsEvent::Withheld { .. }) => activity.withheld += 1,
                Event::Tools(ToolsEvent::Assigned { experiment, variant, counted: true }) => {
                    activity.variants.insert(experiment.clone(), variant.clone());
                }
                Event::Tools(ToolsEvent::Evaluated { id, answer, .. }) if answer == "yes" || answer == "no" => {
                    activity.evals.insert(id.clone(), answer == "yes");
                }
                Event::Outputs(OutputsEvent::Verdict(verdict)) => activity.verdict = Some(verdict.judgement),
                Event::Outputs(OutputsEvent::Receipt(receipt)) => {
                    activity.outputs.push(Output::of(receipt, applied.contains(receipt.id.as_str())))
                }
                _ => {}
            }
        }
        activity
    }
}

impl Output {
    /// What a re-run found in place counts as applied if an earlier attempt `was_applied`.
    fn of(receipt: &Receipt, was_applied: bool) -> Self {
        let opening =
            receipt.item["body"].as_str().and_then(|body| body.lines().map(str::trim).find(|line| !line.is_empty()));
        let phrases =
            receipt.item["title"].as_str().into_iter().chain(opening).filter(|_| receipt.tool.starts_with("update_"));
        let lists = ["labels", "assignees", "reviewers"].map(|key| receipt.item[key].as_array());
        let names = lists.into_iter().flatten().flatten().filter_map(|name| name.as_str().or(name["name"].as_str()));
        Self {
            tool: receipt.tool.clone(),
            status: if receipt.status == Status::InPlace && was_applied { Status::Applied } else { receipt.status },
            summary: receipt.summary.clone(),
            repository: receipt.repository.clone(),
            number: receipt.number,
            url: receipt.url.clone(),
            names: names.map(str::to_owned).collect(),
            phrases: phrases.map(|phrase| phrase.chars().take(PHRASE_LENGTH).collect()).collect(),
        }
    }
}
