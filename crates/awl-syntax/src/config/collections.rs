//! Lists and maps.

use serde_json::json;

use super::{Config, Json, Reader, any_of};
use crate::{Node, Value, Variable};

/// A map that keeps the author's order.
pub type Map<T> = indexmap::IndexMap<String, T>;

impl<T: Config> Config for Vec<T> {
    fn accepts(node: &Node) -> bool {
        node.as_list().is_some() || (matches!(node.value, Value::Variable(_)) && node.text().is_some())
    }

    fn expected() -> String {
        "a list".into()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let mut read_all = |items: &[Node]| items.iter().filter_map(|item| reader.read(item)).collect();
        Some(if let Value::Variable(variable) = &node.value {
            read_all(&split(variable))
        } else {
            read_all(node.items())
        })
    }

    fn write(&self) -> Node {
        Node::list(self.iter().map(T::write))
    }

    fn schema() -> Json {
        json!({ "type": "array", "items": T::schema() })
    }
}

/// A variable holds a list as a JSON array, or with commas or line breaks between the items.
fn split(variable: &Variable) -> Vec<Node> {
    let text = variable.text.as_deref().unwrap_or_default();
    let item = |text: &str| {
        Node::from(Variable { name: variable.name.clone(), secret: variable.secret, text: Some(text.into()) })
    };
    match serde_json::from_str::<Vec<Json>>(text) {
        Ok(items) => items.iter().map(|json| json.as_str().map_or_else(|| item(&json.to_string()), item)).collect(),
        Err(_) => text.split([',', '\n']).map(str::trim).filter(|text| !text.is_empty()).map(item).collect(),
    }
}

/// A list that may also be written as its only item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: Config> Config for OneOrMany<T> {
    fn accepts(node: &Node) -> bool {
        Vec::<T>::accepts(node) || T::accepts(node)
    }

    fn expected() -> String {
        format!("{}, or a list of such", T::expected())
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self(if Vec::<T>::accepts(node) { Vec::read(node, reader)? } else { vec![T::read(node, reader)?] }))
    }

    fn write(&self) -> Node {
        self.0.write()
    }

    fn schema() -> Json {
        any_of([T::schema(), Vec::<T>::schema()])
    }
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<Vec<T>> for OneOrMany<T> {
    fn from(items: Vec<T>) -> Self {
        Self(items)
    }
}

impl<T> std::ops::Deref for OneOrMany<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> std::ops::DerefMut for OneOrMany<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T: Config> Config for Map<T> {
    fn accepts(node: &Node) -> bool {
        node.as_map().is_some()
    }

    fn expected() -> String {
        "a map".into()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        Some(super::derived::read_rest(node, &[], reader))
    }

    fn write(&self) -> Node {
        Node::map(self.iter().map(|(key, value)| (key, value.write())))
    }

    fn schema() -> Json {
        json!({ "type": "object", "additionalProperties": T::schema() })
    }
}
