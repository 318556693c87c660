//! Finds the agent's own commits, and takes out of the sandbox just the objects that describe them.
//!
//! The agent controls the repository and may control git itself. Nothing said here is believed without its objects.

use std::collections::{BTreeMap, BTreeSet};

use awl_policy::Repository;

use super::{Change, Claim, CodeRules, Edit, Entry, Flaw, LARGEST_CONTENTS, MOST_COMMITS, Oid, Paths, Store};
use crate::attach::{self, Attachment, Collector, Workspace};
use crate::failure::{Refusal, refuse};
use crate::ledger::Fact;

const LARGEST_LISTING: usize = 64 << 20;
/// A deleted file that is larger is not shown in the patch.
const LARGEST_DELETED: usize = 1 << 20;

/// Where the change belongs, as far as the agent's job knows.
pub(crate) struct Destination {
    /// The local branch that the agent named.
    pub(crate) local: Option<String>,
    /// The branch that it builds on.
    pub(crate) onto: Option<String>,
    /// The branch that may be merged into it.
    pub(crate) upstream: Option<String>,
    /// Other commits that are on GitHub already.
    pub(crate) published: Vec<String>,
}

struct Git<'a> {
    workspace: &'a dyn Workspace,
    folder: String,
}

impl CodeRules {
    pub(crate) async fn capture(
        &self,
        collector: &mut Collector<'_>,
        destination: Destination,
    ) -> Result<Option<Attachment>, Refusal> {
        let git =
            Git::find(collector.workspace, &collector.envelope.repo, &collector.live.run.context.repository).await?;
        let earlier = collector.live.promised.iter().filter_map(|fact| match fact {
            Fact::Branch { names, tip, .. } if destination.onto.as_ref().is_none_or(|onto| names.contains(onto)) => {
                Some(tip.to_string())
            }
            _ => None,
        });
        let event = &collector.live.run.context;
        let known = [event.sha.as_str(), event.event["pull_request"]["head"]["sha"].as_str().unwrap_or_default()];
        let published = destination.published.iter().cloned().chain(known.map(str::to_owned)).chain(earlier);
        let published: Vec<String> = published.filter(|oid| oid.parse::<Oid>().is_ok()).collect();
        let (claim, line) = git.claim(&destination, &published).await?;

        if !git.text(&["status", "--porcelain"]).await?.is_empty() {
            if line.is_empty() {
                refuse!(
                    "there is no new commit, only uncommitted changes; `git add` and `git commit` yours, and call again"
                );
            }
            collector.notes.push("files that are not committed were left out".into());
        }

        let mut store = Store::default();
        let commits =
            line.iter().chain([&claim.base]).chain(claim.merges.iter().flat_map(|(theirs, base)| [theirs, base]));
        git.read(&mut store, &commits.copied().collect(), LARGEST_LISTING).await?;
        let trees = git.trees(&store, &claim, &line).await?;
        git.read(&mut store, &trees, LARGEST_LISTING).await?;

        let excluded = Paths::new(&self.excluded_files)?;
        let outline = Change::outline(&claim, store.clone(), &|path| excluded.matches(path))?;
        self.admit_files(&outline, collector.live.run)?;

        let sizes = git.sizes(&outline.own_edits().flat_map(Edit::blobs).collect()).await?;
        let size = |oid: &Oid| sizes.get(oid).copied().unwrap_or_default();
        // What a file grows by is in the patch, so most that are too large are refused before any content is read.
        let length = |entry: Option<Entry>| entry.and_then(Entry::blob).as_ref().map_or(0, size);
        let growth: usize = outline.rewritten().map(|edit| length(edit.new).saturating_sub(length(edit.old))).sum();
        let limit = self.patch_limit(collector.live.run);
        if growth > limit.saturating_mul(1024) {
            return Err(Flaw::TooLarge(limit).into());
        }
        let needed = || outline.rewritten().flat_map(Edit::blobs);
        if needed().map(|oid| size(&oid)).sum::<usize>() > LARGEST_CONTENTS {
            return Err(Flaw::TooMuchToCompare.into());
        }
        let deleted = outline.own_edits().filter(|edit| edit.new.is_none()).flat_map(Edit::blobs);
        let blobs = needed().chain(deleted.filter(|oid| size(oid) <= LARGEST_DELETED)).collect();
        git.read(&mut store, &blobs, 2 * LARGEST_CONTENTS).await?;
        Ok(Some(Attachment::Change { claim, objects: collector.keep("objects", store.to_bytes()) }))
    }
}

impl<'a> Git<'a> {
    /// The checkout of `repo`: the workspace itself, or a folder in it.
    async fn find(workspace: &'a dyn Workspace, repo: &Repository, home: &Repository) -> Result<Self, Refusal> {
        let top = Self { workspace, folder: ".".into() };
        if top.is_clone_of(repo).await {
            return Ok(top);
        }
        let search = [
            "find",
            ".",
            "-maxdepth",
            "4",
            "-name",
            "node_modules",
            "-prune",
            "-o",
            "-name",
            ".git",
            "-print0",
            "-prune",
        ];
        let found = workspace.run(&search, Vec::new(), LARGEST_LISTING).await.map_err(Refusal)?.stdout;
        let found = String::from_utf8_lossy(&found);
        for folder in found.split('\0').take(50) {
            let Some(folder) = folder.strip_suffix("/.git") else { continue };
            let git = Self { workspace, folder: folder.to_owned() };
            if git.is_clone_of(repo).await {
                return Ok(git);
            }
        }
        if repo != home {
            refuse!("{repo} is not checked out in the workspace; the workflow's `checkout` must list it");
        }
        Ok(top)
    }

    async fn is_clone_of(&self, repo: &Repository) -> bool {
        let url = self.text(&["config", "--get", "remote.origin.url"]).await.unwrap_or_default().to_lowercase();
        let path = url.trim_end_matches('/').trim_end_matches(".git").strip_suffix(&repo.to_string().to_lowercase());
        path.is_some_and(|before| before.ends_with(['/', ':']))
    }

    async fn run(&self, arguments: &[&str], input: String, limit: usize) -> Result<Vec<u8>, Refusal> {
        let command = [&["git", "-C", &self.folder, "--no-replace-objects", "--no-optional-locks"], arguments].concat();
        let output = attach::output(self.workspace, &command, input.into_bytes(), limit).await;
        output.map_err(|why| Refusal(format!("the change cannot be read (`git {}`): {why}", arguments[0])))
    }

    async fn text(&self, arguments: &[&str]) -> Result<String, Refusal> {
        Ok(String::from_utf8_lossy(&self.run(arguments, String::new(), LARGEST_LISTING).await?).trim().to_owned())
    }

    /// `name` starts with `refs/` or is `HEAD`, so it cannot be taken for an option.
    async fn resolve(&self, name: &str) -> Option<Oid> {
        self.text(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")]).await.ok()?.parse().ok()
    }

    /// The arguments that stand for all that `branch` holds on GitHub; without one, for all that was fetched.
    async fn fetched(&self, branch: Option<&str>) -> String {
        let tip = match branch {
            Some(branch) => self.resolve(&format!("refs/remotes/origin/{branch}")).await,
            None => None,
        };
        tip.map_or_else(|| "--remotes".into(), |tip| tip.to_string())
    }

    /// The claim, and the agent's commits, oldest first.
    async fn claim(&self, destination: &Destination, published: &[String]) -> Result<(Claim, Vec<Oid>), Refusal> {
        let current = self.text(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await.ok();
        let named = match &destination.local {
            Some(name) => self.resolve(&format!("refs/heads/{name}")).await.map(|tip| (tip, Some(name.clone()))),
            None => None,
        };
        let Some(head) = self.resolve("HEAD").await else {
            refuse!("the workspace holds no git checkout with a commit")
        };
        let onto = self.fetched(destination.onto.as_deref()).await;
        // Agents often name the branch that the work is for, rather than the one that it is on.
        let (mut tip, mut branch) = named.unwrap_or((head, current.clone()));
        let mut line = self.line(tip, &onto, published).await?;
        if line.is_empty() && tip != head {
            (tip, branch, line) = (head, current, self.line(head, &onto, published).await?);
        }
        if line.len() > MOST_COMMITS {
            return Err(Flaw::TooManyCommits.into());
        }

        let mut merges = BTreeMap::new();
        for commit in line.iter().filter(|commit| commit.len() == 3) {
            let (ours, theirs) = (commit[1].to_string(), commit[2].to_string());
            let upstream = self.fetched(destination.upstream.as_deref()).await;
            let is_published =
                self.text(&["rev-list", "--max-count=1", &theirs, "--not", &upstream, &onto]).await?.is_empty();
            if let (true, Ok(base)) = (is_published, self.text(&["merge-base", &ours, &theirs]).await) {
                merges.insert(commit[2], base.parse()?);
            }
        }
        let base = line.last().map_or(tip, |oldest| oldest[1]);
        Ok((Claim { base, tip, branch, merges }, line.iter().rev().map(|commit| commit[0]).collect()))
    }

    /// The commits from `tip` down to one that is published, each with its parents. The edge of a shallow clone has
    /// none, and is published too, so no merge base is needed.
    async fn line(&self, tip: Oid, onto: &str, published: &[String]) -> Result<Vec<Vec<Oid>>, Refusal> {
        let (tip, most) = (tip.to_string(), format!("--max-count={}", MOST_COMMITS + 1));
        let mut arguments =
            vec!["rev-list", "--ignore-missing", "--first-parent", "--parents", &most, &tip, "--not", onto];
        arguments.extend(published.iter().map(String::as_str));
        let listed = self.text(&arguments).await?;
        let line = listed.lines().map(|commit| commit.split(' ').map(str::parse).collect::<Result<Vec<Oid>, _>>());
        Ok(line.filter(|commit| !matches!(commit, Ok(ids) if ids.len() < 2)).collect::<Result<_, _>>()?)
    }

    /// Every tree that differs between commits that will be compared.
    async fn trees(&self, store: &Store, claim: &Claim, line: &[Oid]) -> Result<BTreeSet<Oid>, Refusal> {
        let tree = |commit: Oid| store.commit(commit).map(|commit| commit.tree);
        let (mut trees, mut pairs, mut previous) = (BTreeSet::from([tree(claim.base)?]), String::new(), claim.base);
        for &commit in line {
            let merge =
                store.commit(commit)?.parents.get(1).and_then(|theirs| Some((*theirs, *claim.merges.get(theirs)?)));
            let sides = merge.into_iter().flat_map(|(theirs, base)| [(base, previous), (base, theirs)]);
            for (old, new) in sides.chain([(previous, commit)]) {
                trees.extend([tree(old)?, tree(new)?]);
                pairs.push_str(&format!("{} {}\n", tree(old)?, tree(new)?));
            }
            previous = commit;
        }
        let arguments = ["diff-tree", "--stdin", "-r", "-t", "--raw", "--no-renames", "--no-abbrev"];
        for change in String::from_utf8_lossy(&self.run(&arguments, pairs, LARGEST_LISTING).await?).lines() {
            if let Some([old_mode, new_mode, old, new, ..]) =
                change.strip_prefix(':').map(|rest| rest.split(' ').collect::<Vec<_>>()).as_deref()
            {
                for (_, oid) in [(old_mode, old), (new_mode, new)].into_iter().filter(|(mode, _)| **mode == "040000") {
                    trees.insert(oid.parse()?);
                }
            }
        }
        Ok(trees)
    }

    async fn sizes(&self, blobs: &BTreeSet<Oid>) -> Result<BTreeMap<Oid, usize>, Refusal> {
        let arguments = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let listed = self.run(&arguments, names(blobs), LARGEST_LISTING).await?;
        let entry =
            |line: &str| line.split_once(' ').and_then(|(oid, size)| Some((oid.parse().ok()?, size.parse().ok()?)));
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(entry).collect())
    }

    async fn read(&self, store: &mut Store, objects: &BTreeSet<Oid>, limit: usize) -> Result<(), Refusal> {
        Ok(store.read(&self.run(&["cat-file", "--batch"], names(objects), limit).await?)?)
    }
}

fn names(objects: &BTreeSet<Oid>) -> String {
    objects.iter().map(|oid| format!("{oid}\n")).collect()
}
