//! `add-reviewer`: asks people or teams to review a pull request.

use super::prelude::*;

#[derive(Clone, Debug, Config)]
pub(crate) struct AddReviewer {
    /// The people who may be asked; any, if none is listed. `copilot` is Copilot.
    #[config(alias = "reviewers")]
    allowed_reviewers: Names,
    /// The teams that may be asked; any, if neither list is given.
    #[config(alias = "team-reviewers")]
    allowed_team_reviewers: Names,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    reviewers: Vec<String>,
    team_reviewers: Vec<String>,
}

pub(crate) struct Write {
    item: Item,
    people: Vec<String>,
    teams: Vec<String>,
}

impl Output for AddReviewer {
    const SPEC: Spec = Spec::new(3).on(PULL, "pull_request_number");
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Ask for a review.")
            .say_list("Allowed people", &self.allowed_reviewers)
            .say_list("Allowed teams", &self.allowed_team_reviewers);
    }

    fn permissions(&self, needs: &mut Needs<'_>) {
        needs.write(Scope::PullRequests);
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let count = arguments.reviewers.len() + arguments.team_reviewers.len();
        let most = check.handler.max().min(15) as usize;
        if !(1..=most).contains(&count) {
            refuse!("name from 1 to {most} reviewers");
        }
        if !arguments.team_reviewers.is_empty()
            && self.allowed_team_reviewers.is_empty()
            && !self.allowed_reviewers.is_empty()
        {
            refuse!("this workflow may ask no team");
        }
        let among = |allowed: &[String], noun: &str, names: &[String]| -> Result<Vec<String>, Refusal> {
            names.iter().map(|name| admit(allowed, noun, name.trim_start_matches('@'))).collect()
        };
        let people = among(&self.allowed_reviewers, "reviewer", &arguments.reviewers)?;
        Ok(Write {
            item: check.item()?,
            people,
            teams: among(&self.allowed_team_reviewers, "team", &arguments.team_reviewers)?,
        })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("ask {} to review {}", listed(write.people.iter().chain(&write.teams)), write.item))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        writer.changed(&write.item);
        writer.request_reviews(&write.item, &write.people, &write.teams).await
    }
}
