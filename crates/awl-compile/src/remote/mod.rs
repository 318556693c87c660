//! What the compiler asks the network: commits, files of other repositories and image digests.

mod github;
mod registry;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use self::github::GitHubRemote;

/// Each error is the end of a sentence for the user.
pub trait Remote: Sync {
    /// The commit that a branch, tag or short id of `owner/repo` stands for.
    fn commit(&self, repository: &str, reference: &str) -> Result<String, String>;

    /// A file's text at a commit, or `None` if it has no such file.
    fn file(&self, repository: &str, commit: &str, path: &str) -> Result<Option<String>, String>;

    /// An image's `sha256:…`.
    fn digest(&self, image: &str) -> Result<String, String>;
}

type Answer<T> = Arc<OnceLock<Result<T, String>>>;

/// Asks each question once. Threads with the same question wait for its answer, and others go on.
pub(crate) struct Memo<T>(Mutex<HashMap<String, Answer<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub(crate) fn get(&self, question: &str, ask: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
        let answer = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(question.into()).or_default().clone();
        answer.get_or_init(ask).clone()
    }
}
