//! How replies end, streams that a server turns away, and how many connections are opened.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kube_engine::{Cluster, Error, FailureKind, Resource};
use serde_json::json;
use testbed::{ControlPlane, block_on};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::front::Pki;
use crate::configuration::servers::{Port, direct};
use crate::configuration::{client, edited};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const STATUS_200: u8 = 0x88;
const PREFACE_BYTES: usize = 24;

fn config_maps() -> Resource {
    Resource::new("v1", "ConfigMap", "configmaps", true)
}

#[test]
fn a_reply_may_end_with_the_connection_but_not_before_its_end() {
    let pki = Pki::plain();
    let front = pki.serve(&["TLSv1_3", "server"]);
    let cluster = client(front.kubeconfig(pki.trust(), json!({})));
    for _ in 0..3 {
        let reply = block_on(cluster.get_path("/").send()).unwrap();
        assert_eq!(reply.object, json!({"asked": null}));
    }
    for path in ["/cut", "/short"] {
        let deadline = Instant::now() + Duration::from_secs(2);
        let error = block_on(cluster.get_path(path).deadline(deadline).send()).unwrap_err();
        assert_eq!(error.failure_kind(), Some(FailureKind::Reset), "{error}");
        assert!(!error.to_string().contains("rustls"), "{error}");
    }
}

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
    let length = payload.len().try_into().unwrap();
    [&[0, 0, length, kind, flags, 0, 0, 0, stream][..], payload].concat()
}

/// An HTTP/2 server that takes one request on each connection. It answers the very first with
/// `first_answer`, and the others with success. Also gives the count of requests.
fn http2_server(first_answer: Vec<u8>) -> (Cluster, Arc<AtomicUsize>) {
    let certificate = ControlPlane::shared().serving_certificate();
    let mut config = certificate.server_config().unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let tls = TlsAcceptor::from(Arc::new(config));
    let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let server = format!("https://{}", listener.local_addr().unwrap());
    let count = Arc::new(AtomicUsize::new(0));
    let requests = count.clone();
    let serve = async move {
        let head = frame(HEADERS, END_HEADERS, 1, &[STATUS_200]);
        let success = [head, frame(DATA, END_STREAM, 1, br#"{"metadata":{}}"#)].concat();
        for answer in [first_answer, success] {
            let mut peer = tls.accept(listener.accept().await?.0).await?;
            peer.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
            peer.read_exact(&mut [0; PREFACE_BYTES]).await?;
            let mut header = [0; 9];
            while (header[3], header[4]) != (DATA, END_STREAM) {
                peer.read_exact(&mut header).await?;
                let length = u16::from_be_bytes([header[1], header[2]]);
                peer.read_exact(&mut vec![0; length.into()]).await?;
            }
            requests.fetch_add(1, Ordering::SeqCst);
            peer.write_all(&answer).await?;
            peer.shutdown().await?;
            tokio::spawn(async move { peer.read_to_end(&mut Vec::new()).await });
        }
        std::io::Result::Ok(())
    };
    block_on(async { drop(tokio::spawn(serve)) });
    (client(edited(json!({"server": server}))), count)
}

#[test]
fn a_create_is_sent_again_only_if_the_server_says_that_it_did_not_take_it() {
    let going_away =
        |last_stream, code| frame(GOAWAY, 0, 0, &[0, 0, 0, last_stream, 0, 0, 0, code]);
    let reset = |code| frame(RST_STREAM, 0, 1, &[0, 0, 0, code]);
    let (no_error, internal_error, refused_stream) = (0, 2, 7);
    for (answer, is_repeated) in [
        (going_away(0, no_error), true),
        (going_away(0, internal_error), true),
        (reset(refused_stream), true),
        (going_away(1, no_error), false),
        (going_away(1, internal_error), false),
        (reset(internal_error), false),
    ] {
        let (cluster, requests) = http2_server(answer.clone());
        let outcome = block_on(cluster.post(&config_maps(), None, &json!({})).send());
        let requests = requests.load(Ordering::SeqCst);
        if is_repeated {
            assert!(outcome.is_ok() && requests == 2, "{answer:?}: {outcome:?}");
        } else {
            let is_lost = matches!(outcome, Err(Error::ReplyLost(_)));
            assert!(is_lost && requests == 1, "{answer:?}: {outcome:?}");
        }
    }
}

#[test]
fn requests_and_watches_share_one_connection_and_watches_never_fill_it() {
    let relay = Port::closed().relay(direct);
    let cluster = client(edited(json!({"server": relay.url("https")})));
    let namespace = ControlPlane::shared().namespace("shared");
    let watch = |_| {
        cluster
            .watch(&config_maps(), Some(&namespace.name))
            .stream()
    };
    let read = |_| cluster.get_path("/version").send();
    block_on(async {
        let (few, reads) = tokio::join!(join_all((0..10).map(watch)), join_all((0..50).map(read)));
        assert!(few.iter().all(Result::is_ok) && reads.iter().all(Result::is_ok));
        assert_eq!(relay.heard().len(), 1);

        let many = join_all((0..110).map(watch)).await;
        assert!(many.iter().all(Result::is_ok));
        read(0).await.unwrap();
        assert_eq!(relay.heard().len(), 2);
    });
}
