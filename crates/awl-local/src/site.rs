//! The GitHub that a local run talks to.

use awl_policy::Permissions;
use awl_run::Error;
use awl_twin::{Grant, Twin, Write};

/// The person behind a scenario's tokens.
const TOKEN_OWNER: &str = "token-owner";

pub(crate) struct Site {
    pub(crate) twin: Twin,
}

/// Where to fetch a repository from.
pub(crate) struct Origin {
    pub(crate) url: String,
    /// Variables for git.
    pub(crate) settings: Vec<(String, String)>,
}

impl Site {
    pub(crate) fn api_url(&self) -> &str {
        self.twin.url()
    }

    pub(crate) fn server_url(&self) -> &str {
        self.twin.url()
    }

    pub(crate) fn job_token(&self, permissions: &Permissions) -> String {
        self.twin.job_token(permissions)
    }

    pub(crate) fn app_token(&self) -> String {
        self.twin.token(Grant::admin(TOKEN_OWNER))
    }

    /// Lets a secret serve as a GitHub token.
    pub(crate) fn accept(&self, secret: &str) {
        self.twin.accept_token(secret, Grant::admin(TOKEN_OWNER));
    }

    pub(crate) fn origin(&self, repository: &str, _commit: &str) -> Result<Origin, Error> {
        let folder =
            self.twin.git_dir(repository).map_err(|_| format!("the scenario has no repository {repository}"))?;
        Ok(Origin { url: format!("file://{}", folder.display()), settings: Vec::new() })
    }

    pub(crate) fn writes(&self) -> Vec<Write> {
        self.twin.writes()
    }
}
