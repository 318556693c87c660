//! `upload-artifact`: keeps files as an artifact of the run. A later step of the job uploads what this lays out.

use super::prelude::*;
use crate::attach::{Attachment, Collector};
use crate::change::{Paths, some_of};
use crate::ledger::Fact;

#[derive(Clone, Debug, Config)]
pub(crate) struct UploadArtifact {
    /// The most artifacts in a run.
    #[config(default = 1)]
    pub(crate) max_uploads: u8,
    /// How many days they are kept.
    pub(crate) retention_days: Option<awl_syntax::Node>,
    /// Upload a single file as it is, with no archive round it.
    pub(crate) skip_archive: Setting<bool>,
    /// The largest artifact, in bytes.
    #[config(default = Setting::new(100 << 20))]
    max_size_bytes: Setting<usize>,
    /// If any are listed, the only paths that may be uploaded.
    allowed_paths: Names,
    /// Which files of a folder are taken.
    filters: Filters,
    /// What holds where the agent says nothing.
    defaults: Defaults,
}

#[derive(Config)]
#[config(snake_case)]
pub(crate) struct Arguments {
    /// A file or a folder.
    path: Option<String>,
    name: Option<String>,
    filters: Filters,
}

pub(crate) struct Write {
    slot: usize,
    name: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Output for UploadArtifact {
    const SPEC: Spec = Spec::new(20).named().leaves(Trace::Delegated);
    type Arguments = Arguments;
    type Write = Write;

    fn describe(&self, tool: &mut ToolSpec) {
        tool.say("Keep files as an artifact of this run.").say_list("Allowed paths", &self.allowed_paths);
    }

    fn permissions(&self, _: &mut Needs<'_>) {}

    async fn attach(
        &self,
        arguments: &Arguments,
        collector: &mut Collector<'_>,
    ) -> Result<Option<Attachment>, Refusal> {
        let found = collector.list(arguments.path.as_deref().unwrap_or(".")).await?;
        let (own, asked) = (self.filters.compile()?, arguments.filters.compile()?);
        let wanted: Vec<_> = found.iter().filter(|(_, name)| own(name) && asked(name)).collect();
        if wanted.len() > MOST_FILES {
            refuse!("that is over {MOST_FILES} files; name a smaller folder, or make an archive");
        }
        let (mut files, mut room) = (Vec::new(), *self.max_size_bytes);
        for (path, name) in wanted {
            let file = collector.file(path, name, room).await?;
            room -= collector.parts[&file.part].len();
            files.push(file);
        }
        Ok(Some(Attachment::Files(files)))
    }

    fn check(&self, arguments: Arguments, check: &mut Check<'_>) -> Result<Write, Refusal> {
        let slot = 1 + check.ledger.facts.iter().filter(|fact| matches!(fact, Fact::Upload)).count();
        if slot > self.max_uploads.into() {
            refuse!("this run has used its {} allowed upload(s)", self.max_uploads);
        }
        check.facts.push(Fact::Upload);
        let (allowed, own) = (Paths::new(&self.allowed_paths)?, self.filters.compile()?);
        let mut files = Vec::new();
        for file in check.files()? {
            if !own(&file.path) || !(self.allowed_paths.is_empty() || allowed.matches(&file.path)) {
                refuse!(
                    "{} may not be uploaded; allowed paths: {}",
                    some_of([file.path.as_str()]),
                    listed(self.allowed_paths.iter())
                );
            }
            files.push((crate::references::file_path("path", &file.path)?, check.part(&file.part)?));
        }
        if files.iter().map(|(_, content)| content.len()).sum::<usize>() > *self.max_size_bytes {
            refuse!("the files are over the limit of {} bytes", *self.max_size_bytes);
        }
        if files.is_empty() && self.defaults.if_no_files == IfNoFiles::Error {
            refuse!("no file is there");
        }
        if *self.skip_archive && files.len() > 1 {
            refuse!("this workflow uploads one file at a time");
        }
        let base = arguments
            .name
            .as_deref()
            .or(arguments.path.as_deref().and_then(|path| path.trim_end_matches('/').rsplit('/').next()));
        let base = crate::shared::code::branch_name(base.unwrap_or_default()).replace('/', "-");
        // The id keeps an agent from giving its artifact the name of another, such as a run record.
        let name = format!("upload-{base}-{}-{}", check.run.context.attempt, &check.id()[3..9]);
        Ok(Write { slot, name, files: files.into_iter().map(|(path, content)| (path, content.to_vec())).collect() })
    }

    fn preview(&self, write: &Write) -> Preview {
        Preview::new(format!("keep {} file(s) as the artifact `{}`", write.files.len(), write.name))
    }

    async fn apply(&self, write: &Write, writer: &Writer<'_>) -> Result<(), Failure> {
        if write.files.is_empty() {
            return Err(Failure::Skipped("no file was there".into()));
        }
        let folder = writer.session.record.with_file_name("uploads").join(write.slot.to_string());
        for (path, content) in &write.files {
            let path = folder.join(path);
            let saved =
                std::fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| std::fs::write(&path, content));
            saved.map_err(|error| Refusal(format!("the files could not be laid out: {error}")))?;
        }
        let only = write.files.first().filter(|_| write.files.len() == 1).map(|(path, _)| folder.join(path));
        writer.output(format!("upload_artifact_{}_name", write.slot), &write.name);
        writer.output(
            format!("upload_artifact_{}_path", write.slot),
            only.filter(|_| *self.skip_archive).unwrap_or(folder).display(),
        );
        writer.made(None, &format!("{}#artifacts", writer.run().context.run_url()));
        writer.delegated();
        Ok(())
    }
}

const MOST_FILES: usize = 1000;

#[derive(Clone, Debug, Config)]
struct Filters {
    /// Only files that match one of these, if any are listed.
    include: Vec<String>,
    /// No file that matches one of these.
    exclude: Vec<String>,
}

impl Filters {
    /// A pattern may match the whole path, or the name alone.
    fn compile(&self) -> Result<impl Fn(&str) -> bool + use<>, Refusal> {
        let (include, exclude, takes_all) =
            (Paths::new(&self.include)?, Paths::new(&self.exclude)?, self.include.is_empty());
        let matches = |paths: &Paths, path: &str| {
            paths.matches(path) || path.rsplit('/').next().is_some_and(|name| paths.matches(name))
        };
        Ok(move |path: &str| (takes_all || matches(&include, path)) && !matches(&exclude, path))
    }
}

#[derive(Clone, Debug, Config)]
struct Defaults {
    /// What a call that finds no file does.
    if_no_files: IfNoFiles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
enum IfNoFiles {
    #[default]
    Error,
    Ignore,
}
