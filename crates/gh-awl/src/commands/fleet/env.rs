//! `awl env get` and `awl env update`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use awl_fleet::variables::{self, Scope};
use awl_github::Client;

use super::{Here, Json, prompt};
use crate::ui::{self, Status, Usage};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Print the defaults as YAML
    Get {
        /// A new file to write them to instead
        file: Option<PathBuf>,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        output: Json,
    },
    /// Set the defaults that a YAML file names; null removes one
    Update {
        #[arg(default_value = "file.yml")]
        file: PathBuf,
        #[command(flatten)]
        place: Place,
        /// Which repositories see a new variable of an organisation or enterprise
        #[arg(long, default_value = "all", value_parser = ["all", "private", "selected"])]
        visibility: String,
        /// Show what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Ask no questions
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        output: Json,
    },
}

#[derive(clap::Args)]
pub(crate) struct Place {
    /// Whose variables [default: repo, unless --org or --enterprise is given]
    #[arg(long, value_parser = ["repo", "org", "ent"])]
    scope: Option<String>,
    /// The repository [default: this one]
    #[arg(long, short, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// The organisation [default: the repository's]
    #[arg(long, value_name = "NAME", conflicts_with = "enterprise")]
    org: Option<String>,
    #[arg(long, value_name = "SLUG")]
    enterprise: Option<String>,
}

impl Place {
    fn find(self) -> anyhow::Result<(Client, Scope)> {
        let hub = Here::find()?.hub;
        let remote = || hub.remote(self.repo.as_deref());
        Ok(match (self.scope.as_deref(), self.org, self.enterprise) {
            (None | Some("org"), Some(name), None) => (hub.client()?, Scope::Organization(name)),
            (None | Some("ent"), None, Some(name)) => (hub.client()?, Scope::Enterprise(name)),
            (Some("org"), None, None) => {
                remote().map(|remote| (remote.github().clone(), Scope::Organization(remote.name.owner)))?
            }
            (None | Some("repo"), None, None) => {
                remote().map(|remote| (remote.github().clone(), Scope::Repository(remote.name)))?
            }
            _ => return Err(Usage("--scope ent goes with --enterprise, and --scope org with --org".into()).into()),
        })
    }
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Get { file, place, output } => {
                let (github, scope) = place.find()?;
                let values = variables::get(&github, &scope)?;
                match file {
                    Some(path) => fs::File::create_new(&path)
                        .and_then(|mut file| file.write_all(variables::to_yaml(&values).as_bytes()))
                        .with_context(|| format!("cannot make {}", path.display()))?,
                    None if output.json => ui::json(&values)?,
                    None => ui::result(ui::inert(variables::to_yaml(&values).trim_end())),
                }
            }
            Self::Update { file, place, visibility, dry_run, yes, output } => {
                let text = ui::read_text(file.display(), fs::File::open(&file))?;
                let wanted = variables::parse(&file.display().to_string(), &text)?;
                variables::without_effect(&wanted).for_each(ui::warning);
                let (github, scope) = place.find()?;
                let updates = variables::plan(&variables::get(&github, &scope)?, &wanted);
                let shown = |value: &Option<String>| value.clone().unwrap_or_else(|| "-".into());
                match output.json {
                    true => ui::json(&updates)?,
                    false if updates.is_empty() => ui::message("Every default is already as the file says."),
                    false => crate::table::print(
                        &["VARIABLE", "FROM", "TO"],
                        updates
                            .iter()
                            .map(|update| vec![update.variable.clone(), shown(&update.from), shown(&update.to)]),
                    ),
                }
                if dry_run || updates.is_empty() {
                    return Ok(Status::Success);
                }
                if !prompt::confirm_or_go_ahead(yes, "Make these changes?")? {
                    return Ok(Status::Failure);
                }
                updates.iter().try_for_each(|update| variables::apply(&github, &scope, update, &visibility))?;
            }
        }
        Ok(Status::Success)
    }
}
