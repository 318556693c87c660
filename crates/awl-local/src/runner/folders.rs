//! The scratch folders of one local run.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use awl_policy::wire;

pub(crate) struct Folders {
    root: PathBuf,
    _scratch: tempfile::TempDir,
    repository: String,
}

impl Folders {
    pub(crate) fn create(repository: &str) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("awl-try-").tempdir()?;
        Ok(Self { root: scratch.path().canonicalize()?, _scratch: scratch, repository: repository.to_owned() })
    }

    /// What a job may change. Every job has it at one path, as on a hosted runner.
    fn machine(&self) -> PathBuf {
        self.root.join("runner")
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.machine().join("work").join(&self.repository)
    }

    pub(crate) fn temp(&self) -> PathBuf {
        self.machine().join("temp")
    }

    /// Stands for `/tmp/gh-aw`.
    pub(crate) fn shared(&self) -> PathBuf {
        self.machine().join("gh-aw")
    }

    pub(crate) fn event_file(&self) -> PathBuf {
        self.temp().join("event.json")
    }

    /// Gathers each stage's part of the run record.
    pub(crate) fn record(&self) -> PathBuf {
        self.root.join("record")
    }

    /// Holds artifacts or caches, by name.
    pub(crate) fn store(&self, kind: &str, name: &str) -> PathBuf {
        self.root.join(kind).join(hex::encode(name))
    }

    pub(crate) fn stored(&self, kind: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(kind)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter_map(|entry| String::from_utf8(hex::decode(entry.file_name().to_str()?).ok()?).ok())
            .collect();
        names.sort();
        names
    }

    /// Gives `job` a machine with nothing on it.
    pub(crate) fn reset(&self, job: &str) -> io::Result<()> {
        if self.machine().exists() {
            // Moving it aside works whatever modes the last job left on its files.
            fs::rename(self.machine(), self.root.join(format!("before-{job}")))?;
        }
        [self.workspace(), self.temp(), self.shared()].iter().try_for_each(fs::create_dir_all)
    }

    /// Where a path that a step names is, if it stays on the job's machine and passes through no link.
    pub(crate) fn locate(&self, path: &str) -> Option<PathBuf> {
        let path = match Path::new(path).strip_prefix(wire::SHARED_FOLDER) {
            Ok(rest) => self.shared().join(rest),
            Err(_) => self.workspace().join(path),
        };
        let is_direct =
            path.components().all(|part| part != Component::ParentDir) && !path.ancestors().any(Path::is_symlink);
        (is_direct && path.starts_with(self.machine())).then_some(path)
    }
}

/// Copies the plain files of a folder, or one file into a folder. Links are neither copied nor followed.
pub(crate) fn copy_tree(from: &Path, into: &Path) -> io::Result<()> {
    let base = if from.is_dir() { from } else { from.parent().unwrap_or(from) };
    for entry in walkdir::WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let target = into.join(entry.path().strip_prefix(base).map_err(io::Error::other)?);
        if entry.file_type().is_file() && !target.ancestors().take_while(|path| *path != into).any(Path::is_symlink) {
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create(target)?)?;
        }
    }
    Ok(())
}
