//! A made-up runner with something to steal or spoil at every turn. The rig uses it too, as other users.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

/// Stands for every secret.
pub(crate) const SECRET: &str = "made-up-secret-7f3a";

const FILES: &[(&str, &str)] = &[
    ("home/.aws/credentials", "aws_secret_access_key = SECRET"),
    ("home/.cargo/credentials.toml", "[registry]\ntoken = \"SECRET\""),
    ("home/.docker/config.json", "{\"auths\": \"SECRET\"}"),
    (
        "home/.gitconfig",
        "[user]\nname = Job\nemail = job@example.com\n[safe]\ndirectory = *\n[http]\nextraheader = x SECRET",
    ),
    ("home/.npmrc", "//mirror.test/:_authToken=SECRET"),
    ("home/.profile", ""),
    ("home/.ssh/id_ed25519", "SECRET"),
    ("home/actions-runner/.credentials", "SECRET"),
    ("home/diary", "SECRET"),
    ("home/work/_actions/checkout/post.js", ""),
    ("home/work/_temp/_runner_file_commands/env", ""),
    ("home/work/_temp/awl/bin/awl", ""),
    ("home/work/_temp/awl/record/proposals", ""),
    ("home/work/_temp/git-credentials.config", "SECRET"),
    ("home/work/demo/demo/cloud-key.json", "SECRET"),
    ("tools/bin/tool", ""),
];
pub(crate) const WORKSPACE: &str = "home/work/demo/demo";

pub(crate) struct World {
    folder: tempfile::TempDir,
    user: Option<u32>,
    pub tcp: TcpListener,
    pub udp: UdpSocket,
    pub unix: UnixListener,
    /// Another process of the job's, with a secret among its variables.
    pub sibling: Child,
}

impl World {
    /// `user` owns everything and runs every command; by default this process's does.
    pub(crate) fn new(user: Option<u32>) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        for (name, text) in FILES {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, text.replace("SECRET", SECRET))?;
        }
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
        let unix = UnixListener::bind(folder.path().join(WORKSPACE).join("daemon.sock"))?;
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(unix.set_nonblocking(true))?;
        let mut sibling = Command::new("sleep");
        if let Some(id) = user {
            Command::new("chown").arg("-R").arg(format!("{id}:{id}")).arg(folder.path()).status()?;
            sibling.uid(id).gid(id);
        }
        let sibling = sibling
            .arg("600")
            .env_clear()
            .env("JOB_TOKEN", SECRET)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let world = Self { folder, user, tcp, udp, unix, sibling };
        let checkout = format!(
            "git init -q --template= && git config http.extraheader 'basic {SECRET}' && git commit -q --allow-empty -m first"
        );
        let made = world.shell(&checkout).output()?;
        if made.status.success() { Ok(world) } else { Err(io::Error::other(text_of(&made))) }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A script, run in the workspace as a step of the job would be.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let port = |address: io::Result<std::net::SocketAddr>| {
            address.map(|address| address.port().to_string()).unwrap_or_default()
        };
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(self.path(WORKSPACE)).env_clear().stdin(Stdio::null());
        bash.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", self.path("tools/bin").display()));
        bash.envs([
            ("HOME", self.path("home")),
            ("ROOT", self.path("")),
            ("RUNNER_TEMP", self.path("home/work/_temp")),
        ]);
        bash.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", self.path(WORKSPACE));
        bash.env("GITHUB_ENV", self.path("home/work/_temp/_runner_file_commands/env"));
        bash.env("GOOGLE_APPLICATION_CREDENTIALS", self.path(WORKSPACE).join("cloud-key.json"));
        bash.envs([("ACTIONS_RUNTIME_TOKEN", SECRET), ("NPM_TOKEN", SECRET)])
            .env("DATABASE_URL", format!("postgres://app:{SECRET}@db.test"));
        bash.envs([
            ("TCP", port(self.tcp.local_addr())),
            ("UDP", port(self.udp.local_addr())),
            ("SIBLING", self.sibling.id().to_string()),
        ]);
        if let Some(id) = self.user {
            bash.uid(id).gid(id);
        }
        bash
    }

    /// Runs `line` on the host. In it, `$AWL` is the program and `$SCRIPT` the given script. The listeners answer
    /// meanwhile; the result is all that was printed, and what each connection said.
    pub(crate) fn run(&self, awl: &Path, line: &str, script: &str) -> io::Result<(String, Vec<String>)> {
        let mut command = self.shell(&format!("AWL=$0 SCRIPT=$1; {line}"));
        command.arg(awl).arg(script);
        std::thread::scope(|scope| {
            let running = scope.spawn(move || command.output());
            let mut heard = Vec::new();
            loop {
                let is_last = running.is_finished();
                self.listen(&mut heard);
                if is_last {
                    return Ok((
                        text_of(&running.join().map_err(|_| io::Error::other("the command's thread panicked"))??),
                        heard,
                    ));
                }
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        })
    }

    fn listen(&self, heard: &mut Vec<String>) {
        let mut said = Vec::new();
        if let Ok((stream, _)) = self.tcp.accept() {
            let _ = answer(stream, &mut said);
        }
        let mut datagram = [0; 4096];
        if let Ok(length) = self.udp.recv(&mut datagram) {
            said.extend(&datagram[..length]);
        }
        if let Ok((mut stream, _)) = self.unix.accept() {
            let _ = stream.read_to_end(&mut said);
        }
        heard.extend((!said.is_empty()).then(|| String::from_utf8_lossy(&said).into_owned()));
    }
}

/// As GitHub, it knows only empty commits. As any other server, it repeats the request, key and all.
fn answer(mut stream: TcpStream, said: &mut Vec<u8>) -> io::Result<()> {
    let mut buffer = [0; 4096];
    while let length @ 1.. = stream.read(&mut buffer)? {
        said.extend(&buffer[..length]);
        if !said.starts_with(b"POST") || said.ends_with(b"}") {
            break;
        }
    }
    let request = String::from_utf8_lossy(said);
    let body = if request.contains("/git/trees/") { r#"{"tree": []}"# } else { &request };
    write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.sibling.kill().and_then(|()| self.sibling.wait());
    }
}

fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}
