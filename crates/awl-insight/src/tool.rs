//! The `agentic-workflows` tools, by which an agent reads the status, logs and audits of its own repository.

use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_syntax::{Config, OneOrMany};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Summary;
use crate::document::shortened;
use crate::history::{History, Query, RunAddress, parse_time};
use crate::reports::audit::Audit;
use crate::reports::comparison::Comparison;
use crate::reports::logs::Logs;

const MOST_RUNS: usize = 200;
const MOST_AUDITS: usize = 5;
/// A reply must leave room in the model's context for the work itself.
const LONGEST_TEXT: usize = 2000;
const MOST_CALLS: usize = 100;

/// Fields that may quote what an agent read or wrote, and so anything that anyone has posted.
const QUOTING: [&str; 13] = [
    "prompt",
    "arguments",
    "output",
    "last_words",
    "summary",
    "item",
    "text",
    "notes",
    "reasons",
    "names",
    "phrases",
    "author",
    "branch",
];

pub struct WorkflowTools {
    history: History,
    repository: String,
    shows_text: bool,
}

#[derive(Config)]
#[config(snake_case)]
struct StatusArguments {
    /// Only workflows whose file or title contains this.
    pattern: Option<String>,
}

#[derive(Config)]
#[config(snake_case)]
struct LogsArguments {
    /// A workflow's file or title; all of them unless set.
    workflow_name: Option<String>,
    /// How many runs to list, newest first; at most 200.
    #[config(default = 20)]
    count: usize,
    /// A date such as `2027-01-31`, or an age such as `-1d`, `-2w` or `-1mo`.
    start_date: Option<String>,
    /// Likewise, the last day.
    end_date: Option<String>,
    engine: Option<String>,
    branch: Option<String>,
    /// An outcome such as `failed`, `blocked` or `applied`.
    outcome: Option<String>,
    /// Only runs that proposed this type of output.
    safe_output: Option<String>,
    /// Only runs from which items were withheld.
    filtered_integrity: bool,
    after_run_id: Option<u64>,
    before_run_id: Option<u64>,
    #[config(rest)]
    _tuning: awl_syntax::Map<Value>,
}

#[derive(Config)]
#[config(snake_case)]
struct AuditArguments {
    /// The id or address of a run. With several, each later one is compared with the first.
    #[config(required, alias = "run_id_or_url", alias = "run_id")]
    run_ids_or_urls: OneOrMany<RunName>,
    #[config(rest)]
    _tuning: awl_syntax::Map<Value>,
}

#[derive(Config)]
enum RunName {
    Id(u64),
    Text(String),
}

type Answer = Result<Value, Box<dyn std::error::Error + Send + Sync>>;

impl WorkflowTools {
    /// Unless `shows_text`, replies hold figures and names but no text of a run: an earlier agent may have read
    /// what this one's integrity filter withholds.
    pub fn new(history: History, repository: impl Into<String>, shows_text: bool) -> Self {
        Self { history, repository: repository.into(), shows_text }
    }

    async fn status(&self, StatusArguments { pattern }: StatusArguments) -> Answer {
        let pattern = pattern.unwrap_or_default().to_lowercase();
        let mut listed = Vec::new();
        for workflow in self.history.workflows(&self.repository, &[]).await? {
            if [&workflow.id, &workflow.name].iter().any(|name| name.to_lowercase().contains(&pattern)) {
                let last = self.history.last_run(&self.repository, &workflow).await?;
                listed.push(
                    json!({"workflow": workflow.id, "name": workflow.name, "state": workflow.state, "last_run": last}),
                );
            }
        }
        Ok(listed.into())
    }

    async fn logs(&self, arguments: LogsArguments) -> Answer {
        let time = |text: Option<String>, end| text.map(|text| parse_time(&text, Timestamp::now(), end)).transpose();
        let query = Query {
            workflows: arguments.workflow_name.into_iter().filter(|name| !name.is_empty()).collect(),
            count: Some(arguments.count.clamp(1, MOST_RUNS)),
            since: time(arguments.start_date, false)?,
            until: time(arguments.end_date, true)?,
            engine: arguments.engine,
            branch: arguments.branch,
            result: arguments.outcome,
            output: arguments.safe_output,
            withheld: arguments.filtered_integrity,
            after_run: arguments.after_run_id,
            before_run: arguments.before_run_id,
            ..Query::default()
        };
        let mut runs = self.history.runs(&self.repository, &query).await?.runs;
        runs.iter_mut().for_each(|run| self.guard(run));
        Ok(serde_json::to_value(Logs::new(runs))?)
    }

    async fn audit(&self, arguments: AuditArguments) -> Answer {
        let mut audits = Vec::new();
        if arguments.run_ids_or_urls.len() > MOST_AUDITS {
            return Err(format!("give at most {MOST_AUDITS} runs").into());
        }
        for name in arguments.run_ids_or_urls.iter() {
            let name = &match name {
                RunName::Id(id) => id.to_string(),
                RunName::Text(text) => text.clone(),
            };
            let home = format!("/{}", self.repository.to_lowercase());
            let is_ours =
                |run: &RunAddress| run.repository.as_ref().is_none_or(|it| it.to_lowercase().ends_with(&home));
            let run = RunAddress::parse(name)
                .filter(is_ours)
                .ok_or_else(|| format!("`{name}` is not a run of {}", self.repository))?;
            let mut audit = Audit::new(&self.history.evidence(&self.repository, run.id).await?);
            self.guard(&mut audit.summary);
            if !self.shows_text {
                (audit.headline, audit.prompt) = (audit.summary.result(), None);
                audit.refused.iter_mut().for_each(|refused| refused.reason.clear());
            }
            audits.push(audit);
        }
        Ok(match &mut audits[..] {
            [] => return Err("name a run".into()),
            [only] => {
                only.calls.drain(..only.calls.len().saturating_sub(MOST_CALLS));
                serde_json::to_value(only)?
            }
            [first, others @ ..] => {
                serde_json::to_value(others.iter().map(|it| Comparison::new(first, it)).collect::<Vec<_>>())?
            }
        })
    }

    /// Once an agent has had a turn, the reason that its run ended may be in its own words or the detector's.
    fn guard(&self, run: &mut Summary) {
        if !self.shows_text && run.spend.is_none_or(|spend| spend.tokens > 0) {
            run.reason = None;
        }
    }

    fn trim(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = shortened(text, LONGEST_TEXT),
            Value::Array(items) => items.iter_mut().for_each(|item| self.trim(item)),
            Value::Object(fields) => {
                fields.retain(|name, _| self.shows_text || !QUOTING.contains(&name.as_str()));
                fields.values_mut().for_each(|field| self.trim(field));
            }
            _ => {}
        }
    }

    async fn answer(&self, name: &str, arguments: &Value) -> Answer {
        let mut reply = match name {
            "status" => self.status(Config::from_json(arguments)?).await?,
            "logs" => self.logs(Config::from_json(arguments)?).await?,
            "audit" => self.audit(Config::from_json(arguments)?).await?,
            _ => return Err(format!("there is no tool `{name}`").into()),
        };
        self.trim(&mut reply);
        Ok(reply)
    }
}

impl Toolset for WorkflowTools {
    fn tools(&self) -> Vec<Tool> {
        let withheld = if self.shows_text { "" } else { " The text of runs is withheld, because of `min-integrity`." };
        let tool = |name: &str, description: &str, schema| Tool {
            name: name.into(),
            description: format!("{description}{withheld}"),
            schema,
        };
        vec![
            tool(
                "status",
                "Lists this repository's agentic workflows, with the state and last run of each.",
                StatusArguments::schema(),
            ),
            tool(
                "logs",
                "Lists their runs with outcome, duration, tokens and credits, and totals. Null means unknown.",
                LogsArguments::schema(),
            ),
            tool(
                "audit",
                "Shows one run in full (jobs, tool calls, hosts, proposals, cost), or compares runs.",
                AuditArguments::schema(),
            ),
        ]
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move { self.answer(name, &arguments).await.map(|reply| reply.to_string()).into() })
    }
}
