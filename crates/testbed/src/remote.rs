//! A server on loopback for what programs fetch: charts, Git repositories and plain files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::pki::Identity;
use crate::tools::Tool;

/// Serves a folder's files, the Git repositories in its `git/`, and an OCI registry. It stops when
/// dropped.
pub struct Remote {
    child: Child,
    address: String,
    has_tls: bool,
    dir: TempDir,
    _keys: TempDir,
}

impl Remote {
    /// With a user and password, every request needs them. With an identity, it speaks HTTPS.
    pub fn start(login: Option<(&str, &str)>, identity: Option<&Identity>) -> Self {
        let dir = tempfile::tempdir().expect("create a temporary folder");
        let keys = tempfile::tempdir().expect("create a temporary folder");
        let login = match login {
            Some((user, password)) => format!("{user}:{password}"),
            None => String::new(),
        };
        let mut command = Command::new(Tool::Remotes.bin().join("remotes"));
        command.arg(dir.path()).arg(login);
        if let Some(identity) = identity {
            for (name, pem) in [
                ("crt", &identity.certificate_pem),
                ("key", &identity.key_pem),
            ] {
                fs::write(keys.path().join(name), pem).expect("write the server's identity");
                command.arg(keys.path().join(name));
            }
        }
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("start the server");
        let line = child
            .stdout
            .take()
            .and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        Self {
            address: line.expect("the server's address"),
            child,
            has_tls: identity.is_some(),
            dir,
            _keys: keys,
        }
    }

    /// The folder that it serves.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Such as `127.0.0.1:40123`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Its URL, without a final slash.
    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.has_tls { "https" } else { "http" },
            self.address
        )
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // Waiting closes its input, and that ends it.
        let _ = self.child.wait();
    }
}
