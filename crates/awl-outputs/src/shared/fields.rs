//! An organization's custom fields on issues.

use awl_policy::Repository;
use awl_syntax::Config;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::check::Check;
use crate::common::{admit, same_name};
use crate::failure::{Failure, Refusal, listed, refuse};
use crate::live::{Live, graphql, variables_of};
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
#[serde(rename_all = "camelCase")]
struct Field {
    id: String,
    /// The number that the REST API knows it by.
    full_database_id: Option<String>,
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
    // The REST API lists them only under the organization, which a job's token cannot read.
    let fields: Option<Vec<Field>> =
        live.query(graphql!("issue_fields"), variables_of(repo), "/repository/issueFields/nodes").await?;
    let fields = fields.unwrap_or_default();
    let resolve = |FieldValue { field: name, value }: &FieldValue| {
        let Some(field) = fields.iter().find(|field| same_name(&field.name, name) || field.id == *name) else {
            refuse!("there is no issue field `{name}`; there are {}", listed(fields.iter().map(|field| &field.name)));
        };
        admit(allowed, "field", &field.name)?;
        let options = || field.options.iter().flatten().map(|option| option.name.as_str());
        let option = |value: &str| options().find(|option| same_name(option, value.trim()));
        let (typed, expected) = match field.data_type.to_lowercase().as_str() {
            "number" => (value.parse::<serde_json::Number>().ok().map(Json::from), "a number".to_owned()),
            "date" => (value.parse::<jiff::civil::Date>().ok().map(|date| json!(date)), "a date, as YYYY-MM-DD".into()),
            "single_select" => (option(value).map(Json::from), format!("one of {}", listed(options()))),
            "multi_select" => (value.split(',').map(option).collect(), format!("some of {}", listed(options()))),
            _ => (Some(json!(value)), String::new()),
        };
        let Some(typed) = typed else { refuse!("the field `{}` takes {expected}", field.name) };
        let number = field.full_database_id.as_ref().and_then(|id| id.parse::<u64>().ok());
        Ok(json!({ "field_id": number, "value": typed }))
    };
    values.iter().map(resolve).collect()
}
