//! Finds the expressions in a tree of Actions syntax.

use awl_syntax::expr::{self, ContextPath, Expression};
use awl_syntax::{Config, Node, Span};

/// Whether the scalar under these keys is an `if:`, whose `${{ }}` is optional.
pub(crate) fn is_condition(keys: &[&str]) -> bool {
    matches!(keys, ["if"] | ["jobs", _, "if"] | ["safe-outputs", "jobs", _, "if"] | [.., "snapshot", "if"])
        || matches!(keys, [.., list, "if"] if list.ends_with("steps"))
}

/// What the expressions in one scalar read. One that does not parse reads nothing; the last check reports it.
pub(crate) fn paths(keys: &[&str], text: &str) -> Vec<ContextPath> {
    let paths = if is_condition(keys) {
        expr::condition_source(text).and_then(|source| Ok(Expression::parse(&source)?.paths()))
    } else {
        expr::paths_in(text)
    };
    paths.unwrap_or_default()
}

/// Each use of `context` in a job, a step or any other part, with the place of its scalar.
pub(crate) fn reads(part: &impl Config, context: &str) -> Vec<(ContextPath, Span)> {
    reads_in(&part.write(), context)
}

pub(crate) fn reads_in(tree: &Node, context: &str) -> Vec<(ContextPath, Span)> {
    let mut found = Vec::new();
    tree.walk(&mut |keys, node| {
        if let Some(text) = node.as_str().filter(|text| is_condition(keys) || text.contains("${{")) {
            found.extend(reads_of(keys, text, context).map(|path| (path, node.span)));
        }
    });
    found
}

pub(crate) fn reads_of<'a>(keys: &[&str], text: &str, context: &'a str) -> impl Iterator<Item = ContextPath> + use<'a> {
    let mentions = text.as_bytes().windows(context.len()).any(|word| word.eq_ignore_ascii_case(context.as_bytes()));
    let paths = if mentions { paths(keys, text) } else { Vec::new() };
    paths.into_iter().filter(move |path| path.context() == context)
}

/// `source` as a whole scalar.
pub(crate) fn braced(source: impl std::fmt::Display) -> String {
    format!("${{{{ {source} }}}}")
}

/// A scalar as one expression with the same value.
pub(crate) fn source_of(text: &str) -> String {
    let source = text.contains("${{").then(|| expr::condition_source(text).ok()).flatten();
    source.map_or_else(|| expr::quote(text), std::borrow::Cow::into_owned)
}

/// `source` with each value that starts with `prefix` replaced by what `replace` makes of the rest of its name.
pub(crate) fn rewrite(source: &str, prefix: &str, mut replace: impl FnMut(&str) -> Option<String>) -> String {
    let (mut result, mut in_string) = (String::new(), false);
    for piece in source.split_inclusive(|c| !is_in_path(c)) {
        let (path, after) = piece.split_at(piece.trim_end_matches(|c| !is_in_path(c)).len());
        let replaced = path.strip_prefix(prefix).filter(|_| !in_string).and_then(&mut replace);
        result.extend([replaced.as_deref().unwrap_or(path), after]);
        in_string ^= after == "'";
    }
    result
}

pub(crate) fn is_in_path(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}
