//! Finds what the frontmatter's JSON Schema says about a key.

use std::sync::LazyLock;

use serde_json::Value as Json;

static SCHEMA: LazyLock<Json> = LazyLock::new(awl_compile::schema);

/// Everything that may stand at one place in the frontmatter. A list stands for its items too.
pub(crate) struct Shapes(Vec<&'static Json>);

impl Shapes {
    pub(crate) fn at(path: &[&str]) -> Self {
        path.iter().fold(Self::of([&*SCHEMA]), |shapes, key| shapes.child(key))
    }

    fn of(schemas: impl IntoIterator<Item = &'static Json>) -> Self {
        let mut all: Vec<_> = schemas.into_iter().collect();
        let mut next = 0;
        while let Some(&schema) = all.get(next) {
            all.extend(schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items")));
            next += 1;
        }
        Self(all)
    }

    fn child(&self, key: &str) -> Self {
        let child = |schema: &&'static Json| {
            schema["properties"].get(key).or(schema.get("additionalProperties").filter(|rest| rest.is_object()))
        };
        Self::of(self.0.iter().filter_map(child))
    }

    pub(crate) fn exists(&self) -> bool {
        !self.0.is_empty()
    }

    /// The keys that may be written here, each once, without those that have no effect.
    pub(crate) fn keys(&self) -> Vec<(&'static str, Self)> {
        let mut keys: Vec<(&str, Self)> = Vec::new();
        for (key, schema) in self.0.iter().filter_map(|schema| schema["properties"].as_object()).flatten() {
            if schema["deprecated"] != true && keys.iter().all(|(listed, _)| listed != key) {
                keys.push((key, self.child(key)));
            }
        }
        keys
    }

    /// The words that may be written here.
    pub(crate) fn words(&self) -> Vec<String> {
        let named = self.0.iter().filter_map(|schema| schema["enum"].as_array()).flatten().map(text);
        let flags = ["true", "false"].into_iter().filter(|_| self.0.iter().any(|schema| schema["type"] == "boolean"));
        named.chain(flags.map(str::to_owned)).fold(Vec::new(), |mut words, word| {
            words.extend((!words.contains(&word)).then_some(word));
            words
        })
    }

    pub(crate) fn description(&self) -> &'static str {
        self.0.iter().find_map(|schema| schema["description"].as_str()).unwrap_or_default()
    }

    /// Its description, its words and its default, as Markdown.
    pub(crate) fn help(&self) -> String {
        let words: Vec<_> = self.words().iter().map(|word| format!("`{word}`")).collect();
        let words = (!words.is_empty()).then(|| format!("Values: {}.", words.join(", ")));
        let default =
            self.0.first().and_then(|schema| schema.get("default")).map(|value| format!("Default: `{}`.", text(value)));
        let paragraphs = [self.description().to_owned()].into_iter().chain(words).chain(default);
        paragraphs.filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
