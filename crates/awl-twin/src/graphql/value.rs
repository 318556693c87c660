//! The graph that queries walk. A field is computed only when a query selects it.

use std::rc::Rc;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::git::Oid;
use crate::refusal::{Outcome, Refusal};

const LARGEST_PAGE: u64 = 100;

type Resolver<'a> = dyn Fn(&str, &Value) -> Option<Val<'a>> + 'a;

#[derive(Clone)]
pub(super) enum Val<'a> {
    Leaf(Value),
    List(Vec<Val<'a>>),
    /// Its type's name, and its fields by name and arguments.
    Object(Rc<str>, Rc<Resolver<'a>>),
    Failed(Refusal),
}

/// Makes an object from its type's name and its fields. Those of an object after `+` are added.
macro_rules! object {
    ($kind:expr, |$arguments:pat_param| { $($name:pat => $value:expr,)* $(+ $shared:expr)? }) => {
        $crate::graphql::value::Val::object($kind, move |field, arguments| {
            let $arguments = arguments;
            match field {
                $($name => Some($crate::graphql::value::Val::from($value)),)*
                _ => None$(.or_else(|| $shared.field(field, arguments)))?,
            }
        })
    };
}
pub(super) use object;

impl<'a> Val<'a> {
    pub(super) fn object(kind: &str, fields: impl Fn(&str, &Value) -> Option<Self> + 'a) -> Self {
        Self::Object(kind.into(), Rc::new(fields))
    }

    pub(super) fn field(&self, name: &str, arguments: &Value) -> Option<Self> {
        match self {
            Self::Object(_, fields) => fields(name, arguments),
            _ => None,
        }
    }
}

macro_rules! leaves {
    ($($type:ty),*) => {$(
        impl From<$type> for Val<'_> {
            fn from(value: $type) -> Self {
                Self::Leaf(json!(value))
            }
        }
    )*};
}
leaves!((), bool, i32, u64, usize, &str, String, &String, Value, &Value, Timestamp, Oid);

impl<'a, T: Into<Val<'a>>> From<Option<T>> for Val<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Leaf(Value::Null), Into::into)
    }
}

impl<'a, T: Into<Val<'a>>> From<Outcome<T>> for Val<'a> {
    fn from(outcome: Outcome<T>) -> Self {
        outcome.map_or_else(Self::Failed, Into::into)
    }
}

pub(super) fn list<'a>(items: impl IntoIterator<Item = Val<'a>>) -> Val<'a> {
    Val::List(items.into_iter().collect())
}

/// The page of `items` that the arguments ask for. A cursor is an item's place in the list.
pub(super) fn connection<'a>(of: &str, arguments: &Value, items: impl IntoIterator<Item = Val<'a>>) -> Val<'a> {
    let items: Vec<Val> = items.into_iter().collect();
    let cursor = |name: &str| arguments[name].as_str()?.strip_prefix("at:")?.parse::<usize>().ok();
    let [first, last] = ["first", "last"].map(|name| arguments[name].as_u64());
    if first.max(last) > Some(LARGEST_PAGE) {
        return Val::Failed(Refusal::unprocessable(
            "Requesting more than 100 records on a connection exceeds the limit.",
        ));
    }
    let total = items.len();
    let end = cursor("before").unwrap_or(total).min(total);
    let start = cursor("after").map_or(0, |at| at.saturating_add(1)).min(end);
    let end = first.map_or(end, |first| end.min(start + first as usize));
    let start = last.map_or(start, |last| start.max(end.saturating_sub(last as usize)));
    let unbounded = || Refusal::unprocessable("You must provide a `first` or `last` value to paginate a connection.");
    let page = first.or(last).map(|_| start..end).ok_or_else(unbounded);
    let edge = format!("{of}Edge");
    let edge =
        move |at: usize, node: Val<'a>| object!(&edge, |_| { "cursor" => format!("at:{at}"), "node" => node.clone(), });
    object!(&format!("{of}Connection"), |_| {
        "totalCount" | "issueCount" | "discussionCount" | "repositoryCount" => total,
        "nodes" => page.clone().map(|page| Val::List(items[page].to_vec())),
        "edges" => page.clone().map(|page| list(page.map(|at| edge(at, items[at].clone())))),
        "pageInfo" => object!("PageInfo", |_| {
            "hasNextPage" => end < total,
            "hasPreviousPage" => start > 0,
            "startCursor" => (start < end).then(|| format!("at:{start}")),
            "endCursor" => (start < end).then(|| format!("at:{}", end - 1)),
        }),
    })
}

/// A connection of something that the twin never has.
pub(super) fn none_of<'a>(of: &str, arguments: &Value) -> Val<'a> {
    connection(of, arguments, [])
}

/// Whether an argument that takes one value or a list is absent or includes `value`.
pub(super) fn admits(argument: &Value, value: &str) -> bool {
    argument.is_null() || argument == value || argument.as_array().is_some_and(|all| all.iter().any(|one| one == value))
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
