//! Small servers on loopback that stand between a client and the API server, or in its place.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use testbed::{ControlPlane, block_on};
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;

/// A port that is ours, and refuses connections until something is served on it.
pub struct Port(TcpSocket);

impl Port {
    pub fn closed() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}", self.0.local_addr().unwrap())
    }

    /// Passes every connection to the shared cluster, whatever it asks for in its `greeting`.
    pub fn relay(self, greeting: fn(&mut TcpStream) -> io::Result<String>) -> Server {
        let target = ControlPlane::shared()
            .address()
            .trim_start_matches("https://");
        self.serve(move |mut client, heard| {
            let asked = greeting(&mut client)?;
            heard.lock().unwrap().push(asked);
            let server = TcpStream::connect(target)?;
            let pipe = |mut from: &TcpStream, mut to: &TcpStream| {
                io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both))
            };
            thread::scope(|scope| {
                scope.spawn(|| pipe(&client, &server));
                pipe(&server, &client)
            })
        })
    }

    fn serve(
        self,
        handle: impl Fn(TcpStream, &Mutex<Vec<String>>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Server {
        let listener: TcpListener = block_on(async { self.0.listen(128)?.into_std() }).unwrap();
        listener.set_nonblocking(false).unwrap();
        let server = Server {
            address: listener.local_addr().unwrap().to_string(),
            heard: Arc::default(),
        };
        let shared = Arc::new((handle, server.heard.clone()));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.0(client, &shared.1));
            }
        });
        server
    }
}

pub struct Server {
    address: String,
    heard: Arc<Mutex<Vec<String>>>,
}

/// What a scripted server does with a request.
pub enum Answer {
    Json(u16, Value),
    Redirect(u16, String),
    Reset,
    Silence,
}

impl Answer {
    pub fn version(minor: u32) -> Self {
        Self::Json(
            200,
            json!({"major": "1", "minor": minor.to_string(), "gitVersion": format!("v1.{minor}.0")}),
        )
    }

    pub fn refusal(code: u16, message: &str) -> Self {
        Self::Json(
            code,
            json!({"kind": "Status", "code": code, "message": message}),
        )
    }
}

impl Server {
    /// Plain HTTP. The script gets the request, and how many came before it.
    pub fn scripted(script: impl Fn(&str, usize) -> Answer + Send + Sync + 'static) -> Self {
        Port::closed().serve(move |mut client, heard| {
            let mut request = head(&mut client)?;
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            (&client).take(length.unwrap_or(0)).read_to_string(&mut request)?;
            let earlier = {
                let mut heard = heard.lock().unwrap();
                heard.push(request.clone());
                heard.len() - 1
            };
            match script(&request, earlier) {
                Answer::Json(code, body) => {
                    let body = body.to_string();
                    write!(
                        client,
                        "HTTP/1.1 {code} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                        body.len()
                    )
                }
                Answer::Redirect(code, url) => write!(
                    client,
                    "HTTP/1.1 {code} -\r\nconnection: close\r\nlocation: {url}\r\n\r\n"
                ),
                Answer::Reset => Ok(()),
                Answer::Silence => io::copy(&mut client, &mut io::sink()).map(drop),
            }
        })
    }

    /// The same server at a second port, under a certificate from the shared cluster's authority.
    pub fn behind_tls(&self) -> Self {
        let tls = TlsAcceptor::from(Arc::new(
            ControlPlane::shared()
                .serving_certificate()
                .server_config()
                .unwrap(),
        ));
        let plain = self.address.clone();
        Port::closed().serve(move |client, _| {
            client.set_nonblocking(true)?;
            block_on(async {
                let mut client = tls.accept(tokio::net::TcpStream::from_std(client)?).await?;
                let mut server = tokio::net::TcpStream::connect(&plain).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server)
                    .await
                    .map(drop)
            })
        })
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}", self.address)
    }

    /// Each request, or each greeting of a relay.
    pub fn heard(&self) -> Vec<String> {
        self.heard.lock().unwrap().clone()
    }
}

pub fn direct(_: &mut TcpStream) -> io::Result<String> {
    Ok(String::new())
}

pub fn http_proxy(client: &mut TcpStream) -> io::Result<String> {
    let request = head(client)?;
    client
        .write_all(b"HTTP/1.1 200 OK\r\n\r\n")
        .map(|()| request)
}

/// SOCKS5 with no login, for a host that is given by name.
pub fn socks_proxy(client: &mut TcpStream) -> io::Result<String> {
    take(client, 3)?;
    client.write_all(&[5, 0])?;
    let length = take(client, 5)?[4];
    let host = take(client, length.into())?;
    take(client, 2)?;
    client
        .write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        .map(|()| String::from_utf8_lossy(&host).into_owned())
}

fn take(client: &mut TcpStream, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    client.read_exact(&mut bytes).map(|()| bytes)
}

fn head(client: &mut TcpStream) -> io::Result<String> {
    let mut bytes = Vec::new();
    while !bytes.ends_with(b"\r\n\r\n") {
        bytes.extend(take(client, 1)?);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
