//! Structured data that goes with a text, for a later workflow to read. It stands in for hidden comments, which the
//! sanitizer takes out.

use awl_syntax::config::Json;
use awl_syntax::{Config, Node, Reader};
use serde_json::json;

use crate::failure::{Refusal, listed, refuse};

const KEYWORDS: &[&str] = &[
    "type",
    "description",
    "title",
    "properties",
    "required",
    "items",
    "enum",
    "additionalProperties",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "pattern",
];

#[derive(Clone, Debug, Default, Config)]
#[config(check = Data::validate)]
pub(crate) struct Data(Json);

impl Data {
    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        let mut pending: Vec<Json> = self.schema().into_iter().collect();
        let is_off = matches!(&self.0, Json::Null | Json::Bool(false))
            || self.0.as_str().is_some_and(|text| text.contains("${{") || matches!(text, "" | "false"));
        if pending.is_empty() && !is_off {
            reader.mismatch(node, "`true`, `false` or a schema");
        }
        while let Some(schema) = pending.pop() {
            for (key, _) in entries(&schema).filter(|(key, _)| !KEYWORDS.contains(&key.as_str())) {
                let problem = format!("uses `{key}`, which awl cannot enforce");
                reader.invalid(node.span, problem).help(format!("use only {}", listed(KEYWORDS)));
            }
            pending.extend(entries(&schema["properties"]).map(|(_, inner)| inner).chain(schema.get("items")).cloned());
        }
    }

    /// `None` if the workflow takes no data.
    pub(crate) fn schema(&self) -> Option<Json> {
        match self.0.as_str().map_or_else(|| Some(self.0.clone()), |text| serde_json::from_str(text).ok())? {
            Json::Bool(true) => Some(json!({ "type": "object" })),
            shape @ Json::Object(_) => Some(expand(&shape)),
            _ => None,
        }
    }

    pub(crate) fn admit(&self, data: &Json) -> Result<(), Refusal> {
        let Some(schema) = self.schema() else { refuse!("this workflow takes no `data`; leave it out") };
        conform(data, &schema, "data")
    }
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

/// Turns the short form, `{verdict: string}`, into JSON Schema.
fn expand(shape: &Json) -> Json {
    let fields = |map: &Json| -> Json { entries(map).map(|(key, inner)| (key.clone(), expand(inner))).collect() };
    let is_schema = ["enum", "properties"].iter().any(|key| shape.get(key).is_some())
        || shape.get("type").is_some_and(|kind| !kind.is_object());
    match shape {
        Json::String(kind) => json!({ "type": kind }),
        _ if is_schema => {
            let mut schema = shape.clone();
            if let Some(properties) = shape.get("properties") {
                (schema["type"], schema["properties"]) = ("object".into(), fields(properties));
            }
            if let Some(items) = shape.get("items") {
                schema["items"] = expand(items);
            }
            schema
        }
        _ => {
            let required: Vec<_> = entries(shape).map(|(key, _)| key).collect();
            json!({ "type": "object", "properties": fields(shape), "required": required, "additionalProperties": false })
        }
    }
}

fn conform(value: &Json, schema: &Json, path: &str) -> Result<(), Refusal> {
    let is = |kind: &Json| match kind.as_str().unwrap_or_default() {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        _ => value.is_null(),
    };
    let fits = |kind: &Json| kind.as_array().map_or_else(|| is(kind), |kinds| kinds.iter().any(is));
    if let Some(kind) = schema.get("type").filter(|kind| !fits(kind)) {
        refuse!("`{path}` must have the type {kind}");
    }
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        refuse!("`{path}` must be one of {}", schema["enum"]);
    }
    let measured = match value {
        Json::String(text) => Some((text.chars().count() as f64, "minLength", "maxLength")),
        Json::Array(items) => Some((items.len() as f64, "minItems", "maxItems")),
        _ => value.as_f64().map(|number| (number, "minimum", "maximum")),
    };
    if let Some((size, least, most)) = measured {
        let under = schema[least].as_f64().filter(|bound| size < *bound).map(|_| least);
        if let Some(key) = under.or(schema[most].as_f64().filter(|bound| size > *bound).map(|_| most)) {
            refuse!("`{path}` breaks its {key} of {}", schema[key]);
        }
    }
    if let (Some(text), Some(pattern)) = (value.as_str(), schema["pattern"].as_str())
        && !regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
    {
        refuse!("`{path}` must match `{pattern}`");
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        conform(item, &schema["items"], &format!("{path}[{index}]"))?;
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
    if let Some(key) = required.find(|key| value.is_object() && value.get(key).is_none()) {
        refuse!("`{path}.{key}` is missing");
    }
    entries(value).try_for_each(|(key, inner)| match schema["properties"].get(key) {
        Some(schema) => conform(inner, schema, &format!("{path}.{key}")),
        None if schema["additionalProperties"] == false => refuse!("`{path}` has no field `{key}`"),
        None => Ok(()),
    })
}
