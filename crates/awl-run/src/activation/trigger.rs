//! What started the run: the event itself, or the one that the central router passed on.

use std::borrow::Cow;

use awl_github::route;
use awl_policy::start::{Place, Role, command_in};
use awl_policy::wire::output;
use awl_policy::{Subject, SubjectKind};
use serde_json::Value as Json;

use super::{Stop, actor, relay, skip};
use crate::Job;

pub(super) struct Trigger<'a> {
    pub(super) name: String,
    pub(super) event: Cow<'a, Json>,
    pub(super) actor: String,
    pub(super) subject: Option<Subject>,
    pub(super) is_routed: bool,
    pub(super) command: Option<String>,
    pub(super) label: Option<String>,
}

/// The text that an event is about, not yet sanitized.
pub(super) struct Words<'a> {
    pub(super) title: &'a str,
    pub(super) body: &'a str,
}

impl<'a> Trigger<'a> {
    pub(super) async fn of(job: &'a Job) -> Result<Self, Stop> {
        let context = &job.context;
        let mut trigger = Self {
            name: context.event_name.clone(),
            event: Cow::Borrowed(&context.event),
            actor: context.actor.clone(),
            subject: context.subject(),
            is_routed: false,
            command: None,
            label: None,
        };
        let gates = &job.policy.start.gates;
        match context.relay() {
            Some(claim) if claim.is_command() && gates.is_routed() => {
                relay::read_again(job, &claim, &mut trigger).await?
            }
            _ => trigger.name_the_item(job).await?,
        }
        trigger.label = gates
            .label_command
            .as_ref()
            .and_then(|command| command.matched(&trigger.name, &trigger.event))
            .map(str::to_owned);
        trigger.command = trigger.find_command(job)?;
        if trigger.is_routed && trigger.command.is_none() && trigger.label.is_none() {
            return skip("slash_command", "what the router passed on is not a command of this workflow");
        }
        Ok(trigger)
    }

    /// A dispatched run has no item of its own, so prompts get the number that it was given.
    async fn name_the_item(&mut self, job: &Job) -> Result<(), Stop> {
        if let Some(Subject { kind, number }) = self.subject.filter(|_| job.context.relay().is_some()) {
            self.event.to_mut()[member(kind)]["number"] = number.into();
        }
        let by_hand = self.event["inputs"]["item_number"].as_str().and_then(|number| number.parse::<u64>().ok());
        if let (Some(number), Some(command), None) = (by_hand, &job.policy.start.gates.label_command, self.subject) {
            for place in command.places() {
                self.event.to_mut()[member(place.subject())]["number"] = number.into();
            }
        }
        let (inputs, repo) = (&self.event["inputs"], &job.context.repository);
        let tag = inputs["release_url"].as_str().and_then(|url| url.split_once(&format!("/{repo}/releases/tag/")));
        let release = match (tag, inputs["release_id"].as_str().filter(|id| !id.is_empty())) {
            (Some((_, tag)), _) => route!("/repos/{repo}/releases/tags/{tag}", repo, tag),
            (None, Some(id)) => route!("/repos/{repo}/releases/{id}", repo, id),
            (None, None) => return Ok(()),
        };
        if let Some(release) = job.github().get(release).optional().await? {
            self.event.to_mut()["release"] = release;
        }
        Ok(())
    }

    fn find_command(&self, job: &Job) -> Result<Option<String>, Stop> {
        let Some(command) = &job.policy.start.gates.slash_command else { return Ok(None) };
        let listens = |place: &Place| {
            command.places().iter().any(|own| own.event() == place.event())
                && place.actions().iter().any(|action| self.event["action"] == *action)
                && (self.is_routed || !command.strategy.is_central())
        };
        // The workflow's other triggers need no command.
        let Some(place) = Place::of(&self.name, &self.event).filter(listens) else { return Ok(None) };
        let (id, text) = (&job.policy.workflow.id, self.event[place.holder()]["body"].as_str().unwrap_or_default());
        if let Some(typed) = command.matched(id, place, text) {
            return Ok(Some(typed.to_owned()));
        }
        let names = command.names(id);
        match command_in(text).filter(|typed| names.contains(typed)) {
            Some(typed) => {
                skip("slash_command", format!("/{typed} is not listened for here; see `slash_command.events`"))
            }
            None => skip("slash_command", format!("the text does not start with /{}", names.join(" or /"))),
        }
    }

    pub(super) fn publish(&self, job: &Job) {
        for name in ["slash_command", "matched_command"] {
            job.set_output(name, self.command.as_deref().unwrap_or_default());
        }
        job.set_output("label_command", self.label.as_deref().unwrap_or_default());
    }

    /// Names the commit that the agent's job checks out, if the run is about a pull request.
    pub(super) async fn publish_head(&self, job: &Job) -> Result<(), Stop> {
        // An `issues` event can be about a pull request's milestone, but not about its code.
        let is_about_code = |subject: &Subject| subject.kind == SubjectKind::PullRequest && self.name != "issues";
        let Some(subject) = self.subject.filter(is_about_code) else {
            return Ok(());
        };
        let mut pull = Cow::Borrowed(&self.event["pull_request"]);
        if !pull["head"].is_object() {
            let request =
                job.github().get(route!("/repos/{repo}/pulls/{number}", job.context.repository, subject.number));
            pull = Cow::Owned(request.json().await.map_err(|error| format!("cannot read the pull request: {error}"))?);
            // No gate has looked at this code's origin, so it is taken only at the word of someone who may write.
            let writers_only = job
                .policy
                .start
                .gates
                .roles
                .iter()
                .all(|role| matches!(role, Role::Admin | Role::Maintainer | Role::Write));
            if !writers_only && !actor::may_bring_code(job, "pull_request", &pull["head"]["repo"]) {
                job.recorder
                    .warn("the pull request is from a fork and `on.roles` admits outsiders, so it is not checked out");
                return Ok(());
            }
        }
        job.set_output(output::HEAD, pull["head"]["sha"].as_str().unwrap_or_default());
        job.set_output(output::BRANCH, pull["head"]["ref"].as_str().unwrap_or_default());
        Ok(())
    }

    pub(super) fn words(&self) -> Words<'_> {
        let text = |holder: &str, key: &str| self.event[holder][key].as_str().unwrap_or_default();
        let titled = |holder| Words { title: text(holder, "title"), body: text(holder, "body") };
        match self.name.as_str() {
            "issues" => titled("issue"),
            "pull_request" | "pull_request_target" => titled("pull_request"),
            "discussion" => titled("discussion"),
            "pull_request_review" => titled("review"),
            _ if self.event["release"].is_object() => {
                let title = Some(text("release", "name")).filter(|name| !name.is_empty());
                Words { title: title.unwrap_or(text("release", "tag_name")), body: text("release", "body") }
            }
            _ => titled("comment"),
        }
    }
}

/// The member of an event that holds an item of this kind.
pub(super) fn member(kind: SubjectKind) -> &'static str {
    match kind {
        SubjectKind::Issue => "issue",
        SubjectKind::PullRequest => "pull_request",
        SubjectKind::Discussion => "discussion",
    }
}
