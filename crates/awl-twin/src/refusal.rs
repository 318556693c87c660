//! The ways in which GitHub says no.

use serde_json::{Value, json};

pub(crate) type Outcome<T = ()> = Result<T, Refusal>;

/// A request that the twin refused, in GitHub's words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{}", detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default())]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub detail: Option<String>,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// Some routes list their errors as text, and not as objects.
    is_simple: bool,
}

impl Refusal {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), detail: None, headers: Vec::new(), is_simple: false }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    pub(crate) fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(422, message)
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..Self::new(422, "Validation Failed") }
    }

    pub(crate) fn simple(self) -> Self {
        Self { is_simple: true, ..self }
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub(crate) fn json(&self) -> Value {
        let (status, documentation) = (self.status.to_string(), "https://docs.github.com/rest");
        let mut body = json!({"message": self.message, "documentation_url": documentation, "status": status});
        if let Some(detail) = &self.detail {
            body["errors"] =
                json!([if self.is_simple { json!(detail) } else { json!({"code": "custom", "message": detail}) }]);
        }
        body
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::new(500, error.to_string())
    }
}

pub(crate) trait Found<T> {
    /// The value, or a 404.
    fn found(self) -> Outcome<T>;
}

impl<T> Found<T> for Option<T> {
    fn found(self) -> Outcome<T> {
        self.ok_or_else(Refusal::not_found)
    }
}

/// Refuses with a validation error unless `holds`.
pub(crate) fn validate(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(Refusal::invalid(otherwise)) }
}

pub(crate) fn check_length(field: &str, text: &str, most: usize) -> Outcome {
    validate(text.chars().count() <= most, format!("{field} is too long (maximum is {most} characters)"))
}

pub(crate) fn check_one_of(field: &str, value: &str, allowed: &[&str]) -> Outcome {
    validate(allowed.contains(&value), format!("{field} must be one of {}", allowed.join(", ")))
}
