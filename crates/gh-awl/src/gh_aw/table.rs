//! The commands and flags of gh-aw that awl does not have. The reference page is made from this.

pub(crate) struct Flags {
    /// Between commas; `*` is any.
    pub(crate) commands: &'static str,
    /// Between spaces. One that has no effect ends in `=` if a value follows it.
    pub(crate) flags: &'static str,
    pub(crate) reason: &'static str,
}

const fn of(commands: &'static str, flags: &'static str, reason: &'static str) -> Flags {
    Flags { commands, flags, reason }
}

/// Each with what to do instead.
pub(crate) const REFUSED_COMMANDS: &[(&str, &str)] = &[
    ("checks", "use `gh pr checks`"),
    ("edit", "edit the Markdown file; `awl lsp` checks it as you type"),
    ("format", "awl keeps a file's layout; `awl fix` updates older spellings"),
    ("graders", "use `evals`, and `awl experiments` to compare their answers"),
    ("hash-frontmatter", "`awl compile --check` says whether a lock file is fresh"),
    ("lint", "use `awl validate --actionlint`"),
    ("models", "docs/costs.md has the prices, and `awl audit` shows the models of a run"),
    ("pr", "push the branch to the other repository, and use `gh pr create`"),
    ("project", "use `gh project create`"),
    ("sessions", "use `awl audit RUN --full`, or `--json`"),
    ("work", "keep the queue in issues or in `repo-memory`"),
    ("work-queue", "keep the queue in issues or in `repo-memory`"),
];

pub(crate) const NO_EFFECT: &[Flags] = &[
    of("*", "--verbose -v --banner", "awl prints the same with or without it"),
    of("add-wizard", "--no-config", "awl never runs a package's `config` steps"),
    of("audit", "--parse", "the report always has the agent's calls; `--format markdown` gives Markdown"),
    of("audit", "--models", "the report always has the cost by model"),
    of("audit, logs", "--artifacts=", "a run's whole record is one small artifact"),
    of(
        "compile",
        "--action-mode= --action-tag= --actions-repo= --gh-aw-ref=",
        "jobs run the binary that `awl.json` pins, and no action of gh-aw's",
    ),
    of("compile", "--approve", "`awl diff` shows what a change allows, and nothing waits for approval"),
    of("compile", "--force", "it is for `--dependabot`"),
    of("compile", "--no-lint --no-logo", "awl runs a linter only when asked, and prints no logo"),
    of("compile, validate", "--fail-fast --show-all", "every mistake is reported"),
    of("compile, validate", "--no-check-update", "awl never looks for a newer version"),
    of("compile, validate", "--validate-images", "an image that cannot be pinned is an error already"),
    of("deploy", "--cool-down=", "it installs exactly the version that you name"),
    of("forecast", "--concurrency=", "eight runs are read at a time"),
    of("logs", "--firewall", "every run has the firewall"),
    of("upgrade", "--pre-releases", "it moves a repository to the awl that you run, and never replaces that"),
];

pub(crate) const REFUSED: &[Flags] = &[
    of("audit", "--experiment --variant", "choose the runs with `awl logs --audit`, which takes it"),
    of("audit", "--group", "use `awl health`, or `awl logs --audit`"),
    of("compile", "--dependabot", "write the manifests yourself"),
    of("compile", "--environment", "set `environment` in the workflow"),
    of("compile", "--fix", "run `awl fix --write` first"),
    of("compile", "--force-refresh-action-pins", "use `awl upgrade`, or delete the entry in `actions-lock.json`"),
    of("compile", "--ghes", "set `ghes` in `aw.json`, so that every machine compiles the same"),
    of("compile", "--models", "a run warns of a model that has no known price"),
    of("compile", "--require-self-hosted-runners", "set `runs-on` and `runs-on-slim`"),
    of("compile", "--runner-guard --yamllint --syft --grype --grant", "run that scanner yourself on the lock files"),
    of("compile", "--trial --logical-repo", "use `awl trial` or `awl try`"),
    of("experiments", "--outcome", "name `outcome:accepted` among the experiment's metrics"),
    of("logs", "--episodes --train --tool-graph", "`--audit` lists each run's calls"),
    of("logs", "--graders", "use `evals`, and `--evals` to find their runs"),
    of("logs", "--no-firewall", "no run is without the firewall"),
    of("logs", "--summary-file", "redirect the output of `--json`"),
    of("logs, outcomes", "--outcomes-dir", "redirect the output of `awl outcomes --json`"),
    of("mcp", "--inspector", "`awl mcp inspect` shows each tool and its arguments"),
    of(
        "mcp-server",
        "--port -p --validate-actor",
        "it serves one agent over standard input and output, with your login",
    ),
    of("mcp-server", "--cmd", "it always runs this awl"),
    of("mcp-server", "--allow-write-tools", "no tool writes to GitHub; run those commands yourself"),
    of("validate", "--engine -e", "use `awl compile --no-emit --engine`"),
];
