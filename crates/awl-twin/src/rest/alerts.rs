//! Code scanning, Dependabot and secret scanning.

use awl_syntax::Word;
use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, from_base64, ok};
use super::commits::named_commit;
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::state::{Repo, merged};
use crate::world::AlertKind::{CodeScanning, Dependabot, SecretScanning};
use crate::world::{Alert, AlertKind};

const CODE: &str = "security-events";
const DEPENDENCIES: &str = "vulnerability-alerts";
const SECRETS: &str = "secret-scanning-alerts";

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /code-scanning/alerts", CODE, |repo, call| list(repo, call, CodeScanning)),
    Route::repo("GET /code-scanning/alerts/{id}", CODE, |repo, call| get(repo, call, CodeScanning)),
    Route::repo("POST /code-scanning/sarifs", CODE, upload_sarif),
    Route::repo("POST /code-scanning/alerts/{id}/autofix", CODE, autofix),
    Route::repo("GET /code-scanning/alerts/{id}/autofix", CODE, autofix_status),
    Route::repo("GET /dependabot/alerts", DEPENDENCIES, |repo, call| list(repo, call, Dependabot)),
    Route::repo("GET /dependabot/alerts/{id}", DEPENDENCIES, |repo, call| get(repo, call, Dependabot)),
    Route::repo("GET /secret-scanning/alerts", SECRETS, |repo, call| list(repo, call, SecretScanning)),
    Route::repo("GET /secret-scanning/alerts/{id}", SECRETS, |repo, call| get(repo, call, SecretScanning)),
    Route::repo("GET /security-advisories", "metadata", |_, _| ok(json!([]))),
    Route::global("GET /orgs/{owner}/security-advisories", |_, _| ok(json!([]))),
    Route::global("GET /advisories", |_, _| ok(json!([]))),
];

fn numbered(repo: &Repo, kind: AlertKind) -> impl Iterator<Item = (u64, &Alert)> {
    (1..).zip(repo.alerts.iter().filter(move |alert| alert.kind == kind))
}

fn list(repo: &Repo, call: &Call, kind: AlertKind) -> Outcome<Reply> {
    let wanted =
        numbered(repo, kind).filter(|(_, it)| call.allows("state", "open") && call.allows("severity", &it.severity));
    call.page(wanted, |(number, alert)| show(repo, number, alert))
}

fn get(repo: &Repo, call: &Call, kind: AlertKind) -> Outcome<Reply> {
    let id = call.number("id")?;
    ok(show(repo, id, numbered(repo, kind).find(|(number, _)| *number == id).found()?.1))
}

fn autofix(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    get(repo, call, CodeScanning)?;
    repo.autofixes.push(call.number("id")?);
    Ok(Reply::json(202, &pending_fix(call)))
}

fn autofix_status(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    ok(repo.autofixes.contains(&call.number("id")?).then(|| pending_fix(call)).found()?)
}

fn pending_fix(call: &Call) -> Value {
    json!({"status": "pending", "description": null, "started_at": call.by.at})
}

fn show(repo: &Repo, number: u64, alert: &Alert) -> Value {
    let Alert { kind, subject, summary, severity, path } = alert;
    let area = kind.word();
    let url = repo.api(format_args!("/{area}/alerts/{number}"));
    let own = match kind {
        CodeScanning => json!({
            "rule": {"id": subject, "description": summary, "severity": "warning", "security_severity_level": severity},
            "tool": {"name": "scanner"}, "instances_url": format!("{url}/instances"),
            "most_recent_instance": {"state": "open", "message": {"text": summary}, "location": {"path": path}},
        }),
        SecretScanning => json!({"secret_type": subject, "secret_type_display_name": summary}),
        Dependabot => {
            let package = json!({"ecosystem": "npm", "name": subject});
            let flaw = json!({
                "package": package, "severity": severity, "vulnerable_version_range": "< 2", "first_patched_version": null,
            });
            json!({
                "dependency": {"package": package, "manifest_path": path}, "security_vulnerability": flaw,
                "security_advisory": {
                    "ghsa_id": "GHSA-xxxx-xxxx-xxxx", "cve_id": null, "summary": summary, "description": summary,
                    "severity": severity, "vulnerabilities": [flaw], "cvss": {"score": 0, "vector_string": null},
                    "cwes": [], "identifiers": [], "references": [],
                    "published_at": repo.created, "updated_at": repo.created, "withdrawn_at": null,
                },
            })
        }
    };
    let shared = json!({
        "number": number, "state": "open", "created_at": repo.created, "updated_at": repo.created, "fixed_at": null,
        "dismissed_by": null, "dismissed_at": null, "dismissed_reason": null, "dismissed_comment": null,
        "url": url, "html_url": repo.web(format_args!("/security/{area}/{number}")),
    });
    merged(shared, own)
}

fn upload_sarif(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    named_commit(repo, call.required("commit_sha")?)?;
    validate(call.required("ref")?.starts_with("refs/"), "ref must be a full git reference")?;
    let packed = from_base64(call.required("sarif")?)?;
    let sarif = serde_json::from_reader::<_, Value>(flate2::read::GzDecoder::new(&packed[..])).ok();
    let sarif = sarif.filter(|sarif| sarif["version"] == "2.1.0" && sarif["runs"].is_array());
    let sarif = sarif.ok_or_else(|| Refusal::new(400, "Could not decode SARIF content. Expected gzip and Base64."))?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for result in list(&sarif["runs"]).iter().flat_map(|run| list(&run["results"])) {
        let path = text(&result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]);
        let alert = Alert {
            subject: text(&result["ruleId"]),
            summary: text(&result["message"]["text"]),
            path,
            ..Alert::default()
        };
        if !repo.alerts.contains(&alert) {
            repo.alerts.push(alert);
        }
    }
    let id = repo.next_id().to_string();
    Ok(Reply::json(202, &json!({"url": repo.api(format_args!("/code-scanning/sarifs/{id}")), "id": id})))
}
