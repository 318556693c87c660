//! Whether a binary is this version of awl, and would start on GitHub's Ubuntu runners.

use std::hint::black_box;

use awl_compile::settings::Arch;

use super::VERSION;

/// Every awl holds this text because the search for it does, so a binary need not be run to learn what it is.
const STAMP: &str = concat!("\0awl runtime ", env!("CARGO_PKG_VERSION"), "\0");

/// The C library of Ubuntu 24.04.
const RUNNER_GLIBC: (u32, u32) = (2, 39);
const RUNNER_LOADERS: [&str; 2] = ["/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"];
const RUNNER_LIBRARIES: [&str; 7] =
    ["ld-linux-", "libc.so.6", "libdl.so.2", "libgcc_s.so.1", "libm.so.6", "libpthread.so.0", "librt.so.1"];

const BUILD_STATIC: &str =
    "build one with `cargo xtask dist` on Linux, and publish it with `awl runtime publish --binary target/dist/awl`";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("it is not a Linux program for x86-64 or 64-bit Arm; {BUILD_STATIC}")]
    NotLinux,
    #[error("it needs {0}, which GitHub's runners do not have; {BUILD_STATIC}")]
    Needs(String),
    #[error("it is not awl {VERSION}, and a lock file must run the version that compiled it")]
    OtherProgram,
    #[error("it is larger than GitHub stores; {BUILD_STATIC}")]
    TooLarge,
    #[error("it is not a gzipped binary; name a release's `awl-ARCH.gz`, or the folder that holds it with a final `/`")]
    NotGzip,
}

pub(super) fn inspect(bytes: &[u8]) -> Result<Arch, Unfit> {
    let elf = Elf(bytes);
    let arch = elf.arch().ok_or(Unfit::NotLinux)?;
    if let Some(missing) = elf.needs().ok_or(Unfit::NotLinux)?.into_iter().find(|need| !runner_has(need)) {
        return Err(Unfit::Needs(missing.into()));
    }
    memchr::memmem::find(bytes, black_box(STAMP).as_bytes()).map(|_| arch).ok_or(Unfit::OtherProgram)
}

fn runner_has(need: &str) -> bool {
    let Some(version) = need.strip_prefix("GLIBC_") else {
        return RUNNER_LOADERS.contains(&need) || RUNNER_LIBRARIES.iter().any(|library| need.starts_with(library));
    };
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) <= RUNNER_GLIBC
}

/// A 64-bit little-endian ELF file. Offsets and tags are those of `elf(5)`.
struct Elf<'a>(&'a [u8]);

struct Segment<'a> {
    kind: usize,
    address: usize,
    bytes: &'a [u8],
}

impl<'a> Elf<'a> {
    fn arch(&self) -> Option<Arch> {
        let [0x7f, b'E', b'L', b'F', 2, 1, _, 0 | 3, ..] = self.0 else { return None };
        match number(self.0, 18, 2)? {
            62 => Some(Arch::X86_64),
            183 => Some(Arch::Aarch64),
            _ => None,
        }
    }

    fn segments(&self) -> Option<Vec<Segment<'a>>> {
        let headers = self.0.get(number(self.0, 32, 8)?..)?.chunks(56).take(number(self.0, 56, 2)?);
        let read = |header| {
            let bytes = self.0.get(number(header, 8, 8)?..)?.get(..number(header, 32, 8)?)?;
            Some(Segment { kind: number(header, 0, 4)?, address: number(header, 16, 8)?, bytes })
        };
        headers.map(read).collect()
    }

    /// The loader, libraries and C library versions that it needs. A static binary needs none.
    fn needs(&self) -> Option<Vec<&'a str>> {
        const LOAD: usize = 1;
        const DYNAMIC: usize = 2;
        const INTERPRETER: usize = 3;
        const NEEDED: usize = 1;
        const STRINGS: usize = 5;
        const STRINGS_SIZE: usize = 10;

        let segments = self.segments()?;
        let of_kind = |kind| segments.iter().filter(move |segment| segment.kind == kind);
        let Some(loader) = of_kind(INTERPRETER).next() else { return Some(Vec::new()) };
        let dynamic = of_kind(DYNAMIC).next()?.bytes.chunks(16);
        let values = |tag| {
            dynamic
                .clone()
                .filter(move |entry| number(entry, 0, 8) == Some(tag))
                .filter_map(|entry| number(entry, 8, 8))
        };
        let (address, size) = (values(STRINGS).next()?, values(STRINGS_SIZE).next()?);
        let strings =
            of_kind(LOAD).find_map(|load| load.bytes.get(address.checked_sub(load.address)?..)?.get(..size))?;

        let libraries = values(NEEDED).filter_map(|offset| texts(strings.get(offset..)?).next());
        let versions = texts(strings).filter(|text| text.starts_with("GLIBC_"));
        Some(texts(loader.bytes).take(1).chain(libraries).chain(versions).collect())
    }
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..at + width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn texts(table: &[u8]) -> impl Iterator<Item = &str> {
    table.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::process::Command;

    use super::*;

    /// A real program from the C compiler, which holds the stamp.
    fn linked(options: &[&str]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let source = format!("const char stamp[] = {STAMP:?}; int main(void) {{ return 0; }}");
        std::fs::write(folder.path().join("main.c"), source).unwrap();
        assert!(Command::new("cc").arg("main.c").args(options).current_dir(&folder).status().unwrap().success());
        std::fs::read(folder.path().join("a.out")).unwrap()
    }

    #[test]
    fn a_program_that_needs_nothing_is_fit() {
        let arch = inspect(&linked(&["-static", "-nostdlib", "-Wl,--entry=main"])).unwrap();
        assert_eq!(arch.name(), std::env::consts::ARCH);
    }

    #[test]
    fn another_loader_or_library_is_named() {
        let loader = "/nix/store/ld-linux-x86-64.so.2";
        assert_eq!(inspect(&linked(&[&format!("-Wl,--dynamic-linker={loader}")])), Err(Unfit::Needs(loader.into())));
        let library = inspect(&linked(&["-Wl,--no-as-needed", "-lresolv"]));
        assert_eq!(library, Err(Unfit::Needs("libresolv.so.2".into())));
    }

    #[test]
    fn a_newer_c_library_is_refused() {
        assert!(Elf(&linked(&[])).needs().unwrap().iter().any(|need| need.starts_with("GLIBC_2.")));
        let versions = ["GLIBC_2.2.5", "GLIBC_2.39", "GLIBC_2.40", "GLIBC_3.0"];
        assert_eq!(versions.map(runner_has), [true, true, false, false]);
    }

    #[test]
    fn other_files_are_refused() {
        assert_eq!(inspect(b"\xcf\xfa\xed\xfe"), Err(Unfit::NotLinux));
        let mut program = linked(&["-static", "-nostdlib", "-Wl,--entry=main"]);
        assert_eq!(inspect(&program[..200]), Err(Unfit::NotLinux));
        let stamp = memchr::memmem::find(&program, STAMP.as_bytes()).unwrap();
        program[stamp + STAMP.len() - 2] ^= 1;
        assert_eq!(inspect(&program), Err(Unfit::OtherProgram));
    }
}
