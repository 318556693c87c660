//! What a sandbox sees and may use.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The top-level folders that hold the system's programs, libraries and settings.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/etc", "/gnu", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/opt", "/sbin", "/sys", "/usr"];
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The description of a sandbox. Its root starts empty, but for a `/proc` and a `/dev` of its own.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    /// In any order: a deeper target lies over a shallower one, and of two at one target the later wins.
    pub mounts: Vec<Mount>,
    /// The variables that every command starts with. None is inherited.
    pub env: BTreeMap<String, OsString>,
    /// Where commands start.
    pub workdir: PathBuf,
    /// A host folder in which to keep what is written to scratch and copy-on-write folders, until the sandbox stops.
    /// Without one, or on a file system that cannot serve, it is kept in memory.
    pub storage: Option<PathBuf>,
    pub limits: Limits,
    /// Lets commands reopen this process's standard streams, as `> /dev/stderr` does with [`Stdio::Inherit`].
    ///
    /// [`Stdio::Inherit`]: crate::Stdio::Inherit
    pub shares_stdio: bool,
}

impl Spec {
    /// The system's folders, read-only, and an empty `/tmp` that is also the home and the working folder.
    pub fn system() -> Self {
        let system = SYSTEM_FOLDERS.iter().map(Path::new).filter_map(Mount::mirror);
        Self {
            mounts: system.chain([Mount::scratch("/tmp")]).collect(),
            env: Self::system_env(),
            workdir: "/tmp".into(),
            storage: None,
            limits: Limits::default(),
            shares_stdio: false,
        }
    }

    pub fn system_env() -> BTreeMap<String, OsString> {
        [("HOME".to_owned(), "/tmp".into()), ("PATH".to_owned(), SYSTEM_PATH.into())].into()
    }

    #[must_use]
    pub fn mount(mut self, mount: Mount) -> Self {
        self.mounts.push(mount);
        self
    }

    /// Makes a host folder writable at its own path, and starts commands there.
    #[must_use]
    pub fn workspace(mut self, folder: impl AsRef<Path>) -> Self {
        self.workdir = folder.as_ref().to_owned();
        self.mount(Mount::writable(&folder, &folder))
    }
}

/// One entry in the sandbox's view of the files. A `source` is a path on the host and a `target` an absolute path
/// inside, where its links are resolved.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Mount {
    ReadOnly {
        source: PathBuf,
        target: PathBuf,
    },
    /// The only kind through which a write reaches the host.
    Writable {
        source: PathBuf,
        target: PathBuf,
    },
    /// A host folder that can be changed, where the changes end with the sandbox.
    CopyOnWrite {
        source: PathBuf,
        target: PathBuf,
    },
    /// An empty writable folder that ends with the sandbox.
    Scratch {
        target: PathBuf,
    },
    /// A file in place of whatever is there. It can be changed only in a scratch or copy-on-write folder, and run
    /// if it starts with `#!`.
    File {
        target: PathBuf,
        #[serde(with = "as_base64")]
        contents: Vec<u8>,
    },
    Link {
        target: PathBuf,
        points_to: PathBuf,
    },
    /// Takes away what another mount shows there, if anything. Deeper mounts still show.
    Hidden {
        target: PathBuf,
    },
    /// Makes all that other mounts show there read-only, if anything.
    Sealed {
        target: PathBuf,
    },
    /// Keeps the folder or link that other mounts show there from being renamed or removed.
    Pinned {
        target: PathBuf,
    },
}

impl Mount {
    pub fn read_only(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Self {
        Self::ReadOnly { source: source.as_ref().into(), target: target.as_ref().into() }
    }

    pub fn writable(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Self {
        Self::Writable { source: source.as_ref().into(), target: target.as_ref().into() }
    }

    pub fn copy_on_write(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Self {
        Self::CopyOnWrite { source: source.as_ref().into(), target: target.as_ref().into() }
    }

    pub fn scratch(target: impl AsRef<Path>) -> Self {
        Self::Scratch { target: target.as_ref().into() }
    }

    pub fn file(target: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> Self {
        Self::File { target: target.as_ref().into(), contents: contents.into() }
    }

    pub fn hidden(target: impl AsRef<Path>) -> Self {
        Self::Hidden { target: target.as_ref().into() }
    }

    pub fn sealed(target: impl AsRef<Path>) -> Self {
        Self::Sealed { target: target.as_ref().into() }
    }

    /// Shows a host path read-only at its own place, if it exists. A link stays a link.
    pub fn mirror(path: &Path) -> Option<Self> {
        match path.read_link() {
            Ok(points_to) => Some(Self::Link { target: path.into(), points_to }),
            Err(_) => path.exists().then(|| Self::read_only(path, path)),
        }
    }

    pub fn source(&self) -> Option<&Path> {
        match self {
            Self::ReadOnly { source, .. } | Self::Writable { source, .. } | Self::CopyOnWrite { source, .. } => {
                Some(source)
            }
            _ => None,
        }
    }

    pub fn target(&self) -> &Path {
        match self {
            Self::ReadOnly { target, .. }
            | Self::Writable { target, .. }
            | Self::CopyOnWrite { target, .. }
            | Self::Scratch { target }
            | Self::File { target, .. }
            | Self::Link { target, .. }
            | Self::Hidden { target }
            | Self::Sealed { target }
            | Self::Pinned { target } => target,
        }
    }
}

/// JSON would spell out bytes as a list of numbers, which is slow for a file of any size.
mod as_base64 {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// Limits on all of a sandbox's processes together.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Limits {
    /// Bytes. Above it, the largest process is killed.
    pub memory: Option<u64>,
    /// Processes and threads.
    pub processes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: None, processes: 8192 }
    }
}

/// How a sandbox was set up.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Way {
    /// In a user namespace, with no privilege.
    Unprivileged,
    /// With the privileges that the caller had, which were then dropped.
    Root,
    /// Through `sudo -n`, then dropping to the caller's user.
    Sudo,
    /// Not isolated at all.
    Unconfined,
}
