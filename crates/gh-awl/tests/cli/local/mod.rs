//! `awl try`, `awl test` and `awl new`.

mod gallery;
mod live;
mod steps;
mod suite;
mod try_run;

/// A manual workflow that may open one issue, with more frontmatter.
fn workflow(more: &str) -> String {
    format!(
        "---\non: workflow_dispatch\npermissions: {{contents: read, issues: read}}\nsafe-outputs: {{create-issue: }}\n{more}\n---\nDo it.\n"
    )
}

const OPEN_ISSUE: &str = "{call: create_issue, with: {title: A title, body: A body that is long enough to be taken.}}";
