//! Object ids and the encoding of commits.

use std::fmt::{self, Display};

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Oid(pub(super) [u8; 20]);

impl Oid {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut id = Self::default();
        hex::decode_to_slice(text, &mut id.0).ok().map(|()| id)
    }

    /// Git's protocol writes "no object" as all zeros.
    pub(crate) fn unless_zero(self) -> Option<Self> {
        (self != Self::default()).then_some(self)
    }
}

impl Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Blob,
    Tree,
    Commit,
    Tag,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Blob => "blob",
            Self::Tree => "tree",
            Self::Commit => "commit",
            Self::Tag => "tag",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Blob, Self::Tree, Self::Commit, Self::Tag].into_iter().find(|kind| kind.name() == name)
    }
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) data: Bytes,
}

impl Object {
    pub(super) fn header(&self) -> String {
        format!("{} {}\0", self.kind.name(), self.data.len())
    }

    pub(super) fn id(&self) -> Oid {
        let mut digest = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
        digest.update(self.header().as_bytes());
        digest.update(&self.data);
        let mut id = Oid::default();
        id.0.copy_from_slice(digest.finish().as_ref());
        id
    }

    /// A header line of an annotated tag.
    pub(crate) fn tag_field(&self, name: &str) -> Option<&str> {
        let mut lines = str::from_utf8(&self.data).ok()?.lines().take_while(|line| !line.is_empty());
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) email: String,
    pub(crate) date: Timestamp,
}

impl Signature {
    const PRIVATE_DOMAIN: &str = "@users.noreply.github.com";

    pub(crate) fn of(login: &str, date: Timestamp) -> Self {
        Self { name: login.to_owned(), email: format!("{login}{}", Self::PRIVATE_DOMAIN), date }
    }

    /// The account that GitHub would link this address to.
    pub(crate) fn login(&self) -> Option<&str> {
        self.email.strip_suffix(Self::PRIVATE_DOMAIN)?.rsplit('+').next()
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        let (name, rest) = line.split_once('<')?;
        let (email, when) = rest.split_once('>')?;
        let date = Timestamp::from_second(when.split_whitespace().next()?.parse().ok()?).ok()?;
        Some(Self { name: name.trim().to_owned(), email: email.to_owned(), date })
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, email] = [&self.name, &self.email].map(|text| text.replace(['<', '>', '\n'], ""));
        write!(f, "{name} <{email}> {} +0000", self.date.as_second())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Commit {
    pub(crate) tree: Oid,
    pub(crate) parents: Vec<Oid>,
    pub(crate) author: Signature,
    pub(crate) committer: Signature,
    pub(crate) message: String,
}

impl Commit {
    pub(super) fn parse(data: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(data);
        let (head, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let mut commit = Self { message: message.trim_end().to_owned(), ..Self::default() };
        for (field, value) in head.lines().filter_map(|line| line.split_once(' ')) {
            match field {
                "tree" => commit.tree = Oid::parse(value)?,
                "parent" => commit.parents.push(Oid::parse(value)?),
                "author" => commit.author = Signature::parse(value).unwrap_or_default(),
                "committer" => commit.committer = Signature::parse(value).unwrap_or_default(),
                _ => {}
            }
        }
        Some(commit)
    }

    pub(crate) fn encode(&self) -> String {
        let Self { tree, parents, author, committer, message } = self;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{}\n", message.trim_end())
    }

    pub(crate) fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}
