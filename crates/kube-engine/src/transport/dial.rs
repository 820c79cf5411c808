//! Opening a byte stream to a server: TCP, then any proxy, then TLS.

use std::sync::Arc;

use rustls::ClientConfig;

use super::proxy;
use super::tcp::{self, Stream};
use super::tls::{self, Protocol};
use crate::error::Failure;
use crate::kubeconfig::Endpoint;

pub(super) async fn open(
    endpoint: &Endpoint,
    tls: Option<Arc<ClientConfig>>,
) -> Result<(Stream, Protocol), Failure> {
    let address = &endpoint.address;
    let stream = match &endpoint.proxy {
        Some(via) => proxy::open(via, endpoint).await?,
        None => tcp::connect(address).await?,
    };
    let Some(config) = tls else {
        return Ok((stream, Protocol::Http1));
    };
    let name = endpoint.server_name.as_ref().unwrap_or(&address.host);
    tls::handshake(stream, config, name, address).await
}
