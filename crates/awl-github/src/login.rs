//! The user's own token.

use std::process::Stdio;

use crate::Host;

/// The token in `GH_TOKEN` or `GITHUB_TOKEN`, else the one that `gh` holds for this host.
///
/// For an Enterprise Server, `GH_ENTERPRISE_TOKEN` and `GITHUB_ENTERPRISE_TOKEN` come first.
pub async fn find_token(host: &Host, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let enterprise = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"].iter().filter(|_| host.is_enterprise_server());
    let set = enterprise.chain(&["GH_TOKEN", "GITHUB_TOKEN"]).find_map(|name| non_empty(&variable(name)?));
    if set.is_some() {
        return set;
    }
    let mut gh = tokio::process::Command::new(variable("GH_PATH").unwrap_or_else(|| "gh".into()));
    gh.args(["auth", "token"]).arg(format!("--hostname={}", host.name())).stdin(Stdio::null());
    let output = gh.output().await.ok().filter(|output| output.status.success())?;
    non_empty(&String::from_utf8_lossy(&output.stdout))
}

fn non_empty(token: &str) -> Option<String> {
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}
