//! Releases, their assets, and the web addresses that serve files.

use serde_json::Value;

use super::Route;
use super::call::{Call, Reply, created, ok};
use crate::access::Need;
use crate::refusal::{Found, Outcome, Refusal, check_length};
use crate::state::{Hub, Release, Repo};

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /releases", "contents", |repo, call| call.page(visible(repo, call), |it| repo.release_json(it))),
    Route::repo("POST /releases", "contents", create),
    Route::repo("GET /releases/latest", "contents", latest),
    Route::repo("GET /releases/tags/{tag*}", "contents", |repo, call| ok(repo.release_json(tagged(repo, call)?))),
    Route::repo("GET /releases/assets/{id}", "contents", get_asset),
    Route::repo("GET /releases/{id}", "contents", |repo, call| ok(repo.release_json(named(repo, call)?))),
    Route::repo("PATCH /releases/{id}", "contents", update),
    Route::repo("GET /releases/{id}/assets", "contents", list_assets),
    Route::repo("POST /releases/{id}/assets", "contents", upload),
    Route::global("GET /{owner}/{name}/releases/download/{tag}/{file}", download),
    Route::global("GET /{owner}/{name}/raw/{ref}/{path*}", raw),
];

/// Newest first. Drafts are shown only to those who can write.
fn visible<'a>(repo: &'a Repo, call: &Call) -> impl Iterator<Item = &'a Release> + use<'a> {
    let sees_drafts = call.viewer.check(repo, "contents", Need::Write).is_ok();
    repo.releases.iter().rev().filter(move |release| sees_drafts || !release.draft)
}

fn named<'a>(repo: &'a Repo, call: &Call) -> Outcome<&'a Release> {
    let id = call.number("id")?;
    visible(repo, call).find(|release| release.post.id == id).found()
}

fn tagged<'a>(repo: &'a Repo, call: &Call) -> Outcome<&'a Release> {
    repo.releases.iter().find(|release| release.tag == call.param("tag") && !release.draft).found()
}

fn latest(repo: &mut Repo, _: &Call) -> Outcome<Reply> {
    ok(repo.release_json(repo.latest_release().found()?))
}

fn edit(repo: &mut Repo, id: u64, call: &Call) -> Outcome<Value> {
    let release = repo.release_mut(id)?;
    if let Some(body) = call.text("body") {
        check_length("body", body, 125_000)?;
        body.clone_into(&mut release.post.body);
    }
    release.name = call.text("name").map(str::to_owned).or(release.name.take());
    release.prerelease = call.body["prerelease"].as_bool().unwrap_or(release.prerelease);
    release.draft = call.body["draft"].as_bool().unwrap_or(release.draft);
    Ok(repo.release_json(repo.releases.iter().find(|release| release.post.id == id).found()?))
}

fn create(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (tag, draft) = (call.required("tag_name")?, call.body["draft"] == true);
    let id = repo.create_release(tag, call.text("target_commitish"), draft, &call.by)?.post.id;
    created(edit(repo, id, call)?)
}

fn update(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    ok(edit(repo, call.number("id")?, call)?)
}

fn list_assets(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let release = named(repo, call)?;
    call.page(&release.assets, |asset| repo.asset_json(release, asset))
}

fn upload(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let name = call.query("name").ok_or_else(|| Refusal::invalid("name missing"))?;
    repo.add_asset(call.number("id")?, name, call.content_type, call.bytes.clone(), &call.by)?;
    let release = named(repo, call)?;
    created(repo.asset_json(release, release.assets.last().found()?))
}

fn get_asset(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = call.number("id")?;
    let (release, asset) =
        visible(repo, call).find_map(|it| Some((it, it.assets.iter().find(|a| a.id == id)?))).found()?;
    if call.accepts("octet-stream") {
        return Ok(Reply::bytes("application/octet-stream", asset.content.clone()));
    }
    ok(repo.asset_json(release, asset))
}

fn readable<'a>(hub: &'a Hub, call: &Call) -> Outcome<&'a Repo> {
    let repo = &hub.repos[hub.index_of(&format!("{}/{}", call.param("owner"), call.param("name")))?];
    call.viewer.check(repo, "contents", Need::Read).map(|()| repo)
}

fn download(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let asset = tagged(readable(hub, call)?, call)?.assets.iter().find(|asset| asset.name == call.param("file"));
    Ok(Reply::bytes("application/octet-stream", asset.found()?.content.clone()))
}

fn raw(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let repo = readable(hub, call)?;
    let content = repo.git.file_at(repo.resolve(Some(call.param("ref")))?, call.param("path"));
    Ok(Reply::bytes("text/plain; charset=utf-8", content.found()?))
}
