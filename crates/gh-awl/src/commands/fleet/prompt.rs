//! Questions for a person at a terminal. Each has a flag that answers it, which is named when nobody is there.

use std::io::{IsTerminal, stderr, stdin};

use awl_text::Secret;
use dialoguer::{Confirm, Password, Select};

use crate::ui::Usage;

pub(super) fn is_possible() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

fn require(question: &str, flags: &str) -> Result<(), Usage> {
    is_possible()
        .then_some(())
        .ok_or_else(|| Usage(format!("there is no terminal to ask \"{question}\"; pass {flags}")))
}

/// For a step that is taken only on the user's word.
pub(super) fn confirm(answer: Option<bool>, question: &str, flags: &str) -> anyhow::Result<bool> {
    if let Some(answer) = answer {
        return Ok(answer);
    }
    require(question, flags)?;
    Ok(Confirm::new().with_prompt(question).default(true).wait_for_newline(true).interact()?)
}

/// For what the command line has already asked for: a person gets a last look, and a script goes ahead.
pub(super) fn confirm_or_go_ahead(yes: bool, question: &str) -> anyhow::Result<bool> {
    confirm((yes || !is_possible()).then_some(true), question, "--yes")
}

pub(super) fn choose<'a>(question: &str, choices: &[&'a str], default: usize, flags: &str) -> anyhow::Result<&'a str> {
    require(question, flags)?;
    Ok(choices[Select::new().with_prompt(question).items(choices).default(default).interact()?])
}

/// Nothing is shown as it is typed. An empty answer is `None`.
pub(super) fn secret(question: &str, flags: &str) -> anyhow::Result<Option<Secret>> {
    require(question, flags)?;
    let typed = Password::new().with_prompt(question).allow_empty_password(true).interact()?;
    Ok(Some(typed.trim()).filter(|value| !value.is_empty()).map(Secret::new))
}
