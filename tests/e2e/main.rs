//! drainit as users run it: a real process, as PID 1 of a namespace where that is allowed.
//!
//! `TEST_DRAINIT` names another binary to test. `TEST_SUBREAPER=1` does without namespaces.

#[macro_use]
mod support;

mod descriptors;
mod drain;
mod exec;
mod explain;
mod health;
mod hooks;
mod install;
mod launchers;
mod layout;
mod leftovers;
mod options;
mod peers;
mod refused;
mod restart;
mod scripts;
mod secrets;
mod signals;
mod stop;
mod stress;
mod terminal;
mod user;
