//! Releases and their assets.

use bytes::Bytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Post, Repo, Stamp};
use crate::git::is_valid_ref;
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::rest::{encode, encode_path};

pub(crate) struct Release {
    pub(crate) post: Post,
    pub(crate) tag: String,
    pub(crate) name: Option<String>,
    pub(crate) draft: bool,
    pub(crate) prerelease: bool,
    pub(crate) assets: Vec<Asset>,
}

pub(crate) struct Asset {
    pub(crate) id: u64,
    pub(crate) name: String,
    content_type: String,
    pub(crate) content: Bytes,
    by: Stamp,
}

impl Repo {
    pub(crate) fn latest_release(&self) -> Option<&Release> {
        self.releases.iter().rfind(|release| !release.draft && !release.prerelease)
    }

    pub(crate) fn release_mut(&mut self, id: u64) -> Outcome<&mut Release> {
        self.releases.iter_mut().find(|release| release.post.id == id).found()
    }

    /// Also tags `target`, unless the tag exists or the release is a draft.
    pub(crate) fn create_release(
        &mut self,
        tag: &str,
        target: Option<&str>,
        draft: bool,
        by: &Stamp,
    ) -> Outcome<&mut Release> {
        let name = format!("refs/tags/{tag}");
        validate(is_valid_ref(&name), "tag_name is not a valid tag")?;
        validate(self.releases.iter().all(|release| release.tag != tag), "tag_name already_exists")?;
        if !draft && !self.git.refs.contains_key(&name) {
            let commit = self.resolve(target).map_err(|_| Refusal::invalid("target_commitish is invalid"))?;
            self.set_ref(&name, Some(commit));
        }
        let (post, tag) = (self.new_post("", by)?, tag.to_owned());
        Ok(self.releases.push_mut(Release { post, tag, name: None, draft, prerelease: false, assets: Vec::new() }))
    }

    pub(crate) fn add_asset(
        &mut self,
        release: u64,
        name: &str,
        content_type: &str,
        content: Bytes,
        by: &Stamp,
    ) -> Outcome<u64> {
        let id = self.next_id();
        let assets = &mut self.release_mut(release)?.assets;
        validate(assets.iter().all(|asset| asset.name != name), "name already_exists")?;
        assets.push(Asset {
            id,
            name: name.to_owned(),
            content_type: content_type.to_owned(),
            content,
            by: by.clone(),
        });
        Ok(id)
    }

    pub(crate) fn release_json(&self, release: &Release) -> Value {
        let Release { post, tag, name, draft, prerelease, assets } = release;
        let url = self.api(format_args!("/releases/{}", post.id));
        json!({
            "id": post.id, "node_id": format!("RE_{}", post.id), "tag_name": tag, "name": name, "body": post.body,
            "draft": draft, "prerelease": prerelease, "target_commitish": self.settings.default_branch,
            "author": self.site.user(&post.author), "created_at": post.created,
            "published_at": (!draft).then_some(post.created),
            "assets": assets.iter().map(|asset| self.asset_json(release, asset)).collect::<Value>(),
            "assets_url": format!("{url}/assets"), "upload_url": format!("{url}/assets{{?name,label}}"), "url": url,
            "html_url": self.web(format_args!("/releases/tag/{}", encode_path(tag))), "tarball_url": null, "zipball_url": null,
        })
    }

    pub(crate) fn asset_json(&self, release: &Release, asset: &Asset) -> Value {
        let Asset { id, name, content_type, content, by } = asset;
        json!({
            "id": id, "node_id": format!("RA_{id}"), "name": name, "label": null, "state": "uploaded",
            "content_type": content_type, "size": content.len(), "download_count": 0,
            "digest": format!("sha256:{}", hex::encode(Sha256::digest(content))),
            "uploader": self.site.user(&by.login), "created_at": by.at, "updated_at": by.at,
            "url": self.api(format_args!("/releases/assets/{id}")),
            "browser_download_url": self.web(format_args!("/releases/download/{}/{}", encode(&release.tag), encode(name))),
        })
    }
}
