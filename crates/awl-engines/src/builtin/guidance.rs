//! The loop's system prompt, and the two tools through which it reaches skills and sub-agents.

use awl_policy::engine::ModelName;
use awl_policy::{Reply, Tool};
use serde_json::{Value, json};

use crate::{Session, SubAgent};

pub(super) const SKILL: &str = "open_skill";
const DELEGATE: &str = "delegate";

const ROLE: &str = "You are a coding agent in an unattended CI job. Nobody can answer questions, so use your tools and \
    your judgement to finish the task. Ask for several independent things at once. When the work is done, reply with \
    a short account of it and call no tool.";

pub(super) struct Guidance<'a> {
    session: &'a Session<'a>,
    /// Set in a sub-agent, which cannot delegate further.
    agent: Option<&'a SubAgent>,
}

/// A sub-agent that has been given a task.
pub(super) struct Helper<'a> {
    pub(super) guidance: Guidance<'a>,
    pub(super) model: Option<ModelName>,
    pub(super) task: String,
}

impl<'a> Guidance<'a> {
    pub(super) fn main(session: &'a Session<'a>) -> Self {
        Self { session, agent: None }
    }

    fn agents(&self) -> &'a [SubAgent] {
        if self.agent.is_none() { &self.session.instructions.agents } else { &[] }
    }

    pub(super) fn system(&self) -> String {
        let place = format!("The repository is at {}.", self.session.workdir.display());
        let parts = [ROLE, &place, &self.session.instructions.text, self.agent.map_or("", |agent| &agent.prompt)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    pub(super) fn tools(&self) -> Vec<Tool> {
        let skills = self.session.instructions.skills.iter().map(|skill| (&skill.name, &skill.description));
        let agents = self.agents().iter().map(|agent| (&agent.name, &agent.description));
        let file = json!({"type": "string", "description": "A file of the skill. The default is SKILL.md."});
        let task = json!({"type": "string", "description": "All that the agent needs to know; it sees nothing else."});
        let skill = choice(SKILL, "Read a skill before doing work that it covers.", skills.collect(), ("file", file));
        let delegate =
            choice(DELEGATE, "Hand a task to an agent, and get its answer.", agents.collect(), ("task", task));
        skill.into_iter().chain(delegate).collect()
    }

    /// `None` if the tool is not one of these. `Err` is a reply that needs no sub-agent.
    pub(super) fn call(&self, tool: &str, arguments: &Value) -> Option<Result<Helper<'a>, Reply>> {
        let unknown = || Reply::error("There is none of that name; the tool's description lists them.");
        match tool {
            SKILL if !self.session.instructions.skills.is_empty() => {
                let skill = self.session.instructions.skills.iter().find(|skill| arguments["name"] == *skill.name);
                let wanted = arguments["file"].as_str().unwrap_or("SKILL.md");
                let file = skill.and_then(|skill| skill.files.iter().find(|(path, _)| path == wanted));
                Some(Err(file.map_or_else(unknown, |(_, bytes)| Reply::ok(String::from_utf8_lossy(bytes)))))
            }
            DELEGATE if !self.agents().is_empty() => {
                let agent = self.agents().iter().find(|agent| arguments["name"] == *agent.name);
                Some(agent.ok_or_else(unknown).and_then(|agent| {
                    Ok(Helper {
                        guidance: Self { session: self.session, agent: Some(agent) },
                        model: agent.model.as_deref().map(ModelName::parse),
                        task: arguments["task"].as_str().ok_or_else(|| Reply::error("`task` is missing."))?.to_owned(),
                    })
                }))
            }
            _ => None,
        }
    }
}

/// A tool that picks one of `choices` by name, if there are any.
fn choice(name: &str, purpose: &str, choices: Vec<(&String, &String)>, (key, schema): (&str, Value)) -> Option<Tool> {
    let list: String = choices.iter().map(|(name, description)| format!("\n- {name}: {description}")).collect();
    let names: Vec<_> = choices.iter().map(|(name, _)| name).collect();
    let properties = json!({"name": {"type": "string", "enum": names}, key: schema});
    (!choices.is_empty()).then(|| Tool {
        name: name.into(),
        description: format!("{purpose}{list}"),
        schema: json!({"type": "object", "properties": properties, "required": ["name"]}),
    })
}
