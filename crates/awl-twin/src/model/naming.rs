//! What each engine calls the tools that a script names.

use serde_json::{Value, json};

use super::conversation::Tool;

/// The name under which engines are given awl's MCP endpoint.
const SERVER: &str = "awl";

/// How an engine writes an MCP tool's name: what precedes the server's name and what follows it, and its own shell.
const DIALECTS: [(&str, &str, &str); 3] =
    [("mcp__", "__", "Bash"), ("mcp_", "_", "run_shell_command"), ("", "-", "bash")];

/// The offered tool that `name` means, or else the name that this engine would have offered it under.
pub(super) fn tool(offered: &[Tool], name: &str) -> Tool {
    if let Some(found) = find(offered, name) {
        return found.clone();
    }
    let listed = offered.iter().find_map(|tool| tool.namespace.clone().filter(|group| group.ends_with(SERVER)));
    if let Some(namespace) = listed.or_else(|| is_codex(offered).then(|| format!("mcp__{SERVER}"))) {
        return Tool { namespace: Some(namespace), name: name.to_owned() };
    }
    Tool::plain(dialect(offered).map_or(name.into(), |(before, after, _)| format!("{before}{SERVER}{after}{name}")))
}

pub(super) fn shell(offered: &[Tool], command: &str) -> (Tool, Value) {
    let known = ["shell", "Bash", "bash", "exec_command", "run_shell_command"];
    let tool = known.iter().find_map(|name| find(offered, name)).cloned().unwrap_or_else(|| {
        let withheld = dialect(offered).map_or("shell", |(.., shell)| shell);
        Tool::plain(if is_codex(offered) { "exec_command" } else { withheld })
    });
    let arguments = match tool.name.as_str() {
        "exec_command" => json!({"cmd": command}),
        "bash" => json!({"command": command, "description": "A scripted command"}),
        _ => json!({"command": command}),
    };
    (tool, arguments)
}

fn find<'a>(offered: &'a [Tool], name: &str) -> Option<&'a Tool> {
    let behind_a_server = |tool: &&Tool| {
        DIALECTS.iter().any(|(before, after, _)| {
            let server_and_name = tool.name.strip_prefix(before).and_then(|rest| rest.split_once(after));
            server_and_name.is_some_and(|(_, rest)| rest == name)
        })
    };
    offered.iter().find(|tool| tool.name == name).or_else(|| offered.iter().find(behind_a_server))
}

fn dialect(offered: &[Tool]) -> Option<(&'static str, &'static str, &'static str)> {
    DIALECTS.into_iter().find(|(before, after, shell)| {
        let prefix = format!("{before}{SERVER}{after}");
        offered.iter().any(|tool| tool.name.starts_with(&prefix) || tool.name == *shell)
    })
}

/// With some models Codex lists neither its shell nor MCP tools, but runs them when called.
fn is_codex(offered: &[Tool]) -> bool {
    offered.iter().any(|tool| {
        matches!(tool.name.as_str(), "exec" | "exec_command" | "tool_search")
            || tool.namespace.as_ref().is_some_and(|group| group.starts_with("mcp__"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_gets_its_own_names_whether_or_not_it_offers_the_tool() {
        for (offered, expected) in [
            (&["shell", "noop"][..], ["shell", "noop", "close_issue"]),
            (&["noop"], ["shell", "noop", "close_issue"]),
            (&["Bash", "mcp__awl__noop"], ["Bash", "mcp__awl__noop", "mcp__awl__close_issue"]),
            (&["mcp__awl__noop", "mcp__awl__shell"], ["mcp__awl__shell", "mcp__awl__noop", "mcp__awl__close_issue"]),
            (&["awl-noop"], ["bash", "awl-noop", "awl-close_issue"]),
            (&["mcp_awl_noop", "mcp_awl_x_noop"], ["run_shell_command", "mcp_awl_noop", "mcp_awl_close_issue"]),
        ] {
            let offered: Vec<Tool> = offered.iter().copied().map(Tool::plain).collect();
            let chosen = [shell(&offered, "ls").0, tool(&offered, "noop"), tool(&offered, "close_issue")];
            assert_eq!(chosen.map(|tool| tool.name), expected);
        }
    }

    #[test]
    fn codex_is_sent_tools_that_it_defers() {
        let offered = [Tool::plain("exec")];
        assert_eq!(shell(&offered, "ls"), (Tool::plain("exec_command"), json!({"cmd": "ls"})));
        assert_eq!(tool(&offered, "noop"), Tool { namespace: Some("mcp__awl".into()), name: "noop".into() });
    }
}
