//! A clone of `octo/demo` on the twin, and a repository of workflows, `octo/kit`, to install from.

use std::process::Command;

use awl_twin::world::{Repository, from_yaml};
use awl_twin::{Twin, World};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, run};

pub(super) const REPORT_PATH: &str = ".github/workflows/report.md";
pub(super) const REPORT: &str = "---
on:
  schedule: daily
  workflow_dispatch:
    inputs:
      topic: {type: choice, options: [bugs, docs], default: bugs}
engine: claude
labels: [reports]
imports: [shared/tone.md]
safe-outputs:
  create-issue:
---

# Daily report

Read the issues.

Find the themes.

Write one issue.
";
pub(super) const TONE: &str = "Be brief.\n\nBe kind.\n\nBe exact.\n";

pub(super) struct Site {
    pub(super) twin: Twin,
    pub(super) project: Project,
    pub(super) token: String,
}

pub(super) fn pin(version: &str) -> String {
    let binary = json!({"sha256": "a".repeat(64), "url": "https://example.com/awl.gz"});
    json!({"version": 1, "runtime": {"version": version, "binaries": {"x86_64": binary}}}).to_string()
}

impl Site {
    pub(super) fn new() -> Self {
        let files = json!({".github/aw/awl.json": pin(env!("CARGO_PKG_VERSION"))});
        let twin = Twin::start(&World::parse(&json!({"files": files}).to_string()).unwrap()).unwrap();
        let site = Self { token: twin.admin_token(), twin, project: Project::empty() };
        site.repository(
            "octo/kit",
            json!({"files": {"workflows/report.md": REPORT, "workflows/shared/tone.md": TONE}}),
        );
        site.project.git(&["init"]);
        site.project.git(&["config", "user.name", "awl"]);
        site.project.git(&["config", "user.email", "awl@example.com"]);
        site.project.git(&["remote", "add", "origin", &format!("{}/octo/demo.git", site.twin.url())]);
        site.project.git(&["pull", "origin", "main"]);
        site
    }

    /// With `report` installed, committed and pushed.
    pub(super) fn with_report() -> Self {
        let site = Self::new();
        site.awl("add octo/kit/report").success();
        site.push();
        site
    }

    pub(super) fn repository(&self, name: &str, mut settings: Value) {
        settings["repository"] = name.into();
        self.twin.add_repository(&from_yaml::<Repository>(&settings.to_string()).unwrap(), None).unwrap();
    }

    /// Commits to `octo/kit`, and gives the commit.
    pub(super) fn publish(&self, path: &str, text: &str) -> String {
        self.twin.commit("octo/kit", "main", &[(path, text.as_bytes())]).unwrap()
    }

    pub(super) fn push(&self) {
        self.project.git(&["add", "--all"]);
        self.project.git(&["commit", "--message=Work"]);
        let url = self.twin.url().replace("://", &format!("://me:{}@", self.token));
        self.project.git(&["push", &format!("{url}/octo/demo.git"), "main"]);
    }

    pub(super) fn command(&self, line: &str) -> Command {
        let mut command = self.project.command(&line.split(' ').collect::<Vec<_>>());
        // A `gh` on this machine must not be asked for its login.
        command.env("GH_TOKEN", &self.token).env("GH_PATH", "/nonexistent");
        command
    }

    pub(super) fn awl(&self, line: &str) -> Ran {
        run(&mut self.command(line), "")
    }

    /// What a command printed, with the twin's port and all commits made constant.
    pub(super) fn shown(&self, line: &str) -> String {
        let text = self.awl(line).to_string().replace(self.twin.url(), "TWIN").replace('\t', " | ");
        let is_id = |word: &&str| word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ids: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(is_id).collect();
        ids.iter().fold(text.clone(), |text, id| text.replace(id, "SHA"))
    }

    pub(super) fn changed(&self) -> String {
        self.project.git(&["status", "--porcelain", "--untracked-files=all"])
    }

    pub(super) fn pulls(&self, repository: &str) -> Vec<Value> {
        serde_json::from_value(self.twin.get(&format!("/repos/{repository}/pulls?state=all")).unwrap()).unwrap()
    }

    /// Serves a tiny program that passes for this version of awl, and gives its address.
    pub(super) fn mirror(&self) -> String {
        let source = format!(
            "const char stamp[] = \"\\0awl runtime {}\"; int main(void) {{ return 0; }}",
            env!("CARGO_PKG_VERSION")
        );
        let mut cc = self.project.program("cc");
        run(cc.args(["-xc", "-", "-static", "-nostdlib", "-Wl,--entry=main", "-o", "../tiny"]), &source).success();
        let gzipped = self.project.program("gzip").args(["--stdout", "../tiny"]).output().unwrap().stdout;
        self.repository("octo/mirror", json!({"releases": ["v1"]}));
        let release = self.twin.get("/repos/octo/mirror/releases/tags/v1").unwrap();
        let github =
            awl_github::Client::new(awl_github::Host::from_api_url(self.twin.url()).unwrap()).with_token(&self.token);
        let upload = github.upload(awl_github::route!("/repos/octo/mirror/releases/{id}/assets", release["id"]));
        let upload =
            upload.query("name", format!("awl-{}.gz", std::env::consts::ARCH)).body_bytes("application/gzip", gzipped);
        tokio::runtime::Runtime::new().unwrap().block_on(upload.send()).unwrap();
        format!("{}/octo/mirror/releases/download/v1/", self.twin.url())
    }
}
