//! Several toolsets as one, with what holds for all of them: limits, redaction and the record.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_record::Recorder;
use awl_record::events::tools::ToolsEvent;

use serde_json::Value;

/// Model APIs refuse longer names, and agent CLIs add a prefix of their own.
const NAME_LIMIT: usize = 52;

/// A toolset under the name of its server.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    pub toolset: Arc<dyn Toolset>,
    /// How long one call may take.
    pub timeout: Option<Duration>,
    /// Tools that the agent is meant to reach by a command still answer, but are not listed.
    pub is_listed: bool,
}

impl Group {
    pub fn new(name: impl Into<String>, toolset: Arc<dyn Toolset>) -> Self {
        Self { name: name.into(), toolset, timeout: None, is_listed: true }
    }

    #[must_use]
    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    #[must_use]
    pub fn listed(self, is_listed: bool) -> Self {
        Self { is_listed, ..self }
    }
}

#[derive(Clone)]
pub struct Toolbox {
    groups: Vec<Group>,
    listed: Vec<Tool>,
    /// For each name, its group and its name there.
    routes: HashMap<String, (usize, String)>,
    recorder: Recorder,
}

impl Toolbox {
    pub fn new(recorder: Recorder) -> Self {
        Self { groups: Vec::new(), listed: Vec::new(), routes: HashMap::new(), recorder }
    }

    /// Adds a group. A tool keeps its plain name unless an earlier one has it; then its group's name goes in front.
    pub fn add(&mut self, group: Group) {
        let tools = group.toolset.tools();
        let names = tools.iter().map(|tool| tool.name.clone()).collect();
        self.recorder.emit(ToolsEvent::Offered { server: group.name.clone(), tools: names });
        for tool in tools {
            let name = self.free_name(&group.name, &tool.name);
            self.routes.insert(name.clone(), (self.groups.len(), tool.name.clone()));
            self.listed.extend(group.is_listed.then_some(Tool { name, ..tool }));
        }
        self.groups.push(group);
    }

    /// A copy with one more toolset.
    #[must_use]
    pub fn with(&self, name: &str, toolset: Arc<dyn Toolset>) -> Self {
        let mut wider = self.clone();
        wider.add(Group::new(name, toolset));
        wider
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    fn free_name(&self, group: &str, tool: &str) -> String {
        let plain = |name: &str| -> String {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
            name.chars().map(|c| if is_plain(c) { c } else { '_' }).take(NAME_LIMIT).collect()
        };
        let numbered = (2..).map(|count| plain(&format!("{group}{count}_{tool}")));
        let mut names = [plain(tool), plain(&format!("{group}_{tool}"))].into_iter().chain(numbered.take(99));
        names.find(|name| self.route(name).is_none()).unwrap_or_else(|| format!("tool_{}", self.routes.len()))
    }

    fn route<'a>(&'a self, name: &'a str) -> Option<(&'a Group, &'a str)> {
        match self.routes.get(name) {
            Some((group, tool)) => Some((&self.groups[*group], tool)),
            None => self.groups.iter().find(|group| group.toolset.also_answers(name)).map(|group| (group, name)),
        }
    }

    /// Calls a tool by its name in its own group.
    pub(crate) async fn call_in(&self, group: &Group, tool: &str, arguments: Value) -> Reply {
        let started = Instant::now();
        let call = group.toolset.call(tool, if arguments.is_null() { serde_json::json!({}) } else { arguments });
        let mut reply = match group.timeout {
            None => call.await,
            Some(limit) => tokio::time::timeout(limit, call)
                .await
                .unwrap_or_else(|_| Reply::error(format!("`{tool}` gave no answer in {} s", limit.as_secs()))),
        };
        reply.text = self.recorder.redactor().redact(&reply.text).into_owned();
        reply.raw.iter_mut().for_each(|raw| self.recorder.redact(raw));
        self.recorder.emit(ToolsEvent::Called {
            server: group.name.clone(),
            tool: tool.into(),
            ok: reply.ok,
            millis: started.elapsed().as_millis() as u64,
            reply_bytes: reply.text.len(),
        });
        reply
    }
}

impl Toolset for Toolbox {
    fn tools(&self) -> Vec<Tool> {
        self.listed.clone()
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            match self.route(name) {
                Some((group, tool)) => self.call_in(group, tool, arguments).await,
                None => no_such_tool(name, &self.listed),
            }
        })
    }

    fn also_answers(&self, name: &str) -> bool {
        self.route(name).is_some() && !self.listed.iter().any(|tool| tool.name == name)
    }
}

pub(crate) fn no_such_tool(name: &str, tools: &[Tool]) -> Reply {
    let closest = awl_syntax::closest(name, tools.iter().map(|tool| tool.name.as_str()));
    let hint = closest.map(|closest| format!("; did you mean `{closest}`?")).unwrap_or_default();
    Reply::error(format!("this workflow has no tool named `{name}`{hint}"))
}
