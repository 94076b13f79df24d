//! The shape of the source.

use std::fs;
use std::path::Path;

/// The folders in the order of `lib.rs`, each with its code less its tests.
fn folders() -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let names = root
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let code_in = |name: &str| {
        let files = fs::read_dir(source.join(name)).unwrap().map(|entry| entry.unwrap().path());
        let files = files.filter(|path| !path.ends_with("tests.rs") && !path.ends_with("properties.rs"));
        files
            .map(|path| fs::read_to_string(path).unwrap().split("mod tests {").next().unwrap().to_owned())
            .collect()
    };
    names.map(|name| (name.into(), code_in(name))).collect()
}

#[test]
fn each_folder_imports_only_from_those_above_it() {
    let folders = folders();
    assert!(folders.len() > 10);
    for (place, (name, code)) in folders.iter().enumerate() {
        assert!(
            !code.contains("crate::{") && !code.contains("super::super"),
            "{name} hides where it imports from"
        );
        for (below, _) in &folders[place + 1..] {
            assert!(!code.contains(&format!("crate::{below}")), "{name} imports {below}");
        }
    }
}

#[test]
fn the_rule_and_the_life_cycle_make_no_system_call() {
    let calls = [
        "Instant::now",
        ".elapsed()",
        "std::fs",
        "libc::",
        "warn!",
        "info!",
        "process::stat(",
        "sockets::list(",
        "signals::send",
    ];
    for (name, code) in folders().iter().filter(|(name, _)| name == "rule" || name == "lifecycle") {
        let code = code.replace("nix::unistd::Pid", "");
        assert_eq!(calls.iter().chain(&["nix::"]).find(|call| code.contains(**call)), None, "{name}");
    }
}
