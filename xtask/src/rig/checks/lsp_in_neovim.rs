//! Neovim's own client, set up as the manual says, gets a diagnostic, a completion, a hover and an import's file.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{process::Run, project, rig::Rig};

pub(super) const TOOLS: &[&str] = &["nvim"];

const WORKFLOW: &str = "---\non: issues\nimports: [shared/notes.md]\nsafe-outputs:\n  add-comment:\n---\nGo.\n";

/// Types a misspelt key, asks about the text, and prints the answers. Positions count from zero.
const SESSION: &str = "
vim.cmd.edit('.github/workflows/job.md')
assert(vim.wait(30000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end), 'no client')
vim.api.nvim_buf_set_lines(0, 5, 5, true, { '  create-isue:' })
local function errors() return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR }) end
assert(vim.wait(30000, function() return #errors() > 0 end), 'no diagnostic')
local function ask(method, line, character)
  local at = { textDocument = vim.lsp.util.make_text_document_params(), position = { line = line, character = character } }
  return vim.lsp.buf_request_sync(0, 'textDocument/' .. method, at, 30000)[1].result
end
io.write(vim.json.encode({
  errors = errors(),
  completion = ask('completion', 5, 9),
  hover = ask('hover', 3, 2),
  definition = ask('definition', 2, 14),
}))
";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let folder = rig.folder("repository")?;
    fs::create_dir_all(folder.join(".github/workflows/shared"))?;
    fs::write(folder.join(".github/workflows/job.md"), WORKFLOW)?;
    fs::write(folder.join(".github/workflows/shared/notes.md"), "Notes.\n")?;
    let manual = fs::read_to_string(project::root().join("docs/editors.md"))?;
    let setup =
        manual.split("```lua").nth(1).and_then(|rest| rest.split("```").next()).context("no set-up in the manual")?;
    let setup = setup.replace("{ 'awl',", &format!("{{ '{}',", rig.awl.display()));
    fs::write(folder.join("session.lua"), format!("vim.cmd('filetype on'){setup}{SESSION}"))?;

    let finished = Command::new("nvim")
        .args(["--clean", "--headless", "-n", "-l", "session.lua"])
        .current_dir(&folder)
        .finish()
        .await?;
    let seen: Value = serde_json::from_str(&finished.stdout).context(finished.stderr)?;
    let error = &seen["errors"][0];
    ensure!(json!([error["lnum"], error["col"], error["end_col"]]) == json!([5, 2, 13]), "the diagnostic is {error}");
    ensure!(error["message"].as_str().is_some_and(|text| text.contains("`create-issue`")), "the diagnostic is {error}");
    let mut offered = seen["completion"].as_array().context("no completion")?.iter();
    ensure!(offered.any(|item| item["label"] == "create-issue"), "the completion is {}", seen["completion"]);
    ensure!(
        seen["hover"]["contents"]["value"].as_str().is_some_and(|text| text.starts_with("**safe-outputs**")),
        "no hover"
    );
    ensure!(seen["definition"]["uri"].as_str().is_some_and(|uri| uri.ends_with("/shared/notes.md")), "no definition");
    Ok(())
}
