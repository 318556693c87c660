//! Pull requests: opening, updating and merging.

use serde_json::{Value, json};

use super::{Hub, IDS_PER_REPO, Issue, Repo, Review, ReviewComment, Stamp, merged};
use crate::access::Grant;
use crate::git::{Change, Oid, Signature};
use crate::refusal::{Found, Outcome, Refusal, check_one_of, validate};

#[derive(Clone, Default)]
pub(crate) struct Pull {
    /// GitHub gives a pull request an id apart from its issue's.
    pub(crate) id: u64,
    pub(crate) head: String,
    pub(crate) head_sha: Oid,
    pub(crate) base: String,
    /// It follows the base branch while the pull request is open.
    pub(crate) base_sha: Oid,
    /// The repository that holds the head, if it is another.
    pub(crate) fork: Option<String>,
    pub(crate) draft: bool,
    pub(crate) merge: Option<(Oid, Stamp)>,
    /// The merge method, and who chose it.
    pub(crate) auto_merge: Option<(String, Stamp)>,
    pub(crate) reviewers: Vec<String>,
    pub(crate) team_reviewers: Vec<String>,
    pub(crate) reviews: Vec<Review>,
    pub(crate) comments: Vec<ReviewComment>,
}

impl Pull {
    pub(crate) fn new(id: u64, (head, head_sha): (String, Oid), (base, base_sha): (String, Oid)) -> Self {
        Self { id, head, head_sha, base, base_sha, ..Self::default() }
    }
}

impl Repo {
    pub(crate) fn pull(&self, number: u64) -> Outcome<&Pull> {
        self.issue(number)?.pull.as_ref().found()
    }

    pub(crate) fn pull_mut(&mut self, number: u64) -> Outcome<&mut Pull> {
        self.issue_mut(number)?.pull.as_mut().found()
    }

    pub(crate) fn pulls(&self) -> impl DoubleEndedIterator<Item = (&Issue, &Pull)> {
        self.issues.values().filter_map(|issue| Some((issue, issue.pull.as_ref()?)))
    }

    pub(crate) fn check_may_open_pulls(&self, viewer: &Grant) -> Outcome {
        if viewer.is_job() && !self.settings.actions_may_open_pull_requests {
            return Err(Refusal::new(403, "GitHub Actions is not permitted to create or approve pull requests."));
        }
        Ok(())
    }

    /// `head` is a branch of `fork` or else of this repository, with or without `owner:` before it.
    pub(crate) fn open_pull(
        &mut self,
        [head, base]: [&str; 2],
        fork: Option<(String, Oid)>,
        [title, body]: [&str; 2],
        by: &Stamp,
    ) -> Outcome<u64> {
        let is_known = |owner: &str| fork.is_some() || owner.eq_ignore_ascii_case(self.owner());
        let head = head.split_once(':').filter(|(owner, _)| is_known(owner)).map_or(head, |it| it.1);
        let (fork, in_fork) = fork.unzip();
        let head_sha = in_fork.or(self.git.branch(head)).ok_or_else(|| Refusal::invalid("head invalid"))?;
        let base_sha = self.git.branch(base).ok_or_else(|| Refusal::invalid("base invalid"))?;
        let same = |pull: &Pull| pull.fork == fork && pull.head == head && pull.base == base;
        let exists = self.pulls().any(|(issue, pull)| issue.is_open() && same(pull));
        validate(!exists, format!("A pull request already exists for {}:{head}.", self.owner()))?;
        let origin = self.git.merge_base(base_sha, head_sha);
        validate(origin.is_some(), format!("The {head} branch has no history in common with {base}"))?;
        validate(origin != Some(head_sha), format!("No commits between {base} and {head}"))?;
        let number = self.create_issue(None, title, body, by)?;
        self.attach_pull(
            number,
            Pull { fork, ..Pull::new(self.next_id(), (head.into(), head_sha), (base.into(), base_sha)) },
        )?;
        Ok(number)
    }

    pub(crate) fn attach_pull(&mut self, number: u64, pull: Pull) -> Outcome {
        self.git.refs.insert(format!("refs/pull/{number}/head"), pull.head_sha);
        self.issue_mut(number)?.pull = Some(pull);
        Ok(())
    }

    pub(crate) fn pull_changes(&self, pull: &Pull) -> Vec<Change> {
        self.git.changes_since(pull.base_sha, pull.head_sha)
    }

    /// Makes `refs/pull/N/merge`, the commit that `pull_request` workflows run on, unless there is a conflict.
    pub(crate) fn test_merge(&mut self, number: u64) -> Outcome<Option<Oid>> {
        let (issue, Pull { base_sha, head_sha, .. }) = (self.issue(number)?, self.pull(number)?);
        let Some(tree) = self.git.merged_tree(*base_sha, *head_sha) else { return Ok(None) };
        let date = self.git.commit(*head_sha).found()?.committer.date;
        let (author, message) = (Signature::of(&issue.post.author, date), format!("Merge {head_sha} into {base_sha}"));
        let id = self.git.put_commit(tree, vec![*base_sha, *head_sha], author, &message);
        self.git.refs.insert(format!("refs/pull/{number}/merge"), id);
        Ok(Some(id))
    }

    pub(crate) fn merge_pull(&mut self, number: u64, method: &str, title: Option<&str>, by: &Stamp) -> Outcome<Oid> {
        check_one_of("merge_method", method, &["merge", "squash", "rebase"])?;
        let (issue, pull) = (self.issue(number)?, self.pull(number)?);
        if pull.draft {
            return Err(Refusal::new(405, "Pull Request is still a draft"));
        }
        let tree = self.git.merged_tree(pull.base_sha, pull.head_sha).filter(|_| issue.is_open());
        let tree = tree.ok_or_else(|| Refusal::new(405, "Pull Request is not mergeable"))?;
        let (parents, message) = match method {
            "merge" => (vec![pull.base_sha, pull.head_sha], format!("Merge pull request #{number} from {}", pull.head)),
            _ => (vec![pull.base_sha], format!("{} (#{number})", issue.title)),
        };
        let (base, closes) = (pull.base.clone(), closed_by(&issue.post.body));
        let id = self.signed_commit(tree, parents, title.unwrap_or(&message), by);
        self.note(number, "merged", None, by);
        self.set_closed(number, Some("completed"), by)?;
        self.pull_mut(number)?.merge = Some((id, by.clone()));
        self.set_ref(&format!("refs/heads/{base}"), Some(id));
        for fixed in closes {
            if base == self.settings.default_branch && self.issue(fixed).is_ok_and(|it| it.pull.is_none()) {
                self.set_closed(fixed, Some("completed"), by)?;
            }
        }
        Ok(id)
    }

    /// Merges the base into the head.
    pub(crate) fn update_pull_branch(&mut self, number: u64, by: &Stamp) -> Outcome {
        let Pull { head, head_sha, base, base_sha, fork, .. } = self.pull(number)?.clone();
        if self.git.is_ancestor(base_sha, head_sha) {
            return Err(Refusal::unprocessable("There are no new commits on the base branch."));
        }
        let tree = self.git.merged_tree(head_sha, base_sha).filter(|_| fork.is_none());
        let tree = tree.ok_or_else(|| Refusal::unprocessable("merge conflict between base and head"))?;
        let id = self.signed_commit(tree, vec![head_sha, base_sha], &format!("Merge branch '{base}' into {head}"), by);
        self.set_ref(&format!("refs/heads/{head}"), Some(id));
        Ok(())
    }

    /// The repository that holds a pull request's head.
    pub(crate) fn head_repo_json(&self, pull: &Pull) -> Value {
        let Some((owner, name)) = pull.fork.as_ref().and_then(|fork| fork.split_once('/')) else { return self.json() };
        let (id, page) = (self.id + IDS_PER_REPO, format!("{}/{owner}/{name}", self.site.url));
        let fork = json!({
            "id": id, "node_id": format!("R_{id}"), "full_name": pull.fork, "fork": true, "owner": self.site.user(owner),
            "url": format!("{}/repos/{owner}/{name}", self.site.url), "clone_url": format!("{page}.git"), "html_url": page,
        });
        merged(self.json(), fork)
    }

    /// A pull request as lists show it.
    pub(crate) fn pull_summary_json(&self, issue: &Issue, pull: &Pull) -> Value {
        let side = |name: &str, sha: Oid, repo: Value| {
            let label = format!("{}:{name}", repo["owner"]["login"].as_str().unwrap_or_default());
            json!({"label": label, "ref": name, "sha": sha, "user": repo["owner"], "repo": repo})
        };
        let mut json = self.issue_json(issue);
        let (issue_url, page) = (json["url"].take(), self.issue_page(issue));
        let url = self.api(format_args!("/pulls/{}", issue.number));
        let links = json!({
            "comments": json["comments_url"], "commits": format!("{url}/commits"), "issue": issue_url,
            "statuses": self.api(format_args!("/statuses/{}", pull.head_sha)), "html": page,
            "review_comments": format!("{url}/comments"), "review_comment": self.api("/pulls/comments{/number}"),
        });
        json["_links"] = json!({"self": {"href": url}});
        for (name, href) in links.as_object().into_iter().flatten() {
            (json["_links"][name], json[format!("{name}_url")]) = (json!({"href": href}), href.clone());
        }
        if let Some(fields) = json.as_object_mut() {
            let of_issues = [
                "pull_request",
                "reactions",
                "state_reason",
                "type",
                "closed_by",
                "repository_url",
                "sub_issues_summary",
                "parent_issue_url",
            ];
            fields.retain(|name, _| !of_issues.contains(&name.as_str()));
        }
        let auto_merge = pull.auto_merge.as_ref().map(|(method, by)| {
            json!({"enabled_by": self.site.user(&by.login), "merge_method": method, "commit_title": "", "commit_message": ""})
        });
        let own = json!({
            "id": pull.id, "url": url, "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
            "head": side(&pull.head, pull.head_sha, self.head_repo_json(pull)),
            "base": side(&pull.base, pull.base_sha, self.json()), "auto_merge": auto_merge,
            "merged_at": pull.merge.as_ref().map(|(_, by)| by.at),
            "merge_commit_sha": pull.merge.as_ref().map(|(id, _)| id).or(self.git.refs.get(&format!("refs/pull/{}/merge", issue.number))),
            "requested_reviewers": pull.reviewers.iter().map(|login| self.site.user(login)).collect::<Value>(),
            "requested_teams": pull.team_reviewers.iter().map(|slug| self.site.team(self.owner(), slug)).collect::<Value>(),
        });
        merged(json, own)
    }

    /// Lines added, lines removed and files changed.
    pub(crate) fn pull_size(&self, pull: &Pull) -> (usize, usize, usize) {
        let changes = self.pull_changes(pull);
        let hunks: Vec<_> = changes.iter().filter_map(|change| self.git.hunks(change)).collect();
        (hunks.iter().map(|it| it.additions()).sum(), hunks.iter().map(|it| it.deletions()).sum(), changes.len())
    }

    pub(crate) fn mergeable_state(&self, pull: &Pull) -> &'static str {
        let passed = |conclusion: &str| matches!(conclusion, "success" | "neutral" | "skipped");
        if self.git.merged_tree(pull.base_sha, pull.head_sha).is_none() {
            "dirty"
        } else if pull.draft {
            "draft"
        } else if self.checks.iter().any(|check| check.commit == pull.head_sha && !passed(&check.result)) {
            "unstable"
        } else {
            "clean"
        }
    }

    pub(crate) fn pull_json(&self, number: u64) -> Outcome<Value> {
        let (issue, pull) = (self.issue(number)?, self.pull(number)?);
        let (additions, deletions, changed_files) = self.pull_size(pull);
        let state = if issue.is_open() { self.mergeable_state(pull) } else { "unknown" };
        let details = json!({
            "additions": additions, "deletions": deletions, "changed_files": changed_files,
            "commits": self.git.commits_between(pull.base_sha, pull.head_sha).len(),
            "review_comments": pull.comments.len(), "maintainer_can_modify": false,
            "mergeable": issue.is_open().then_some(state != "dirty"), "mergeable_state": state,
            "merged": pull.merge.is_some(), "merged_by": pull.merge.as_ref().map(|(_, by)| self.site.user(&by.login)),
        });
        Ok(merged(self.pull_summary_json(issue, pull), details))
    }
}

impl Hub {
    /// The forks of the first repository.
    pub(crate) fn forks(&self) -> impl Iterator<Item = &Repo> {
        self.repos.iter().skip(1).filter(|repo| repo.settings.fork)
    }

    /// Moves each open pull request to where its branch in a fork now is.
    pub(crate) fn follow_forks(&mut self) {
        let Some((home, others)) = self.repos.split_first_mut() else { return };
        for fork in others.iter().filter(|repo| repo.settings.fork) {
            for issue in home.issues.values_mut().filter(|issue| issue.is_open()) {
                let Some(pull) = issue.pull.as_mut().filter(|pull| pull.fork.as_ref() == Some(&fork.name)) else {
                    continue;
                };
                pull.head_sha = fork.git.branch(&pull.head).unwrap_or(pull.head_sha);
                home.git.refs.insert(format!("refs/pull/{}/head", issue.number), pull.head_sha);
            }
        }
    }
}

/// The issues that a body closes with words such as "fixes #7".
pub(crate) fn closed_by(body: &str) -> Vec<u64> {
    const VERBS: [&str; 9] = ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
    let words: Vec<&str> = body.split_whitespace().collect();
    let closing = words.windows(2).filter(|pair| VERBS.contains(&pair[0].to_lowercase().trim_end_matches(':')));
    closing.filter_map(|pair| pair[1].strip_prefix('#')?.trim_end_matches(['.', ',']).parse().ok()).collect()
}
