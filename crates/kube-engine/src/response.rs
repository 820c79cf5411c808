//! Reading what the server sends back. No body is ever logged or quoted, since it can hold a Secret.

use std::io::Read;

use http::HeaderMap;
use serde_json::Value;

use crate::error::{Error, Result, Status};
use crate::transport::Response;

/// The largest reply, or line of a stream, that is read.
const MAX_BYTES: usize = 512 << 20;

/// A successful answer.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status code. An apply answers 201 when it made the object.
    pub code: u16,
    /// The object, list or `Status` in the body.
    pub object: Value,
    /// The text of each `Warning` header.
    pub warnings: Vec<String>,
}

pub(crate) async fn read_reply(mut response: Response) -> Result<Reply> {
    let object = parse(&read_body(&mut response).await?)?;
    Ok(Reply {
        code: response.head.status.as_u16(),
        object,
        warnings: warnings(&response.head.headers),
    })
}

pub(crate) async fn read_refusal(mut response: Response) -> Error {
    let body = read_body(&mut response).await.unwrap_or_default();
    let code = response.head.status;
    let mut status = match parse(&body) {
        Ok(object) if object["kind"] == "Status" => Status::from_object(&object),
        _ => Status {
            message: format!("the server, or a gateway before it, answered {code}"),
            is_unrouted: body.trim_ascii() == b"404 page not found",
            ..Status::default()
        },
    };
    status.code = code.as_u16();
    let header = response
        .head
        .headers
        .get("retry-after")
        .and_then(|value| value.to_str().ok());
    status.retry_after = header.and_then(seconds_to_wait).or(status.retry_after);
    Error::Api(Box::new(status))
}

fn seconds_to_wait(retry_after: &str) -> Option<u64> {
    retry_after.parse().ok().or_else(|| {
        let until = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(retry_after)
            .ok()?;
        (until.as_second() - jiff::Timestamp::now().as_second())
            .try_into()
            .ok()
    })
}

async fn read_body(response: &mut Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        within_limit(&body)?;
    }
    if response
        .head
        .headers
        .get("content-encoding")
        .is_none_or(|encoding| encoding != "gzip")
    {
        return Ok(body);
    }
    let mut plain = Vec::new();
    flate2::read::MultiGzDecoder::new(body.as_slice())
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut plain)
        .map_err(|error| {
            Error::InvalidReply(format!(
                "the server's reply cannot be decompressed: {error}"
            ))
        })?;
    within_limit(&plain).map(|()| plain)
}

fn within_limit(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::InvalidReply(format!(
            "the server's reply is larger than {} MiB",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

fn parse(body: &[u8]) -> Result<Value> {
    let unusable =
        |why: &str| Error::InvalidReply(format!("the server's reply is not usable: {why}"));
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(unusable("it is not JSON. Check the `server` address"));
    }
    // The quick reader stops at a depth that a CRD can pass; the other goes deeper and words the error.
    serde_json::from_slice(body).or_else(|_| {
        kube_yaml::document(&String::from_utf8_lossy(body))
            .map_err(|error| unusable(&error.to_string()))
    })
}

/// The texts of headers such as `Warning: 299 - "text", 299 - "more"`.
fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for header in headers.get_all("warning") {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut chars = header.chars();
        loop {
            let preamble: String = chars.by_ref().take_while(|&c| c != '"').collect();
            if preamble.is_empty() {
                break;
            }
            let mut text = String::new();
            while let Some(c) = chars.next().filter(|&c| c != '"') {
                text.extend(if c == '\\' { chars.next() } else { Some(c) });
            }
            if preamble.trim_start_matches([',', ' ']).starts_with("299 ") && !text.is_empty() {
                texts.push(text);
            }
        }
    }
    texts
}

/// An open watch or log. Its methods are safe to cancel, and dropping it closes the stream.
pub struct Lines {
    response: Response,
    buffer: Vec<u8>,
    searched: usize,
}

impl Lines {
    pub(crate) fn new(response: Response) -> Self {
        Self {
            response,
            buffer: Vec::new(),
            searched: 0,
        }
    }

    /// The next line of a log, or `None` at the end.
    pub async fn next_line(&mut self) -> Result<Option<String>> {
        Ok(self.next_bytes().await?.map(|line| {
            String::from_utf8_lossy(&line)
                .trim_end_matches(['\r', '\n'])
                .into()
        }))
    }

    /// The next event of a watch, as `{"type": …, "object": …}`, or `None` at the end.
    pub async fn next_json(&mut self) -> Result<Option<Value>> {
        while let Some(line) = self.next_bytes().await? {
            match parse(&line) {
                Ok(event) => return Ok(Some(event)),
                // A blank line keeps the stream alive, and an unfinished one is where it was cut.
                Err(_) if line.trim_ascii().is_empty() || !line.ends_with(b"\n") => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    async fn next_bytes(&mut self) -> Result<Option<Vec<u8>>> {
        let end = loop {
            if let Some(offset) = self.buffer[self.searched..]
                .iter()
                .position(|&byte| byte == b'\n')
            {
                break self.searched + offset + 1;
            }
            self.searched = self.buffer.len();
            within_limit(&self.buffer)?;
            match self.response.chunk().await? {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None => break self.buffer.len(),
            }
        };
        self.searched = 0;
        let rest = self.buffer.split_off(end);
        Ok(Some(std::mem::replace(&mut self.buffer, rest)).filter(|line| !line.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_unquoted_and_split() {
        let mut headers = HeaderMap::new();
        headers.append(
            "warning",
            r#"299 - "unknown field \"a, b\"", 299 - "two""#.parse().unwrap(),
        );
        headers.append(
            "warning",
            r#"110 cache "stale" "Sat, 25 Aug 2012 23:34:45 GMT""#
                .parse()
                .unwrap(),
        );
        assert_eq!(warnings(&headers), [r#"unknown field "a, b""#, "two"]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(seconds_to_wait("7"), Some(7));
        assert!(seconds_to_wait("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > 1_000_000);
        assert_eq!(seconds_to_wait("Sat, 25 Aug 2012 23:34:45 GMT"), None);
    }
}
