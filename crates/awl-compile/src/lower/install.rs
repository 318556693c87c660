//! The step that downloads awl and checks its digest. It is the only script that awl writes.

use awl_policy::{Level, Permissions, Scope};
use awl_syntax::Node;

use crate::actions::{Step, Variables};
use crate::settings::{Arch, BinarySource, RuntimePin};

/// The name of the step, by which a local run knows to skip it.
pub const INSTALL_STEP: &str = "Install awl";

const SCRIPT: &str = "AWL_INSTALL";
const CHOOSE: &str = r#"pin="AWL_RUNTIME_$RUNNER_ARCH" bin="$RUNNER_TEMP/awl/bin"
read -r sha256 source <<<"${!pin:?no awl is pinned for this runner; run awl init, then awl compile}"
"#;
const FROM_URL: &str = r#"curl -fsSL --retry 3 --create-dirs -o "$bin/awl.gz" "$source"
"#;
const FROM_BLOB: &str = r#"curl -fsSL --retry 3 --create-dirs -o "$bin/awl.gz" -H "Authorization: Bearer $TOKEN" \
  -H "Accept: application/vnd.github.raw+json" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/git/blobs/$source"
"#;
const CHECK: &str = r#"gunzip -f "$bin/awl.gz"; sha256sum --check <<<"$sha256  $bin/awl"
chmod +x "$bin/awl"; echo "$bin" >>"$GITHUB_PATH"
"#;

#[derive(Clone, Copy)]
pub(crate) struct Install<'a>(pub(crate) Option<&'a RuntimePin>);

impl Install<'_> {
    /// Adds the script, and each architecture's digest and source, to the workflow's variables, where a reviewer
    /// reads them once for all jobs.
    pub(crate) fn declare(self, env: &mut Variables) {
        for (pin, (arch, binary)) in self.0.iter().flat_map(|pin| pin.binaries.iter().map(move |binary| (pin, binary)))
        {
            let name = match arch {
                Arch::X86_64 => "AWL_RUNTIME_X64",
                Arch::Aarch64 => "AWL_RUNTIME_ARM64",
            };
            let (BinarySource::Blob(source) | BinarySource::Url(source)) = &binary.source;
            env.set(name, Node::from(format!("{} {source}", binary.sha256)).comment(format!("awl {}", pin.version)));
        }
        let from_url = self.sources().any(|source| matches!(source, BinarySource::Url(_)));
        let download = match (self.reads_repository(), from_url) {
            (true, true) => format!("if [[ $source == http* ]]; then\n{FROM_URL}else\n{FROM_BLOB}fi\n"),
            (true, false) => FROM_BLOB.to_owned(),
            (false, _) => FROM_URL.to_owned(),
        };
        env.set(SCRIPT, [CHOOSE, &download, CHECK].concat());
    }

    pub(crate) fn step(self) -> Step {
        let mut step = Step::script(INSTALL_STEP, format!("bash -euc \"${SCRIPT}\"")).compact();
        if self.reads_repository() {
            step.env.set("TOKEN", "${{ github.token }}");
        }
        step
    }

    pub(crate) fn grant(self, permissions: &mut Permissions) {
        if self.reads_repository() {
            permissions.grant(Scope::Contents, Level::Read, "download awl");
        }
    }

    pub(crate) fn reads_repository(self) -> bool {
        self.sources().any(|source| matches!(source, BinarySource::Blob(_)))
    }

    fn sources(&self) -> impl Iterator<Item = &BinarySource> {
        self.0.iter().flat_map(|pin| pin.binaries.values()).map(|binary| &binary.source)
    }
}
