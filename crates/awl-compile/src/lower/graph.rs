//! Which job waits for which, derived from what each reads.

use std::collections::BTreeSet;

use awl_policy::Stage;
use awl_syntax::{Config, Diagnostics, Map, Node, Span};

use super::{PRE_ACTIVATION, is_built_in, stages};
use crate::actions::{Condition, Job};
use crate::expressions::{braced, reads_in};

/// Whether `job` is `earlier` or waits for it, directly or not.
pub(crate) fn follows(jobs: &Map<Job>, job: &str, earlier: &str) -> bool {
    let (mut seen, mut open) = (BTreeSet::new(), vec![job]);
    while let Some(next) = open.pop() {
        if next == earlier {
            return true;
        }
        let needs = jobs.get(next).into_iter().flat_map(|job| job.needs.iter());
        open.extend(needs.map(|need| need.as_str()).filter(|need| seen.insert(*need)));
    }
    false
}

/// Makes each job wait for those that its expressions read, and makes ours export the outputs that are read.
pub(super) fn connect(jobs: &mut Map<Job>, call_outputs: Option<&Node>) {
    let mut wanted = call_outputs.map(|outputs| reads_in(outputs, "jobs")).unwrap_or_default();
    for index in 0..jobs.len() {
        let read = reads_in(&jobs[index].write(), "needs");
        for (path, span) in &read {
            let other = path.segment(1).and_then(|name| jobs.keys().find(|id| id.eq_ignore_ascii_case(name)));
            if let Some(other) = other.cloned() {
                jobs[index].need_at(&other, *span);
            }
        }
        wanted.extend(read);
    }
    for (path, _) in wanted.iter().filter(|(path, _)| path.starts_with("*.*.outputs.*")) {
        let [_, id, _, name, ..] = path.segments() else { continue };
        let stage = if id == PRE_ACTIVATION { Ok(Stage::Activation) } else { id.parse() };
        if let (Ok(stage), Some(job)) = (stage, jobs.get_mut(id))
            && name != "*"
            && !job.outputs.contains_key(name)
        {
            job.outputs.set(name, braced(format!("steps.{}.outputs.{name}", stages::step_id(stage))));
        }
    }
}

/// Actions skips a job that calls no status function if any job before it, however far back, did not succeed. So where
/// the author lets one of awl's jobs run in spite of that, the next must look only at those that it waits for.
pub(super) fn carry_on(sorted: &mut Map<Job>) {
    let mut lenient = BTreeSet::new();
    for (id, job) in sorted.iter_mut().filter(|(id, _)| is_built_in(id)) {
        let uses_status = |job: &Job| job.condition.as_ref().is_some_and(Condition::uses_status);
        if !uses_status(job) && job.needs.iter().any(|need| lenient.contains(need.as_str())) {
            let own = job.condition.replace(Condition::after(job.needs.iter().map(|need| need.as_str())));
            job.require(own);
        }
        lenient.extend(uses_status(job).then_some(id.as_str()));
    }
}

/// Puts each job after those that it waits for, keeping their order otherwise.
pub(super) fn sort(jobs: &mut Map<Job>, diagnostics: &mut Diagnostics) {
    let mut order = Order { jobs, done: Map::new(), chain: Vec::new(), diagnostics };
    for id in jobs.keys() {
        order.visit(id, Span::NONE);
    }
    let rank = order.done;
    jobs.sort_by_cached_key(|id, _| rank.get_index_of(id));
}

struct Order<'a> {
    jobs: &'a Map<Job>,
    done: Map<()>,
    chain: Vec<(&'a str, Span)>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Order<'a> {
    fn visit(&mut self, id: &'a str, named_at: Span) {
        if self.done.contains_key(id) {
            return;
        }
        let Some(job) = self.jobs.get(id) else {
            let known = self.jobs.keys().map(String::as_str);
            self.diagnostics.error("unknown-job", named_at, format!("there is no job `{id}`")).suggest(id, known);
            return;
        };
        if let Some(start) = self.chain.iter().position(|(waiting, _)| *waiting == id) {
            let cycle = &self.chain[start..];
            let names: Vec<_> = cycle.iter().map(|(id, _)| *id).chain([id]).collect();
            let span = cycle[1..].iter().fold(named_at, |found, (_, span)| found.or(*span));
            let message = format!("jobs wait for each other: {}", names.join(" -> "));
            self.diagnostics
                .error("job-cycle", span, message)
                .help("a job also waits for each job whose outputs it reads");
            return;
        }
        self.chain.push((id, named_at));
        job.needs.iter().for_each(|need| self.visit(need, need.span));
        self.chain.pop();
        self.done.insert(id.to_owned(), ());
    }
}
