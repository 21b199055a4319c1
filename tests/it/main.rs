//! Tests that drive the real binary. They are one program, because each program costs a link.

mod dependencies;
mod docs;
mod edits;
mod graph;
mod lifecycle;
mod reading;
mod support;
