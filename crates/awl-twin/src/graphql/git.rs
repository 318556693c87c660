//! Refs and git objects.

use serde_json::Value;

use super::Place;
use super::value::{Val, connection, list, object, text};
use crate::git::{Commit, Entry, Kind, Oid, Signature};

/// GitHub cuts a blob's `text` at about this size.
const MAX_TEXT_BYTES: usize = 512_000;

impl<'a> Place<'a> {
    pub(super) fn reference(self, name: &str) -> Option<Val<'a>> {
        let refs = &self.repo.git.refs;
        let (full, id) =
            ["", "refs/heads/", "refs/tags/"].iter().find_map(|at| refs.get_key_value(&format!("{at}{name}")))?;
        let short = full.splitn(3, '/').nth(2)?;
        Some(object!("Ref", |_| {
            "id" => format!("REF_{}_{full}", self.repo.id),
            "name" => short,
            "prefix" => &full[..full.len() - short.len()],
            "target" => self.guarded("contents", || self.git_object(*id).into()),
            "branchProtectionRule" => (),
        }))
    }

    pub(super) fn references(self, arguments: &Value) -> Val<'a> {
        let prefix = text(&arguments["refPrefix"]);
        let names = self.repo.git.refs_under(prefix).filter(|(name, _)| name.contains(text(&arguments["query"])));
        connection("Ref", arguments, names.filter_map(|(name, _)| self.reference(&format!("{prefix}{name}"))))
    }

    /// By `oid`, or by an `expression` such as `main` or `HEAD:docs/index.md`.
    pub(super) fn object_named(self, arguments: &Value) -> Option<Val<'a>> {
        let name = arguments["oid"].as_str().or(arguments["expression"].as_str())?;
        let git = &self.repo.git;
        self.git_object(match name.split_once(':') {
            Some((name, path)) => git.entry_at(git.tree_of(self.repo.resolve(Some(name)).ok()?)?, path)?.id,
            None => Oid::parse(name).or_else(|| self.repo.resolve(Some(name)).ok())?,
        })
    }

    pub(super) fn git_object(self, id: Oid) -> Option<Val<'a>> {
        let (git, stored) = (&self.repo.git, self.repo.git.object(id)?);
        let shared = object!("GitObject", |_| {
            "id" => format!("C_{}_{id}", self.repo.id),
            "oid" => id,
            "abbreviatedOid" => format!("{id:.7}"),
            "repository" => self.repository(),
        });
        Some(match stored.kind {
            Kind::Commit => self.commit(id, git.commit(id)?, shared),
            Kind::Tree => object!("Tree", |_| {
                "entries" => list(git.entries(Some(id)).into_iter().map(|(name, entry)| self.entry(name, entry))),
                + shared
            }),
            Kind::Tag => object!("Tag", |_| {
                "name" => stored.tag_field("tag"),
                "target" => stored.tag_field("object").and_then(|id| self.git_object(Oid::parse(id)?)),
                + shared
            }),
            Kind::Blob => {
                let (data, binary) = (stored.data.clone(), stored.data.iter().take(8000).any(|byte| *byte == 0));
                object!("Blob", |_| {
                    "byteSize" => data.len(),
                    "isBinary" => binary,
                    "isTruncated" => data.len() > MAX_TEXT_BYTES,
                    "text" => (!binary).then(|| String::from_utf8_lossy(&data[..data.len().min(MAX_TEXT_BYTES)]).into_owned()),
                    + shared
                })
            }
        })
    }

    fn entry(self, name: String, entry: Entry) -> Val<'a> {
        object!("TreeEntry", |_| {
            "name" => &name,
            "type" => entry.mode.kind().name(),
            "oid" => entry.id,
            "mode" => entry.mode as i32,
            "size" => self.repo.git.blob(entry.id).map_or(0, |blob| blob.len()),
            "object" => self.git_object(entry.id),
        })
    }

    fn commit(self, id: Oid, commit: Commit, shared: Val<'a>) -> Val<'a> {
        let repo = self.repo;
        object!("Commit", |arguments| {
            "url" | "commitUrl" => repo.web(format_args!("/commit/{id}")),
            "message" => &commit.message,
            "messageHeadline" => commit.subject(),
            "messageBody" => commit.message[commit.subject().len()..].trim(),
            "authoredDate" => commit.author.date,
            "committedDate" => commit.committer.date,
            "author" => self.signature(commit.author.clone()),
            "committer" => self.signature(commit.committer.clone()),
            "authors" => connection("GitActor", arguments, [self.signature(commit.author.clone())]),
            "tree" => self.git_object(commit.tree),
            "file" => {
                let path = text(&arguments["path"]);
                repo.git.entry_at(commit.tree, path).map(|entry| self.entry(path.rsplit('/').next().unwrap_or(path).into(), entry))
            },
            "blame" => self.blame(id, text(&arguments["path"])),
            "parents" => connection("Commit", arguments, commit.parents.iter().filter_map(|id| self.git_object(*id))),
            "history" => connection("CommitHistory", arguments, repo.git.log([id]).filter_map(|(id, _)| self.git_object(id))),
            "signature" => repo.signed.contains(&id).then(|| object!("GpgSignature", |_| { "isValid" | "wasSignedByGitHub" => true, })),
            "statusCheckRollup" => self.check_rollup(id),
            + shared
        })
    }

    fn blame(self, tip: Oid, path: &str) -> Val<'a> {
        let owners = self.repo.git.blame(tip, path);
        object!("Blame", |_| {
            "ranges" => {
                let mut end = 0;
                list(owners.chunk_by(|one, next| one == next).map(|lines| {
                    end += lines.len();
                    let (start, end, id) = (end + 1 - lines.len(), end, lines[0]);
                    object!("BlameRange", |_| { "startingLine" => start, "endingLine" => end, "commit" => self.git_object(id), })
                }))
            },
        })
    }

    fn signature(self, signature: Signature) -> Val<'a> {
        object!("GitActor", |_| {
            "name" => &signature.name,
            "email" => &signature.email,
            "date" => signature.date,
            "user" => signature.login().map(|login| self.view.account_of_kind("User", login)),
        })
    }
}
