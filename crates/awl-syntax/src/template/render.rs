//! Fills a template with values.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Error, Fault, Kind, MAX_BYTES, Part, Template, condition};
use crate::expr::{Expression, Scope, to_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DefinitionKind {
    Agent,
    Skill,
}

/// A sub-agent or a skill that was defined inside the prompt's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: DefinitionKind,
    /// Lower-case letters, digits, `_` and `-`.
    pub name: String,
    /// Its frontmatter, if any, and its instructions.
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    pub definitions: Vec<Definition>,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taking,
    Seeking,
    Done,
}

impl Template {
    /// `contexts` holds a value for each of [`Template::references`], except import inputs.
    pub fn render(&self, contexts: &Value) -> Result<Rendered, Error> {
        let mut contexts = contexts.clone();
        let mut out = Output::default();
        let mut branches: Vec<Branch> = Vec::new();
        for part in &self.parts {
            let shown = branches.last().is_none_or(|&branch| branch == Branch::Taking);
            let test = |source| {
                let holds = condition::holds(&self.evaluate(part, source, &contexts)?);
                Ok(if holds { Branch::Taking } else { Branch::Seeking })
            };
            match (&part.kind, branches.last_mut()) {
                (Kind::If(source), _) => branches.push(if shown { test(source)? } else { Branch::Done }),
                (Kind::ElseIf(source), Some(branch @ Branch::Seeking)) => *branch = test(source)?,
                (Kind::Else, Some(branch @ Branch::Seeking)) => *branch = Branch::Taking,
                (Kind::ElseIf(_) | Kind::Else, Some(branch)) => *branch = Branch::Done,
                (Kind::EndIf, _) => drop(branches.pop()),
                _ if !shown => {}
                (Kind::Text, _) => out.write(&self.files[part.file].1[part.range.clone()].replace("\r\n", "\n")),
                (Kind::Value(source), _) => match self.evaluate(part, source, &contexts)? {
                    collection @ (Value::Array(_) | Value::Object(_)) => out.write(&collection.to_string()),
                    value => out.write(&to_text(&value)),
                },
                (Kind::Inputs(inputs), _) => {
                    contexts["github"]["aw"] = json!({"inputs": inputs, "import-inputs": inputs});
                    out.rendered.text = format!("{}\n\n", out.rendered.text.trim_end());
                }
                (Kind::Open(kind, name), _) => out.open(*kind, name),
                (Kind::Close, _) => out.sink = out.outer_sinks.last().copied().flatten(),
                (Kind::EnterFile, _) => out.outer_sinks.push(out.sink),
                (Kind::LeaveFile, _) => out.sink = out.outer_sinks.pop().flatten(),
                (Kind::Import(_) | Kind::ElseIf(_) | Kind::Else, _) => {}
            }
            if out.written > 2 * MAX_BYTES {
                let message = format!("the prompt grows past {} MiB here", MAX_BYTES >> 19);
                return Err(self.error(part.file, Fault::new(part.range.clone(), message, "use large values once")));
            }
        }
        Ok(out.finish())
    }

    fn evaluate(&self, part: &Part, source: &str, contexts: &Value) -> Result<Value, Error> {
        Expression::parse(source).and_then(|expression| expression.evaluate(&Scope::new(contexts))).map_err(|error| {
            self.error(part.file, Fault::new(part.range.clone(), error.to_string(), "check the values that it reads"))
        })
    }
}

#[derive(Default)]
struct Output {
    rendered: Rendered,
    /// The definition being written, or none for the prompt itself.
    sink: Option<usize>,
    /// The sink at the start of each file that is being written.
    outer_sinks: Vec<Option<usize>>,
    written: usize,
}

impl Output {
    fn write(&mut self, text: &str) {
        self.written += text.len();
        match self.sink {
            Some(index) => self.rendered.definitions[index].text += text,
            None => self.rendered.text += text,
        }
    }

    fn open(&mut self, kind: DefinitionKind, name: &str) {
        self.sink = Some(self.rendered.definitions.len());
        self.rendered.definitions.push(Definition { kind, name: name.to_owned(), text: String::new() });
    }

    /// Of two definitions with one name the later stands, so a workflow overrides its imports.
    fn finish(self) -> Rendered {
        let tidy = |text: &str| format!("{}\n", text.trim_start_matches('\n').trim_end());
        let named: indexmap::IndexMap<_, _> =
            self.rendered.definitions.into_iter().map(|found| ((found.kind, found.name), found.text)).collect();
        let definitions = named.into_iter().map(|((kind, name), text)| Definition { kind, name, text: tidy(&text) });
        Rendered { text: tidy(&self.rendered.text), definitions: definitions.collect() }
    }
}
