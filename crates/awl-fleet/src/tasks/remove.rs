//! `remove`: deletes workflows, and the imports that only they used.

use std::collections::BTreeSet;

use awl_compile::lock_path;
use awl_policy::glob_matches;

use super::{Task, Verb, Work};
use crate::{Error, catalogue};

pub struct Remove {
    /// Names, titles, or patterns with `*`.
    pub names: Vec<String>,
    pub keep_imports: bool,
}

impl Task for Remove {
    fn title(&self) -> String {
        format!("Remove {}", self.names.join(", "))
    }

    fn topic(&self) -> String {
        format!("remove-{}", self.names.join("-").replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    fn apply(&self, work: &mut Work<'_>) -> Result<(), Error> {
        let all = work.workflows()?;
        let mut ids = BTreeSet::new();
        for name in &self.names {
            let matching: Vec<_> = all.iter().filter(|one| name.contains('*') && glob_matches(name, &one.id)).collect();
            let found = if matching.is_empty() { vec![catalogue::find(&all, name)?] } else { matching };
            ids.extend(found.into_iter().map(|workflow| &workflow.id));
        }
        let (going, staying): (Vec<_>, Vec<_>) = all.iter().partition(|workflow| ids.contains(&workflow.id));
        for workflow in &going {
            if let Some(user) = staying.iter().find(|other| other.files.contains(&workflow.path)) {
                return Err(Error::StillImported { path: workflow.path.clone(), by: user.id.clone() });
            }
            work.draft.remove(&workflow.path)?;
            work.draft.remove(&lock_path(&workflow.path))?;
            work.report.step(Verb::Removed, &workflow.id, "");
        }
        // What a workflow with a mistake imports is not known for sure.
        if !self.keep_imports && staying.iter().all(|workflow| workflow.errors.is_empty()) {
            // Documents and agent files elsewhere serve people and other tools too.
            let folders = [format!("{}/", work.context.folder), ".github/aw/imports/".into()];
            let ours = |path: &&String| path.ends_with(".md") && folders.iter().any(|folder| path.starts_with(folder));
            let imported: BTreeSet<_> = going.iter().flat_map(|workflow| &workflow.files).filter(ours).collect();
            for path in imported.into_iter().filter(|path| staying.iter().all(|other| !other.files.contains(path))) {
                if work.draft.text(path)?.is_some() {
                    work.draft.remove(path)?;
                    work.report.step(Verb::Removed, path, "nothing imports it now");
                }
            }
        }
        work.compile(&[]).map(drop)
    }
}
