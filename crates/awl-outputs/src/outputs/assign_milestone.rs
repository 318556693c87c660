//! `assign-milestone`: puts an issue in a milestone.

use super::prelude::*;

#[derive(Clone, Debug, Config)]
pub(crate) struct AssignMilestone {
    /// The titles that may be chosen; any, if none is listed.
    allowed: Names,
    /// Make a milestone that does not exist.
    #[config(alias = "auto_create")]
    auto_create: bool,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    milestone_number: Option<u64>,
    milestone_title: Option<String>,
}

pub(crate) struct Write {
    item: Item,
    milestone: Milestone,
}

impl Output for AssignMilestone {
    const SPEC: Spec = Spec::new(1).on_any(ISSUE_OR_PULL, "issue_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Put an issue in a milestone, by its number or its title.").say_list("Allowed", &self.allowed);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write_to_issues_or_trigger();
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let milestone = match (arguments.milestone_number, arguments.milestone_title) {
            (Some(number), _) => Milestone::Number(number),
            (None, Some(title)) => Milestone::Title(admit(&self.allowed, "milestone", &title)?),
            (None, None) => refuse!("pass `milestone_number` or `milestone_title`"),
        };
        Ok(Write { item: check.item()?, milestone })
    }

    async fn verify(&self, write: &Write, live: &Live<'_>) -> Result<(), Failure> {
        self.find(write, live).await.map(drop)
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(match &write.milestone {
            Milestone::Number(number) => format!("put {} in milestone {number}", write.item),
            Milestone::Title(title) => format!("put {} in the milestone `{title}`", write.item),
        })
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        let (live, item) = (writer.live(), &write.item);
        let title = if let Milestone::Title(title) = &write.milestone { title.as_str() } else { "" };
        let create = || {
            send(writer.github().post(route!("/repos/{repo}/milestones", item.repo)).body(&json!({ "title": title })))
        };
        let milestone: Json = writer.ensure(|| self.find(write, &live), create).await?;
        writer.changed(item);
        let number = &milestone["number"];
        writer.edit_issue(item, |issue| issue.milestone["number"] == *number, &json!({ "milestone": number })).await
    }
}

enum Milestone {
    Number(u64),
    Title(String),
}

impl AssignMilestone {
    /// `None` if it is to be made.
    async fn find(&self, write: &Write, live: &Live<'_>) -> Result<Option<Json>, Failure> {
        let all: Vec<Json> =
            live.github.get(route!("/repos/{repo}/milestones", write.item.repo)).query("state", "all").all().await?;
        let title = |milestone: &Json| milestone["title"].as_str().unwrap_or_default().to_owned();
        let found = all.iter().find(|milestone| match &write.milestone {
            Milestone::Number(number) => milestone["number"] == *number,
            Milestone::Title(wanted) => same_name(&title(milestone), wanted),
        });
        match (found, &write.milestone) {
            (Some(found), _) if self.allowed.contains(&found["number"].to_string()) => Ok(Some(found.clone())),
            (Some(found), _) => Ok(admit(&self.allowed, "milestone", &title(found)).map(|_| Some(found.clone()))?),
            (None, Milestone::Title(_)) if self.auto_create => Ok(None),
            (None, _) => refuse!(
                "there is no such milestone; the open ones are: {}",
                listed(all.iter().filter(|found| found["state"] == "open").map(title))
            ),
        }
    }
}
