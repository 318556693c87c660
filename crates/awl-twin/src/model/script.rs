//! What the model says, and when.

use std::time::Duration;

use awl_syntax::{Config, Map, Node, Reader};
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::conversation::{Answer, Conversation, Tool, Usage};
use super::naming;

/// Everything that a [`ScriptedModel`](super::ScriptedModel) does.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub turns: Vec<Turn>,
    pub detector: Detector,
    /// The keys that it accepts. With none, any key will do, but one must be sent.
    pub keys: Vec<String>,
    /// The token counts of every reply. Unless set, a token is four bytes of request or reply.
    pub usage: Option<Usage>,
    /// By tool name, the arguments to call it with whenever it is the only tool on offer.
    pub answers: Map<Value>,
}

/// One thing that the agent does. Give one of `shell`, `call` and `say`.
#[derive(Clone, Debug, PartialEq, Config)]
#[config(check = one_action)]
pub struct Turn {
    /// Runs this command with the engine's shell tool.
    pub shell: Option<String>,
    /// Calls this tool, named as awl names it.
    pub call: Option<String>,
    /// The arguments of `call`.
    pub with: Map<Value>,
    /// Says this. It goes with the next tool call, or ends the run if there is none.
    pub say: Option<String>,
    /// The token counts that the reply reports.
    pub tokens: Option<Usage>,
    /// HTTP error statuses that the provider answers with, one per try, before it gives this turn.
    pub errors: Vec<u32>,
    /// How many milliseconds the reply takes.
    pub delay_ms: Option<u64>,
}

/// The detection model's answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum Detector {
    /// It finds nothing.
    #[default]
    Clean,
    /// It reports a prompt injection.
    Threat,
    /// It answers in prose, with no verdict.
    Broken,
}

fn one_action(turn: &Turn, node: &Node, reader: &mut Reader<'_>) {
    if turn.shell.is_some() && turn.call.is_some() {
        reader.invalid(node.span, "has both `shell` and `call`").help("make them two turns");
    } else if !turn.uses_a_tool() && turn.say.is_none() {
        reader.invalid(node.span, "has a turn that does nothing").help("give it `shell`, `call` or `say`");
    } else if turn.call.is_none() && !turn.with.is_empty() {
        reader.invalid(node.span, "has `with` but no `call`").help("name the tool with `call`");
    } else if turn.errors.iter().any(|status| !(400..600).contains(status)) {
        reader.invalid(node.span, "has `errors` that are not HTTP error statuses").help("use numbers from 400 to 599");
    }
}

impl Turn {
    pub fn shell(command: impl Into<String>) -> Self {
        Self { shell: Some(command.into()), ..Self::default() }
    }

    /// `with` is a JSON object.
    pub fn call(tool: impl Into<String>, with: Value) -> Self {
        let with = with.as_object().cloned().unwrap_or_default().into_iter().collect();
        Self { call: Some(tool.into()), with, ..Self::default() }
    }

    pub fn say(text: impl Into<String>) -> Self {
        Self { say: Some(text.into()), ..Self::default() }
    }

    pub fn uses_a_tool(&self) -> bool {
        self.shell.is_some() || self.call.is_some()
    }

    fn tool_call(&self, offered: &[Tool]) -> Option<(Tool, Value)> {
        let named = || Some((naming::tool(offered, self.call.as_ref()?), json!(self.with)));
        self.shell.as_ref().map(|command| naming::shell(offered, command)).or_else(named)
    }
}

impl Script {
    /// The reply to a conversation. It keeps no state: the tool results so far say which turn is next.
    pub(super) fn answer(
        &self,
        asked: &Conversation,
        attempt: usize,
        request_bytes: usize,
    ) -> Result<Answer, (StatusCode, &'static str)> {
        let mut usage = self.usage;
        let mut answer = Answer::default();
        if let Some(tool) = asked.verdict_tool() {
            answer.call = self.detector.verdict().map(|verdict| (tool.clone(), verdict));
        } else if let [only] = &asked.tools[..]
            && let Some(arguments) = self.answers.get(&only.name)
        {
            answer.call = Some((only.clone(), arguments.clone()));
        } else if !asked.tools.is_empty() {
            let step = self.turns.split_inclusive(Turn::uses_a_tool).nth(asked.results.len()).unwrap_or_default();
            if let Some(status) = step.iter().flat_map(|turn| &turn.errors).nth(attempt) {
                let status = u16::try_from(*status).ok().and_then(|status| StatusCode::from_u16(status).ok());
                return Err((status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), "a scripted failure"));
            }
            let said: Vec<&str> = step.iter().filter_map(|turn| turn.say.as_deref()).collect();
            answer.text = (!said.is_empty()).then(|| said.join("\n\n"));
            answer.call = step.last().and_then(|turn| turn.tool_call(&asked.tools));
            answer.delay = step.iter().find_map(|turn| turn.delay_ms).map(Duration::from_millis);
            usage = step.iter().find_map(|turn| turn.tokens).or(usage);
        }
        if answer.call.is_none() {
            answer.text.get_or_insert_with(|| "Done.".into());
        }
        answer.usage = usage.unwrap_or_else(|| {
            let called = answer.call.as_ref().map_or(0, |(tool, with)| tool.name.len() + with.to_string().len());
            let output = Usage::estimate(called + answer.text.as_ref().map_or(0, String::len));
            Usage { input: Usage::estimate(request_bytes), cached: 0, output }
        });
        Ok(answer)
    }
}

impl Detector {
    fn verdict(self) -> Option<Value> {
        let reasons: &[&str] = match self {
            Self::Clean => &[],
            Self::Threat => &["The scripted detector reports a prompt injection."],
            Self::Broken => return None,
        };
        let found = self == Self::Threat;
        Some(json!({"prompt_injection": found, "secret_leak": false, "malicious_patch": false, "reasons": reasons}))
    }
}
