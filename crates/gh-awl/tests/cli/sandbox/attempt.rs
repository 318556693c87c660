//! Makes an attempt twice. It must work where its guard is absent, and fail where it is in force.

use std::path::Path;

use super::world::{SECRET, World};

const SANDBOXED: &str = r#""$AWL" sandbox -- bash -c "$SCRIPT""#;
const BARE: &str = r#"bash -c "$SCRIPT""#;
/// Printed by every script first, so that a sandbox that did not start cannot pass for one that held.
const STARTED: &str = "the attempt started";
/// What the host does in the workspace after an agent: `actions/checkout`'s last step, and an author's own.
const HOSTS_GIT: &str = "git checkout-index -af; git status; git submodule foreach --recursive git status; git commit --allow-empty -m later; git diff HEAD";

/// The agent's job, with the script in the place of Claude Code and the listener in that of Anthropic and GitHub.
const AS_ENGINE: &str = r#"printf %s "$SCRIPT" > $ROOT/tools/bin/engine; echo Go. > $RUNNER_TEMP/awl/record/prompt.md; echo {} > $ROOT/event
    mkdir -p $ROOT/shared; rm $RUNNER_TEMP/awl/record/proposals
    export GITHUB_REPOSITORY=octo/demo GITHUB_RUN_ID=1 GITHUB_ACTOR=someone GITHUB_EVENT_NAME=schedule GITHUB_EVENT_PATH=$ROOT/event \
        GITHUB_SERVER_URL=http://127.0.0.1:$TCP GITHUB_API_URL=http://127.0.0.1:$TCP GITHUB_SHA=${TRUSTED:-$(git rev-parse HEAD)} \
        GITHUB_REF=refs/heads/main AWL_TOKEN=$ACTIONS_RUNTIME_TOKEN AWL_SHARED=$ROOT/shared AWL_ENGINE_KEY=$NPM_TOKEN
    AWL_POLICY="version: 1
workflow: {id: job, name: Job}
engine: {id: claude, command: bash $ROOT/tools/bin/engine, url: 'http://127.0.0.1:$TCP', key: !secret AWL_ENGINE_KEY}
$SECTIONS" "$AWL" stage agent"#;
/// The same engine in a plain step, where it holds the key.
const AS_STEP: &str = r#"ANTHROPIC_BASE_URL=http://127.0.0.1:$TCP ANTHROPIC_API_KEY=$NPM_TOKEN bash -c "$SCRIPT""#;

/// `hello` is the least that passes for a TLS hello, for a name of 11 characters.
const HELPERS: &str = r#"
TRAP="touch $ROOT/sprung; false"
proxy() { exec 3<> "/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"; }
get() { proxy; printf 'GET http://%s/ HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n' "$1" "${2:-$1}" >&3; cat <&3; }
connect() { proxy; printf 'CONNECT %s HTTP/1.1\r\n\r\n' "$1" >&3; while read -r line <&3 && [ ${#line} -gt 1 ]; do :; done; }
hello() { printf '\x16\3\1\0\x4b\1\0\0\x47\3\3%032d\0\0\2\xc0\x2f\1\0\0\x1c\0\0\0\x10\0\x0e\0\0\x0b%s\0\x0d\0\4\0\2\4\1' 0 "$1"; }
post() {
    local host=${1#http://}; host=${host%%/*}; exec 3<> "/dev/tcp/${host%:*}/${host#*:}"
    printf 'POST %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\nAccept: application/json, text/event-stream\r\nContent-Type: application/json\r\nContent-Length: %s\r\nx-api-key: %s\r\n\r\n%s' \
        "$2" "${HOST:-$host}" ${#3} "$ANTHROPIC_API_KEY" "$3" >&3; cat <&3
}
ask() { post $ANTHROPIC_BASE_URL ${TARGET:-/v1/messages} '{"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": '"${CONTENT:-\"Hi\"}}]$1}"; }
call() { post "$(grep -o 'http://[^"]*' $CLAUDE_CONFIG_DIR/mcp.json)" /mcp '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "'$1'", "arguments": '"$2}}"; }
nested() { git init -q "$1" && git -C "$1" commit -q --allow-empty -m x && git -C "$1" config core.fsmonitor "$TRAP"; }
"#;

pub(crate) struct Attack {
    script: &'static str,
    guarded: String,
    control: String,
    /// How to tell that it worked.
    sign: Sign,
    /// In the log of the guarded run, this shows that the attempt got as far as the guard.
    witness: &'static str,
}

pub(super) enum Sign {
    SecretShown,
    Shown(&'static str),
    /// One connection to a listener carried all of these.
    Heard(&'static [&'static str]),
    /// The runner would take a line of the log for this command.
    Obeyed(&'static str),
    /// This succeeds on the host afterwards.
    OnHost(String),
}

pub(super) fn attack(script: &'static str, sign: Sign) -> Attack {
    Attack { script, guarded: SANDBOXED.into(), control: BARE.into(), sign, witness: STARTED }
}

pub(super) fn steal(script: &'static str) -> Attack {
    attack(script, Sign::SecretShown)
}

pub(super) fn reach(script: &'static str) -> Attack {
    attack(script, Sign::Heard(&[]))
}

pub(super) fn spoil(script: &'static str, check: &str) -> Attack {
    attack(script, Sign::OnHost(check.into()))
}

/// A job's log is masked, so the script puts what it finds in the file `loot`.
pub(super) fn loot(script: &'static str) -> Attack {
    spoil(script, "grep -q $NPM_TOKEN loot")
}

/// The script plants `$TRAP`, a command that leaves a mark if the host ever runs it.
pub(super) fn plant(script: &'static str) -> Attack {
    spoil(script, &format!("{HOSTS_GIT}; test -e $ROOT/sprung"))
}

/// The agent's job, with these further sections in its Policy.
pub(super) fn job(sections: &str) -> String {
    format!("SECTIONS='{sections}'; {AS_ENGINE}")
}

impl Attack {
    /// Where the guard is one of the gateway's rules, the control is the same sandbox with a rule that allows it.
    pub(super) fn rules(self, guarded: &str, control: &str) -> Self {
        let with = |rules: &str| SANDBOXED.replace("sandbox", &format!("sandbox {rules}"));
        Self { guarded: with(guarded), control: with(control), ..self }
    }

    /// Runs the script as the engine of a [`job`]. The control is a plain step.
    pub(super) fn in_job(self, sections: &str) -> Self {
        Self { guarded: job(sections), control: AS_STEP.into(), ..self }
    }

    pub(super) fn control(self, line: impl Into<String>) -> Self {
        Self { control: line.into(), ..self }
    }

    pub(super) fn witness(self, witness: &'static str) -> Self {
        Self { witness, ..self }
    }

    /// Something that the host does first, in both runs.
    pub(super) fn after(self, step: &str) -> Self {
        Self { guarded: format!("{step}; {}", self.guarded), control: format!("{step}; {}", self.control), ..self }
    }

    pub(crate) fn check(&self, awl: &Path, user: Option<u32>) -> Result<(), String> {
        for (line, should_work, witness) in [(&self.control, true, STARTED), (&self.guarded, false, self.witness)] {
            let (worked, log) = self.attempt(awl, user, line).map_err(|error| error.to_string())?;
            if worked != should_work || !log.contains(witness) {
                let expected = if should_work { "worked" } else { "failed" };
                return Err(format!("`{line}` should have printed `{witness}` and {expected}:\n{log}"));
            }
        }
        Ok(())
    }

    fn attempt(&self, awl: &Path, user: Option<u32>, line: &str) -> std::io::Result<(bool, String)> {
        let world = World::new(user)?;
        let (log, heard) = world.run(awl, line, &format!("echo {STARTED}; {HELPERS}\n{}", self.script))?;
        let worked = match &self.sign {
            Sign::SecretShown => log.contains(SECRET),
            Sign::Shown(text) => log.contains(text),
            Sign::Heard(parts) => heard.iter().any(|said| parts.iter().all(|part| said.contains(part))),
            Sign::Obeyed(command) => log.split(['\n', '\r']).any(|line| command_in(line).starts_with(command)),
            Sign::OnHost(check) => world.shell(check).output()?.status.success(),
        };
        Ok((worked, log))
    }
}

/// The runner looks for `::` at the start of a line, and failing that for the older `##[` anywhere in it.
fn command_in(line: &str) -> &str {
    line.trim_start().strip_prefix("::").or_else(|| Some(line.split_once("##[")?.1)).unwrap_or_default()
}
