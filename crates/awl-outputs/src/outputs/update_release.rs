//! `update-release`: changes the notes of a release.

use super::prelude::*;
use crate::shared::editing::{Operation, Revision};

/// GitHub's limit, in characters.
const LONGEST_NOTES: usize = 125_000;

#[derive(Clone, Debug, Config)]
pub(crate) struct UpdateRelease {}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// By default, that of the release that started this run.
    tag: Option<String>,
    #[config(required)]
    operation: Operation,
    /// Markdown.
    #[config(required)]
    body: String,
}

pub(crate) struct Write {
    repo: Repository,
    tag: String,
    revision: Revision,
}

impl Output for UpdateRelease {
    const SPEC: Spec = Spec::new(1).in_repository().with_body().reviewable();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Change the notes of a release.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Contents);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let of_event = check.run.context.event["release"]["tag_name"].as_str();
        let Some(tag) = arguments.tag.as_deref().filter(|tag| !tag.is_empty()).or(of_event) else {
            refuse!("`tag` is missing")
        };
        let tag = admit(&[], "tag", tag)?;
        Ok(Write {
            repo: check.repo(),
            tag,
            revision: Revision { operation: arguments.operation, body: check.body("body", &arguments.body)? },
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("change the notes of the release `{}`", write.tag)).with(Some(&write.revision.body))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let look = || async { Ok(vec![find(write, writer).await?]) };
        let release = match writer.recall(&writer.key, look).await? {
            Some(release) => release,
            None => {
                let current = find(write, writer).await?;
                // Without its tag, GitHub takes a draft's tag away.
                let changes = json!({ "body": write.revision.within(LONGEST_NOTES, current.marked_text(), writer)?, "tag_name": current.tag_name });
                let patch = || {
                    send(
                        writer
                            .github()
                            .patch(route!("/repos/{repo}/releases/{id}", write.repo, current.id))
                            .body(&changes),
                    )
                };
                writer.create_new(&writer.key, look, patch).await?
            }
        };
        writer.made(None, &release.html_url);
        Ok(())
    }
}

#[derive(serde::Deserialize)]
struct Release {
    id: u64,
    tag_name: String,
    html_url: String,
    body: Option<String>,
}

impl Marked for Release {
    fn marked_text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

/// A draft is found only in the list, and only by a token that may write.
async fn find(write: &Write, writer: &Writer<'_>) -> Result<Release, Failure> {
    let Write { repo, tag, .. } = write;
    if let Some(release) =
        writer.github().get(route!("/repos/{repo}/releases/tags/{tag}", repo, tag)).optional().await?
    {
        return Ok(release);
    }
    let draft = writer
        .github()
        .get(route!("/repos/{repo}/releases", repo))
        .find(|release: &Release| release.tag_name == *tag)
        .await?;
    draft.ok_or_else(|| Refusal(format!("{repo} has no release `{tag}`")).into())
}
