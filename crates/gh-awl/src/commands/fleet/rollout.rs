//! Commands that work on repositories through GitHub: which ones, the progress bar, and the table of results.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use awl_fleet::remote::Remote;
use awl_fleet::rollout::{self, DEFAULT_CONCURRENCY, Form, Offer, Outcome, Swept};
use awl_fleet::tasks::Task;
use awl_fleet::{Error, Hub};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::change::{Change, require_committed, show_messages, show_report};
use super::{Here, prompt};
use crate::ui::{self, Status};

#[derive(clap::Args)]
pub(super) struct Fleet {
    /// Work on this repository through GitHub, with no clone
    #[arg(long, short, value_name = "[HOST/]OWNER/NAME", conflicts_with_all = ["org", "repos"])]
    pub(super) repo: Option<String>,
    /// Work on every repository of this organisation that is not archived
    #[arg(long, value_name = "NAME")]
    pub(super) org: Option<String>,
    /// Only these repositories: names, OWNER/NAME, or patterns with `*`
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    repos: Vec<String>,
    /// How many repositories to work on at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CONCURRENCY as u8, value_parser = clap::value_parser!(u8).range(1..=64))]
    concurrency: u8,
}

impl Fleet {
    pub(super) fn is_named(&self) -> bool {
        self.repo.is_some() || self.is_many()
    }

    pub(super) fn is_many(&self) -> bool {
        self.org.is_some() || !self.repos.is_empty()
    }

    pub(super) fn targets(&self, hub: &Hub) -> Result<Vec<Remote>, Error> {
        match self.is_many() {
            true => rollout::targets(hub, self.org.as_deref(), &self.repos),
            false => Ok(vec![hub.remote(self.repo.as_deref())?]),
        }
    }

    /// Visits each repository. A terminal gets a bar; a log gets a line now and then, and one for each wait.
    pub(super) fn sweep<T: Send>(
        &self,
        targets: &[Remote],
        visit: impl Fn(&Remote) -> Result<T, Error> + Sync,
    ) -> Swept<T> {
        const LINES: usize = 20;
        let bar = ProgressBar::new(targets.len() as u64);
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} repositories {msg}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let (done, plain) = (AtomicUsize::new(0), !std::io::stderr().is_terminal());
        let seen = |_: &Remote, _: &Result<T, Error>| {
            bar.inc(1);
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            if plain && targets.len() > LINES && done.is_multiple_of(targets.len() / LINES) {
                ui::message(format_args!("{done}/{} repositories", targets.len()));
            }
        };
        let (finished, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let bar = &bar;
            scope.spawn(move || {
                let mut waiting = false;
                while ended.recv_timeout(Duration::from_millis(250)) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let wait = targets.first().and_then(|remote| remote.github().paused_for());
                    let note = wait.map(|wait| format!("waiting {} s for GitHub's rate limit", wait.as_secs() + 1));
                    note.iter().filter(|_| plain && !waiting).for_each(ui::message);
                    waiting = note.is_some();
                    bar.set_message(note.unwrap_or_default());
                }
            });
            let swept = rollout::sweep(targets, self.concurrency.into(), visit, seen);
            drop(finished);
            bar.finish_and_clear();
            swept
        })
    }
}

pub(super) fn to_origin(change: &Change, here: &Here, task: &dyn Task, form: &Form) -> anyhow::Result<Status> {
    require_committed(here.checkout()?, &change.compiling.dir, task.local_sources())?;
    let (remote, supply) = (here.hub.remote(None)?, change.compiling.supply(here));
    let context = change.compiling.context(here, supply.publishing_to("origin", change.dry_run).essential());
    show_one(change, &remote, &rollout::offer(&context, task, &remote, form, change.dry_run)?)
}

pub(super) fn run(change: &Change, here: Here, task: &dyn Task, fleet: &Fleet, form: &Form) -> anyhow::Result<Status> {
    let here = if fleet.is_many() { Here { hub: here.hub.patient(), ..here } } else { here };
    let context = change.compiling.context(&here, change.compiling.supply(&here).essential());
    if context.offline {
        return Err(ui::Usage("other repositories cannot be reached with --offline".into()).into());
    }
    let targets = fleet.targets(&here.hub)?;
    task.check(&context)?;
    if let (false, [remote]) = (fleet.is_many(), &targets[..]) {
        return show_one(change, remote, &rollout::offer(&context, task, remote, form, change.dry_run)?);
    }
    let what = if matches!(form, Form::Issue { .. }) { "an issue" } else { "a pull request" };
    let question = format!("Open {what}, \"{}\", in up to {} repositories?", task.title(), targets.len());
    if !change.dry_run && !prompt::confirm_or_go_ahead(change.yes, &question)? {
        return Ok(Status::Failure);
    }
    let Swept { results, stopped } = fleet.sweep(&targets, |remote| {
        let mut offer = rollout::offer(&context, task, remote, form, change.dry_run)?;
        offer.report.messages = Vec::new();
        Ok(offer)
    });

    let outcome = |result: &Result<Offer, Error>| result.as_ref().map_or(Outcome::Failed, |offer| offer.outcome);
    let mut counts = BTreeMap::<_, usize>::new();
    results.iter().for_each(|(_, result)| *counts.entry(outcome(result)).or_default() += 1);
    let requests = here.hub.client()?.requests_sent();
    if change.output.json {
        let each: Vec<_> = results.iter().map(|(name, result)| as_json(name, result.as_ref())).collect();
        ui::json(&json!({"repositories": each, "counts": counts, "requests": requests}))?;
    } else {
        let rows = results.iter().map(|(name, result)| vec![name.to_string(), word(outcome(result)), detail(result)]);
        crate::table::print(&["REPOSITORY", "RESULT", "DETAIL"], rows);
        let warnings = results.iter().flat_map(|(_, result)| result).flat_map(|offer| &offer.report.warnings);
        warnings.collect::<std::collections::BTreeSet<_>>().into_iter().for_each(ui::warning);
        let counted: Vec<_> = counts.iter().map(|(outcome, count)| format!("{count} {}, ", word(*outcome))).collect();
        ui::message(format_args!("{}{requests} requests", counted.concat()));
    }
    match stopped {
        Some(error) => {
            let left = targets.len() - results.len();
            Err(anyhow::Error::from(error)
                .context(format!("stopped with {left} repositories left, which the same command takes up")))
        }
        None => Ok(Status::from_success(
            results.iter().all(|(_, result)| result.as_ref().is_ok_and(|offer| !offer.has_failed())),
        )),
    }
}

fn word(outcome: Outcome) -> String {
    json!(outcome).as_str().unwrap_or_default().replace('-', " ")
}

fn detail(result: &Result<Offer, Error>) -> String {
    match result {
        Err(error) => error.to_string(),
        Ok(offer) if let Some(url) = offer.url().filter(|_| !offer.has_failed()) => url.into(),
        Ok(Offer { outcome: Outcome::Empty, .. }) => "no commits".into(),
        Ok(Offer { report, .. }) => match report.failures().next() {
            Some(step) => format!("{}: {}", step.subject, step.detail),
            None => report.files.iter().map(|change| &*change.path).collect::<Vec<_>>().join(" "),
        },
    }
}

fn as_json(name: &impl ToString, result: Result<&Offer, &Error>) -> serde_json::Value {
    let mut json = result
        .map_or_else(|error| json!({"outcome": Outcome::Failed, "error": error.to_string()}), |offer| json!(offer));
    json["repository"] = name.to_string().into();
    json
}

fn show_one(change: &Change, remote: &Remote, offer: &Offer) -> anyhow::Result<Status> {
    show_messages(&offer.report);
    if change.output.json {
        ui::json(&as_json(&remote.name, Ok(offer)))?;
    } else {
        show_offer(remote, offer);
    }
    Ok(Status::from_success(!offer.has_failed() && offer.outcome != Outcome::Empty))
}

pub(super) fn show_offer(remote: &Remote, offer: &Offer) {
    show_report(&offer.report, offer.outcome != Outcome::Opened || offer.issue.is_some());
    let (name, url) = (&remote.name, offer.url().unwrap_or_default());
    ui::result(match offer.outcome {
        Outcome::Opened => format!("Opened {url}"),
        Outcome::WouldOpen => format!("This would be offered to {name}."),
        Outcome::AlreadyOpen => format!("{url} is still open, so nothing more is offered."),
        Outcome::Declined => format!("The same changes were turned down in {url}; reopen that to take them."),
        Outcome::Unchanged => format!("{name} needs no change."),
        Outcome::Empty => Error::EmptyRepository(name.to_string()).to_string(),
        Outcome::Failed => {
            format!("No pull request was opened; run the command in a clone of {name} to finish by hand.")
        }
    });
}
