//! The daemon's unix sockets, which only its own user may use.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};

use crate::api::Caller;
use crate::error::{Context, Result};

pub struct PrivateListener(UnixListener);

impl PrivateListener {
    /// Call only while holding the daemon's lock: any file at `path` is then stale.
    pub fn bind(path: &Path) -> Result<Self> {
        let _ = std::fs::remove_file(path);
        let listening = format!("listen on {}", path.display());
        let listener = UnixListener::bind(path).context(&listening)?;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600)).context(&listening)?;
        Ok(Self(listener))
    }
}

impl axum::serve::Listener for PrivateListener {
    type Io = UnixStream;
    type Addr = Caller;

    async fn accept(&mut self) -> (UnixStream, Caller) {
        loop {
            match self.0.accept().await.and_then(|(stream, _)| Ok((stream.peer_cred()?, stream))) {
                Ok((peer, stream)) if peer.uid() == rustix::process::getuid().as_raw() => {
                    // A client that speaks to the socket directly has no bridge to name its folder.
                    let folder = peer.pid().and_then(|pid| std::fs::read_link(format!("/proc/{pid}/cwd")).ok());
                    return (stream, Caller { folder, is_over_tcp: false });
                }
                Ok((peer, _)) => tracing::warn!(uid = peer.uid(), "refused a connection from another user"),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Caller> {
        Ok(Caller::default())
    }
}
