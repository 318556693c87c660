//! `set-issue-field`: sets a custom field of an issue.

use super::prelude::*;
use crate::shared::fields::{self, FieldValue, Scalar};
use crate::shared::intent::{Intent, IntentArguments, IntentSetting};

#[derive(Clone, Debug, Config)]
pub(crate) struct SetIssueField {
    /// The fields that may be set; any, if none is listed.
    allowed_fields: Names,
    #[config(flatten)]
    intent: IntentSetting,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    field_name: Option<String>,
    #[config(hidden)]
    field_node_id: Option<String>,
    /// Text, a number, an option, or a date as YYYY-MM-DD.
    #[config(required)]
    value: Scalar,
    #[config(flatten)]
    intent: IntentArguments,
}

pub(crate) struct Write {
    item: Item,
    value: FieldValue,
    intent: Intent,
}

impl Output for SetIssueField {
    const SPEC: Spec = Spec::new(5).on(ISSUE, "issue_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        self.intent.describe(tool.say("Set a custom field of an issue.").say_list("Allowed", &self.allowed_fields));
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Issues);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let value = match (&arguments.field_name, &arguments.field_node_id) {
            (Some(name), _) => FieldValue::check(&self.allowed_fields, name, &arguments.value, check)?,
            // Its name is checked once it has been looked up.
            (None, Some(id)) => FieldValue::check(&[], id, &arguments.value, check)?,
            (None, None) => refuse!("`field_name` is missing"),
        };
        Ok(Write { item: check.item()?, value, intent: self.intent.check(&arguments.intent, check)? })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        fields::resolve(live, &write.item.repo, &self.allowed_fields, std::slice::from_ref(&write.value))
            .await
            .map(drop)
    }

    fn preview(&self, write: &Write) -> Preview {
        write.intent.preview(format!("set `{}` of {} to \"{}\"", write.value.field, write.item, write.value.value))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let item = &write.item;
        writer.changed(item);
        write.intent.prepare(writer);
        for wanted in
            fields::resolve(&writer.live(), &item.repo, &self.allowed_fields, std::slice::from_ref(&write.value))
                .await?
        {
            let route = || route!("/repos/{repo}/issues/{number}/issue-field-values", item.repo, item.number);
            let holds = || async {
                let values: Vec<Json> = writer.github().get(route()).all().await?;
                let is_wanted = |had: &Json| {
                    let several: Json = had["multi_select_options"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|option| option["name"].clone())
                        .collect();
                    let is_same_number =
                        wanted["value"].as_f64().is_some_and(|number| had["value"].as_f64() == Some(number));
                    is_same_number
                        || [&had["value"], &had["single_select_option"]["name"], &several].contains(&&wanted["value"])
                };
                Ok(values.iter().any(|had| had["issue_field_id"] == wanted["field_id"] && is_wanted(had)))
            };
            let body = json!({ "issue_field_values": [write.intent.beside(wanted.clone())] });
            let request = || match body["issue_field_values"][0] == wanted {
                true => writer.github().post(route()).body(&body),
                false => writer.github().patch(crate::live::issue_route(item)).body(&body),
            };
            writer.converge(holds, request).await?;
        }
        Ok(())
    }
}
