//! A repository's guidance for agents, in one form that each engine then writes out in its own.

/// What an engine is told beside the prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instructions {
    /// The standing instructions, such as those of `AGENTS.md`.
    pub text: String,
    pub skills: Vec<Skill>,
    pub agents: Vec<SubAgent>,
    /// Whether the checkout has other instructions than these, as a pull request's may. No engine may read those.
    pub checkout_differs: bool,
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
