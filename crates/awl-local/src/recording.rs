//! Makes a scenario from a run that has happened.

use std::collections::BTreeSet;
use std::path::Path;

use awl_outputs::{Handover, Outputs};
use awl_policy::{Stage, SubjectKind};
use awl_record::events::outputs::{Judgement, OutputsEvent};
use awl_record::{Event as Recorded, Record, Run};
use awl_syntax::{Config, Map, Node, Value};
use awl_text::{Redactor, find_tokens};
use awl_twin::{Detector, Event, Turn, World};
use serde_json::{Value as Json, json};

use crate::{Error, Live, Report, Scenario, ScenarioFile, Settings, ToolTurn, Trial, Workflow};

/// The arguments by which tools name an issue or a pull request.
const NUMBERS: [&str; 5] = ["issue_number", "item_number", "pullNumber", "pull_number", "pull_request_number"];

const CODE_TOOLS: [&str; 2] = ["create_pull_request", "push_to_pull_request_branch"];

/// What is known of a past run.
pub struct Recording {
    pub run: Run,
    turns: Vec<Turn>,
    patches: Map<String>,
    detector: Detector,
}

impl Recording {
    /// Only what it proposed, so that it can be put through another Policy.
    pub fn of_proposals(record: &Record, workflow: &Workflow) -> Result<Self, Error> {
        let folder = &record.folder;
        let handover =
            Handover::read(folder).map_err(|error| Error::Unusable(format!("that run cannot be replayed: {error}")))?;
        let call = |mut item: Json| {
            let tool = item.as_object_mut().and_then(|arguments| arguments.shift_remove("type")).unwrap_or_default();
            Turn::call(tool.as_str().unwrap_or_default(), item)
        };
        let verdict = record.entries(Stage::Detection)?.into_iter().find_map(|entry| match entry.event {
            Recorded::Outputs(OutputsEvent::Verdict(verdict)) => Some(verdict.judgement),
            _ => None,
        });
        let mut turns: Vec<_> = handover.items().into_iter().map(call).collect();
        Ok(Self {
            run: record.stages[0].run.clone(),
            patches: by_branch(turns.iter_mut(), &patches(folder, &workflow.lock.policy.outputs)),
            turns,
            detector: match verdict {
                Some(Judgement::Threat) => Detector::Threat,
                Some(Judgement::Broken) => Detector::Broken,
                _ => Detector::Clean,
            },
        })
    }

    /// Every call that can be played again. Where the run changed code, its patch stands for the commands and edits.
    fn of_turns(record: &Record, workflow: &Workflow, report: &Report) -> Result<Self, Error> {
        let recording = Self::of_proposals(record, workflow)?;
        let playable = |turn: &ToolTurn| match (turn.tool.as_str(), turn.arguments["command"].as_str()) {
            ("shell", Some(command)) => recording.patches.is_empty().then(|| Turn::shell(command)),
            // The gateway's tools have names like `issue_read`. An engine's own, such as `Edit`, exist nowhere else.
            (tool, _)
                if tool == "noop"
                    || (tool.contains('_') && !tool.contains(char::is_uppercase) && !tool.ends_with("_file")) =>
            {
                Some(Turn::call(tool, turn.arguments.clone()))
            }
            _ => None,
        };
        let mut turns: Vec<_> = report.turns.iter().filter_map(|turn| Some((playable(turn)?, turn.ok))).collect();
        let patches = by_branch(turns.iter_mut().filter(|(_, ok)| *ok).map(|(turn, _)| turn), &report.patches);
        Ok(Self { turns: turns.into_iter().map(|(turn, _)| turn).collect(), patches, ..recording })
    }

    /// The event that the record tells of. It keeps no comment's text and no inputs.
    pub fn event(&self, workflow: &Workflow) -> Event {
        let about = |kind| self.run.subject.filter(|subject| subject.kind == kind).map(|subject| subject.number);
        let event = Event {
            actor: Some(self.run.actor.clone()),
            issue: about(SubjectKind::Issue),
            pull_request: about(SubjectKind::PullRequest),
            discussion: about(SubjectKind::Discussion),
            ..Event::default()
        };
        let is_routed = self.run.subject.is_some() && self.run.event == "workflow_dispatch";
        let mut event = workflow.event_for(Some(self.run.event.as_str()).filter(|_| !is_routed), event);
        let declared = workflow
            .on()
            .get(&event.name)
            .and_then(|trigger| trigger.get("inputs"))
            .map(Node::entries)
            .unwrap_or_default();
        let required =
            declared.iter().filter(|input| input.value.get("required").and_then(Node::as_bool) == Some(true));
        event.inputs.extend(
            required.map(|input| (input.key.clone(), input.value.get("default").map_or(json!(""), Node::to_json))),
        );
        event
    }

    /// The items that the run was about or named. They are copied from GitHub if it is at hand, and else left blank.
    pub async fn world(&self, live: Option<&Live>) -> Result<World, Error> {
        let named = self.turns.iter().flat_map(|turn| NUMBERS.iter().filter_map(|key| turn.with.get(*key)?.as_u64()));
        let subject = self.run.subject.filter(|subject| subject.kind != SubjectKind::Discussion);
        let numbers: BTreeSet<_> = named.chain(subject.map(|subject| subject.number)).collect();
        let mut world = match live {
            Some(live) => live.world(&self.run.actor, numbers).await?,
            None => {
                let is_pull = |number: &u64| {
                    subject.is_some_and(|subject| (subject.kind, subject.number) == (SubjectKind::PullRequest, *number))
                };
                let blank = |numbers: Vec<u64>| {
                    numbers.iter().map(|number| json!({"number": number, "author": self.run.actor})).collect::<Json>()
                };
                let (pulls, issues) = numbers.into_iter().partition(is_pull);
                // The run was let in, so its actor had the right to start it.
                let world = json!({
                    "repository": self.run.repository,
                    "collaborators": {&self.run.actor: "write"},
                    "issues": blank(issues),
                    "pull-requests": blank(pulls),
                });
                World::from_json(&world).map_err(|error| Error::Unusable(error.to_string()))?
            }
        };
        let discussion = self.run.subject.filter(|subject| subject.kind == SubjectKind::Discussion);
        world
            .home
            .discussions
            .extend(discussion.and_then(|subject| Config::from_json(&json!({"number": subject.number})).ok()));
        Ok(world)
    }

    /// `base` with this run's turns, and its secrets replaced.
    pub fn scenario(&self, base: &Scenario, secrets: &Redactor) -> Result<Scenario, Error> {
        let mut scenario = Scenario {
            agent: Some(self.turns.clone()),
            patch: None,
            patches: self.patches.clone(),
            detector: self.detector,
            expect: None,
            ..base.clone()
        };
        let redactor = secrets.with(scenario.all_secrets().map(|secret| &**secret).collect::<Vec<_>>());
        scenario.all_secrets().for_each(|secret| *secret = "not-a-real-secret".into());
        let mut tree = scenario.write();
        tree.walk_mut(&mut |_, node| {
            if let Value::String(text) = &mut node.value {
                *text = redactor.redact(text).into_owned();
                find_tokens(text).into_iter().rev().for_each(|token| text.replace_range(token.range, awl_text::MASK));
            }
        });
        Scenario::try_from_node(&tree)
            .map_err(|error| Error::Unusable(format!("the run does not make a scenario: {error}")))
    }
}

impl Trial<'_> {
    /// This run as a scenario with no secret in it, and what comes of playing that scenario.
    pub async fn to_scenario(&self, report: &Report) -> Result<(Scenario, Report), Error> {
        let recording =
            Recording::of_turns(&Record::open(self.record.unwrap_or(Path::new("")))?, self.workflow, report)?;
        let mut base =
            Scenario { workflow: self.workflow.lock.policy.workflow.id.clone().into(), ..self.file.scenario.clone() };
        let (name, event) = self.file.event();
        base.event
            .iter_mut()
            .for_each(|trigger| trigger.event.name = self.workflow.event_for(name, event.clone()).name);
        if let Some(live) = self.live {
            base.github = recording.world(Some(live)).await?;
            base.event.iter_mut().for_each(|trigger| trigger.event.actor = Some(recording.run.actor.clone()));
        }
        let keys = self.workflow.model_secrets();
        let secrets =
            keys.iter().filter_map(|name| self.settings.env.get(name)).chain(self.live.map(|live| live.token.as_str()));
        let mut file = ScenarioFile::unsaved(recording.scenario(&base, &Redactor::new(secrets))?);
        file.path.clone_from(&self.file.path);
        // The run itself may have been staged, or on another engine.
        let (workflow, settings) =
            (Workflow::compile(self.workflow.location.clone(), <_>::default())?, Settings::default());
        let again = Trial {
            workflow: &workflow,
            snapshot: self.snapshot,
            file: &file,
            settings: &settings,
            live: None,
            record: None,
        };
        let again = Box::pin(again.run()).await?;
        Ok((file.scenario, again))
    }
}

/// Puts each patch on the branch that the call which proposed it names, and gives a branch to a call that names none.
fn by_branch<'a>(accepted: impl Iterator<Item = &'a mut Turn>, patches: &[String]) -> Map<String> {
    let calls = accepted.filter(|turn| turn.call.as_deref().is_some_and(|tool| CODE_TOOLS.contains(&tool)));
    let mut diffs = Map::<String>::new();
    for (number, (call, patch)) in (1..).zip(calls.zip(patches)) {
        let named = call.with.get("branch").and_then(Json::as_str).filter(|branch| !branch.is_empty());
        let branch = named.map_or_else(|| format!("change-{number}"), str::to_owned);
        call.with.insert("branch".into(), branch.as_str().into());
        diffs.entry(branch).or_default().push_str(patch);
    }
    diffs
}

/// The changes to code that a run proposed, as diffs.
pub(crate) fn patches(record: &Path, outputs: &Outputs) -> Vec<String> {
    let review = Handover::read(record).ok().and_then(|handover| handover.review(outputs, &Redactor::default()).ok());
    review.map(|review| review.patches).unwrap_or_default()
}
