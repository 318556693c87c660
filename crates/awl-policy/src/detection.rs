//! How proposals are judged. The fixed checks always run; these keys are about the model and the author's own steps.

use awl_syntax::{Config, Node, Reader, Setting};

use crate::budget::Credits;
use crate::engine::EngineConfig;

/// Set on a first run of the stage, which only lays out the files for the author's `steps`.
pub const PREPARE: &str = "AWL_PREPARE";

#[derive(Clone, Debug, Config)]
#[config(check = Detection::validate)]
pub struct Detection {
    /// `false` leaves only the fixed checks.
    #[config(shorthand, default = Setting::new(true))]
    pub enabled: Setting<bool>,
    /// Further instructions for the detector.
    pub prompt: String,
    /// The detector's provider and model; `false` leaves the fixed checks and the steps.
    pub engine: Option<Detector>,
    /// A cap of its own. Without one it spends from the run's.
    pub max_ai_credits: Option<Setting<Credits>>,
    /// Warn mode: after a finding or a failure of the detector, write what a person will review, under a caution.
    pub continue_on_error: Setting<bool>,
    /// Add each finding or failure of the detector to an issue.
    pub report_as_issue: Setting<bool>,
    #[config(flatten)]
    job: DetectionJob,
    #[config(hidden)]
    ca_cert: Option<Node>,
    #[config(hidden)]
    artifact_base_url: Option<Node>,
}

#[derive(Clone, Debug, Config)]
pub enum Detector {
    Switch(bool),
    Engine(Box<EngineConfig>),
}

/// The keys that shape the detection job. The compiler uses them, and the Policy does not hold them.
#[derive(Clone, Debug, Config)]
pub struct DetectionJob {
    /// Steps to run before the detector. If one fails, nothing is written.
    pub steps: Vec<Node>,
    /// Steps to run after it, likewise.
    pub post_steps: Vec<Node>,
    /// The job's runner.
    pub runs_on: Option<Node>,
}

impl Detection {
    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        for (key, why) in [
            ("ca-cert", "the detector trusts the runner's certificates; install yours in `steps`"),
            ("artifact-base-url", "the detector is part of awl, so there is nothing to download"),
        ] {
            if let Some(entry) = node.entry(key) {
                let message = format!("`{}.{key}` has no effect: {why}", reader.path());
                reader.diagnostics.note("no-effect", entry.key_span, message).help("you may remove it");
            }
        }
    }

    /// Whether a model is asked, or may be once the run's expressions are known.
    pub fn asks_model(&self) -> bool {
        self.enabled.known() != Some(&false) && !matches!(self.engine, Some(Detector::Switch(false)))
    }

    /// Whether it spends from the run's cap, so that its share must be kept back from the agent.
    pub fn shares_budget(&self) -> bool {
        self.asks_model() && self.max_ai_credits.is_none()
    }

    /// Its engine, if that is not the agent's.
    pub fn own_engine(&self) -> Option<&EngineConfig> {
        if let Some(Detector::Engine(engine)) = &self.engine { Some(engine) } else { None }
    }

    pub fn own_engine_mut(&mut self) -> Option<&mut EngineConfig> {
        if let Some(Detector::Engine(engine)) = &mut self.engine { Some(engine) } else { None }
    }

    /// Whether the last job may have to open an issue about it.
    pub fn may_open_issue(&self) -> bool {
        self.report_as_issue.known() != Some(&false)
    }

    /// Moves out the keys that shape the job.
    pub fn take_job(&mut self) -> DetectionJob {
        (self.ca_cert, self.artifact_base_url) = (None, None);
        std::mem::take(&mut self.job)
    }
}
