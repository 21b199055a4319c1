//! What `benches/stress.py` does at scale, for the cases that need no scale.

mod damage;
mod full_disk;
mod panics;
mod requests;
