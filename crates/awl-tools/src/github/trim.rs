//! Turns a reply into what an agent needs of it. GitHub's JSON is mostly addresses and repeated accounts.

use serde_json::{Map, Value, json};

use super::call::Arguments;
use crate::filter::{Content, Filtered};
use crate::{REPLY_LIMIT, Withheld};

/// Addresses worth keeping. The others lead back into the API.
const ADDRESSES: &[&str] = &["html_url", "browser_download_url", "details_url", "target_url"];
const NOISE: &[&str] = &[
    "_links",
    "active_lock_reason",
    "assignee",
    "gravatar_id",
    "payload",
    "performed_via_github_app",
    "signature",
    "site_admin",
    "user_view_type",
];
/// Lengths to which texts are cut, one after another, until a reply fits.
const TEXT_LIMITS: [usize; 5] = [20_000, 5_000, 1_000, 300, 100];

pub(super) struct Answer {
    pub(super) content: Content,
    pub(super) withheld: Vec<Withheld>,
    /// The argument that gives the next page, and its value.
    next: Option<(String, String)>,
}

impl From<Filtered> for Answer {
    fn from(Filtered { response, content, withheld }: Filtered) -> Self {
        let next = response.next_page().and_then(|address| url::Url::parse(address).ok()).and_then(|address| {
            let find = |wanted: &str| address.query_pairs().into_owned().find(|(name, _)| name == wanted);
            find("page").or_else(|| find("after"))
        });
        Self { content, withheld, next }
    }
}

impl Answer {
    pub(super) fn take_json(&mut self) -> Value {
        if let Content::Json(value) = &mut self.content { value.take() } else { Value::Null }
    }

    pub(super) fn with_json(self, value: Value) -> Self {
        Self { content: Content::Json(value), ..self }
    }

    pub(super) fn with_text(self, text: String) -> Self {
        Self { content: Content::Bytes(text.into()), ..self }
    }

    pub(super) fn render(self, arguments: &Arguments) -> String {
        let mut value = match self.content {
            Content::Json(value) => value,
            Content::Bytes(bytes) => return page_of_text(&bytes, arguments.number("page").unwrap_or(1)),
        };
        trim(&mut value, 0);
        let mut reply = if value.is_object() { value } else { json!({ "items": value }) };
        if let (Some(Value::Array(fields)), Some(Value::Array(items))) =
            (arguments.0.get("fields"), reply.get_mut("items"))
        {
            let items = items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !fields.is_empty());
            items.for_each(|item| item.retain(|key, _| fields.iter().any(|field| field == key)));
        }
        if let Some((name, value)) = self.next {
            reply["next"] = json!({ name: value.parse::<u64>().map_or(Value::from(value), Value::from) });
        }
        if let Some(summary) = Withheld::summary(&self.withheld) {
            reply["withheld"] = summary.into();
        }
        let mut text = reply.to_string();
        for limit in TEXT_LIMITS {
            if text.len() <= REPLY_LIMIT {
                break;
            }
            let mut shorter = reply.clone();
            cut_texts(&mut shorter, limit);
            shorter["note"] = "Long texts and lists were cut to fit. Ask for fewer items to get them whole.".into();
            if let Some(summary) = reply.get("withheld") {
                shorter["withheld"] = summary.clone();
            }
            text = shorter.to_string();
        }
        text
    }
}

/// One part of a text that may be too long for a reply.
pub(crate) fn page_of_text(bytes: &[u8], page: u64) -> String {
    if bytes.iter().take(8000).any(|&byte| byte == 0) {
        return format!("[{} bytes that are not text]", bytes.len());
    }
    let text = String::from_utf8_lossy(bytes);
    let (pages, page) = (text.len().div_ceil(REPLY_LIMIT).max(1), usize::try_from(page.max(1)).unwrap_or(usize::MAX));
    let edge = |page: usize| text.floor_char_boundary(page.saturating_mul(REPLY_LIMIT));
    let part = &text[edge(page - 1)..edge(page)];
    match (pages, page) {
        (1, 1) => part.into(),
        _ => format!("{part}\n[page {page} of {pages}; choose another with `page`]"),
    }
}

fn trim(value: &mut Value, depth: usize) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| trim(item, depth)),
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut() {
                // A search wraps its results, which are as much the answer as those of a plain list.
                if key == "items" || key == "nodes" {
                    trim(field, depth);
                } else {
                    abbreviate(key, field);
                    trim(field, depth + 1);
                }
            }
            let has_page = fields.contains_key("html_url");
            fields.retain(|key, field| is_wanted(key, field, depth, has_page));
        }
        _ => {}
    }
}

fn is_wanted(key: &str, value: &Value, depth: usize, has_page: bool) -> bool {
    match key {
        _ if value.is_null() || value.as_object().is_some_and(Map::is_empty) => false,
        "url" => !has_page && value.as_str().is_some_and(|url| !url.contains("/repos/")),
        "node_id" => depth == 0,
        _ => !NOISE.contains(&key) && (!key.ends_with("_url") || ADDRESSES.contains(&key)),
    }
}

/// Replaces what an item only refers to by its name, and cleans its prose.
fn abbreviate(key: &str, value: &mut Value) {
    let name = match value {
        Value::Array(items) => return items.iter_mut().for_each(|item| abbreviate(key, item)),
        // What a person cannot see on GitHub, a model should not read.
        Value::String(words) if matches!(key, "title" | "body" | "message") => {
            return *words = awl_text::without_invisible(words).into_owned();
        }
        Value::Object(counts) if key == "reactions" => return counts.retain(|_, count| count.as_u64() > Some(0)),
        Value::Object(_) if key == "labels" && value.get("nodes").is_some() => {
            *value = value["nodes"].take();
            return abbreviate(key, value);
        }
        Value::Object(_) if key == "labels" => "name",
        Value::Object(_) if key == "app" => "slug",
        Value::Object(fields) if fields.contains_key("full_name") => "full_name",
        _ => "login",
    };
    if let Some(short) = value.get_mut(name).map(Value::take) {
        *value = short;
    }
}

fn cut_texts(value: &mut Value, limit: usize) {
    match value {
        Value::String(text) if text.len() > limit => {
            let end = text.floor_char_boundary(limit);
            *text = format!("{}[… {} more bytes]", &text[..end], text.len() - end);
        }
        Value::Array(items) => {
            let dropped = items.len().saturating_sub(limit);
            items.truncate(limit);
            items.iter_mut().for_each(|item| cut_texts(item, limit));
            items.extend((dropped > 0).then(|| format!("[… {dropped} more items]").into()));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| cut_texts(field, limit)),
        _ => {}
    }
}
