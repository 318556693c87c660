//! `cli-proxy`: each group of tools as a command, for agents that would rather use the shell.

use std::sync::Arc;

use awl_gateway::{Request, Service, text_response};
use awl_policy::{Reply, Tool};
use http::StatusCode;
use serde_json::{Map, Value};

use crate::{Group, Toolbox};

const REQUEST_LIMIT: usize = 16 << 20;

/// The program that stands for `group` in the sandbox. It sends its words as they are, each ending in a zero byte,
/// and then its standard input if the last word asks for that.
pub fn command_script(endpoint: &str, group: &str) -> String {
    format!(
        r#"#!/bin/sh
{{ for word; do printf '%s\0' "$word"; done; if [ "$#" = 2 ] && [ "$2" = . ]; then cat; fi; }} |
  curl --silent --fail-with-body --noproxy '*' --data-binary @- '{endpoint}/{group}' || exit 1
"#
    )
}

/// Answers the programs from [`command_script`].
pub fn command_endpoint(toolbox: Arc<Toolbox>) -> Service {
    Service::new(move |request: Request| {
        let toolbox = toolbox.clone();
        async move {
            let group =
                toolbox.groups().iter().find(|group| request.uri().path().strip_prefix('/') == Some(&group.name));
            let is_from_a_page = request.headers().contains_key(http::header::ORIGIN);
            let reply = match (group.filter(|_| !is_from_a_page), request.into_body().bytes(REQUEST_LIMIT).await) {
                (Some(group), Ok(body)) => run(&toolbox, group, &String::from_utf8_lossy(&body)).await,
                (None, _) => Reply::error("there is no such command"),
                (_, Err(error)) => Reply::error(error),
            };
            let status = if reply.ok { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
            text_response(status, format!("{}\n", reply.text.trim_end()))
        }
    })
}

async fn run(toolbox: &Toolbox, group: &Group, sent: &str) -> Reply {
    let mut words: Vec<_> = sent.split('\0').collect();
    let input = words.pop().unwrap_or_default();
    let tools = group.toolset.tools();
    let Some((&name, words)) = words.split_first().filter(|(name, _)| !matches!(**name, "--help" | "-h" | "help"))
    else {
        return Reply::ok(overview(&group.name, &tools));
    };
    let tool = tools.iter().find(|tool| is_same_word(&tool.name, name));
    let arguments = match (tool, words) {
        (Some(tool), ["--help" | "-h"]) => return Reply::ok(usage(&group.name, tool)),
        (_, ["."]) => serde_json::from_str(input).map_err(|error| format!("the input is not JSON: {error}")),
        _ => parse(words, tool.map_or(&Value::Null, |tool| &tool.schema["properties"])),
    };
    match arguments {
        Ok(arguments) => toolbox.call_in(group, tool.map_or(name, |tool| &tool.name), arguments).await,
        Err(problem) => Reply::error(problem),
    }
}

fn is_same_word(one: &str, other: &str) -> bool {
    one.replace('-', "_") == other.replace('-', "_")
}

/// Reads `--name value` and `--name=value`. A value stays text unless the tool's schema wants something else.
fn parse(words: &[&str], properties: &Value) -> Result<Value, String> {
    let (mut words, mut arguments) = (words.iter().copied().peekable(), Map::new());
    while let Some(word) = words.next() {
        let option = word.strip_prefix("--").ok_or_else(|| format!("`{word}` is no option; write `--name value`"))?;
        let (name, given) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let known = properties.as_object().and_then(|known| known.iter().find(|(key, _)| is_same_word(key, name)));
        let (name, schema) = known.map_or((name, &Value::Null), |(key, schema)| (key.as_str(), schema));
        let takes = |kind: &str| types(schema).contains(&kind);
        let value = given.or_else(|| words.next_if(|next| !takes("boolean") || matches!(*next, "true" | "false")));
        let value = match value {
            None if takes("boolean") => true.into(),
            None => return Err(format!("`--{name}` needs a value")),
            Some(text) if takes("array") && !text.trim_start().starts_with('[') => {
                let earlier = arguments.get(name).and_then(Value::as_array).cloned().unwrap_or_default();
                earlier.into_iter().chain(text.split(',').map(|item| typed(item.trim(), &schema["items"]))).collect()
            }
            Some(text) => typed(text, schema),
        };
        arguments.insert(name.into(), value);
    }
    Ok(arguments.into())
}

fn types(schema: &Value) -> Vec<&str> {
    let listed = schema["type"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten().flat_map(types);
    schema["type"].as_str().into_iter().chain(listed).chain(choices).collect()
}

fn typed(text: &str, schema: &Value) -> Value {
    let types = types(schema);
    let is_wanted = |value: &Value| match value {
        Value::Number(_) => types.contains(&"number") || types.contains(&"integer"),
        Value::Bool(_) => types.contains(&"boolean"),
        Value::Array(_) => types.contains(&"array"),
        Value::Object(_) => types.contains(&"object"),
        Value::Null | Value::String(_) => false,
    };
    serde_json::from_str(text).ok().filter(is_wanted).unwrap_or_else(|| text.into())
}

fn overview(group: &str, tools: &[Tool]) -> String {
    let line = |tool: &Tool| format!("  {}  {}\n", tool.name, tool.description.lines().next().unwrap_or_default());
    format!(
        "Usage: {group} TOOL [--NAME VALUE]…\n       {group} TOOL .    (reads the arguments as JSON from standard input)\n       \
         {group} TOOL --help\n\nTools:\n{}",
        tools.iter().map(line).collect::<String>()
    )
}

fn usage(group: &str, tool: &Tool) -> String {
    let options: String = describe_arguments(tool).iter().map(|line| format!("\n  --{line}")).collect();
    format!("Usage: {group} {} [--NAME VALUE]…\n\n{}\n{options}", tool.name, tool.description)
}

/// A line for each of a tool's arguments.
pub fn describe_arguments(tool: &Tool) -> Vec<String> {
    let line = |(name, schema): (&String, &Value)| {
        let is_required =
            tool.schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
        let kind = schema.get("enum").map_or_else(|| types(schema).join("|"), Value::to_string);
        let about = schema["description"].as_str().unwrap_or_default();
        format!("{name} {kind}{}  {about}", if is_required { " (required)" } else { "" }).trim_end().to_owned()
    };
    tool.schema["properties"].as_object().into_iter().flatten().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_take_the_types_of_the_schema() {
        let schema = json!({
            "issue_number": { "anyOf": [{ "type": "integer" }, { "type": "string" }] },
            "body": { "type": "string" },
            "draft": { "type": "boolean" },
            "labels": { "type": "array", "items": { "type": "string" } },
        });
        let words = ["--issue-number=7", "--draft", "--body", "--- 12", "--labels", "a, 1", "--labels", "b"];
        let expected = json!({ "issue_number": 7, "draft": true, "body": "--- 12", "labels": ["a", "1", "b"] });
        assert_eq!(parse(&words, &schema).unwrap(), expected);
        assert_eq!(parse(&["--body", "12"], &schema).unwrap(), json!({ "body": "12" }));
        assert_eq!(parse(&["--body"], &schema).unwrap_err(), "`--body` needs a value");
    }
}
