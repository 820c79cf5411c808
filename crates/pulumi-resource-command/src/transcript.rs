//! Collects what a command prints, and shows it line by line.

use pulumi_provider::prelude::*;

use crate::common::{Printed, Text};

/// Both streams must fit in one message to the engine.
const MOST_OUTPUT: usize = 256 << 20;
/// How much of the output an error quotes.
const MOST_QUOTED: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Which streams are shown to the user while a command runs.
#[derive(Clone, Copy)]
pub enum Shown {
    Both,
    Stdout,
    Stderr,
    Neither,
}

/// What a command has printed on one stream.
struct Captured {
    bytes: Vec<u8>,
    is_shown: bool,
    /// Where the first line that is not yet shown starts.
    shown_to: usize,
}

impl Captured {
    fn new(is_shown: bool) -> Self {
        Self {
            bytes: Vec::new(),
            is_shown,
            shown_to: 0,
        }
    }

    fn show_up_to(&mut self, cx: &Context, end: usize) {
        if self.is_shown {
            for line in String::from_utf8_lossy(&self.bytes[self.shown_to..end]).lines() {
                cx.status(line);
            }
        }
        self.shown_to = end;
    }

    fn into_text(self, is_secret: bool) -> Text {
        let bytes = self.bytes.strip_suffix(b"\n").unwrap_or(&self.bytes);
        let text = String::from_utf8_lossy(bytes).into_owned();
        Text { text, is_secret }
    }
}

pub struct Transcript<'a> {
    cx: &'a Context,
    command: &'a Text,
    stdout: Captured,
    stderr: Captured,
    /// Both streams in the order in which they came, for an error to quote.
    interleaved: Vec<u8>,
}

impl<'a> Transcript<'a> {
    pub fn new(cx: &'a Context, command: &'a Text, shown: Shown) -> Self {
        if command.is_secret {
            // A program that puts a password into a command makes all of it secret, so any word may
            // be the one.
            for word in command.text.split(ends_shell_word) {
                cx.hide(word);
            }
        }
        Self {
            cx,
            command,
            stdout: Captured::new(matches!(shown, Shown::Both | Shown::Stdout)),
            stderr: Captured::new(matches!(shown, Shown::Both | Shown::Stderr)),
            interleaved: Vec::new(),
        }
    }

    /// Adds output, and shows the lines that it completes.
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) -> Result<()> {
        if self.interleaved.len() + bytes.len() > MOST_OUTPUT {
            return Err(Error::new(
                "it printed over 256 MiB, which is the limit; send its output to a file",
            ));
        }
        self.interleaved.extend_from_slice(bytes);
        let captured = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let start = captured.bytes.len();
        captured.bytes.extend_from_slice(bytes);
        if let Some(newline) = bytes.iter().rposition(|byte| *byte == b'\n') {
            captured.show_up_to(self.cx, start + newline + 1);
        }
        Ok(())
    }

    /// What was printed, or else how the command ended and what it had said.
    pub fn finish(mut self, outcome: Result<()>) -> Result<Printed> {
        for captured in [&mut self.stdout, &mut self.stderr] {
            captured.show_up_to(self.cx, captured.bytes.len());
        }
        let Err(ending) = outcome else {
            return Ok(Printed {
                stdout: self.stdout.into_text(self.command.is_secret),
                stderr: self.stderr.into_text(self.command.is_secret),
            });
        };
        // Masked first, since a secret that has been cut or quoted is no longer recognised.
        let command = self.cx.redact(&self.command.text);
        let said = self.cx.redact(&String::from_utf8_lossy(&self.interleaved));
        let cut = said.ceil_char_boundary(said.len().saturating_sub(MOST_QUOTED));
        let note = if cut > 0 {
            format!("[{cut} bytes left out]\n")
        } else {
            String::new()
        };
        Err(Error::new(format!(
            "{ending}: running {command:?}:\n{note}{}",
            &said[cut..]
        )))
    }
}

fn ends_shell_word(letter: char) -> bool {
    letter.is_whitespace() || "\"'`;|&<>()=".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_split_between_reads_is_still_masked() {
        let cx = Context::detached();
        cx.hide("swordfish");
        let command = Text::default();
        let mut transcript = Transcript::new(&cx, &command, Shown::Stdout);
        for (stream, text) in [
            (Stream::Stdout, "a\nswor"),
            (Stream::Stderr, "e\n\n"),
            (Stream::Stdout, "dfish\nz"),
        ] {
            transcript.push(stream, text.as_bytes()).unwrap();
        }
        let printed = transcript.finish(Ok(())).unwrap();
        assert_eq!(
            (&*printed.stdout.text, &*printed.stderr.text),
            ("a\nswordfish\nz", "e\n")
        );
        assert_eq!(
            cx.logs()
                .into_iter()
                .map(|log| log.message)
                .collect::<Vec<_>>(),
            ["a", "[secret]", "z"]
        );
    }

    #[test]
    fn an_error_quotes_the_end_of_long_output() {
        let cx = Context::detached();
        let command = Text {
            text: "x".into(),
            is_secret: false,
        };
        let mut transcript = Transcript::new(&cx, &command, Shown::Neither);
        transcript
            .push(
                Stream::Stderr,
                format!("{}!", "é".repeat(MOST_QUOTED)).as_bytes(),
            )
            .unwrap();
        let error = transcript
            .finish(Err(Error::new("exit status 1")))
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with("exit status 1: running \"x\":\n[65538 bytes left out]\né")
                && error.ends_with('!')
        );
    }
}
