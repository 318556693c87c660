//! `mcp-scripts`: tools written in the workflow itself.

use awl_syntax::config::Json;
use awl_syntax::{Config, Credential, Map, Node, Reader};

use super::marks::{check_name, span_of};

#[derive(Clone, Debug, Config)]
#[config(check = check)]
pub struct Script {
    /// What the tool does, for the agent.
    pub description: String,
    /// Its arguments, by name.
    pub inputs: Map<Input>,
    /// JavaScript: the body of an async function. Each input is a variable, and what it returns is the reply.
    pub script: Option<String>,
    /// Bash. Each input is in `INPUT_NAME`, and what it prints is the reply.
    pub run: Option<String>,
    /// Python. The inputs are in the dictionary `inputs`.
    pub py: Option<String>,
    /// Go: the body of `main`. The inputs are in the map `inputs`.
    pub go: Option<String>,
    /// Its environment. Neither the agent nor another tool sees it.
    pub env: Map<Credential>,
    /// Packages to install first, each at an exact version: from npm, apt, pip or Go, by the language.
    pub dependencies: Vec<String>,
    /// The hosts that it may reach, if not the workflow's and GitHub's.
    pub network: Option<super::ServerNetwork>,
    /// Seconds that a call may take.
    #[config(default = 60)]
    pub timeout: u64,
}

#[derive(Clone, Debug, Config)]
pub struct Input {
    #[config(rename = "type")]
    pub kind: InputType,
    pub description: Option<String>,
    pub required: bool,
    pub default: Option<Json>,
    /// The only values that it takes.
    #[config(rename = "enum")]
    pub choices: Vec<Json>,
    /// For an array, its items.
    pub items: Option<Items>,
}

#[derive(Clone, Debug, Config)]
pub struct Items {
    #[config(rename = "type")]
    pub kind: InputType,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum InputType {
    #[default]
    String,
    Number,
    Integer,
    Boolean,
    Array,
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    Shell,
    Python,
    Go,
}

impl Language {
    /// Whether `package` names one exact version, in this language's notation.
    fn is_pin(self, package: &str) -> bool {
        let separator = match self {
            Self::JavaScript => "@",
            Self::Shell => "=",
            Self::Python => "==",
            Self::Go => "@v",
        };
        package.rsplit_once(separator).is_some_and(|(name, version)| {
            let has_all_parts = matches!(self, Self::Shell | Self::Python) || version.split('.').count() >= 3;
            name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
                && !package.contains([' ', '*', '<', '>', '|', ','])
                && version.starts_with(|c: char| c.is_ascii_digit())
                && !version.contains(".x")
                && has_all_parts
        })
    }
}

impl Script {
    fn bodies(&self) -> impl Iterator<Item = (Language, &str)> {
        use Language::{Go, JavaScript, Python, Shell};
        [(JavaScript, &self.script), (Shell, &self.run), (Python, &self.py), (Go, &self.go)]
            .into_iter()
            .filter_map(|(language, body)| Some((language, body.as_deref()?)))
    }

    pub fn body(&self) -> (Language, &str) {
        self.bodies().next().unwrap_or((Language::Shell, ""))
    }
}

fn check(script: &Script, node: &Node, reader: &mut Reader<'_>) {
    if script.bodies().count() != 1 {
        reader.invalid(node.span, "must have exactly one of `script`, `run`, `py` and `go`");
    }
    if script.description.trim().is_empty() {
        reader.invalid(node.span, "needs a `description`").help("say what the tool does, for the agent");
    }
    let (language, _) = script.body();
    for package in script.dependencies.iter().filter(|package| !language.is_pin(package)) {
        reader
            .invalid(span_of(node, "dependencies"), format_args!("needs an exact version of `{package}`"))
            .help("write `name@1.2.3` for npm, `name==1.2.3` for pip, `name=1.2-3` for apt or `path@v1.2.3` for Go");
    }
    script.inputs.keys().for_each(|name| check_name(name, span_of(node, "inputs"), reader));
    if script.timeout == 0 {
        reader.invalid(span_of(node, "timeout"), "needs a `timeout` of at least one second");
    }
}
