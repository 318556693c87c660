//! The registries behind an ecosystem's name: those that this machine's package clients are set to use.
//!
//! Clients are asked from outside the checkout, whose own settings a pull request could have written.

mod cargo;
mod maven;
mod npm;
mod python;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use awl_gateway::egress::{MirrorLogin, Target, Upstream};
use awl_policy::network::{HostPattern, Scheme};
use awl_record::Recorder;
use awl_text::Secret;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

pub(super) use self::cargo::placeholder_tokens;
use super::site::Site;

pub(super) const HAVE_CLIENTS: &[&str] = &["go", "java", "linux-distros", "node", "python", "rust"];
const CLIENT_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Registries {
    /// Each with its scheme and port, so that a mirror on a private address is reached.
    pub hosts: Vec<HostPattern>,
    pub logins: Vec<MirrorLogin>,
}

/// Asks about all of the ecosystems at once, since each client takes a while to start.
pub(super) fn discover(
    site: &Site,
    ecosystems: &BTreeSet<String>,
    upstream: &Upstream,
    recorder: &Recorder,
) -> Registries {
    let of = |ecosystem: &str| {
        let mut found = Registries::default();
        match ecosystem {
            "go" => found.add_all(
                &ask(site, "go", &["env", "GOPROXY", "GOSUMDB"])
                    .map(|answer| go_addresses(&answer))
                    .unwrap_or_default(),
            ),
            "java" => maven::discover(site, &mut found),
            "linux-distros" => apt(&mut found),
            "node" => npm::discover(site, &mut found),
            "python" => python::discover(site, &mut found),
            "rust" => cargo::discover(site, upstream, &mut found),
            _ => return found,
        }
        if found.hosts.is_empty() {
            recorder.warn(format!("no package client here names a registry for `{ecosystem}`; {}", remedy(ecosystem)));
        }
        found
    };
    let mut all = Registries::default();
    std::thread::scope(|scope| {
        let asked: Vec<_> = ecosystems
            .iter()
            .filter(|name| HAVE_CLIENTS.contains(&name.as_str()))
            .map(|name| scope.spawn(|| of(name)))
            .collect();
        for found in asked.into_iter().filter_map(|thread| thread.join().ok()) {
            all.hosts.extend(found.hosts);
            all.logins.extend(found.logins);
        }
    });
    all.add_netrc(site);
    recorder.mask(all.logins.iter().map(MirrorLogin::secret));
    all
}

pub(super) fn remedy(ecosystem: &str) -> String {
    format!(
        "install one, or list the registry's hosts in `network.allowed` or under `ecosystems.{ecosystem}` in awl.json"
    )
}

impl Registries {
    /// Allows the host of every address in `text`.
    fn add_all(&mut self, text: &str) {
        addresses(text).for_each(|url| self.add(&url));
    }

    /// Allows an address's host. A login in the address holds for the whole host, as it does for pip and Go.
    fn add(&mut self, url: &Url) {
        let Some((scheme, Target { host, port })) = origin(url) else { return };
        let pattern = HostPattern { scheme: Some(scheme), ..HostPattern::exactly(host, port) };
        if !self.hosts.contains(&pattern) {
            self.hosts.push(pattern);
        }
        if let (false, Ok(root)) = (url.username().is_empty() && url.password().is_none(), url.join("/")) {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy();
            self.log_in(&root, basic(&decode(url.username()), &decode(url.password().unwrap_or_default())));
        }
    }

    /// Has the gateway send `authorization` with reads under `url`.
    fn log_in(&mut self, url: &Url, authorization: String) {
        if let Some((scheme, target)) = origin(url) {
            let path = format!("{}/", url.path().trim_end_matches('/'));
            self.logins.push(MirrorLogin { scheme, target, path, authorization: Secret::new(authorization) });
        }
    }

    /// Takes from `.netrc` only the logins for registries that were found and have none yet.
    fn add_netrc(&mut self, site: &Site) {
        if self.hosts.is_empty() {
            return;
        }
        let text = read(site.configured("NETRC", ".netrc"));
        let words: Vec<_> = text.split_whitespace().collect();
        for entry in words.split(|&word| word == "machine" || word == "default") {
            let value = |key| entry.windows(2).find(|pair| pair[0] == key).map(|pair| pair[1]);
            let (Some(machine), Some(user), Some(password)) = (entry.first(), value("login"), value("password")) else {
                continue;
            };
            let roots = self.hosts.iter().filter_map(|host| Url::parse(&host.to_string()).ok());
            for root in roots.filter(|root| root.host_str() == Some(machine)).collect::<Vec<_>>() {
                if self.logins.iter().all(|login| origin(&root).is_none_or(|(_, target)| login.target != target)) {
                    self.log_in(&root, basic(user, password));
                }
            }
        }
    }
}

fn origin(url: &Url) -> Option<(Scheme, Target)> {
    Some((
        Scheme::parse(url.scheme())?,
        Target { host: url.host_str()?.parse().ok()?, port: url.port_or_known_default()? },
    ))
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// Every `http://` and `https://` address in a client's output or settings.
fn addresses(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`,|<>\\".contains(c));
    words.filter_map(|word| Url::parse(&word[word.find("http")?..]).ok()).filter(|url| origin(url).is_some())
}

/// Go gives its checksum database as a name, perhaps with a key and an address.
fn go_addresses(answer: &str) -> String {
    let (proxies, database) = answer.split_once('\n').unwrap_or((answer, ""));
    let entries =
        proxies.split([',', '|']).chain(database.split_whitespace().last()).filter(|entry| entry.contains(['.', ':']));
    let complete = |entry: &str| {
        if entry.contains("://") {
            format!("{entry} ")
        } else {
            format!("https://{} ", entry.split('+').next().unwrap_or(entry))
        }
    };
    entries.map(complete).collect()
}

fn apt(found: &mut Registries) {
    let more = std::fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten().map(|entry| entry.path());
    for text in
        more.chain(["/etc/apt/sources.list".into(), "/etc/apt/apt-mirrors.txt".into()]).map(|file| read(Some(file)))
    {
        text.lines().filter(|line| !line.trim_start().starts_with('#')).for_each(|line| found.add_all(line));
    }
}

/// Replaces each `${NAME}`, by nothing if it has no value.
fn fill<'a>(text: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        filled.extend([value_of(name).unwrap_or_default(), rest]);
    }
    filled
}

/// A settings file's text. One that is missing sets nothing.
fn read(file: Option<impl AsRef<Path>>) -> String {
    let bytes = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

/// A client, set up to run on the host with nothing of the checkout in its reach.
fn client(site: &Site, program: &str) -> Option<Command> {
    let folders: Vec<_> =
        site.search_path().filter(|folder| !super::site::real(folder).starts_with(&site.workspace)).collect();
    let mut command = Command::new(folders.iter().map(|folder| folder.join(program)).find(|path| path.is_file())?);
    command.env_clear().envs(site.env.iter()).env("PATH", std::env::join_paths(folders).ok()?).current_dir("/");
    // Neither may fetch a toolchain just to answer.
    command.env("GOTOOLCHAIN", "local").env("RUSTUP_AUTO_INSTALL", "0");
    Some(command)
}

/// What a client prints, if it is installed.
fn ask(site: &Site, program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = client(site, program)?;
    answer(command.args(arguments), |command, file| command.stdout(file))
}

/// Runs a command to its end or the time limit, and gives what it wrote to the stream that `connect` chooses.
fn answer(command: &mut Command, connect: fn(&mut Command, std::fs::File) -> &mut Command) -> Option<String> {
    let output = tempfile::NamedTempFile::new().ok()?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (mut child, started) = (connect(command, output.reopen().ok()?).spawn().ok()?, Instant::now());
    while child.try_wait().ok()?.is_none() {
        if started.elapsed() > CLIENT_TIME_LIMIT {
            child.kill().ok()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Some(read(Some(output.path())))
}

#[cfg(test)]
mod tests {
    use awl_policy::Env;

    use super::*;

    /// What is found on a machine that has these files and variables, and no client.
    pub(super) fn found(ecosystem: &str, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Vec<String> {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = home.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let env: Env = variables.iter().copied().chain([("HOME", home.path().to_str().unwrap())]).collect();
        let site = Site::new(&env, &home.path().join("workspace"));
        let found = discover(&site, &[ecosystem.to_owned()].into(), &Upstream::default(), &Recorder::default());
        let logins =
            found.logins.iter().map(|login| format!("{}{} {}", login.target, login.path, login.authorization.expose()));
        found.hosts.iter().map(ToString::to_string).chain(logins).collect()
    }

    #[test]
    fn reads_gos_answer() {
        assert_eq!(
            go_addresses("https://a.test,b.test|direct\nsum.test+0123+key\n"),
            "https://a.test https://b.test https://sum.test "
        );
        assert_eq!(go_addresses("off\noff\n"), "");
    }

    #[test]
    fn netrc_gives_logins_only_to_registries() {
        let netrc = "machine other.test login a password b\nmachine m.test\n login u\n password p\n";
        let found = found("python", &[(".netrc", netrc)], &[("UV_INDEX_URL", "https://m.test/simple")]);
        assert_eq!(found, ["https://m.test:443", "m.test:443/ Basic dTpw"]);
    }
}
