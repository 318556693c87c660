//! One local run, from a scenario to its report.

use std::path::Path;
use std::sync::Arc;

use awl_policy::{Env, wire};
use awl_run::enclosure::personal_variables;
use awl_syntax::Map;
use awl_syntax::expr::to_text;
use awl_twin::{Delivery, Event, Script, ScriptedModel, Twin};
use serde_json::{Value as Json, json};

use crate::contexts::{Occasion, inputs};
use crate::runner::{Folders, Runner, copy_tree, refusal};
use crate::site::Site;
use crate::snapshot::Snapshot;
use crate::{CancellationToken, Error, Observer, Report, Scenario, Workflow};

/// The id of a run in the twin.
const RUN_ID: u64 = 1;

/// What the person at this machine chooses.
#[derive(Clone)]
pub struct Settings {
    /// A real agent program to play a script on, in place of `builtin`.
    pub engine: Option<String>,
    /// Their own environment. The sandbox passes on little of it.
    pub env: Env,
    pub observer: Observer,
    pub cancel: CancellationToken,
}

impl Default for Settings {
    fn default() -> Self {
        Self { engine: None, env: Env::of_this_process(), observer: Arc::new(|_| {}), cancel: CancellationToken::new() }
    }
}

pub struct Trial<'a> {
    pub workflow: &'a Workflow,
    pub snapshot: &'a Snapshot,
    pub scenario: &'a Scenario,
    /// The content of the scenario's `event.payload`.
    pub payload: Option<Json>,
    pub settings: &'a Settings,
    /// Where to leave the run record.
    pub record: Option<&'a Path>,
}

impl Trial<'_> {
    pub async fn run(&self) -> Result<Report, Error> {
        let mut world = self.scenario.github.clone();
        world.home.files.extend(self.workflow.moved_files());
        let site = Site { twin: Twin::start_from(&world, &self.snapshot.source)? };
        let mut delivery = self.deliver(&site.twin)?;
        let mut report = Report::new(&self.workflow.lock.policy.workflow.id, self.scenario.agent.is_some());
        if let Some(reason) = refusal(self.workflow.on(), &delivery.name, &delivery.payload) {
            return Ok(report.skipped(reason));
        }
        let inputs = self.inputs(&mut delivery)?;

        let model = self.scenario.agent.as_ref().map(|turns| {
            let (detector, answers) = (self.scenario.detector, self.scenario.answers.clone());
            ScriptedModel::start(Script { turns: turns.clone(), detector, answers, ..Script::default() })
        });
        let model = model.transpose()?;
        let folders = Folders::create(site.twin.repository().rsplit('/').next().unwrap_or_default())?;
        let occasion = Occasion {
            workflow: self.workflow,
            site: &site,
            folders: &folders,
            delivery: &delivery,
            workflow_sha: &delivery.sha,
            run_id: RUN_ID,
        };
        let vars: Map<_> = world
            .organization_variables
            .iter()
            .chain(&world.home.variables)
            .chain(&self.scenario.vars)
            .map(|(name, value)| (name.clone(), value))
            .collect();
        let runner = Runner {
            lock: &self.workflow.tree,
            site: &site,
            folders: &folders,
            contexts: json!({"github": occasion.github(), "inputs": inputs, "vars": vars, "secrets": self.secrets(&site)}),
            env: self.environment(&folders, model.as_ref()),
            person: personal_variables(&self.settings.env),
            network: &self.workflow.lock.policy.network,
            stand_ins: &self.scenario.steps,
            observer: Arc::clone(&self.settings.observer),
            cancel: self.settings.cancel.clone(),
        };
        report.jobs = Box::pin(runner.run()).await;
        report.writes = site.writes();
        report.read_record(&folders.record())?;
        if let Some(kept) = self.record.filter(|_| folders.record().exists()) {
            copy_tree(&folders.record(), kept)?;
        }
        Ok(report)
    }

    fn deliver(&self, twin: &Twin) -> Result<Delivery, Error> {
        let event = match &self.scenario.event {
            Some(trigger) => trigger.event.clone(),
            None => Event { name: self.workflow.usual_event().into(), ..Event::default() },
        };
        let Some(Json::Object(payload)) = self.payload.clone() else { return Ok(twin.deliver(&event)?) };
        // A payload tells of something that has happened already, so the twin only supplies the commit.
        let sender = payload.get("sender").and_then(|sender| sender["login"].as_str()).map(str::to_owned);
        let manual =
            twin.deliver(&Event { actor: event.actor.or(sender), git_ref: event.git_ref, ..Event::default() })?;
        let known = ["repository", "sender"].map(|key| (key.to_owned(), manual.payload[key].clone()));
        let branch = |side: &str| {
            payload.get("pull_request").map(|pull| to_text(&pull[side]["ref"]).into_owned()).unwrap_or_default()
        };
        let (head_ref, base_ref) = (branch("head"), branch("base"));
        Ok(Delivery {
            name: event.name,
            payload: known.into_iter().chain(payload).collect(),
            head_ref,
            base_ref,
            ..manual
        })
    }

    /// The `inputs` context. The payload of a manual run gets the same values, as text.
    fn inputs(&self, delivery: &mut Delivery) -> Result<Json, Error> {
        let written =
            self.scenario.event.as_ref().map(|trigger| json!(trigger.event.inputs)).filter(|_| self.payload.is_none());
        let given = written.as_ref().unwrap_or(&delivery.payload["inputs"]);
        let inputs = inputs(self.workflow.on(), &delivery.name, given).map_err(Error::Unusable)?;
        if delivery.name == "workflow_dispatch" {
            let texts = inputs
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.clone(), to_text(value).into_owned()));
            delivery.payload["inputs"] = texts.collect();
        }
        Ok(inputs)
    }

    /// The scenario's secrets. A real model's key may come from the environment; no other secret does.
    fn secrets(&self, site: &Site) -> Map<String> {
        let world = &self.scenario.github;
        let mut secrets = world.organization_secrets.clone();
        secrets.extend(world.home.secrets.clone().into_iter().chain(self.scenario.secrets.clone()));
        secrets.values().for_each(|secret| site.accept(secret));
        for name in self.workflow.model_secrets() {
            if let Some(key) = self.settings.env.get(&name).filter(|_| self.scenario.agent.is_none()) {
                secrets.entry(name).or_insert_with(|| key.to_owned());
            }
        }
        secrets
    }

    fn environment(&self, folders: &Folders, model: Option<&ScriptedModel>) -> Env {
        let mut env = Env::default();
        env.set("CI", "true");
        env.set(wire::SHARED, folders.shared().display().to_string());
        if let Some(model) = model {
            env.set(wire::MODEL_URL, model.url());
            env.set(wire::ENGINE, self.settings.engine.as_deref().unwrap_or("builtin"));
        }
        env
    }
}
