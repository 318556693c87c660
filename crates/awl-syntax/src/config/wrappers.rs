//! Types that add one idea to another type.

use super::{Config, Json, Reader, any_of};
use crate::{Node, Span};

/// Implements [`Config`] for a wrapper that reads and writes exactly what `T` does.
macro_rules! transparent {
    ($wrapper:ty, |$node:pat_param, $inner:ident| $wrap:expr, |$this:ident| $unwrap:expr) => {
        impl<T: Config> Config for $wrapper {
            fn accepts(node: &Node) -> bool {
                T::accepts(node)
            }

            fn expected() -> String {
                T::expected()
            }

            fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
                let ($node, $inner) = (node, T::read(node, reader)?);
                Some($wrap)
            }

            fn write(&self) -> Node {
                self.write_field().unwrap_or_default()
            }

            fn write_field(&self) -> Option<Node> {
                let $this = self;
                $unwrap
            }

            fn schema() -> Json {
                T::schema()
            }
        }
    };
}

transparent!(Option<T>, |_, value| Some(value), |this| this.as_ref().map(T::write));
transparent!(Box<T>, |_, value| Box::new(value), |this| T::write_field(this));
transparent!(Spanned<T>, |node, value| Spanned { value, span: node.span }, |this| {
    this.value.write_field().map(|node| node.at(this.span))
});

/// A value with the place where it was written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> From<T> for Spanned<T> {
    fn from(value: T) -> Self {
        Self { value, span: Span::NONE }
    }
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T> std::ops::Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> std::ops::DerefMut for Spanned<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// A feature that `false` turns off, and that `true`, no value or its settings turn on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Toggle<T> {
    #[default]
    Off,
    On(T),
}

impl<T> Toggle<T> {
    pub fn get(&self) -> Option<&T> {
        if let Self::On(settings) = self { Some(settings) } else { None }
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        if let Self::On(settings) = self { Some(settings) } else { None }
    }

    pub fn is_on(&self) -> bool {
        self.get().is_some()
    }
}

impl<T: Config + Default> Config for Toggle<T> {
    fn accepts(node: &Node) -> bool {
        node.is_null() || bool::accepts(node) || T::accepts(node)
    }

    fn expected() -> String {
        format!("`true`, `false` or {}", T::expected())
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        Some(match node.as_bool() {
            Some(false) => Self::Off,
            None if !node.is_null() => Self::On(T::read(node, reader)?),
            _ => Self::On(T::default()),
        })
    }

    fn write(&self) -> Node {
        match self.get().map(T::write) {
            Some(settings) if settings == T::default().write() => true.into(),
            settings => settings.unwrap_or_else(|| false.into()),
        }
    }

    fn schema() -> Json {
        any_of([T::schema(), bool::schema(), <()>::schema()])
    }
}
