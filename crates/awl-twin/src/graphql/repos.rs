//! Repositories, labels, milestones and releases.

use awl_syntax::Word;
use serde_json::Value;

use super::Place;
use super::value::{Val, admits, connection, list, none_of, object, text};
use crate::state::{Issue, Label, Milestone, Release};

impl<'a> Place<'a> {
    pub(super) fn repository(self) -> Val<'a> {
        let (Self { view, repo }, settings) = (self, &self.repo.settings);
        let item = move |wanted: fn(&Issue) -> bool| {
            move |number| Some(self.item(repo.issue(number).ok().filter(|it| wanted(it))?))
        };
        object!("Repository", |arguments| {
            "id" => format!("R_{}", repo.id),
            "databaseId" => repo.id,
            "name" => repo.short_name(),
            "nameWithOwner" => &repo.name,
            "owner" => view.account(repo.owner()),
            "url" | "sshUrl" => repo.web(""),
            "description" => settings.description.as_ref(),
            "visibility" => settings.visibility.word().to_uppercase(),
            "isPrivate" => !repo.is_public(),
            "isArchived" => settings.archived,
            "isFork" => settings.fork,
            "isEmpty" => repo.head().is_none(),
            "isInOrganization" => !settings.personal,
            "hasIssuesEnabled" => settings.has_issues,
            "hasDiscussionsEnabled" => settings.has_discussions,
            "hasWikiEnabled" | "hasProjectsEnabled" | "autoMergeAllowed" => true,
            "mergeCommitAllowed" | "squashMergeAllowed" | "rebaseMergeAllowed" => true,
            "isTemplate" | "isMirror" | "isLocked" | "isDisabled" | "deleteBranchOnMerge" => false,
            "stargazerCount" | "forkCount" | "diskUsage" => 0,
            "parent" | "primaryLanguage" | "licenseInfo" | "homepageUrl" | "templateRepository" => (),
            "createdAt" | "updatedAt" | "pushedAt" => repo.created,
            "viewerPermission" => view.viewer.role_in(repo).map(|role| role.word().to_uppercase()),
            "issueTemplates" | "pullRequestTemplates" => list([]),
            "repositoryTopics" => none_of("RepositoryTopic", arguments),
            "languages" => none_of("Language", arguments),
            "watchers" => none_of("User", arguments),
            "projectsV2" => none_of("ProjectV2", arguments),
            "issue" => self.numbered("an Issue", arguments, item(|issue| issue.pull.is_none())),
            "pullRequest" => self.numbered("a PullRequest", arguments, item(|issue| issue.pull.is_some())),
            "issueOrPullRequest" => self.numbered("an issue or pull request", arguments, item(|_| true)),
            "issues" => self.guarded("issues", || self.items(arguments, false)),
            "pullRequests" => self.guarded("pull-requests", || self.items(arguments, true)),
            "discussion" => self.numbered("a Discussion", arguments, |number| Some(self.discussion(repo.discussion(number).ok()?))),
            "discussions" => self.guarded("discussions", || self.discussions(arguments)),
            "discussionCategories" => self.guarded("discussions", || self.categories(arguments)),
            "label" => repo.label(text(&arguments["name"])).map(|label| self.label(label)),
            "labels" => {
                let wanted = text(&arguments["query"]).to_lowercase();
                self.labels(arguments, repo.labels.iter().filter(|label| label.name.to_lowercase().contains(&wanted)))
            },
            "milestone" => arguments["number"].as_u64().and_then(|number| self.milestone_numbered(number)),
            "milestones" => {
                let wanted = repo.milestones.iter().filter(|it| admits(&arguments["states"], milestone_state(it)));
                connection("Milestone", arguments, wanted.map(|milestone| self.milestone(milestone)))
            },
            "issueTypes" => view.issue_types(arguments),
            "issueFields" => view.issue_fields(arguments),
            "assignableUsers" | "collaborators" | "mentionableUsers" => view.people(arguments, repo.collaborators.keys()),
            "suggestedActors" => {
                let people = repo.collaborators.keys().map(String::as_str);
                connection("Actor", arguments, people.chain(["copilot-swe-agent[bot]"]).map(|login| view.actor(login)))
            },
            "releases" => connection("Release", arguments, repo.releases.iter().rev().map(|it| self.release(it))),
            "release" => repo.releases.iter().find(|it| it.tag == text(&arguments["tagName"])).map(|it| self.release(it)),
            "latestRelease" => repo.latest_release().map(|release| self.release(release)),
            "defaultBranchRef" => self.reference(&settings.default_branch),
            "ref" => self.guarded("contents", || self.reference(text(&arguments["qualifiedName"])).into()),
            "refs" => self.guarded("contents", || self.references(arguments)),
            "object" => self.guarded("contents", || self.object_named(arguments).into()),
        })
    }

    pub(super) fn labels(self, arguments: &Value, labels: impl Iterator<Item = &'a Label>) -> Val<'a> {
        connection("Label", arguments, labels.map(|label| self.label(label)))
    }

    pub(super) fn label(self, label: &'a Label) -> Val<'a> {
        object!("Label", |_| {
            "id" => format!("LA_{}", label.id),
            "name" => &label.name,
            "color" => &label.color,
            "description" => label.description.as_ref(),
            "isDefault" => false,
            "url" => self.repo.web("/labels"),
            "createdAt" | "updatedAt" => self.repo.created,
        })
    }

    pub(super) fn milestone_numbered(self, number: u64) -> Option<Val<'a>> {
        Some(self.milestone(self.repo.milestone(number).ok()?))
    }

    fn milestone(self, milestone: &'a Milestone) -> Val<'a> {
        object!("Milestone", |_| {
            "id" => format!("MI_{}", milestone.id),
            "number" => milestone.number,
            "title" => &milestone.title,
            "description" => milestone.description.as_ref(),
            "state" => milestone_state(milestone),
            "dueOn" => (),
            "url" => self.repo.web(format_args!("/milestone/{}", milestone.number)),
        })
    }

    fn release(self, release: &'a Release) -> Val<'a> {
        let post = &release.post;
        object!("Release", |_| {
            "id" => format!("RE_{}", post.id),
            "databaseId" => post.id,
            "name" => release.name.as_ref(),
            "tagName" => &release.tag,
            "description" => &post.body,
            "isDraft" => release.draft,
            "isPrerelease" => release.prerelease,
            "isLatest" => self.repo.latest_release().is_some_and(|latest| latest.post.id == post.id),
            "immutable" => false,
            "createdAt" | "publishedAt" => post.created,
            "url" => &self.repo.release_json(release)["html_url"],
        })
    }
}

fn milestone_state(milestone: &Milestone) -> &'static str {
    if milestone.open { "OPEN" } else { "CLOSED" }
}
