//! Why a command stopped, and what to do about it.

use std::io;

use awl_compile::settings::{Settings, SettingsError};

use crate::runtime::Unfit;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    GitHub(#[from] awl_github::Error),
    #[error("{path}: {cause}")]
    File { path: String, cause: io::Error },
    #[error("{path}: {0}", path = Settings::PATH)]
    Settings(SettingsError),

    #[error("cannot run git ({0}); install it and put it on PATH")]
    NoGit(io::Error),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    #[error("this folder is not in a git repository; run `git init`, or change to a clone")]
    NoCheckout,
    #[error("this repository has no remote `{0}`; add one with `git remote add {0} URL`")]
    NoRemote(String),

    #[error("{binary} cannot be the runtime: {reason}")]
    Unfit { binary: String, reason: Unfit },
    #[error(
        "this awl was built from source, so it knows no release to download; name a mirror with \
         `awl runtime pin URL`, or keep the binary in the repository with `awl runtime publish`"
    )]
    NoRelease,
}

impl Error {
    pub(crate) fn file(path: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_string(), cause }
    }
}
