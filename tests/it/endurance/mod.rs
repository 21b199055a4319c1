//! What `benches/stress.py` does at scale, for the cases that need no scale.

mod requests;
