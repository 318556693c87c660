//! Installed as users install it, awl takes an empty repository to a tested workflow.
//!
//! It comes from the release archive, from `gh extension install`, and from `--peer from-git=BINARY` if that is given.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use awl_github::{Client, Host, route};
use awl_twin::{Twin, World, world::from_yaml};
use tokio::process::Command;

use crate::{
    dist,
    process::Run,
    rig::{Rig, git},
};

pub(super) const TOOLS: &[&str] = &["gh"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let twin = Twin::start(&World::parse("{repository: octo/gh-awl, releases: [v1]}")?)?;
    let release = rig.folder("release")?;
    // As in a release, and so that a debug build is small enough to upload.
    let stripped = rig.work.join("awl");
    Command::new("strip").arg("-o").arg(&stripped).arg(rig.peer("static").unwrap_or(&rig.awl)).succeed().await?;
    let files = dist::package(&stripped, &release, libdeflater::CompressionLvl::fastest()).await?;
    let named =
        |end: &str| files.iter().find(|file| file.to_string_lossy().ends_with(end)).context("a file is missing");
    Command::new("sha256sum").arg("--check").arg(named(".sha256")?).current_dir(&release).succeed().await?;

    let unpacked = rig.folder("unpacked")?;
    Command::new("tar")
        .args(["--strip-components=1", "-xf"])
        .arg(named(".tar.gz")?)
        .current_dir(&unpacked)
        .succeed()
        .await?;
    Command::new("bash").args(["-n", "completions/awl.bash"]).current_dir(&unpacked).succeed().await?;
    ensure!(
        fs::read_to_string(unpacked.join("awl.1"))?.contains(".SS \"awl secrets set\""),
        "the manual lacks a command"
    );
    if rig.peer("static").is_some() {
        let alone = Command::new("chroot").arg(&unpacked).args(["/awl", "--version"]).succeed().await;
        alone.context("it does not start in a folder that holds no libraries")?;
    }
    first_steps(rig, &twin, "archive", &[unpacked.join("awl")]).await?;

    if let Some(binary) = rig.peer("from-git") {
        first_steps(rig, &twin, "git", &[binary.into()]).await?;
    }
    install_as_extension(rig, &twin, &files).await?;
    first_steps(rig, &twin, "extension", &["gh".into(), "awl".into()]).await
}

async fn install_as_extension(rig: &Rig, twin: &Twin, files: &[PathBuf]) -> Result<()> {
    let github = Client::new(Host::from_api_url(twin.url())?).with_token(&twin.admin_token());
    let id = &twin.get("/repos/octo/gh-awl/releases/tags/v1")?["id"];
    for file in files {
        let upload = github.upload(route!("/repos/octo/gh-awl/releases/{id}/assets", id));
        let upload = upload.query("name", file.file_name().unwrap_or_default().display());
        upload.body_bytes("application/octet-stream", fs::read(file)?).send().await?;
    }
    let socket = Path::new("/tmp/twin.sock");
    twin.listen_at(socket)?;
    let settings = format!("version: 1\nhttp_unix_socket: {}\n", socket.display());
    fs::write(rig.folder("home/.config/gh")?.join("config.yml"), settings)?;
    command(twin, &["gh".into()], &rig.work).args(["extension", "install", "octo/gh-awl"]).succeed().await.map(drop)
}

fn command(twin: &Twin, program: &[PathBuf], folder: &Path) -> Command {
    let mut command = Command::new(&program[0]);
    command.args(&program[1..]).current_dir(folder).env("GH_TOKEN", twin.admin_token());
    command.envs([("GH_TELEMETRY", "false"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("GH_NO_EXTENSION_UPDATE_NOTIFIER", "1")]);
    command
}

async fn first_steps(rig: &Rig, twin: &Twin, name: &str, awl: &[PathBuf]) -> Result<()> {
    twin.add_repository(&from_yaml(&format!("{{repository: octo/{name}, empty: true}}"))?, None)?;
    let folder = rig.folder(name)?;
    git(&folder, &["init"]).await?;
    git(&folder, &["remote", "add", "origin", &format!("{}/octo/{name}.git", twin.url())]).await?;
    for line in ["init", "new triage --from issue-triage", "compile", "compile --check", "test"] {
        print!("{}", command(twin, awl, &folder).args(line.split(' ')).succeed().await?);
    }
    let settings: serde_json::Value = serde_json::from_slice(&fs::read(folder.join(".github/aw/awl.json"))?)?;
    let blob =
        settings["runtime"]["binaries"][std::env::consts::ARCH]["blob"].as_str().context("nothing was pinned")?;
    ensure!(
        twin.resolve(&format!("octo/{name}"), &format!("refs/awl/runtime/{blob}")).is_some(),
        "nothing was published"
    );
    ensure!(
        fs::read_to_string(folder.join(".github/workflows/triage.lock.yml"))?.contains(blob),
        "the pin is not in use"
    );
    Ok(())
}
