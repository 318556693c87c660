//! Files by path.

use serde_json::{Value, json};

use super::call::{Call, Reply, from_base64, ok, to_base64};
use super::{Route, encode_path};
use crate::git::{Entry, Mode, Oid};
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::{Repo, merged};

/// A larger file's content is left out of its JSON form.
const MAX_INLINE_BYTES: usize = 1 << 20;
const MAX_LISTED: usize = 1000;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /contents/{path*}", "contents", |repo, call| get(repo, call, call.param("path"))),
    Route::repo("GET /readme", "contents", |repo, call| get(repo, call, "README.md")),
    Route::repo("PUT /contents/{path*}", "contents", put),
    Route::repo("DELETE /contents/{path*}", "contents", |repo, call| change(repo, call, None)),
];

fn get(repo: &Repo, call: &Call, path: &str) -> Outcome<Reply> {
    let commit = repo.resolve(call.query("ref"))?;
    let tree = repo.git.tree_of(commit).found()?;
    let mut entry = repo.git.entry_at(tree, path).found()?;
    if entry.mode == Mode::Folder {
        let inside = |(name, entry): (String, Entry)| {
            summary(repo, commit, format!("{path}/{name}").trim_start_matches('/'), entry)
        };
        return ok(repo.git.entries(Some(entry.id)).into_iter().take(MAX_LISTED).map(inside).collect());
    }
    let mut content = repo.git.blob(entry.id).unwrap_or_default();
    if entry.mode == Mode::Link {
        // A link to a file of the repository is answered with that file.
        let target = String::from_utf8_lossy(&content).into_owned();
        let found = follow(path, &target).and_then(|path| repo.git.entry_at(tree, &path));
        let Some(file) = found.filter(|file| matches!(file.mode, Mode::File | Mode::Executable)) else {
            return ok(merged(summary(repo, commit, path, entry), json!({"target": target})));
        };
        (entry, content) = (file, repo.git.blob(file.id).found()?);
    }
    if call.accepts("raw") {
        return Ok(Reply::bytes("application/vnd.github.raw", content));
    }
    let inline = match content.len() {
        0..=MAX_INLINE_BYTES => json!({"encoding": "base64", "content": to_base64(&content)}),
        _ => json!({"encoding": "none", "content": ""}),
    };
    ok(merged(summary(repo, commit, path, entry), inline))
}

fn follow(link: &str, target: &str) -> Option<String> {
    let mut parts: Vec<&str> = link.split('/').collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" => return None,
            "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub(super) fn summary(repo: &Repo, commit: Oid, path: &str, entry: Entry) -> Value {
    let kind = match entry.mode {
        Mode::File | Mode::Executable => "file",
        Mode::Folder => "dir",
        Mode::Link => "symlink",
        Mode::Submodule => "submodule",
    };
    let encoded = encode_path(path);
    let url = repo.api(format_args!("/contents/{encoded}?ref={commit}"));
    let git_url = repo.api(format_args!("/git/{}s/{}", entry.mode.kind().name(), entry.id));
    let page = repo.web(format_args!("/blob/{commit}/{encoded}"));
    json!({
        "type": kind, "name": path.rsplit('/').next(), "path": path, "sha": entry.id,
        "size": repo.git.blob(entry.id).map_or(0, |blob| blob.len()), "url": url, "git_url": git_url, "html_url": page,
        "download_url": (kind == "file").then(|| repo.web(format_args!("/raw/{commit}/{encoded}"))),
        "_links": {"self": url, "git": git_url, "html": page},
    })
}

fn put(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let entry = repo.git.put_file(from_base64(call.required("content")?)?);
    change(repo, call, Some(entry))
}

fn change(repo: &mut Repo, call: &Call, new: Option<Entry>) -> Outcome<Reply> {
    let (path, branch) = (call.param("path"), call.text("branch").unwrap_or(&repo.settings.default_branch).to_owned());
    let old = repo.git.branch(&branch).and_then(|head| repo.git.entry_at(repo.git.tree_of(head)?, path));
    old.or(new).found()?;
    if let Some(old) = old
        && call.required_sha("sha")? != old.id
    {
        return Err(Refusal::new(409, format!("{path} does not match {}", call.required("sha")?)));
    }
    let id =
        repo.commit_to(call.viewer, &branch, &vec![(path.to_owned(), new)], call.required("message")?, &call.by)?;
    let commit = repo.git_commit_json(id, &repo.git.commit(id).found()?);
    let body = json!({"content": new.map(|entry| summary(repo, id, path, entry)), "commit": commit});
    Ok(Reply::json(if old.is_some() { 200 } else { 201 }, &body))
}
