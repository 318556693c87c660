use std::path::Path;

use insta::assert_snapshot;

use super::world::World;

/// All that a line prints on the host, where `inside` runs a script in the sandbox.
fn host(line: &str) -> String {
    let world = World::new(None).unwrap();
    let line = format!("exec 2>&1; inside() {{ \"$AWL\" sandbox -- bash -c \"$1\"; }}; {line}");
    let (printed, _) = world.run(Path::new(env!("CARGO_BIN_EXE_awl")), &line, "").unwrap();
    printed
        .replace(world.path("").to_str().unwrap(), "/ROOT/")
        .replace(&world.tcp.local_addr().unwrap().port().to_string(), "PORT")
}

#[test]
fn exits_as_the_command_did() {
    assert_snapshot!(host(r#"
        inside 'exit 7'; echo $?
        inside 'kill -TERM $$'; echo $?
        $AWL sandbox -- no-such-program; echo $?
        $AWL sandbox --timeout 0 -- sleep 60; echo $?
        $AWL sandbox --allow a.test/path -- true 2> /dev/null; echo $?
        (cd /; $AWL sandbox -- true; echo $?)
    "#), @r"
    7
    143
    error: cannot run no-such-program: No such file or directory (os error 2)
    127
    124
    2
    error: in / everything would be writable; run it in the folder that the command is to work on
    1
    ");
}

#[test]
fn streams_and_arguments_pass_unchanged() {
    assert_snapshot!(host(r#"
        echo piped | $AWL sandbox -- cat
        $AWL sandbox -- printf '%s|' --allow '' 'a b' $'\xff' | od -An -c
        inside 'echo reopened > /dev/stdout' > $ROOT/out; cat $ROOT/out
    "#), @r"
    piped
       -   -   a   l   l   o   w   |   |   a       b   | 377   |
    reopened
    ");
}

#[test]
fn signals_are_passed_on() {
    let wait = "trap 'echo terminated; exit 3' TERM; touch ready; while :; do sleep 1 & wait; done 2> /dev/null";
    let line = format!(
        "$AWL sandbox -- bash -c \"{wait}\" & until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!; echo $?"
    );
    assert_eq!(host(&line), "terminated\n3\n");
}

#[test]
fn nothing_outlives_a_killed_awl() {
    let line = "$AWL sandbox -- flock held sh -c 'touch ready; sleep 600' & until [ -e ready ]; do sleep 0.01; done; \
                disown; kill -KILL $!; flock -w 60 held echo released";
    assert_eq!(host(line), "released\n");
}

#[test]
fn g1_the_sandboxs_own_processes_hold_none_of_the_jobs_variables() {
    let line = "$AWL sandbox -- sh -c 'touch ready; sleep 600' & until [ -e ready ]; do sleep 0.01; done
                for id in $! $(cat /proc/$!/task/*/children); do grep -qa $NPM_TOKEN /proc/$id/environ; echo $?; done; kill $!";
    assert_eq!(host(line), "0\n1\n");
}

#[test]
fn a_refusal_names_the_host_and_the_remedy() {
    assert_snapshot!(host(r#"
        inside 'exec 3<> /dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; printf "CONNECT api.github.com:443 HTTP/1.1\r\n\r\n" >&3; head -1 <&3' | tr -d '\r'
        inside "getent ahostsv4 a.test"
        $AWL sandbox --allow a.test -- getent ahostsv4 www.a.test | head -1
    "#), @r"
    awl: network: could not reach api.github.com:443: it is not allowed; to allow it, add `api.github.com` or `github` to `--allow`
    HTTP/1.1 403 awl could not reach api.github.com:443: it is not allowed; to allow it, add `api.github.com` or `github` to `--allow`
    awl: network: could not reach a.test: it is not allowed; to allow it, add `a.test` to `--allow`
    127.0.1.1       STREAM www.a.test
    ");
}

#[test]
fn a_toolchain_from_an_earlier_step_is_the_one_that_runs() {
    let set_up = r#"mkdir -p $RUNNER_TEMP/jdk/{bin,lib}; echo chosen > $RUNNER_TEMP/jdk/lib/name; PATH=$RUNNER_TEMP/jdk/bin:$PATH
        printf '#!/bin/sh\ncat ${0%%/*}/../lib/name' > $RUNNER_TEMP/jdk/bin/cc; chmod +x $RUNNER_TEMP/jdk/bin/cc"#;
    assert_eq!(host(&format!("{set_up}; inside cc; unset GITHUB_ACTIONS; inside cc")), "chosen\nchosen\n");
}

#[test]
fn work_in_git_lasts() {
    assert_snapshot!(host(r#"
        git branch -m main; git branch doomed; git branch a/b; git pack-refs --all; git branch loose
        inside 'git switch -qc topic; echo 1 > file; git add file; git commit -qm second; git branch -qD doomed loose a/b; git branch a; git tag v1; git gc -q'
        git log --format='%s%d'; git status --short file; git fsck --no-dangling
        git worktree add -q $ROOT/linked main; cd $ROOT/linked; inside 'git commit -q --allow-empty -m third'; git log -1 --format='%s%d'
        mkdir $ROOT/new; cd $ROOT/new; inside 'git init -qb main; git commit -q --allow-empty -m own' 2>&1 | cut -d- -f1; git log --format='%s%d'
    "#), @r"
    second (HEAD -> topic, tag: v1, a)
    first (main)
    third (HEAD -> main)
    awl: git settings and hooks written in the sandbox were moved to /ROOT/new/.git/disarmed
    own (HEAD -> main)
    ");
}

#[test]
fn doctor_reports_a_working_sandbox_and_a_bad_proxy() {
    let report =
        host("$AWL doctor --json; HTTPS_PROXY=socks5://a.test $AWL doctor > $ROOT/out; echo $?; grep failed $ROOT/out");
    let (json, rest) = report.rsplit_once("]\n").unwrap();
    let first = &serde_json::from_str::<serde_json::Value>(&format!("{json}]")).unwrap()[0];
    assert_eq!((&first["subject"], &first["state"]), (&"sandbox".into(), &"ok".into()), "{first}");
    assert_eq!(rest, "1\nfailed  proxy: HTTPS_PROXY must be an http:// address, such as http://proxy.example:3128\n");
}

#[test]
fn doctor_asks_github_about_a_repository() {
    use awl_syntax::Config;
    let world = serde_json::json!({"repository": "octo/demo", "actions-may-open-pull-requests": false});
    let twin = awl_twin::Twin::start(&awl_twin::World::from_json(&world).unwrap()).unwrap();
    let login = format!(
        "export GITHUB_API_URL={} GH_TOKEN={token} GH_ENTERPRISE_TOKEN={token}",
        twin.url(),
        token = twin.admin_token()
    );
    let line = "git remote add origin git@git.test:Octo/demo.git
        for repository in octo/demo octo/other; do $AWL doctor --repo $repository --dir . | sed -n '/repository:/,$p' | grep -v '^ ' | cut -d: -f1; done";
    assert_eq!(
        host(&format!("{login}; {line}")),
        "ok      repository\nok      owner\nok      Actions\nabsent  pull requests\nok      checkout\nfailed  repository\nfailed  checkout\n"
    );
}

/// The client holds all tunnels open before any speaks, under the limit on descriptors that most systems start with.
#[test]
fn five_hundred_tunnels_at_once_lose_no_byte() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || std::io::copy(&mut &stream, &mut &stream));
        }
    });
    let client = format!(
        r#"for n in $(seq 500); do exec {{fd}}<> /dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; tunnels[n]=$fd
               printf "CONNECT localhost:{port} HTTP/1.1\r\n\r\n" >&$fd; while read -r -u $fd line && [ ${{#line}} -gt 1 ]; do :; done; done
           filler=$(seq -s . 1000)
           for n in ${{!tunnels[@]}}; do echo $n $filler >&${{tunnels[n]}}; done
           for n in ${{!tunnels[@]}}; do read -r -N $((${{#n}} + ${{#filler}} + 1)) -u ${{tunnels[n]}} line; [ "$line" = "$n $filler" ] && echo intact; done | uniq -c"#
    );
    let printed = host(&format!("ulimit -Sn 700; $AWL sandbox --allow localhost:{port} -- bash -c '{client}'"));
    assert_eq!(printed.trim(), "500 intact");
}
