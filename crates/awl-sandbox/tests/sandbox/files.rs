use std::fs;

use awl_sandbox::{Mount, Sandbox, Spec};
use tempfile::{TempDir, tempdir};

use crate::{output, run, start};

#[cfg(test)]
fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

#[test]
fn a_host_folder_can_stand_for_another_path() {
    let (workspace, scratch) = (folder_with(&[]), folder_with(&[]));
    let sandbox = start(&Spec::system().workspace(&workspace).mount(Mount::writable(&scratch, "/tmp/gh-aw")));
    output(&sandbox, "echo a > a; echo b > /tmp/gh-aw/b");
    assert_eq!(fs::read_to_string(workspace.path().join("a")).unwrap(), "a\n");
    assert_eq!(fs::read_to_string(scratch.path().join("b")).unwrap(), "b\n");
}

#[test]
fn changes_to_a_copy_on_write_folder_end_with_the_sandbox() {
    let on_disk = tempdir().unwrap();
    for storage in [None, Some(on_disk.path().to_owned())] {
        let home = folder_with(&[("old", "old"), ("cache/entry", "entry"), ("token", "secret"), ("config", "secret")]);
        let spec = Spec { storage, ..Spec::system() }
            .mount(Mount::copy_on_write(&home, "/home/a:b,c"))
            .mount(Mount::hidden("/home/a:b,c/token"))
            .mount(Mount::file("/home/a:b,c/config", "clean"));
        let script =
            "cd /home/*; echo er >> old; rm -r cache; mkdir -m 0 locked; echo ed >> config; ls; cat old config";
        assert_eq!(output(&start(&spec), script), "config\nlocked\nold\nolder\ncleaned\n");
        for (name, contents) in [("old", "old"), ("cache/entry", "entry"), ("token", "secret"), ("config", "secret")] {
            assert_eq!(fs::read_to_string(home.path().join(name)).unwrap(), contents);
        }
    }
    assert_eq!(fs::read_dir(on_disk).unwrap().count(), 0);
}

#[test]
fn hidden_and_sealed_paths_hold_in_a_writable_folder() {
    let workspace =
        folder_with(&[("key", "secret"), ("private/key", "secret"), ("private/bin/tool", "tool"), ("fixed/a", "a")]);
    let path = |name: &str| workspace.path().join(name);
    let spec = Spec::system()
        .mount(Mount::read_only(path("private/bin"), path("private/bin")))
        .mount(Mount::hidden(path("key")))
        .mount(Mount::hidden(path("private")))
        .mount(Mount::hidden(path("absent")))
        .mount(Mount::sealed(path("fixed")))
        .workspace(&workspace);
    let sandbox = start(&spec);
    assert_eq!(output(&sandbox, "cat key private/bin/tool; ls private"), "toolbin\n");
    for script in ["echo x > fixed/a", "mv fixed moved", "rm key", "ln key alias", "touch private/new"] {
        assert!(!run(&sandbox, script).exit.success(), "{script}");
    }
    assert_eq!(fs::read_to_string(path("key")).unwrap(), "secret");
}

#[test]
fn a_missing_source_is_named() {
    let error = Sandbox::start(&Spec::system().mount(Mount::read_only("/no/such/folder", "/data"))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the sandbox could not start: cannot mount /no/such/folder at /data: No such file or directory (os error 2)"
    );
}

/// As `/etc/resolv.conf` is on most systems.
#[test]
fn a_file_can_stand_in_for_a_link_that_leads_nowhere() {
    let folder = folder_with(&[]);
    std::os::unix::fs::symlink("../run/absent", folder.path().join("link")).unwrap();
    let spec =
        Spec::system().mount(Mount::read_only(&folder, "/settings")).mount(Mount::file("/settings/link", "ours"));
    assert_eq!(output(&start(&spec), "cat /settings/link"), "ours");
}
