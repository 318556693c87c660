//! Keys that are known but not acted on, and checks that several sections share.

use awl_syntax::config::Json;
use awl_syntax::{Config, Node, Reader, Span};

macro_rules! mark {
    ($(#[$doc:meta])* $name:ident, $report:ident, $id:literal, $message:literal, $help:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub(crate) struct $name;

        impl Config for $name {
            fn accepts(_: &Node) -> bool {
                true
            }

            fn expected() -> String {
                Node::expected()
            }

            fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
                let message = format!($message, reader.path());
                reader.diagnostics.$report($id, node.span, message).help($help);
                Some(Self)
            }

            fn write(&self) -> Node {
                Node::null()
            }

            fn schema() -> Json {
                Node::schema()
            }
        }
    };
}

mark! {
    /// A key that only tunes gh-aw's own machinery.
    NoEffect, warning, "no-effect", "`{}` has no effect in awl", "remove it"
}
mark! {
    /// A key whose promise awl cannot keep.
    Unsupported, error, "unsupported", "awl does not support `{}`", "remove it; docs/tools.md lists what to use instead"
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
