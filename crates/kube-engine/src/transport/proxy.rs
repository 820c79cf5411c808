//! Getting through an HTTP, HTTPS or SOCKS5 proxy. The proxy resolves the server's name.

use std::io;
use std::net::IpAddr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::dial::{self, STEP_LIMIT, Stream};
use super::tls;
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Address, Endpoint, Proxy, ProxyScheme};

const HEADER_LIMIT: usize = 64 << 10;

pub(super) async fn open(proxy: &Proxy, endpoint: &Endpoint) -> Result<Stream, Failure> {
    let unusable = |failure: Failure| {
        Failure::new(
            FailureKind::Proxy,
            format!("the proxy failed: {}", failure.message),
        )
    };
    let mut stream: Stream = Box::new(dial::tcp(&proxy.address).await.map_err(unusable)?);
    if proxy.scheme == ProxyScheme::Https {
        let config = tls::proxy_config(endpoint)?;
        stream = tls::handshake(stream, config, &proxy.address.host, &proxy.address)
            .await
            .map_err(unusable)?
            .0;
    }
    let target = &endpoint.address;
    let passed = timeout(STEP_LIMIT, async {
        match proxy.scheme {
            ProxyScheme::Socks5 => socks5(&mut stream, proxy, target).await,
            _ if endpoint.tls => tunnel(&mut stream, proxy, target).await,
            _ => Ok(()),
        }
    });
    let Err(error) = passed
        .await
        .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    else {
        return Ok(stream);
    };
    let message = format!(
        "the proxy {} did not connect to {target}: {error}",
        proxy.address
    );
    let failure = Failure::new(FailureKind::Proxy, message);
    // A proxy that turned us down will do so again; one that could not get through may yet.
    Err(if error.kind() == io::ErrorKind::Other {
        failure
    } else {
        Failure {
            kind: FailureKind::Reset,
            ..failure
        }
    })
}

pub(super) fn authorization(proxy: &Proxy) -> Option<String> {
    proxy
        .login
        .as_ref()
        .map(|(user, password)| format!("Basic {}", BASE64.encode(format!("{user}:{password}"))))
}

async fn send(stream: &mut Stream, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}

async fn tunnel(stream: &mut Stream, proxy: &Proxy, target: &Address) -> io::Result<()> {
    let login = authorization(proxy)
        .map(|login| format!("Proxy-Authorization: {login}\r\n"))
        .unwrap_or_default();
    send(
        stream,
        format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes(),
    )
    .await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") && head.len() < HEADER_LIMIT {
        head.push(stream.read_u8().await?);
    }
    let code = head
        .split(u8::is_ascii_whitespace)
        .nth(1)
        .and_then(|code| http::StatusCode::from_bytes(code).ok());
    match code {
        Some(code) if code.is_success() => Ok(()),
        Some(code) if code.is_server_error() => Err(io::Error::new(
            io::ErrorKind::HostUnreachable,
            format!("it answered {code}"),
        )),
        Some(code) => Err(io::Error::other(format!("it answered {code}"))),
        None => Err(io::Error::other("it does not speak HTTP")),
    }
}

/// RFC 1928, with the password login of RFC 1929.
async fn socks5(stream: &mut Stream, proxy: &Proxy, target: &Address) -> io::Result<()> {
    let counted = |text: &str| match u8::try_from(text.len()) {
        Ok(length) => Ok([&[length], text.as_bytes()].concat()),
        Err(_) => Err(io::Error::other(
            "a name or password is longer than SOCKS5 allows",
        )),
    };
    send(
        stream,
        if proxy.login.is_some() {
            &[5, 2, 0, 2]
        } else {
            &[5, 1, 0]
        },
    )
    .await?;
    match (stream.read_u16().await?.to_be_bytes(), &proxy.login) {
        ([5, 0], _) => {}
        ([5, 2], Some((user, password))) => {
            send(
                stream,
                &[vec![1], counted(user)?, counted(password)?].concat(),
            )
            .await?;
            if stream.read_u16().await?.to_be_bytes()[1] != 0 {
                return Err(io::Error::other("it refused the user name and password"));
            }
        }
        ([5, _], _) => {
            return Err(io::Error::other(
                "it wants a login that the proxy's URL does not give",
            ));
        }
        _ => return Err(io::Error::other("it does not speak SOCKS5")),
    }
    let (form, host) = match target.host.parse() {
        Ok(IpAddr::V4(ip)) => (1, ip.octets().to_vec()),
        Ok(IpAddr::V6(ip)) => (4, ip.octets().to_vec()),
        Err(_) => (3, counted(&target.host)?),
    };
    send(
        stream,
        &[
            &[5, 1, 0, form],
            host.as_slice(),
            &target.port.to_be_bytes(),
        ]
        .concat(),
    )
    .await?;
    let bound_length = match stream.read_u32().await?.to_be_bytes() {
        [5, 0, _, 1] => 4,
        [5, 0, _, 4] => 16,
        [5, 0, _, 3] => usize::from(stream.read_u8().await?),
        [5, 3..=6, ..] => {
            return Err(io::Error::new(
                io::ErrorKind::HostUnreachable,
                "it could not reach the server",
            ));
        }
        [_, code, ..] => {
            return Err(io::Error::other(format!(
                "it answered with SOCKS5 code {code}"
            )));
        }
    };
    stream
        .read_exact(&mut vec![0; bound_length + 2])
        .await
        .map(drop)
}
