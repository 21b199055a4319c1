//! `gather_context` over scripted upstream servers.

mod adapters;
mod answers;
mod fixtures;
mod routing;
mod supervision;
