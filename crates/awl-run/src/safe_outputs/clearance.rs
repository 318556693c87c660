//! Whether anything may be written, from the results and outputs of the jobs before.

use awl_outputs::{Cause, Clearance, Handover, HandoverError};
use awl_policy::{Stage, wire};
use awl_record::events::outputs::{Judgement, OutputsEvent};
use awl_record::{Event, Record};

use crate::{Conclusion, Job, Outcome, detection};

pub(super) struct Ruling {
    pub(super) clearance: Clearance,
    /// How the run ends, if nothing may be written.
    pub(super) denial: Option<(Conclusion, Cause)>,
    /// What detection found, or that it failed, in words that hold nothing of the agent's.
    pub(super) finding: Option<String>,
}

impl Ruling {
    pub(super) fn of(job: &Job, handover: Result<&Handover, &HandoverError>) -> Self {
        let mut ruling = Self { clearance: Clearance::Clean, denial: None, finding: None };
        match (job.env.get(wire::AGENT_RESULT), handover) {
            (Some("success"), Ok(handover)) => ruling.weigh(job, handover),
            (Some("success"), Err(error)) => ruling.deny(Outcome::Failed, Cause::AgentFailure, error.to_string()),
            (Some("skipped"), _) => ruling.deny(Outcome::Skipped, Cause::AgentFailure, "the agent's job did not run"),
            (Some("cancelled"), _) => ruling.deny(Outcome::Failed, Cause::TimedOut, "the agent's job was cancelled"),
            _ => {
                let why =
                    recorded_reason(job, Stage::Agent).unwrap_or_else(|| "one of its steps did not succeed".into());
                ruling.deny(Outcome::Failed, Cause::AgentFailure, format!("the agent's job failed: {why}"));
            }
        }
        ruling
    }

    /// The first reason to write nothing stands.
    pub(super) fn deny(&mut self, outcome: Outcome, cause: Cause, reason: impl Into<String>) {
        if self.denial.is_none() {
            self.clearance = Clearance::Denied("it was not cleared to be written".into());
            self.denial = Some((Conclusion::new(outcome, reason), cause));
        }
    }

    fn weigh(&mut self, job: &Job, handover: &Handover) {
        let (result, digest) = (job.env.get(wire::DETECTION_RESULT), job.env.get(wire::DIGEST));
        if !handover.needs_verdict(&job.policy.outputs) && matches!(result, None | Some("skipped")) {
            return;
        }
        let judgement = job.env.get(wire::VERDICT).and_then(Judgement::from_word);
        self.finding = judgement
            .filter(|judgement| *judgement != Judgement::Clean)
            .map(|judgement| detection::describe(judgement, &[]));
        let warns = *job.policy.detection.continue_on_error && result == Some("success");
        let obstacle = match judgement {
            None => Some(match recorded_reason(job, Stage::Detection) {
                Some(why) => format!("detection gave no verdict: {why}"),
                None => "detection gave no verdict".into(),
            }),
            Some(_) if digest != Some(handover.digest()) => {
                Some("the proposals are not the ones that detection judged".into())
            }
            Some(Judgement::Clean) if result == Some("success") => None,
            Some(Judgement::Clean) => Some("a step of the detection job failed".into()),
            Some(judgement @ (Judgement::Threat | Judgement::Broken)) if warns => {
                self.clearance = Clearance::Warned(caution(judgement, &job.context.run_url()));
                None
            }
            Some(judgement) => Some(detection::describe(judgement, &recorded_reasons(job))),
        };
        // This job holds secrets that detection did not know, so the fixed checks run once more.
        let obstacle = obstacle.or_else(|| match detection::review(job, handover).map(|review| review.findings()) {
            Ok(findings) => (!findings.is_empty()).then(|| detection::describe(Judgement::Forbidden, &findings)),
            Err(error) => Some(error.to_string()),
        });
        if let Some(reason) = obstacle {
            self.deny(Outcome::Blocked, Cause::ThreatDetection, reason);
        }
    }
}

fn caution(judgement: Judgement, run_url: &str) -> String {
    let (words, marker) = match judgement {
        Judgement::Threat => ("agentic threat detected: this may be harmful", "\n<!-- gh-aw-threat-detected -->"),
        _ => ("The detector failed, so nothing has checked this", ""),
    };
    format!("> [!CAUTION]\n> {words}. Read it with care, and see [the run]({run_url}).\n{marker}")
}

/// The record is untrusted, so these only ever explain a decision.
fn recorded_reason(job: &Job, stage: Stage) -> Option<String> {
    let conclusion = Record::open(job.recorder.folder()).ok()?.stage(stage)?.conclusion.clone();
    conclusion.is_failure().then_some(conclusion.reason)
}

fn recorded_reasons(job: &Job) -> Vec<String> {
    let verdict = super::earlier_events(job).into_iter().rev().find_map(|event| match event {
        Event::Outputs(OutputsEvent::Verdict(verdict)) => Some(verdict.reasons),
        _ => None,
    });
    verdict.unwrap_or_default()
}
