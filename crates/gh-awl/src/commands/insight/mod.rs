//! What past runs did and cost.

mod audit;
mod experiments;
mod forecast;
mod health;
mod logs;
mod show;
pub(crate) mod source;
mod tighten;

pub(crate) use self::source::record_folder;
use crate::ui::Status;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List runs with their outcome, duration, tokens and cost
    Logs(logs::Arguments),
    /// Show what one run did, or how two runs differ
    Audit(audit::Arguments),
    /// Show each workflow's success rate, and what its outputs were worth
    Health(health::Arguments),
    /// Show what people accepted, rejected or ignored
    Outcomes(health::OutcomeArguments),
    /// Estimate what the next week or month will cost
    Forecast(forecast::Arguments),
    /// Compare the variants of A/B experiments
    Experiments(experiments::Arguments),
    /// Take away what past runs never used, and fit the cap to what they spent
    Tighten(tighten::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Logs(arguments) => logs::run(arguments),
            Self::Audit(arguments) => audit::run(arguments),
            Self::Health(arguments) => health::run(arguments),
            Self::Outcomes(arguments) => health::outcomes(arguments),
            Self::Forecast(arguments) => forecast::run(arguments),
            Self::Experiments(arguments) => experiments::run(arguments),
            Self::Tighten(arguments) => tighten::run(arguments),
        }
    }
}
