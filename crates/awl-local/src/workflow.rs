//! Finds and compiles the workflow of a local run. Nothing is written.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use awl_compile::files::{Disk, Files};
use awl_compile::{Compiler, Lock, Options, WORKFLOWS_FOLDER};
use awl_syntax::{Config, Diagnostics, Node, Sources, Value, expr};
use awl_twin::world::File;

use crate::{Error, ScenarioFile};

/// Where a workflow's source is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The top of its repository.
    pub root: PathBuf,
    /// The folder that holds it, which need not be `.github/workflows`.
    folder: PathBuf,
    name: String,
}

impl Location {
    /// `name` is a path from `base`, or a workflow of the repository that `base` is in.
    pub fn find(name: &str, base: &Path) -> Result<Self, Error> {
        let base = base.canonicalize().map_err(Error::reading(base))?;
        let file = base.join(name);
        let top = |start: &Path| {
            start
                .ancestors()
                .find(|top| top.join(WORKFLOWS_FOLDER).is_dir() || top.join(".git").exists())
                .map(Path::to_owned)
        };
        if let (Some(folder), Some(name)) =
            (file.parent(), file.file_name().filter(|_| name.ends_with(".md") && file.is_file()))
        {
            let folder = folder.canonicalize().map_err(Error::reading(folder))?;
            return Ok(Self {
                root: top(&folder).unwrap_or_else(|| folder.clone()),
                name: name.to_string_lossy().into(),
                folder,
            });
        }
        let root = top(&base).unwrap_or(base);
        let path = Compiler::new(&Disk::new(&root), Options::default())?.find(WORKFLOWS_FOLDER, name)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        Ok(Self { folder: root.join(folder), name: name.to_owned(), root })
    }

    /// The workflow that a scenario names. One that is kept outside the repository is run from inside it.
    pub fn of(file: &ScenarioFile) -> Result<Self, Error> {
        let name = &file.scenario.workflow;
        if name.is_empty() {
            return Err(file.mistake("workflow", "`workflow` is missing; name the workflow to run"));
        }
        let found = Self::find(name, file.folder());
        found.or_else(|error| Self::find(name, Path::new(".")).map_err(|_| file.mistake("workflow", error)))
    }

    fn is_in_place(&self) -> bool {
        self.folder == self.root.join(WORKFLOWS_FOLDER)
    }
}

/// The repository as it would be with the workflow's folder at `.github/workflows`.
impl Files for Location {
    fn read(&self, path: &str) -> io::Result<Option<String>> {
        let inside = path.strip_prefix(WORKFLOWS_FOLDER).and_then(|rest| rest.strip_prefix('/'));
        let moved = inside.map(|rest| Disk::new(&self.folder).read(rest)).transpose()?.flatten();
        moved.map_or_else(|| Disk::new(&self.root).read(path), |text| Ok(Some(text)))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Disk::new(&self.root).list(folder)
    }
}

pub struct Workflow {
    pub location: Location,
    pub lock: Lock,
    /// The lock file, parsed again as Actions would.
    pub(crate) tree: Node,
    sources: Sources,
}

impl Workflow {
    /// Compiles offline. No action is run, so none needs a pin.
    pub fn compile(location: Location, options: Options) -> Result<Self, Error> {
        let compiler = Compiler::new(&location, Options { allow_action_refs: true, ..options })?;
        let mut compiled = compiler.compile(&format!("{WORKFLOWS_FOLDER}/{}", location.name));
        let Some(lock) = compiled.lock else {
            if !compiled.diagnostics.has_errors() {
                return Err(Error::Unusable(format!("{} has no `on`, so it can only be imported", location.name)));
            }
            compiled.diagnostics.retain(|diagnostic| diagnostic.severity == awl_syntax::Severity::Error);
            return Err(Error::Invalid { sources: compiled.sources, diagnostics: compiled.diagnostics });
        };
        let (mut sources, mut diagnostics) = (Sources::default(), Diagnostics::default());
        let source = sources.add(&lock.path, &lock.text);
        let Some(tree) = awl_syntax::parse(&sources, source, &mut diagnostics) else {
            return Err(Error::Invalid { sources, diagnostics });
        };
        drop(compiler);
        Ok(Self { location, lock, tree, sources: compiled.sources })
    }

    pub(crate) fn on(&self) -> &Node {
        self.tree.get("on").unwrap_or(&self.tree)
    }

    /// The event of a run that names none.
    pub(crate) fn usual_event(&self) -> &str {
        let manual = self.on().entry("workflow_dispatch");
        manual.or(self.on().entries().first()).map_or("workflow_dispatch", |entry| &entry.key)
    }

    /// The files that the twin needs besides the checkout's.
    pub(crate) fn moved_files(&self) -> impl Iterator<Item = (String, File)> {
        let sources = self.sources.iter().filter(|_| !self.location.is_in_place());
        sources.map(|(_, source)| (source.path.clone(), File::Text(source.text.clone())))
    }

    /// The names of the secrets that pay for the model.
    pub(crate) fn model_secrets(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for section in [self.lock.policy.engine.write(), self.lock.policy.detection.write()] {
            section.walk(&mut |_, node| {
                let text = node.text().filter(|_| matches!(node.value, Value::Variable(_)));
                let paths = expr::paths_in(text.unwrap_or_default()).unwrap_or_default();
                let secrets = paths.iter().filter(|path| path.context() == "secrets");
                names.extend(secrets.filter_map(|path| path.segment(1)).map(str::to_uppercase));
            });
        }
        names.remove("GITHUB_TOKEN");
        names
    }
}
