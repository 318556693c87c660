//! Pins each action to a commit and each image to a digest.

mod lock;

use std::collections::BTreeMap;
use std::sync::Mutex;

use awl_syntax::{Diagnostic, Diagnostics, Node, Severity, Span, Spanned};

pub use self::lock::{ActionPin, ImagePin, PinFile};
use crate::actions::{Uses, Workflow};
use crate::parallel;
use crate::remote::{Memo, Remote};
use crate::settings::is_hex;

pub(crate) const CHECKOUT: &str = "actions/checkout";

/// The actions that awl's own steps use, so that a workflow with no others compiles with no network.
const BUILT_IN: &[(&str, &str, &str)] = &[
    ("actions/cache", "v6.1.0", "55cc8345863c7cc4c66a329aec7e433d2d1c52a9"),
    ("actions/checkout", "v7.0.1", "3d3c42e5aac5ba805825da76410c181273ba90b1"),
    ("actions/create-github-app-token", "v3.2.0", "bcd2ba49218906704ab6c1aa796996da409d3eb1"),
    ("actions/download-artifact", "v8.0.1", "3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c"),
    ("actions/github-script", "v9.0.0", "3a2844b7e9c422d3c10d287c895573f7108da1b3"),
    ("actions/setup-dotnet", "v5.2.0", "c2fa09f4bde5ebb9d1777cf28262a3eb3db3ced7"),
    ("actions/setup-go", "v7.0.0", "b7ad1dad31e06c5925ef5d2fc7ad053ef454303e"),
    ("actions/setup-java", "v5.2.0", "be666c2fcd27ec809703dec50e508c2fdc7f6654"),
    ("actions/setup-node", "v7.0.0", "820762786026740c76f36085b0efc47a31fe5020"),
    ("actions/setup-python", "v7.0.0", "5fda3b95a4ea91299a34e894583c3862153e4b97"),
    ("actions/upload-artifact", "v7.0.1", "043fb46d1a93c77aae656e7c1c64a875d1fc6a0a"),
    ("astral-sh/setup-uv", "v8.1.0", "08807647e7069bb48b6ef5acd8ec9567f424441b"),
    ("denoland/setup-deno", "v2.0.4", "667a34cdef165d8d2b2e98dde39547c9daac7282"),
    ("erlef/setup-beam", "v1.24.0", "fc68ffb90438ef2936bbb3251622353b3dcb2f93"),
    ("haskell-actions/setup", "v2.11.0", "cd0d9bdd65b20557f41bea4dbe43d0b5fbbfe553"),
    ("oven-sh/setup-bun", "v2.2.0", "0c5077e51419868618aeaa5fe8019c62421857d6"),
    ("ruby/setup-ruby", "v1.307.0", "6aaa311d81eba98ae12eaffbcb63296ace0efcde"),
];

/// An action of [`BUILT_IN`], named with no version, at the version there.
pub(crate) fn with_version(action: &str) -> Option<String> {
    let known = BUILT_IN.iter().find(|(name, ..)| *name == repository_of(action) && !action.contains('@'));
    known.map(|(_, version, _)| format!("{action}@{version}"))
}

/// The pins of one repository. Those that it has to look up are looked up once, however many workflows ask.
pub(crate) struct Pins<'a> {
    recorded: PinFile,
    /// Actions and images that the repository's settings replace.
    replacements: BTreeMap<String, String>,
    remote: Option<&'a dyn Remote>,
    severity: Severity,
    looked_up: Memo<String>,
    added: Mutex<PinFile>,
}

impl<'a> Pins<'a> {
    pub(crate) fn new(recorded: PinFile, replacements: BTreeMap<String, String>, allow_refs: bool) -> Self {
        let severity = if allow_refs { Severity::Warning } else { Severity::Error };
        Self { recorded, replacements, remote: None, severity, looked_up: Memo::default(), added: Mutex::default() }
    }

    pub(crate) fn connect(&mut self, remote: &'a dyn Remote) {
        self.remote = Some(remote);
    }

    /// The pin file with all that was looked up, if anything was.
    pub(crate) fn changed_file(&self) -> Option<PinFile> {
        let added = self.added.lock().ok()?.clone();
        (added != PinFile::default()).then(|| {
            let mut file = self.recorded.clone();
            file.entries.extend(added.entries);
            file.containers.extend(added.containers);
            file.imports.extend(added.imports);
            file
        })
    }

    pub(crate) fn apply(&self, workflow: &mut Workflow, diagnostics: &mut Diagnostics) {
        let mut actions = Vec::new();
        for job in workflow.jobs.values_mut() {
            actions.extend(job.uses.iter_mut().chain(job.steps.iter_mut().filter_map(|step| step.uses.as_mut())));
            for container in job.container.iter_mut().chain(job.services.values_mut()) {
                let Spanned { value, span } = &mut container.image;
                diagnostics.extend(self.image(value, *span).err());
            }
        }
        let (slow, quick): (Vec<_>, Vec<_>) =
            actions.into_iter().partition(|uses| self.remote.is_some() && self.is_unknown(uses));
        let pinned = parallel::map(slow, || parallel::REQUESTS, |uses| self.action(uses));
        diagnostics.extend(quick.into_iter().map(|uses| self.action(uses)).chain(pinned).filter_map(Result::err));
    }

    fn is_unknown(&self, uses: &Uses) -> bool {
        movable(&uses.target).is_some_and(|(name, reference)| self.known(name, reference).is_none())
    }

    fn action(&self, uses: &mut Uses) -> Result<(), Diagnostic> {
        if let Some(replacement) = self.replacements.get(&uses.target) {
            uses.target.clone_from(replacement);
        }
        if let Some(image) = uses.target.strip_prefix("docker://") {
            let mut image = image.to_owned();
            return self.image(&mut image, uses.span).map(|()| uses.target = format!("docker://{image}"));
        }
        let Some((name, reference)) = movable(&uses.target) else { return Ok(()) };
        let (version, commit) = match self.known(name, reference) {
            Some((version, commit)) => (version.to_owned(), commit.to_owned()),
            None => {
                let repository = repository_of(name);
                let ask = |remote: &dyn Remote| remote.commit(repository, reference);
                let sha = self.look_up(&format!("{repository}@{reference}"), uses.span, ask)?;
                let pin =
                    ActionPin { repo: name.into(), version: reference.into(), sha: sha.clone(), ..<_>::default() };
                _ = self.added.lock().map(|mut added| _ = added.entries.entry(uses.target.clone()).or_insert(pin));
                (reference.to_owned(), sha)
            }
        };
        (uses.target, uses.version) = (format!("{name}@{commit}"), Some(version));
        Ok(())
    }

    /// The version and commit recorded for this reference, or else for the latest release that `v4` or `v4.1` covers.
    fn known(&self, name: &str, reference: &str) -> Option<(&str, &str)> {
        if let Some(pin) = self.recorded.entries.get(&format!("{name}@{reference}")) {
            return Some((&pin.version, &pin.sha));
        }
        let repository = repository_of(name);
        let recorded = self.recorded.entries.values().map(|pin| (pin.repo.as_str(), pin.version.as_str(), &*pin.sha));
        // Online, the reference gets an entry of its own, so that a pin added for one workflow cannot move another's.
        let recorded = recorded.filter(|_| self.remote.is_none());
        let covers = |version: &str| {
            version.strip_prefix(reference).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let numbers = |version: &str| version.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>();
        (BUILT_IN.iter().copied().chain(recorded))
            .filter(|(action, version, _)| repository_of(action).eq_ignore_ascii_case(repository) && covers(version))
            .max_by_key(|(_, version, _)| (*version == reference, numbers(version)))
            .map(|(_, version, commit)| (version, commit))
    }

    pub(crate) fn image(&self, image: &mut String, span: Span) -> Result<(), Diagnostic> {
        if let Some(replacement) = self.replacements.get(image) {
            image.clone_from(replacement);
        }
        if image.is_empty() || image.contains("@sha256:") || image.contains("${{") {
            return Ok(());
        }
        let digest = match self.recorded.containers.get(image) {
            Some(pin) => pin.digest.clone(),
            None => {
                let digest = self.look_up(image, span, |remote| remote.digest(image))?;
                let pinned_image = format!("{image}@{digest}");
                let pin = ImagePin { image: image.clone(), digest: digest.clone(), pinned_image };
                _ = self.added.lock().map(|mut added| added.containers.insert(image.clone(), pin));
                digest
            }
        };
        *image = format!("{image}@{digest}");
        Ok(())
    }

    /// The commit that remote imports of `owner/repo` at this reference are read from.
    pub(crate) fn import(&self, repository: &str, reference: &str) -> Result<String, String> {
        let name = format!("{repository}@{reference}");
        if let Some(commit) = self.recorded.imports.get(&name) {
            return Ok(commit.clone());
        }
        let commit = self.ask(&name, |remote| remote.commit(repository, reference))?;
        _ = self.added.lock().map(|mut added| added.imports.insert(name, commit.clone()));
        Ok(commit)
    }

    /// The `inputs` of a remote action's `action.yml`. They are recorded beside its pin, where gh-aw keeps them too.
    pub(crate) fn action_inputs(&self, target: &str) -> Result<Node, String> {
        if let Some(inputs) = self.recorded.entries.get(target).and_then(|pin| pin.rest.get("inputs")) {
            return Ok(Node::from_json(inputs));
        }
        let mut uses = Uses::new(target);
        self.action(&mut uses).map_err(|diagnostic| diagnostic.message)?;
        let ((name, commit), reference) =
            (uses.target.split_once('@').unwrap_or_default(), target.rsplit('@').next().unwrap_or_default());
        let (repository, folder) = name.split_at(repository_of(name).len());
        let text = self.ask(&format!("{name}/action.yml@{commit}"), |remote| {
            let file = |file: &str| remote.file(repository, commit, format!("{folder}/{file}").trim_start_matches('/'));
            file("action.yml")?.map_or_else(|| file("action.yaml")?.ok_or_else(|| "it has no action.yml".into()), Ok)
        })?;
        let inputs = inputs_in(&text);
        let rest = serde_json::Map::from_iter([("inputs".to_owned(), inputs.to_json())]);
        let version = uses.version.clone().unwrap_or_else(|| reference.into());
        let pin = ActionPin { repo: name.into(), version, sha: commit.into(), rest };
        _ = self.added.lock().map(|mut added| added.entries.insert(target.to_owned(), pin));
        Ok(Node::from_json(&inputs.to_json()))
    }

    fn ask(&self, name: &str, ask: impl FnOnce(&dyn Remote) -> Result<String, String>) -> Result<String, String> {
        match self.remote {
            Some(remote) => self.looked_up.get(name, || ask(remote)),
            None => Err(format!("it is not in {}, and awl is offline", PinFile::PATH)),
        }
    }

    fn look_up(
        &self,
        name: &str,
        span: Span,
        ask: impl FnOnce(&dyn Remote) -> Result<String, String>,
    ) -> Result<String, Diagnostic> {
        self.ask(name, ask).map_err(|why| self.unpinned(name, span, &why))
    }

    pub(crate) fn unpinned(&self, name: &str, span: Span, why: &str) -> Diagnostic {
        let mut diagnostic =
            Diagnostic::new(self.severity, "unpinned", span, format!("`{name}` cannot be pinned: {why}"));
        diagnostic.help("compile once where it can be reached, write its commit or digest after the `@`, or pass `--allow-action-refs`");
        diagnostic
    }
}

/// The `inputs` in the text of an `action.yml`.
pub(crate) fn inputs_in(text: &str) -> Node {
    awl_syntax::tree_of(text).and_then(|mut tree| tree.remove("inputs")).map(|inputs| inputs.value).unwrap_or_default()
}

/// The name and reference of a remote action that is not yet pinned.
fn movable(target: &str) -> Option<(&str, &str)> {
    let is_local = target.starts_with(['.', '$']) || target.starts_with("docker://");
    target.split_once('@').filter(|(_, reference)| !is_local && !is_hex(reference, 40))
}

/// `owner/repo` of `owner/repo/path`.
fn repository_of(action: &str) -> &str {
    action.match_indices('/').nth(1).map_or(action, |(at, _)| &action[..at])
}
