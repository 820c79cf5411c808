//! The open connections to one server.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::dial;
use super::tcp::Stream;
use super::tls::{Identity, Protocol, Tls};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::Endpoint;

/// What an API server allows on one connection. Any other server says if it allows less.
const STREAMS_PER_CONNECTION: usize = 100;
/// Below the idle limit of common load balancers, so that a request seldom meets a closing
/// connection.
const IDLE_LIMIT: Duration = Duration::from_secs(25);
const PING_INTERVAL: Duration = Duration::from_secs(30);
const STREAM_WINDOW_BYTES: u32 = 1 << 20;
/// Large, so that unread watches cannot use up the window that the others share.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
/// Warnings can make headers large.
const MAX_HEADER_BYTES: u32 = 1 << 20;

pub(super) type Body = Full<Bytes>;

/// Watches stay open, so they leave a part of each connection to requests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Requests,
    Streams,
}

/// An HTTP/2 connection.
pub(super) struct Shared {
    pub sender: http2::SendRequest<Body>,
    /// How many streams the server allows at once.
    allowed: Arc<AtomicUsize>,
}

impl Shared {
    fn has_room(self: &Arc<Self>, lane: Lane) -> bool {
        let in_use = Arc::strong_count(self) - 1;
        let allowed = self.allowed.load(Ordering::Relaxed);
        match lane {
            Lane::Requests => in_use < allowed,
            Lane::Streams => in_use < (allowed * 4 / 5).max(1),
        }
    }
}

/// The sending side of a connection.
pub(super) enum Sender {
    /// The count of references is the count of streams in use.
    Http2(Arc<Shared>),
    Http1(http1::SendRequest<Body>),
}

/// The connections made with one client certificate.
pub(super) struct Pool {
    pub endpoint: Arc<Endpoint>,
    pub identity: Option<Identity>,
    tls: Option<Tls>,
    connections: Mutex<Connections>,
    /// Held while dialling, so that callers share one new connection. It keeps the last failure,
    /// and its time.
    dialling: tokio::sync::Mutex<Option<(Instant, Failure)>>,
}

#[derive(Default)]
struct Connections {
    http2: Vec<Arc<Shared>>,
    /// Each with the time at which it fell idle.
    idle_http1: Vec<(Instant, http1::SendRequest<Body>)>,
    server_lacks_http2: bool,
}

impl Pool {
    pub fn new(endpoint: Arc<Endpoint>, identity: Option<&Identity>) -> Result<Self, Failure> {
        let tls = if endpoint.tls {
            Some(Tls::for_server(&endpoint, identity)?)
        } else {
            None
        };
        Ok(Self {
            endpoint,
            identity: identity.cloned(),
            tls,
            connections: Mutex::default(),
            dialling: Default::default(),
        })
    }

    /// A connection with room for one request.
    pub async fn check_out(&self, lane: Lane) -> Result<Sender, Failure> {
        match self.reuse(lane) {
            Some(sender) => Ok(sender),
            None => Box::pin(self.grow(lane)).await,
        }
    }

    /// Takes back a connection whose reply has been read to its end.
    pub fn check_in(&self, sender: Sender) {
        if let Sender::Http1(sender) = sender {
            let mut connections = self.connections.lock();
            connections.idle_http1.push((Instant::now(), sender));
        }
    }

    /// Gives no more requests to a connection.
    pub fn retire(&self, sender: &Sender) {
        if let Sender::Http2(retired) = sender {
            let mut connections = self.connections.lock();
            connections
                .http2
                .retain(|shared| !Arc::ptr_eq(shared, retired));
        }
    }

    fn reuse(&self, lane: Lane) -> Option<Sender> {
        let mut connections = self.connections.lock();
        connections
            .http2
            .retain(|shared| !shared.sender.is_closed());
        connections
            .idle_http1
            .retain(|(since, sender)| !sender.is_closed() && since.elapsed() < IDLE_LIMIT);
        if let Some(shared) = connections.http2.iter().find(|it| it.has_room(lane)) {
            return Some(Sender::Http2(shared.clone()));
        }
        let (_, sender) = connections.idle_http1.pop()?;
        Some(Sender::Http1(sender))
    }

    async fn grow(&self, lane: Lane) -> Result<Sender, Failure> {
        let asked = Instant::now();
        let mut last_failure = self.dialling.lock().await;
        // Another caller may have dialled while we waited for the lock.
        if let Some(sender) = self.reuse(lane) {
            return Ok(sender);
        }
        if let Some((failed_at, failure)) = &*last_failure
            && *failed_at > asked
        {
            return Err(failure.clone());
        }
        if self.connections.lock().server_lacks_http2 {
            // Nobody can share this connection, so nobody need wait for it.
            drop(last_failure);
            return self.connect().await;
        }
        let outcome = self.connect().await;
        if let Err(failure) = &outcome {
            *last_failure = Some((Instant::now(), failure.clone()));
        }
        outcome
    }

    async fn connect(&self) -> Result<Sender, Failure> {
        let (stream, protocol) = dial::open(&self.endpoint, self.tls.as_ref()).await?;
        self.connections.lock().server_lacks_http2 = protocol == Protocol::Http1;
        let started = match protocol {
            Protocol::Http1 => start_http1(stream).await,
            Protocol::Http2 => start_http2(stream).await,
        };
        let sender = started.map_err(|error| self.broken(&error))?;
        if let Sender::Http2(shared) = &sender {
            self.connections.lock().http2.push(shared.clone());
        }
        Ok(sender)
    }

    /// Says why one of these connections broke.
    pub fn broken(&self, error: &hyper::Error) -> Failure {
        let address = &self.endpoint.address;
        let mut cause: &dyn std::error::Error = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let cause = cause.to_string();
        // In TLS 1.3 a server turns down a client certificate after the handshake, and HTTP/2 keeps
        // only the words.
        if cause.contains("received fatal alert") {
            let message = format!("{address} ended the TLS session ({cause})");
            return Failure::new(FailureKind::Tls, message)
                .with_remedy("Check the client certificate in the kubeconfig");
        }
        let message = format!("the connection to {address} broke: {cause}");
        Failure::new(FailureKind::Reset, message)
    }
}

async fn start_http1(stream: Stream) -> hyper::Result<Sender> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(Sender::Http1(sender))
}

async fn start_http2(stream: Stream) -> hyper::Result<Sender> {
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_header_list_size(MAX_HEADER_BYTES);
    let (sender, mut connection) = builder.handshake(TokioIo::new(stream)).await?;
    let allowed = Arc::new(AtomicUsize::new(STREAMS_PER_CONNECTION));
    let latest = allowed.clone();
    tokio::spawn(poll_fn(move |cx| {
        let announced = connection.current_max_send_streams();
        latest.store(announced.min(STREAMS_PER_CONNECTION), Ordering::Relaxed);
        Pin::new(&mut connection).poll(cx)
    }));
    Ok(Sender::Http2(Arc::new(Shared { sender, allowed })))
}
