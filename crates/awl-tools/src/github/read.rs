//! A tool as a declaration: its arguments, and the request that they fill in.

use awl_policy::tools::ToolGroup;
use awl_policy::{BoxFuture, Tool};
use serde_json::{Map, Value, json};

use super::call::{Arguments, Call, scalar};
use super::trim::Answer;
use crate::{Filter, ReadError};

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// `/path/{argument}?parameter&parameter=argument`. A `{name*}` keeps its slashes. Of several such, joined by
    /// `|`, the first whose path can be filled is used.
    Get(&'static str),
    Diff(&'static str),
    /// A query whose variables are the arguments, and where in its reply the answer lies.
    Graphql(&'static str, &'static str),
    Custom(for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Result<Answer, ReadError>>),
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Number,
    Flag,
    Choice(&'static [&'static str]),
    List,
    /// An object whose fields stand for arguments of their own.
    Filters(&'static [&'static str]),
}

#[derive(Clone)]
struct Argument {
    name: &'static str,
    kind: Kind,
    about: &'static str,
    is_required: bool,
}

#[derive(Clone)]
pub(super) struct Read {
    pub(super) name: &'static str,
    pub(super) groups: &'static [ToolGroup],
    about: String,
    arguments: Vec<Argument>,
    /// One with no name, or those that the argument `method` chooses from.
    methods: Vec<(&'static str, Target)>,
    defaults_to_home: bool,
    prepare: fn(&mut Arguments),
    older_names: &'static [(&'static str, &'static str)],
    /// Under an older name, the method that it stands for.
    fixed_method: Option<&'static str>,
}

pub(super) fn tool(name: &'static str, groups: &'static [ToolGroup], about: &str) -> Read {
    let (arguments, methods) = (Vec::new(), Vec::new());
    Read {
        name,
        groups,
        about: about.into(),
        arguments,
        methods,
        defaults_to_home: false,
        prepare: |_| {},
        older_names: &[],
        fixed_method: None,
    }
}

impl Read {
    /// A name that ends in `!` is required.
    fn argument(mut self, name: &'static str, kind: Kind, about: &'static str) -> Self {
        self.arguments.push(Argument {
            name: name.trim_end_matches('!'),
            kind,
            about,
            is_required: name.ends_with('!'),
        });
        self
    }

    pub(super) fn text(self, name: &'static str, about: &'static str) -> Self {
        self.argument(name, Kind::Text, about)
    }

    pub(super) fn number(self, name: &'static str, about: &'static str) -> Self {
        self.argument(name, Kind::Number, about)
    }

    pub(super) fn flag(self, name: &'static str, about: &'static str) -> Self {
        self.argument(name, Kind::Flag, about)
    }

    pub(super) fn list(self, name: &'static str, about: &'static str) -> Self {
        self.argument(name, Kind::List, about)
    }

    pub(super) fn choice(self, name: &'static str, choices: &'static [&'static str]) -> Self {
        self.argument(name, Kind::Choice(choices), "")
    }

    pub(super) fn filters(self, name: &'static str, fields: &'static [&'static str]) -> Self {
        self.argument(name, Kind::Filters(fields), "")
    }

    /// Takes `owner` and `repo`, which are the run's own unless given.
    pub(super) fn in_repository(self) -> Self {
        Self { defaults_to_home: true, ..self }.text("owner", "").text("repo", "This run's repository unless given")
    }

    pub(super) fn paged(self) -> Self {
        self.number("page", "").number("perPage", "Up to 100")
    }

    pub(super) fn selectable(self) -> Self {
        self.list("fields", "Keep only these fields of each item")
    }

    /// Adjusts the checked arguments before they fill in the request.
    pub(super) fn prepare(self, prepare: fn(&mut Arguments)) -> Self {
        Self { prepare, ..self }
    }

    pub(super) fn get(self, template: &'static str) -> Self {
        self.method("", Target::Get(template))
    }

    pub(super) fn method(mut self, name: &'static str, target: Target) -> Self {
        self.methods.push((name, target));
        self
    }

    /// Names that GitHub's server once had, each with the method that took its place.
    pub(super) fn formerly(self, older_names: &'static [(&'static str, &'static str)]) -> Self {
        Self { older_names, ..self }
    }

    pub(super) fn older_forms(&self) -> Vec<Self> {
        let form = |&(name, method): &(&'static str, &'static str)| Self {
            name,
            about: format!("An older name for `{}`. {}", format!("{} {method}", self.name).trim_end(), self.about),
            fixed_method: Some(method),
            ..self.clone()
        };
        self.older_names.iter().map(form).collect()
    }

    pub(super) fn describe(&self) -> Tool {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        if self.methods.len() > 1 && self.fixed_method.is_none() {
            let methods: Vec<_> = self.methods.iter().map(|(name, _)| *name).collect();
            properties.insert("method".into(), json!({ "type": "string", "enum": methods }));
            required.push("method");
        }
        for argument in &self.arguments {
            let mut schema = match argument.kind {
                Kind::Text => json!({ "type": "string" }),
                Kind::Number => json!({ "type": "integer" }),
                Kind::Flag => json!({ "type": "boolean" }),
                Kind::Choice(choices) => json!({ "type": "string", "enum": choices }),
                Kind::List => json!({ "type": "array", "items": { "type": "string" } }),
                Kind::Filters(fields) => {
                    let fields: Map<_, _> =
                        fields.iter().map(|&name| (name.into(), json!({ "type": "string" }))).collect();
                    json!({ "type": "object", "properties": fields })
                }
            };
            if !argument.about.is_empty() {
                schema["description"] = argument.about.into();
            }
            properties.insert(argument.name.into(), schema);
            required.extend(argument.is_required.then_some(argument.name));
        }
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Tool { name: self.name.into(), description: self.about.clone(), schema }
    }

    pub(super) async fn call(&self, filter: &Filter, given: Value) -> Result<String, ReadError> {
        let mut arguments = self.check(&given, filter.home()).map_err(ReadError::Invalid)?;
        let method = self.fixed_method.or(given["method"].as_str()).unwrap_or_default();
        let Some((_, target)) = self.methods.iter().find(|(name, _)| name.is_empty() || *name == method) else {
            let methods: Vec<_> = self.methods.iter().map(|(name, _)| *name).collect();
            return Err(ReadError::Invalid(format!("`method` must be one of {}", methods.join(", "))));
        };
        (self.prepare)(&mut arguments);
        let mut call = Call { filter, tool: self.name, arguments: arguments.clone() };
        // Without `perPage`, `page` is a part of a long text, of which GitHub knows nothing.
        if self.arguments.iter().all(|argument| argument.name != "perPage") {
            call.arguments.0.remove("page");
        }
        let answer = match *target {
            Target::Get(template) => call.get(template, None).await?,
            Target::Diff(template) => call.get(template, Some("application/vnd.github.diff")).await?,
            Target::Graphql(query, pointer) => call.graphql(query, pointer).await?,
            Target::Custom(run) => run(&call).await?,
        };
        Ok(answer.render(&arguments))
    }

    /// Reads the arguments as leniently as is safe: models mix up spellings, and write numbers as text.
    fn check(&self, given: &Value, home: &str) -> Result<Arguments, String> {
        let mut checked = Arguments::default();
        for (name, value) in given.as_object().ok_or("the arguments must be an object")? {
            if name != "method" && !value.is_null() && value != "" {
                self.check_one(name, value, &mut checked)?;
            }
        }
        if self.defaults_to_home {
            let named = checked.text("repo").filter(|repo| repo.contains('/'));
            let (owner, repo) = named.as_deref().unwrap_or(home).split_once('/').unwrap_or_default();
            if named.is_some() || !checked.has("repo") {
                checked.set("repo", repo);
            }
            if named.is_some() || !checked.has("owner") {
                checked.set("owner", owner);
            }
        }
        // The filter reads an address decoded, so these may not pose as further parts of it.
        if ["owner", "repo"].iter().filter_map(|name| checked.text(name)).any(|name| name.contains('/')) {
            return Err("`owner` and `repo` each take one name, without a slash".into());
        }
        match self.arguments.iter().find(|argument| argument.is_required && !checked.has(argument.name)) {
            Some(missing) => Err(format!("`{}` is required", missing.name)),
            None => Ok(checked),
        }
    }

    fn check_one(&self, name: &str, value: &Value, checked: &mut Arguments) -> Result<(), String> {
        let fold = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        let is_named = |known: &str| fold(known) == fold(name);
        for argument in &self.arguments {
            if let Kind::Filters(fields) = argument.kind {
                if let Some(inner) = value.as_object().filter(|_| is_named(argument.name)) {
                    return inner.iter().try_for_each(|(name, value)| self.check_one(name, value, checked));
                }
                if let Some(field) = fields.iter().find(|field| is_named(field)) {
                    checked.set(field, value.clone());
                    return Ok(());
                }
            }
        }
        // The older tools named the id after its kind.
        let is_id = ["workflow_id", "run_id", "job_id", "artifact_id"].contains(&name);
        let argument = self.arguments.iter().find(|argument| is_named(argument.name));
        let Some(argument) =
            argument.or(self.arguments.iter().find(|argument| is_id && argument.name == "resource_id"))
        else {
            let names: Vec<_> = self.arguments.iter().map(|argument| argument.name).collect();
            return Err(format!("there is no argument `{name}`; `{}` takes {}", self.name, names.join(", ")));
        };
        let word = scalar(value);
        let (read, expected): (Option<Value>, _) = match argument.kind {
            Kind::Text => (word.map(Into::into), "text".to_owned()),
            Kind::Number => {
                let digits = word.as_deref().map(|word| word.trim_start_matches('#').trim_end_matches(".0"));
                (digits.and_then(|digits| digits.parse::<u64>().ok()).map(Into::into), "a whole number".into())
            }
            Kind::Flag => (word.and_then(|word| word.parse::<bool>().ok()).map(Into::into), "true or false".into()),
            Kind::Choice(choices) => {
                let choice = word.and_then(|word| choices.iter().find(|choice| choice.eq_ignore_ascii_case(&word)));
                (choice.map(|&choice| choice.into()), format!("one of {}", choices.join(", ")))
            }
            Kind::List => {
                let listed = || value.as_array()?.iter().map(scalar).collect::<Option<Vec<_>>>().map(Into::into);
                (word.map(|word| word.split(',').map(str::trim).collect()).or_else(listed), "a list of text".into())
            }
            Kind::Filters(_) => (None, "an object".into()),
        };
        checked.set(argument.name, read.ok_or_else(|| format!("`{}` must be {expected}", argument.name))?);
        Ok(())
    }
}
