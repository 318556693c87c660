//! `awl try`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use awl_local::{Location, Report, ScenarioFile, Settings, Snapshot, Trial, Workflow};

use super::show;
use crate::ui::{self, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A name in .github/workflows, or a path; the scenario's unless given
    workflow: Option<String>,
    /// A file that supplies GitHub, the event and, usually, the model's turns
    #[arg(long, value_name = "FILE")]
    scenario: PathBuf,
    /// The agent program; scripted turns run on `builtin` unless set
    #[arg(short, long, value_name = "ID")]
    engine: Option<String>,
    /// Print the report as one JSON object
    #[arg(short, long)]
    json: bool,
    /// Accepted as by `compile`: a local run never looks actions up
    #[arg(long)]
    offline: bool,
    /// Accepted as by `compile`: a local run needs no pins
    #[arg(long)]
    allow_action_refs: bool,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<Status> {
    match ui::block_on(attempt(arguments))? {
        Ok(report) => {
            if arguments.json {
                ui::json(&report)?
            } else {
                show::report(&report)
            }
            Ok(Status::from_success(!report.outcome.is_failure()))
        }
        Err(error) => {
            if arguments.json {
                let workflow = arguments.workflow.as_deref().unwrap_or_default();
                ui::json(&Report { reason: awl_run::explain(&error), ..Report::new(workflow, false) })?;
            }
            Ok(show::error(error))
        }
    }
}

async fn attempt(arguments: &Arguments) -> Result<Report, awl_local::Error> {
    let file = ScenarioFile::read(&arguments.scenario)?;
    let location = match &arguments.workflow {
        Some(name) => Location::find(name, Path::new("."))?,
        None => Location::of(&file)?,
    };
    let snapshot = Snapshot::take(&location.root).await?;
    let workflow = Workflow::compile(location, <_>::default())?;
    let mut settings = Settings { engine: arguments.engine.clone(), cancel: ui::on_interrupt(), ..Settings::default() };
    if !arguments.json {
        show::opening(&workflow, &file.scenario);
        settings.observer = Arc::new(show::progress);
    }
    let record = tempfile::Builder::new().prefix("awl-record-").tempdir()?;
    let (scenario, payload) = (&file.scenario, file.payload()?);
    let trial = Trial {
        workflow: &workflow,
        snapshot: &snapshot,
        scenario,
        payload,
        settings: &settings,
        record: Some(record.path()),
    };
    let report = trial.run().await?;
    Ok(Report { record: Some(record.keep()), ..report })
}
