//! Which runs are wanted.

use awl_record::Outcome;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::{Error, Listing, Summary};

/// Every filter that is set must pass.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Workflows by file or title; all agentic ones if there is none.
    pub workflows: Vec<String>,
    /// The most runs to give; all if unset.
    pub count: Option<usize>,
    /// Reads only this many of each workflow's newest runs. The others are given as GitHub lists them.
    pub sample: Option<usize>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub after_run: Option<u64>,
    pub before_run: Option<u64>,
    pub branch: Option<String>,
    pub event: Option<String>,
    pub actor: Option<String>,
    /// An outcome, or one of GitHub's conclusions.
    pub result: Option<String>,
    pub engine: Option<String>,
    /// A type of output that the run proposed.
    pub output: Option<String>,
    pub blocked_hosts: bool,
    pub withheld: bool,
    pub evals: bool,
    pub no_staged: bool,
    pub experiment: Option<String>,
    pub variant: Option<String>,
}

impl Query {
    /// The filters that a listing can answer.
    pub(super) fn admits(&self, run: &Listing) -> bool {
        let is = |wanted: &Option<String>, value: &str| wanted.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(value));
        let branch = self.branch.as_deref().map(|name| name.trim_start_matches("refs/heads/"));
        Some(run.created_at) >= self.since
            && self.until.is_none_or(|until| run.created_at <= until)
            && Some(run.id) > self.after_run
            && self.before_run.is_none_or(|before| run.id < before)
            && branch.is_none_or(|branch| branch == run.branch)
            && is(&self.event, &run.event)
            && is(&self.actor, &run.actor)
            && (!run.is_skipped() || self.result == run.conclusion)
    }

    /// The filters that need a run's record. A run without one passes none of them.
    pub(super) fn matches(&self, run: &Summary) -> bool {
        let did = |test: &dyn Fn(&crate::Activity) -> bool| run.activity.as_deref().is_some_and(test);
        let tool = self.output.as_ref().map(|name| name.replace('-', "_"));
        let in_variant = |name: &String| {
            did(&|it| {
                it.variants
                    .get(name)
                    .is_some_and(|variant| self.variant.as_ref().is_none_or(|wanted| wanted == variant))
            })
        };
        self.result.as_ref().is_none_or(|word| *word == run.result() || Some(word) == run.listing.conclusion.as_ref())
            && (self.engine.is_none() || did(&|it| it.engine == self.engine))
            && tool.is_none_or(|tool| run.outputs().iter().any(|output| output.tool == tool))
            && (!self.blocked_hosts || did(&|it| !it.blocked_hosts.is_empty()))
            && (!self.withheld || did(&|it| it.withheld > 0))
            && (!self.evals || did(&|it| !it.evals.is_empty()))
            && !(self.no_staged && run.outcome == Some(Outcome::Staged))
            && self.experiment.as_ref().is_none_or(in_variant)
    }

    /// Every filter at once, for a run that is already here.
    pub fn takes(&self, run: &Summary) -> bool {
        let is_named = self.workflows.iter().any(|name| super::listing::stem(name) == run.listing.workflow);
        (self.workflows.is_empty() || is_named) && self.admits(&run.listing) && self.matches(run)
    }
}

/// Reads a date, a time, or an age such as `-2w`. A date stands for its start in UTC, or with `end` for its end.
pub fn parse_time(text: &str, now: Timestamp, end: bool) -> Result<Timestamp, Error> {
    let day = || {
        let date: Date = text.parse().ok()?;
        let moment = if end { date.at(23, 59, 59, 0) } else { date.at(0, 0, 0, 0) };
        TimeZone::UTC.to_timestamp(moment).ok()
    };
    let age = || {
        let span: Span = text.parse().ok()?;
        Some(now.to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs()).ok()?.timestamp())
    };
    text.parse().ok().or_else(day).or_else(age).ok_or_else(|| Error::Date(text.to_owned()))
}

/// A run as a person names it: its id, or the address of it or of one of its jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunAddress {
    /// The address of its repository, if one was given.
    pub repository: Option<String>,
    pub id: u64,
}

impl RunAddress {
    pub fn parse(text: &str) -> Option<Self> {
        let Some((repository, rest)) = text.trim().split_once("/actions/runs/") else {
            return Some(Self { repository: None, id: text.trim().parse().ok()? });
        };
        Some(Self { repository: Some(repository.to_owned()), id: rest.split(['/', '?', '#']).next()?.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_dates_moments_or_ages() {
        let now = "2027-03-31T12:00:00Z".parse().unwrap();
        for (text, end, expected) in [
            ("2027-01-02", false, "2027-01-02T00:00:00Z"),
            ("2027-01-02", true, "2027-01-02T23:59:59Z"),
            ("2027-01-02T03:00:00+01:00", true, "2027-01-02T02:00:00Z"),
            ("-1d", false, "2027-03-30T12:00:00Z"),
            ("2w", false, "2027-03-17T12:00:00Z"),
            ("-1mo", false, "2027-02-28T12:00:00Z"),
        ] {
            assert_eq!(parse_time(text, now, end).unwrap().to_string(), expected, "{text}");
        }
        assert!(parse_time("yesterday", now, false).is_err() && parse_time("-99999y", now, false).is_err());
    }

    #[test]
    fn a_run_is_named_by_its_id_or_any_of_its_pages() {
        let page = RunAddress { repository: Some("https://github.com/octo/demo".into()), id: 12 };
        for rest in ["", "/job/5#step:3:1", "/attempts/2", "?pr=4"] {
            assert_eq!(
                RunAddress::parse(&format!("https://github.com/octo/demo/actions/runs/12{rest}")).as_ref(),
                Some(&page)
            );
        }
        assert_eq!(
            [RunAddress::parse("12"), RunAddress::parse("twelve")],
            [Some(RunAddress { repository: None, id: 12 }), None]
        );
    }
}
