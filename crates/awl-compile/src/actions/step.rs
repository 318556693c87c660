//! One step of a job.

use awl_syntax::config::Json;
use awl_syntax::{Config, Node, Reader, Setting, Span, Spanned};

use super::{Condition, Scalar, Variables};
use crate::pins;

/// A step, in GitHub Actions' syntax.
#[derive(Clone, Debug, Config)]
#[config(check = Step::check)]
pub struct Step {
    /// What the log calls the step.
    pub name: Option<Spanned<String>>,
    /// The name by which expressions read its outputs.
    pub id: Option<Spanned<String>>,
    /// Runs the step only when this holds.
    #[config(rename = "if")]
    pub condition: Option<Condition>,
    /// An action, as `owner/repo@ref`. It is pinned to a commit in the lock file.
    pub uses: Option<Uses>,
    /// The action's inputs.
    pub with: Variables,
    /// The program that runs the script.
    pub shell: Option<String>,
    /// The folder that the script runs in.
    pub working_directory: Option<Spanned<String>>,
    /// Lets the job go on if the step fails.
    pub continue_on_error: Option<Setting<bool>>,
    /// Stops the step after this many minutes.
    pub timeout_minutes: Option<Setting<f64>>,
    /// Lets later steps start while it runs.
    pub background: Option<Setting<bool>>,
    /// Waits for the background steps with these ids.
    pub wait: Option<Node>,
    /// Waits for every background step.
    pub wait_all: Option<Node>,
    /// Stops the background step with this id.
    pub cancel: Option<String>,
    /// Steps to run at the same time. The job goes on when all have ended.
    pub parallel: Option<Node>,
    /// Environment variables for this step.
    pub env: Variables,
    /// A script.
    pub run: Option<Spanned<String>>,
    #[config(span)]
    pub span: Span,
}

impl Step {
    pub(crate) fn script(name: &str, script: impl Into<String>) -> Self {
        Self { name: Some(name.to_owned().into()), run: Some(script.into().into()), ..Self::default() }
    }

    pub(crate) fn action(name: &str, action: &str) -> Self {
        Self { name: Some(name.to_owned().into()), ..Self::uses(action) }
    }

    pub(crate) fn uses(action: &str) -> Self {
        Self { uses: Some(Uses::new(action)), ..Self::default() }
    }

    pub(crate) fn with(mut self, input: &str, value: impl Into<Scalar>) -> Self {
        self.with.set(input, value);
        self
    }

    pub(crate) fn with_some(self, input: &str, value: Option<impl Into<Scalar>>) -> Self {
        value.into_iter().fold(self, |step, value| step.with(input, value))
    }

    pub(crate) fn compact(mut self) -> Self {
        (self.with.compact, self.env.compact) = (true, true);
        self
    }

    pub(crate) fn identified(self, id: &str) -> Self {
        Self { id: Some(id.to_owned().into()), ..self }
    }

    pub(crate) fn when(self, condition: impl Into<String>) -> Self {
        Self { condition: Some(Condition::new(condition)), ..self }
    }

    /// Whether it runs this action, at any version.
    pub fn is_action(&self, action: &str) -> bool {
        self.uses.as_ref().is_some_and(|uses| uses.name().eq_ignore_ascii_case(action))
    }

    /// Whether it was written in a workflow's source, rather than generated.
    pub fn is_authors(&self) -> bool {
        self.span.source.is_some()
    }

    /// What a message calls it.
    pub fn label(&self) -> &str {
        let text = self.name.as_ref().or(self.id.as_ref()).or(self.run.as_ref()).map(|text| text.as_str());
        text.or(self.uses.as_ref().map(Uses::name)).and_then(|text| text.trim().lines().next()).unwrap_or_default()
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        let misplaced: &[&str] = match (node.entry("uses"), node.entry("run")) {
            _ if self.parallel.is_some() => {
                for entry in node.entries().iter().filter(|entry| entry.key != "parallel") {
                    reader.invalid(entry.key_span, format!("has `{}` beside `parallel`", entry.key)).help("remove it");
                }
                return;
            }
            (Some(_), None) => &["shell", "working-directory"],
            (None, Some(_)) => &["with"],
            (None, None) if ["wait", "wait-all", "cancel"].iter().any(|key| node.entry(key).is_some()) => {
                &["with", "shell"]
            }
            _ => {
                reader.invalid(node.span, "needs `run` or `uses` in each step, and not both");
                return;
            }
        };
        for entry in misplaced.iter().filter_map(|key| node.entry(key)) {
            let wanted = if entry.key == "with" { "uses" } else { "run" };
            reader
                .invalid(entry.key_span, format!("has `{}` in a step without `{wanted}`", entry.key))
                .help("remove it");
        }
        if let Some(entry) =
            ["run", "uses"].iter().find_map(|key| node.entry(key)).filter(|entry| entry.value.is_null())
        {
            reader.invalid(entry.key_span, format!("has a step with an empty `{}`", entry.key));
        }
    }
}

/// The action or reusable workflow that a step or job runs.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// `owner/repo/path@ref`, `./path` or `docker://image`.
    pub target: String,
    /// The tag that a commit stands for.
    pub version: Option<String>,
    pub span: Span,
}

impl Uses {
    /// An action that awl has a pin for needs no version.
    pub(crate) fn new(target: &str) -> Self {
        Self { target: pins::with_version(target).unwrap_or_else(|| target.to_owned()), ..Self::default() }
    }

    /// All before the `@`.
    pub fn name(&self) -> &str {
        self.target.split_once('@').map_or(&self.target, |(name, _)| name)
    }
}

impl Config for Uses {
    fn accepts(node: &Node) -> bool {
        node.as_str().is_some()
    }

    fn expected() -> String {
        "an action, as `owner/repo@ref`".into()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let text = node.as_str()?;
        let (target, version) =
            text.split_once(" #").map_or((text, None), |(target, rest)| (target, Some(rest.trim())));
        let target = Self::new(target.trim()).target;
        let is_remote = target.split_once('@').is_some_and(|(name, reference)| {
            !reference.is_empty() && name.contains('/') && name.split('/').all(|part| !matches!(part, "" | "." | ".."))
        });
        let is_local = ["./", "$/", "docker://"].iter().any(|start| target.starts_with(start));
        if target.contains("${{") || !(is_remote || is_local) {
            reader.mismatch(node, "`owner/repo@ref`, `./path` or `docker://image`");
            return None;
        }
        Some(Self { target, version: version.map(str::to_owned), span: node.span })
    }

    fn write(&self) -> Node {
        self.version.iter().fold(Node::from(&self.target).at(self.span), Node::comment)
    }

    fn schema() -> Json {
        String::schema()
    }
}
