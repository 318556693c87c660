//! A repository in memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use awl_compile::files::{Files, Store};
use awl_compile::{Compiled, Compiler, Lock, Options};
use awl_syntax::{Config, Node, emit};
use proptest::test_runner::RngSeed;

pub(crate) const MAIN: &str = ".github/workflows/job.md";

#[derive(Default)]
pub(crate) struct Repository(pub(crate) Mutex<BTreeMap<String, String>>);

impl Repository {
    /// With one workflow, named `job`.
    pub(crate) fn of(frontmatter: &str) -> Self {
        Self::default().workflow("job.md", frontmatter)
    }

    pub(crate) fn workflow(self, name: &str, frontmatter: &str) -> Self {
        self.file(
            &format!(".github/workflows/{name}"),
            &format!("---\n{}\n---\nDo the job.\n", frontmatter.trim_matches('\n')),
        )
    }

    pub(crate) fn file(self, path: &str, text: &str) -> Self {
        self.write(path, text).unwrap();
        self
    }

    pub(crate) fn text(&self, path: &str) -> String {
        self.read(path).unwrap().unwrap_or_else(|| panic!("no {path}"))
    }

    pub(crate) fn compiler(&self) -> Compiler<'_> {
        Compiler::new(self, Options::default()).unwrap()
    }

    pub(crate) fn compile(&self) -> Compiled {
        self.compiler().compile(MAIN)
    }

    /// What cannot be pinned is only a warning.
    pub(crate) fn compile_unpinned(&self) -> Compiled {
        Compiler::new(self, Options { allow_action_refs: true, ..<_>::default() }).unwrap().compile(MAIN)
    }

    #[track_caller]
    pub(crate) fn lock(&self) -> Lock {
        let compiled = self.compile();
        let messages = compiled.render(false);
        compiled.lock.unwrap_or_else(|| panic!("{messages}"))
    }

    /// Each message on one line, with its file, line and remedy.
    pub(crate) fn messages(&self) -> String {
        let compiled = self.compile();
        let line = |diagnostic: &awl_syntax::Diagnostic| {
            let place = compiled
                .sources
                .locate(diagnostic.span)
                .map(|(source, start, _)| format!("{}:{}: ", source.path.rsplit('/').next().unwrap(), start.line));
            let help = diagnostic.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
            format!(
                "{}{:?}[{}] {}{help}\n",
                place.unwrap_or_default(),
                diagnostic.severity,
                diagnostic.id,
                diagnostic.message
            )
        };
        compiled.diagnostics.iter().map(line).collect()
    }
}

impl Files for Repository {
    fn read(&self, path: &str) -> io::Result<Option<String>> {
        self.0.lock().unwrap().read(path)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.lock().unwrap().list(folder)
    }
}

impl Store for Repository {
    fn write(&self, path: &str, text: &str) -> io::Result<()> {
        self.0.lock().unwrap().insert(path.into(), text.into());
        Ok(())
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.0.lock().unwrap().remove(path);
        Ok(())
    }
}

#[track_caller]
pub(crate) fn lock(frontmatter: &str) -> Lock {
    Repository::of(frontmatter).lock()
}

pub(crate) fn messages(frontmatter: &str) -> String {
    Repository::of(frontmatter).messages()
}

/// A lock file without the digest of its source.
pub(crate) fn meaning(lock: &Lock) -> String {
    lock.text.lines().filter(|line| !line.trim().starts_with("digest:")).flat_map(|line| [line, "\n"]).collect()
}

pub(crate) fn parse(yaml: &str) -> Node {
    awl_syntax::tree_of(yaml).unwrap()
}

/// One part of a lock file, as YAML.
#[track_caller]
pub(crate) fn part(lock: &Lock, path: &str) -> String {
    emit(lock.workflow.write().find(path).unwrap_or_else(|| panic!("no {path} in {}", lock.text)))
}

/// Each job with those that it waits for, and its condition.
pub(crate) fn graph(lock: &Lock) -> String {
    let line = |(id, job): (&String, &awl_compile::actions::Job)| {
        let needs: Vec<_> = job.needs.iter().map(|need| need.as_str()).collect();
        let condition =
            job.condition.as_ref().map(|condition| format!(" if {}", condition.as_str())).unwrap_or_default();
        format!("{id} [{}]{condition}\n", needs.join(" "))
    };
    lock.workflow.jobs.iter().map(line).collect()
}

/// Each write scope, as `job: scope`.
pub(crate) fn writes(lock: &Lock) -> Vec<String> {
    let granted = lock
        .workflow
        .jobs
        .iter()
        .flat_map(|(id, job)| job.permissions.iter().flat_map(|all| all.0.iter()).map(move |grant| (id, grant)));
    granted
        .filter(|(_, (_, grant))| grant.level == awl_policy::Level::Write)
        .map(|(id, (scope, _))| format!("{id}: {scope}"))
        .collect()
}

pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() }
}
