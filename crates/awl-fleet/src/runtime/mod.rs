//! The pin in `awl.json`: which binary the lock files run, and where runners get it.

mod executable;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use awl_compile::files::Files;
use awl_compile::settings::{Arch, Binary, BinarySource, RuntimePin, Settings};
use awl_github::Client;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use sha2::{Digest, Sha256};

pub use self::executable::Unfit;
use crate::{Checkout, Error};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where this binary's releases are, such as `https://github.com/OWNER/NAME/releases`. The release workflow sets it.
pub const RELEASES: Option<&str> = option_env!("AWL_RELEASES_URL");

/// GitHub stores no larger file.
const MAX_COMPRESSED_BYTES: usize = 100 << 20;
const MAX_BINARY_BYTES: u64 = 512 << 20;

/// The name of a runner's download in a release or mirror.
pub fn asset_name(arch: Arch) -> String {
    format!("awl-{}.gz", arch.name())
}

/// Pushes a binary to the remote, under a ref that clones do not fetch, and gives the pin for it.
pub fn publish(checkout: &Checkout, remote: &str, binary: &Path) -> Result<RuntimePin, Error> {
    checkout.remote_url(remote)?;
    let name = binary.display().to_string();
    let bytes = std::fs::File::open(binary).and_then(read_binary).map_err(Error::file(&name))?;
    let (arch, sha256) = identify(&name, &bytes)?;
    let mut compressed = Vec::new();
    GzEncoder::new(&*bytes, Compression::default()).read_to_end(&mut compressed).map_err(Error::file(&name))?;
    if compressed.len() > MAX_COMPRESSED_BYTES {
        return Err(Error::Unfit { binary: name, reason: Unfit::TooLarge });
    }

    let blob = checkout.git_with(&["hash-object", "-w", "--no-filters", "--stdin"], &[], &compressed)?;
    let entry = format!("100644 blob {blob}\t{}\n", asset_name(arch));
    let tree = checkout.git_with(&["mktree"], &[], entry.as_bytes())?;
    // With a fixed author and date the same binary is the same commit, so publishing again changes nothing.
    let commit = format!(
        "tree {tree}\nauthor awl <awl@localhost> 0 +0000\ncommitter awl <awl@localhost> 0 +0000\n\nawl {VERSION}\n"
    );
    let commit = checkout.git_with(&["hash-object", "-w", "-t", "commit", "--stdin"], &[], commit.as_bytes())?;
    checkout.git(&[
        "push",
        "--quiet",
        "--no-follow-tags",
        "--",
        remote,
        &format!("{commit}:refs/awl/runtime/{blob}"),
    ])?;
    Ok(pin_of([(arch, Binary { sha256, source: BinarySource::Blob(blob) })].into()))
}

/// Downloads gzipped binaries and gives the pin for them. With no address, it takes this binary's own release.
///
/// An address that ends in `/` is a folder that holds the release's files.
pub async fn fetch(github: &Client, addresses: &[String]) -> Result<RuntimePin, Error> {
    let release = RELEASES.map(|releases| [format!("{releases}/download/v{VERSION}/")]);
    let addresses = if addresses.is_empty() { release.as_ref().ok_or(Error::NoRelease)? } else { addresses };
    let mut binaries = BTreeMap::new();
    for address in addresses {
        if !address.ends_with('/') {
            binaries.extend([download(github, address.clone()).await?]);
            continue;
        }
        let [x86, arm] =
            [Arch::X86_64, Arch::Aarch64].map(|arch| download(github, format!("{address}{}", asset_name(arch))));
        let missing = |error: &Error| matches!(error, Error::GitHub(error) if error.is_not_found());
        match tokio::join!(x86, arm) {
            (Ok(only), Err(other)) | (Err(other), Ok(only)) if missing(&other) => binaries.extend([only]),
            (x86, arm) => binaries.extend([x86?, arm?]),
        }
    }
    Ok(pin_of(binaries))
}

async fn download(github: &Client, url: String) -> Result<(Arch, Binary), Error> {
    let compressed = github.download(&url).limit(MAX_COMPRESSED_BYTES).bytes().await?;
    let bytes = read_binary(GzDecoder::new(&*compressed));
    let bytes = bytes.map_err(|_| Error::Unfit { binary: url.clone(), reason: Unfit::NotGzip })?;
    let (arch, sha256) = identify(&url, &bytes)?;
    Ok((arch, Binary { sha256, source: BinarySource::Url(url) }))
}

fn read_binary(source: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BINARY_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn identify(name: &str, bytes: &[u8]) -> Result<(Arch, String), Error> {
    let arch = if bytes.len() as u64 > MAX_BINARY_BYTES { Err(Unfit::TooLarge) } else { executable::inspect(bytes) };
    let arch = arch.map_err(|reason| Error::Unfit { binary: name.into(), reason })?;
    Ok((arch, hex::encode(Sha256::digest(bytes))))
}

fn pin_of(binaries: BTreeMap<Arch, Binary>) -> RuntimePin {
    RuntimePin { version: VERSION.into(), binaries }
}

/// A repository's `awl.json`, or the defaults if it has none.
pub fn settings(files: &impl Files) -> Result<Settings, Error> {
    let text = files.read(Settings::PATH).map_err(Error::file(Settings::PATH))?;
    text.map_or_else(|| Ok(Settings::default()), |text| Settings::parse(&text).map_err(Error::Settings))
}

/// The text of `awl.json` with this pin. Other architectures of the same version stay, as do all other settings.
pub fn with_pin(mut settings: Settings, pin: &RuntimePin) -> Result<String, Error> {
    let kept = settings.runtime.take().filter(|old| old.version == pin.version);
    let binaries = kept.into_iter().flat_map(|old| old.binaries).chain(pin.binaries.clone()).collect();
    settings.runtime = Some(RuntimePin { version: pin.version.clone(), binaries });
    let text = settings.to_json();
    Settings::parse(&text).map_err(Error::Settings)?;
    Ok(text)
}
