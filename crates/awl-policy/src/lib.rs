//! The contract between the compiler and a run, and pure checks on it.
//!
//! The compiler prints a [`Policy`] once in the lock file, and each stage enforces its part. A section's type is
//! also the type of the frontmatter key of that name.

mod app;
pub mod budget;
mod context;
pub mod detection;
pub mod engine;
pub mod experiments;
mod glob;
pub mod memory;
pub mod network;
pub mod observability;
mod permissions;
mod policy;
pub mod prompt;
mod repository;
pub mod sandbox;
mod stage;
pub mod start;
pub mod tools;
mod toolset;
mod transport;
pub mod wire;

pub use crate::app::{AppNotSet, GitHubApp, TokenRequest};
pub use crate::context::{ContextError, Env, RunContext, Subject, SubjectKind};
pub use crate::glob::glob_matches;
pub use crate::permissions::{Grant, Level, Permissions, Scope};
pub use crate::policy::{Identity, Policy, VERSION};
pub use crate::repository::Repository;
pub use crate::stage::Stage;
pub use crate::toolset::{BoxFuture, Reply, Tool, Toolset};
pub use crate::transport::{Carried, LoadError, Loaded, Printed};
