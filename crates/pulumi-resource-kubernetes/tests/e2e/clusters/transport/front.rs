//! Certificates made by OpenSSL, and the server of `front.py` that presents one.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::configuration::{certify, kubeconfig};

pub const P256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
pub const P384: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-384";
pub const P521: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-521";
pub const AUTHORITY: &str = "-addext basicConstraints=critical,CA:TRUE";
pub const LOOPBACK: &str = "-addext subjectAltName=IP:127.0.0.1";
pub const BY_CA: &str = "-CA ca.crt -CAkey ca.key";

/// A folder with the authority `ca`.
pub struct Pki(TempDir);

pub struct Front {
    process: Child,
    url: String,
}

impl Pki {
    pub fn new(authority: &[&str]) -> Self {
        let pki = Self(tempfile::tempdir().unwrap());
        pki.issue("ca", authority);
        pki
    }

    /// With a certificate `server` that has nothing unusual about it.
    pub fn plain() -> Self {
        let pki = Self::new(&[P256, AUTHORITY]);
        pki.issue("server", &[P256, BY_CA, LOOPBACK]);
        pki
    }

    pub fn issue(&self, name: &str, flags: &[&str]) {
        certify(self.0.path(), name, &format!("-x509 {}", flags.join(" ")));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The fields of a cluster entry that trusts `ca`.
    pub fn trust(&self) -> Value {
        json!({"certificate-authority": self.path("ca.crt")})
    }

    pub fn serve(&self, arguments: &[&str]) -> Front {
        let mut process = Command::new(testbed::tools::python())
            .args(["-c", include_str!("front.py")])
            .args(arguments)
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = format!("https://127.0.0.1:{}", lines.next().unwrap().unwrap());
        Front { process, url }
    }
}

impl Front {
    pub fn kubeconfig(&self, mut cluster: Value, mut user: Value) -> Value {
        cluster["server"] = self.url.clone().into();
        // Without one, kubectl asks for a password.
        user["token"] = "unused".into();
        kubeconfig(&cluster, &user)
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        // This closes its standard input first.
        self.process.wait().unwrap();
    }
}
