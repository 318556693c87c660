//! Starting a workflow on GitHub, and following the run.

use std::collections::BTreeMap;
use std::time::Duration;

use awl_compile::files::Files;
use awl_compile::lock_path;
use awl_compile::pins::PinFile;
use awl_compile::settings::Settings;
use awl_syntax::Node;
use serde::Serialize;

use crate::catalogue::{self, Named, Workflow};
use crate::remote::actions::{Job, Run};
use crate::remote::{PullRequest, Remote};
use crate::tasks::{Context, Edits, Task, Work};
use crate::text::read_config;
use crate::{Checkout, Error};

#[derive(Default)]
pub struct Request {
    /// The default branch if `None`.
    pub reference: Option<String>,
    pub inputs: BTreeMap<String, String>,
    /// Runs after the first. Each starts when the one before has ended.
    pub repeat: u32,
    /// Turns a disabled workflow on, and off again afterwards.
    pub enable: bool,
    /// How long to follow each run; `None` only starts it.
    pub follow: Option<Duration>,
    /// Merges the pull requests that a successful run opened.
    pub merge: bool,
    pub just_pushed: bool,
}

#[derive(Debug, Serialize)]
pub struct Started {
    pub workflow: String,
    #[serde(flatten)]
    pub run: Run,
    pub merged: Vec<PullRequest>,
}

pub enum Event<'a> {
    Started(&'a Run),
    Job(&'a Job),
    Ended(&'a Started),
}

impl Request {
    /// Checks the inputs against a lock file, so that a mistake costs no run.
    pub fn check(&self, files: &dyn Files, workflow: &Workflow) -> Result<(), Error> {
        let path = lock_path(&workflow.path);
        let saved = files.read(&path).map_err(Error::file(&path))?;
        let text = saved.or(workflow.lock.as_ref().map(|lock| lock.text.clone())).unwrap_or_default();
        let lock: Node = read_config(&path, &text)?;
        let trigger = lock.find("on.workflow_dispatch").ok_or_else(|| Error::NotDispatchable(workflow.id.clone()))?;
        let declared = trigger.get("inputs").map(Node::entries).unwrap_or_default();
        let refuse = |problem: String| Err(Error::Input(format!("{}: {problem}", workflow.id)));

        if let Some(unknown) = self.inputs.keys().find(|name| declared.iter().all(|input| input.key != **name)) {
            let names: Vec<_> = declared.iter().map(|input| &*input.key).collect();
            return refuse(match awl_syntax::closest(unknown, names.iter().copied()) {
                Some(name) => format!("there is no input `{unknown}`; did you mean `{name}`?"),
                None if names.is_empty() => format!("there is no input `{unknown}`, nor any other"),
                None => format!("there is no input `{unknown}`; there are {}", names.join(", ")),
            });
        }
        for input in declared {
            let (name, word) = (&input.key, |key| input.value.get(key).and_then(Node::text));
            let options = input.value.get("options").map(Node::items).unwrap_or_default().iter().filter_map(Node::text);
            let options = if word("type") == Some("boolean") { vec!["true", "false"] } else { options.collect() };
            match self.inputs.get(name) {
                None if word("required") == Some("true") && word("default").is_none() => {
                    return refuse(format!("the input `{name}` is required; pass -F {name}=VALUE"));
                }
                Some(value) if !options.is_empty() && !options.contains(&&**value) => {
                    return refuse(format!("the input `{name}` must be one of {}", options.join(", ")));
                }
                Some(value) if word("type") == Some("number") && value.parse::<f64>().is_err() => {
                    return refuse(format!("the input `{name}` must be a number"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Starts the workflow whose source is at `path`, as often as asked. A failed run ends the series.
    pub fn send(&self, remote: &Remote, path: &str, mut tell: impl FnMut(Event<'_>)) -> Result<Vec<Started>, Error> {
        let workflow = remote.workflow(&lock_path(path), self.just_pushed)?;
        if !workflow.is_active() && !self.enable {
            return Err(Error::Disabled { id: workflow.id().into(), state: workflow.state });
        }
        let reference = self.reference.clone().map_or_else(|| remote.default_branch(), Ok)?;
        let mut all: Vec<Started> = Vec::new();
        while all.len() <= self.repeat as usize && all.last().is_none_or(|last| !last.run.progress.has_failed()) {
            // It is on only for the moment of the request, so that an interrupt cannot leave it on.
            let switch = |on| if workflow.is_active() { Ok(()) } else { remote.switch(&workflow, on) };
            switch(true)?;
            let run = remote.dispatch(&workflow, &reference, &self.inputs);
            switch(false)?;
            let mut started = Started { workflow: workflow.id().into(), run: run?, merged: Vec::new() };
            tell(Event::Started(&started.run));
            if let Some(limit) = self.follow {
                started.run = remote.follow(&started.run, limit, |job| tell(Event::Job(job)))?;
                if self.merge && !started.run.progress.has_failed() {
                    started.merged = remote.opened_by(&started.run)?;
                    started.merged.iter().try_for_each(|pull| remote.merge(pull))?;
                }
                tell(Event::Ended(&started));
            }
            all.push(started);
        }
        Ok(all)
    }
}

/// Compiles some workflows, and nothing else.
pub struct Recompile {
    pub names: Vec<String>,
    /// Made to each of them first.
    pub edits: Edits,
}

impl Task for Recompile {
    fn title(&self) -> String {
        format!("Update {}", self.names.join(", "))
    }

    fn topic(&self) -> String {
        "compile".into()
    }

    fn apply(&self, work: &mut Work<'_>) -> Result<(), Error> {
        work.require_runtime()?;
        let paths = work.select(&self.names)?;
        for path in &paths {
            work.draft.write(path, self.edits.apply(path, work.draft.text(path)?.unwrap_or_default())?)?;
        }
        work.compile(&paths).map(drop)
    }
}

impl Recompile {
    /// Saves the work, commits it with the workflows' sources and imports, and pushes. Other changes stay uncommitted.
    pub fn push(&self, context: &Context<'_>, checkout: &Checkout, work: &Work<'_>, branch: &str) -> Result<(), Error> {
        checkout.save(&work.draft)?;
        let all = catalogue::read(&work.draft, &context.folder)?;
        let mut paths = vec![Settings::PATH.to_owned(), PinFile::PATH.to_owned()];
        paths.extend(work.report.files.iter().map(|change| change.path.clone()));
        for workflow in catalogue::select(&all, &self.names)? {
            paths.extend(workflow.files.iter().cloned().chain([lock_path(&workflow.path)]));
        }
        checkout.commit(&paths.iter().map(String::as_str).collect::<Vec<_>>(), &self.title())?;
        checkout.push(context.hub, "origin", &format!("HEAD:refs/heads/{branch}"))
    }
}
