//! Connections to one server: HTTP/2 where it is offered, shared by many requests, and pooled HTTP/1.1 otherwise.

mod dial;
mod proxy;
mod tls;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ClientConfig;
use tokio::time::Instant;

pub(crate) use tls::Identity;

use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Endpoint, ProxyScheme};
use crate::retry::Setback;

/// Below the 100 that an API server allows on one connection.
const STREAMS_PER_CONNECTION: usize = 80;
/// Below the idle limit of common load balancers, so that a request seldom meets a closing connection.
const IDLE_LIMIT: Duration = Duration::from_secs(25);

type Body = Full<Bytes>;

/// Watches stay open, so they get connections of their own and can never crowd out a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Requests,
    Streams,
}

pub(crate) struct Transport {
    endpoint: Arc<Endpoint>,
    pool: Mutex<Option<Arc<Pool>>>,
}

/// The connections made with one client certificate.
struct Pool {
    identity: Option<Identity>,
    tls: Option<Arc<ClientConfig>>,
    open: Mutex<Open>,
    /// Held while dialling, so that callers share one new connection. It keeps the last failure, and its time.
    dialling: tokio::sync::Mutex<Option<(Instant, Failure)>>,
}

#[derive(Default)]
struct Open {
    shared: Vec<(Lane, Arc<http2::SendRequest<Body>>)>,
    idle: Vec<(Instant, http1::SendRequest<Body>)>,
    only_http1: bool,
}

enum Sender {
    /// The count of references is the count of streams in use.
    Shared(Arc<http2::SendRequest<Body>>),
    Exclusive(http1::SendRequest<Body>),
}

impl Transport {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint: Arc::new(endpoint),
            pool: Mutex::default(),
        }
    }

    /// An open connection with room for one request.
    pub async fn link(&self, lane: Lane, identity: Option<&Identity>) -> Result<Link, Failure> {
        let pool = self.pool_for(identity)?;
        let sender = match pool.reuse(lane) {
            Some(sender) => sender,
            None => Box::pin(pool.grow(&self.endpoint, lane)).await?,
        };
        Ok(Link {
            endpoint: self.endpoint.clone(),
            pool,
            sender,
        })
    }

    fn pool_for(&self, identity: Option<&Identity>) -> Result<Arc<Pool>, Failure> {
        let mut current = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = current
            .as_ref()
            .filter(|pool| pool.identity.as_ref() == identity)
        {
            return Ok(pool.clone());
        }
        let tls = self
            .endpoint
            .tls
            .then(|| tls::server_config(&self.endpoint, identity))
            .transpose()?;
        let pool = Pool {
            identity: identity.cloned(),
            tls,
            open: Mutex::default(),
            dialling: Default::default(),
        };
        Ok(current.insert(Arc::new(pool)).clone())
    }
}

impl Pool {
    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reuse(&self, lane: Lane) -> Option<Sender> {
        let mut open = self.open();
        open.shared.retain(|(_, sender)| !sender.is_closed());
        open.idle
            .retain(|(since, sender)| !sender.is_closed() && since.elapsed() < IDLE_LIMIT);
        let roomy = open.shared.iter().find(|(its, sender)| {
            *its == lane && Arc::strong_count(sender) <= STREAMS_PER_CONNECTION
        });
        let shared = roomy.map(|(_, sender)| Sender::Shared(sender.clone()));
        shared.or_else(|| open.idle.pop().map(|(_, sender)| Sender::Exclusive(sender)))
    }

    async fn grow(&self, endpoint: &Endpoint, lane: Lane) -> Result<Sender, Failure> {
        let asked = Instant::now();
        let mut last_failure = self.dialling.lock().await;
        if let Some(sender) = self.reuse(lane) {
            return Ok(sender);
        }
        if let Some((_, failure)) = last_failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(failure.clone());
        }
        if self.open().only_http1 {
            drop(last_failure);
            return self.connect(endpoint, lane).await;
        }
        self.connect(endpoint, lane)
            .await
            .inspect_err(|failure| *last_failure = Some((Instant::now(), failure.clone())))
    }

    async fn connect(&self, endpoint: &Endpoint, lane: Lane) -> Result<Sender, Failure> {
        let (stream, http2) = dial::open(endpoint, self.tls.clone()).await?;
        let failed = |error: hyper::Error| broken(endpoint, &error);
        self.open().only_http1 = !http2;
        if !http2 {
            let (sender, connection) = http1::handshake(TokioIo::new(stream))
                .await
                .map_err(failed)?;
            tokio::spawn(connection);
            return Ok(Sender::Exclusive(sender));
        }
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .keep_alive_interval(Duration::from_secs(30))
            .keep_alive_while_idle(true);
        // Unread watches must not use up the window that the others share. Warnings can make headers large.
        builder
            .initial_stream_window_size(1 << 20)
            .initial_connection_window_size(1 << 30)
            .max_header_list_size(1 << 20);
        let (sender, connection) = builder
            .handshake(TokioIo::new(stream))
            .await
            .map_err(failed)?;
        tokio::spawn(connection);
        let sender = Arc::new(sender);
        self.open().shared.push((lane, sender.clone()));
        Ok(Sender::Shared(sender))
    }
}

/// The right to send one request on a connection.
pub(crate) struct Link {
    endpoint: Arc<Endpoint>,
    pool: Arc<Pool>,
    sender: Sender,
}

impl Link {
    pub async fn send(mut self, mut request: http::Request<Body>) -> Result<Response, Setback> {
        let outcome = match &mut self.sender {
            Sender::Shared(sender) => {
                http2::SendRequest::clone(sender)
                    .try_send_request(request)
                    .await
            }
            Sender::Exclusive(sender) => {
                address_for_http1(&mut request, &self.endpoint);
                sender
                    .ready()
                    .await
                    .map_err(|error| Setback::unsent(broken(&self.endpoint, &error)))?;
                sender.try_send_request(request).await
            }
        };
        match outcome {
            Ok(response) => {
                let (head, body) = response.into_parts();
                Ok(Response {
                    head,
                    body,
                    link: Some(self),
                })
            }
            Err(mut error) => {
                // A connection that the server is winding down takes no more requests, though it is still open.
                if let Sender::Shared(failed) = &self.sender {
                    self.pool
                        .open()
                        .shared
                        .retain(|(_, sender)| !Arc::ptr_eq(sender, failed));
                }
                let unsent = error.take_message().is_some();
                let failure = broken(&self.endpoint, &error.into_error());
                Err(Setback {
                    sent: !unsent && failure.kind != FailureKind::Tls,
                    error: failure.into(),
                })
            }
        }
    }
}

/// HTTP/1.1 names the host in a header. Only a proxy that relays plain HTTP gets the whole URL.
fn address_for_http1(request: &mut http::Request<Body>, endpoint: &Endpoint) {
    if let Some(host) = request
        .uri()
        .authority()
        .and_then(|host| HeaderValue::from_str(host.as_str()).ok())
    {
        request.headers_mut().insert("host", host);
    }
    match endpoint
        .proxy
        .as_ref()
        .filter(|proxy| !endpoint.tls && proxy.scheme != ProxyScheme::Socks5)
    {
        Some(relay) => {
            let login =
                proxy::authorization(relay).and_then(|login| HeaderValue::try_from(login).ok());
            request
                .headers_mut()
                .extend(login.map(|login| (http::header::PROXY_AUTHORIZATION, login)));
        }
        None => {
            *request.uri_mut() = request
                .uri()
                .path_and_query()
                .cloned()
                .map(Into::into)
                .unwrap_or_default()
        }
    }
}

/// A reply whose body is still to be read.
pub(crate) struct Response {
    pub head: http::response::Parts,
    body: Incoming,
    link: Option<Link>,
}

impl Response {
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(link) = &self.link else {
            return Ok(None);
        };
        if let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| broken(&link.endpoint, &error))?;
            return Ok(Some(frame.into_data().unwrap_or_default()));
        }
        if let Some(Link {
            pool,
            sender: Sender::Exclusive(sender),
            ..
        }) = self.link.take()
        {
            pool.open().idle.push((Instant::now(), sender));
        }
        Ok(None)
    }
}

fn broken(endpoint: &Endpoint, error: &hyper::Error) -> Failure {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    });
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    // In TLS 1.3 a server turns down a client certificate after the handshake, and HTTP/2 keeps only the words.
    if cause.contains("received fatal alert") {
        let message = format!("{} ended the TLS session ({cause})", endpoint.address);
        return Failure::new(FailureKind::Tls, message)
            .with_remedy("Check the client certificate in the kubeconfig");
    }
    Failure::new(
        FailureKind::Reset,
        format!("the connection to {} broke: {cause}", endpoint.address),
    )
}
