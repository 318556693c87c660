use awl_policy::Level;

use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "toolset-permissions",
    finds: "A GitHub tool set that you named, whose calls would fail in a private repository because `permissions` \
        does not grant what it reads.",
    remedy: "add the permission, or take the tool set out",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let named = ["tools.github.toolsets", "tools.agentic-workflows"]
        .into_iter()
        .find(|key| subject.written.find(key).is_some());
    let has_own_account =
        ["github-token", "github-app"].iter().any(|key| subject.written.find(&format!("tools.github.{key}")).is_some());
    let Some((key, granted)) = named.filter(|_| !has_own_account).zip(subject.agent().permissions.as_ref()) else {
        return;
    };
    let needed = subject.policy.tools.read_permissions();
    let lacking = needed.iter().filter(|(scope, _)| scope.is_for_jobs() && !granted.0.allows(*scope, Level::Read));
    let lacking: Vec<_> = lacking.map(|(scope, _)| format!("`{scope}: read`")).collect();
    if !lacking.is_empty() {
        findings.warning(
            subject.key(key),
            format!("the agent's tools need {}, which `permissions` does not grant", lacking.join(", ")),
        );
    }
}
