use awl_syntax::Config;
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository, graph, lock, meaning, messages, part};

fn steps(lock: &awl_compile::Lock, job: &str) -> String {
    lock.workflow.jobs[job].steps.iter().map(|step| format!("{}\n", step.label())).collect()
}

#[test]
fn the_whole_lock_file() {
    let pin = format!(
        r#"{{"version": 1, "runtime": {{"version": "1.0.0", "binaries": {{"x86_64": {{"sha256": "{}", "url": "https://example.com/awl.gz"}}}}}}}}"#,
        "0".repeat(64)
    );
    let workflow = "on: {issues: {types: opened}}\npermissions: {contents: read, issues: read}\nengine: claude\nsafe-outputs: {add-comment: }";
    assert_snapshot!(meaning(&Repository::of(workflow).file(".github/aw/awl.json", &pin).lock()));
}

#[test]
fn the_first_examples_lock_file_has_under_200_lines() {
    let binary = format!(r#"{{"sha256": "{}", "blob": "{}"}}"#, "0".repeat(64), "0".repeat(40));
    let pin = format!(r#"{{"version": 1, "runtime": {{"version": "1.0.0", "binaries": {{"x86_64": {binary}}}}}}}"#);
    let source = include_str!("../../../../examples/.github/workflows/issue-triage.md");
    let lines = Repository::default().file(MAIN, source).file(".github/aw/awl.json", &pin).lock().text.lines().count();
    assert!(lines < 200, "{lines}");
}

#[test]
fn the_authors_jobs_take_their_places() {
    let lock = lock(
        "on: {workflow_dispatch: , needs: first}
if: needs.middle.outputs.go == 'yes'
jobs:
  first: {steps: [{run: date}]}
  middle: {runs-on: {group: big}, steps: [{run: date}]}
  reader:
    steps:
      - {run: date, env: {A: '${{ needs.middle.outputs.a }}'}}
  last: {needs: safe_outputs, steps: [{run: date}]}
  status: {needs: agent, if: always(), detection-gate: status-only, steps: [{run: date}]}",
    );
    assert_snapshot!(graph(&lock), @r"
    first []
    activation [first]
    middle [activation] if needs.activation.outputs.activated == 'true'
    reader [middle activation] if needs.activation.outputs.activated == 'true'
    agent [activation middle reader] if needs.activation.outputs.activated == 'true' && needs.middle.outputs.go == 'yes'
    detection [agent] if needs.agent.outputs.proposed == 'true'
    safe_outputs [activation agent detection] if !cancelled() && needs.agent.result != 'skipped'
    last [safe_outputs detection agent] if !cancelled() && needs.safe_outputs.result == 'success' && (needs.detection.outputs.detection_success == 'true' || needs.agent.outputs.proposed != 'true')
    status [agent] if always()
    ");
    assert_eq!(part(&lock, "jobs.middle.runs-on"), "group: big\n");
}

#[test]
fn folded_jobs_come_back_when_they_are_named() {
    let lock = lock(
        "on: {push: , steps: [{id: check, run: date}]}
if: needs.pre_activation.outputs.check_result == 'success'
jobs:
  pre-activation: {outputs: {when: '${{ steps.check.outputs.when }}'}}
  conclusion: {pre-steps: [{run: date}]}",
    );
    assert_snapshot!(graph(&lock) + &part(&lock, "jobs.pre_activation.outputs"), @r"
    pre_activation []
    activation [pre_activation] if needs.pre_activation.outputs.activated == 'true' && needs.pre_activation.outputs.check_result == 'success'
    agent [activation] if needs.activation.outputs.activated == 'true'
    detection [agent] if needs.agent.outputs.proposed == 'true'
    safe_outputs [activation agent detection] if !cancelled() && needs.agent.result != 'skipped'
    conclusion [safe_outputs pre_activation activation agent detection] if always() && needs.safe_outputs.result != 'skipped'
    check_result: ${{ steps.check.outcome }}
    when: ${{ steps.check.outputs.when }}
    activated: ${{ steps.sanitized.outputs.activated }}
    ");
}

#[test]
fn early_steps_get_the_token_that_they_asked_for() {
    let token = |on: &str, rest: &str| {
        let lock = lock(&format!("on: {{push: , steps: [{{id: own, run: date}}], {on}}}\n{rest}"));
        lock.workflow.jobs["pre_activation"].step("own").unwrap().env.contains_key("GH_TOKEN")
    };
    let asked = "permissions: {issues: read}";
    assert_eq!(
        [token(asked, ""), token("roles: all", ""), token(asked, "env: {GH_TOKEN: mine}")],
        [true, false, false]
    );
}

#[test]
fn the_authors_steps_never_run_before_the_actor_is_checked() {
    for added in ["activation: {pre-steps: [{run: date}]}", "own: {if: always(), steps: [{run: date}]}"] {
        assert!(lock(&format!("on: issues\njobs: {{{added}}}")).workflow.jobs.contains_key("pre_activation"));
    }
}

#[test]
fn the_agents_job_keeps_the_order_of_steps() {
    let lock = lock(
        "on: issue_comment
pre-steps: [{name: pre, run: date}]
steps: [{name: own, run: npm ci}]
pre-agent-steps: [{name: just before, run: date}]
post-steps: [{name: post, run: date}]
secret-masking: {steps: [{name: mask, run: date}]}
runtimes: {go: {version: 1.20}}
cache: {key: k, path: p}
checkout:
  - {repository: octo/lib, path: lib, fetch: '*', github-app: {client-id: '${{ vars.ID }}', private-key: '${{ secrets.KEY }}'}}
  - {fetch-depth: 5}
  - {fetch-depth: 0}",
    );
    assert_snapshot!(steps(&lock, "agent"), @r"
    Install awl
    Prepare for your steps
    pre
    Check out the repository
    Get the app's token for the checkout
    Check out octo/lib
    Fetch more refs
    Set up go
    Set up node
    Cache
    own
    Check out the pull request
    Switch to the pull request's branch
    actions/download-artifact
    just before
    Run the agent in the sandbox
    Prepare for masking
    mask
    actions/upload-artifact
    post
    ");
    let checkouts: Vec<_> =
        lock.workflow.jobs["agent"].steps.iter().filter(|step| step.is_action("actions/checkout")).collect();
    assert!(checkouts.iter().all(|step| step.with.text("persist-credentials") == Some("false")));
    assert!(lock.policy.prompt.embedded_text("checkouts").unwrap().contains("- octo/lib, at `lib` in the workspace\n"));
    assert_eq!(checkouts[0].with.text("fetch-depth"), Some("0"));
    assert!(lock.text.contains("go-version: \"1.20\""));
}

#[test]
fn a_list_of_repositories_gets_a_token_only_if_private_ones_are_allowed() {
    let with = |rest: &str| format!("on: push\ncheckout: {{repository: '${{{{ inputs.all }}}}', multi: true, {rest}}}");
    let token = |rest: &str| {
        let lock = lock(&with(rest));
        assert!(steps(&lock, "agent").contains("Check out the repository\nClone the listed repositories\n"));
        lock.workflow.jobs["agent"].steps[2].env.text("AWL_TOKEN").map(str::to_owned)
    };
    assert_eq!(token("allowed-repos: octo/*"), None);
    let private = token("allowed-repos: '${{ vars.OURS }}', allow-private-repos: true");
    assert_eq!(private.unwrap(), "${{ github.event.repository.private && (github.token) || '' }}");
    for open in ["path: all", "allowed-repos: '*/*'", "allowed-repos: '${{ inputs.all }}'"] {
        assert!(messages(&with(open)).contains("a fixed `allowed-repos`"), "{open}");
    }
}

#[test]
fn the_environment_goes_where_secrets_are_read() {
    let lock =
        lock("on: push\nenvironment: live\nsafe-outputs: {create-issue: , github-token: '${{ secrets.WRITER }}'}");
    let entered = lock.workflow.jobs.iter().filter(|(_, job)| job.environment.is_some()).map(|(id, _)| id.as_str());
    assert_eq!(entered.collect::<Vec<_>>(), ["agent", "detection", "safe_outputs"]);
}

#[test]
fn the_chosen_runners_cover_every_job() {
    let lock = lock(
        "on: {push: , manual-approval: gate}
runs-on: ours
runs-on-slim: ours
jobs: {own: {needs: conclusion, steps: [{run: date}]}}
safe-outputs: {threat-detection: {steps: [{run: date}]}, jobs: {tell: {steps: [{run: date}]}}}",
    );
    assert_eq!(lock.workflow.jobs.len(), 8);
    assert!(lock.workflow.jobs.keys().all(|id| part(&lock, &format!("jobs.{id}.runs-on")) == "ours\n"));
}

#[test]
fn an_expression_reaches_only_the_jobs_that_need_it() {
    let lock = lock(
        "on: {workflow_dispatch: {inputs: {most: }}}
safe-outputs:
  github-token: ${{ secrets.WRITER }}
  create-issue: {max: '${{ inputs.most > 3 && 3 || inputs.most }}'}",
    );
    let readers =
        |text: &str| lock.workflow.jobs.keys().filter(|id| part(&lock, &format!("jobs.{id}")).contains(text)).count();
    assert_eq!((readers("secrets.WRITER"), readers("${{ inputs.most > 3 && 3 || inputs.most }}")), (1, 4));
    assert!(!part(&lock, "env").contains("${{"));
}

#[test]
fn detections_own_key_replaces_the_agents_in_its_job() {
    let lock = lock(
        "on: push
safe-outputs: {create-issue: , threat-detection: {engine: {provider: {auth: {secret: OWN}}}}}",
    );
    let has =
        |job: &str| ["OWN", "COPILOT_GITHUB_TOKEN"].map(|name| part(&lock, job).contains(&format!("secrets.{name}")));
    assert_eq!([has("jobs.agent"), has("jobs.detection")], [[false, true], [true, false]]);
}

#[test]
fn the_top_level_app_serves_parts_with_no_account() {
    let lock = lock(
        "on: push
github-app: {client-id: '${{ vars.ID }}', private-key: '${{ secrets.KEY }}'}
tools: {github: {github-token: '${{ secrets.READER }}'}}
safe-outputs: {create-issue: }",
    );
    assert!(
        part(&lock, "jobs.safe_outputs").contains("secrets.KEY") && !part(&lock, "jobs.agent").contains("secrets.KEY")
    );
}

#[test]
fn the_authors_outputs_follow_the_writing_stage() {
    let repository = Repository::of(
        "on: push
safe-outputs:
  call-workflow: [worker]
  dispatch-workflow: [plain]
  jobs: {tell-us: {inputs: {text: }, steps: [{run: date}]}}
  scripts: {note: {script: core.info(item.text)}}
  actions: {mine: {uses: ./act}}",
    )
    .workflow("worker.md", "on: {workflow_call: {inputs: {payload: , depth: {type: number}}}}\nengine: claude\nsafe-outputs: {create-issue: }")
    .file(".github/workflows/plain.yml", "on: {workflow_dispatch: {inputs: {why: {required: true}}}}")
    .file("act/action.yml", "inputs: {text: {required: true}, token: {default: '${{ github.token }}'}}");
    let lock = repository.lock();
    assert_snapshot!(steps(&lock, "safe_outputs") + &part(&lock, "jobs.tell_us.if") + &part(&lock, "jobs.call-worker"), @r#"
    Install awl
    actions/download-artifact
    Check the proposals again and apply them
    actions/upload-artifact
    note
    Check out your actions
    mine
    ${{ !cancelled() && contains(needs.safe_outputs.outputs.output_types, '"tell_us"') }}
    needs: [safe_outputs]
    if: ${{ !cancelled() && needs.safe_outputs.outputs.call_workflow_name == 'worker' }}
    permissions:
      actions: read # for worker
      contents: read # for worker
      issues: write # for worker
      pull-requests: read # for worker
    uses: ./.github/workflows/worker.lock.yml
    with:
      payload: ${{ needs.safe_outputs.outputs.call_workflow_payload }}
      depth: ${{ fromJSON(needs.safe_outputs.outputs.call_workflow_payload)['depth'] }}
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      COPILOT_GITHUB_TOKEN: ${{ secrets.COPILOT_GITHUB_TOKEN }}
      GH_AW_GITHUB_MCP_SERVER_TOKEN: ${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN }}
      GH_AW_GITHUB_TOKEN: ${{ secrets.GH_AW_GITHUB_TOKEN }}
    "#);
    assert_eq!(
        lock.workflow.jobs["safe_outputs"].step("action_mine").unwrap().with.keys().collect::<Vec<_>>(),
        ["text"]
    );
    assert!(lock.text.contains("file: plain.yml"));
}

#[test]
fn all_of_actions_syntax_for_steps_passes_through() {
    let own = "- id: server\n  background: true\n  env:\n    LIST: \"[1,2]\"\n  run: date\n- wait-all:\n";
    let lock = lock(
        "on: push\njobs: {own: {steps: [{id: server, run: date, background: true, env: {LIST: [1, 2]}}, {wait-all: }]}}",
    );
    assert_eq!(part(&lock, "jobs.own.steps"), own);
}

#[test]
fn parallel_steps_are_pinned_and_waited_for() {
    let lock = lock("on: push\njobs: {own: {steps: [{parallel: [{id: a, run: date}, {uses: actions/cache}]}]}}");
    assert_snapshot!(part(&lock, "jobs.own.steps"), @r"
    - id: a
      background: true
      run: date
    - id: parallel-1
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      background: true
    - wait: [a, parallel-1]
    ");
}

#[test]
fn a_job_that_the_author_lets_run_after_a_skipped_one_does_not_stop_the_rest() {
    let lock = lock(
        "on: {push: , needs: first}
if: always() && needs.first.result != 'failure'
jobs: {first: {if: github.ref_protected, steps: [{run: date}]}}",
    );
    assert_snapshot!(graph(&lock), @r"
    first [] if github.ref_protected
    activation [first] if always() && needs.first.result != 'failure'
    agent [activation] if !cancelled() && needs.activation.result == 'success' && needs.activation.outputs.activated == 'true'
    detection [agent] if !cancelled() && needs.agent.result == 'success' && needs.agent.outputs.proposed == 'true'
    safe_outputs [activation agent detection] if !cancelled() && needs.agent.result != 'skipped'
    ");
}

#[test]
fn awls_jobs_wait_for_the_jobs_that_their_settings_read() {
    let lock = lock(
        "on: push
jobs: {mint: {steps: [{run: date}]}}
safe-outputs: {create-issue: , github-token: '${{ needs.mint.outputs.token }}'}",
    );
    assert!(lock.workflow.jobs["safe_outputs"].waits_for("mint"));
}

#[test]
fn a_job_with_a_long_timeout_leaves_the_small_runner() {
    let runner = |rest: &str| part(&lock(&format!("on: push\n{rest}")), "jobs.detection.runs-on");
    let long = "jobs: {detection: {timeout-minutes: 30}}";
    let runners = [runner(""), runner(long), runner(&format!("{long}\nruns-on-slim: ours"))];
    assert_eq!(runners, ["ubuntu-slim\n", "ubuntu-24.04\n", "ours\n"]);
}

#[test]
fn a_job_of_the_authors_gets_memory_and_no_other_secret() {
    let lock = lock(
        "on: push
engine: claude
tools: {cache-memory: , repo-memory: }
jobs: {own: {restore-memory: true, setup-steps: [{name: first, run: date}], steps: [{name: last, run: date}]}}",
    );
    assert_eq!(steps(&lock, "own"), "first\nInstall awl\nRestore cache-memory\nRestore memory\nlast\n");
    assert_eq!(part(&lock, "jobs.own.permissions").split(" #").next(), Some("contents: read"));
    assert!(!part(&lock, "jobs.own").contains("secrets."));
}

#[test]
fn cache_mode_is_asked_for_only_where_github_would_refuse_a_save() {
    let asks = |repository: Repository, job: &str| {
        repository.compile_unpinned().lock.unwrap().workflow.jobs[job].cache_mode.is_some()
    };
    let on = |on: &str| Repository::of(&format!("on: {on}\ntools: {{cache-memory: }}"));
    for event in ["daily", "push", "pull_request", "pull_request_review", "release", "workflow_call"] {
        assert!(!asks(on(event), "safe_outputs"), "{event}");
    }
    for event in ["issues", "issue_comment", "pull_request merged"] {
        assert!(asks(on(event), "safe_outputs"), "{event}");
    }
    assert!(!asks(on("issues").file(".github/workflows/aw.json", r#"{"ghes": true}"#), "safe_outputs"));
    let caller = Repository::of("on: issues\nsafe-outputs: {call-workflow: [worker]}");
    assert!(asks(caller.workflow("worker.md", "on: workflow_call\ntools: {cache-memory: }"), "call-worker"));
}

#[test]
fn an_input_that_the_agent_leaves_out_keeps_its_default() {
    let worker = "on: {workflow_call: {inputs: {tone: {type: string, default: dry}, deep: {type: boolean}}}}";
    let lock = Repository::of("on: push\nsafe-outputs: {call-workflow: [worker], actions: {mine: {uses: ./act}}}")
        .file(".github/workflows/worker.yml", worker)
        .file("act/action.yml", "inputs: {colour: {default: red}}")
        .lock();
    let mut defaults = Vec::new();
    lock.policy.outputs.write().walk(&mut |keys, node| {
        if let [.., name, "default"] = keys {
            defaults.push(format!("{name}: {}", node.text().unwrap()));
        }
    });
    defaults.sort();
    assert_eq!(defaults, ["colour: red", "deep: false", "tone: dry"]);
}

#[test]
fn a_variable_of_the_workflow_may_read_another() {
    let lock = lock("on: push\nenv: {A: '${{ github.ref }}', B: \"it's\", C: \"x ${{ env.A || env.B || 'env.A' }}\"}");
    assert_eq!(lock.workflow.env.text("C"), Some("x ${{ (github.ref) || ('it''s') || 'env.A' }}"));
}

#[test]
fn mistakes_in_jobs_are_named() {
    assert_snapshot!(messages("on: push
jobs:
  a: {needs: b, steps: [{run: date}]}
  b: {needs: [a, agnet], steps: [{id: x, run: date}, {id: x, uses: ./y, run: date}]}
  c: {uses: ./c.yml, runs-on: ours}
  9d:
  agent: {container: node}
safe-outputs: {call-workflow: [job]}"), @r"
    job.md:5: Error[job-cycle] jobs wait for each other: a -> b -> a; a job also waits for each job whose outputs it reads
    job.md:5: Error[unknown-job] there is no job `agnet`; did you mean `agent`?
    job.md:5: Error[invalid-value] `jobs.b.steps` needs `run` or `uses` in each step, and not both
    job.md:5: Error[invalid-job] the `b` job already has a step with the id `x`; rename this one
    job.md:6: Error[invalid-value] `jobs.c` calls a workflow, so it cannot have `runs-on`; remove it
    job.md:7: Error[invalid-job] `9d` cannot be the id of a job; an id starts with a letter or `_`, holds letters, digits, `-` and `_`, and is used once
    job.md:7: Error[missing-key] `jobs.9d` has no `steps`; add `steps`, or `uses`
    job.md:8: Error[invalid-value] `jobs.agent` is one of awl's jobs, and its `container` cannot be set here; remove it, or give your job another name
    job.md:9: Error[unknown-workflow] workflows would start each other without end: .github/workflows/job.md -> .github/workflows/job.md
    ");
}
