//! What a run may spend: AI credits, turns and time.

use std::fmt;
use std::time::Duration;

use awl_syntax::config::{Json, any_of};
use awl_syntax::{Config, Diagnostics, Node, Reader, Setting, Value};
use serde_json::json;

use crate::engine::EngineConfig;

const RUN_CREDITS: f64 = 1000.0;
const DAILY_CREDITS: f64 = 5000.0;
const DETECTION_CREDITS: f64 = 400.0;
const TURNS: u64 = 500;
const MINUTES: u64 = 20;

/// The part of the run's cap that the agent cannot spend.
const DETECTION_SHARE: f64 = 0.1;

/// The limits of a run. Its keys stand at the top level of the frontmatter.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Budget {
    /// The most that one run may spend, detection included. One AI credit is USD 0.01, and `-1` is no cap. The default
    /// is the variable `GH_AW_DEFAULT_MAX_AI_CREDITS`, or 1000.
    pub max_ai_credits: Option<Setting<Credits>>,
    /// The most that this workflow's runs may spend in 24 hours. The default is the variable
    /// `GH_AW_DEFAULT_MAX_DAILY_AI_CREDITS`, or 5000.
    pub max_daily_ai_credits: DailyCap,
    /// The most calls to the model, over all retries and sub-agents. The default is the variable
    /// `GH_AW_DEFAULT_MAX_TURNS`, or 500.
    #[config(alias = "max-runs")]
    pub max_turns: Option<Setting<u64>>,
    /// How many turns in a row may miss the provider's prompt cache. The default is the variable
    /// `GH_AW_DEFAULT_MAX_TURN_CACHE_MISSES`, or 5 counted after a first hit.
    pub max_turn_cache_misses: Option<Setting<u64>>,
    /// The most tool calls that the agent may make.
    pub max_tool_calls: Option<Setting<u64>>,
    /// How many commands `tools.bash` may refuse before the agent is stopped.
    pub max_tool_denials: Option<Setting<u64>>,
    /// How long the agent may work. The default is the variable `GH_AW_DEFAULT_TIMEOUT_MINUTES`, or 20.
    pub timeout_minutes: Option<Setting<u64>>,
    /// The most that detection takes of the run's cap.
    #[config(hidden)]
    pub detection_credits: Option<Setting<Credits>>,
}

/// The cap on a workflow's spend over 24 hours.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct DailyCap {
    /// The cap in AI credits, or `-1` for none.
    #[config(shorthand)]
    pub value: Option<Setting<Credits>>,
    /// Whether a run goes ahead when the earlier runs cannot be read.
    pub continue_on_error: bool,
    #[config(hidden)]
    pub backend: Option<String>,
    #[config(hidden)]
    pub github_app: Option<Node>,
}

impl Budget {
    /// For the compiler: gives each limit that the author left out its default, which a repository or organisation
    /// variable can replace.
    pub fn complete(&mut self, engine: &mut EngineConfig, frontmatter: &Node, diagnostics: &mut Diagnostics) {
        fn variable<T: Default>(name: &str, default: impl fmt::Display) -> Setting<T> {
            Setting::from_expression(format!("${{{{ vars.GH_AW_DEFAULT_{name} || {default} }}}}"))
        }
        check_limits(frontmatter, diagnostics);
        self.max_turns = self.max_turns.take().or(engine.max_turns.take());
        self.max_turns.get_or_insert_with(|| variable("MAX_TURNS", TURNS));
        self.max_turn_cache_misses.get_or_insert_with(|| variable("MAX_TURN_CACHE_MISSES", "''"));
        self.detection_credits = Some(variable("DETECTION_MAX_AI_CREDITS", DETECTION_CREDITS));
        self.max_ai_credits.get_or_insert_with(|| variable("MAX_AI_CREDITS", RUN_CREDITS));
        self.max_daily_ai_credits.value.get_or_insert_with(|| variable("MAX_DAILY_AI_CREDITS", DAILY_CREDITS));
        self.timeout_minutes.get_or_insert_with(|| variable("TIMEOUT_MINUTES", MINUTES));
        (self.max_daily_ai_credits.backend, self.max_daily_ai_credits.github_app) = (None, None);
    }

    /// For the compiler: whether activation may have to read earlier runs, which needs `actions: read`.
    pub fn may_cap_daily(&self) -> bool {
        self.max_daily_ai_credits.value.as_ref().and_then(Setting::known) != Some(&Credits::Unlimited)
    }

    pub fn run_credits(&self) -> Option<f64> {
        self.max_ai_credits.as_ref().map_or(Some(RUN_CREDITS), |cap| cap.limit())
    }

    pub fn daily_credits(&self) -> Option<f64> {
        self.max_daily_ai_credits.value.as_ref().map_or(Some(DAILY_CREDITS), |cap| cap.limit())
    }

    /// What the agent may spend. `shared` says that detection follows and has no cap of its own.
    pub fn agent_credits(&self, shared: bool) -> Option<f64> {
        self.run_credits().map(|cap| if shared { cap - detection_share(cap) } else { cap })
    }

    /// What detection may spend under the run's cap: its share, and whatever the agent left.
    pub fn detection_credits(&self, agent_spent: f64) -> Option<f64> {
        let left = self.run_credits().map(|cap| (cap - agent_spent).max(detection_share(cap)));
        let most = self.detection_credits.as_ref().map_or(Some(DETECTION_CREDITS), |cap| cap.limit());
        left.into_iter().chain(most).reduce(f64::min)
    }

    pub fn turns(&self) -> u64 {
        self.max_turns.as_deref().copied().unwrap_or(TURNS)
    }

    pub fn timeout(&self) -> Duration {
        // Longer than any job can run, and short enough to add to a clock.
        const A_YEAR: u64 = 365 * 24 * 60;
        Duration::from_secs(self.timeout_minutes.as_deref().copied().unwrap_or(MINUTES).min(A_YEAR) * 60)
    }
}

fn detection_share(cap: f64) -> f64 {
    (cap * DETECTION_SHARE).min(DETECTION_CREDITS)
}

fn check_limits(frontmatter: &Node, diagnostics: &mut Diagnostics) {
    for key in ["max-turns", "max-turn-cache-misses", "max-tool-calls", "max-tool-denials", "timeout-minutes"] {
        if let Some(zero) = frontmatter.get(key).filter(|limit| limit.text() == Some("0")) {
            diagnostics.error("invalid-value", zero.span, format!("`{key}` must be 1 or more")).help("raise it");
        }
    }
    for key in ["max-daily-ai-credits.backend", "max-daily-ai-credits.github-app"] {
        if let Some(setting) = frontmatter.find(key) {
            let reason = "awl lists the artifacts of earlier runs with the job's own token, in a few requests";
            diagnostics
                .warning("no-effect", setting.span, format!("`{key}` has no effect: {reason}"))
                .help("remove it");
        }
    }
}

/// A cap in AI credits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Credits {
    Unlimited,
    Limit(f64),
}

impl Credits {
    pub fn limit(self) -> Option<f64> {
        if let Self::Limit(credits) = self { Some(credits) } else { None }
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (digits, scale) = match text.chars().next_back()? {
            'k' | 'K' => (&text[..text.len() - 1], 1e3),
            'm' | 'M' => (&text[..text.len() - 1], 1e6),
            _ if text == "-1" => return Some(Self::Unlimited),
            _ => (text, 1.0),
        };
        let credits = digits.parse::<f64>().ok()? * scale;
        (credits.is_finite() && credits > 0.0).then_some(Self::Limit(credits))
    }
}

impl Default for Credits {
    fn default() -> Self {
        Self::Limit(RUN_CREDITS)
    }
}

impl Config for Credits {
    fn accepts(node: &Node) -> bool {
        // A job that does not enforce a cap is not given its variable.
        node.text().map_or(matches!(node.value, Value::Variable(_)), |text| Self::parse(text).is_some())
    }

    fn expected() -> String {
        "a number of AI credits above 0, such as `500` or `20K`, or `-1` for no cap".into()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        node.text().map_or(Some(Self::default()), Self::parse)
    }

    fn write(&self) -> Node {
        Node::number(self.limit().unwrap_or(-1.0))
    }

    fn schema() -> Json {
        any_of([f64::schema(), json!({ "type": "string", "pattern": "^(-1|[0-9.]+[kKmM]?)$" })])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_suffixes_and_refuses_what_is_no_cap() {
        assert_eq!(Credits::parse("20K"), Some(Credits::Limit(20_000.0)));
        assert_eq!(Credits::parse("1.5m"), Some(Credits::Limit(1_500_000.0)));
        assert_eq!(Credits::parse("-1"), Some(Credits::Unlimited));
        for text in ["", "0", "-2", "K", "inf", "NaN", "10 credits"] {
            assert_eq!(Credits::parse(text), None, "{text}");
        }
    }

    #[test]
    fn detection_keeps_its_share_whatever_the_agent_spends() {
        let budget = Budget::default();
        assert_eq!((budget.agent_credits(true), budget.agent_credits(false)), (Some(900.0), Some(1000.0)));
        let after = [0.0, 750.0, 930.0].map(|spent| budget.detection_credits(spent));
        assert_eq!(after, [400.0, 250.0, 100.0].map(Some));
        let lowered = Budget { detection_credits: Some(Credits::Limit(20.0).into()), ..budget };
        assert_eq!(lowered.detection_credits(0.0), Some(20.0));
    }
}
