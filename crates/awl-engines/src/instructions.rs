//! A repository's guidance for agents, in one form that each engine then writes out in its own.

/// What an engine is told beside the prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instructions {
    /// The standing instructions, such as those of `AGENTS.md`.
    pub text: String,
    pub skills: Vec<Skill>,
    pub agents: Vec<SubAgent>,
    pub checkout: Checkout,
}

/// How far an engine that looks in the checkout for instructions would be misled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checkout {
    /// It is the trusted commit.
    #[default]
    Trusted,
    /// It is another commit, such as a pull request's, with the same instructions in the usual places.
    SameInstructions,
    Differs,
}

/// A folder of know-how that the agent opens when it needs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// By path in the skill's folder; `SKILL.md` is among them.
    pub files: Vec<(String, Vec<u8>)>,
}

/// An agent to which the main one can hand a task.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SubAgent {
    pub name: String,
    pub description: String,
    pub model: Option<String>,
    pub prompt: String,
}

impl Skill {
    /// `others` are its files beside `SKILL.md`.
    pub fn new(name: &str, description: &str, body: &str, mut others: Vec<(String, Vec<u8>)>) -> Self {
        others.push(("SKILL.md".into(), markdown(&[("name", name), ("description", description)], body).into_bytes()));
        Self { name: name.into(), description: description.into(), files: others }
    }
}

impl SubAgent {
    pub(crate) fn markdown(&self) -> String {
        let mut fields = vec![("name", self.name.as_str()), ("description", &self.description)];
        fields.extend(self.model.as_deref().map(|model| ("model", model)));
        markdown(&fields, &self.prompt)
    }
}

/// Frontmatter is written afresh, since the repository's own could start hooks and servers.
fn markdown(fields: &[(&str, &str)], body: &str) -> String {
    let fields: String =
        fields.iter().map(|(key, value)| format!("{key}: {}\n", serde_json::Value::from(*value))).collect();
    format!("---\n{fields}---\n{body}\n")
}
