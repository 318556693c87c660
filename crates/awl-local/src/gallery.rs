//! The examples that are built into the binary, for `awl new`.

use std::collections::BTreeMap;

use awl_compile::files::{Files, Overlay};
use awl_compile::{Options, WORKFLOWS_FOLDER};
use awl_syntax::Node;
use awl_syntax::edit::Change;

use crate::workflow::compile;
use crate::{Error, TESTS_FOLDER};

/// Every file of `examples`, by its name.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/gallery.rs"));
/// What `awl new` starts from unless it is told.
pub const STARTER: &str = "starter";

#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub name: &'static str,
    text: &'static str,
}

impl Example {
    pub fn all() -> impl Iterator<Item = Self> {
        FILES.iter().filter_map(|(file, text)| Some(Self { name: file.strip_suffix(".md")?, text }))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|example| example.name == name)
    }

    fn setting(self, path: &str) -> Option<Node> {
        awl_syntax::frontmatter(self.text)?.find(path).cloned()
    }

    pub fn description(self) -> String {
        self.setting("description").as_ref().and_then(Node::text).unwrap_or_default().to_owned()
    }

    /// The paths and texts of its workflow and scenarios under a new name, and of the workers that it starts.
    pub fn files(self, name: &str, engine: Option<&str>) -> Result<Vec<(String, String)>, Error> {
        let edited = engine.map(|engine| Change::set("engine", engine).edit(self.text)).transpose();
        let text = edited.map_err(|error| Error::Unusable(error.to_string()))?.unwrap_or_else(|| self.text.to_owned());
        let mut files = vec![(format!("{WORKFLOWS_FOLDER}/{name}.md"), text)];
        for (file, text) in FILES {
            if let Some(ending) =
                file.strip_prefix(self.name).filter(|rest| rest.starts_with('.') && rest.ends_with(".test.yml"))
            {
                let own_line = format!("workflow: {}", awl_syntax::emit(&name.into()));
                let text = text.replace(&format!("workflow: {}\n", self.name), &own_line);
                // A memory branch is named after its workflow.
                files.push((
                    format!("{TESTS_FOLDER}/{name}{ending}"),
                    text.replace(&format!("memory/{}", self.name), &format!("memory/{name}")),
                ));
            }
        }
        let workers = self.setting("safe-outputs.dispatch-workflow.workflows").unwrap_or_default();
        for worker in workers.items().iter().filter_map(|worker| Self::named(worker.text()?)) {
            files.extend(worker.files(worker.name, engine)?);
        }
        Ok(files)
    }
}

/// Compiles the first of `files` as if all were in the repository.
pub fn check_compiles(files: &[(String, String)], repository: &dyn Files) -> Result<(), Error> {
    let with_them = Overlay(files.iter().cloned().collect::<BTreeMap<_, _>>(), repository);
    files.first().map_or(Ok(()), |(path, _)| compile(&with_them, path, Options::default()).map(drop))
}
