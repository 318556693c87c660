//! Where the prompt comes from.

use awl_syntax::config::Json;
use awl_syntax::template::{Origin, Root, Template};
use awl_syntax::{Config, Map, Node, Reader, Value};

#[derive(Clone, Debug, Config)]
pub struct Prompt {
    /// The files whose bodies make the prompt: the imports, then the workflow.
    pub files: Vec<PromptFile>,
    /// As JSON, each value that the prompt uses and only Actions knows.
    pub values: Map<Passed>,
    /// Files that are not read from the repository at run time.
    pub embedded: Map<String>,
    /// Reads no other file from the repository, which may be a caller's.
    pub self_contained: bool,
}

#[derive(Clone, Debug, Config)]
pub struct PromptFile {
    /// From the top of the repository.
    #[config(shorthand, required)]
    pub path: String,
    /// The heading of the only section to take.
    pub section: Option<String>,
    /// The inputs that it was imported with.
    pub with: Map<Node>,
}

/// In the compiler an expression, and in a run its value. That is empty if activation cannot know it, as with the
/// output of a later step; the compiler has warned of that.
#[derive(Clone, Debug, Default)]
pub struct Passed(String);

impl std::ops::Deref for Passed {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Config for Passed {
    fn accepts(node: &Node) -> bool {
        node.text().is_some() || matches!(node.value, Value::Variable(_))
    }

    fn expected() -> String {
        String::expected()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        Some(Self(node.text().unwrap_or_default().to_owned()))
    }

    fn write(&self) -> Node {
        self.0.write()
    }

    fn schema() -> Json {
        String::schema()
    }
}

impl Prompt {
    pub fn roots(&self) -> Vec<Root<'_>> {
        let inputs = |file: &PromptFile| {
            Json::Object(file.with.iter().map(|(name, value)| (name.clone(), value.to_json())).collect())
        };
        self.files
            .iter()
            .map(|file| Root { path: &file.path, section: file.section.as_deref(), inputs: inputs(file) })
            .collect()
    }

    /// Asks for every value that `template` needs from Actions.
    pub fn carry(&mut self, template: &Template) {
        for reference in template.references().iter().filter(|reference| reference.origin == Origin::Carried) {
            // As JSON, a boolean input stays one.
            self.values.insert(reference.path.to_string(), Passed(format!("${{{{ toJSON({}) }}}}", reference.path)));
        }
        self.values.sort_unstable_keys();
    }

    /// Keeps a file's text, with a backslash after each `$` that could start an expression.
    pub fn embed(&mut self, path: impl Into<String>, text: &str) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        self.embedded.insert(path.into(), after_dollars(&text, |braces| format!("\\{braces}")));
    }

    pub fn embedded_text(&self, path: &str) -> Option<String> {
        Some(after_dollars(self.embedded.get(path)?, |braces| braces.strip_prefix('\\').unwrap_or(braces).to_owned()))
    }
}

/// Changes what follows each `$` that has only backslashes between it and `{{`.
fn after_dollars(text: &str, change: fn(&str) -> String) -> String {
    let piece = |(index, piece): (usize, &str)| {
        if index > 0 && piece.trim_start_matches('\\').starts_with("{{") { change(piece) } else { piece.to_owned() }
    };
    text.split('$').enumerate().map(piece).collect::<Vec<_>>().join("$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_text_holds_no_expression_and_comes_back_whole() {
        let text = "{{ a }} ${{ inputs.a }} $\\{{ b }} $$${{ c }} $5 $\\";
        let mut prompt = Prompt::default();
        prompt.embed("a.md", text);
        assert!(!prompt.embedded["a.md"].contains("${{"));
        assert_eq!(prompt.embedded_text("a.md").as_deref(), Some(text));
    }
}
