//! `awl experiments`.

use anyhow::Result;
use awl_fleet::catalogue;
use awl_insight::document::Document;
use awl_insight::history::Query;
use awl_insight::reports::experiments::{Analyzed, Trial, needs_outcomes};

use super::show::Show;
use super::source::{Source, days_ago, local_workflows};
use crate::ui::Status;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    view: Option<View>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum View {
    /// One line for each experiment
    List(Options),
    /// Each experiment's metrics, variant by variant (the default)
    Analyze(Options),
}

#[derive(clap::Args)]
struct Options {
    /// Workflows of this checkout, by file or title; all if none is named
    workflows: Vec<String>,
    /// How many days to look back
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u32).range(1..=3650))]
    days: u32,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { view, options }: Arguments) -> Result<Status> {
    let (in_brief, Options { workflows, days, source, show }) = match view {
        Some(View::List(options)) => (true, options),
        Some(View::Analyze(options)) => (false, options),
        None => (false, options),
    };
    let (_, all) = local_workflows()?;
    let mut analyzed = Vec::new();
    for workflow in catalogue::select(&all, &workflows)? {
        let Some(experiments) =
            workflow.lock.as_ref().map(|lock| &lock.policy.experiments.by_name).filter(|all| !all.is_empty())
        else {
            continue;
        };
        let query = Query { workflows: vec![workflow.id.clone()], since: Some(days_ago(days)), ..Query::default() };
        let runs = match source.runs(&query) {
            Err(error) if matches!(error.downcast_ref(), Some(awl_insight::Error::NoWorkflow { .. })) => Vec::new(),
            found => found?.runs,
        };
        let outcomes = if experiments.values().any(needs_outcomes) { source.outcomes(&runs)? } else { None };
        analyzed.extend(experiments.iter().map(|(name, experiment)| {
            Trial { workflow: &workflow.id, name, experiment, runs: &runs, outcomes: outcomes.as_ref() }.analyze()
        }));
    }
    show.report(&analyzed, || match in_brief {
        true => Analyzed::overview(&analyzed),
        false => Document::joined(analyzed.iter().map(Analyzed::document), "No workflow here has an experiment."),
    })?;
    Ok(Status::Success)
}
