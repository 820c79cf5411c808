//! The command lines and start-up of etcd, kube-apiserver and kube-controller-manager.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rcgen::KeyPair;
use serde_json::json;
use sha2::{Digest, Sha256};
use socket2::{Domain, Socket, Type};

use super::processes::{Group, Process};
use super::users::User;
use crate::api::Api;
use crate::pki::Pki;
use crate::wait::poll;

/// The user of the testbed itself, the node and the controllers. It is not audited.
pub(super) const ADMIN: &str = "testbed";
/// The user of the plugin under test.
pub(super) const PLUGIN: &str = "pulumi";

/// A socket file in the scratch directory. etcd wants its name to look like a host and a port.
const ETCD_URL: &str = "unix://etcd.sock:0";

const ETCD_FLAGS: &[&str] = &[
    "--data-dir=etcd",
    "--listen-peer-urls=http://127.0.0.1:0",
    "--logger=zap",
    "--log-level=error",
];

const APISERVER_FLAGS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--permit-port-sharing",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=serving.crt",
    "--tls-private-key-file=serving.key",
    "--client-ca-file=ca.crt",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--service-account-key-file=accounts.pub",
    "--service-account-signing-key-file=accounts.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-cluster-ip-range=10.96.0.0/12",
    "--allow-privileged",
    "--kubelet-preferred-address-types=InternalIP",
    "--audit-policy-file=audit-policy.json",
    "--audit-log-path=audit.log",
    "--audit-log-maxsize=10000",
    "--enable-priority-and-fairness=false",
    "--max-requests-inflight=0",
    "--max-mutating-requests-inflight=0",
    "--profiling=false",
    "--disable-admission-plugins=TaintNodesByCondition",
];

const NO_WEBHOOKS: &str =
    "--disable-admission-plugins=ValidatingAdmissionWebhook,MutatingAdmissionWebhook";

const CONTROLLER_FLAGS: &[&str] = &[
    "--secure-port=0",
    "--leader-elect=false",
    // Every release takes these short names.
    "--controllers=*,-nodelifecycle,-horizontalpodautoscaling,-ttl,-attachdetach",
    "--service-account-private-key-file=accounts.key",
    "--root-ca-file=ca.crt",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
    "--concurrent-namespace-syncs=30",
    "--concurrent-gc-syncs=50",
    "--profiling=false",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub webhooks: bool,
    pub without_controllers: bool,
    pub apiserver_flags: Vec<String>,
}

/// The fields drop in order: processes first, then their directory.
pub(super) struct Servers {
    controllers: Option<Process>,
    apiserver: Mutex<Option<Process>>,
    etcd: Mutex<Process>,
    apiserver_flags: Vec<String>,
    api: Api,
    pki: Pki,
    binaries: PathBuf,
    _port: Socket,
    group: Group,
}

impl Servers {
    pub fn start(options: &Options) -> Result<Self> {
        let binaries = crate::tools::kubernetes();
        let group = Group::new()?;
        let pki = Pki::new()?;
        write_files(group.directory(), &pki)?;

        let mut etcd = Command::new(binaries.join("etcd"));
        etcd.args(ETCD_FLAGS).args([
            "--listen-client-urls",
            ETCD_URL,
            "--advertise-client-urls",
            ETCD_URL,
        ]);
        let etcd = Mutex::new(group.spawn("etcd", &mut etcd)?);

        let (socket, port) = reserve_port()?;
        let mut apiserver_flags = vec![
            format!("--secure-port={port}"),
            format!("--etcd-servers={ETCD_URL}"),
        ];
        if !options.webhooks {
            apiserver_flags.push(NO_WEBHOOKS.to_owned());
        }
        apiserver_flags.extend_from_slice(&options.apiserver_flags);
        let api = Api::new(
            format!("https://127.0.0.1:{port}"),
            &pki.ca_pem,
            token(&pki, ADMIN),
        )?;

        let apiserver = Mutex::new(None);
        let mut servers = Self {
            controllers: None,
            apiserver,
            etcd,
            apiserver_flags,
            api,
            pki,
            binaries,
            _port: socket,
            group,
        };
        servers.start_apiserver()?;
        if !options.without_controllers {
            servers.controllers = Some(servers.start_controllers()?);
        }
        Ok(servers)
    }

    pub fn start_apiserver(&self) -> Result<()> {
        let mut command = self.command("kube-apiserver");
        command.args(APISERVER_FLAGS).args(&self.apiserver_flags);
        let mut process = self.group.spawn("kube-apiserver", &mut command)?;
        self.await_path(&mut process, "/readyz")?;
        self.await_path(&mut process, "/api/v1/namespaces/default")?;
        *self.apiserver.lock() = Some(process);
        Ok(())
    }

    pub fn stop_apiserver(&self) {
        self.apiserver.lock().take();
    }

    fn start_controllers(&self) -> Result<Process> {
        let mut command = self.command("kube-controller-manager");
        command
            .args(CONTROLLER_FLAGS)
            .arg("--kubeconfig")
            .arg(self.user(ADMIN, self.token(ADMIN))?.kubeconfig);
        let mut process = self.group.spawn("kube-controller-manager", &mut command)?;
        self.await_path(
            &mut process,
            "/api/v1/namespaces/default/serviceaccounts/default",
        )?;
        Ok(process)
    }

    /// Waits until the API server serves `path`, unless `process` or etcd ends first.
    fn await_path(&self, process: &mut Process, path: &str) -> Result<()> {
        let outcome = poll(|| {
            let etcd = self.etcd.lock().check_running();
            if let Err(ended) = etcd.and_then(|()| process.check_running()) {
                return Some(Err(ended));
            }
            match self.api.send("GET", path, None) {
                Ok(reply) if reply.code == 200 => Some(Ok(())),
                _ => None,
            }
        });
        outcome.unwrap_or_else(|| Err(anyhow!("{path} was never served:\n{}", process.log_tail())))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        // Collecting garbage less often saves much of the start-up time.
        command.env("GOGC", "300");
        command
    }

    /// Writes a kubeconfig for the holder of `token`.
    pub fn user(&self, name: &str, token: String) -> Result<User> {
        User::write(
            self.directory(),
            self.api.address(),
            &self.pki.ca_pem,
            name,
            token,
        )
    }

    pub fn token(&self, user: &str) -> String {
        token(&self.pki, user)
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn pki(&self) -> &Pki {
        &self.pki
    }

    pub fn directory(&self) -> &Path {
        self.group.directory()
    }

    pub fn audit_log(&self) -> PathBuf {
        self.directory().join("audit.log")
    }
}

/// A bearer token that only those who can read the scratch directory know.
fn token(pki: &Pki, user: &str) -> String {
    hex::encode(
        Sha256::new()
            .chain_update(&pki.serving.key_pem)
            .chain_update(user)
            .finalize(),
    )
}

/// Binds a port without listening on it. The API server shares it, and nobody else is given it,
/// even over a restart.
fn reserve_port() -> Result<(Socket, u16)> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_port(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    let port = socket
        .local_addr()?
        .as_socket()
        .context("the socket has no address")?
        .port();
    Ok((socket, port))
}

fn write_files(directory: &Path, pki: &Pki) -> Result<()> {
    let accounts = KeyPair::generate()?;
    let tokens = [ADMIN, PLUGIN]
        .map(|user| format!("{},{user},{user},system:masters\n", token(pki, user)))
        .concat();
    let audit_policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitManagedFields": true,
        "rules": [{"level": "None", "users": [ADMIN, "system:apiserver"]}, {"level": "Metadata"}],
    });
    for (name, content) in [
        ("ca.crt", &pki.ca_pem),
        ("serving.crt", &pki.serving.certificate_pem),
        ("serving.key", &pki.serving.key_pem),
        ("accounts.key", &accounts.serialize_pem()),
        ("accounts.pub", &accounts.public_key_pem()),
        ("tokens.csv", &tokens),
        ("audit-policy.json", &audit_policy.to_string()),
    ] {
        fs::write(directory.join(name), content)?;
    }
    Ok(())
}
