use awl_policy::{Level, Scope, Stage};

use super::{Findings, Rule, Subject};

pub(super) const RULE: Rule = Rule {
    id: "push-access",
    finds: "An output that GitHub lets only a token with `contents: write` make, although it changes no file: \
        resolving a review thread, or marking a pull request as ready. awl does not grant that unasked.",
    remedy: "set `jobs.safe_outputs.permissions.contents: write`, or give the output a `github-app` or a `github-token`",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let granted = &subject.workflow.jobs[Stage::SafeOutputs.job()].permissions;
    if granted.as_ref().is_some_and(|granted| granted.0.allows(Scope::Contents, Level::Write)) {
        return;
    }
    let has_account = |path: &str| {
        ["github-token", "github-app"].iter().any(|key| subject.written.find(&format!("{path}.{key}")).is_some())
    };
    for key in subject.policy.outputs.needing_push() {
        let path = format!("safe-outputs.{key}");
        if !has_account(&path) && !has_account("safe-outputs") {
            findings
                .warning(subject.key(&path), format!("GitHub refuses `{key}` to a token without `contents: write`"));
        }
    }
}
