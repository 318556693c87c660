//! The user's checkout as it is now, uncommitted changes included, without touching it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::git::Git;

pub struct Snapshot {
    /// A git repository or a plain folder for the twin to start from.
    pub(crate) source: PathBuf,
    _scratch: Option<tempfile::TempDir>,
}

impl Snapshot {
    pub async fn take(root: &Path) -> io::Result<Self> {
        let user = Git::new(root);
        if !root.join(".git").exists()
            || user.run(&["status", "--porcelain", "--untracked-files=normal"]).await?.is_empty()
        {
            return Ok(Self { source: root.to_owned(), _scratch: None });
        }
        let scratch = tempfile::Builder::new().prefix("awl-snapshot-").tempdir()?;
        Git::isolated(scratch.path()).run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        let (ours, theirs) = (scratch.path().join(".git"), paths(&user, root).await?);
        let [objects, index, shallow] = &theirs[..] else { return Err(io::Error::other("git named no object folder")) };
        fs::write(ours.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        for (from, name) in [(index, "index"), (shallow, "shallow")] {
            if from.exists() {
                fs::copy(from, ours.join(name))?;
            }
        }
        let redirected = Git::new(root)
            .with_env([("GIT_INDEX_FILE", ours.join("index")), ("GIT_OBJECT_DIRECTORY", ours.join("objects"))]);
        redirected.run(&["-c", "core.splitIndex=false", "add", "--all"]).await?;
        let tree = redirected.run(&["write-tree"]).await?;

        // The changes join the last commit, so that the history reads as the user knows it.
        let last = user.run(&["cat-file", "commit", "HEAD"]).await.ok();
        let person = "awl <awl@example.com> 946684800 +0000";
        let first = format!("author {person}\ncommitter {person}\n\nUncommitted files");
        let rest = last.as_ref().and_then(|commit| commit.split_once('\n')).map_or(&*first, |(_, rest)| rest);
        let git = Git::isolated(scratch.path());
        let commit =
            git.feed(&["hash-object", "-t", "commit", "-w", "--stdin"], &format!("tree {tree}\n{rest}\n")).await?;
        let refs = user.run(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"]).await?;
        fs::write(ours.join("packed-refs"), refs.lines().flat_map(|line| [line, "\n"]).collect::<String>())?;
        fs::write(ours.join("HEAD"), commit + "\n")?;
        Ok(Self { source: scratch.path().to_owned(), _scratch: Some(scratch) })
    }
}

async fn paths(git: &Git, root: &Path) -> io::Result<Vec<PathBuf>> {
    let listed =
        git.run(&["rev-parse", "--git-path", "objects", "--git-path", "index", "--git-path", "shallow"]).await?;
    Ok(listed.lines().map(|path| root.join(path)).collect())
}
