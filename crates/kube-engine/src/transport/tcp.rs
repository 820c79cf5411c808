//! Looking up a name and connecting to it, with each step's failure told apart.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::select_ok;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use crate::error::{Failure, FailureKind};
use crate::kubeconfig::Address;

/// The limit on each of: looking up a name, connecting, passing a proxy, and the TLS handshake.
pub(super) const STEP_LIMIT: Duration = Duration::from_secs(8);
/// How long one of a name's addresses gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub(crate) type Stream = Box<dyn Duplex>;

pub(super) async fn connect(address: &Address) -> Result<Stream, Failure> {
    let sockets = resolve(address)
        .await
        .map_err(|error| lookup_failure(&address.host, &error))?;
    let stream = connect_to_any(sockets)
        .await
        .map_err(|error| connect_failure(address, &error))?;
    // Both only tune the connection, which works without them.
    let _ = stream.set_nodelay(true);
    let keepalive = socket2::TcpKeepalive::new().with_time(KEEPALIVE);
    let _ = socket2::SockRef::from(&stream).set_tcp_keepalive(&keepalive);
    Ok(Box::new(stream))
}

/// At least one address.
async fn resolve(address: &Address) -> io::Result<Vec<SocketAddr>> {
    let lookup = lookup_host((address.host.as_str(), address.port));
    let sockets: Vec<_> = timeout(STEP_LIMIT, lookup).await??.collect();
    if sockets.is_empty() {
        return Err(ErrorKind::NotFound.into());
    }
    Ok(sockets)
}

async fn connect_to_any(sockets: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let attempts = sockets.into_iter().zip(0..).map(|(socket, turn)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(socket).await
        })
    });
    let (stream, _slower_attempts) = timeout(STEP_LIMIT, select_ok(attempts)).await??;
    Ok(stream)
}

/// Only a name service that answered proves that a name is gone. The standard library keeps
/// just its words. Its silence is no timeout of the server's, which could drop a resource.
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
        FailureKind::Reset,
        format!("the DNS lookup of {host} got no answer ({error})"),
    )
    .with_remedy("Check this machine's network and name servers")
}

fn connect_failure(address: &Address, error: &io::Error) -> Failure {
    let failure =
        |kind, why: &str| Failure::new(kind, format!("cannot connect to {address}: {why}"));
    match error.kind() {
        ErrorKind::ConnectionRefused => failure(FailureKind::Refused, "connection refused"),
        ErrorKind::TimedOut => failure(FailureKind::NoRoute, "timed out"),
        ErrorKind::HostUnreachable => failure(FailureKind::NoRoute, "no route to the host"),
        _ => failure(FailureKind::Reset, &error.to_string())
            .with_remedy("Check this machine's network"),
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
            FailureKind::Reset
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
