//! The Policy's `prompt` section.

use std::collections::BTreeSet;

use awl_policy::experiments::Experiments;
use awl_policy::prompt::{Prompt, PromptFile};
use awl_syntax::expr::ContextPath;
use awl_syntax::template::{self, Origin, Template};
use awl_syntax::{Diagnostics, Node, Sources, Span};

use super::Gathering;
use crate::allowance::MAX_EXPRESSIONS;
use crate::expressions::reads_of;
use crate::frontmatter::{Checkout, Frontmatter};

/// The name of a part of the prompt that no file holds.
const WORKSPACE: &str = "checkouts";

pub(super) fn gather(
    from: &Gathering<'_>,
    front: &Frontmatter,
    experiments: &Experiments,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) -> (Prompt, Vec<(ContextPath, Span)>) {
    let imported = from.imports.iter().flat_map(|import| {
        let with = || import.inputs.entries().iter().map(|entry| (entry.key.clone(), plain(&entry.value))).collect();
        import.sections.iter().map(move |section| PromptFile {
            path: import.path.clone(),
            section: section.clone(),
            with: with(),
        })
    });
    let own = PromptFile { path: from.path.to_owned(), section: None, with: <_>::default() };
    let mut prompt = Prompt { files: imported.chain([own]).collect(), ..Prompt::default() };
    prompt.self_contained = from.is_self_contained(front);
    let workspace = describe(front.checkout.listed());
    if workspace.is_some() {
        prompt.files.insert(0, PromptFile { path: WORKSPACE.into(), section: None, with: <_>::default() });
    }
    // Spans count in a file as `Sources` keeps it.
    let read = |path: &str| {
        if path == WORKSPACE {
            workspace.clone()
        } else if template::is_url(path) {
            Some(String::new())
        } else {
            text_of(from, path, sources).map(|(_, text)| text.to_owned())
        }
    };
    let template = match Template::assemble(&prompt.roots(), read) {
        Ok(template) => template,
        Err(error) => {
            let span =
                text_of(from, &error.file, sources).map_or(Span::NONE, |(source, _)| Span::new(source, error.range));
            diagnostics.error("prompt", span, error.message).help(error.help);
            return (prompt, Vec::new());
        }
    };
    let (mut reads, mut seen) = (Vec::new(), BTreeSet::new());
    for reference in template.references() {
        let span =
            text_of(from, reference.file, sources).map_or(Span::NONE, |(source, _)| Span::new(source, reference.range));
        let name = reference.path.segment(1).unwrap_or_default();
        let is_secret = || front.env.text(name).is_some_and(|value| reads_of(&[], value, "secrets").next().is_some());
        match (reference.origin, reference.path.context()) {
            (Origin::Experiment, _) if !experiments.by_name.contains_key(name) => {
                let known = experiments.by_name.keys().map(String::as_str);
                diagnostics
                    .error("prompt", span, format!("there is no experiment `{name}`"))
                    .help("add it under `experiments`")
                    .suggest(name, known);
            }
            (Origin::Carried, "env") if is_secret() => {
                let message = format!("`env.{name}` holds a secret, which the agent must never see");
                diagnostics.error("secret-in-reach", span, message).help("give it to a tool or a step instead");
            }
            _ => {}
        }
        reads.extend(seen.insert(reference.path.to_string()).then_some((reference.path, span)));
        if reads.len() > MAX_EXPRESSIONS {
            let message = format!("the prompt reads more than {MAX_EXPRESSIONS} different values");
            diagnostics.error("too-large", span, message).help("let a step write them to a file");
            return (prompt, Vec::new());
        }
    }
    prompt.carry(&template);
    let embeds = prompt.self_contained;
    for (path, text) in template.files().filter(|(path, _)| *path == WORKSPACE || (embeds && !template::is_url(path))) {
        prompt.embed(path, &without_settings(text));
    }
    (prompt, reads)
}

/// Tells the agent of checkouts other than the usual one.
fn describe(checkouts: &[Checkout]) -> Option<String> {
    let line = |checkout: &Checkout| {
        let name = checkout.other_repository().unwrap_or("this repository");
        if checkout.multi {
            let folder = Some(checkout.folder()).filter(|folder| !folder.is_empty() && !folder.contains("{{"));
            return format!("- other repositories, each at `OWNER/REPO` under `{}`\n", folder.unwrap_or("."));
        }
        let name = if name.contains("{{") { "another repository" } else { name };
        let place = match checkout.folder() {
            "" => "the workspace itself".to_owned(),
            folder if folder.contains("{{") => "a folder of the workspace".to_owned(),
            folder => format!("`{folder}` in the workspace"),
        };
        format!("- {name}, at {place}{}\n", if checkout.current { ". This is the one to work on" } else { "" })
    };
    let unusual = checkouts
        .iter()
        .filter(|checkout| checkout.current || checkout.other_repository().is_some() || !checkout.folder().is_empty());
    Some(unusual.map(line).collect::<String>())
        .filter(|lines| !lines.is_empty())
        .map(|lines| format!("These are checked out for you:\n\n{lines}"))
}

fn text_of<'a>(from: &Gathering<'_>, path: &str, sources: &'a mut Sources) -> Option<(awl_syntax::SourceId, &'a str)> {
    let known = sources.iter().find(|(_, source)| source.path == path).map(|(id, _)| id);
    let source = known.or_else(|| Some(sources.add(path, &from.compiler.read(path)?)))?;
    Some((source, &sources.get(source).text))
}

/// The lock file already says what the frontmatter does. Its lines stay, empty, since imports may count lines.
fn without_settings(text: &str) -> String {
    match awl_syntax::split_frontmatter(text) {
        Ok(parts) if parts.frontmatter.is_some() => {
            let lines = text[..parts.body.start].matches('\n').count();
            format!("---{}---\n{}", "\n".repeat(lines.saturating_sub(1).max(1)), &text[parts.body])
        }
        _ => text.to_owned(),
    }
}

/// A parameter that holds a secret is for the import's settings, and never reaches its prompt.
fn plain(value: &Node) -> Node {
    let mut value = value.clone();
    value.walk_mut(&mut |_, node| {
        if node
            .as_str()
            .is_some_and(|text| text.contains("github.token") || reads_of(&[], text, "secrets").next().is_some())
        {
            *node = "***".into();
        }
    });
    value
}
