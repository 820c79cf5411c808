//! Listening on loopback, and admitting only callers that have the token.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use plugin_support::open_files;
use plugin_support::url::Login;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::message::{Answer, Asked, JSON};

const USER: &str = "gateway";
const TOKEN_BYTES: usize = 24;
/// The API server takes 3 MiB. It is the one to refuse anything near that.
const LARGEST_REQUEST: usize = 64 << 20;
/// The pause after a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// How long a connection waits for room. The room may be held by ones that are idle or watching.
const ROOM_WAIT: Duration = Duration::from_secs(1);

/// Helm connects once for each object of a kind. All gateways share a third of the open files.
static ROOM: LazyLock<Semaphore> = LazyLock::new(|| open_files::one_permit_per(3));

type Handler = Box<dyn Fn(Asked) -> BoxFuture<'static, Answer> + Send + Sync>;
type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// An open gateway. Dropping it closes its port and its connections, and voids its token.
pub struct Gateway {
    address: String,
    task: AbortHandle,
}

struct Service {
    authorization: String,
    handler: Handler,
}

impl Gateway {
    /// Opens a gateway with a token of its own.
    pub fn open(
        handler: impl Fn(Asked) -> BoxFuture<'static, Answer> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let login = Login {
            username: USER.to_owned(),
            password: new_token()?,
        };
        let address = format!(
            "http://{USER}:{}@{}",
            login.password,
            listener.local_addr()?
        );
        let service = Service {
            authorization: format!("Basic {}", login.basic()),
            handler: Box::new(handler),
        };
        let task = tokio::spawn(accept(listener, Arc::new(service))).abort_handle();
        Ok(Self { address, task })
    }

    /// Its URL, which holds the token as a password.
    ///
    /// Kubernetes' Go client sends a URL's password over plain HTTP, and never a bearer token.
    pub fn address(&self) -> &str {
        &self.address
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn new_token() -> io::Result<String> {
    let mut bytes = [0; TOKEN_BYTES];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

async fn accept(listener: TcpListener, service: Arc<Service>) {
    // Dropping the set ends the connections.
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let room = timeout(ROOM_WAIT, ROOM.acquire()).await;
                let serving = serve(socket, service.clone());
                connections.spawn(async move {
                    serving.await;
                    drop(room);
                });
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

/// A connection that fails is the caller's to report.
async fn serve(socket: TcpStream, service: Arc<Service>) {
    let _ = socket.set_nodelay(true);
    let respond = service_fn(|request| {
        let service = service.clone();
        async move { Ok::<_, Infallible>(into_response(service.answer(request).await)) }
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), respond);
    let _ = connection.await;
}

impl Service {
    async fn answer(&self, request: http::Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let header = |name: HeaderName| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
        if !self.admits(&header(AUTHORIZATION).unwrap_or_default()) {
            return Answer::refusal(401, "Unauthorized", "the gateway's token is needed");
        }
        let Ok(body) = Limited::new(body, LARGEST_REQUEST).collect().await else {
            let message = format!("the request is over {} MiB", LARGEST_REQUEST >> 20);
            return Answer::refusal(413, "RequestEntityTooLarge", &message);
        };
        // Anything else could turn the cluster's address into another one.
        let target = head.uri.path_and_query().map(ToString::to_string);
        let Some(target) = target.filter(|target| target.starts_with('/')) else {
            return Answer::refusal(400, "BadRequest", "the request has no path");
        };
        let asked = Asked {
            method: head.method.clone(),
            target,
            accept: header(ACCEPT).unwrap_or_default(),
            content_type: header(CONTENT_TYPE),
            user_agent: header(USER_AGENT),
            body: body.to_bytes(),
        };
        (self.handler)(asked).await
    }

    /// Its time does not depend on how much of the token is right.
    fn admits(&self, authorization: &str) -> bool {
        let pairs = authorization.bytes().zip(self.authorization.bytes());
        let difference = pairs.fold(0, |bits, (given, right)| bits | (given ^ right));
        difference == 0 && authorization.len() == self.authorization.len()
    }
}

fn into_response(answer: Answer) -> Response {
    match answer {
        Answer::Whole {
            code,
            content_type,
            body,
        } => response(code, &content_type, Full::new(body).boxed_unsync()),
        Answer::Events(events) => {
            let frames = events.map(|event| Ok(Frame::data(Bytes::from(event + "\n"))));
            response(200, JSON, StreamBody::new(frames).boxed_unsync())
        }
    }
}

fn response(code: u16, content_type: &str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
    if let Ok(content_type) = HeaderValue::from_str(content_type) {
        response.headers_mut().insert(CONTENT_TYPE, content_type);
    }
    response
}

#[cfg(test)]
mod tests {
    use plugin_support::url::Url;
    use serde_json::json;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    fn open() -> Gateway {
        Gateway::open(|_| Box::pin(async { Answer::json(&json!({})) })).unwrap()
    }

    fn authorization_of(gateway: &Gateway) -> String {
        let login = Url::parse(gateway.address()).unwrap().login().unwrap();
        format!("Basic {}", login.basic())
    }

    async fn status_code(gateway: &Gateway, authorization: &str) -> String {
        let host = Url::parse(gateway.address()).unwrap().host;
        let mut socket = TcpStream::connect(host).await.unwrap();
        let request = format!(
            "GET /api HTTP/1.1\r\nAuthorization: {authorization}\r\nConnection: close\r\n\r\n"
        );
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).await.unwrap();
        reply.split(' ').nth(1).unwrap().to_owned()
    }

    #[tokio::test]
    async fn only_its_own_whole_token_gets_through() {
        let gateway = open();
        let right = authorization_of(&gateway);
        assert_eq!(status_code(&gateway, &right).await, "200");
        let longer = format!("{right}A");
        let anothers = authorization_of(&open());
        for wrong in ["", "Basic", &right[..right.len() - 1], &longer, &anothers] {
            assert_eq!(status_code(&gateway, wrong).await, "401", "{wrong}");
        }
    }
}
