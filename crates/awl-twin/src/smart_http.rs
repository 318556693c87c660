//! Git over HTTP. Fetches are served by `git upload-pack`; pushes go through the twin's own rules for refs.

use std::io::Read;

use serde_json::{Value, json};

use crate::access::{Grant, Need};
use crate::git::{Git, Oid};
use crate::refusal::{Found, Outcome, Refusal};
use crate::rest::Reply;
use crate::server::{Incoming, header};
use crate::state::{Hub, Repo};

const FLUSH: &[u8] = b"0000";
const WIKI_BRANCH: &str = "master";

/// A request from the git program.
pub(crate) struct GitRequest<'a> {
    repository: &'a str,
    wiki: bool,
    pushes: bool,
    /// Whether this is the first request, which asks for the refs.
    discovers: bool,
}

impl<'a> GitRequest<'a> {
    pub(crate) fn recognize(request: &'a Incoming) -> Option<Self> {
        let path = request.uri().path().trim_start_matches('/');
        let (repository, service, discovers) = match path.strip_suffix("/info/refs") {
            Some(repository) => (repository, request.uri().query()?.strip_prefix("service=")?, true),
            None => path.rsplit_once('/').map(|(repository, service)| (repository, service, false))?,
        };
        let pushes = service == "git-receive-pack";
        let repository = repository.strip_suffix(".git").unwrap_or(repository);
        let (repository, wiki) = repository.strip_suffix(".wiki").map_or((repository, false), |name| (name, true));
        let known = (pushes || service == "git-upload-pack") && repository.split('/').count() == 2;
        known.then_some(Self { repository, wiki, pushes, discovers })
    }

    /// The reply, and what was written if anything was.
    pub(crate) fn answer(&self, hub: &mut Hub, viewer: &Grant, request: &Incoming) -> Outcome<(Reply, Option<Value>)> {
        let need = if self.pushes { Need::Write } else { Need::Read };
        let repo = hub.repo_mut(self.repository).and_then(|repo| viewer.check(repo, "contents", need).map(|()| repo));
        // Git sends its credentials only after a challenge.
        let challenge =
            || Refusal::new(401, "Requires authentication").with_header("www-authenticate", "Basic realm=\"GitHub\"");
        let repo = repo.map_err(|refusal| if viewer.is_anonymous() { challenge() } else { refusal })?;

        let mut body = Vec::new();
        match header(request, "content-encoding") {
            Some("gzip") => _ = flate2::read::GzDecoder::new(&request.body()[..]).read_to_end(&mut body)?,
            _ => body.extend_from_slice(request.body()),
        }
        let protocol = header(request, "git-protocol").unwrap_or_default();
        let (git, branch) = self.git(repo);
        let reply = match (self.pushes, self.discovers) {
            (false, true) => {
                let refs =
                    git.run(branch, &["upload-pack", "--stateless-rpc", "--advertise-refs", "."], protocol, b"")?;
                let greeting = if protocol.contains("version=2") { Vec::new() } else { greeting("git-upload-pack") };
                Reply::bytes("application/x-git-upload-pack-advertisement", [greeting, refs].concat())
            }
            (false, false) => {
                let pack = git.run(branch, &["upload-pack", "--stateless-rpc", "."], protocol, &body)?;
                Reply::bytes("application/x-git-upload-pack-result", pack)
            }
            (true, true) => Reply::bytes("application/x-git-receive-pack-advertisement", advertise(git)),
            (true, false) => return self.receive(repo, viewer, &body),
        };
        Ok((reply, None))
    }

    fn git<'r>(&self, repo: &'r Repo) -> (&'r Git, &'r str) {
        if self.wiki { (&repo.wiki, WIKI_BRANCH) } else { (&repo.git, &repo.settings.default_branch) }
    }

    fn receive(&self, repo: &mut Repo, viewer: &Grant, body: &[u8]) -> Outcome<(Reply, Option<Value>)> {
        let (lines, pack) = split_lines(body).found()?;
        let (git, branch) = self.git(repo);
        if !pack.is_empty() {
            git.run(branch, &["index-pack", "--stdin", "--fix-thin"], "", pack)?;
        }
        let mut shallow = lines.iter().filter_map(|line| Oid::parse(line.strip_prefix("shallow ")?));
        let lacks_history =
            shallow.any(|id| git.commit(id).is_none_or(|it| it.parents.iter().any(|id| git.commit(*id).is_none())));

        let (mut report, mut moved) = (line("unpack ok\n"), Vec::new());
        for command in &lines {
            let [old, new, name] = command.split(' ').collect::<Vec<_>>()[..] else { continue };
            let [old, new] = [old, new].map(|id| Oid::parse(id).and_then(Oid::unless_zero));
            let outcome = if self.git(repo).0.refs.get(name).copied() != old {
                Err(Refusal::unprocessable(format!("cannot lock ref '{name}': it is not at the expected commit")))
            } else if lacks_history && old.is_none() && new.is_some_and(|new| is_cut_off(self.git(repo).0, new)) {
                Err(Refusal::unprocessable("shallow update not allowed"))
            } else if self.wiki {
                _ = new.map(|new| repo.wiki.refs.insert(name.to_owned(), new));
                Ok(())
            } else {
                repo.move_ref(viewer, name, new, true)
            };
            report.extend(match outcome {
                Ok(()) => {
                    moved.push(json!({"ref": name, "before": old, "after": new}));
                    line(&format!("ok {name}\n"))
                }
                Err(refusal) => line(&format!("ng {name} {}\n", refusal.message)),
            });
        }
        let reply = Reply::bytes("application/x-git-receive-pack-result", [&report, FLUSH].concat());
        Ok((reply, (!moved.is_empty()).then(|| json!({"refs": moved}))))
    }
}

/// Whether a commit's history is incomplete and joins none that the repository has.
fn is_cut_off(git: &Git, tip: Oid) -> bool {
    git.refs.values().all(|known| git.merge_base(*known, tip).is_none())
        && git.log([tip]).any(|(_, commit)| commit.parents.iter().any(|parent| git.commit(*parent).is_none()))
}

fn line(text: &str) -> Vec<u8> {
    format!("{:04x}{text}", text.len() + 4).into_bytes()
}

fn greeting(service: &str) -> Vec<u8> {
    [&line(&format!("# service={service}\n")), FLUSH].concat()
}

fn advertise(git: &Git) -> Vec<u8> {
    let mut refs: Vec<String> = git.refs.iter().map(|(name, id)| format!("{id} {name}")).collect();
    if refs.is_empty() {
        refs.push(format!("{} capabilities^{{}}", Oid::default()));
    }
    refs[0].push_str("\0report-status delete-refs ofs-delta");
    let lines = refs.iter().flat_map(|text| line(&format!("{text}\n")));
    greeting("git-receive-pack").into_iter().chain(lines).chain(FLUSH.iter().copied()).collect()
}

/// The lines before the first flush, without capabilities, and the bytes after it.
fn split_lines(mut rest: &[u8]) -> Option<(Vec<&str>, &[u8])> {
    let mut lines = Vec::new();
    while !rest.starts_with(FLUSH) {
        let length = usize::from_str_radix(str::from_utf8(rest.get(..4)?).ok()?, 16).ok()?;
        lines.push(str::from_utf8(rest.get(4..length)?).ok()?.split('\0').next()?.trim_end());
        rest = &rest[length..];
    }
    Some((lines, &rest[FLUSH.len()..]))
}
