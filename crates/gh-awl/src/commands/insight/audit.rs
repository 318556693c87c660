//! `awl audit`.

use anyhow::Result;
use awl_insight::document::Document;
use awl_insight::reports::audit::Audit;
use awl_insight::reports::comparison::Comparison;

use super::show::Show;
use super::source::{Source, with_stdin};
use crate::ui::{Status, Usage};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run's id, its address, or the folder of a local record. Each further run is compared with the first
    #[arg(value_name = "RUN", required_unless_present = "stdin")]
    runs: Vec<String>,
    /// Also read runs from standard input, one a line
    #[arg(long)]
    stdin: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    show: Show,
}

pub(super) fn run(Arguments { runs, stdin, source, show }: Arguments) -> Result<Status> {
    let audits = with_stdin(runs, stdin)?.into_iter().map(|name| Ok(Audit::new(&source.run(&name)?)));
    match &audits.collect::<Result<Vec<_>>>()?[..] {
        [] => return Err(Usage("standard input names no run".into()).into()),
        [only] => show.report(only, || only.document())?,
        [first, others @ ..] => {
            let comparisons: Vec<_> = others.iter().map(|other| Comparison::new(first, other)).collect();
            show.report(&comparisons, || Document::joined(comparisons.iter().map(Comparison::document), ""))?;
        }
    }
    Ok(Status::Success)
}
