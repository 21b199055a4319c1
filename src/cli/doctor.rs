//! `doctor`: names each problem with its remedy.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::session::{Session, typed};
use crate::api::Answer;
use crate::api::status::{GetStatus, Report};
use crate::config::{Config, Secrets};
use crate::error::Result;
use crate::protocol::client;

#[derive(Serialize)]
struct Finding {
    subject: String,
    ok: bool,
    detail: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, subject: impl Into<String>, outcome: Result<String, String>) {
        self.0.push(Finding {
            subject: subject.into(),
            ok: outcome.is_ok(),
            detail: outcome.unwrap_or_else(|problem| problem),
        });
    }

    fn check_config(&mut self, config: &Config, secrets: &Secrets, path: &str) {
        for name in config.named_secrets() {
            self.add("key", secrets.get(name).map(|_| format!("{name} is set")).map_err(|error| error.message));
        }
        for repo in &config.repos {
            let problem = match repo.test_command.first() {
                _ if !repo.path.is_dir() => {
                    Some("The folder does not exist. Correct `path` under [[repos]].".to_owned())
                }
                Some(program) => missing_program(program, &repo.path, path),
                None => None,
            };
            self.0.extend(problem.map(|detail| Finding {
                subject: repo.path.display().to_string(),
                ok: false,
                detail,
            }));
        }
    }

    fn check_daemon(&mut self, config: &Config, report: &Report, path: &str) {
        for actor in report.actors.iter().filter(|actor| actor.state != "running") {
            self.add(
                &actor.name,
                Err(format!(
                    "It is restarting after: {}. See the daemon's log.",
                    actor.last_failure.as_deref().unwrap_or("a failure")
                )),
            );
        }
        for repo in &report.repos {
            let problem = repo.error.clone().or(repo.note.clone());
            self.add(
                format!("repository {}", repo.identifier),
                problem.map_or_else(|| Ok(format!("{}, {} files", repo.status, repo.total_files)), Err),
            );
        }
        for server in &report.servers {
            let settings = config.servers.iter().find(|settings| settings.name == server.name && settings.enabled);
            let missing = settings.and_then(|settings| {
                missing_program(
                    settings.command.as_ref()?,
                    Path::new("/"),
                    settings.env.get("PATH").map_or(path, String::as_str),
                )
            });
            let failure = server
                .error
                .as_ref()
                .map(|cause| format!("{}: {cause}. Check its entry under [[servers]].", server.state));
            self.add(
                format!("server {}", server.name),
                missing.or(failure).map_or_else(|| Ok(server.state.clone()), Err),
            );
        }
    }
}

fn missing_program(program: &str, folder: &Path, path: &str) -> Option<String> {
    let is_runnable = |file: &Path| {
        file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
    };
    let is_found = if program.contains('/') {
        is_runnable(&folder.join(program))
    } else {
        std::env::split_paths(path).any(|folder| is_runnable(&folder.join(program)))
    };
    (!is_found)
        .then(|| format!("`{program}` is not on the daemon's PATH. Install it, or give its full path in the config."))
}

impl Session {
    /// Returns whether all is well.
    pub async fn doctor(&self) -> Result<bool> {
        let mut findings = Findings::default();
        let settings = Config::load(&self.home).and_then(|config| Ok((config, Secrets::load(&self.home)?)));
        findings.add(
            "config",
            settings.as_ref().map(|_| self.home.config_file().display().to_string()).map_err(ToString::to_string),
        );
        if let Ok((config, secrets)) = &settings {
            let report = async { typed::<Report>(&self.connect().await?.call(&GetStatus::default()).await?) }.await;
            let state = report
                .as_ref()
                .map(|report| format!("{}, pid {}", report.version, report.pid))
                .map_err(ToString::to_string);
            findings.add("daemon", client::version_mismatch(&self.home).filter(|_| state.is_ok()).map_or(state, Err));
            // The daemon may have been started by systemd or an editor, with less on its PATH than this shell.
            let environment = report
                .as_ref()
                .ok()
                .and_then(|report| std::fs::read_to_string(format!("/proc/{}/environ", report.pid)).ok());
            let path = environment
                .and_then(|all| Some(all.split('\0').find_map(|entry| entry.strip_prefix("PATH="))?.to_owned()))
                .or_else(|| std::env::var("PATH").ok())
                .unwrap_or_default();
            findings.check_config(config, secrets, &path);
            report.iter().for_each(|report| findings.check_daemon(config, report, &path));
        }
        let is_well = findings.0.iter().all(|finding| finding.ok);
        let lines: Vec<String> = findings
            .0
            .iter()
            .map(|finding| {
                format!("{:<8}{}: {}", if finding.ok { "ok" } else { "PROBLEM" }, finding.subject, finding.detail)
            })
            .collect();
        self.output.answer(&Answer { text: lines.join("\n"), data: json!({"ok": is_well, "checks": findings.0}) });
        Ok(is_well)
    }
}
