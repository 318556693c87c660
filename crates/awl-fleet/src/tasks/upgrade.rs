//! `upgrade`: moves a repository to this version of awl.

use std::collections::BTreeSet;

use awl_compile::fix::fix;

use super::{Task, Update, Verb, Work, init, pins};
use crate::Error;
use crate::runtime::settings;

#[derive(Default)]
pub struct Upgrade {
    /// This version's authoring guide.
    pub guide: &'static str,
    pub no_fix: bool,
    /// The ids of codemods to leave out.
    pub skipped_fixes: Vec<String>,
    /// How to move the pins of actions; `None` leaves them.
    pub actions: Option<Update>,
    pub no_compile: bool,
}

impl Task for Upgrade {
    fn title(&self) -> String {
        format!("Upgrade to awl {}", crate::runtime::VERSION)
    }

    fn topic(&self) -> String {
        format!("upgrade-{}", crate::runtime::VERSION)
    }

    fn apply(&self, work: &mut Work<'_>) -> Result<(), Error> {
        let paths = work.compiled_by_awl()?;
        let pin = settings(&work.draft)?.runtime;
        if pin.is_none() && paths.is_empty() {
            work.report.step(
                Verb::Unchanged,
                "the repository",
                "it does not use awl; see `awl init` and `awl migrate`",
            );
            return Ok(());
        }
        if let Some(pin) = pin.filter(|pin| crate::version::is_newer_than_this(&pin.version)) {
            return Err(Error::Unfinished(format!(
                "the repository runs awl {}, which is newer than this one; install that",
                pin.version
            )));
        }
        work.pin_runtime()?;
        init::refresh_guides(work, self.guide)?;
        if !self.no_fix {
            apply_fixes(work, &paths, &self.skipped_fixes)?;
        }
        if let Some(rules) = self.actions.as_ref().filter(|_| !work.context.offline) {
            pins::refresh(work, rules)?;
        }
        if self.no_compile { Ok(()) } else { work.compile(&paths).map(drop) }
    }
}

/// Rewrites older spellings in these workflows and in the repository's own files that they import.
pub(super) fn apply_fixes(work: &mut Work<'_>, paths: &[String], skipped: &[String]) -> Result<(), Error> {
    let workflows = work.workflows()?.into_iter().filter(|workflow| paths.contains(&workflow.path));
    let files: BTreeSet<String> = workflows.flat_map(|workflow| workflow.files).collect();
    for path in files.iter().filter(|path| path.starts_with(&format!("{}/", work.context.folder))) {
        // The compiler reports a file that cannot be read, and older spellings compile as they are.
        let Some(Ok(fixed)) = work.draft.text(path)?.map(|text| fix(&text, skipped)) else { continue };
        let made: Vec<_> = fixed.fixes.iter().filter(|fix| fix.left.is_none()).map(|fix| &*fix.message).collect();
        if !made.is_empty() {
            work.report.step(Verb::Updated, path, made.join("; "));
            work.draft.write(path, fixed.text)?;
        }
    }
    Ok(())
}
