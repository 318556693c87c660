//! Which of the host's files a sandbox sees.

use std::fs;
use std::path::{Path, PathBuf};

use awl_gateway::egress::RESOLVER;
use awl_policy::network::RUNNER_ALIAS;
use awl_sandbox::{Mount, Spec};
use awl_text::Redactor;

use super::credentials::{self, names_credential, scrub};
use super::site::{Site, real};
use super::variables::{AUTHORITIES, COMMAND_FILES, TOOLCHAINS};

/// Outside the system's folders, but part of what is installed.
const INSTALLED: &[&str] = &[
    "/home/linuxbrew",
    "/snap",
    "/var/cache/fontconfig",
    "/var/lib/apt/lists",
    "/var/lib/dpkg",
    "/var/lib/rpm",
    "/var/lib/texmf",
];

/// All that shows of a person's home folder.
const HOME_TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".bun",
    ".cache/ms-playwright",
    ".cargo",
    ".deno",
    ".dotnet",
    ".elan",
    ".ghcup",
    ".gradle/caches",
    ".gradle/jdks",
    ".gradle/wrapper",
    ".juliaup",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv",
    ".m2/repository",
    ".nuget/packages",
    ".nvm",
    ".opam",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".volta",
    "go/pkg",
];

/// What tells a toolchain's own folder from any other that has a `bin`.
const TOOLCHAIN_MARKS: &[&str] = &["conda-meta", "lib", "libexec", "pkg", "pyvenv.cfg"];
/// What a runner keeps beside its program: its identity, its keys and its logs.
const RUNNER_MARKS: &[&str] = &[".runner", "bin/Runner.Worker"];

struct View<'a> {
    site: &'a Site,
    mounts: Vec<Mount>,
}

/// Everything but the workspace.
pub(super) fn of(site: &Site, known: &Redactor) -> Vec<Mount> {
    let mut view = View { site, mounts: Spec::system().mounts };
    view.mounts.extend(INSTALLED.iter().map(Path::new).filter_map(Mount::mirror));
    view.mounts.push(Mount::scratch("/var/tmp"));
    if site.is_runner {
        view.add_runner()
    } else {
        view.add_personal()
    }
    view.add_toolchains();
    view.mask_credentials(known);
    view.mounts
}

/// The files that send every lookup to the gateway's resolver.
pub(super) fn name_service() -> [Mount; 2] {
    let own_name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    [
        Mount::file("/etc/resolv.conf", format!("nameserver {}\n", RESOLVER.ip())),
        Mount::file(
            "/etc/hosts",
            format!("127.0.0.1 localhost {RUNNER_ALIAS} {}\n::1 localhost ip6-localhost\n", own_name.trim()),
        ),
    ]
}

/// Keeps the folders between the workspace and `path` in place. Else one could be renamed, and `path` made anew.
pub(super) fn pins_above<'a>(path: &'a Path, workspace: &'a Path) -> impl Iterator<Item = Mount> + 'a {
    let between =
        path.ancestors().skip(1).take_while(move |folder| folder.starts_with(workspace) && *folder != workspace);
    between.map(|folder| Mount::Pinned { target: folder.into() })
}

impl View<'_> {
    fn add_personal(&mut self) {
        self.mounts.extend(self.site.home.iter().chain(&self.site.temp).map(Mount::scratch));
        let toolchains = HOME_TOOLCHAINS.iter().filter_map(|folder| self.site.in_home(folder));
        self.mounts
            .extend(toolchains.filter(|folder| folder.is_dir()).map(|folder| Mount::copy_on_write(&folder, &folder)));
        self.link_to_real("HOME");
    }

    fn add_runner(&mut self) {
        let site = self.site;
        self.mounts.retain(|mount| mount.target() != Path::new("/tmp"));
        let tool_cache = site.env.get("RUNNER_TOOL_CACHE").map(|folder| real(Path::new(folder)));
        for folder in [Some("/tmp".into()), site.home.clone(), tool_cache].into_iter().flatten() {
            self.mounts.push(if folder.is_dir() {
                Mount::copy_on_write(&folder, &folder)
            } else {
                Mount::scratch(&folder)
            });
        }
        self.link_to_real("HOME");
        self.mounts.extend(runner_folders(site).into_iter().map(Mount::hidden));
        self.mounts.extend(
            COMMAND_FILES
                .iter()
                .filter_map(|name| site.env.get(name))
                .map(Path::new)
                .filter(|file| file.is_absolute())
                .map(Mount::hidden),
        );
        self.mounts.extend(site.temp.iter().map(Mount::scratch));
        self.mounts.extend(site.temp.iter().filter_map(|temp| Mount::mirror(&temp.join("gh-aw"))));
    }

    /// Keeps a variable's path working where it leads through a link, as `/home` does on some systems.
    fn link_to_real(&mut self, variable: &str) {
        if let Some(named) =
            self.site.env.get(variable).map(Path::new).filter(|named| named.is_absolute() && real(named) != *named)
        {
            self.mounts.push(Mount::Link { target: named.into(), points_to: real(named) });
        }
    }

    /// Shows whatever earlier steps, or the person, have set up to be run.
    fn add_toolchains(&mut self) {
        let site = self.site;
        let names_toolchain = |name: &str| {
            TOOLCHAINS.contains(&name)
                || site.is_runner && ["_HOME", "_ROOT"].iter().any(|ending| name.ends_with(ending))
        };
        for (_, folder) in site.env.iter().filter(|(name, _)| names_toolchain(name) && !names_credential(name)) {
            self.show(Path::new(folder), true);
        }
        for entry in site.search_path() {
            let is_toolchain = |prefix: &&Path| {
                let has_mark = TOOLCHAIN_MARKS.iter().any(|mark| prefix.join(mark).exists());
                prefix.ends_with("node_modules")
                    || has_mark && !prefix.ends_with(".local") && !prefix.join(".git").exists()
            };
            if !self.shows(&entry) {
                entry.parent().filter(is_toolchain).inspect(|prefix| self.show(prefix, true));
            }
            self.show(&entry, false);
        }
        AUTHORITIES.iter().filter_map(|name| site.env.get(name)).for_each(|file| self.show(Path::new(file), false));
    }

    /// Shows a path at its own place, unless that would uncover a folder that must stay covered.
    fn show(&mut self, named: &Path, may_change: bool) {
        let Some(path) = named.canonicalize().ok().filter(|_| named.is_absolute()) else { return };
        let mut covered =
            self.mounts.iter().filter(|mount| matches!(mount, Mount::Scratch { .. } | Mount::Hidden { .. }));
        let is_kernels = ["/dev", "/proc"].iter().any(|folder| path.starts_with(folder));
        if is_kernels
            || covered.any(|mount| mount.target().starts_with(&path))
            || self.site.workspace.starts_with(&path)
        {
            return;
        }
        if !self.shows(&path) {
            let may_change = may_change && path.is_dir();
            self.mounts.push(if may_change {
                Mount::copy_on_write(&path, &path)
            } else {
                Mount::read_only(&path, &path)
            });
        }
        if !self.shows(named) && named.components().all(|part| part != std::path::Component::ParentDir) {
            self.mounts.push(Mount::Link { target: named.into(), points_to: path });
        }
    }

    fn shows(&self, path: &Path) -> bool {
        let over = self.mounts.iter().filter(|mount| path.starts_with(mount.target()));
        let nearest = over.max_by_key(|mount| mount.target().as_os_str().len());
        path.starts_with(&self.site.workspace)
            || nearest.is_some_and(|mount| mount.source().is_some() || matches!(mount, Mount::Link { .. }))
    }

    fn mask_credentials(&mut self, known: &Redactor) {
        let site = self.site;
        let cargo = site.env.get("CARGO_HOME").map(Path::new);
        let in_cargo =
            |files: [&'static str; 2]| cargo.into_iter().flat_map(move |home| files.map(|file| home.join(file)));
        // Cloud sign-in actions leave a key file, often in the workspace, and name it in a variable.
        let named = site.env.iter().filter(|(name, _)| names_credential(name)).map(|(_, value)| PathBuf::from(value));
        let stores = credentials::STORES.iter().filter_map(|store| site.in_home(store));
        let stores = stores
            .chain(credentials::SYSTEM_STORES.iter().map(PathBuf::from))
            .chain(in_cargo(["credentials", "credentials.toml"]));
        let moved = credentials::STORE_VARIABLES.iter().filter_map(|name| site.env.get(name)).map(PathBuf::from);
        let moved = moved
            .filter(|path| path.is_absolute() && !site.workspace.starts_with(path) && Some(path) != site.home.as_ref());
        for store in stores.chain(moved).chain(named.filter(|path| path.is_absolute() && path.is_file())) {
            // A link may lead from a place that does not show to one that does.
            if store.exists()
                && let Ok(path) = store.canonicalize()
                && self.shows(&path)
            {
                self.mounts.push(Mount::hidden(path));
            }
        }

        // A project's own file is left alone unless a step has written a token into it.
        let projects = real(&site.workspace.join(".npmrc"));
        if projects.starts_with(&site.workspace)
            && let Some(written) = read_settings(&projects).filter(|text| credentials::spells_out_login(text))
        {
            self.mounts.push(Mount::file(projects, scrub(&written, known)));
        }
        let settings = credentials::SETTINGS.iter().filter_map(|file| site.in_home(file));
        let named = credentials::SETTINGS_VARIABLES.iter().filter_map(|name| site.env.get(name));
        let settings = settings.chain(named.chain(credentials::SYSTEM_SETTINGS.iter().copied()).map(PathBuf::from));
        for file in
            settings.chain(in_cargo(["config", "config.toml"])).filter(|file| file.is_absolute() && file.is_file())
        {
            let Some(written) = read_settings(&file) else { continue };
            let clean = scrub(&written, known);
            let real_file = real(&file);
            if real_file != file && clean != written && self.shows(&real_file) {
                self.mounts.push(Mount::file(real_file, clean.as_str()));
            }
            if clean != written || !self.shows(&file) {
                self.mounts.push(Mount::file(file, clean));
            }
        }
    }
}

/// A stray byte must not keep a file's credentials from being found.
pub(super) fn read_settings(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

/// The runner's program with its keys, and its work folder with the downloaded actions and other checkouts.
fn runner_folders(site: &Site) -> Vec<PathBuf> {
    let work = site.temp.iter().filter(|temp| temp.ends_with("_temp")).filter_map(|temp| temp.parent());
    let usual = ["actions-runner", "runners"].iter().filter_map(|folder| site.in_home(folder));
    let clues: Vec<PathBuf> = site.temp.iter().cloned().chain(ancestor_programs()).collect();
    let found = clues
        .iter()
        .flat_map(|clue| clue.ancestors())
        .filter(|folder| RUNNER_MARKS.iter().any(|mark| folder.join(mark).exists()));
    let mut folders = Vec::new();
    for folder in work.chain(found).map(Path::to_owned).chain(usual).filter(|folder| folder.is_dir()) {
        if folder.parent().is_some() && folder != Path::new("/tmp") && Some(&folder) != site.home.as_ref() {
            folders.push(folder);
        } else {
            // The container images unpack the runner straight into the home folder, which must stay.
            let own = [".credentials", ".credentials_rsaparams", ".env", ".runner", "_actions", "_diag", "_work"];
            folders.extend(own.map(|name| folder.join(name)));
        }
    }
    folders
}

/// The programs that started this one, of which the runner is one.
fn ancestor_programs() -> impl Iterator<Item = PathBuf> {
    let parent = |process: &String| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        // After the name come the state and the parent.
        stat.rsplit(") ").next()?.split(' ').nth(1).map(str::to_owned)
    };
    std::iter::successors(Some("self".to_owned()), parent)
        .skip(1)
        .filter_map(|process| fs::read_link(format!("/proc/{process}/exe")).ok())
}
