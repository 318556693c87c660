use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "sandbox-off",
    finds: "`sandbox.agent: false`, under which the agent can reach every host and all that the job holds. It needs \
        both `strict: false` and `features.dangerously-disable-sandbox-agent`, and is then still a warning.",
    remedy: "keep the sandbox, and list what the agent needs under `network`",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    if !subject.policy.sandbox.is_off() {
        return;
    }
    let span = subject.key("sandbox.agent");
    if subject.policy.workflow.lax && subject.front.features.disables_sandbox() {
        findings.warning(span, "the agent runs with no sandbox");
    } else {
        findings.error(
            span,
            "turning the sandbox off needs `strict: false` and `features.dangerously-disable-sandbox-agent: true`",
        );
    }
}
