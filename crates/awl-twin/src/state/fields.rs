//! Typed fields, of issues and of projects.

use serde_json::Value;

use super::{Repo, Site};
use crate::refusal::{Outcome, Refusal, validate};
use crate::world::Field;

impl Field {
    pub(crate) fn data_type(&self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Number => "number",
            Self::Date => "date",
            Self::Options(_) => "single_select",
        }
    }

    pub(crate) fn options(&self) -> &[String] {
        match self {
            Self::Options(options) => options,
            _ => &[],
        }
    }

    /// A choice is given by its name.
    pub(crate) fn check(&self, value: &Value) -> Outcome {
        let fits = match self {
            Self::Text => value.is_string(),
            Self::Number => value.is_number(),
            Self::Date => value.as_str().and_then(|text| text.get(..10)?.parse::<jiff::civil::Date>().ok()).is_some(),
            Self::Options(options) => options.iter().any(|option| value == option),
        };
        validate(fits, format!("{value} is not a value of a {} field", self.data_type()))
    }
}

impl Site {
    pub(crate) fn issue_field(&self, id: u64) -> Outcome<(&String, &Field)> {
        let found = (1..).zip(&self.issue_fields).find(|(known, _)| *known == id).map(|(_, field)| field);
        found.ok_or_else(|| Refusal::invalid(format!("there is no issue field {id}")))
    }
}

impl Repo {
    /// Null clears the field.
    pub(crate) fn set_issue_field(&mut self, number: u64, id: u64, value: Value) -> Outcome {
        let (_, field) = self.site.issue_field(id)?;
        if value.is_null() {
            self.issue_mut(number)?.fields.remove(&id);
        } else {
            field.check(&value)?;
            self.issue_mut(number)?.fields.insert(id, value);
        }
        Ok(())
    }
}
