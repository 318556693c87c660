//! Skills that a workflow asks for by name.

use awl_syntax::{Config, Credential, Node, Reader};

use crate::Repository;

/// A folder that is a skill or holds some.
#[derive(Clone, Debug, PartialEq, Config)]
#[config(check = check)]
pub struct SkillSource {
    /// `owner/repo@ref`, `owner/repo/path@ref`, or a path in this repository.
    #[config(shorthand, required)]
    pub skill: String,
    /// A token that can read the other repository.
    pub github_token: Option<Credential>,
}

/// Where a skill is.
#[derive(Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// The other repository, and its ref.
    pub remote: Option<(Repository, &'a str)>,
    /// From the repository's root, with no slash at either end.
    pub path: &'a str,
}

impl SkillSource {
    pub fn place(&self) -> Option<Place<'_>> {
        let (remote, path) = match self.skill.split_once('@') {
            None => (None, self.skill.trim_start_matches("./")),
            Some((name, git_ref)) => {
                let (repository, path) = name.split_at(name.match_indices('/').nth(1).map_or(name.len(), |(at, _)| at));
                (Some((repository.parse().ok()?, git_ref)), path.trim_start_matches('/'))
            }
        };
        let stays_inside = !path.starts_with('/') && path.split('/').all(|part| part != "..");
        let is_whole = remote.as_ref().map_or(!path.is_empty(), |(_, git_ref)| !git_ref.is_empty());
        (stays_inside && is_whole).then(|| Place { remote, path: path.trim_end_matches('/') })
    }
}

fn check(source: &SkillSource, node: &Node, reader: &mut Reader<'_>) {
    match source.place() {
        _ if source.skill.contains("${{") => {}
        None => {
            reader
                .invalid(node.span, "names no skill")
                .help("write `owner/repo/path@commit`, or a path in this repository");
        }
        Some(Place { remote: Some((_, git_ref)), .. }) if git_ref.len() != 40 || hex::decode(git_ref).is_err() => {
            let message = format!("whoever can move `{git_ref}` can change what the agent is told");
            reader.diagnostics.warning("unpinned-skill", node.span, message).help("name a commit after `@`");
        }
        Some(_) => {}
    }
}
