//! The open connections to one server.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use rustls::ClientConfig;
use tokio::time::Instant;

use super::dial;
use super::tcp::Stream;
use super::tls::{self, Identity, Protocol};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::Endpoint;

/// Below the 100 that an API server allows on one connection.
const STREAMS_PER_CONNECTION: usize = 80;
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

/// Watches stay open, so they get connections of their own and can never crowd out a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Requests,
    Streams,
}

/// The sending side of a connection.
pub(super) enum Sender {
    /// The count of references is the count of streams in use.
    Http2(Arc<http2::SendRequest<Body>>),
    Http1(http1::SendRequest<Body>),
}

/// The connections made with one client certificate.
pub(super) struct Pool {
    pub endpoint: Arc<Endpoint>,
    pub identity: Option<Identity>,
    tls: Option<Arc<ClientConfig>>,
    connections: Mutex<Connections>,
    /// Held while dialling, so that callers share one new connection. It keeps the last failure,
    /// and its time.
    dialling: tokio::sync::Mutex<Option<(Instant, Failure)>>,
}

#[derive(Default)]
struct Connections {
    http2: Vec<(Lane, Arc<http2::SendRequest<Body>>)>,
    /// Each with the time at which it fell idle.
    idle_http1: Vec<(Instant, http1::SendRequest<Body>)>,
    server_lacks_http2: bool,
}

impl Pool {
    pub fn new(endpoint: Arc<Endpoint>, identity: Option<&Identity>) -> Result<Self, Failure> {
        let tls = if endpoint.tls {
            Some(tls::server_config(&endpoint, identity)?)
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
                .retain(|(_, sender)| !Arc::ptr_eq(sender, retired));
        }
    }

    fn reuse(&self, lane: Lane) -> Option<Sender> {
        let mut connections = self.connections.lock();
        connections.http2.retain(|(_, sender)| !sender.is_closed());
        connections
            .idle_http1
            .retain(|(since, sender)| !sender.is_closed() && since.elapsed() < IDLE_LIMIT);
        for (its_lane, sender) in &connections.http2 {
            if *its_lane == lane && Arc::strong_count(sender) <= STREAMS_PER_CONNECTION {
                return Some(Sender::Http2(sender.clone()));
            }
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
            return self.connect(lane).await;
        }
        let outcome = self.connect(lane).await;
        if let Err(failure) = &outcome {
            *last_failure = Some((Instant::now(), failure.clone()));
        }
        outcome
    }

    async fn connect(&self, lane: Lane) -> Result<Sender, Failure> {
        let (stream, protocol) = dial::open(&self.endpoint, self.tls.clone()).await?;
        self.connections.lock().server_lacks_http2 = protocol == Protocol::Http1;
        let started = match protocol {
            Protocol::Http1 => start_http1(stream).await,
            Protocol::Http2 => start_http2(stream).await,
        };
        let sender = started.map_err(|error| self.broken(&error))?;
        if let Sender::Http2(shared) = &sender {
            self.connections.lock().http2.push((lane, shared.clone()));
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
    let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(Sender::Http2(Arc::new(sender)))
}
