//! Opens a record.

use std::path::{Path, PathBuf};
use std::{fs, io};

use awl_policy::{Stage, wire};
use serde::Deserialize;

use crate::{Conclusion, Entry, Event, Outcome, StageRecord, VERSION};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0} holds no run record")]
    Absent(PathBuf),
    #[error("{0} has format {1}, and this awl reads up to {VERSION}; upgrade awl")]
    Newer(PathBuf, u32),
    #[error("cannot read {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("{0} is damaged: {1}")]
    Damaged(PathBuf, serde_json::Error),
}

/// The stages that have finished, in order.
#[derive(Clone, Debug)]
pub struct Record {
    pub folder: PathBuf,
    pub stages: Vec<StageRecord>,
}

impl Record {
    pub fn open(folder: &Path) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let mut stages = Vec::new();
        for stage in Stage::ALL {
            let path = folder.join(format!("{stage}.json"));
            let Some(text) = read(&path)? else { continue };
            let damaged = |error| ReadError::Damaged(path.clone(), error);
            match serde_json::from_str(&text).map_err(damaged)? {
                Versioned { version } if version > VERSION => return Err(ReadError::Newer(path, version)),
                _ => stages.push(serde_json::from_str(&text).map_err(damaged)?),
            }
        }
        if stages.is_empty() {
            Err(ReadError::Absent(folder.into()))
        } else {
            Ok(Self { folder: folder.into(), stages })
        }
    }

    pub fn stage(&self, stage: Stage) -> Option<&StageRecord> {
        self.stages.iter().find(|record| record.stage == stage)
    }

    /// A stage's events, also if it never finished. A last line that a kill cut short is left out.
    pub fn entries(&self, stage: Stage) -> Result<Vec<Entry>, ReadError> {
        let path = self.folder.join(format!("{stage}.jsonl"));
        let text = read(&path)?.unwrap_or_default();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).map_err(|error| ReadError::Damaged(path.clone(), error))).collect()
    }

    /// The events of all stages, in order.
    pub fn events(&self) -> Result<Vec<(Stage, Event)>, ReadError> {
        let mut events = Vec::new();
        for stage in Stage::ALL {
            events.extend(self.entries(stage)?.into_iter().map(|entry| (stage, entry.event)));
        }
        Ok(events)
    }

    pub fn prompt(&self) -> Result<Option<String>, ReadError> {
        read(&self.folder.join(wire::PROMPT_FILE))
    }

    /// How the run ended: the first failure, or else the last word. `None` if no stage has settled it.
    pub fn conclusion(&self) -> Option<&Conclusion> {
        let mut settled = self.stages.iter().map(|stage| &stage.conclusion).filter(|end| end.outcome.is_some());
        settled.clone().find(|end| end.outcome == Some(Outcome::Failed)).or_else(|| settled.next_back())
    }
}

fn read(path: &Path) -> Result<Option<String>, ReadError> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| ReadError::Io(path.into(), error)),
    }
}
