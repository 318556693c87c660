//! The files of a release, for the machine that this runs on.

use std::{
    env::consts::{ARCH, EXE_SUFFIX, OS},
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use libdeflater::{CompressionLvl, Compressor};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::{process::Run, project};

const COMPLETIONS: [(&str, &str); 4] =
    [("bash", "awl.bash"), ("fish", "awl.fish"), ("powershell", "awl.ps1"), ("zsh", "_awl")];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The cargo profile to build with
    #[arg(long, default_value = "release")]
    profile: String,
    /// Package this binary instead of building one
    #[arg(long, conflicts_with = "profile")]
    awl: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let binary = match args.awl {
        Some(binary) => binary,
        None => build(&args.profile).await?,
    };
    let folder = project::root().join("target/dist");
    fs::create_dir_all(&folder)?;
    // The bare binary is for `awl runtime publish --binary`, and is not part of the release.
    fs::copy(&binary, folder.join(format!("awl{EXE_SUFFIX}")))?;
    for file in package(&binary, &folder.join("release"), CompressionLvl::best()).await? {
        println!("{}", file.display());
    }
    Ok(())
}

async fn build(profile: &str) -> Result<PathBuf> {
    let mut options = vec!["--package", "gh-awl", "--profile", profile];
    if OS == "linux" {
        // A release aborts on a panic, so it never unwinds.
        options.extend((profile == "release").then_some("--config=build.rustflags=['-Cforce-unwind-tables=no']"));
        options.extend(["--", "-Ctarget-feature=+crt-static", "-Clink-arg=-Wl,-z,pack-relative-relocs"]);
        // By name, the copies of a generic function lie side by side, where gzip finds them. lld does not sort.
        options.extend(["-Clink-arg=-fuse-ld=bfd", "-Clink-arg=-Wl,--sort-section=name"]);
    }
    project::build_awl("rustc", &options).await
}

/// Fills `folder` with the archive, the file that `gh extension install` takes, the one that runners take, and their digests.
pub(crate) async fn package(binary: &Path, folder: &Path, level: CompressionLvl) -> Result<Vec<PathBuf>> {
    let bytes = fs::read(binary)?;
    let gh_os = if OS == "macos" { "darwin" } else { OS };
    let gh_arch = if ARCH == "aarch64" { "arm64" } else { "amd64" };
    let name = format!("awl-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));

    let mut files = vec![(format!("{name}.tar.gz"), gzip(&archive(&name, binary, &bytes).await?, level)?)];
    if OS == "linux" {
        files.push((format!("awl-{ARCH}.gz"), gzip(&bytes, level)?));
    }
    files.push((format!("gh-awl-{gh_os}-{gh_arch}{EXE_SUFFIX}"), bytes));
    let digests = files.iter().map(|(name, bytes)| format!("{}  {name}\n", hex::encode(Sha256::digest(bytes))));
    files.push((format!("{name}.sha256"), digests.collect::<String>().into_bytes()));

    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    files
        .into_iter()
        .map(|(name, bytes)| Ok(fs::write(folder.join(&name), bytes).map(|()| folder.join(name))?))
        .collect()
}

/// Owners and times are left at zero, so that the same binary gives the same archive.
async fn archive(top: &str, binary: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut add = |path: &str, mode, bytes: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, format!("{top}/{path}"), bytes)
    };
    add(&format!("awl{EXE_SUFFIX}"), 0o755, bytes)?;
    for file in ["LICENSE", "README.md"] {
        add(file, 0o644, &fs::read(project::root().join(file))?)?;
    }
    add("awl.1", 0o644, Command::new(binary).arg("man").succeed().await?.as_bytes())?;
    for (shell, file) in COMPLETIONS {
        let script = Command::new(binary).args(["completion", shell]).succeed().await?;
        add(&format!("completions/{file}"), 0o644, script.as_bytes())?;
    }
    Ok(archive.into_inner()?)
}

/// libdeflate writes ordinary gzip, about 3% smaller than zlib's best.
fn gzip(bytes: &[u8], level: CompressionLvl) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(level);
    let mut compressed = vec![0; compressor.gzip_compress_bound(bytes.len())];
    let length = compressor.gzip_compress(bytes, &mut compressed)?;
    compressed.truncate(length);
    Ok(compressed)
}
