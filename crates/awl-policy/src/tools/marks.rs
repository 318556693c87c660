//! Keys that are refused by name, and checks that several sections share.

use awl_syntax::config::Json;
use awl_syntax::{Config, Node, Reader, Span};

/// A key whose promise awl cannot keep.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unsupported;

impl Config for Unsupported {
    fn accepts(_: &Node) -> bool {
        true
    }

    fn expected() -> String {
        Node::expected()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let message = format!("awl does not support `{}`", reader.path());
        reader
            .diagnostics
            .error("unsupported", node.span, message)
            .help("remove it; docs/tools.md says what to use instead");
        Some(Self)
    }

    fn write(&self) -> Node {
        Node::null()
    }

    fn schema() -> Json {
        Node::schema()
    }
}

/// The span of `key`'s value, or of the whole map if it has none.
pub(crate) fn span_of(node: &Node, key: &str) -> Span {
    node.find(key).unwrap_or(node).span
}

pub(crate) fn check_name(name: &str, span: Span, reader: &mut Reader<'_>) {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || name.starts_with('-') || !(1..=64).contains(&name.len()) {
        let diagnostic = reader.diagnostics.error("invalid-value", span, format!("`{name}` cannot be used as a name"));
        diagnostic.help("use up to 64 letters, digits, `-` and `_`");
    }
}
