//! `--user`.

use crate::support::http::{free_port, get};
use crate::support::{Sandbox, mount_empty};
use std::fs;

fn with_accounts() {
    mount_empty("/etc");
    fs::write("/etc/passwd", "web:x:1234:1235::/home/web:/bin/false\n").unwrap();
    fs::write("/etc/group", "web:x:1235:\nvideo:x:44:web\n").unwrap();
}

#[test]
fn the_app_and_its_hooks_run_as_the_user() {
    needs!(root);
    let sandbox = Sandbox::new();
    for (user, wanted) in
        [("web", "1234 1235 44 /home/web"), ("web:video", "1234 44 /home/web"), ("777", "777 777 /")]
    {
        let show = "sh -c 'echo is $(id -u) $(id -G) $HOME.'";
        let ended = sandbox
            .launch(&format!("drainit --user {user} --post-stop"))
            .args([show])
            .args(shlex::split(show).unwrap())
            .before(with_accounts);
        assert_eq!(ended.spawn().finish().exited(0).count(&format!("is {wanted}.")), 2);
    }
}

#[test]
fn a_change_that_the_kernel_refuses_starts_nothing() {
    let sandbox = Sandbox::new();
    #[cfg(target_arch = "arm")]
    let calls = [libc::SYS_setgroups32, libc::SYS_setgid32, libc::SYS_setuid32];
    #[cfg(not(target_arch = "arm"))]
    let calls = [libc::SYS_setgroups, libc::SYS_setgid, libc::SYS_setuid];
    for call in calls {
        sandbox
            .launch("drainit --user 777 echo ran")
            .refusing(&[call], libc::EPERM)
            .spawn()
            .finish()
            .exited(125)
            .never("ran");
    }
}

#[test]
fn another_users_ports_are_found_without_cap_sys_ptrace() {
    needs!(root);
    let sandbox = Sandbox::new();
    sandbox.program("copy", fs::read(sandbox.dir.join("app")).unwrap());
    let port = free_port();
    // SAFETY: it takes no pointer.
    let as_docker_does = || assert_eq!(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, 19) }, 0);
    let run = sandbox
        .launch(&format!("drainit --user 777 --health :{port} ./copy listen exit=7"))
        .before(as_docker_does)
        .ready();
    assert_eq!(get(port, "/ready"), 200);
    run.stop().exited(7);
}

#[test]
fn the_user_need_not_be_able_to_enter_the_directory_that_it_inherits() {
    needs!(root);
    let sandbox = Sandbox::new();
    fs::set_permissions(&sandbox.dir, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    assert_eq!(sandbox.run("drainit --user 777 --post-stop 'echo ran' echo ran").exited(0).count("ran"), 2);
}

#[test]
fn the_user_can_open_dev_stdout_on_a_pipe_and_on_a_terminal() {
    needs!(root);
    let sandbox = Sandbox::new();
    let launch =
        || sandbox.launch("drainit --user 777 sh -c 'echo out >/dev/stdout && echo err >/dev/stderr'");
    for launch in [launch(), launch().on_terminal()] {
        launch.spawn().finish().exited(0).said(&["out", "err"]);
    }
}

#[test]
fn another_users_pipeline_is_seen_without_cap_sys_ptrace() {
    needs!(root);
    let sandbox = Sandbox::new();
    sandbox.program("copy", fs::read(sandbox.dir.join("app")).unwrap());
    // SAFETY: it takes no pointer.
    let as_docker_does = || assert_eq!(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, 19) }, 0);
    let start = |app| {
        sandbox
            .launch(&format!("drainit --user 777 sh -c './copy {app} | {{ cat; echo published; }}'"))
            .before(as_docker_does)
            .ready()
    };
    start("listen").stop().exited(0).said(&["app done", "published"]);
    start("exit=1").stop().exited(1).said(&["app done"]).never("published");
}
