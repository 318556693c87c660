//! A request as handlers read it, and a reply as they write it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::access::Grant;
use crate::git::Oid;
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::Stamp;

const DEFAULT_PAGE: usize = 30;
const LARGEST_PAGE: usize = 100;

pub(crate) struct Call<'a> {
    pub(crate) viewer: &'a Grant,
    pub(crate) by: Stamp,
    /// The address that was asked for, without its query.
    pub(super) url: String,
    pub(super) params: Vec<(&'static str, String)>,
    pub(super) query: Vec<(String, String)>,
    pub(super) accept: &'a str,
    pub(super) content_type: &'a str,
    pub(super) bytes: &'a Bytes,
    pub(crate) body: &'a Value,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) content_type: &'static str,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) const JSON: &str = "application/json; charset=utf-8";

    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self { status, ..Self::bytes(Self::JSON, body.to_string()) }
    }

    pub(crate) fn bytes(content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { status: 200, headers: Vec::new(), content_type, body: body.into() }
    }

    pub(crate) fn empty(status: u16) -> Self {
        Self { status, ..Self::bytes("text/plain", "") }
    }

    pub(crate) fn redirect(to: String) -> Self {
        Self { headers: vec![("location", to)], ..Self::empty(302) }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let reply = Self::json(refusal.status, &refusal.json());
        Self { headers: refusal.headers, ..reply }
    }
}

pub(crate) fn ok(body: Value) -> Outcome<Reply> {
    Ok(Reply::json(200, &body))
}

pub(crate) fn created(body: Value) -> Outcome<Reply> {
    Ok(Reply::json(201, &body))
}

pub(crate) fn no_content() -> Outcome<Reply> {
    Ok(Reply::empty(204))
}

impl Call<'_> {
    /// A part of the path, decoded.
    pub(crate) fn param(&self, name: &str) -> &str {
        self.params.iter().find(|(known, _)| *known == name).map_or("", |(_, value)| value)
    }

    pub(crate) fn number(&self, name: &str) -> Outcome<u64> {
        self.param(name).parse().ok().found()
    }

    pub(crate) fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(known, value)| known == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// Whether the query leaves `name` out or gives it this value.
    pub(crate) fn allows(&self, name: &str, value: &str) -> bool {
        self.query(name).is_none_or(|wanted| wanted.eq_ignore_ascii_case(value))
    }

    /// Whether the query's `state`, which is `open` unless given, takes in this one.
    pub(crate) fn allows_state(&self, state: &str) -> bool {
        [state, "all"].contains(&self.query("state").unwrap_or("open"))
    }

    pub(crate) fn time(&self, name: &str) -> Outcome<Option<Timestamp>> {
        let bad = || Refusal::unprocessable(format!("The {name} parameter needs to be in ISO 8601 format"));
        let parse = |text: &str| text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).map_err(|_| bad());
        self.query(name).map(parse).transpose()
    }

    /// Whether `Accept` asks for a media type such as `raw` or `diff`.
    pub(crate) fn accepts(&self, kind: &str) -> bool {
        self.accept.split(['.', '+', ',', '/', ';']).any(|part| part == kind)
    }

    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.body[field].as_str()
    }

    pub(crate) fn required(&self, field: &str) -> Outcome<&str> {
        required(self.body, field)
    }

    pub(crate) fn required_id(&self, field: &str) -> Outcome<u64> {
        self.body[field].as_u64().ok_or_else(|| missing(field))
    }

    pub(crate) fn required_sha(&self, field: &str) -> Outcome<Oid> {
        sha(self.required(field)?)
    }

    /// A list of names, each a string or an object with `name` or `login`. Those that are only suggested are left out.
    pub(crate) fn names(&self, field: &str) -> Option<Vec<String>> {
        names(&self.body[field])
    }

    /// One page of a list.
    pub(crate) fn page<T>(&self, items: impl IntoIterator<Item = T>, show: impl Fn(T) -> Value) -> Outcome<Reply> {
        self.paged(items, show, |page, _| page)
    }

    /// One page of a list, in an object with its total.
    pub(crate) fn page_under<T>(
        &self,
        field: &str,
        items: impl IntoIterator<Item = T>,
        show: impl Fn(T) -> Value,
    ) -> Outcome<Reply> {
        self.paged(items, show, |page, total| json!({"total_count": total, field: page}))
    }

    pub(crate) fn paged<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        show: impl Fn(T) -> Value,
        wrap: impl Fn(Value, usize) -> Value,
    ) -> Outcome<Reply> {
        let number = |name| self.query(name).and_then(|text| text.parse::<usize>().ok()).filter(|number| *number > 0);
        let (size, page) = (number("per_page").unwrap_or(DEFAULT_PAGE).min(LARGEST_PAGE), number("page").unwrap_or(1));
        let items: Vec<T> = items.into_iter().collect();
        let (total, last) = (items.len(), items.len().div_ceil(size));
        let shown = items.into_iter().skip((page - 1).saturating_mul(size)).take(size).map(show).collect();
        let mut reply = Reply::json(200, &wrap(shown, total));
        let links = [("prev", page - 1), ("next", page.saturating_add(1)), ("last", last), ("first", 1)];
        let links = links.into_iter().filter(|(_, target)| (1..=last).contains(target) && *target != page);
        let links: Vec<String> =
            links.map(|(rel, target)| format!("<{}>; rel=\"{rel}\"", self.at_page(target))).collect();
        reply.headers.extend((!links.is_empty()).then(|| ("link", links.join(", "))));
        Ok(reply)
    }

    fn at_page(&self, page: usize) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.query.iter().filter(|(name, _)| name != "page")).append_pair("page", &page.to_string());
        format!("{}?{}", self.url, query.finish())
    }
}

fn missing(field: &str) -> Refusal {
    Refusal::unprocessable(format!("Invalid request.\n\n\"{field}\" wasn't supplied."))
}

pub(crate) fn required<'a>(object: &'a Value, field: &str) -> Outcome<&'a str> {
    object[field].as_str().ok_or_else(|| missing(field))
}

pub(crate) fn sha(text: &str) -> Outcome<Oid> {
    Oid::parse(text)
        .ok_or_else(|| Refusal::unprocessable("The sha parameter must be exactly 40 characters of [0-9a-f]."))
}

pub(crate) fn names(list: &Value) -> Option<Vec<String>> {
    let name = |item: &Value| item.as_str().or(item["name"].as_str()).or(item["login"].as_str()).map(str::to_owned);
    Some(list.as_array()?.iter().filter(|item| !is_suggestion(item)).filter_map(name).collect())
}

/// A suggestion waits for a maintainer, so it changes nothing.
pub(crate) fn is_suggestion(change: &Value) -> bool {
    change["suggest"] == true || change["isSuggestion"] == true
}

pub(crate) fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace('\n', "")).map_err(|_| Refusal::unprocessable("content is not valid Base64"))
}

/// GitHub breaks the lines of its base64, which a client must expect.
pub(crate) fn to_base64(bytes: &[u8]) -> String {
    bytes.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}
