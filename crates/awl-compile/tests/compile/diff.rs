use awl_compile::diff::{Direction, changes};
use awl_compile::{WORKFLOWS_FOLDER, diff};
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository, lock};

/// Each row is a setting with `@` for its value, then a narrower value and a wider one.
const WIDENINGS: &[(&str, &str, &str)] = &[
    ("on: [issues, @]", "issues", "push"),
    ("on: {issues: {types: @}}", "[opened]", "[opened, edited]"),
    ("on: {push: {branches: @}}", "[main]", "[main, dev]"),
    ("on: {push: {paths-ignore: @}}", "[a, b]", "[a]"),
    ("on: @", "weekly", "hourly"),
    ("on: {issues: , roles: @}", "[admin]", "[admin, read]"),
    ("on: {issues: , roles: @}", "", "all"),
    ("on: {issues: , bots: @}", "", "[robot]"),
    ("on: {issues: , skip-bots: @}", "[robot]", ""),
    ("on: {issues: , skip-if-match: {query: q, max: @}}", "1", "2"),
    ("on: {issues: , stop-after: @}", "2040-01-01", ""),
    ("on: {issues: , stale-check: @}", "", "false"),
    ("user-rate-limit: {max-runs-per-window: @}", "1", "2"),
    ("user-rate-limit: {max-runs-per-window: 1, window: @}", "60", "5"),
    ("if: @", "github.actor == 'a' && github.ref == 'b'", "github.actor == 'a'"),
    ("strict: @", "true", "false"),
    ("permissions: {contents: read, actions: @}", "none", "read"),
    ("max-ai-credits: @", "100", "200"),
    ("max-ai-credits: @", "", "2K"),
    ("max-ai-credits: @", "100", "-1"),
    ("max-daily-ai-credits: @", "100", ""),
    ("max-turns: @", "5", "6"),
    ("timeout-minutes: @", "5", ""),
    ("models: {blocked: @}", "[a]", "[]"),
    ("network: {allowed: @}", "[defaults]", "[defaults, example.com]"),
    ("network: @", "{}", "defaults"),
    ("network: {allowed: [defaults], blocked: @}", "[example.com]", "[]"),
    ("excluded-env: @", "[A]", "[]"),
    ("sandbox: {agent: {mounts: @}}", "[]", "['/a:/a:ro']"),
    ("tools: {bash: @}", "false", "[ls]"),
    ("tools: {bash: @}", "[ls]", "true"),
    ("tools: {web-fetch: @}", "false", "true"),
    ("tools: {github: {toolsets: @}}", "[issues]", "[default]"),
    ("tools: {github: {min-integrity: @}}", "approved", "none"),
    ("tools: {github: {min-integrity: @}}", "approved", ""),
    ("tools: {github: {allowed: @}}", "[issue_read]", "[]"),
    ("tools: {repo-memory: @}", "false", "true"),
    ("tools: {repo-memory: {max-file-count: @}}", "5", ""),
    ("mcp-servers: @", "{}", "{a: {url: 'https://example.com'}}"),
    ("mcp-servers: {a: {url: 'https://example.com', allowed: @}}", "[one]", "['*']"),
    ("safe-outputs: {create-issue: , add-labels: @}", "false", "true"),
    ("safe-outputs: {create-issue: {max: @}}", "", "2"),
    ("safe-outputs: {create-issue: , staged: @}", "true", "false"),
    ("safe-outputs: {create-issue: {allowed-repos: @}}", "[]", "[octo/other]"),
    ("safe-outputs: {add-labels: {allowed: @}}", "[bug]", "[bug, urgent]"),
    ("safe-outputs: {add-labels: {allowed: @}}", "[bug]", ""),
    ("safe-outputs: {add-labels: {blocked: @}}", "[bug]", ""),
    ("safe-outputs: {add-comment: {target: @}}", "", "'*'"),
    ("safe-outputs: {create-pull-request: {draft: @}}", "true", "false"),
    ("safe-outputs: {create-pull-request: {allowed-files: @}}", "[docs/**]", ""),
    ("safe-outputs: {create-issue: , threat-detection: @}", "true", "false"),
    ("safe-outputs: {create-issue: , threat-detection: {continue-on-error: @}}", "false", "true"),
    ("steps: [{run: date}@]", "", ", {run: pwd}"),
];

fn grew(old: &str, new: &str) -> bool {
    let full = |frontmatter: &str| {
        if frontmatter.starts_with("on:") { lock(frontmatter) } else { lock(&format!("on: issues\n{frontmatter}")) }
    };
    changes(Some(&full(old)), Some(&full(new))).iter().any(|change| change.direction == Direction::Wider)
}

#[test]
fn each_widening_is_seen_and_its_reverse_is_not() {
    let is_wrong = |(setting, narrow, wide): &&(&str, &str, &str)| {
        let [narrow, wide] =
            [narrow, wide].map(|value| setting.replace('@', value).replace("issues, issues", "issues"));
        !grew(&narrow, &wide) || grew(&wide, &narrow)
    };
    assert_eq!(WIDENINGS.iter().filter(is_wrong).collect::<Vec<_>>(), [&("", "", ""); 0]);
}

#[test]
fn a_change_that_cannot_be_ordered_counts_as_wider() {
    for (one, other) in [
        ("engine: claude", "engine: codex"),
        ("steps: [{run: date}]", "steps: [{run: pwd}]"),
        ("max-turns: 5", "max-turns: ${{ vars.TURNS }}"),
        ("environment: one", "environment: other"),
        ("checkout: {ref: one}", "checkout: {ref: other}"),
    ] {
        assert!(grew(one, other) && grew(other, one), "{one}");
    }
}

#[test]
fn words_grant_nothing() {
    let with = |about: &str, body: &str| {
        Repository::default().file(MAIN, &format!("---\non: issues\n{about}\n---\n{body}\n")).lock()
    };
    let (old, new) =
        (with("description: One", "# One"), with("description: Two\nmodel: small", "# Two ${{ github.actor }}"));
    assert_eq!(changes(Some(&old), Some(&new)), []);
}

#[test]
fn a_change_in_an_import_counts() {
    let with = |shared: &str| Repository::of("on: issues\nimports: [s.md, t.md?]").workflow("s.md", shared);
    let (before, after) = (
        with("network: {allowed: [a.example.com]}"),
        with("network: {allowed: [b.example.com]}").workflow("t.md", "steps: [{name: Build, run: date}]"),
    );
    let after = after.workflow("new.md", "on: fork").workflow("broken.md", "on: frok");
    let (diffs, failures) = diff::between(&before.compiler(), &after.compiler(), WORKFLOWS_FOLDER).unwrap();
    let lines = diffs.iter().flat_map(|diff| {
        diff.changes
            .iter()
            .map(|change| format!("{} {:?} {}: {}\n", diff.workflow, change.direction, change.what, change.how))
    });
    assert_snapshot!(lines.collect::<String>(), @r#"
    job Wider network.allowed: added b.example.com
    job Wider jobs.agent.steps: added "Build"
    job Narrower network.allowed: removed a.example.com
    job Other imports: added .github/workflows/t.md
    new Wider workflow: new: starts on fork; writes nothing
    "#);
    assert_eq!(failures.len(), 1);
}
