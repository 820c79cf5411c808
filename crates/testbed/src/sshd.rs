//! A real OpenSSH server on loopback, with a user of its own that this machine never hears of.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{getgid, getuid};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::Tool;
use crate::wait::eventually;

pub const PASSPHRASE: &str = "open sesame";

/// Run by root, sshd wants a system account and a system folder. So root runs it as this id, in a
/// user namespace.
const UNPRIVILEGED: u32 = 1000;

pub struct Sshd {
    dir: TempDir,
    port: u16,
    pub password: String,
    connections: Arc<AtomicUsize>,
}

fn run(command: &mut Command, input: &str) -> String {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn tool(name: &str) -> Command {
    Command::new(Tool::OpenSsh.bin().join(name))
}

/// Runs OpenSSL on `input`, and returns what it prints.
pub fn openssl(arguments: &[&str], input: &str) -> String {
    run(tool("openssl").args(arguments), input)
}

impl Sshd {
    /// Starts a server. `settings` are lines of `sshd_config`, which override the usual ones.
    pub fn start(settings: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (dir, port) = (
            tempfile::tempdir().unwrap(),
            listener.local_addr().unwrap().port(),
        );
        let password = format!("{:032x}", fastrand::u128(..));
        let server = Self {
            dir,
            port,
            password,
            connections: Arc::default(),
        };
        server.write_files(settings);
        let (dir, connections) = (server.dir.path().to_owned(), server.connections.clone());
        // One sshd for each connection, as under inetd: none outlives its client, and the port is
        // never free.
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .map_while(Result::ok)
                .take_while(|_| dir.exists())
            {
                connections.fetch_add(1, Ordering::Relaxed);
                let mut child = serve(&dir, stream);
                std::thread::spawn(move || child.wait());
            }
        });
        server
    }

    fn write_files(&self, settings: &str) {
        let dir = self.dir.path().display();
        fs::create_dir(self.home()).unwrap();
        self.change_host_keys();
        self.authorize("user", &["-t", "ed25519", "-N", ""]);
        let hash = openssl(&["passwd", "-6", "-stdin"], &self.password);
        let (uid, gid) = if getuid().is_root() {
            (UNPRIVILEGED, UNPRIVILEGED)
        } else {
            (getuid().as_raw(), getgid().as_raw())
        };
        fs::write(
            self.path("passwd"),
            format!("tester:{}:{uid}:{gid}::{dir}/home:/bin/sh\n", hash.trim()),
        )
        .unwrap();
        fs::write(self.path("group"), format!("tester:x:{gid}:\n")).unwrap();
        let config = format!(
            "{settings}\nHostKey {dir}/host\nHostKey {dir}/host-ecdsa\nAuthorizedKeysFile {dir}/authorized\n\
             StrictModes no\nUseDNS no\nPermitOpen 127.0.0.1:*\nSubsystem sftp internal-sftp\n"
        );
        fs::write(self.path("config"), config).unwrap();
    }

    /// Makes this another machine at the same address, and returns its key with no comment.
    pub fn change_host_keys(&self) -> String {
        self.generate("host-ecdsa", &["-t", "ecdsa", "-N", ""]);
        let key = self.generate("host", &["-t", "ed25519", "-N", ""]);
        fs::write(self.path("known"), format!("host {key}")).unwrap();
        key.trim_end_matches(" host\n").to_owned()
    }

    /// Gives the host a certificate for its key, and returns it.
    pub fn certify_host(&self) -> String {
        self.generate("authority", &["-t", "ed25519", "-N", ""]);
        let sign = "-q -h -I host -n 127.0.0.1 -s authority host.pub".split(' ');
        run(tool("ssh-keygen").current_dir(&self.dir).args(sign), "");
        let setting = format!("HostCertificate {}\n", self.path("host-cert.pub").display());
        fs::write(self.path("config"), self.read("config") + &setting).unwrap();
        self.read("host-cert.pub")
    }

    /// Makes a key with these arguments of `ssh-keygen`, and returns its public half.
    pub fn generate(&self, name: &str, arguments: &[&str]) -> String {
        // It would ask before it overwrites one.
        fs::remove_file(self.path(name)).ok();
        run(
            tool("ssh-keygen")
                .args(arguments)
                .args(["-q", "-C", name, "-f"])
                .arg(self.path(name)),
            "",
        );
        self.read(&format!("{name}.pub"))
    }

    /// Makes a key that may log in, and returns its private half.
    pub fn authorize(&self, name: &str, arguments: &[&str]) -> String {
        let mut authorized = File::options()
            .create(true)
            .append(true)
            .open(self.path("authorized"))
            .unwrap();
        authorized
            .write_all(self.generate(name, arguments).as_bytes())
            .unwrap();
        self.read(name)
    }

    /// Starts an agent that holds a key that may not log in, and then one that may.
    pub fn agent(&self) -> Agent {
        self.generate("stranger", &["-t", "ed25519", "-N", ""]);
        let socket = self.path("agent");
        let process = tool("ssh-agent")
            .arg("-Da")
            .arg(&socket)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let agent = Agent { socket, process };
        eventually("the agent to listen", || {
            std::os::unix::net::UnixStream::connect(&agent.socket).ok()
        });
        let keys = ["stranger", "user"].map(|name| self.path(name));
        run(
            tool("ssh-add")
                .arg("-q")
                .args(keys)
                .env("SSH_AUTH_SOCK", &agent.socket),
            "",
        );
        agent
    }

    /// A `connection` that verifies the host and tries once, with these properties as well.
    pub fn connection(&self, more: Value) -> Value {
        let mut connection = json!({
            "host": "127.0.0.1", "port": self.port, "user": "tester", "hostKey": self.read("host.pub"),
            "dialErrorLimit": 0, "perDialTimeout": 0,
        });
        connection
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        connection
    }

    /// A `connection` that works.
    pub fn by_key(&self) -> Value {
        self.connection(json!({"privateKey": self.read("user")}))
    }

    /// OpenSSH's `ssh` or `sftp`, which logs in as [`Sshd::by_key`] does, at a port that leads here.
    /// It reads no settings of this machine's.
    pub fn client(&self, program: &str, port: u16) -> Command {
        let mut client = tool(program);
        if program == "sftp" {
            client.arg("-S").arg(tool("ssh").get_program());
        }
        client.args(["-F", "none", "-i"]).arg(self.path("user"));
        for option in [
            format!("Port={port}").as_str(),
            format!("UserKnownHostsFile={}", self.path("known").display()).as_str(),
            "GlobalKnownHostsFile=none",
            "HostKeyAlias=host",
            "IdentityAgent=none",
            "UpdateHostKeys=no",
            "BatchMode=yes",
        ] {
            client.args(["-o", option]);
        }
        client.arg("tester@127.0.0.1");
        client
    }

    /// Its port on loopback.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// How many connections there have been.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    /// The user's home, where commands run.
    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("read {name}: {error}"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "sshd said:\n{}",
                fs::read_to_string(self.path("log")).unwrap_or_default()
            );
        }
    }
}

fn serve(dir: &Path, stream: TcpStream) -> Child {
    let mut command = tool("sshd");
    if getuid().is_root() {
        command = Command::new("unshare");
        command.args([
            format!("--map-user={UNPRIVILEGED}"),
            format!("--map-group={UNPRIVILEGED}"),
        ]);
        command.arg(tool("sshd").get_program());
    }
    command
        .args(["-i", "-f"])
        .arg(dir.join("config"))
        .arg("-E")
        .arg(dir.join("log"));
    command.env(
        "LD_PRELOAD",
        Tool::OpenSsh.dir().join("lib/libnss_wrapper.so"),
    );
    command
        .env("NSS_WRAPPER_PASSWD", dir.join("passwd"))
        .env("NSS_WRAPPER_GROUP", dir.join("group"));
    command
        .stdin(OwnedFd::from(stream.try_clone().unwrap()))
        .stdout(OwnedFd::from(stream))
        .spawn()
        .unwrap()
}

pub struct Agent {
    pub socket: PathBuf,
    process: Child,
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
