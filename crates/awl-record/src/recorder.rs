//! Writes one stage's part of a record. Every known secret is redacted on the way.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use awl_policy::Stage;
use awl_text::Redactor;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value as Json;

use crate::{Entry, Event, Note, StageRecord};

/// Sees each event, redacted, as it happens.
pub type Listener = Arc<dyn Fn(Stage, &Event) + Send + Sync>;

/// The default keeps events in memory alone.
#[derive(Clone, Default)]
pub struct Recorder {
    state: Arc<Mutex<State>>,
    listener: Option<(Stage, Listener)>,
    folder: Arc<PathBuf>,
}

#[derive(Default)]
struct State {
    redactor: Arc<Redactor>,
    file: Option<File>,
    events: Vec<Event>,
    /// The first write that failed, which [`Recorder::finish`] reports.
    failure: Option<io::Error>,
}

impl Recorder {
    pub fn create(folder: &Path, stage: Stage) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self::writing_to(File::create(folder.join(format!("{stage}.jsonl")))?, folder))
    }

    /// Goes on with a stage's part, for a step that follows the stage's own.
    pub fn resume(folder: &Path, stage: Stage) -> io::Result<Self> {
        Ok(Self::writing_to(File::options().append(true).open(folder.join(format!("{stage}.jsonl")))?, folder))
    }

    fn writing_to(file: File, folder: &Path) -> Self {
        let state = State { file: Some(file), ..State::default() };
        Self { state: Arc::new(Mutex::new(state)), listener: None, folder: Arc::new(folder.to_owned()) }
    }

    pub fn with_listener(self, stage: Stage, listener: Listener) -> Self {
        Self { listener: Some((stage, listener)), ..self }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The record's folder, where stages leave files for later ones.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Redacts these from now on.
    pub fn mask<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) {
        let mut state = self.state();
        state.redactor = Arc::new(state.redactor.with(secrets));
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        Arc::clone(&self.state().redactor)
    }

    /// Takes every known secret out of a value's keys and strings.
    pub fn redact(&self, json: &mut Json) {
        redact(json, &self.redactor());
    }

    pub fn emit(&self, event: impl Into<Event>) {
        if let Err(error) = self.append(Entry { at: Timestamp::now(), event: event.into() }) {
            self.state().failure.get_or_insert(error);
        }
    }

    pub fn info(&self, text: impl Into<String>) {
        self.emit(Note::Info { text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Note::Warning { text: text.into() });
    }

    /// This stage's events so far.
    pub fn events(&self) -> Vec<Event> {
        self.state().events.clone()
    }

    fn append(&self, mut entry: Entry) -> io::Result<()> {
        let mut json = serde_json::to_value(&entry)?;
        if redact(&mut json, &self.redactor()) {
            entry = serde_json::from_value(json.clone())?;
        }
        if let Some((stage, listener)) = &self.listener {
            listener(*stage, &entry.event);
        }
        let mut state = self.state();
        state.events.push(entry.event);
        state.file.as_mut().map_or(Ok(()), |file| file.write_all(format!("{json}\n").as_bytes()))
    }

    /// Writes a value into the record as JSON.
    pub fn save(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let mut json = serde_json::to_value(value)?;
        self.redact(&mut json);
        fs::write(self.folder.join(name), format!("{json:#}\n"))
    }

    pub fn finish(&self, record: &StageRecord) -> io::Result<()> {
        self.save(&format!("{}.json", record.stage), record)?;
        self.state().failure.take().map_or(Ok(()), Err)
    }
}

/// Redacts strings before JSON escapes them, and says whether any changed.
fn redact(json: &mut Json, redactor: &Redactor) -> bool {
    let changed = |text: &str| if let Cow::Owned(clean) = redactor.redact(text) { Some(clean) } else { None };
    match json {
        Json::String(text) => changed(text).map(|clean| *text = clean).is_some(),
        Json::Array(items) => items.iter_mut().map(|item| redact(item, redactor)).filter(|&hit| hit).count() > 0,
        Json::Object(entries) => {
            let has_secret_key = entries.keys().any(|key| changed(key).is_some());
            if has_secret_key {
                let old = std::mem::take(entries);
                entries.extend(old.into_iter().map(|(key, value)| (changed(&key).unwrap_or(key), value)));
            }
            entries.values_mut().map(|value| redact(value, redactor)).filter(|&hit| hit).count() > 0 || has_secret_key
        }
        _ => false,
    }
}
