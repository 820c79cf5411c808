//! Opening a byte stream to a server: TCP, then any proxy, then TLS.

use super::proxy;
use super::tcp::{self, Stream};
use super::tls::{Protocol, Tls};
use crate::error::Failure;
use crate::kubeconfig::Endpoint;

pub(super) async fn open(
    endpoint: &Endpoint,
    tls: Option<&Tls>,
) -> Result<(Stream, Protocol), Failure> {
    let address = &endpoint.address;
    let stream = match &endpoint.proxy {
        Some(via) => proxy::open(via, endpoint).await?,
        None => tcp::connect(address).await?,
    };
    match tls {
        Some(tls) => tls.handshake(stream, address).await,
        None => Ok((stream, Protocol::Http1)),
    }
}
