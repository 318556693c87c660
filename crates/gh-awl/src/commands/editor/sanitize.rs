//! `awl sanitize`.

use std::io::{self, Read, Write};

use anyhow::{Context, ensure};
use awl_text::{HostRule, Mentions, Rules, Sanitizer};

use crate::ui::{self, Status};

/// Far past the size at which text is cut.
const MAX_INPUT: u64 = 64 << 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Keep HTTPS links to this host and its subdomains, as well as those to GitHub
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = host)]
    allow_domain: Vec<String>,
    /// Keep mentions of this user or team
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_mention: Vec<String>,
    /// Print the text and what was removed as JSON
    #[arg(long)]
    json: bool,
}

fn host(text: &str) -> Result<String, &'static str> {
    let name = text.strip_prefix("*.").unwrap_or(text);
    let is_host = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if is_host { Ok(name.to_owned()) } else { Err("write a host name alone, such as docs.example.com") }
}

pub(super) fn run(arguments: Arguments) -> anyhow::Result<Status> {
    let mut input = Vec::new();
    io::stdin().take(MAX_INPUT + 1).read_to_end(&mut input).context("cannot read standard input")?;
    ensure!(input.len() as u64 <= MAX_INPUT, "standard input is larger than {} MiB", MAX_INPUT >> 20);
    let input = String::from_utf8(input).context("standard input is not UTF-8 text")?;
    let (allow_host, mentions) = (HostRule::domains(arguments.allow_domain), Mentions::Only(arguments.allow_mention));
    let sanitized = Sanitizer::new(Rules { allow_host, mentions, ..Rules::default() }).sanitize(&input);
    if arguments.json {
        ui::json(&sanitized)?;
        return Ok(Status::Success);
    }
    sanitized.removed().iter().for_each(|removal| ui::message(ui::inert(&removal.to_string())));
    match io::stdout().write_all(sanitized.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write standard output"),
        _ => Ok(Status::Success),
    }
}
