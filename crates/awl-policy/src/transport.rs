//! How a Policy travels: printed in the lock file with variables for its expressions, and loaded by each job.

use std::collections::BTreeSet;

use awl_syntax::{Config, Diagnostics, Entry, Node, Sources, Span, Value, Variable};

use crate::policy::{audience, sole_reader};
use crate::{Env, Policy, Stage, VERSION, wire};

pub struct Printed {
    /// YAML with no expression among its values.
    pub text: String,
    pub variables: Vec<Carried>,
}

/// An expression that reaches the Policy through an environment variable.
#[derive(Clone, Debug)]
pub struct Carried {
    pub name: String,
    /// The author's text, with its `${{ }}`.
    pub text: String,
    pub secret: bool,
    /// The jobs whose stage step must set it.
    pub stages: BTreeSet<Stage>,
    pub span: Span,
}

pub struct Loaded<Outputs> {
    /// Sections that the stage does not read hold their defaults.
    pub policy: Policy<Outputs>,
    /// The values of its secret variables, to be redacted.
    pub secrets: Vec<String>,
    /// Every variable that it names, to be kept from the agent.
    pub variables: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{} is not set; `awl stage` runs in a compiled workflow, and `awl try` runs one here", wire::POLICY)]
    Absent,
    #[error("the Policy has version {0}, but this awl reads {VERSION}; run `awl compile` with the pinned version")]
    Version(String),
    #[error("the Policy cannot be enforced: {0}")]
    Invalid(#[from] Diagnostics),
}

impl<Outputs: Config + Default> Policy<Outputs> {
    pub fn print(&self) -> Printed {
        let mut entries = vec![Entry::new("version", Node::number(VERSION))];
        awl_syntax::Fields::write_fields(self, &mut entries);
        let mut tree = Node::new(Value::Map(entries));
        let mut variables = Vec::new();
        tree.walk_mut(&mut |path, node| {
            let (readers, spenders) = audience(path.first().copied().unwrap_or_default());
            // Detection needs no key but that of the engine which it calls.
            let is_agents_own = path.first() == Some(&"engine") && self.detection.own_engine().is_some();
            let spenders = if is_agents_own { &[Stage::Agent] } else { spenders };
            let (text, secret, stages) = match &node.value {
                Value::Variable(credential) => (credential.text.clone().unwrap_or_default(), true, spenders),
                Value::String(text) if text.contains("${{") => {
                    (text.clone(), text.contains("secrets") || text.contains("github.token"), readers)
                }
                // Every process of every job gets the Policy, and a variable holds only 128 KiB.
                Value::String(text) if matches!(path, ["prompt", "embedded", _]) => (text.clone(), false, readers),
                _ => return,
            };
            let carried = carry(&mut variables, path, text, secret, node.span);
            carried.stages.extend(sole_reader(path).unwrap_or(stages));
            *node = Variable { name: carried.name.clone(), secret, text: None }.into();
        });
        Printed { text: awl_syntax::emit(&tree), variables }
    }

    pub fn load(stage: Stage, env: &Env) -> Result<Loaded<Outputs>, LoadError> {
        let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
        let source = sources.add(wire::POLICY, env.get(wire::POLICY).ok_or(LoadError::Absent)?);
        let tree = awl_syntax::parse(&sources, source, &mut diagnostics);
        let mut tree = tree.filter(|_| !diagnostics.has_errors()).ok_or(diagnostics)?;
        let version = tree.remove("version").unwrap_or_else(|| Entry::new("version", Node::null())).value;
        if version != Node::number(VERSION) {
            return Err(LoadError::Version(version.describe()));
        }
        let (mut secrets, mut variables) = (Vec::new(), Vec::new());
        tree.walk_mut(&mut |_, node| {
            if let Value::Variable(variable) = &mut node.value {
                // A job goes without the values that it cannot work out, as if their expressions came to nothing.
                variable.text = env.get_exact(&variable.name).or((!variable.secret).then_some("")).map(str::to_owned);
                secrets.extend(variable.text.clone().filter(|text| variable.secret && !text.is_empty()));
                variables.push(variable.name.clone());
            }
        });
        if let Value::Map(sections) = &mut tree.value {
            sections.retain(|section| audience(&section.key).0.contains(&stage));
        }
        Ok(Loaded { policy: Self::try_from_node(&tree)?, secrets, variables })
    }
}

/// The variable for an expression: the one that already carries it, or a new one named after its key.
fn carry<'a>(
    variables: &'a mut Vec<Carried>,
    path: &[&str],
    text: String,
    secret: bool,
    span: Span,
) -> &'a mut Carried {
    if let Some(index) = variables.iter().position(|carried| carried.text == text && carried.secret == secret) {
        return &mut variables[index];
    }
    let keys = path.iter().enumerate().filter(|&(index, _)| index == 0 || index + 1 == path.len());
    let words =
        keys.flat_map(|(_, key)| key.split(|c: char| !c.is_ascii_alphanumeric())).filter(|word| !word.is_empty());
    let stem = std::iter::once("AWL").chain(words).collect::<Vec<_>>().join("_").to_uppercase();
    let mut name = if path.len() == 1 { format!("{stem}_VALUE") } else { stem.clone() };
    let taken: BTreeSet<_> =
        variables.iter().map(|carried| &*carried.name).chain(wire::VARIABLES.iter().copied()).collect();
    for count in 2.. {
        if !taken.contains(&*name) {
            break;
        }
        name = format!("{stem}_{count}");
    }
    variables.push_mut(Carried { name, text, secret, stages: BTreeSet::new(), span })
}
