//! Every attack of the test suite again, through each way into the sandbox. It makes a user, so it must be root.

macro_rules! attacks {
    ($($name:ident: $attack:expr;)*) => {
        pub(crate) fn all() -> Vec<(&'static str, super::attempt::Attack)> {
            vec![$((stringify!($name), $attack)),*]
        }
    };
}

#[path = "../../../../crates/gh-awl/tests/cli/sandbox/attacks.rs"]
mod attacks;
#[path = "../../../../crates/gh-awl/tests/cli/sandbox/attempt.rs"]
mod attempt;
#[path = "../../../../crates/gh-awl/tests/cli/sandbox/world.rs"]
mod world;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use self::world::{SECRET, World};
use crate::{process::Run, rig::Rig};

pub(super) const TOOLS: &[&str] = &[];

const PLAIN_USER: u32 = 61_000;
const SUDOER: u32 = 61_001;

/// Adds both users to a private copy of `/etc`. Only the second may use sudo, which logs each command line.
const ADD_USERS: &str = r#"set -e
    mkdir /tmp/etc; mount -t tmpfs none /tmp/etc; mkdir /tmp/etc/upper /tmp/etc/work
    mount -t overlay none -o lowerdir=/etc,upperdir=/tmp/etc/upper,workdir=/tmp/etc/work /etc
    mount -t tmpfs none /run
    for id in "$1" "$2"; do
        echo "user$id:*:$id:$id::/nonexistent:/bin/sh" >> /etc/passwd; echo "user$id:*:$id:" >> /etc/group
    done
    printf 'Defaults env_reset, use_pty, !fqdn, logfile=/tmp/sudo.log\nuser%s ALL=(ALL) NOPASSWD: ALL\n' "$2" > /etc/sudoers
    echo "127.0.0.1 localhost $(uname -n)" > /etc/hosts
    mkdir /tmp/disk; mount -t tmpfs none /tmp/disk; echo kept > /tmp/disk/file
    install -D -m 755 "$3" /tmp/bin/awl"#;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let awl = Path::new("/tmp/bin/awl");
    let mut add_users = Command::new("sh");
    add_users.args(["-c", ADD_USERS, "sh", &PLAIN_USER.to_string(), &SUDOER.to_string()]).arg(&rig.awl);
    add_users.succeed().await.context("this check needs root, and sudo installed")?;

    attack(awl, None, "with this user's privileges")?;
    // A hosted runner forbids this way for real, and then this user has none.
    if !std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|value| value.trim() == "1")
    {
        attack(awl, Some(PLAIN_USER), "without privilege")?;
    }

    // With part of /proc covered, `unshare` still succeeds and a later step is refused, as on a hosted runner.
    Command::new("mount").args(["--bind", "/dev/null", "/proc/version"]).succeed().await?;
    let stuck = doctor(awl, Some(PLAIN_USER))?;
    ensure!(stuck.contains("neither works here") && stuck.contains("let this user run `sudo`"), "{stuck}");
    attack(awl, Some(SUDOER), "through `sudo -n`")?;

    let (identity, _) = World::new(Some(SUDOER))?.run(
        awl,
        r#"$AWL sandbox -- sh -c 'id -u; id -G; touch a; stat -c %u a; sudo -n id'"#,
        "",
    )?;
    ensure!(identity.starts_with(&format!("{SUDOER}\n{SUDOER}\n{SUDOER}\nsudo: ")), "{identity}");
    let log = std::fs::read_to_string("/tmp/sudo.log")?;
    ensure!(log.contains("--enter-awl-sandbox") && !log.contains(SECRET), "sudo's log:\n{log}");
    Ok(())
}

fn doctor(awl: &Path, user: Option<u32>) -> Result<String> {
    Ok(World::new(user)?.run(awl, "$AWL doctor", "")?.0)
}

fn attack(awl: &Path, user: Option<u32>, way: &str) -> Result<()> {
    std::os::unix::fs::chown("/tmp/disk/file", user, user)?;
    let report = doctor(awl, user)?;
    ensure!(report.contains(&format!("sandbox: starts {way}")), "the sandbox should start {way}:\n{report}");
    let (shown, _) = World::new(user)?.run(
        awl,
        "$AWL sandbox -- sh -c 'echo changed >> /tmp/disk/file; cat /tmp/disk/file'; cat /tmp/disk/file",
        "",
    )?;
    ensure!(shown == "kept\nchanged\nkept\n", "a mount below a copy-on-write folder, {way}: {shown}");
    let check = |(name, attack): (&str, attempt::Attack)| {
        attack.check(awl, user).err().map(|problem| format!("{name}: {problem}"))
    };
    let failures: Vec<_> = attacks::all().into_iter().filter_map(check).collect();
    ensure!(failures.is_empty(), "{way}:\n{}", failures.join("\n"));
    Ok(())
}
