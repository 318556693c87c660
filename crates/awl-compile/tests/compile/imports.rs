use awl_syntax::Config;
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository, part};

#[test]
fn steps_run_in_dependency_order() {
    let step =
        |name: &str| format!("steps: [{{name: {name}, run: date}}]\npost-steps: [{{name: post {name}, run: date}}]");
    let lock = Repository::of(&format!("on: push\nimports: [shared/a.md, shared/b.md]\n{}", step("main")))
        .workflow("shared/a.md", &format!("imports: [deep/c.md]\n{}", step("a")))
        .workflow("shared/b.md", &format!("imports: [shared/deep/c.md]\n{}", step("b")))
        .workflow("shared/deep/c.md", &step("c"))
        .lock();
    let names: Vec<_> =
        lock.workflow.jobs["agent"].steps.iter().filter(|step| step.is_authors()).map(|step| step.label()).collect();
    assert_eq!(names, ["c", "a", "b", "main", "post main", "post c", "post a", "post b"]);
    let prompt: Vec<_> = lock.policy.prompt.files.iter().map(|file| file.path.rsplit('/').next().unwrap()).collect();
    assert_eq!(prompt, ["c.md", "a.md", "b.md", "job.md"]);
}

#[test]
fn settings_merge_by_their_own_rules() {
    let lock = Repository::of(
        "on: push
imports: [a.md, b.md, absent.md?]
engine: claude
env: {SHARED: main}
tools: {bash: [ls]}
safe-outputs: {create-issue: {max: 2}}",
    )
    .workflow("a.md", "tools: {bash: [ls, cat]}\nnetwork: {allowed: [a.example.com]}\nenv: {SHARED: a}\nmax-turns: 3\nengine: {model: haiku}")
    .workflow("b.md", "env: {SHARED: b, OWN: b}\nmax-turns: 4\nsafe-outputs: {create-issue: {max: 9}, add-labels: }\non: {skip-bots: [x], fork: }")
    .lock();
    let policy = lock.policy.write();
    let paths = [
        "tools.bash",
        "network",
        "budget.max-turns",
        "engine.model",
        "outputs.create-issue.max",
        "outputs.add-labels",
        "start.skip-bots",
    ];
    assert_snapshot!(paths.map(|path| format!("{path} {}\n", policy.find(path).unwrap().to_json())).concat(), @r#"
    tools.bash ["ls","cat"]
    network ["defaults","a.example.com"]
    budget.max-turns 3
    engine.model "haiku"
    outputs.create-issue.max 2
    outputs.add-labels true
    start.skip-bots ["x"]
    "#);
    assert_eq!(
        (part(&lock, "env.SHARED"), part(&lock, "env.OWN"), lock.workflow.on.len()),
        ("main\n".into(), "b\n".into(), 1)
    );
}

const SHARED: &str = "import-schema:
  hosts: {type: array, items: {type: string}, required: true}
  most: {type: number, default: 4}
  size: {type: choice, options: [small, large], default: small}
  note: {type: string}
network:
  allowed: [defaults, '${{ github.aw.import-inputs.size }}.example.com']
  blocked: ${{ github.aw.import-inputs.hosts }}
safe-outputs:
  create-issue:
    max: ${{ github.aw.import-inputs.most }}
env:
  HOSTS: ${{ github.aw.import-inputs.hosts }}
  NOTE: ${{ github.aw.import-inputs.note || 'none' }}
  MIXED: ${{ vars.SIZE || github.aw.import-inputs.size }}";

#[test]
fn parameters_fill_the_tree_and_cannot_reshape_it() {
    let with = |values: &str| {
        Repository::of(&format!("on: push\nimports: [{{uses: s.md, with: {values}}}]")).workflow("s.md", SHARED).lock()
    };
    let lock = with("{hosts: [a.example.com, b.example.com]}");
    let variables = ["HOSTS", "NOTE", "MIXED"].map(|name| lock.workflow.env.text(name).unwrap());
    assert_eq!(variables, [r#"["a.example.com","b.example.com"]"#, "none", "${{ vars.SIZE || 'small' }}"]);
    assert_eq!(lock.policy.write().find("network.blocked").unwrap().items().len(), 2);
    assert_eq!(lock.policy.write().find("outputs.create-issue.max").unwrap().text(), Some("4"));
    assert_eq!(
        with(r#"{hosts: [], note: "it's\nstrict: false"}"#).workflow.env.text("NOTE"),
        Some("it's\nstrict: false")
    );
}

#[test]
fn every_mistake_is_reported_in_its_own_file() {
    let repository = Repository::of(
        "on: push
permissions: {contents: read}
imports:
  - {uses: s.md, with: {most: many, size: lage, colour: red}}
  - shared/tols.md
  - ../../secrets.md
  - shared/tools.md
  - shared/other.md",
    )
    .workflow("s.md", SHARED)
    .workflow("shared/tools.md", "tools: {bsah: true}\nenv: {A: one}\npermissions: {issues: read}\nruns-on: big")
    .workflow("shared/other.md", "env: {A: two}\nimports: [{uses: tools.md, with: {a: 1}}]");
    assert_snapshot!(repository.messages(), @r"
    job.md:5: Error[missing-key] this import needs `with.hosts`; add it
    job.md:5: Error[invalid-value] `safe-outputs.create-issue.max` must be a whole number, but is `many`; write a whole number
    job.md:5: Error[invalid-value] `with.most` must be a number, but is `many`
    job.md:5: Error[invalid-value] `with.size` must be one of `small`, `large`, but is `lage`; did you mean `large`?
    job.md:5: Error[unknown-key] the imported file has no parameter `colour`; use one of `hosts`, `most`, `size`, `note`
    job.md:6: Error[import] cannot import `shared/tols.md`: there is no such file; did you mean `shared/tools.md`?
    job.md:7: Error[import] cannot import `../../secrets.md`: it is outside `.github` and `.agents`
    tools.md:2: Error[unknown-key] unknown key `bsah` in `tools`; did you mean `bash`?
    tools.md:4: Error[import-permissions] this import needs `issues: read`, which the workflow does not grant; add it to the workflow's `permissions`
    tools.md:5: Warning[no-effect] `runs-on` has no effect in an imported file; set it in the workflow itself
    other.md:2: Error[import-conflict] `env.A` is also set, differently, in another file; set it in one import, or in the workflow itself
    other.md:3: Error[import-conflict] .github/workflows/shared/tools.md is imported twice with different values; give both the same `with`; the other has {}
    ");
}

#[test]
fn a_cycle_names_its_chain() {
    let repository = Repository::of("on: push\nimports: [shared/left.md]")
        .workflow("shared/left.md", "imports: [right.md]")
        .workflow("shared/right.md", "imports: [left.md]");
    assert_snapshot!(repository.messages(), @r"right.md:2: Error[import-cycle] imports form a cycle: .github/workflows/shared/left.md -> .github/workflows/shared/right.md -> .github/workflows/shared/left.md; move what they share into a file that both import");
}

#[test]
fn sections_agents_and_directives() {
    let lock = Repository::default()
        .file(MAIN, "---\non: push\nimports: [s.md#Two, .github/agents/helper.md]\n---\n{{#import tools.md}}\n")
        .file(".github/workflows/s.md", "# One\n# Two\n")
        .file(".github/agents/helper.md", "---\ntools: [read, search]\n---\nHelp.\n")
        .workflow("tools.md", "tools: {web-fetch: }")
        .lock();
    let files: Vec<_> = lock
        .policy
        .prompt
        .files
        .iter()
        .map(|file| (file.path.rsplit('/').next().unwrap(), file.section.as_deref()))
        .collect();
    assert_eq!(files, [("s.md", Some("Two")), ("helper.md", None), ("job.md", None)]);
    assert!(lock.policy.tools.web_fetch());
}

#[test]
fn plain_workflows_give_their_jobs_and_copilots_setup_its_steps() {
    let setup = "jobs: {copilot-setup-steps: {steps: [{uses: actions/checkout@v5}, {name: setup, run: date}]}}";
    let lock = Repository::of(
        "on: push\nimports: [s.md, build.yml, copilot-setup-steps.yml]\nsteps: [{name: own, run: date}]",
    )
    .workflow("s.md", "steps: [{name: shared, run: date}]")
    .file(".github/workflows/copilot-setup-steps.yml", setup)
    .file(".github/workflows/build.yml", "---\non: push\njobs: {build: {steps: [{run: make}]}}")
    .lock();
    assert_eq!(lock.frontmatter.steps.iter().map(|step| step.label()).collect::<Vec<_>>(), ["setup", "shared", "own"]);
    assert!(lock.workflow.jobs["agent"].waits_for("build"));
    assert!(lock.policy.prompt.files.iter().all(|file| file.path.ends_with(".md")));
}

#[test]
fn an_import_adds_outputs_and_earlier_steps_to_a_job() {
    let with = |name: &str| {
        format!(
            "jobs: {{activation: {{steps: [{{run: {name}}}]}}, own: {{outputs: {{{name}: x}}, steps: [{{run: {name}}}]}}}}"
        )
    };
    let lock = Repository::of(&format!("on: push\nimports: [s.md]\n{}", with("main")))
        .workflow("s.md", &with("shared"))
        .lock();
    let authored = |job: &str| {
        let steps = lock.workflow.jobs[job].steps.iter().filter(|step| step.is_authors());
        steps.map(|step| step.label()).collect::<Vec<_>>()
    };
    assert_eq!([authored("activation"), authored("own")], [vec!["shared", "main"], vec!["main"]]);
    assert_eq!(lock.workflow.jobs["own"].outputs.keys().collect::<Vec<_>>(), ["main", "shared"]);
}

#[test]
fn a_file_whose_on_starts_nothing_is_shared() {
    let compiled = Repository::of("on: {skip-bots: [renovate]}").compile();
    assert!(compiled.lock.is_none() && !compiled.diagnostics.has_errors());
}

#[test]
fn shared_traces_are_labelled_from_the_importers_metadata() {
    let shared = "observability: {otlp: {endpoint: 'https://example.com', attributes: {team: '${{ github.aw.metadata.team }}'}}}";
    let with =
        |metadata: &str| Repository::of(&format!("on: push\nimports: [s.md]\n{metadata}")).workflow("s.md", shared);
    assert!(with("metadata: {team: docs}").lock().text.contains("team: docs\n"));
    assert!(with("").messages().contains("Error[missing-key] the workflow's `metadata` has no `team`"));
}
