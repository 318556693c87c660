//! What every agent is told before its task. It is paid for on every turn, so it is short.

use awl_policy::wire::SHARED_FOLDER;
use awl_syntax::expr;

use super::trigger::{Trigger, member};
use crate::Job;

const RULES: &str = include_str!("preamble.md");
const WHEN_STUCK: &str = "If you lack information or a tool, report that with `missing_data` or `missing_tool` \
                          where you have them, and never make up a result. Your final message is not published.";

pub(super) fn preamble(job: &Job, trigger: &Trigger<'_>) -> String {
    let context = &job.context;
    let mut facts = vec![
        format!("repository {}", context.repository),
        format!("event {}", trigger.name),
        format!("actor {}", trigger.actor),
    ];
    facts.extend(
        trigger.subject.map(|subject| format!("{} #{}", member(subject.kind).replace('_', " "), subject.number)),
    );
    facts.extend(trigger.event["comment"].get("id").map(|id| format!("comment {}", expr::to_text(id))));
    facts.push(format!("run {}", context.run_id));
    let (facts, date) = (facts.join(", "), job.started.strftime("%Y-%m-%d"));
    let outputs = job.policy.outputs.instructions();
    format!(
        "<run-rules>\n{RULES}\n{outputs} {WHEN_STUCK}\n\nKeep scratch files in {SHARED_FOLDER}/agent/.\n\
         This run: {facts}, on {date}.\n</run-rules>\n"
    )
}
