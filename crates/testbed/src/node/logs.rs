//! The kubelet's log endpoint, which the API server calls on loopback.

use std::io::{BufReader, Write};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::fate::Fate;
use super::objects::{items, text};
use crate::api::Api;
use crate::listener::{Stream, read_head};

/// The environment variable that holds a container's log, as a literal or from a Secret.
pub const LOG: &str = "TESTBED_LOG";

const CRASH_LOG: &str =
    "starting server\nconnecting to the database at db:5432\nfatal: connection refused\n";
const ORDINARY_LOG: &str = "starting server\n";

pub(super) fn serve(api: &Api, stream: &mut Stream) -> Result<()> {
    let head = read_head(BufReader::new(&mut *stream));
    let target = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .context("no request line")?;
    let (status, body) = match answer(api, target) {
        Ok(log) => ("200 OK", log),
        Err(error) => ("400 Bad Request", error.to_string().into_bytes()),
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {length}\r\n"
    )?;
    stream.write_all(b"connection: close\r\n\r\n")?;
    stream.write_all(&body)?;
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}

fn answer(api: &Api, target: &str) -> Result<Vec<u8>> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let ["", "containerLogs", namespace, pod, name] = path.split('/').collect::<Vec<_>>()[..]
    else {
        bail!("the simulated node serves only logs");
    };
    let option = |key: &str| {
        query
            .split('&')
            .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    };
    let limit = |key: &str| {
        option(key)
            .and_then(|number| number.parse().ok())
            .unwrap_or(usize::MAX)
    };

    let pod_path = format!("/api/v1/namespaces/{namespace}/pods/{pod}");
    let pod = api.send("GET", &pod_path, None)?.body;
    let status = named(
        &pod["status"],
        ["initContainerStatuses", "containerStatuses"],
        name,
    )?;
    let has_previous = status["lastState"]["terminated"].is_object();
    ensure!(
        has_previous || option("previous") != Some("true"),
        "previous terminated container \"{name}\" not found"
    );
    ensure!(
        has_previous || status["state"]["waiting"].is_null(),
        "container \"{name}\" is waiting to start"
    );

    let log = log_of(
        api,
        &pod,
        named(&pod["spec"], ["initContainers", "containers"], name)?,
    )?;
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let mut tail = lines[lines.len().saturating_sub(limit("tailLines"))..]
        .concat()
        .into_bytes();
    tail.truncate(limit("limitBytes"));
    Ok(tail)
}

fn named<'a>(parent: &'a Value, lists: [&str; 2], name: &str) -> Result<&'a Value> {
    let mut entries = lists.into_iter().flat_map(|list| items(&parent[list]));
    entries
        .find(|entry| entry["name"] == name)
        .with_context(|| format!("container \"{name}\" is not available"))
}

fn log_of(api: &Api, pod: &Value, container: &Value) -> Result<String> {
    let Some(variable) = items(&container["env"])
        .iter()
        .find(|variable| variable["name"] == LOG)
    else {
        let crashes = matches!(Fate::of(pod, container), Fate::Exits { .. });
        return Ok(if crashes { CRASH_LOG } else { ORDINARY_LOG }.into());
    };
    let source = &variable["valueFrom"]["secretKeyRef"];
    let Some(secret) = source["name"].as_str() else {
        return Ok(text(&variable["value"]).into());
    };
    let path = format!(
        "/api/v1/namespaces/{}/secrets/{secret}",
        text(&pod["metadata"]["namespace"])
    );
    let encoded = &api.send("GET", &path, None)?.body["data"][text(&source["key"])];
    Ok(String::from_utf8(STANDARD.decode(text(encoded))?)?)
}
