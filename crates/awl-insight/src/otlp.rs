//! A run as one OpenTelemetry trace, in the GenAI conventions.
//!
//! Each job exports its own spans. The trace's id follows from the run, so no job has to hand it to the next.
//! Prompts, arguments and replies are never exported.

use std::time::Duration;

use awl_policy::Stage;
use awl_policy::observability::{Endpoint, Headers, Otlp};
use awl_record::events::engine::{EngineEvent, Usage};
use awl_record::events::outputs::OutputsEvent;
use awl_record::{Entry, Event, Record, StageRecord};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const TIMEOUT: Duration = Duration::from_secs(5);
const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;

struct Span {
    /// Names it within the trace. Its id is a digest of this.
    key: String,
    parent: Option<String>,
    name: String,
    kind: u8,
    times: [Timestamp; 2],
    attributes: Value,
    error: Option<String>,
}

/// The request that exports one finished stage. `call` tells apart the calls of a reusable workflow.
pub fn request(
    settings: &Otlp,
    record: &Record,
    stage: Stage,
    call: &str,
) -> Result<Option<Value>, awl_record::ReadError> {
    let Some(own) = record.stage(stage) else { return Ok(None) };
    let run = &own.run;
    let (root, key) = (format!("{call}/run"), format!("{call}/{stage}"));
    let entries = record.entries(stage)?;
    let mut spans = vec![stage_span(own, &entries, &key, &root)];
    spans.extend(children(&entries, &key));
    if stage == Stage::SafeOutputs || (stage == Stage::Activation && own.conclusion.outcome.is_some()) {
        let ending = record.conclusion();
        let attributes = json!({
            "gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": run.workflow,
            "awl.event": run.event, "awl.outcome": ending.and_then(|ending| ending.outcome),
        });
        let (name, started) =
            (format!("invoke_workflow {}", run.workflow), record.stages.first().unwrap_or(own).started);
        let error = ending.filter(|ending| ending.is_failure()).map(|ending| ending.reason.clone());
        spans.push(Span {
            key: root,
            parent: None,
            name,
            kind: INTERNAL,
            times: [started, own.finished],
            attributes,
            error,
        });
    }

    let trace = format!("{}/attempts/{}", run.url, run.attempt);
    let id = |key: &str, bytes: usize| hex::encode(&Sha256::digest(format!("{trace}#{key}"))[..bytes]);
    let spans = spans.into_iter().map(|span| {
        let [start, end] = span.times.map(|time| time.as_nanosecond().to_string());
        json!({
            "traceId": id("", 16), "spanId": id(&span.key, 8), "name": span.name, "kind": span.kind,
            "parentSpanId": span.parent.map(|parent| id(&parent, 8)).unwrap_or_default(),
            "startTimeUnixNano": start, "endTimeUnixNano": end,
            "attributes": attributes([span.attributes, json!(settings.attributes)]),
            "status": span.error.map_or(json!({}), |message| json!({"code": 2, "message": message})),
        })
    });
    let resource = json!({
        "service.name": format!("awl.{}", run.workflow), "service.version": run.awl, "cicd.pipeline.name": run.name,
        "cicd.pipeline.run.id": run.id.to_string(), "cicd.pipeline.run.url.full": run.url,
        "vcs.repository.name": run.repository, "vcs.ref.head.name": run.git_ref, "vcs.ref.head.revision": run.sha,
    });
    Ok(Some(json!({"resourceSpans": [{
        "resource": {"attributes": attributes([resource, json!(settings.resource_attributes)])},
        "scopeSpans": [{"scope": {"name": "awl", "version": run.awl}, "spans": spans.collect::<Value>()}],
    }]})))
}

/// OTLP's list of typed attributes, from JSON objects. Of two with one key, the later stands.
fn attributes(objects: [Value; 2]) -> Value {
    let all: serde_json::Map<_, _> = objects
        .iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let typed = all.into_iter().filter_map(|(key, value)| {
        let value = match value {
            Value::String(text) => json!({"stringValue": text}),
            Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
            Value::Number(number) => json!({"intValue": number.to_string()}),
            _ => return None,
        };
        Some(json!({"key": key, "value": value}))
    });
    typed.collect()
}

fn with_usage(mut attributes: Value, usage: Usage, credits: f64) -> Value {
    attributes["gen_ai.usage.input_tokens"] = json!(usage.prompt());
    attributes["gen_ai.usage.output_tokens"] = json!(usage.output + usage.reasoning);
    attributes["gen_ai.usage.cache_read.input_tokens"] = json!(usage.cache_read);
    attributes["gen_ai.usage.cache_creation.input_tokens"] = json!(usage.cache_write);
    attributes["awl.credits"] = json!(credits);
    attributes
}

fn stage_span(own: &StageRecord, entries: &[Entry], key: &str, root: &str) -> Span {
    let (mut name, mut attributes) = (own.stage.job().to_owned(), json!({"cicd.pipeline.task.name": own.stage.job()}));
    for entry in entries {
        match &entry.event {
            Event::Engine(EngineEvent::Started { engine, provider, model, .. }) if own.stage == Stage::Agent => {
                name = format!("invoke_agent {}", own.run.workflow);
                attributes["gen_ai.operation.name"] = json!("invoke_agent");
                attributes["gen_ai.agent.name"] = json!(own.run.workflow);
                attributes["gen_ai.provider.name"] = json!(provider);
                attributes["gen_ai.request.model"] = json!(model);
                attributes["awl.engine"] = json!(engine);
            }
            Event::Outputs(OutputsEvent::Verdict(verdict)) => {
                attributes["awl.verdict"] = json!(verdict.judgement.word())
            }
            _ => {}
        }
    }
    let error = own.conclusion.is_failure().then(|| own.conclusion.reason.clone());
    Span {
        key: key.into(),
        parent: Some(root.into()),
        name,
        kind: INTERNAL,
        times: [own.started, own.finished],
        attributes,
        error,
    }
}

/// A span for each model call and tool call.
fn children(entries: &[Entry], parent: &str) -> Vec<Span> {
    let (mut spans, mut provider, mut open) = (Vec::<Span>::new(), None, std::collections::HashMap::new());
    for (number, Entry { at, event }) in entries.iter().enumerate() {
        let Event::Engine(event) = event else { continue };
        let (key, parent) = (format!("{parent}/{number}"), Some(parent.to_owned()));
        match event {
            EngineEvent::Started { provider: name, .. } => provider = Some(name),
            EngineEvent::ModelCall(call) => {
                let error =
                    call.status.map_or(Some("no answer".into()), |status| (status >= 300).then(|| status.to_string()));
                let attributes = json!({
                    "gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": call.model,
                    "error.type": error,
                });
                let took = SignedDuration::from_millis(call.milliseconds.try_into().unwrap_or_default());
                let (name, attributes) =
                    (format!("chat {}", call.model), with_usage(attributes, call.usage, call.credits));
                spans.push(Span {
                    key,
                    parent,
                    name,
                    kind: CLIENT,
                    times: [at.checked_sub(took).unwrap_or(*at), *at],
                    attributes,
                    error,
                });
            }
            EngineEvent::ToolCall { id, name, .. } => {
                let attributes = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": id});
                let (name, error) = (format!("execute_tool {name}"), Some("it gave no result".into()));
                open.insert(id, spans.len());
                spans.push(Span { key, parent, name, kind: INTERNAL, times: [*at; 2], attributes, error });
            }
            EngineEvent::ToolResult { id, ok, .. } => {
                if let Some(span) = open.remove(id).and_then(|at| spans.get_mut(at)) {
                    (span.times[1], span.error) = (*at, (!ok).then(|| "the tool failed".into()));
                }
            }
            _ => {}
        }
    }
    spans
}

/// Sends a request to every endpoint that has an address, and says what went wrong. No message holds a secret.
pub async fn export(settings: &Otlp, request: &Value) -> Vec<String> {
    let sent = settings.endpoint.iter().zip(1..).map(|(endpoint, number): (_, u32)| async move {
        let failure = send(endpoint, endpoint.headers.as_ref().or(settings.headers.as_ref()), request).await.err()?;
        Some(format!("the trace was not exported to OTLP endpoint {number}: {failure}"))
    });
    futures_util::future::join_all(sent.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

async fn send(endpoint: &Endpoint, headers: Option<&Headers>, request: &Value) -> Result<(), String> {
    let Some(address) = endpoint.url.expose() else { return Ok(()) };
    let mut url: reqwest::Url = address.trim().parse().map_err(|_| "its address is not a URL")?;
    if !url.path().ends_with("/v1/traces") {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    let pairs: Vec<(&str, String)> = match headers {
        Some(Headers::Named(named)) => {
            named.iter().filter_map(|(name, value)| Some((name.as_str(), value.expose()?.into()))).collect()
        }
        // As in `OTEL_EXPORTER_OTLP_HEADERS`, the values are percent-encoded.
        Some(Headers::Pairs(text)) => {
            let pairs = text.expose().unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
            pairs
                .map(|(name, value)| (name, percent_encoding::percent_decode_str(value).decode_utf8_lossy().into()))
                .collect()
        }
        None => Vec::new(),
    };
    let cause = |error: reqwest::Error| match error {
        _ if error.is_timeout() => format!("it did not answer in {} s", TIMEOUT.as_secs()),
        _ if error.is_builder() => "its address or a header is not valid".into(),
        _ => "it could not be reached".into(),
    };
    // A redirect would take the headers to another host.
    let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
    let client = if url.scheme() == "https" { client } else { client.tls_certs_only([]) }.build().map_err(cause)?;
    let post = pairs.iter().fold(client.post(url), |post, (name, value)| post.header(name.trim(), value.trim()));
    let status = post.json(request).send().await.map_err(cause)?.status();
    if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
}
