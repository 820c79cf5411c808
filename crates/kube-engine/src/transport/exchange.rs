//! Sending one HTTP request, once, and reading its reply.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{
    CONTENT_ENCODING, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING,
};
use http::{HeaderValue, Version};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use parking_lot::Mutex;
use serde_json::Value;

use super::body::{check_size, gunzip, is_unfinished_json, parse_json};
use super::pool::{Body, Lane, Pool, Sender};
use super::proxy;
use super::tls::Identity;
use crate::error::{Error, Failure, FailureKind};
use crate::kubeconfig::Endpoint;

/// Why one attempt at a request failed.
pub(crate) struct FailedAttempt {
    pub error: Error,
    /// Whether the request may have left this machine.
    pub sent: bool,
}

impl FailedAttempt {
    pub fn sent(error: impl Into<Error>) -> Self {
        Self {
            error: error.into(),
            sent: true,
        }
    }

    pub fn unsent(error: impl Into<Error>) -> Self {
        Self {
            error: error.into(),
            sent: false,
        }
    }
}

/// The way to one server.
pub(crate) struct Transport {
    endpoint: Arc<Endpoint>,
    pool: Mutex<Option<Arc<Pool>>>,
}

impl Transport {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint: Arc::new(endpoint),
            pool: Mutex::default(),
        }
    }

    /// An open connection with room for one request.
    pub async fn connect(&self, lane: Lane, identity: Option<&Identity>) -> Result<Lease, Failure> {
        let pool = self.pool_for(identity)?;
        let sender = pool.check_out(lane).await?;
        Ok(Lease { pool, sender })
    }

    /// A new client certificate needs new connections.
    fn pool_for(&self, identity: Option<&Identity>) -> Result<Arc<Pool>, Failure> {
        let mut current = self.pool.lock();
        if let Some(pool) = &*current
            && pool.identity.as_ref() == identity
        {
            return Ok(pool.clone());
        }
        let pool = Arc::new(Pool::new(self.endpoint.clone(), identity)?);
        *current = Some(pool.clone());
        Ok(pool)
    }
}

/// The right to send one request on a connection.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    sender: Sender,
}

impl Lease {
    pub async fn send(
        mut self,
        mut request: http::Request<Body>,
    ) -> Result<Response, FailedAttempt> {
        let outcome = match &mut self.sender {
            Sender::Http2(shared) => {
                let mut sender = shared.sender.clone();
                sender.try_send_request(request).await
            }
            Sender::Http1(sender) => {
                address_for_http1(&mut request, &self.pool.endpoint);
                if let Err(error) = sender.ready().await {
                    return Err(FailedAttempt::unsent(self.pool.broken(&error)));
                }
                sender.try_send_request(request).await
            }
        };
        match outcome {
            Ok(response) => {
                let (head, body) = response.into_parts();
                Ok(Response {
                    head,
                    body,
                    lease: Some(self),
                })
            }
            Err(mut error) => {
                // A connection that the server is winding down takes no more requests, though it
                // is still open.
                self.pool.retire(&self.sender);
                let was_handed_back = error.take_message().is_some();
                let error = error.into_error();
                let failure = self.pool.broken(&error);
                if was_handed_back || was_refused_unread(&error) || failure.kind == FailureKind::Tls
                {
                    Err(FailedAttempt::unsent(failure))
                } else {
                    Err(FailedAttempt::sent(failure))
                }
            }
        }
    }
}

/// Whether an HTTP/2 server has promised that it did nothing with the request: it refused the
/// stream, or its GOAWAY named an earlier one as its last.
fn was_refused_unread(error: &hyper::Error) -> bool {
    let cause = std::error::Error::source(error);
    let Some(error) = cause.and_then(|cause| cause.downcast_ref::<h2::Error>()) else {
        return false;
    };
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}

/// HTTP/1.1 names the host in a header. Only a proxy that relays plain HTTP gets the whole URL.
fn address_for_http1(request: &mut http::Request<Body>, endpoint: &Endpoint) {
    if let Some(authority) = request.uri().authority()
        && let Ok(host) = HeaderValue::from_str(authority.as_str())
    {
        request.headers_mut().insert(HOST, host);
    }
    if let Some(relay) = endpoint.relaying_proxy() {
        if let Some(login) = proxy::authorization(relay.login.as_ref()) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
    } else {
        let path = request.uri().path_and_query().cloned();
        *request.uri_mut() = path.map(Into::into).unwrap_or_default();
    }
}

/// A reply whose body is still to be read.
pub(crate) struct Response {
    pub head: http::response::Parts,
    body: Incoming,
    /// `None` once the body has ended.
    lease: Option<Lease>,
}

impl Response {
    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(lease) = &self.lease else {
            return Ok(None);
        };
        if let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| lease.pool.broken(&error))?;
            return Ok(Some(frame.into_data().unwrap_or_default()));
        }
        if let Some(lease) = self.lease.take()
            && !self.ends_with_connection()
        {
            lease.pool.check_in(lease.sender);
        }
        Ok(None)
    }

    /// Whether only the closing of the connection marks the end of the body.
    fn ends_with_connection(&self) -> bool {
        let headers = &self.head.headers;
        self.head.version < Version::HTTP_2
            && !headers.contains_key(CONTENT_LENGTH)
            && !headers.contains_key(TRANSFER_ENCODING)
    }

    /// The whole body, decompressed.
    pub async fn bytes(&mut self) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
            check_size(&body)?;
        }
        if self.ends_with_connection() && is_unfinished_json(&body) {
            let message = "the connection closed before the end of the reply";
            return Err(Failure::new(FailureKind::Reset, message).into());
        }
        match self.head.headers.get(CONTENT_ENCODING) {
            Some(encoding) if encoding == "gzip" => gunzip(&body),
            _ => Ok(body),
        }
    }

    /// The whole body, which must be a JSON object.
    pub async fn json(&mut self) -> Result<Value, Error> {
        parse_json(&self.bytes().await?)
    }
}
