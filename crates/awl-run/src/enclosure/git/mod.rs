//! Git's own folders in the workspace.
//!
//! Git runs whatever its config and hooks name, and the host runs git in the workspace afterwards. So the sandbox works
//! on a copy-on-write view of each `.git`, without credentials. When it stops, commits and branches are carried over
//! ([`history`]), and a repository that appeared where the host's git would look is made harmless ([`disarm`]).

mod disarm;
mod history;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use awl_record::Recorder;
use awl_sandbox::{Mount, Sandbox, Spec};
use awl_text::Redactor;
use walkdir::WalkDir;

use super::credentials::scrub;

/// How deep in a job's workspace further checkouts are looked for.
const CHECKOUT_DEPTH: usize = 3;
/// An index entry's mode for a submodule.
const GITLINK_MODE: [u8; 4] = 0o160_000_u32.to_be_bytes();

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
        roots.extend(nested_checkouts(&workspace, if is_job { CHECKOUT_DEPTH } else { 0 }));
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
        let mut copied = Vec::<&Path>::new();
        for checkout in &checkouts {
            if !copied.iter().any(|folder| checkout.common_dir.starts_with(folder)) {
                copied.push(&checkout.common_dir);
                spec.mounts.push(Mount::copy_on_write(&checkout.common_dir, &checkout.common_dir));
            }
            spec.mounts.extend(checkout.pins(&workspace));
            spec.mounts.extend(checkout.clean_configs(known));
        }
        Self { workspace, checkouts, started: history::now() }
    }

    /// Ends every process in the sandbox, keeps their commits, and leaves nothing that the host's git would run.
    pub(super) fn settle(self, sandbox: &Sandbox, recorder: &Recorder) {
        let carried = sandbox.kill_all().map_err(Into::into).and_then(|()| self.carry_history(sandbox));
        if let Err(error) = carried {
            sandbox.stop();
            recorder.warn(format!("commits made in the sandbox could not be kept: {error}"));
        }
        let is_known = |root: &PathBuf| self.checkouts.iter().any(|checkout| checkout.root == *root);
        let looked_at = self.checkouts.iter().flat_map(Checkout::submodules).chain([self.workspace.clone()]);
        for root in looked_at.filter(|root| !is_known(root)) {
            if let Err(error) = disarm::repository(&root) {
                recorder
                    .warn(format!("do not run git in {}: its settings could not be reset: {error}", root.display()));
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
        let git_dir =
            follow(&dot_git, "gitdir:").or_else(|| dot_git.canonicalize().ok().filter(|path| path.is_dir()))?;
        let common_dir = follow(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        let is_repository =
            git_dir.starts_with(&common_dir) && git_dir.join("HEAD").is_file() && common_dir.join("objects").is_dir();
        is_repository.then_some(Self { root, git_dir, common_dir })
    }

    /// A mount point cannot be renamed or removed, so these keep `.git`, and the folders on the way to it, in place.
    fn pins(&self, workspace: &Path) -> Vec<Mount> {
        let on_the_way = self.root.ancestors().take_while(|folder| *folder != workspace);
        let mut pins: Vec<_> = on_the_way.map(|folder| Mount::Pinned { target: folder.into() }).collect();
        let dot_git = self.root.join(".git");
        if dot_git != self.common_dir {
            pins.push(if dot_git.is_symlink() { Mount::Pinned { target: dot_git } } else { Mount::sealed(dot_git) });
        }
        pins
    }

    /// `actions/checkout` can leave the job's token in the config, and a person's remote may hold a password.
    fn clean_configs(&self, known: &Redactor) -> impl Iterator<Item = Mount> {
        [self.common_dir.join("config"), self.git_dir.join("config.worktree")].into_iter().filter_map(move |file| {
            let written = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
            Some(scrub(&written, known)).filter(|clean| *clean != written).map(|clean| Mount::file(file, clean))
        })
    }

    /// The folders that the host's git would enter from here. None is reached through a link.
    fn submodules(&self) -> Vec<PathBuf> {
        // Most repositories have none, and this spares them a process. A split index keeps its entries elsewhere.
        let index = fs::read(self.git_dir.join("index")).unwrap_or_default();
        if [&GITLINK_MODE, b"link"].iter().all(|mark| memchr::memmem::find(&index, *mark).is_none()) {
            return Vec::new();
        }
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .stderr(Stdio::null());
        git.arg("--git-dir").arg(&self.git_dir).args(["-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"]);
        let Some(listing) = git
            .output()
            .ok()
            .filter(|output| output.status.success())
            .and_then(|output| String::from_utf8(output.stdout).ok())
        else {
            return nested_checkouts(&self.root, usize::MAX - 1).collect();
        };
        let gitlinks =
            listing.split('\0').filter(|entry| entry.starts_with("160000 ")).filter_map(|entry| entry.split_once('\t'));
        let folders = gitlinks.map(|(_, path)| self.root.join(path));
        folders
            .filter(|folder| folder.starts_with(&self.root) && folder.canonicalize().is_ok_and(|real| real == *folder))
            .collect()
    }
}

/// The folders below `root`, down to `depth`, that have a `.git`.
fn nested_checkouts(root: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_worth_entering = |entry: &walkdir::DirEntry| entry.file_type().is_dir() && entry.file_name() != ".git";
    let folders = WalkDir::new(root).max_depth(depth).into_iter().filter_entry(is_worth_entering).flatten().skip(1);
    folders.map(walkdir::DirEntry::into_path).filter(|folder| folder.join(".git").symlink_metadata().is_ok())
}
