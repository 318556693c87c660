//! `awl logs`.

use anyhow::Result;
use awl_insight::history::Query;
use awl_insight::reports::audit::Audit;
use awl_insight::reports::logs::Logs;
use awl_insight::reports::outcomes::Outcomes;
use jiff::Timestamp;

use super::show::{Show, to_stdout};
use super::source::{self, Fleet};
use crate::ui::Status;

const DEFAULT_COUNT: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Workflows, by file or title; all agentic ones if none is named
    workflows: Vec<String>,
    /// How many runs to list, of each repository [default: 10, or all since --start-date]
    #[arg(short, long, alias = "last")]
    count: Option<usize>,
    /// Read the ids or addresses of runs from standard input, one a line
    #[arg(long, conflicts_with = "org")]
    stdin: bool,
    /// Also show what people made of the outputs
    #[arg(long, conflicts_with_all = ["csv", "records"])]
    outcomes: bool,
    /// Also show the audit of each run
    #[arg(long, alias = "parse", conflicts_with = "csv")]
    audit: bool,
    /// Print a row for each run, for a spreadsheet
    #[arg(long, conflicts_with_all = ["json", "format"], help_heading = "Form")]
    csv: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    show: Show,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// From this date, or from this long ago, as in -1d, -2w or -1mo
    #[arg(long, value_name = "DATE", value_parser = source::start, allow_hyphen_values = true)]
    start_date: Option<Timestamp>,
    /// To the end of this date, or to this long ago
    #[arg(long, value_name = "DATE", value_parser = source::end, allow_hyphen_values = true)]
    end_date: Option<Timestamp>,
    /// After the run with this id
    #[arg(long, value_name = "ID")]
    after_run_id: Option<u64>,
    /// Before the run with this id
    #[arg(long, value_name = "ID")]
    before_run_id: Option<u64>,
    /// On this branch or tag
    #[arg(long = "ref", alias = "branch", value_name = "REF")]
    branch: Option<String>,
    /// Started by this event
    #[arg(long)]
    event: Option<String>,
    /// Started by this person
    #[arg(long, value_name = "LOGIN")]
    actor: Option<String>,
    /// With this outcome, or this conclusion of GitHub's
    #[arg(long, value_parser = ["applied", "staged", "nothing-to-do", "skipped", "blocked", "failed", "success", "failure", "cancelled", "timed_out"])]
    outcome: Option<String>,
    /// Run by this engine
    #[arg(short, long)]
    engine: Option<String>,
    /// That proposed this type of output
    #[arg(long, value_name = "TYPE")]
    safe_output: Option<String>,
    /// In which a host was blocked
    #[arg(long)]
    blocked_hosts: bool,
    /// In which items were withheld from the agent
    #[arg(long)]
    filtered_integrity: bool,
    /// With answered evals
    #[arg(long)]
    evals: bool,
    /// Not staged
    #[arg(long, alias = "exclude-staged")]
    no_staged: bool,
    /// That count towards this experiment
    #[arg(long, value_name = "NAME")]
    experiment: Option<String>,
    /// And had this variant
    #[arg(long, requires = "experiment")]
    variant: Option<String>,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    logs: &'a Logs,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcomes: Option<&'a Outcomes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audits: Option<&'a [Audit]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
}

pub(super) fn run(
    Arguments { workflows, count, stdin, outcomes, audit, csv, filters, fleet, show }: Arguments,
) -> Result<Status> {
    let query = Query {
        workflows,
        count: count.or(filters.start_date.is_none().then_some(DEFAULT_COUNT)),
        sample: None,
        since: filters.start_date,
        until: filters.end_date,
        after_run: filters.after_run_id,
        before_run: filters.before_run_id,
        branch: filters.branch,
        event: filters.event,
        actor: filters.actor,
        result: filters.outcome,
        engine: filters.engine,
        output: filters.safe_output,
        blocked_hosts: filters.blocked_hosts,
        withheld: filters.filtered_integrity,
        evals: filters.evals,
        no_staged: filters.no_staged,
        experiment: filters.experiment,
        variant: filters.variant,
    };
    let (runs, unreadable) = if stdin {
        let named =
            source::with_stdin(Vec::new(), true)?.into_iter().map(|name| Ok(fleet.source.run(&name)?.summary()));
        (named.collect::<Result<Vec<_>>>()?.into_iter().filter(|run| query.takes(run)).collect(), Vec::new())
    } else {
        fleet.runs(&query).map(|found| (found.runs, found.unreadable))?
    };
    let (logs, status) = (Logs::new(runs), Status::from_success(unreadable.is_empty()));
    let outcomes = if outcomes { fleet.source.outcomes(&logs.runs)? } else { None };
    let evidence = audit.then(|| fleet.source.evidence_of(&logs.runs)).transpose()?;
    let audits = evidence.map(|runs| runs.iter().map(Audit::new).collect::<Vec<_>>());
    let document = || {
        let mut document = logs.document();
        outcomes.iter().for_each(|outcomes| document.append(outcomes.document()));
        audits.iter().flatten().for_each(|audit| document.append(audit.document()));
        document
    };
    if csv {
        show.page(document)?;
        to_stdout(|out| logs.write_csv(out))?;
    } else {
        show.report(
            &Report { logs: &logs, outcomes: outcomes.as_ref(), audits: audits.as_deref(), unreadable },
            document,
        )?;
    }
    Ok(status)
}
