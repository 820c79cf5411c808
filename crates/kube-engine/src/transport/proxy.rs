//! Getting through an HTTP, HTTPS or SOCKS5 proxy. The proxy resolves the server's name.

use std::io::{self, ErrorKind::NotConnected};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode, Uri};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use plugin_support::url::Login;
use tokio::time::timeout;
use tokio_util::io::InspectReader;
use tower::{Service, ServiceExt, service_fn};

use super::tcp::{self, STEP_LIMIT, Stream};
use super::tls::Tls;
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Endpoint, Proxy, ProxyScheme};

/// Why a proxy that we reached did not connect us to the server.
enum Rejection {
    /// It turned us down, and would do so again.
    Refused(String),
    /// It could not get through, and may yet.
    Unreachable(String),
    /// It does not take the one way to log in that it was offered.
    LoginMethod,
}

/// A stream that leads to the server, or to a proxy that relays plain HTTP requests to it.
pub(super) async fn open(proxy: &Proxy, endpoint: &Endpoint) -> Result<Stream, Failure> {
    let stream = dial(proxy, endpoint).await?;
    if endpoint.relaying_proxy().is_some() {
        return Ok(stream);
    }
    let mut outcome = pass(stream, proxy, proxy.login.as_ref(), endpoint).await;
    // hyper-util offers a SOCKS5 proxy either a login or none. kubectl offers both, so a login in
    // the URL must not keep us from a proxy that has no use for it.
    if proxy.login.is_some() && matches!(outcome, Err(Rejection::LoginMethod)) {
        let stream = dial(proxy, endpoint).await?;
        outcome = pass(stream, proxy, None, endpoint).await;
    }
    outcome.map_err(|rejection| failure(rejection, proxy, endpoint))
}

/// The value of `Proxy-Authorization`.
pub(super) fn authorization(login: Option<&Login>) -> Option<HeaderValue> {
    HeaderValue::try_from(format!("Basic {}", login?.basic())).ok()
}

/// Connects to the proxy itself.
async fn dial(proxy: &Proxy, endpoint: &Endpoint) -> Result<Stream, Failure> {
    let blame_proxy = |failure: Failure| {
        let message = format!("the proxy failed: {}", failure.message);
        Failure::new(FailureKind::Proxy, message)
    };
    let address = &proxy.address;
    let stream = tcp::connect(address).await.map_err(blame_proxy)?;
    if proxy.scheme != ProxyScheme::Https {
        return Ok(stream);
    }
    let (stream, _) = Tls::for_proxy(address, endpoint)?
        .handshake(stream, address)
        .await
        .map_err(blame_proxy)?;
    Ok(stream)
}

/// Asks the proxy at the other end of `stream` to connect it to the server.
async fn pass(
    stream: Stream,
    proxy: &Proxy,
    login: Option<&Login>,
    endpoint: &Endpoint,
) -> Result<Stream, Rejection> {
    let server = Uri::try_from(endpoint.address.to_string())
        .map_err(|error| Rejection::Refused(error.to_string()))?;
    let handshake = async {
        match proxy.scheme {
            ProxyScheme::Http | ProxyScheme::Https => tunnel(stream, login, server).await,
            ProxyScheme::Socks5 => socks5(stream, login, server).await,
        }
    };
    match timeout(STEP_LIMIT, handshake).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Rejection::Unreachable("timed out".to_owned())),
    }
}

async fn tunnel(stream: Stream, login: Option<&Login>, server: Uri) -> Result<Stream, Rejection> {
    // hyper-util's error does not give the status code, which decides whether to try again.
    let reply = Arc::new(Mutex::new(Vec::new()));
    let recorder = reply.clone();
    let stream = InspectReader::new(stream, move |bytes| {
        recorder.lock().extend_from_slice(bytes)
    });

    let mut tunnel = Tunnel::new(Uri::default(), already_connected(stream));
    if let Some(authorization) = authorization(login) {
        tunnel = tunnel.with_auth(authorization);
    }
    match run(tunnel, server).await {
        Ok(stream) => Ok(stream.into_inner().into_inner()),
        Err(error) => Err(tunnel_rejection(&reply.lock(), error.to_string())),
    }
}

fn tunnel_rejection(reply: &[u8], error: String) -> Rejection {
    let second_word = reply.split(u8::is_ascii_whitespace).nth(1);
    match second_word.and_then(|word| StatusCode::from_bytes(word).ok()) {
        // The connection broke before the reply or within it.
        None if reply.is_empty() => Rejection::Unreachable(error),
        Some(StatusCode::OK) => Rejection::Unreachable(error),
        None => Rejection::Refused("it does not speak HTTP".to_owned()),
        Some(code) if code.is_server_error() => {
            Rejection::Unreachable(format!("it answered {code}"))
        }
        Some(code) => Rejection::Refused(format!("it answered {code}")),
    }
}

async fn socks5(stream: Stream, login: Option<&Login>, server: Uri) -> Result<Stream, Rejection> {
    let mut socks = SocksV5::new(Uri::default(), already_connected(stream));
    if let Some(login) = login {
        socks = socks.with_auth(login.username.clone(), login.password.clone());
    }
    match run(socks, server).await {
        Ok(stream) => Ok(stream.into_inner()),
        Err(error) => Err(socks5_rejection(&error.to_string())),
    }
}

/// hyper-util does not export the type of this error, so its words are all that we have.
fn socks5_rejection(error: &str) -> Rejection {
    let refused = |why: &str| Rejection::Refused(why.to_owned());
    let unreachable = |why: &str| Rejection::Unreachable(why.to_owned());
    match error.trim_start_matches("SOCKS error: ") {
        "network unreachable" | "host unreachable" | "connection refused" | "ttl expired" => {
            unreachable("it could not reach the server")
        }
        "io error during SOCKS handshake" => unreachable("the connection broke"),
        "server does not support user/pass authentication"
        | "server implements authentication incorrectly" => Rejection::LoginMethod,
        "credentials not accepted" => refused("it refused the user name and password"),
        "failed parsing server response" => refused("it does not speak SOCKS5"),
        "failed serialize request" => refused("the login and the server's name are too long"),
        other => refused(other),
    }
}

/// A connector that hands over `stream`, whatever address it is given.
fn already_connected<S: Send + 'static>(
    stream: S,
) -> impl Service<Uri, Response = TokioIo<S>, Error = io::Error, Future: Send + 'static> {
    let mut stream = Some(TokioIo::new(stream));
    service_fn(move |_| std::future::ready(stream.take().ok_or(io::Error::from(NotConnected))))
}

/// The box lets the compiler see that the future is `Send`.
fn run<C>(connector: C, server: Uri) -> BoxFuture<'static, Result<C::Response, C::Error>>
where
    C: Service<Uri, Future: Send> + Send + 'static,
{
    Box::pin(connector.oneshot(server))
}

fn failure(rejection: Rejection, proxy: &Proxy, endpoint: &Endpoint) -> Failure {
    let failure = |why: &str| {
        let message = format!(
            "the proxy {} did not connect to {}: {why}",
            proxy.address, endpoint.address
        );
        Failure::new(FailureKind::Proxy, message)
    };
    match rejection {
        Rejection::Refused(why) => failure(&why),
        Rejection::LoginMethod => failure("it wants a login that the proxy's URL does not give"),
        // This kind is retried. The remedy is still the proxy's.
        Rejection::Unreachable(why) => Failure {
            kind: FailureKind::Reset,
            ..failure(&why)
        },
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// What a proxy answers to each message on one connection.
    type Script = &'static [&'static [u8]];

    const NO_LOGIN: &[u8] = &[5, 0];
    const PASSWORD: &[u8] = &[5, 2];
    const NO_METHOD: &[u8] = &[5, 0xff];
    const CONNECTED: &[u8] = &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

    /// Goes through a proxy that follows one script for each connection. Returns the outcome, and
    /// each message that the proxy heard. The proxy dials nothing.
    async fn through(url_start: &str, scripts: &[Script]) -> (Result<(), Failure>, Vec<Vec<u8>>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{url_start}{}", listener.local_addr().unwrap());
        let proxy = Proxy::parse(&url).unwrap();
        let endpoint = Endpoint::at("https://api.test:6443").unwrap();
        let serve = async {
            let mut heard = Vec::new();
            for script in scripts {
                let (mut client, _) = listener.accept().await.unwrap();
                for answer in *script {
                    let mut message = Vec::with_capacity(1024);
                    client.read_buf(&mut message).await.unwrap();
                    heard.push(message);
                    client.write_all(answer).await.unwrap();
                }
            }
            heard
        };
        let (outcome, heard) = tokio::join!(open(&proxy, &endpoint), serve);
        (outcome.map(drop), heard)
    }

    async fn assert_fails(url_start: &str, script: Script, kind: FailureKind, words: &str) {
        let (outcome, _) = through(url_start, &[script]).await;
        let failure = outcome.unwrap_err();
        assert_eq!(failure.kind, kind, "{failure}");
        assert!(failure.message.contains(words), "{failure}");
        assert!(failure.remedy.contains("`proxy-url`"), "{failure}");
        assert!(!failure.to_string().contains("hunter2"), "{failure}");
    }

    #[tokio::test]
    async fn an_http_proxy_is_tried_again_only_if_it_could_not_get_through() {
        let cases: [(Script, _, _); 5] = [
            (&[b"HTTP/1.1 403 No\r\n\r\n"], FailureKind::Proxy, "403"),
            (&[b"HTTP/1.1 407 Who\r\n\r\n"], FailureKind::Proxy, "407"),
            (&[b"SSH-2.0\r\n\r\n"], FailureKind::Proxy, "not speak HTTP"),
            (&[b"HTTP/1.1 503 Later\r\n\r\n"], FailureKind::Reset, "503"),
            (&[b""], FailureKind::Reset, "api.test:6443"),
        ];
        for (script, kind, words) in cases {
            assert_fails("http://ann:hunter2@", script, kind, words).await;
        }
    }

    #[tokio::test]
    async fn a_socks5_proxy_is_tried_again_only_if_it_could_not_get_through() {
        let cases: [(Script, _, _); 8] = [
            (&[NO_METHOD], FailureKind::Proxy, "wants a login"),
            (&[b"HTTP/1.1"], FailureKind::Proxy, "not speak SOCKS5"),
            (
                &[NO_LOGIN, &[5, 2, 0, 1, 0, 0, 0, 0, 0, 0]],
                FailureKind::Proxy,
                "not allowed",
            ),
            (
                &[NO_LOGIN, &[5, 3, 0, 1, 0, 0, 0, 0, 0, 0]],
                FailureKind::Reset,
                "could not reach",
            ),
            (
                &[NO_LOGIN, &[5, 4, 0, 1, 0, 0, 0, 0, 0, 0]],
                FailureKind::Reset,
                "could not reach",
            ),
            (
                &[NO_LOGIN, &[5, 5, 0, 1, 0, 0, 0, 0, 0, 0]],
                FailureKind::Reset,
                "could not reach",
            ),
            (
                &[NO_LOGIN, &[5, 6, 0, 1, 0, 0, 0, 0, 0, 0]],
                FailureKind::Reset,
                "could not reach",
            ),
            (&[b""], FailureKind::Reset, "broke"),
        ];
        for (script, kind, words) in cases {
            assert_fails("socks5://", script, kind, words).await;
        }
        let wrong_password: Script = &[PASSWORD, &[1, 1]];
        let words = "refused the user name and password";
        assert_fails(
            "socks5://ann:hunter2@",
            wrong_password,
            FailureKind::Proxy,
            words,
        )
        .await;
    }

    #[tokio::test]
    async fn a_socks5_proxy_is_given_the_login_and_the_name() {
        let (outcome, heard) =
            through("socks5://ann:p%40ss@", &[&[PASSWORD, &[1, 0], CONNECTED]]).await;
        assert_eq!(outcome, Ok(()));
        assert_eq!(heard[1], b"\x01\x03ann\x04p@ss");
        assert_eq!(heard[2], b"\x05\x01\x00\x03\x08api.test\x19\x2b");
    }

    #[tokio::test]
    async fn a_socks5_proxy_may_have_no_use_for_the_login() {
        let first_connections: [Script; 2] = [&[NO_METHOD], &[NO_LOGIN]];
        for first in first_connections {
            let (outcome, _) =
                through("socks5://ann:pass@", &[first, &[NO_LOGIN, CONNECTED]]).await;
            assert_eq!(outcome, Ok(()));
        }
    }
}
