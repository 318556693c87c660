//! A bare repository in a temporary folder, for the `git` program to work on.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use tempfile::TempDir;

use super::{Kind, Object, Oid};

const CONFIG: &str = "\
[core]
bare = true
compression = 1
fsync = none
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
";

pub(super) struct Disk {
    reader: Option<Reader>,
    folder: TempDir,
}

impl Disk {
    pub(super) fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("awl-twin-").tempdir()?;
        fs::create_dir_all(folder.path().join("objects/info"))?;
        fs::create_dir(folder.path().join("refs"))?;
        fs::write(folder.path().join("config"), CONFIG)?;
        fs::write(folder.path().join("HEAD"), "ref: refs/heads/main\n")?;
        Ok(Self { reader: None, folder })
    }

    /// A repository that reads the objects of `source` in place and never writes there, and the refs of `source`.
    pub(super) fn borrowing(source: &Path) -> io::Result<(Self, BTreeMap<String, Oid>)> {
        let source = std::path::absolute(source)?;
        let ask = ["rev-parse", "--show-object-format", "--git-path", "objects", "--git-path", "shallow"];
        let facts = String::from_utf8_lossy(&run(git(&source).args(ask), b"")?).into_owned();
        let ["sha1", objects, shallow] = facts.lines().collect::<Vec<_>>()[..] else {
            return Err(io::Error::other("GitHub takes only SHA-1 repositories"));
        };
        let disk = Self::new()?;
        fs::write(disk.path().join("objects/info/alternates"), source.join(objects).as_os_str().as_encoded_bytes())?;
        if source.join(shallow).exists() {
            fs::copy(source.join(shallow), disk.path().join("shallow"))?;
        }
        // It exits with 1 in a repository that has no commit yet.
        let listed = git(&source).args(["show-ref", "--head", "--heads", "--tags"]).output()?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let refs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok((disk, refs.filter_map(|(id, name)| Some((name.to_owned(), Oid::parse(id)?))).collect()))
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn write(&self, id: Oid, object: &Object) -> io::Result<()> {
        let name = id.to_string();
        let folder = self.path().join("objects").join(&name[..2]);
        fs::create_dir_all(&folder)?;
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
        encoder.write_all(object.header().as_bytes())?;
        encoder.write_all(&object.data)?;
        fs::write(folder.join(&name[2..]), encoder.finish()?)
    }

    pub(super) fn set_refs(&self, default_branch: &str, refs: &BTreeMap<String, Oid>) -> io::Result<()> {
        fs::write(self.path().join("HEAD"), format!("ref: refs/heads/{default_branch}\n"))?;
        let lines: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        fs::write(self.path().join("packed-refs"), lines)
    }

    pub(super) fn read(&mut self, id: Oid) -> Option<Object> {
        if self.reader.is_none() {
            self.reader = Reader::start(self.folder.path());
        }
        self.reader.as_mut()?.read(id)
    }
}

/// One long-lived `git cat-file`.
struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Reader {
    fn start(folder: &Path) -> Option<Self> {
        let mut command = git(folder);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        Some(Self { output: BufReader::new(child.stdout.take()?), child })
    }

    fn read(&mut self, id: Oid) -> Option<Object> {
        self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.output.read_line(&mut header).ok()?;
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let mut data = vec![0; size.parse::<usize>().ok()? + 1];
        self.output.read_exact(&mut data).ok()?;
        data.pop();
        Some(Object { kind: Kind::named(kind)?, data: data.into() })
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Closing its input is not enough: a process forked meanwhile may hold the pipe open.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Git with none of the user's settings, and none of the variables of a git that may have started us.
pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder);
    command
}

pub(super) fn run(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::other(format!("git could not be started: {error}")))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}
