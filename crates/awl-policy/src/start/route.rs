//! The central router's table, and what it tells the workflow that it dispatches.

use awl_syntax::Config;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Gates, LabelCommand, Place, SlashCommand};
use crate::{Subject, SubjectKind};

/// The router's workflow, in `.github/workflows`.
pub const ROUTER_FILE: &str = "agentic_commands.yml";
/// The variable that gives `awl route` its table: a YAML list of [`Route`]s.
pub const ROUTES: &str = "AWL_ROUTES";

/// The commands that the router passes to one workflow.
#[derive(Clone, Debug, Config)]
#[config(snake_case)]
pub struct Route {
    /// The workflow's file name without `.md`.
    pub workflow: String,
    pub slash_command: Option<SlashCommand>,
    pub label_command: Option<LabelCommand>,
}

impl Route {
    /// `None` if the workflow listens for itself.
    pub fn of(workflow: &str, gates: &Gates) -> Option<Self> {
        gates.is_routed().then(|| Self {
            workflow: workflow.to_owned(),
            slash_command: gates.slash_command.clone().filter(|command| command.strategy.is_central()),
            label_command: gates.label_command.clone().filter(|command| command.strategy.is_central()),
        })
    }

    /// The command in an event's text, if it is this workflow's.
    pub fn command<'e>(&self, event_name: &str, event: &'e Json) -> Option<&'e str> {
        let place = Place::of(event_name, event)
            .filter(|place| place.actions().iter().any(|action| event["action"] == *action))?;
        self.slash_command.as_ref()?.matched(&self.workflow, place, event[place.holder()]["body"].as_str()?)
    }

    pub fn label<'e>(&self, event_name: &str, event: &'e Json) -> Option<&'e str> {
        self.label_command.as_ref()?.matched(event_name, event)
    }
}

/// The `aw_context` input: what a dispatching run says that it was about. Nothing in it is proof.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Relay {
    pub repo: String,
    pub run_id: String,
    pub actor: String,
    pub event_type: String,
    pub item_type: String,
    pub item_number: String,
    pub comment_id: String,
    pub comment_node_id: String,
    pub command_name: String,
    pub trigger_label: String,
}

impl Relay {
    pub const INPUT: &str = "aw_context";

    /// Reads the input, in which a number may be written either way. `None` if it is no JSON object.
    pub(crate) fn parse(input: &Json) -> Option<Self> {
        let mut fields: serde_json::Map<String, Json> =
            input.as_str().map_or_else(|| serde_json::from_value(input.clone()), serde_json::from_str).ok()?;
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().filter(|value| !value.is_string()).for_each(|value| *value = value.to_string().into());
        serde_json::from_value(fields.into()).ok()
    }

    pub fn is_command(&self) -> bool {
        !(self.command_name.is_empty() && self.trigger_label.is_empty())
    }

    pub fn subject(&self) -> Option<Subject> {
        let kind: SubjectKind = serde_json::from_value(self.item_type.as_str().into()).ok()?;
        Some(Subject { kind, number: self.item_number.parse().ok()? })
    }
}
