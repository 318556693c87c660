//! API paths whose variable parts cannot change which resource is meant.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Builds a [`Route`] from a template and one displayable value per placeholder, in order.
///
/// `{repo}` takes exactly `owner/name`. A placeholder ending in `*`, such as `{path*}`, keeps its slashes.
/// Any other is one segment, whatever it holds.
#[macro_export]
macro_rules! route {
    ($template:literal $(, $value:expr)* $(,)?) => {{
        const {
            let values: &[&str] = &[$(stringify!($value)),*];
            assert!($crate::Route::placeholders($template) == values.len(), "give one value per placeholder");
        }
        $crate::Route::fill($template, &[$(&$value as &dyn ::std::fmt::Display),*])
    }};
}

/// A path below the API root. Make one with [`route!`]; a bad value is reported when the request is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route(Result<String, BadValue>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct BadValue {
    value: String,
    expected: &'static str,
}

impl Route {
    /// A path that is already encoded, with its query if any, as a proxy receives it.
    pub fn encoded(path_and_query: &str) -> Self {
        let path = path_and_query.split('?').next().unwrap_or_default();
        let climbs = path.split('/').any(|part| matches!(&*part.to_ascii_lowercase().replace("%2e", "."), "." | ".."));
        let odd = path_and_query.contains(|c: char| c == '\\' || c == '#' || c.is_control() || c == ' ');
        Self(if path.starts_with('/') && !climbs && !odd {
            Ok(path_and_query.to_owned())
        } else {
            Err(BadValue { value: path_and_query.to_owned(), expected: "an encoded absolute path without `..`" })
        })
    }

    #[doc(hidden)]
    pub const fn placeholders(template: &str) -> usize {
        let (bytes, mut at, mut count) = (template.as_bytes(), 0, 0);
        while at < bytes.len() {
            count += (bytes[at] == b'{') as usize;
            at += 1;
        }
        count
    }

    #[doc(hidden)]
    pub fn fill(template: &str, values: &[&dyn Display]) -> Self {
        let mut pieces = template.split('{');
        let mut path = pieces.next().unwrap_or_default().to_owned();
        for (piece, value) in pieces.zip(values) {
            let (placeholder, literal) = piece.split_once('}').unwrap_or((piece, ""));
            match encode(placeholder, value.to_string()) {
                Ok(encoded) => path.extend([&encoded, literal]),
                Err(bad) => return Self(Err(bad)),
            }
        }
        Self(Ok(path))
    }

    pub(crate) fn into_path(self) -> Result<String, Error> {
        self.0.map_err(|BadValue { value, expected }| Error::Invalid { value, expected })
    }
}

impl Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(path) => f.write_str(path),
            Err(bad) => write!(f, "{:?}", bad.value),
        }
    }
}

fn encode(placeholder: &str, value: String) -> Result<String, BadValue> {
    let (parts, expected): (Vec<&str>, _) = match placeholder {
        "repo" => (value.split('/').collect(), "a repository written as owner/name"),
        // The root folder of a repository has the empty path.
        "path*" if value.is_empty() => return Ok(value),
        _ if placeholder.ends_with('*') => (value.split('/').collect(), "a path without empty, `.` or `..` parts"),
        _ => (vec![&value], "a name other than nothing, `.` or `..`"),
    };
    // URL parsers resolve dot segments even when they are percent-encoded, so they cannot be sent at all.
    if parts.iter().any(|part| matches!(*part, "" | "." | "..")) || (placeholder == "repo" && parts.len() != 2) {
        return Err(BadValue { value, expected });
    }
    Ok(parts.iter().map(|part| utf8_percent_encode(part, RESERVED).to_string()).collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_in_their_segment() {
        let route = route!("/repos/{repo}/labels/{name}", "octo/demo", "a/b?c#d é%2e");
        assert_eq!(route.into_path().unwrap(), "/repos/octo/demo/labels/a%2Fb%3Fc%23d%20%C3%A9%252e");
        assert_eq!(route!("/contents/{path*}", "docs/a b.md").into_path().unwrap(), "/contents/docs/a%20b.md");
        assert_eq!(route!("/contents/{path*}", "").into_path().unwrap(), "/contents/");
        assert_eq!(route!("/compare/{base*}...{head*}", "a/b", "c").into_path().unwrap(), "/compare/a/b...c");
    }

    #[test]
    fn values_that_would_name_another_resource_are_refused() {
        for route in [
            route!("/repos/{repo}", "octo/demo/hooks"),
            route!("/repos/{repo}", "octo"),
            route!("/labels/{name}", ".."),
            route!("/labels/{name}", ""),
            route!("/contents/{path*}", "a/../../hooks"),
            Route::encoded("/repos/a/b/%2E%2e/c"),
            Route::encoded("/repos/a/b/.\t./c"),
            Route::encoded("@elsewhere.example/"),
        ] {
            assert!(matches!(route.into_path(), Err(Error::Invalid { .. })));
        }
    }
}
