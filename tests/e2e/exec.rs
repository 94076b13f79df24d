//! A command that cannot run: the code, and the real cause.

use crate::support::{Sandbox, mount_empty};

/// The least ELF file that the kernel will look at, with a loader if one is named.
fn elf(machine: u16, loader: &str) -> Vec<u8> {
    const WORD: usize = size_of::<usize>();
    let mut file = vec![0; 120];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &[0x7f, b'E', b'L', b'F', WORD as u8 / 4, 1 + u8::from(cfg!(target_endian = "big")), 1]);
    put(16, &2u16.to_ne_bytes());
    put(18, &machine.to_ne_bytes());
    put(24 + WORD, &64usize.to_ne_bytes());
    // ARM's kernel insists on a version of its ABI here.
    put(24 + 3 * WORD, &if cfg!(target_arch = "arm") { 0x0500_0000u32 } else { 0 }.to_ne_bytes());
    put(30 + 3 * WORD, &(8 + 6 * WORD as u16).to_ne_bytes());
    put(32 + 3 * WORD, &1u16.to_ne_bytes());
    put(64, &3u32.to_ne_bytes());
    put(64 + WORD, &120usize.to_ne_bytes());
    put(64 + 4 * WORD, &(loader.len() + 1).to_ne_bytes());
    [&file, loader.as_bytes(), b"\0"].concat()
}

#[test]
fn not_found() {
    let sandbox = Sandbox::new();
    sandbox
        .launch("drainit nope")
        .env("PATH", "/a:/b")
        .spawn()
        .finish()
        .exited(127)
        .said(&[r#""nope": not found in PATH (/a:/b)"#]);
    sandbox.run("drainit 'npm start'").exited(127).said(&["separate words"]);
    sandbox.run("drainit ./nope").exited(127).never("PATH");
    sandbox.run("drainit ''").exited(127);
}

#[test]
fn not_executable_or_a_directory() {
    let sandbox = Sandbox::new();
    sandbox.touch("plain");
    sandbox.run("drainit plain").exited(126).said(&["plain: it is not executable"]);
    sandbox.run("drainit /usr").exited(126).said(&["it is a directory"]);
}

#[test]
fn the_search_goes_on_past_a_file_that_cannot_run() {
    let sandbox = Sandbox::new();
    sandbox.touch("true");
    sandbox.run("drainit true").exited(0).silent();
}

#[test]
fn crlf_after_the_shebang() {
    let sandbox = Sandbox::new();
    for first_line in ["#!/bin/sh", "#!/usr/bin/env sh", "#!/bin/sh -e", "#!/bin/cat"] {
        sandbox.program("start.sh", format!("{first_line}\r\necho ran\r\n"));
        sandbox
            .run("drainit ./start.sh")
            .exited(126)
            .said(&["cannot run ./start.sh: its first line ends in CRLF"]);
    }
}

#[test]
fn a_script_with_crlf_that_would_run_is_not_refused() {
    let sandbox = Sandbox::new();
    sandbox.program("lenient\r", "#!/bin/sh\necho ran\n");
    for first_line in ["#!/usr/bin/env -S echo ran", "#!/usr/bin/env lenient", "#!/bin/echo ran"] {
        sandbox.program("script", format!("{first_line}\r\n"));
        sandbox.run("drainit ./script").exited(0).said(&["ran"]);
    }
}

#[test]
fn a_missing_interpreter_or_loader() {
    let sandbox = Sandbox::new();
    sandbox.program("script", "#! /no/python -u\n");
    sandbox.run("drainit ./script").exited(126).said(&["its interpreter /no/python is missing"]);
    let own = std::fs::read(sandbox.dir.join("drainit")).unwrap();
    sandbox.program("binary", elf(u16::from_ne_bytes([own[18], own[19]]), "/no/ld.so"));
    sandbox.run("drainit binary").exited(126).said(&["its loader /no/ld.so is missing"]);
}

#[test]
fn another_architecture() {
    let sandbox = Sandbox::new();
    // A machine that no emulator claims.
    sandbox.program("binary", elf(4242, ""));
    let both = format!("built for ELF machine 4242, and this is {}", std::env::consts::ARCH);
    assert_eq!(sandbox.run("drainit binary").exited(126).said(&[&both]).lines.len(), 1);
}

#[test]
fn a_script_with_no_shebang_runs_with_sh() {
    let sandbox = Sandbox::new();
    sandbox.program("script", "echo \"ran $1\"; exit 7\n");
    sandbox.run("drainit script 'a b'").exited(7).said(&["ran a b"]);
}

#[test]
fn a_script_with_no_shebang_and_no_sh() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    sandbox.program("script", "exit 7\n");
    sandbox
        .launch("drainit script")
        .before(|| mount_empty("/bin"))
        .spawn()
        .finish()
        .exited(126)
        .said(&["there is no /bin/sh"]);
}
