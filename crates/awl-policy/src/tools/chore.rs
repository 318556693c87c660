//! Work for tools and memory that needs a step of its own, before or after a stage's.

use awl_syntax::Config;

/// Set on a step that runs `awl stage`, it makes that step do a chore in place of the stage.
pub const CHORE: &str = "AWL_CHORE";
/// The cache slots, between spaces, for which the step before restored anything.
pub const CACHES_FOUND: &str = "AWL_CACHES_FOUND";
/// Under `$RUNNER_TEMP`: a file `SLOT.json` for each slot, which the cache's actions restore and save.
pub const CACHE_FOLDER: &str = "awl/cache";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Chore {
    /// Before the author's steps: fills the memory folders, and puts the filter in front of `gh`.
    Prepare,
    /// In a job of the author's: only fills the memory folders.
    Restore,
    /// Merges this run's changes into what was just restored. Its output for a slot is the generation to save.
    MergeCache,
    /// Fails unless what was just restored holds this run's changes.
    CheckCache,
}
