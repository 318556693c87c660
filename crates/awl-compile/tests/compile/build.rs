use awl_compile::build::{Build, Mode, Outcome};
use awl_compile::files::Store;
use awl_compile::{CHECK_PATH, WORKFLOWS_FOLDER};
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository, parse};

fn summary(outcomes: &[Outcome]) -> String {
    let name = |outcome: &Outcome| {
        outcome.lock_file.as_ref().or(outcome.source.as_ref()).unwrap().rsplit('/').next().unwrap().to_owned()
    };
    outcomes.iter().map(|outcome| format!("{:?} {}", outcome.state, name(outcome))).collect::<Vec<_>>().join(", ")
}

fn build(repository: &Repository, mode: Mode, only: Option<&str>) -> String {
    let compiler = repository.compiler();
    let build = Build { compiler: &compiler, store: repository, mode, keep_text: false };
    summary(
        &only
            .map_or_else(
                || build.folder(WORKFLOWS_FOLDER, true),
                |path| build.workflows(WORKFLOWS_FOLDER, &[path.into()]),
            )
            .unwrap(),
    )
}

#[test]
fn one_bad_file_stops_no_other_and_loses_no_lock_file() {
    let repository = Repository::of("on: push")
        .workflow("bad.md", "on: fork")
        .workflow("shared.md", "tools: {}")
        .workflow("README.md", "on: [");
    assert_eq!(build(&repository, Mode::Write, None), "Written bad.lock.yml, Written job.lock.yml, Shared shared.md");
    let kept = repository.text(".github/workflows/bad.lock.yml");
    let repository = repository.workflow("bad.md", "on: frok").workflow("job.md", "on: issues");
    assert_eq!(build(&repository, Mode::Write, None), "Failed bad.md, Written job.lock.yml, Shared shared.md");
    assert_eq!(repository.text(".github/workflows/bad.lock.yml"), kept);
}

#[test]
fn a_check_sees_drift_but_not_a_prompt_edit() {
    let repository = Repository::of("on: push").workflow("gone.md", "on: push");
    assert_eq!(build(&repository, Mode::Check, Some(MAIN)), "Stale job.lock.yml");
    build(&repository, Mode::Write, None);
    repository.remove(".github/workflows/gone.md").unwrap();
    let with = |body: &str| repository.write(MAIN, &format!("---\non: push\n---\n{body}\n")).unwrap();
    with("Other words, in ${{ github.repository }}.");
    assert_eq!(build(&repository, Mode::Check, None), "Unchanged job.lock.yml, Stale gone.lock.yml");
    with("A value that the lock file must carry: ${{ inputs.topic }}.");
    assert_eq!(build(&repository, Mode::Check, Some(MAIN)), "Stale job.lock.yml");
    assert_eq!(build(&repository, Mode::Write, None), "Written job.lock.yml, Removed gone.lock.yml");
}

#[test]
fn shared_workflows_are_the_same_by_name_and_by_folder() {
    let routed =
        |name: &str| format!("on: {{slash_command: {{name: {name}, events: issue_comment, strategy: centralized}}}}");
    let repository = Repository::of(&routed("one"))
        .workflow("two.md", &format!("{}\nsafe-outputs: {{create-issue: {{expires: 2d}}}}", routed("two")));
    assert_eq!(
        build(&repository, Mode::Write, Some(MAIN)),
        "Written job.lock.yml, Written agentic_commands.yml, Written agentics-maintenance.yml"
    );
    assert_eq!(
        build(&repository, Mode::Write, None),
        "Unchanged job.lock.yml, Written two.lock.yml, Unchanged agentic_commands.yml, Unchanged agentics-maintenance.yml"
    );
    let router = parse(&repository.text(".github/workflows/agentic_commands.yml"));
    assert_snapshot!(["on", "jobs.route.if", "jobs.route.permissions"].map(|path| format!("{}\n", router.find(path).unwrap().to_json())).concat(), @r#"
    {"issue_comment":{"types":["created","edited"]}}
    "contains(github.event.comment.body, '/one') && !github.event.issue.pull_request\n|| contains(github.event.comment.body, '/two') && !github.event.issue.pull_request"
    {"actions":"write"}
    "#);

    let repository = repository.workflow("job.md", "on: push").workflow("two.md", "on: push");
    assert_eq!(
        build(&repository, Mode::Write, Some(MAIN)),
        "Written job.lock.yml, Removed agentic_commands.yml, Removed agentics-maintenance.yml"
    );
}

#[test]
fn the_pull_request_check_is_kept_fresh_once_it_exists() {
    let text = Repository::default().compiler().pull_request_check();
    let repository = Repository::default().file(CHECK_PATH, &text.replace("24.04", "22.04"));
    assert_eq!(build(&repository, Mode::Write, None), "Written awl-check.yml");
    assert_eq!(repository.text(CHECK_PATH), text);
}
