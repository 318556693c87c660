//! Fills the workflow's template with the run's values, and leaves the result in the record.

use std::fs;

use awl_policy::wire;
use awl_record::events::activation::ActivationEvent;
use awl_syntax::expr::{ContextPath, Expression, Scope};
use awl_syntax::template::{DefinitionKind, Origin, Reference};
use awl_text::{Audience, HostRule, Rules, Sanitized, Sanitizer, without_invisible};
use serde_json::{Value as Json, json};

use super::preamble::preamble;
use super::sources::Files;
use super::trigger::Trigger;
use crate::{Error, Job};

/// Authors put step outputs into variables, and Linux refuses one over 128 KiB.
const OUTPUT_BYTES: usize = 100 * 1024;

pub(super) async fn build(job: &Job, trigger: &Trigger<'_>, files: &mut Files<'_>) -> Result<(), Error> {
    let template = files.template().await?;
    let links = job.policy.network.links();
    let server = job.context.server_url.split_once("://").map(|(_, host)| host.to_ascii_lowercase());
    let allow_host = HostRule::new(move |host| links.contains(host) || server.as_deref() == Some(host));
    let sanitizer = Sanitizer::new(Rules { audience: Audience::Agent, allow_host, ..Rules::default() });
    let values = Values {
        job,
        github: json!({"github": facts(job, trigger)}),
        sanitized: sanitized_words(job, trigger, &sanitizer),
        experiments: crate::experiments::assign(job).await?,
        sanitizer,
    };
    let mut contexts = json!({});
    for reference in template.references().iter().filter(|reference| reference.origin != Origin::ImportInput) {
        let slot = reference.path.segments().iter().fold(&mut contexts, |object, name| {
            if !object.is_object() {
                *object = json!({});
            }
            &mut object[name.to_ascii_lowercase()]
        });
        *slot = values.of(reference)?;
    }
    let rendered = template.render(&contexts)?;
    if rendered.text.trim().is_empty() {
        return Err("the prompt is empty; write the agent's task below the frontmatter".into());
    }

    let (folder, redactor) = (job.recorder.folder(), job.recorder.redactor());
    let prompt = format!("{}\n{}", preamble(job, trigger), rendered.text);
    fs::write(folder.join(wire::PROMPT_FILE), &*redactor.redact(&prompt))?;
    for definition in &rendered.definitions {
        let (parent, file) = match definition.kind {
            DefinitionKind::Agent => (folder.join("agents"), format!("{}.md", definition.name)),
            DefinitionKind::Skill => (folder.join("skills").join(&definition.name), "SKILL.md".to_owned()),
        };
        fs::create_dir_all(&parent)?;
        fs::write(parent.join(file), &*redactor.redact(&definition.text))?;
    }
    let files: indexmap::IndexSet<_> = template.files().map(|(path, _)| path.to_owned()).collect();
    job.recorder.emit(ActivationEvent::Prompt { bytes: prompt.len(), files: files.into_iter().collect() });
    Ok(())
}

/// The `github` context.
fn facts(job: &Job, trigger: &Trigger<'_>) -> Json {
    let context = &job.context;
    json!({
        "actor": trigger.actor,
        "event": trigger.event,
        "event_name": context.event_name,
        "job": job.env.get("GITHUB_JOB"),
        "owner": context.repository.owner,
        "repository": context.repository.to_string(),
        "repository_owner": context.repository.owner,
        "run_attempt": context.attempt.to_string(),
        "run_id": context.run_id.to_string(),
        "run_number": job.env.get("GITHUB_RUN_NUMBER"),
        "server_url": context.server_url,
        "sha": context.sha,
        "workflow": job.env.get("GITHUB_WORKFLOW").unwrap_or(&job.policy.workflow.name),
        "workspace": job.workspace,
    })
}

/// `steps.sanitized.outputs`, whole. The step's own outputs get a shorter copy.
fn sanitized_words(job: &Job, trigger: &Trigger<'_>, sanitizer: &Sanitizer) -> Json {
    let words = trigger.words();
    let (title, body) = (sanitizer.title(words.title), sanitizer.sanitize(words.body));
    for removal in [&title, &body].into_iter().flat_map(Sanitized::removed) {
        job.recorder.emit(ActivationEvent::Sanitized { removal: removal.clone() });
    }
    // A title is plain text, but here it is read as Markdown.
    let text =
        if title.is_empty() { body.clone() } else { sanitizer.sanitize(format!("{title}\n\n{body}").trim_end()) };
    let short = Sanitizer::new(Rules { max_bytes: OUTPUT_BYTES, ..sanitizer.rules().clone() });
    let outputs = [("text", text), ("title", title), ("body", body)].map(|(name, value)| {
        job.set_output(name, if value.len() > OUTPUT_BYTES { short.sanitize(&value) } else { value.clone() });
        (name.to_owned(), Json::from(value.into_string()))
    });
    let commands = [("slash_command", &trigger.command), ("label_command", &trigger.label)];
    outputs.into_iter().chain(commands.map(|(name, given)| (name.to_owned(), json!(given)))).collect()
}

struct Values<'a> {
    job: &'a Job,
    github: Json,
    sanitized: Json,
    experiments: Json,
    sanitizer: Sanitizer,
}

impl Values<'_> {
    fn of(&self, Reference { path, origin, file, .. }: &Reference<'_>) -> Result<Json, Error> {
        let last = path.segments().last().map_or("", String::as_str);
        let value = match origin {
            Origin::Sanitized => return Ok(self.sanitized[last.to_ascii_lowercase()].clone()),
            Origin::Run | Origin::Event | Origin::ImportInput => {
                Expression::parse(&path.to_string())?.evaluate(&Scope::new(&self.github))?
            }
            Origin::Experiment => self.experiments.get(last).cloned().ok_or_else(|| unknown(path, file))?,
            Origin::Carried => {
                let json = self.job.policy.prompt.values.get(&path.to_string()).ok_or_else(|| unknown(path, file))?;
                if json.is_empty() { Json::Null } else { serde_json::from_str(json)? }
            }
        };
        // Inputs and outputs come from those who may write here, and an address in one is meant to be used.
        let is_anyones = *origin == Origin::Event
            && !path.starts_with("github.event.inputs")
            && ["title", "name"].iter().any(|name| name.eq_ignore_ascii_case(last));
        Ok(match value {
            Json::String(text) if is_anyones => self.sanitizer.title(&text).into_string().into(),
            Json::String(text) => without_invisible(&text).into(),
            other => other,
        })
    }
}

fn unknown(path: &ContextPath, file: &str) -> String {
    format!("{file} uses `{path}`, which the lock file does not carry. Run `awl compile` and commit the result")
}
