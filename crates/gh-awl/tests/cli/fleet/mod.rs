//! Tests of the fleet commands, against the twin.

mod install;
mod operate;
mod rollout;
mod site;
mod update;
