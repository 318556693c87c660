//! Files kept in the Actions cache, which only an action can reach.
//!
//! A cache entry never changes, and of two jobs that save one key only the first succeeds, silently. So each snapshot
//! has a generation, which ends its key. A job merges its change into the newest snapshot, saves that as the next
//! generation, and restores again to see whether its change is in. If not, it goes round once more.

use std::path::{Path, PathBuf};
use std::{fs, io};

use awl_policy::memory::CacheMemory;
use awl_policy::tools::Trust;
use awl_policy::tools::chore::{CACHE_FOLDER, CACHES_FOUND};
use awl_record::events::tools::ToolsEvent;
use awl_syntax::Word;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{Change, Files, MOST_BYTES};
use super::{VERSION, merge};
use crate::{Error, Job};

const PENDING_FOLDER: &str = "awl/cache-pending";
const REMEMBERED_WRITES: usize = 200;
/// A file's content grows when it is written as JSON, and a change holds it twice.
const MOST_STORED_BYTES: u64 = 4 * MOST_BYTES as u64;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Snapshot {
    version: u32,
    generation: u64,
    /// The level of the run that saved it, if an agent wrote its files.
    trust: Option<String>,
    /// The keys of the latest saves that it holds.
    writes: Vec<String>,
    files: Files,
}

/// A checked change that waits for the steps that save the cache.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub(crate) key: String,
    pub(crate) trust: Option<String>,
    pub(crate) edit: Edit,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Edit {
    Changes(Vec<Change>),
    Assignments(crate::experiments::RunAssignments),
}

impl Edit {
    fn paths(self) -> Vec<String> {
        match self {
            Self::Changes(changes) => changes.into_iter().map(|change| change.path).collect(),
            Self::Assignments(_) => vec![crate::experiments::STATE_FILE.into()],
        }
    }
}

fn snapshot_path(job: &Job, slot: &str) -> PathBuf {
    job.temp.join(CACHE_FOLDER).join(format!("{slot}.json"))
}

fn pending_path(job: &Job, slot: &str) -> PathBuf {
    job.temp.join(PENDING_FOLDER).join(format!("{slot}.json"))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(found) if found.len() > MOST_STORED_BYTES => {
            Err(format!("{} is larger than {} MiB", path.display(), MOST_STORED_BYTES >> 20).into())
        }
        _ => Ok(serde_json::from_slice(&fs::read(path)?)
            .map_err(|error| format!("{} is damaged: {error}", path.display()))?),
    }
}

pub(crate) fn store(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, serde_json::to_vec(value)?)?)
}

/// The restored snapshot, emptied if a run with a lower level wrote it.
fn restored(job: &Job, slot: &str, trust: Option<&str>) -> Result<Snapshot, Error> {
    let Some(mut snapshot) = load::<Snapshot>(&snapshot_path(job, slot))? else { return Ok(Snapshot::default()) };
    if snapshot.version != VERSION {
        return Err(format!("the cached memory has version {}, but this awl reads {VERSION}", snapshot.version).into());
    }
    let rank = |word: Option<&str>| Trust::ALL.iter().find(|level| Some(level.word()) == word);
    if rank(snapshot.trust.as_deref()) < rank(trust) {
        job.recorder.warn("the cached memory was written by a run with a lower `min-integrity`, so it is not used");
        snapshot.files.clear();
    }
    Ok(snapshot)
}

pub(crate) fn read(job: &Job, slot: &str, trust: Option<Trust>) -> Result<Files, Error> {
    Ok(restored(job, slot, trust.as_ref().map(Word::word))?.files)
}

pub(crate) fn queue(job: &Job, slot: &str, pending: &Pending) -> Result<(), Error> {
    job.set_output(slot, "pending");
    store(&pending_path(job, slot), pending)
}

/// Merges each waiting change into the snapshot that was just restored, unless that holds it already. The step's
/// output for its slot is then the generation to save. With `is_last`, a change that still waits is an error.
pub(crate) fn settle(job: &Job, is_last: bool) -> Result<(), Error> {
    let slots = job.policy.memory.caches().iter().map(CacheMemory::path);
    for slot in slots.chain(job.policy.experiments.cache_slot().map(Into::into)) {
        let Some(Pending { key, trust, edit }) = load(&pending_path(job, &slot))? else { continue };
        // Where nothing was restored, the file is only the last round's own merge.
        let was_found = job.env.get(CACHES_FOUND).is_some_and(|found| found.split(' ').any(|name| name == slot));
        let mut snapshot = if was_found { restored(job, &slot, trust.as_deref())? } else { Snapshot::default() };
        if snapshot.writes.contains(&key) {
            job.recorder.emit(ToolsEvent::MemorySaved { memory: slot.clone(), files: edit.paths() });
            fs::remove_file(pending_path(job, &slot))?;
            continue;
        }
        if is_last {
            return Err(format!(
                "{slot} was not saved: the cache is read-only for this run or full, or other runs kept saving first. \
                 The change is in the run's record; re-run this job to save it"
            )
            .into());
        }
        match &edit {
            Edit::Changes(changes) => super::warn_of_clashes(job, &merge::apply(&mut snapshot.files, changes)),
            Edit::Assignments(assignments) => assignments.count_in(&mut snapshot.files)?,
        }
        snapshot.writes.insert(0, key);
        snapshot.writes.truncate(REMEMBERED_WRITES);
        let snapshot = Snapshot { version: VERSION, generation: snapshot.generation + 1, trust, ..snapshot };
        job.set_output(&slot, snapshot.generation);
        store(&snapshot_path(job, &slot), &snapshot)?;
    }
    Ok(())
}
