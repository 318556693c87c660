//! The name of a value that an expression reads.

use std::fmt;

use github_actions_expressions::Expr;
use github_actions_expressions::context::Context;

/// Such as `needs.build.outputs.tag`. `a['b']` is `a.b`; a filter or a computed index is `*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextPath(Vec<String>);

impl ContextPath {
    /// `None` for a property of a computed value, such as `fromJSON(x).y`.
    pub(super) fn of(context: &Context<'_>) -> Option<Self> {
        let (head, rest) = context.parts.split_first()?;
        let Expr::Identifier(head) = &head.inner else { return None };
        let rest = rest.iter().map(|part| match &part.inner {
            Expr::Identifier(name) => name.as_str().to_owned(),
            Expr::Index(index) if let Expr::Literal(literal) = &index.inner => literal.as_str().into_owned(),
            _ => "*".to_owned(),
        });
        Some(Self(std::iter::once(head.as_str().to_ascii_lowercase()).chain(rest).collect()))
    }

    /// The context's name, in lower case.
    pub fn context(&self) -> &str {
        &self.0[0]
    }

    /// The context's name and each property, the properties as they were written.
    pub fn segments(&self) -> &[String] {
        &self.0
    }

    pub fn segment(&self, index: usize) -> Option<&str> {
        self.0.get(index).map(String::as_str)
    }

    /// Whether it is `pattern` or lies under it. Case is ignored, and `*` in the pattern stands for any one name.
    pub fn starts_with(&self, pattern: &str) -> bool {
        let mut segments = self.0.iter();
        pattern.split('.').all(|want| segments.next().is_some_and(|got| want == "*" || want.eq_ignore_ascii_case(got)))
    }

    /// Whether it is `pattern` and no more.
    pub fn is(&self, pattern: &str) -> bool {
        self.starts_with(pattern) && pattern.split('.').count() == self.0.len()
    }
}

/// Writes it as an expression.
impl fmt::Display for ContextPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.context())?;
        self.0[1..].iter().try_for_each(|name| {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            if is_word || name == "*" {
                write!(f, ".{name}")
            } else if name.parse::<u32>().is_ok() {
                write!(f, "[{name}]")
            } else {
                write!(f, "[{}]", super::quote(name))
            }
        })
    }
}
