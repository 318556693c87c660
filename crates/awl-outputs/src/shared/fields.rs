//! An organization's custom fields on issues.

use awl_github::route;
use awl_policy::Repository;
use awl_syntax::Config;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::check::Check;
use crate::common::{admit, same_name};
use crate::failure::{Failure, Refusal, listed, refuse};
use crate::live::Live;
use crate::text::Form;

/// Text, a number or a boolean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalar(pub(crate) String);

impl Config for Scalar {
    fn accepts(node: &awl_syntax::Node) -> bool {
        node.text().is_some()
    }

    fn expected() -> String {
        "text or a number".into()
    }

    fn read(node: &awl_syntax::Node, _: &mut awl_syntax::Reader<'_>) -> Option<Self> {
        node.text().map(|text| Self(text.to_owned()))
    }

    fn write(&self) -> awl_syntax::Node {
        self.0.write()
    }

    fn schema() -> Json {
        String::schema()
    }
}

/// A field, by its name or node id, and a sanitized value for it.
#[derive(Clone, Debug)]
pub(crate) struct FieldValue {
    pub(crate) field: String,
    pub(crate) value: String,
}

#[derive(Deserialize)]
struct Field {
    id: u64,
    node_id: String,
    name: String,
    data_type: String,
    options: Option<Vec<crate::live::Label>>,
}

impl FieldValue {
    pub(crate) fn check(
        allowed: &[String],
        name: &str,
        value: &Scalar,
        check: &mut Check<'_>,
    ) -> Result<Self, Refusal> {
        Ok(Self {
            field: admit(allowed, "field", name)?,
            value: check.text_in("value", &value.0, Form::Line)?.to_string(),
        })
    }
}

/// The values as the REST API takes them.
pub(crate) async fn resolve(
    live: &Live<'_>,
    repo: &Repository,
    allowed: &[String],
    values: &[FieldValue],
) -> Result<Vec<Json>, Failure> {
    if values.is_empty() {
        return Ok(Vec::new());
    }
    let fields: Vec<Field> = live.github.get(route!("/orgs/{org}/issue-fields", repo.owner)).json().await?;
    let resolve = |FieldValue { field: name, value }: &FieldValue| {
        let Some(field) = fields.iter().find(|field| same_name(&field.name, name) || field.node_id == *name) else {
            refuse!("there is no issue field `{name}`; there are {}", listed(fields.iter().map(|field| &field.name)));
        };
        admit(allowed, "field", &field.name)?;
        let options = || field.options.iter().flatten().map(|option| option.name.as_str());
        let option = |value: &str| options().find(|option| same_name(option, value.trim()));
        let (typed, expected) = match field.data_type.as_str() {
            "number" => (value.parse::<serde_json::Number>().ok().map(Json::from), "a number".to_owned()),
            "date" => (value.parse::<jiff::civil::Date>().ok().map(|date| json!(date)), "a date, as YYYY-MM-DD".into()),
            "single_select" => (option(value).map(Json::from), format!("one of {}", listed(options()))),
            "multi_select" => (value.split(',').map(option).collect(), format!("some of {}", listed(options()))),
            _ => (Some(json!(value)), String::new()),
        };
        let Some(typed) = typed else { refuse!("the field `{}` takes {expected}", field.name) };
        Ok(json!({ "field_id": field.id, "value": typed }))
    };
    values.iter().map(resolve).collect()
}
