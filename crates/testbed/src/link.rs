//! A slow link: a TCP proxy on loopback that makes a server seem far away.
//!
//! Every byte takes half the round trip in each direction, however many are on their way. A new
//! connection costs a round trip before its first byte leaves, as TCP's handshake does. TLS and
//! HTTP/2 pass through untouched, and so pay for their own handshakes.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

const LOOPBACK: &str = "https://127.0.0.1:";
const CHUNK_BYTES: usize = 64 * 1024;

/// It stops listening when dropped.
pub struct SlowLink {
    address: SocketAddr,
    shared: Arc<Shared>,
    files: TempDir,
}

#[derive(Default)]
struct Shared {
    is_stopped: AtomicBool,
    connections: AtomicUsize,
}

impl SlowLink {
    /// Stands before the server of a kubeconfig of the testbed: a control plane's, a user's or
    /// another proxy's.
    pub fn start(kubeconfig: impl AsRef<Path>, round_trip: Duration) -> Self {
        Self::try_start(kubeconfig.as_ref(), round_trip).expect("start the slow link")
    }

    fn try_start(kubeconfig: &Path, round_trip: Duration) -> Result<Self> {
        let mut config: Value = serde_json::from_slice(&fs::read(kubeconfig)?)?;
        let server = &mut config["clusters"][0]["cluster"]["server"];
        let port = server.as_str().and_then(|url| url.strip_prefix(LOOPBACK));
        let port = port.context("the server is not on loopback")?.parse()?;

        let link = Self::listen(port, round_trip)?;
        *server = format!("{LOOPBACK}{}", link.port()).into();
        fs::write(link.kubeconfig(), format!("{config:#}\n"))?;
        Ok(link)
    }

    /// Stands before any server on loopback. Such a link has no kubeconfig.
    pub fn before_port(port: u16, round_trip: Duration) -> Self {
        Self::listen(port, round_trip).expect("start the slow link")
    }

    fn listen(port: u16, round_trip: Duration) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let link = Self {
            address: socket.local_addr()?,
            shared: Arc::default(),
            files: tempfile::tempdir()?,
        };
        let shared = link.shared.clone();
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                if shared.is_stopped.load(Ordering::SeqCst) {
                    break;
                }
                shared.connections.fetch_add(1, Ordering::SeqCst);
                thread::spawn(move || relay(client, port, round_trip));
            }
        });
        Ok(link)
    }

    /// The port on loopback at which it listens.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// A kubeconfig that goes over this link.
    pub fn kubeconfig(&self) -> PathBuf {
        self.files.path().join("kubeconfig")
    }

    /// How many connections have been opened so far.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

impl Drop for SlowLink {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        // A connection wakes the listener, which then sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn relay(client: TcpStream, port: u16, round_trip: Duration) -> io::Result<()> {
    thread::sleep(round_trip);
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    carry(client.try_clone()?, server.try_clone()?, round_trip / 2);
    carry(server, client, round_trip / 2);
    Ok(())
}

/// Copies one direction. One thread reads on while the other waits, so delays do not add up.
fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (sender, on_the_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            // An empty chunk stands for the end of the stream.
            let length = from.read(&mut buffer).unwrap_or(0);
            let sent = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
            if length == 0 || sent.is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (arrival, chunk) in on_the_way {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            if to.write_all(&chunk).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_byte_arrives_and_connecting_costs_a_round_trip_of_its_own() {
        let echo = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = format!("{LOOPBACK}{}", echo.local_addr().unwrap().port());
        thread::spawn(move || {
            let (stream, _) = echo.accept().unwrap();
            io::copy(&mut &stream, &mut &stream).unwrap();
        });
        let kubeconfig = tempfile::NamedTempFile::new().unwrap();
        let config = json!({"clusters": [{"cluster": {"server": server}}]});
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let round_trip = Duration::from_millis(50);
        let link = SlowLink::start(&kubeconfig, round_trip);

        let began = Instant::now();
        let sent: Vec<u8> = (0..=u8::MAX).cycle().take(20 * CHUNK_BYTES).collect();
        let mut stream = TcpStream::connect(link.address).unwrap();
        stream.write_all(&sent).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let mut received = Vec::new();
        stream.read_to_end(&mut received).unwrap();
        assert!(received == sent);
        assert!(began.elapsed() >= 2 * round_trip);
        assert_eq!(link.connections(), 1);
    }
}
