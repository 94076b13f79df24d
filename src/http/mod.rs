//! Plain HTTP: the hooks' client, `--probe`, and the health endpoint.

pub mod client;
pub mod health;
mod probe;

pub use probe::probe;
