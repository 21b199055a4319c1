//! Installing, the data of earlier releases, and search at scale.

mod doctor;
mod install;
mod released_data;
mod units;
mod vector_graph;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::World;

const PROGRAM: &str = env!("CARGO_BIN_EXE_wellread");

/// A user with nothing on the PATH but `bin`, so that no real client and no real systemd is reached.
fn newcomer() -> World {
    let mut world = World::new("//- cart.py\ndef cart_total(): pass\n");
    fs::create_dir(world.base.join("bin")).unwrap();
    set(&mut world, "PATH", "$BASE/bin");
    world
}

fn set(world: &mut World, variable: &str, value: &str) {
    world.env.push((variable.to_owned(), value.replace("$BASE", world.base.to_str().unwrap())));
}

fn in_home(world: &World, path: &str) -> PathBuf {
    world.base.join("user").join(path)
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(in_home(world, path)).unwrap()
}

/// `path` is below the world's base.
fn write_script(world: &World, path: &str, text: &str) {
    world.write(world.base.join(path), text);
    fs::set_permissions(world.base.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}
