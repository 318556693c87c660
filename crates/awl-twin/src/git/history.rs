//! Walking and joining histories.

use std::collections::{BinaryHeap, HashSet};

use super::{Commit, Edits, Entry, Git, Kind, Oid, Signature};

impl Git {
    /// The commits reachable from `tips`, newest first. A shallow history simply ends.
    pub(crate) fn log(&self, tips: impl IntoIterator<Item = Oid>) -> impl Iterator<Item = (Oid, Commit)> {
        let (mut seen, mut queue) = (HashSet::new(), BinaryHeap::new());
        let mut found: Vec<Oid> = tips.into_iter().collect();
        std::iter::from_fn(move || {
            let unseen = found.drain(..).filter(|id| seen.insert(*id));
            queue.extend(unseen.filter_map(|id| Some((self.commit(id)?.committer.date, id))));
            let (_, id) = queue.pop()?;
            let commit = self.commit(id)?;
            found.clone_from(&commit.parents);
            Some((id, commit))
        })
    }

    pub(crate) fn is_ancestor(&self, ancestor: Oid, of: Oid) -> bool {
        self.log([of]).any(|(id, _)| id == ancestor)
    }

    /// The commits that `head` has and `base` lacks, oldest first.
    pub(crate) fn commits_between(&self, base: Oid, head: Oid) -> Vec<(Oid, Commit)> {
        let shared: HashSet<Oid> = self.log([base]).map(|(id, _)| id).collect();
        let mut own: Vec<_> = self.log([head]).filter(|(id, _)| !shared.contains(id)).collect();
        own.reverse();
        own
    }

    pub(crate) fn merge_base(&self, base: Oid, head: Oid) -> Option<Oid> {
        let own = self.commits_between(base, head);
        if own.is_empty() {
            return Some(head);
        }
        let ids: HashSet<Oid> = own.iter().map(|(id, _)| *id).collect();
        let parents = own.iter().flat_map(|(_, commit)| &commit.parents);
        let border: Vec<Oid> = parents.filter(|id| !ids.contains(id) && self.commit(**id).is_some()).copied().collect();
        border.iter().copied().find(|&id| !border.iter().any(|&other| other != id && self.is_ancestor(id, other)))
    }

    pub(crate) fn tree_of(&self, commit: Oid) -> Option<Oid> {
        Some(self.commit(commit)?.tree)
    }

    /// The tree of `head` merged into `base`, unless they conflict or share no history.
    pub(crate) fn merged_tree(&self, base: Oid, head: Oid) -> Option<Oid> {
        let (origin, ours) = (self.tree_of(self.merge_base(base, head)?)?, self.tree_of(base)?);
        let edits = self.changes(Some(origin), self.tree_of(head)).into_iter().map(|change| {
            let current = self.entry_at(ours, &change.path);
            if current == change.old || current == change.new {
                return Some((change.path, change.new));
            }
            let [origin, ours, theirs] = [change.old, current, change.new].map(|entry| self.blob(entry?.id));
            let merged = diffy::merge_bytes(&origin?, &ours?, &theirs?).ok()?;
            Some((change.path, Some(Entry { mode: change.new?.mode, id: self.put(Kind::Blob, merged) })))
        });
        Some(self.edit_tree(Some(ours), &edits.collect::<Option<Edits>>()?))
    }

    pub(crate) fn put_commit(&self, tree: Oid, parents: Vec<Oid>, author: Signature, message: &str) -> Oid {
        let commit = Commit { tree, parents, committer: author.clone(), author, message: message.to_owned() };
        self.put(Kind::Commit, commit.encode())
    }

    /// Stores a commit that applies `edits` to `parent`.
    pub(crate) fn commit_edits(&self, parent: Option<Oid>, edits: &Edits, author: Signature, message: &str) -> Oid {
        let tree = self.edit_tree(parent.and_then(|parent| self.tree_of(parent)), edits);
        self.put_commit(tree, parent.into_iter().collect(), author, message)
    }
}
