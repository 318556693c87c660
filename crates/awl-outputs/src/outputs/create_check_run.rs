//! `create-check-run`: reports a result among the checks of a commit.

use awl_syntax::Word;

use super::prelude::*;
use crate::common::Target;

#[derive(Clone, Debug, Config)]
pub(crate) struct CreateCheckRun {
    /// The name of the check; by default that of the workflow, with `(Result)` after it.
    name: String,
    /// The pull request whose head gets it: `triggering`, a number or `"*"`. By default, the commit of the run.
    target: Option<Setting<Target>>,
    /// What to show where the agent gives nothing.
    output: Fallback,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    conclusion: Conclusion,
    title: Option<String>,
    /// Markdown.
    summary: Option<String>,
    /// Details, in Markdown.
    text: Option<String>,
    annotations: Vec<Annotation>,
    #[config(alias = "pr_number", alias = "pull_number", alias = "pr")]
    pull_request_number: Option<Reference>,
}

pub(crate) struct Write {
    pull: Option<Item>,
    conclusion: Conclusion,
    title: Text,
    summary: Body,
    /// The rest of its `output`.
    details: Json,
}

impl Output for CreateCheckRun {
    const SPEC: Spec = Spec::new(1).with_body().reviewable();
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Report a result as a check.")
            .allow("pull_request_number", self.target.as_deref() == Some(&Target::Any));
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::Checks);
        if self.target.is_some() {
            needs.read(Scope::PullRequests);
        }
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let triggering = check
            .run
            .subject()
            .filter(|subject| subject.kind == SubjectKind::PullRequest)
            .map(|subject| subject.number);
        let pull = match (self.target.as_deref(), &arguments.pull_request_number, triggering) {
            (None, ..) => None,
            (_, Some(given), _) => Some(check.resolve(given)?),
            (Some(&Target::Number(number)), ..) | (_, _, Some(number)) => Some(check.run.item(&check.repo(), number)),
            _ => refuse!("this run has no pull request to report on"),
        };
        if arguments.annotations.len() > 50 {
            refuse!("a check takes 50 annotations");
        }
        let mut annotations = Vec::new();
        for note in &arguments.annotations {
            let (start, message) = (note.start_line.max(1), check.text("message", &note.message)?);
            admit_bytes("message", &message)?;
            annotations.push(json!({
                "path": crate::references::file_path("path", &note.path)?,
                "start_line": start,
                "end_line": note.end_line.unwrap_or(start).max(start),
                "annotation_level": note.annotation_level.word(),
                "message": message,
            }));
        }
        let summary = check.body("summary", arguments.summary.as_ref().unwrap_or(&self.output.summary))?;
        let text = check.text("text", arguments.text.as_deref().unwrap_or_default())?;
        admit_bytes("summary", &summary.to_string()).and(admit_bytes("text", &text))?;
        Ok(Write {
            title: check.title("title", "", arguments.title.as_ref().unwrap_or(&self.output.title))?,
            summary,
            details: json!({ "text": text, "annotations": annotations }),
            conclusion: arguments.conclusion,
            pull,
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("report the check \"{}\" as `{}`", write.title, write.conclusion.word()))
            .with(Some(&write.summary))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let run = writer.run();
        let (repo, of_event) = (&run.context.repository, run.context.event["pull_request"]["head"]["sha"].as_str());
        let sha = match &write.pull {
            Some(item) if run.seen_head(item).is_none() => writer.live().pull(item).await?.head.sha,
            _ => of_event.unwrap_or(&run.context.sha).to_owned(),
        };
        // A passing check may be all that a merge waits for.
        let conclusion = if writer.session.caution.is_some() { Conclusion::ActionRequired } else { write.conclusion };
        // Under the workflow's own name, GitHub would fold it into the workflow's entry.
        let is_named = !self.name.is_empty() && self.name != run.workflow.name;
        let name = if is_named { self.name.clone() } else { format!("{} (Result)", run.workflow.name) };
        let mut output = write.details.clone();
        (output["title"], output["summary"]) = (json!(write.title), json!(writer.cautioned(&write.summary)));
        let body = json!({
            "name": name,
            "head_sha": sha,
            "external_id": writer.key.trailer(),
            "details_url": run.context.run_url(),
            "status": "completed",
            "conclusion": conclusion.word(),
            "output": output,
        });
        let list = || async {
            let checks = writer.github().get(route!("/repos/{repo}/commits/{sha}/check-runs", repo, sha));
            Ok(checks.query("filter", "all").under("check_runs").all::<CheckRun>().await?)
        };
        let made = writer
            .create(&writer.key, list, || {
                send(writer.github().post(route!("/repos/{repo}/check-runs", repo)).body(&body))
            })
            .await?;
        writer.made(None, &made.html_url.unwrap_or_default());
        Ok(())
    }
}

/// Unlike a body's, GitHub's limit for these is in bytes: 65,535, less room for a caution.
fn admit_bytes(argument: &str, text: &str) -> Result<(), Refusal> {
    const MOST: usize = 65_000;
    if text.len() > MOST {
        refuse!("`{argument}` has {} bytes, and may have {MOST}; shorten it", text.len());
    }
    Ok(())
}

#[derive(Clone, Debug, Config)]
struct Fallback {
    /// The title.
    title: String,
    /// The summary.
    summary: String,
}

#[derive(Clone, Copy, Config)]
#[config(snake_case)]
enum Conclusion {
    Success,
    Failure,
    Neutral,
    Cancelled,
    Skipped,
    TimedOut,
    ActionRequired,
}

#[derive(Config)]
#[config(snake_case)]
struct Annotation {
    #[config(required)]
    path: String,
    #[config(required)]
    start_line: u32,
    end_line: Option<u32>,
    annotation_level: Level,
    #[config(required)]
    message: String,
}

#[derive(Clone, Copy, Default, Config)]
enum Level {
    Notice,
    #[default]
    Warning,
    Failure,
}

#[derive(serde::Deserialize)]
struct CheckRun {
    html_url: Option<String>,
    external_id: Option<String>,
}

impl Marked for CheckRun {
    fn marked_text(&self) -> &str {
        self.external_id.as_deref().unwrap_or_default()
    }
}
