//! `create-code-scanning-alert`: reports a finding to code scanning. A run's findings go out as one analysis.

use std::io::Read as _;

use awl_syntax::Word;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::prelude::*;
use crate::change::{Remote, some_of};

#[derive(Clone, Debug, Config)]
pub(crate) struct CreateCodeScanningAlert {
    /// The name of the tool that the alerts are listed under; by default that of the workflow.
    driver: String,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    #[config(required)]
    file: String,
    #[config(required)]
    line: u32,
    #[config(required)]
    severity: Severity,
    #[config(required)]
    message: String,
    column: Option<u32>,
    /// Names the kind of finding, in letters, digits, `-` and `_`.
    #[config(rename = "ruleIdSuffix")]
    rule: Option<String>,
}

pub(crate) struct Write {
    repo: Repository,
    file: String,
    line: u32,
    column: u32,
    severity: Severity,
    rule: String,
    message: Text,
}

impl Output for CreateCodeScanningAlert {
    const SPEC: Spec =
        Spec::new(40).in_repository().reviewable().grouped("code-scanning", false).leaves(Trace::Nothing);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Report a security finding to code scanning.");
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::SecurityEvents);
        needs.read(Scope::Contents);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let rule = arguments.rule.unwrap_or_else(|| "finding".into());
        if !(1..=128).contains(&rule.len())
            || !rule.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            refuse!("`ruleIdSuffix` may hold only letters, digits, `-` and `_`");
        }
        Ok(Write {
            repo: check.repo(),
            file: crate::references::file_path("file", &arguments.file)?,
            line: arguments.line.max(1),
            column: arguments.column.unwrap_or(1).max(1),
            severity: arguments.severity,
            rule: format!("{}-{rule}", check.run.workflow.id),
            message: check.body("message", &arguments.message)?.text,
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("report a finding at line {} of {}", write.line, some_of([write.file.as_str()])))
            .with(Some(&write.message))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (run, repo) = (writer.run(), &write.repo);
        let (mut git_ref, mut sha) = (run.context.git_ref.clone(), run.context.sha.clone());
        if *repo != run.context.repository {
            let remote = Remote::new(writer, repo);
            let branch = remote.default_branch().await?;
            (sha, git_ref) = (
                remote.tip(&branch).await?.map(|tip| tip.sha.to_string()).unwrap_or_default(),
                format!("refs/heads/{branch}"),
            );
        }
        let result = |finding: &Write| {
            let uri: Vec<_> =
                finding.file.split('/').map(|part| utf8_percent_encode(part, IN_PATH).to_string()).collect();
            json!({
                "ruleId": finding.rule,
                "level": finding.severity.word(),
                "message": { "text": finding.message },
                "locations": [{ "physicalLocation": {
                    "artifactLocation": { "uri": uri.join("/") },
                    "region": { "startLine": finding.line, "startColumn": finding.column },
                }}],
            })
        };
        let sarif = json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": if self.driver.is_empty() { &run.workflow.name } else { &self.driver } } },
                // An analysis replaces the last one in its category, so each workflow has its own.
                "automationDetails": { "id": format!("{}/", run.workflow.id) },
                "results": writer.gathered::<Write>().into_iter().map(result).collect::<Vec<_>>(),
            }],
        });
        let mut packed = Vec::new();
        let read = flate2::read::GzEncoder::new(sarif.to_string().as_bytes(), flate2::Compression::fast())
            .read_to_end(&mut packed);
        read.map_err(|error| Refusal(error.to_string()))?;
        let analysis = json!({ "commit_sha": sha, "ref": git_ref, "sarif": BASE64_STANDARD.encode(packed) });
        writer
            .at_most_once(|| writer.github().post(route!("/repos/{repo}/code-scanning/sarifs", repo)).body(&analysis))
            .await?;
        writer.made(None, &format!("{}/{repo}/security/code-scanning", run.context.server_url));
        Ok(())
    }
}

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Copy, Config)]
enum Severity {
    Error,
    Warning,
    #[config(alias = "info")]
    Note,
}
