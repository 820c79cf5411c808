//! Opening a byte stream to a server, with each step's failure told apart.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use super::{proxy, tls};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Address, Endpoint};

/// The limit on each of: looking up a name, connecting, passing a proxy, and the TLS handshake.
pub(super) const STEP_LIMIT: Duration = Duration::from_secs(8);
/// How long one of a name's addresses gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub(super) type Stream = Box<dyn Duplex>;

/// The stream, and whether it speaks HTTP/2.
pub(super) async fn open(
    endpoint: &Endpoint,
    tls: Option<Arc<ClientConfig>>,
) -> Result<(Stream, bool), Failure> {
    let stream: Stream = match &endpoint.proxy {
        Some(via) => proxy::open(via, endpoint).await?,
        None => Box::new(tcp(&endpoint.address).await?),
    };
    match tls {
        Some(config) => {
            let name = endpoint
                .server_name
                .as_ref()
                .unwrap_or(&endpoint.address.host);
            tls::handshake(stream, config, name, &endpoint.address).await
        }
        None => Ok((stream, false)),
    }
}

pub(super) async fn tcp(address: &Address) -> Result<TcpStream, Failure> {
    let attempts = resolve(address)
        .await?
        .into_iter()
        .zip(0..)
        .map(|(socket, turn)| {
            Box::pin(async move {
                if turn > 0 {
                    sleep(HEAD_START * turn).await;
                }
                TcpStream::connect(socket).await
            })
        });
    let connected = timeout(STEP_LIMIT, select_ok(attempts))
        .await
        .unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()));
    let (stream, _) = connected.map_err(|error| connect_failure(address, &error))?;
    // Both only tune the connection, which works without them.
    let _ = stream.set_nodelay(true);
    let keepalive = socket2::TcpKeepalive::new().with_time(Duration::from_secs(30));
    let _ = socket2::SockRef::from(&stream).set_tcp_keepalive(&keepalive);
    Ok(stream)
}

/// At least one address.
async fn resolve(address: &Address) -> Result<Vec<SocketAddr>, Failure> {
    let found = timeout(
        STEP_LIMIT,
        lookup_host((address.host.as_str(), address.port)),
    )
    .await;
    match found
        .unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
        .map(Vec::from_iter)
    {
        Ok(sockets) if sockets.is_empty() => {
            Err(lookup_failure(&address.host, &ErrorKind::NotFound.into()))
        }
        found => found.map_err(|error| lookup_failure(&address.host, &error)),
    }
}

/// Only a name service that answered proves that a name is gone. The standard library keeps just its words.
fn lookup_failure(host: &str, error: &io::Error) -> Failure {
    let words = error.to_string().to_lowercase();
    let absent = [
        "not known",
        "no address",
        "no such host",
        "does not resolve",
        "not found",
    ];
    if absent.iter().any(|phrase| words.contains(phrase)) {
        return Failure::new(FailureKind::Dns, format!("DNS has no such host as {host}"));
    }
    Failure::new(
        FailureKind::Timeout,
        format!("the DNS lookup of {host} got no answer ({error})"),
    )
    .with_remedy("Check this machine's network and name servers")
}

fn connect_failure(address: &Address, error: &io::Error) -> Failure {
    let (kind, what) = match error.kind() {
        ErrorKind::ConnectionRefused => (FailureKind::Refused, "connection refused".to_owned()),
        ErrorKind::TimedOut => (FailureKind::NoRoute, "timed out".to_owned()),
        ErrorKind::HostUnreachable => (FailureKind::NoRoute, "no route to the host".to_owned()),
        _ => (FailureKind::Reset, error.to_string()),
    };
    let failure = Failure::new(kind, format!("cannot connect to {address}: {what}"));
    if kind == FailureKind::Reset {
        failure.with_remedy("Check this machine's network")
    } else {
        failure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_name_service_does_not_prove_a_name_gone() {
        let kind = |words| lookup_failure("api.example", &io::Error::other(words)).kind;
        assert_eq!(
            kind("failed to lookup address information: Name or service not known"),
            FailureKind::Dns
        );
        assert_eq!(
            kind("nodename nor servname provided, or not known"),
            FailureKind::Dns
        );
        assert_eq!(
            kind("No such host is known. (os error 11001)"),
            FailureKind::Dns
        );
        assert_eq!(
            kind("Temporary failure in name resolution"),
            FailureKind::Timeout
        );
    }

    #[test]
    fn being_offline_does_not_prove_a_server_gone() {
        let address = Address {
            host: "::1".into(),
            port: 1,
        };
        let kind = |kind: ErrorKind| connect_failure(&address, &kind.into()).kind;
        assert_eq!(kind(ErrorKind::TimedOut), FailureKind::NoRoute);
        assert_eq!(kind(ErrorKind::NetworkUnreachable), FailureKind::Reset);
    }
}
