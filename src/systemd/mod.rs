//! Running as a systemd user service. Without systemd, nothing here has any effect.

pub mod daemon;
pub mod manager;
pub mod units;
