//! For each output, under the permissions of its lock file: a run in which the Policy refuses it, one in which it is
//! written, and a re-run that writes nothing more.

use std::collections::BTreeSet;

use awl_outputs::Outputs;
use awl_syntax::{Config, Map};
use awl_twin::world::from_yaml;
use awl_twin::{Grant, Twin};
use serde_json::{Value as Json, json};

use super::workflow::{Workflow, describe};

#[derive(Config)]
struct Case {
    settings: Json,
    about: String,
    grants: Json,
    shell: Option<String>,
    refused: Map<Json>,
    forbidding: Option<Json>,
    allowed: Map<Json>,
}

fn cases() -> Map<Case> {
    from_yaml(include_str!("each_type.yml")).unwrap()
}

/// The id that a word in the table stands for.
fn id_in(twin: &Twin, word: &Json) -> Option<Json> {
    let query = r#"{ repository(owner: "octo", name: "demo") { pullRequest(number: 9) { reviewThreads(first: 1) { nodes { id } } } } }"#;
    let (reply, pointer) = match word.as_str()? {
        "COMMENT" => (twin.get("/repos/octo/demo/issues/7/comments"), "/0/node_id"),
        "REVIEW_NOTE" => (twin.get("/repos/octo/demo/pulls/9/comments"), "/0/id"),
        "THREAD" => (
            twin.call(&Grant::admin("maintainer"), "POST", "/graphql", &json!({"query": query})),
            "/data/repository/pullRequest/reviewThreads/nodes/0/id",
        ),
        _ => return None,
    };
    reply.unwrap().pointer(pointer).cloned()
}

fn transcript(key: &str, case: &Case) -> String {
    let mut frontmatter = json!({"safe-outputs": {key: case.settings}});
    if !case.grants.is_null() {
        frontmatter["jobs"] = json!({"safe_outputs": {"permissions": case.grants}});
    }
    let workflow = Workflow::compile(&case.about, frontmatter);
    let github = workflow.start_github();
    let tool = if case.settings.get("tool").is_some() { "tool".into() } else { key.replace('-', "_") };
    let run = |workflow: &Workflow, arguments: &Map<Json>| {
        let with = arguments.iter().map(|(name, value)| (name, id_in(&github.twin, value).unwrap_or(value.clone())));
        let shell = case.shell.iter().map(|command| json!({"shell": command}));
        workflow.try_turns(&shell.chain([json!({"call": tool, "with": with.collect::<Json>()})]).collect::<Vec<_>>())
    };
    let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();

    let refused = match &case.forbidding {
        Some(settings) => run(&Workflow::compile(&case.about, json!({"safe-outputs": {key: settings}})), &case.allowed),
        None => run(&workflow, &case.refused),
    };
    let turn = refused["turns"].as_array().and_then(|turns| turns.last()).unwrap_or(&Json::Null);
    assert!(
        turn["ok"] == false && refused["writes"] == json!([]) && refused["outputs"] == json!([]),
        "{key}: {refused:#}"
    );

    let allowed = run(&workflow, &case.allowed);
    let receipt = &allowed["receipts"][0];
    assert!(receipt["status"] == "applied" || receipt["status"] == "noted", "{key}: {allowed:#}");
    let writes = allowed["writes"].as_array().unwrap().iter();
    let writes: Vec<_> =
        writes.filter_map(|write| describe(&text(&write["method"]), &text(&write["path"]), &write["body"])).collect();

    let logs = [1, 2].map(|attempt| github.write(&allowed, attempt));
    assert_eq!(github.writes(), writes, "{key}, in two attempts: {logs:#?}");

    let permissions: Vec<_> = workflow.permissions().iter().map(|(scope, level)| format!("{scope}: {level}")).collect();
    format!(
        "# {key} ({})\nrefused: {}\n{}: {}\n{}re-run: {}\n",
        permissions.join(", "),
        text(&turn["output"]).trim_start_matches("Not recorded: "),
        text(&allowed["outcome"]),
        text(&receipt["summary"]),
        writes.iter().map(|write| format!("  {write}\n")).collect::<String>(),
        logs[1].lines().last().unwrap_or_default().trim_start_matches("| "),
    )
}

#[test]
fn each_output_is_refused_written_and_not_repeated() {
    let cases: Vec<_> = cases().into_iter().collect();
    let all: Vec<String> = std::thread::scope(|scope| {
        let each = |part: &[(String, Case)]| part.iter().map(|(key, case)| transcript(key, case)).collect::<Vec<_>>();
        let halves: Vec<_> =
            cases.chunks(cases.len().div_ceil(2)).map(|part| scope.spawn(move || each(part))).collect();
        halves.into_iter().flat_map(|half| half.join().unwrap()).collect()
    });
    let varying = regex::Regex::new(r"http://127[.\d:]+|\b[0-9a-f]{64}\b").unwrap();
    insta::assert_snapshot!(varying.replace_all(&all.join("\n"), "…"));
}

#[test]
fn every_output_has_a_case() {
    let schema = Outputs::schema();
    let keys = schema["properties"].as_object().unwrap().iter();
    let outputs = keys.filter(|(_, schema)| schema.to_string().contains("\"samples\"")).map(|(key, _)| key.clone());
    assert_eq!(outputs.collect::<BTreeSet<_>>(), cases().into_keys().collect());
}
