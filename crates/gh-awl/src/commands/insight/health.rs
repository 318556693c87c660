//! `awl health` and `awl outcomes`.

use anyhow::{Context, Result};
use awl_insight::history::{Query, RunAddress};
use awl_insight::reports::health::Health;
use jiff::Timestamp;

use super::show::Show;
use super::source::{self, Fleet};
use crate::ui::Status;

#[derive(clap::Args)]
struct Period {
    /// How many days to look back
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=3650))]
    days: u32,
    /// From this date instead, or from this long ago, as in -2w
    #[arg(long, value_name = "DATE", value_parser = source::start, allow_hyphen_values = true, conflicts_with = "days")]
    start_date: Option<Timestamp>,
    /// To the end of this date, or to this long ago
    #[arg(long, value_name = "DATE", value_parser = source::end, allow_hyphen_values = true, requires = "start_date")]
    end_date: Option<Timestamp>,
}

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Workflows, by file or title; all agentic ones if none is named
    workflows: Vec<String>,
    #[command(flatten)]
    period: Period,
    /// Exit with 1 if a workflow's success rate is below this
    #[arg(long, value_name = "PERCENT", default_value_t = 80.0, value_parser = percentage)]
    threshold: f64,
    /// Do not look up what people made of the outputs, which takes requests for each
    #[arg(long)]
    no_outcomes: bool,
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    show: Show,
}

#[derive(clap::Args)]
pub(crate) struct OutcomeArguments {
    /// Workflows by file or title, or runs by id or address; all agentic workflows if none is named
    #[arg(value_name = "WORKFLOW|RUN", conflicts_with = "records")]
    names: Vec<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    show: Show,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=100.0).contains(number)).ok_or("write a number from 0 to 100")
}

impl Period {
    fn query(&self, workflows: Vec<String>) -> Query {
        let since = self.start_date.unwrap_or_else(|| source::days_ago(self.days));
        Query { workflows, since: Some(since), until: self.end_date, ..Query::default() }
    }
}

pub(super) fn run(Arguments { workflows, period, threshold, no_outcomes, fleet, show }: Arguments) -> Result<Status> {
    let found = fleet.runs(&period.query(workflows))?;
    let outcomes = if no_outcomes { None } else { fleet.source.outcomes(&found.runs)? };
    let health = Health::new(&found.runs, outcomes.as_ref(), threshold / 100.0);
    show.report(&health, || health.document())?;
    Ok(Status::from_success(health.healthy && found.unreadable.is_empty()))
}

pub(super) fn outcomes(OutcomeArguments { names, period, fleet, show }: OutcomeArguments) -> Result<Status> {
    let (named, workflows): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| RunAddress::parse(name).is_some());
    let mut runs = named.iter().map(|name| Ok(fleet.source.run(name)?.summary())).collect::<Result<Vec<_>>>()?;
    if named.is_empty() || !workflows.is_empty() {
        runs.extend(fleet.runs(&period.query(workflows))?.runs);
    }
    let outcomes =
        fleet.source.outcomes(&runs)?.context("local records have no outcomes: nothing was written to GitHub")?;
    show.report(&outcomes, || outcomes.document())?;
    Ok(Status::Success)
}
