//! One call of a tool: its checked arguments, and the requests that they fill in.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::trim::Answer;
use crate::filter::{Content, Filtered};
use crate::{Filter, ReadError};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[derive(Clone, Default)]
pub(super) struct Arguments(pub(super) Map<String, Value>);

impl Arguments {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The value as it stands in an address, where a list has commas.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        let value = self.0.get(name)?;
        scalar(value).or_else(|| Some(value.as_array()?.iter().filter_map(scalar).collect::<Vec<_>>().join(",")))
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub(super) fn is(&self, name: &str, value: impl Into<Value>) -> bool {
        self.0.get(name) == Some(&value.into())
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }

    pub(super) fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        self.0.entry(name).or_insert_with(|| value.into());
    }

    fn address(&self, templates: &str) -> Result<String, ReadError> {
        let mut missing = "";
        for template in templates.split('|') {
            let (path, parameters) = template.split_once('?').unwrap_or((template, ""));
            match self.path(path) {
                Ok(filled) => return Ok(filled + &self.query(parameters, has_pages(path))),
                Err(name) => missing = name,
            }
        }
        Err(ReadError::Invalid(format!("`{missing}` is required")))
    }

    fn path<'a>(&self, template: &'a str) -> Result<String, &'a str> {
        let mut pieces = template.split('{');
        let mut path = pieces.next().unwrap_or_default().to_owned();
        for (placeholder, literal) in pieces.filter_map(|piece| piece.split_once('}')) {
            let name = placeholder.trim_end_matches('*');
            let value = self.text(name).ok_or(name)?;
            let encoded = utf8_percent_encode(&value, RESERVED).to_string();
            path += &if placeholder == name { encoded } else { encoded.replace("%2F", "/") };
            path += literal;
        }
        Ok(path)
    }

    fn query(&self, parameters: &str, paged: bool) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        for parameter in parameters.split('&').chain(["page", "per_page=perPage"].into_iter().filter(|_| paged)) {
            let (sent_as, name) = parameter.split_once('=').unwrap_or((parameter, parameter));
            query.extend_pairs(self.text(name).map(|value| (sent_as, value)));
        }
        Some(query.finish()).filter(|query| !query.is_empty()).map(|query| format!("?{query}")).unwrap_or_default()
    }
}

/// A path that ends in a name gives one item, and of those only a commit comes in pages.
fn has_pages(template: &str) -> bool {
    let is_one = ["}", "/parent", "/logs", "/timing"].iter().any(|end| template.ends_with(end));
    !is_one || template.contains("/commits/{")
}

/// One call of a tool. It can reach GitHub only through the filter.
#[derive(Clone)]
pub(super) struct Call<'a> {
    pub(super) filter: &'a Filter,
    pub(super) tool: &'static str,
    pub(super) arguments: Arguments,
}

impl Call<'_> {
    pub(super) fn with(&self, name: &str, value: impl Into<Value>) -> Self {
        let mut call = self.clone();
        call.arguments.set(name, value);
        call
    }

    pub(super) async fn get(&self, template: &str, accept: Option<&str>) -> Result<Answer, ReadError> {
        let address = self.arguments.address(template)?;
        succeeded(self.filter.get(self.tool, &address, accept).await?).map(Answer::from)
    }

    pub(super) async fn graphql(&self, query: &str, pointer: &str) -> Result<Answer, ReadError> {
        let mut variables = self.arguments.0.clone();
        variables.retain(|name, _| query.contains(&format!("${name}:")));
        let request = json!({ "query": query, "variables": variables });
        let mut answer = Answer::from(succeeded(self.filter.graphql(self.tool, &request, None).await?)?);
        let mut reply = answer.take_json();
        let found = reply["data"].pointer_mut(pointer).map(Value::take).filter(|found| !found.is_null());
        match (found, answer.withheld.first()) {
            (Some(found), _) => Ok(answer.with_json(found)),
            (None, Some(withheld)) => Err(withheld.clone().into()),
            (None, None) => {
                Err(ReadError::Invalid(reply["errors"][0]["message"].as_str().unwrap_or("not found").into()))
            }
        }
    }
}

fn succeeded(filtered: Filtered) -> Result<Filtered, ReadError> {
    let status = filtered.response.status;
    if status.is_success() {
        return Ok(filtered);
    }
    let message = match &filtered.content {
        Content::Json(body) => [&body["message"], &body["errors"][0]["message"]].map(Value::as_str),
        Content::Bytes(_) => [status.canonical_reason(), None],
    };
    let needs = filtered.response.header("x-accepted-github-permissions").filter(|_| status == 403);
    let needs = needs.map(|needs| format!("the workflow's `permissions` need {needs}"));
    let details: Vec<_> = message.into_iter().chain([needs.as_deref()]).flatten().collect();
    Err(ReadError::Invalid(format!("GitHub answered {}: {}", status.as_u16(), details.join("; "))))
}
