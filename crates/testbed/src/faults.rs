//! A proxy on loopback between a plugin and the API server, which spoils the requests that a test
//! chooses.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;
use tempfile::TempDir;

use crate::control_plane::ControlPlane;
use crate::listener::{Listener, Stream, read_head};
use crate::pki::ring;

/// What goes wrong with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is answered with this status, as a load balancer would, and never reaches the server.
    Refuse(u16),
    /// It gets the 404 of a gateway in Go that has lost its route, which is also the API server's
    /// for an unknown path.
    Unrouted,
    /// Its connection closes before it reaches the server.
    Reset,
    /// It gets no answer, and never reaches the server.
    Stall,
    /// The server carries it out, and the connection closes in place of the reply.
    LoseReply,
    /// It is answered with this JSON, and never reaches the server.
    Answer(&'static str),
    /// It is answered with this status and this body, and never reaches the server.
    Say(u16, &'static str),
    /// It is sent, with this status, to the same path at the API server's own address.
    Redirect(u16),
    /// It reaches the server after this long, asking for plain JSON, as through an old gateway.
    Plain(Duration),
    /// Its reply never ends, and has no line break.
    Flood,
    /// A watch opens, and breaks in the middle of an event.
    CutWatch,
    /// A watch opens, and is told that its version is too old.
    ExpireWatch,
}

/// A request, as a rule sees it.
#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    /// The path and query.
    pub target: String,
}

impl Asked {
    pub fn is_watch(&self) -> bool {
        self.target.contains("watch=")
    }
}

type Rule = Box<dyn FnMut(&Asked) -> Option<Fault> + Send>;
type Gate = Arc<dyn Fn(&Asked) + Send + Sync>;

#[derive(Default)]
struct Script {
    gate: Option<Gate>,
    rule: Option<Rule>,
    spoilt: usize,
}

impl Script {
    fn fault_for(&mut self, asked: &Asked) -> Option<Fault> {
        let rule = self.rule.as_mut()?;
        let fault = rule(asked)?;
        self.spoilt += 1;
        Some(fault)
    }
}

/// It stops listening when dropped.
pub struct FaultProxy {
    script: Arc<Mutex<Script>>,
    files: TempDir,
    _listener: Listener,
}

impl FaultProxy {
    /// Starts a proxy that passes everything on.
    pub fn start(cluster: &ControlPlane) -> Self {
        Self::try_start(cluster).expect("start the fault proxy")
    }

    fn try_start(cluster: &ControlPlane) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(cluster.ca_pem().as_bytes())?)?;
        let tls =
            ClientConfig::builder_with_provider(ring()).with_safe_default_protocol_versions()?;
        let port = cluster
            .address()
            .rsplit(':')
            .next()
            .unwrap_or_default()
            .parse()?;
        let upstream = Upstream {
            port,
            tls: Arc::new(tls.with_root_certificates(roots).with_no_client_auth()),
        };

        let script = Arc::<Mutex<Script>>::default();
        let shared = script.clone();
        let serving = Arc::new(cluster.serving_certificate().server_config()?);
        let listener = Listener::start(serving, move |client| relay(client, &upstream, &shared))?;

        let address = format!("https://127.0.0.1:{}", listener.port());
        let proxy = Self {
            script,
            files: tempfile::tempdir()?,
            _listener: listener,
        };
        fs::write(
            proxy.kubeconfig(),
            cluster
                .plugin_user()
                .kubeconfig_text()
                .replace(cluster.address(), &address),
        )?;
        Ok(proxy)
    }

    /// A kubeconfig that goes through this proxy.
    pub fn kubeconfig(&self) -> PathBuf {
        self.files.path().join("kubeconfig")
    }

    /// Asks `rule` about each request from now on, one at a time.
    pub fn follow(&self, rule: impl FnMut(&Asked) -> Option<Fault> + Send + 'static) {
        *self.script.lock() = Script {
            rule: Some(Box::new(rule)),
            ..Script::default()
        };
    }

    /// Holds each request until `gate` returns, from now until the next rule. Unlike a rule, it is
    /// called for several requests at once.
    pub fn hold(&self, gate: impl Fn(&Asked) + Send + Sync + 'static) {
        self.script.lock().gate = Some(Arc::new(gate));
    }

    /// From now on the server's version is `v1.34.3-gke.1245000`.
    pub fn report_vendor_version(&self) {
        const VERSION: &str =
            r#"{"major": "1", "minor": "34+", "gitVersion": "v1.34.3-gke.1245000"}"#;
        self.follow(|asked| {
            asked
                .target
                .starts_with("/version")
                .then_some(Fault::Answer(VERSION))
        });
    }

    /// Spoils the next request that `chosen` accepts, and no other.
    pub fn once(&self, fault: Fault, chosen: impl Fn(&Asked) -> bool + Send + 'static) {
        let mut fault = Some(fault);
        self.follow(move |asked| fault.take_if(|_| chosen(asked)));
    }

    /// How many requests the current rule has spoilt.
    pub fn spoilt(&self) -> usize {
        self.script.lock().spoilt
    }
}

struct Upstream {
    port: u16,
    tls: Arc<ClientConfig>,
}

impl Upstream {
    /// Sends a request on a connection of its own, and copies the reply until the server closes it.
    fn exchange(&self, request: &[u8], reply: &mut impl Write) -> Result<()> {
        let connection = ClientConnection::new(self.tls.clone(), Ipv4Addr::LOCALHOST.into())?;
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        socket.set_nodelay(true)?;
        let mut server = StreamOwned::new(connection, socket);
        server.write_all(request)?;
        io::copy(&mut server, reply)?;
        Ok(())
    }
}

fn relay(client: &mut Stream, upstream: &Upstream, script: &Mutex<Script>) -> Result<()> {
    let (asked, request) = read_request(client)?;
    let gate = script.lock().gate.clone();
    if let Some(gate) = gate {
        gate(&asked);
    }
    let fault = script.lock().fault_for(&asked);
    let head = |status: u16, more: &str| {
        format!(
            "HTTP/1.1 {status} \r\nContent-Type: application/json\r\n\
             Connection: close\r\n{more}\r\n"
        )
    };
    let answer = match fault {
        None => return upstream.exchange(&request, client),
        Some(Fault::LoseReply) => return upstream.exchange(&request, &mut io::sink()),
        Some(Fault::Plain(delay)) => {
            std::thread::sleep(delay);
            let request =
                String::from_utf8(request)?.replace("apidiscovery.k8s.io", "unknown.test");
            return upstream.exchange(request.as_bytes(), client);
        }
        Some(Fault::Answer(body)) => {
            head(200, &format!("Content-Length: {}\r\n", body.len())) + body
        }
        Some(Fault::Say(status, body)) => {
            head(status, &format!("Content-Length: {}\r\n", body.len())) + body
        }
        Some(Fault::Redirect(status)) => {
            let url = format!("https://127.0.0.1:{}{}", upstream.port, asked.target);
            head(status, &format!("Location: {url}\r\nContent-Length: 0\r\n"))
        }
        Some(Fault::Reset) => return Ok(()),
        // Reading ends when the client gives up.
        Some(Fault::Stall) => return Ok(io::copy(client, &mut io::sink()).map(drop)?),
        Some(Fault::Flood) => {
            client.write_all(head(200, "").as_bytes())?;
            return Ok(io::copy(&mut io::repeat(b' '), client).map(drop)?);
        }
        Some(Fault::Refuse(status)) => head(status, "Content-Length: 0\r\n"),
        Some(Fault::Unrouted) => head(404, "Content-Length: 19\r\n") + "404 page not found\n",
        Some(Fault::CutWatch) => {
            head(200, "Transfer-Encoding: chunked\r\n") + "400\r\n{\"type\":\"MODIFIED\",\"obj"
        }
        Some(Fault::ExpireWatch) => {
            let status =
                json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"});
            let event = format!("{}\n", json!({"type": "ERROR", "object": status}));
            head(200, &format!("Content-Length: {}\r\n", event.len())) + &event
        }
    };
    Ok(client.write_all(answer.as_bytes())?)
}

/// One HTTP/1.1 request, marked as the last of its connection.
fn read_request(client: &mut Stream) -> Result<(Asked, Vec<u8>)> {
    let mut reader = BufReader::new(client);
    let head = read_head(&mut reader);
    let mut words = head
        .first()
        .context("no request line")?
        .split(' ')
        .map(str::to_owned);
    let asked = Asked {
        method: words.next().unwrap_or_default(),
        target: words.next().unwrap_or_default(),
    };
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut request = format!("{}\r\nConnection: close\r\n\r\n", head.join("\r\n")).into_bytes();
    reader.take(length.unwrap_or(0)).read_to_end(&mut request)?;
    Ok((asked, request))
}
