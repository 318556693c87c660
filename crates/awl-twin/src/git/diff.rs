//! Differences between trees, and their text.

use std::collections::{BTreeMap, HashSet};

use super::{Entry, Git, Mode, Oid};

/// Comparing takes time with the square of this, and GitHub shows no patch for a very large change either.
const MAX_CHANGED_LINES: usize = 6000;

/// One file that differs.
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) old: Option<Entry>,
    pub(crate) new: Option<Entry>,
}

/// The hunks of a text file's change, without file headers.
#[derive(Default)]
pub(crate) struct Hunks(pub(crate) String);

impl Change {
    pub(crate) fn status(&self) -> &'static str {
        match (self.old, self.new) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "modified",
        }
    }
}

impl Hunks {
    pub(crate) fn additions(&self) -> usize {
        self.0.lines().filter(|line| line.starts_with('+')).count()
    }

    pub(crate) fn deletions(&self) -> usize {
        self.0.lines().filter(|line| line.starts_with('-')).count()
    }

    /// The hunk that shows this line of the old (`left`) or new file, which is where a review may comment.
    pub(crate) fn showing(&self, line: u64, left: bool) -> Option<String> {
        self.0.strip_prefix("@@ ")?.split("\n@@ ").find_map(|hunk| {
            let range = &hunk.split(' ').nth(usize::from(!left))?[1..];
            let (start, length) = range.split_once(',').unwrap_or((range, "1"));
            let (start, length): (u64, u64) = (start.parse().ok()?, length.parse().ok()?);
            (start..start + length).contains(&line).then(|| format!("@@ {hunk}"))
        })
    }
}

impl Git {
    pub(crate) fn changes(&self, old: Option<Oid>, new: Option<Oid>) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut pending = vec![(String::new(), old, new)];
        while let Some((folder, old, new)) = pending.pop() {
            let mut pairs: BTreeMap<String, [Option<Entry>; 2]> = BTreeMap::new();
            for (side, tree) in [old, new].into_iter().enumerate() {
                for (name, entry) in self.entries(tree) {
                    pairs.entry(name).or_default()[side] = Some(entry);
                }
            }
            for (name, pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
                let [old, new] =
                    pair.map(|entry| entry.filter(|entry| entry.mode == Mode::Folder).map(|entry| entry.id));
                if old != new {
                    pending.push((format!("{folder}{name}/"), old, new));
                }
                let [old, new] = pair.map(|entry| entry.filter(|entry| entry.mode != Mode::Folder));
                if old != new {
                    changes.push(Change { path: format!("{folder}{name}"), old, new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// What a commit changed from its first parent.
    pub(crate) fn changes_in(&self, commit: Oid) -> Vec<Change> {
        let parent = self.commit(commit).and_then(|commit| self.tree_of(*commit.parents.first()?));
        self.changes(parent, self.tree_of(commit))
    }

    /// What `head` changed since it left `base`, as a pull request shows it.
    pub(crate) fn changes_since(&self, base: Oid, head: Oid) -> Vec<Change> {
        self.changes(self.merge_base(base, head).and_then(|origin| self.tree_of(origin)), self.tree_of(head))
    }

    /// `None` for a binary file, and for a change too large to show.
    pub(crate) fn hunks(&self, change: &Change) -> Option<Hunks> {
        let [old, new] = [change.old, change.new].map(|entry| entry.and_then(|e| self.blob(e.id)).unwrap_or_default());
        let [old, new] = [&old, &new].map(|data| str::from_utf8(data).ok().filter(|text| !text.contains('\0')));
        let (old, new) = (old?, new?);
        if !old.is_empty() && !new.is_empty() && lines_only_in(old, new) + lines_only_in(new, old) > MAX_CHANGED_LINES {
            return None;
        }
        let mut options = diffy::DiffOptions::new();
        let patch = options.set_context_len(3).create_patch(old, new);
        let text = diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
        Some(Hunks(text.find("\n@@ ").map_or("", |start| text[start + 1..].trim_end_matches('\n')).to_owned()))
    }

    pub(crate) fn unified_diff(&self, changes: &[Change]) -> String {
        let file = |change: &Change| {
            let path = &change.path;
            let [old, new] = [(change.old, 'a'), (change.new, 'b')]
                .map(|(entry, side)| entry.map_or("/dev/null".into(), |_| format!("{side}/{path}")));
            let mode = match (change.old.map(|old| old.mode.octal()), change.new.map(|new| new.mode.octal())) {
                (None, Some(new)) => format!("new file mode {new}\n"),
                (Some(old), None) => format!("deleted file mode {old}\n"),
                (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
                _ => String::new(),
            };
            let body = match self.hunks(change) {
                Some(Hunks(hunks)) if hunks.is_empty() => String::new(),
                Some(Hunks(hunks)) => format!("--- {old}\n+++ {new}\n{hunks}\n"),
                None => format!("Binary files {old} and {new} differ\n"),
            };
            format!("diff --git a/{path} b/{path}\n{mode}{body}")
        };
        changes.iter().map(file).collect()
    }
}

fn lines_only_in(text: &str, other: &str) -> usize {
    let shared: HashSet<&str> = other.lines().collect();
    text.lines().filter(|line| !shared.contains(line)).count()
}
