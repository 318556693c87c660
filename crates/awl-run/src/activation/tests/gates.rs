use awl_policy::start::Sources;
use awl_policy::wire;
use awl_syntax::Config;
use awl_twin::Fault;

use super::{Bench, MAIN, SOURCE, check};

#[tokio::test]
async fn roles_are_matched_exactly() {
    check(&[
        ("{}", "{name: issues, actor: keeper}", "run"),
        (
            "{}",
            "{name: issues, actor: helper}",
            "skipped: helper has the role triage here, and `on.roles` allows admin, maintainer, write",
        ),
        (
            "{roles: write}",
            "{name: issues, actor: boss}",
            "skipped: boss has the role admin here, and `on.roles` allows write",
        ),
        (
            "{roles: admin}",
            "{name: workflow_dispatch, actor: stranger}",
            "skipped: stranger has no role here, and `on.roles` allows admin",
        ),
        ("{roles: all}", "{name: issues, actor: stranger}", "run"),
        ("{roles: admin}", "{name: schedule, actor: stranger}", "run"),
        ("{}", "{name: workflow_dispatch, actor: 'github-actions[bot]'}", "run"),
        (
            "{roles: all, skip-roles: write}",
            "{name: issues, actor: writer}",
            "skipped: writer has a role that `on.skip-roles` lists",
        ),
    ])
    .await;
}

#[tokio::test]
async fn an_app_is_judged_by_the_list_and_never_looked_up() {
    let bench = Bench::new("{bots: renovate}");
    let ran = bench.run("{name: issues, actor: 'renovate[bot]'}").await;
    assert_eq!(ran.verdict(), "run");
    assert!(bench.twin.exchanges().iter().all(|exchange| !exchange.path.contains("/collaborators/")));
    check(&[
        (
            "{bots: renovate}",
            "{name: issues, actor: 'other[bot]'}",
            "skipped: other[bot] is an app that `on.bots` does not list",
        ),
        (
            "{bots: renovate, roles: admin}",
            "{name: issues, actor: renovate}",
            "skipped: renovate has no role here, and `on.roles` allows admin",
        ),
        (
            "{roles: all, skip-bots: copilot}",
            "{name: issues, actor: 'Copilot[bot]'}",
            "skipped: `on.skip-bots` lists Copilot[bot]",
        ),
    ])
    .await;
}

#[tokio::test]
async fn nobody_lends_their_role_to_anothers_words() {
    check(&[
        (
            "{}",
            "{name: issue_comment, action: edited, actor: writer, comment: {body: Hi, author: outsider}}",
            "skipped: writer caused the event, but the comment is by outsider",
        ),
        (
            "{}",
            "{name: issue_comment, action: edited, actor: writer, comment: {body: '- [x] go', author: 'menu[bot]'}}",
            "run",
        ),
        (
            "{bots: dependabot}",
            "{name: pull_request, action: synchronize, actor: 'dependabot[bot]', pull-request: 2}",
            "skipped: dependabot[bot] caused the event, but the pull request is by writer",
        ),
        ("{}", "{name: pull_request, action: synchronize, actor: keeper, pull-request: 2}", "run"),
    ])
    .await;
}

#[tokio::test]
async fn a_failed_lookup_lets_nobody_in() {
    for start in [
        "{}",
        "{roles: all, skip-roles: write}",
        "{roles: all, skip-if-match: 'is:open'}",
        "{roles: all, cooldown: 1h}",
    ] {
        let bench = Bench::new(start);
        let env = bench.activation_env(&bench.deliver("{name: issues, actor: boss}"));
        bench.twin.inject(1, Fault::Status(403));
        let verdict = bench.run_in(env).await.verdict();
        assert!(verdict.starts_with("failed: cannot "), "{start}: {verdict}");
    }
}

#[tokio::test]
async fn forks_are_blocked_unless_named() {
    let refused = "skipped: the code comes from outsider/demo, which `on.pull_request.forks` does not allow";
    check(&[
        ("{roles: all}", "{name: pull_request, pull-request: 3}", refused),
        ("{}", "{name: pull_request_review, pull-request: 3, actor: boss, comment: Fine}", refused),
        ("{roles: all, forks: {pull_request: ['friend/*']}}", "{name: pull_request, pull-request: 3}", refused),
        ("{roles: all, forks: {pull_request: ['Outsider/*']}}", "{name: pull_request, pull-request: 3}", "run"),
        ("{roles: all}", "{name: pull_request_target, pull-request: 3}", "run"),
    ])
    .await;
}

#[tokio::test]
async fn a_workflow_run_must_be_for_our_own_code() {
    let bench = Bench::in_world("{roles: all}", "runs: [{id: 5, workflow: ci.yml}]");
    let mut delivery = bench.deliver("{name: workflow_run}");
    assert_eq!(bench.run_in(bench.activation_env(&delivery)).await.verdict(), "run");
    delivery.payload["workflow_run"]["head_repository"]["full_name"] = "outsider/demo".into();
    let verdict = bench.run_in(bench.activation_env(&delivery)).await.verdict();
    assert_eq!(verdict, "skipped: the run that finished was for code from outsider/demo");
}

#[tokio::test]
async fn a_command_must_come_first_and_any_whitespace_ends_it() {
    let comment = |body: &str| format!("{{name: issue_comment, actor: writer, comment: \"{body}\"}}");
    check(&[
        ("{slash_command: go}", &comment("/go\\r\\nnow"), "run"),
        ("{slash_command: go}", &comment("/gone"), "skipped: the text does not start with /go"),
        (
            "{slash_command: {name: go, events: pull_request_comment}}",
            &comment("/go"),
            "skipped: /go is not listened for here; see `slash_command.events`",
        ),
        ("{slash_command: go}", "{name: issues, actor: writer, label: deploy}", "run"),
        ("{slash_command: go}", "{name: schedule}", "run"),
    ])
    .await;
}

#[tokio::test]
async fn a_missing_key_fails_only_a_run_that_would_have_needed_it() {
    let bench = Bench::new("{reaction: eyes}");
    for (actor, verdict) in
        [("writer", "failed: the model's key is empty: set the secret KEY"), ("outsider", "skipped: ")]
    {
        let mut env = bench.activation_env(&bench.deliver(&format!("{{name: issues, actor: {actor}}}")));
        env.set(wire::UNSET_KEY, "KEY");
        assert!(bench.run_in(env).await.verdict().starts_with(verdict));
    }
    assert_eq!(bench.writes(), [""; 0]);
}

#[tokio::test]
async fn dates_and_searches() {
    check(&[
        ("{stop-after: '2020-01-01'}", "schedule", "skipped: `on.stop-after` passed at 2020-01-01T00:00:00Z"),
        ("{stop-after: '2999-01-01'}", "schedule", "run"),
        ("{skip-if-match: 'is:issue Crash'}", "schedule", "skipped: `on.skip-if-match` found 1 for `is:issue Crash`"),
        ("{skip-if-match: {query: 'is:pr', max: 3}}", "schedule", "run"),
        (
            "{skip-if-no-match: {query: 'is:pr', min: 3}}",
            "schedule",
            "skipped: `on.skip-if-no-match` needs 3 for `is:pr`, and found 2",
        ),
        ("{skip-if-no-match: 'is:pr'}", "schedule", "run"),
    ])
    .await;
}

#[tokio::test]
async fn failing_checks_skip_a_run() {
    let verdict = async |settings: &str| {
        let bench =
            Bench::in_world(&format!("skip-if-check-failing: {settings}"), "runs: [{id: 900, workflow: job.lock.yml}]");
        bench.run("schedule").await.verdict()
    };
    assert_eq!(verdict("true").await, "run");
    assert_eq!(verdict("{branch: fix}").await, "skipped: checks on fix are not passing: lint (failure)");
    assert_eq!(verdict("{branch: fix, exclude: [lint]}").await, "run");
}

#[tokio::test]
async fn only_runs_in_which_the_agent_ran_count() {
    let run = |id, actor, agent, age| {
        format!(
            "{{id: {id}, workflow: job.lock.yml, event: issues, actor: {actor}, days-old: {age}, jobs: [{{name: agent, conclusion: {agent}}}]}}"
        )
    };
    let idle = format!("runs: [{}, {}]", run(1, "outsider", "success", 2), run(2, "outsider", "skipped", 0));
    let busy = format!("runs: [{}, {}]", run(3, "outsider", "failure", 0), run(4, "writer", "skipped", 0));
    let limit = "{roles: all, user-rate-limit: {max-runs-per-window: 1}}";
    let cases = [
        ("{roles: all, cooldown: 1h}", &idle, "outsider", "run"),
        (
            "{roles: all, cooldown: 1h}",
            &busy,
            "writer",
            "skipped: the agent ran in run 3 less than 1h ago (`on.cooldown`)",
        ),
        (limit, &idle, "outsider", "run"),
        (limit, &busy, "outsider", "skipped: outsider has reached the limit of 1 in 60 minutes (`user-rate-limit`)"),
        (limit, &busy, "helper", "run"),
    ];
    for (start, runs, actor, expected) in cases {
        assert_eq!(
            Bench::in_world(start, runs).run(&format!("{{name: issues, actor: {actor}}}")).await.verdict(),
            expected
        );
    }
}

#[tokio::test]
async fn a_changed_frontmatter_is_stale_and_a_changed_prompt_is_not() {
    let (mut bench, import) = (Bench::new("{}"), ".github/workflows/shared.md");
    bench.policy["start"]["sources"] = Sources::new([(MAIN, SOURCE), (import, "---\ntools:\n---\n")]).write().to_json();
    assert!(bench.run("schedule").await.verdict().contains("shared.md is gone"));
    bench.commit(&[(MAIN, "---\r\non: issues\r\n---\r\nNew words.\r\n"), (import, "---\ntools:\n---\nMore.")]);
    assert_eq!(bench.run("schedule").await.task(), "New words.\n");
    bench.commit(&[(import, "---\ntools: {edit: }\n---\n")]);
    assert!(
        bench.run("schedule").await.verdict().starts_with("failed: the lock file is out of date: the frontmatter of")
    );
}

#[tokio::test]
async fn a_job_of_gates_alone_reads_and_writes_nothing_else() {
    let bench = Bench::new("{reaction: eyes}");
    let mut env = bench.activation_env(&bench.deliver("{name: issues, actor: writer}"));
    env.set(wire::GATES, "only");
    let ran = bench.run_in(env).await;
    assert_eq!((ran.verdict().as_str(), ran.prompt.as_str(), bench.twin.request_count()), ("run", "", 1));
}

#[tokio::test]
async fn a_workflow_that_is_not_strict_is_warned_of_in_a_public_repository() {
    let mut bench = Bench::new("{}");
    bench.policy["workflow"]["lax"] = true.into();
    for is_private in [true, false] {
        let mut delivery = bench.deliver("{name: issues, actor: writer}");
        delivery.payload["repository"]["private"] = is_private.into();
        assert_eq!(bench.run_in(bench.activation_env(&delivery)).await.verdict(), "run");
        let record = awl_record::Record::open(&bench.folder.path().join(wire::RECORD_FOLDER)).unwrap();
        assert_eq!(format!("{:?}", record.events()).contains("`strict: false`"), !is_private);
    }
}
