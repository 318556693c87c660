//! Stand-ins for the few actions that lock files use. Any other needs a real runner.

use std::path::PathBuf;

use awl_policy::glob_matches;
use awl_run::Error;
use awl_syntax::Node;

use super::copy_tree;
use super::job::{JobRun, Outputs};

const ARTIFACTS: &str = "artifacts";

/// A step's `with`.
pub(super) struct Inputs(Outputs);

impl Inputs {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

impl JobRun<'_> {
    /// Says whether the step's action has a stand-in.
    pub(super) async fn run_action(&mut self, step: &Node) -> Result<bool, Error> {
        let action = step.get("uses").and_then(Node::text).and_then(|uses| uses.split('@').next());
        let inputs = Inputs(self.texts(step.get("with"))?);
        match action.unwrap_or_default() {
            "actions/checkout" => self.check_out(&inputs).await?,
            "actions/upload-artifact" => self.upload(&inputs)?,
            // What another run uploaded is not here, and a step's sandbox has a `/tmp` of its own.
            "actions/download-artifact"
                if inputs.get("run-id").is_some_and(|run| run != self.context("/github/run_id"))
                    || self.locate(inputs.get("path").unwrap_or(".")).is_err() =>
            {
                return Ok(false);
            }
            "actions/download-artifact" => self.download(&inputs)?,
            "actions/create-github-app-token" => {
                _ = self.outputs.insert("token".into(), self.runner.site.app_token(self.context("/github/token")))
            }
            // Each local run starts with an empty cache, and no later run would read what it saved.
            "actions/cache" => {}
            "actions/cache/restore" => self.restore_cache(&inputs)?,
            "actions/cache/save" => self.save_cache(&inputs)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn locate(&self, path: &str) -> Result<PathBuf, Error> {
        let located = self.runner.folders.locate(path);
        located.ok_or_else(|| {
            format!("{path} is not in the workspace, $RUNNER_TEMP or /tmp/gh-aw, or is behind a link").into()
        })
    }

    fn upload(&self, inputs: &Inputs) -> Result<(), Error> {
        let store = self.runner.folders.store(ARTIFACTS, inputs.get("name").unwrap_or("artifact"));
        let named = inputs.get("path").unwrap_or_default().lines().map(str::trim).filter(|path| !path.starts_with('!'));
        // A pattern stands for the folder that it starts in.
        let folder =
            |path| -> &str { str::split_once(path, '*').map_or(path, |(head, _)| head.trim_end_matches(|c| c != '/')) };
        let paths: Vec<_> =
            named.filter_map(|path| self.runner.folders.locate(folder(path))).filter(|path| path.exists()).collect();
        let holder = |path: &PathBuf| if path.is_dir() { path.clone() } else { path.with_file_name("") };
        let common = paths.iter().map(holder).reduce(|common, path| {
            common.components().zip(path.components()).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
        });
        match common {
            Some(common) => {
                paths.iter().try_for_each(|path| Ok(copy_tree(path, &store.join(holder(path).strip_prefix(&common)?))?))
            }
            None if inputs.get("if-no-files-found") == Some("error") => Err("there is nothing to upload".into()),
            None => Ok(()),
        }
    }

    fn download(&self, inputs: &Inputs) -> Result<(), Error> {
        let (folders, target) = (self.runner.folders, self.locate(inputs.get("path").unwrap_or("."))?);
        let stored = folders.stored(ARTIFACTS);
        if let Some(name) = inputs.get("name") {
            if !stored.iter().any(|stored| stored == name) {
                return Err(format!("no job uploaded an artifact named {name}").into());
            }
            return Ok(copy_tree(&folders.store(ARTIFACTS, name), &target)?);
        }
        for name in stored.iter().filter(|name| glob_matches(inputs.get("pattern").unwrap_or("*"), name)) {
            let own_folder =
                if inputs.get("merge-multiple") == Some("true") { String::new() } else { name.replace('/', "_") };
            copy_tree(&folders.store(ARTIFACTS, name), &self.locate(&target.join(own_folder).to_string_lossy())?)?;
        }
        Ok(())
    }
}
