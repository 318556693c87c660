//! Options and steps that several outputs have in common.

pub(crate) mod assignees;
pub(crate) mod fields;
pub(crate) mod intent;
pub(crate) mod labels;
pub(crate) mod opening;
pub(crate) mod reports;
