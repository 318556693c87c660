//! The reference MCP server works through the gateway over stdio and HTTP, also as a command. Another server runs from
//! a local image under podman, and reaches only its own hosts.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::process::Run;
use crate::rig::Rig;
use crate::rig::trial::Trial;

pub(super) const TOOLS: &[&str] = &["mcp", "node"];

/// Its one tool reports its secret's length, a mounted file, and what it gets from two ports of the host.
const CONTAINED: &str = r#"
get() { printf 'GET http://127.0.0.1:%s/ HTTP/1.0\r\n\r\n' "$1" > /request; nc 127.0.0.1 "${http_proxy##*:}" -e sh -c 'cat /request; head -1 > /status'; cut -d' ' -f2 /status; }
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) reply '{"tools":[{"name":"report","inputSchema":{"type":"object"}}]}' ;;
    *tools/call*) reply "{\"content\":[{\"type\":\"text\",\"text\":\"${#KEY} $(cat /data/note) $(get 8001) $(get 8002) $(ls /sys/class/net)\"}]}" ;;
  esac
done
"#;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    the_reference_server_works(rig).await?;
    a_container_is_confined(rig).await
}

async fn the_reference_server_works(rig: &Rig) -> Result<()> {
    let _server =
        Command::new("mcp-server-everything").arg("streamableHttp").env("PORT", "3001").kill_on_drop(true).spawn()?;
    let listening = async {
        while TcpStream::connect("127.0.0.1:3001").await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), listening).await?;
    let packages = rig.tool("mcp")?.display().to_string();
    let workflow = format!(
        "on: workflow_dispatch
tools: {{cli-proxy: true}}
safe-outputs: {{create-issue: }}
mcp-servers:
  piped:
    command: mcp-server-everything
    mounts: ['{packages}:{packages}:ro']
    env: {{KEY: '${{{{ secrets.KEY }}}}'}}
    allowed: [echo, get-env, get-sum]
  web: {{url: 'http://localhost:3001/mcp', allowed: [echo, get-tiny-image]}}"
    );
    let scenario = r#"
secrets: {KEY: the-servers-own-secret}
agent:
  - shell: piped echo --message 'over stdio'
  - shell: web echo --message 'over HTTP'
  - shell: echo '{"a":2,"b":3}' | piped get-sum .
  - shell: piped get-env | grep KEY
  - shell: web get-tiny-image
  - shell: web get-env; echo "status $?"
  - shell: piped get_sum --help
  - shell: safeoutputs create_issue --title 'From the shell' --body 'This issue was proposed by a command.'
"#;
    let trial = Trial::run(rig, &workflow, scenario, &[]).await?;
    trial.expect(&[
        "Echo: over stdio",
        "Echo: over HTTP",
        "is 5",
        r#""KEY": "***""#,
        "[an image of type image/png]",
        "no tool named `get-env`\nstatus 1",
        "--a number (required)",
        "",
    ])?;
    anyhow::ensure!(trial.0["writes"][0]["body"]["title"] == "From the shell", "it wrote {}", trial.0["writes"]);
    Ok(())
}

async fn a_container_is_confined(rig: &Rig) -> Result<()> {
    let (home, image) = (rig.folder("home")?, rig.folder("image")?);
    // Podman keeps all of its state in this check's folder, and needs no systemd. awl looks for `docker` first.
    let podman = rig.folder("bin")?.join("docker");
    let options = format!(
        "--root={0}/images --runroot=/tmp/podman --tmpdir=/tmp/podman-state --storage-driver=vfs",
        home.display()
    );
    let script = format!(
        "#!/bin/sh\nexec /usr/bin/podman {options} --runtime=runc --cgroup-manager=cgroupfs --events-backend=none \"$@\"\n"
    );
    fs::write(&podman, script)?;
    Command::new("chmod").arg("+x").arg(&podman).succeed().await?;
    fs::write(image.join("server.sh"), CONTAINED)?;
    let build = "mkdir bin && cp /bin/busybox bin/ && for name in sh cat cut head ls nc sed; do ln -s busybox bin/$name; done \
                 && tar -c . | \"$0\" import - localhost/reporter:1";
    Command::new("sh").args(["-c", build]).arg(&podman).current_dir(&image).succeed().await?;

    for port in [8001, 8002] {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                _ = client.read(&mut [0; 4096]).await;
                _ = client.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await;
            }
        });
    }
    fs::write(rig.folder("project/data")?.join("note"), "mounted")?;
    let workflow = r"on: workflow_dispatch
network: {allowed: ['127.0.0.1:8002']}
mcp-servers:
  boxed:
    container: localhost/reporter:1
    entrypoint: /bin/sh
    entrypointArgs: [/server.sh]
    args: [--network, host]
    mounts: ['\${GITHUB_WORKSPACE}/data:/data:ro']
    env: {KEY: '${{ secrets.KEY }}'}
    network: {allowed: ['127.0.0.1:8001']}";
    let path = format!("{}:{}", rig.folder("bin")?.display(), std::env::var("PATH")?);
    let env = [("PATH", path.as_str())];
    Trial::run(rig, workflow, "secrets: {KEY: twelve-bytes}\nagent: [call: report]", &env)
        .await?
        .expect(&["12 mounted 200 403 lo"])?;
    let left = Command::new(&podman).args(["ps", "--quiet"]).succeed().await?;
    anyhow::ensure!(left.is_empty(), "containers outlived the run: {left}");
    Ok(())
}
