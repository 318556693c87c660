//! Sets up the languages that the author names, and those that their steps and tools call.

use awl_syntax::Diagnostics;

use super::Plan;
use crate::actions::Step;
use crate::frontmatter::Runtime;
use crate::{pins, shell};

struct Language {
    id: &'static str,
    action: &'static str,
    /// The input that takes the version, and gh-aw's default for it.
    version: (&'static str, &'static str),
    commands: &'static [&'static str],
    /// Caches are off, because the agent could poison them for later runs.
    inputs: &'static [(&'static str, &'static str)],
}

const fn language(
    id: &'static str,
    action: &'static str,
    version: (&'static str, &'static str),
    commands: &'static [&'static str],
    inputs: &'static [(&'static str, &'static str)],
) -> Language {
    Language { id, action, version, commands, inputs }
}

const LANGUAGES: &[Language] = &[
    language("bun", "oven-sh/setup-bun", ("bun-version", "1.1"), &["bun", "bunx"], &[("no-cache", "true")]),
    language("deno", "denoland/setup-deno", ("deno-version", "2.x"), &["deno"], &[]),
    language("dotnet", "actions/setup-dotnet", ("dotnet-version", "8.0"), &["dotnet"], &[]),
    language(
        "elixir",
        "erlef/setup-beam",
        ("elixir-version", "1.17"),
        &["elixir", "mix", "iex"],
        &[("otp-version", "27")],
    ),
    language("go", "actions/setup-go", ("go-version", "1.25"), &["go"], &[("cache", "false")]),
    language("haskell", "haskell-actions/setup", ("ghc-version", "9.10"), &["ghc", "ghci", "cabal", "stack"], &[]),
    language(
        "java",
        "actions/setup-java",
        ("java-version", "21"),
        &["java", "javac", "mvn", "gradle"],
        &[("distribution", "temurin")],
    ),
    language(
        "node",
        "actions/setup-node",
        ("node-version", "24"),
        &["node", "npm", "npx", "yarn", "pnpm"],
        &[("package-manager-cache", "false")],
    ),
    language("python", "actions/setup-python", ("python-version", "3.12"), &["python", "python3", "pip", "pip3"], &[]),
    language("ruby", "ruby/setup-ruby", ("ruby-version", "3.3"), &["ruby", "gem", "bundle"], &[]),
    language("uv", "astral-sh/setup-uv", ("version", ""), &["uv", "uvx"], &[("enable-cache", "false")]),
];

pub(super) fn steps(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> Vec<Step> {
    let front = plan.front;
    let own = || front.pre_steps.iter().chain(&front.steps).chain(&front.pre_agent_steps);
    let scripts = front.steps.iter().filter_map(|step| step.run.as_ref()).map(|script| script.as_str());
    let servers = plan
        .policy
        .tools
        .servers
        .values()
        .filter(|server| server.container.is_none())
        .filter_map(|server| server.command.as_deref());
    let called: Vec<&str> = scripts.chain(servers).flat_map(shell::commands).map(|words| words[0]).collect();
    let mut steps = Vec::new();
    for language in LANGUAGES {
        let named = front.runtimes.get(language.id);
        let is_called = called.iter().any(|command| language.commands.contains(command));
        let is_set_up = own().any(|step| step.is_action(language.action));
        if named.is_some() || (is_called && !is_set_up) {
            steps.push(set_up(language.id, Some(language), named.unwrap_or(&Runtime::default())));
        }
    }
    for (id, runtime) in front.runtimes.iter().filter(|(id, _)| LANGUAGES.iter().all(|known| known.id != *id)) {
        if runtime.action_repo.is_some() && runtime.action_version.is_some() {
            steps.push(set_up(id, None, runtime));
        } else {
            let warning =
                diagnostics.warning("no-effect", runtime.span, format!("awl has no action that sets up `{id}`"));
            let closest = awl_syntax::closest(id, LANGUAGES.iter().map(|known| known.id));
            warning
                .help(closest.map_or("give its `action-repo` and `action-version`".into(), |id| {
                    format!("did you mean `{id}`?")
                }));
        }
    }
    steps
}

fn set_up(id: &str, language: Option<&Language>, runtime: &Runtime) -> Step {
    let named = runtime.action_repo.as_ref().map(|action| action.as_str());
    let action = named.or(language.map(|language| language.action)).unwrap_or_default();
    let target = match &runtime.action_version {
        Some(version) => format!("{action}@{version}"),
        None => pins::with_version(action).unwrap_or_else(|| format!("{action}@v1")),
    };
    let mut step = Step { condition: runtime.condition.clone(), ..Step::action(&format!("Set up {id}"), &target) };
    step.uses.iter_mut().for_each(|uses| uses.span = runtime.span);
    let other = if id == "rust" { "toolchain" } else { "version" };
    let (input, default) = language.map_or((other, ""), |language| language.version);
    let version = Some(runtime.version.as_deref().unwrap_or(default)).filter(|version| !version.is_empty());
    let inputs = language.map_or(&[][..], |language| language.inputs);
    inputs.iter().fold(step.with_some(input, version), |step, (input, value)| step.with(input, *value))
}
