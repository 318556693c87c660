//! Tokens of the GitHub Apps that a workflow acts as.

use awl_github::{App, InstallationToken};
use awl_policy::{GitHubApp, Permissions};
use awl_syntax::Word;

use crate::{Error, Job};

/// A token with `needs` and no more, masked in the record. `None` if the app is not set and may be missing.
pub(crate) async fn mint(job: &Job, app: &GitHubApp, needs: &Permissions) -> Result<Option<InstallationToken>, Error> {
    let (Some(id), Some(key)) = (app.client_id.expose(), app.private_key.expose()) else {
        return if app.ignore_if_missing {
            Ok(None)
        } else {
            Err("`github-app` has no `client-id` or no `private-key`; set its variable and its secret".into())
        };
    };
    let here = &job.context.repository;
    let repositories = match &app.repositories[..] {
        [] => vec![here.name.clone()],
        named if named.iter().any(|name| name == "*") => Vec::new(),
        named => named.iter().filter_map(|name| name.rsplit('/').next()).map(str::to_owned).collect(),
    };
    let needed = needs.iter().map(|(scope, grant)| (scope.word(), grant.level.word()));
    let extra = app.permissions.iter().map(|(scope, level)| (scope.as_str(), level.as_str()));
    let permissions: std::collections::BTreeMap<_, _> = [("metadata", "read")]
        .into_iter()
        .chain(extra)
        .chain(needed)
        .map(|(scope, level)| (scope.replace('-', "_"), level.to_owned()))
        .collect();
    let permissions: Vec<_> = permissions.into_iter().filter(|(_, level)| level != "none").collect();
    let owner = app.owner.as_deref().unwrap_or(&here.owner);
    let minted = App::new(id, key)?.token(&job.github(), owner, &repositories, &permissions).await?;
    job.recorder.mask([minted.token.as_str()]);
    Ok(Some(minted))
}
