//! The Actions cache, for the single files that memory keeps in it. It lasts as long as the local run.

use std::fs;

use awl_run::Error;

use super::actions::Inputs;
use super::job::JobRun;

const CACHES: &str = "caches";
/// Beside the entries, which are numbered from 0: their keys, a line each.
const KEYS: &str = "keys";

impl JobRun<'_> {
    fn cache_keys(&self) -> Vec<String> {
        let keys = fs::read_to_string(self.runner.folders.store(CACHES, "files").join(KEYS)).unwrap_or_default();
        keys.lines().map(Into::into).collect()
    }

    /// Keeps the file, unless its key is taken. The author's folders are left out: no later run would read them.
    pub(super) fn save_cache(&self, inputs: &Inputs) -> Result<(), Error> {
        let (store, mut keys) = (self.runner.folders.store(CACHES, "files"), self.cache_keys());
        let file = inputs.get("path").and_then(|path| self.runner.folders.locate(path)).filter(|file| file.is_file());
        if let Some((file, key)) = file.zip(inputs.get("key")).filter(|(_, key)| !keys.iter().any(|taken| taken == key))
        {
            fs::create_dir_all(&store)?;
            fs::copy(file, store.join(keys.len().to_string()))?;
            keys.push(key.into());
            fs::write(store.join(KEYS), keys.join("\n"))?;
        }
        Ok(())
    }

    /// Brings back the newest entry whose key starts with the first of the wanted keys that any does.
    pub(super) fn restore_cache(&mut self, inputs: &Inputs) -> Result<(), Error> {
        let keys = self.cache_keys();
        let mut wanted = inputs.get("key").into_iter().chain(inputs.get("restore-keys").unwrap_or_default().lines());
        if let Some(index) = wanted.find_map(|start| keys.iter().rposition(|key| key.starts_with(start.trim()))) {
            let file = self.locate(inputs.get("path").unwrap_or_default())?;
            fs::create_dir_all(file.with_file_name(""))?;
            fs::copy(self.runner.folders.store(CACHES, "files").join(index.to_string()), file)?;
            self.outputs.insert("cache-matched-key".into(), keys[index].clone());
        }
        Ok(())
    }
}
