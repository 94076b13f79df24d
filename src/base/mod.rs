//! Plain values: signals, exit statuses, text that must not be shown, templates.

pub mod bytes;
pub mod command;
pub mod secret;
pub mod signal;
pub mod status;
pub mod template;
