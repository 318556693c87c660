//! Tools whose arguments the author declares, as Actions declares a workflow's inputs.

use awl_syntax::config::Json;
use awl_syntax::{Config, Map, Setting};
use serde_json::json;

use crate::check::Check;
use crate::failure::{Refusal, listed, refuse};
use crate::text::Form;
use crate::tool::ToolSpec;

#[derive(Clone, Debug, Config)]
pub struct Input {
    /// What the agent is told about it.
    pub description: String,
    /// Whether the agent must pass it.
    pub required: Setting<bool>,
    /// Its value otherwise.
    pub default: Json,
    /// Its type.
    #[config(rename = "type")]
    pub kind: InputKind,
    /// The values of a `choice`.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum InputKind {
    #[default]
    #[config(alias = "environment")]
    String,
    Number,
    Boolean,
    Choice,
}

pub(crate) fn describe(inputs: &Map<Input>, tool: &mut ToolSpec) {
    for (name, input) in inputs {
        let kind = match input.kind {
            InputKind::Number => "number",
            InputKind::Boolean => "boolean",
            InputKind::String | InputKind::Choice => "string",
        };
        let mut schema = json!({ "type": kind });
        if !input.description.is_empty() {
            schema["description"] = input.description.as_str().into();
        }
        tool.add(name, schema);
        tool.choose_from(name, input.options.iter().map(String::as_str));
        if *input.required && input.default.is_null() {
            tool.require(name);
        }
    }
}

/// The values by name: typed, sanitized, and with defaults filled in.
pub(crate) fn check(inputs: &Map<Input>, mut given: Map<Json>, check: &mut Check<'_>) -> Result<Map<Json>, Refusal> {
    let mut values = Map::default();
    for (name, input) in inputs {
        let Some(value) = given.shift_remove(name) else {
            if *input.required && input.default.is_null() {
                refuse!("`{name}` is missing");
            }
            values.extend((!input.default.is_null()).then(|| (name.clone(), input.default.clone())));
            continue;
        };
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let typed = match input.kind {
            _ if !input.options.is_empty() => {
                input.options.contains(&text).then(|| json!(text)).ok_or(format!("one of {}", listed(&input.options)))
            }
            InputKind::Number => text.trim().parse().map(Json::Number).map_err(|_| "a number".to_owned()),
            InputKind::Boolean => text.trim().parse().map(Json::Bool).map_err(|_| "true or false".to_owned()),
            InputKind::String | InputKind::Choice => Ok(json!(check.text_in(name, &text, Form::Input)?)),
        };
        values.insert(name.clone(), typed.map_err(|expected| Refusal(format!("`{name}` must be {expected}")))?);
    }
    if let Some(name) = given.keys().next() {
        refuse!("`{}` takes no `{name}`; it takes: {}", check.tool(), listed(inputs.keys()));
    }
    check.item = Some(values.clone().into_iter().collect());
    Ok(values)
}

/// Refuses more values, or more bytes of them, than can be passed on.
pub(crate) fn admit_size(values: &Map<Json>, most: usize, most_bytes: usize) -> Result<(), Refusal> {
    let size = json!(values).to_string().len();
    if values.len() > most {
        refuse!("the call has {} inputs, and GitHub takes {most}; leave some out", values.len());
    }
    if size > most_bytes {
        refuse!("the inputs have {size} bytes together, and may have {most_bytes}; shorten them");
    }
    Ok(())
}

/// The values as the text of a preview.
pub(crate) fn shown(values: &Map<Json>) -> Option<String> {
    (!values.is_empty()).then(|| awl_text::fenced(&format!("{:#}", json!(values))))
}
