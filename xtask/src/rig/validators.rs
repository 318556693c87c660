//! What GitHub's parser, actionlint and zizmor find in workflow files.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::process::Command;

use super::Rig;
use crate::{process::Run, project};

pub(super) const TOOLS: &[&str] = &["actionlint", "node", "workflow-parser", "zizmor"];

/// Syntax that GitHub's parser accepts and this actionlint does not know.
const NEWER_THAN_ACTIONLINT: [&str; 3] = [
    r#"unexpected key "queue" for "concurrency""#,
    r#"unknown permission scope "(copilot-requests|vulnerability-alerts|code-quality)""#,
    r#"property "workflow_(sha|ref|repository|file_path)" is not defined in object type \{check_run_id"#,
];

#[derive(Debug, Deserialize)]
pub(super) struct Finding {
    #[serde(skip)]
    pub(super) validator: &'static str,
    #[serde(default, alias = "kind")]
    pub(super) rule: String,
    #[serde(alias = "filepath")]
    pub(super) file: PathBuf,
    pub(super) line: usize,
    pub(super) message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { validator, rule, file, line, message } = self;
        write!(f, "{}:{line}: {validator} {rule}: {message}", file.display())
    }
}

/// Runs all three on files in the rig's scratch folder.
pub(super) async fn validate(rig: &Rig, files: &[PathBuf]) -> Result<Vec<Finding>> {
    let (parser, actionlint, zizmor) = tokio::try_join!(parser(rig, files), actionlint(files), zizmor(files))?;
    let by_validator = [("parser", parser), ("actionlint", actionlint), ("zizmor", zizmor)];
    let findings = by_validator.into_iter().flat_map(|(validator, findings)| {
        findings.into_iter().map(move |finding| Finding { validator, file: rig.work.join(&finding.file), ..finding })
    });
    Ok(findings.collect())
}

async fn parser(rig: &Rig, files: &[PathBuf]) -> Result<Vec<Finding>> {
    // The package imports JSON in a way that Node refuses, so it only runs bundled.
    let bundle = rig.work.join("parse-workflows.cjs");
    Command::new("esbuild")
        .arg(project::root().join("xtask/scripts/parse-workflows.ts"))
        .args(["--bundle", "--platform=node", "--format=cjs", &format!("--outfile={}", bundle.display())])
        .env("NODE_PATH", rig.tool("workflow-parser")?.join("node_modules"))
        .succeed()
        .await?;
    report(Command::new("node").arg(bundle).args(files)).await
}

async fn actionlint(files: &[PathBuf]) -> Result<Vec<Finding>> {
    // Without shellcheck, actionlint leaves the scripts unchecked and says nothing.
    Command::new("shellcheck").arg("--version").succeed().await?;
    let ignored = NEWER_THAN_ACTIONLINT.iter().flat_map(|pattern| ["-ignore", pattern]);
    report(Command::new("actionlint").args(["-format", "{{json .}}"]).args(ignored).args(files)).await
}

async fn zizmor(files: &[PathBuf]) -> Result<Vec<Finding>> {
    let arguments = ["--offline", "--strict-collection", "--no-config", "--persona=pedantic", "--format=json-v1"];
    let findings: Vec<Value> = report(Command::new("zizmor").args(arguments).args(files)).await?;
    let read = |finding: &Value| {
        let locations = finding["locations"].as_array()?;
        let place = locations.iter().find(|place| place["symbolic"]["kind"] == "Primary")?;
        Some(Finding {
            validator: "",
            rule: finding["ident"].as_str()?.to_owned(),
            file: Path::new(place["symbolic"]["key"]["Local"]["verbatim_path"].as_str()?).into(),
            line: usize::try_from(place["concrete"]["location"]["start_point"]["row"].as_u64()?).ok()? + 1,
            message: place["symbolic"]["annotation"].as_str()?.to_owned(),
        })
    };
    findings.iter().map(|finding| read(finding).with_context(|| format!("cannot read {finding}"))).collect()
}

/// A validator's status says whether it found something; only a missing report means that it failed.
async fn report<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    let finished = command.finish().await?;
    serde_json::from_str(&finished.stdout)
        .with_context(|| format!("{} gave no report: {}", command.as_std().get_program().display(), finished.stderr))
}
