//! Reading and editing trees.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Git, Kind, Oid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
    Folder = 0o040_000,
}

impl Mode {
    pub(crate) fn parse(octal: &str) -> Option<Self> {
        let bits = u32::from_str_radix(octal, 8).ok()?;
        let all = [Self::File, Self::Executable, Self::Link, Self::Submodule, Self::Folder];
        all.into_iter().find(|mode| *mode as u32 == bits)
    }

    pub(crate) fn octal(self) -> String {
        format!("{:06o}", self as u32)
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Folder => Kind::Tree,
            Self::Submodule => Kind::Commit,
            Self::File | Self::Executable | Self::Link => Kind::Blob,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) mode: Mode,
    pub(crate) id: Oid,
}

/// New entries by path; `None` removes one.
pub(crate) type Edits = Vec<(String, Option<Entry>)>;

/// Names are bytes, so that an edit keeps its neighbours whatever their encoding.
type Listing = BTreeMap<Vec<u8>, Entry>;

impl Git {
    fn listing(&self, tree: Option<Oid>) -> Listing {
        let data = tree.and_then(|tree| self.data(tree, Kind::Tree)).unwrap_or_default();
        let mut rest = &data[..];
        std::iter::from_fn(|| {
            let (head, tail) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
            let (mode, name) = head.split_at(head.iter().position(|&byte| byte == b' ')?);
            let (id, next) = tail[1..].split_first_chunk()?;
            rest = next;
            let mode = Mode::parse(str::from_utf8(mode).ok()?).unwrap_or(Mode::File);
            Some((name[1..].to_vec(), Entry { mode, id: Oid(*id) }))
        })
        .collect()
    }

    /// The entries of one tree, in git's order.
    pub(crate) fn entries(&self, tree: Option<Oid>) -> Vec<(String, Entry)> {
        let listing = in_git_order(self.listing(tree)).into_iter();
        listing.map(|(name, entry)| (String::from_utf8_lossy(&name).into_owned(), entry)).collect()
    }

    /// Every entry below a tree, folders included, by path.
    pub(crate) fn walk(&self, tree: Oid) -> Vec<(String, Entry)> {
        let (mut found, mut pending) = (Vec::new(), self.entries(Some(tree)));
        pending.reverse();
        while let Some((path, entry)) = pending.pop() {
            if entry.mode == Mode::Folder {
                let inside = self.entries(Some(entry.id)).into_iter().rev();
                pending.extend(inside.map(|(name, entry)| (format!("{path}/{name}"), entry)));
            }
            found.push((path, entry));
        }
        found
    }

    pub(crate) fn entry_at(&self, tree: Oid, path: &str) -> Option<Entry> {
        let root = Entry { mode: Mode::Folder, id: tree };
        let mut parts = path.split('/').filter(|part| !part.is_empty());
        parts.try_fold(root, |folder, name| self.listing(Some(folder.id)).remove(name.as_bytes()))
    }

    pub(crate) fn file_at(&self, commit: Oid, path: &str) -> Option<Bytes> {
        self.blob(self.entry_at(self.commit(commit)?.tree, path)?.id)
    }

    pub(crate) fn put_file(&self, content: impl Into<Bytes>) -> Entry {
        Entry { mode: Mode::File, id: self.put(Kind::Blob, content) }
    }

    /// Stores the tree that results from applying `edits` to `base`.
    pub(crate) fn edit_tree(&self, base: Option<Oid>, edits: &Edits) -> Oid {
        let edits: Vec<_> = edits.iter().map(|(path, entry)| (path.as_str(), *entry)).collect();
        self.put_listing(self.edited(base, &edits))
    }

    fn edited(&self, base: Option<Oid>, edits: &[(&str, Option<Entry>)]) -> Listing {
        let mut listing = self.listing(base);
        let mut deeper: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for &(path, entry) in edits {
            match (path.split_once('/'), entry) {
                (Some((folder, rest)), _) => deeper.entry(folder).or_default().push((rest, entry)),
                (None, Some(entry)) => _ = listing.insert(path.into(), entry),
                (None, None) => _ = listing.remove(path.as_bytes()),
            }
        }
        for (name, edits) in deeper {
            let folder = listing.get(name.as_bytes()).filter(|entry| entry.mode == Mode::Folder).map(|entry| entry.id);
            let inside = self.edited(folder, &edits);
            if !inside.is_empty() {
                listing.insert(name.into(), Entry { mode: Mode::Folder, id: self.put_listing(inside) });
            } else if folder.is_some() {
                listing.remove(name.as_bytes());
            }
        }
        listing
    }

    fn put_listing(&self, listing: Listing) -> Oid {
        let mut data = Vec::new();
        for (name, entry) in in_git_order(listing) {
            data.extend([format!("{:o} ", entry.mode as u32).as_bytes(), &name, b"\0", &entry.id.0].concat());
        }
        self.put(Kind::Tree, data)
    }
}

/// Git sorts a folder as if its name ended in a slash.
fn in_git_order(listing: Listing) -> Vec<(Vec<u8>, Entry)> {
    let mut entries: Vec<_> = listing.into_iter().collect();
    entries.sort_by_cached_key(|(name, entry)| {
        [&name[..], if entry.mode == Mode::Folder { &b"/"[..] } else { b"" }].concat()
    });
    entries
}
