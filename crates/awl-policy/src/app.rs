//! A GitHub App that a workflow acts as.

use awl_syntax::{Config, Credential, Map, OneOrMany};

/// An app whose short-lived token is used in place of the job's.
#[derive(Clone, Debug, Config)]
pub struct GitHubApp {
    /// Its client id, usually `${{ vars.NAME }}`.
    #[config(required, alias = "app-id")]
    pub client_id: Credential,
    /// Its private key, as `${{ secrets.NAME }}`.
    #[config(required)]
    pub private_key: Credential,
    /// The account that it is installed on. By default, this repository's owner.
    pub owner: Option<String>,
    /// The repositories that the token is for, or `*` for all of the installation's. By default, this one.
    pub repositories: OneOrMany<String>,
    /// Permissions to ask for besides those that the work needs.
    pub permissions: Map<String>,
    /// Uses the job's own token if the id or the key is not set.
    pub ignore_if_missing: bool,
}
