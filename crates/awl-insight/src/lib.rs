//! Logs, audit and forecast: functions over run records.
//!
//! [`history`] finds runs and keeps them in a cache. A run's [`Evidence`] is boiled down to a [`Summary`], and each of
//! the [`reports`] is a value that can be printed as JSON or turned into a [`document::Document`].
//!
//! What could not be read is `None`, with the reason among the run's `gaps`. It is never counted as zero.

pub mod advice;
pub mod document;
mod evidence;
pub mod history;
pub mod otlp;
pub mod reports;
mod statistics;
mod summary;
mod tool;

use std::path::PathBuf;

pub use crate::evidence::{Evidence, Job};
pub use crate::summary::{Activity, Listing, Output, Spend, Summary};
pub use crate::tool::WorkflowTools;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Github(#[from] awl_github::Error),
    #[error(transparent)]
    Record(#[from] awl_record::ReadError),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("{repository} has no workflow `{name}`; {hint}")]
    NoWorkflow { repository: String, name: String, hint: String },
    #[error(
        "`{0}` is not a date; write `2027-01-31`, a time with its offset, or an age such as `-3d`, `-2w` or `-1mo`"
    )]
    Date(String),
}

impl Error {
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
