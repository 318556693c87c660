//! Maps of names to scalars: `env`, `with`, `outputs`.

use awl_syntax::config::Json;
use awl_syntax::{Config, Map, Node, Reader, Setting, Value};

/// Text, a number or a boolean, kept as it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scalar(pub Node);

impl Scalar {
    pub fn text(&self) -> &str {
        self.0.text().unwrap_or_default()
    }
}

impl<T: Into<Node>> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl Config for Scalar {
    fn accepts(node: &Node) -> bool {
        node.text().is_some() || node.is_null()
    }

    fn expected() -> String {
        "text, a number or a boolean".into()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        Some(Self(if node.is_null() { Node::from("").at(node.span) } else { node.clone() }))
    }

    fn write(&self) -> Node {
        self.0.clone()
    }

    fn schema() -> Json {
        serde_json::json!({ "type": ["string", "number", "boolean", "null"] })
    }
}

/// Named values, or one expression that gives them all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables {
    values: Map<Scalar>,
    computed: Option<Node>,
    /// Printed on one line, as suits plumbing that no reviewer needs to read.
    pub(crate) compact: bool,
}

impl Variables {
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<Scalar>) {
        self.values.insert(name.into(), value.into());
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(Scalar::text)
    }

    /// The expression that stands for the whole map. Nothing can be added beside one.
    pub fn computed(&self) -> Option<&Node> {
        self.computed.as_ref()
    }
}

impl std::ops::Deref for Variables {
    type Target = Map<Scalar>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

impl std::ops::DerefMut for Variables {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.values
    }
}

impl Config for Variables {
    fn accepts(node: &Node) -> bool {
        Setting::<Map<Scalar>>::accepts(node)
    }

    fn expected() -> String {
        Map::<Scalar>::expected()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        Some(match node.as_str() {
            Some(_) => Self { computed: Some(node.clone()), ..Self::default() },
            None => {
                // Actions takes only scalars here. gh-aw passes a list or a map on as JSON.
                let mut flat = node.clone();
                for entry in node
                    .entries()
                    .iter()
                    .filter(|entry| !Scalar::accepts(&entry.value) && !matches!(entry.value.value, Value::Variable(_)))
                {
                    flat.set(&entry.key, Node::from(entry.value.to_json().to_string()).at(entry.value.span));
                }
                Self { values: Map::read(&flat, reader)?, ..Self::default() }
            }
        })
    }

    fn write(&self) -> Node {
        let mut node = self.computed.clone().unwrap_or_else(|| self.values.write());
        if self.compact {
            node.layout.get_or_insert_default().compact = true;
        }
        node
    }

    fn schema() -> Json {
        Setting::<Map<Scalar>>::schema()
    }
}
