//! `upload-asset`: puts a file on a branch of its own, so that published text can show it.

use sha2::{Digest, Sha256};

use super::prelude::*;
use crate::attach::{Attachment, Collector};
use crate::change::Remote;
use crate::shared::code::branch_name;

#[derive(Clone, Debug, Config)]
pub(crate) struct UploadAsset {
    /// The branch; by default `assets/` and the name of the workflow. A new one must start with `assets/`.
    branch: String,
    /// The largest file, in KB.
    #[config(default = Setting::new(10240))]
    max_size: Setting<usize>,
    /// The endings that a file may have.
    #[config(default = Names::new([".png", ".jpg", ".jpeg"].map(String::from).to_vec().into()))]
    allowed_exts: Names,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    path: String,
}

pub(crate) struct Write {
    branch: String,
    name: String,
    url: String,
    content: Vec<u8>,
}

impl Output for UploadAsset {
    const SPEC: Spec = Spec::new(10).leaves(Trace::Key);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Publish a file, and get the address by which your texts can show it.")
            .say_list("Allowed endings", &self.allowed_exts);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Contents);
    }

    async fn attach(
        &self,
        arguments: &Arguments,
        collector: &mut Collector<'_>,
    ) -> Result<Option<Attachment>, Refusal> {
        let file = collector.file(&arguments.path, &arguments.path, self.max_size.saturating_mul(1024)).await?;
        Ok(Some(Attachment::Files(vec![file])))
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let [file] = check.files()? else { refuse!("the proposal must have one file") };
        let (content, path) = (check.part(&file.part)?, arguments.path.to_lowercase());
        let mut endings =
            self.allowed_exts.iter().map(|ending| format!(".{}", ending.trim_start_matches('.').to_lowercase()));
        let Some(ending) = endings.find(|ending| path.ends_with(ending)) else {
            refuse!("the file must end in one of {}", listed(self.allowed_exts.iter()));
        };
        if content.len() > self.max_size.saturating_mul(1024) {
            refuse!("the file is over the limit of {} KB", *self.max_size);
        }
        let (run, name) = (check.run, format!("{}{ending}", hex::encode(Sha256::digest(content))));
        let branch = branch_name(&if self.branch.is_empty() {
            format!("assets/{}", run.workflow.name)
        } else {
            self.branch.clone()
        });
        let url = format!("{}/{}/blob/{branch}/{name}?raw=true", run.context.server_url, run.context.repository);
        Ok(Write { branch, name, url, content: content.to_vec() })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("publish {} as a file of {} bytes", write.url, write.content.len()))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (remote, branch) = (Remote::new(writer, &writer.run().context.repository), &write.branch);
        let mut tries = 0;
        loop {
            let tip = remote.tip(branch).await?;
            if tip.is_none() && !branch.starts_with("assets/") {
                refuse!("the branch `{branch}` does not exist, and a new one must start with `assets/`");
            }
            if writer.recall(&writer.key, || remote.history(branch)).await?.is_some() {
                break;
            }
            let entry = json!({ "path": write.name, "mode": "100644", "type": "blob", "sha": remote.store_blob(&write.content).await? });
            let mut tree = json!({ "tree": [entry] });
            if let Some(tip) = &tip {
                tree["base_tree"] = json!(tip.tree());
            }
            let (tree, tip) = (remote.store("trees", &tree).await?["sha"].take(), tip.map(|tip| tip.sha));
            let commit = json!({ "message": format!("Add an asset\n\n{}", writer.key.trailer()), "tree": tree, "parents": tip.as_slice() });
            let commit = crate::live::pick(remote.store("commits", &commit).await?, "/sha", false)?;
            match remote.set_branch(branch, tip, commit, false).await {
                // Another run has moved the branch.
                Err(Failure::GitHub(error))
                    if tries < 3 && error.status() == Some(awl_github::StatusCode::UNPROCESSABLE_ENTITY) =>
                {
                    tries += 1
                }
                moved => break moved?,
            }
        }
        writer.made(None, &write.url);
        Ok(())
    }
}
