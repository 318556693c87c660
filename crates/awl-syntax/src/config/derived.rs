//! What `#[derive(Config)]` calls, so that the generated code stays small.

use std::fmt::Display;
use std::str::FromStr;

use serde_json::json;

use super::{Config, Fields, Json, Key, Map, Reader};
use crate::{Entry, Node, Value};

pub fn read_struct<T: Fields>(node: &Node, shorthand: Option<&str>, reader: &mut Reader<'_>) -> Option<T> {
    let mut keys = Vec::new();
    let is_open = T::keys(&mut keys);
    if let Some(key) = shorthand.filter(|_| node.as_map().is_none() && !node.is_null()) {
        return T::read_fields(&Node::map([(key, node.clone())]).at(node.span), &keys, reader);
    }
    if !is_open {
        report_unknown(node, &keys, reader);
    }
    T::read_fields(node, &keys, reader)
}

fn unknown<'a>(map: &'a Node, keys: &'a [Key]) -> impl Iterator<Item = &'a Entry> {
    map.entries().iter().filter(|entry| !keys.iter().any(|key| key.name == entry.key))
}

fn report_unknown(map: &Node, keys: &[Key], reader: &mut Reader<'_>) {
    for entry in unknown(map, keys) {
        let place = if reader.path.is_empty() { String::new() } else { format!(" in `{}`", reader.path) };
        reader
            .diagnostics
            .error("unknown-key", entry.key_span, format!("unknown key `{}`{place}", entry.key))
            .help("remove it")
            .suggest(&entry.key, keys.iter().filter(|key| !key.hidden).map(|key| key.name));
    }
}

/// The entry under a field's name or one of its aliases.
fn find<'a>(map: &'a Node, names: &[&str], reader: &mut Reader<'_>) -> Option<&'a Entry> {
    let mut given = map.entries().iter().filter(|entry| names.contains(&entry.key.as_str()));
    let first = given.next()?;
    for other in given {
        let message = format!("`{}` and `{}` are the same setting", first.key, other.key);
        reader.diagnostics.error("duplicate-key", other.key_span, message).help(format!("keep `{}`", names[0]));
    }
    Some(first)
}

pub fn optional<T: Config>(map: &Node, names: &[&str], reader: &mut Reader<'_>) -> Option<T> {
    let entry = find(map, names, reader)?;
    let is_unset = match &entry.value.value {
        Value::Null => !T::accepts(&entry.value),
        // An empty list restricts, so it must not turn into "no list".
        Value::Variable(variable) if variable.text.as_deref() == Some("") => !T::accepts(&Value::List(vec![]).into()),
        _ => false,
    };
    if is_unset { None } else { reader.read_at(&entry.key, &entry.value) }
}

pub fn required<T: Config>(map: &Node, names: &[&str], reader: &mut Reader<'_>) -> Option<T> {
    if let Some(entry) = find(map, names, reader) {
        return reader.read_at(&entry.key, &entry.value);
    }
    let place = if reader.path.is_empty() { String::new() } else { format!(" from `{}`", reader.path) };
    let message = format!("`{}` is missing{place}", names[0]);
    reader.diagnostics.error("missing-key", map.span, message).help(format!("add it, as {}", T::expected()));
    None
}

pub fn read_rest<T: Config>(map: &Node, keys: &[Key], reader: &mut Reader<'_>) -> Map<T> {
    unknown(map, keys)
        .filter_map(|entry| Some((entry.key.clone(), reader.read_at(&entry.key, &entry.value)?)))
        .collect()
}

pub fn write_field(entries: &mut Vec<Entry>, key: &str, value: Option<Node>, default: Option<Node>) {
    if value != default {
        entries.extend(value.map(|value| Entry::new(key, value)));
    }
}

pub fn write_rest<T: Config>(entries: &mut Vec<Entry>, rest: &Map<T>) {
    entries.extend(rest.iter().map(|(key, value)| Entry::new(key, value.write())));
}

/// With a shorthand, a struct that has nothing else to say is written that way.
pub fn write_struct(value: &impl Fields, shorthand: Option<&str>) -> Node {
    let mut entries = Vec::new();
    value.write_fields(&mut entries);
    match entries.as_slice() {
        [only] if Some(only.key.as_str()) == shorthand && only.value.as_map().is_none() && !only.value.is_null() => {
            entries.swap_remove(0).value
        }
        _ => Value::Map(entries).into(),
    }
}

pub fn struct_schema<T: Fields>() -> Json {
    let mut schema = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    T::describe_fields(&mut schema);
    schema
}

/// `default` is `None` for a required field.
pub fn describe_field(object: &mut Json, key: &str, mut schema: Json, doc: &str, default: Option<Option<Node>>) {
    if !doc.is_empty() {
        schema["description"] = doc.into();
    }
    match default {
        Some(Some(default)) if default.text().is_some_and(|text| !text.is_empty()) => {
            schema["default"] = default.to_json();
        }
        Some(Some(default)) if default.as_list().is_some_and(|items| !items.is_empty()) => {
            schema["default"] = default.to_json();
        }
        Some(_) => {}
        None => match &mut object["required"] {
            Json::Array(required) => required.push(key.into()),
            required => *required = json!([key]),
        },
    }
    object["properties"][key] = schema;
}

pub fn describe_rest<T: Config>(object: &mut Json, _: &Map<T>) {
    object["additionalProperties"] = T::schema();
}

pub fn is_word(node: &Node, spellings: &[&str]) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    node.text().is_some_and(|text| spellings.iter().any(|word| word.bytes().map(fold).eq(text.bytes().map(fold))))
}

pub fn write_word(word: &str) -> Node {
    word.parse::<bool>().map_or_else(|_| word.into(), Node::from)
}

pub fn words_schema(words: &[&str]) -> Option<Json> {
    let words: Vec<_> = words.iter().map(|word| write_word(word).to_json()).collect();
    match words.iter().all(Json::is_string) {
        _ if words.is_empty() => None,
        true => Some(json!({ "type": "string", "enum": words })),
        false => Some(json!({ "enum": words })),
    }
}

pub fn either(words: &[&str], shapes: &[String]) -> String {
    let mut choices: Vec<_> = words.iter().map(|word| format!("`{word}`")).collect();
    for shape in shapes {
        if !choices.contains(shape) {
            choices.push(shape.clone());
        }
    }
    let last = choices.pop().unwrap_or_default();
    if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) }
}

pub fn unknown_word<T: Config>(node: &Node, words: &[&str], reader: &mut Reader<'_>) -> Option<T> {
    let expected = if words.len() > 8 { "a name that awl knows".into() } else { T::expected() };
    reader.mismatch(node, &expected).suggest(node.text().unwrap_or_default(), words.iter().copied());
    None
}

pub fn parse_text<T: FromStr<Err: Display>>(node: &Node, reader: &mut Reader<'_>) -> Option<T> {
    let parsed = node.text()?.parse();
    parsed.map_err(|error| _ = reader.invalid(node.span, format_args!("cannot be {}: {error}", node.describe()))).ok()
}
