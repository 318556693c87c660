use awl_policy::{Level, Scope};

use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "agent-writes",
    finds: "A write permission on the agent's job, other than `id-token` and `copilot-requests`. That job handles \
        untrusted text, so its token should be worth nothing to whoever steals it. An error in strict mode.",
    remedy: "grant `read`, and let the agent propose writes under `safe-outputs`",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let granted = subject.agent().permissions.iter().flat_map(|permissions| permissions.0.iter());
    let writes = granted.filter(|(scope, grant)| {
        grant.level == Level::Write && ![Scope::IdToken, Scope::CopilotRequests].contains(scope)
    });
    for (scope, _) in writes {
        let key =
            if subject.written.find(&format!("jobs.agent.permissions.{scope}")).is_some() { "jobs.agent." } else { "" };
        let span = subject.key(&format!("{key}permissions.{scope}"));
        if subject.written.get("permissions").is_some_and(|all| all.as_str() == Some("write-all")) {
            findings.strict(span, "`write-all` lets the agent's job write everything");
            return;
        }
        findings.strict(span, format!("`{scope}: write` lets the agent's job write"));
    }
}
