//! Blobs, trees, commits, tags and refs, as git objects.

use serde_json::{Value, json};

use super::call::{Call, Reply, created, from_base64, no_content, ok, required, sha, to_base64};
use super::{Route, encode_path};
use crate::git::{Commit, Entry, Kind, Mode, Oid, Signature, is_valid_path};
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::Repo;

const MAX_BLOB_BYTES: usize = 100 << 20;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /git/blobs/{sha}", "contents", get_blob),
    Route::repo("POST /git/blobs", "contents", create_blob),
    Route::repo("GET /git/trees/{tree*}", "contents", get_tree),
    Route::repo("POST /git/trees", "contents", create_tree),
    Route::repo("GET /git/commits/{sha}", "contents", get_commit),
    Route::repo("POST /git/commits", "contents", create_commit),
    Route::repo("GET /git/tags/{sha}", "contents", get_tag),
    Route::repo("GET /git/ref/{ref*}", "contents", get_ref),
    Route::repo("GET /git/refs/{ref*}", "contents", get_ref),
    Route::repo("GET /git/matching-refs/{ref*}", "contents", matching_refs),
    Route::repo("POST /git/refs", "contents", create_ref),
    Route::repo("PATCH /git/refs/{ref*}", "contents", update_ref),
    Route::repo("DELETE /git/refs/{ref*}", "contents", delete_ref),
];

/// GitHub's git database cannot be used before a repository's first commit.
pub(super) fn check_not_empty(repo: &Repo) -> Outcome {
    if repo.git.refs.is_empty() { Err(Refusal::new(409, "Git Repository is empty.")) } else { Ok(()) }
}

fn existing(repo: &Repo, text: &str, kind: Kind) -> Outcome<Oid> {
    let id = sha(text)?;
    let known = repo.git.object(id).is_some_and(|object| object.kind == kind);
    if known { Ok(id) } else { Err(Refusal::unprocessable(format!("{id} is not a valid {}", kind.name()))) }
}

fn get_blob(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = sha(call.param("sha"))?;
    let content = repo.git.blob(id).found()?;
    if call.accepts("raw") {
        return Ok(Reply::bytes("application/vnd.github.raw", content));
    }
    ok(json!({
        "sha": id, "node_id": format!("B_{id}"), "size": content.len(), "encoding": "base64",
        "content": to_base64(&content), "url": repo.api(format_args!("/git/blobs/{id}")),
    }))
}

fn create_blob(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let text = call.required("content")?;
    let content = if call.text("encoding") == Some("base64") { from_base64(text)? } else { text.into() };
    if content.len() > MAX_BLOB_BYTES {
        return Err(Refusal::unprocessable("Sorry, your input was too large to process."));
    }
    let id = repo.git.put(Kind::Blob, content);
    created(json!({"sha": id, "url": repo.api(format_args!("/git/blobs/{id}"))}))
}

fn tree_json(repo: &Repo, id: Oid, entries: Vec<(String, Entry)>) -> Value {
    let entries = entries.into_iter().map(|(path, Entry { mode, id })| {
        let mut entry = json!({"path": path, "mode": mode.octal(), "type": mode.kind().name(), "sha": id});
        if let Some(blob) = (mode.kind() == Kind::Blob).then(|| repo.git.blob(id)).flatten() {
            entry["size"] = json!(blob.len());
        }
        entry
    });
    let url = repo.api(format_args!("/git/trees/{id}"));
    json!({"sha": id, "url": url, "tree": entries.collect::<Value>(), "truncated": false})
}

/// A tree by its id, by a commit or ref, or as `REF:path`.
fn find_tree(repo: &Repo, name: &str) -> Option<Oid> {
    let (name, path) = name.split_once(':').unwrap_or((name, ""));
    let root = existing(repo, name, Kind::Tree).ok().or_else(|| repo.git.tree_of(repo.resolve(Some(name)).ok()?))?;
    repo.git.entry_at(root, path).filter(|entry| entry.mode == Mode::Folder).map(|entry| entry.id)
}

fn get_tree(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let id = find_tree(repo, call.param("tree")).found()?;
    ok(tree_json(
        repo,
        id,
        if call.query("recursive").is_some() { repo.git.walk(id) } else { repo.git.entries(Some(id)) },
    ))
}

fn create_tree(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let unknown = || Refusal::unprocessable("base_tree is not a valid tree oid");
    let base = call.text("base_tree").map(|name| find_tree(repo, name).ok_or_else(unknown)).transpose()?;
    let entries = call.body["tree"].as_array().filter(|entries| !entries.is_empty());
    let entries = entries.ok_or_else(|| Refusal::unprocessable("Invalid tree info"))?;
    let edits = entries.iter().map(|entry| tree_edit(repo, base, entry)).collect::<Outcome<_>>()?;
    let id = repo.git.edit_tree(base, &edits);
    created(tree_json(repo, id, repo.git.entries(Some(id))))
}

fn tree_edit(repo: &Repo, base: Option<Oid>, entry: &Value) -> Outcome<(String, Option<Entry>)> {
    let path = required(entry, "path")?;
    if !is_valid_path(path) {
        return Err(Refusal::unprocessable("tree.path contains a malformed path component"));
    }
    let mode =
        Mode::parse(required(entry, "mode")?).ok_or_else(|| Refusal::unprocessable("Must supply a valid tree.mode"))?;
    let id = match (entry.get("sha"), entry["content"].as_str()) {
        (None, Some(content)) => Some(repo.git.put(Kind::Blob, content.to_owned())),
        (Some(Value::String(id)), None) if mode == Mode::Submodule => Some(sha(id)?),
        (Some(Value::String(id)), None) => Some(existing(repo, id, mode.kind())?),
        (Some(Value::Null), None) if base.and_then(|base| repo.git.entry_at(base, path)).is_some() => None,
        (Some(Value::Null), None) => return Err(Refusal::unprocessable("GitRPC::BadObjectState")),
        _ => return Err(Refusal::unprocessable("Must supply either tree.sha or tree.content, and not both")),
    };
    Ok((path.to_owned(), id.map(|id| Entry { mode, id })))
}

fn get_commit(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = Oid::parse(call.param("sha")).found()?;
    ok(repo.git_commit_json(id, &repo.git.commit(id).found()?))
}

fn create_commit(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let tree = existing(repo, call.required("tree")?, Kind::Tree)?;
    let parents = call.names("parents").unwrap_or_default();
    let parents = parents.iter().map(|parent| existing(repo, parent, Kind::Commit)).collect::<Outcome<_>>()?;
    let person = |field| {
        let Some(given) = call.body.get(field) else { return Ok(None) };
        let date = given["date"].as_str().and_then(|date| date.parse().ok()).unwrap_or(call.by.at);
        Outcome::Ok(Some(Signature {
            name: required(given, "name")?.into(),
            email: required(given, "email")?.into(),
            date,
        }))
    };
    let (author, committer) = (person("author")?, person("committer")?);
    // GitHub signs only what an App commits under its own name.
    let signed = call.viewer.is_installation() && author.is_none() && committer.is_none();
    let author = author.unwrap_or_else(|| Signature::of(&call.by.login, call.by.at));
    let committer = committer.unwrap_or_else(|| author.clone());
    let commit = Commit { tree, parents, author, committer, message: call.required("message")?.to_owned() };
    let id = repo.git.put(Kind::Commit, commit.encode());
    repo.signed.extend(signed.then_some(id));
    created(repo.git_commit_json(id, &commit))
}

fn object_json(repo: &Repo, id: Oid) -> Value {
    let kind = repo.git.object(id).map_or(Kind::Commit, |object| object.kind).name();
    json!({"type": kind, "sha": id, "url": repo.api(format_args!("/git/{kind}s/{id}"))})
}

fn get_tag(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = sha(call.param("sha"))?;
    let tag = repo.git.object(id).filter(|object| object.kind == Kind::Tag).found()?;
    ok(json!({
        "sha": id, "node_id": format!("TAG_{id}"), "url": repo.api(format_args!("/git/tags/{id}")),
        "tag": tag.tag_field("tag"), "tagger": tag.tag_field("tagger").and_then(Signature::parse).unwrap_or_default(),
        "message": String::from_utf8_lossy(&tag.data).split_once("\n\n").map_or("", |(_, message)| message),
        "object": object_json(repo, tag.tag_field("object").and_then(Oid::parse).found()?),
    }))
}

fn ref_json(repo: &Repo, name: &str, id: Oid) -> Value {
    let url = repo.api(format_args!("/git/{}", encode_path(name)));
    json!({"ref": name, "node_id": format!("REF_{}_{name}", repo.id), "url": url, "object": object_json(repo, id)})
}

fn full_name(call: &Call) -> String {
    format!("refs/{}", call.param("ref"))
}

fn get_ref(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let name = full_name(call);
    ok(ref_json(repo, &name, *repo.git.refs.get(&name).found()?))
}

fn matching_refs(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let prefix = full_name(call);
    ok(repo.git.refs_under(&prefix).map(|(rest, id)| ref_json(repo, &format!("{prefix}{rest}"), id)).collect())
}

fn create_ref(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_not_empty(repo)?;
    let (name, id) = (call.required("ref")?, call.required_sha("sha")?);
    if repo.git.refs.contains_key(name) {
        return Err(Refusal::unprocessable("Reference already exists"));
    }
    repo.move_ref(call.viewer, name, Some(id), false)?;
    created(ref_json(repo, name, id))
}

fn existing_name(repo: &Repo, call: &Call) -> Outcome<String> {
    let name = Some(full_name(call)).filter(|name| repo.git.refs.contains_key(name));
    name.ok_or_else(|| Refusal::unprocessable("Reference does not exist"))
}

fn update_ref(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (name, id) = (existing_name(repo, call)?, call.required_sha("sha")?);
    repo.move_ref(call.viewer, &name, Some(id), call.body["force"] == true)?;
    ok(ref_json(repo, &name, id))
}

fn delete_ref(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    repo.move_ref(call.viewer, &existing_name(repo, call)?, None, true)?;
    no_content()
}
