//! `--install`.

use crate::support::Sandbox;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::stat::{Mode, umask};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn it_copies_itself_to_a_file_or_into_a_directory_for_any_user_to_run() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.dir.join("bin")).unwrap();
    sandbox.touch("old");
    for (path, made) in
        [("bin", "bin/drainit"), ("bin/", "bin/drainit"), ("bin/init", "bin/init"), ("old", "old")]
    {
        let launch = sandbox.launch(&format!("drainit --install {path}")).before(|| _ = umask(Mode::S_IRWXO));
        launch.spawn().finish().exited(0).silent();
        let copy = sandbox.dir.join(made);
        assert!(fs::read(&copy).unwrap() == fs::read(sandbox.dir.join("drainit")).unwrap());
        assert_eq!(fs::metadata(copy).unwrap().permissions().mode() & 0o777, 0o755);
    }
    assert_eq!(fs::read_dir(sandbox.dir.join("bin")).unwrap().count(), 2);
}

#[test]
fn a_copy_that_fails_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.dir.join("bin")).unwrap();
    fs::write(sandbox.dir.join("bin/drainit"), "old").unwrap();
    let launch = sandbox
        .launch("drainit --install bin")
        .before(|| setrlimit(Resource::RLIMIT_FSIZE, 4096, 4096).unwrap());
    launch.spawn().finish().exited(125).said(&["--install bin/drainit"]);
    assert_eq!(fs::read_to_string(sandbox.dir.join("bin/drainit")).unwrap(), "old");
    assert_eq!(fs::read_dir(sandbox.dir.join("bin")).unwrap().count(), 1);
    for path in ["none/", "none/drainit", "/dev/null"] {
        sandbox.run(&format!("drainit --install {path}")).exited(125);
    }
}
