//! gRPC over raw messages. Every call is treated as a stream of replies, of which a unary call has
//! one.

use std::convert::Infallible;

use bytes::{Buf, BufMut, Bytes};
use futures_util::future::BoxFuture;
use futures_util::{TryStreamExt, stream};
use tokio::net::TcpListener;
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use super::status::{from_status, to_status};
use super::to_bytes;
use crate::{Error, Result};

/// The engine's own limit.
const MAX_MESSAGE: usize = 400 << 20;
/// A partial failure carries a whole resource in a trailer.
const MAX_TRAILERS: u32 = 16 << 20;

#[derive(Clone, Copy)]
struct Raw;

impl Codec for Raw {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Raw;
    type Decoder = Raw;

    fn encoder(&mut self) -> Raw {
        Raw
    }

    fn decoder(&mut self) -> Raw {
        Raw
    }
}

impl Encoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}

/// The replies to one call.
pub(crate) type Replies = BoxFuture<'static, Result<Vec<Bytes>>>;

/// Listens on a free loopback port.
pub(crate) async fn listen() -> Result<(TcpListener, u16)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

/// Answers each call with `handle(path, request)`, for ever.
pub(crate) async fn serve(
    listener: TcpListener,
    handle: impl Fn(String, Bytes) -> Replies + Clone + Send + 'static,
) -> Result<()> {
    let service = tower::service_fn(move |request: http::Request<tonic::body::Body>| {
        let handle = handle.clone();
        let path = request.uri().path().to_owned();
        let method = tower::service_fn(move |request: tonic::Request<Bytes>| {
            let replies = handle(path.clone(), request.into_inner());
            async {
                let replies = replies.await.map_err(|error| to_status(&error))?;
                Ok(tonic::Response::new(stream::iter(
                    replies.into_iter().map(Ok),
                )))
            }
        });
        async {
            let mut grpc = tonic::server::Grpc::new(Raw).max_decoding_message_size(MAX_MESSAGE);
            Ok::<_, Infallible>(grpc.server_streaming(method, request).await)
        }
    });
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    Ok(Server::builder()
        .max_concurrent_streams(u32::MAX)
        .serve_with_incoming(service, incoming)
        .await?)
}

/// A connection that opens on first use.
#[derive(Clone)]
pub(crate) struct Client(Channel);

impl Client {
    pub(crate) fn new(address: &str) -> Result<Self> {
        let endpoint = Endpoint::from_shared(format!("http://{address}"))
            .map_err(|_| Error::invalid_argument(format!("`{address}` is not a host and port")))?;
        Ok(Self(
            endpoint
                .http2_max_header_list_size(MAX_TRAILERS)
                .connect_lazy(),
        ))
    }

    pub(crate) async fn stream(&self, path: &str, request: Bytes) -> Result<Vec<Bytes>, Status> {
        let path = path
            .parse()
            .map_err(|error| Status::from_error(Box::new(error)))?;
        let mut grpc =
            tonic::client::Grpc::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE);
        grpc.ready()
            .await
            .map_err(|error| Status::unavailable(error.to_string()))?;
        grpc.server_streaming(tonic::Request::new(request), path, Raw)
            .await?
            .into_inner()
            .try_collect()
            .await
    }

    pub(crate) async fn call<T: prost::Message + Default>(
        &self,
        path: &str,
        request: &impl prost::Message,
    ) -> Result<T> {
        let mut replies = self
            .stream(path, to_bytes(request))
            .await
            .map_err(from_status)?;
        let Some(reply) = replies.pop() else {
            return Err(Error::new(format!("{path} gave no reply")));
        };
        Ok(T::decode(reply)?)
    }
}
