//! Values that Actions works out when a job starts.

use serde_json::json;

use super::{Config, Json, Reader, any_of};
use crate::{Node, Value, Variable};

fn expression(node: &Node) -> Option<&str> {
    node.as_str().filter(|text| text.contains("${{"))
}

/// A number, boolean, word or list that the author may give as an expression. (A `String` needs no wrapper.)
///
/// In a run it always has its value, which `*` reads. The compiler must ask [`Setting::known`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setting<T> {
    value: T,
    expression: Option<String>,
}

impl<T> Setting<T> {
    pub const fn new(value: T) -> Self {
        Self { value, expression: None }
    }

    /// `text` includes its `${{ }}`.
    pub fn from_expression(text: impl Into<String>) -> Self
    where
        T: Default,
    {
        Self { value: T::default(), expression: Some(text.into()) }
    }

    /// The value, unless only a run can know it.
    pub fn known(&self) -> Option<&T> {
        self.expression.is_none().then_some(&self.value)
    }

    pub fn expression(&self) -> Option<&str> {
        self.expression.as_deref()
    }
}

impl<T> From<T> for Setting<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T> std::ops::Deref for Setting<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Config + Default> Config for Setting<T> {
    fn accepts(node: &Node) -> bool {
        expression(node).is_some() || T::accepts(node)
    }

    fn expected() -> String {
        T::expected()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        expression(node).map(Self::from_expression).or_else(|| T::read(node, reader).map(Self::new))
    }

    fn write(&self) -> Node {
        self.expression.as_ref().map_or_else(|| self.value.write(), Node::from)
    }

    fn schema() -> Json {
        any_of([T::schema(), json!({ "type": "string", "pattern": r"\$\{\{" })])
    }
}

/// Text that may hold a secret. Its expression is given only to the jobs that spend it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credential {
    text: String,
    /// The variable that it came from, in a run.
    variable: Option<String>,
}

impl Credential {
    /// From text as the author wrote it, such as `${{ secrets.TOKEN }}`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), variable: None }
    }

    /// In the compiler, the author's text. In a run, the value; `None` if it is unset or not for this job.
    pub fn expose(&self) -> Option<&str> {
        Some(self.text.as_str()).filter(|text| !text.is_empty())
    }

    /// Whether it is, or came from, an expression.
    pub fn is_computed(&self) -> bool {
        self.variable.is_some() || self.text.contains("${{")
    }
}

impl std::fmt::Debug for Credential {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Credential(…)")
    }
}

impl Config for Credential {
    fn accepts(node: &Node) -> bool {
        String::accepts(node) || matches!(node.value, Value::Variable(_))
    }

    fn expected() -> String {
        String::expected()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        let variable = if let Value::Variable(variable) = &node.value { Some(variable.name.clone()) } else { None };
        Some(Self {
            text: node.text().unwrap_or_default().to_owned(),
            variable: variable.filter(|name| !name.is_empty()),
        })
    }

    /// An expression becomes a secret [`Variable`] with no name yet, which printing the Policy gives it.
    fn write(&self) -> Node {
        match &self.variable {
            Some(name) => Variable { name: name.clone(), secret: true, text: None }.into(),
            None if self.is_computed() => {
                Variable { name: String::new(), secret: true, text: Some(self.text.clone()) }.into()
            }
            None => (&self.text).into(),
        }
    }

    fn schema() -> Json {
        String::schema()
    }
}
