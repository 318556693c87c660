//! Git repositories held in memory. The `git` program runs only to read a seeded repository or to move packs.

mod blame;
mod diff;
mod disk;
mod history;
mod object;
mod tree;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

pub(crate) use self::diff::Change;
use self::disk::Disk;
pub(crate) use self::object::{Commit, Kind, Object, Oid, Signature};
pub(crate) use self::tree::{Edits, Entry, Mode};
use crate::server::lock;

/// Objects and refs. Clones share objects, as the forks of a repository do on GitHub.
#[derive(Clone, Default)]
pub(crate) struct Git {
    store: Arc<Mutex<Store>>,
    /// By full name, such as `refs/heads/main`.
    pub(crate) refs: BTreeMap<String, Oid>,
}

#[derive(Default)]
struct Store {
    objects: HashMap<Oid, Object>,
    not_on_disk: Vec<Oid>,
    disk: Option<Disk>,
}

impl Git {
    /// Takes over the branches and tags of the repository at `source`, reading its objects in place.
    /// Returns its `HEAD`, if it has a commit.
    pub(crate) fn borrow(&mut self, source: &Path) -> io::Result<Option<Oid>> {
        let (disk, mut refs) = Disk::borrowing(source)?;
        lock(&self.store).disk = Some(disk);
        let head = refs.remove("HEAD");
        self.refs.extend(refs);
        Ok(head)
    }

    pub(crate) fn put(&self, kind: Kind, data: impl Into<Bytes>) -> Oid {
        let object = Object { kind, data: data.into() };
        let id = object.id();
        let mut store = lock(&self.store);
        if store.objects.insert(id, object).is_none() {
            store.not_on_disk.push(id);
        }
        id
    }

    pub(crate) fn object(&self, id: Oid) -> Option<Object> {
        let mut store = lock(&self.store);
        if let Some(object) = store.objects.get(&id) {
            return Some(object.clone());
        }
        let object = store.disk.as_mut()?.read(id)?;
        store.objects.insert(id, object.clone());
        Some(object)
    }

    fn data(&self, id: Oid, kind: Kind) -> Option<Bytes> {
        self.object(id).filter(|object| object.kind == kind).map(|object| object.data)
    }

    pub(crate) fn blob(&self, id: Oid) -> Option<Bytes> {
        self.data(id, Kind::Blob)
    }

    pub(crate) fn commit(&self, id: Oid) -> Option<Commit> {
        Commit::parse(&self.data(id, Kind::Commit)?)
    }

    pub(crate) fn branch(&self, name: &str) -> Option<Oid> {
        self.refs.get(&format!("refs/heads/{name}")).copied()
    }

    /// The refs below a prefix such as `refs/heads/`, without it.
    pub(crate) fn refs_under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, Oid)> {
        self.refs.range(prefix.to_owned()..).map_while(move |(name, id)| Some((name.strip_prefix(prefix)?, *id)))
    }

    /// The commit that a branch, a tag, a full ref or an id (whole, or the start of a reachable one) names.
    pub(crate) fn resolve(&self, name: &str) -> Option<Oid> {
        let named =
            || ["", "refs/", "refs/heads/", "refs/tags/"].iter().find_map(|at| self.refs.get(&format!("{at}{name}")));
        let abbreviated = || {
            let tips = self.refs.values().filter(|_| name.len() >= 7 && name.bytes().all(|c| c.is_ascii_hexdigit()));
            self.log(tips.copied()).map(|(id, _)| id).find(|id| id.to_string().starts_with(name))
        };
        let mut id = Oid::parse(name).or_else(|| named().copied()).or_else(abbreviated)?;
        loop {
            let object = self.object(id)?;
            match object.kind {
                Kind::Commit => return Some(id),
                Kind::Tag => id = Oid::parse(object.tag_field("object")?)?,
                Kind::Blob | Kind::Tree => return None,
            }
        }
    }

    /// Writes the repository out as a bare one, and returns its folder.
    pub(crate) fn on_disk(&self, default_branch: &str) -> io::Result<PathBuf> {
        let store = &mut *lock(&self.store);
        let disk = match &mut store.disk {
            Some(disk) => disk,
            empty => empty.insert(Disk::new()?),
        };
        while let Some(id) = store.not_on_disk.last() {
            disk.write(*id, &store.objects[id])?;
            store.not_on_disk.pop();
        }
        disk.set_refs(default_branch, &self.refs)?;
        Ok(disk.path().to_owned())
    }

    /// Runs a git command in the repository, once it is written out.
    pub(crate) fn run(
        &self,
        default_branch: &str,
        arguments: &[&str],
        protocol: &str,
        input: &[u8],
    ) -> io::Result<Vec<u8>> {
        disk::run(disk::git(&self.on_disk(default_branch)?).args(arguments).env("GIT_PROTOCOL", protocol), input)
    }
}

/// Whether git would accept this full ref name.
pub(crate) fn is_valid_ref(name: &str) -> bool {
    let part_is_valid = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.starts_with("refs/")
        && name.split('/').count() >= 3
        && name.split('/').all(part_is_valid)
        && !(name.ends_with('.') || name.contains("..") || name.contains("@{"))
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
}

/// Whether a tree can hold this path.
pub(crate) fn is_valid_path(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(&*part.to_lowercase(), "" | "." | ".." | ".git"))
}
