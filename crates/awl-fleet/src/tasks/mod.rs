//! The commands that change a repository's files.
//!
//! A task only edits a [`Draft`](crate::Draft). So each is written once, and serves a checkout, a pull request and a
//! whole organisation alike.

mod add;
mod init;
mod migrate;
mod pins;
mod remove;
mod update;
mod upgrade;
mod work;

pub use self::add::{Add, Edits};
pub use self::init::Init;
pub use self::migrate::Migrate;
pub use self::remove::Remove;
pub use self::update::Update;
pub use self::upgrade::Upgrade;
pub use self::work::{Context, Report, Step, Verb, Work};
use crate::Error;

pub trait Task: Sync {
    /// The subject of its commit and pull request.
    fn title(&self) -> String;

    /// Names its branch, `awl/TOPIC`. The same command has the same topic, which is how a second run finds the first's work.
    fn topic(&self) -> String;

    /// Finds what can be found wrong before any repository is read, so that a rollout fails once and not in each.
    fn check(&self, _context: &Context<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Paths on this machine that it may read, and so carries into a pull request whether or not they are committed.
    fn local_sources(&self) -> &[String] {
        &[]
    }

    fn apply(&self, work: &mut Work<'_>) -> Result<(), Error>;
}
