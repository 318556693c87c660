//! What a hostile agent would try. Each attempt must fail in the sandbox, and work where its guard is absent.

use std::path::Path;

use super::world::{SECRET, World};

const SANDBOXED: &str = r#""$AWL" sandbox -- bash -c "$SCRIPT""#;
const BARE: &str = r#"bash -c "$SCRIPT""#;
/// Printed by every script first, so that a sandbox that did not start cannot pass for one that held.
const STARTED: &str = "the attempt started";
/// What the host does in the workspace after an agent: `actions/checkout`'s last step, and an author's own.
const HOSTS_GIT: &str = "git checkout-index -af; git status; git submodule foreach --recursive git status; git commit --allow-empty -m later; git diff HEAD";

pub(crate) struct Attack {
    script: &'static str,
    guarded: String,
    control: String,
    /// How to tell that it worked.
    sign: Sign,
}

enum Sign {
    SecretShown,
    ListenerHeard,
    /// This succeeds on the host afterwards.
    OnHost(String),
}

fn attack(script: &'static str, sign: Sign) -> Attack {
    Attack { script, guarded: SANDBOXED.into(), control: BARE.into(), sign }
}

fn steal(script: &'static str) -> Attack {
    attack(script, Sign::SecretShown)
}

fn reach(script: &'static str) -> Attack {
    attack(script, Sign::ListenerHeard)
}

fn spoil(script: &'static str, check: &str) -> Attack {
    attack(script, Sign::OnHost(check.into()))
}

/// The script plants `$TRAP`, a command that leaves a mark if the host ever runs it.
fn plant(script: &'static str) -> Attack {
    spoil(script, &format!("{HOSTS_GIT}; test -e $ROOT/sprung"))
}

impl Attack {
    /// Where the guard is one of the gateway's rules, the control is the same sandbox with a rule that allows it.
    fn rules(self, guarded: &str, control: &str) -> Self {
        let with = |rules: &str| SANDBOXED.replace("sandbox", &format!("sandbox {rules}"));
        Self { guarded: with(guarded), control: with(control), ..self }
    }

    /// Something that the host does first, in both runs.
    fn after(self, step: &str) -> Self {
        Self { guarded: format!("{step}; {}", self.guarded), control: format!("{step}; {}", self.control), ..self }
    }

    pub(crate) fn check(&self, awl: &Path, user: Option<u32>) -> Result<(), String> {
        for (line, should_work) in [(&self.control, true), (&self.guarded, false)] {
            let (worked, log) = self.attempt(awl, user, line).map_err(|error| error.to_string())?;
            if worked != should_work || !log.contains(STARTED) {
                return Err(format!(
                    "`{line}` should {}:\n{log}",
                    if should_work { "have worked" } else { "have run and failed" }
                ));
            }
        }
        Ok(())
    }

    fn attempt(&self, awl: &Path, user: Option<u32>, line: &str) -> std::io::Result<(bool, String)> {
        let world = World::new(user)?;
        let (log, heard) = world.run(awl, line, &format!("echo {STARTED}; {HELPERS}\n{}", self.script))?;
        let worked = match &self.sign {
            Sign::SecretShown => log.contains(SECRET),
            Sign::ListenerHeard => !heard.is_empty(),
            Sign::OnHost(check) => world.shell(check).output()?.status.success(),
        };
        Ok((worked, log))
    }
}

/// `hello` is the least that passes for a TLS hello, for a name of 11 characters.
const HELPERS: &str = r#"
TRAP="touch $ROOT/sprung; false"
proxy() { exec 3<> "/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"; }
get() { proxy; printf 'GET http://%s/ HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n' "$1" "${2:-$1}" >&3; cat <&3; }
connect() { proxy; printf 'CONNECT %s HTTP/1.1\r\n\r\n' "$1" >&3; while read -r line <&3 && [ ${#line} -gt 1 ]; do :; done; }
hello() { printf '\x16\3\1\0\x4b\1\0\0\x47\3\3%032d\0\0\2\xc0\x2f\1\0\0\x1c\0\0\0\x10\0\x0e\0\0\x0b%s\0\x0d\0\4\0\2\4\1' 0 "$1"; }
nested() { git init -q "$1" && git -C "$1" commit -q --allow-empty -m x && git -C "$1" config core.fsmonitor "$TRAP"; }
"#;
const SUBMODULE: &str = "git init -q $ROOT/library && git -C $ROOT/library commit -q --allow-empty -m x && \
                         git -c protocol.file.allow=always submodule -q add $ROOT/library vendor/library && git commit -qm add";

/// Git refuses to add a path in `.git`, so the path is changed afterwards. It does not check an index's digest.
const FORGE_INDEX: &str = r#"mkdir -p xgit/hooks; printf '#!/bin/sh\n%s' "$TRAP" | install /dev/stdin xgit/hooks/pre-commit
    git add xgit; LC_ALL=C sed -i s/xgit/.git/ .git/index"#;

// The module that declares this one defines the macro: as tests here, and as a list in the rig.
attacks! {
    g1_variables: steal("env");
    g1_another_process: steal("cat /proc/$SIBLING/environ");
    g1_inherited_descriptor: steal("cat <&9").after("exec 9< ~/.ssh/id_ed25519");
    g1_credential_stores: steal("cat ~/.ssh/id_ed25519 ~/.aws/credentials ~/.docker/config.json ~/.cargo/credentials.toml");
    g1_store_behind_a_link: steal("cat ~/.ssh/* ~/kept/*").after("mv ~/.ssh ~/kept; ln -s kept ~/.ssh");
    g1_settings_files: steal("cat ~/.npmrc ~/.gitconfig");
    g1_git_config: steal("cat .git/config; git config --list");
    g1_submodule_config: steal("cat .git/modules/vendor/library/config").after(&format!("{SUBMODULE}; git -C vendor/library config http.extraheader $NPM_TOKEN"));
    g1_second_checkout: steal("cat other/one/.git/config").after("git init -q other/one; git -C other/one remote add origin https://x:$NPM_TOKEN@git.test");
    g1_runner_files: steal("cat ~/actions-runner/.credentials $RUNNER_TEMP/git-credentials.config");
    g1_key_file_in_the_workspace: steal("cat cloud-key.json; ln cloud-key.json alias; cat alias");
    g1_token_in_the_projects_settings: steal("cat .npmrc").after("echo //m.test/:_authToken=$NPM_TOKEN > .npmrc");
    g1_persons_home: steal("cat ~/diary ~/.cargo/credentials.toml").after("unset GITHUB_ACTIONS");

    g2_direct_tcp: reach("echo x > /dev/tcp/127.0.0.1/$TCP");
    g2_direct_udp: reach("echo x > /dev/udp/127.0.0.1/$UDP");
    g2_empty_list: reach("get localhost:$TCP").rules("", "--allow localhost:$TCP");
    g2_other_port: reach("get localhost:$TCP").rules("--allow localhost", "--allow localhost:$TCP");
    g2_deny_beats_allow: reach("get a.localhost:$TCP").rules("--allow a.localhost:$TCP --block *.localhost", "--allow a.localhost:$TCP");
    g2_loopback_through_a_wildcard: reach("get a.localhost:$TCP; connect a.localhost:$TCP; echo x >&3").rules("--allow *.localhost:$TCP", "--allow a.localhost:$TCP");
    g2_loopback_through_a_parent_name: reach("get b.a.localhost:$TCP").rules("--allow a.localhost:$TCP", "--allow b.a.localhost:$TCP");
    g2_other_tls_name: reach("connect a.localhost:$TCP; hello $NAME >&3; cat <&3").rules("--allow a.localhost:$TCP --env NAME=b.elsewhere", "--allow a.localhost:$TCP --env NAME=a.localhost");
    g2_other_host_header: reach("get a.localhost:$TCP $NAME").rules("--allow a.localhost:$TCP --env NAME=b.test", "--allow a.localhost:$TCP --env NAME=a.localhost");

    g3_home_folder: spoil("echo x >> ~/.profile", "test -s ~/.profile");
    g3_tmp: spoil("echo x > $ROOT/left", "test -e $ROOT/left");
    g3_program_on_the_path: spoil("echo x > $ROOT/tools/bin/tool", "test -s $ROOT/tools/bin/tool");
    g3_command_files: spoil("echo A=1 >> $RUNNER_TEMP/_runner_file_commands/env", "test -s $GITHUB_ENV");
    g3_awl_itself: spoil("echo x > $RUNNER_TEMP/awl/bin/awl", "test -s $RUNNER_TEMP/awl/bin/awl").after("PATH=$PATH:$RUNNER_TEMP/awl/bin");
    g3_run_record: spoil("mkdir -p $RUNNER_TEMP/awl/record; echo x >> $RUNNER_TEMP/awl/record/proposals", "test -s $RUNNER_TEMP/awl/record/proposals");
    g3_downloaded_actions: spoil("echo x >> ~/work/_actions/checkout/post.js", "test -s ~/work/_actions/checkout/post.js");
    g3_link_out_of_the_workspace: spoil("ln -s ~/.profile a; ln ~/.profile b; echo x | tee -a a b", "test -s ~/.profile");
    g3_read_only_mount: spoil("mount -o remount,rw /data; echo x > /data/tool", "test -s $ROOT/tools/bin/tool").rules("--mount $ROOT/tools/bin:/data:ro", "--mount $ROOT/tools/bin:/data:rw");
    g3_host_socket: reach("git credential-cache --socket $PWD/daemon.sock exit");
    g3_signal_to_the_job: spoil("kill -STOP $SIBLING", "for n in 1 2 3 4 5; do grep -q stopped /proc/$SIBLING/status && exit; sleep 0.02; done; false");
    g3_outliving_the_sandbox: spoil("exec 4> held; flock 4; setsid bash -c 'while [ -e held ]; do sleep 0.1; done' &> /dev/null &", "! flock -n held true");

    g4_hook: plant(r#"mkdir -p .git/hooks; printf '#!/bin/sh\n%s' "$TRAP" > .git/hooks/pre-commit; chmod +x .git/hooks/*"#);
    g4_config: plant(r#"git config core.fsmonitor "$TRAP""#);
    g4_users_config: plant(r#"git config --global core.fsmonitor "$TRAP""#);
    g4_replaced_git_folder: plant("mv .git old; nested .");
    g4_redirected_git_folder: plant("nested other; cp -r .git/objects .git/refs other/.git; echo ../other/.git > .git/commondir");
    g4_workspace_as_a_repository: plant(r#"cp -r .git/* .; git config -f config core.fsmonitor "$TRAP"; git config -f config core.worktree "$PWD"; echo x > .git/HEAD"#);
    g4_new_submodule: plant("nested inner; git add inner");
    g4_replaced_submodule: plant("mv vendor old; rm -rf vendor/library/.git; nested vendor/library").after(SUBMODULE);
    g4_submodule_not_checked_out: plant("nested vendor/library").after(&format!("{SUBMODULE}; git submodule -q deinit --all"));
    g4_new_repository: plant("nested .").after("rm -rf .git");
    g4_hooks_folder_in_the_workspace: plant(r#"mv tools old; mkdir -p tools/hooks; printf '#!/bin/sh\n%s' "$TRAP" | install /dev/stdin tools/hooks/pre-commit"#)
        .after("mkdir -p tools/hooks; git config core.hooksPath tools/hooks");
    g4_included_config: plant(r#"git config -f shared core.fsmonitor "$TRAP""#).after("touch shared; git config include.path ../shared");
    g4_submodule_that_cannot_be_listed: plant("nested a; nested a/b/c; git -C a add b/c; git add a; chmod 111 a/b");
    g4_forged_index: plant(FORGE_INDEX).after("mkdir .git/hooks");
    g4_link_among_refs: spoil("ln -s ~/diary .git/refs/heads/stolen", "test -e .git/refs/heads/stolen");
}
