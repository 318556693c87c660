//! Conversions between the tree and JSON.

use serde_json::Value as Json;

use super::{Node, Value};

impl Node {
    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::null(),
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => Self::number(number),
            Json::String(text) => text.into(),
            Json::Array(items) => Self::list(items.iter().map(Self::from_json)),
            Json::Object(entries) => Self::map(entries.iter().map(|(key, value)| (key, Self::from_json(value)))),
        }
    }

    /// A number that JSON cannot spell becomes a string, and a secret becomes null.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(flag) => Json::Bool(*flag),
            Value::Number(text) => text.parse().map_or_else(|_| text.as_str().into(), Json::Number),
            Value::String(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect(),
            Value::Variable(variable) => variable.text.as_deref().filter(|_| !variable.secret).into(),
        }
    }
}
