//! Items, and the temporary ids that stand for those which this run has yet to make.

use std::fmt;
use std::sync::LazyLock;

use awl_policy::{Repository, SubjectKind};
use awl_syntax::config::Json;
use awl_syntax::{Config, Node, Reader};
use regex::Regex;

use crate::failure::{Refusal, refuse};

/// An issue, a pull request or a discussion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) repo: Repository,
    /// Zero while the item has yet to be made.
    pub(crate) number: u64,
    /// Known from the event, or from the output that makes it.
    pub(crate) kind: Option<SubjectKind>,
    /// What a reader would call it.
    pub(crate) name: String,
}

impl Item {
    pub(crate) fn exists(&self) -> bool {
        self.number != 0
    }

    pub(crate) fn admit_child(&self, repo: &Repository) -> Result<(), Refusal> {
        if !repo.owner.eq_ignore_ascii_case(&self.repo.owner) {
            refuse!("GitHub lets {self} have only sub-issues in repositories of `{}`", self.repo.owner);
        }
        Ok(())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.repo == other.repo && self.number == other.number && (self.exists() || self.name == other.name)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// How GitHub's Markdown in the repository `from` refers to an item.
pub(crate) fn spell(repo: &Repository, number: u64, from: &Repository) -> String {
    if repo == from { format!("#{number}") } else { format!("{repo}#{number}") }
}

/// What a temporary id stands for.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    /// The id of the proposal that makes it.
    pub(crate) proposal: String,
    pub(crate) tool: String,
    pub(crate) repo: Repository,
    pub(crate) made: Option<Made>,
}

impl Named {
    /// As the author's scripts are told of it, once it has been made.
    pub(crate) fn to_json(&self) -> Option<Json> {
        let made = self.made.as_ref()?;
        Some(serde_json::json!({ "repo": self.repo.to_string(), "number": made.number, "url": made.url }))
    }
}

/// Something that a write made or changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Made {
    pub(crate) number: Option<u64>,
    pub(crate) url: String,
    /// For what has no number, such as a draft in a project.
    pub(crate) node_id: Option<String>,
}

/// An item as an agent names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    Number(Option<Repository>, u64),
    Temporary(String),
}

impl Reference {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(id) = temporary_id(text) {
            return Some(Self::Temporary(id));
        }
        let (repo, number) = match text.split('/').collect::<Vec<_>>()[..] {
            [_, "", _, owner, name, "issues" | "pull" | "discussions", number] => (format!("{owner}/{name}"), number),
            _ => text.split_once('#').map_or((String::new(), text), |(repo, number)| (repo.to_owned(), number)),
        };
        let repo = if repo.is_empty() { None } else { Some(repo.parse().ok()?) };
        let number = number.strip_suffix(".0").unwrap_or(number).parse::<i32>().ok().filter(|number| *number > 0)?;
        Some(Self::Number(repo, number.unsigned_abs().into()))
    }
}

impl Config for Reference {
    fn accepts(node: &Node) -> bool {
        node.text().and_then(Self::parse).is_some()
    }

    fn expected() -> String {
        "an item's number, or the temporary id of an earlier call".into()
    }

    fn read(node: &Node, _: &mut Reader<'_>) -> Option<Self> {
        Self::parse(node.text()?)
    }

    fn write(&self) -> Node {
        match self {
            Self::Number(Some(repo), number) => format!("{repo}#{number}").into(),
            Self::Number(None, number) => Node::number(number),
            Self::Temporary(id) => id.into(),
        }
    }

    fn schema() -> Json {
        serde_json::json!({ "type": ["integer", "string"] })
    }
}

/// The id in its one spelling, if `text` is one.
pub(crate) fn temporary_id(text: &str) -> Option<String> {
    let id = text.trim().trim_start_matches('#').to_ascii_lowercase();
    let name = id.strip_prefix("aw_")?;
    ((3..=12).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        .then_some(id)
}

pub(crate) fn node_id(argument: &str, id: &str) -> Result<String, Refusal> {
    if !(1..=256).contains(&id.len())
        || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-=+/".contains(&byte))
    {
        refuse!("`{argument}` is not an id");
    }
    Ok(id.to_owned())
}

/// A path below some folder, which cannot lead out of it.
pub(crate) fn file_path(argument: &str, path: &str) -> Result<String, Refusal> {
    let path = path.trim_start_matches("./");
    let is_odd = path.len() > 1024 || path.contains(|c: char| c.is_control() || c == '\\' || c == ':');
    if is_odd || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        refuse!("`{argument}` must be a plain path from the top of the repository, with no `..`");
    }
    Ok(path.to_owned())
}

/// A word that could be a temporary id, with the repository or URL path before it. It is looser than a valid id, so
/// that a mistyped one is caught rather than published.
pub(crate) static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?<before>/(?:issues|pull|discussions)/#?|(?:\b[\w.-]+/[\w.-]+)?#|\b)(?<id>[aA][wW]_\w+)")
        .expect("the pattern is fixed")
});
