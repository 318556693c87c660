//! The forms in which a report can be given.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use awl_insight::document::Document;

use crate::ui;

#[derive(clap::Args)]
#[command(next_help_heading = "Form")]
pub(super) struct Show {
    /// Print JSON
    #[arg(short, long, conflicts_with = "format")]
    pub(super) json: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write the report as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Shorten nothing
    #[arg(long)]
    full: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "console")]
    Pretty,
    Markdown,
}

impl Show {
    pub(super) fn page(&self, document: impl FnOnce() -> Document) -> Result<()> {
        let Some(file) = &self.html else { return Ok(()) };
        std::fs::write(file, document().to_html()).with_context(|| format!("cannot write {}", file.display()))?;
        ui::message(format_args!("wrote {}", file.display()));
        Ok(())
    }

    pub(super) fn report(&self, value: &impl serde::Serialize, document: impl Fn() -> Document) -> Result<()> {
        self.page(&document)?;
        if self.json {
            // Ten thousand runs are too many to build as one string first.
            return to_stdout(|out| {
                serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out))
            });
        }
        ui::result(match self.format {
            Format::Pretty => document().to_terminal(self.full),
            Format::Markdown => document().to_markdown(),
        });
        Ok(())
    }
}

/// A reader that has seen enough and closed the pipe is no error.
pub(super) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the report"),
    }
}
