//! Opens a record.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use awl_policy::{Stage, wire};
use serde::Deserialize;

use crate::{Conclusion, Entry, Event, Outcome, StageRecord, VERSION};

const MOST_FILE_BYTES: u64 = 128 << 20;
/// In memory a value takes some fifty times the two bytes that it can take in a file.
const MOST_VALUES: usize = 2_000_000;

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
    #[error("{0} is over the limit of {mebibytes} MiB or {MOST_VALUES} JSON values", mebibytes = MOST_FILE_BYTES >> 20)]
    TooLarge(PathBuf),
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
            let Some(text) = read_json(&path)? else { continue };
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
        let text = read_json(&path)?.unwrap_or_default();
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
    let failed = |error| ReadError::Io(path.into(), error);
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed(error)),
        Ok(found) if !found.is_file() => Err(failed(io::Error::other("it is no plain file"))),
        Ok(found) if found.len() > MOST_FILE_BYTES => Err(ReadError::TooLarge(path.into())),
        Ok(found) => {
            fs::File::open(path).and_then(|file| io::read_to_string(file.take(found.len()))).map(Some).map_err(failed)
        }
    }
}

fn read_json(path: &Path) -> Result<Option<String>, ReadError> {
    match read(path)? {
        Some(text) if text.len() > MOST_VALUES && count_values(&text) > MOST_VALUES => {
            Err(ReadError::TooLarge(path.into()))
        }
        text => Ok(text),
    }
}

/// About how many values a text of JSON holds, without building them.
fn count_values(json: &str) -> usize {
    let (mut bytes, mut in_string, mut count) = (json.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_a_limit_is_refused_before_it_is_parsed() {
        let folder = tempfile::tempdir().unwrap();
        let (record, path) =
            (Record { folder: folder.path().into(), stages: Vec::new() }, folder.path().join("agent.jsonl"));
        let call = |arguments: &str| {
            let event = r#""at":"2027-01-01T00:00:00Z","area":"engine","type":"tool_call","id":"1","name":"a""#;
            fs::write(&path, format!("{{{event},\"arguments\":{arguments}}}\n")).unwrap();
            record.entries(Stage::Agent)
        };
        let zeros = "0,".repeat(MOST_VALUES);
        assert_eq!(call(&format!(r#""\"{zeros}""#)).unwrap().len(), 1, "commas in a text are no values");
        assert!(matches!(call(&format!("[{zeros}0]")), Err(ReadError::TooLarge(_))));
        fs::File::create(&path).unwrap().set_len(MOST_FILE_BYTES + 1).unwrap();
        assert!(matches!(record.entries(Stage::Agent), Err(ReadError::TooLarge(_))));
    }
}
