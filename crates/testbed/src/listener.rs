//! A TLS server on loopback, with a thread for each connection.

use std::io::BufRead;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub(crate) type Stream = StreamOwned<ServerConnection, TcpStream>;

/// It stops listening when dropped.
pub(crate) struct Listener {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    pub fn start(
        tls: Arc<ServerConfig>,
        serve: impl Fn(&mut Stream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let listener = Self {
            address: socket.local_addr()?,
            stopped: Arc::default(),
        };
        let stopped = listener.stopped.clone();
        let serve = Arc::new(serve);
        thread::spawn(move || {
            for connection in socket.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    break;
                }
                let tls = tls.clone();
                let serve = serve.clone();
                thread::spawn(move || {
                    connection.set_nodelay(true)?;
                    let mut stream = StreamOwned::new(ServerConnection::new(tls)?, connection);
                    serve(&mut stream)
                });
            }
        });
        Ok(listener)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // A connection wakes the listener, which then sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

/// The request line and the headers of an HTTP/1.1 request.
pub(crate) fn read_head(reader: impl BufRead) -> Vec<String> {
    let lines = reader.lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect()
}
