//! Our GraphQL files, the twin's replies on every route, and the traffic of the test suite fit GitHub's schemas.

use std::fs;

use anyhow::{Context, Result, ensure};
use awl_github::{Client, Host, Route};
use awl_twin::Twin;
use serde_json::{Value, json};

use crate::project;
use crate::rig::{Rig, git, schemas};

pub(super) const TOOLS: &[&str] = &["api-schemas", "node"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    finds_planted_mistakes(rig).await?;

    let twin = schemas::full_twin()?;
    tour(&twin).await?;
    let mut files = schemas::exchanges_of(rig, &twin)?;
    let queries = git(project::root(), &["-c", "safe.directory=*", "ls-files", "*.graphql"]).await?;
    files.extend(queries.lines().map(|file| project::root().join(file)));
    if let Some(traffic) = &rig.traffic {
        files.extend(schemas::files_in(traffic)?);
    }
    schemas::check(rig, &files).await?.ensure_clean()
}

async fn tour(twin: &Twin) -> Result<()> {
    let github = Client::new(Host::from_api_url(twin.url())?).with_token(&twin.admin_token());
    let mut kept: Vec<(String, String)> = Vec::new();
    let tour = fs::read_to_string(project::root().join("xtask/github/tour.txt"))?;
    for line in tour.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let line = kept.iter().fold(line.to_owned(), |line, (name, value)| line.replace(name, value));
        let mut rest = line.as_str();
        let mut word = || {
            let word;
            (word, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            word
        };
        let first = word();
        let keep = first.split_once('=');
        let (method, path) = (if keep.is_some() { word() } else { first }, word());
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/repos/{}/{path}", twin.repository()) };
        let request = github.request(method.parse()?, Route::encoded(&path));
        let request = if rest.is_empty() { request } else { request.body_bytes("application/json", rest.to_owned()) };
        let reply = request.bytes().await?;
        if let Some((name, pointer)) = keep {
            let reply: Value = serde_json::from_slice(&reply)?;
            let value = reply.pointer(pointer).with_context(|| format!("{path} gave no {pointer}"))?;
            kept.push((format!("${name}"), value.to_string().replace('"', "")));
        }
    }
    Ok(())
}

/// A checker that accepted everything would pass too.
async fn finds_planted_mistakes(rig: &Rig) -> Result<()> {
    let exchange = |method, path, query, body: Value, status: u16, reply: Value| json!({"method": method, "path": path, "query": query, "body": body, "status": status, "reply": reply});
    let ask = |query, variables: Value, data: Value| {
        exchange("POST", "/graphql", "", json!({"query": query, "variables": variables}), 200, json!({"data": data}))
    };
    let planted = [
        (exchange("GET", "/repos/a/b/tickets", "", Value::Null, 404, Value::Null), "no such route"),
        (exchange("GET", "/repos/a/b/issues", "state=ajar", Value::Null, 200, json!([])), "parameter state"),
        (
            exchange("POST", "/repos/a/b/issues", "", json!({"title": "T", "lables": []}), 201, Value::Null),
            "no field lables",
        ),
        (
            exchange("GET", "/repos/a/b/labels", "", Value::Null, 200, json!([{"name": "bug"}])),
            "required property 'id'",
        ),
        (exchange("GET", "/repos/a/b/contents/c", "page=1", Value::Null, 404, json!({})), "no parameter page"),
        (exchange("GET", "/repos/a/b/actions/runs", "created=today", Value::Null, 403, json!({})), "parameter created"),
        (exchange("POST", "/repos/a/b/pulls", "", json!({"head": "h"}), 403, json!({})), "required property 'base'"),
        (exchange("GET", "/repos/a/b", "", Value::Null, 500, json!({"message": 1})), "message must be string"),
        (ask("{ viewer { handle } }", Value::Null, json!({})), "Cannot query field"),
        (ask("query($n: String!) { user(login: $n) { id } }", json!({"n": 1}), json!({})), "String cannot represent"),
        (ask("{ viewer { login } }", Value::Null, json!({"viewer": {"login": null}})), "User.login is null"),
    ];
    let file = rig.work.join("planted.json");
    fs::write(&file, planted.iter().map(|(exchange, _)| exchange.clone()).collect::<Value>().to_string())?;
    let problems = schemas::check(rig, &[file]).await?.problems;
    for (_, expected) in planted {
        ensure!(problems.iter().any(|problem| problem.contains(expected)), "`{expected}` is not among {problems:#?}");
    }
    Ok(())
}
