//! What the tests stand on: a sandbox, a way to run drainit in it, and an app to run.

mod app;
pub mod http;
mod launch;
mod run;
mod sandbox;

pub use launch::open_terminal;
pub use run::{Ended, Run, eventually};
pub use sandbox::{Sandbox, announce, has_namespaces, is_real_root, mount_empty};

/// Leaves the test, and says so, on a machine that cannot run it. CI is meant to run them all.
macro_rules! needs {
    (namespaces) => {
        needs!(crate::support::has_namespaces(), "namespaces")
    };
    (root) => {
        needs!(crate::support::is_real_root() && crate::support::has_namespaces(), "root")
    };
    ($condition:expr, $what:literal) => {
        if !$condition {
            let is_by_choice = std::env::var_os("TEST_SUBREAPER").is_some();
            assert!(std::env::var_os("CI").is_none() || is_by_choice, concat!("this test needs ", $what));
            return crate::support::announce(concat!("NOT RUN, since it needs ", $what));
        }
    };
}

/// Runs before `main`, while there is one thread and Rust has not yet ignored SIGPIPE.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        if std::env::var_os(app::MARKER).is_some() {
            app::main();
        }
        sandbox::gain_namespaces();
    }
    before_main
};
