//! `awl completion` and `awl man`, both made from the commands' own definitions.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Context as _;
use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::Cli;
use crate::ui::{self, Status, Usage};

#[derive(clap::Args)]
pub(crate) struct Completion {
    /// The shell to print a script for, or what to do with the script for your own
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "install", "uninstall"])]
    what: String,
    /// The shell to install for [default: $SHELL]
    #[arg(long)]
    shell: Option<Shell>,
}

impl Completion {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        match Shell::from_str(&self.what, false) {
            Ok(shell) => ui::result(script(shell).trim_end()),
            Err(_) if self.what == "install" => install(self.shell)?,
            Err(_) => {
                let (_, path) = place(self.shell)?;
                fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
                ui::message(format_args!("Removed {}", path.display()));
            }
        }
        Ok(Status::Success)
    }
}

fn script(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "awl", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Writes the script where the shell looks for one. No start-up file is edited.
pub(super) fn install(shell: Option<Shell>) -> anyhow::Result<()> {
    let (shell, path) = place(shell)?;
    let folder = path.parent().unwrap_or(Path::new("."));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, script(shell)));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    ui::message(format_args!("Wrote {}, which a new shell reads.", path.display()));
    if shell == Shell::Zsh {
        ui::message(format_args!("Your .zshrc needs `fpath+={}` before `compinit`.", folder.display()));
    }
    Ok(())
}

fn place(shell: Option<Shell>) -> anyhow::Result<(Shell, PathBuf)> {
    let home = env::home_dir().context("there is no home folder")?;
    let base = |variable, default| env::var_os(variable).map_or_else(|| home.join(default), PathBuf::from);
    match shell.or_else(Shell::from_env) {
        Some(shell @ Shell::Bash) => {
            Ok((shell, base("XDG_DATA_HOME", ".local/share").join("bash-completion/completions/awl")))
        }
        Some(shell @ Shell::Fish) => Ok((shell, base("XDG_CONFIG_HOME", ".config").join("fish/completions/awl.fish"))),
        Some(shell @ Shell::Zsh) => Ok((shell, base("XDG_DATA_HOME", ".local/share").join("zsh/site-functions/_awl"))),
        _ => Err(Usage(
            "pass --shell bash, fish or zsh; for another shell, have its profile load `awl completion SHELL`".into(),
        )
        .into()),
    }
}

/// One page, with a section for each command.
pub(super) fn manual() -> anyhow::Result<Status> {
    let (mut awl, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    awl.build();
    let top = clap_mangen::Man::new(awl.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_description_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    describe_commands(&awl, &mut page)?;
    ui::result(String::from_utf8_lossy(&page).trim_end());
    Ok(Status::Success)
}

fn describe_commands(parent: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help") {
        let (man, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut text)?;
        if !command.has_subcommands() {
            man.render_options_section(&mut text)?;
        }
        page.extend(format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default()).bytes());
        page.extend(text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b".SH")).flatten());
        describe_commands(command, page)?;
    }
    Ok(())
}
