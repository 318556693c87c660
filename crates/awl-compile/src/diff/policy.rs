//! Compares two Policies field by field, as [`super::fields`] says.

use std::borrow::Cow;
use std::sync::LazyLock;

use awl_outputs::Policy;
use awl_syntax::{Config, Node};
use serde_json::Value as Json;

use super::Direction::{self, Narrower, Wider};
use super::fields::{Effect, effect};
use super::{Changes, keys, show, texts};

/// The source of each field's default, which a written Policy leaves out.
static SCHEMA: LazyLock<Json> = LazyLock::new(Policy::schema);

/// The key that a value stands for where a map may be written short.
const SHORTHANDS: [(&str, &str); 8] = [
    ("budget.max-daily-ai-credits", "value"),
    ("detection", "enabled"),
    ("engine", "id"),
    ("network", "allowed"),
    ("start.label_command", "name"),
    ("start.skip-if-match", "query"),
    ("start.skip-if-no-match", "query"),
    ("start.slash_command", "name"),
];
const DEFAULT_TOOLSETS: [&str; 4] = ["context", "repos", "issues", "pull_requests"];

pub(super) fn compare(old: &Policy, new: &Policy, changes: &mut Changes) {
    field("", Some(&old.write()), Some(&new.write()), &SCHEMA, changes);
}

fn field(path: &str, old: Option<&Node>, new: Option<&Node>, schema: &Json, changes: &mut Changes) {
    let default = schema.get("default").map(Node::from_json);
    let (old, new) = (normal(path, old.or(default.as_ref())), normal(path, new.or(default.as_ref())));
    let (old, new) = (old.as_deref(), new.as_deref());
    if old == new {
        return;
    }
    let is_map = |value: Option<&Node>| {
        value.is_none_or(|value| value.as_map().is_some() || value.is_null() || value.as_bool() == Some(true))
    };
    let is_wider = match effect(path) {
        Some(Effect::None) => return,
        Some(kind @ (Effect::Feature | Effect::Gate)) if is_on(old) != is_on(new) => {
            let direction = Direction::wider_if(is_on(new) == (kind == Effect::Feature));
            let details = new
                .filter(|new| !new.entries().is_empty())
                .map(|new| format!(": {}", show(Some(new))))
                .unwrap_or_default();
            return changes.add(
                direction,
                path,
                if is_on(new) { format!("added{details}") } else { "removed".to_owned() },
            );
        }
        Some(Effect::Feature | Effect::Gate) if !is_on(old) => return,
        Some(Effect::Feature | Effect::Gate) | None
            if is_map(old) && is_map(new) && keys(old, new).next().is_some() =>
        {
            for key in keys(old, new) {
                let inner = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                let [old, new] = [old, new].map(|side| side.and_then(|side| side.get(key)));
                field(&inner, old, new, property(schema, key), changes);
            }
            return;
        }
        Some(Effect::Allows) => return allowed(path, &items(old), &items(new), changes),
        Some(Effect::Limits) if is_listed(old) && is_listed(new) => {
            return allowed(path, &items(old), &items(new), changes);
        }
        Some(Effect::Limits) => is_listed(old),
        Some(Effect::Denies) => return changes.sets(path, &texts(old), &texts(new), Narrower, Wider),
        Some(Effect::Most) => amount(old).zip(amount(new)).is_none_or(|(old, new)| new > old),
        Some(Effect::Cap) => {
            new.is_none() || old.is_some() && amount(old).zip(amount(new)).is_none_or(|(old, new)| new > old)
        }
        Some(Effect::Least) => amount(old).zip(amount(new)).is_none_or(|(old, new)| new < old),
        Some(Effect::Grants) => is_on(new),
        Some(Effect::Guards) => new.and_then(Node::as_bool) != Some(true) && is_on(old),
        Some(Effect::Requires) => old.is_some(),
        Some(Effect::Ranked(ranks)) => {
            let word = |value: Option<&Node>| value.and_then(Node::text).unwrap_or_default().to_owned();
            let (old, new) = (word(old), word(new));
            ranks
                .iter()
                .position(|rank| *rank == old)
                .zip(ranks.iter().rposition(|rank| *rank == new))
                .is_none_or(|(old, new)| new > old)
        }
        Some(Effect::Feature | Effect::Gate | Effect::Any) | None => true,
    };
    changes.replaced(Direction::wider_if(is_wider), path, old, new);
}

/// The same setting in the shape that lets it be compared part by part.
fn normal<'a>(path: &str, value: Option<&'a Node>) -> Option<Cow<'a, Node>> {
    if path == "tools.github.toolsets" {
        let named = Some(texts(value)).filter(|named| !named.is_empty()).unwrap_or_else(|| vec!["default".into()]);
        let expand = |name: &String| {
            if name == "default" { DEFAULT_TOOLSETS.map(String::from).to_vec() } else { vec![name.clone()] }
        };
        return Some(Cow::Owned(Node::list(named.iter().flat_map(expand))));
    }
    let value = value?;
    Some(match SHORTHANDS.iter().find(|(short, _)| *short == path) {
        Some((_, key)) if value.as_map().is_none() && !value.is_null() => {
            Cow::Owned(Node::map([(*key, value.clone())]))
        }
        _ if ["memory.cache-memory", "memory.repo-memory"].contains(&path) && is_on(Some(value)) => {
            let id = |memory: &Node| memory.get("id").and_then(Node::text).unwrap_or("default").replace('.', "_");
            Cow::Owned(Node::map(value.items().iter().map(|memory| (id(memory), memory.clone()))))
        }
        _ => Cow::Borrowed(value),
    })
}

/// The schema of one key of a map, under whichever of the map's forms has it.
pub(crate) fn property<'a>(schema: &'a Json, key: &str) -> &'a Json {
    let forms = || schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice).iter();
    let named = forms().find_map(|form| form["properties"].get(key));
    let other = || {
        forms()
            .find_map(|form| form.get("items").or(Some(&form["additionalProperties"]).filter(|rest| rest.is_object())))
    };
    named.or_else(other).unwrap_or(&Json::Null)
}

/// An expression may come to anything, so it counts as on.
fn is_on(value: Option<&Node>) -> bool {
    value.is_some_and(|value| value.as_bool() != Some(false))
}

fn is_listed(value: Option<&Node>) -> bool {
    value.is_some_and(|value| !value.items().is_empty())
}

fn items(value: Option<&Node>) -> Vec<String> {
    match value.and_then(Node::as_bool) {
        Some(all) => all.then(|| "*".to_owned()).into_iter().collect(),
        None => texts(value),
    }
}

fn allowed(path: &str, old: &[String], new: &[String], changes: &mut Changes) {
    // Among labels and tools, `all` is a name like any other.
    let has_word_for_all = ["roles", "toolsets", "allowed-repos"].iter().any(|key| path.ends_with(key));
    let is_all = |items: &[String]| items.iter().any(|item| item == "*" || (item == "all" && has_word_for_all));
    let (adding, removing) = (if is_all(old) { Narrower } else { Wider }, if is_all(new) { Wider } else { Narrower });
    if is_all(old) || is_all(new) {
        let direction = if is_all(old) { adding } else { removing };
        changes.replaced(direction, path, Some(&Node::list(old)), Some(&Node::list(new)));
    } else {
        changes.sets(path, old, new, adding, removing);
    }
}

/// A number; no limit at all for `-1`; or the default that ends one of awl's own `vars.GH_AW_… || N`.
pub(crate) fn amount(value: Option<&Node>) -> Option<f64> {
    let text = value?.text()?;
    let own_default = awl_syntax::expr::whole(text).filter(|source| source.starts_with("vars.GH_AW_DEFAULT_"));
    let text = own_default
        .and_then(|source| source.split_once("||"))
        .map_or(text, |(_, default)| default.trim_matches([' ', '\'']));
    text.parse::<f64>().ok().map(|number| if number < 0.0 { f64::INFINITY } else { number })
}
