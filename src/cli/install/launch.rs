//! How to start this program from a client or a service, which lacks the shell's environment.

use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::programs;

/// All that install may record. Without these, a daemon would use other folders than the shell's.
pub const VARIABLES: [&str; 5] = ["PATH", "WELLREAD_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

pub struct Launch {
    pub program: String,
    pub environment: Vec<(&'static str, String)>,
}

impl Launch {
    pub fn of_this_program(home: &Home) -> Result<Self> {
        let path = lasting_path();
        let running =
            std::env::current_exe().and_then(|file| file.canonicalize()).context("find the wellread program")?;
        // A link on the PATH outlives an upgrade; the versioned file that it points to may not.
        let program = programs::find("wellread", &path)
            .filter(|found| found.canonicalize().is_ok_and(|file| file == running))
            .unwrap_or(running);
        let mut environment = vec![("PATH", path)];
        if home.is_custom {
            environment.push(("WELLREAD_HOME", text(&home.config)?));
        }
        for name in VARIABLES.into_iter().filter(|name| name.starts_with("XDG_")) {
            if let Some(folder) = std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute()) {
                environment.push((name, text(&folder)?));
            }
        }
        Ok(Self { program: text(&program)?, environment })
    }
}

/// This shell's PATH, less what belongs to one project or one login.
fn lasting_path() -> String {
    let active_environment = std::env::var_os("VIRTUAL_ENV").map(|folder| PathBuf::from(folder).join("bin"));
    let mut kept: Vec<String> = Vec::new();
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        if !folder.is_absolute()
            || folder.ends_with("node_modules/.bin")
            || Some(&folder) == active_environment.as_ref()
        {
            continue;
        }
        // fnm gives each shell a link of its own to the Node in use.
        let is_fleeting = folder.components().any(|part| part.as_os_str() == "fnm_multishells");
        let folder = if is_fleeting { crate::home::resolve(&folder) } else { folder };
        if let Some(folder) = folder.to_str().filter(|text| folder.is_dir() && !kept.iter().any(|kept| kept == text)) {
            kept.push(folder.to_owned());
        }
    }
    if kept.is_empty() { "/usr/local/bin:/usr/bin:/bin".to_owned() } else { kept.join(":") }
}

fn text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not valid UTF-8, so no settings file can name it. Use another folder.",
            path.display()
        ))
    })
}
