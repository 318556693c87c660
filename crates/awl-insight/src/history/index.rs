//! The cache of one repository: a file of summaries, beside a folder of records for each run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Listing, Summary};

/// The name carries the format's version, so an index in another format is simply not found.
const FILE: &str = "runs.v1.jsonl";

#[derive(Default)]
pub(super) struct Index {
    folder: PathBuf,
    pub(super) marks: Marks,
    saved_marks: Marks,
    pub(super) rows: BTreeMap<u64, Row>,
    rows_changed: bool,
}

/// How far the listing has got. It is the file's first line.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Marks {
    pub(super) workflows: BTreeMap<String, Covered>,
    /// The id of the repository's newest artifact when it was last asked.
    pub(super) artifact: Option<u64>,
}

/// Every run made from `since` to `until` is among the rows, and those before `until` have ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Covered {
    /// The start of time once there are no older runs.
    pub(super) since: Timestamp,
    pub(super) until: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    pub(super) is_read: bool,
    /// The size of its records on disk.
    bytes: u64,
    pub(super) summary: Summary,
}

pub(super) fn run_folder(repository: &Path, id: u64) -> PathBuf {
    repository.join(format!("run-{id}"))
}

impl Index {
    /// An index that is missing or damaged starts empty, since all of it can be fetched again.
    pub(super) fn load(folder: &Path) -> Self {
        let read = || {
            let mut lines = BufReader::new(File::open(folder.join(FILE)).ok()?).lines();
            let marks: Marks = serde_json::from_str(&lines.next()?.ok()?).ok()?;
            let rows = lines
                .map(|line| serde_json::from_str::<Row>(&line.ok()?).ok().map(|row| (row.summary.listing.id, row)));
            Some(Self { rows: rows.collect::<Option<_>>()?, saved_marks: marks.clone(), marks, ..Self::default() })
        };
        Self { folder: folder.to_owned(), ..read().unwrap_or_default() }
    }

    /// Replaces the file in one step, so that another process reads the old index or the new one.
    pub(super) fn save(&self) -> Result<(), Error> {
        if !self.rows_changed && self.marks == self.saved_marks {
            return Ok(());
        }
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(&self.folder)?);
            serde_json::to_writer(&mut file, &self.marks)?;
            for row in self.rows.values() {
                file.write_all(b"\n")?;
                serde_json::to_writer(&mut file, row)?;
            }
            file.into_inner()?.persist(self.folder.join(FILE))?;
            Ok(())
        };
        write().map_err(Error::file(&self.folder))
    }

    /// Notes a listed run, unless it is known in just this state.
    pub(super) fn put_listed(&mut self, listing: Listing) {
        if self.rows.get(&listing.id).is_none_or(|row| row.summary.listing != listing) {
            let why = if listing.conclusion.is_some() { "it was not read" } else { "it is still running" };
            self.put_unread(Summary::unread(listing, why));
        }
    }

    pub(super) fn put_unread(&mut self, summary: Summary) {
        self.put(Row { is_read: false, bytes: 0, summary });
    }

    pub(super) fn put_read(&mut self, summary: Summary, bytes: u64) {
        self.put(Row { is_read: true, bytes, summary });
    }

    fn put(&mut self, row: Row) {
        self.rows.insert(row.summary.listing.id, row);
        self.rows_changed = true;
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.rows_changed |= self.rows.remove(&id).is_some();
    }

    /// Removes the records of the oldest runs until the rest fit, and those from before `keep_since`.
    pub(super) fn prune(&mut self, storage: u64, keep_since: Option<Timestamp>) {
        let mut kept = 0;
        for (id, row) in self.rows.iter_mut().rev().filter(|(_, row)| row.bytes > 0) {
            kept += row.bytes;
            if kept > storage || Some(row.summary.listing.created_at) < keep_since {
                _ = fs::remove_dir_all(run_folder(&self.folder, *id));
                (row.bytes, self.rows_changed) = (0, true);
            }
        }
    }
}
