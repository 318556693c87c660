use awl_syntax::Span;

use super::{Findings, Rule, Subject};
use crate::actions::Step;
use crate::shell;

pub(super) const RULE: Rule = Rule {
    id: "post-steps",
    finds: "A step after the agent that runs something from the workspace, such as `./script.sh`, `npm test` or a \
        local action. The agent could have changed it, and the step runs outside the sandbox with the network open. \
        It is a warning; if the step also has a secret, it is an error in strict mode.",
    remedy: "let the agent run it in the sandbox, or copy it out of the workspace in `steps` and run the copy",
    check,
};

/// Programs that take their instructions from files in the current folder.
const BUILDERS: &[&str] = &[
    "bun",
    "bundle",
    "cargo",
    "cmake",
    "composer",
    "dotnet",
    "go",
    "gradle",
    "just",
    "make",
    "mix",
    "mvn",
    "npm",
    "npx",
    "pnpm",
    "poetry",
    "pre-commit",
    "pytest",
    "rake",
    "task",
    "tox",
    "uv",
    "yarn",
];
const INTERPRETERS: &[&str] =
    &[".", "bash", "deno", "node", "perl", "pwsh", "python", "python3", "ruby", "sh", "source"];

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let [_, after] = subject.around_agent();
    for step in after {
        let Some((what, span)) = runs_the_workspace(step) else { continue };
        let report =
            if super::secret_in_reach::secrets_of(step).is_empty() { Findings::warning } else { Findings::strict };
        report(findings, span, format!("`{what}` runs files that the agent could have changed, outside the sandbox"));
    }
}

/// What a step runs of the workspace's files, and where it says so.
pub(super) fn runs_the_workspace(step: &Step) -> Option<(String, Span)> {
    let local = step.uses.as_ref().filter(|uses| uses.target.starts_with("./"));
    local.map(|uses| (uses.target.clone(), uses.span)).or_else(|| {
        let script = step.run.as_ref()?;
        Some((shell::commands(script).into_iter().find_map(from_workspace)?, script.span))
    })
}

fn from_workspace(words: Vec<&str>) -> Option<String> {
    let in_reach = |word: &str| {
        let word = word.trim_matches(['"', '\'']);
        word.contains("GITHUB_WORKSPACE")
            || word.starts_with("/tmp/gh-aw/agent")
            || !word.starts_with(['/', '$', '~', '<', '-'])
    };
    match words.as_slice() {
        [program, ..] if BUILDERS.contains(program) || (program.contains('/') && in_reach(program)) => {
            Some((*program).to_owned())
        }
        [program, file, ..] if INTERPRETERS.contains(program) && in_reach(file) => Some(format!("{program} {file}")),
        _ => None,
    }
}
