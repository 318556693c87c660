//! The keys that outputs share.

use awl_policy::{Repository, RunContext, glob_matches};
use awl_syntax::config::Json;
use awl_syntax::{Config, Credential, Node, OneOrMany, Reader, Setting, Word};

use crate::failure::{Refusal, listed, refuse};
use awl_policy::GitHubApp;

/// A list of names, or an expression that gives one.
pub(crate) type Names = Setting<OneOrMany<String>>;

/// The keys of every output.
#[derive(Clone, Debug, Config)]
pub(crate) struct Basics {
    /// How many times a run may use it; -1 for no limit.
    pub(crate) max: Option<Setting<i64>>,
    /// Fail a run that ends without it.
    pub(crate) required: Setting<bool>,
    /// Show it in the run summary, and write nothing.
    pub(crate) staged: Setting<bool>,
    /// The token to write with.
    pub(crate) github_token: Credential,
    /// The GitHub App to write as.
    pub(crate) github_app: Option<GitHubApp>,
    /// Example calls, which `awl try` can replay in place of a model.
    pub(crate) samples: OneOrMany<Json>,
}

/// Which repositories an output may write to.
#[derive(Clone, Debug, Config)]
pub(crate) struct Repositories {
    /// The repository to write to, as `owner/name`; `"*"` lets the agent choose any.
    pub(crate) target_repo: Option<RepositoryPattern>,
    /// Further repositories that the agent may choose, with `*` as a wildcard.
    pub(crate) allowed_repos: Names,
}

#[derive(Clone, Debug, Config)]
#[config(check = RepositoryPattern::validate)]
pub(crate) struct RepositoryPattern(pub(crate) String);

impl RepositoryPattern {
    fn validate(&self, node: &Node, reader: &mut Reader<'_>) {
        if self.0 != "*" && !self.0.contains("${{") && self.0.parse::<Repository>().is_err() {
            reader.mismatch(node, "a repository, written `owner/name`");
        }
    }
}

impl Repositories {
    fn is_any(&self) -> bool {
        self.target_repo.as_ref().is_some_and(|target| target.0 == "*")
    }

    pub(crate) fn default_for(&self, context: &RunContext) -> Repository {
        self.target_repo.as_ref().and_then(|target| target.0.parse().ok()).unwrap_or_else(|| context.repository.clone())
    }

    /// The patterns that the agent may choose from, besides the default.
    pub(crate) fn others(&self) -> Vec<&str> {
        self.is_any().then_some("*").into_iter().chain(self.allowed_repos.iter().map(String::as_str)).collect()
    }

    pub(crate) fn choose(&self, given: Option<&str>, context: &RunContext) -> Result<Repository, Refusal> {
        let default = self.default_for(context);
        let Some(given) = given.map(str::trim).filter(|given| !given.is_empty()) else { return Ok(default) };
        let full = if given.contains('/') { given.to_owned() } else { format!("{}/{given}", default.owner) };
        let Ok(chosen) = full.parse::<Repository>() else { refuse!("`repo` must be written `owner/name`") };
        let others = self.others();
        if chosen != default && !others.iter().any(|pattern| glob_matches(pattern, &full)) {
            let name = default.to_string();
            refuse!("`{chosen}` is not an allowed repository; use {}", listed([name.as_str()].iter().chain(&others)));
        }
        Ok(chosen)
    }
}

/// Which items an output may change.
#[derive(Clone, Debug, Config)]
pub(crate) struct Items {
    /// `triggering` for the item that started the run, a number, or `"*"` to let the agent choose.
    pub(crate) target: Option<Setting<Target>>,
    /// Only items that have all of these labels.
    pub(crate) required_labels: Names,
    /// Only items whose title starts with this.
    #[config(alias = "title-prefix")]
    pub(crate) required_title_prefix: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub(crate) enum Target {
    #[default]
    Triggering,
    #[config(rename = "*")]
    Any,
    Number(u64),
}

/// What is added to a body.
#[derive(Clone, Debug, Config)]
pub(crate) struct Trimmings {
    /// Whether to say under the text which run wrote it. Hidden markers are always added.
    pub(crate) footer: Option<Setting<Footer>>,
    /// Markdown to put under the text, even with `footer: false`.
    pub(crate) body_footer: String,
    /// Take the backticks off phrases such as `Fixes #1`, so that they work.
    pub(crate) normalize_closing_keywords: Setting<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub(crate) enum Footer {
    #[default]
    #[config(rename = "true", alias = "always")]
    Always,
    #[config(rename = "false", alias = "none")]
    Never,
    IfBody,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Common {
    pub(crate) basics: Basics,
    pub(crate) repositories: Repositories,
    pub(crate) items: Items,
    pub(crate) trimmings: Trimmings,
}

/// Names that the agent may use. `*` is a wildcard, and case is ignored.
#[derive(Clone, Debug, Config)]
pub(crate) struct Choices {
    /// Only these, if any are listed. `*` is a wildcard.
    pub(crate) allowed: Names,
    /// Never these, even if they are allowed.
    pub(crate) blocked: Names,
}

impl Choices {
    pub(crate) fn admit(&self, noun: &str, name: &str) -> Result<String, Refusal> {
        if self.blocked.iter().any(|pattern| glob_matches(pattern, name.trim())) {
            refuse!("the {noun} `{name}` is blocked in this workflow; leave it out");
        }
        admit(&self.allowed, noun, name)
    }

    pub(crate) fn admit_all(&self, noun: &str, names: &[String]) -> Result<Vec<String>, Refusal> {
        names.iter().map(|name| self.admit(noun, name)).collect::<Result<_, _>>().map(distinct)
    }
}

/// Checks a name against a list that allows everything when it is empty, and returns the list's own spelling of it.
pub(crate) fn admit(allowed: &[String], noun: &str, name: &str) -> Result<String, Refusal> {
    let name = name.trim();
    if name.is_empty()
        || name.chars().count() > 256
        || name.contains(char::is_control)
        || awl_text::without_invisible(name) != name
    {
        refuse!("a {noun} must be 1 to 256 visible characters on one line");
    }
    if !allowed.is_empty() && !allowed.iter().any(|pattern| glob_matches(pattern, name)) {
        refuse!("the {noun} `{name}` is not allowed; choose from {}", listed(allowed));
    }
    Ok(allowed.iter().find(|known| same_name(known, name)).map_or(name, String::as_str).to_owned())
}

/// Checks a word against a list that allows every one when it is empty.
pub(crate) fn choose<T: Word + PartialEq>(allowed: &[T], argument: &str, word: T) -> Result<T, Refusal> {
    if !allowed.is_empty() && !allowed.contains(&word) {
        refuse!(
            "`{argument}` cannot be `{}` in this workflow; choose from {}",
            word.word(),
            listed(allowed.iter().map(T::word))
        );
    }
    Ok(word)
}

/// GitHub compares labels, logins and titles of milestones without regard to case.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

pub(crate) fn distinct(names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|name| seen.insert(name.to_lowercase())).collect()
}

/// Warns, where a key is read, that it does nothing here.
pub(crate) fn no_effect(node: &Node, reader: &mut Reader<'_>, key: &str, why: &str) {
    if let Some(entry) = node.entry(key) {
        let message = format!("`{}.{key}` has no effect: {why}", reader.path());
        reader.diagnostics.note("no-effect", entry.key_span, message).help("you may remove it");
    }
}

/// Refuses a key by name.
pub(crate) fn unsupported(node: &Node, reader: &mut Reader<'_>, key: &str, remedy: &str) {
    if let Some(entry) = node.entry(key).filter(|entry| entry.value.as_bool() != Some(false)) {
        let message = format!("awl does not support `{}.{key}`", reader.path());
        reader.diagnostics.error("unsupported", entry.key_span, message).help(remedy);
    }
}
