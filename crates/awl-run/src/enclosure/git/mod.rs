//! Git's own folders in the workspace.
//!
//! Git runs whatever its config and hooks name, and the host runs git in the workspace afterwards. So the sandbox works
//! on a copy-on-write view of each `.git`, without credentials. When it stops, commits and branches are carried over
//! ([`history`]), and a repository that appeared where the host's git would look is made harmless ([`disarm`]).

mod disarm;
mod history;
mod index;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use awl_record::Recorder;
use awl_sandbox::{Mount, Sandbox, Spec};
use awl_text::Redactor;
use walkdir::WalkDir;

use super::credentials::scrub;
use super::site::real;
use super::view::{pins_above, read_settings};

/// How deep further checkouts are looked for. A person's folder may hold huge build trees, and must start at once.
const DEPTH_IN_JOB: usize = 3;
const DEPTH_ELSEWHERE: usize = 1;

pub(super) struct Repositories {
    workspace: PathBuf,
    /// The workspace's own first, then submodules and other checkouts.
    checkouts: Vec<Checkout>,
    started: SystemTime,
}

struct Checkout {
    root: PathBuf,
    /// Where its index and `HEAD` are.
    git_dir: PathBuf,
    /// Where its objects, refs and config are. A linked worktree shares them.
    common_dir: PathBuf,
}

impl Repositories {
    /// Adds the mounts that shield every repository in the spec's working folder.
    pub(super) fn shield(spec: &mut Spec, known: &Redactor) -> Self {
        let workspace = spec.workdir.clone();
        let is_job = spec.env.contains_key("GITHUB_WORKSPACE");
        let mut roots = vec![workspace.clone()];
        roots.extend(nested_checkouts(&workspace, if is_job { DEPTH_IN_JOB } else { DEPTH_ELSEWHERE }));
        roots.reverse();
        let mut checkouts = Vec::<Checkout>::new();
        while let Some(root) = roots.pop() {
            if let Some(checkout) =
                Checkout::at(root).filter(|new| checkouts.iter().all(|known| known.root != new.root))
            {
                roots.extend(checkout.submodules());
                checkouts.push(checkout);
            }
        }
        let users_config = spec.env.get("HOME").and_then(|home| read_settings(&Path::new(home).join(".gitconfig")));
        let mut copied = Vec::<&Path>::new();
        for checkout in &checkouts {
            if !copied.iter().any(|folder| checkout.common_dir.starts_with(folder)) {
                copied.push(&checkout.common_dir);
                spec.mounts.push(Mount::copy_on_write(&checkout.common_dir, &checkout.common_dir));
            }
            spec.mounts.extend(checkout.pins(&workspace));
            spec.mounts.extend(checkout.seals(&workspace, users_config.as_deref().unwrap_or_default()));
            spec.mounts.extend(checkout.clean_configs(known));
        }
        Self { workspace, checkouts, started: history::now() }
    }

    /// Ends every process in the sandbox, keeps their commits, and leaves nothing that the host's git would run.
    pub(super) fn settle(self, sandbox: &Sandbox, recorder: &Recorder) {
        let carried = sandbox.kill_all().map_err(Into::into).and_then(|()| self.carry_history(sandbox));
        if let Err(error) = carried {
            sandbox.stop();
            recorder.warn(format!("not all that git did in the sandbox was kept: {error}"));
        }
        let is_known = |root: &PathBuf| self.checkouts.iter().any(|checkout| checkout.root == *root);
        let looked_at = self.checkouts.iter().flat_map(Checkout::submodules).chain([self.workspace.clone()]);
        for root in looked_at.filter(|root| !is_known(root)) {
            match disarm::repositories(&root, self.started) {
                Ok(found) => found.iter().for_each(|aside| {
                    recorder.info(format!(
                        "git settings and hooks written in the sandbox were moved to {}",
                        aside.display()
                    ));
                }),
                Err(error) => recorder
                    .warn(format!("do not run git in {}: its settings could not be reset: {error}", root.display())),
            }
        }
    }

    fn carry_history(&self, sandbox: &Sandbox) -> Result<(), crate::Error> {
        for checkout in &self.checkouts {
            let inside = sandbox.open_folder(&checkout.common_dir)?;
            let worktree = checkout.git_dir.strip_prefix(&checkout.common_dir)?;
            history::carry(&inside.path(), &checkout.common_dir, worktree, self.started)?;
        }
        Ok(())
    }
}

impl Checkout {
    fn at(root: PathBuf) -> Option<Self> {
        let dot_git = root.join(".git");
        let follow = |file: &Path, prefix: &str| {
            let named = fs::read_to_string(file).ok()?;
            file.parent()?.join(named.strip_prefix(prefix)?.trim()).canonicalize().ok()
        };
        dot_git.symlink_metadata().ok()?;
        let git_dir =
            follow(&dot_git, "gitdir:").or_else(|| dot_git.canonicalize().ok().filter(|path| path.is_dir()))?;
        let common_dir = follow(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        let is_repository =
            git_dir.starts_with(&common_dir) && git_dir.join("HEAD").is_file() && common_dir.join("objects").is_dir();
        is_repository.then_some(Self { root, git_dir, common_dir })
    }

    /// A mount point cannot be renamed or removed, so these keep `.git`, and the folders on the way to it, in place.
    fn pins(&self, workspace: &Path) -> Vec<Mount> {
        let dot_git = self.root.join(".git");
        let mut pins: Vec<_> = pins_above(&dot_git, workspace).collect();
        if dot_git != self.common_dir {
            pins.push(if dot_git.is_symlink() { Mount::Pinned { target: dot_git } } else { Mount::sealed(dot_git) });
        }
        pins
    }

    /// `actions/checkout` can leave the job's token in the config, and a person's remote may hold a password.
    fn clean_configs(&self, known: &Redactor) -> impl Iterator<Item = Mount> {
        [self.common_dir.join("config"), self.git_dir.join("config.worktree")].into_iter().filter_map(move |file| {
            let written = read_settings(&file)?;
            Some(scrub(&written, known)).filter(|clean| *clean != written).map(|clean| Mount::file(file, clean))
        })
    }

    /// The folders that the host's git would enter from here. None is reached through a link.
    fn submodules(&self) -> Vec<PathBuf> {
        let Some(paths) = index::submodules(&self.git_dir) else {
            return nested_checkouts(&self.root, usize::MAX).collect();
        };
        let folders = paths.into_iter().map(|path| self.root.join(path));
        folders.filter(|folder| folder.canonicalize().is_ok_and(|real| real == *folder)).collect()
    }

    /// Git can be told to take hooks and settings from among the workspace's own files. Those must not change either.
    fn seals(&self, workspace: &Path, users_config: &str) -> Vec<Mount> {
        let config = read_settings(&self.common_dir.join("config")).unwrap_or_default();
        let settings = config.lines().chain(users_config.lines()).filter_map(|line| line.split_once('='));
        let named = settings.filter_map(|(key, value)| match &*key.trim().to_ascii_lowercase() {
            "hookspath" => Some((self.root.join(value.trim().trim_matches('"')), true)),
            "path" => Some((self.common_dir.join(value.trim().trim_matches('"')), false)),
            _ => None,
        });
        let hooks = self.common_dir.join("hooks");
        let linked = fs::read_dir(&hooks)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let mut mounts = Vec::new();
        for (path, is_hooks_path) in
            named.chain(linked.map(|entry| entry.path()).chain([hooks]).map(|path| (path, false)))
        {
            let path = real(&path);
            let is_in_reach = path.starts_with(workspace) && path != workspace && !path.starts_with(&self.common_dir);
            if !is_in_reach || path.iter().any(|part| part == "..") {
                continue;
            }
            mounts.extend(pins_above(&path, workspace));
            mounts.push(match (is_hooks_path, path.exists()) {
                // An install script generates such a folder, and fails if it cannot.
                (true, true) if path.join(".gitignore").exists() => Mount::copy_on_write(&path, &path),
                (true, false) => Mount::scratch(path),
                _ => Mount::sealed(path),
            });
        }
        mounts
    }
}

/// The folders below `root`, down to `depth`, that have a `.git`.
fn nested_checkouts(root: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_worth_entering = |entry: &walkdir::DirEntry| entry.file_type().is_dir() && entry.file_name() != ".git";
    let folders = WalkDir::new(root).max_depth(depth).into_iter().filter_entry(is_worth_entering).flatten().skip(1);
    folders.map(walkdir::DirEntry::into_path).filter(|folder| folder.join(".git").symlink_metadata().is_ok())
}
