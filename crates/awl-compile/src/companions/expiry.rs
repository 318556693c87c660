//! Closes the issues, pull requests and discussions whose `expires` has passed.

use awl_policy::{Level, Permissions};
use awl_syntax::{Map, Node};

use super::{Companion, Share};
use crate::actions::{Job, Step};
use crate::expressions::braced;
use crate::{Compiler, schedule};

/// gh-aw's name for it, so that ours takes its place.
pub(crate) const FILE: &str = "agentics-maintenance.yml";

/// `None` if nothing expires, or aw.json turns maintenance off.
pub(crate) fn text(compiler: &Compiler<'_>, shares: &[Share]) -> Option<String> {
    let (settings, lifetimes) =
        (compiler.gh_aw.maintenance.get()?, || shares.iter().flat_map(|share| &share.lifetimes));
    let words = match lifetimes().map(|(_, hours)| *hours).min()? {
        ..=24 => "every 2h",
        25..=48 => "every 6h",
        49..=120 => "every 12h",
        _ => "daily",
    };
    let cron = schedule::to_cron(words, &format!("{}/{FILE}", compiler.repository())).ok()?;
    let mut permissions = Permissions::default();
    lifetimes().for_each(|(scope, _)| permissions.grant(*scope, Level::Write, "close what has expired"));
    let mut expire = Step::script("Close what has expired", "awl expire");
    expire.env.set("GH_TOKEN", braced("github.token"));
    let schedule = Node::list([Node::map([("cron", Node::from(cron).comment(words))])]);
    let companion = Companion {
        name: "Agentic maintenance",
        id: "expire",
        origin: " for the outputs that have `expires`. To change it, run `awl compile`.",
        on: Map::from([("schedule".to_owned(), schedule), ("workflow_dispatch".to_owned(), Node::null())]),
        permissions,
        steps: vec![expire],
        job: Job { runs_on: settings.runs_on.clone().or_else(|| super::runner(shares)), ..Job::default() },
        workflow: <_>::default(),
    };
    Some(companion.print(compiler))
}
