//! `init`: sets a repository up for awl. Run again, it changes only what is missing.

use awl_compile::CHECK_PATH;
use awl_compile::settings::Settings;
use serde_json::{Value, json};

use super::{Task, Verb, Work};
use crate::Error;

/// Where each kind of coding agent looks for skills and for MCP servers.
const CLAUDE: [&str; 2] = [".claude/skills/awl/SKILL.md", ".mcp.json"];
const OTHERS: [&str; 2] = [".github/skills/awl/SKILL.md", ".github/mcp.json"];
const DEVCONTAINER: &str = ".devcontainer/devcontainer.json";

#[derive(Default)]
pub struct Init {
    /// The authoring guide to install, if any.
    pub guide: Option<&'static str>,
    /// The coding agent that the repository's people write workflows with.
    pub engine: Option<String>,
    pub no_mcp: bool,
    pub no_check: bool,
    pub no_pin: bool,
    /// Lets a codespace manage this repository's workflows, and read these others.
    pub codespaces: Option<Vec<String>>,
}

impl Task for Init {
    fn title(&self) -> String {
        "Set up awl".into()
    }

    fn topic(&self) -> String {
        "init".into()
    }

    fn apply(&self, work: &mut Work<'_>) -> Result<(), Error> {
        match crate::runtime::settings(&work.draft)?.runtime {
            // Moving to another version is `upgrade`'s work.
            Some(pin) if pin.version != crate::runtime::VERSION => {
                work.report.warn(Error::OtherVersion(pin.version).to_string())
            }
            _ if self.no_pin => {}
            _ => try_to_pin(work)?,
        }
        if !work.draft.is_empty() {
            work.compile(&work.compiled_by_awl()?)?;
        }
        work.mark_lock_files()?;
        // Without a pin it could only fail.
        let pinned =
            crate::runtime::settings(&work.draft)?.runtime.is_some_and(|pin| pin.version == crate::runtime::VERSION);
        if pinned && !self.no_check && work.draft.text(CHECK_PATH)?.is_none() {
            let check = work.context.compiler(&work.draft)?.pull_request_check();
            work.draft.write(CHECK_PATH, check)?;
        }

        let [guide, servers] = if self.engine.as_deref() == Some("claude") { CLAUDE } else { OTHERS };
        if let Some(text) = self.guide.filter(|_| matches!(work.draft.text(guide), Ok(None))) {
            work.draft.write(guide, text)?;
        }
        if !self.no_mcp {
            add_to_json(work, servers, json!({"mcpServers": {"awl": {"command": "awl", "args": ["mcp-server"]}}}))?;
        }
        if let Some(others) = &self.codespaces {
            let own = work.context.hub.origin().ok_or(Error::NoOrigin)?;
            let access = |level| json!({"permissions": {"actions": level, "contents": level, "issues": level, "pull-requests": level}});
            let mut repositories = json!({ own.to_string(): access("write") });
            repositories[own.to_string()]["permissions"]["workflows"] = "write".into();
            for other in others {
                repositories[if other.contains('/') { other.clone() } else { format!("{}/{other}", own.owner) }] =
                    access("read");
            }
            add_to_json(work, DEVCONTAINER, json!({"customizations": {"codespaces": {"repositories": repositories}}}))?;
        }
        Ok(())
    }
}

/// Pins this version if it can. A repository with no remote yet, or a user with no network, still gets all the rest.
pub(super) fn try_to_pin(work: &mut Work<'_>) -> Result<(), Error> {
    match work.pin_runtime() {
        Err(error @ (Error::NoRemote(_) | Error::Offline(_))) => {
            work.report
                .warn(format!("no awl binary is pinned, so runs will fail until you run `awl init` again: {error}"));
        }
        Err(error @ (Error::Settings(_) | Error::File { .. })) => return Err(error),
        Err(error) => work.report.step(Verb::Failed, Settings::PATH, format!("no awl binary is pinned: {error}")),
        Ok(()) => {}
    }
    Ok(())
}

/// Replaces the guides that are installed with this version's.
pub(super) fn refresh_guides(work: &Work<'_>, text: &str) -> Result<(), Error> {
    for [guide, _] in [CLAUDE, OTHERS] {
        if work.draft.text(guide)?.is_some_and(|installed| crate::merge::plain(&installed) != text) {
            work.draft.write(guide, text)?;
        }
    }
    Ok(())
}

/// Adds the keys that a JSON file lacks. One with comments would lose them, so the user is told what to add.
fn add_to_json(work: &mut Work<'_>, path: &str, wanted: Value) -> Result<(), Error> {
    fn fill(present: &mut Value, wanted: &Value) {
        if let (Value::Object(present), Value::Object(wanted)) = (present, wanted) {
            wanted.iter().for_each(|(key, value)| fill(present.entry(key).or_insert_with(|| value.clone()), value));
        }
    }
    let text = work.draft.text(path)?.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| "{}".into());
    let Ok(before @ Value::Object(_)) = serde_json::from_str(text.trim_start_matches('\u{feff}')) else {
        work.report.warn(format!("{path} is not plain JSON, so it was left alone; add this to it: {wanted}"));
        return Ok(());
    };
    let mut after = before.clone();
    fill(&mut after, &wanted);
    if after == before { Ok(()) } else { work.draft.write(path, format!("{after:#}\n")) }
}
