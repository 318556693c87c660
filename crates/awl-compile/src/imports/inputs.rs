//! An import's parameters: checked against its `import-schema`, then put in place.

use awl_syntax::expr::{self, Expression, Scope};
use awl_syntax::{Config, Diagnostics, Map, Node, Reader, Sources, Span, Spanned, Value};

use crate::allowance::Allowance;
use crate::expressions::{braced, is_in_path, rewrite, source_of};

const ROOT: &str = "github.aw.";
const PREFIXES: [&str; 2] = ["github.aw.import-inputs.", "github.aw.inputs."];

/// A value that importers give under `with`, and that this file reads as `github.aw.import-inputs.NAME`.
#[derive(Clone, Debug, Config)]
pub struct Parameter {
    /// What it is for.
    pub description: Option<String>,
    /// The kind of value.
    #[config(rename = "type")]
    pub kind: Option<Kind>,
    /// Whether importers must give it.
    pub required: bool,
    /// Its value when they do not.
    pub default: Option<Node>,
    /// The values of a `choice`.
    pub options: Vec<String>,
    /// The items of an `array`, described the same way.
    pub items: Option<Node>,
    /// The keys of an `object`, each described the same way.
    pub properties: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Kind {
    String,
    #[config(alias = "integer")]
    Number,
    Boolean,
    Choice,
    Array,
    Object,
}

/// The given values with the defaults added. A file with no schema takes anything.
pub(super) fn resolve(
    schema: Option<&Node>,
    given: &Spanned<Map<Node>>,
    import: Span,
    diagnostics: &mut Diagnostics,
) -> Node {
    let values = given.value.write().at(given.span.or(import));
    match schema {
        Some(schema) => check_map(schema, &values, "with", &mut Reader::new(diagnostics)),
        None => values,
    }
}

fn check_map(schema: &Node, given: &Node, name: &str, reader: &mut Reader<'_>) -> Node {
    let parameters: Map<Parameter> = reader.read_at("import-schema", schema).unwrap_or_default();
    for entry in given.entries().iter().filter(|entry| schema.get(&entry.key).is_none()) {
        let message = format!("the imported file has no parameter `{}`", entry.key);
        let error = reader.diagnostics.error("unknown-key", entry.key_span.or(entry.value.span), message);
        error.help("remove it").suggest(&entry.key, parameters.keys().map(String::as_str));
    }
    let mut values = Vec::new();
    for (key, parameter) in &parameters {
        let name = format!("{name}.{key}");
        match given.get(key).filter(|value| !value.is_null()).or(parameter.default.as_ref()) {
            Some(value) => values.push((key, check(parameter, value, &name, reader))),
            None if parameter.required => {
                let help = parameter
                    .description
                    .as_deref()
                    .map_or("add it".into(), |about| format!("add it: {}", about.trim()));
                reader.diagnostics.error("missing-key", given.span, format!("this import needs `{name}`")).help(help);
            }
            None => {}
        }
    }
    Node::map(values)
}

fn check(parameter: &Parameter, value: &Node, name: &str, reader: &mut Reader<'_>) -> Node {
    let is_expression = value.as_str().is_some_and(|text| text.contains("${{"));
    let wanted = match parameter.kind {
        _ if is_expression => None,
        Some(Kind::String) if value.text().is_none() => Some("text".to_owned()),
        Some(Kind::Number) if !f64::accepts(value) => Some(f64::expected()),
        Some(Kind::Boolean) if !bool::accepts(value) => Some(bool::expected()),
        Some(Kind::Choice) if !parameter.options.iter().any(|option| Some(option.as_str()) == value.text()) => {
            Some(format!("one of `{}`", parameter.options.join("`, `")))
        }
        Some(Kind::Array) if value.as_list().is_none() => Some("a list".to_owned()),
        Some(Kind::Object) if value.as_map().is_none() => Some("a map".to_owned()),
        _ => None,
    };
    if let Some(wanted) = wanted {
        let message = format!("`{name}` must be {wanted}, but is {}", value.describe());
        let error = reader.diagnostics.error("invalid-value", value.span, message);
        error.suggest(value.text().unwrap_or_default(), parameter.options.iter().map(String::as_str));
    }
    match (&value.value, &parameter.items, &parameter.properties) {
        (Value::List(items), Some(schema), _) => {
            let item: Parameter = reader.read_at("import-schema.items", schema).unwrap_or_default();
            Node::list(items.iter().map(|value| check(&item, value, name, reader))).at(value.span)
        }
        (Value::Map(_), _, Some(schema)) => check_map(schema, value, name, reader).at(value.span),
        _ => value.clone(),
    }
}

/// Puts the values into the tree, never into its text, so that no value can change the shape around it.
pub(super) struct Substitution<'a> {
    pub(super) inputs: &'a Node,
    pub(super) schema: Option<&'a Node>,
    pub(super) allowance: &'a mut Allowance,
    pub(super) sources: &'a Sources,
    pub(super) diagnostics: &'a mut Diagnostics,
}

impl Substitution<'_> {
    pub(super) fn apply(mut self, tree: &mut Node) {
        self.node(tree, false);
    }

    /// With `as_text`, a list or map becomes JSON, since only text can stand there.
    fn node(&mut self, node: &mut Node, as_text: bool) {
        let span = node.span;
        match &mut node.value {
            Value::String(text) if text.contains(ROOT) => {
                let is_quoted = span.source.is_some_and(|source| {
                    self.sources.get(source).text.get(span.range()).is_some_and(|written| !written.starts_with('$'))
                });
                match expr::whole(text).and_then(|source| self.value(source, span)) {
                    Some(value) if !is_quoted && (!as_text || value.text().is_some()) => {
                        *node = Node { span: value.span.or(span), ..value };
                    }
                    _ => *text = self.text(text, span),
                }
            }
            Value::List(items) => {
                for mut item in std::mem::take(items) {
                    let was_text = item.as_str().is_some();
                    self.node(&mut item, false);
                    if was_text { items.extend_from_slice(item.items()) } else { items.push(item) }
                }
            }
            Value::Map(entries) => {
                let is_action = entries
                    .iter()
                    .any(|entry| entry.key == "uses" && !entry.value.text().is_some_and(|uses| uses.contains(".md")));
                for entry in entries {
                    if entry.key.contains(ROOT) {
                        entry.key = self.text(&entry.key, entry.key_span);
                    }
                    let holds_text =
                        ["env", "outputs"].contains(&entry.key.as_str()) || (entry.key == "with" && is_action);
                    self.node(&mut entry.value, as_text || holds_text);
                }
            }
            _ => {}
        }
    }

    /// The value of an expression that is just a parameter's name. One that was not given is null.
    fn value(&mut self, source: &str, span: Span) -> Option<Node> {
        let path = PREFIXES
            .iter()
            .find_map(|prefix| source.strip_prefix(prefix))
            .filter(|path| path.chars().all(is_in_path))?;
        let name = path.split('.').next().unwrap_or(path);
        if let Some(schema) = self.schema.filter(|schema| schema.get(name).is_none()) {
            let error =
                self.diagnostics.error("unknown-key", span, format!("`import-schema` has no parameter `{name}`"));
            error.suggest(name, schema.entries().iter().map(|entry| entry.key.as_str()));
        }
        let value =
            self.inputs.find(path).filter(|value| self.allowance.spend(value, span, self.diagnostics).is_some());
        Some(value.cloned().unwrap_or_default())
    }

    fn text(&mut self, text: &str, span: Span) -> String {
        expr::replace(text, |embedded| match self.value(embedded.source, span) {
            Some(value) if value.is_null() => String::new(),
            Some(value) => value.text().map_or_else(|| value.to_json().to_string(), str::to_owned),
            None if embedded.source.contains(ROOT) => self.within_expression(embedded.source, span),
            None => text[embedded.range.clone()].to_owned(),
        })
    }

    /// Each parameter becomes a literal, and an expression with nothing else to read becomes its value.
    fn within_expression(&mut self, source: &str, span: Span) -> String {
        let result = rewrite(source, ROOT, |name| {
            let value = self.value(&format!("{ROOT}{name}"), span)?;
            Some(match &value.value {
                Value::String(text) if text.contains("${{") => format!("({})", source_of(text)),
                Value::String(text) => expr::quote(text),
                Value::List(_) | Value::Map(_) => format!("fromJSON({})", expr::quote(&value.to_json().to_string())),
                _ => value.text().unwrap_or("null").to_owned(),
            })
        });
        let parsed = Expression::parse(&result).ok().filter(|parsed| !parsed.uses_status());
        let constant = parsed
            .filter(|parsed| parsed.paths().is_empty())
            .and_then(|parsed| parsed.evaluate(&Scope::new(&().into())).ok());
        constant.map_or_else(|| braced(&result), |value| expr::to_text(&value).into_owned())
    }
}
