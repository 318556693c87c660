//! The workflow's own files, read through the API at a trusted commit. Nothing is checked out.

use std::collections::HashMap;

use awl_github::route;
use awl_policy::start::{Sources, StaleCheck};
use awl_syntax::template::{self, Template};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::{Error, Job};

const REQUESTS_AT_ONCE: usize = 8;

pub(super) struct Files<'a> {
    job: &'a Job,
    /// `None` for a file that does not exist.
    read: HashMap<String, Option<String>>,
}

impl<'a> Files<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self { job, read: HashMap::new() }
    }

    pub(super) async fn check_fresh(&mut self) -> Result<(), Error> {
        let Some(compiled) = &self.job.policy.start.sources else { return Ok(()) };
        self.fetch(compiled.files.clone()).await?;
        let stale = |problem: String| {
            format!("the lock file is out of date: {problem}. Run `awl compile` and commit the result")
        };
        let mut texts = Vec::new();
        for path in &compiled.files {
            texts.push((path.as_str(), self.read[path].as_deref().ok_or_else(|| stale(format!("{path} is gone")))?));
        }
        let (current, part) = match self.job.policy.start.gates.stale_check {
            StaleCheck::Full => (Sources::whole(texts), "text"),
            StaleCheck::Flag(_) => (Sources::new(texts), "frontmatter"),
        };
        if current == *compiled {
            Ok(())
        } else {
            Err(stale(format!("the {part} of {} has changed", compiled.files.join(" or "))).into())
        }
    }

    /// Imports are found by reading, so this assembles with what it has and fetches what it lacked, until nothing is.
    pub(super) async fn template(&mut self) -> Result<Template, Error> {
        let prompt = &self.job.policy.prompt;
        loop {
            let mut lacking = Vec::new();
            let template =
                Template::assemble(&prompt.roots(), |path| match (prompt.embedded_text(path), self.read.get(path)) {
                    (Some(text), _) => Some(text),
                    (None, Some(known)) => known.clone(),
                    (None, None) if prompt.self_contained && !template::is_url(path) => None,
                    (None, None) => {
                        lacking.push(path.to_owned());
                        Some(String::new())
                    }
                });
            if lacking.is_empty() {
                return Ok(template?);
            }
            self.fetch(lacking).await?;
        }
    }

    async fn fetch(&mut self, mut paths: Vec<String>) -> Result<(), Error> {
        paths.sort_unstable();
        paths.dedup();
        let job = self.job;
        let texts = stream::iter(paths).map(|path| async move { read(job, &path).await.map(|text| (path, text)) });
        self.read.extend(texts.buffer_unordered(REQUESTS_AT_ONCE).try_collect::<Vec<_>>().await?);
        Ok(())
    }
}

async fn read(job: &Job, path: &str) -> Result<Option<String>, Error> {
    let (github, context) = (job.github(), &job.context);
    let request = if template::is_url(path) {
        github.download(path)
    } else {
        github
            .get(route!("/repos/{repo}/contents/{path*}", context.repository, path))
            .query("ref", context.prompt_sha())
            .raw()
    };
    match request.limit(template::MAX_BYTES).bytes().await {
        Ok(bytes) => Ok(Some(String::from_utf8(bytes.into()).map_err(|_| format!("{path} is not UTF-8 text"))?)),
        Err(error) if error.is_not_found() => Ok(None),
        // Whether the run can do without it is for the import to say.
        Err(error) if template::is_url(path) => {
            job.recorder.warn(format!("cannot fetch {path}: {error}"));
            Ok(None)
        }
        Err(error) => Err(format!("cannot read {path}: {error}").into()),
    }
}
