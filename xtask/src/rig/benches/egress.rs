//! The gateway beside Squid (`--peer squid=BINARY`), each as a `CONNECT` proxy with a list of allowed hosts.

use std::{
    fs,
    io::{self, Read, Write},
    net::TcpListener,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokio::process::{Child, Command};

use crate::{
    process::Run,
    project,
    rig::{Rig, measure::row},
};

pub(super) const TOOLS: &[&str] = &[];

const ROUNDS: usize = 9;
const DOWNLOAD_MIB: usize = 1024;
const SQUID: &str = "127.0.0.1:3128";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let folder = rig.folder("egress")?;
    let client = folder.join("proxy_load");
    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args(["-O", "--edition=2024", "-o"]).arg(&client).arg(project::root().join("xtask/examples/proxy_load.rs"));
    rustc.succeed().await?;

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port().to_string();
    std::thread::spawn(move || serve(&listener));
    let squid = match rig.peer("squid") {
        Some(program) => Some(start_squid(program, &folder).await?),
        None => None,
    };

    // The three take turns, so that a busy moment does not fall on one alone.
    let (mut direct, mut ours, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        direct.push(load(Command::new(&client).arg(&port)).await?);
        let allowed = format!("defaults,github,127.0.0.1:{port}");
        ours.push(load(rig.awl(&folder).args(["sandbox", "--allow", &allowed, "--", "./proxy_load", &port])).await?);
        if squid.is_some() {
            theirs.push(load(Command::new(&client).arg(&port).env("HTTP_PROXY", SQUID)).await?);
        }
    }
    let median = |samples: &[[f64; 2]], column: usize| {
        let mut figures: Vec<_> = samples.iter().map(|sample| sample[column]).collect();
        figures.sort_by(f64::total_cmp);
        figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
    };
    let beside = |figure| squid.as_ref().map(|_| ("Squid", figure));
    let added = |samples: &[[f64; 2]]| median(samples, 0) - median(&direct, 0);
    row("Egress: time added to a new connection", "µs", added(&ours), beside(added(&theirs)));
    let per_gigabyte = |samples: &[[f64; 2]]| 1e6 / median(samples, 1);
    row("Egress: one gigabyte through a tunnel", "ms", per_gigabyte(&ours), beside(per_gigabyte(&theirs)));
    row("The same, with no proxy", "ms", per_gigabyte(&direct), None);
    Ok(())
}

async fn load(client: &mut Command) -> Result<[f64; 2]> {
    let printed = client.succeed().await?;
    let figures: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
    figures.try_into().ok().with_context(|| format!("the client printed {printed}"))
}

/// Echoes an `e`, and answers anything else with a long download.
fn serve(listener: &TcpListener) -> io::Result<()> {
    let mebibyte = vec![0; 1 << 20];
    loop {
        let (mut stream, mut request) = (listener.accept()?.0, [0]);
        let _ = stream.read_exact(&mut request).and_then(|()| match &request {
            b"e" => stream.write_all(&request),
            _ => (0..DOWNLOAD_MIB).try_for_each(|_| stream.write_all(&mebibyte)),
        });
    }
}

/// With no cache and no log, which is Squid at its fastest.
async fn start_squid(program: &Path, folder: &Path) -> Result<Child> {
    let domains: String = (0..40).map(|number| format!(" .host{number}.test")).collect();
    let config = format!(
        "http_port {SQUID}\nacl listed dstdomain -n{domains} 127.0.0.1\nhttp_access allow listed\nhttp_access deny all\n\
         cache deny all\naccess_log none\ncache_log /dev/null\npid_filename none\npinger_enable off\nvisible_hostname peer\n\
         dns_nameservers 127.0.0.1\n"
    );
    fs::write(folder.join("squid.conf"), config)?;
    let mut squid =
        Command::new(program).arg("-N").arg("-f").arg(folder.join("squid.conf")).kill_on_drop(true).spawn()?;
    while tokio::net::TcpStream::connect(SQUID).await.is_err() {
        ensure!(squid.try_wait()?.is_none(), "Squid did not start");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(squid)
}
