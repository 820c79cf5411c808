//! Reading an answer line by line, as it arrives.

use serde_json::Value;

use crate::error::Result;
use crate::transport::{Response, check_size, parse_json};

/// An open watch or log. Its methods are safe to cancel, and dropping it closes the stream.
pub struct Lines {
    response: Response,
    buffer: Vec<u8>,
    /// How much of `buffer` is known to hold no line break.
    searched: usize,
}

impl Lines {
    pub(super) fn new(response: Response) -> Self {
        Self {
            response,
            buffer: Vec::new(),
            searched: 0,
        }
    }

    /// The next line of a log, or `None` at the end.
    pub async fn next_line(&mut self) -> Result<Option<String>> {
        let Some(bytes) = self.next_bytes().await? else {
            return Ok(None);
        };
        let line = String::from_utf8_lossy(&bytes);
        Ok(Some(line.trim_end_matches(['\r', '\n']).to_owned()))
    }

    /// The next event of a watch, as `{"type": …, "object": …}`, or `None` at the end.
    pub async fn next_json(&mut self) -> Result<Option<Value>> {
        while let Some(line) = self.next_bytes().await? {
            match parse_json(&line) {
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
            let unsearched = &self.buffer[self.searched..];
            if let Some(offset) = unsearched.iter().position(|&byte| byte == b'\n') {
                break self.searched + offset + 1;
            }
            self.searched = self.buffer.len();
            check_size(&self.buffer)?;
            match self.response.chunk().await? {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None => break self.buffer.len(),
            }
        };
        self.searched = 0;
        if end == 0 {
            return Ok(None);
        }
        let rest = self.buffer.split_off(end);
        Ok(Some(std::mem::replace(&mut self.buffer, rest)))
    }
}
