//! Answers the commands and flags of gh-aw that awl does not have, so that none is met with "unexpected argument".

mod table;

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use self::table::{Flags, NO_EFFECT, REFUSED, REFUSED_COMMANDS};
use crate::Cli;
use crate::ui::{self, Usage};

/// Parses a command line, less the flags that have no effect. The tables are read only if it does not parse as it is.
pub(crate) fn parse(mut words: Vec<OsString>) -> Result<Cli, Usage> {
    loop {
        let error = match Cli::try_parse_from(&words) {
            Ok(cli) => return Ok(cli),
            Err(error) => error,
        };
        let unknown = match error.kind() {
            ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg),
            ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand),
            _ => None,
        };
        if !unknown.map_or(Ok(false), |unknown| leave_out(&unknown.to_string(), &mut words))? {
            error.exit();
        }
    }
}

/// Takes a flag that has no effect out of `words`, and says whether it was one.
fn leave_out(unknown: &str, words: &mut Vec<OsString>) -> Result<bool, Usage> {
    let command =
        words.iter().skip(1).filter_map(|word| word.to_str()).find(|word| !word.starts_with('-')).unwrap_or_default();
    if let Some((_, instead)) = REFUSED_COMMANDS.iter().find(|(name, _)| *name == unknown && *name == command) {
        return Err(Usage(format!("awl does not have gh-aw's `{unknown}`: {instead}")));
    }
    if let Some((_, instead)) = find(REFUSED, command, unknown) {
        return Err(Usage(format!("awl does not have gh-aw's `{command} {unknown}`: {instead}")));
    }
    let at = words.iter().position(|word| word.to_str().is_some_and(|word| word.split('=').next() == Some(unknown)));
    let Some(((flag, reason), at)) = find(NO_EFFECT, command, unknown).zip(at) else { return Ok(false) };
    ui::warning(format_args!("{unknown} has no effect: {reason}"));
    if words.remove(at) == unknown && flag.ends_with('=') && at < words.len() {
        words.remove(at);
    }
    Ok(true)
}

/// A flag as the table writes it, and its reason.
fn find(table: &[Flags], command: &str, flag: &str) -> Option<(&'static str, &'static str)> {
    let mut rows = table.iter().filter(|row| row.commands.split(", ").any(|name| name == "*" || name == command));
    rows.find_map(|row| Some((row.flags.split(' ').find(|written| written.trim_end_matches('=') == flag)?, row.reason)))
}
