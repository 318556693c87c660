//! Text, numbers and booleans.

use serde_json::json;

use super::{Config, Json, Reader};
use crate::{Node, Value};

impl Config for String {
    /// YAML needs no quotes round `3.10`, but a number in JSON was meant as one.
    fn accepts(node: &Node) -> bool {
        let is_unquoted = matches!(node.value, Value::Number(_) | Value::Bool(_));
        node.text().is_some() && (node.span.source.is_some() || !is_unquoted)
    }

    fn expected() -> String {
        "text".into()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        node.text().map(str::to_owned)
    }

    fn write(&self) -> Node {
        self.into()
    }

    fn schema() -> Json {
        json!({ "type": "string" })
    }
}

impl Config for bool {
    fn accepts(node: &Node) -> bool {
        node.as_bool().is_some()
    }

    fn expected() -> String {
        "`true` or `false`".into()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        node.as_bool()
    }

    fn write(&self) -> Node {
        (*self).into()
    }

    fn schema() -> Json {
        json!({ "type": "boolean" })
    }
}

/// `7.0` is a whole number too: models and spreadsheets write it.
fn number<T: std::str::FromStr>(node: &Node) -> Option<T> {
    let text = node.text()?.trim();
    let is_digits = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        && text.ends_with(|c: char| c.is_ascii_digit());
    is_digits.then(|| text.strip_suffix(".0").unwrap_or(text).parse().ok())?
}

macro_rules! numbers {
    ($($type:ty: $schema:literal, $expected:literal;)*) => {$(
        impl Config for $type {
            fn accepts(node: &Node) -> bool {
                number::<Self>(node).is_some()
            }

            fn expected() -> String {
                $expected.into()
            }

            fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
                number(node)
            }

            fn write(&self) -> Node {
                Node::number(self)
            }

            fn schema() -> Json {
                json!({ "type": $schema })
            }
        }
    )*};
}

numbers! {
    u8: "integer", "a whole number from 0 to 255";
    u16: "integer", "a whole number from 0 to 65535";
    u32: "integer", "a whole number, 0 or more";
    u64: "integer", "a whole number, 0 or more";
    usize: "integer", "a whole number, 0 or more";
    i32: "integer", "a whole number";
    i64: "integer", "a whole number";
    f64: "number", "a number";
}

/// Null alone, as an enum's variant for a key with no value.
impl Config for () {
    fn accepts(node: &Node) -> bool {
        node.is_null()
    }

    fn expected() -> String {
        "empty".into()
    }

    fn read(_: &Node, _: &mut Reader<'_>) -> Option<Self> {
        Some(())
    }

    fn write(&self) -> Node {
        Node::null()
    }

    fn schema() -> Json {
        json!({ "type": "null" })
    }
}

macro_rules! untyped {
    ($($type:ty: $read:expr, $write:expr;)*) => {$(
        /// Anything at all, for syntax that is passed through.
        impl Config for $type {
            fn accepts(_: &Node) -> bool {
                true
            }

            fn expected() -> String {
                "any value".into()
            }

            fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
                Some($read(node))
            }

            fn write(&self) -> Node {
                $write(self)
            }

            fn schema() -> Json {
                json!({})
            }
        }
    )*};
}

untyped! {
    Node: Node::clone, Node::clone;
    Json: Node::to_json, Node::from_json;
}
