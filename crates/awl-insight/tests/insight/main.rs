//! Reports over made-up runs, which a twin serves as GitHub would.

mod advice;
mod experiments;
mod fixture;
mod history;
mod outcomes;
mod text;
